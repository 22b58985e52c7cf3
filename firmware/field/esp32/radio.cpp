// The chip's own Zigbee, as an end device, on the stack that the Arduino core bundles. Frames go through
// its APS layer, so they are the XBee's byte for byte; the core's Zigbee classes would build their own.
#include <esp_zigbee_core.h>
#include <freertos/FreeRTOS.h>
#include <freertos/queue.h>
#include <freertos/semphr.h>
#include <freertos/task.h>
#include <string.h>

#include "aps/esp_zigbee_aps.h"
#include "board.h"
#include "esp32.h"
#include "zcl.h"

extern "C" {
#include <zboss_api.h>
}

namespace {

constexpr uint16_t COORDINATOR = 0;
constexpr uint8_t KIND_MASK = 0x03, CLUSTER_COMMAND = 0x01;
constexpr uint8_t SCAN_DURATION = 3; // 138 ms a channel.
// The parent holds a receipt until a sleepy node asks for it.
constexpr uint32_t POLL_MS = IS_SENSOR_NODE ? 100 : 3000;
constexpr uint32_t RETRY_MS = 1000, SEND_MS = 100, INTERVIEW_MS = 40000;

QueueHandle_t received;
SemaphoreHandle_t sent;
volatile bool joined, known_to_hub = true;
RTC_DATA_ATTR uint8_t last_channel; // 0 if unknown. It spares a rejoin the scan of all sixteen.

void commission(uint8_t mode) {
    esp_zb_bdb_start_top_level_commissioning(mode);
}

void scan_only(uint32_t channels) {
    esp_zb_set_primary_network_channel_set(channels);
    esp_zb_set_channel_mask(channels);
}

void join_again() {
    joined = false;
    const bool unpaired = esp_zb_bdb_is_factory_new();
    scan_only(ESP_ZB_TRANSCEIVER_ALL_CHANNELS_MASK);
    esp_zb_scheduler_alarm(
        commission, unpaired ? ESP_ZB_BDB_MODE_NETWORK_STEERING : ESP_ZB_BDB_MODE_INITIALIZATION, RETRY_MS);
}

// Returns true to keep a frame from the stack, which would refuse a receipt and switch On/Off by itself.
bool take_frame(esp_zb_apsde_data_ind_t data) {
    if (data.status != 0 || data.profile_id != FIELD_PROFILE || data.asdu_length == 0) {
        return false;
    }
    const bool switches =
        data.cluster_id == FIELD_ON_OFF_CLUSTER && (data.asdu[0] & KIND_MASK) == CLUSTER_COMMAND;
    if (!switches && data.cluster_id != FIELD_CLUSTER) {
        return false;
    }
    if (data.src_short_addr == COORDINATOR && data.asdu_length <= FIELD_MAX_FRAME_BYTES) {
        zcl_frame frame = {data.cluster_id, uint8_t(data.asdu_length), {}};
        memcpy(frame.bytes, data.asdu, frame.size);
        xQueueSend(received, &frame, 0);
    }
    return true;
}

void run_stack(void *) {
    esp_zb_platform_config_t platform = {};
    platform.radio_config.radio_mode = ZB_RADIO_MODE_NATIVE;
    platform.host_config.host_connection_mode = ZB_HOST_CONNECTION_MODE_NONE;
    ESP_ERROR_CHECK(esp_zb_platform_config(&platform));
    esp_zb_cfg_t config = {};
    config.esp_zb_role = ESP_ZB_DEVICE_TYPE_ED;
    config.nwk_cfg.zed_cfg = {ESP_ZB_ED_AGING_TIMEOUT_2048MIN, POLL_MS};
    esp_zb_init(&config);
    // By default the stack passes over a parent whose signal is weak, though the link would work.
    esp_zb_secur_network_min_join_lqi_set(0);
    esp_zb_set_rx_on_when_idle(!IS_SENSOR_NODE);
    register_endpoint();
    esp_zb_aps_data_indication_handler_register(take_frame);
    esp_zb_aps_data_confirm_handler_register([](esp_zb_apsde_data_confirm_t) { xSemaphoreGive(sent); });
    esp_zb_bdb_set_scan_duration(SCAN_DURATION);
    ESP_ERROR_CHECK(esp_zb_start(false));
    esp_zb_stack_main_loop();
}

void wait_until(const volatile bool &done, uint32_t limit_ms) {
    for (const uint32_t started = board_millis(); !done && board_millis() - started < limit_ms;) {
        board_feed_watchdog();
        board_idle();
    }
}

} // namespace

// The stack calls this by its name.
void esp_zb_app_signal_handler(esp_zb_app_signal_t *signal) {
    const uint32_t kind = *signal->p_app_signal;
    switch (kind) {
    case ESP_ZB_ZDO_SIGNAL_SKIP_STARTUP:
        scan_only(last_channel ? 1UL << last_channel : ESP_ZB_TRANSCEIVER_ALL_CHANNELS_MASK);
        last_channel = 0;
        commission(ESP_ZB_BDB_MODE_INITIALIZATION);
        break;
    case ESP_ZB_BDB_SIGNAL_DEVICE_FIRST_START:
    case ESP_ZB_BDB_SIGNAL_DEVICE_REBOOT:
    case ESP_ZB_BDB_SIGNAL_STEERING:
        if (signal->esp_err_status != ESP_OK || !esp_zb_bdb_dev_joined()) {
            join_again();
            break;
        }
        zb_zdo_pim_set_long_poll_interval(POLL_MS); // Joining sets it back to the default.
        last_channel = esp_zb_get_current_channel();
        known_to_hub = kind != ESP_ZB_BDB_SIGNAL_STEERING;
        joined = true;
        break;
    case ESP_ZB_ZDO_SIGNAL_LEAVE:
        // After any other kind of leave, the stack rejoins by itself.
        if (esp_zb_bdb_is_factory_new()) {
            join_again();
        }
        break;
    }
}

bool radio_is_running() {
    return received != nullptr;
}

// The stack goes on trying after `within_ms`, which serves the valve.
bool radio_start(uint16_t within_ms) {
    if (!radio_is_running()) {
        received = xQueueCreate(4, sizeof(zcl_frame));
        sent = xSemaphoreCreateBinary();
        xTaskCreate(run_stack, "zigbee", 8192, nullptr, 5, nullptr);
    }
    wait_until(joined, within_ms);
    return joined;
}

// Waits until the frame has left, so that a burst cannot use up the stack's buffers or be cut off by sleep.
void radio_send(const zcl_frame *frame) {
    static zcl_frame outgoing;
    if (!joined) {
        return;
    }
    esp_zb_lock_acquire(portMAX_DELAY); // The watchdog is the limit.
    outgoing = *frame;
    remember_report(frame);
    esp_zb_apsde_data_req_t request = {};
    request.dst_addr_mode = ESP_ZB_APS_ADDR_MODE_16_ENDP_PRESENT;
    request.dst_addr.addr_short = COORDINATOR;
    request.dst_endpoint = request.src_endpoint = FIELD_ENDPOINT;
    request.profile_id = FIELD_PROFILE;
    request.cluster_id = outgoing.cluster;
    request.asdu_length = outgoing.size;
    request.asdu = outgoing.bytes;
    xSemaphoreTake(sent, 0);
    const bool accepted = esp_zb_aps_data_request(&request) == ESP_OK;
    esp_zb_lock_release();
    if (accepted) {
        xSemaphoreTake(sent, pdMS_TO_TICKS(SEND_MS));
    }
}

bool radio_receive(zcl_frame *frame) {
    return xQueueReceive(received, frame, 0) == pdTRUE;
}

// Deep sleep turns the radio off. A hub interviews a new device, and gives up on one that is asleep.
void radio_stop() {
    wait_until(known_to_hub, INTERVIEW_MS);
}
