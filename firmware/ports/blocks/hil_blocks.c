#include "hil_blocks.h"

#include "hil_port.h"

#ifdef __AVR__
#define BLOCK_BYTES 16u
#else
#define BLOCK_BYTES 512u
#endif

/* Initialised data, which lies further than the rest from a stack whose overflow it may have to report. */
static struct {
    uint32_t taken, received, unsent;
} line __attribute__((section(".data.line")));
static uint8_t incoming[BLOCK_BYTES], outgoing[BLOCK_BYTES];

static void flush(void) {
    for (uint32_t sent = 0; sent < line.unsent;) {
        sent += hil_block_send(outgoing + sent, line.unsent - sent);
    }
    line.unsent = 0;
}

uint8_t hil_port_read(void) {
    if (line.taken == line.received) {
        flush();
        line.received = hil_block_receive(incoming, sizeof incoming);
        line.taken = 0;
    }
    return incoming[line.taken++];
}

void hil_port_write(uint8_t byte) {
    outgoing[line.unsent++] = byte;
    if (line.unsent == sizeof outgoing) {
        flush();
    }
}
