/* Gives hil_port_read and hil_port_write to a port whose line is faster in blocks. It implements these. */
#ifndef HIL_BLOCKS_H
#define HIL_BLOCKS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each waits until it has moved at least one byte, and returns how many. */
uint32_t hil_block_receive(uint8_t *bytes, uint32_t capacity);
uint32_t hil_block_send(const uint8_t *bytes, uint32_t length);

#ifdef __cplusplus
}
#endif

#endif
