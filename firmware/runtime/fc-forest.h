/* Exact decision trees, without float routines: floats of one sign are in the order of their bits.
 * The including file defines FC_SUM, the type of a sum of leaves,
 * and FC_ZEROS, whether any split takes zero for a missing value.
 */
#ifndef FC_FOREST_H
#define FC_FOREST_H

#include <stdbool.h>
#include <string.h>

#include "fc-flash.h"

#if defined(__AVR__)
/* Volatile, or the compiler keeps features in registers, which cost more to save than the loads do. */
typedef volatile uint32_t __attribute__((may_alias)) fc_bits_32;
typedef volatile int16_t __attribute__((may_alias)) fc_bits_16;
#define FC_BITS(at) (((const fc_bits_32 *)x)[at])
#define FC_READING(at) (((const fc_bits_16 *)x)[at])
#define FC_TOP(at) (((const volatile uint8_t *)x)[4 * (at) + 3])
#else
FC_INLINE uint32_t fc_bits(const float *value) {
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits;
}
#define FC_BITS(at) fc_bits(&x[at])
#define FC_READING(at) x[at]
#define FC_TOP(at) (uint8_t)(FC_BITS(at) >> 24)
#endif

/* Whether x[at], which is no NaN, is at most the float with these bits. */
#define FC_UP_TO_POSITIVE(at, bits) ((int32_t)FC_BITS(at) <= (int32_t)(bits))
#define FC_UP_TO_NEGATIVE(at, bits) (FC_BITS(at) >= (bits))

/* True for every NaN, and otherwise only beyond 1e38. */
#define FC_MAY_BE_NAN(at) ((uint8_t)(FC_TOP(at) | 0x80u) == 0xFFu)

FC_INLINE bool fc_any_nan(const float *x, uint16_t features) {
    for (; features; features--, x++) {
        if ((FC_BITS(0) & 0x7FFFFFFFu) > 0x7F800000u) {
            return true;
        }
    }
    return false;
}

/* A tree in a table is its number of splits, then its nodes in preorder. Low bytes come first.
 *   split: head (4 * feature, + 2 if zero is missing, + 1 if a missing value goes right),
 *          threshold (an int16_t, or a float's high bytes), number of splits in the left branch
 *   leaf:  `width` counts
 * These are the bytes in each. */
typedef struct {
    uint8_t head, threshold, count, leaf, width;
} fc_packing;

FC_INLINE uint16_t fc_next_field(fc_cursor *cursor, uint8_t bytes) {
    return bytes == 1 ? fc_next_8(cursor) : (uint16_t)fc_next_16(cursor);
}

FC_INLINE bool fc_integer_goes_right(fc_cursor *cursor, const int16_t *x, const fc_packing *packing) {
    const uint16_t head = fc_next_field(cursor, packing->head);
    const int16_t value = x[head / 4], threshold = fc_next_16(cursor);
    return FC_ZEROS && head & 2 && !value ? head & 1 : value > threshold;
}

FC_INLINE bool fc_float_goes_right(fc_cursor *cursor, const float *x, const fc_packing *packing) {
    const uint16_t head = fc_next_field(cursor, packing->head);
    const uint32_t bits = FC_BITS(head / 4), size = bits & 0x7FFFFFFFu;
    uint32_t threshold = 0;
    for (uint8_t at = (uint8_t)(4 - packing->threshold); at < 4; at++) {
        threshold = threshold >> 8 | (uint32_t)fc_next_8(cursor) << 24;
    }
    if (size > 0x7F800000u || (FC_ZEROS && head & 2 && size <= 0x0554AD2Eu /* 1e-35 */)) {
        return head & 1;
    }
    return threshold >> 31 ? bits<threshold : (int32_t)bits>(int32_t) threshold;
}

FC_INLINE uint16_t fc_branch_size(uint16_t splits, const fc_packing *packing) {
    const unsigned leaf = (unsigned)packing->leaf * packing->width;
    return (uint16_t)(splits * (leaf + packing->head + packing->threshold + packing->count) + leaf);
}

/* Moves from a tree's first node to the leaf that x reaches. */
FC_INLINE void fc_find_leaf(fc_cursor *cursor, uint16_t splits, const void *x, bool floats,
                            const fc_packing *packing) {
#if defined(FC_AVR) && !FC_ZEROS
    const int leaf = packing->leaf * packing->width, stride = leaf + 2 + packing->threshold;
    if (__builtin_constant_p(stride + floats) && packing->head == 1 && packing->count == 1 && stride < 256) {
        uint8_t left = (uint8_t)splits, below, low, third, top, limit;
        /* clang-format off */
        __asm__ volatile(
            "0: mov %[below], %[left]\n"
            "1: tst %[below]\n breq 3f\n" FC_READ " r26, Z+\n"
            ".if %[floats]\n bst r26, 0\n andi r26, 0xFC\n .else\n lsr r26\n .endif\n"
            "clr r27\n add r26, %A[x]\n adc r27, %B[x]\n ld %[low], X+\n"
            ".if %[floats]\n"
            "ld %[left], X+\n ld %[third], X+\n ld %[top], X\n"
            ".if %[bytes] > 3\n" FC_READ " r0, Z+\n cp r0, %[low]\n .else\n cp r1, %[low]\n .endif\n"
            ".if %[bytes] > 2\n" FC_READ " r0, Z+\n cpc r0, %[left]\n .else\n cpc r1, %[left]\n .endif\n"
            FC_READ " r0, Z+\n cpc r0, %[third]\n" FC_READ " %[limit], Z+\n cpc %[limit], %[top]\n"
            "mov r26, %[left]\n" FC_READ " %[left], Z+\n breq 0b\n"
            /* Greater bits go right, unless either float is negative. The answer is in bit 7. */
            "ror r0\n or %[limit], %[top]\n eor %[limit], r0\n"
            "andi %[top], 0x7F\n subi %[low], 1\n sbci r26, 0\n sbci %[third], 0x80\n sbci %[top], 0x7F\n"
            "brcs 2f\n bld %[limit], 7\n" /* NaN */
            "2: sbrs %[limit], 7\n rjmp 0b\n"
            ".else\n"
            "ld r26, X\n" FC_READ " r0, Z+\n cp r0, %[low]\n" FC_READ " r0, Z+\n cpc r0, r26\n"
            FC_READ " %[left], Z+\n brge 0b\n"
            ".endif\n"
            /* Past the left branch: a split and a leaf for each of its splits, and one more leaf. */
            "ldi r26, %[stride]\n mul %[left], r26\n movw r26, r0\n clr r1\n"
            "subi r26, lo8(-%[leaf])\n sbci r27, hi8(-%[leaf])\n add r30, r26\n adc r31, r27\n"
            FC_CARRY_INTO_PAGE
            "sec\n sbc %[below], %[left]\n rjmp 1b\n"
            "3:"
            : "+z"(*cursor), [left] "+&r"(left), [below] "=&r"(below), [low] "=&d"(low), [third] "=&d"(third),
              [top] "=&d"(top), [limit] "=&r"(limit)
            : [x] "r"(x), [floats] "n"(floats), [bytes] "n"(packing->threshold), [stride] "n"(stride), [leaf] "n"(leaf)
            : "r26", "r27", "memory");
        /* clang-format on */
        return;
    }
#endif
    while (splits) {
        const bool right = floats ? fc_float_goes_right(cursor, (const float *)x, packing)
                                  : fc_integer_goes_right(cursor, (const int16_t *)x, packing);
        const uint16_t left = fc_next_field(cursor, packing->count);
        if (right) {
            fc_skip(cursor, fc_branch_size(left, packing));
        }
        splits = right ? (uint16_t)(splits - left - 1) : left;
    }
}

/* Adds the leaves that x reaches to the sums. */
FC_INLINE void fc_add_leaves(fc_address table, uint8_t trees, const void *x, bool floats,
                             const fc_packing *packing, FC_SUM *sums) {
    fc_cursor cursor = fc_open(table);
    for (;;) {
        const uint16_t splits = fc_next_field(&cursor, packing->count);
        const fc_cursor end = cursor + fc_branch_size(splits, packing);
        fc_find_leaf(&cursor, splits, x, floats, packing);
        for (uint8_t at = 0; at < packing->width; at++) {
            sums[at] = (FC_SUM)(sums[at] + fc_next_field(&cursor, packing->leaf));
        }
        if (!--trees) {
            return;
        }
        fc_skip(&cursor, (uint16_t)(end - cursor));
    }
}

FC_INLINE void fc_write_bits(uint32_t bits, float *output) {
    memcpy(output, &bits, sizeof bits);
}

/* Writes a float's three high bytes, and a zero. */
FC_INLINE void fc_write_high(uint8_t top, uint8_t third, uint8_t second, float *output) {
#if defined(__AVR__)
    uint8_t *const bytes = (uint8_t *)output;
    bytes[0] = 0;
    bytes[1] = second;
    bytes[2] = third;
    bytes[3] = top;
#else
    fc_write_bits((uint32_t)top << 24 | (uint32_t)third << 16 | (uint32_t)second << 8, output);
#endif
}

/* Writes digits / 2^exponent, with the sign bit given as 0x80. */
FC_INLINE void fc_write_16(uint16_t digits, uint8_t sign, int exponent, float *output) {
    uint8_t biased = 0;
    if (digits) {
        for (biased = (uint8_t)(142 - exponent); !(digits & 0x8000u); biased--) {
            digits = (uint16_t)(2 * digits);
        }
    }
    const uint8_t top = (uint8_t)(biased >> 1 | sign), third = (uint8_t)(digits >> 8);
    fc_write_high(top, biased & 1 ? third : (uint8_t)(third & 0x7Fu), (uint8_t)digits, output);
}

/* Writes count / 2^exponent. The count has at most 24 bits. */
FC_INLINE void fc_write_32(int32_t count, int exponent, float *output) {
    uint32_t bits = (uint32_t)(count < 0 ? -count : count);
    if (bits) {
        uint8_t biased = (uint8_t)(150 - exponent);
        for (; !(bits & 0x800000u); biased--) {
            bits *= 2;
        }
        const uint8_t top = (uint8_t)(biased >> 1 | (count < 0 ? 0x80 : 0));
        bits = (biased & 1 ? bits : bits & 0x7FFFFFu) | (uint32_t)top << 24;
    }
    fc_write_bits(bits, output);
}

#endif
