// The clusters that a hub finds when it interviews the node or the valve.
#include <esp_zigbee_core.h>

#include "esp32.h"

namespace {

constexpr uint8_t SERVER = ESP_ZB_ZCL_CLUSTER_SERVER_ROLE;
constexpr uint8_t VALUE_AT = 6; // In a standard report.
constexpr uint8_t BATTERY_POWERED = 3, DC_POWERED = 4;

void add_basic(esp_zb_cluster_list_t *clusters) {
    // A ZCL string starts with its length.
    static char maker[] = "\011Fieldcast", node[] = "\016fieldcast-node", valve[] = "\017fieldcast-valve";
    esp_zb_basic_cluster_cfg_t config = {ESP_ZB_ZCL_BASIC_ZCL_VERSION_DEFAULT_VALUE,
                                         IS_SENSOR_NODE ? BATTERY_POWERED : DC_POWERED};
    esp_zb_attribute_list_t *const basic = esp_zb_basic_cluster_create(&config);
    esp_zb_basic_cluster_add_attr(basic, ESP_ZB_ZCL_ATTR_BASIC_MANUFACTURER_NAME_ID, maker);
    esp_zb_basic_cluster_add_attr(basic, ESP_ZB_ZCL_ATTR_BASIC_MODEL_IDENTIFIER_ID,
                                  IS_SENSOR_NODE ? node : valve);
    esp_zb_cluster_list_add_basic_cluster(clusters, basic, SERVER);
}

void add_standard(esp_zb_cluster_list_t *clusters, uint16_t cluster) {
#define ADD(name)                                                                                            \
    esp_zb_cluster_list_add_##name##_cluster(clusters, esp_zb_##name##_cluster_create(nullptr), SERVER)
    switch (cluster) {
    case ESP_ZB_ZCL_CLUSTER_ID_TEMP_MEASUREMENT:
        ADD(temperature_meas);
        break;
    case ESP_ZB_ZCL_CLUSTER_ID_PRESSURE_MEASUREMENT:
        ADD(pressure_meas);
        break;
    case ESP_ZB_ZCL_CLUSTER_ID_REL_HUMIDITY_MEASUREMENT:
        ADD(humidity_meas);
        break;
    case ESP_ZB_ZCL_CLUSTER_ID_WIND_SPEED_MEASUREMENT:
        ADD(wind_speed_measurement);
        break;
    case ESP_ZB_ZCL_CLUSTER_ID_ON_OFF:
        ADD(on_off);
        break;
    }
}

// Its frames pass the stack's ZCL layer by, so it only has to be listed.
void add_fieldcast(esp_zb_cluster_list_t *clusters) {
    static uint8_t empty[] = {0};
    esp_zb_attribute_list_t *const own = esp_zb_zcl_attr_list_create(FIELD_CLUSTER);
    esp_zb_custom_cluster_add_custom_attr(own, FIELD_HEALTH, ZCL_OCTETS, ESP_ZB_ZCL_ATTR_ACCESS_READ_ONLY,
                                          empty);
    esp_zb_cluster_list_add_custom_cluster(clusters, own, SERVER);
}

} // namespace

void register_endpoint() {
    esp_zb_cluster_list_t *const clusters = esp_zb_zcl_cluster_list_create();
    add_basic(clusters);
#ifdef FIELD_STANDARD
#define ADD_MEASUREMENT(input, cluster, ...) add_standard(clusters, cluster);
    FIELD_STANDARD(ADD_MEASUREMENT)
#else
    add_standard(clusters, FIELD_ON_OFF_CLUSTER);
#endif
    add_fieldcast(clusters);
    const esp_zb_endpoint_config_t config = {
        FIELD_ENDPOINT, FIELD_PROFILE,
        IS_SENSOR_NODE ? ESP_ZB_HA_SIMPLE_SENSOR_DEVICE_ID : ESP_ZB_HA_ON_OFF_OUTPUT_DEVICE_ID, 0};
    esp_zb_ep_list_t *const endpoints = esp_zb_ep_list_create();
    ESP_ERROR_CHECK(esp_zb_ep_list_add_ep(endpoints, clusters, config));
    ESP_ERROR_CHECK(esp_zb_device_register(endpoints));
}

void remember_report(const zcl_frame *frame) {
    // A default response ends before the place of a value.
    if (frame->cluster != FIELD_CLUSTER && frame->size > VALUE_AT) {
        uint16_t value = zcl_get(frame, VALUE_AT, frame->size - VALUE_AT);
        esp_zb_zcl_set_attribute_val(FIELD_ENDPOINT, frame->cluster, SERVER, 0, &value, false);
    }
}
