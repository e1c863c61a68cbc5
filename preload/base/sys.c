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
