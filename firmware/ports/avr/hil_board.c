/* Start-up, serial line and stack bounds of the Uno and Mega, under the Arduino core.
 *
 * The UART is polled instead of going through Serial. The host only speaks in its turn, so nothing needs a
 * ring buffer, and no interrupt disturbs the meters.
 */
#include <Arduino.h>
#include <avr/sleep.h>

#include "hil_counter.h"
#include "hil_port.h"

#ifndef USART0_RX_vect
#define USART0_RX_vect USART_RX_vect
#endif

#ifdef __AVR_3_BYTE_PC__
#define RETURN_ADDRESS_BYTES 3
#else
#define RETURN_ADDRESS_BYTES 2
#endif

extern uint8_t __heap_start;

/* Only wakes the core. */
ISR(USART0_RX_vect) {
    UCSR0B &= (uint8_t)~_BV(RXCIE0);
}

uint8_t hil_port_read(void) {
    while (bit_is_clear(UCSR0A, RXC0)) {
        cli();
        UCSR0B |= _BV(RXCIE0);
        if (bit_is_clear(UCSR0A, RXC0)) {
            sei(); /* Takes effect after the next instruction, so the wake-up cannot come too early. */
            sleep_cpu();
        }
        sei();
    }
    return UDR0;
}

void hil_port_write(uint8_t byte) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = byte;
}

uint8_t *hil_port_stack_floor(void) {
    return &__heap_start;
}

uint8_t *hil_port_stack_top(void) {
    return (uint8_t *)(SP + 1 + RETURN_ADDRESS_BYTES);
}

void setup(void) {
    TIMSK0 = 0; /* The core's millisecond tick would be counted as the model's. */
    TCCR0B = 0;
    UCSR0A = _BV(U2X0);
    UBRR0 = F_CPU / 8 / HIL_BAUD - 1;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0);
    set_sleep_mode(SLEEP_MODE_IDLE);
    sleep_enable();
    hil_counter_calibrate();
}

void loop(void) {
    hil_serve();
}
