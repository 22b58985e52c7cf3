#include "history.h"

#include <algorithm>
#include <cstddef>

#include "esphome/core/defines.h"

#ifdef USE_ESP32
#include <esp_attr.h>
#include <soc/soc_caps.h>
#if SOC_RTC_FAST_MEM_SUPPORTED || SOC_RTC_SLOW_MEM_SUPPORTED
#define FIELDCAST_RETAINS
#endif
#endif

namespace esphome::fieldcast {

// The same for every model, so that a new one overwrites the old one's pieces.
static constexpr uint32_t FIRST_KEY = 0xF1E1DC00;
static constexpr size_t MAX_PIECE = 252; // the host takes 255 bytes, and an ESP8266 whole words
static constexpr uint32_t FLASH_EVERY_S = 3600;

// An ESP8266 erases one and the same sector at each write. So only the hourly lines of the memory go to its
// flash, and the rest to its RTC memory, which is too small for both.
#ifdef USE_ESP8266
static constexpr bool ALL_IN_FLASH = false;
#else
static constexpr bool ALL_IN_FLASH = true;
#endif

#ifdef FIELDCAST_RETAINS
static RTC_NOINIT_ATTR Record retained;
#endif

void History::reserve(size_t from, size_t to, bool in_flash) {
    for (; from < to; from += MAX_PIECE) {
        const size_t size = std::min(MAX_PIECE, to - from);
        pieces_.push_back({global_preferences->make_preference(size, FIRST_KEY + pieces_.size(), in_flash),
                           reinterpret_cast<uint8_t *>(&record) + from, size});
    }
}

bool History::restore() {
    size_t done = 0;
#if FIELDCAST_DAYS
    for (size_t day = 0; day < FIELDCAST_DAYS; day++) {
        const size_t start = offsetof(fieldcast_state, days) + day * sizeof(fieldcast_day);
        const size_t lines = start + offsetof(fieldcast_day, past);
        reserve(done, lines, ALL_IN_FLASH);
        reserve(lines, done = start + sizeof(fieldcast_day), true);
    }
#endif
    reserve(done, sizeof record, ALL_IN_FLASH);

#ifdef FIELDCAST_RETAINS
    record = retained;
    if (fieldcast_resume(&record.state)) {
        return true;
    }
#endif
    const auto load = [](Piece &piece) { return piece.preference.load(piece.bytes, piece.size); };
    if (std::all_of(pieces_.begin(), pieces_.end(), load) && fieldcast_resume(&record.state)) {
        return true;
    }
    record = {};
    fieldcast_init(&record.state);
    return false;
}

bool History::keep() {
    fieldcast_seal(&record.state);
    const bool is_due = !ALL_IN_FLASH || record.clock - record.flashed_at >= FLASH_EVERY_S;
    const bool kept = !is_due || save();
#ifdef FIELDCAST_RETAINS
    retained = record;
#endif
    return kept;
}

bool History::keep_for_shutdown([[maybe_unused]] bool sleeps) {
    const bool kept = keep();
#ifdef FIELDCAST_RETAINS
    if (sleeps) {
        return kept;
    }
#endif
    return kept && save();
}

bool History::save() {
    record.flashed_at = record.clock;
    const auto write = [](Piece &piece) { return piece.preference.save(piece.bytes, piece.size); };
    return std::all_of(pieces_.begin(), pieces_.end(), write) && global_preferences->sync();
}

} // namespace esphome::fieldcast
