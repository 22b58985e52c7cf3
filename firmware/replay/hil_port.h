/* What the replay app asks of a board. Each folder in ports/ implements it. */
#ifndef HIL_PORT_H
#define HIL_PORT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Waits for the next byte from the host. */
uint8_t hil_port_read(void);

/* Also reports a stack overflow, so it must not rely on the static data next to the stack. It may hold bytes
 * back until the next read. */
void hil_port_write(uint8_t byte);

/* Start and stop must push nothing, or the stack meter would count it. */
void hil_port_count_start(void);
void hil_port_count_stop(void);

/* Cycles or instructions between the last start and stop, without the meter's own. */
uint32_t hil_port_count(void);

/* The lowest address that the stack may use, aligned as an int. */
uint8_t *hil_port_stack_floor(void);

/* One past the first byte that a call from the calling function would push. */
uint8_t *hil_port_stack_top(void);

/* The app itself: the port calls it once the board is set up. It never returns. */
void hil_serve(void);

#ifdef __cplusplus
}
#endif

#endif
