// Ways to wait, and ways to fail. The voltage on A1 picks one, so that one build serves all.
#include <Arduino.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

extern volatile unsigned long timer0_millis;
static uint32_t last, blinked;
static volatile uint8_t flag;

ISR(WDT_vect) {}
ISR(TIMER1_COMPA_vect) {
    flag = 1;
}

static void report() {
    const int count = analogRead(A0);
    digitalWrite(LED_BUILTIN, count < 102);
    Serial.println(count);
}

static void every(uint32_t ms) {
    if (millis() - last >= ms) {
        last += ms;
        report();
    }
}

static void doze(uint8_t mode) {
    set_sleep_mode(mode);
    sleep_mode();
}

static void polls() {
    for (;;)
        every(1500);
}
static void polls_micros() {
    for (;;)
        if (micros() - last >= 1500000) {
            last += 1500000;
            report();
        }
}
static void delays() {
    for (;;) {
        delay(1500);
        report();
    }
}
static void idles() {
    for (;;) {
        every(1500);
        doze(SLEEP_MODE_IDLE);
    }
}
static void equals() {
    for (last = 1500;; last += 1500) {
        while (millis() != last) {
        }
        report();
    }
}
static void remainder() {
    for (;;)
        if (millis() % 1000 == 0) {
            report();
            delay(2);
        }
}
static void masks() {
    for (;;)
        digitalWrite(LED_BUILTIN, (millis() & 0x700) == 0x300);
}
static void narrow() {
    for (;;)
        digitalWrite(LED_BUILTIN, (uint16_t)((uint16_t)millis() * 32u) >= 65000);
}
static void wraps() {
    timer0_millis = last = -2000;
    polls();
}
static void kicks() {
    wdt_enable(WDTO_60MS);
    for (;;) {
        wdt_reset();
        every(1500);
    }
}

static void blinks() {
    pinMode(7, OUTPUT);
    for (;;) {
        every(1500);
        if (millis() - blinked >= 333) {
            blinked = millis();
            digitalWrite(7, !digitalRead(7));
        }
    }
}

static void timer() {
    TCCR1A = 0;
    TCCR1B = _BV(WGM12) | _BV(CS12) | _BV(CS10);
    OCR1A = 20000;
    TIMSK1 = _BV(OCIE1A);
    for (;;)
        if (flag) {
            flag = 0;
            report();
        }
}

static void sleep_for(uint8_t prescaler, uint8_t naps) {
    cli();
    WDTCSR = _BV(WDCE) | _BV(WDE);
    WDTCSR = _BV(WDIE) | prescaler;
    sei();
    for (;;) {
        Serial.flush();
        for (uint8_t nap = 0; nap < naps; nap++)
            doze(SLEEP_MODE_PWR_DOWN);
        report();
    }
}

static void naps() {
    sleep_for(WDTO_500MS, 3);
}
static void hibernates() {
    sleep_for(_BV(WDP3) | _BV(WDP0), 73);
}
static void waits_long() {
    for (;;)
        every(600000);
}
static void delays_long() {
    for (;;) {
        delay(600000);
        report();
    }
}
static void busy() {
    for (;;)
        analogRead(A0);
}
static void hangs() {
    delay(1000);
    for (;;) {
    }
}
static void hangs_masked() {
    delay(1000);
    cli();
    last = millis();
    for (;;)
        every(1500);
}
static void never_wakes() {
    delay(1000);
    doze(SLEEP_MODE_PWR_DOWN);
}
static void starves() {
    delay(1000);
    wdt_enable(WDTO_15MS);
    for (;;) {
    }
}
static void jumps() {
    delay(1000);
    ((void (*)())0x3000)();
}
static void scribbles() {
    delay(1000);
    *(volatile uint8_t *)0x7000 = 1;
}
static void calls_null() {
    delay(1000);
    void (*volatile nothing)() = nullptr;
    nothing();
}
static void __attribute__((noinline)) dive() {
    volatile char room[40];
    room[0] = 1;
    if (room[0])
        dive();
    room[1] = 2;
}
static void recurses() {
    delay(1000);
    dive();
}

static void (*const HABITS[])() = {HABIT_NAMES};

void setup() {
    Serial.begin(115200);
    pinMode(LED_BUILTIN, OUTPUT);
    report();
    HABITS[(analogRead(A1) + 10) / 20]();
}

void loop() {}
