#include "hil_stack.h"

#include "hil_port.h"

/* The deepest byte is often the top byte of a return address, which on AVR never has this value. */
#define PAINT 0xA5u
#define GUARD_BYTES 8u

typedef unsigned __attribute__((may_alias)) word;

void hil_stack_paint(uint8_t *from) {
    const uint8_t *top = hil_port_stack_top();
    /* Volatile, or the compiler may call memset, which would paint over its own return address. */
    for (volatile uint8_t *byte = from; byte < top; byte++) {
        *byte = PAINT;
    }
}

uint8_t *hil_stack_low_water(void) {
    const word *words = (const word *)hil_port_stack_floor();
    while (*words == (word)(PAINT * 0x01010101UL)) {
        words++;
    }
    uint8_t *byte = (uint8_t *)words;
    while (*byte++ == PAINT) { /* Ends at this call's return address at the latest. */
    }
    return byte - 1;
}

bool hil_stack_overflowed(void) {
    const uint8_t *guard = hil_port_stack_floor();
    for (uint8_t left = GUARD_BYTES; left != 0; left--) {
        if (*guard++ != PAINT) {
            return true;
        }
    }
    /* A large frame can span the guard without writing to it. */
    return hil_port_stack_top() < guard;
}
