/* The stack meter: free stack holds a known byte, and the lowest changed one marks the peak. */
#ifndef HIL_STACK_H
#define HIL_STACK_H

#include <stdbool.h>
#include <stdint.h>

/* Paints the free stack from `from` up to this call's own frame. */
void hil_stack_paint(uint8_t *from);

/* The lowest address written since it was painted. */
uint8_t *hil_stack_low_water(void);

/* Whether the stack has reached the guard bytes just above the static data. */
bool hil_stack_overflowed(void);

#endif
