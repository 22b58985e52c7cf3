/* Times one call of a converted model, or of a peer behind the same names, for each row that the host sends.
 */
#include <stdbool.h>
#include <stdint.h>

#include "hil_port.h"

/* Weak, since a library has only some of them. */
bool model_predict(const float *features, float *outputs) __attribute__((weak));
bool model_predict_int16(const int16_t *features, float *outputs) __attribute__((weak));
int model_classify(const float *features) __attribute__((weak));
int model_classify_int16(const int16_t *features) __attribute__((weak));

static union {
    float floats[32];
    int16_t integers[32];
    uint8_t bytes[128];
} row;

static struct {
    uint32_t count;
    int32_t returned;
    float outputs[4];
} answer;

#define TIME(call)                                                                                           \
    hil_port_count_start();                                                                                  \
    returned = call;                                                                                         \
    hil_port_count_stop()

void hil_serve(void) {
    for (;;) {
        for (uint8_t at = 0; at < sizeof answer; at++) {
            hil_port_write(((const uint8_t *)&answer)[at]);
        }
        const uint8_t entry = hil_port_read(), length = hil_port_read();
        for (uint8_t at = 0; at < length; at++) {
            row.bytes[at] = hil_port_read();
        }
        int returned;
        if (entry == 0) {
            TIME(model_predict(row.floats, answer.outputs));
        } else if (entry == 1) {
            TIME(model_predict_int16(row.integers, answer.outputs));
        } else if (entry == 2) {
            TIME(model_classify(row.floats));
        } else {
            TIME(model_classify_int16(row.integers));
        }
        answer.returned = returned;
        answer.count = hil_port_count();
    }
}

#ifdef __AVR__
void setup(void);

int main(void) {
    setup();
    hil_serve();
}
#endif
