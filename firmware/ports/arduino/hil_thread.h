// Runs the app on a stack whose bounds are known, as the stack meter paints all of it.
#include <stddef.h>

static uint8_t *stack_floor;

uint8_t *hil_port_stack_floor() {
    return stack_floor;
}

#if defined(ESP32)
SET_LOOP_TASK_STACK_SIZE(HIL_STACK_BYTES)

void loop() {
    stack_floor = pxTaskGetStackStart(nullptr) + 64; // A watchpoint guards the first aligned 32 bytes.
    hil_serve();
}

#elif defined(ESP8266)
#include <cont.h>

static_assert(CONT_STACKSIZE == HIL_STACK_BYTES, "The board table and the core disagree on the stack");

void loop() {
    stack_floor = reinterpret_cast<uint8_t *>(g_pcont->stack);
    hil_serve();
}

#elif defined(ARDUINO_ARCH_MBED)
#include <mbed.h>

void loop() {
    alignas(8) static uint8_t stack[HIL_STACK_BYTES];
    stack_floor = stack + 8; // The kernel keeps a check word at the bottom.
    rtos::Thread thread(osPriorityNormal, sizeof stack, stack);
    thread.start(hil_serve);
    thread.join();
}

#elif defined(__AVR__)
extern uint8_t __heap_start;

void loop() {
    stack_floor = &__heap_start;
    hil_serve();
}

#else
extern "C" void *sbrk(ptrdiff_t); // Strict C++ hides the declaration in unistd.h.

void loop() {
    const uintptr_t top = reinterpret_cast<uintptr_t>(hil_port_stack_top());
    const uintptr_t heap_end =
        reinterpret_cast<uintptr_t>(sbrk(0)) + 256; // The core may allocate a little more.
    // A stack that is not above the heap is a task's, or has a memory of its own. Its size is unknown.
    const uintptr_t room = top > heap_end ? top - heap_end : 2048;
    stack_floor =
        reinterpret_cast<uint8_t *>((top - (room < HIL_STACK_BYTES ? room : HIL_STACK_BYTES)) & ~7ul);
    hil_serve();
}
#endif
