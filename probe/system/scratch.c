#include "system/scratch.h"

#include "base/path.h"
#include "base/str.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OPEN_DIRECTORIES = 8
};

const char *scratch_make(struct arena *arena, const char *base)
{
    return mkdtemp(path_join(arena, base && *base == '/' ? base : "/tmp", "cudaresolve-XXXXXX"));
}

/* The janitor is a process that removes the directory once this end of a pipe is closed. */
static pid_t janitor;
static int lifeline;

static void wait_for_janitor(void)
{
    close(lifeline);
    waitpid(janitor, NULL, 0);
}

static void end_by(int number)
{
    wait_for_janitor();
    signal(number, SIG_DFL);
    raise(number);
}

const char *scratch_make_for_life(struct arena *arena, const char *base)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    const char *dir = scratch_make(arena, base);
    int ends[2];
    char byte;
    if (!dir || pipe2(ends, O_CLOEXEC) != 0 || (janitor = fork()) < 0) {
        int error = errno;
        rmdir(dir ? dir : "");
        errno = error;
        return NULL;
    }
    if (!janitor) {
        setsid();
        close(ends[1]);
        (void)!read(ends[0], &byte, 1);
        scratch_remove(dir);
        _exit(0);
    }
    close(ends[0]);
    lifeline = ends[1];
    atexit(wait_for_janitor);
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (signal(endings[i], end_by) == SIG_IGN)
            signal(endings[i], SIG_IGN);
    return dir;
}

const char *scratch_write(struct arena *arena, const char *dir, const char *name, const char *text)
{
    const char *path = path_join(arena, dir, name);
    FILE *file = fopen(path, "we");
    if (file) {
        fputs(text, file);
        fclose(file);
    }
    return path;
}

const char *scratch_link(struct arena *arena, const char *dir, const char *name, const char *target)
{
    const char *path = path_join(arena, dir, name);
    (void)!symlink(target, path);
    return path;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void scratch_remove(const char *dir)
{
    nftw(dir, remove_one, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
}
