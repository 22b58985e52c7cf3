// Keeps the library's state, and the node's clock, through deep sleep and reboots.
#pragma once

#include <vector>

#include "esphome/core/preferences.h"
#include "fieldcast.h"

namespace esphome::fieldcast {

struct Record {
    fieldcast_state state;
    uint32_t clock, stepped_at, flashed_at;
    bool has_stepped;
};

class History {
  public:
    Record record{};

    // False if nothing whole was kept for this model. The record is then a fresh one.
    bool restore();
    // False if the platform has no room for the record.
    bool keep();
    bool keep_for_shutdown(bool sleeps);

  private:
    struct Piece {
        ESPPreferenceObject preference;
        uint8_t *bytes;
        size_t size;
    };

    void reserve(size_t from, size_t to, bool in_flash);
    bool save();

    std::vector<Piece> pieces_;
};

} // namespace esphome::fieldcast
