/* Builds and reads ZCL frames (docs/internals/radio.md), over whichever radio the port has. */
#ifndef ZCL_H
#define ZCL_H

#include <stdbool.h>
#include <stdint.h>

#include "field_settings.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Only a sensor node's settings list measurements. */
#ifdef FIELD_STANDARD
#define IS_SENSOR_NODE true
#else
#define IS_SENSOR_NODE false
#endif

enum { ZCL_OCTETS = 0x41, ZCL_BOOLEAN = 0x10, ZCL_INT16 = 0x29, ZCL_UINT16 = 0x21 };

typedef struct {
    uint16_t cluster;
    uint8_t size;
    uint8_t bytes[FIELD_MAX_FRAME_BYTES];
} zcl_frame;

typedef struct {
    uint16_t boot, battery_mv;
    uint8_t reset_cause;
    uint32_t model_hash, cadence_s;
    uint16_t waiting, dropped, awake_ms;
} zcl_health;

/* Starts a report of one attribute. In the Fieldcast cluster it is an octet string. */
void zcl_begin(zcl_frame *frame, uint16_t cluster, uint16_t attribute, uint8_t type);
void zcl_put(zcl_frame *frame, uint32_t value, uint8_t bytes);
void zcl_send(zcl_frame *frame);
uint32_t zcl_get(const zcl_frame *frame, uint8_t at, uint8_t bytes);
void zcl_send_health(const zcl_health *health);

/* The radio. Frames go to and come from the coordinator. */
bool radio_start(uint16_t within_ms);
void radio_send(const zcl_frame *frame);
bool radio_receive(zcl_frame *frame); /* Does not wait. */
void radio_stop(void);

#ifdef __cplusplus
}
#endif

#endif
