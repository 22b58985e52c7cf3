/* Steps a generated library through binary readings on standard input. With an argument, the state is
 * sealed, moved and resumed before every step. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include "fieldcast.h"

int main(int argc, char **argv) {
    (void)argv;
    fieldcast_state states[2], *state = states;
    uint32_t time;
    int16_t readings[FIELDCAST_INPUTS];
    memset(states, 0xA5, sizeof states);
    if (fieldcast_resume(state)) {
        return 2;
    }
    while (fread(&time, sizeof time, 1, stdin) && fread(readings, sizeof readings, 1, stdin)) {
        if (argc > 1) {
            fieldcast_state *const next = state == states ? states + 1 : states;
            fieldcast_seal(state);
            *next = *state;
            ((uint8_t *)state)[time % offsetof(fieldcast_state, checksum)] ^= 0x10;
            if (fieldcast_resume(state) || !fieldcast_resume(next)) {
                return 3;
            }
            state = next;
        }
        fieldcast_forecast out;
        const uint8_t events = fieldcast_step(state, time, readings, &out);
        fwrite(out.value, sizeof out.value, 1, stdout);
        fwrite(out.status, sizeof out.status, 1, stdout);
        fwrite(&events, 1, 1, stdout);
    }
    return 0;
}
