/* TFLite Micro's int8 LSTM and dense layer, bit for bit, for scales that are powers of two.
 * The including file sets FC_INPUTS and FC_UNITS (a multiple of 4).
 *
 * Weights come in groups of four rows, a to d: a unit's gates, or four results. A group is its four biases
 * (16 bits), then a0 b0 a1 b1 c0 d0 c1 d1 for each two columns, then a b c d for an odd one. Recurrent
 * weights have no biases.
 */
#ifndef FC_LSTM_H
#define FC_LSTM_H

#include <limits.h>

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
#define FC_FAST                                                                                              \
    __attribute__((optimize("O2", "no-schedule-insns", "no-tree-reassoc", "no-tree-ter",                     \
                            "no-tree-loop-distribute-patterns")))
#define FC_UNROLL _Pragma("GCC unroll 16")
#define FC_RARELY(condition) __builtin_expect(condition, 0)
#else
#define FC_FAST
#define FC_UNROLL
#define FC_RARELY(condition) (condition)
#endif

/* A sum of up to 255 products fits 24 bits, even when doubled. */
#if defined(FC_AVR) && defined(__INT24_MAX__)
#define FC_AVR_24
__extension__ typedef __int24 fc_sum;
#else
typedef int32_t fc_sum;
#endif

/* An input as the core multiplies it. */
#if defined(FC_AVR_24)
typedef int8_t fc_operand;
#elif defined(FC_ARM_DSP)
typedef int16_t fc_operand;
#else
typedef int fc_operand;
#endif

/* Named, because a compiler that does not unroll loops would keep an array in memory. */
typedef struct {
    fc_sum a, b, c, d;
} fc_four_sums;

#if defined(ESP8266) || defined(FC_ARM_DSP)
FC_INLINE uint32_t fc_next_word(fc_cursor *cursor) {
    uint32_t word;
#if defined(ESP8266)
    /* Its flash faults on a narrower load, which the compiler might choose. */
    __asm__("l32i %0, %1" : "=r"(word) : "m"(*(const uint32_t *)__builtin_assume_aligned(*cursor, 4)));
#else
    __builtin_memcpy(&word, __builtin_assume_aligned(*cursor, 4), sizeof word);
#endif
    *cursor += sizeof word;
    return word;
}
#endif

/* The next two 16-bit entries. */
FC_INLINE void fc_next_entries(int entries[2], fc_cursor *cursor) {
#if defined(FC_DIRECT)
    typedef int16_t __attribute__((may_alias)) entry;
    const entry *const both = (const entry *)__builtin_assume_aligned(*cursor, 4);
    entries[0] = both[0], entries[1] = both[1];
    *cursor += 2 * sizeof *both;
#elif defined(ESP8266)
    const uint32_t word = fc_next_word(cursor);
    entries[0] = (int16_t)word, entries[1] = (int32_t)word >> 16;
#else
    entries[0] = fc_next_16(cursor), entries[1] = fc_next_16(cursor);
#endif
}

FC_INLINE int fc_saturate_16(fc_sum value) {
#if defined(FC_ARM_DSP) && __GNUC__ >= 10
    return (int)__builtin_arm_ssat(value, 16);
#elif defined(FC_AVR_24)
    /* It fits if the top byte and the sign below it add up to zero. */
    __asm__("mov r0, %B0\n lsl r0\n mov r0, %C0\n adc r0, r1\n breq 1f\n"
            "lsl %C0\n sbc %B0, %B0\n mov %A0, %B0\n com %A0\n"
            "lsl %B0\n mov %B0, %A0\n ror %B0\n 1:"
            : "+r"(value));
    return (int)value;
#else
    if (FC_RARELY((uint32_t)value + 0x8000u > 0xFFFFu)) {
        value = (value >> 31) ^ INT16_MAX;
    }
    return (int)value;
#endif
}

#if defined(FC_AVR_24)

/* 9 cycles a weight. A signed product leaves its sign in the carry. */
/* clang-format off */
#define FC_AVR_TERM(sum, x) \
    FC_READ " r20, Z+\n muls r20, " #x "\n sbc %C[" #sum "], r21\n" \
    "add %A[" #sum "], r0\n adc %B[" #sum "], r1\n adc %C[" #sum "], r21\n"

FC_INLINE void fc_add_products(fc_four_sums *sums, fc_cursor *cursor, const fc_operand *x, uint8_t columns) {
    /* Left to itself, the compiler may find no place for so many operands. */
    register fc_sum a __asm__("r2") = sums->a, b __asm__("r6") = sums->b;
    register fc_sum c __asm__("r10") = sums->c, d __asm__("r14") = sums->d;
    register uint8_t left __asm__("r22") = columns;
    __asm__ volatile(
        "clr r21\n rjmp 2f\n 1: ld r18, X+\n ld r19, X+\n"
        FC_AVR_TERM(a, r18) FC_AVR_TERM(b, r18) FC_AVR_TERM(a, r19) FC_AVR_TERM(b, r19)
        FC_AVR_TERM(c, r18) FC_AVR_TERM(d, r18) FC_AVR_TERM(c, r19) FC_AVR_TERM(d, r19)
        "2: subi %[left], 2\n brcc 1b\n sbrs %[left], 0\n rjmp 3f\n ld r18, X\n"
        FC_AVR_TERM(a, r18) FC_AVR_TERM(b, r18) FC_AVR_TERM(c, r18) FC_AVR_TERM(d, r18) "3: clr r1"
        : [a] "+r"(a), [b] "+r"(b), [c] "+r"(c), [d] "+r"(d), [left] "+d"(left), "+z"(*cursor), "+x"(x)
        :
        : "r18", "r19", "r20", "r21", "memory");
    sums->a = a, sums->b = b, sums->c = c, sums->d = d;
}
/* clang-format on */

#else

/* The next four weights. */
FC_INLINE void fc_next_weights(int weights[4], fc_cursor *cursor) {
#if defined(ESP8266)
    const uint32_t word = fc_next_word(cursor);
    FC_UNROLL
    for (int at = 0; at < 4; at++) {
        weights[at] = (int32_t)(word << (24 - 8 * at)) >> 24;
    }
#else
    FC_UNROLL
    for (int at = 0; at < 4; at++) {
        weights[at] = (int8_t)fc_next_8(cursor);
    }
#endif
}

FC_INLINE void fc_add_two_columns(fc_four_sums *sums, fc_cursor *cursor, const fc_operand *x) {
#if defined(FC_ARM_DSP)
    uint32_t ab = fc_next_word(cursor), cd = fc_next_word(cursor), both, half;
    __builtin_memcpy(&both, x, sizeof both);
    __asm__("sxtb16 %[half], %[ab]\n smlad %0, %[half], %[both], %0\n"
            "sxtb16 %[half], %[ab], ror #8\n smlad %1, %[half], %[both], %1\n"
            "sxtb16 %[half], %[cd]\n smlad %2, %[half], %[both], %2\n"
            "sxtb16 %[half], %[cd], ror #8\n smlad %3, %[half], %[both], %3"
            : "+&r"(sums->a), "+&r"(sums->b), "+&r"(sums->c), "+&r"(sums->d), [half] "=&r"(half)
            : [ab] "r"(ab), [cd] "r"(cd), [both] "r"(both));
#else
    int weights[4];
    fc_next_weights(weights, cursor);
    sums->a += weights[0] * x[0], sums->b += weights[1] * x[0];
    sums->a += weights[2] * x[1], sums->b += weights[3] * x[1];
    fc_next_weights(weights, cursor);
    sums->c += weights[0] * x[0], sums->d += weights[1] * x[0];
    sums->c += weights[2] * x[1], sums->d += weights[3] * x[1];
#endif
}

FC_INLINE void fc_add_products(fc_four_sums *sums, fc_cursor *cursor, const fc_operand *x, uint8_t columns) {
    FC_UNROLL
    for (int pair = 0; pair < columns / 2; pair++, x += 2) {
        fc_add_two_columns(sums, cursor, x);
    }
    if (columns % 2) {
        int weights[4];
        fc_next_weights(weights, cursor);
        sums->a += weights[0] * *x;
        sums->b += weights[1] * *x;
        sums->c += weights[2] * *x;
        sums->d += weights[3] * *x;
    }
}

#endif

FC_INLINE void fc_widen(fc_operand *operands, const int8_t *values, uint8_t count) {
    FC_UNROLL
    for (uint8_t at = 0; at < count; at++) {
        operands[at] = values[at];
    }
}

FC_INLINE void fc_add_biases(fc_four_sums *sums, fc_cursor *cursor) {
    int biases[4];
    fc_next_entries(biases, cursor);
    fc_next_entries(biases + 2, cursor);
    sums->a += biases[0], sums->b += biases[1], sums->c += biases[2], sums->d += biases[3];
}

/* The table of levels and slopes, at 3 * size / 2^bits. Between knots, tanh (8 bits) rounds to the nearest
 * and the sigmoid (9 bits) down. */
FC_INLINE unsigned fc_interpolate(fc_address knots, unsigned size, uint8_t bits) {
    int knot[2];
#if defined(FC_AVR_24)
    uint16_t high, rise;
    uint8_t low;
    __asm__("mul %B2, %3\n movw %0, r0\n mul %A2, %3\n mov %1, r0\n add %A0, r1\n clr r1\n adc %B0, r1"
            : "=&r"(high), "=r"(low)
            : "r"(size), "r"((uint8_t)3));
    fc_cursor cursor = fc_open(knots + (bits == 8 ? 4 * high : 2 * (high & ~1u)));
    fc_next_entries(knot, &cursor);
    __asm__("mul %B1, %2\n movw %0, r0\n mul %A1, %2\n add r0, %3\n adc %A0, r1\n clr r1\n adc %B0, r1"
            : "=&r"(rise)
            : "r"(knot[1]), "r"(low), "r"((uint8_t)(bits == 8 ? 128 : 0)));
    return (unsigned)knot[0] + (bits == 8 ? rise : (high & 1 ? rise + (unsigned)knot[1] : rise) >> 1);
#else
    const uint32_t reach = 3 * (uint32_t)size;
    fc_cursor cursor = fc_open(knots + 4 * (reach >> bits));
    fc_next_entries(knot, &cursor);
    const int32_t rise = knot[1] * (int32_t)(reach & ((1u << bits) - 1));
    return (unsigned)(knot[0] + ((bits == 8 ? rise + 128 : rise) >> bits));
#endif
}

/* A gate saturates at 16 bits: at once, or more cheaply on one side only, when its sign is known. */
#if INT_MAX == INT16_MAX || defined(FC_ARM_DSP)
#define FC_GATE(sum) fc_saturate_16(sum)
#define FC_GATE_SIZE(size, limit) (size)
#else
#define FC_GATE(sum) (int)(sum)
#define FC_GATE_SIZE(size, limit) (FC_RARELY((size) > (limit)) ? (limit) : (size))
#endif

FC_INLINE int fc_sigmoid(fc_address knots, int value) {
    const unsigned bits = (unsigned)value;
    if (value < 0) {
        return (int)((32768u - fc_interpolate(knots, FC_GATE_SIZE(0u - bits, 32768u), 9)) >> 1);
    }
    return (int)((32769u + fc_interpolate(knots, FC_GATE_SIZE(bits, 32767u), 9)) >> 1);
}

/* gate * value / 2^shift. TFLite rounds twice: the first bit half up, and the rest half away from zero. */
FC_INLINE int fc_gated(int gate, int value, uint8_t shift) {
    const int32_t half = (int32_t)1 << (shift - 1);
    const int32_t rounding = value < 0 ? half - 1 : half + 1;
#if defined(FC_AVR)
    const int32_t sum = fc_multiply_add(rounding, gate, value);
    /* This core shifts a bit at a time, but moves whole bytes for nothing. */
    return shift == 15 ? (int16_t)((uint32_t)sum << 1 >> 16) : (int16_t)((uint32_t)sum >> 16) >> (shift - 16);
#else
    return (int)((rounding + (int32_t)gate * value) >> shift);
#endif
}

/* From this size on, tanh is past the table's last knot. */
#define FC_TANH_END (255u * 256u / 3u)

FC_INLINE int fc_tanh_size(fc_address knots, unsigned size) {
    return FC_RARELY(size >= FC_TANH_END) ? INT16_MAX : (int)fc_interpolate(knots, size, 8);
}

/* As fc_gated, of tanh(value). */
FC_INLINE int fc_gated_tanh(fc_address knots, int gate, int value, uint8_t shift) {
#if defined(FC_AVR)
    const int size = fc_tanh_size(knots, value < 0 ? 0u - (unsigned)value : (unsigned)value);
    return fc_gated(gate, value < 0 ? -size : size, shift);
#else
    const int32_t half = (int32_t)1 << (shift - 1);
    if (value < 0) {
        return (int)((half - 1 - (int32_t)gate * fc_tanh_size(knots, 0u - (unsigned)value)) >> shift);
    }
    return (int)((half + 1 + (int32_t)gate * fc_tanh_size(knots, (unsigned)value)) >> shift);
#endif
}

/* Half of each row's sum over the hidden state, rounded up. */
FC_INLINE void fc_half_sums(fc_address weights, const int8_t *hidden, int16_t *halves, int rows, int biased) {
    fc_operand x[FC_UNITS];
    fc_widen(x, hidden, FC_UNITS);
    fc_cursor cursor = fc_open(weights);
    for (const int16_t *const end = halves + rows; halves < end; halves += 4) {
        fc_four_sums sums = {1, 1, 1, 1};
        if (biased) {
            fc_add_biases(&sums, &cursor);
        }
        fc_add_products(&sums, &cursor, x, FC_UNITS);
        halves[0] = (int16_t)fc_saturate_16(sums.a >> 1);
        halves[1] = (int16_t)fc_saturate_16(sums.b >> 1);
        halves[2] = (int16_t)fc_saturate_16(sums.c >> 1);
        halves[3] = (int16_t)fc_saturate_16(sums.d >> 1);
    }
}

/* The state before a window's first reading. A small C library's memset takes four times as long. */
FC_OUTLINE FC_FAST void fc_lstm_blank(int16_t *echo, int16_t *cell) {
    for (int unit = 0; unit < FC_UNITS; unit++, echo += 4) {
        cell[unit] = echo[0] = echo[1] = echo[2] = echo[3] = 0;
    }
}

/* The hidden state's share of each gate. Apart from the step, so that each keeps its inputs in registers. */
FC_OUTLINE FC_FAST void fc_lstm_echo(fc_address weights, const int8_t *hidden, int16_t *echo) {
    fc_half_sums(weights, hidden, echo, 4 * FC_UNITS, 0);
}

FC_INLINE int fc_gate(fc_sum drive, int echo) {
    return FC_GATE((fc_sum)fc_saturate_16(drive + drive) + echo);
}

/* One reading. */
FC_OUTLINE FC_FAST void fc_lstm_step(fc_address weights, fc_address knots, const int8_t *reading,
                                     const int16_t *echo, int8_t *hidden, int16_t *cell) {
    fc_operand x[FC_INPUTS];
    fc_widen(x, reading, FC_INPUTS);
    for (const int8_t *const end = hidden + FC_UNITS; hidden < end; echo += 4) {
        fc_cursor cursor = fc_open(weights);
        weights += 8 + 4 * FC_INPUTS;
        fc_four_sums sums = {0, 0, 0, 0};
        fc_add_biases(&sums, &cursor);
        fc_add_products(&sums, &cursor, x, FC_INPUTS);
        const int input = fc_gate(sums.a, echo[0]), forget = fc_gate(sums.b, echo[1]);
        const int news = fc_gate(sums.c, echo[2]), output = fc_gate(sums.d, echo[3]);
        const int kept = fc_gated(fc_sigmoid(knots, forget), *cell, 15);
        const int memory =
            fc_saturate_16((fc_sum)kept + fc_gated_tanh(knots, fc_sigmoid(knots, input), news, 18));
        *cell++ = (int16_t)memory;
        const int shown = fc_gated_tanh(knots, fc_sigmoid(knots, output), memory, 23);
        *hidden++ = (int8_t)(FC_RARELY(shown > INT8_MAX) ? INT8_MAX : shown);
    }
}

/* `halves` is scratch space for `count` entries, rounded up to a multiple of four. */
FC_OUTLINE void fc_lstm_head(fc_address weights, const int8_t *hidden, int16_t *halves, int16_t *results,
                             uint8_t count) {
    fc_half_sums(weights, hidden, halves, count, 1);
    for (uint8_t at = 0; at < count; at++) {
        const int half = fc_clamp(halves[at], -128 * 64, 127 * 64);
        results[at] = (int16_t)((half + (half < 0 ? 31 : 32)) >> 6);
    }
}

#endif
