#include "node.h"

#include <algorithm>
#include <cstdio>
#include <string>

#include "esphome/core/log.h"

namespace esphome::fieldcast {

static const char *const TAG = "fieldcast";
static constexpr uint32_t EARLIEST_TIME = 1546300800; // ESPHome takes a time before 2019 as not set
static constexpr uint32_t PATIENCE_S = 90;            // after boot, for the sensors and the time
static constexpr int32_t CADENCE_S = FIELDCAST_CADENCE_S;

// A model from a log without a time zone learned the station's standard time.
static uint32_t model_time(uint32_t time) {
#if FIELDCAST_LOCAL_CLOCK && defined(USE_TIME_TIMEZONE)
    return time - esphome::time::get_global_tz().std_offset_seconds;
#else
    return time;
#endif
}

void ForecastNode::set_input(size_t at, sensor::Sensor *source, float scale, float offset, uint32_t max_age_s,
                             bool averaged) {
    inputs_[at].configure(scale, offset, max_age_s, averaged);
    source->add_on_state_callback([this, at](float value) { inputs_[at].hear(value, now()); });
}

void ForecastNode::setup() {
    resumed_ = history_.restore();
    restored_ = true;
    if (!synchronised_) {
        set_origin(history_.record.clock);
    }
    set_interval(250, [this] { poll(); });
}

void ForecastNode::dump_config() {
    ESP_LOGCONFIG(TAG, "Fieldcast:\n  Model: %08lX\n  A reading every %ld s\n  History: %u bytes, %s",
                  FIELDCAST_MODEL_HASH, static_cast<long>(CADENCE_S), static_cast<unsigned>(sizeof(Record)),
                  resumed_ ? "resumed" : "started afresh");
}

// The real time if it is known. Otherwise the clock runs on from where it was last kept.
uint32_t ForecastNode::now() {
    const uint32_t uptime = uptime_s();
#ifdef USE_TIME
    if (const time_t real = clock_ ? clock_->timestamp_now() : 0;
        real >= static_cast<time_t>(EARLIEST_TIME)) {
        if (!synchronised_) {
            set_origin(real - uptime);
            synchronised_ = true;
        }
        origin_ = real - uptime;
    }
#endif
    return origin_ + uptime;
}

// Readings from before the clock was set keep their age.
void ForecastNode::set_origin(uint32_t origin) {
    for (auto &input : inputs_) {
        input.shift_clock(origin - origin_);
    }
    origin_ = origin;
}

bool ForecastNode::is_ready() const {
#ifdef USE_TIME
    if (!synchronised_) {
        return uptime_s() >= PATIENCE_S;
    }
#endif
    return has_published_ || uptime_s() >= PATIENCE_S ||
           std::all_of(std::begin(inputs_), std::end(inputs_), [](auto &input) { return input.heard(); });
}

void ForecastNode::poll() {
    const uint32_t time = now();
    if (is_ready()) {
        step_if_due(time);
    }
}

void ForecastNode::step_if_due(uint32_t time) {
    if (FIELDCAST_NEEDS_CLOCK && time < EARLIEST_TIME) {
        status_set_warning("Waiting for the time");
        return;
    }
    Record &record = history_.record;
    const int32_t elapsed = static_cast<int32_t>(time - record.stepped_at);
    // A node that has just woken cannot wait, and the library allows for a quarter of the cadence.
    const int32_t wait = sleep_s_ && !has_published_ ? CADENCE_S - CADENCE_S / 4 : CADENCE_S;
    if (!record.has_stepped || elapsed >= wait || elapsed < -CADENCE_S) {
        record.clock = record.stepped_at = time;
        record.has_stepped = true;
        step(&record.state, time, time);
        if (history_.keep()) {
            status_clear_warning();
        } else {
            status_set_warning("The preferences have no room for the history, so a restart will lose it");
        }
    } else if (!has_published_) {
        // The entities are empty after a restart. Stepping a copy fills them, and leaves the history on its
        // beat.
        fieldcast_state copy = record.state;
        step(&copy, record.stepped_at + CADENCE_S, time);
    }
}

void ForecastNode::step(fieldcast_state *state, uint32_t time, uint32_t taken_at) {
    int16_t readings[FIELDCAST_INPUTS];
    for (size_t at = 0; at < FIELDCAST_INPUTS; at++) {
        readings[at] = inputs_[at].take(taken_at);
    }
    fieldcast_forecast forecast;
    fieldcast_step(state, model_time(time), readings, &forecast);
    has_published_ = true;
    publish(forecast, taken_at);
}

// A node that sleeps must not lose every reading because one sensor, or the time, never came.
void ForecastNode::on_safe_shutdown() {
    if (restored_ && sleep_s_ && !has_published_) {
        step_if_due(now());
    }
}

void ForecastNode::on_shutdown() {
    if (restored_) {
        history_.record.clock = now() + sleep_s_;
        history_.keep_for_shutdown(sleep_s_ != 0);
    }
}

float ForecastNode::Place::value(const fieldcast_forecast &forecast, size_t further) const {
    return forecast.status[at + further] == FIELDCAST_INVALID ? NAN
                                                              : forecast.value[at + further] / scale + offset;
}

static const char *summary(const fieldcast_forecast &forecast) {
    const auto count = [&](uint8_t status) {
        return std::count(forecast.status, forecast.status + FIELDCAST_VALUES, status);
    };
    if (count(FIELDCAST_INVALID) == FIELDCAST_VALUES) {
        return "invalid";
    }
    if (count(FIELDCAST_INVALID) || count(FIELDCAST_DEGRADED)) {
        return "degraded";
    }
    return count(FIELDCAST_WARMING_UP) ? "warming_up" : "ok";
}

void ForecastNode::publish(const fieldcast_forecast &forecast, uint32_t time) {
    for (const auto &output : outputs_) {
        output.entity->publish_state(output.place.value(forecast));
    }
    if (hourly_) {
        publish_hourly(forecast, time);
    }
    if (status_) {
        status_->publish_state(summary(forecast));
    }
}

// At most 203 characters, of the 255 that a state in Home Assistant holds.
void ForecastNode::publish_hourly(const fieldcast_forecast &forecast, uint32_t time) {
    char part[40];
    snprintf(part, sizeof part, "{\"time\":%lu,\"temperature\":[",
             synchronised_ ? static_cast<unsigned long>(time) : 0);
    std::string json = part;
    for (size_t hour = 0; hour < 24; hour++) {
        if (const float value = first_hour_.value(forecast, hour); !std::isnan(value)) {
            snprintf(part, sizeof part, "%s%.2f", hour ? "," : "", value);
            json += part;
        }
    }
    hourly_->publish_state(json + "]}");
}

} // namespace esphome::fieldcast
