/* Prints what a reader of the radio makes of standard input, whose first byte chooses the reader. */
#include <stdio.h>

#include "board.h"
#include "node/reports.h"
#include "valve/valve.h"
#include "zcl.h"

uint32_t board_seconds(void) {
    return 0;
}

uint16_t board_next_boot(void) {
    return 0;
}

uint8_t board_reset_cause(void) {
    return 0;
}

uint16_t board_battery_mv(void) {
    return 0;
}

void board_feed_watchdog(void) {}

void board_set_valve(bool open) {
    printf("%d\n", open);
}

static void print_frame(void) {
    zcl_frame frame;
    if (radio_receive(&frame)) {
        printf("%04x", frame.cluster);
        for (uint8_t at = 0; at < frame.size; at++) {
            printf("%02x", frame.bytes[at]);
        }
        puts("");
    }
}

static void print_receipt(void) {
    const outbox_reading reading = {.boot = 7, .sequence = 300};
    uint32_t time;
    if (take_receipt(&reading, &time)) {
        printf("%lu\n", (unsigned long)time);
    }
}

int main(void) {
    void (*const readers[])(void) = {print_frame, print_receipt, valve_work};
    const int reader = getchar();
    while (!feof(stdin)) {
        readers[reader]();
    }
}
