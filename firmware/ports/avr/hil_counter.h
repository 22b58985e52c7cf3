#ifndef HIL_COUNTER_H
#define HIL_COUNTER_H

/* Takes over Timer1 and measures what the cycle meter itself costs. */
void hil_counter_calibrate(void);

#endif
