/* A DHT22 (AM2302) with its pull-up resistor. Wiring: port, bit. Inputs: its health, and 32 bits of data. */
#include "open_drain.h"

enum { DHT22_SILENT, DHT22_GARBLED, DHT22_SOUND };
enum { DHT22_START_US = 800, DHT22_WAIT_US = 30, DHT22_INTERVAL_US = 2000000, DHT22_EDGES = 84 };
/* The bit that noise flips is worth 25.6 degrees. */
#define DHT22_NOISE (1ULL << 16)

typedef struct {
    part base;
    open_drain pin;
    int32_t health;
    uint32_t weather, measured;
    avr_cycle_count_t fell_at, measures_from;
    uint64_t frame;
    int edge;
    bool answering;
} dht22;

/* Low and high for 80 us each, then for each bit 50 us low and 26 or 70 us high, and a last 50 us low. */
static avr_cycle_count_t dht22_on_edge(avr_t *chip, avr_cycle_count_t when, void *context) {
    dht22 *const dht = context;
    const int edge = dht->edge++;
    const bool low = edge % 2 == 0;
    (void)chip;
    drain_pull(&dht->pin, low);
    if (dht->edge == DHT22_EDGES) {
        dht->answering = false;
        return 0;
    }
    const int microseconds = edge < 2 ? 80 : low ? 50 : dht->frame >> (40 - edge / 2) & 1 ? 70 : 26;
    return when + part_cycles(&dht->base, microseconds);
}

/* It sends the measurement that the last request set off, and then makes another. */
static void dht22_answer(dht22 *dht, avr_cycle_count_t now) {
    const uint32_t data = dht->measures_from ? dht->measured : dht->weather;
    const uint8_t sum = (uint8_t)(data + (data >> 8) + (data >> 16) + (data >> 24));
    dht->frame = ((uint64_t)data << 8 | sum) ^ (dht->health == DHT22_GARBLED ? DHT22_NOISE : 0);
    if (dht->health == DHT22_SOUND && now >= dht->measures_from) {
        dht->measured = dht->weather;
        dht->measures_from = now + part_cycles(&dht->base, DHT22_INTERVAL_US);
    }
    dht->edge = 0;
    dht->answering = true;
    part_schedule(&dht->base, now + part_cycles(&dht->base, DHT22_WAIT_US), dht22_on_edge);
}

static void dht22_on_level(avr_irq_t *irq, uint32_t high, void *context) {
    dht22 *const dht = context;
    const avr_cycle_count_t now = dht->base.io.avr->cycle, fell_at = dht->fell_at;
    (void)irq;
    dht->fell_at = high || dht->answering ? PART_NEVER : now;
    if (high && fell_at != PART_NEVER && now - fell_at >= part_cycles(&dht->base, DHT22_START_US)) {
        dht->base.reads++;
        if (dht->health != DHT22_SILENT) {
            dht22_answer(dht, now);
        }
    }
}

static void dht22_set(part *sensor, const int32_t *inputs) {
    dht22 *const dht = (dht22 *)sensor;
    dht->health = inputs[0];
    dht->weather = (uint32_t)inputs[1];
}

static void dht22_rest(avr_io_t *io) {
    dht22 *const dht = (dht22 *)io;
    dht->answering = false;
    dht->fell_at = PART_NEVER;
    drain_pull(&dht->pin, false);
}

static part *dht22_attach(avr_t *chip, const int32_t *wiring) {
    dht22 *const dht = part_create(chip, sizeof *dht, dht22_set, dht22_rest);
    dht->pin = drain_at(chip, wiring, true);
    dht22_rest(&dht->base.io);
    avr_irq_register_notify(dht->pin.port->io.irq + dht->pin.bit, dht22_on_level, dht);
    return &dht->base;
}
