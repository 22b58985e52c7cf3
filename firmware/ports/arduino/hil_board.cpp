// Serial line and cycle meter of a 32-bit board under its Arduino core. A folder's hil_chip.h adds the rest.
//
// Interrupts stay on, as the core's watchdogs and USB need them, so the meters include their work.
#include <Arduino.h>

#include "../blocks/hil_blocks.h"
#include "hil_port.h"

#include "hil_chip.h"

static uint32_t started_at, stopped_at, meter_cycles;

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
    started_at = hil_chip_cycles();
}

__attribute__((noinline)) void hil_port_count_stop(void) {
    stopped_at = hil_chip_cycles();
}

uint32_t hil_port_count(void) {
    return stopped_at - started_at - meter_cycles;
}

uint8_t *hil_port_stack_top(void) {
    return static_cast<uint8_t *>(__builtin_dwarf_cfa());
}

void setup() {
    hil_chip_begin();
    Serial.begin(HIL_BAUD);
    // The least of several, as a cache miss or an interrupt can lengthen any one.
    uint32_t least = UINT32_MAX;
    for (int trial = 0; trial < 8; trial++) {
        hil_port_count_start();
        hil_port_count_stop();
        least = hil_port_count() < least ? hil_port_count() : least;
    }
    meter_cycles = least;
}
