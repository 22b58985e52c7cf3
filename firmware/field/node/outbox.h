/* Readings that wait for their receipts, oldest first. They outlast sleep and resets. */
#ifndef OUTBOX_H
#define OUTBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fieldcast.h"

typedef struct {
    uint32_t taken, rain; /* On board_seconds; the rain counter in 0.01 mm. */
    uint16_t boot, sequence;
    int16_t counts[FIELDCAST_INPUTS];
    uint16_t check;
} outbox_reading;

/* With `keep`, whatever is still whole stays. */
void outbox_open(bool keep);
void outbox_add(const outbox_reading *reading); /* When it is full, the oldest is dropped. */
const outbox_reading *outbox_oldest(void);      /* NULL when it is empty. */
void outbox_remove_oldest(void);
uint16_t outbox_waiting(void);
uint16_t outbox_dropped(void);

/* Tells retained memory from what a loss of power, or another firmware, has left. */
uint16_t retained_check(const void *bytes, size_t size);

#endif
