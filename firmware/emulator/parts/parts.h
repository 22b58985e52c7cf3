/* The emulated sensors. hil/simulate/parts.py gives each one's wiring and inputs.
 * They tell the time by avr->cycle, and outlive a reset of the chip without the runner's help. */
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

/* The cycle of the part's next edge, for which it has a cycle timer, or PART_NEVER. */
static inline avr_cycle_count_t part_next_event(const part *sensor) {
    return sensor->next_event;
}

/* A transaction is under way. */
static inline bool part_busy(const part *sensor) {
    return sensor->busy;
}

#endif
