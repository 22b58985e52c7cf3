/* What a port gives the node and the valve, beside the radio of zcl.h. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Memory that outlasts sleep and resets, and holds anything after a loss of power. */
#if defined(ESP32)
#include <esp_attr.h>
#include <soc/soc.h>
#define RETAINED RTC_NOINIT_ATTR
/* The H2 has only 4 KB of it. A kilobyte is left to ESP-IDF and the node's counters. */
#define RETAINED_BYTES (SOC_RTC_DATA_HIGH - SOC_RTC_DATA_LOW - 1024u)
#else
#define RETAINED __attribute__((section(".noinit")))
#define RETAINED_BYTES 8192u
#endif

void board_start(void);         /* Call it first. It starts the watchdog. */
uint32_t board_seconds(void);   /* Since power came on, through sleep and resets. */
uint32_t board_millis(void);    /* While awake. */
uint16_t board_next_boot(void); /* Counts on through a loss of power. */
uint8_t board_reset_cause(void);
uint16_t board_battery_mv(void);
void board_feed_watchdog(void);
void board_idle(void); /* Until the next tick, or until the radio has something. */
void board_set_valve(bool open);

#ifdef __cplusplus
}
#endif

#endif
