/* The serial line: QEMU's standard input and output, which the host has joined to a pseudo-terminal.
 *
 * Semihosting moves a block in one call and sleeps while the host is silent. An emulated UART would be
 * polled, and would cost a switch between QEMU's threads for each byte.
 */
#include "../blocks/hil_blocks.h"
#include "hil_core.h"

#if defined(__XTENSA__)
enum { EXIT = 1, READ = 3, WRITE = 4 };
#else
enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, EXIT = 0x20 };
enum { FOR_READING = 0, FOR_WRITING = 4 };
#endif

static struct {
    uint32_t input, output;
} line = {0, 1};

void hil_line_open(void) {
#if !defined(__XTENSA__)
    static const char console[] = ":tt";
    line.input = (uint32_t)hil_core_call(OPEN, (uintptr_t)console, FOR_READING, sizeof console - 1);
    line.output = (uint32_t)hil_core_call(OPEN, (uintptr_t)console, FOR_WRITING, sizeof console - 1);
#endif
}

void hil_exit(void) {
    for (;;) {
        hil_core_call(EXIT, 1, 1, 0);
    }
}

static uint32_t transfer(uint32_t operation, uint32_t handle, const uint8_t *bytes, uint32_t length) {
    int32_t moved = hil_core_call(operation, handle, (uintptr_t)bytes, length);
#if !defined(__XTENSA__)
    moved = moved < 0 ? 0 : (int32_t)length - moved; /* Arm and RISC-V tell what is left. */
#endif
    if (moved <= 0) {
        hil_exit(); /* The host has gone. */
    }
    return (uint32_t)moved;
}

uint32_t hil_block_receive(uint8_t *bytes, uint32_t capacity) {
    return transfer(READ, line.input, bytes, capacity);
}

uint32_t hil_block_send(const uint8_t *bytes, uint32_t length) {
    return transfer(WRITE, line.output, bytes, length);
}
