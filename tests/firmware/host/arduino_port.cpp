// An Arduino core under the replay app's port. Its "app" prints what the meter counts, then echoes its input.
#include <Arduino.h>
#include <stdio.h>
#include <stdlib.h>

#include "hil_port.h"

void setup(), loop();
Uart Serial;
EspClass ESP;
static uint32_t cycles = UINT32_MAX - 2000; // It wraps while the app counts.

// Each look costs 7 cycles, and an interrupt lengthens the first trial of the calibration.
uint32_t EspClass::getCycleCount() {
    static int looks;
    return cycles += ++looks == 2 ? 500 : 7;
}

// Claims more than the port's buffer holds.
int Uart::available() {
    return 4096;
}

size_t Uart::readBytes(char *bytes, size_t size) {
    const size_t got = fread(bytes, 1, size, stdin);
    if (!got) {
        exit(0);
    }
    return got;
}

// clang-format off
size_t Uart::write(const uint8_t *bytes, size_t size) { return fwrite(bytes, 1, size, stdout); }
size_t Uart::setRxBufferSize(size_t size) { return size; }
void Uart::begin(unsigned long) {}
void Uart::flush() {}
void delay(uint32_t) {}
uint8_t *pxTaskGetStackStart(void *) { return nullptr; }
// clang-format on

void hil_serve() {
    hil_port_count_start();
    cycles += 12345;
    hil_port_count_stop();
    printf("%u\n", hil_port_count());
    for (;;) {
        hil_port_write(hil_port_read());
    }
}

int main() {
    setup();
    loop();
}
