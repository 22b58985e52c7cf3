/* Xtensa lx106 on QEMU's sim machine. The counter is CCOUNT. */
    .section .vectors, "ax"
vectors:
    .rept 8
    .balign 16
    j hil_exit
    .endr

    .macro function name
    .global \name
    .balign 4
\name:
    .endm

    .text
function hil_reset
    movi a1, hil_stack_start
    movi a2, vectors
    wsr a2, vecbase
    movi a2, 0 /* The level at reset would mask a trap. */
    wsr a2, ps
    call0 hil_boot

function hil_core_call
    simcall
    ret

    .macro note_ticks offset
    rsr a2, ccount
    movi a3, hil_core_ticks
    s32i a2, a3, \offset
    ret
    .endm

function hil_port_count_start
    note_ticks 0

function hil_port_count_stop
    note_ticks 4

function hil_port_stack_top
    mov a2, a1
    ret
