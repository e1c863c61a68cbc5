/* The arena's setjmp and longjmp, declared in arena.c. Sanitizers interpose libc's, and call dlsym
 * before theirs work. */
#include "assembly.inc"

    .hidden escape_run, escape_to

#if defined(__x86_64__)

BEGIN escape_run
    LANDING_PAD
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
    .endr
    xor %eax, %eax
    rdsspq %rax /* stays 0 without a shadow stack */
    push %rax
    .cfi_adjust_cfa_offset 8
    mov %rsp, (%rdi)
    mov %rdx, %rdi
    call *%rsi
    mov $1, %eax
.Lreturn:
    .irp register, rcx, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    ret
END escape_run

BEGIN escape_to
    LANDING_PAD
    mov %rdi, %rsp
    xor %ecx, %ecx
    rdsspq %rcx
    mov $1, %eax
1:  cmp (%rsp), %rcx
    jae 2f
    incsspq %rax
    add $8, %rcx
    jmp 1b
2:  xor %eax, %eax
    jmp .Lreturn
END escape_to

#else

.macro PAIR operation, first, second, offset
    \operation \first, \second, [sp, #\offset]
    .ifc \operation, stp
    .cfi_rel_offset \first, \offset
    .cfi_rel_offset \second, \offset + 8
    .endif
.endm

.macro SAVED_REGISTERS operation
    PAIR \operation, x29, x30, 0
    PAIR \operation, x19, x20, 16
    PAIR \operation, x21, x22, 32
    PAIR \operation, x23, x24, 48
    PAIR \operation, x25, x26, 64
    PAIR \operation, x27, x28, 80
    PAIR \operation, d8, d9, 96
    PAIR \operation, d10, d11, 112
    PAIR \operation, d12, d13, 128
    PAIR \operation, d14, d15, 144
.endm

BEGIN escape_run
    hint #25 /* paciasp */
    .cfi_negate_ra_state
    sub sp, sp, #160
    .cfi_def_cfa_offset 160
    SAVED_REGISTERS stp
    mov x29, sp
    str x29, [x0]
    mov x0, x2
    blr x1
    mov w0, #1
.Lreturn:
    SAVED_REGISTERS ldp
    add sp, sp, #160
    .cfi_def_cfa_offset 0
    hint #29 /* autiasp */
    .cfi_negate_ra_state
    ret
END escape_run

BEGIN escape_to
    LANDING_PAD
    mov sp, x0
    mov w0, #0
    b .Lreturn
END escape_to

#endif
