#include "loader/generated.h"

#include "base/release.h"
#include "base/sys.h"
#include "loader/image.h"
#include "loader/symbols.h"

#include <errno.h>
#include <linux/memfd.h>
#include <sys/resource.h>

enum {
    /* Out of the way of the descriptors that constructors open, and that programs reuse. */
    HIGH_DESCRIPTOR = 256,
    LOW_DESCRIPTOR = 3,
    MAX_TRIES = 1000,
    NAME_SIZE = 64
};

/* The object has no code, so a file system that is mounted noexec will do. */
static const char temporary_dirs[][12] = {"/dev/shm", "/tmp", "/var/tmp"};

/* Past RLIMIT_FSIZE a write would send the host a signal. */
static bool fill(int fd, const struct buf *image, struct file_id *id)
{
    uint64_t limit[2] = {UINT64_MAX};
    struct stat status;
    sys_call(SYS_prlimit64, 0, RLIMIT_FSIZE, 0, (long)limit);
    if (limit[0] < image->length ||
        sys_call(SYS_write, fd, (long)image->text, (long)image->length, 0) != (long)image->length)
        return false;
    sys_fstat(fd, &status);
    *id = file_id_of(&status);
    return true;
}

/* "PID/task/TID", or "PID". A debugger would take /proc/self for its own. */
static bool read_own_directory(char *name, bool inherit)
{
    long length = sys_readlink(inherit ? "/proc/self" : "/proc/thread-self", name, NAME_SIZE - 1);
    if (length <= 0)
        length = sys_readlink("/proc/self", name, NAME_SIZE - 1);
    name[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* glibc matches objects by name, so the descriptor's number must give a name that is not taken. */
static struct generated name_descriptor(struct arena *arena, int fd, struct list taken,
                                        bool inherit)
{
    char own[NAME_SIZE];
    long least = HIGH_DESCRIPTOR;
    for (int i = 0; i < MAX_TRIES && (i || read_own_directory(own, inherit)); i++) {
        long copy = sys_call(SYS_fcntl, fd, inherit ? F_DUPFD : F_DUPFD_CLOEXEC, least, 0);
        if (copy < 0 && least == HIGH_DESCRIPTOR) {
            least = LOW_DESCRIPTOR;
            continue;
        }
        if (copy < 0)
            break;
        struct buf path = {.arena = arena};
        buf_printf(&path, "/proc/%s/fd/%ld", own, copy);
        if (!path.failed && !list_has_string(taken, path.text))
            return (struct generated){.path = path.text, .fd = (int)copy};
        sys_close((int)copy);
        least = copy + 1;
    }
    return (struct generated){.fd = -1};
}

static struct generated in_memory(const struct buf *image, struct list taken, bool inherit)
{
    struct generated generated = {.fd = -1};
    struct file_id id;
    struct stat status;
    int fd = (int)sys_call(SYS_memfd_create, (long)IMAGE_MARK, MFD_CLOEXEC, 0, 0);
    if (fd < 0)
        return generated;
    if (fill(fd, image, &id)) {
        generated = name_descriptor(image->arena, fd, taken, inherit);
        generated.id = id;
    }
    sys_close(fd);
    if (!generated.path ||
        (sys_stat(generated.path, &status) == 0 && file_id_same(file_id_of(&status), id)))
        return generated;
    generated_remove(&generated);
    return (struct generated){.fd = -1};
}

static struct generated in_directory(const struct buf *image, const char *dir, struct list taken)
{
    long pid = sys_call(SYS_getpid, 0, 0, 0, 0);
    for (int i = 0; i < MAX_TRIES; i++) {
        struct generated generated = {.fd = -1};
        struct buf path = {.arena = image->arena};
        buf_printf(&path, "%s/" IMAGE_MARK "-%ld-%d.so", dir, pid, i);
        if (path.failed || list_has_string(taken, path.text))
            continue;
        int fd = (int)sys_call(SYS_openat, AT_FDCWD, (long)path.text,
                               O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd == -EEXIST)
            continue;
        if (fd < 0)
            break;
        generated.path = path.text;
        bool filled = fill(fd, image, &generated.id);
        sys_close(fd);
        if (filled)
            return generated;
        sys_call(SYS_unlinkat, AT_FDCWD, (long)path.text, 0, 0);
        break;
    }
    return (struct generated){.fd = -1};
}

static struct generated store(struct buf image, struct list taken, enum generated_use use)
{
    struct generated generated = {.fd = -1};
    if (use != GENERATED_IN_SPAWNED)
        generated = in_memory(&image, taken, use == GENERATED_AFTER_EXEC);
    for (size_t i = 0; !generated.path && i < COUNT_OF(temporary_dirs); i++)
        generated = in_directory(&image, temporary_dirs[i], taken);
    return generated;
}

struct generated generated_group(struct arena *arena, struct list files, struct list taken)
{
    return store(image_build(arena, NULL, files, (struct list){0}), taken, GENERATED_HERE);
}

/* glibc checks the versions that a user needs against the object that has the needed name. */
struct generated generated_alias(struct machine *machine, const char *name, const char *file,
                                 struct list taken, enum generated_use use)
{
    struct arena *arena = machine->arena;
    struct list versions = symbols_versions_defined(arena, machine_file(machine, file));
    return store(image_build(arena, name, list_of(arena, file), versions), taken, use);
}

void generated_remove(const struct generated *generated)
{
    struct stat status;
    if (!generated->path ||
        (generated->fd < 0 ? sys_lstat(generated->path, &status)
                           : sys_fstat(generated->fd, &status)) < 0 ||
        !file_id_same(file_id_of(&status), generated->id))
        return;
    if (generated->fd < 0)
        sys_call(SYS_unlinkat, AT_FDCWD, (long)generated->path, 0, 0);
    else
        sys_close(generated->fd);
}

void generated_remove_inherited(const char *path)
{
    if (str_after(path, "/proc/"))
        sys_close(release_parse(path_base(path), NULL).part[0]);
    else
        sys_call(SYS_unlinkat, AT_FDCWD, (long)path, 0, 0);
}

bool generated_is_marked(const char *strings)
{
    return strings && str_equal(strings + 1, IMAGE_MARK);
}
