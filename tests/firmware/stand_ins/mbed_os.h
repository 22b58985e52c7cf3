// A stand-in: the threads of Mbed OS, and the Cortex-M4's cycle counter.
#include <stdint.h>

enum { CoreDebug_DEMCR_TRCENA_Msk, DWT_CTRL_CYCCNTENA_Msk };
enum osPriority { osPriorityNormal };

extern struct CoreDebug_Type {
    volatile uint32_t DEMCR;
} *CoreDebug;
extern struct DWT_Type {
    volatile uint32_t CTRL, CYCCNT;
} *DWT;

namespace rtos {
struct Thread {
    Thread(osPriority, uint32_t, unsigned char *);
    int start(void (*)()), join();
};
} // namespace rtos
