/* Dense layers and Gaussian naive Bayes over 16-bit counts. Each reads its rows from a table, in turn. */
#ifndef FC_DENSE_H
#define FC_DENSE_H

#include <stdbool.h>
#include <string.h>

#include "fc-linear.h"

/* Adds each input times the next weight in the table. */
FC_INLINE int32_t fc_add_row(int32_t sum, fc_cursor *cursor, const int16_t *x, uint16_t inputs) {
#if defined(FC_AVR)
    int16_t value, weight;
    /* clang-format off */
    __asm__ volatile(
        "1: ld %A[a], X+\n ld %B[a], X+\n" FC_READ " %A[b], Z+\n" FC_READ " %B[b], Z+\n"
        FC_AVR_MULTIPLY_ADD
        "sbiw %[left], 1\n brne 1b\n clr r1"
        : [sum] "+&r"(sum), "+z"(*cursor), "+x"(x), [left] "+w"(inputs), [a] "=&a"(value), [b] "=&a"(weight)
        : [zero] "r"((uint8_t)0)
        : "memory");
    /* clang-format on */
#else
    const int16_t *const end = x + inputs;
    do {
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__ARMEL__)
        int16_t weight; /* in one load */
        memcpy(&weight, *cursor, sizeof weight);
        fc_skip(cursor, sizeof weight);
#else
        const int16_t weight = fc_next_16(cursor);
#endif
        sum = fc_multiply_add(sum, *x++, weight);
    } while (x != end);
#endif
    return sum;
}

/* A row is a bias (32 bits), the weights (16 bits each) and the doublings that bring the result into the
 * sum's upper half (8 bits). If `rectified`, negative units become 0, and it fails when one saturates. */
FC_OUTLINE bool fc_units(fc_address table, const int16_t *x, uint16_t inputs, int16_t *unit, uint16_t rows,
                         bool rectified) {
    fc_cursor cursor = fc_open(table);
    do {
        int32_t sum = fc_next_32(&cursor);
        sum = fc_add_row(sum, &cursor, x, inputs);
        const uint8_t doublings = fc_next_8(&cursor);
        const int16_t value = rectified && sum < 0 ? 0 : fc_upper_half(sum, doublings);
        if (rectified && value == INT16_MAX) {
            return false;
        }
        *unit++ = value;
    } while (--rows);
    return true;
}

/* An odd function, from a table with a knot every 256 counts. It is flat past `end`. */
FC_OUTLINE void fc_squash(fc_address knots, uint16_t end, int16_t *unit, uint16_t rows) {
    do {
        uint16_t size = fc_distance(*unit, 0);
        size = size > end ? end : size;
        fc_cursor cursor = fc_open(knots);
        fc_skip(&cursor, (uint16_t)(2 * (size >> 8)));
        const int16_t below = fc_next_16(&cursor);
        const int16_t rise = (int16_t)(fc_next_16(&cursor) - below);
        const int16_t value = (int16_t)(below + (fc_multiply_add(0, rise, (uint8_t)size) >> 8));
        *unit = *unit < 0 ? (int16_t)-value : value;
        unit++;
    } while (--rows);
}

/* A row is the weights (16 bits each), and a bias (32 bits) to add to their sum over 256. */
FC_INLINE void fc_totals(fc_address table, const int16_t *x, uint16_t inputs, int32_t *total, uint8_t rows) {
    fc_cursor cursor = fc_open(table);
    do {
        const int32_t sum = fc_add_row(0, &cursor, x, inputs) >> 8;
        *total++ = sum + fc_next_32(&cursor);
    } while (--rows);
}

#define FC_GAUSSIAN(mean, gain, shift) FC_16(mean), FC_16(gain), 16 - (shift)

/* A row is a bias (32 bits) and an FC_GAUSSIAN for each input. Fails unless some score is above -far. */
FC_INLINE bool fc_gaussians(fc_address table, const int16_t *x, uint16_t inputs, int32_t *score, uint8_t rows,
                            int32_t far) {
    fc_cursor cursor = fc_open(table);
    bool sound = false;
    do {
        int32_t sum = fc_next_32(&cursor);
        for (const int16_t *input = x; input != x + inputs; input++) {
            const uint16_t gap = fc_distance(*input, fc_next_16(&cursor));
            const int32_t scaled = (int32_t)((uint32_t)gap * (uint16_t)fc_next_16(&cursor));
            const int16_t distance = fc_upper_half(scaled, fc_next_8(&cursor));
            sum -= fc_multiply_add(distance, distance, distance) >> 8;
        }
        sound |= sum > -far;
        *score++ = sum;
    } while (--rows);
    return sound;
}

#endif
