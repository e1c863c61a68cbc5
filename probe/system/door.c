#include "system/door.h"

#include "base/file.h"
#include "base/path.h"
#include "base/str.h"
#include "base/sys.h"
#include "system/overlay.h"

#include <dirent.h>
#include <errno.h>
#include <linux/memfd.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40
};

static const char *root = "";
static const char *working_dir = "/"; /* in that */
static struct table streams;

/* Where a path leads. */
struct place {
    char buffer[2 * PATH_MAX];         /* the root, then the path with its links resolved */
    const char *host;                  /* that, as this process must name it */
    const struct overlay_entry *entry; /* what the overlay has there; or NULL */
};

static int result_of(long result)
{
    return result < 0 ? -errno : (int)result;
}

/* Returns the length of a link's target, 0 for any other file, or a negated error number. */
static long link_at(const struct place *place, char target[PATH_MAX])
{
    const struct overlay_entry *entry = place->entry;
    if (entry && entry->kind == OVERLAY_LINK)
        return snprintf(target, PATH_MAX, "%s", entry->text);
    if (entry)
        return entry->kind == OVERLAY_GONE ? -ENOENT : 0;
    long length = readlink(place->buffer, target, PATH_MAX - 1);
    target[length > 0 ? length : 0] = '\0';
    return length < 0 && errno == EINVAL ? 0 : result_of(length);
}

/* Follows the path one name at a time, so that each is looked up in the overlay and in the root. */
static int walk(struct place *place, const char *path, bool follows, int *links)
{
    char *inside = place->buffer + strlen(root);
    char target[PATH_MAX];
    *inside = (char)(*path == '/' ? '\0' : *inside);
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        char *end = inside + strlen(inside);
        length = strcspn(path, "/");
        if ((size_t)(end - inside) + length + 2 > PATH_MAX)
            return -ENAMETOOLONG;
        if (length == 2 && str_after(path, "..") && end > inside)
            *strrchr(inside, '/') = '\0';
        if (length <= 2 && strspn(path, ".") == length) {
            place->entry = overlay_find(inside);
            continue;
        }
        snprintf(end, length + 2, "/%s", path);
        place->entry = overlay_find(inside);
        long found = link_at(place, target);
        if (found <= 0 || (!follows && !path[length])) {
            if (found < 0)
                return (int)found;
            continue;
        }
        *end = '\0';
        int error = ++*links > MAX_LINKS ? -ELOOP : walk(place, target, true, links);
        if (error)
            return error;
    }
    return 0;
}

/* The links in /proc are the kernel's to follow. */
static int locate(struct place *place, const char *path, bool follows)
{
    char start[PATH_MAX];
    int links = 0;
    place->host = path;
    place->entry = NULL;
    if (!*path || (!*root && (!overlay_has_paths() ||
                              str_glob_any("/proc/self/* /proc/[0-9]* /dev/*", path))))
        return 0;
    snprintf(place->buffer, sizeof place->buffer, "%s", root);
    place->host = place->buffer;
    int error = *path == '/' ? 0 : (int)sys_getcwd(start, sizeof start);
    error = error < 0 || *path == '/' ? error : walk(place, start, true, &links);
    error = error ? error : walk(place, path, follows, &links);
    place->host = *place->buffer ? place->buffer : "/";
    return error;
}

int sys_create(const char *path, int flags, int mode)
{
    struct place place;
    int error = locate(&place, path, true);
    if (error || !place.entry)
        return error ? error : result_of(open(place.host, flags | SYS_OPEN_FLAGS, mode));
    const char *text = place.entry->text ? place.entry->text : "";
    int fd = result_of(syscall(SYS_memfd_create, "overlay", MFD_CLOEXEC));
    return fd >= 0 && pwrite(fd, text, strlen(text), 0) < 0 ? result_of(close(fd) - 1) : fd;
}

static int status_of(const char *path, struct stat *status, bool follows)
{
    struct place place;
    int error = locate(&place, path, follows);
    *status = (struct stat){0};
    if (error || !place.entry)
        return error ? error : result_of((follows ? stat : lstat)(place.host, status));
    const struct overlay_entry *entry = place.entry;
    status->st_ino = (uintptr_t)entry;
    status->st_nlink = 1;
    status->st_mode = 0755 | (entry->kind == OVERLAY_DIRECTORY ? S_IFDIR
                              : entry->kind == OVERLAY_LINK    ? S_IFLNK
                                                               : S_IFREG);
    status->st_size = entry->text ? (off_t)strlen(entry->text) : 0;
    return 0;
}

int sys_stat(const char *path, struct stat *status)
{
    return status_of(path, status, true);
}

int sys_lstat(const char *path, struct stat *status)
{
    return status_of(path, status, false);
}

long sys_readlink(const char *path, char *target, size_t size)
{
    struct place place;
    int error = locate(&place, path, false);
    if (error || !place.entry)
        return error ? error : result_of(readlink(place.host, target, size));
    size_t length = place.entry->kind == OVERLAY_LINK ? strnlen(place.entry->text, size) : 0;
    return length && memcpy(target, place.entry->text, length) ? (long)length : -EINVAL;
}

long sys_attribute_size(const char *path, const char *name)
{
    struct place place;
    int error = locate(&place, path, true);
    return error || place.entry ? error
                                : result_of(syscall(SYS_getxattr, place.host, name, NULL, 0));
}

int sys_access(const char *path, int mode)
{
    struct place place;
    int error = locate(&place, path, true);
    return error || place.entry ? error : result_of(access(place.host, mode));
}

long sys_getcwd(char *path, size_t size)
{
    return *root ? snprintf(path, size, "%s", working_dir) : getcwd(path, size) ? 0 : -errno;
}

int file_each_entry(struct arena *arena, const char *dir, file_entry_visitor *visit, void *context)
{
    struct place place;
    int error = -locate(&place, dir, true);
    DIR *stream = error ? NULL : opendir(place.host);
    if (!stream && (error || !place.entry))
        return error ? error : errno;
    const char *inside = place.host == dir ? NULL : str_copy(arena, place.buffer + strlen(root));
    bool more = true;
    for (const struct dirent *entry; more && stream && (entry = readdir(stream));)
        if (!str_equal(entry->d_name, ".") && !str_equal(entry->d_name, "..") &&
            !(inside && overlay_names_in(inside).count &&
              list_has_string(overlay_names_in(inside), entry->d_name)))
            more = visit(context, entry->d_name, entry->d_type);
    if (stream)
        closedir(stream);
    LIST_EACH_OF (const char, name, inside ? overlay_names_in(inside) : (struct list){0}) {
        enum overlay_kind kind = overlay_find(str_printf(arena, "%s/%s", inside, name))->kind;
        if (more && kind != OVERLAY_GONE)
            more = visit(context, name, kind == OVERLAY_LINK ? DT_LNK : DT_UNKNOWN);
    }
    return 0;
}

int door_enter(struct arena *arena, const char *dir)
{
    const char *real = path_real(arena, dir);
    if (!real || !path_is_dir(real))
        return real ? ENOTDIR : ENOENT;
    root = str_equal(real, "/") ? "" : real;
    return 0;
}

void door_leave(void)
{
    root = "";
}

void door_change_dir(const char *dir)
{
    working_dir = dir;
}

int door_locate(const char *path, bool follows, char *host, size_t size)
{
    struct place place;
    int error = locate(&place, path, follows);
    snprintf(host, size, "%s", error ? "" : place.host);
    return error;
}

void door_keep_stream(struct arena *arena, const char *path, FILE *stream)
{
    table_put(arena, &streams, path, stream);
}

bool door_is_on_this_machine(void)
{
    return !*root;
}

const struct utsname *door_kernel(void)
{
    static struct utsname kernel;
    uname(&kernel);
    return &kernel;
}

struct statvfs door_volume(const char *path)
{
    struct place place;
    struct statvfs volume;
    return locate(&place, path, true) || statvfs(place.host, &volume) ? (struct statvfs){0}
                                                                      : volume;
}

FILE *door_stream(const char *path)
{
    struct place place;
    if (table_get(&streams, path))
        return table_get(&streams, path);
    if (str_equal(path, "-"))
        return stdin;
    errno = -locate(&place, path, true);
    return errno ? NULL : fopen(place.host, "re");
}

void door_show_progress(const char *activity, size_t count)
{
    static time_t next;
    static bool is_shown;
    next = next ? next : time(NULL) + 2;
    if (activity ? time(NULL) < next || !isatty(STDERR_FILENO) : !is_shown)
        return;
    next = time(NULL) + 1;
    is_shown = activity;
    if (activity)
        fprintf(stderr, "\rcudaresolve: %s: %zu files", activity, count);
    fputs(activity ? "\033[K" : "\r\033[K", stderr);
}
