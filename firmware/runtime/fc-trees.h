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

FC_OUTLINE int fc_sum_trees(fc_address table, const int16_t *slots, uint8_t trees) {
    fc_cursor cursor = fc_open(table);
    int sum = 0;
    do {
        fc_splits splits = fc_next_splits(&cursor);
        const fc_cursor end = cursor + fc_branch_bytes(splits);
        while (splits) {
            const int16_t value = slots[fc_next_slot(&cursor)];
            const int16_t threshold = fc_next_16(&cursor);
            const fc_splits first = fc_next_splits(&cursor);
            if (value <= threshold) {
                splits = first;
            } else {
                splits = (fc_splits)(splits - first - 1);
                fc_skip(&cursor, fc_branch_bytes(first));
            }
        }
        sum += fc_next_leaf(&cursor);
        fc_skip(&cursor, (uint16_t)(end - cursor));
    } while (--trees);
    return sum;
}

#endif
