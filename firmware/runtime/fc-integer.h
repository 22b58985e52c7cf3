/* 16-bit arithmetic that cannot overflow. -32768 is kept for "missing", so results saturate at -32767. */
#ifndef FC_INTEGER_H
#define FC_INTEGER_H

#include "fc-flash.h"

typedef char fc_right_shift_keeps_the_sign[(-3 >> 1) == -2 ? 1 : -1];

/* AVR code for sum += a * b, in 22 cycles; r1 must be cleared after it. A signed product leaves its sign in
 * the carry, which SBC spreads into the top byte. */
/* clang-format off */
#define FC_AVR_MULTIPLY_ADD \
    "muls %B[a], %B[b]\n add %C[sum], r0\n adc %D[sum], r1\n" \
    "mul %A[a], %A[b]\n add %A[sum], r0\n adc %B[sum], r1\n adc %C[sum], %[zero]\n adc %D[sum], %[zero]\n" \
    "mulsu %B[a], %A[b]\n sbc %D[sum], %[zero]\n add %B[sum], r0\n adc %C[sum], r1\n adc %D[sum], %[zero]\n" \
    "mulsu %B[b], %A[a]\n sbc %D[sum], %[zero]\n add %B[sum], r0\n adc %C[sum], r1\n adc %D[sum], %[zero]\n"
/* clang-format on */

/* sum + a * b, where that is known to stay inside 32 bits. */
FC_INLINE int32_t fc_multiply_add(int32_t sum, int16_t a, int16_t b) {
#if defined(FC_AVR)
    __asm__(FC_AVR_MULTIPLY_ADD "clr r1" : [sum] "+&r"(sum) : [a] "a"(a), [b] "a"(b), [zero] "r"((uint8_t)0));
    return sum;
#else
    return sum + (int32_t)a * b;
#endif
}

FC_INLINE int16_t fc_clamp(int16_t value, int16_t low, int16_t high) {
    return value < low ? low : value > high ? high : value;
}

FC_INLINE uint16_t fc_distance(int16_t a, int16_t b) {
    return a > b ? (uint16_t)((uint16_t)a - (uint16_t)b) : (uint16_t)((uint16_t)b - (uint16_t)a);
}

FC_OUTLINE int16_t fc_difference(int16_t a, int16_t b) {
    const uint16_t distance = fc_distance(a, b);
    const int16_t size = distance > INT16_MAX ? INT16_MAX : (int16_t)distance;
    return a > b ? size : (int16_t)-size;
}

/* base + change, kept between the bounds, between which base already lies. */
static inline int16_t fc_move(int16_t base, int16_t change, int16_t low, int16_t high) {
    if (change >= 0) {
        return (uint16_t)change > (uint16_t)((uint16_t)high - (uint16_t)base) ? high
                                                                              : (int16_t)(base + change);
    }
    return (uint16_t)-change > (uint16_t)((uint16_t)base - (uint16_t)low) ? low : (int16_t)(base + change);
}

/* part / whole in 256ths, rounded down and at most 256. The part is not negative. */
FC_OUTLINE int16_t fc_fraction(int16_t part, int16_t whole) {
    if (part >= whole) {
        return 256;
    }
    uint16_t rest = (uint16_t)part;
    uint8_t share = 0;
    for (uint8_t bit = 0x80; bit; bit >>= 1) {
        rest = (uint16_t)(2 * rest);
        if (rest >= (uint16_t)whole) {
            rest = (uint16_t)(rest - (uint16_t)whole);
            share |= bit;
        }
    }
    return share;
}

/* value * fraction / 65536, rounded. */
FC_OUTLINE uint16_t fc_scale(uint16_t value, uint16_t fraction) {
    return (uint16_t)(((uint32_t)value * fraction + 0x8000u) >> 16);
}

#endif
