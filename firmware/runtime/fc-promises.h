/* Keeps intervals honest: the node checks what it said against what came, and rescales its spreads.
 * A watch keeps three counts, then a value and its spread for each open promise, newest first.
 * The includer defines the constants FC_PERIOD to FC_MAX_REPEATS. */
#ifndef FC_PROMISES_H
#define FC_PROMISES_H

#include "fc-integer.h"

enum { FC_GAIN, FC_CHECKED, FC_REPEATS, FC_PROMISES };
#define FC_FACTOR_ONE (1 << FC_FACTOR_BITS)

FC_INLINE void fc_check_promise(int16_t *watch, const int16_t *promise, int16_t reading) {
    /* A reading that is the same at every check is stuck, and proves nothing. */
    watch[FC_REPEATS] =
        (int16_t)(reading == watch[FC_CHECKED] ? watch[FC_REPEATS] + (watch[FC_REPEATS] < FC_MAX_REPEATS)
                                               : 0);
    watch[FC_CHECKED] = reading;
    if (watch[FC_REPEATS] < FC_MAX_REPEATS) {
        const int16_t factor = (int16_t)(watch[FC_GAIN] + FC_FACTOR_ONE);
        const bool missed = fc_distance(reading, promise[0]) > (uint16_t)promise[1];
        const int16_t step = (int16_t)fc_scale((uint16_t)factor, missed ? FC_RISE : FC_FALL);
        const int16_t moved = fc_difference(factor, missed ? (int16_t)-step : step);
        watch[FC_GAIN] = (int16_t)((moved < FC_LEAST_FACTOR ? FC_LEAST_FACTOR : moved) - FC_FACTOR_ONE);
    }
}

/* Lets so many hours pass, and returns the hours since the latest promise. A spread of 0 is no promise. */
FC_OUTLINE uint8_t fc_follow_watch(int16_t *watch, uint8_t depth, uint8_t due, uint8_t since, uint8_t hours,
                                   int16_t reading) {
    int16_t *const newest = &watch[FC_PROMISES], *const oldest = &newest[2 * depth - 2];
    for (; hours; hours--) {
        if (++since == due && hours == 1 && reading != INT16_MIN && oldest[1] > 0) {
            fc_check_promise(watch, oldest, reading);
        }
        if (since == FC_PERIOD) {
            for (int16_t *at = oldest + 1; at > newest + 1; at--) {
                *at = at[-2];
            }
            newest[1] = since = 0;
        }
    }
    return since;
}

FC_INLINE int16_t fc_rescale(const int16_t *watch, int16_t spread) {
    const int32_t scaled =
        fc_multiply_add(0, spread, (int16_t)(watch[FC_GAIN] + FC_FACTOR_ONE)) >> FC_FACTOR_BITS;
    return spread < 0 ? spread : scaled > INT16_MAX ? INT16_MAX : (int16_t)scaled;
}

#endif
