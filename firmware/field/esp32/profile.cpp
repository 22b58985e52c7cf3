// NVS spreads the wear, and drops a value only once its successor is whole.
#include "field_settings.h"

#if FIELD_KEEPS_PROFILE
#include <nvs.h>

#include "node/profile.h"

void profile_save(const fieldcast_state *state) {
    nvs_handle_t store;
    if (nvs_open("fieldcast", NVS_READWRITE, &store) == ESP_OK) {
        nvs_set_blob(store, "state", state, sizeof *state);
        nvs_commit(store);
        nvs_close(store);
    }
}

bool profile_load(fieldcast_state *state) {
    nvs_handle_t store;
    if (nvs_open("fieldcast", NVS_READWRITE, &store) != ESP_OK) {
        return false;
    }
    size_t size = sizeof *state;
    const bool found = nvs_get_blob(store, "state", state, &size) == ESP_OK && size == sizeof *state;
    nvs_close(store);
    return found && fieldcast_resume(state);
}
#endif
