// Under emulation: asks the host on the first UART, and gets each channel's count.
#include <Arduino.h>

#include "fieldcast.h"
#include "node/node.h"

void read_replay(int16_t *counts) {
    int16_t answer[FIELD_CHANNELS];
    Serial.begin(500000);
    Serial.setTimeout(100);
    Serial.write('?');
    if (Serial.readBytes(reinterpret_cast<char *>(answer), sizeof answer) == sizeof answer) {
        memcpy(counts, answer, sizeof answer);
    }
    Serial.end();
    if (!FIELD_PULSES && counts[FIELD_RAIN_RATE] > 0) {
        node_add_rain(
            counts[FIELD_RAIN_RATE] * (10000.0f * FIELDCAST_CADENCE_S / 3600 / FIELD_RAIN_RATE_SCALE) + 0.5f);
    }
}
