#include "cli/options.h"

#include "base/path.h"
#include "cli/cli.h"
#include "cli/slips.h"
#include "common/notices.h"
#include "lock/format.h"

#include <unistd.h>

enum {
    MAX_OWN_OPTIONS = 8
};

/* An option's number is its place here, plus one. */
static const struct flag {
    const char *name;
    const char *separator; /* if values add up */
    enum variable variable;
    bool is_path;
} flags[] = {
    {"mode", NULL, VARIABLE_CUDARESOLVE_MODE, false},
    {"log", NULL, VARIABLE_CUDARESOLVE_LOG, false},
    {"log-format", NULL, VARIABLE_CUDARESOLVE_LOG_FORMAT, false},
    {"log-file", NULL, VARIABLE_CUDARESOLVE_LOG_FILE, true},
    {"scope", NULL, VARIABLE_CUDARESOLVE_SCOPE, false},
    {"path", ":", VARIABLE_CUDARESOLVE_PATH, true},
    {"rules", ";", VARIABLE_CUDARESOLVE_RULES, false},
    {"rule", ";", VARIABLE_CUDARESOLVE_RULES, false},
    {"config", NULL, VARIABLE_CUDARESOLVE_CONFIG, true},
    {"lock", NULL, VARIABLE_CUDARESOLVE_LOCK, true},
    {"calls", NULL, VARIABLE_CUDARESOLVE_CALLS, false},
    {"strict", NULL, VARIABLE_CUDARESOLVE_STRICT, false},
};

/* A path on the command line is meant from here, wherever the command goes. */
static const char *anchored(struct arena *arena, const struct flag *flag, const char *value)
{
    struct list paths = str_split(arena, value, flag->separator ? flag->separator : "");
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        const char *absolute = *path && *path != '$' ? path_absolute(arena, path) : NULL;
        paths.items[i] = (void *)(absolute ? absolute : path);
    }
    return str_join(arena, paths, ":", SIZE_MAX);
}

/* Fails for a value that the library would skip. */
static void check_value(struct arena *arena, const struct flag *flag, const char *value)
{
    /* A file may serve many; one bad line in it is the library's to report and skip. */
    if (flag->variable == VARIABLE_CUDARESOLVE_CONFIG && access(value, R_OK) == 0)
        return;
    char *const none[] = {NULL};
    char *const *alone = environment_with(arena, none, variable_rows[flag->variable].name, value);
    LIST_EACH_OF (const struct notice, notice,
                  notices_of(arena, environment_new(arena, alone, NULL)))
        cli_fail(arena, "--%s: %s: %s", flag->name, notice->subject, notice->cause);
}

/* Values that add up keep their order, ahead of what was inherited. Otherwise the last one wins. */
static void take_flag(struct arena *arena, const struct flag *flag, const char *value,
                      struct variables *given, struct run_options *options, char *const *inherited)
{
    const char *name = variable_rows[flag->variable].name;
    const char *earlier = given->value[flag->variable];
    value = flag->is_path ? anchored(arena, flag, value) : value;
    check_value(arena, flag, value);
    if (flag->separator && earlier)
        value = str_printf(arena, "%s%s%s", earlier, flag->separator, value);
    given->value[flag->variable] = value;
    if (flag->separator && environment_get(inherited, name))
        value =
            str_printf(arena, "%s%s%s", value, flag->separator, environment_get(inherited, name));
    options->entries = environment_with(arena, options->entries, name, value);
}

/* The lock may come from the variable too. Fails if it cannot be used. */
static char *const *with_checked_lock(struct arena *arena, char *const *entries,
                                      const struct variables *given)
{
    const char *path = environment_get(entries, "CUDARESOLVE_LOCK");
    if (!path && given->value[VARIABLE_CUDARESOLVE_LOCK])
        cli_fail(arena, "--lock needs a lock file");
    if (!path && given->value[VARIABLE_CUDARESOLVE_STRICT])
        cli_fail(arena, "--strict needs a lock file");
    if (!path || environment_new(arena, entries, NULL)->settings.mode == MODE_OFF)
        return entries;
    const char *error = lock_read(arena, path).error;
    if (error)
        cli_fail(arena, "%s: %s", path, error);
    const char *absolute = path_absolute(arena, path);
    return environment_with(arena, entries, "CUDARESOLVE_LOCK", absolute ? absolute : path);
}

struct run_options options_read(struct arena *arena, char **argv, char *const *entries,
                                enum options_kind kind, const char *usage)
{
    static const struct option own[][MAX_OWN_OPTIONS] = {
        [OPTIONS_RUN] = {{"help", no_argument, NULL, 'h'}},
        [OPTIONS_WHY] = {REPORTING_OPTIONS, {"no-capture", no_argument, NULL, 'N'}},
        [OPTIONS_LOCK] = {{"help", no_argument, NULL, 'h'},
                          {"json", no_argument, NULL, 'j'},
                          {"output", required_argument, NULL, 'o'},
                          {"check", required_argument, NULL, 'c'}}};
    struct option known[COUNT_OF(flags) + MAX_OWN_OPTIONS + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        int takes = str_glob_any("calls strict", flags[i].name) ? no_argument : required_argument;
        known[i] = (struct option){flags[i].name, takes, NULL, (int)i + 1};
    }
    memcpy(known + COUNT_OF(flags), own[kind], sizeof own[kind]);
    struct run_options options = {.entries = entries};
    struct variables given = {0};
    const char *letters = kind == OPTIONS_RUN ? "+h" : "+hvo:";
    for (int option; (option = slips_next_option(arena, argv, letters, known, usage)) != -1;) {
        reporting_take(arena, &options.reporting, option, optarg);
        options.no_capture |= option == 'N';
        options.check = option == 'c' ? optarg : options.check;
        if (option <= (int)COUNT_OF(flags))
            take_flag(arena, &flags[option - 1], optarg ? optarg : "on", &given, &options, entries);
    }
    if (kind != OPTIONS_LOCK)
        options.entries = with_checked_lock(arena, options.entries, &given);
    return options;
}
