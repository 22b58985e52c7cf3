// The vane of the SparkFun weather meter kit. The port counts the kit's two switches, because the library
// times them with a clock that stands still in sleep.
#include <SparkFun_Weather_Meter_Kit_Arduino_Library.h>

#include "fieldcast.h"
#include "node/node.h"
#include "pins.h"

void read_vane(int16_t *counts) {
    static SFEWeatherMeterKit kit(VANE_PIN, WIND_PIN, RAIN_PIN);
    counts[FIELD_WIND_DIRECTION] = FIELD_COUNT(WIND_DIRECTION, kit.getWindDirection());
}
