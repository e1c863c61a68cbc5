/* --probe: the probe's result, without the preload; and whether the preload changes it. */
#include "base/install.h"
#include "doctor/input/input.h"
#include "launch/capture.h"

#include <jansson.h>

enum {
    PROBE_SECONDS = 600
};

/* The NVRTC that the examined files load, if they load one. */
static const char *find_nvrtc(struct list nodes)
{
    LIST_EACH (const struct node, node, nodes) {
        struct libname name = catalogue_name(node->name);
        const char *path =
            node->path && name.row && str_glob_any("libnvrtc libnvrtc.alt", name.stem)
                ? node->path
                : find_nvrtc(node->children);
        if (path)
            return path;
    }
    return NULL;
}

/* A new reference; NULL if the probe gave no result. */
static json_t *run(struct facts *facts, const char *probe, bool preloaded)
{
    struct arena *arena = facts->arena;
    const char *nvrtc = find_nvrtc(facts->trees);
    const char *words[] = {probe, "--json", nvrtc ? "--nvrtc" : NULL, nvrtc, NULL};
    char *const *entries =
        environment_with(arena, facts->environment->entries, "CUDARESOLVE_LOG", "off");
    entries = environment_with(arena, entries, "CUDARESOLVE_MODE", preloaded ? NULL : "off");
    if (preloaded)
        entries = environment_with(arena, entries, "LD_PRELOAD", facts->environment->library);
    const char *line = capture(arena, (char *const *)words, entries, false, PROBE_SECONDS);
    return line ? json_loads(line, 0, NULL) : NULL;
}

void input_probe(struct facts *facts)
{
    const char *library = facts->environment->library;
    const char *probe =
        library ? install_file(facts->arena, library, "bin/cudaresolve-probe") : NULL;
    bool is_installed = probe && path_exists(probe);
    facts->probe = is_installed ? run(facts, probe, false) : NULL;
    if (!facts->probe)
        facts_cannot_read(facts, "cudaresolve-probe",
                          is_installed ? "it gave no result"
                                       : "it is not installed beside this program");
    if (!json_integer_value(json_object_get(facts->probe, "exit")))
        return;
    json_t *repaired = run(facts, probe, true);
    facts->preload_helps_probe = repaired && !json_equal(json_object_get(repaired, "stage"),
                                                         json_object_get(facts->probe, "stage"));
    json_decref(repaired);
}
