#include "doctor/remedies.h"

#include "cuda/driver.h"
#include "places/prefix.h"

#define FIRST_WHEELS "11.7"

struct list remedy_cuda_modules(const struct doctor *doctor)
{
    struct list loaded = str_split(doctor->arena, doctor_variable(doctor, "LOADEDMODULES"), ":");
    struct list modules = {0};
    LIST_EACH (const char, module, loaded)
        if (str_glob_any("*[cC][uU][dD][aA]* *[nN][vV][hH][pP][cC]* *hpc[-_]sdk* nvidia/*",
                         module) &&
            !strstr(module, "cudaresolve"))
            list_add(doctor->arena, &modules, module);
    return modules;
}

static const char *wheel_name(const struct sighting *sighting, struct finding *finding)
{
    const struct request *request = &sighting->lookup->request;
    struct list objects = sighting->resolver->process->objects;
    uint32_t majors = catalogue_majors(&request->wanted);
    int cuda = catalogue_only_major(majors & library_linked_majors(&request->requester->links));
    cuda = cuda ? cuda : catalogue_only_major(majors);
    cuda = cuda ? cuda
                : catalogue_only_major(
                      majors & majors_of(sighting->resolver, objects, 0, objects.count).bits);
    const struct catalogue_row *row = request->wanted.row;
    if (!cuda && row->suffix != SUFFIX_NEVER)
        fix_advise(finding, "This is for CUDA 12; for 13, install %s:",
                   catalogue_wheel(finding->arena, row, 13));
    return catalogue_wheel(finding->arena, row, cuda ? cuda : 12);
}

/* The release may be unknown. */
static void install(const struct sighting *sighting, struct finding *finding,
                    const struct release *release, bool or_later)
{
    const struct request *request = &sighting->lookup->request;
    struct arena *arena = finding->arena;
    const struct catalogue_row *row = request->wanted.row;
    const char *prefix = prefix_holding(arena, request->requester->path);
    struct release first = release_parse(FIRST_WHEELS, NULL);
    bool conda = prefix && path_exists(path_join(arena, prefix, "conda-meta"));
    bool before_wheels = row->numbering == NUMBERING_CUDA && release->count >= 2 &&
                         release_compare(release, &first, 2) < 0;
    if (conda || before_wheels || !*row->wheel) {
        fix_advise(finding, "Install the %spackage that has %s%s%s%s.", conda ? "conda " : "",
                   path_base(request->name), release->count ? ", release " : "", release->text,
                   or_later && release->count ? " or later" : "");
        return;
    }
    const char *wheel = wheel_name(sighting, finding);
    const char *constraint = str_printf(arena, or_later ? ">=%s" : "==%s.*", release->text);
    fix_add(finding, (struct fix){FIX_INSTALL, wheel, release->count ? constraint : "",
                                  .force = !or_later && release->count >= 2});
}

/* The CUDA major of the nearest copy that is for another than `cuda`; or 0. */
static int other_major_at_hand(const struct sighting *sighting, int cuda)
{
    LIST_EACH (const struct rejection, rejection, sighting->lookup->decision.answer.rejected) {
        int other =
            catalogue_only_major(library_majors(doctor_library(sighting->doctor, rejection->path)));
        if (other && other != cuda)
            return other;
    }
    return 0;
}

/* Returns true if that is the whole fix. */
static bool switch_module(const struct sighting *sighting, struct finding *finding)
{
    struct arena *arena = finding->arena;
    const struct libname *wanted = &sighting->lookup->request.wanted;
    struct list modules = remedy_cuda_modules(sighting->doctor);
    int cuda = catalogue_only_major(catalogue_majors(wanted));
    int other = cuda && !catalogue_opener_parts(wanted) ? other_major_at_hand(sighting, cuda) : 0;
    if (!other)
        return false;
    finding_add_evidence(finding, "it is built for CUDA %d; what is at hand is CUDA %d", cuda,
                         other);
    fix_advise(finding, "Load a CUDA %d.x module or toolkit, or rebuild with CUDA %d.", cuda,
               other);
    if (!modules.count)
        return false;
    const char *module = modules.items[modules.count - 1];
    const char *name = strchr(module, '/') ? path_dir(arena, module) : module;
    finding_add_evidence(finding, "loaded modules: %s", str_join(arena, modules, ", ", SIZE_MAX));
    fix_add(finding, fix_command(arena, "module", "switch", module,
                                 str_printf(arena, "%s/%d", name, cuda), NULL));
    return true;
}

static void mend_driver(const struct sighting *sighting, struct finding *finding)
{
    const struct reason *fault = sighting->fault;
    const char *found = sighting->lookup->decision.found.file.path;
    if (fault->code == REASON_STUB || (found && strstr(found, "compat")))
        remedy_drop_entry(sighting, finding);
    if (reason_is_module(fault))
        fix_advise(finding,
                   "Install the libraries of driver %s. After a driver change, "
                   "reboot or reload the nvidia kernel module.",
                   fault->wanted.text);
    else if (fault->wanted.count)
        fix_advise(finding, "Install driver %s%s.", fault->wanted.text,
                   fault->code == REASON_SYMBOLS
                       ? " or later to run it. Only to link, the toolkit's lib64/stubs will do"
                       : "");
    else if (driver_module_is_loaded())
        fix_advise(finding, "The kernel module is loaded, but its libraries are out of reach: put "
                            "their directory on LD_LIBRARY_PATH, or give the container access.");
    else
        fix_advise(finding, "Install the NVIDIA driver, or give the container access to it.");
}

static void break_tie(const struct decision *decision, struct finding *finding)
{
    struct list rejected = decision->answer.rejected;
    const struct rejection *last = rejected.items[rejected.count - 1];
    fix_advise(finding, "Remove the release that you do not use, or choose one with a rule:");
    fix_add(finding, (struct fix){FIX_REDIRECT, decision->name, .value = last->path});
}

void remedy_lookup(const struct sighting *sighting, struct finding *finding)
{
    const struct request *request = &sighting->lookup->request;
    const struct decision *decision = &sighting->lookup->decision;
    const char *right = decision->answer.file.path;
    enum reason_code fault = sighting->fault->code;
    if (remedy_drop_preload(sighting, finding))
        return;
    if (fault == REASON_UNLOADABLE || !request->wanted.row)
        fix_advise(finding, "Install a sound %s where the loader looks.", path_base(request->name));
    else if (fault == REASON_LINKER_SCRIPT && right)
        fix_add(finding, (struct fix){FIX_LINK, decision->found.file.path, right, .force = true});
    else if (right)
        remedy_reach(sighting, finding, right);
    else if (decision->answer.basis == BASIS_TIE)
        break_tie(decision, finding);
    else if (catalogue_is(&request->wanted, ROW_DRIVER))
        mend_driver(sighting, finding);
    else if (fault == REASON_STUB)
        remedy_drop_entry(sighting, finding);
    else if (fault != REASON_NOT_FOUND)
        install(sighting, finding, &sighting->fault->wanted, fault == REASON_SYMBOLS);
    else if (!switch_module(sighting, finding))
        install(sighting, finding, &decision->private_release, false);
}
