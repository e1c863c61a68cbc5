#include "hook/dl/interpreter.h"

#include "hook/mapped.h"
#include "hook/objects.h"

/* The parts of CPython's interface that are used, with its objects as plain pointers. */
struct python {
    int (*is_initialized)(void);
    void *(*own_state)(void);
    void *(*running_state)(void);
    void *(*error)(void);
    void (*clear_error)(void);
    void *(*sys_object)(const char *name);
    long (*list_size)(void *list);
    void *(*list_item)(void *list, long index);
    const char *(*text)(void *string);
};

/* A free-threaded build has no lock that would keep the list as it is. */
static bool bind(const struct link_map *map, struct python *python)
{
    void *running = mapped_address(map, "_PyThreadState_UncheckedGet");
    *python = (struct python){mapped_address(map, "Py_IsInitialized"),
                              mapped_address(map, "PyGILState_GetThisThreadState"),
                              running ? running : mapped_address(map, "PyThreadState_GetUnchecked"),
                              mapped_address(map, "PyErr_Occurred"),
                              mapped_address(map, "PyErr_Clear"),
                              mapped_address(map, "PySys_GetObject"),
                              mapped_address(map, "PyList_Size"),
                              mapped_address(map, "PyList_GetItem"),
                              mapped_address(map, "PyUnicode_AsUTF8")};
    return python->is_initialized && python->own_state && python->running_state && python->error &&
           python->clear_error && python->sys_object && python->list_size && python->list_item &&
           python->text && !mapped_address(map, "_Py_DecRefShared");
}

static struct list read_path(struct arena *arena, const struct python *python)
{
    struct list entries = {0};
    if (!python->is_initialized() || !python->own_state() ||
        python->own_state() != python->running_state() || python->error())
        return entries;
    void *path = python->sys_object("path");
    long count = path ? python->list_size(path) : 0;
    python->clear_error();
    for (long i = 0; i < count; i++) {
        const char *entry = python->text(python->list_item(path, i));
        python->clear_error();
        if (entry && *entry == '/')
            list_add(arena, &entries, str_copy(arena, entry));
    }
    return entries;
}

struct list interpreter_path(struct process *process)
{
    struct python python;
    for (const struct link_map *map = objects_program(); map; map = map->l_next)
        if ((!map->l_prev || str_after(path_base(map->l_name), "libpython3")) && bind(map, &python))
            return read_path(process->arena, &python);
    return (struct list){0};
}
