/* Plays readings through emulated sensors into an AVR image, and writes down what it does.
 *
 *     simavr_simulator MCU CLOCK_HZ IMAGE.hex < PLAN
 *
 * The plan is int64s: whether to skip time, the most seconds of CPU, the ends of the code and of the
 * variables, the address of malloc's __brkval, the last cycle and the number of parts; for each part its
 * kind, the length of its wiring, the wiring and the number of its inputs; then for each reading its cycle
 * and all the inputs.
 *
 * Each line of the output is a word, a cycle, and more:
 *     pin PORT BIT LEVEL | line HEX | progress 0 | slow ESTIMATED_SECONDS
 *     watchdog | restart | hang | stack | memory | jump | asleep, each with the address in the code
 *     end STACK ROOM CYCLES_AWAKE READS...
 */
#include <inttypes.h>
#include <time.h>

#include "simavr_chip.h"

#include "parts/parts.h"

#include "simulator/peripherals.h"

#include "simulator/record.h"

#include "simulator/trial.h"

#include "simulator/arduino_clock.h"
#include "simulator/skip.h"

enum { MOST_PARTS = 64, MOST_NUMBERS = 256, MOST_RESETS = 100, SUPPLY_MV = 5000 };
enum { SHORTEST_PAUSE = 200, LONGEST_PAUSE = 1 << 18, WORK_PER_LOOK = 1 << 20, PACE_WINDOW_S = 3 };
enum { OP_OUT_MASK = 0xFE0F, OP_OUT_SPL = 0xBE0D, ADC_SLEEP = 1, KIND_REED_SWITCH = 3 };

static part *parts[MOST_PARTS];
static int part_count, input_counts[MOST_PARTS], resets;
static bool skipping, stopped;
static uint64_t limit_s, last_cycle, work;
static uint16_t heap_pointer, lowest_stack;
static avr_run_t usual_run;

static int64_t read_or(int64_t otherwise) {
    int64_t number;
    return fread(&number, sizeof number, 1, stdin) == 1 ? number : otherwise;
}

static const int32_t *read_numbers(int64_t count) {
    static int32_t numbers[MOST_NUMBERS];
    for (int index = 0; index < count && index < MOST_NUMBERS; index++) {
        numbers[index] = (int32_t)read_or(0);
    }
    return numbers;
}

static void read_plan(void) {
    skipping = read_or(0);
    limit_s = read_or(0);
    code_end = least(read_or(0), avr->flashend - 3);
    variables_end = least(read_or(0), avr->ramend);
    variables_end = variables_end > avr->ioend ? variables_end : avr->ioend + 1u;
    heap_pointer = read_or(0);
    last_cycle = read_or(0);
    part_count = read_or(0);
    if (part_count > MOST_PARTS) {
        fprintf(stderr, "a board takes at most %d sensors\n", MOST_PARTS);
        exit(EXIT_FAILURE);
    }
    for (int index = 0; index < part_count; index++) {
        const int kind = read_or(0);
        pulses_wired |= kind == KIND_REED_SWITCH;
        parts[index] = part_attach(avr, kind, read_numbers(read_or(0)));
        input_counts[index] = read_or(0);
    }
}

static void stop(const char *why) {
    record(why, avr->pc);
    stopped = true;
}

static void note_reset(const char *why, avr_flashaddr_t address) {
    record_line();
    if (resets++ < MOST_RESETS) {
        record(why, address);
    }
}

/* Judges by the latest pace, so that a firmware which turns busy late is also refused soon. */
static void look_at_pace(void) {
    static double window_began;
    static uint64_t window_cycle;
    const double now = (double)clock() / CLOCKS_PER_SEC;
    work = 0;
    record("progress", 0);
    if (now - window_began >= PACE_WINDOW_S) {
        const double windows_left =
            (double)(last_cycle - least(avr->cycle, last_cycle)) / (avr->cycle - window_cycle + 1);
        const double estimate = now + (now - window_began) * windows_left;
        if (estimate > limit_s) {
            record("slow", estimate);
            exit(EXIT_SUCCESS);
        }
        window_began = now;
        window_cycle = avr->cycle;
    }
    fflush(stdout);
}

static void check_stack(void) {
    /* A function moves the pointer's high byte first, and its low byte one or two instructions later. */
    if ((word_at(avr->flash, avr->pc) & OP_OUT_MASK) == OP_OUT_SPL ||
        (word_at(avr->flash, avr->pc + 2) & OP_OUT_MASK) == OP_OUT_SPL) {
        return;
    }
    lowest_stack = stack_pointer();
    const uint32_t heap_end = heap_pointer ? word_at(avr->data, heap_pointer) : 0;
    /* Before the start-up code has cleared it, __brkval points anywhere. */
    if (lowest_stack + 1u < variables_end || (heap_end <= avr->ramend && lowest_stack + 1u < heap_end)) {
        stop("stack");
    }
}

static void run_timers(void) {
    /* A chip resets when its watchdog's interrupt goes unserved; simavr would raise it for ever. */
    if (watchdog->watchdog.pending && avr->data[WDTCSR] & WDE && !avr->sreg[S_I]) {
        avr->data[WDTCSR] &= (uint8_t)~WDIE;
    }
    avr_cycle_timer_process(avr);
    if (avr->run != usual_run) {
        note_reset("watchdog", avr->pc);
        restart(false);
        /* The bootloader turns the watchdog off before it starts the firmware. */
        avr->data[MCUSR] = avr->data[WDTCSR] = 0;
        record_pins();
    }
}

static void serve_interrupts(void) {
    /* simavr turns the watchdog's interrupt off as it serves it; a chip does so only if a reset is to follow.
     */
    const bool keeps_interrupt = (avr->data[WDTCSR] & (WDIE | WDE)) == WDIE;
    avr_service_interrupts(avr);
    avr->data[WDTCSR] |= keeps_interrupt ? WDIE : 0;
}

static void begin_sleep(void) {
    /* Even with interrupts off, one that is pending ends an idle sleep. */
    if (!(avr->data[SMCR] & SLEEP_ENABLE) || (sleep_mode() == 0 && avr_has_pending_interrupts(avr))) {
        avr->state = cpu_Running;
    } else if (sleep_mode() == ADC_SLEEP && avr->data[ADCSRA] & ADEN) {
        const int index = AVR_DATA_TO_IO(ADCSRA);
        avr->io[index].w.c(avr, ADCSRA, avr->data[ADCSRA] | ADSC, avr->io[index].w.param);
    }
}

static void sleep_until(uint64_t until) {
    const int spared = sleep_mode() != 0 ? SPARE_CLOCKED : 0;
    const uint64_t event = next_event(spared), wake = least(event, until);
    if (event == NEVER && !pins_can_interrupt()) {
        stop("asleep");
    } else if (wake > avr->cycle) {
        asleep_cycles += wake - avr->cycle;
        pass_time(wake - avr->cycle, spared);
    }
}

static void step(void) {
    const avr_flashaddr_t from = avr->pc, to = avr_run_one(avr);
    if (avr->state == cpu_Crashed) {
        stop("memory");
        return;
    }
    avr->pc = to;
    if (to >= code_end) {
        stop("jump");
    } else if (stack_pointer() < lowest_stack) {
        check_stack();
    } else if (to == 0) {
        note_reset("restart", from);
    } else if (avr->state == cpu_Sleeping) {
        begin_sleep();
    }
}

/* Returns the instructions to run before the next try: more after each failure, so that trials stay cheap. */
static uint64_t try_skipping(uint64_t until) {
    static uint64_t pause;
    trial_steps = 0;
    const outcome result = skip_waiting(until);
    work += trial_steps;
    if (result == HUNG) {
        stop("hang");
    }
    pause = result == SKIPPED ? 0 : least(pause + pause / 4 + trial_steps, LONGEST_PAUSE);
    return SHORTEST_PAUSE + pause;
}

static void run_until(uint64_t until) {
    static uint64_t until_try = SHORTEST_PAUSE;
    while (avr->cycle < until && !stopped) {
        if (avr->state == cpu_Sleeping) {
            sleep_until(until);
        } else if (skipping && until_try == 0 && avr->interrupt_state == 0) {
            until_try = try_skipping(until);
        } else {
            until_try -= until_try > 0;
            step();
        }
        if (avr->cycle_timers.timer != NULL && avr->cycle_timers.timer->when <= avr->cycle) {
            run_timers();
        }
        if (avr->interrupt_state) {
            serve_interrupts();
        }
        if (++work >= WORK_PER_LOOK) {
            look_at_pace();
        }
    }
}

int main(int count, char **arguments) {
    create_chip(count, arguments);
    avr->vcc = avr->avcc = avr->aref = SUPPLY_MV;
    usual_run = avr->run;
    lowest_stack = avr->ramend;
    find_peripherals();
    load_image(arguments[3]);
    restart(true);
    read_plan();
    start_recording();
    find_arduino_clock();

    for (int64_t reading; !stopped && (reading = read_or(-1)) >= 0;) {
        run_until(reading);
        for (int index = 0; index < part_count; index++) {
            part_set(parts[index], read_numbers(input_counts[index]));
        }
    }
    run_until(last_cycle);
    record_line();
    printf("end %" PRIu64 " %u %u %" PRIu64, avr->cycle, avr->ramend - lowest_stack,
           avr->ramend + 1u - variables_end, avr->cycle - asleep_cycles);
    for (int index = 0; index < part_count; index++) {
        printf(" %" PRIu64, part_reads(parts[index]));
    }
    printf("\n");
    return EXIT_SUCCESS;
}
