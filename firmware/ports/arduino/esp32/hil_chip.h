// ESP32-C6 and ESP32-H2, which have no mcycle register. The app runs in the core's loop task.
#include <esp_cpu.h>

SET_LOOP_TASK_STACK_SIZE(HIL_STACK_BYTES)

static inline void hil_chip_begin() {
    Serial.setRxBufferSize(4096);
}

static inline __attribute__((always_inline)) uint32_t hil_chip_cycles() {
    return esp_cpu_get_cycle_count();
}

// A watchpoint guards the first aligned 32 bytes of a task's stack.
uint8_t *hil_port_stack_floor() {
    return pxTaskGetStackStart(nullptr) + 64;
}

void loop() {
    hil_serve();
}
