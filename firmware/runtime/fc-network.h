/* Dense stages with 8-bit weights and activations. The tables have, for
 *   each input: its slot (16 bits), its floor (16 bits), a right shift (8 bits)
 *   each two rows of a stage: their weights in turn (8 bits each, plus 128, for inputs padded to pairs),
 *   then for each a right shift (8 bits) and a bias (16 bits)
 */
#ifndef FC_NETWORK_H
#define FC_NETWORK_H

#include "fc-integer.h"

#define FC_NARROWED(slot, floor, shift) FC_16(slot), FC_16(floor), shift
#define FC_ROW_END(shift, bias) shift, FC_16(bias)

FC_OUTLINE void fc_narrow(fc_address table, const int16_t *slots, uint8_t *inputs, uint8_t count) {
    fc_cursor cursor = fc_open(table);
    do {
        const int16_t value = slots[fc_next_16(&cursor)], floor = fc_next_16(&cursor);
        const uint8_t shift = fc_next_8(&cursor);
        uint16_t above = 0;
        if (value > floor) {
            above = (uint16_t)((uint16_t)((uint16_t)value - (uint16_t)floor) >> shift);
        }
        *inputs++ = above > UINT8_MAX ? UINT8_MAX : (uint8_t)above;
    } while (--count);
}

/* Two rows share the load of each input, and weights without a sign need no carry for it. */
FC_INLINE void fc_two_rows(fc_cursor *cursor, const uint8_t *inputs, uint8_t pairs, int32_t *a, int32_t *b) {
#if defined(FC_AVR)
    uint8_t input;
    /* 9 cycles a weight, into 24 bits. */
    /* clang-format off */
    __asm__ volatile(
        "1:\n .rept 2\n ld %[input], X+\n"
        FC_READ " r0, Z+\n mul r0, %[input]\n add %A[a], r0\n adc %B[a], r1\n adc %C[a], %[zero]\n"
        FC_READ " r0, Z+\n mul r0, %[input]\n add %A[b], r0\n adc %B[b], r1\n adc %C[b], %[zero]\n .endr\n"
        "dec %[pairs]\n brne 1b\n clr r1"
        : [a] "+&r"(*a), [b] "+&r"(*b), "+z"(*cursor), "+x"(inputs), [pairs] "+&r"(pairs), [input] "=&r"(input)
        : [zero] "r"((uint8_t)0)
        : "memory");
    /* clang-format on */
#else
    do {
        for (uint8_t at = 0; at < 2; at++) {
            const uint8_t input = *inputs++;
            *a += fc_next_8(cursor) * input;
            *b += fc_next_8(cursor) * input;
        }
    } while (--pairs);
#endif
}

FC_INLINE int16_t fc_row_end(fc_cursor *cursor, int32_t sum) {
    uint8_t shift = fc_next_8(cursor);
#if defined(FC_AVR)
    __asm__("rjmp 2f\n 1: asr %C0\n ror %B0\n ror %A0\n 2: dec %1\n brpl 1b\n"
            "mov %D0, %C0\n lsl %D0\n sbc %D0, %D0"
            : "+r"(sum), "+r"(shift));
#else
    sum >>= shift;
#endif
    sum += fc_next_16(cursor);
    return sum > INT16_MAX ? INT16_MAX : sum < -INT16_MAX ? -INT16_MAX : (int16_t)sum;
}

/* Writes hidden `units` or, without them, `results`. */
FC_OUTLINE void fc_dense(fc_address table, const uint8_t *inputs, uint8_t pairs, uint8_t rows, uint8_t *units,
                         int16_t *results) {
    uint16_t total = 0;
    for (uint8_t at = (uint8_t)(2 * pairs); at;) {
        total = (uint16_t)(total + inputs[--at]);
    }
    const int32_t start = -128 * (int32_t)total;
    fc_cursor cursor = fc_open(table);
    int32_t second = 0;
    for (uint8_t row = 0; row < rows; row++) {
        int32_t sum = second;
        if (!(row & 1)) {
            sum = second = start;
            fc_two_rows(&cursor, inputs, pairs, &sum, &second);
        }
        const int16_t result = fc_row_end(&cursor, sum);
        if (units) {
            units[row] = (uint8_t)fc_clamp(result, 0, UINT8_MAX);
        } else {
            results[row] = result;
        }
    }
}

#endif
