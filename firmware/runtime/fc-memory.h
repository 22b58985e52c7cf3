/* The memory of the day: a component's last 24 hours, its usual day and its slow averages.
 * The includer defines the types fc_hours and fc_memory, and the constants FC_WHOLE to FC_STILLNESS. */
#ifndef FC_MEMORY_H
#define FC_MEMORY_H

#include "fc-integer.h"

#define FC_LINE (FC_HOURS + 1)

/* How time has moved since the reading before. */
typedef struct {
    int16_t span, most_known;
    uint8_t passed, phase;
} fc_lapse;

FC_OUTLINE void fc_count_hours(fc_hours *hours, uint32_t elapsed, fc_lapse *lapse) {
    lapse->most_known = FC_FULLY_KNOWN;
    if (elapsed >= FC_FORGOTTEN_S) {
        /* After a jump, as when a node without a clock loses power, the likeliest gap is a short one. */
        lapse->most_known = elapsed >= FC_JUMP_S ? FC_DOUBTED_KNOWN : 0;
        elapsed = 0;
    }
    bool days = false;
    uint8_t passed = 0;
    for (elapsed += hours->second; elapsed >= FC_DAY_S; elapsed -= FC_DAY_S) {
        days = true;
    }
    for (; elapsed >= FC_HOUR_S; elapsed -= FC_HOUR_S) {
        passed++;
    }
    hours->second = (uint16_t)elapsed;
    lapse->passed = passed;
    lapse->phase = (uint8_t)fc_scale(hours->second, FC_PHASE_FACTOR);
    lapse->span = (int16_t)(days ? INT16_MAX : passed * FC_WHOLE + lapse->phase - hours->phase);
    hours->phase = lapse->phase;
}

FC_OUTLINE int16_t fc_between(int16_t start, int16_t end, int16_t share) {
    return (int16_t)(start + (fc_multiply_add(FC_WHOLE / 2, fc_difference(end, start), share) >> 8));
}

/* Each line is a ring of the latest 25 hours. */
FC_INLINE uint8_t fc_older(uint8_t at, uint8_t hours) {
    at = (uint8_t)(at + hours);
    return at >= FC_LINE ? (uint8_t)(at - FC_LINE) : at;
}

FC_OUTLINE int16_t fc_hours_ago(const int16_t *line, uint8_t newest, uint8_t hours, uint8_t phase) {
    const uint8_t at = fc_older(newest, hours);
    return fc_between(line[at], line[fc_older(at, FC_HOURS)], phase);
}

FC_OUTLINE int16_t fc_average_size(int16_t average, int16_t difference, int16_t least_rate, int16_t known) {
    const int16_t size = difference < 0 ? (int16_t)-difference : difference, rate = fc_fraction(1, known);
    return fc_between(average, (int16_t)((size > FC_MAX_SIZE ? FC_MAX_SIZE : size) * FC_SIZE_GAIN),
                      rate > least_rate ? rate : least_rate);
}

FC_OUTLINE void fc_begin_hour(fc_memory *m, const fc_lapse *lapse, bool measured) {
    const uint8_t at = m->newest = fc_older(m->newest, FC_HOURS), yesterday = fc_older(at, FC_HOURS);
    const int16_t usual = m->usual[yesterday];
    /* An hour without a reading follows the usual day. */
    m->anomaly = fc_between(m->anomaly, 0, FC_FADE);
    int16_t value = fc_difference(usual, (int16_t)-m->anomaly);
    if (measured) {
        const int16_t before = m->past[fc_older(at, 1)];
        const int16_t step_before = fc_difference(before, m->past[fc_older(at, 2)]);
        value = fc_between(m->latest, m->now, fc_fraction(lapse->phase, lapse->span));
        m->known = (int16_t)(m->known + (m->known < FC_FULLY_KNOWN));
        m->swing =
            fc_average_size(m->swing, fc_difference(value, m->past[yesterday]), FC_SWING_RATE, m->known);
        m->roughness = fc_average_size(m->roughness, fc_difference(fc_difference(value, before), step_before),
                                       FC_ROUGHNESS_RATE, m->known);
    }
    m->past[at] = value;
    m->usual[at] = fc_between(usual, value, fc_fraction(FC_HOURS, m->known));
    m->mean = fc_between(m->mean, value, FC_MEAN_RATE);
}

FC_OUTLINE void fc_remember(fc_memory *m, const fc_lapse *lapse, int16_t value, bool good) {
    const int16_t back = (int16_t)-lapse->span;
    m->known = m->known > lapse->most_known ? lapse->most_known : m->known;
    m->silence = good ? 0 : fc_difference(m->silence, back);
    m->stillness = good && value != m->latest ? 0 : fc_difference(m->stillness, back);
    m->latest = value;
    if (!m->known) {
        for (uint8_t at = 0; at < FC_LINE; at++) {
            m->past[at] = m->usual[at] = value;
        }
        m->now = m->mean = value;
        m->anomaly = m->swing = m->roughness = m->stillness = 0;
        m->known = good;
        m->silence = good ? 0 : INT16_MAX;
        return;
    }
    const bool trusted = good && m->stillness < FC_STUCK;
    for (uint8_t left = lapse->passed; left; left--) {
        fc_begin_hour(m, lapse, left == 1 && trusted);
    }
    const int16_t expected = fc_hours_ago(m->usual, m->newest, FC_HOURS, lapse->phase);
    if (trusted) {
        m->anomaly = fc_difference(value, expected);
    }
    m->now = trusted ? value : fc_difference(expected, (int16_t)-m->anomaly);
}

/* Of 1 + value / 16, on straight lines between the doublings. */
FC_INLINE int16_t fc_logarithm(int16_t value) {
    uint16_t rest = (uint16_t)((uint16_t)value + FC_LOG_TWO);
    uint8_t doublings = 0;
    for (; rest >= 2 * FC_LOG_TWO; rest >>= 1) {
        doublings = (uint8_t)(doublings + FC_LOG_TWO);
    }
    return (int16_t)(doublings + rest - FC_LOG_TWO);
}

FC_OUTLINE int16_t fc_recall(const fc_memory *m, uint8_t question, uint8_t phase) {
    int16_t from = m->now, to = m->now;
    if (question <= FC_USUAL_CHANGE) {
        from = fc_hours_ago(m->past, m->newest, question, phase);
    } else if (question < FC_BELOW_HIGH) {
        from = fc_hours_ago(m->usual, m->newest, FC_HOURS, phase);
        to = fc_hours_ago(m->usual, m->newest, (uint8_t)(FC_HOURS + FC_USUAL_CHANGE - question), phase);
    } else if (question < FC_ANOMALY) {
        int16_t low = INT16_MAX, high = INT16_MIN;
        for (uint8_t at = 0; at < FC_LINE; at++) {
            low = m->past[at] < low ? m->past[at] : low;
            high = m->past[at] > high ? m->past[at] : high;
        }
        from = question == FC_ABOVE_LOW ? low : from;
        to = question == FC_ABOVE_LOW ? to : high;
    } else if (question == FC_ANOMALY) {
        return m->anomaly;
    } else if (question < FC_HOURS_KNOWN) {
        from = question == FC_UNSEEN ? m->latest : m->mean;
    } else if (question == FC_HOURS_KNOWN) {
        return m->known;
    } else {
        return fc_logarithm(question == FC_FAMILIARITY ? (int16_t)(m->known * FC_LOG_TWO)
                            : question == FC_SWING     ? m->swing
                            : question == FC_ROUGHNESS ? m->roughness
                            : question == FC_SILENCE   ? m->silence
                                                       : m->stillness);
    }
    return fc_difference(to, from);
}

#endif
