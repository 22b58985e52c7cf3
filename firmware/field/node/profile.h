/* Keeps the sealed state, and so the memory of the day, through a loss of power. Each port has its own way.
 */
#ifndef PROFILE_H
#define PROFILE_H

#include <stdbool.h>

#include "fieldcast.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A save that is cut short leaves the one before. */
void profile_save(const fieldcast_state *state);

/* The newest whole state of this model. After false, `state` holds anything. */
bool profile_load(fieldcast_state *state);

#ifdef __cplusplus
}
#endif

#endif
