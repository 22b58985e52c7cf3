/* What the QEMU port and a core's hil_core.S ask of each other. The core also gives hil_port_count_start,
 * hil_port_count_stop and hil_port_stack_top. */
#ifndef HIL_CORE_H
#define HIL_CORE_H

#include <stdint.h>

/* A semihosting call, by which QEMU acts for the firmware. */
int32_t hil_core_call(uint32_t operation, uintptr_t first, uintptr_t second, uintptr_t third);

/* The counter's readings at the last hil_port_count_start and hil_port_count_stop. */
extern uint32_t hil_core_ticks[2];

/* The core's reset code jumps here once it has a stack and a running counter. */
void hil_boot(void);

void hil_line_open(void);

/* Ends QEMU, which the host sees as a lost port. Every exception leads here. */
void hil_exit(void);

#endif
