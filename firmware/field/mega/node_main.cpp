// The sensor node on the Mega. It sleeps in power-down, and keeps time there by the watchdog's oscillator.
#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "board.h"
#include "hil_binding.h" // Stops the build if the library is another model.
#include "node/node.h"
#include "node/switches.h"

namespace {

constexpr uint8_t MEASURED_PERIOD = WDTO_30MS, LONGEST_PERIOD = WDTO_8S;
constexpr uint32_t SECOND_US = 1000000;

RETAINED uint32_t seconds, seconds_inverted, spare_us;
uint32_t counted_to_ms;
volatile bool period_over;

void advance(uint32_t microseconds) {
    spare_us += microseconds;
    seconds += spare_us / SECOND_US;
    seconds_inverted = ~seconds;
    spare_us %= SECOND_US;
}

// The first time-out interrupts. If that is not served, the second resets the chip.
void start_period(uint8_t period) {
    const uint8_t control = _BV(WDIE) | _BV(WDE) | (period & 8 ? _BV(WDP3) : 0) | (period & 7);
    cli();
    period_over = false;
    wdt_reset();
    // The second write must follow within four cycles.
    asm volatile("sts %0, %1\n sts %0, %2"
                 :
                 : "n"(_SFR_MEM_ADDR(WDTCSR)), "r"(uint8_t(_BV(WDCE) | _BV(WDE))), "r"(control));
    wdt_reset(); // simavr takes the new period only from here.
    sei();
}

void sleep_through_period() {
    set_sleep_mode(SLEEP_MODE_PWR_DOWN);
    while (!period_over) {
        hand_over_closures();
        cli();
        sleep_enable();
        if (!period_over) {
            sei(); // The next instruction still runs first, so no wake-up is missed.
            sleep_cpu();
        }
        sei();
        sleep_disable();
    }
}

// That oscillator is a tenth off and drifts with temperature, so each sleep first times it on the crystal.
uint32_t measure_period_us() {
    start_period(MEASURED_PERIOD);
    const uint32_t started = micros();
    while (!period_over) {
        board_idle();
    }
    return micros() - started;
}

void sleep_until(uint32_t due) {
    const uint32_t period_us = measure_period_us();
    const uint8_t timer = TCCR0B;
    board_seconds();
    TCCR0B = 0;
    ADCSRA &= ~_BV(ADEN);
    while (seconds < due) {
        const uint32_t left_us = min(due - seconds, 20UL) * SECOND_US - spare_us;
        uint8_t period = LONGEST_PERIOD;
        while (period > MEASURED_PERIOD && period_us << (period - MEASURED_PERIOD) > left_us) {
            period--;
        }
        start_period(period);
        sleep_through_period();
        advance(period_us << (period - MEASURED_PERIOD));
    }
    ADCSRA |= _BV(ADEN);
    TCCR0B = timer;
    wdt_enable(WDTO_8S);
    wdt_reset();
}

} // namespace

ISR(WDT_vect) {
    period_over = true;
}

#if FIELD_PULSES
ISR(PCINT0_vect) {
    _delay_us(BOUNCE_US);
    look_at_switches();
}
#endif

uint32_t board_seconds() {
    const uint32_t now_ms = millis();
    advance(1000 * (now_ms - counted_to_ms));
    counted_to_ms = now_ms;
    return seconds;
}

void setup() {
    board_start();
    if (seconds_inverted != ~seconds || spare_us >= SECOND_US) {
        seconds = spare_us = 0;
    }
#if FIELD_PULSES
    pinMode(WIND_PIN, INPUT_PULLUP);
    pinMode(RAIN_PIN, INPUT_PULLUP);
    PCMSK0 = _BV(digitalPinToPCMSKbit(WIND_PIN)) | _BV(digitalPinToPCMSKbit(RAIN_PIN));
    PCICR |= _BV(PCIE0);
#endif
    node_start(true);
}

void loop() {
    sleep_until(node_work());
}
