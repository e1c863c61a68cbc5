#include "log/settings.h"

#include "base/str.h"

enum {
    MAX_WORDS = 5
};

static const struct setting_row {
    enum variable variable;
    char words[MAX_WORDS][8];
    int fallback;
} rows[] = {
    [SETTING_MODE] = {VARIABLE_CUDARESOLVE_MODE, {"off", "observe", "repair"}, MODE_REPAIR},
    [SETTING_LEVEL] = {VARIABLE_CUDARESOLVE_LOG,
                       {"off", "changes", "cuda", "libs", "all"},
                       LOG_CHANGES},
    [SETTING_FORMAT] = {VARIABLE_CUDARESOLVE_LOG_FORMAT, {"text", "json"}, 0},
    [SETTING_EXEC] = {VARIABLE_CUDARESOLVE_EXEC, {"off", "on"}, 0},
    [SETTING_CALLS] = {VARIABLE_CUDARESOLVE_CALLS, {"off", "on"}, 0},
    [SETTING_STRICT] = {VARIABLE_CUDARESOLVE_STRICT, {"off", "on"}, 0},
    [SETTING_FILE] = {VARIABLE_CUDARESOLVE_LOG_FILE, {""}, 0},
};

static int read_word(const struct variables *variables, struct settings *settings,
                     enum setting which)
{
    const char *value = variables->value[rows[which].variable];
    for (int i = 0; value && i < MAX_WORDS; i++)
        if (str_equal_any_case(value, rows[which].words[i]))
            return i;
    settings->bad[which] = value;
    return rows[which].fallback;
}

static bool has_valid_codes(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr("phreuj%", at[1]))
            return false;
    return true;
}

struct settings settings_read(const struct variables *variables)
{
    struct settings settings = {0};
    settings.mode = (enum mode)read_word(variables, &settings, SETTING_MODE);
    settings.level = (enum log_level)read_word(variables, &settings, SETTING_LEVEL);
    settings.json = read_word(variables, &settings, SETTING_FORMAT) == 1;
    settings.exec = read_word(variables, &settings, SETTING_EXEC) == 1;
    settings.calls = read_word(variables, &settings, SETTING_CALLS) == 1;
    const char *file = variables->value[rows[SETTING_FILE].variable];
    if (file && !has_valid_codes(file))
        settings.bad[SETTING_FILE] = file;
    else
        settings.file = file;
    settings.trace = variables_dir(variables, VARIABLE_CUDARESOLVE_TRACE);
    settings.record = variables_dir(variables, VARIABLE_CUDARESOLVE_RECORD);
    settings.watcher = variables->value[VARIABLE_CUDARESOLVE_WATCHER];
    settings.has_lockfile =
        settings.mode == MODE_REPAIR && variables->value[VARIABLE_CUDARESOLVE_LOCK];
    settings.strict = read_word(variables, &settings, SETTING_STRICT) == 1 && settings.has_lockfile;
    settings.rank = variables_rank(variables);
    settings.job = variables_first(variables, ROLE_JOB);
    settings.user = variables_first(variables, ROLE_USER);
    return settings;
}

static const char *objection(struct arena *arena, enum setting which, const char *value)
{
    struct buf text = {.arena = arena};
    buf_printf(&text, "'%s' ", value);
    if (which == SETTING_FILE)
        buf_add(&text, "has a code other than %p, %h, %r, %e, %u, %j and %%");
    for (int i = 0; i < MAX_WORDS && *rows[which].words[i]; i++)
        buf_printf(&text, "%s%s", i ? ", " : "is none of ", rows[which].words[i]);
    return buf_finish(&text);
}

struct list settings_notices(struct arena *arena, const struct settings *settings)
{
    struct list notices = {0};
    for (enum setting which = 0; which < SETTING_COUNT; which++) {
        const struct setting_row *row = &rows[which];
        const char *instead = which == SETTING_FILE ? "standard error" : row->words[row->fallback];
        if (settings->bad[which])
            notice_add(arena, &notices, variable_rows[row->variable].name,
                       objection(arena, which, settings->bad[which]),
                       str_printf(arena, "using %s", instead));
    }
    return notices;
}
