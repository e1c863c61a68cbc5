#include "doctor/remedies.h"

#include "base/install.h"
#include "cuda/driver.h"
#include "launch/enabling.h"

enum {
    MAX_MODULEFILE_SIZE = 1024 * 1024
};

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

/* True if the text has the path, or the prefix that it is a lib directory of, as a whole word. */
static bool mentions(struct arena *arena, const char *text, const char *dir)
{
    const char *targets = path_ancestor(arena, dir, "targets");
    const char *prefix = path_dir(arena, targets ? targets : dir);
    LIST_EACH_OF (const char, word, str_split(arena, text, " \t\r\n\"'{}(),:="))
        if (str_equal(word, dir) || (str_equal(word, prefix) && str_after(path_base(dir), "lib")))
            return true;
    return false;
}

const char *remedy_module_of(const struct doctor *doctor, const char *dir)
{
    struct arena *arena = doctor->arena;
    struct list loaded = str_split(arena, doctor_variable(doctor, "LOADEDMODULES"), ":");
    struct list files = str_split(arena, doctor_variable(doctor, "_LMFILES_"), ":");
    for (size_t i = 0; dir && i < loaded.count && i < files.count; i++)
        if (mentions(arena, file_read(arena, files.items[i], MAX_MODULEFILE_SIZE).bytes, dir))
            return loaded.items[i];
    /* A modulefile may compute its paths, mostly from its own version. */
    LIST_EACH_OF (const char, module, remedy_cuda_modules(doctor)) {
        const char *version = strchr(module, '/') ? path_base(module) : NULL;
        const char *at = dir && version && *version ? strstr(dir, version) : NULL;
        if (at && at > dir && strchr("/-_", at[-1]) && strchr("/-", at[strlen(version)]))
            return module;
    }
    return NULL;
}

bool remedy_can_enable(const struct sighting *sighting)
{
    const char *program = sighting->resolver->process->program->path;
    return sighting->home->prefix && sighting->home->python &&
           sighting->home->installer != INSTALLER_BAZEL && sighting->repairer == REPAIRER_PRELOAD &&
           (!*program || str_after(path_base(program), "python")) &&
           sighting->doctor->environment->library;
}

bool remedy_is_enabled(const struct sighting *sighting)
{
    return sighting->home->site && remedy_can_enable(sighting) &&
           enabling_is_on(sighting->doctor->arena, sighting->home->site->dir);
}

/* This program, as the user's shell would find it. */
static const char *own_command(const struct doctor *doctor)
{
    struct arena *arena = doctor->arena;
    const char *library = doctor->environment->library;
    const char *own =
        library ? path_real(arena, install_file(arena, library, "bin/cudaresolve")) : NULL;
    const char *on_path = program_find(arena, "cudaresolve", doctor->environment->search);
    return !own || (on_path && str_equal(path_real(arena, on_path), own)) ? "cudaresolve" : own;
}

void remedy_by_cudaresolve(const struct sighting *sighting, struct finding *finding)
{
    const struct doctor *doctor = sighting->doctor;
    if (!remedy_can_enable(sighting)) {
        fix_advise(finding, "Until the cause is gone, start it with: %s run %s",
                   own_command(doctor), doctor->command ? doctor->command->line : "COMMAND");
    } else if (!remedy_is_enabled(sighting)) {
        struct fix fix =
            fix_command(doctor->arena, own_command(doctor), "enable", sighting->home->prefix, NULL);
        fix.kind = FIX_ENABLE;
        fix_add(finding, fix);
    }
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
    if (sighting->home->installer != INSTALLER_SYSTEM && !modules.count)
        return false;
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

void remedy_no_driver(struct finding *finding)
{
    if (driver_module_is_loaded())
        fix_advise(finding, "The kernel module is loaded, but its libraries are out of reach: put "
                            "their directory on LD_LIBRARY_PATH, or give the container access.");
    else
        fix_advise(finding, "Install the NVIDIA driver, or give the container access to it.");
}

/* True if libcuda is there, and the wanted part of the driver is not. */
static bool is_partly_installed(const struct sighting *sighting)
{
    const struct request *request = &sighting->lookup->request;
    struct found found =
        search_find(sighting->resolver->process, request->requester, "libcuda.so.1");
    return sighting->fault->code == REASON_NOT_FOUND && !catalogue_is(&request->wanted, ROW_LEAD) &&
           search_path_of(&found);
}

static void mend_driver(const struct sighting *sighting, struct finding *finding)
{
    const struct reason *fault = sighting->fault;
    const struct catalogue_row *row = sighting->lookup->request.wanted.row;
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
    else if (is_partly_installed(sighting))
        fix_advise(finding,
                   "libcuda is here, and this part of the driver is not. Start a container with "
                   "'%s' added to NVIDIA_DRIVER_CAPABILITIES; elsewhere, install the driver's "
                   "package that has %s.",
                   *row->package ? row->package : "compute", sighting->lookup->decision.name);
    else
        remedy_no_driver(finding);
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
    const char *found = decision->found.file.path;
    if (fault == REASON_NOT_FOUND && sighting_lost_sibling(sighting))
        remedy_install_wheel(finding, sighting->home, sighting->owner->name, "");
    else if (fault == REASON_UNLOADABLE && site_owner(&sighting->doctor->sites, found))
        remedy_install_wheel(finding, home_of(&sighting->doctor->sites, found, NULL),
                             site_owner(&sighting->doctor->sites, found)->name, "");
    else if (fault == REASON_UNLOADABLE || !request->wanted.row)
        fix_advise(finding, "Install a sound %s where the loader looks.", path_base(request->name));
    else if (fault == REASON_LINKER_SCRIPT && right &&
             home_may_edit(&sighting->doctor->sites, found))
        fix_add(finding, (struct fix){FIX_LINK, found, right, .force = true});
    else if (fault == REASON_LINKER_SCRIPT && right)
        remedy_by_cudaresolve(sighting, finding);
    else if (right)
        remedy_reach(sighting, finding, right);
    else if (decision->answer.basis == BASIS_TIE)
        break_tie(decision, finding);
    else if (catalogue_is(&request->wanted, ROW_DRIVER))
        mend_driver(sighting, finding);
    else if (fault == REASON_STUB)
        remedy_drop_entry(sighting, finding);
    else if (fault != REASON_NOT_FOUND)
        remedy_install(sighting, finding, &sighting->fault->wanted, fault == REASON_SYMBOLS);
    else if (!switch_module(sighting, finding))
        remedy_install(sighting, finding, &decision->private_release, false);
}
