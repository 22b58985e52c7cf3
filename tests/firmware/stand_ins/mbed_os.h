// A stand-in: the threads of Mbed OS.
#include <stdint.h>

enum osPriority { osPriorityNormal };

namespace rtos {
struct Thread {
    Thread(osPriority, uint32_t, unsigned char *);
    int start(void (*)()), join();
};
} // namespace rtos
