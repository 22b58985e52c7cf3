/* Packed decision trees. A split is its head, its threshold (16 bits), and then:
 *   if a branch is a leaf: the leaves, the low one first, and the other branch
 *   otherwise: the bytes in the low branch, the low branch, and the high branch
 * The head holds the slot, and says which branches are leaves. A slot from FC_FAR on follows the head.
 * The including file sets the bytes in such a slot (FC_FAR_BYTES, 0 to 2), in a length (FC_LENGTH_BYTES,
 * 1 or 2) and in a leaf (FC_LEAF_BYTES, 1 or 2).
 */
#ifndef FC_TREES_H
#define FC_TREES_H

#include "fc-flash.h"

#define FC_FAR 63
#define FC_NO_LEAF 0x00
#define FC_LOW_LEAF 0x01
#define FC_HIGH_LEAF 0x80
#define FC_TWO_LEAVES (FC_LOW_LEAF | FC_HIGH_LEAF)

#if FC_FAR_BYTES == 1
#define FC_FAR_SLOT FC_8
#else
#define FC_FAR_SLOT FC_16
#endif

#if FC_LENGTH_BYTES == 1
#define FC_LENGTH FC_8
#else
#define FC_LENGTH FC_16
#endif

#if FC_LEAF_BYTES == 1
#define FC_LEAF FC_8
#define fc_next_leaf(cursor) (int8_t)fc_next_8(cursor)
#else
#define FC_LEAF FC_16
#define fc_next_leaf(cursor) fc_next_16(cursor)
#endif

#define FC_SPLIT(slot, threshold, leaves) 2 * (slot) + (leaves), FC_16(threshold)
#define FC_FAR_SPLIT(slot, threshold, leaves) 2 * FC_FAR + (leaves), FC_FAR_SLOT(slot), FC_16(threshold)
#define FC_END_SUM(constant) FC_LENGTH(0), FC_16(constant)

FC_INLINE uint16_t fc_next_unsigned(fc_cursor *cursor, uint8_t bytes) {
    return bytes == 1 ? fc_next_8(cursor) : (uint16_t)fc_next_16(cursor);
}

/* Moves from a split to the leaf that the slots lead to. */
FC_INLINE void fc_descend(fc_cursor *cursor, const int16_t *slots) {
    uint8_t head;
#if defined(FC_AVR)
    uint8_t low;
    /* clang-format off */
    __asm__ volatile(
        "rjmp 2f\n"
        ".if %[far]\n"
        "5: " FC_READ " r26, Z+\n .if %[far] > 1\n" FC_READ " r27, Z+\n .endif\n lsl r26\n rol r27\n rjmp 6f\n"
        ".endif\n"
        /* Reading is the quickest way past a few bytes, as it carries into the next 64 KB by itself. */
        "0: .if %[leaf] > %[length]\n sbrc %[head], 7\n" FC_READ " r0, Z+\n .endif\n"
        ".if %[leaf] < %[length]\n sbrs %[head], 7\n" FC_READ " r0, Z+\n .endif\n"
        ".if %[leaf] + %[length] > 3\n" FC_READ " r0, Z+\n .endif\n"
        "1: " FC_READ " r0, Z+\n"
        "2: " FC_READ " %[head], Z+\n ldi r26, 0x7E\n and r26, %[head]\n clr r27\n"
        ".if %[far]\n cpi r26, 0x7E\n breq 5b\n .endif\n"
        "6: add r26, %A[slots]\n adc r27, %B[slots]\n ld %[low], X+\n ld r26, X\n"
        FC_READ " r0, Z+\n cp r0, %[low]\n" FC_READ " r0, Z+\n cpc r0, r26\n brlt 3f\n"
        "sbrs %[head], 0\n rjmp 0b\n rjmp 7f\n"
        /* The high branch, past the low one. */
        "4: " FC_READ " r0, Z+\n .if %[length] > 1\n" FC_READ " r26, Z+\n add r30, r0\n adc r31, r26\n"
        ".else\n add r30, r0\n adc r31, r1\n .endif\n"
        FC_CARRY_INTO_PAGE
        "rjmp 2b\n"
        "3: andi %[head], 0x81\n breq 4b\n"
        ".if %[leaf] > 1\n sbrc %[head], 0\n" FC_READ " r0, Z+\n .endif\n"
        "brpl 1b\n sbrc %[head], 0\n" FC_READ " r0, Z+\n"
        "7:"
        : "+z"(*cursor), [head] "=&d"(head), [low] "=&r"(low)
        : [slots] "r"(slots), [far] "n"(FC_FAR_BYTES), [length] "n"(FC_LENGTH_BYTES), [leaf] "n"(FC_LEAF_BYTES)
        : "r26", "r27", "memory");
    /* clang-format on */
#else
    for (;;) {
        head = fc_next_8(cursor);
        unsigned slot = head >> 1 & FC_FAR;
        if (FC_FAR_BYTES && slot == FC_FAR) {
            slot = fc_next_unsigned(cursor, FC_FAR_BYTES);
        }
        if (slots[slot] <= fc_next_16(cursor)) {
            if (head & FC_LOW_LEAF) {
                return;
            }
            fc_skip(cursor, head & FC_HIGH_LEAF ? FC_LEAF_BYTES : FC_LENGTH_BYTES);
        } else if (head & FC_TWO_LEAVES) {
            fc_skip(cursor, head & FC_LOW_LEAF ? FC_LEAF_BYTES : 0);
            if (head & FC_HIGH_LEAF) {
                return;
            }
        } else {
            fc_skip(cursor, fc_next_unsigned(cursor, FC_LENGTH_BYTES));
        }
    }
#endif
}

/* Opens a cursor 256 * page + byte into a table. In C, an AVR takes three times as long. */
#if defined(FC_AVR)
#if defined(__AVR_HAVE_ELPMX__)
#define FC_SET_RAMPZ "ldi r26, 0\n sbci r26, hh8(-(%3))\n out __RAMPZ__, r26"
#else
#define FC_SET_RAMPZ ""
#endif
#define FC_OPEN_AT(cursor, table, page, byte)                                                                \
    __asm__ volatile(                                                                                        \
        "mov r30, %2\n mov r31, %1\n subi r30, lo8(-(%3))\n sbci r31, hi8(-(%3))\n" FC_SET_RAMPZ             \
        : "=&z"(cursor)                                                                                      \
        : "r"(page), "r"(byte), "i"(table)                                                                   \
        : "r26")
#else
#define FC_OPEN_AT(cursor, table, page, byte) ((cursor) = (table) + 256 * (page) + (byte))
#endif

/* A sum in the table is its trees, each after its length, and FC_END_SUM. The first starts from `begun`.
 * Leaves of 16 bits count from their tree's last, which is left out, so a sum may wrap on its way. */
FC_OUTLINE void fc_sum_trees(fc_address table, const int16_t *slots, int16_t *result, uint8_t sums,
                             int16_t begun) {
    fc_cursor cursor = fc_open(table);
    unsigned sum = (unsigned)begun;
    do {
        uint16_t length;
        while ((length = fc_next_unsigned(&cursor, FC_LENGTH_BYTES)) != 0) {
            const fc_cursor end = cursor + length;
            fc_descend(&cursor, slots);
            if (FC_LEAF_BYTES == 1 || cursor != end) {
                sum += (unsigned)fc_next_leaf(&cursor);
                fc_skip(&cursor, (uint16_t)(end - cursor));
            }
        }
        *result++ = (int16_t)(sum + (unsigned)fc_next_16(&cursor));
        sum = 0;
    } while (--sums);
}

#endif
