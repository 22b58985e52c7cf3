#include "node.h"

#include <string.h>

#include "board.h"
#include "outbox.h"
#include "profile.h"
#include "reports.h"
#include "zcl.h"

#define CADENCE_S ((int32_t)FIELDCAST_CADENCE_S)

enum { ATTEMPTS = 5, RECEIPT_WAIT_MS = 500, MAX_CYCLES_SKIPPED = 6, DESCRIBE_EVERY = 16, HOUR_S = 3600 };

static RETAINED fieldcast_state forecaster;
static RETAINED struct {
    uint32_t due;        /* Of the next reading, on board_seconds. */
    uint32_t clock_lead; /* The model's clock, less board_seconds. */
    uint32_t rain;       /* In 0.1 micron, which holds a tip of the bucket exactly. */
    uint32_t hourly_due, save_due;
    uint32_t counted_since, wind_closures, rain_tips;
    uint16_t boot, sequence, awake_ms;
    uint8_t reset_cause, sampling, cycles_to_skip, backoff;
    bool awaits_clock; /* A saved state waits for the time, which tells it how long the power was off. */
    uint16_t check;
} node;

static uint16_t node_check(void) {
    return retained_check(&node, (size_t)((const char *)&node.check - (const char *)&node));
}

static void seal(void) {
    node.check = node_check();
}

void node_start(bool rebooted) {
    const uint32_t now = board_seconds();
    const bool whole = node.check == node_check() && node.counted_since <= now;
    if (!whole) {
        memset(&node, 0, sizeof node);
        node.due = node.counted_since = now;
        node.save_due = now + FIELD_SAVE_EVERY_S;
    }
    if (!whole || !fieldcast_resume(&forecaster)) {
        if (FIELD_KEEPS_PROFILE && profile_load(&forecaster)) {
            node.awaits_clock = true;
        } else {
            fieldcast_init(&forecaster);
            fieldcast_seal(&forecaster);
        }
    }
    outbox_open(whole);
    if (rebooted || !whole) {
        node.boot = board_next_boot();
        node.sequence = 0;
        node.reset_cause = board_reset_cause();
    }
    seal();
}

void node_count_wind(void) {
    node.wind_closures++;
    seal();
}

void node_count_rain(void) {
    node.rain_tips++;
    node_add_rain(FIELD_TIP_TENTHS_OF_MICRONS);
}

void node_add_rain(uint32_t tenths_of_microns) {
    node.rain += tenths_of_microns;
    seal();
}

#if FIELD_PULSES
static int16_t per_second(uint32_t pulses, uint32_t counts_at_one_hertz, uint32_t seconds) {
    const float count = (float)pulses * (float)counts_at_one_hertz / 1000 / (float)seconds;
    return count < INT16_MAX ? (int16_t)(count + 0.5f) : FIELDCAST_MISSING;
}

static void read_pulses(int16_t *counts, uint32_t now) {
    const uint32_t seconds = now - node.counted_since;
    if (seconds >= (FIELDCAST_CADENCE_S + 1) / 2) {
        counts[FIELD_WIND_SPEED] = per_second(node.wind_closures, FIELD_WIND_MILLICOUNTS, seconds);
        counts[FIELD_RAIN_RATE] = per_second(node.rain_tips, FIELD_RAIN_MILLICOUNTS, seconds);
    }
}
#endif

static void sample(outbox_reading *reading) {
    int16_t counts[FIELD_CHANNELS];
    for (uint8_t channel = 0; channel < FIELD_CHANNELS; channel++) {
        counts[channel] = FIELDCAST_MISSING;
    }
    for (uint8_t input = 0; input < FIELDCAST_INPUTS; input++) {
        reading->counts[input] = FIELDCAST_MISSING;
    }
    reading->taken = board_seconds();
    /* If the last try ended in a reset, a sensor hangs: this reading goes out without the sensors. */
    if (!node.sampling) {
        node.sampling = true;
        seal();
#define READ_SENSOR(name) read_##name(counts);
        FIELD_SENSORS(READ_SENSOR)
#define MEASURE(function, input, to_count) reading->counts[input] = to_count(function());
        FIELD_MEASURED(MEASURE)
    }
#if FIELD_PULSES
    read_pulses(counts, reading->taken);
#endif
    node.sampling = false;
    node.counted_since = reading->taken;
    node.wind_closures = node.rain_tips = 0;
#define TAKE_COUNT(input, channel) reading->counts[input] = counts[channel];
    FIELD_SENSED(TAKE_COUNT)
    (void)counts;
    reading->rain = node.rain / 100;
    reading->boot = node.boot;
    reading->sequence = node.sequence++;
    if (node.sequence == 0) {
        node.boot = board_next_boot();
    }
}

/* A small error is taken out gently, so that the forecaster sees no more than jitter. */
static void set_clock(uint32_t time) {
    const int32_t error = (int32_t)(time - (board_seconds() + node.clock_lead)), gently = CADENCE_S / 8;
    const bool far = error > 2 * CADENCE_S || error < -2 * CADENCE_S;
    node.clock_lead += (uint32_t)(far ? error : error > gently ? gently : error < -gently ? -gently : error);
}

static bool deliver(const outbox_reading *reading, uint32_t woke, uint32_t *time) {
    for (uint8_t attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (board_millis() - woke + RECEIPT_WAIT_MS > FIELD_MAX_AWAKE_MS) {
            break;
        }
        board_feed_watchdog();
        /* A hub sends no receipt for a channel that it does not know. */
        if (attempt || reading->sequence % DESCRIBE_EVERY == 0) {
            report_descriptions();
        }
        report_reading(reading, board_seconds() - reading->taken);
        for (const uint32_t sent = board_millis(); board_millis() - sent < RECEIPT_WAIT_MS;) {
            if (take_receipt(reading, time)) {
                return true;
            }
            board_idle();
        }
    }
    return false;
}

/* Returns whether the gateway answered at all. */
static bool empty_outbox(uint32_t woke) {
    bool answered = false;
    uint32_t time;
    for (const outbox_reading *oldest; (oldest = outbox_oldest()) && deliver(oldest, woke, &time);) {
        outbox_remove_oldest();
        if (!answered) {
            set_clock(time);
            seal();
        }
        answered = true;
    }
    return answered;
}

/* False if the reading came too soon after the last that the state has seen. */
static bool step(const outbox_reading *reading, uint32_t slot, fieldcast_forecast *forecast) {
    const uint8_t events = fieldcast_step(&forecaster, slot + node.clock_lead, reading->counts, forecast);
    fieldcast_seal(&forecaster);
    return !(events & FIELDCAST_IGNORED);
}

/* `forecast` may be NULL. */
static void report(const outbox_reading *newest, uint32_t slot, const fieldcast_forecast *forecast) {
    /* A hub that sends no receipts still gets the standard reports. */
    report_standard(newest);
    if (forecast && !outbox_waiting()) {
        const bool hourly = slot >= node.hourly_due;
        report_forecasts(newest, forecast, hourly);
        node.hourly_due = hourly ? slot + HOUR_S : node.hourly_due;
        seal();
    }
    const zcl_health health = {
        node.boot,           board_battery_mv(), node.reset_cause, FIELDCAST_MODEL_HASH,
        FIELDCAST_CADENCE_S, outbox_waiting(),   outbox_dropped(), node.awake_ms};
    zcl_send_health(&health);
}

uint32_t node_work(void) {
    const uint32_t woke = board_millis(), now = board_seconds();
    if (now < node.due) {
        return node.due;
    }
    outbox_reading reading;
    sample(&reading);
    const uint32_t slot = now - (now - node.due) % FIELDCAST_CADENCE_S;
    node.due = slot + FIELDCAST_CADENCE_S;
    seal();
    outbox_add(&reading);

    fieldcast_forecast forecast;
    bool stepped = !node.awaits_clock && step(&reading, slot, &forecast);

    if (node.cycles_to_skip) {
        node.cycles_to_skip--;
    } else {
        const bool joined = radio_start(FIELD_MAX_AWAKE_MS / 2), answered = joined && empty_outbox(woke);
        if (answered && node.awaits_clock) {
            node.awaits_clock = false;
            seal();
            stepped = step(&reading, slot, &forecast);
        }
        if (joined) {
            report(&reading, slot, stepped ? &forecast : NULL);
        }
        radio_stop();
        /* One silent cycle may be bad luck. After more, the radio rests ever longer. */
        node.cycles_to_skip = answered ? 0 : node.backoff;
        node.backoff = answered                                ? 0
                       : node.backoff < MAX_CYCLES_SKIPPED / 2 ? 2 * node.backoff + 1
                                                               : MAX_CYCLES_SKIPPED;
    }
    if (FIELD_KEEPS_PROFILE && stepped && slot >= node.save_due) {
        node.save_due = slot + FIELD_SAVE_EVERY_S;
        seal();
        profile_save(&forecaster);
    }
    node.awake_ms = (uint16_t)(board_millis() - woke);
    seal();
    return node.due;
}
