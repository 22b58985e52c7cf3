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

FC_OUTLINE void fc_linear(fc_address table, const int16_t *slots, int16_t *result, uint8_t rows) {
    fc_cursor cursor = fc_open(table);
#if defined(FC_AVR)
    int32_t sum;
    int16_t value, weight; /* the weight's low byte also holds each code */
    /* clang-format off */
    __asm__ volatile(
        "0: " FC_READ " %A[sum], Z+\n" FC_READ " %B[sum], Z+\n" FC_READ " %C[sum], Z+\n" FC_READ " %D[sum], Z+\n"
        "movw r26, %[slots]\n rjmp 2f\n"
        "1: add r26, %A[b]\n adc r27, %[zero]\n ld %A[a], X+\n ld %B[a], X+\n"
        FC_READ " %A[b], Z+\n" FC_READ " %B[b], Z+\n"
        FC_AVR_MULTIPLY_ADD
        "2: " FC_READ " %A[b], Z+\n sbrs %A[b], 0\n rjmp 1b\n"
        "3: subi %A[b], 2\n brcs 4f\n lsl %A[sum]\n rol %B[sum]\n rol %C[sum]\n rol %D[sum]\n brvc 3b\n"
        "sbc %C[sum], %C[sum]\n com %C[sum]\n mov %D[sum], %C[sum]\n subi %D[sum], 0x80\n" /* the carry has the sign */
        "4: " FC_AVR_SPARE_MISSING("%C[sum]", "%D[sum]", "%[zero]")
        "movw r26, %[result]\n st X+, %C[sum]\n st X+, %D[sum]\n movw %[result], r26\n"
        "dec %[rows]\n brne 0b\n clr r1"
        : [sum] "=&d"(sum), "+&z"(cursor), [result] "+&r"(result), [rows] "+&r"(rows), [a] "=&a"(value), [b] "=&a"(weight)
        : [slots] "r"(slots), [zero] "r"((uint8_t)0)
        : "r26", "r27", "memory");
    /* clang-format on */
#else
    do {
        int32_t sum = fc_next_32(&cursor);
        uint8_t code;
        for (const int16_t *slot = slots; !((code = fc_next_8(&cursor)) & 1u); slot++) {
            slot += code >> 1;
            sum = fc_multiply_add(sum, *slot, fc_next_16(&cursor));
        }
        *result++ = fc_upper_half(sum, code >> 1);
    } while (--rows);
#endif
}

#endif
