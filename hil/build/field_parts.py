"""The tables of what a field node is made of: sensors, and the boards that have a radio."""

from dataclasses import dataclass

from fieldcast.forecaster.frontend.channels import CHANNELS


@dataclass(frozen=True)
class Sensor:
    channels: tuple[str, ...]
    adapter: str | None = None  # in firmware/field/sensors
    libraries: tuple[str, ...] = ()
    pulses: bool = False  # it has switches that the port counts
    wait_s: float = 0  # awake for each reading, beyond the port's boot_s
    source: bytes | None = None  # the user's own C++, which defines measure_CHANNEL for each channel


_UNIFIED = "adafruit/Adafruit Unified Sensor@1.1.15"
_KIT = "sparkfun/SparkFun Weather Meter Kit Arduino Library@~1.1.1"
# Where two give a channel, the later one here is used.
SENSORS = {
    "replay": Sensor(tuple(CHANNELS), "replay"),
    "bme280": Sensor(
        ("temperature", "humidity", "pressure"),
        "bme280",
        ("adafruit/Adafruit BME280 Library@2.2.4", _UNIFIED),
    ),
    "dht22": Sensor(
        ("temperature", "humidity"), "dht22", ("adafruit/DHT sensor library@1.4.6", _UNIFIED), wait_s=2
    ),
    "switches": Sensor(("wind_speed", "rain_rate"), pulses=True),
    "weather-meter": Sensor(("wind_speed", "wind_direction", "rain_rate"), "vane", (_KIT,), pulses=True),
}
USUAL_SENSORS = ("bme280", "weather-meter")


@dataclass(frozen=True)
class Power:
    """Assumptions for the estimate of battery life: typical currents of the chip and radio, and times."""

    sleep_ma: float
    counting_ma: float  # asleep, but ready to count the switches
    running_ma: float
    radio_ma: float  # on top of that
    boot_s: float  # to wake, read the sensors and step
    radio_s: float  # to rejoin, report and get the receipt
    closure_s: float  # awake for each closure of a switch

    def battery_days(
        self, capacity_mah: float, cadence_s: int, closures_per_s: float = 0, wait_s: float = 0
    ) -> float:
        cycle = self.running_ma * (self.boot_s + wait_s + self.radio_s) + self.radio_ma * self.radio_s
        asleep_ma = self.counting_ma if closures_per_s else self.sleep_ma
        mean_ma = asleep_ma + cycle / cadence_s + self.running_ma * self.closure_s * closures_per_s
        return capacity_mah / mean_ma / 24


@dataclass(frozen=True)
class FieldPort:
    folder: str  # in firmware/field
    max_awake_ms: int
    power: Power
    options: tuple[str, ...] = ()  # further lines for the board's stock environment
    apps: tuple[str, ...] = ("node", "valve")


_ZIGBEE_END_DEVICE = ("build_flags = -DZIGBEE_MODE_ED", "board_build.partitions = zigbee.csv")
# An ESP32 boots and rejoins for every reading, and may spend half its time awake on joining.
FIELD_PORTS = {
    "mega2560": FieldPort("mega", 5000, Power(0.012, 0.012, 20, 17, 0.3, 0.3, 0.004)),
    "esp32c6": FieldPort("esp32", 20_000, Power(0.007, 0.18, 27, 50, 0.6, 2, 0.004), _ZIGBEE_END_DEVICE),
    "esp32h2": FieldPort("esp32", 20_000, Power(0.007, 0.085, 15, 12, 0.6, 2, 0.004), _ZIGBEE_END_DEVICE),
}
