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

struct triage {
    struct process *process;
    const struct rules *rules;
    struct list reached;
    struct table paths;
    triage_approval *approves;
    bool has_approved;
};

/* What is loaded now may need a search rule once it is not. */
static bool may_need_a_rule(const struct triage *triage, const struct found *found)
{
    LIST_EACH (const struct rule, rule, triage->rules->rules)
        if (rule->verb == RULE_SEARCH)
            return found->loaded && found->loaded->resident;
    return false;
}

static bool follow(struct triage *triage, struct object *user, const char *name, bool needed)
{
    if (!triage->rules->rules.count && !strchr(name, '/') && triage_is_system_library(name))
        return true;
    if (rules_match(triage->rules, name, user->path))
        return false;
    if (catalogue_knows(name)) {
        const struct object *loaded =
            needed && triage->approves ? process_find_name(triage->process, name) : NULL;
        triage->has_approved = true;
        return loaded && loaded->resident && triage->approves(triage->process, user, name, loaded);
    }
    /* The disk is quicker to ask than a long list of objects, and tells of later calls too. */
    struct found found = !needed && triage->process->find_resident
                             ? search_disk(triage->process, user, name)
                             : (struct found){0};
    if (!search_path_of(&found))
        found = search_find(triage->process, user, name);
    /* What the model misses, glibc may find or the user install, and it may need CUDA. */
    struct object *object = walk_admit(triage->process, needed ? user : NULL, name, &found);
    if (!object || found.forced || object->repaired || object->guest ||
        (!needed && may_need_a_rule(triage, &found)))
        return false;
    if (!triage->reached.count ||
        table_first_time(triage->process->arena, &triage->paths, object->path))
        list_add(triage->process->arena, &triage->reached, object);
    return true;
}

/* It looks through loaded objects too, as they may be unloaded before the next call. */
static bool follow_needs(struct triage *triage)
{
    LIST_EACH (struct object, user, triage->reached)
        LIST_EACH (const char, name, user->links.needed)
            if (!follow(triage, user, name, true))
                return false;
    return true;
}

enum triage_result triage_load(struct process *process, const struct rules *rules,
                               struct object *requester, const char *name,
                               triage_approval *approves)
{
    struct triage triage = {process, rules, .approves = approves};
    if (!follow(&triage, requester, name, false) || !follow_needs(&triage))
        return TRIAGE_NEEDS_PLAN;
    return triage.has_approved ? TRIAGE_APPROVED : TRIAGE_PLAIN;
}

bool triage_is_plain_program(struct machine *machine, const struct variables *variables,
                             const struct rules *rules, const struct elf_file *program)
{
    struct process *process = process_new(machine, variables, program->path);
    struct triage triage = {process, rules, .reached = list_of(machine->arena, process->program)};
    LIST_EACH_OF (const char, name,
                  str_split(machine->arena, variables->value[VARIABLE_LD_PRELOAD], " :"))
        if (*name && !str_equal(path_base(name), LIBRARY_NAME) &&
            !follow(&triage, process->program, name, true))
            return false;
    return follow_needs(&triage);
}
