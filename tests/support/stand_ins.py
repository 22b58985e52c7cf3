"""Our own minimal declarations, in place of the vendors' headers that CI cannot install."""

from pathlib import Path

STAND_INS = Path(__file__).parents[1] / "firmware" / "stand_ins"
_REPLACED = {
    "arduino_core": "Arduino",
    "esp8266_core": "cont",
    "mbed_os": "mbed",
    "esp_idf": "driver/gpio esp_attr esp_rtc_time esp_sleep esp_system esp_task_wdt esp_timer nvs "
    "soc/soc freertos/FreeRTOS freertos/queue freertos/semphr freertos/task",
    "esp_zigbee": "esp_zigbee_core aps/esp_zigbee_aps zboss_api",
    "sensor_libraries": "Adafruit_BME280 DHT SparkFun_Weather_Meter_Kit_Arduino_Library",
    "tflite_micro": "Chirale_TensorFlowLite tensorflow/lite/micro/micro_interpreter "
    "tensorflow/lite/micro/micro_mutable_op_resolver tensorflow/lite/schema/schema_generated",
}


def stand_in_flag(folder):
    """Gives each stand-in the vendor's names in `folder`. Put the flag after those of real headers."""
    for stand_in, names in _REPLACED.items():
        for name in names.split():
            header = folder / f"{name}.h"
            header.parent.mkdir(parents=True, exist_ok=True)
            header.write_text(f'#include "{STAND_INS / stand_in}.h"\n')
    return f"-I{folder}"
