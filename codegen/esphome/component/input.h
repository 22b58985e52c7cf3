// Turns a sensor's updates, at any rate, into one reading for each step.
#pragma once

#include <cmath>

#include "fieldcast.h"

namespace esphome::fieldcast {

class SensorInput {
  public:
    void configure(float scale, float offset, uint32_t max_age_s, bool averaged) {
        scale_ = scale;
        offset_ = offset;
        max_age_s_ = max_age_s;
        averaged_ = averaged;
    }

    void hear(float value, uint32_t now) {
        integrate(now);
        latest_ = value;
        heard_at_ = now;
        heard_ = true;
    }

    bool heard() const {
        return heard_;
    }

    void shift_clock(uint32_t jump) {
        heard_at_ += jump;
        summed_to_ += jump;
    }

    int16_t take(uint32_t now) {
        integrate(now);
        const float value = averaged_ && seconds_ ? sum_ / seconds_ : latest_;
        sum_ = 0;
        seconds_ = 0;
        return is_fresh(now) ? fieldcast_count(value, scale_, offset_) : FIELDCAST_MISSING;
    }

  private:
    bool is_fresh(uint32_t now) const {
        return std::isfinite(latest_) && (now < heard_at_ || now - heard_at_ < max_age_s_);
    }

    // Weighted by time, since a gauge that reports each tip reports most often when it pours.
    void integrate(uint32_t now) {
        const uint32_t until = is_fresh(now) ? now : heard_at_ + max_age_s_;
        if (until > summed_to_ && std::isfinite(latest_)) {
            sum_ += latest_ * (until - summed_to_);
            seconds_ += until - summed_to_;
        }
        summed_to_ = now;
    }

    float scale_{1}, offset_{0}, latest_{NAN}, sum_{0};
    uint32_t max_age_s_{0}, heard_at_{0}, summed_to_{0}, seconds_{0};
    bool averaged_{false}, heard_{false};
};

} // namespace esphome::fieldcast
