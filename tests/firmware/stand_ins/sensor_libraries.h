// A stand-in: the calls that the adapters make of Adafruit's and SparkFun's libraries.
#include <Arduino.h>
#ifdef __AVR__
#include <Wire.h>
#endif

enum { BME280_ADDRESS, BME280_ADDRESS_ALTERNATE, BME280_REGISTER_CHIPID };
struct Adafruit_BME280 {
    enum sensor_mode { MODE_FORCED };
    enum sensor_sampling { SAMPLING_X1 };
    enum sensor_filter { FILTER_OFF };
    bool begin(uint8_t), takeForcedMeasurement();
    void setSampling(sensor_mode, sensor_sampling, sensor_sampling, sensor_sampling, sensor_filter);
    float readTemperature(), readHumidity(), readPressure();
    uint32_t sensorID();

  protected:
    uint8_t read8(uint8_t);
};

enum { DHT22 };
struct DHT {
    DHT(uint8_t, uint8_t);
    void begin();
    bool read(bool);
    float readTemperature(), readHumidity();
};

enum { WMK_NUM_ANGLES = 16 };
struct SFEWeatherMeterKitCalibrationParams {
    uint16_t vaneADCValues[WMK_NUM_ANGLES];
};
struct SFEWeatherMeterKit {
    SFEWeatherMeterKit(uint8_t, uint8_t, uint8_t);
    SFEWeatherMeterKitCalibrationParams getCalibrationParams();
    void setCalibrationParams(SFEWeatherMeterKitCalibrationParams);
    float getWindDirection();
};
