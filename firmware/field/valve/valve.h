/* The valve node. Every opening has a time limit, which it keeps by itself. */
#ifndef VALVE_H
#define VALVE_H

#ifdef __cplusplus
extern "C" {
#endif

void valve_start(void);
void valve_work(void); /* Call it at least once a second, and when the radio has something. */

#ifdef __cplusplus
}
#endif

#endif
