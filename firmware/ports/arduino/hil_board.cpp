// The port of any board with an Arduino core.
//
// Interrupts stay on, as the core's watchdogs and USB need them, so the meters include their work.
#include <Arduino.h>

#include "../blocks/hil_blocks.h"
#include "hil_port.h"

#include "hil_clock.h"
#include "hil_thread.h"

static uint32_t started_at, stopped_at, meter_ticks;

uint32_t hil_block_receive(uint8_t *bytes, uint32_t capacity) {
    while (Serial.available() <= 0) {
        delay(1); // Lets the core's own tasks run.
    }
    const uint32_t waiting = Serial.available();
    return Serial.readBytes(reinterpret_cast<char *>(bytes), waiting < capacity ? waiting : capacity);
}

// A USB port drops what it is given while no host listens. The host asks again.
uint32_t hil_block_send(const uint8_t *bytes, uint32_t length) {
    Serial.write(bytes, length);
    Serial.flush();
    return length;
}

// Never inlined, so that the calibration pays what every other caller pays.
__attribute__((noinline)) void hil_port_count_start(void) {
    started_at = hil_clock_ticks();
}

__attribute__((noinline)) void hil_port_count_stop(void) {
    stopped_at = hil_clock_ticks();
}

uint32_t hil_port_count(void) {
    // A coarse clock can make a short call seem quicker than the meter itself.
    const uint32_t ticks = stopped_at - started_at;
    return ticks > meter_ticks ? hil_clock_cycles(ticks - meter_ticks) : 0;
}

uint8_t *hil_port_stack_top(void) {
#ifdef __AVR__
    return reinterpret_cast<uint8_t *>(SP + (FLASHEND > 0x1FFFF ? 4 : 3)); // Past the return address.
#else
    return static_cast<uint8_t *>(__builtin_dwarf_cfa());
#endif
}

void setup() {
    hil_clock_begin();
#if defined(ESP32) || defined(ESP8266)
    Serial.setRxBufferSize(4096);
#endif
    Serial.begin(HIL_BAUD);
    // The least of several, as a cache miss or an interrupt can lengthen any one.
    uint32_t least = UINT32_MAX;
    for (int trial = 0; trial < 8; trial++) {
        hil_port_count_start();
        hil_port_count_stop();
        least = stopped_at - started_at < least ? stopped_at - started_at : least;
    }
    meter_ticks = least;
}
