// A BME280 on I2C, at either of its addresses. In forced mode it sleeps between readings.
#include <Adafruit_BME280.h>

#include "fieldcast.h"
#include "node/node.h"

namespace {

// The library ignores errors on the bus, and would make a reading of bytes that never came.
struct Bme280 : Adafruit_BME280 {
    bool answers() {
        return read8(BME280_REGISTER_CHIPID) == sensorID();
    }
};

} // namespace

void read_bme280(int16_t *counts) {
    static Bme280 sensor;
#if defined(__AVR__)
    Wire.setWireTimeout(25000, true); // By default, this core waits on a stuck bus for ever.
#endif
    // Each time, so that a sensor that lost power is set up again.
    if (!sensor.begin(BME280_ADDRESS) && !sensor.begin(BME280_ADDRESS_ALTERNATE)) {
        return;
    }
    const auto once = Adafruit_BME280::SAMPLING_X1;
    sensor.setSampling(Adafruit_BME280::MODE_FORCED, once, once, once, Adafruit_BME280::FILTER_OFF);
    if (!sensor.takeForcedMeasurement()) {
        return;
    }
    const float celsius = sensor.readTemperature(), percent = sensor.readHumidity();
    const float pascals = sensor.readPressure(); // 0 if the calibration was misread.
    if (pascals > 0 && sensor.answers()) {
        counts[FIELD_TEMPERATURE] = FIELD_COUNT(TEMPERATURE, celsius);
        counts[FIELD_HUMIDITY] = FIELD_COUNT(HUMIDITY, percent);
        counts[FIELD_PRESSURE] = FIELD_COUNT(PRESSURE, pascals / 100);
    }
}
