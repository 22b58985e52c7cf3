/* Between features and 16-bit counts, where count = round(value * 2^exponent) - offset. It works on a float's
 * bits, so it needs none of the compiler's float routines.
 */
#ifndef FC_COUNTS_H
#define FC_COUNTS_H

#include <stdbool.h>
#include <string.h>

#include "fc-flash.h"

/* A float whose biased exponent is 150 - exponent counts in whole units. */
#define FC_FLOAT(exponent, offset)                                                                           \
    149 - (exponent), FC_16(32768 - (offset)), FC_8((uint32_t)(32768 - (offset)) >> 16)
#define FC_INT16(exponent, lowest) FC_16(lowest), exponent

FC_INLINE bool fc_is_nan(const float *feature) {
    uint32_t bits;
    memcpy(&bits, feature, sizeof bits);
    return (bits & 0x7FFFFFFFu) > 0x7F800000u;
}

/* Reads an FC_FLOAT, and steps past the feature. Fails for NaN, and for a value beyond the counts. */
FC_INLINE bool fc_count_float(fc_cursor *cursor, const float **feature, int16_t *count) {
#if defined(FC_AVR)
    uint8_t top, drop, spare;
    /* clang-format off */
    __asm__ volatile(
        "ld %A[n], X+\n ld %B[n], X+\n ld %[top], X+\n ld %[spare], X+\n"
        "bst %[spare], 7\n lsl %[top]\n rol %[spare]\n sec\n ror %[top]\n"    /* sign, exponent and digits */
        FC_READ " %[drop], Z+\n sub %[drop], %[spare]\n brcc 1f\n"
        "ldi %[top], 0x80\n rjmp 5f\n"                                        /* out of reach of any offset */
        "6: subi %[drop], -9\n"                                               /* drops at most one byte */
        "7: lsr %[top]\n ror %B[n]\n ror %A[n]\n dec %[drop]\n brne 7b\n rjmp 3f\n"
        "0: mov %A[n], %B[n]\n clr %B[n]\n subi %[drop], 8\n brcs 8f\n"       /* drops more than two */
        "clr %A[n]\n ldi %[drop], 1\n rjmp 2f\n"
        "1: subi %[drop], 8\n brcs 6b\n mov %A[n], %B[n]\n mov %B[n], %[top]\n clr %[top]\n"
        "subi %[drop], 8\n brcc 0b\n"
        "8: subi %[drop], -9\n"
        "2: lsr %B[n]\n ror %A[n]\n dec %[drop]\n brne 2b\n"
        "3: brtc 4f\n sbc %[spare], %[spare]\n com %A[n]\n com %B[n]\n com %[top]\n"
        "cpi %[spare], 1\n"                                                   /* the opposite carry */
        "4: adc %A[n], r1\n adc %B[n], r1\n adc %[top], r1\n"                 /* rounds */
        "5: " FC_READ " r0, Z+\n add %A[n], r0\n" FC_READ " r0, Z+\n adc %B[n], r0\n"
        FC_READ " r0, Z+\n adc %[top], r0\n subi %B[n], 0x80"
        : [n] "=&d"(*count), [top] "=&d"(top), [drop] "=&d"(drop), [spare] "=&d"(spare), "+z"(*cursor),
          "+x"(*feature)
        :
        : "memory");
    /* clang-format on */
    return !top;
#else
    uint32_t bits;
    memcpy(&bits, (*feature)++, sizeof bits);
    const int drop = fc_next_8(cursor) - (int)(bits >> 23 & 0xFFu);
    const uint32_t digits = (bits & 0x7FFFFFu) | 0x800000u;
    const uint32_t size = drop < 0 ? 0x800000u : drop > 23 ? 0 : ((digits >> drop) + 1) >> 1;
    uint32_t sum = (bits >> 31 ? 0 - size : size) + (uint16_t)fc_next_16(cursor);
    sum += (uint32_t)fc_next_8(cursor) << 16;
    *count = (int16_t)((int32_t)(sum & 0xFFFFu) - 32768);
    return !(sum & 0xFF0000u);
#endif
}

/* The same for an FC_INT16. */
FC_INLINE bool fc_count_int16(fc_cursor *cursor, const int16_t **feature, int16_t *count) {
    const int16_t value = *(*feature)++, lowest = fc_next_16(cursor);
    if (value < lowest) {
        return false;
    }
    uint16_t above = (uint16_t)((uint16_t)value - (uint16_t)lowest);
    for (uint8_t doublings = fc_next_8(cursor); doublings; doublings--) {
        if (above & 0x8000u) {
            return false;
        }
        above = (uint16_t)(2 * above);
    }
    *count = (int16_t)(above ^ 0x8000u);
    return true;
}

/* Writes total / 2^exponent, without the bits that a float has no room for. */
FC_INLINE void fc_write_float(int32_t total, int exponent, float *output) {
    uint8_t biased = (uint8_t)(158 - exponent);
#if defined(FC_AVR)
    /* clang-format off */
    __asm__(
        "bst %D[n], 7\n brtc 0f\n com %D[n]\n com %C[n]\n com %B[n]\n neg %A[n]\n"
        "sbci %B[n], -1\n sbci %C[n], -1\n sbci %D[n], -1\n"
        "0: cpi %C[n], 0x80\n cpc %D[n], r1\n brcc 2f\n"                      /* a whole byte first, if it fits */
        "mov %D[n], %C[n]\n mov %C[n], %B[n]\n mov %B[n], %A[n]\n clr %A[n]\n subi %[biased], 8\n"
        "2: dec %[biased]\n breq 1f\n lsl %A[n]\n rol %B[n]\n rol %C[n]\n rol %D[n]\n brpl 2b\n"
        "1: mov %A[n], %B[n]\n mov %B[n], %C[n]\n mov %C[n], %D[n]\n mov %D[n], %[biased]\n"
        "lsl %C[n]\n lsr %D[n]\n ror %C[n]\n bld %D[n], 7"
        : [n] "+d"(total), [biased] "+d"(biased));
    /* clang-format on */
    memcpy(output, &total, sizeof total);
#else
    uint32_t bits = (uint32_t)(total < 0 ? -total : total);
    if (bits) {
        for (; !(bits >> 31); biased--) {
            bits *= 2;
        }
        bits = ((uint32_t)total & 0x80000000u) | (uint32_t)biased << 23 | (bits >> 8 & 0x7FFFFFu);
    }
    memcpy(output, &bits, sizeof bits);
#endif
}

#endif
