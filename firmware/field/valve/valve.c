#include "valve.h"

#include <string.h>

#include "board.h"
#include "zcl.h"

enum { OFF = 0x00, ON = 0x01, ON_WITH_TIMED_OFF = 0x42, KIND_MASK = 0x0F, COMMAND_TO_SERVER = 0x01 };
enum { NO_DEFAULT_RESPONSE = 0x10, FROM_SERVER = 0x18, DEFAULT_RESPONSE = 0x0B };
enum { SUCCESS = 0x00, MALFORMED = 0x80, UNSUPPORTED = 0x81 };
enum { PLAIN_ON_S = 600, REPORT_EVERY_S = 60, HEALTH_EVERY_S = 600, REPEAT_WINDOW_S = 30, JOIN_MS = 5000 };

static bool is_open;
static uint16_t boot;
static uint32_t closes_at, report_at, health_at, repeats_until;
static zcl_frame last_command;

static void set_valve(bool open) {
    is_open = open;
    board_set_valve(open);
    report_at = 0;
}

/* Returns the command's ZCL status. */
static uint8_t obey(const zcl_frame *frame, uint32_t now) {
    const uint8_t command = frame->bytes[2];
    if (command == OFF) {
        set_valve(false);
        return SUCCESS;
    }
    const bool timed = command == ON_WITH_TIMED_OFF;
    if (!timed && command != ON) {
        return UNSUPPORTED;
    }
    if (timed && frame->size < 8) {
        return MALFORMED;
    }
    const bool same =
        frame->size == last_command.size && memcmp(frame->bytes, last_command.bytes, frame->size) == 0;
    if (same && now < repeats_until) {
        return SUCCESS;
    }
    const uint32_t asked = timed ? zcl_get(frame, 4, 2) / 10 : PLAIN_ON_S;
    closes_at = now + (asked < FIELD_MAX_VALVE_S ? asked : FIELD_MAX_VALVE_S);
    repeats_until = closes_at + REPEAT_WINDOW_S;
    last_command = *frame;
    set_valve(asked > 0);
    return SUCCESS;
}

static void take_command(const zcl_frame *frame, uint32_t now) {
    if (frame->cluster != FIELD_ON_OFF_CLUSTER || frame->size < 3 ||
        (frame->bytes[0] & KIND_MASK) != COMMAND_TO_SERVER) {
        return;
    }
    report_at = 0;
    const uint8_t status = obey(frame, now);
    /* A hub that asks for the default response and gets none takes its command for lost. */
    if (status != SUCCESS || !(frame->bytes[0] & NO_DEFAULT_RESPONSE)) {
        const zcl_frame response = {
            FIELD_ON_OFF_CLUSTER,
            5,
            {FROM_SERVER, frame->bytes[1], DEFAULT_RESPONSE, frame->bytes[2], status}};
        radio_send(&response);
    }
}

void valve_start(void) {
    set_valve(false);
    boot = board_next_boot();
    radio_start(JOIN_MS);
}

void valve_work(void) {
    const uint32_t now = board_seconds();
    zcl_frame frame;
    board_feed_watchdog();
    if (radio_receive(&frame)) {
        take_command(&frame, now);
    }
    if (is_open && now >= closes_at) {
        set_valve(false);
    }
    if (now >= report_at) {
        report_at = now + REPORT_EVERY_S;
        zcl_begin(&frame, FIELD_ON_OFF_CLUSTER, 0, ZCL_BOOLEAN);
        zcl_put(&frame, is_open, 1);
        zcl_send(&frame);
    }
    if (now >= health_at) {
        health_at = now + HEALTH_EVERY_S;
        const zcl_health health = {boot, board_battery_mv(), board_reset_cause(), 0, 0, 0, 0, 0};
        zcl_send_health(&health);
    }
}
