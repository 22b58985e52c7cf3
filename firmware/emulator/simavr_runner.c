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
#include <sys/inotify.h>
#include <termios.h>
#include <unistd.h>

#include "simavr_chip.h"

enum {
    SLICE_CYCLES = 16000,  /* About a millisecond of the chip's time between looks at the host. */
    BUSY_SLICES = 16,      /* An application that is computing needs fewer looks. */
    CYCLES_PER_BYTE = 8,   /* The line is not what is measured, so it need not be slow. */
    RESET_HOLD_US = 20000, /* Hosts discard pending input just after they open a port. */
    TIMSK0_ADDRESS = 0x6E,
};

static line serial;
static int terminal, openings;

static void fail(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

/* What the terminal has no room for is lost, as on a line that nobody reads. */
static void flush_to_host(void) {
    if (serial.to_host.end != 0) {
        const ssize_t written = write(terminal, serial.to_host.bytes, serial.to_host.end);
        (void)written;
        serial.to_host.end = 0;
    }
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
    serial.to_chip.start = serial.to_chip.end = 0;
    serial.full = true; /* Until the firmware first looks at its receiver. */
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
        /* Firmware that keeps Arduino's tick uses Serial too, whose small buffer needs the true baud rate. */
        if (avr->data[TIMSK0_ADDRESS] == 0) {
            serial.uart->cycles_per_byte = CYCLES_PER_BYTE;
        }
        avr_run(avr);
    } while (avr->cycle < end && !is_idle());
}

/* Trades bytes with the host. Returns false once the parent has gone. */
static bool serve_host(void) {
    const bool drained = serial.to_chip.start == serial.to_chip.end;
    /* A quiet bootloader is held to real time, or it would give up on the uploader too soon. */
    const bool waiting = in_bootloader() && drained && serial.to_host.end == 0 &&
                         serial.uart->input.read == serial.uart->input.write;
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
        const ssize_t count = read(terminal, serial.to_chip.bytes, sizeof serial.to_chip.bytes);
        serial.to_chip.start = 0;
        serial.to_chip.end = count > 0 && !is_halted() ? (size_t)count : 0;
        feed_chip(&serial);
    }
    return watched[0].revents == 0;
}

int main(int count, char **arguments) {
    create_chip(count, arguments);
    attach(&serial, '0');
    avr->state = cpu_Stopped;
    load_image(arguments[3]);
    open_terminal();
    while (serve_host()) {
        if (!is_halted()) {
            run_slice();
        }
    }
    return EXIT_SUCCESS;
}
