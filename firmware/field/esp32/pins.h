#ifndef PINS_H
#define PINS_H

/* GPIO numbers that both the C6's and the H2's development boards bring out. */
#define DHT_PIN 0
#define BATTERY_PIN 1 /* Through a divider that halves the voltage. */
#define VANE_PIN 2
#define VANE_SUPPLY_PIN 3
#define VALVE_PIN 5
#define WIND_PIN 10
#define RAIN_PIN 11

#endif
