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

/* `bounded`: a value beyond the counts is refused. `fill`: the count for NaN. */
#if FC_ANY_FILL
#define FC_INPUT(feature, exponent, offset, bounded, fill)                                                   \
    FC_16(2 * (feature) + (bounded)), FC_16(150 - (exponent)), FC_32(offset), FC_16(fill)
#else
#define FC_INPUT(feature, exponent, offset, bounded, fill)                                                   \
    FC_16(2 * (feature) + (bounded)), FC_16(150 - (exponent)), FC_32(offset)
#endif

typedef union {
    float value;
    uint32_t bits;
} fc_float;

/* The size of a float that is `drop` bits too fine, rounded; far above any offset if it is too large. */
FC_INLINE uint32_t fc_rounded_size(uint32_t bits, int drop) {
    uint32_t size = (bits & 0x7FFFFFu) | 0x800000u;
    if (drop <= 0) {
        return drop < 0 ? 0x2000000u : size;
    }
    uint8_t left = drop > 32 ? 31 : (uint8_t)(drop - 1);
    for (; left >= 8; left = (uint8_t)(left - 8)) {
        size >>= 8;
    }
    return ((size >> left) + 1) >> 1;
}

FC_INLINE bool fc_encode(fc_address table, const float *features, int16_t *slot, int inputs) {
    fc_cursor cursor = fc_open(table);
    bool sound = true;
    do {
        const unsigned source = (unsigned)fc_next_16(&cursor);
        fc_float feature;
        feature.value = features[source >> 1];
        const uint8_t exponent = (uint8_t)((uint16_t)((uint16_t)(feature.bits >> 16) << 1) >> 8);
        int32_t count = (int32_t)fc_rounded_size(feature.bits, fc_next_16(&cursor) - exponent);
        count = (feature.bits >> 31 ? -count : count) - fc_next_32(&cursor);
#if FC_ANY_FILL
        const int16_t fill = fc_next_16(&cursor);
#else
        const int16_t fill = FC_NO_FILL;
#endif
        *slot = (int16_t)count;
        if ((uint32_t)(count + FC_REACH) > 2u * FC_REACH) {
            const bool is_nan = exponent == 0xFF && (feature.bits & 0x7FFFFFu);
            sound = sound && (is_nan ? fill != FC_NO_FILL : !(source & 1u));
            *slot = is_nan && fill != FC_NO_FILL ? fill : count < 0 ? -FC_REACH : FC_REACH;
        }
        slot++;
    } while (--inputs);
    return sound;
}

/* False if the count has saturated. */
FC_INLINE bool fc_decode(int16_t count, int exponent, int32_t offset, float *output) {
    const int32_t whole = count + offset;
    fc_float result;
    result.bits = (uint32_t)(whole < 0 ? -whole : whole);
    if (whole) {
        uint8_t biased = (uint8_t)(150 - exponent);
        for (; !(result.bits & 0x800000u); biased--) {
            result.bits <<= 1;
        }
        result.bits = (result.bits & 0x7FFFFFu) |
                      (uint32_t)((uint16_t)(biased << 7) | (whole < 0 ? 0x8000u : 0u)) << 16;
    }
    *output = result.value;
    return count != INT16_MAX && count != -INT16_MAX;
}

#endif
