/* Measures the model on the host's readings (docs/internals/protocol.md). Little-endian cores only. */
#include "hil_binding.h"
#include "hil_frame.h"
#include "hil_port.h"
#include "hil_stack.h"

#define PROTOCOL_VERSION 1

enum { HELLO = 0x01, START = 0x02, STEP = 0x03, STEP_ONLY = 0x04, REPLY = 0x80, READY = 0xF0, FAULT = 0xF1 };
enum { BAD_REQUEST = 1, NOT_STARTED = 2, OUT_OF_ORDER = 3, STACK_OVERFLOW = 4 };

typedef struct {
    uint16_t time_low, time_high; /* Halves, so that no core pads the record. */
    int16_t values[HIL_MACRO(INPUTS)];
} reading;

typedef struct {
    uint32_t count;
    HIL_NAME(forecast) forecast;
    uint8_t events;
} answer;

/* The buffers take a quarter of the RAM that the model leaves, and hold at least one reading. */
#define SPARE_RAM (HIL_RAM_BYTES - (long)sizeof(HIL_NAME(state)) - (long)sizeof(HIL_NAME(work)))
#define AFFORDABLE (SPARE_RAM / 4 / (long)(sizeof(reading) + sizeof(answer)))
#define BATCH (AFFORDABLE < 1 ? 1 : AFFORDABLE > HIL_MAX_BATCH ? HIL_MAX_BATCH : AFFORDABLE)

static HIL_NAME(state) state;

static struct {
    uint8_t kind, sequence;
    reading readings[BATCH];
    uint8_t crc[HIL_CRC_BYTES];
} request;

/* The last batch's results stay here, so that a repeated request is answered without stepping again. */
static answer answers[BATCH];
static uint8_t answered;
static struct {
    uint32_t model_count;
    uint16_t step_stack, model_stack;
} meters;

static bool started;
static uint8_t last_sequence;
static uint8_t *call_top; /* Where the stack stood at the measured call. */

static void send(uint8_t kind, uint8_t sequence, const void *payload, uint16_t length) {
    hil_frame_close(hil_frame_write(hil_frame_open(kind, sequence), payload, length));
}

static void send_fault(uint8_t fault) {
    send(FAULT, request.sequence, &fault, sizeof fault);
}

static void send_identity(uint8_t kind, uint8_t sequence) {
    const struct {
        uint8_t version, batch;
        uint16_t inputs, outputs, state_bytes;
        uint32_t model_hash, ram_bytes;
    } identity = {
        .version = PROTOCOL_VERSION,
        .batch = BATCH,
        .inputs = HIL_MACRO(INPUTS),
        .outputs = HIL_MACRO(OUTPUTS),
        .state_bytes = sizeof state,
        .model_hash = HIL_MACRO(MODEL_HASH),
        .ram_bytes = HIL_RAM_BYTES,
    };
    send(kind, sequence, &identity, sizeof identity);
}

static void send_answers(void) {
    uint16_t crc = hil_frame_write(hil_frame_open((uint8_t)(request.kind | REPLY), last_sequence), &meters,
                                   sizeof meters);
    for (const answer *next = answers; next != answers + answered; next++) {
        crc = hil_frame_write(crc, &next->count, sizeof next->count);
        crc = hil_frame_write(crc, next->forecast.value, sizeof next->forecast.value);
        crc = hil_frame_write(crc, next->forecast.status, sizeof next->forecast.status);
        crc = hil_frame_write(crc, &next->events, sizeof next->events);
    }
    hil_frame_close(crc);
}

/* No static data can be trusted after an overflow, so from then on every byte gets the same answer. */
static void halt_on_overflow(void) {
    if (hil_stack_overflowed()) {
        for (;;) {
            send_fault(STACK_OVERFLOW);
            hil_port_read();
        }
    }
}

/* Not inlined: its frame keeps the batch loop's other calls above the stack that is being measured. */
static __attribute__((noinline)) void time_step(uint32_t time, const int16_t *values, answer *out) {
    call_top = hil_port_stack_top();
    hil_port_count_start();
    const uint8_t events = HIL_NAME(step)(&state, time, values, &out->forecast);
    hil_port_count_stop();
    out->events = events;
}

/* Not inlined: the work area then shares its stack space with the one inside step. */
static __attribute__((noinline)) void time_model(void) {
    HIL_NAME(work) work;
    HIL_NAME(features)(&state, &work);
    halt_on_overflow();
    hil_stack_paint(hil_stack_low_water());
    call_top = hil_port_stack_top();
    hil_port_count_start();
    HIL_NAME(model)(&work);
    hil_port_count_stop();
    meters.model_stack = (uint16_t)(call_top - hil_stack_low_water());
    meters.model_count = hil_port_count();
}

static void run_batch(uint8_t count) {
    hil_stack_paint(hil_stack_low_water());
    for (uint8_t index = 0; index < count; index++) {
        const reading *next = &request.readings[index];
        time_step((uint32_t)next->time_high << 16 | next->time_low, next->values, &answers[index]);
        halt_on_overflow();
        answers[index].count = hil_port_count();
    }
    meters.step_stack = (uint16_t)(call_top - hil_stack_low_water());
    meters.model_count = meters.model_stack = 0;
    if (request.kind == STEP) {
        time_model();
    }
    halt_on_overflow();
    answered = count;
}

static void handle_step(uint16_t payload_bytes) {
    /* Not every toolchain has a division routine. */
    uint8_t count = 0;
    while (count * sizeof(reading) < payload_bytes) {
        count++;
    }
    if (count == 0 || count * sizeof(reading) != payload_bytes) {
        send_fault(BAD_REQUEST);
    } else if (!started) {
        send_fault(NOT_STARTED);
    } else if (request.sequence == (uint8_t)(last_sequence + 1)) {
        last_sequence = request.sequence;
        run_batch(count);
        send_answers();
    } else if (request.sequence == last_sequence && answered != 0) {
        send_answers();
    } else {
        send_fault(OUT_OF_ORDER);
    }
}

static void handle(uint16_t payload_bytes) {
    switch (request.kind) {
    case HELLO:
        send_identity(HELLO | REPLY, request.sequence);
        break;
    case START:
        HIL_NAME(init)(&state);
        halt_on_overflow();
        started = true;
        answered = 0;
        last_sequence = request.sequence;
        send(START | REPLY, request.sequence, &request, 0);
        break;
    case STEP:
    case STEP_ONLY:
        handle_step(payload_bytes);
        break;
    default:
        send_fault(BAD_REQUEST);
    }
}

void hil_serve(void) {
    hil_parser parser;
    hil_parser_begin(&parser, (uint8_t *)&request, sizeof request);
    hil_stack_paint(hil_port_stack_floor());
    send_identity(READY, 0);
    for (;;) {
        const uint16_t length = hil_parser_feed(&parser, hil_port_read());
        if (length != 0) {
            handle((uint16_t)(length - HIL_HEADER_BYTES));
        }
    }
}
