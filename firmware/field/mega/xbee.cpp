// An XBee on the second UART, set to AP=2 (escaped API frames), AO=1 (explicit receive) and BD=5.
#include <Arduino.h>

#include "pins.h"
#include "zcl.h"

namespace {

enum : uint8_t {
    START = 0x7E,
    ESCAPE = 0x7D,
    XON = 0x11,
    XOFF = 0x13,
    FLIP = 0x20,
    SET = 0x08,
    SEND = 0x11,
    RECEIVED = 0x91
};
// Within a received frame, after its two bytes of length.
enum : uint8_t { TYPE_AT = 2, SOURCE_AT = 11, CLUSTER_AT = 15, PROFILE_AT = 17, DATA_AT = 20 };
constexpr uint32_t BAUD = 38400;
constexpr uint8_t WAKE_MS = 15, PATIENCE_MS = 150;

uint8_t incoming[DATA_AT + FIELD_MAX_FRAME_BYTES + 1];
uint8_t filled;
bool inside, escaped;
uint8_t patience_ms; // What the frame being sent may still wait.

// A cycle's frames come faster than the module sends them. It raises CTS a few bytes before it is full, so
// none may queue up on this side.
void write_byte(uint8_t byte) {
    for (; patience_ms && digitalRead(XBEE_CTS_PIN); patience_ms--) {
        _delay_ms(1);
    }
    Serial1.write(byte);
    Serial1.flush();
}

void write_escaped(uint8_t byte) {
    if (byte == START || byte == ESCAPE || byte == XON || byte == XOFF) {
        write_byte(ESCAPE);
        byte ^= FLIP;
    }
    write_byte(byte);
}

uint8_t write_summed(const uint8_t *bytes, uint8_t size) {
    uint8_t sum = 0;
    while (size--) {
        sum += *bytes;
        write_escaped(*bytes++);
    }
    return sum;
}

void write_frame(const uint8_t *header, uint8_t header_size, const uint8_t *data, uint8_t size) {
    patience_ms = PATIENCE_MS;
    write_byte(START);
    write_escaped(0);
    write_escaped(header_size + size);
    const uint8_t sum = write_summed(header, header_size);
    write_escaped(0xFF - sum - write_summed(data, size));
}

// Until the module loses power. No answer is asked for, so one that lacks the setting stays silent.
void set_parameter(const char *name, uint8_t value) {
    const uint8_t header[] = {SET, 0, uint8_t(name[0]), uint8_t(name[1])};
    write_frame(header, sizeof header, &value, 1);
}

// True when `incoming` holds a whole frame.
bool take_byte(uint8_t byte) {
    if (byte == START) {
        inside = true;
        filled = escaped = 0;
        return false;
    }
    if (!inside || (byte == ESCAPE && !escaped)) {
        escaped = inside;
        return false;
    }
    incoming[filled++] = escaped ? byte ^ FLIP : byte;
    escaped = false;
    const bool whole = filled > 2 && incoming[0] == 0 && filled == incoming[1] + 3;
    inside = !whole && filled < sizeof incoming;
    return whole;
}

bool is_for_us() {
    uint8_t sum = 0;
    for (uint8_t at = TYPE_AT; at < filled; at++) {
        sum += incoming[at];
    }
    // Only the coordinator, whose short address is 0, may command a node.
    return sum == 0xFF && filled > DATA_AT && incoming[TYPE_AT] == RECEIVED &&
           word(incoming[SOURCE_AT], incoming[SOURCE_AT + 1]) == 0 &&
           word(incoming[PROFILE_AT], incoming[PROFILE_AT + 1]) == FIELD_PROFILE;
}

} // namespace

// The module joins and rejoins by itself while it is awake.
bool radio_start(uint16_t) {
    pinMode(XBEE_SLEEP_PIN, OUTPUT);
    digitalWrite(XBEE_SLEEP_PIN, LOW);
    Serial1.begin(BAUD);
    _delay_ms(WAKE_MS);
    if (IS_SENSOR_NODE) {        // A valve never sleeps.
        set_parameter("ET", 14); // An XBee 3's parent then keeps it through 2^14 minutes of sleep, the most.
        set_parameter("NJ", 0xFE); // Below 0xFF, it can rejoin a network that is closed to newcomers.
    }
    return true;
}

void radio_send(const zcl_frame *frame) {
    // No transmit status is asked for. The long address of all zeros is the coordinator's.
    const uint8_t header[] = {SEND,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0xFF,
                              0xFE,
                              FIELD_ENDPOINT,
                              FIELD_ENDPOINT,
                              highByte(frame->cluster),
                              lowByte(frame->cluster),
                              highByte(FIELD_PROFILE),
                              lowByte(FIELD_PROFILE),
                              0,
                              0};
    write_frame(header, sizeof header, frame->bytes, frame->size);
}

bool radio_receive(zcl_frame *frame) {
    while (Serial1.available()) {
        if (take_byte(Serial1.read()) && is_for_us()) {
            frame->cluster = word(incoming[CLUSTER_AT], incoming[CLUSTER_AT + 1]);
            frame->size = filled - DATA_AT - 1;
            memcpy(frame->bytes, incoming + DATA_AT, frame->size);
            return true;
        }
    }
    return false;
}

// In pin sleep (SM=1) the module finishes sending before it sleeps.
void radio_stop() {
    Serial1.end();
    digitalWrite(XBEE_SLEEP_PIN, HIGH);
}
