#ifndef HIL_LINE_H
#define HIL_LINE_H

void hil_line_open(void);

#endif
