/* libnvc has do-nothing versions of the OpenACC runtime's functions. Ahead of that runtime they
 * win, and the program runs on the CPU without a word. */
#include "base/path.h"
#include "doctor/checks.h"

#define OFFLOAD_FLAGS                                                                              \
    "-acc -acc=gpu* -acc=*,gpu* -ta=tesla* -ta=nvidia* -mp=gpu -stdpar -stdpar=gpu*"

static void add_confirmation(struct finding *finding)
{
    fix_advise(finding, "To confirm: run with NV_ACC_NOTIFY=1, which prints a line for each "
                        "kernel launch, and none if the GPU is not used.");
}

static bool names(const struct link_input *input, const char *library)
{
    const char *file = input->file ? path_base(input->file) : str_after(input->library, ":");
    const char *rest =
        file && str_after(file, "lib") ? str_after(file + strlen("lib"), library) : NULL;
    return str_equal(input->library, library) || (rest && *rest == '.');
}

/* Takes a libnvc off the line. */
static void remove_input(struct arena *arena, struct link_line *link,
                         const struct link_input *input)
{
    void **word = &link->edits.items[input->word];
    const char *text = *word ? *word : "";
    const char *start = str_after(text, "-Wl,")                  ? "-Wl,"
                        : link->by_nvcc && str_after(text, "-l") ? "-l"
                                                                 : NULL;
    struct list kept = {0};
    LIST_EACH_OF (const char, part, str_split(arena, start ? text + strlen(start) : NULL, ","))
        if (!str_glob_any("nvc =nvc -lnvc *libnvc.*", part))
            list_add(arena, &kept, part);
    *word =
        kept.count ? str_printf(arena, "%s%s", start, str_join(arena, kept, ",", SIZE_MAX)) : NULL;
    if (!*word && input->word && word[-1] && str_glob_any("-l --library -Xlinker", word[-1]))
        word[-1] = NULL;
}

void check_link_order_of_line(struct doctor *doctor, struct link_line *link)
{
    struct list early = {0};
    bool explicit_runtime = false;
    bool offloads = false;
    bool late = false;
    LIST_EACH (const char, word, link->words)
        offloads |= str_glob_any(OFFLOAD_FLAGS, word);
    LIST_EACH (const struct link_input, input, link->inputs) {
        explicit_runtime |= names(input, "acchost");
        late |= names(input, "nvc") && explicit_runtime;
        if (names(input, "nvc") && !explicit_runtime)
            list_add(doctor->arena, &early, input);
    }
    if (!early.count || (!offloads && !explicit_runtime))
        return;
    struct finding *finding = doctor_add_finding(
        doctor, FINDING_LINK_ORDER, SEVERITY_ERROR,
        "-lnvc comes before the OpenACC runtime, so the program will silently use no GPU");
    finding_add_evidence(
        finding, "%s",
        explicit_runtime
            ? "-lacchost comes later on the line"
            : "the compiler adds -lacchost, and its own -lnvc, after everything on the line");
    finding_add_evidence(
        finding, "an explicit -lnvc often comes from PETSc's PETSC_LIB or its pkg-config file");
    LIST_EACH (const struct link_input, input, early)
        remove_input(doctor->arena, link, input);
    if (explicit_runtime && !late)
        list_add(doctor->arena, &link->back, "-lnvc");
    fix_add(finding, (struct fix){FIX_RELINK, .link = link});
    add_confirmation(finding);
}

void check_link_order_of_file(struct doctor *doctor, const struct elf_file *file)
{
    const char *nvc = NULL;
    LIST_EACH (const char, name, file->links.needed) {
        if (str_glob("libnvc.so*", path_base(name)))
            nvc = name;
        if (!str_glob("libacchost.so*", path_base(name)))
            continue;
        if (!nvc)
            return;
        struct finding *finding = doctor_add_finding(
            doctor, FINDING_LINK_ORDER, SEVERITY_ERROR,
            "%s needs %s before %s, so its OpenACC code will silently use no GPU", file->path, nvc,
            name);
        finding_add_evidence(finding, "DT_NEEDED order: %s",
                             str_join(doctor->arena, file->links.needed, ", ", SIZE_MAX));
        fix_advise(finding, "Link again without the explicit -lnvc, which often comes from PETSc's "
                            "flags.");
        if (!home_may_edit(&doctor->sites, file->path))
            return;
        fix_advise(finding, "Until then:");
        struct fix again =
            fix_command(doctor->arena, "patchelf", "--add-needed", name, file->path, NULL);
        again.chained = true;
        fix_add(finding,
                fix_command(doctor->arena, "patchelf", "--remove-needed", name, file->path, NULL));
        fix_add(finding, again);
        add_confirmation(finding);
        return;
    }
}
