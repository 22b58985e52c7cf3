// As much of the Arduino core as the XBee driver uses. The UART reads standard input and drops what is sent.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { LOW, HIGH, OUTPUT };

#define word(high, low) ((high) << 8 | (low))
#define highByte(value) uint8_t((value) >> 8)
#define lowByte(value) uint8_t(value)
#define digitalRead(pin) LOW
#define digitalWrite(pin, level)
#define pinMode(pin, mode)
#define _delay_ms(ms)

struct Uart {
    static bool available() {
        return ungetc(getchar(), stdin) != EOF;
    }
    static int read() {
        return getchar();
    }
    static void begin(uint32_t) {}
    static void write(uint8_t) {}
    static void flush() {}
    static void end() {}
};
static Uart Serial1;
