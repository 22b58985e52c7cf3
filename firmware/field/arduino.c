/* The part of board.h that every Arduino core does alike. */
#include <Arduino.h>

#include "board.h"
#include "pins.h"

uint32_t board_millis(void) {
    return millis();
}

void board_set_valve(bool open) {
    pinMode(VALVE_PIN, OUTPUT); /* First: the ESP32's core ignores a write to a pin that has no mode. */
    digitalWrite(VALVE_PIN, open);
}
