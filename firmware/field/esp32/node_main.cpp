// The sensor node on the ESP32-C6 and H2. It sleeps deeply, or lightly if it has switches to count.
#include <Arduino.h>
#include <driver/gpio.h>
#include <esp_rtc_time.h>
#include <esp_sleep.h>
#include <esp_system.h>
#include <esp_timer.h>

#include "board.h"
#include "esp32.h"
#include "hil_binding.h" // Stops the build if the library is another model.
#include "node/node.h"
#include "node/switches.h"

namespace {

constexpr int64_t SECOND_US = 1000000, SHORTEST_SLEEP_US = 2000;

void wake_at(uint32_t due) {
    const int64_t left_us = due * SECOND_US - int64_t(esp_rtc_get_time_us());
    esp_sleep_enable_timer_wakeup(left_us > SHORTEST_SLEEP_US ? left_us : SHORTEST_SLEEP_US);
}

#if FIELD_PULSES
constexpr uint32_t LOOK_EVERY_US = 2000;
esp_timer_handle_t looking;

// While the node works, a timer looks at the switches, less often than they bounce.
void start_switches() {
    for (Switch &each : switches) {
        pinMode(each.pin, INPUT_PULLUP);
        gpio_sleep_sel_dis(gpio_num_t(each.pin)); // Keeps the pull-up in light sleep.
        delayMicroseconds(BOUNCE_US);
        each.closed = !digitalRead(each.pin);
    }
    esp_timer_create_args_t timer = {};
    timer.callback = look_at_switches;
    ESP_ERROR_CHECK(esp_timer_create(&timer, &looking));
    esp_timer_start_periodic(looking, LOOK_EVERY_US);
}

void count_until(uint32_t due) {
    esp_sleep_enable_gpio_wakeup();
    while (board_seconds() < due) {
        // Only a level can wake the chip, so each switch waits for the one that it does not have.
        for (const Switch &each : switches) {
            gpio_wakeup_enable(gpio_num_t(each.pin),
                               each.closed ? GPIO_INTR_HIGH_LEVEL : GPIO_INTR_LOW_LEVEL);
        }
        wake_at(due);
        board_feed_watchdog();
        esp_light_sleep_start();
        board_feed_watchdog();
        delayMicroseconds(BOUNCE_US);
        look_at_switches();
        hand_over_closures();
    }
    esp_sleep_disable_wakeup_source(ESP_SLEEP_WAKEUP_GPIO);
}
#endif

} // namespace

uint32_t board_seconds() {
    return esp_rtc_get_time_us() / SECOND_US;
}

void setup() {
    board_start();
#if FIELD_PULSES
    start_switches();
#endif
    node_start(esp_reset_reason() != ESP_RST_DEEPSLEEP);
}

void loop() {
    const uint32_t due = node_work();
#if FIELD_PULSES
    esp_timer_stop(looking);
    hand_over_closures();
    if (!radio_is_running()) {
        count_until(due);
        esp_timer_start_periodic(looking, LOOK_EVERY_US);
        return;
    }
#endif
    // With switches, a moment of deep sleep is the way to end the Zigbee stack.
    wake_at(FIELD_PULSES ? 0 : due);
    esp_deep_sleep_start();
}
