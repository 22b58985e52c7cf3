#include "hil_frame.h"

#include "hil_port.h"

enum { END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD };

#define CRC_START 0xFFFFu

/* Polynomial 0x1021, a byte at a time in 8-bit operations: no table and no loop over bits. */
static inline __attribute__((always_inline)) uint16_t crc_add(uint16_t crc, uint8_t byte) {
    uint8_t x = (uint8_t)((uint8_t)(crc >> 8) ^ byte);
    x ^= (uint8_t)(x >> 4);
    const uint8_t high = (uint8_t)((uint8_t)crc ^ (uint8_t)(x << 4) ^ (uint8_t)(x >> 3));
    const uint8_t low = (uint8_t)(x ^ (uint8_t)(x << 5));
    return (uint16_t)((uint16_t)high << 8 | low);
}

void hil_parser_begin(hil_parser *parser, uint8_t *buffer, uint16_t capacity) {
    parser->buffer = buffer;
    parser->capacity = capacity;
    parser->length = 0;
    parser->crc = CRC_START;
    parser->escaped = false;
    parser->damaged = false;
}

uint16_t hil_parser_feed(hil_parser *parser, uint8_t byte) {
    const uint16_t length = parser->length;
    if (byte == END) {
        /* The CRC comes high byte first, so an intact frame leaves a remainder of zero. */
        const bool intact = !parser->damaged && !parser->escaped && parser->crc == 0 &&
                            length >= HIL_HEADER_BYTES + HIL_CRC_BYTES;
        hil_parser_begin(parser, parser->buffer, parser->capacity);
        return intact ? (uint16_t)(length - HIL_CRC_BYTES) : 0;
    }
    if (parser->escaped) {
        parser->escaped = false;
        if (byte != ESCAPED_END && byte != ESCAPED_ESCAPE) {
            parser->damaged = true;
        }
        byte = byte == ESCAPED_END ? END : ESCAPE;
    } else if (byte == ESCAPE) {
        parser->escaped = true;
        return 0;
    }
    if (length == parser->capacity) {
        parser->damaged = true;
        return 0;
    }
    parser->buffer[length] = byte;
    parser->length = (uint16_t)(length + 1);
    parser->crc = crc_add(parser->crc, byte);
    return 0;
}

uint16_t hil_frame_open(uint8_t kind, uint8_t sequence) {
    const uint8_t header[HIL_HEADER_BYTES] = {kind, sequence};
    hil_port_write(END); /* Ends whatever noise came before. */
    return hil_frame_write(CRC_START, header, sizeof header);
}

uint16_t hil_frame_write(uint16_t crc, const void *data, uint16_t length) {
    const uint8_t *next = data;
    for (const uint8_t *end = next + length; next != end; next++) {
        uint8_t byte = *next;
        crc = crc_add(crc, byte);
        if (byte == END || byte == ESCAPE) {
            hil_port_write(ESCAPE);
            byte = byte == END ? ESCAPED_END : ESCAPED_ESCAPE;
        }
        hil_port_write(byte);
    }
    return crc;
}

void hil_frame_close(uint16_t crc) {
    const uint8_t trailer[HIL_CRC_BYTES] = {(uint8_t)(crc >> 8), (uint8_t)crc};
    hil_frame_write(crc, trailer, sizeof trailer);
    hil_port_write(END);
}
