#include "base/path.h"

#include "base/sys.h"

enum {
    MAX_LINKS = 40
};

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_dir(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return str_copy(arena, ".");
    return str_slice(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_join(struct arena *arena, const char *dir, const char *name)
{
    size_t dir_length = strlen(dir);
    size_t name_size = strlen(name) + 1;
    char *path = arena_scratch(arena, dir_length + 1 + name_size);
    memcpy(path, dir, dir_length + 1);
    if (dir_length && dir[dir_length - 1] != '/')
        path[dir_length++] = '/';
    memcpy(path + dir_length, name, name_size);
    return path;
}

const char *path_absolute(struct arena *arena, const char *path)
{
    if (*path == '/')
        return path;
    char *dir = arena_alloc(arena, PATH_MAX);
    if (sys_getcwd(dir, PATH_MAX) < 0 || *dir != '/')
        return NULL;
    while (str_after(path, "./"))
        path += 2;
    return *path && !str_equal(path, ".") ? path_join(arena, dir, path) : dir;
}

char *path_ancestor(struct arena *arena, const char *path, const char *patterns)
{
    char *copy = str_copy(arena, path);
    for (char *slash; (slash = strrchr(copy, '/')); *slash = '\0')
        if (str_glob_any(patterns, slash + 1))
            return copy;
    return NULL;
}

bool path_exists(const char *path)
{
    struct stat status;
    return sys_stat(path, &status) == 0;
}

bool path_is_dir(const char *path)
{
    struct stat status;
    return sys_stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_under(const char *path, const char *dir)
{
    const char *rest = str_after(path, dir);
    return rest && (*rest == '/' || !*rest || str_ends(dir, "/"));
}

/* A walk along a path, one entry at a time, as the kernel makes it. */
struct walk {
    char done[PATH_MAX];
    char rest[2 * PATH_MAX]; /* ends at the array's end, so that a link's target fits in front */
    char *at;
    size_t length;
    bool weighs_owners;
    uid_t owner;
    bool in_shared_dir;
    bool planted;
    bool foreign_link;
};

static bool follow_link(struct walk *walk, size_t parent_length)
{
    size_t room = (size_t)(walk->at - walk->rest);
    long length = sys_readlink(walk->done, walk->rest, room);
    if (length <= 0 || (size_t)length + 1 >= room)
        return false;
    *--walk->at = '/';
    walk->at = memmove(walk->at - length, walk->rest, (size_t)length);
    walk->length = *walk->at == '/' ? 0 : parent_length;
    return true;
}

static void note_directory(struct walk *walk)
{
    struct stat status;
    walk->done[walk->length] = '\0';
    sys_stat(walk->length ? walk->done : "/", &status);
    walk->in_shared_dir = status.st_mode & S_IWOTH;
}

static bool enter(struct walk *walk, const char *name, size_t length, int *links)
{
    size_t parent_length = walk->length;
    if (parent_length + length + 2 > sizeof walk->done)
        return false;
    walk->done[walk->length++] = '/';
    memcpy(walk->done + walk->length, name, length);
    walk->length += length;
    walk->done[walk->length] = '\0';

    struct stat status;
    if (sys_lstat(walk->done, &status) < 0)
        return false;
    bool foreign = walk->weighs_owners && (walk->in_shared_dir || S_ISLNK(status.st_mode)) &&
                   status.st_uid != 0 && status.st_uid != sys_geteuid();
    walk->planted |= walk->in_shared_dir && foreign && status.st_uid != walk->owner;
    if (!S_ISLNK(status.st_mode)) {
        walk->in_shared_dir = status.st_mode & S_IWOTH;
        return true;
    }
    /* In a user namespace root's own links, such as /dev/stderr, show an unmapped owner. */
    bool roots = path_is_under(walk->done, "/proc") || str_glob("/dev/std*", walk->done);
    walk->foreign_link |= foreign && !roots;
    if (++*links > MAX_LINKS || !follow_link(walk, parent_length))
        return false;
    note_directory(walk);
    return true;
}

static bool walk_path(struct walk *walk, const char *path, uid_t owner)
{
    size_t size = strlen(path) + 1;
    walk->length = 0;
    walk->owner = owner;
    walk->in_shared_dir = walk->planted = walk->foreign_link = false;
    if (size > PATH_MAX || *path != '/')
        return false;
    walk->at = memcpy(walk->rest + sizeof walk->rest - size, path, size);
    for (int links = 0; *walk->at;) {
        const char *name = walk->at;
        while (*walk->at && *walk->at != '/')
            walk->at++;
        size_t length = (size_t)(walk->at - name);
        walk->at += *walk->at == '/';
        if (length == 2 && name[0] == '.' && name[1] == '.') {
            while (walk->length && walk->done[--walk->length] != '/')
                continue;
            note_directory(walk);
        } else if (length > 1 || (length == 1 && *name != '.')) {
            if (!enter(walk, name, length, &links))
                return false;
        }
    }
    return true;
}

static const char *resolve(struct arena *arena, const char *path, uid_t owner, bool *planted)
{
    struct walk *walk = arena_borrow(arena, sizeof *walk);
    const char *real = NULL;
    walk->weighs_owners = planted;
    path = path_absolute(arena, path);
    if (path && walk_path(walk, path, owner))
        real = walk->length ? str_slice(arena, walk->done, walk->length) : "/";
    if (planted)
        *planted = !real || walk->planted;
    arena_give_back(arena, walk);
    return real;
}

const char *path_real(struct arena *arena, const char *path)
{
    return resolve(arena, path, 0, NULL);
}

const char *path_with_real_dir(struct arena *arena, const char *path)
{
    const char *dir = *path ? path_real(arena, path_dir(arena, path)) : NULL;
    return dir ? path_join(arena, dir, path_base(path)) : path;
}

const char *path_tidy(struct arena *arena, const char *path)
{
    if (!path || (!strstr(path, "/.") && !strstr(path, "//")))
        return path;
    struct list parts = str_split(arena, path, "/");
    const char *tidy = *path == '/' ? "/" : parts.items[0];
    struct stat status;
    for (size_t i = 1; i < parts.count; i++) {
        const char *part = parts.items[i];
        /* Above a link lies the parent of its target. */
        if (str_equal(part, "..") && strchr(tidy, '/') && !str_equal(path_base(tidy), "..") &&
            sys_lstat(tidy, &status) == 0 && S_ISDIR(status.st_mode))
            tidy = path_dir(arena, tidy);
        else if (*part && !str_equal(part, "."))
            tidy = path_join(arena, tidy, part);
    }
    return tidy;
}

bool path_is_planted(struct arena *arena, const char *path, uid_t owner)
{
    bool planted;
    resolve(arena, path, owner, &planted);
    return planted;
}

bool path_has_foreign_link(struct arena *arena, const char *path)
{
    struct walk *walk = arena_try(arena, sizeof *walk);
    if (!walk)
        return true;
    walk->weighs_owners = true;
    walk_path(walk, path, 0);
    return walk->foreign_link;
}
