/* Between IEEE 754 floats and counts, where count = round(value * 2^exponent) - offset. It works on the
 * float's bits, so it needs none of the compiler's float routines. FC_ANY_FILL says whether NaN is ever
 * taken.
 */
#ifndef FC_FLOATS_H
#define FC_FLOATS_H

#include <stdbool.h>

#include "fc-flash.h"

#define FC_REACH (INT16_MAX - 1)
#define FC_NO_FILL INT16_MIN

/* `bounded`: a value beyond the counts is refused. `fill`: the count for NaN. A float whose biased exponent
 * is 150 - exponent counts in whole units. */
#define FC_CODING(feature, exponent, offset, bounded)                                                        \
    FC_16(4 * (feature)), FC_8(150 - (exponent)), FC_32(-(offset)), FC_8(bounded)
#if FC_ANY_FILL
#define FC_INPUT(feature, exponent, offset, bounded, fill)                                                   \
    FC_CODING(feature, exponent, offset, bounded), FC_16(fill)
#else
#define FC_INPUT(feature, exponent, offset, bounded, fill) FC_CODING(feature, exponent, offset, bounded)
#endif

typedef union {
    float value;
    uint32_t bits;
} fc_float;

/* Reads an input's coding, and gives its count. A float too large for that, or NaN, gives one far out of
 * reach, and `is_nan` tells which. */
FC_INLINE int32_t fc_next_count(fc_cursor *cursor, const float *features, uint8_t *is_nan) {
#if defined(FC_AVR)
    int32_t count;
    uint8_t drop, sign;
    /* clang-format off */
    __asm__ volatile(
        FC_READ " r26, Z+\n" FC_READ " r27, Z+\n add r26, %A[features]\n adc r27, %B[features]\n"
        "ld %A[n], X+\n ld %B[n], X+\n ld %C[n], X+\n ld %[sign], X\n"
        "mov r26, %[sign]\n bst %C[n], 7\n lsl r26\n bld r26, 0\n"                    /* the biased exponent */
        FC_READ " %[drop], Z+\n clr %D[n]\n clr r0\n clr %[nan]\n sub %[drop], r26\n brcc 1f\n"
        "andi %C[n], 0x7F\n or %C[n], %B[n]\n or %C[n], %A[n]\n inc r26\n brne 0f\n mov %[nan], %C[n]\n"
        "0: ldi %D[n], 2\n rjmp 5f\n"
        "1: ori %C[n], 0x80\n"
        "2: cpi %[drop], 8\n brcs 4f\n mov r0, %A[n]\n mov %A[n], %B[n]\n mov %B[n], %C[n]\n clr %C[n]\n"
        "subi %[drop], 8\n rjmp 2b\n"
        "3: lsr %C[n]\n ror %B[n]\n ror %A[n]\n ror r0\n"
        "4: dec %[drop]\n brpl 3b\n"
        "lsl r0\n adc %A[n], r1\n adc %B[n], r1\n adc %C[n], r1\n"                    /* rounds */
        "5: sbrs %[sign], 7\n rjmp 6f\n com %D[n]\n com %C[n]\n com %B[n]\n neg %A[n]\n"
        "sbci %B[n], -1\n sbci %C[n], -1\n sbci %D[n], -1\n"
        "6: " FC_READ " r0, Z+\n add %A[n], r0\n" FC_READ " r0, Z+\n adc %B[n], r0\n"
        FC_READ " r0, Z+\n adc %C[n], r0\n" FC_READ " r0, Z+\n adc %D[n], r0"
        : [n] "=&d"(count), "+z"(*cursor), [drop] "=&d"(drop), [sign] "=&r"(sign), [nan] "=&r"(*is_nan)
        : [features] "r"(features)
        : "r26", "r27", "memory");
    /* clang-format on */
    return count;
#else
    fc_float feature;
    feature.value = features[(uint16_t)fc_next_16(cursor) / 4];
    const int drop = fc_next_8(cursor) - (int)(feature.bits >> 23 & 0xFFu);
    const uint32_t digits = (feature.bits & 0x7FFFFFu) | 0x800000u;
    const int32_t size = drop < 0 ? 0x2000000 : drop > 24 ? 0 : (int32_t)(((2 * digits >> drop) + 1) >> 1);
    *is_nan = (feature.bits & 0x7FFFFFFFu) > 0x7F800000u;
    return (feature.bits >> 31 ? -size : size) + fc_next_32(cursor);
#endif
}

FC_INLINE bool fc_encode(fc_address table, const float *features, int16_t *slot, uint16_t inputs) {
    fc_cursor cursor = fc_open(table);
    uint8_t refused = 0;
    for (const int16_t *const end = slot + inputs; slot != end; slot++) {
        uint8_t is_nan;
        const int32_t count = fc_next_count(&cursor, features, &is_nan);
        uint8_t bounded = fc_next_8(&cursor);
#if FC_ANY_FILL
        const int16_t fill = fc_next_16(&cursor);
#else
        const int16_t fill = FC_NO_FILL;
#endif
        int16_t narrow = (int16_t)count;
        if (count > FC_REACH || count < -FC_REACH) {
            narrow = count < 0 ? -FC_REACH : FC_REACH;
            if (is_nan) {
                bounded = fill == FC_NO_FILL;
                narrow = bounded ? narrow : fill;
            }
            refused |= bounded;
        }
        *slot = narrow;
    }
    return !refused;
}

/* False if the count has saturated. */
FC_INLINE bool fc_decode(int16_t count, int exponent, int32_t offset, float *output) {
    const int32_t whole = count + offset;
    uint32_t digits = (uint32_t)(whole < 0 ? -whole : whole);
    fc_float result;
    result.bits = 0;
    if (digits) {
        uint8_t biased = (uint8_t)(150 - exponent);
        for (; !(digits & 0xFF0000u); biased = (uint8_t)(biased - 8)) {
            digits <<= 8;
        }
        for (; !(digits & 0x800000u); biased--) {
            digits <<= 1;
        }
        const uint8_t top = (uint8_t)(biased >> 1 | (whole < 0 ? 0x80 : 0));
        result.bits = (digits & (biased & 1 ? 0xFFFFFFu : 0x7FFFFFu)) | (uint32_t)top << 24;
    }
    *output = result.value;
    return count != INT16_MAX && count != -INT16_MAX;
}

#endif
