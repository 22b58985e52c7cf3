/* One AVR on libsimavr, and the bytes on its serial lines. */
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

typedef struct {
    uint8_t bytes[32768];
    size_t start, end;
} queue;

typedef struct {
    avr_uart_t *uart;
    queue to_chip, to_host;
    bool full;
} line;

static avr_t *avr;

static void log_errors(avr_t *source, const int level, const char *format, va_list arguments) {
    (void)source;
    if (level == LOG_ERROR) {
        vfprintf(stderr, format, arguments);
    }
}

static void feed_chip(line *serial) {
    while (!serial->full && serial->to_chip.start != serial->to_chip.end) {
        avr_raise_irq(serial->uart->io.irq + UART_IRQ_INPUT, serial->to_chip.bytes[serial->to_chip.start++]);
    }
}

static void on_uart(avr_irq_t *irq, uint32_t value, void *context) {
    line *const serial = context;
    if (irq->irq == UART_IRQ_OUTPUT) {
        if (serial->to_host.end < sizeof serial->to_host.bytes) {
            serial->to_host.bytes[serial->to_host.end++] = (uint8_t)value;
        }
    } else if (irq->irq == UART_IRQ_OUT_XOFF) {
        serial->full = value != 0;
    } else {
        serial->full = false;
        feed_chip(serial);
    }
}

/* simavr 1.6 marks a disabled transmitter as busy and leaves it so. On the chip, an empty one is ready. */
static void on_uart_control(avr_t *chip, avr_io_addr_t address, uint8_t value, void *context) {
    avr_uart_t *const uart = context;
    (void)address;
    (void)value;
    if (uart->tx_cnt == 0) {
        avr_regbit_set(chip, uart->udrc.raised);
    }
}

static void skip_sleep(avr_t *sleeper, avr_cycle_count_t cycles) {
    (void)sleeper;
    (void)cycles;
}

static void load_image(const char *path) {
    ihex_chunk_p chunks = NULL;
    const int count = read_ihex_chunks(path, &chunks);
    if (count <= 0) {
        fprintf(stderr, "%s is not an Intel HEX image\n", path);
        exit(EXIT_FAILURE);
    }
    for (int index = 0; index < count; index++) {
        if (chunks[index].baseaddr + chunks[index].size > avr->flashend + 1) {
            fprintf(stderr, "%s is larger than the flash\n", path);
            exit(EXIT_FAILURE);
        }
        memcpy(avr->flash + chunks[index].baseaddr, chunks[index].data, chunks[index].size);
    }
    avr->reset_pc = chunks[0].baseaddr;
    avr->codeend = avr->flashend;
}

static void create_chip(int count, char **arguments) {
    if (count != 4) {
        fprintf(stderr, "usage: %s MCU CLOCK_HZ IMAGE.hex\n", arguments[0]);
        exit(EXIT_FAILURE);
    }
    avr_global_logger_set(log_errors);
    avr = avr_make_mcu_by_name(arguments[1]);
    if (avr == NULL) {
        exit(EXIT_FAILURE);
    }
    avr_init(avr);
    avr->frequency = (uint32_t)strtoul(arguments[2], NULL, 10);
    avr->sleep = skip_sleep;
    /* simavr still performs an access beyond RAM after flagging it: keep a wild pointer inside our memory. */
    avr->data = realloc(avr->data, UINT16_MAX + 1);
}

static void attach(line *serial, char name) {
    for (avr_io_t *io = avr->io_port; io != NULL; io = io->next) {
        if (io->irq_ioctl_get == (uint32_t)AVR_IOCTL_UART_GETIRQ(name)) {
            serial->uart = (avr_uart_t *)io;
        }
    }
    avr_uart_t *const uart = serial->uart;
    uart->flags &= ~(uint32_t)(AVR_UART_FLAG_POLL_SLEEP | AVR_UART_FLAG_STDIO);
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUTPUT, on_uart, serial);
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUT_XON, on_uart, serial);
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUT_XOFF, on_uart, serial);
    avr_register_io_write(avr, uart->r_ucsrb, on_uart_control, uart);
}

static void restart(bool power_lost) {
    /* simavr clears the RAM at any reset, where a chip keeps it. */
    static uint8_t ram[UINT16_MAX + 1];
    const size_t first = avr->ioend + 1u, size = avr->ramend + 1u - first;
    const avr_cycle_count_t now = avr->cycle;
    memcpy(ram, avr->data + first, size);
    avr_reset(avr);
    avr->cycle = now;
    memcpy(avr->data + first, power_lost ? memset(ram, 0x5A, size) : ram, size);
    avr_regbit_set(avr, power_lost ? avr->reset_flags.porf : avr->reset_flags.extrf);
}
