/* The sensor node: sample, step, report, sleep. */
#ifndef NODE_H
#define NODE_H

#include <stdbool.h>
#include <stdint.h>

#include "field_settings.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Call it first. `rebooted` is false only where the chip restarts in order to wake from sleep. */
void node_start(bool rebooted);

/* Takes and reports a reading if one is due. Returns the time of the next, on board_seconds. */
uint32_t node_work(void);

/* One closure of a switch, debounced. Not from an interrupt. */
void node_count_wind(void);
void node_count_rain(void);
void node_add_rain(uint32_t tenths_of_microns);

/* Each sensor's adapter writes what it could read, in counts, at the positions FIELD_TEMPERATURE and so on.
 */
#define DECLARE_SENSOR(name) void read_##name(int16_t *counts);
FIELD_SENSORS(DECLARE_SENSOR)

/* The user's own: each returns a value in its channel's unit, or NaN. */
#define DECLARE_MEASURE(function, input, to_count) float function(void);
FIELD_MEASURED(DECLARE_MEASURE)

#ifdef __cplusplus
}
#endif

#endif
