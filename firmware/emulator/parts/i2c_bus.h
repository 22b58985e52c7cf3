/* The chip's I2C master, in place of simavr's, which ignores the bit rate, never clears TWINT, and reports
 * an unanswered address as refused data. */
#ifndef I2C_BUS_H
#define I2C_BUS_H

#include <simavr/avr_twi.h>

#include "part.h"

enum { TWINT = 0x80, TWEA = 0x40, TWSTA = 0x20, TWSTO = 0x10, TWWC = 0x08, TWEN = 0x04 };
/* Values of TWSR. Without an acknowledge, each of the last four is I2C_REFUSED more. */
enum {
    I2C_IDLE = 0xF8,
    I2C_STARTED = 0x08,
    I2C_RESTARTED = 0x10,
    I2C_WILL_WRITE = 0x18,
    I2C_WROTE = 0x28,
    I2C_WILL_READ = 0x40,
    I2C_READ = 0x50,
    I2C_REFUSED = 8
};

/* `select` and `write` return whether it acknowledges. */
typedef struct i2c_device {
    part base;
    bool (*select)(struct i2c_device *);
    bool (*write)(struct i2c_device *, uint8_t byte);
    uint8_t (*read)(struct i2c_device *);
} i2c_device;

static struct {
    avr_twi_t *twi;
    i2c_device *devices[128], *selected;
    part *owner; /* The first device, which holds the bus's timer and hears of resets. */
    uint8_t status;
    bool busy;
} i2c;

static avr_cycle_count_t i2c_on_done(avr_t *chip, avr_cycle_count_t when, void *context) {
    (void)when;
    (void)context;
    i2c.busy = false;
    avr_regbit_setto_raw(chip, i2c.twi->twsr, i2c.status);
    avr_raise_interrupt(chip, &i2c.twi->twi);
    return 0;
}

static void i2c_release(avr_io_t *io) {
    i2c.status = I2C_IDLE;
    i2c.selected = NULL;
    i2c.busy = false;
    part_schedule(i2c.owner, PART_NEVER, i2c_on_done);
    avr_regbit_setto_raw(io->avr, i2c.twi->twsr, I2C_IDLE);
}

/* Moves one byte, and returns the status. */
static uint8_t i2c_transfer(uint8_t *data, bool acknowledge) {
    if (i2c.status <= I2C_RESTARTED) {
        i2c_device *const device = i2c.devices[*data >> 1];
        i2c.selected = device && device->select(device) ? device : NULL;
        return (*data & 1 ? I2C_WILL_READ : I2C_WILL_WRITE) + (i2c.selected ? 0 : I2C_REFUSED);
    }
    if (i2c.status < I2C_WILL_READ) {
        return I2C_WROTE + (i2c.selected && i2c.selected->write(i2c.selected, *data) ? 0 : I2C_REFUSED);
    }
    *data = i2c.selected ? i2c.selected->read(i2c.selected) : 0xFF;
    return I2C_READ + (acknowledge ? 0 : I2C_REFUSED);
}

static void i2c_on_control(avr_t *chip, avr_io_addr_t address, uint8_t value, void *context) {
    avr_twi_t *const twi = context;
    /* Writing a one clears TWINT, and sets off the next step. A stop takes no time here. */
    const uint8_t flags = chip->data[address] & (value & TWINT ? TWWC : TWINT | TWWC);
    chip->data[address] = (value & ~(TWINT | TWWC | TWSTO)) | flags;
    if (value & TWINT && twi->twi.pending) {
        avr_clear_interrupt(chip, &twi->twi);
    }
    if (!(value & TWEN) || (value & TWINT && value & TWSTO)) {
        i2c_release(&twi->io);
    }
    if (!(value & TWEN) || !(value & TWINT) || i2c.busy || (i2c.status == I2C_IDLE && !(value & TWSTA))) {
        return;
    }
    if (value & TWSTA) {
        i2c.status = i2c.status == I2C_IDLE ? I2C_STARTED : I2C_RESTARTED;
    } else {
        i2c.status = i2c_transfer(&chip->data[twi->r_twdr], value & TWEA);
    }
    const int bit_cycles = 16 + (2 * chip->data[twi->r_twbr] << 2 * avr_regbit_get(chip, twi->twps));
    i2c.busy = true;
    part_schedule(i2c.owner, chip->cycle + (value & TWSTA ? 1 : 9) * bit_cycles, i2c_on_done);
}

/* Wire waits for a repeated start by writing here until the write no longer collides. */
static void i2c_on_data(avr_t *chip, avr_io_addr_t address, uint8_t value, void *context) {
    uint8_t *const control = &chip->data[((avr_twi_t *)context)->r_twcr];
    if (*control & TWINT) {
        chip->data[address] = value;
    }
    *control = *control & TWINT ? *control & ~TWWC : *control | TWWC;
}

static void i2c_connect(i2c_device *device, int address) {
    avr_t *const chip = device->base.io.avr;
    i2c.devices[address] = device;
    if (i2c.twi == NULL) {
        i2c.twi = part_peripheral(chip, AVR_IOCTL_TWI_GETIRQ(0));
        i2c.owner = &device->base;
        i2c.owner->io.reset = i2c_release;
        i2c.status = I2C_IDLE;
        chip->io[AVR_DATA_TO_IO(i2c.twi->r_twcr)].w.c = i2c_on_control;
        chip->io[AVR_DATA_TO_IO(i2c.twi->r_twdr)].w.c = i2c_on_data;
    }
}

#endif
