#include "hook/bypass.h"

#include "base/sys.h"
#include "cuda/catalogue.h"
#include "loader/elf.h"

#include <stdatomic.h>

enum {
    SLOTS = 512
};

/* None of these leads to CUDA, so which copy the loader takes does not matter to us. */
static const char system_libraries[] =
    "libc.so.6 libm.so.6 libpthread.so.0 libstdc++.so.6 libgcc_s.so.1 ld-linux-* libdl.so.2 "
    "librt.so.1 libutil.so.1 libpython3* libz.so.1 libbz2.so.* liblzma.so.5 libzstd.so.1 "
    "libssl.so.* libcrypto.so.* libcrypt.so.* libffi.so.* libsqlite3.so.0 libexpat.so.1 "
    "libuuid.so.1 libreadline.so.* libtinfo*.so.* libncurses*.so.* libpanel*.so.* libgdbm*.so.* "
    "libdb-*.so libmpdec.so.* libnsl.so.* libtirpc.so.* libtcl*.so libtk*.so libX11.so.6 "
    "libresolv.so.2 libatomic.so.1 libgfortran*.so.* libquadmath*.so.*";

static _Atomic uint64_t plain_calls[SLOTS];
static atomic_bool files_decide;

static _Atomic uint64_t *slot(uint64_t key)
{
    return &plain_calls[(key >> 32) % SLOTS];
}

struct file_check {
    struct arena arena;
    const struct bypass_query *query;
    bool plain;
};

static void check_file(void *context)
{
    struct file_check *check = context;
    const struct bypass_query *query = check->query;
    const struct elf_file *file = elf_read_known(&check->arena, query->name, &query->status);
    LIST_EACH (const char, name, file->links.needed)
        if (!str_glob_any(system_libraries, name))
            return;
    check->plain = elf_is_library(file);
}

static bool needs_only_the_system(const struct bypass_query *query)
{
    struct file_check check = {.query = query};
    arena_guard(&check.arena, check_file, &check);
    arena_release(&check.arena);
    return check.plain;
}

bool bypass_applies(struct bypass_query *query, const char *name, const void *return_address)
{
    uint64_t seed = (uintptr_t)return_address;
    const struct stat *status = &query->status;
    query->name = name;
    /* A path may lead to a new file each time: /proc/self/fd/3, or a plugin that is rebuilt. */
    bool is_file = strchr(name, '/') && !strchr(name, '$') && sys_stat(name, &query->status) == 0;
    if (is_file)
        seed ^= (status->st_ino << 32) + (uint64_t)(status->st_mtim.tv_nsec + status->st_size);
    query->key = str_hash(seed * 0x9e3779b97f4a7c15, name) | 1;
    if (*slot(query->key) == query->key)
        return true;
    if (!is_file || !files_decide || catalogue_knows(name) || !needs_only_the_system(query))
        return false;
    *slot(query->key) = query->key;
    return true;
}

void bypass_learn(const struct bypass_query *query, bool is_plain, bool no_rules)
{
    files_decide = no_rules;
    if (is_plain)
        *slot(query->key) = query->key;
}
