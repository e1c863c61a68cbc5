#include "common/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

bool replace_file(struct arena *arena, const char *path, const char *text)
{
    const char *scratch = str_printf(arena, "%s.%d", path, getpid());
    struct stat old;
    bool exists = stat(path, &old) == 0;
    int fd = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    if (!file)
        return false;
    /* Only root can keep the owner. With another group, the old group's rights must go. */
    if (exists && fchown(fd, old.st_uid, old.st_gid) != 0 && fchown(fd, (uid_t)-1, old.st_gid) != 0)
        old.st_mode &= ~(mode_t)S_IRWXG | (old.st_mode & S_IRWXO) << 3;
    bool written = (!exists || fchmod(fd, old.st_mode & ALLPERMS) == 0) && fputs(text, file) >= 0 &&
                   fflush(file) == 0 && fsync(fd) == 0;
    if (fclose(file) == 0 && written && rename(scratch, path) == 0)
        return true;
    int error = errno;
    unlink(scratch);
    errno = error;
    return false;
}
