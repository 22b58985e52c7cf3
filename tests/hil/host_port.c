/* The replay app's port on the host: standard input and output are the line, and the meters read zero. */
#include <stdio.h>
#include <stdlib.h>

#include "hil_port.h"
#include "hil_stack.h"

static uint8_t stack;

uint8_t hil_port_read(void) {
    const int byte = getchar();
    if (byte == EOF) {
        exit(0);
    }
    return (uint8_t)byte;
}

void hil_port_write(uint8_t byte) {
    putchar(byte);
}

void hil_port_count_start(void) {}

void hil_port_count_stop(void) {}

uint32_t hil_port_count(void) {
    return 0;
}

uint8_t *hil_port_stack_floor(void) {
    return &stack;
}

uint8_t *hil_port_stack_top(void) {
    return &stack;
}

void hil_stack_paint(uint8_t *from) {
    (void)from;
}

uint8_t *hil_stack_low_water(void) {
    return &stack;
}

bool hil_stack_overflowed(void) {
    return false;
}

int main(void) {
    hil_serve();
}
