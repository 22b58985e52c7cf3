// The saves take turns in the EEPROM, which spreads the wear and leaves the one before untouched.
#include "field_settings.h"

#if FIELD_KEEPS_PROFILE
#include <avr/eeprom.h>

#include "board.h"
#include "node/profile.h"

namespace {

struct Stamp {
    uint32_t number, inverted;
};

struct Slot {
    fieldcast_state state;
    Stamp stamp;
};

constexpr uint16_t FIRST_BYTE = 2; // After the boot counter.
constexpr uint8_t SLOTS = (E2END + 1 - FIRST_BYTE) / sizeof(Slot);
static_assert(SLOTS >= 2, "the model's state does not fit the EEPROM twice");

Slot *slot_of(uint32_t number) {
    return reinterpret_cast<Slot *>(FIRST_BYTE) + number % SLOTS;
}

// The highest number of a finished save, or 0.
uint32_t newest_below(uint32_t limit) {
    uint32_t newest = 0;
    for (uint8_t at = 0; at < SLOTS; at++) {
        Stamp stamp;
        eeprom_read_block(&stamp, &slot_of(at)->stamp, sizeof stamp);
        const bool whole = stamp.inverted == ~stamp.number && stamp.number % SLOTS == at;
        if (whole && stamp.number > newest && stamp.number < limit) {
            newest = stamp.number;
        }
    }
    return newest;
}

} // namespace

void profile_save(const fieldcast_state *state) {
    const uint32_t number = newest_below(UINT32_MAX) + 1;
    const Stamp stamp = {number, ~number};
    Slot *const slot = slot_of(number);
    for (uint16_t at = 0; at < sizeof *state; at++) {
        board_feed_watchdog(); // A byte takes 3.4 ms.
        eeprom_update_byte(reinterpret_cast<uint8_t *>(slot) + at,
                           reinterpret_cast<const uint8_t *>(state)[at]);
    }
    eeprom_update_block(&stamp, &slot->stamp, sizeof stamp);
    eeprom_busy_wait(); // The chip cannot power down while it writes.
}

bool profile_load(fieldcast_state *state) {
    for (uint32_t number = newest_below(UINT32_MAX); number; number = newest_below(number)) {
        eeprom_read_block(state, slot_of(number), sizeof *state);
        if (fieldcast_resume(state)) {
            return true;
        }
    }
    return false;
}
#endif
