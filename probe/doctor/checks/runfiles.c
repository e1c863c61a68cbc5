/* A runfiles tree that was copied without what its links and its MANIFEST point at. */
#include "base/file.h"
#include "doctor/checks.h"
#include "places/manifest.h"

enum {
    PATHS_SHOWN = 5
};

struct review {
    struct doctor *doctor;
    const char *dir;
    struct list stale;
    bool cuda_lost;
};

static bool review_line(void *context, char *line, size_t length)
{
    struct review *review = context;
    struct arena *arena = review->doctor->arena;
    struct manifest_entry entry;
    if (!manifest_parse_line(line, length, &entry) || *entry.target != '/' ||
        path_exists(entry.target))
        return true;
    list_add(arena, &review->stale, str_copy(arena, entry.target));
    review->cuda_lost |=
        catalogue_knows(entry.name) && !path_exists(path_join(arena, review->dir, entry.name));
    return true;
}

static void check_manifest(struct doctor *doctor, const char *dir, const char *manifest)
{
    struct review review = {.doctor = doctor, .dir = dir};
    file_each_line(doctor->arena, manifest, MANIFEST_MAX_SIZE, review_line, &review);
    if (!review.stale.count)
        return;
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_RUNFILES_STALE_MANIFEST,
                           review.cuda_lost ? SEVERITY_ERROR : SEVERITY_WARNING,
                           "%s is stale: %zu of its entries point at files that are gone", manifest,
                           review.stale.count);
    finding_add_evidence(finding, "gone: %s",
                         str_join(doctor->arena, review.stale, ", ", PATHS_SHOWN));
    if (review.cuda_lost) {
        fix_advise(finding, "Build the target again, and copy its runfiles with cp -rL or tar -h.");
        return;
    }
    finding_add_evidence(finding, "Bazel's runfiles libraries prefer the manifest to the tree");
    fix_add(finding, fix_command(doctor->arena, "mv", "--backup=numbered", "--", manifest,
                                 str_printf(doctor->arena, "%s.stale", manifest), NULL));
}

void check_runfiles(struct doctor *doctor, const char *dir, struct list dangling)
{
    check_manifest(doctor, dir, path_join(doctor->arena, dir, "MANIFEST"));
    check_manifest(doctor, dir, str_printf(doctor->arena, "%s_manifest", dir));
    if (!dangling.count)
        return;
    struct list shown = {0};
    LIST_EACH (const char, path, dangling)
        if (catalogue_knows(path))
            list_add(doctor->arena, &shown, path);
    struct finding *finding = doctor_add_finding(doctor, FINDING_RUNFILES_DANGLING,
                                                 shown.count ? SEVERITY_ERROR : SEVERITY_WARNING,
                                                 "%s has dangling links: %zu", dir, dangling.count);
    finding_add_evidence(
        finding, "leading nowhere: %s",
        str_join(doctor->arena, shown.count ? shown : dangling, ", ", PATHS_SHOWN));
    fix_advise(
        finding,
        "Build the target again. To deploy it, copy what the links point at: cp -rL, or tar -h.");
}
