/* What the emulated sensors share. */
#ifndef PART_H
#define PART_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/sim_avr.h>
#include <simavr/sim_io.h>

#define PART_NEVER UINT64_MAX

/* The first member of each kind's own struct. */
typedef struct part {
    avr_io_t io; /* As one of the chip's peripherals, it hears of a reset. */
    void (*set)(struct part *, const int32_t *inputs);
    uint64_t reads;
} part;

static void *part_create(avr_t *chip, size_t size, void (*set)(part *, const int32_t *),
                         void (*on_reset)(avr_io_t *)) {
    part *const sensor = calloc(1, size);
    *sensor = (part){.io = {.kind = "part", .reset = on_reset}, .set = set};
    avr_register_io(chip, &sensor->io);
    return sensor;
}

static void *part_peripheral(avr_t *chip, uint32_t ioctl) {
    avr_io_t *io = chip->io_port;
    while (io->irq_ioctl_get != ioctl) {
        io = io->next;
    }
    return io;
}

static avr_cycle_count_t part_cycles(const part *sensor, uint64_t microseconds) {
    return microseconds * (sensor->io.avr->frequency / 1000000);
}

static void part_schedule(part *sensor, avr_cycle_count_t when, avr_cycle_timer_t timer) {
    avr_t *const chip = sensor->io.avr;
    avr_cycle_timer_cancel(chip, timer, sensor);
    if (when != PART_NEVER) {
        avr_cycle_timer_register(chip, when > chip->cycle ? when - chip->cycle : 1, timer, sensor);
    }
}

#endif
