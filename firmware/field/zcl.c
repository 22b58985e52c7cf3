#include "zcl.h"

#include "board.h"

enum { REPORT = 0x0A, FROM_SERVER = 0x18, MANUFACTURER_SPECIFIC = 0x04, OCTETS_START = 9 };

void zcl_put(zcl_frame *frame, uint32_t value, uint8_t bytes) {
    for (; bytes && frame->size < sizeof frame->bytes; bytes--, value >>= 8) {
        frame->bytes[frame->size++] = (uint8_t)value;
    }
}

uint32_t zcl_get(const zcl_frame *frame, uint8_t at, uint8_t bytes) {
    uint32_t value = 0;
    while (bytes--) {
        value = value << 8 | frame->bytes[at + bytes];
    }
    return value;
}

void zcl_begin(zcl_frame *frame, uint16_t cluster, uint16_t attribute, uint8_t type) {
    static RETAINED uint8_t sequence; /* A hub may drop a frame that repeats the last one's number. */
    const bool own = cluster == FIELD_CLUSTER;
    frame->cluster = cluster;
    frame->size = 0;
    zcl_put(frame, FROM_SERVER | (own ? MANUFACTURER_SPECIFIC : 0), 1);
    zcl_put(frame, FIELD_MANUFACTURER, own ? 2 : 0);
    zcl_put(frame, sequence++, 1);
    zcl_put(frame, REPORT, 1);
    zcl_put(frame, attribute, 2);
    zcl_put(frame, type, 1);
    zcl_put(frame, 0, own ? 1 : 0);
}

void zcl_send(zcl_frame *frame) {
    if (frame->cluster == FIELD_CLUSTER) {
        frame->bytes[OCTETS_START - 1] = (uint8_t)(frame->size - OCTETS_START);
    }
    radio_send(frame);
}

void zcl_send_health(const zcl_health *health) {
    zcl_frame frame;
    zcl_begin(&frame, FIELD_CLUSTER, FIELD_HEALTH, ZCL_OCTETS);
    zcl_put(&frame, health->boot, 2);
    zcl_put(&frame, health->battery_mv, 2);
    zcl_put(&frame, health->reset_cause, 1);
    zcl_put(&frame, health->model_hash, 4);
    zcl_put(&frame, health->cadence_s, 4);
    zcl_put(&frame, health->waiting, 2);
    zcl_put(&frame, health->dropped, 2);
    zcl_put(&frame, health->awake_ms, 2);
    zcl_send(&frame);
}
