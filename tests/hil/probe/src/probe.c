#include "probe.h"

#include <string.h>

/* Special times, far from the ordinary ones, that make the step misbehave. */
#define HANG 0xFFFFFF01UL
#define RESTART 0xFFFFFF02UL
#define OVERFLOW 0xFFFFFF03UL

uint8_t *hil_port_stack_floor(void);
uint8_t *hil_port_stack_top(void);

void probe_init(probe_state *state) {
    memset(state, 0, sizeof *state);
}

void probe_seal(probe_state *state) {
    state->spare[0] = 1;
}

bool probe_resume(probe_state *state) {
    return state->spare[0] == 1;
}

void probe_features(const probe_state *state, probe_work *work) {
    work->steps = state->steps;
}

#if defined(PROBE_KNOWN_COST) && !defined(__AVR__)
/* The step and the model are in known_cost.S. */
#elif defined(PROBE_KNOWN_COST)
/* Pushes readings[0] bytes and pops them, spends a cycle for each of four bits set in readings[1], and
 * loops `time` times. */
__attribute__((naked)) uint8_t probe_step(probe_state *state, uint32_t time, const int16_t *readings,
                                          probe_forecast *out) {
    __asm__ volatile("movw r30, r18\n"
                     "ld r24, Z\n"
                     "mov r25, r24\n"
                     "1: push r1\n dec r24\n brne 1b\n"
                     "2: pop r0\n dec r25\n brne 2b\n"
                     "ldd r25, Z+2\n"
                     ".irp bit, 0, 1, 2, 3\n sbrc r25, \\bit\n rjmp .+0\n .endr\n"
                     "3: subi r20, 1\n sbci r21, 0\n sbci r22, 0\n brne 3b\n"
                     "ret");
}

__attribute__((naked)) void probe_model(probe_work *work) {
    __asm__ volatile(".rept 5\n push r1\n .endr\n .rept 5\n pop r0\n .endr\n ret");
}
#else
#ifndef PROBE_OWN_MODEL
void probe_model(probe_work *work) {
    work->result = 0;
}
#endif

/* Each output sums one input over all steps, so a lost or repeated step shows in every later answer. */
uint8_t probe_step(probe_state *state, uint32_t time, const int16_t *readings, probe_forecast *out) {
    while (time == HANG) {
    }
    if (time == RESTART) {
#ifdef __AVR__
        __asm__ volatile("jmp 0");
#else
        __builtin_trap();
#endif
    }
    if (time == OVERFLOW) {
        const uint16_t depth = (uint16_t)(hil_port_stack_top() - hil_port_stack_floor() + 20);
        volatile uint8_t *block = __builtin_alloca(depth);
        for (uint16_t index = 0; index < depth; index++) {
            block[index] = 0;
        }
    }
    probe_work work;
    probe_features(state, &work);
    probe_model(&work);
    for (uint8_t index = 0; index < PROBE_OUTPUTS; index++) {
        state->sum[index] += (uint16_t)readings[PROBE_INPUTS - 1 - index];
        out->value[index] = (int16_t)state->sum[index];
        out->status[index] = (uint8_t)(work.steps + index);
    }
    state->steps++;
    return (uint8_t)(time ^ time >> 24 ^ work.result);
}
#endif
