// Steps the generated library at its cadence, and publishes the forecast.
#pragma once

#include <vector>

#include "esphome/components/sensor/sensor.h"
#include "esphome/components/text_sensor/text_sensor.h"
#include "esphome/core/component.h"
#include "esphome/core/defines.h"
#include "esphome/core/hal.h"
#ifdef USE_TIME
#include "esphome/components/time/real_time_clock.h"
#endif

#include "history.h"
#include "input.h"

namespace esphome::fieldcast {

class ForecastNode : public Component {
  public:
    void set_input(size_t at, sensor::Sensor *source, float scale, float offset, uint32_t max_age_s,
                   bool averaged);
    void add_output(size_t at, sensor::Sensor *entity, float scale, float offset) {
        outputs_.push_back({entity, {at, scale, offset}});
    }
    void set_hourly(size_t first, text_sensor::TextSensor *entity, float scale, float offset) {
        hourly_ = entity;
        first_hour_ = {first, scale, offset};
    }
    void set_status(text_sensor::TextSensor *entity) {
        status_ = entity;
    }
    void set_sleep(uint32_t seconds) {
        sleep_s_ = seconds;
    }
#ifdef USE_TIME
    void set_clock(time::RealTimeClock *clock) {
        clock_ = clock;
    }
#endif

    void setup() override;
    void dump_config() override;
    void on_safe_shutdown() override;
    void on_shutdown() override;
    // An ESP8266 places preferences in the order of setup, and those of Wi-Fi must stay where they are.
    float get_setup_priority() const override {
        return setup_priority::LATE - 1;
    }

  private:
    struct Place {
        size_t at;
        float scale, offset;
        float value(const fieldcast_forecast &forecast, size_t further = 0) const;
    };
    struct Shown {
        sensor::Sensor *entity;
        Place place;
    };

    uint32_t uptime_s() const {
        return static_cast<uint32_t>((millis_64() - booted_ms_) / 1000);
    }
    uint32_t now();
    void set_origin(uint32_t origin);
    bool is_ready() const;
    void poll();
    void step_if_due(uint32_t time);
    void step(fieldcast_state *state, uint32_t time, uint32_t taken_at);
    void publish(const fieldcast_forecast &forecast, uint32_t time);
    void publish_hourly(const fieldcast_forecast &forecast, uint32_t time);

    History history_;
    SensorInput inputs_[FIELDCAST_INPUTS];
    std::vector<Shown> outputs_;
    text_sensor::TextSensor *status_{nullptr}, *hourly_{nullptr};
    Place first_hour_{};
#ifdef USE_TIME
    time::RealTimeClock *clock_{nullptr};
#endif
    uint32_t origin_{0}; // the node's time at boot
    uint32_t sleep_s_{0};
    const uint64_t booted_ms_{millis_64()}; // not 0 on the host
    bool restored_{false}, resumed_{false}, synchronised_{false}, has_published_{false};
};

} // namespace esphome::fieldcast
