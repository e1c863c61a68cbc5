#include "policy/triage.h"

#include "base/version.h"
#include "cuda/catalogue.h"
#include "loader/walk.h"

/* None of these leads to CUDA, so which copy the loader takes does not matter to us. */
static const char system_libraries[] =
    "libc.so.6 libm.so.6 libpthread.so.0 libstdc++.so.6 libgcc_s.so.1 ld-linux-* libdl.so.2 "
    "librt.so.1 libutil.so.1 libpython3* libz.so.1 libbz2.so.* liblzma.so.5 libzstd.so.1 "
    "libssl.so.* libcrypto.so.* libcrypt.so.* libffi.so.* libsqlite3.so.0 libexpat.so.1 "
    "libuuid.so.1 libreadline.so.* libtinfo*.so.* libncurses*.so.* libpanel*.so.* libgdbm*.so.* "
    "libdb-*.so libmpdec.so.* libnsl.so.* libtirpc.so.* libtcl*.so libtk*.so libX11.so.6 "
    "libresolv.so.2 libatomic.so.1 libgfortran*.so.* libquadmath*.so.* libselinux.so.1 "
    "libpcre*.so.* "
    "libacl.so.1 libattr.so.1 libcap.so.2 libgmp.so.10 libmpfr.so.* libmpc.so.3 libisl.so.*";

bool triage_is_system_library(const char *name)
{
    return name && str_glob_any(system_libraries, name);
}

bool triage_needs_only_the_system(const struct elf_file *file)
{
    LIST_EACH (const char, name, file->links.needed)
        if (!triage_is_system_library(name))
            return false;
    return true;
}

bool triage_is_plain(struct process *process, struct object *requester, const char *name)
{
    if (triage_is_system_library(name))
        return true;
    process->machine->index.trusting = process->machine->peeks = true;
    const struct elf_file *file = search_disk(process, requester, name).file;
    return file && elf_is_library(file) && triage_needs_only_the_system(file);
}

struct triage {
    const struct rules *rules;
    bool wanted;
};

static bool is_worth_following(struct triage *triage, const struct object *user, const char *name)
{
    triage->wanted |= catalogue_knows(name) || rules_match(triage->rules, name, user->path);
    return !triage->wanted && (triage->rules->rules.count || !triage_is_system_library(name));
}

static void follow(struct process *process, struct triage *triage, struct object *user,
                   const char *name)
{
    if (!is_worth_following(triage, user, name))
        return;
    struct found found = search_find(process, user, name);
    /* What the model misses, glibc may find, and it may need CUDA. */
    triage->wanted |= !walk_admit(process, user, name, &found);
}

bool triage_wants_a_plan(struct machine *machine, const struct variables *variables,
                         const struct rules *rules, const struct elf_file *program)
{
    struct triage triage = {.rules = rules};
    struct list preloads = {0};
    LIST_EACH_OF (const char, name,
                  str_split(machine->arena, variables->value[VARIABLE_LD_PRELOAD], " :"))
        if (*name && !str_equal(path_base(name), LIBRARY_NAME))
            list_add(machine->arena, &preloads, name);
    if (!preloads.count && !rules->rules.count && triage_needs_only_the_system(program))
        return false;
    struct process *process = process_new(machine, variables, program->path);
    LIST_EACH (const char, name, preloads)
        follow(process, &triage, process->program, name);
    for (size_t i = 0; i < process->objects.count && !triage.wanted; i++) {
        struct object *user = process->objects.items[i];
        LIST_EACH (const char, name, user->links.needed)
            follow(process, &triage, user, name);
        triage.wanted |= process->objects.count > WALK_MAX_OBJECTS;
    }
    return triage.wanted;
}
