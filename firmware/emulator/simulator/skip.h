/* Skips the time that a firmware spends waiting.
 *
 * A waiting loop is one that comes back to the very same state while the clock stands still. Trials with
 * the clock set 1, 2, 4... ticks ahead, then a bisection, find the last tick at which its fingerprint holds.
 * Doubling cannot jump a whole wrap of a sum without first seeing its sign change. The chip leaps to that
 * tick, and meets the deadline itself by running as usual. */
enum { LONGEST_SEARCH = 4096, DELAY_STEP_US = 1000, LAST_KEPT_REGISTER = 17 };

typedef enum { BUSY, SKIPPED, HUNG } outcome;
typedef uint64_t (*probe)(uint64_t amount);

static snapshot waiting;
static unsigned period; /* The instructions in a turn of the loop. */
static uint64_t asleep_cycles;
static bool pulses_wired; /* Some sensor moves a pin unasked. */
/* The registers in which delay() keeps its last micros() and the milliseconds that are left. */
static unsigned delay_start, delay_left;

/* Brent's search for a cycle. The path must have had that period from the first step, or the trial would
 * have done work whose time nobody counts. */
static bool find_loop(void) {
    static avr_flashaddr_t path[LONGEST_SEARCH];
    unsigned saved_at = 0;
    save(&waiting);
    for (unsigned step = 1; step <= LONGEST_SEARCH; step++) {
        path[step - 1] = avr->pc;
        if (!try_step()) {
            return false;
        }
        if (matches(&waiting)) {
            period = step - saved_at;
            return memcmp(path, path + period, saved_at * sizeof *path) == 0;
        }
        if (step == (saved_at ? 2 * saved_at : 64)) {
            saved_at = step;
            save(&waiting);
        }
    }
    return false;
}

static uint64_t fingerprint_of(unsigned steps) {
    return try_steps(steps) ? seen.fingerprint : 0;
}

static uint64_t probe_ticks(uint64_t ticks) {
    restore(&waiting);
    add_ticks(ticks);
    return fingerprint_of(3 * period);
}

/* Whole ticks leave Timer0's counter as it was, so a loop that reads it is also tried at both its ends. */
static bool ignores_phase(void) {
    const uint64_t now = avr->cycle, expected = probe_ticks(0);
    avr->cycle = timer0->tov_base + TICK_CYCLES - 1;
    const uint64_t late = probe_ticks(0);
    avr->cycle = timer0->tov_base;
    const uint64_t early = probe_ticks(1);
    avr->cycle = now;
    return late == expected && early == expected;
}

static uint64_t furthest_alike(probe attempt, uint64_t most) {
    const uint64_t expected = most ? attempt(0) : 0;
    uint64_t alike = 0, unlike = expected ? most + 1 : 1;
    while (alike + 1 < unlike) {
        const uint64_t doubled = least(alike ? 2 * alike : 1, most);
        const uint64_t amount = unlike > most ? doubled : (alike + unlike) / 2;
        *(attempt(amount) == expected ? &alike : &unlike) = amount;
    }
    return alike;
}

/* Enough for delay() to count the one or two milliseconds of a tick, and to wait again. */
static unsigned catch_up_steps(void) {
    return 4 * period + 40;
}

/* delay() never repeats a state. It is known by what a tick does: one number rises by 1000 for each 1 that
 * another falls, and nothing else changes. */
static bool find_delay(void) {
    restore(&waiting);
    add_ticks(1);
    static snapshot before;
    save(&before);
    bool ran = try_steps(catch_up_steps());
    for (unsigned step = 0; ran && step < period && avr->pc != before.pc; step++) {
        ran = try_step();
    }
    const size_t first = avr->ioend + 1u, live = stack_pointer() + 1u;
    if (!ran || avr->pc != before.pc ||
        memcmp(avr->data + first, before.data + first, variables_end - first) ||
        memcmp(avr->data + live, before.data + live, avr->ramend + 1u - live) ||
        word_at(avr->data, R_YL) != word_at(before.data, R_YL)) {
        return false;
    }
    uint32_t risen = 0, fallen = 0;
    for (unsigned index = 2; index < LAST_KEPT_REGISTER; index += 2) {
        const uint32_t change = long_at(avr->data, index) - long_at(before.data, index);
        if ((uint16_t)change == 0) {
            continue;
        }
        if (!risen && (change == DELAY_STEP_US || change == 2 * DELAY_STEP_US)) {
            risen = change;
            delay_start = index;
        } else if (!fallen && -change <= 2) {
            fallen = -change;
            delay_left = index;
        } else {
            return false;
        }
        index += 2;
    }
    return risen && risen == fallen * DELAY_STEP_US;
}

/* micros() moves only by whole rounds here, so that each trial has the same part of a millisecond left. */
static uint64_t probe_delay(uint64_t milliseconds) {
    restore(&waiting);
    add_ticks(milliseconds / ROUND_MS * ROUND_TICKS + 1);
    add_to_long(core.millis, milliseconds % ROUND_MS);
    add_to_long(delay_start, milliseconds / ROUND_MS * ROUND_MS * DELAY_STEP_US);
    add_to_long(delay_left, -milliseconds);
    return fingerprint_of(catch_up_steps());
}

/* Leaves the chip's state as it is after the ticks that it returns. */
static uint64_t leap_ticks(const observations *loop, uint64_t most) {
    uint64_t ticks = most, counted_ms = 0;
    if (loop->reads_counter && find_delay()) {
        const uint64_t most_ms = least(most * ROUND_MS / ROUND_TICKS, long_at(waiting.data, delay_left));
        ticks = furthest_alike(probe_delay, most_ms) * ROUND_TICKS / ROUND_MS;
        counted_ms = ticks * ROUND_MS / ROUND_TICKS;
    } else if (loop->reads_clock) {
        ticks = loop->reads_counter && !ignores_phase() ? 0 : furthest_alike(probe_ticks, most);
    }
    restore(&waiting);
    add_ticks(ticks);
    if (counted_ms > 0) {
        add_to_long(delay_start, counted_ms * DELAY_STEP_US);
        add_to_long(delay_left, -counted_ms);
    }
    return ticks;
}

static bool pins_can_interrupt(void) {
    return pulses_wired && avr->sreg[S_I] && (avr->data[EIMSK] || avr->data[PCICR]);
}

/* With interrupts on, no reading of the clock is half done. Where micros() is about to turn them off,
 * delay() has also finished with its last reading, which a leap would leave stale. */
static void go_to_leaping_point(void) {
    for (unsigned step = 0; step < period && word_at(avr->flash, avr->pc) != OP_CLI; step++) {
        try_step();
    }
    for (unsigned step = 0; step < period && !avr->sreg[S_I]; step++) {
        try_step();
    }
}

static outcome leap(uint64_t until) {
    if (!find_loop()) {
        return BUSY;
    }
    go_to_leaping_point();
    avr->interrupt_state = 0;
    save(&waiting);
    seen = (observations){0};
    try_steps(period);
    const observations loop = seen;
    restore(&waiting);
    const bool ticking = is_ticking();
    if ((avr->sreg[S_I] && avr_has_pending_interrupts(avr)) || loop.sleeps > 1 ||
        (!ticking && (loop.reads_counter || loop.sleeps))) {
        return BUSY;
    }
    const int spared = (ticking ? SPARE_TICK : 0) | (avr->sreg[S_I] ? 0 : SPARE_MASKED) |
                       (loop.resets_watchdog ? SPARE_WATCHDOG : 0);
    const uint64_t event = next_event(spared);
    if (event == NEVER && !(ticking && loop.reads_clock) && !(pulses_wired && loop.reads_pins) &&
        !pins_can_interrupt()) {
        return HUNG;
    }
    if (least(event, until) <= avr->cycle) {
        return BUSY;
    }
    uint64_t cycles = least(event, until) - avr->cycle;
    if (ticking) {
        const uint64_t ticks = leap_ticks(&loop, cycles / TICK_CYCLES);
        /* millis() stands still for the rest of the tick, too. */
        const uint64_t rest = timer0->tov_base + TICK_CYCLES - 1 - avr->cycle;
        const bool rests = !loop.reads_counter && !loop.sleeps && rest < TICK_CYCLES;
        cycles = least(cycles, ticks * TICK_CYCLES + (rests ? rest : 0));
        if (loop.sleeps) {
            asleep_cycles += ticks * (TICK_CYCLES - least(TICK_CYCLES, loop.cycles + handler_cycles));
        }
    }
    pass_time(cycles, spared);
    return cycles > 0 ? SKIPPED : BUSY;
}

static outcome skip_waiting(uint64_t until) {
    static snapshot real;
    save(&real);
    const outcome result = leap(until);
    if (result != SKIPPED) {
        restore(&real);
    }
    return result;
}
