// What the node and the valve share on the Mega.
#include "board.h"

#include <Arduino.h>
#include <avr/eeprom.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "field_settings.h"
#include "pins.h"

static RETAINED uint8_t reset_flags;
static RETAINED uint32_t power_mark;

// Before anything else, or a watchdog that caused this reset would soon cause another.
__attribute__((naked, used, section(".init3"))) static void note_reset() {
    reset_flags = MCUSR;
    MCUSR = 0;
    wdt_disable();
}

void board_start() {
    wdt_enable(WDTO_8S);
    // The stock bootloader clears the flags. A loss of power still shows in the memory.
    constexpr uint32_t POWERED = 0xF1E1DCA5;
    if (!reset_flags && power_mark != POWERED) {
        reset_flags = _BV(PORF);
    }
    power_mark = POWERED;
    // The Arduino core starts these timers for PWM.
    TCCR1B = TCCR2B = TCCR3B = TCCR4B = TCCR5B = 0;
}

uint16_t board_next_boot() {
    uint16_t *const counter = nullptr; // The first word of the EEPROM.
    const uint16_t boot = eeprom_read_word(counter) + 1;
    eeprom_update_word(counter, boot);
    return boot;
}

uint8_t board_reset_cause() {
    if (reset_flags & _BV(PORF)) {
        return FIELD_POWER_ON;
    }
    if (reset_flags & _BV(BORF)) {
        return FIELD_BROWN_OUT;
    }
    if (reset_flags & _BV(WDRF)) {
        return FIELD_WATCHDOG;
    }
    return reset_flags & _BV(EXTRF) ? FIELD_EXTERNAL : FIELD_UNKNOWN;
}

uint16_t board_battery_mv() {
    return analogRead(BATTERY_PIN) * 10000L / 1023;
}

void board_feed_watchdog() {
    wdt_reset();
}

void board_idle() {
    set_sleep_mode(SLEEP_MODE_IDLE);
    sleep_mode();
}
