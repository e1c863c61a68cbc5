#include "smoke/versions.h"

#include "cuda/library.h"

#include <dlfcn.h>
#include <link.h>

struct question {
    struct arena arena;
    const char *path;
    struct release release;
};

const char *versions_path_of(void *handle)
{
    struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "";
}

static void answer(void *context)
{
    struct question *question = context;
    struct machine machine = machine_here(&question->arena, NULL);
    struct inventory inventory = {.machine = &machine};
    question->release = *library_version(library_at(&inventory, question->path));
}

struct release versions_release_of(const char *path)
{
    struct question question = {.path = path};
    arena_guard(&question.arena, answer, &question);
    arena_release(&question.arena);
    return question.release;
}
