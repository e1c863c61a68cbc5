#include "log/settings.h"

#include "base/str.h"

enum {
    MAX_WORDS = 5
};

static const struct {
    char name[24];
    char words[MAX_WORDS][8];
    int fallback;
} variables[] = {
    [SETTING_MODE] = {"CUDARESOLVE_MODE", {"off", "observe", "repair"}, MODE_REPAIR},
    [SETTING_LEVEL] = {"CUDARESOLVE_LOG", {"off", "changes", "cuda", "libs", "all"}, LOG_CHANGES},
    [SETTING_FORMAT] = {"CUDARESOLVE_LOG_FORMAT", {"text", "json"}, 0},
    [SETTING_FILE] = {"CUDARESOLVE_LOG_FILE", {""}, 0},
};

/* MPI's own first: under Slurm, mpirun's daemons pass their SLURM_PROCID on to every rank. */
static const char rank_variables[][24] = {
    "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "SLURM_PROCID",
};

static int read_word(char *const *environment, struct settings *settings, enum setting which)
{
    const char *value = str_variable(environment, variables[which].name);
    for (int i = 0; value && i < MAX_WORDS; i++)
        if (str_equal_any_case(value, variables[which].words[i]))
            return i;
    settings->bad[which] = value;
    return variables[which].fallback;
}

static bool has_valid_codes(const char *pattern)
{
    for (const char *at = pattern; (at = strchr(at, '%')); at += 2)
        if (!at[1] || !strchr("phre%", at[1]))
            return false;
    return true;
}

struct settings settings_read(char *const *environment)
{
    struct settings settings = {0};
    settings.mode = (enum mode)read_word(environment, &settings, SETTING_MODE);
    settings.level = (enum log_level)read_word(environment, &settings, SETTING_LEVEL);
    settings.json = read_word(environment, &settings, SETTING_FORMAT) == 1;
    const char *file = str_variable(environment, variables[SETTING_FILE].name);
    if (file && !has_valid_codes(file))
        settings.bad[SETTING_FILE] = file;
    else
        settings.file = file;
    for (size_t i = 0; i < COUNT_OF(rank_variables) && !settings.rank; i++)
        settings.rank = str_variable(environment, rank_variables[i]);
    return settings;
}

void settings_explain(struct buf *text, const struct settings *settings, enum setting which)
{
    buf_printf(text, "%s: '%s' ", variables[which].name, settings->bad[which]);
    if (which == SETTING_FILE) {
        buf_add(text, "has a code other than %p, %h, %r, %e and %%; using standard error");
        return;
    }
    for (int i = 0; i < MAX_WORDS && *variables[which].words[i]; i++)
        buf_printf(text, "%s%s", i ? ", " : "is none of ", variables[which].words[i]);
    buf_printf(text, "; using %s", variables[which].words[variables[which].fallback]);
}
