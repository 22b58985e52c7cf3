/* The cycle meter: Timer1 at the core's clock, widened to 32 bits by its overflow interrupt. */
#include "hil_counter.h"

#include <avr/interrupt.h>
#include <avr/io.h>

#include "hil_port.h"

/* Long enough for exactly one overflow. */
#define CALIBRATION_CYCLES 100000UL

static volatile uint16_t overflows;
static uint8_t saved[2];
static uint16_t ticks;
static uint8_t flags_at_stop;
static uint8_t start_stop_cycles, interrupt_cycles;

/* Has one path, so its cost is constant, and saves to static data, so it adds only a return address to the
 * stack that is being measured. */
ISR(TIMER1_OVF_vect, ISR_NAKED) {
    __asm__ volatile("sts %[saved], r24\n\t"
                     "in r24, __SREG__\n\t"
                     "sts %[saved]+1, r24\n\t"
                     "lds r24, %[count]\n\t"
                     "subi r24, 0xFF\n\t"
                     "sts %[count], r24\n\t"
                     "lds r24, %[count]+1\n\t"
                     "sbci r24, 0xFF\n\t"
                     "sts %[count]+1, r24\n\t"
                     "lds r24, %[saved]+1\n\t"
                     "out __SREG__, r24\n\t"
                     "lds r24, %[saved]\n\t"
                     "reti"
                     :
                     : [saved] "i"(saved), [count] "i"(&overflows));
}

/* Never inlined, so that the calibration pays what every other caller pays. */
__attribute__((noinline)) void hil_port_count_start(void) {
    overflows = 0;
    TCCR1B = _BV(CS10);
    TCNT1 = 0;
    TIFR1 = _BV(TOV1);
    TIMSK1 = _BV(TOIE1);
}

__attribute__((noinline)) void hil_port_count_stop(void) {
    cli();
    ticks = TCNT1;
    flags_at_stop = TIFR1;
    TIMSK1 = 0;
    TCCR1B = 0;
    TIFR1 = _BV(TOV1);
    sei();
}

uint32_t hil_port_count(void) {
    const uint16_t served = overflows;
    /* An overflow just before the stop has wrapped the timer without running its interrupt. */
    const uint8_t unserved = (flags_at_stop & _BV(TOV1)) && ticks < 0x8000u;
    const uint32_t elapsed = (uint32_t)(served + unserved) << 16 | ticks;
    return elapsed - start_stop_cycles - (uint32_t)served * interrupt_cycles;
}

/* Measured, not written down: emulators and chips differ in the cost of entering an interrupt. */
void hil_counter_calibrate(void) {
    TCCR1B = 0;
    TCCR1A = 0;
    hil_port_count_start();
    hil_port_count_stop();
    start_stop_cycles = (uint8_t)hil_port_count();
    hil_port_count_start();
    __builtin_avr_delay_cycles(CALIBRATION_CYCLES);
    hil_port_count_stop();
    interrupt_cycles = (uint8_t)(hil_port_count() - CALIBRATION_CYCLES);
}
