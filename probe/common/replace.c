#include "common/replace.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

bool replace_file(struct arena *arena, const char *path, const char *text)
{
    const char *scratch = str_printf(arena, "%s.%d", path, getpid());
    FILE *file = fopen(scratch, "wxe");
    if (!file)
        return false;
    bool written = fputs(text, file) >= 0 && fflush(file) == 0 && fsync(fileno(file)) == 0;
    if (fclose(file) == 0 && written && rename(scratch, path) == 0)
        return true;
    int error = errno;
    unlink(scratch);
    errno = error;
    return false;
}
