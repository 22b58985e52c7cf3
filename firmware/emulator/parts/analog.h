/* A voltage at the converter. simavr scales by 1023, takes whole millivolts and lacks the Mega's A8 to A15,
 * so the part makes the conversion itself.
 * Wiring: port, bit, the multiplexer's setting, and microvolts for an open input and for each setting of
 * REFS. Inputs: microvolts, or -1 for an open input. */
#include <simavr/avr_adc.h>

#include "open_drain.h"

#define ANALOG_SUPPLY 1 /* The setting of REFS. */

typedef struct {
    part base;
    open_drain pin;
    avr_adc_t *adc;
    int32_t mux, open, references[4], microvolts;
    int result; /* -1 if the last conversion was of another input. */
    struct {
        avr_io_read_t read;
        void *context;
    } others[2]; /* Who answered for ADCL and ADCH before this part. */
} analog;

static void analog_on_conversion(avr_irq_t *irq, uint32_t value, void *context) {
    analog *const input = context;
    avr_t *const chip = input->base.io.avr;
    (void)irq;
    (void)value;
    input->result = -1;
    if (avr_regbit_get_array(chip, input->adc->mux, ARRAY_SIZE(input->adc->mux)) == input->mux) {
        const int32_t open = drain_pulled_up(&input->pin) ? input->references[ANALOG_SUPPLY] : input->open;
        const int64_t microvolts = input->microvolts < 0 ? open : input->microvolts;
        const int64_t steps = microvolts * 1024 / input->references[chip->data[input->adc->r_admux] >> 6];
        input->result = steps < 1023 ? (int)steps : 1023;
        input->base.reads++;
    }
}

static uint8_t analog_read_result(avr_t *chip, avr_io_addr_t address, void *context) {
    const analog *const input = context;
    const int high = address == input->adc->r_adch;
    if (input->result < 0) {
        return input->others[high].read(chip, address, input->others[high].context);
    }
    return (uint8_t)(input->result << (avr_regbit_get(chip, input->adc->adlar) ? 6 : 0) >> 8 * high);
}

static void analog_set(part *sensor, const int32_t *inputs) {
    ((analog *)sensor)->microvolts = inputs[0];
}

static part *analog_attach(avr_t *chip, const int32_t *wiring) {
    analog *const input = part_create(chip, sizeof *input, analog_set, NULL);
    input->pin = drain_at(chip, wiring, false);
    input->adc = part_peripheral(chip, AVR_IOCTL_ADC_GETIRQ);
    input->mux = wiring[2];
    input->open = wiring[3];
    memcpy(input->references, wiring + 4, sizeof input->references);
    input->result = input->microvolts = -1;
    for (int high = 0; high < 2; high++) {
        const int address = AVR_DATA_TO_IO(high ? input->adc->r_adch : input->adc->r_adcl);
        input->others[high].read = chip->io[address].r.c;
        input->others[high].context = chip->io[address].r.param;
        chip->io[address].r.c = analog_read_result;
        chip->io[address].r.param = input;
    }
    avr_irq_register_notify(input->adc->io.irq + ADC_IRQ_OUT_TRIGGER, analog_on_conversion, input);
    return &input->base;
}
