/* The emulated sensors. hil/simulate/parts.py gives each one's wiring and inputs.
 * They tell the time by avr->cycle, have a cycle timer for each coming edge, and outlive a reset. */
#ifndef PARTS_H
#define PARTS_H

#include "analog.h"
#include "bme280.h"
#include "dht22.h"
#include "reed_switch.h"

/* `kind` is the number of a Kind in parts.py. */
static part *part_attach(avr_t *chip, int kind, const int32_t *wiring) {
    static part *(*const attach_kind[])(avr_t *, const int32_t *) = {analog_attach, bme280_attach,
                                                                     dht22_attach, reed_attach};
    return attach_kind[kind](chip, wiring);
}

/* At the moment of each reading. */
static void part_set(part *sensor, const int32_t *inputs) {
    sensor->set(sensor, inputs);
}

/* How often the firmware has asked, whether or not it got an answer. */
static inline uint64_t part_reads(const part *sensor) {
    return sensor->reads;
}

#endif
