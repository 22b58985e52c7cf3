#ifndef ESP32_PORT_H
#define ESP32_PORT_H

void start_watchdog();

// The Zigbee stack cannot be stopped: once it runs, only deep sleep or a reset ends it.
bool radio_is_running();

#endif
