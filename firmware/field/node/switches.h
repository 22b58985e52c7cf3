// Counts the closures of the wind and rain switches, for a port's node_main.cpp, which decides when to look.
#ifndef SWITCHES_H
#define SWITCHES_H

#include <Arduino.h>

#include "node.h"
#include "pins.h"

constexpr uint16_t BOUNCE_US = 500;

// Each counter has one writer and is read in one instruction, so neither side needs a lock.
static struct Switch {
    uint8_t pin;
    void (*count)();
    bool closed;
    volatile uint_fast8_t seen;
    uint_fast8_t handed_over;
} switches[] = {{WIND_PIN, node_count_wind, false, 0, 0}, {RAIN_PIN, node_count_rain, false, 0, 0}};

// A closed switch counts once, and again only after it has opened. An interrupt or a timer may call this.
static inline void look_at_switches(void * = nullptr) {
    for (Switch &each : switches) {
        const bool closed = !digitalRead(each.pin);
        each.seen = each.seen + (closed && !each.closed);
        each.closed = closed;
    }
}

static inline void hand_over_closures() {
    for (Switch &each : switches) {
        for (; FIELD_PULSES && each.handed_over != each.seen; each.handed_over++) {
            each.count();
        }
    }
}

#endif
