/* A library that asks for an executable stack. */
#include "doctor/loading/loading.h"

static bool patchelf_is_too_old(const struct facts *facts)
{
    const char *tool = program_find(facts->arena, "patchelf", facts->environment->search);
    return tool && !file_search(facts->arena, tool, "--clear-execstack", NULL, NULL);
}

void mend_stack(struct facts *facts, struct finding *finding)
{
    const char *path = finding->about;
    bool may_edit = ownership_allows_edit(facts, path);
    if (may_edit && !patchelf_is_too_old(facts)) {
        fix_edit(finding, fix_command(facts->arena, "patchelf", "--clear-execstack", path, NULL),
                 OVERLAY_STACK, path, NULL);
        return;
    }
    if (may_edit)
        fix_advise(finding, "With patchelf 0.18 or later: patchelf --clear-execstack %s", path);
    fix_advise(finding,
               "Install a later release of %s. Until then, GLIBC_TUNABLES can allow it on "
               "glibc 2.41 or later.",
               path_base(path));
    fix_add(finding,
            (struct fix){FIX_PREPEND, "GLIBC_TUNABLES", .value = "glibc.rtld.execstack=2"});
}
