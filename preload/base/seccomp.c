#include "base/seccomp.h"

#include "base/file.h"

static bool read_mode(void *is_on, char *line, size_t length)
{
    (void)length;
    const char *mode = str_after(line, "Seccomp:\t");
    if (mode)
        *(bool *)is_on = *mode != '0';
    return !mode;
}

bool seccomp_is_on(struct arena *arena)
{
    bool is_on = true;
    if (file_each_line(arena, "/proc/thread-self/status", UINT64_MAX, read_mode, &is_on))
        file_each_line(arena, "/proc/self/status", UINT64_MAX, read_mode, &is_on);
    return is_on;
}
