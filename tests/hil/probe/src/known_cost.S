/* For the 32-bit cores. The step takes readings[0] bytes of stack, runs one more instruction if readings[1] is
 * not zero, and loops `time` times: 8 + 2 * time instructions without that one. The model takes 64 bytes and 4. */
#include "probe_options.h"

#if defined(PROBE_KNOWN_COST) && !defined(__AVR__)
    .text
    .global probe_step, probe_model
#if defined(__riscv)
probe_step:
    lh t0, 0(a2)
    lh t1, 2(a2)
    sub sp, sp, t0
    sw zero, 0(sp)
    add sp, sp, t0
    beqz t1, 1f
    nop
1:  addi a1, a1, -1
    bnez a1, 1b
    li a0, 0
    ret
probe_model:
    addi sp, sp, -64
    sw a0, 0(sp)
    addi sp, sp, 64
    ret
#elif defined(__XTENSA__)
    .begin no-transform
    .balign 4
probe_step:
    l16si a6, a4, 0
    l16si a7, a4, 2
    sub a1, a1, a6
    s32i a7, a1, 0
    add a1, a1, a6
    beqz a7, 1f
    nop
1:  addi a3, a3, -1
    bnez a3, 1b
    movi a2, 0
    ret
    .balign 4
probe_model:
    addi a1, a1, -64
    s32i a2, a1, 0
    addi a1, a1, 64
    ret
    .end no-transform
#elif defined(__ARM_ARCH_6M__)
    .syntax unified
    .thumb_func
probe_step:
    ldrh r0, [r2]
    ldrh r3, [r2, #2]
    mov r2, sp
    subs r2, r0
    str r3, [r2]
    cmp r3, #0
    beq 1f
    nop
1:  subs r1, #1
    bne 1b
    bx lr
#else
    .syntax unified
    .thumb_func
probe_step:
    ldrsh r0, [r2]
    ldrsh r3, [r2, #2]
    sub sp, sp, r0
    str r3, [sp]
    add sp, sp, r0
    cbz r3, 1f
    nop
1:  subs r1, #1
    bne 1b
    movs r0, #0
    bx lr
#endif
#if defined(__arm__)
    .thumb_func
probe_model:
    sub sp, #64
    str r0, [sp]
    add sp, #64
    bx lr
#endif
#endif
