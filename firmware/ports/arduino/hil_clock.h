// The best clock that the chip has: its cycle counter, or else micros().

static inline uint32_t hil_cycles_in(uint32_t microseconds) {
    return static_cast<uint32_t>(static_cast<uint64_t>(microseconds) * HIL_CLOCK_HZ / 1000000);
}

#if defined(ESP32) || defined(ESP8266)
#define hil_clock_begin()
#define hil_clock_ticks() ESP.getCycleCount()
#define hil_clock_cycles(ticks) (ticks)

#elif defined(__ARM_ARCH_7M__) || defined(__ARM_ARCH_7EM__) || defined(__ARM_ARCH_8M_MAIN__)
// The architecture fixes these addresses, whereas not every core includes the CMSIS names for them.
#define HIL_DEMCR (*reinterpret_cast<volatile uint32_t *>(0xE000EDFC))
#define HIL_DWT_CTRL (*reinterpret_cast<volatile uint32_t *>(0xE0001000))
#define HIL_DWT_CYCCNT (*reinterpret_cast<volatile uint32_t *>(0xE0001004))

static bool hil_counts_cycles; // A chip may lack the counter, or keep it locked.

static inline void hil_clock_begin() {
    HIL_DEMCR = HIL_DEMCR | 1ul << 24; // TRCENA
    HIL_DWT_CTRL = HIL_DWT_CTRL | 1ul; // CYCCNTENA
    const uint32_t before = HIL_DWT_CYCCNT;
    delayMicroseconds(10);
    hil_counts_cycles = HIL_DWT_CYCCNT != before;
}
#define hil_clock_ticks() (hil_counts_cycles ? HIL_DWT_CYCCNT : micros())
#define hil_clock_cycles(ticks) (hil_counts_cycles ? (ticks) : hil_cycles_in(ticks))

#else
#define hil_clock_begin()
#define hil_clock_ticks() micros()
#define hil_clock_cycles(ticks) hil_cycles_in(ticks)
#endif
