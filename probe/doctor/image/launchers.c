/* The programs that start a container, and how to run `why` inside it. cudaresolve is static, so it
 * runs in any root to which its prefix is bound. */
#include "doctor/image/image.h"

#include "formats/shell.h"

#define INSIDE "/tmp/.cudaresolve"

static const struct launcher_row {
    const char *programs, *verbs; /* the second is NULL if it has none */
    const char *without_value;    /* its options that take none; or NULL, and then: */
    const char *with_one, *with_two;
    bool names_image;
    const char *mount; /* the words that bind the prefix */
} rows[] = {
    {"docker podman nerdctl", "run",
     "-[dPitq] -[dit][dit] -[dit][dit][dit] --rm --init --privileged --read-only --detach "
     "--interactive --tty --quiet --publish-all --no-healthcheck --oom-kill-disable --replace",
     .names_image = true,
     .mount = "-v PREFIX:" INSIDE ":ro --entrypoint " INSIDE "/bin/cudaresolve"},
    {"apptainer singularity", "exec",
     .with_one = "-[BHoWS] --bind --env --env-file --home --overlay --pwd --cwd --workdir "
                 "--scratch --mount --hostname --app --no-mount",
     .names_image = true, .mount = "--bind PREFIX:" INSIDE},
    {"enroot", "start", .with_one = "-[cem] --conf --env --mount --rc", .names_image = true,
     .mount = "--mount PREFIX:" INSIDE},
    {"bwrap", NULL,
     .with_one = "--proc --dev --tmpfs --dir --chdir --unsetenv --uid --gid --hostname "
                 "--remount-ro --mqueue --perms --size --cap-* --argv0",
     .with_two = "--*bind --*bind-try --setenv --symlink --chmod --file --*bind-data",
     .mount = "--ro-bind PREFIX " INSIDE},
};

static size_t values_of(const struct launcher_row *row, const char *option)
{
    if (strchr(option, '='))
        return 0;
    if (row->without_value)
        return !str_glob_any(row->without_value, option) && (option[1] == '-' || !option[2]);
    return row->with_two && str_glob_any(row->with_two, option)
               ? 2
               : str_glob_any(row->with_one, option);
}

static const char *inside(struct arena *arena, const struct launcher_row *row, struct list words,
                          const char *prefix)
{
    struct list line = {0};
    const char *entry = NULL;
    size_t at = 0;
    for (bool has_verb = false; !has_verb && at < words.count; at++) {
        has_verb = !row->verbs || str_equal(words.items[at], row->verbs);
        list_add(arena, &line, words.items[at]);
    }
    for (size_t count; at < words.count && str_after(words.items[at], "-"); at += count) {
        const char *option = words.items[at];
        count = 1 + values_of(row, option);
        if (str_after(option, "--entrypoint") && at + count <= words.count)
            entry = count > 1 ? words.items[at + 1] : strchr(option, '=') + 1;
        for (size_t i = at;
             i < at + count && i < words.count && !str_glob_any("--entrypoint* --", option); i++)
            list_add(arena, &line, words.items[i]);
        if (str_equal(option, "--")) {
            at++;
            break;
        }
    }
    if (at >= words.count)
        return NULL;
    LIST_EACH_OF (const char, word, str_split(arena, row->mount, " "))
        list_add(arena, &line,
                 str_after(word, "PREFIX")
                     ? str_printf(arena, "%s%s", prefix, str_after(word, "PREFIX"))
                     : word);
    if (row->names_image)
        list_add(arena, &line, words.items[at++]);
    if (!strstr(row->mount, "--entrypoint"))
        list_add(arena, &line, INSIDE "/bin/cudaresolve");
    list_add(arena, &line, "why");
    /* Only the image knows its own entry point. */
    if (entry || at == words.count || str_after(words.items[at], "-"))
        list_add(arena, &line, entry ? entry : "ENTRYPOINT");
    for (; at < words.count; at++)
        list_add(arena, &line, words.items[at]);
    return shell_command(arena, line);
}

const char *image_why_inside(struct arena *arena, struct list words, const char *prefix)
{
    for (size_t i = 0; words.count && i < COUNT_OF(rows); i++)
        if (str_glob_any(rows[i].programs, path_base(words.items[0])))
            return inside(arena, &rows[i], words, prefix);
    return NULL;
}
