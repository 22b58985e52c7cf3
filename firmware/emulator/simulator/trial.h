/* A trial runs instructions while the clock stands still, and stops short of any that the world would
 * notice, so it can be undone.
 *
 * Its fingerprint covers the path, the addresses, the operands of all logic, and the carry and sign at the
 * end of each sum or comparison. In two trials with one fingerprint, the time has gone only into sums that
 * neither wrapped nor crossed what they are compared with. */
enum { MOST_DATA = 0x2200, STACK_MARGIN = 4 };
enum { OP_CLI = 0x94F8, OP_SLEEP = 0x9588, OP_WDR = 0x95A8, OP_SPM = 0x95E8, OP_RETI = 0x9518 };

typedef struct {
    uint8_t data[MOST_DATA], sreg[8];
    avr_flashaddr_t pc;
    int8_t interrupt_state;
} snapshot;

typedef struct {
    uint64_t fingerprint, cycles;
    unsigned last_sum, sleeps;
    bool reads_clock, reads_counter, reads_pins, resets_watchdog;
} observations;

static observations seen;
static uint64_t trial_steps;
static uint32_t code_end, variables_end;
/* Where Arduino's core counts Timer0's overflows; all 0 in a firmware without it. */
static struct {
    uint16_t millis, fraction, ticks;
} core;

static void save(snapshot *into) {
    memcpy(into->data, avr->data, avr->ramend + 1u);
    memcpy(into->sreg, avr->sreg, sizeof into->sreg);
    into->pc = avr->pc;
    into->interrupt_state = avr->interrupt_state;
}

static void restore(const snapshot *from) {
    memcpy(avr->data, from->data, avr->ramend + 1u);
    memcpy(avr->sreg, from->sreg, sizeof from->sreg);
    avr->pc = from->pc;
    avr->interrupt_state = from->interrupt_state;
    seen = (observations){0};
}

static bool matches(const snapshot *other) {
    return avr->pc == other->pc && memcmp(avr->sreg, other->sreg, sizeof other->sreg) == 0 &&
           memcmp(avr->data, other->data, avr->ramend + 1u) == 0;
}

static void mix(uint64_t value) {
    seen.fingerprint = (seen.fingerprint ^ value) * 0x9E3779B97F4A7C15u;
    seen.fingerprint ^= seen.fingerprint >> 32;
}

static bool is_pin_input(unsigned address) {
    for (int index = 0; index < port_count; index++) {
        if (address == ports[index]->r_pin) {
            return true;
        }
    }
    return false;
}

static bool may_read(unsigned address) {
    mix(address);
    if (address > avr->ioend || address < 32) {
        seen.reads_clock |= core.millis && (address - core.millis < 4 || address - core.ticks < 4);
        return address <= avr->ramend;
    }
    if (address == TCNT0 || address == TIFR0) {
        return seen.reads_clock = seen.reads_counter = true;
    }
    if (is_pin_input(address)) {
        return seen.reads_pins = true;
    }
    const bool timer_flags = address >= TIFR1 && address <= TIFR5;
    return !timer_flags && (address - 32 >= MAX_IOs || avr->io[address - 32].r.c == NULL);
}

/* digitalWrite() of the level that a pin already has changes nothing. */
static bool is_idle_write(unsigned address, uint8_t value) {
    return address - 32 < MAX_IOs && pin_registers[address - 32].write != NULL && !is_pin_input(address) &&
           avr->data[address] == value;
}

static bool may_write(unsigned address) {
    mix(address);
    if (address > avr->ioend) {
        return address <= avr->ramend;
    }
    return address == SMCR || address == RAMPZ || (address >= R_SPL && address <= R_SREG);
}

/* The data address that an instruction reads or writes, apart from the stack's, or -1. */
static int address_of(unsigned op) {
    if ((op & 0xD000) == 0x8000) { /* ldd, std */
        return word_at(avr->data, op & 8 ? R_YL : R_ZL) + ((op >> 8 & 0x20) | (op >> 7 & 0x18) | (op & 7));
    }
    if ((op & 0xF000) == 0xB000) { /* in, out */
        return 32 + ((op >> 5 & 0x30) | (op & 15));
    }
    if ((op & 0xFC00) == 0x9800) { /* cbi, sbic, sbi, sbis */
        return 32 + (op >> 3 & 31);
    }
    const unsigned mode = op & 15;
    if ((op & 0xFC00) != 0x9000 || mode == 15 || (mode >= 4 && mode <= 7)) { /* or push, pop, lpm */
        return -1;
    }
    if (mode == 0) { /* lds, sts */
        return word_at(avr->flash, avr->pc + 2);
    }
    return (uint16_t)(word_at(avr->data, mode >= 12 ? R_XL : mode >= 8 ? R_YL : R_ZL) - (mode % 4 == 2));
}

static void mix_operands(unsigned op) {
    const unsigned d = op >> 4 & 31, r = (op & 15) | (op >> 5 & 16), group = op & 0xFC00;
    const uint8_t *const data = avr->data;
    if (group == 0x1000 || group == 0x2000 || (group == 0x2400 && d != r) || group == 0x2800 ||
        group == 0x9C00) { /* cpse, and, eor, or, mul */
        mix(data[d] << 8 | data[r]);
    } else if ((op & 0xE000) == 0x6000) { /* ori, andi */
        mix(data[d | 16]);
    } else if ((op & 0xFE08) == 0x9400 || (op & 0xFE0F) == 0x940A || op >= 0xFA00) {
        mix(data[d]);                     /* com, neg, swap, inc, the right shifts, dec, bst, sbrc, sbrs */
    } else if ((op & 0xFE00) == 0x0200) { /* The signed multiplications. */
        for (int index = 16; index < 32; index++) {
            mix(data[index]);
        }
    } else if ((op & 0xFE0C) == 0x9004 || (op & 0xFFEF) == 0x95C8) { /* lpm, elpm */
        mix(word_at(data, R_ZL));
    }
}

static void note_sum(unsigned op) {
    const unsigned group = op & 0xFC00;
    /* add, cp, sub, cpi, subi, adiw and sbiw; then cpc, sbc, adc and sbci. */
    const bool begins = group == 0x0C00 || group == 0x1400 || group == 0x1800 || op >> 12 == 3 ||
                        op >> 12 == 5 || op >> 9 == 0x4B;
    const bool goes_on = group == 0x0400 || group == 0x0800 || group == 0x1C00 || op >> 12 == 4;
    if (begins || (op & 0xF800) == 0xF000) { /* or a branch */
        mix(seen.last_sum);
    }
    if (begins || goes_on) {
        seen.last_sum = avr->sreg[S_C] | avr->sreg[S_N] << 1 | avr->sreg[S_V] << 2;
    }
}

static bool pass_over(unsigned bytes) {
    avr->pc += bytes;
    seen.cycles++;
    return true;
}

/* False, with nothing done, if the instruction has an effect beyond the RAM and the registers. */
static bool try_step(void) {
    trial_steps++;
    if (avr->pc >= code_end || stack_pointer() < variables_end + STACK_MARGIN ||
        stack_pointer() > avr->ramend) {
        return false;
    }
    const unsigned op = word_at(avr->flash, avr->pc);
    mix(avr->pc);
    if (op == OP_SLEEP) {
        seen.sleeps += avr->data[SMCR] & SLEEP_ENABLE;
        return sleep_mode() == 0 && pass_over(2);
    }
    if (op == OP_WDR) {
        return seen.resets_watchdog = pass_over(2);
    }
    if (op == OP_SPM || op == OP_RETI) {
        return false;
    }
    const int address = address_of(op);
    if (address < 0) {
        mix_operands(op);
    } else if ((op & 0xFD00) == 0x9800) { /* cbi, sbi */
        const uint8_t bit = (uint8_t)(1 << (op & 7)), held = avr->data[address];
        return is_idle_write(address, op & 0x200 ? held | bit : held & ~bit) && pass_over(2);
    } else if (op >> 12 == 0xB ? op & 0x800 : op & 0x200 && (op & 0xFC00) != 0x9800) {
        const uint8_t value = avr->data[op >> 4 & 31];
        if (!may_write(address)) {
            const bool moves_pointer = op >> 12 == 9 && op % 4 != 0;
            return !moves_pointer && is_idle_write(address, value) &&
                   pass_over((op & 0xFE0F) == 0x9200 ? 4 : 2);
        }
    } else if (!may_read(address)) {
        return false;
    }
    const uint64_t now = avr->cycle;
    avr->pc = avr_run_one(avr);
    seen.cycles += avr->cycle - now;
    avr->cycle = now;
    note_sum(op);
    return true;
}

static bool try_steps(unsigned count) {
    while (count > 0 && try_step()) {
        count--;
    }
    return count == 0;
}
