// A stand-in: the calls that the firmware makes of Espressif's Zigbee stack. Most values are arbitrary.
#pragma once
#include "esp_idf.h"

// Starting and joining.
enum {
    ZB_RADIO_MODE_NATIVE,
    ZB_HOST_CONNECTION_MODE_NONE,
    ESP_ZB_DEVICE_TYPE_ED,
    ESP_ZB_ED_AGING_TIMEOUT_2048MIN
};
enum { ESP_ZB_BDB_MODE_INITIALIZATION, ESP_ZB_BDB_MODE_NETWORK_STEERING };
enum {
    ESP_ZB_ZDO_SIGNAL_SKIP_STARTUP,
    ESP_ZB_ZDO_SIGNAL_LEAVE,
    ESP_ZB_BDB_SIGNAL_DEVICE_FIRST_START,
    ESP_ZB_BDB_SIGNAL_DEVICE_REBOOT,
    ESP_ZB_BDB_SIGNAL_STEERING
};
#define ESP_ZB_TRANSCEIVER_ALL_CHANNELS_MASK (0xFFFFu << 11)

struct esp_zb_platform_config_t {
    struct {
        int radio_mode;
    } radio_config;
    struct {
        int host_connection_mode;
    } host_config;
};
struct esp_zb_cfg_t {
    int esp_zb_role;
    struct {
        struct {
            uint8_t ed_timeout;
            uint32_t keep_alive;
        } zed_cfg;
    } nwk_cfg;
};
struct esp_zb_app_signal_t {
    uint32_t *p_app_signal;
    esp_err_t esp_err_status;
};

esp_err_t esp_zb_platform_config(esp_zb_platform_config_t *);
void esp_zb_init(esp_zb_cfg_t *);
esp_err_t esp_zb_start(bool);
void esp_zb_stack_main_loop();
void esp_zb_app_signal_handler(esp_zb_app_signal_t *);
void esp_zb_scheduler_alarm(void (*)(uint8_t), uint8_t, uint32_t);
esp_err_t esp_zb_bdb_start_top_level_commissioning(uint8_t);
esp_err_t esp_zb_set_primary_network_channel_set(uint32_t);
esp_err_t esp_zb_set_channel_mask(uint32_t);
uint8_t esp_zb_get_current_channel();
bool esp_zb_bdb_is_factory_new();
bool esp_zb_bdb_dev_joined();
void esp_zb_bdb_set_scan_duration(uint8_t);
void esp_zb_secur_network_min_join_lqi_set(uint8_t);
void esp_zb_set_rx_on_when_idle(bool);
void zb_zdo_pim_set_long_poll_interval(uint32_t);

// Frames.
enum { ESP_ZB_APS_ADDR_MODE_16_ENDP_PRESENT };
struct esp_zb_apsde_data_ind_t {
    uint8_t status;
    uint16_t src_short_addr, profile_id, cluster_id;
    uint32_t asdu_length;
    uint8_t *asdu;
};
struct esp_zb_apsde_data_req_t {
    uint8_t dst_addr_mode, dst_endpoint, src_endpoint;
    struct {
        uint16_t addr_short;
    } dst_addr;
    uint16_t profile_id, cluster_id;
    uint32_t asdu_length;
    uint8_t *asdu;
};
struct esp_zb_apsde_data_confirm_t {};

void esp_zb_aps_data_indication_handler_register(bool (*)(esp_zb_apsde_data_ind_t));
void esp_zb_aps_data_confirm_handler_register(void (*)(esp_zb_apsde_data_confirm_t));
esp_err_t esp_zb_aps_data_request(esp_zb_apsde_data_req_t *);
bool esp_zb_lock_acquire(uint32_t);
void esp_zb_lock_release();

// The endpoint and its clusters.
enum {
    ESP_ZB_ZCL_CLUSTER_SERVER_ROLE,
    ESP_ZB_ZCL_BASIC_ZCL_VERSION_DEFAULT_VALUE,
    ESP_ZB_ZCL_ATTR_BASIC_MANUFACTURER_NAME_ID,
    ESP_ZB_ZCL_ATTR_BASIC_MODEL_IDENTIFIER_ID,
    ESP_ZB_ZCL_ATTR_ACCESS_READ_ONLY
};
enum {
    ESP_ZB_ZCL_CLUSTER_ID_TEMP_MEASUREMENT,
    ESP_ZB_ZCL_CLUSTER_ID_PRESSURE_MEASUREMENT,
    ESP_ZB_ZCL_CLUSTER_ID_REL_HUMIDITY_MEASUREMENT,
    ESP_ZB_ZCL_CLUSTER_ID_WIND_SPEED_MEASUREMENT,
    ESP_ZB_ZCL_CLUSTER_ID_ON_OFF
};
enum { ESP_ZB_HA_SIMPLE_SENSOR_DEVICE_ID, ESP_ZB_HA_ON_OFF_OUTPUT_DEVICE_ID };

struct esp_zb_attribute_list_t;
struct esp_zb_cluster_list_t;
struct esp_zb_ep_list_t;
struct esp_zb_basic_cluster_cfg_t {
    uint8_t zcl_version, power_source;
};
struct esp_zb_endpoint_config_t {
    uint8_t endpoint;
    uint16_t profile, device;
    uint32_t version;
};

#define CLUSTER(name)                                                                                        \
    esp_zb_attribute_list_t *esp_zb_##name##_cluster_create(void *);                                         \
    esp_err_t esp_zb_cluster_list_add_##name##_cluster(esp_zb_cluster_list_t *, esp_zb_attribute_list_t *,   \
                                                       uint8_t)
CLUSTER(basic);
CLUSTER(custom);
CLUSTER(on_off);
CLUSTER(temperature_meas);
CLUSTER(pressure_meas);
CLUSTER(humidity_meas);
CLUSTER(wind_speed_measurement);
#undef CLUSTER

esp_zb_attribute_list_t *esp_zb_zcl_attr_list_create(uint16_t);
esp_err_t esp_zb_basic_cluster_add_attr(esp_zb_attribute_list_t *, uint16_t, void *);
esp_err_t esp_zb_custom_cluster_add_custom_attr(esp_zb_attribute_list_t *, uint16_t, uint8_t, uint8_t,
                                                void *);
esp_zb_cluster_list_t *esp_zb_zcl_cluster_list_create();
esp_zb_ep_list_t *esp_zb_ep_list_create();
esp_err_t esp_zb_ep_list_add_ep(esp_zb_ep_list_t *, esp_zb_cluster_list_t *, esp_zb_endpoint_config_t);
esp_err_t esp_zb_device_register(esp_zb_ep_list_t *);
int esp_zb_zcl_set_attribute_val(uint8_t, uint16_t, uint8_t, uint16_t, void *, bool);
