// A BME280 on I2C, at either of its addresses. In forced mode it sleeps between readings.
#include <Adafruit_BME280.h>

#include "fieldcast.h"
#include "node/node.h"

void read_bme280(int16_t *counts) {
    static Adafruit_BME280 sensor;
    // Each time, so that a sensor that lost power is set up again.
    if (!sensor.begin(BME280_ADDRESS) && !sensor.begin(BME280_ADDRESS_ALTERNATE)) {
        return;
    }
    const auto once = Adafruit_BME280::SAMPLING_X1;
    sensor.setSampling(Adafruit_BME280::MODE_FORCED, once, once, once, Adafruit_BME280::FILTER_OFF);
    if (sensor.takeForcedMeasurement()) {
        counts[FIELD_TEMPERATURE] = FIELD_COUNT(TEMPERATURE, sensor.readTemperature());
        counts[FIELD_HUMIDITY] = FIELD_COUNT(HUMIDITY, sensor.readHumidity());
        counts[FIELD_PRESSURE] = FIELD_COUNT(PRESSURE, sensor.readPressure() / 100);
    }
}
