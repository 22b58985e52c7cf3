/* Cortex-M4F on QEMU's MPS2 AN386. The counter is CMSDK timer 0, as QEMU's DWT does not count. */
#define CPACR 0xE000ED88
#define FPU_ACCESS (0xF << 20)
#define TIMER 0x40000000
#define TIMER_VALUE 4
#define TIMER_RELOAD 8

    .syntax unified
    .thumb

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
    ldr r0, =CPACR
    ldr r1, =FPU_ACCESS
    str r1, [r0]
    isb
    ldr r0, =TIMER
    mvn r1, #0
    str r1, [r0, #TIMER_RELOAD]
    movs r1, #1
    str r1, [r0]
    b hil_boot

function hil_core_call
    push {r1-r3}
    mov r1, sp
    bkpt 0xAB
    add sp, #12
    bx lr

    /* The timer counts down, so its complement counts up. */
    .macro note_ticks offset
    ldr r0, =TIMER
    ldr r0, [r0, #TIMER_VALUE]
    mvns r0, r0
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
