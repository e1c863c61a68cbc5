#include "doctor/fixes/trial.h"

#include "doctor/facts/modules.h"

bool trial_has_steps(const struct finding *finding)
{
    LIST_EACH (const struct fix, fix, finding->fixes)
        if (fix->kind != FIX_ADVICE)
            return true;
    return false;
}

static void set(struct changes *changes, const char *variable, const char *value)
{
    changes->entries = environment_with(changes->arena, changes->entries, variable, value);
}

static void prepend(struct changes *changes, const char *variable, const char *entry,
                    const char *separator)
{
    const char *old = environment_get(changes->entries, variable);
    set(changes, variable,
        old ? str_printf(changes->arena, "%s%s%s", entry, separator, old) : entry);
}

static void edit(struct changes *changes, struct file_change change)
{
    list_add(changes->arena, &changes->files, ARENA_COPY(changes->arena, change));
}

/* An installer takes the latest release that all of its arguments allow. */
static bool install(struct changes *changes, const struct fix *fix)
{
    struct arena *arena = changes->arena;
    bool by_conda = install_env_is_conda(fix->env);
    const char *place = by_conda || !fix->env->site ? fix->env->prefix : fix->env->site->dir;
    LIST_EACH (const char, word, fix->words) {
        struct package_change change = {place, .name = requirement_name(arena, word)};
        struct list constraints = {0};
        LIST_EACH (const char, other, fix->words)
            LIST_EACH_OF (const struct requirement, requirement,
                          requirement_parse(arena, by_conda ? "" : other, &(struct platform){0}))
                list_add_unique(arena, &constraints,
                                str_equal(requirement->name, change.name) ? requirement->constraint
                                                                          : NULL);
        change.version = specifier_highest(arena, str_join(arena, constraints, ",", SIZE_MAX));
        if (!change.version)
            return false;
        list_add(arena, &changes->packages, ARENA_COPY(arena, change));
    }
    LIST_EACH (const char, name, fix->dropped) {
        const struct distribution *removed = site_find(fix->env->site, name);
        list_add(arena, &changes->packages,
                 ARENA_COPY(arena, ((struct package_change){place, .name = name})));
        LIST_EACH_OF (const char, path, removed ? removed->files : (struct list){0})
            edit(changes, (struct file_change){EDIT_REMOVE, .path = path});
    }
    return true;
}

/* What one step removes, another may put back. */
static void keep_reinstalled(struct facts *facts, struct changes *changes)
{
    size_t kept = 0;
    LIST_EACH (struct file_change, change, changes->files) {
        bool is_back = false;
        LIST_EACH (const struct package_change, package, changes->packages) {
            const struct distribution *fresh =
                package->version && package->place
                    ? site_find(site_at(&facts->sites, package->place), package->name)
                    : NULL;
            is_back |=
                fresh && change->edit == EDIT_REMOVE && list_has_string(fresh->files, change->path);
        }
        changes->files.items[kept] = change;
        kept += !is_back;
    }
    changes->files.count = kept;
}

static bool apply(struct facts *facts, struct changes *changes, const struct fix *fix)
{
    struct arena *arena = changes->arena;
    switch (fix->kind) {
    case FIX_SET:
        set(changes, fix->subject, fix_entries(arena, fix));
        break;
    case FIX_PREPEND:
        prepend(changes, fix->subject, fix->value, ":");
        break;
    case FIX_REDIRECT:
        prepend(changes, "CUDARESOLVE_RULES", str_join(arena, fix->words, ";", SIZE_MAX), ";");
        break;
    case FIX_RUNPATH:
    case FIX_RPATH:
        edit(changes, (struct file_change){fix->kind == FIX_RPATH ? EDIT_RPATH : EDIT_RUNPATH,
                                           fix->subject, .value = fix_entries(arena, fix)});
        break;
    case FIX_LINK:
        edit(changes, (struct file_change){EDIT_LINK, fix->subject, .value = fix->value});
        break;
    case FIX_MODULE:
        changes->entries = modules_after(facts->machine, changes->entries, fix->words);
        return changes->entries;
    case FIX_INSTALL:
        return install(changes, fix);
    case FIX_RELINK:
        list_add(arena, &changes->links, fix->link);
        break;
    case FIX_ENABLE:
        list_add(arena, &changes->enabled, fix->subject);
        break;
    case FIX_COMMAND:
    case FIX_ADVICE:
        list_extend(arena, &changes->files, list_of(arena, fix->change));
    }
    return true;
}

struct changes *trial_changes(struct facts *facts, struct list findings)
{
    struct arena *arena = facts->arena;
    struct changes *changes =
        ARENA_COPY(arena, ((struct changes){arena, .entries = facts->environment->entries}));
    struct list fixes = {0};
    struct table done = {0};
    LIST_EACH (const struct finding, finding, findings)
        list_extend(arena, &fixes, finding->fixes);
    LIST_EACH_OF (const struct fix, fix, fix_merged(arena, fixes))
        if ((fix->kind != FIX_MODULE ||
             table_first_time(arena, &done, str_join(arena, fix->words, " ", SIZE_MAX))) &&
            !apply(facts, changes, fix))
            return NULL;
    keep_reinstalled(facts, changes);
    return changes;
}

void trial_withhold(struct finding *finding, const char *why)
{
    struct list steps = {0};
    struct list fixes = finding->fixes;
    finding->fixes = (struct list){0};
    LIST_EACH (const struct fix, fix, fixes)
        list_add(finding->arena, fix->kind == FIX_ADVICE ? &finding->fixes : &steps, fix);
    LIST_EACH_OF (const char, line, fix_commands(finding->arena, steps))
        fix_advise(finding, "%s %s", why, line);
}
