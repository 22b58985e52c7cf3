/* Finds the variables behind millis() and micros() by trying Timer0's interrupt, so no symbols are needed.
 * A tick is one overflow of Timer0: 1.024 ms at 16 MHz. */
enum { TICK_CYCLES = 16384, ROUND_TICKS = 125, ROUND_MS = 128, LONGEST_HANDLER = 200 };

static uint64_t handler_cycles;

static uint32_t long_at(const uint8_t *memory, unsigned address) {
    return word_at(memory, address) | (uint32_t)word_at(memory, address + 2) << 16;
}

static void add_to_long(unsigned address, uint64_t amount) {
    const uint32_t sum = long_at(avr->data, address) + (uint32_t)amount;
    for (unsigned index = 0; index < 4; index++) {
        avr->data[address + index] = (uint8_t)(sum >> 8 * index);
    }
}

static void add_ticks(uint64_t ticks) {
    const uint64_t fraction = avr->data[core.fraction] + (ROUND_MS - ROUND_TICKS) * ticks;
    avr->data[core.fraction] = (uint8_t)(fraction % ROUND_TICKS);
    add_to_long(core.millis, ticks + fraction / ROUND_TICKS);
    add_to_long(core.ticks, ticks);
}

static bool try_handler(int times) {
    while (times-- > 0) {
        avr->pc = timer0->overflow.vector * avr->vector_size;
        seen.cycles = 0;
        for (int step = 0; step < LONGEST_HANDLER && try_step(); step++) {
        }
        if (avr->pc >= code_end || word_at(avr->flash, avr->pc) != OP_RETI) {
            return false;
        }
        handler_cycles = seen.cycles + 4;
    }
    return true;
}

static uint16_t variable_that_is(uint8_t value) {
    for (uint16_t address = avr->ioend + 1; address < variables_end; address++) {
        if (avr->data[address] == value) {
            return address;
        }
    }
    return 0;
}

static bool handler_is_arduinos(void) {
    static snapshot before, after;
    memset(avr->data + avr->ioend + 1, 0, avr->ramend - avr->ioend);
    if (!try_handler(ROUND_TICKS + 1)) {
        return false;
    }
    core.millis = variable_that_is(ROUND_MS + 1);
    core.ticks = variable_that_is(ROUND_TICKS + 1);
    core.fraction = variable_that_is(ROUND_MS - ROUND_TICKS);
    if (!core.millis || !core.ticks || !core.fraction) {
        return false;
    }
    /* It must do what add_ticks() does and no more, also where the counts wrap. */
    add_to_long(core.millis, UINT32_MAX - 200);
    add_to_long(core.ticks, UINT32_MAX - 200);
    save(&before);
    const bool ran = try_handler(ROUND_TICKS + 2);
    save(&after);
    restore(&before);
    add_ticks(ROUND_TICKS + 2);
    const size_t first = avr->ioend + 1u;
    return ran && memcmp(avr->data + first, after.data + first, variables_end - first) == 0;
}

static void find_arduino_clock(void) {
    static snapshot fresh;
    save(&fresh);
    if (!handler_is_arduinos()) {
        memset(&core, 0, sizeof core);
    }
    restore(&fresh);
}

static bool is_ticking(void) {
    return core.millis && avr->sreg[S_I] && avr->data[TIMSK0] == 1 && timer0->tov_cycles == TICK_CYCLES;
}
