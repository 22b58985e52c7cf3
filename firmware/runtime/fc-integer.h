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
/* Turns -32768, the one value that overflows when 1 is taken from it, into -32767. */
#define FC_AVR_SPARE_MISSING(low, high, zero) "cpi " low ", 1\n cpc " high ", " zero "\n brvc 9f\n inc " low "\n 9:\n"
/* clang-format on */

/* For a constant number of bits. On an AVR the compiler would make each a loop. */
#if defined(FC_AVR)
#define FC_AVR_REPEAT(code, value, bits)                                                                     \
    (__extension__({                                                                                         \
        int16_t shifted = (int16_t)(value);                                                                  \
        __asm__(".rept " #bits "\n" code "\n.endr" : "+r"(shifted));                                         \
        shifted;                                                                                             \
    }))
#define FC_DOUBLED(value, bits) FC_AVR_REPEAT("lsl %A0\n rol %B0", value, bits)
#define FC_HALVED(value, bits) FC_AVR_REPEAT("asr %B0\n ror %A0", value, bits)
#else
#define FC_DOUBLED(value, bits) ((int16_t)((value) * (1 << (bits))))
#define FC_HALVED(value, bits) ((value) >> (bits))
#endif

/* sum + a * b, where that is known to stay inside 32 bits. */
FC_INLINE int32_t fc_multiply_add(int32_t sum, int16_t a, int16_t b) {
#if defined(FC_AVR)
    __asm__(FC_AVR_MULTIPLY_ADD "clr r1" : [sum] "+&r"(sum) : [a] "a"(a), [b] "a"(b), [zero] "r"((uint8_t)0));
    return sum;
#else
    return sum + (int32_t)a * b;
#endif
}

/* start + rise * share / 256, rounded, where that is known to stay inside 16 bits. */
FC_INLINE int16_t fc_part_way(int16_t start, int16_t rise, uint8_t share) {
#if defined(FC_AVR)
    __asm__("mul %A1, %2\n lsl r0\n adc %A0, r1\n clr r1\n adc %B0, r1\n"
            "mulsu %B1, %2\n add %A0, r0\n adc %B0, r1\n clr r1"
            : "+&r"(start)
            : "a"(rise), "a"(share));
    return start;
#else
    return (int16_t)(start + (((int32_t)rise * share + 128) >> 8));
#endif
}

/* Writes to a place and moves on to the next, which leaves an AVR's other pointers free for reading. */
FC_INLINE void fc_put(int16_t **place, int16_t value) {
#if defined(FC_AVR)
    __asm__ volatile("st X+, %A1\n st X+, %B1" : "+x"(*place) : "r"(value) : "memory");
#else
    *(*place)++ = value;
#endif
}

/* The same address. An AVR reaches 63 bytes from a pointer at no cost, if it is made to hold that pointer. */
FC_INLINE const void *fc_held(const void *address) {
#if defined(FC_AVR)
    __asm__("" : "+b"(address));
#endif
    return address;
}

FC_INLINE int16_t fc_clamp(int16_t value, int16_t low, int16_t high) {
    return value < low ? low : value > high ? high : value;
}

FC_INLINE uint16_t fc_distance(int16_t a, int16_t b) {
    return a > b ? (uint16_t)((uint16_t)a - (uint16_t)b) : (uint16_t)((uint16_t)b - (uint16_t)a);
}

FC_INLINE int16_t fc_difference_inline(int16_t a, int16_t b) {
#if defined(FC_AVR)
    /* clang-format off */
    __asm__("sub %A0, %A1\n sbc %B0, %B1\n brvc 1f\n sbc %A0, %A0\n mov %B0, %A0\n subi %B0, 0x80\n"
            "1: " FC_AVR_SPARE_MISSING("%A0", "%B0", "r1") : "+d"(a) : "r"(b));
    /* clang-format on */
    return a;
#else
    const uint16_t distance = fc_distance(a, b);
    const int16_t size = distance > INT16_MAX ? INT16_MAX : (int16_t)distance;
    return a > b ? size : (int16_t)-size;
#endif
}

FC_OUTLINE int16_t fc_difference(int16_t a, int16_t b) {
    return fc_difference_inline(a, b);
}

#if defined(__GNUC__)
#define FC_KNOWN(value) __builtin_constant_p(value)
#else
#define FC_KNOWN(value) 0
#endif

/* base + change, kept between the bounds, between which base already lies. */
FC_INLINE int16_t fc_move(int16_t base, int16_t change, int16_t low, int16_t high) {
    const uint16_t range = (uint16_t)((uint16_t)high - (uint16_t)low);
    if (FC_KNOWN(range) && range <= INT16_MAX) { /* no sum can wrap around into so short a range */
        const uint16_t moved = (uint16_t)((uint16_t)base + (uint16_t)change);
        return (uint16_t)(moved - (uint16_t)low) <= range ? (int16_t)moved : change < 0 ? low : high;
    }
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
