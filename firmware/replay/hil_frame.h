/* SLIP frames with a CRC-16 (docs/internals/protocol.md). Needs nothing from the board but hil_port_write. */
#ifndef HIL_FRAME_H
#define HIL_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#define HIL_HEADER_BYTES 2u
#define HIL_CRC_BYTES 2u

typedef struct {
    uint8_t *buffer;
    uint16_t capacity;
    uint16_t length;
    uint16_t crc;
    bool escaped;
    bool damaged;
} hil_parser;

void hil_parser_begin(hil_parser *parser, uint8_t *buffer, uint16_t capacity);

/* Takes one byte. When it ends an intact frame, returns the length of its header and payload; else 0. */
uint16_t hil_parser_feed(hil_parser *parser, uint8_t byte);

/* A frame is sent in pieces, so that it needs no buffer. Each call returns the CRC that the next takes. */
uint16_t hil_frame_open(uint8_t kind, uint8_t sequence);
uint16_t hil_frame_write(uint16_t crc, const void *data, uint16_t length);
void hil_frame_close(uint16_t crc);

#endif
