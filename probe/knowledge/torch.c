#include "knowledge/torch.h"

#include "formats/specifier.h"

#define MAXWELL_TO_HOPPER "50 60 70 75 80 86 90"
#define TURING_ON "75 80 86 90 100 120"
#define VOLTA_ON "70 " TURING_ON

/* From PyTorch's RELEASE.md and its list of previous versions. */
static const struct {
    const char *versions, *cuda, *architectures;
} rows[] = {
    {"2.14.1 2.13.0 2.12.1 2.11.0 2.10.0 2.9.1", "13.0", TURING_ON},
    {"2.11.0 2.7.1", "12.8", TURING_ON},
    {"2.10.0 2.9.1 2.8.0", "12.8", VOLTA_ON},
    {"2.14.1 2.13.0 2.12.1 2.11.0 2.10.0 2.9.1 2.8.0 2.7.1 2.6.0", "12.6", MAXWELL_TO_HOPPER},
    {"2.6.0 2.5.1 2.4.1", "12.4", MAXWELL_TO_HOPPER},
    {"2.5.1 2.4.1 2.3.1 2.2.2 2.1.2", "12.1", MAXWELL_TO_HOPPER},
    {"2.7.1 2.6.0 2.5.1 2.4.1 2.3.1 2.2.2 2.1.2 2.0.1", "11.8", "37 " MAXWELL_TO_HOPPER},
};

/* From torchcodec's README: its releases for each minor of torch 2. The last serve all later ones.
 */
static const char *const codecs[] = {
    [4] = "==0.0.3",    [5] = "==0.1.*",     [6] = "==0.2.*",   [7] = ">=0.3,<0.6",
    [8] = ">=0.6,<0.8", [9] = ">=0.8,<0.10", [10] = "==0.10.*", [11] = ">=0.11"};

enum {
    VISION_AHEAD = 15, /* torchvision 0.21 goes with torch 2.6 */

    /* From these releases of torch on, one release of the companion serves all later ones. */
    VISION_STABLE = 14,
    AUDIO_STABLE = 11
};

static int compare_builds(const void *a, const void *b)
{
    const struct torch_build *x = a, *y = b;
    int order = strverscmp(y->version, x->version);
    return order ? order : strverscmp(y->cuda, x->cuda);
}

struct list torch_builds(struct arena *arena)
{
    struct list builds = {0};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        LIST_EACH_OF (const char, version, str_split(arena, rows[i].versions, " "))
            LIST_ADD_COPY(arena, &builds,
                          (struct torch_build){version, rows[i].cuda, rows[i].architectures});
    list_sort(builds, compare_builds);
    return builds;
}

bool torch_has_dropped(struct arena *arena, const char *version, const char *cuda, int arch)
{
    struct release own = release_parse(version, NULL);
    LIST_EACH_OF (const struct torch_build, build, torch_builds(arena)) {
        struct release series = release_parse(build->version, NULL);
        if (release_compare(&series, &own, 2) == 0 && str_equal(build->cuda, cuda))
            return arch && arch < release_parse(build->architectures, NULL).part[0];
    }
    return false;
}

/* The table has lines such as `"12.6": {50, 60},` or, in later releases, `"12.6": {` and below that
 * `"x86_64": {50, 60},`. */
struct list torch_builds_in(struct arena *arena, const char *source, const char *version,
                            const char *machine)
{
    const char *table = source ? strstr(source, "\nPYTORCH_RELEASES_CODE_CC") : NULL;
    const char *end = table ? strstr(table, "\n}") : NULL;
    struct list builds = {0};
    const char *cuda = NULL;
    LIST_EACH_OF (
        const char, line,
        str_split(arena, end ? str_slice(arena, table, (size_t)(end - table)) : NULL, "\n")) {
        const char *key = str_after(line + strspn(line, " "), "\"");
        const char *set = key ? strchr(key, '{') : NULL;
        struct release release = release_parse(set ? key : "", NULL);
        cuda = release.count == 2 ? str_copy(arena, release.text) : cuda;
        if (!cuda || !set || !str_is_digit(set[1]) ||
            !str_after(release.count ? "x86_64" : key, machine))
            continue;
        struct list numbers =
            str_split(arena, str_slice(arena, set + 1, strcspn(set + 1, "}")), ",");
        LIST_ADD_COPY(arena, &builds,
                      (struct torch_build){version, cuda, str_join(arena, numbers, "", SIZE_MAX)});
    }
    list_sort(builds, compare_builds);
    return builds;
}

const char *torch_index_of(struct arena *arena, const char *word)
{
    const char *label = strchr(word, '+');
    return str_glob_any("torch==* torchvision==* torchaudio==* torchcodec==*", word) && label &&
                   str_glob_any("+cu[0-9][0-9] +cu[0-9][0-9][0-9] +cpu", label) &&
                   !strstr(word, "dev")
               ? str_printf(arena, "https://download.pytorch.org/whl/%s", label + 1)
               : NULL;
}

static const char *codecs_for(const char *torch)
{
    size_t minor = str_after(torch, "2.") ? (size_t)release_parse(torch, NULL).part[1] : 0;
    const char *releases = codecs[minor < COUNT_OF(codecs) ? minor : COUNT_OF(codecs) - 1];
    return releases ? releases : "<0";
}

const char *torch_undeclared_pin(struct arena *arena, const char *name, const char *version)
{
    if (!str_equal(name, "torchcodec") || strstr(version, "dev"))
        return NULL;
    for (size_t minor = 0; minor < COUNT_OF(codecs); minor++)
        if (codecs[minor] && specifier_holds(arena, codecs[minor], version) == TRUTH_YES)
            return str_printf(arena, minor == COUNT_OF(codecs) - 1 ? ">=2.%zu" : "==2.%zu.*",
                              minor);
    return NULL;
}

const char *torch_companion_releases(struct arena *arena, const char *companion, const char *torch)
{
    if (str_equal(companion, "torchcodec"))
        return codecs_for(torch);
    int minor = release_parse(torch, NULL).part[1];
    bool is_vision = str_equal(companion, "torchvision");
    int stable = is_vision ? VISION_STABLE : AUDIO_STABLE;
    bool is_first = !str_after(torch, "2.");
    return is_first
               ? (is_vision ? "<0.15" : "<2")
               : str_printf(arena, minor >= stable ? ">=%d.%d" : "==%d.%d.*", is_vision ? 0 : 2,
                            (minor >= stable ? stable : minor) + (is_vision ? VISION_AHEAD : 0));
}

const char *torch_companion_of(struct arena *arena, const char *companion, const char *torch)
{
    struct release release = release_parse(torch, NULL);
    const char *series = str_glob_any("torchvision torchaudio", companion) && release.part[1]
                             ? torch_companion_releases(arena, companion, torch)
                             : "";
    return str_ends(series, ".*") ? str_printf(arena, "%s%.*s%d", companion,
                                               (int)strlen(series) - 1, series, release.part[2])
                                  : NULL;
}

const char *torch_ceiling(struct arena *arena, const char *companion, const char *torch)
{
    if (str_equal(companion, "torchcodec"))
        return str_printf(arena, ",%s", codecs_for(torch));
    struct release release = release_parse(torch, NULL);
    bool is_vision = str_equal(companion, "torchvision");
    return release.part[0] != 2 ? ""
                                : str_printf(arena, ",<%d.%d", is_vision ? 0 : 2,
                                             release.part[1] + 1 + (is_vision ? VISION_AHEAD : 0));
}
