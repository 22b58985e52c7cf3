/* A stand-in: the calls that the firmware makes of a 32-bit Arduino core. */
#pragma once
#include <stdint.h>
#include <string.h>

#ifdef ESP32
#include "esp_idf.h"
#define SET_LOOP_TASK_STACK_SIZE(bytes) static_assert((bytes) > 0);
#endif

enum { LOW, HIGH, OUTPUT, INPUT_PULLUP };

unsigned long millis(void), micros(void);
void delay(uint32_t), delayMicroseconds(uint32_t), pinMode(uint8_t, uint8_t), digitalWrite(uint8_t, uint8_t);
int digitalRead(uint8_t);
uint16_t analogRead(uint8_t);
uint32_t analogReadMilliVolts(uint8_t);

#ifdef __cplusplus
extern struct Uart {
    void begin(unsigned long), end(), flush(), setTimeout(unsigned long);
    int available();
    size_t setRxBufferSize(size_t), readBytes(char *, size_t), write(uint8_t), write(const uint8_t *, size_t);
} Serial;
extern struct EspClass {
    uint32_t getCycleCount();
} ESP;
#endif
