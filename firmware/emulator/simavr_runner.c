/* Runs an AVR image on libsimavr with its first UART on a pseudo-terminal.
 *
 *     simavr_runner MCU CLOCK_HZ IMAGE.hex
 *
 * Prints the terminal's name, and exits when its standard input closes, so it cannot outlive its parent.
 * As on an Arduino, opening the port resets the chip. It starts at the image's lowest address, which makes
 * a bootloader's image boot as the BOOTRST fuse would.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <termios.h>
#include <unistd.h>

#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>

enum {
    SLICE_CYCLES = 16000,  /* About a millisecond of the chip's time between looks at the host. */
    BUSY_SLICES = 16,      /* An application that is computing needs fewer looks. */
    CYCLES_PER_BYTE = 8,   /* The line is not what is measured, so it need not be slow. */
    RESET_HOLD_US = 20000, /* Hosts discard pending input just after they open a port. */
};

typedef struct {
    uint8_t bytes[4096];
    size_t start, end;
} queue;

static avr_t *avr;
static avr_uart_t *uart;
static queue to_chip, to_host;
static bool uart_full;
static int terminal, openings;

static void fail(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

static void log_errors(avr_t *source, const int level, const char *format, va_list arguments) {
    (void)source;
    if (level == LOG_ERROR) {
        vfprintf(stderr, format, arguments);
    }
}

/* What the terminal has no room for is lost, as on a line that nobody reads. */
static void flush_to_host(void) {
    if (to_host.end != 0) {
        const ssize_t written = write(terminal, to_host.bytes, to_host.end);
        (void)written;
        to_host.end = 0;
    }
}

static void feed_chip(void) {
    while (!uart_full && to_chip.start != to_chip.end) {
        avr_raise_irq(uart->io.irq + UART_IRQ_INPUT, to_chip.bytes[to_chip.start++]);
    }
}

static void on_uart(avr_irq_t *irq, uint32_t value, void *unused) {
    (void)unused;
    if (irq->irq == UART_IRQ_OUTPUT) {
        to_host.bytes[to_host.end++] = (uint8_t)value;
        if (to_host.end == sizeof to_host.bytes) {
            flush_to_host();
        }
    } else if (irq->irq == UART_IRQ_OUT_XOFF) {
        uart_full = value != 0;
    } else {
        uart_full = false;
        feed_chip();
    }
}

/* simavr 1.6 marks a disabled transmitter as busy and leaves it so. On the chip, an empty one is ready. */
static void on_uart_control(avr_t *chip, avr_io_addr_t address, uint8_t value, void *unused) {
    (void)address;
    (void)value;
    (void)unused;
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

static void create_chip(const char *mcu, uint32_t clock_hz) {
    avr_global_logger_set(log_errors);
    avr = avr_make_mcu_by_name(mcu);
    if (avr == NULL) {
        exit(EXIT_FAILURE);
    }
    avr_init(avr);
    avr->frequency = clock_hz;
    avr->sleep = skip_sleep;
    /* simavr still performs an access beyond RAM after flagging it: keep a wild pointer inside our memory. */
    avr->data = realloc(avr->data, UINT16_MAX + 1);
    for (avr_io_t *io = avr->io_port; io != NULL; io = io->next) {
        if (io->irq_ioctl_get == AVR_IOCTL_UART_GETIRQ('0')) {
            uart = (avr_uart_t *)io;
        }
    }
    uart->flags &= ~(uint32_t)(AVR_UART_FLAG_POLL_SLEEP | AVR_UART_FLAG_STDIO);
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUTPUT, on_uart, NULL);
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUT_XON, on_uart, NULL);
    avr_irq_register_notify(uart->io.irq + UART_IRQ_OUT_XOFF, on_uart, NULL);
    avr_register_io_write(avr, uart->r_ucsrb, on_uart_control, NULL);
    avr->state = cpu_Stopped;
}

static void open_terminal(void) {
    terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0) {
        fail("pseudo-terminal");
    }
    /* Holding the far end open keeps the terminal alive between hosts. */
    const char *name = ptsname(terminal);
    const int far_end = open(name, O_RDWR | O_NOCTTY);
    struct termios settings;
    if (far_end < 0 || tcgetattr(far_end, &settings) != 0) {
        fail(name);
    }
    cfmakeraw(&settings);
    tcsetattr(far_end, TCSANOW, &settings);
    openings = inotify_init1(IN_NONBLOCK);
    if (openings < 0 || inotify_add_watch(openings, name, IN_OPEN) < 0) {
        fail("inotify");
    }
    printf("%s\n", name);
    fflush(stdout);
}

static void press_reset(void) {
    usleep(RESET_HOLD_US);
    char events[256];
    while (read(openings, events, sizeof events) > 0) {
    }
    avr_reset(avr);
    avr_regbit_set(avr, avr->reset_flags.extrf);
    to_chip.start = to_chip.end = 0;
    uart_full = true; /* Until the firmware first looks at its receiver. */
}

static bool in_bootloader(void) {
    return avr->reset_pc != 0 && avr->pc >= avr->reset_pc;
}

static bool is_halted(void) {
    return avr->state != cpu_Running && avr->state != cpu_Sleeping;
}

static bool is_idle(void) {
    return is_halted() || (avr->state == cpu_Sleeping && avr->cycle_timers.timer == NULL);
}

static void run_slice(void) {
    const avr_cycle_count_t end = avr->cycle + SLICE_CYCLES * (in_bootloader() ? 1 : BUSY_SLICES);
    /* Lets simavr run on to its next timer event instead of returning after each instruction. */
    avr->run_cycle_limit = SLICE_CYCLES;
    do {
        uart->cycles_per_byte = CYCLES_PER_BYTE;
        avr_run(avr);
    } while (avr->cycle < end && !is_idle());
}

/* Trades bytes with the host. Returns false once the parent has gone. */
static bool serve_host(void) {
    const bool drained = to_chip.start == to_chip.end;
    /* A quiet bootloader is held to real time, or it would give up on the uploader too soon. */
    const bool waiting =
        in_bootloader() && drained && to_host.end == 0 && uart->input.read == uart->input.write;
    flush_to_host();
    struct pollfd watched[] = {
        {.fd = STDIN_FILENO, .events = POLLIN},
        {.fd = openings, .events = POLLIN},
        {.fd = drained ? terminal : -1, .events = POLLIN},
    };
    poll(watched, sizeof watched / sizeof *watched, is_idle() ? -1 : waiting ? 1 : 0);
    if (watched[1].revents != 0) {
        press_reset();
    } else if (watched[2].revents != 0) {
        const ssize_t count = read(terminal, to_chip.bytes, sizeof to_chip.bytes);
        to_chip.start = 0;
        to_chip.end = count > 0 && !is_halted() ? (size_t)count : 0;
        feed_chip();
    }
    return watched[0].revents == 0;
}

int main(int count, char **arguments) {
    if (count != 4) {
        fprintf(stderr, "usage: %s MCU CLOCK_HZ IMAGE.hex\n", arguments[0]);
        return EXIT_FAILURE;
    }
    create_chip(arguments[1], (uint32_t)strtoul(arguments[2], NULL, 10));
    load_image(arguments[3]);
    open_terminal();
    while (serve_host()) {
        if (!is_halted()) {
            run_slice();
        }
    }
    return EXIT_SUCCESS;
}
