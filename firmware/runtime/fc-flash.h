/* Byte tables in flash, read through a cursor. Only one cursor may be open at a time. */
#ifndef FC_FLASH_H
#define FC_FLASH_H

#include <stdint.h>

#if defined(__GNUC__)
#define FC_INLINE static inline __attribute__((always_inline))
#define FC_OUTLINE static __attribute__((noinline, unused))
#else
#define FC_INLINE static inline
#define FC_OUTLINE static
#endif

/* Table entries, least significant byte first. */
#define FC_8(value) (uint8_t)((uint32_t)(value) & 0xFFu)
#define FC_16(value) FC_8(value), FC_8((uint32_t)(value) >> 8)
#define FC_32(value) FC_16(value), FC_16((uint32_t)(value) >> 16)

#if defined(__AVR_HAVE_MUL__) && defined(__AVR_HAVE_LPMX__) && !defined(__AVR_XMEGA__)
#define FC_AVR

#include <avr/pgmspace.h>

/* Among the code, so that large tables cannot push the sketch's own PROGMEM data past 64 KB. */
#define FC_TABLE(name) static const uint8_t name[] __attribute__((section(".text." #name), aligned(2)))

typedef uint16_t fc_cursor;

#if defined(__AVR_HAVE_ELPMX__)
typedef uint32_t fc_address;
#define FC_ADDRESS(table) (__extension__ pgm_get_far_address(table))
#define FC_READ "elpm"
#define FC_CARRY_INTO_PAGE "in r0, __RAMPZ__\n adc r0, __zero_reg__\n out __RAMPZ__, r0\n"
#else
typedef uint16_t fc_address;
#define FC_ADDRESS(table) ((uint16_t)(table))
#define FC_READ "lpm"
#define FC_CARRY_INTO_PAGE ""
#endif

FC_INLINE fc_cursor fc_open(fc_address address) {
#if defined(__AVR_HAVE_ELPMX__)
    __asm__ volatile("out __RAMPZ__, %C0" : : "r"(address)); /* in C, the shift takes four more registers */
#endif
    return (fc_cursor)address;
}

FC_INLINE void fc_skip(fc_cursor *cursor, uint16_t bytes) {
    __asm__ volatile("add %A0, %A1\n adc %B0, %B1\n" FC_CARRY_INTO_PAGE : "+z"(*cursor) : "r"(bytes));
}

FC_INLINE uint8_t fc_next_8(fc_cursor *cursor) {
    uint8_t value;
    __asm__ volatile(FC_READ " %0, Z+" : "=r"(value), "+z"(*cursor));
    return value;
}

FC_INLINE int16_t fc_next_16(fc_cursor *cursor) {
    int16_t value;
    __asm__ volatile(FC_READ " %A0, Z+\n\t" FC_READ " %B0, Z+" : "=r"(value), "+z"(*cursor));
    return value;
}

FC_INLINE int32_t fc_next_32(fc_cursor *cursor) {
    int32_t value;
    __asm__ volatile(FC_READ " %A0, Z+\n\t" FC_READ " %B0, Z+\n\t" FC_READ " %C0, Z+\n\t" FC_READ " %D0, Z+"
                     : "=r"(value), "+z"(*cursor));
    return value;
}

#else

#if defined(ESP8266)
/* As PROGMEM does it. Other constants are copied to RAM on this chip. */
#define FC_TABLE(name) static const uint8_t name[] __attribute__((section(".irom.text." #name), aligned(4)))
#else
#define FC_TABLE(name) static const uint8_t name[]
#endif
#define FC_ADDRESS(table) (table)

typedef const uint8_t *fc_address;
typedef const uint8_t *fc_cursor;

FC_INLINE fc_cursor fc_open(fc_address address) {
    return address;
}

FC_INLINE void fc_skip(fc_cursor *cursor, uint16_t bytes) {
    *cursor += bytes;
}

FC_INLINE uint8_t fc_next_8(fc_cursor *cursor) {
#if defined(ESP8266)
    /* Its flash faults on anything but an aligned word. Assembly, or the compiler might narrow the load. */
    const uintptr_t address = (uintptr_t)(*cursor)++;
    uint32_t word;
    __asm__("l32i %0, %1, 0\n ssa8l %2\n srl %0, %0" : "=&r"(word) : "r"(address & ~3u), "r"(address));
    return (uint8_t)word;
#else
    return *(*cursor)++;
#endif
}

FC_INLINE int16_t fc_next_16(fc_cursor *cursor) {
    const uint8_t low = fc_next_8(cursor);
    return (int16_t)((int8_t)fc_next_8(cursor) * 256 + low);
}

FC_INLINE int32_t fc_next_32(fc_cursor *cursor) {
    const uint16_t low = (uint16_t)fc_next_16(cursor);
    return (int32_t)fc_next_16(cursor) * 65536 + low;
}

#endif

#endif
