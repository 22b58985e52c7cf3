// Lights the LED when frost is likely within 12 hours, from a TMP36 on A0.
#include <Arduino.h>
#include <weather.h>

static const uint8_t SENSOR_PIN = A0;
// A missed frost costs more than a false alarm. The gap between the two keeps the LED from flickering.
static const int16_t ALARM_PERCENT = 30, CLEAR_PERCENT = 10;
static const uint32_t CADENCE_MS = WEATHER_CADENCE_S * 1000;

static weather_state state;
static uint32_t seconds; // Counted apart from millis(), which wraps after 49 days.
static uint32_t last_ms;
static bool frost_likely;

static float read_celsius() {
    const float millivolts = analogRead(SENSOR_PIN) * (5000.0f / 1024);
    return (millivolts - 500) / 10;
}

static void forecast() {
    int16_t readings[WEATHER_INPUTS];
    readings[WEATHER_IN_TEMPERATURE] = WEATHER_TEMPERATURE_COUNT(read_celsius());
    weather_forecast out;
    weather_step(&state, seconds, readings, &out);

    // A dead sensor must not pass for a mild night.
    if (out.status[WEATHER_OUT_FROST_CHANCE_72] == WEATHER_INVALID) {
        digitalWrite(LED_BUILTIN, HIGH);
        Serial.println(F("no forecast: check the sensor"));
        return;
    }
    const int16_t chance = out.value[WEATHER_OUT_FROST_CHANCE_72];
    frost_likely = chance >= (frost_likely ? CLEAR_PERCENT : ALARM_PERCENT);
    digitalWrite(LED_BUILTIN, frost_likely);
    Serial.print(WEATHER_TEMPERATURE_VALUE(out.value[WEATHER_OUT_TEMPERATURE_LOW_72]));
    Serial.print(F(" C at the lowest in 12 hours; chance of frost "));
    Serial.print(chance);
    Serial.println(out.status[WEATHER_OUT_FROST_CHANCE_72] == WEATHER_WARMING_UP ? F("% (warming up)")
                                                                                 : F("%"));
}

void setup() {
    Serial.begin(115200);
    pinMode(LED_BUILTIN, OUTPUT);
    weather_init(&state);
    forecast();
}

void loop() {
    if (millis() - last_ms >= CADENCE_MS) {
        last_ms += CADENCE_MS;
        seconds += WEATHER_CADENCE_S;
        forecast();
    }
}
