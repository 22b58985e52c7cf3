// ESP8266. The app runs on the fixed stack that the core gives to a sketch.
#include <cont.h>

static_assert(CONT_STACKSIZE == HIL_STACK_BYTES, "The board table and the core disagree on the stack");

static inline void hil_chip_begin() {
    Serial.setRxBufferSize(4096);
}

static inline __attribute__((always_inline)) uint32_t hil_chip_cycles() {
    uint32_t cycles;
    __asm__ volatile("rsr %0, ccount" : "=r"(cycles));
    return cycles;
}

uint8_t *hil_port_stack_floor() {
    return reinterpret_cast<uint8_t *>(g_pcont->stack);
}

void loop() {
    hil_serve();
}
