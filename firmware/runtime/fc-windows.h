/* The mean and standard deviation of the latest readings, without division. */
#ifndef FC_WINDOWS_H
#define FC_WINDOWS_H

#include "fc-integer.h"

/* factor is 65536 / window. */
FC_OUTLINE int16_t fc_mean(const int16_t *history, uint8_t window, int16_t factor) {
    int32_t drop = 0;
    while (--window) {
        drop += fc_difference(history[0], history[window]);
    }
    return (int16_t)(history[0] - ((drop * factor + 0x8000) >> 16));
}

FC_INLINE uint16_t fc_rounded_root(uint32_t square) {
    uint32_t root = 0;
    for (uint32_t bit = 1UL << 30; bit; bit >>= 2) {
        const uint32_t trial = root + bit;
        root >>= 1;
        if (square >= trial) {
            square -= trial;
            root += bit;
        }
    }
    return (uint16_t)(square > root ? root + 1 : root);
}

/* factor is 65536 / sqrt(window - 1). */
FC_OUTLINE int16_t fc_std(const int16_t *history, uint8_t window, int16_t mean, uint16_t factor) {
    uint32_t squares = 0;
    while (window--) {
        const uint16_t distance = fc_distance(history[window], mean);
        const uint16_t spread = distance > FC_MAX_SPREAD ? FC_MAX_SPREAD : distance;
        squares += (uint32_t)spread * spread;
    }
    return (int16_t)fc_scale(fc_rounded_root(squares), factor);
}

#endif
