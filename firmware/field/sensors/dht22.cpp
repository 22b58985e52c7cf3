// A DHT22. Where it fails, a BME280's readings stand, if there is one.
#include <DHT.h>

#include "fieldcast.h"
#include "node/node.h"
#include "pins.h"

void read_dht22(int16_t *counts) {
    static DHT sensor(DHT_PIN, DHT22);
    sensor.begin();
    // Forced, because the library's own clock stands still in sleep, and it would repeat its last reading.
    sensor.read(true);
    // The sensor answers with what it measured when it was last asked, so the first answer is a cadence old.
    delay(2000);
    if (sensor.read(true)) {
        counts[FIELD_TEMPERATURE] = FIELD_COUNT(TEMPERATURE, sensor.readTemperature());
        counts[FIELD_HUMIDITY] = FIELD_COUNT(HUMIDITY, sensor.readHumidity());
    }
}
