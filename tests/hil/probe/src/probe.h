/* A library with the generated interface whose answers, cycles and stack are known in advance. */
#ifndef PROBE_H
#define PROBE_H

#include <stdbool.h>
#include <stdint.h>

#include "probe_options.h"

#ifndef PROBE_INPUTS
#define PROBE_INPUTS 8
#define PROBE_OUTPUTS 8
#endif
#ifndef PROBE_SPARE_STATE
#define PROBE_SPARE_STATE 1
#endif
#define PROBE_MODEL_HASH 0xC0DB5678UL

typedef struct {
    uint16_t steps;
    uint16_t sum[PROBE_OUTPUTS];
    uint8_t spare[PROBE_SPARE_STATE];
} probe_state;

typedef struct {
    uint16_t steps;
    uint8_t result;
} probe_work;

typedef struct {
    int16_t value[PROBE_OUTPUTS];
    uint8_t status[PROBE_OUTPUTS];
} probe_forecast;

void probe_init(probe_state *state);
uint8_t probe_step(probe_state *state, uint32_t time, const int16_t *readings, probe_forecast *out);
void probe_seal(probe_state *state);
bool probe_resume(probe_state *state);
void probe_features(const probe_state *state, probe_work *work);
void probe_model(probe_work *work);

#endif
