// The clusters that a hub finds when it interviews the node or the valve.
#ifndef ENDPOINT_H
#define ENDPOINT_H

#include "zcl.h"

// Only a sensor node's settings list measurements.
#ifdef FIELD_STANDARD
constexpr bool IS_SENSOR_NODE = true;
#else
constexpr bool IS_SENSOR_NODE = false;
#endif

void register_endpoint();

// Keeps the value of a standard report, for a hub that reads it. The stack's lock must be held.
void remember_report(const zcl_frame *frame);

#endif
