#include "cuda/wheel.h"

bool wheel_holds(const char *path)
{
    return str_glob_any("*-packages/* */nvidia/*/lib/* *.libs/*", path);
}

struct wheel wheel_of(struct machine *machine, const char *path, const struct libname *name)
{
    struct arena *arena = machine->arena;
    struct wheel wheel = {0};
    const char *nvidia = path_ancestor(arena, path, "nvidia");
    if (!nvidia || !name->row || !*name->row->wheel || name->hashed)
        return wheel;
    const char *project = str_join(arena, str_split(arena, name->row->wheel, "-"), "_", SIZE_MAX);
    struct list installed = {0};
    size_t owners = 0;
    listing_glob(&machine->listings, path_dir(arena, nvidia), "nvidia_*.dist-info", &installed);
    LIST_EACH (const char, info, installed) {
        const char *rest = str_after(path_base(info), project);
        const char *suffix = rest ? str_after(rest, "_cu") : NULL;
        int cuda_major = suffix ? release_parse(suffix, &rest).part[0] : 0;
        if (!rest || *rest != '-')
            continue;
        struct release release = release_parse(rest + 1, NULL);
        if (release_compare(&release, &name->version, 1) == 0 || name->version.part[0] <= 1) {
            wheel = (struct wheel){release, cuda_major};
            owners++;
        }
    }
    return owners == 1 ? wheel : (struct wheel){0};
}
