#ifndef PINS_H
#define PINS_H

#define DHT_PIN 6
#define XBEE_SLEEP_PIN 7
#define XBEE_CTS_PIN 8
#define VANE_SUPPLY_PIN 9
#define VALVE_PIN 22
#define BATTERY_PIN A0 /* Through a divider that halves the voltage. */
#define VANE_PIN A1
/* These two are pin-change inputs, which wake the chip from power-down. */
#define WIND_PIN 10
#define RAIN_PIN 11

#endif
