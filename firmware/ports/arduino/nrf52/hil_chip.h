// nRF52840 under Mbed OS. The app gets a thread of its own, whose stack has known bounds.
#include <mbed.h>

alignas(8) static uint8_t hil_chip_stack[HIL_STACK_BYTES];

static inline void hil_chip_begin() {
    CoreDebug->DEMCR |= CoreDebug_DEMCR_TRCENA_Msk;
    DWT->CTRL |= DWT_CTRL_CYCCNTENA_Msk;
}

static inline __attribute__((always_inline)) uint32_t hil_chip_cycles() {
    return DWT->CYCCNT;
}

// The kernel keeps a check word at the bottom.
uint8_t *hil_port_stack_floor() {
    return hil_chip_stack + 8;
}

void loop() {
    rtos::Thread thread(osPriorityNormal, sizeof hil_chip_stack, hil_chip_stack);
    thread.start(hil_serve);
    thread.join();
}
