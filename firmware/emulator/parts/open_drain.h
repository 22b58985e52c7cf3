/* A pin that a part either pulls to ground or leaves to a pull-up. */
#ifndef OPEN_DRAIN_H
#define OPEN_DRAIN_H

#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>

#include "part.h"

typedef struct {
    avr_ioport_t *port;
    avr_extint_t *interrupts;
    uint8_t bit;
    bool resistor; /* There is a pull-up outside the chip. */
} open_drain;

/* simavr's Mega lacks the pin-change interrupt of A8 to A15. */
static void drain_mend_port_k(avr_t *chip, avr_ioport_t *port) {
    enum { PCIFR = 0x3B, PCICR = 0x68, PCMSK2 = 0x6D, PCINT2_VECTOR = 11 };
    if (port->name == 'K' && !port->r_pcint) {
        port->r_pcint = PCMSK2;
        port->pcint = (avr_int_vector_t){
            .vector = PCINT2_VECTOR, .enable = AVR_IO_REGBIT(PCICR, 2), .raised = AVR_IO_REGBIT(PCIFR, 2)};
        avr_register_vector(chip, &port->pcint);
    }
}

/* `wiring` is the port's letter and the bit. */
static open_drain drain_at(avr_t *chip, const int32_t *wiring, bool resistor) {
    avr_ioport_t *const port = part_peripheral(chip, AVR_IOCTL_IOPORT_GETIRQ(wiring[0]));
    drain_mend_port_k(chip, port);
    return (open_drain){port, part_peripheral(chip, AVR_IOCTL_EXTINT_GETIRQ()), (uint8_t)wiring[1], resistor};
}

static bool drain_flag(const open_drain *pin, avr_io_addr_t address) {
    return pin->port->io.avr->data[address] >> pin->bit & 1;
}

static bool drain_pulled_up(const open_drain *pin) {
    return !drain_flag(pin, pin->port->r_ddr) && (pin->resistor || drain_flag(pin, pin->port->r_port));
}

static void drain_pull(const open_drain *pin, bool low) {
    avr_ioport_t *const port = pin->port;
    avr_t *const chip = port->io.avr;
    const uint8_t mask = (uint8_t)(1 << pin->bit);
    /* simavr sets an input from these whenever the firmware writes to its port. */
    port->external.pull_mask = (port->external.pull_mask & ~mask) | (low || pin->resistor ? mask : 0);
    port->external.pull_value = (port->external.pull_value & ~mask) | (!low && pin->resistor ? mask : 0);
    if (drain_flag(pin, port->r_ddr)) {
        return;
    }
    /* simavr would look at a low interrupt pin in every cycle, even with the interrupt disabled. */
    for (int index = 0; index < EXTINT_COUNT; index++) {
        if (pin->interrupts->eint[index].port_ioctl == port->io.irq_ioctl_get &&
            pin->interrupts->eint[index].port_pin == pin->bit) {
            pin->interrupts->eint[index].strict_lvl_trig =
                avr_regbit_get(chip, pin->interrupts->eint[index].vector.enable);
        }
    }
    const bool high = !low && drain_pulled_up(pin);
    avr_raise_irq(port->io.irq + pin->bit, high);
    /* A reset clears the register, and simavr passes on only a change of level. */
    chip->data[port->r_pin] = (chip->data[port->r_pin] & ~mask) | (high ? mask : 0);
}

#endif
