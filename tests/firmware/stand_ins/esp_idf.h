/* A stand-in: the calls that the firmware makes of ESP-IDF and its FreeRTOS. Most values are arbitrary. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int esp_err_t;
enum { ESP_OK };
#define ESP_ERROR_CHECK(call) ((call) == ESP_OK ? (void)0 : __builtin_trap())

#define RTC_DATA_ATTR
#define RTC_NOINIT_ATTR
#define SOC_RTC_DATA_LOW 0u
#define SOC_RTC_DATA_HIGH 4096u /* The H2's, which is the smaller. */

typedef enum {
    ESP_RST_POWERON,
    ESP_RST_USB,
    ESP_RST_JTAG,
    ESP_RST_BROWNOUT,
    ESP_RST_TASK_WDT,
    ESP_RST_INT_WDT,
    ESP_RST_WDT,
    ESP_RST_SW,
    ESP_RST_PANIC,
    ESP_RST_DEEPSLEEP
} esp_reset_reason_t;
esp_reset_reason_t esp_reset_reason(void);
uint64_t esp_rtc_get_time_us(void);

typedef struct {
    uint32_t timeout_ms, idle_core_mask;
    bool trigger_panic;
} esp_task_wdt_config_t;
esp_err_t esp_task_wdt_reconfigure(const esp_task_wdt_config_t *);
esp_err_t esp_task_wdt_add(void *);
esp_err_t esp_task_wdt_reset(void);

typedef uint32_t nvs_handle_t;
enum { NVS_READWRITE };
esp_err_t nvs_open(const char *, int, nvs_handle_t *);
esp_err_t nvs_get_u16(nvs_handle_t, const char *, uint16_t *);
esp_err_t nvs_set_u16(nvs_handle_t, const char *, uint16_t);
esp_err_t nvs_get_blob(nvs_handle_t, const char *, void *, size_t *);
esp_err_t nvs_set_blob(nvs_handle_t, const char *, const void *, size_t);
esp_err_t nvs_commit(nvs_handle_t);
void nvs_close(nvs_handle_t);

typedef enum { GPIO_NUM_MAX = 31 } gpio_num_t;
enum { GPIO_INTR_LOW_LEVEL, GPIO_INTR_HIGH_LEVEL };
esp_err_t gpio_sleep_sel_dis(gpio_num_t);
esp_err_t gpio_wakeup_enable(gpio_num_t, int);

enum { ESP_SLEEP_WAKEUP_GPIO };
esp_err_t esp_sleep_enable_timer_wakeup(uint64_t);
esp_err_t esp_sleep_enable_gpio_wakeup(void);
esp_err_t esp_sleep_disable_wakeup_source(int);
esp_err_t esp_light_sleep_start(void);
void esp_deep_sleep_start(void);

typedef struct esp_timer *esp_timer_handle_t;
typedef struct {
    void (*callback)(void *);
} esp_timer_create_args_t;
esp_err_t esp_timer_create(const esp_timer_create_args_t *, esp_timer_handle_t *);
esp_err_t esp_timer_start_periodic(esp_timer_handle_t, uint64_t);
esp_err_t esp_timer_stop(esp_timer_handle_t);
int64_t esp_timer_get_time(void);

typedef struct Queue *QueueHandle_t, *SemaphoreHandle_t;
#define pdTRUE 1
#define portMAX_DELAY UINT32_MAX
#define pdMS_TO_TICKS(ms) (ms)
QueueHandle_t xQueueCreate(unsigned, unsigned);
int xQueueSend(QueueHandle_t, const void *, uint32_t);
int xQueueReceive(QueueHandle_t, void *, uint32_t);
SemaphoreHandle_t xSemaphoreCreateBinary(void);
int xSemaphoreGive(SemaphoreHandle_t);
int xSemaphoreTake(SemaphoreHandle_t, uint32_t);
int xTaskCreate(void (*)(void *), const char *, uint32_t, void *, unsigned, void *);
uint8_t *pxTaskGetStackStart(void *);
