/* What the assembly files share. */

#if defined(__x86_64__)
#define FEATURE_TYPE 0xc0000002 /* IBT and shadow stacks */
#define LANDING_PAD endbr64
#elif defined(__aarch64__)
#define FEATURE_TYPE 0xc0000000 /* BTI and pointer authentication */
#define LANDING_PAD hint 34     /* bti c */
#else
#error "cudaresolve supports only 64-bit Linux on x86-64 and aarch64"
#endif

.macro BEGIN name
    .globl \name
    .type \name, %function
    .p2align 4
\name:
    .cfi_startproc
.endm

.macro END name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5 /* the sizes of name and data; NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long FEATURE_TYPE, 4, 3, 0

    .section .note.GNU-stack, "", %progbits

    .text
