#include "hook/exec/spawn_actions.h"

#include "base/path.h"

/* glibc's private record of an action. A new kind gets a new number. */
struct action {
    enum {
        ACTION_CLOSE,
        ACTION_DUP2,
        ACTION_OPEN,
        ACTION_CHDIR,
        ACTION_FCHDIR,
        ACTION_CLOSEFROM,
        ACTION_TCSETPGRP,
        ACTION_KINDS
    } kind;
    union {
        const char *dir;
        struct {
            int fd, new_fd;
            const char *path;
            int flags, mode;
        };
    };
};

static const char *from(struct arena *arena, const char *dir, const char *path)
{
    return *path == '/' ? path : dir ? path_join(arena, dir, path) : NULL;
}

static const char *dir_after(struct arena *arena, const struct action *actions, int count);

/* What a descriptor is open on, after the first `count` actions. */
static const char *file_after(struct arena *arena, const struct action *actions, int count, int fd)
{
    while (count-- > 0) {
        const struct action *action = &actions[count];
        if (action->kind == ACTION_OPEN && action->fd == fd)
            return from(arena, dir_after(arena, actions, count), action->path);
        if (action->kind == ACTION_DUP2 && action->new_fd == fd)
            fd = action->fd;
    }
    return str_printf(arena, "/proc/self/fd/%d", fd);
}

static const char *dir_after(struct arena *arena, const struct action *actions, int count)
{
    while (count-- > 0) {
        const struct action *action = &actions[count];
        if (action->kind == ACTION_CHDIR)
            return from(arena, dir_after(arena, actions, count), action->dir);
        if (action->kind == ACTION_FCHDIR)
            return file_after(arena, actions, count, action->fd);
        if (action->kind >= ACTION_KINDS)
            return NULL;
    }
    return ".";
}

const char *spawn_actions_dir(struct arena *arena, const posix_spawn_file_actions_t *actions)
{
    return actions ? dir_after(arena, (const void *)actions->__actions, actions->__used) : ".";
}
