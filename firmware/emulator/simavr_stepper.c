/* Runs an AVR image in step with its host, so that several chips share one clock and sleep takes no time.
 *
 *     simavr_stepper MCU CLOCK_HZ IMAGE.hex
 *
 * Reads commands, one a line, until its input closes:
 *     run MS           runs to that time, or until it has sent a burst or port A changes; then prints
 *                      the time, port A, and in hex what each of two UARTs has sent
 *     send UART HEX    queues bytes for the chip
 *     pin PORT BIT 0|1 drives an input
 *     reset | power    presses reset, or cuts the power, which also clears the RAM
 *     hang             jumps into an endless loop with interrupts off
 */
#include <simavr/avr_ioport.h>

#include "simavr_chip.h"

enum { LINES = 2, PORT_A = 0x22, BURST_GAP_MS = 2, SUPPLY_MV = 5000, RJMP_TO_ITSELF = 0xCFFF };
enum { WATCHDOG_CONTROL = 0x60, WATCHDOG_INTERRUPT = 0x40 };

static line lines[LINES];
static avr_cycle_count_t per_ms;

static avr_cycle_count_t wake(avr_t *chip, avr_cycle_count_t when, void *unused) {
    (void)chip;
    (void)when;
    (void)unused;
    return 0;
}

/* A sleeping chip leaps to its next timer, so it needs one where the run should end. */
static void stop_at(avr_cycle_count_t *end, avr_cycle_count_t cycle) {
    *end = cycle;
    avr_cycle_timer_register(avr, cycle > avr->cycle ? cycle - avr->cycle : 1, wake, NULL);
}

static void run(avr_cycle_count_t target) {
    const uint8_t port = avr->data[PORT_A];
    size_t sent = 0;
    avr_cycle_count_t end;
    stop_at(&end, target);
    while (avr->cycle < end && avr->data[PORT_A] == port) {
        const int state = avr_run(avr);
        if (state != cpu_Running && state != cpu_Sleeping) {
            fprintf(stderr, "the chip has stopped at %#x\n", avr->pc);
            exit(EXIT_FAILURE);
        }
        if (lines[0].to_host.end + lines[1].to_host.end != sent) {
            sent = lines[0].to_host.end + lines[1].to_host.end;
            stop_at(&end, avr->cycle + BURST_GAP_MS * per_ms);
        }
    }
    printf("%llu %u", (unsigned long long)(avr->cycle / per_ms), avr->data[PORT_A]);
    for (line *serial = lines; serial < lines + LINES; serial++) {
        printf(" x");
        for (size_t at = 0; at < serial->to_host.end; at++) {
            printf("%02x", serial->to_host.bytes[at]);
        }
        serial->to_host.end = 0;
    }
    printf("\n");
    fflush(stdout);
}

static void send(line *serial, const char *hex) {
    queue *const waiting = &serial->to_chip;
    if (waiting->start == waiting->end) {
        waiting->start = waiting->end = 0;
    }
    while (waiting->end < sizeof waiting->bytes && sscanf(hex, "%2hhx", &waiting->bytes[waiting->end]) == 1) {
        waiting->end++;
        hex += 2;
    }
    feed_chip(serial);
}

static void hang(void) {
    avr->pc = avr->flashend - 1;
    avr->flash[avr->pc] = RJMP_TO_ITSELF & 0xFF;
    avr->flash[avr->pc + 1] = RJMP_TO_ITSELF >> 8;
    avr->sreg[S_I] = 0;
    /* A chip resets when its watchdog's interrupt goes unserved; simavr would raise it for ever. */
    avr->data[WATCHDOG_CONTROL] &= (uint8_t)~WATCHDOG_INTERRUPT;
    avr->state = cpu_Running;
}

int main(int count, char **arguments) {
    create_chip(count, arguments);
    avr->vcc = avr->avcc = avr->aref = SUPPLY_MV;
    per_ms = avr->frequency / 1000;
    attach(&lines[0], '0');
    attach(&lines[1], '1');
    load_image(arguments[3]);
    restart(true);

    static char text[4096], hex[sizeof text];
    while (fgets(text, sizeof text, stdin)) {
        unsigned long long milliseconds;
        unsigned number, level;
        char port;
        if (sscanf(text, "run %llu", &milliseconds) == 1) {
            run(milliseconds * per_ms);
        } else if (sscanf(text, "send %u %s", &number, hex) == 2 && number < LINES) {
            send(&lines[number], hex);
        } else if (sscanf(text, "pin %c %u %u", &port, &number, &level) == 3) {
            avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(port), (int)number), level);
        } else if (strcmp(text, "hang\n") == 0) {
            hang();
        } else {
            restart(strcmp(text, "power\n") == 0);
        }
    }
    return EXIT_SUCCESS;
}
