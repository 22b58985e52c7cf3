/* The chip's timers and watchdog, and how they fare while time passes without instructions. */
#include <simavr/avr_ioport.h>
#include <simavr/avr_timer.h>
#include <simavr/avr_watchdog.h>
#include <simavr/sim_core.h>

#define NEVER UINT64_MAX

/* The ATmega328P and ATmega2560 have these registers at the same addresses. */
enum { TIFR0 = 0x35, TIFR1, TIFR5 = 0x3A, EIMSK = 0x3D, TCNT0 = 0x46, SMCR = 0x53, MCUSR, RAMPZ = 0x5B };
enum { WDTCSR = 0x60, PCICR = 0x68, TIMSK0 = 0x6E, ADCSRA = 0x7A };
enum { WDE = 0x08, WDIE = 0x40, ADSC = 0x40, ADEN = 0x80, SLEEP_ENABLE = 1 };
enum { MOST_TIMERS = 6, MOST_PORTS = 11 };

/* What need not be run while time passes. */
enum {
    SPARE_TICK = 1,     /* Timer0's interrupt, whose work the caller does. */
    SPARE_MASKED = 2,   /* All timers' interrupts, which the firmware has turned off. */
    SPARE_WATCHDOG = 4, /* The firmware keeps resetting it. */
    SPARE_CLOCKED = 8,  /* All that a sleep deeper than idle stops. */
};

static avr_timer_t *timers[MOST_TIMERS], *timer0;
static avr_ioport_t *ports[MOST_PORTS];
static int timer_count, port_count;
static avr_watchdog_t *watchdog;
static line console;

static void find_peripherals(void) {
    for (avr_io_t *io = avr->io_port; io != NULL; io = io->next) {
        if (strcmp(io->kind, "timer") == 0) {
            avr_timer_t *const timer = timers[timer_count++] = (avr_timer_t *)io;
            timer0 = timer->name == '0' ? timer : timer0;
        } else if (strcmp(io->kind, "port") == 0) {
            ports[port_count++] = (avr_ioport_t *)io;
        } else if (strcmp(io->kind, "watchdog") == 0) {
            watchdog = (avr_watchdog_t *)io;
        }
    }
    attach(&console, '0');
}

static uint16_t word_at(const uint8_t *memory, uint32_t address) {
    return (uint16_t)(memory[address] | memory[address + 1] << 8);
}

static uint16_t stack_pointer(void) {
    return word_at(avr->data, R_SPL);
}

static uint64_t least(uint64_t one, uint64_t other) {
    return one < other ? one : other;
}

static int sleep_mode(void) {
    return avr->data[SMCR] >> 1 & 7;
}

static bool is_stopped(avr_timer_t *timer, int spared) {
    const bool keeps_own_crystal = sleep_mode() % 2 == 1 && avr_regbit_get(avr, timer->as2);
    return spared & SPARE_CLOCKED && !keeps_own_crystal;
}

static bool is_silent(avr_timer_t *timer, int spared) {
    for (int index = 0; index < AVR_TIMER_COMP_COUNT; index++) {
        if (timer->mode.kind == avr_timer_wgm_ctc &&
            avr_regbit_get(avr, timer->comp[index].com) == avr_timer_com_toggle) {
            return false;
        }
    }
    return !avr->data[timer->overflow.enable.reg] || spared & SPARE_MASKED ||
           (timer == timer0 && spared & SPARE_TICK);
}

static avr_timer_t *timer_of(const avr_cycle_timer_slot_t *slot) {
    for (int index = 0; index < timer_count; index++) {
        if (slot->param == timers[index]) {
            return timers[index];
        }
    }
    return NULL;
}

static bool is_spared(const avr_cycle_timer_slot_t *slot, int spared) {
    avr_timer_t *const timer = timer_of(slot);
    if (timer != NULL) {
        return is_stopped(timer, spared) || is_silent(timer, spared);
    }
    return (slot->param == watchdog && spared & SPARE_WATCHDOG) ||
           (slot->param == console.uart && spared & SPARE_CLOCKED);
}

static uint64_t next_event(int spared) {
    for (const avr_cycle_timer_slot_t *slot = avr->cycle_timers.timer; slot != NULL; slot = slot->next) {
        if (!is_spared(slot, spared)) {
            return slot->when;
        }
    }
    return NEVER;
}

/* A running timer moves by whole periods, and so keeps its phase. */
static uint64_t timer_shift(avr_timer_t *timer, uint64_t cycles, int spared) {
    return is_stopped(timer, spared) || !timer->tov_cycles ? cycles : cycles - cycles % timer->tov_cycles;
}

/* No further than next_event(spared). */
static void pass_time(uint64_t cycles, int spared) {
    avr_cycle_timer_slot_t *sorted = NULL, *next;
    for (avr_cycle_timer_slot_t *slot = avr->cycle_timers.timer; slot != NULL; slot = next) {
        next = slot->next;
        if (is_spared(slot, spared)) {
            avr_timer_t *const timer = timer_of(slot);
            slot->when += timer ? timer_shift(timer, cycles, spared) : cycles;
        }
        avr_cycle_timer_slot_t **place = &sorted;
        while (*place != NULL && (*place)->when <= slot->when) {
            place = &(*place)->next;
        }
        slot->next = *place;
        *place = slot;
    }
    avr->cycle_timers.timer = sorted;
    for (int index = 0; index < timer_count; index++) {
        avr_timer_t *const timer = timers[index];
        if (timer->tov_cycles && (is_stopped(timer, spared) || is_silent(timer, spared))) {
            timer->tov_base += timer_shift(timer, cycles, spared);
        }
    }
    avr->cycle += cycles;
}
