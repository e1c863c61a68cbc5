#include "hook/bypass.h"

#include "base/sys.h"
#include "cuda/catalogue.h"
#include "policy/triage.h"

#include <stdatomic.h>

enum {
    SLOTS = 512
};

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
    check->plain = elf_is_library(file) && triage_needs_only_the_system(file);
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
