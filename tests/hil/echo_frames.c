/* Runs the firmware's frame code on the host: sends back each intact frame from standard input. */
#include <stdio.h>

#include "hil_frame.h"
#include "hil_port.h"

void hil_port_write(uint8_t byte) {
    putchar(byte);
}

int main(void) {
    uint8_t buffer[40];
    hil_parser parser;
    hil_parser_begin(&parser, buffer, sizeof buffer);
    for (int byte = getchar(); byte != EOF; byte = getchar()) {
        const uint16_t length = hil_parser_feed(&parser, (uint8_t)byte);
        if (length != 0) {
            const uint16_t crc = hil_frame_open(buffer[0], buffer[1]);
            hil_frame_close(hil_frame_write(crc, buffer + 2, (uint16_t)(length - 2)));
        }
    }
    return 0;
}
