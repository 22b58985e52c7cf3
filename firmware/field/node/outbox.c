#include "outbox.h"

#include "board.h"
#include "field_settings.h"

_Static_assert(sizeof(fieldcast_state) + 8 * sizeof(outbox_reading) <= RETAINED_BYTES,
               "the model's history does not fit the memory that this chip keeps in sleep");
#define ROOM (RETAINED_BYTES - sizeof(fieldcast_state))
#define CAPACITY                                                                                             \
    ((uint16_t)((ROOM < FIELD_OUTBOX_BYTES ? ROOM : FIELD_OUTBOX_BYTES) / sizeof(outbox_reading)))

/* Each reading has its own check, so that a reset halfway through a change costs at most that reading. */
static RETAINED outbox_reading readings[CAPACITY];
static RETAINED struct {
    uint16_t oldest, waiting, dropped, check;
} ring;

uint16_t retained_check(const void *bytes, size_t size) {
    uint16_t crc = (uint16_t)(FIELDCAST_MODEL_HASH | 1u);
    for (const uint8_t *byte = bytes; size--; byte++) {
        crc ^= *byte;
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = (uint16_t)(crc & 1u ? crc >> 1 ^ 0xA001u : crc >> 1);
        }
    }
    return crc;
}

static uint16_t ring_check(void) {
    return retained_check(&ring, sizeof ring - sizeof ring.check);
}

static void drop_oldest(void) {
    ring.dropped += ring.dropped < UINT16_MAX;
    outbox_remove_oldest();
}

void outbox_open(bool keep) {
    if (!keep || ring.check != ring_check() || ring.oldest >= CAPACITY || ring.waiting > CAPACITY) {
        ring.oldest = ring.waiting = ring.dropped = 0;
        ring.check = ring_check();
    }
}

void outbox_add(const outbox_reading *reading) {
    if (ring.waiting == CAPACITY) {
        drop_oldest();
    }
    outbox_reading *const newest = &readings[(ring.oldest + ring.waiting) % CAPACITY];
    *newest = *reading;
    newest->check = retained_check(newest, offsetof(outbox_reading, check));
    ring.waiting++;
    ring.check = ring_check();
}

const outbox_reading *outbox_oldest(void) {
    while (ring.waiting) {
        const outbox_reading *const oldest = &readings[ring.oldest];
        if (oldest->check == retained_check(oldest, offsetof(outbox_reading, check))) {
            return oldest;
        }
        drop_oldest();
    }
    return NULL;
}

void outbox_remove_oldest(void) {
    ring.oldest = (uint16_t)((ring.oldest + 1u) % CAPACITY);
    ring.waiting--;
    ring.check = ring_check();
}

uint16_t outbox_waiting(void) {
    return ring.waiting;
}

uint16_t outbox_dropped(void) {
    return ring.dropped;
}
