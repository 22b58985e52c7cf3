/* Sparse weighted sums. A row of the table is:
 *   bias (32 bits)
 *   for each term: twice the number of slots to pass over (8 bits), weight (16 bits)
 *   twice the number of doublings, plus one (8 bits); the result is the doubled sum's upper half
 */
#ifndef FC_LINEAR_H
#define FC_LINEAR_H

#include "fc-integer.h"

#define FC_TERM(passed, weight) 2 * (passed), FC_16(weight)
#define FC_SHIFT_RIGHT(bits) 2 * (16 - (bits)) + 1

FC_INLINE int16_t fc_upper_half(int32_t sum, uint8_t doublings) {
    for (; doublings; doublings--) {
        if ((uint8_t)((uint8_t)((uint32_t)sum >> 24) + 0x40u) & 0x80u) {
            return sum < 0 ? -INT16_MAX : INT16_MAX;
        }
        sum *= 2;
    }
    const int16_t upper = (int16_t)((uint32_t)sum >> 16);
    return upper == INT16_MIN ? -INT16_MAX : upper;
}

/* Adds a row's terms to the sum, and returns the byte that ends them. */
FC_INLINE uint8_t fc_add_terms(int32_t *sum, fc_cursor *cursor, const int16_t *slot) {
    uint8_t code;
#if defined(FC_AVR)
    int16_t value, weight;
    /* clang-format off */
    __asm__ volatile(
        "1: " FC_READ " %[code], Z+\n sbrc %[code], 0\n rjmp 2f\n"
        "add r26, %[code]\n adc r27, %[zero]\n ld %A[a], X+\n ld %B[a], X+\n"
        FC_READ " %A[b], Z+\n" FC_READ " %B[b], Z+\n"
        FC_AVR_MULTIPLY_ADD
        "rjmp 1b\n"
        "2: clr r1"
        : [sum] "+&r"(*sum), "+z"(*cursor), "+x"(slot), [code] "=&r"(code), [a] "=&a"(value), [b] "=&a"(weight)
        : [zero] "r"((uint8_t)0)
        : "memory");
    /* clang-format on */
#else
    while (!((code = fc_next_8(cursor)) & 1u)) {
        slot += code >> 1;
        *sum = fc_multiply_add(*sum, *slot++, fc_next_16(cursor));
    }
#endif
    return code;
}

FC_OUTLINE void fc_linear(fc_address table, const int16_t *slots, int16_t *result, uint8_t rows) {
    fc_cursor cursor = fc_open(table);
    do {
        int32_t sum = fc_next_32(&cursor);
        const uint8_t doublings = fc_add_terms(&sum, &cursor, slots) >> 1;
        *result++ = fc_upper_half(sum, doublings);
    } while (--rows);
}

#endif
