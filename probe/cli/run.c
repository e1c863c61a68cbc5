/* cudaresolve run: plans the command's own dependencies, sets LD_PRELOAD and becomes the command.
 */
#include "base/path.h"
#include "cli/cli.h"
#include "launch/preload_list.h"
#include "loader/program.h"
#include "loader/walk.h"
#include "log/log.h"
#include "policy/plan.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve run [OPTION...] [--] COMMAND...\n"
    "Run COMMAND with libcudaresolve.so preloaded and its own CUDA dependencies repaired.\n\n"
    "  --mode MODE          repair (default), observe or off\n"
    "  --log LEVEL          off, changes (default), cuda, libs or all\n"
    "  --log-file FILE      %p pid, %h host, %r rank, %e program (default: standard error)\n"
    "  --log-format FORMAT  text (default) or json\n"
    "  --path DIR           look for CUDA libraries here first; may be repeated\n"
    "  --rules RULES        rules, split by ';'; may be repeated (also --rule)\n"
    "  --config FILE        a file of rules\n\n"
    "Exit status: the command's; 125 our failure; 126 cannot be run; 127 not found.\n";

/* An option's number is its place here, plus one. */
static const struct flag {
    const char *name, *variable;
    const char *separator; /* if values add up */
    bool is_path;
} flags[] = {
    {"mode", "CUDARESOLVE_MODE", NULL, false},
    {"log", "CUDARESOLVE_LOG", NULL, false},
    {"log-format", "CUDARESOLVE_LOG_FORMAT", NULL, false},
    {"log-file", "CUDARESOLVE_LOG_FILE", NULL, true},
    {"path", "CUDARESOLVE_PATH", ":", true},
    {"rules", "CUDARESOLVE_RULES", ";", false},
    {"rule", "CUDARESOLVE_RULES", ";", false},
    {"config", "CUDARESOLVE_CONFIG", NULL, true},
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

/* Returns false, having said why, if the value is one that the library would skip. */
static bool is_valid(struct arena *arena, const struct flag *flag, const char *value)
{
    char *environment[] = {str_printf(arena, "%s=%s", flag->variable, value), NULL};
    struct settings settings = settings_read(environment);
    struct list errors = rules_load(arena, environment, NULL).errors;
    for (enum setting which = 0; which < SETTING_COUNT; which++) {
        struct buf text = {.arena = arena};
        if (!settings.bad[which])
            continue;
        settings_explain(&text, &settings, which);
        list_add(arena, &errors, str_split(arena, buf_finish(&text), ";").items[0]);
    }
    /* A file may serve many; one bad line in it is the library's to report and skip. */
    if (str_equal(flag->name, "config") && access(value, R_OK) == 0)
        return true;
    LIST_EACH (const char, error, errors)
        cli_complain(arena, "--%s: %s", flag->name, error);
    return !errors.count;
}

static bool apply_flags(struct arena *arena, struct list given, struct list values)
{
    /* Backwards, so that the first given ends up first, ahead of what was inherited. */
    struct list settled = {0};
    for (size_t i = given.count; i-- > 0;) {
        const struct flag *flag = given.items[i];
        const char *value =
            flag->is_path ? anchored(arena, flag, values.items[i]) : values.items[i];
        const char *before = str_variable(environ, flag->variable);
        if (!is_valid(arena, flag, value))
            return false;
        if (flag->separator && before)
            value = str_printf(arena, "%s%s%s", value, flag->separator, before);
        if (flag->separator || !list_has(settled, flag))
            setenv(flag->variable, value, 1);
        list_add(arena, &settled, flag);
    }
    return true;
}

/* Returns an exit status, or -1 to go on. */
static int read_options(struct arena *arena, int argc, char **argv)
{
    struct option known[COUNT_OF(flags) + 2] = {{"help", no_argument, NULL, 'h'}};
    struct list given = {0};
    struct list values = {0};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        known[i + 1] = (struct option){flags[i].name, required_argument, NULL, (int)i + 1};
    for (int option; (option = getopt_long(argc, argv, "+h", known, NULL)) != -1;) {
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?')
            return EXIT_OURS;
        list_add(arena, &given, &flags[option - 1]);
        list_add(arena, &values, optarg);
    }
    if (optind == argc) {
        cli_complain(arena, "run needs a command; try 'cudaresolve run --help'");
        return EXIT_OURS;
    }
    return apply_flags(arena, given, values) ? -1 : EXIT_OURS;
}

/* What the user preloads is in the process before any dependency is looked for. */
static void add_preloads(struct process *process, const char *value)
{
    struct list names = str_split(process->arena, value, " :");
    LIST_EACH (const char, name, names) {
        struct found found = search_find(process, process->program, name);
        if (*name)
            walk_admit(process, process->program, name, &found);
    }
}

static struct plan plan_start(struct machine *machine, const char *path, const char *script,
                              const char *library, const struct settings *settings)
{
    struct arena *arena = machine->arena;
    struct rules *rules = ARENA_NEW(arena, struct rules);
    struct resolver resolver = {.arena = arena,
                                .process = process_imagine(machine, environ, path),
                                .rules = rules,
                                .memo = ARENA_NEW(arena, struct memo)};
    *rules = rules_load(arena, environ, library);
    list_add_unique(arena, &resolver.process->invoked_as, path_absolute(arena, script));
    add_preloads(resolver.process, getenv("LD_PRELOAD"));
    struct plan plan = plan_program(&resolver);
    plan_add_releases(&resolver, &plan);
    /* The library reports bad values itself. */
    struct settings *own = ARENA_NEW(arena, struct settings);
    *own = *settings;
    memset(own->bad, 0, sizeof own->bad);
    log_start(own, path_base(script));
    LIST_EACH (const struct step, step, plan.steps)
        if (!step->found.loaded || step->decision.certain)
            log_decision("needed", &step->decision, true);
    return plan;
}

static int execute(struct arena *arena, char **argv)
{
    execvp(argv[0], argv);
    int error = errno;
    bool lacks_interpreter = error == ENOENT && strchr(argv[0], '/') && path_exists(argv[0]);
    cli_complain(arena, "%s: %s", argv[0],
                 lacks_interpreter ? "its interpreter is missing" : strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* env would be the one process that gets the repairs, so its step is taken here. */
static char **without_env(struct arena *arena, const struct program *program, const char *script,
                          char **argv)
{
    struct list words = {0};
    list_extend(arena, &words, program->prefix);
    list_add(arena, &words, script);
    do
        list_add(arena, &words, *++argv);
    while (*argv);
    return (char **)words.items;
}

int cli_run(struct arena *arena, int argc, char **argv)
{
    int status = read_options(arena, argc, argv);
    if (status >= 0)
        return status;
    argv += optind;
    struct preload_list list = {.library = cli_library(arena), .existing = getenv("LD_PRELOAD")};
    if (!list.library) {
        cli_complain(arena, "lib/libcudaresolve.so is not beside this program's directory; move or "
                            "install the tree as a whole");
        return EXIT_OURS;
    }
    struct machine machine = machine_here(arena, NULL);
    struct settings settings = settings_read(environ);
    const char *path = program_find(arena, argv[0], environ);
    struct program program = program_resolve(&machine, path ? path : "", environ);
    const struct elf_file *file = program.file;
    const char *obstacle = program_preload_obstacle(file);
    if (obstacle && settings.level != LOG_OFF)
        cli_complain(arena, "the preload cannot work in %s: %s; running it as it is", file->path,
                     obstacle);
    if (obstacle && (file->state == ELF_FOREIGN || strstr(obstacle, "musl")))
        return execute(arena, argv); /* their loaders would stumble over our library */
    list.asan = program_asan_runtime(file);
    if (path && !obstacle && file->state == ELF_VALID && settings.mode != MODE_OFF) {
        struct plan plan = plan_start(&machine, file->path, path, list.library, &settings);
        if (plan.blocked && settings.mode == MODE_REPAIR) {
            cli_complain(arena, "%s needs %s, which a rule blocks", file->path, plan.blocked);
            return EXIT_CANNOT_RUN;
        }
        list.repairs = settings.mode == MODE_REPAIR ? plan.preloads : list.repairs;
    }
    const char *value = preload_list_value(arena, &list);
    if (!value || setenv("LD_PRELOAD", value, 1) != 0)
        return EXIT_OURS;
    bool bypass =
        path && program.through_env && (list.repairs.count || list.asan) && access(path, X_OK) == 0;
    return execute(arena, bypass ? without_env(arena, &program, path, argv) : argv);
}
