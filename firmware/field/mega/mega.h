#ifndef MEGA_H
#define MEGA_H

void mega_start();

#endif
