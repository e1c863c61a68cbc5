/* A lookup that goes wrong, as a finding. */
#include "base/path.h"
#include "doctor/checks.h"
#include "doctor/fixes.h"
#include "policy/candidate.h"

enum {
    CANDIDATES_SHOWN = 8,
    SYMBOLS_SHOWN = 20
};

static const char *id_of(const struct step *step)
{
    const struct libname *name = &step->request.wanted;
    bool driver = catalogue_is(name, ROW_DRIVER);
    switch (step->flaw.fault) {
    case FAULT_MISSING:
        return catalogue_is(name, ROW_BUILTINS) ? "builtins-missing" : "library-missing";
    case FAULT_BUILTINS:
        return "builtins-mismatch";
    case FAULT_STUB:
        return driver ? "stub-driver" : "stub-library";
    case FAULT_DRIVER:
        return "driver-mismatch";
    case FAULT_FAMILY:
        return driver ? "driver-mismatch" : "mixed-release";
    case FAULT_SYMBOLS:
        if (driver)
            return "driver-symbol-missing";
        return step->replacement || step->withdrawn || step->found.loaded ? "shadowed"
                                                                          : "mixed-release";
    case FAULT_SCRIPT:
        return "linker-script";
    default:
        return "library-unloadable";
    }
}

/* A file in a directory may have a host that first loads what it needs by path, as PyTorch does,
 * or none that uses it at all. So there, a miss is an error only if nothing could be loaded in its
 * place and something nearly right lies about. */
static enum severity severity_of(const struct step *step, enum standing standing, enum want want)
{
    bool curable = step->replacement || step->withdrawn;
    bool builtins = catalogue_is(&step->request.wanted, ROW_BUILTINS);
    if (step->flaw.fault != FAULT_MISSING)
        return want == WANT_OPTIONAL && catalogue_is(&step->request.wanted, ROW_DRIVER) &&
                       step->flaw.fault == FAULT_STUB
                   ? SEVERITY_WARNING
                   : SEVERITY_ERROR;
    if (want == WANT_OPTIONAL)
        return curable ? SEVERITY_WARNING : SEVERITY_NOTE;
    if (standing == STANDING_FOUND)
        return !curable && (builtins || (step->request.needed && step->decision.rejected.count))
                   ? SEVERITY_ERROR
                   : SEVERITY_WARNING;
    return want == WANT_REQUIRED || curable || step->ambiguous ? SEVERITY_ERROR : SEVERITY_WARNING;
}

/* A copy that is right but for its name, which a link can give it. */
static const char *linkable_copy(struct doctor *doctor, const struct step *step)
{
    struct request request = step->request;
    request.needed = false;
    LIST_EACH (const struct rejection, rejection, step->decision.rejected)
        if (!step->ambiguous && !fit_cuda_library(&doctor->resolver, &request,
                                                  copy_at(&doctor->resolver, rejection->path)))
            return rejection->path;
    return NULL;
}

static bool fix_by_module(struct doctor *doctor, struct finding *finding, const struct step *step)
{
    struct list modules = fix_cuda_modules(doctor->arena);
    int cuda = catalogue_only_major(catalogue_majors(&step->request.wanted));
    if (!cuda || catalogue_is(&step->request.wanted, ROW_BUILTINS))
        return false;
    LIST_EACH (const struct rejection, rejection, step->decision.rejected) {
        int other = catalogue_only_major(
            copy_majors(&doctor->resolver, copy_at(&doctor->resolver, rejection->path)));
        if (!other || other == cuda)
            continue;
        doctor_add_evidence(doctor, finding, "it is built for CUDA %d; what is at hand is CUDA %d",
                            cuda, other);
        doctor_add_advice(doctor, finding,
                          "Load a CUDA %d.x module or toolkit, or rebuild with CUDA %d.", cuda,
                          other);
        if (modules.count) {
            const char *module = modules.items[modules.count - 1];
            doctor_add_evidence(doctor, finding, "loaded modules: %s",
                                str_join(doctor->arena, modules, ", ", SIZE_MAX));
            doctor_add_fix(doctor, finding, "module switch %s %s", doctor_quote(doctor, module),
                           doctor_quote(doctor, str_printf(doctor->arena, "%s/%d",
                                                           strchr(module, '/')
                                                               ? path_dir(doctor->arena, module)
                                                               : module,
                                                           cuda)));
        }
        return modules.count > 0;
    }
    return false;
}

static void fix_driver(struct doctor *doctor, struct finding *finding, const struct step *step)
{
    const struct flaw *flaw = &step->flaw;
    if (flaw->fault == FAULT_STUB ||
        (step->decision.found && strstr(step->decision.found, "compat")))
        fix_drop_entry(doctor, finding, step);
    if (flaw->fault == FAULT_DRIVER)
        doctor_add_advice(doctor, finding,
                          "Install the libraries of driver %s. After a driver change, "
                          "reboot or reload the nvidia kernel module.",
                          flaw->expected.text);
    else if (flaw->expected.count)
        doctor_add_advice(
            doctor, finding, "Install driver %s%s.", flaw->expected.text,
            flaw->fault == FAULT_SYMBOLS
                ? " or later to run it. Only to link, the toolkit's lib64/stubs will do"
                : "");
    else
        doctor_add_advice(doctor, finding,
                          "Install the NVIDIA driver, or give the container access to it.");
}

static void add_fix(struct doctor *doctor, struct finding *finding, const struct step *step)
{
    const struct elf_file *right = step->replacement ? step->replacement : step->withdrawn;
    const struct request *request = &step->request;
    const char *path = right                 ? right->path
                       : request->wanted.row ? linkable_copy(doctor, step)
                                             : NULL;
    enum fault fault = step->flaw.fault;
    if (fault == FAULT_UNLOADABLE || !request->wanted.row) {
        doctor_add_advice(doctor, finding, "Install a sound %s where the loader looks.",
                          path_base(request->name));
    } else if (fault == FAULT_SCRIPT && path) {
        doctor_add_fix(doctor, finding, "ln -sf --backup=numbered -- %s %s",
                       doctor_quote(doctor, path), doctor_quote(doctor, step->decision.found));
    } else if (path) {
        fix_reach(doctor, finding, step, path);
    } else if (step->ambiguous) {
        doctor_add_advice(doctor, finding,
                          "Remove the release that you do not use, or choose one with a rule:");
        fix_pin(
            doctor, finding, request->name,
            ((struct rejection *)step->decision.rejected.items[step->decision.rejected.count - 1])
                ->path);
    } else if (catalogue_is(&request->wanted, ROW_DRIVER)) {
        fix_driver(doctor, finding, step);
    } else if (fault == FAULT_STUB) {
        fix_drop_entry(doctor, finding, step);
    } else if (fault != FAULT_MISSING) {
        fix_install(doctor, finding, step,
                    fault == FAULT_SYMBOLS ? ">=" : "==", &step->flaw.expected);
    } else if (!fix_by_module(doctor, finding, step)) {
        struct release wanted = catalogue_is(&request->wanted, ROW_BUILTINS)
                                    ? judge_wanted_builtins(&doctor->resolver, request)
                                    : (struct release){0};
        fix_install(doctor, finding, step, "==", &wanted);
    }
}

static void add_evidence(struct doctor *doctor, struct finding *finding, const struct step *step)
{
    const struct decision *decision = &step->decision;
    const struct object *requester = step->request.requester;
    doctor_add_evidence(doctor, finding, "%s", decision->reason);
    if (step->flaw.fault == FAULT_MISSING && *requester->path && !requester->links.rpath) {
        const char *runpath = requester->links.runpath;
        doctor_add_evidence(doctor, finding,
                            "%s has %s%s, and no other file's RUNPATH applies to it",
                            path_base(requester->path), runpath ? "the RUNPATH " : "no run path",
                            runpath ? runpath : "");
    }
    for (size_t i = 0; i < step->flaw.symbols.count && i < SYMBOLS_SHOWN; i++) {
        const char *debut = judge_explain_driver_symbol(doctor->arena, step->flaw.symbols.items[i]);
        if (debut)
            doctor_add_evidence(doctor, finding, "%s", debut);
    }
    for (size_t i = 0; i < decision->rejected.count && i < CANDIDATES_SHOWN; i++) {
        const struct rejection *rejection = decision->rejected.items[i];
        if (!str_equal(rejection->path, decision->found))
            doctor_add_evidence(doctor, finding, "not %s: %s", rejection->path, rejection->why);
    }
}

static void check_stack(struct doctor *doctor, const struct step *step)
{
    const struct elf_file *file = step->found.file;
    if (!file || !file->executable_stack || !step->decision.cuda)
        return;
    struct finding *finding = doctor_find(doctor, "executable-stack", SEVERITY_WARNING,
                                          "%s asks for an executable stack", file->path);
    doctor_add_evidence(doctor, finding,
                        "SELinux, and dlopen from glibc 2.41 on, refuse to load such a file");
    doctor_add_fix(doctor, finding, "patchelf --clear-execstack %s",
                   doctor_quote(doctor, file->path));
}

/* A machine that only builds has no driver, and is none the worse for it. */
static bool reported_no_driver(struct doctor *doctor, const struct step *step,
                               enum standing standing, enum want want)
{
    if (step->flaw.fault != FAULT_MISSING || !catalogue_is(&step->request.wanted, ROW_KERNEL) ||
        step->replacement || step->withdrawn || step->decision.rejected.count ||
        (step->request.needed && standing == STANDING_NAMED))
        return false;
    if (want != WANT_OPTIONAL)
        fix_driver(doctor,
                   doctor_find(doctor, "driver-missing", SEVERITY_WARNING,
                               "no NVIDIA driver is visible, so nothing can run on a GPU here"),
                   step);
    return true;
}

static bool is_worth_telling(const struct step *step, enum standing standing, enum want want)
{
    if (!step->decision.cuda)
        return standing == STANDING_NAMED && want == WANT_REQUIRED;
    if (step->flaw.fault != FAULT_MISSING || step->replacement)
        return true;
    bool near_miss = step->decision.rejected.count > 0;
    return want == WANT_REQUIRED || near_miss ||
           (want == WANT_GUESSED && standing == STANDING_NAMED);
}

void check_lookup(struct doctor *doctor, struct step *step, enum standing standing, enum want want,
                  bool at_start)
{
    const struct decision *decision = &step->decision;
    check_stack(doctor, step);
    if (!step->flaw.fault || reported_no_driver(doctor, step, standing, want) ||
        !is_worth_telling(step, standing, want))
        return;
    const char *outcome =
        decision->found ? str_printf(doctor->arena, "gets %s: %s", decision->found, step->flaw.why)
                        : "the loader does not find it";
    struct finding *finding =
        doctor_find(doctor, id_of(step), severity_of(step, standing, want), "%s %s %s, and %s",
                    *decision->caller ? decision->caller : "a program",
                    decision->needed        ? "needs"
                    : want == WANT_REQUIRED ? "opens"
                                            : "may open",
                    decision->name, outcome);
    bool cured = step->replacement || (decision->action == ACTION_BLOCK && !step->rule);
    finding->library = decision->name;
    finding->repair = step->replacement ? step->replacement->path : NULL;
    finding->remedy = !cured ? REMEDY_NONE : at_start ? REMEDY_RUN : REMEDY_PRELOAD;
    add_evidence(doctor, finding, step);
    add_fix(doctor, finding, step);
}
