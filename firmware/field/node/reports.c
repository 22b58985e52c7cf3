#include "reports.h"

#include "fc-flash.h"
#include "zcl.h"

enum { ENTRY_BYTES = 5, POINT_BYTES = 9, ROW_BYTES = 11 };
enum { NO_OUTPUT = -1, RECEIPT_START = 9, RECEIPT_BYTES = 10, WRITE_NO_RESPONSE = 0x05 };

#define FORECAST_ENTRY(horizon_s, code, kind, value, spread)                                                 \
    FC_32(horizon_s), FC_16(code), kind, FC_16(value), FC_16(spread),
FC_TABLE(forecast_entries) = {FIELD_FORECASTS(FORECAST_ENTRY)};

static void begin_about(zcl_frame *frame, uint16_t attribute, const outbox_reading *reading) {
    zcl_begin(frame, FIELD_CLUSTER, attribute, ZCL_OCTETS);
    zcl_put(frame, reading->boot, 2);
    zcl_put(frame, reading->sequence, 2);
}

static inline void report_description(uint16_t code, const uint8_t *bytes, uint8_t size) {
    zcl_frame frame;
    zcl_begin(&frame, FIELD_CLUSTER, FIELD_DESCRIPTION, ZCL_OCTETS);
    zcl_put(&frame, code, 2);
    while (size--) {
        zcl_put(&frame, *bytes++, 1);
    }
    zcl_send(&frame);
}

void report_descriptions(void) {
#define DESCRIBE(input, code, ...)                                                                           \
    {                                                                                                        \
        static const uint8_t bytes[] = {__VA_ARGS__};                                                        \
        report_description(code, bytes, sizeof bytes);                                                       \
    }
    FIELD_DESCRIBED(DESCRIBE)
}

void report_reading(const outbox_reading *reading, uint32_t age_s) {
    zcl_frame frame;
    begin_about(&frame, FIELD_READING, reading);
    zcl_put(&frame, age_s, 4);
    zcl_put(&frame, reading->rain, 4);
    zcl_put(&frame, FIELD_INPUT_MASK, 1);
#define PUT_COUNT(input) zcl_put(&frame, (uint16_t)reading->counts[input], 2);
#define PUT_CODE_AND_COUNT(input, code, ...)                                                                 \
    zcl_put(&frame, code, 2);                                                                                \
    PUT_COUNT(input)
    FIELD_MASKED(PUT_COUNT)
    FIELD_DESCRIBED(PUT_CODE_AND_COUNT)
    zcl_send(&frame);
}

static inline void report_measurement(uint16_t cluster, bool is_signed, int16_t count, int16_t divisor,
                                      int16_t offset) {
    const int32_t value = ((int32_t)count + (int32_t)offset * divisor + divisor / 2) / divisor;
    const bool missing = count == FIELDCAST_MISSING || (!is_signed && value < 0);
    zcl_frame frame;
    zcl_begin(&frame, cluster, 0, is_signed ? ZCL_INT16 : ZCL_UINT16);
    zcl_put(&frame, !missing ? (uint16_t)value : is_signed ? 0x8000u : 0xFFFFu, 2);
    zcl_send(&frame);
}

void report_standard(const outbox_reading *reading) {
#define REPORT_STANDARD(input, cluster, is_signed, divisor, offset)                                          \
    report_measurement(cluster, is_signed, reading->counts[input], divisor, offset);
    FIELD_STANDARD(REPORT_STANDARD)
    (void)reading;
}

/* A forecast frame holds quantities at one horizon. A series frame holds horizons of one quantity. */
void report_forecasts(const outbox_reading *reading, const fieldcast_forecast *forecast, bool hourly) {
    zcl_frame frame;
    frame.size = 0;
    uint32_t framed = 0;
    bool framed_series = false;
    for (uint16_t at = 0; at < sizeof forecast_entries; at += ROW_BYTES) {
        fc_cursor cursor = fc_open(FC_ADDRESS(forecast_entries) + at);
        const uint32_t horizon = (uint32_t)fc_next_32(&cursor);
        const uint16_t code = (uint16_t)fc_next_16(&cursor);
        const uint8_t kind = fc_next_8(&cursor);
        if (kind >= FIELD_FIRST_HOURLY_KIND && !hourly) {
            break;
        }
        const int16_t value = fc_next_16(&cursor), spread = fc_next_16(&cursor);
        const bool series = kind || code >= FIELD_FIRST_DESCRIBED_CODE;
        const uint32_t shared = series ? code : horizon;
        if (!frame.size || shared != framed || series != framed_series ||
            frame.size + (series ? POINT_BYTES : ENTRY_BYTES) > FIELD_MAX_FRAME_BYTES) {
            if (frame.size) {
                zcl_send(&frame);
            }
            begin_about(&frame, series ? FIELD_SERIES : FIELD_FORECAST, reading);
            zcl_put(&frame, shared, series ? 2 : 4);
            framed = shared;
            framed_series = series;
        }
        const bool threshold = value == NO_OUTPUT;
        const uint8_t status = threshold ? (uint8_t)FIELDCAST_OK : forecast->status[value];
        zcl_put(&frame, (uint8_t)(status << 4 | (series ? kind : code)), 1);
        zcl_put(&frame, horizon, series ? 4 : 0);
        zcl_put(&frame, (uint16_t)(threshold ? FIELD_FROST_BELOW : forecast->value[value]), 2);
        zcl_put(&frame, (uint16_t)(spread == NO_OUTPUT ? FIELDCAST_MISSING : forecast->value[spread]), 2);
    }
    zcl_send(&frame);
}

bool take_receipt(const outbox_reading *reading, uint32_t *time) {
    zcl_frame frame;
    if (!radio_receive(&frame) || frame.cluster != FIELD_CLUSTER ||
        frame.size != RECEIPT_START + RECEIPT_BYTES || zcl_get(&frame, 1, 2) != FIELD_MANUFACTURER ||
        frame.bytes[4] != WRITE_NO_RESPONSE || zcl_get(&frame, 5, 2) != FIELD_RECEIPT ||
        zcl_get(&frame, RECEIPT_START, 2) != reading->boot ||
        zcl_get(&frame, RECEIPT_START + 2, 2) != reading->sequence) {
        return false;
    }
    const int32_t offset_s = (int16_t)zcl_get(&frame, RECEIPT_START + 8, 2) * INT32_C(60);
    *time = zcl_get(&frame, RECEIPT_START + 4, 4) + (FIELD_LOCAL_CLOCK ? (uint32_t)offset_s : 0);
    return true;
}
