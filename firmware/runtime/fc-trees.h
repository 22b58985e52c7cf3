/* Packed decision trees. A tree is its number of splits, then its nodes in preorder:
 *   split: slot, threshold (16 bits), number of splits in its first branch
 *   leaf: value
 * The including file sets the bytes in a slot, a number of splits and a leaf: FC_SLOT_BYTES,
 * FC_COUNT_BYTES and FC_LEAF_BYTES, each 1 or 2.
 */
#ifndef FC_TREES_H
#define FC_TREES_H

#include "fc-flash.h"

#if FC_SLOT_BYTES == 1
#define FC_SLOT FC_8
#define fc_next_slot(cursor) fc_next_8(cursor)
#else
#define FC_SLOT FC_16
#define fc_next_slot(cursor) fc_next_16(cursor)
#endif

#if FC_COUNT_BYTES == 1
typedef uint8_t fc_splits;
#define FC_TREE FC_8
#define fc_next_splits(cursor) fc_next_8(cursor)
#else
typedef uint16_t fc_splits;
#define FC_TREE FC_16
#define fc_next_splits(cursor) (uint16_t)fc_next_16(cursor)
#endif

#if FC_LEAF_BYTES == 1
#define FC_LEAF FC_8
#define fc_next_leaf(cursor) (int8_t)fc_next_8(cursor)
#else
#define FC_LEAF FC_16
#define fc_next_leaf(cursor) fc_next_16(cursor)
#endif

#define FC_SPLIT(slot, threshold, splits) FC_SLOT(slot), FC_16(threshold), FC_TREE(splits)

FC_INLINE uint16_t fc_branch_bytes(fc_splits splits) {
    return (uint16_t)(splits * (FC_SLOT_BYTES + 2u + FC_COUNT_BYTES + FC_LEAF_BYTES) + FC_LEAF_BYTES);
}

/* Moves from a tree's first node to the leaf that the slots lead to. */
FC_INLINE void fc_descend(fc_cursor *cursor, const int16_t *slots, fc_splits splits) {
#if defined(FC_AVR) && FC_SLOT_BYTES == 1 && FC_COUNT_BYTES == 1
    int16_t value, threshold;
    uint8_t first = splits;
    /* clang-format off */
    __asm__ volatile(
        "0: mov %[splits], %[first]\n tst %[splits]\n breq 4f\n"
        "1: " FC_READ " r0, Z+\n movw r26, %[slots]\n add r26, r0\n adc r27, r1\n add r26, r0\n adc r27, r1\n"
        "ld %A[value], X+\n ld %B[value], X\n"
        FC_READ " %A[threshold], Z+\n" FC_READ " %B[threshold], Z+\n" FC_READ " %[first], Z+\n"
        "cp %A[threshold], %A[value]\n cpc %B[threshold], %B[value]\n brge 0b\n"
        /* Past the first branch: a split and a leaf for each of its splits, then its last leaf. */
        "mul %[first], %[stride]\n add r30, r0\n adc r31, r1\n clr r1\n"
        FC_CARRY_INTO_PAGE
        ".rept %[leaf]\n" FC_READ " r0, Z+\n.endr\n"
        "sub %[splits], %[first]\n dec %[splits]\n brne 1b\n"
        "4:"
        : "+z"(*cursor), [splits] "=&r"(splits), [value] "=&r"(value), [threshold] "=&r"(threshold), [first] "+&r"(first)
        : [slots] "r"(slots), [stride] "r"((uint8_t)(4 + FC_LEAF_BYTES)), [leaf] "I"(FC_LEAF_BYTES)
        : "r26", "r27", "memory");
    /* clang-format on */
#else
    while (splits) {
        const int16_t value = slots[fc_next_slot(cursor)];
        const int16_t threshold = fc_next_16(cursor);
        const fc_splits first = fc_next_splits(cursor);
        if (value <= threshold) {
            splits = first;
        } else {
            splits = (fc_splits)(splits - first - 1);
            fc_skip(cursor, fc_branch_bytes(first));
        }
    }
#endif
}

FC_OUTLINE int fc_sum_trees(fc_address table, const int16_t *slots, uint8_t trees) {
    fc_cursor cursor = fc_open(table);
    int sum = 0;
    do {
        const fc_splits splits = fc_next_splits(&cursor);
        const fc_cursor end = cursor + fc_branch_bytes(splits);
        fc_descend(&cursor, slots, splits);
        sum += fc_next_leaf(&cursor);
        fc_skip(&cursor, (uint16_t)(end - cursor));
    } while (--trees);
    return sum;
}

#endif
