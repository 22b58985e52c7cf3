// The vane of the SparkFun weather meter kit. The port counts the kit's two switches, because the library
// times them with a clock that stands still in sleep.
#include <SparkFun_Weather_Meter_Kit_Arduino_Library.h>

#include "fieldcast.h"
#include "node/node.h"
#include "pins.h"

namespace {

// The library's own tables fit only SparkFun's shield and the first ESP32's converter.
constexpr float PULL_UP_OHMS = 10000;
constexpr float VANE_OHMS[WMK_NUM_ANGLES] = {33000, 6570, 8200,  891,   1000,   688,   2200,  1410,
                                             3900,  3140, 16000, 14120, 120000, 42120, 64900, 21880};
// Shares of the supply. The vane gives 0.064 to 0.923, and the library would name a direction for any.
constexpr float SHORTED = 0.03f, OPEN = 0.96f;

float share_of_supply() {
#if defined(ESP32)
    return analogReadMilliVolts(VANE_PIN) / 3300.0f; // Its converter's full scale is not the supply.
#else
    return analogRead(VANE_PIN) / 1024.0f;
#endif
}

} // namespace

void read_vane(int16_t *counts) {
    static SFEWeatherMeterKit kit(VANE_PIN, WIND_PIN, RAIN_PIN);
    // Left on, the pull-up would draw many times what the sleeping node does.
    pinMode(VANE_SUPPLY_PIN, OUTPUT);
    digitalWrite(VANE_SUPPLY_PIN, HIGH);
    delay(2);
    const float share = share_of_supply();
    const float supply_counts = analogRead(VANE_PIN) / share;
    if (share > SHORTED && share < OPEN) {
        SFEWeatherMeterKitCalibrationParams calibration = kit.getCalibrationParams();
        for (uint8_t angle = 0; angle < WMK_NUM_ANGLES; angle++) {
            calibration.vaneADCValues[angle] =
                supply_counts * VANE_OHMS[angle] / (VANE_OHMS[angle] + PULL_UP_OHMS) + 0.5f;
        }
        kit.setCalibrationParams(calibration);
        counts[FIELD_WIND_DIRECTION] = FIELD_COUNT(WIND_DIRECTION, kit.getWindDirection());
    }
    digitalWrite(VANE_SUPPLY_PIN, LOW);
}
