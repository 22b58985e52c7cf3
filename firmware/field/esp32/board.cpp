// What the node and the valve share on the ESP32-C6 and H2.
#include "board.h"

#include <Arduino.h>
#include <esp_system.h>
#include <esp_task_wdt.h>
#include <nvs.h>

#include "field_settings.h"
#include "pins.h"

void board_start() {
    const esp_task_wdt_config_t config = {.timeout_ms = 8000, .idle_core_mask = 0, .trigger_panic = true};
    // ESP-IDF has started it already, watching no task.
    ESP_ERROR_CHECK(esp_task_wdt_reconfigure(&config));
    ESP_ERROR_CHECK(esp_task_wdt_add(nullptr));
}

uint16_t board_next_boot() {
    uint16_t boot = UINT16_MAX; // Stands if nothing is stored yet, so that the first is 0.
    nvs_handle_t store;
    ESP_ERROR_CHECK(nvs_open("fieldcast", NVS_READWRITE, &store));
    nvs_get_u16(store, "boot", &boot);
    nvs_set_u16(store, "boot", ++boot);
    nvs_commit(store);
    nvs_close(store);
    return boot;
}

uint8_t board_reset_cause() {
    switch (esp_reset_reason()) {
    case ESP_RST_POWERON:
        return FIELD_POWER_ON;
    case ESP_RST_USB:
    case ESP_RST_JTAG:
        return FIELD_EXTERNAL;
    case ESP_RST_BROWNOUT:
        return FIELD_BROWN_OUT;
    case ESP_RST_TASK_WDT:
    case ESP_RST_INT_WDT:
    case ESP_RST_WDT:
        return FIELD_WATCHDOG;
    case ESP_RST_SW:
    case ESP_RST_PANIC:
        return FIELD_SOFTWARE;
    default:
        return FIELD_UNKNOWN;
    }
}

uint16_t board_battery_mv() {
    return 2 * analogReadMilliVolts(BATTERY_PIN);
}

void board_feed_watchdog() {
    esp_task_wdt_reset();
}

void board_idle() {
    delay(1);
}
