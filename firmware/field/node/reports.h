/* The frames of a sensor node. */
#ifndef REPORTS_H
#define REPORTS_H

#include "outbox.h"

void report_descriptions(void);
void report_reading(const outbox_reading *reading, uint32_t age_s);
void report_standard(const outbox_reading *reading);
/* `hourly` adds what goes only once an hour, such as the hours of the next day. */
void report_forecasts(const outbox_reading *reading, const fieldcast_forecast *forecast, bool hourly);

/* True if a receipt for the reading has come in; `time` is then the present, on the model's clock. */
bool take_receipt(const outbox_reading *reading, uint32_t *time);

#endif
