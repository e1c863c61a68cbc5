#include "base/sys.h"

#include "base/release.h"

#include <gnu/libc-version.h>

/* A static program lacks it. */
#pragma weak gnu_get_libc_version

int sys_glibc_minor(void)
{
    static _Atomic int minor;
    if (!minor && gnu_get_libc_version)
        minor = release_parse(gnu_get_libc_version(), NULL).part[1];
    return minor;
}

long sys_clone(long flags, void *stack, void (*work)(void *), void *context)
{
#if defined(__x86_64__)
    register void (*r8)(void *) __asm__("r8") = work;
    register void *r9 __asm__("r9") = context;
    long result = SYS_clone;
    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f;"
                     "mov %%r9, %%rdi; call *%%r8; xor %%edi, %%edi; mov %[exit], %%eax; syscall;"
                     "1:"
                     : "+a"(result)
                     : "D"(flags), "S"(stack), "r"(r8), "r"(r9), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "memory");
    return result;
#else
    register long x8 __asm__("x8") = SYS_clone;
    register long x0 __asm__("x0") = flags;
    register void *x1 __asm__("x1") = stack;
    register void (*x5)(void *) __asm__("x5") = work;
    register void *x6 __asm__("x6") = context;
    __asm__ volatile("svc 0; cbnz x0, 1f;"
                     "mov x0, x6; blr x5; mov x0, #0; mov x8, %[exit]; svc 0;"
                     "1:"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x5), "r"(x6), [exit] "i"(SYS_exit)
                     : "memory");
    return x0;
#endif
}
