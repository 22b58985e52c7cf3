/* The switch to ground of a rain gauge or an anemometer.
 * Wiring: port, bit, whether it has a pull-up resistor. Inputs: closures, and the milliseconds they fill. */
#include "open_drain.h"

#define REED_LONGEST_CLOSURE_US 100000

typedef struct {
    part base;
    open_drain pin;
    avr_cycle_count_t start, period;
    int32_t closures, done;
    bool closed;
} reed_switch;

static avr_cycle_count_t reed_next_edge(const reed_switch *reed) {
    const avr_cycle_count_t longest = part_cycles(&reed->base, REED_LONGEST_CLOSURE_US);
    const avr_cycle_count_t closes = reed->start + reed->done * reed->period + reed->period / 3;
    if (reed->done >= reed->closures) {
        return PART_NEVER;
    }
    return closes + (!reed->closed ? 0 : reed->period / 2 < longest ? reed->period / 2 : longest);
}

static avr_cycle_count_t reed_on_edge(avr_t *chip, avr_cycle_count_t when, void *context) {
    reed_switch *const reed = context;
    (void)chip;
    (void)when;
    reed->done += reed->closed;
    reed->closed = !reed->closed;
    reed->base.reads += reed->closed && drain_pulled_up(&reed->pin);
    drain_pull(&reed->pin, reed->closed);
    const avr_cycle_count_t next = reed_next_edge(reed);
    return next == PART_NEVER ? 0 : next;
}

static void reed_resume(avr_io_t *io) {
    reed_switch *const reed = (reed_switch *)io;
    drain_pull(&reed->pin, reed->closed);
    part_schedule(&reed->base, reed_next_edge(reed), reed_on_edge);
}

static void reed_set(part *sensor, const int32_t *inputs) {
    reed_switch *const reed = (reed_switch *)sensor;
    /* A firmware that listens through a dry spell has not ignored its gauge. */
    sensor->reads += sensor->reads == 0 && drain_pulled_up(&reed->pin);
    reed->start = sensor->io.avr->cycle;
    reed->closures = inputs[0];
    reed->period = inputs[0] ? part_cycles(sensor, 1000ULL * inputs[1]) / inputs[0] : 0;
    reed->done = reed->closed = 0;
    reed_resume(&sensor->io);
}

static part *reed_attach(avr_t *chip, const int32_t *wiring) {
    reed_switch *const reed = part_create(chip, sizeof *reed, reed_set, reed_resume);
    reed->pin = drain_at(chip, wiring, wiring[2]);
    drain_pull(&reed->pin, false);
    return &reed->base;
}
