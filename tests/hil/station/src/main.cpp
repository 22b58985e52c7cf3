// Reads every kind of part in the middle of each ten seconds, and prints lines of a label and numbers.
#include <Arduino.h>
#include <Wire.h>
#include <avr/wdt.h>

constexpr uint8_t RAIN = 2, WIND = 3, DHT = 4, BARE = 5, LAST_ANALOG = NUM_DIGITAL_PINS - 1;
constexpr uint8_t CHANGING = NUM_ANALOG_INPUTS > 8 ? A0 + 8 : A2;
static volatile uint16_t tips, turns, changes;

ISR(PCINT1_vect) {
    changes++;
}
ISR(PCINT2_vect, ISR_ALIASOF(PCINT1_vect));

static void label(const char *name) {
    Serial.println();
    Serial.print(name);
}

static void show(long number) {
    Serial.print(' ');
    Serial.print(number);
}

static uint8_t put(uint8_t address, uint8_t where, uint8_t value) {
    Wire.beginTransmission(address);
    Wire.write(where);
    Wire.write(value);
    return Wire.endTransmission();
}

static void dump(uint8_t address, uint8_t where, uint8_t count) {
    Wire.beginTransmission(address);
    Wire.write(where);
    Wire.endTransmission(false);
    for (Wire.requestFrom(address, count); Wire.available();) {
        show(Wire.read());
    }
}

static void read_dht() {
    pinMode(DHT, OUTPUT);
    digitalWrite(DHT, LOW);
    delay(2);
    pinMode(DHT, INPUT);
    delayMicroseconds(55);
    uint8_t bytes[5] = {};
    noInterrupts();
    const bool answers = pulseIn(DHT, HIGH, 400);
    for (uint8_t bit = 0; answers && bit < 40; bit++) {
        bytes[bit / 8] = bytes[bit / 8] << 1 | (pulseIn(DHT, HIGH, 400) > 48);
    }
    interrupts();
    for (uint8_t at = 0; answers && at < 5; at++) {
        show(bytes[at]);
    }
}

static void try_modes() {
    label("id"), dump(0x76, 0xD0, 1), dump(0x77, 0xD0, 1), show(put(0x75, 0, 0));
    label("calibration"), dump(0x76, 0x88, 26), dump(0x76, 0xE1, 7);
    put(0x76, 0xF4, 0x21); // Forced, temperature alone.
    label("measuring"), dump(0x76, 0xF3, 2);
    delay(5);
    label("measured"), dump(0x76, 0xF3, 2);
    label("skipped"), dump(0x76, 0xF7, 8);
    put(0x76, 0xE0, 0xB6);
    label("resetting"), dump(0x76, 0xF3, 2);
    delay(3);
    label("reset"), dump(0x76, 0xF3, 2), dump(0x76, 0xF7, 8);
    put(0x77, 0xF5, 0xB0); // A second of standby, and the slowest filter.
    put(0x77, 0xF2, 1);
    put(0x77, 0xF4, 0x27);
}

void setup() {
    MCUSR = 0;
    wdt_disable();
    Serial.begin(1000000);
    Wire.begin();
    try_modes();
    pinMode(RAIN, INPUT_PULLUP);
    pinMode(WIND, INPUT);
    pinMode(CHANGING, INPUT_PULLUP);
    pinMode(A3, INPUT_PULLUP);
    attachInterrupt(digitalPinToInterrupt(RAIN), [] { tips++; }, FALLING);
    attachInterrupt(digitalPinToInterrupt(WIND), [] { turns++; }, RISING);
    *digitalPinToPCMSK(CHANGING) = _BV(digitalPinToPCMSKbit(CHANGING));
    PCICR = _BV(digitalPinToPCICRbit(CHANGING));
    delay(5000);
}

void loop() {
    put(0x76, 0xF2, 1);
    label("acknowledge"), show(put(0x76, 0xF4, 0x25));
    delay(10);
    label("forced"), dump(0x76, 0xF7, 8);
    label("filtered"), dump(0x77, 0xF7, 8);
    label("dht"), read_dht();
    label("analog");
    for (const uint8_t reference : (const uint8_t[]){EXTERNAL, 3, DEFAULT}) {
        analogReference(reference);
        show(analogRead(A0));
    }
    show(analogRead(A3)), show(analogRead(NUM_ANALOG_INPUTS > 8 ? LAST_ANALOG : A1));
    label("pulses"), show(tips), show(turns), show(changes), show(digitalRead(BARE));
    Serial.println();
    if (tips > 100) {
        wdt_enable(WDTO_15MS);
    }
    delay(10000 - (millis() - 5000) % 10000);
}
