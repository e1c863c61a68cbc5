/* System calls made directly, as the dynamic loader makes them.
 *
 * libc's wrappers set errno, are cancellation points, and may be interposed by code that calls
 * dlsym in turn. Each function here returns a negated error number on failure. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#if !defined(__linux__) || !defined(__LP64__) || !(defined(__x86_64__) || defined(__aarch64__))
#error "cudaresolve supports only 64-bit Linux on x86-64 and aarch64"
#endif

static inline long sys_call6(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

static inline long sys_call(long number, long a, long b, long c, long d)
{
    return sys_call6(number, a, b, c, d, 0, 0);
}

/* 36 under glibc 2.36; 0 in a static program. */
int sys_glibc_minor(void);

/* A seccomp filter that was written for an older loader may allow only the calls that it makes. */
enum {
    GLIBC_OPENAT = 26,
    GLIBC_PREAD = 31,
    GLIBC_FSTATAT = 33,
    GLIBC_READLINKAT = 37
};

static inline bool sys_glibc_is_before(int minor)
{
    int running = sys_glibc_minor();
    return running && running < minor;
}

/* Never blocks on a FIFO, takes no terminal and leaks into no child. */
#define SYS_OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

/* Every path goes through these, and file_each_entry. The library's are in hook/files.c, and the
 * programs' in probe/system/door.c. Access is that of the real user. */
int sys_create(const char *path, int flags, int mode);
int sys_stat(const char *path, struct stat *status);
int sys_lstat(const char *path, struct stat *status);
long sys_readlink(const char *path, char *target, size_t size);
int sys_access(const char *path, int mode);
long sys_attribute_size(const char *path, const char *name);
long sys_getcwd(char *path, size_t size);

static inline int sys_open(const char *path, int flags)
{
    return sys_create(path, flags, 0666);
}

static inline void sys_close(int fd)
{
    sys_call(SYS_close, fd, 0, 0, 0);
}

static inline long sys_pread(int fd, void *data, size_t size, uint64_t offset)
{
    if (!sys_glibc_is_before(GLIBC_PREAD))
        return sys_call(SYS_pread64, fd, (long)data, (long)size, (long)offset);
    long at = sys_call(SYS_lseek, fd, (long)offset, SEEK_SET, 0);
    return at < 0 ? at : sys_call(SYS_read, fd, (long)data, (long)size, 0);
}

static inline int sys_fstat(int fd, struct stat *status)
{
    *status = (struct stat){0};
    if (sys_glibc_is_before(GLIBC_FSTATAT))
        return (int)sys_call(SYS_fstat, fd, (long)status, 0, 0);
    return (int)sys_call(SYS_newfstatat, fd, (long)"", (long)status, AT_EMPTY_PATH);
}

static inline uid_t sys_geteuid(void)
{
    return (uid_t)sys_call(SYS_geteuid, 0, 0, 0, 0);
}

/* Runs work(context) in a new process, on the stack that ends at `stack`. Returns its id. */
long sys_clone(long flags, void *stack, void (*work)(void *), void *context);
