/* Cortex-M0 on QEMU's micro:bit, and Cortex-M4F on its MPS2 AN386. QEMU's DWT does not count, so the counter is
 * the machine's timer 0. */
    .syntax unified
    .thumb

    .macro store address, value
    ldr r0, =\address
    ldr r1, =\value
    str r1, [r0]
    .endm

#ifdef __ARM_ARCH_6M__
#define TIMER 0x40008000
    .macro start_core
    store (TIMER + 0x508), 3 /* BITMODE: 32 bits */
    store (TIMER + 0x510), 1 /* PRESCALER: 8 MHz */
    store TIMER, 1           /* TASKS_START */
    .endm

    .macro read_ticks
    store (TIMER + 0x40), 1 /* TASKS_CAPTURE[0] */
    ldr r0, =TIMER + 0x540  /* CC[0] */
    ldr r0, [r0]
    .endm
#else
#define TIMER 0x40000000
    .macro start_core
    store 0xE000ED88, 0xF00000 /* CPACR: allows the FPU */
    isb
    store (TIMER + 8), 0xFFFFFFFF /* RELOAD */
    store TIMER, 1                /* CTRL: enabled */
    .endm

    /* The timer counts down, so its complement counts up. */
    .macro read_ticks
    ldr r0, =TIMER
    ldr r0, [r0, #4]
    mvns r0, r0
    .endm
#endif

    .section .vectors, "a"
    .word hil_stack_start, hil_reset
    .rept 14
    .word hil_exit
    .endr

    .macro function name
    .global \name
    .thumb_func
\name:
    .endm

    .text
function hil_reset
    start_core
    bl hil_boot

function hil_core_call
    push {r1-r3}
    mov r1, sp
    bkpt 0xAB
    add sp, #12
    bx lr

    .macro note_ticks offset
    read_ticks
    ldr r1, =hil_core_ticks
    str r0, [r1, #\offset]
    bx lr
    .endm

function hil_port_count_start
    note_ticks 0

function hil_port_count_stop
    note_ticks 4

function hil_port_stack_top
    mov r0, sp
    bx lr
