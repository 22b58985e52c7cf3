/* The serial line: QEMU's standard input and output, which the host has joined to a pseudo-terminal.
 *
 * Semihosting moves a block in one call and sleeps while the host is silent. An emulated UART would be
 * polled, and would cost a switch between QEMU's threads for each byte.
 */
#include "hil_line.h"

#include "hil_core.h"
#include "hil_port.h"

#define BLOCK_BYTES 512u

#if defined(__XTENSA__)
enum { EXIT = 1, READ = 3, WRITE = 4 };
#else
enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, EXIT = 0x20 };
enum { FOR_READING = 0, FOR_WRITING = 4 };
#endif

/* Initialised, so that it lies at the far end of RAM from the stack, whose overflow it may have to report. */
static struct {
    uint32_t input, output;
    uint32_t taken, received, unsent;
} line = {.output = 1};
static uint8_t incoming[BLOCK_BYTES], outgoing[BLOCK_BYTES];

void hil_exit(void) {
    for (;;) {
        hil_core_call(EXIT, 1, 1, 0);
    }
}

/* Returns the number of bytes moved. None means that the host has gone. */
static uint32_t transfer(uint32_t operation, uint32_t handle, uint8_t *bytes, uint32_t length) {
    int32_t moved = hil_core_call(operation, handle, (uintptr_t)bytes, length);
#if !defined(__XTENSA__)
    moved = moved < 0 ? 0 : (int32_t)length - moved; /* Arm and RISC-V tell what is left. */
#endif
    if (moved <= 0) {
        hil_exit();
    }
    return (uint32_t)moved;
}

static void flush(void) {
    for (uint32_t sent = 0; sent < line.unsent;) {
        sent += transfer(WRITE, line.output, outgoing + sent, line.unsent - sent);
    }
    line.unsent = 0;
}

void hil_line_open(void) {
#if !defined(__XTENSA__)
    static const char console[] = ":tt";
    line.input = (uint32_t)hil_core_call(OPEN, (uintptr_t)console, FOR_READING, sizeof console - 1);
    line.output = (uint32_t)hil_core_call(OPEN, (uintptr_t)console, FOR_WRITING, sizeof console - 1);
#endif
}

uint8_t hil_port_read(void) {
    if (line.taken == line.received) {
        flush();
        line.received = transfer(READ, line.input, incoming, sizeof incoming);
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
