// The valve node on the ESP32-C6 and H2. It never sleeps, and counts seconds on the crystal.
#include <Arduino.h>
#include <esp_timer.h>

#include "board.h"
#include "valve/valve.h"

uint32_t board_seconds() {
    return esp_timer_get_time() / 1000000;
}

void setup() {
    board_start();
    valve_start();
}

void loop() {
    valve_work();
    board_idle();
}
