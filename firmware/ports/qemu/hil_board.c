/* Start-up, meter and stack bounds of a bare core under QEMU. */
#include <string.h>

#include "hil_core.h"
#include "hil_port.h"

typedef void (*constructor)(void);

/* From memory.ld. */
extern uint8_t hil_data_image[], hil_data_start[], hil_data_end[], hil_bss_end[], hil_stack_floor[];
extern const constructor hil_constructors_start[], hil_constructors_end[];

uint32_t hil_core_ticks[2];
static uint32_t meter_instructions;

/* QEMU's clock advances 2^HIL_ICOUNT_SHIFT ns an instruction. Where that is not exactly one tick, it is over
 * three, so rounding gives the exact count. */
uint32_t hil_port_count(void) {
    const uint32_t ticks = hil_core_ticks[1] - hil_core_ticks[0];
    const uint32_t span = 1u << HIL_ICOUNT_SHIFT;
    const uint32_t rest = (ticks % span * HIL_TICK_NS + span / 2) / span;
    return ticks / span * HIL_TICK_NS + rest - meter_instructions;
}

uint8_t *hil_port_stack_floor(void) {
    return hil_stack_floor;
}

void hil_boot(void) {
    memcpy(hil_data_start, hil_data_image, (size_t)(hil_data_end - hil_data_start));
    memset(hil_data_end, 0, (size_t)(hil_bss_end - hil_data_end));
    hil_line_open();
    for (const constructor *next = hil_constructors_start; next != hil_constructors_end; next++) {
        (*next)();
    }
    hil_port_count_start();
    hil_port_count_stop();
    meter_instructions = hil_port_count();
    hil_serve();
}
