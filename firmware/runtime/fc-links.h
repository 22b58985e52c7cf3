/* From a classifier's scores to its class and probabilities, without float routines. A score is a logit,
 * in counts of which 256 double the odds. Define FC_SCORE as int32_t for scores beyond 16 bits.
 */
#ifndef FC_LINKS_H
#define FC_LINKS_H

#include <string.h>

#include "fc-flash.h"

#ifndef FC_SCORE
#define FC_SCORE int16_t
#endif

/* The first of the highest. */
FC_INLINE uint8_t fc_largest(const FC_SCORE *scores, uint8_t classes) {
    uint8_t best = 0;
    FC_SCORE top = *scores++;
    for (uint8_t at = 1; at < classes; at++) {
        const FC_SCORE score = *scores++;
        if (score > top) {
            top = score;
            best = at;
        }
    }
    return best;
}

/* Writes part / whole, rounded down to 15 binary places. The part is at most the whole, which is below 2^31.
 */
FC_OUTLINE void fc_share(uint32_t part, uint32_t whole, float *share) {
    uint16_t digits = 0;
    for (uint8_t left = 16; left; left--) {
        digits = (uint16_t)(2 * digits);
        if (part >= whole) {
            part -= whole;
            digits |= 1;
        }
        part *= 2;
    }
    uint32_t bits = 0;
    if (digits) {
        uint8_t exponent = 127;
        for (; !(digits & 0x8000u); exponent--) {
            digits = (uint16_t)(2 * digits);
        }
        bits = ((uint32_t)exponent << 24 | (uint32_t)(uint16_t)(2 * digits) << 8) >> 1;
    }
    memcpy(share, &bits, sizeof bits);
}

/* 2^(15 - (top - score) / 256), within 0.4%. */
FC_OUTLINE uint16_t fc_halved(FC_SCORE top, FC_SCORE score) {
    const uint32_t gap = (uint32_t)top - (uint32_t)score;
    if (sizeof top == 2 ? (uint16_t)gap >= 4096u : gap >= 4096u) {
        return 0;
    }
    const uint8_t fraction = (uint8_t)gap, slope = (uint8_t)(172u - (44u * fraction >> 8));
    return (uint16_t)((32768u - ((unsigned)fraction * slope >> 1)) >> (uint8_t)(gap >> 8));
}

FC_INLINE void fc_softmax(const FC_SCORE *scores, uint8_t classes, float *probabilities) {
    const FC_SCORE top = scores[fc_largest(scores, classes)];
    uint32_t total = 0;
    for (uint8_t at = 0; at < classes; at++) {
        total += fc_halved(top, scores[at]);
    }
    for (uint8_t at = 0; at < classes; at++) {
        fc_share(fc_halved(top, scores[at]), total, probabilities++);
    }
}

/* Writes two probabilities. The score is that of the second class. */
FC_INLINE void fc_sigmoid(FC_SCORE score, float *probabilities) {
    const uint8_t second = score > 0;
    const uint16_t lesser = fc_halved(second ? score : 0, second ? 0 : score);
    fc_share(32768u, 32768UL + lesser, &probabilities[second]);
    fc_share(lesser, 32768UL + lesser, &probabilities[!second]);
}

/* The softmax of these is each score's own sigmoid, over the total of those. */
FC_INLINE FC_SCORE fc_log_sigmoid(FC_SCORE score) {
    const FC_SCORE below = score < 0 ? score : 0;
    const unsigned wide = fc_halved((FC_SCORE)(score - below), below) >> 7, odds = wide > 255 ? 255 : wide;
    return (FC_SCORE)(below - (int)(odds + ((odds * (255 - odds) >> 8) * 88 >> 8)));
}

#endif
