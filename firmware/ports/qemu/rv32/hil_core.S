/* RV32IMC and RV32IMAC on QEMU's virt machine. The counter is minstret. */
    .section .vectors, "ax"
    .global hil_reset
hil_reset:
    la sp, hil_stack_start
    la t0, exception
    csrw mtvec, t0
    tail hil_boot

    .balign 4
exception:
    la sp, hil_stack_start
    tail hil_exit

    .text
    .global hil_core_call, hil_port_count_start, hil_port_count_stop, hil_port_stack_top

hil_core_call:
    addi sp, sp, -16
    sw a1, 0(sp)
    sw a2, 4(sp)
    sw a3, 8(sp)
    mv a1, sp
    /* QEMU knows the call by these three instructions, at full length and within one page. */
    .balign 16
    .option push
    .option norvc
    slli zero, zero, 0x1f
    ebreak
    srai zero, zero, 7
    .option pop
    addi sp, sp, 16
    ret

hil_port_count_start:
    csrr a0, minstret
    sw a0, hil_core_ticks, a1
    ret

hil_port_count_stop:
    csrr a0, minstret
    sw a0, hil_core_ticks + 4, a1
    ret

hil_port_stack_top:
    mv a0, sp
    ret
