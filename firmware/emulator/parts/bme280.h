/* A BME280 on I2C. It needs no timer: whenever it is addressed, it catches up on its measurements.
 * Wiring: its address, and the 33 bytes of its calibration.
 * Inputs: whether it answers, and the raw pressure, temperature and humidity. */
#include "i2c_bus.h"

enum {
    BME280_CALIBRATION = 0x88,
    BME280_ID = 0xD0,
    BME280_RESET = 0xE0,
    BME280_MORE_CALIBRATION = 0xE1,
    BME280_CTRL_HUM = 0xF2,
    BME280_STATUS = 0xF3,
    BME280_CTRL_MEAS = 0xF4,
    BME280_CONFIG = 0xF5,
    BME280_DATA = 0xF7
};
enum { BME280_PRESSURE, BME280_TEMPERATURE, BME280_HUMIDITY, BME280_QUANTITIES };
enum { BME280_MODE = 3, BME280_NORMAL = 3, BME280_SKIPPED = 0x80000, BME280_START_UP_US = 2000 };
#define BME280_SETTLED 400 /* After this many measurements, the slowest filter has forgotten its past. */

typedef struct {
    i2c_device device;
    uint8_t registers[256], pointer;
    bool answers, has_pointer;
    int32_t weather[BME280_QUANTITIES];
    int oversampling[BME280_QUANTITIES]; /* 0 skips it, and 1 to 5 take 1 to 16 samples. */
    double filtered[BME280_QUANTITIES];  /* 0 until the first measurement. */
    avr_cycle_count_t started_up_at, measured_at, duration;
} bme280;

static int bme280_at_most(int value, int most) {
    return value < most ? value : most;
}

static void bme280_store(bme280 *bme, int quantity, int32_t raw) {
    uint8_t *const bytes = &bme->registers[BME280_DATA + 3 * quantity];
    bytes[0] = (uint8_t)(raw >> 12);
    bytes[1] = (uint8_t)(raw >> 4);
    if (quantity != BME280_HUMIDITY) {
        bytes[2] = (uint8_t)(raw << 4);
    }
}

static void bme280_measure(bme280 *bme, int quantity, uint64_t times) {
    const bool humidity = quantity == BME280_HUMIDITY;
    const int filter = humidity ? 0 : bme280_at_most(bme->registers[BME280_CONFIG] >> 2 & 7, 4);
    const int32_t weather = bme->weather[quantity] << (humidity ? 4 : 0);
    double *const value = &bme->filtered[quantity];
    if (bme->oversampling[quantity] == 0) {
        bme280_store(bme, quantity, BME280_SKIPPED);
        return;
    }
    if (*value == 0 || filter == 0 || times >= BME280_SETTLED) {
        *value = weather;
    }
    for (; times > 0 && *value != weather; times--) {
        *value += (weather - *value) / (1 << filter);
    }
    /* 16 bits, one more for each doubling of the samples, and all 20 behind the filter. */
    const int step = humidity ? 16 : filter ? 1 : 32 >> bme->oversampling[quantity];
    int32_t raw = bme280_at_most((int32_t)(*value / step + 0.5) * step, (1 << 20) - step);
    if (raw == BME280_SKIPPED) { /* A driver would take this one value for no measurement. */
        raw += *value < raw ? -step : step;
    }
    bme280_store(bme, quantity, raw);
}

static void bme280_catch_up(bme280 *bme) {
    static const uint32_t standby_us[] = {500, 62500, 125000, 250000, 500000, 1000000, 10000, 20000};
    const avr_cycle_count_t now = bme->device.base.io.avr->cycle;
    uint8_t *const registers = bme->registers;
    if (now >= bme->measured_at) {
        const bool normal = (registers[BME280_CTRL_MEAS] & BME280_MODE) == BME280_NORMAL;
        const avr_cycle_count_t period =
            bme->duration + part_cycles(&bme->device.base, standby_us[registers[BME280_CONFIG] >> 5]);
        const uint64_t times = normal ? 1 + (now - bme->measured_at) / period : 1;
        for (int quantity = 0; quantity < BME280_QUANTITIES; quantity++) {
            bme280_measure(bme, quantity, times);
        }
        bme->measured_at = normal ? bme->measured_at + times * period : PART_NEVER;
        registers[BME280_CTRL_MEAS] &= normal ? 0xFF : ~BME280_MODE;
    }
    registers[BME280_STATUS] = (bme->measured_at - now <= bme->duration) << 3 | (now < bme->started_up_at);
}

/* Only now does a change to ctrl_hum take effect. The duration is the datasheet's typical one. */
static void bme280_control(bme280 *bme, uint8_t value) {
    const int settings[] = {value >> 2 & 7, value >> 5, bme->registers[BME280_CTRL_HUM]};
    uint32_t microseconds = 1000;
    for (int quantity = 0; quantity < BME280_QUANTITIES; quantity++) {
        const int setting = bme->oversampling[quantity] = bme280_at_most(settings[quantity], 5);
        microseconds += setting ? (1000 << setting) + (quantity == BME280_TEMPERATURE ? 0 : 500) : 0;
    }
    bme->registers[BME280_CTRL_MEAS] = value;
    bme->duration = part_cycles(&bme->device.base, microseconds);
    bme->measured_at = value & BME280_MODE ? bme->device.base.io.avr->cycle + bme->duration : PART_NEVER;
}

static void bme280_reset(bme280 *bme) {
    bme->registers[BME280_CTRL_HUM] = bme->registers[BME280_CONFIG] = 0;
    bme280_control(bme, 0);
    for (int quantity = 0; quantity < BME280_QUANTITIES; quantity++) {
        bme->filtered[quantity] = 0;
        bme280_store(bme, quantity, BME280_SKIPPED);
    }
}

/* The data changes only here and between readings, so a burst reads one measurement. */
static bool bme280_select(i2c_device *device) {
    bme280 *const bme = (bme280 *)device;
    bme280_catch_up(bme);
    bme->has_pointer = false;
    device->base.reads += !bme->answers;
    return bme->answers;
}

/* A write is pairs of a register and its value. */
static bool bme280_write(i2c_device *device, uint8_t byte) {
    bme280 *const bme = (bme280 *)device;
    if (!bme->answers) {
        return false;
    }
    bme->has_pointer = !bme->has_pointer;
    if (bme->has_pointer) {
        bme->pointer = byte;
    } else if (bme->pointer == BME280_RESET && byte == 0xB6) {
        bme280_reset(bme);
        bme->started_up_at = device->base.io.avr->cycle + part_cycles(&device->base, BME280_START_UP_US);
    } else if (bme->pointer == BME280_CTRL_HUM) {
        bme->registers[BME280_CTRL_HUM] = byte & 7;
    } else if (bme->pointer == BME280_CTRL_MEAS) {
        bme280_control(bme, byte);
    } else if (bme->pointer == BME280_CONFIG) {
        bme->registers[BME280_CONFIG] = byte & ~2;
        memset(bme->filtered, 0, sizeof bme->filtered);
    }
    return true;
}

static uint8_t bme280_read(i2c_device *device) {
    bme280 *const bme = (bme280 *)device;
    /* Every quantity needs the temperature, so its first byte stands for a reading. */
    device->base.reads += bme->pointer == BME280_DATA + 3 * BME280_TEMPERATURE;
    return bme->answers ? bme->registers[bme->pointer++] : 0xFF;
}

static void bme280_set(part *sensor, const int32_t *inputs) {
    bme280 *const bme = (bme280 *)sensor;
    if (i2c.selected != &bme->device) {
        bme280_catch_up(bme);
    }
    bme->answers = inputs[0];
    memcpy(bme->weather, inputs + 1, sizeof bme->weather);
}

static part *bme280_attach(avr_t *chip, const int32_t *wiring) {
    bme280 *const bme = part_create(chip, sizeof *bme, bme280_set, NULL);
    bme->device.select = bme280_select;
    bme->device.write = bme280_write;
    bme->device.read = bme280_read;
    for (int index = 0; index < 33; index++) {
        const int address = index < 26 ? BME280_CALIBRATION + index : BME280_MORE_CALIBRATION + index - 26;
        bme->registers[address] = (uint8_t)wiring[1 + index];
    }
    bme->registers[BME280_ID] = 0x60;
    bme280_reset(bme);
    i2c_connect(&bme->device, wiring[0]);
    return &bme->device.base;
}
