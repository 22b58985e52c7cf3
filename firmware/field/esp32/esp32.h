#ifndef ESP32_PORT_H
#define ESP32_PORT_H

#include "zcl.h"

// The Zigbee stack cannot be stopped: once it runs, only deep sleep or a reset ends it.
bool radio_is_running();

void register_endpoint();

// Keeps the value of a standard report, for a hub that reads it. The stack's lock must be held.
void remember_report(const zcl_frame *frame);

#endif
