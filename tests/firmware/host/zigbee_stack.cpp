// A Zigbee stack under the ESP32's radio. It joins at once, then delivers the frames on standard input.
// Each is a source, a profile, a cluster and a size, as 16-bit words, and then the payload.
#include <esp_zigbee_core.h>
#include <stdio.h>
#include <stdlib.h>

#include "board.h"
#include "esp32/esp32.h"

struct Queue {
    bool full;
    zcl_frame frame;
};
static Queue queue;
static bool (*deliver)(esp_zb_apsde_data_ind_t);

static void announce(uint32_t kind) {
    esp_zb_app_signal_t signal = {&kind, ESP_OK};
    esp_zb_app_signal_handler(&signal);
}

static void deliver_next() {
    uint16_t header[4];
    if (fread(header, sizeof header, 1, stdin)) {
        // On the heap, where the sanitizer sees a read past its end.
        uint8_t *const payload = static_cast<uint8_t *>(malloc(header[3]));
        deliver({0, header[0], header[1], header[2], uint32_t(fread(payload, 1, header[3], stdin)), payload});
        free(payload);
    }
}

int xQueueSend(QueueHandle_t to, const void *frame, uint32_t) {
    *to = {true, *static_cast<const zcl_frame *>(frame)};
    return pdTRUE;
}

int xQueueReceive(QueueHandle_t from, void *frame, uint32_t) {
    from->full = false;
    deliver_next();
    *static_cast<zcl_frame *>(frame) = from->frame;
    return from->full;
}

int xTaskCreate(void (*task)(void *), const char *, uint32_t, void *argument, unsigned, void *) {
    task(argument);
    return pdTRUE;
}

esp_err_t esp_zb_bdb_start_top_level_commissioning(uint8_t) {
    announce(ESP_ZB_BDB_SIGNAL_DEVICE_REBOOT);
    return ESP_OK;
}

// clang-format off
void esp_zb_stack_main_loop() { announce(ESP_ZB_ZDO_SIGNAL_SKIP_STARTUP); }
void esp_zb_aps_data_indication_handler_register(bool (*handler)(esp_zb_apsde_data_ind_t)) { deliver = handler; }
QueueHandle_t xQueueCreate(unsigned, unsigned) { return &queue; }
bool esp_zb_bdb_dev_joined() { return true; }

// The rest does nothing.
SemaphoreHandle_t xSemaphoreCreateBinary() { return nullptr; }
int xSemaphoreGive(SemaphoreHandle_t) { return pdTRUE; }
int xSemaphoreTake(SemaphoreHandle_t, uint32_t) { return pdTRUE; }
esp_err_t esp_zb_platform_config(esp_zb_platform_config_t *) { return ESP_OK; }
esp_err_t esp_zb_start(bool) { return ESP_OK; }
esp_err_t esp_zb_set_primary_network_channel_set(uint32_t) { return ESP_OK; }
esp_err_t esp_zb_set_channel_mask(uint32_t) { return ESP_OK; }
esp_err_t esp_zb_aps_data_request(esp_zb_apsde_data_req_t *) { return ESP_OK; }
uint8_t esp_zb_get_current_channel() { return 15; }
bool esp_zb_bdb_is_factory_new() { return false; }
bool esp_zb_lock_acquire(uint32_t) { return true; }
void esp_zb_lock_release() {}
void esp_zb_init(esp_zb_cfg_t *) {}
void esp_zb_scheduler_alarm(void (*)(uint8_t), uint8_t, uint32_t) {}
void esp_zb_bdb_set_scan_duration(uint8_t) {}
void esp_zb_secur_network_min_join_lqi_set(uint8_t) {}
void esp_zb_set_rx_on_when_idle(bool) {}
void esp_zb_aps_data_confirm_handler_register(void (*)(esp_zb_apsde_data_confirm_t)) {}
void zb_zdo_pim_set_long_poll_interval(uint32_t) {}
void register_endpoint() {}
void remember_report(const zcl_frame *) {}
void board_idle() {}
uint32_t board_millis() { return 0; }
// clang-format on

__attribute__((constructor)) static void join() {
    if (!radio_start(0)) {
        abort();
    }
}
