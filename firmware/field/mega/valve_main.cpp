// The valve node on the Mega. It counts seconds on the crystal, and idles between them.
#include <Arduino.h>
#include <util/atomic.h>

#include "board.h"
#include "valve/valve.h"

static volatile uint32_t seconds;

ISR(TIMER1_COMPA_vect) {
    seconds++;
}

uint32_t board_seconds() {
    uint32_t now;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        now = seconds;
    }
    return now;
}

void setup() {
    board_start();
    TCCR0B = 0;
    TCCR1A = 0;
    TCCR1B = _BV(WGM12) | _BV(CS12) | _BV(CS10);
    OCR1A = F_CPU / 1024 - 1;
    TIMSK1 = _BV(OCIE1A);
    valve_start();
}

void loop() {
    valve_work();
    if (!Serial1.available()) {
        board_idle();
    }
}
