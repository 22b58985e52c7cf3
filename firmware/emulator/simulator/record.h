/* Writes down the output pins and the serial lines. */
enum { LONGEST_LINE = 4096 };

static struct {
    avr_io_write_t write;
    void *context;
} pin_registers[MAX_IOs];

static struct {
    uint8_t driven, high;
} pins_seen[MOST_PORTS];

static struct {
    uint8_t bytes[LONGEST_LINE];
    size_t length;
    uint64_t began;
} printed;

static void record(const char *what, uint64_t value) {
    printf("%s %" PRIu64 " %" PRIu64 "\n", what, avr->cycle, value);
}

static uint8_t pwm_pins(const avr_ioport_t *port) {
    uint8_t pins = 0;
    for (int index = 0; index < timer_count; index++) {
        for (int channel = 0; channel < AVR_TIMER_COMP_COUNT; channel++) {
            const avr_timer_comp_t *const compare = &timers[index]->comp[channel];
            if (compare->com_pin.reg == port->r_port && avr_regbit_get(avr, compare->com)) {
                pins |= (uint8_t)(1 << compare->com_pin.bit);
            }
        }
    }
    return pins;
}

static void record_pins(void) {
    for (int index = 0; index < port_count; index++) {
        const avr_ioport_t *const port = ports[index];
        const uint8_t driven = avr->data[port->r_ddr];
        const uint8_t high = driven ? driven & (avr->data[port->r_port] | pwm_pins(port)) : 0;
        const uint8_t changed = (high ^ pins_seen[index].high) | (driven & ~pins_seen[index].driven);
        for (int bit = 0; changed >> bit; bit++) {
            if (changed >> bit & 1) {
                printf("pin %" PRIu64 " %c %d %d\n", avr->cycle, port->name, bit, high >> bit & 1);
            }
        }
        pins_seen[index].driven |= driven;
        pins_seen[index].high = high;
    }
}

static void on_pin_register(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
    (void)unused;
    const int index = AVR_DATA_TO_IO(address);
    pin_registers[index].write(chip, address, value, pin_registers[index].context);
    record_pins();
}

static void watch_register(avr_io_addr_t address) {
    const int index = AVR_DATA_TO_IO(address);
    pin_registers[index].write = avr->io[index].w.c;
    pin_registers[index].context = avr->io[index].w.param;
    avr->io[index].w.c = on_pin_register;
}

static void record_line(void) {
    if (printed.length > 0) {
        printf("line %" PRIu64 " ", printed.began);
        for (size_t at = 0; at < printed.length; at++) {
            putchar("0123456789abcdef"[printed.bytes[at] >> 4]);
            putchar("0123456789abcdef"[printed.bytes[at] & 15]);
        }
        putchar('\n');
        printed.length = 0;
    }
}

static void on_character(avr_irq_t *irq, uint32_t value, void *unused) {
    (void)irq;
    (void)unused;
    if (printed.length == 0) {
        printed.began = avr->cycle;
    }
    printed.bytes[printed.length++] = (uint8_t)value;
    if (value == '\n' || printed.length == LONGEST_LINE) {
        record_line();
    }
}

static void start_recording(void) {
    for (int index = 0; index < port_count; index++) {
        watch_register(ports[index]->r_port);
        watch_register(ports[index]->r_ddr);
        watch_register(ports[index]->r_pin);
    }
    for (int index = 0; index < timer_count; index++) {
        watch_register(timers[index]->comp[0].com.reg);
    }
    avr_irq_register_notify(console.uart->io.irq + UART_IRQ_OUTPUT, on_character, NULL);
}
