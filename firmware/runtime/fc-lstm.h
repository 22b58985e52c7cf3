/* TFLite Micro's int8 LSTM and dense layer, bit for bit, for scales that are powers of two.
 * The including file sets FC_INPUTS and FC_UNITS (a multiple of 4).
 *
 * Weights come in groups of four rows: a unit's gates, or four results. A group is its four biases
 * (16 bits), then blocks of 4 rows x 4 columns, padded with zeros. A unit's recurrent blocks follow its
 * input blocks.
 */
#ifndef FC_LSTM_H
#define FC_LSTM_H

#include <string.h>

#include "fc-integer.h"

#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_UNALIGNED) &&                \
    !defined(__ARMEB__)
#define FC_ARM_DSP
#endif

/* Tables are ordinary little-endian memory, so a 16-bit entry is one load. */
#if defined(__GNUC__) && (defined(__riscv) || defined(__ARMEL__))
#define FC_ALIGNED __attribute__((aligned(4)))
#define FC_DIRECT
#else
#define FC_ALIGNED
#endif

#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__AVR__) && !defined(__clang__)
#define FC_FAST __attribute__((optimize("O2", "no-schedule-insns")))
#define FC_UNROLL _Pragma("GCC unroll 8")
#define FC_HOT FC_INLINE
#else
#define FC_FAST
#define FC_UNROLL
#define FC_HOT FC_OUTLINE
#endif

#define FC_BLOCK_BYTES(columns) (16 * (((columns) + 3) / 4))

FC_INLINE int fc_next_entry(fc_cursor *cursor) {
#if defined(FC_DIRECT)
    int16_t entry;
    __builtin_memcpy(&entry, __builtin_assume_aligned(*cursor, 2), sizeof entry);
    *cursor += sizeof entry;
    return entry;
#else
    return fc_next_16(cursor);
#endif
}

FC_HOT int fc_saturate_16(int32_t value) {
#if defined(FC_ARM_DSP)
    __asm__("ssat %0, #16, %0" : "+r"(value));
    return (int)value;
#else
    return (uint32_t)value + 0x8000u <= 0xFFFFu ? (int)value : value < 0 ? INT16_MIN : INT16_MAX;
#endif
}

FC_INLINE int8_t fc_saturate_8(int32_t value) {
    return (int8_t)(value > INT8_MAX ? INT8_MAX : value < INT8_MIN ? INT8_MIN : value);
}

/* TFLite rounds twice: the first bit half up, and the rest half away from zero. */
FC_INLINE int32_t fc_rescale(int32_t value, uint8_t shift) {
    value += ((int32_t)1 << (shift - 1)) + (value < 0 ? -1 : 1);
#if defined(FC_AVR)
    /* This core shifts a bit at a time, but moves whole bytes for nothing. */
    if (shift >= 15) {
        const int16_t upper = (int16_t)((uint32_t)value >> 16);
        return shift == 15 ? 2 * (int32_t)upper + ((value & 0x8000) != 0) : upper >> (shift - 16);
    }
#endif
    return value >> shift;
}

#if defined(FC_ARM_DSP)

/* Adds four rows of products. It reads x up to the next multiple of four. */
FC_INLINE void fc_add_blocks(int32_t sums[4], fc_cursor *cursor, const int8_t *x, uint8_t columns) {
    FC_UNROLL
    for (uint8_t column = 0; column < columns; column += 4) {
        uint32_t four, even, odd, half;
        __builtin_memcpy(&four, x + column, sizeof four);
        __asm__("sxtb16 %0, %2\n sxtb16 %1, %2, ror #8" : "=&r"(even), "=r"(odd) : "r"(four));
        FC_UNROLL
        for (uint8_t row = 0; row < 4; row++) {
            __builtin_memcpy(&four, *cursor, sizeof four);
            *cursor += sizeof four;
            __asm__("sxtb16 %1, %2\n smlad %0, %1, %3, %0\n sxtb16 %1, %2, ror #8\n smlad %0, %1, %4, %0"
                    : "+&r"(sums[row]), "=&r"(half)
                    : "r"(four), "r"(even), "r"(odd));
        }
    }
}

#elif defined(FC_AVR)

/* clang-format off */
#define FC_AVR_TERM(x) \
    FC_READ " %[w], Z+\n muls %[w], %[" #x "]\n sbc %[w], %[w]\n" \
    "add %A[sum], r0\n adc %B[sum], r1\n adc %C[sum], %[w]\n adc %D[sum], %[w]\n"
/* clang-format on */

FC_INLINE int32_t fc_add_four(int32_t sum, fc_cursor *cursor, int8_t x0, int8_t x1, int8_t x2, int8_t x3) {
    int8_t weight;
    __asm__ volatile(FC_AVR_TERM(x0) FC_AVR_TERM(x1) FC_AVR_TERM(x2) FC_AVR_TERM(x3) "clr r1"
                     : [sum] "+&r"(sum), "+z"(*cursor), [w] "=&d"(weight)
                     : [x0] "d"(x0), [x1] "d"(x1), [x2] "d"(x2), [x3] "d"(x3));
    return sum;
}

/* Adds four rows of products. It reads x up to the next multiple of four. */
FC_OUTLINE void fc_add_blocks(int32_t sums[4], fc_cursor *cursor, const int8_t *x, uint8_t columns) {
    fc_cursor at = *cursor;
    int32_t a = sums[0], b = sums[1], c = sums[2], d = sums[3];
    for (const int8_t *end = x + columns; x < end;) {
        const int8_t x0 = *x++, x1 = *x++, x2 = *x++, x3 = *x++;
        a = fc_add_four(a, &at, x0, x1, x2, x3);
        b = fc_add_four(b, &at, x0, x1, x2, x3);
        c = fc_add_four(c, &at, x0, x1, x2, x3);
        d = fc_add_four(d, &at, x0, x1, x2, x3);
    }
    sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    *cursor = at;
}

#else

/* Adds four rows of products. */
FC_INLINE void fc_add_blocks(int32_t sums[4], fc_cursor *cursor, const int8_t *x, uint8_t columns) {
    FC_UNROLL
    for (int column = 0; column < columns; column += 4) {
        FC_UNROLL
        for (int row = 0; row < 4; row++) {
            FC_UNROLL
            for (int at = column; at < column + 4; at++) {
                const int8_t weight = (int8_t)fc_next_8(cursor);
                sums[row] += at < columns ? weight * x[at] : 0;
            }
        }
    }
}

#endif

FC_INLINE void fc_next_biases(int32_t sums[4], fc_cursor *cursor) {
    FC_UNROLL
    for (uint8_t row = 0; row < 4; row++) {
        sums[row] = fc_next_entry(cursor);
    }
}

/* The sigmoid's table at a knot, and its slope there times `fraction`. */
FC_INLINE int fc_read_knots(fc_address knots, unsigned knot, int fraction, int32_t *rise) {
    fc_cursor cursor = fc_open(knots + 2 * knot);
    const int below = fc_next_entry(&cursor), slope = fc_next_entry(&cursor) - below;
#if defined(FC_AVR)
    *rise = fc_multiply_add(0, slope, fraction);
#else
    *rise = (int32_t)slope * fraction;
#endif
    return below;
}

FC_INLINE uint32_t fc_reach(int value) {
    const unsigned size = value < 0 ? 0u - (unsigned)value : (unsigned)value;
    return (uint32_t)size + size + size;
}

FC_HOT int fc_sigmoid(fc_address knots, int value) {
    const uint32_t reach = fc_reach(value);
    int32_t rise;
    const int below = fc_read_knots(knots, (unsigned)(reach >> 8) >> 1, (int)(reach & 511u), &rise);
    const int half = (below + ((int)(rise >> 8) >> 1) + 1) >> 1;
    return value < 0 ? 16384 - half : 16384 + half;
}

FC_HOT int fc_tanh(fc_address knots, int value) {
    const uint32_t reach = fc_reach(value);
    const unsigned knot = (unsigned)(reach >> 8);
    int size = INT16_MAX;
    if (knot < 255) {
        int32_t rise;
        size = fc_read_knots(knots, knot, (int)(reach & 255u), &rise);
        size += (int)((rise + 128) >> 8);
    }
    return value < 0 ? -size : size;
}

FC_HOT int32_t fc_product(int a, int b) {
#if defined(FC_AVR)
    return fc_multiply_add(0, a, b);
#else
    return (int32_t)a * b;
#endif
}

/* One reading. With `blank`, the hidden state is known to be zero. */
FC_OUTLINE FC_FAST void fc_lstm_step(fc_address weights, fc_address knots, const int8_t *x, int8_t *hidden,
                                     int16_t *cell, uint8_t blank) {
    int8_t next[FC_UNITS];
    for (uint8_t unit = 0; unit < FC_UNITS; unit++) {
        fc_cursor cursor = fc_open(weights);
        weights += 8 + FC_BLOCK_BYTES(FC_INPUTS) + FC_BLOCK_BYTES(FC_UNITS);
        int32_t sums[4];
        int gates[4];
        fc_next_biases(sums, &cursor);
        fc_add_blocks(sums, &cursor, x, FC_INPUTS);
        FC_UNROLL
        for (uint8_t gate = 0; gate < 4; gate++) {
            gates[gate] = fc_saturate_16(2 * sums[gate]);
            sums[gate] = 1;
        }
        if (!blank) {
            fc_add_blocks(sums, &cursor, hidden, FC_UNITS);
            FC_UNROLL
            for (uint8_t gate = 0; gate < 4; gate++) {
                gates[gate] = fc_saturate_16((int32_t)gates[gate] + fc_saturate_16(sums[gate] >> 1));
            }
        }
        const int32_t kept = fc_rescale(fc_product(fc_sigmoid(knots, gates[1]), cell[unit]), 15);
        const int32_t news =
            fc_rescale(fc_product(fc_sigmoid(knots, gates[0]), fc_tanh(knots, gates[2])), 18);
        const int memory = fc_saturate_16(kept + news);
        const int shown =
            (int)fc_rescale(fc_product(fc_sigmoid(knots, gates[3]), fc_tanh(knots, memory)), 23);
        cell[unit] = (int16_t)memory;
        next[unit] = (int8_t)(shown > INT8_MAX ? INT8_MAX : shown);
    }
    memcpy(hidden, next, sizeof next);
}

FC_OUTLINE void fc_lstm_head(fc_address weights, const int8_t *hidden, int16_t *result, uint8_t results) {
    fc_cursor cursor = fc_open(weights);
    while (results) {
        int32_t sums[4];
        fc_next_biases(sums, &cursor);
        fc_add_blocks(sums, &cursor, hidden, FC_UNITS);
        for (uint8_t row = 0; row < 4 && results; row++, results--) {
            *result++ = fc_saturate_8(fc_rescale(sums[row], 7));
        }
    }
}

#endif
