#include "doctor/evidence/opens.h"

#include "base/file.h"
#include "loader/symbols.h"

enum {
    SMALL_LIBRARY = 1024 * 1024,
    MAX_SCANNED_SIZE = 64 * 1024 * 1024
};

struct gathering {
    struct doctor *doctor;
    struct copy *copy; /* NULL unless the file is a CUDA library */
    struct list opens;
    struct reader reader;
    const char *needle, *match;
};

static void add_open(struct gathering *gathering, const char *name, enum want want)
{
    struct arena *arena = gathering->doctor->arena;
    LIST_EACH (struct future_open, open, gathering->opens) {
        if (str_equal(open->name, name)) {
            open->want = want < open->want ? want : open->want;
            return;
        }
    }
    struct future_open *open = ARENA_NEW(arena, struct future_open);
    *open = (struct future_open){name, want};
    list_add(arena, &gathering->opens, open);
}

static bool take_builtins_name(void *context, const char *match, uint64_t offset)
{
    struct gathering *gathering = context;
    const char *rest = match + strlen(gathering->needle);
    struct release version = release_parse(rest + (*rest == '.'), NULL);
    (void)offset;
    gathering->match = str_printf(gathering->doctor->arena, "%s%s%s", gathering->needle,
                                  version.count ? "." : "", version.text);
    return true;
}

/* libnvrtc holds the name that it will open. Failing that, its release tells. */
static const char *builtins_name(struct gathering *gathering, const char *stem)
{
    struct doctor *doctor = gathering->doctor;
    const char *name = table_get(&doctor->run_time_names, gathering->copy->real);
    if (name)
        return name;
    gathering->match = gathering->needle = str_printf(doctor->arena, "%s.so", stem);
    if (!file_search(doctor->arena, gathering->copy->real, gathering->needle, take_builtins_name,
                     gathering)) {
        const struct release *own = copy_release(&doctor->resolver, gathering->copy);
        if (own->count >= 2 && own->part[0] * 100 + own->part[1] >= 1102)
            gathering->match =
                str_printf(doctor->arena, "%s.so.%d.%d", stem, own->part[0], own->part[1]);
        else if (own->count < 2)
            gathering->match = "";
    }
    table_put(doctor->arena, &doctor->run_time_names, gathering->copy->real, gathering->match);
    return gathering->match;
}

/* The parts that match a pattern: those shipped with the opener, and those on its search path. */
static void add_parts(struct gathering *gathering, struct object *object, const char *pattern)
{
    struct resolver *resolver = &gathering->doctor->resolver;
    struct arena *arena = resolver->arena;
    const struct libname *own = &gathering->copy->name;
    struct list entries = search_entries(resolver->process, object);
    struct list paths = {0};
    list_extend(arena, &paths,
                resolver_libraries_in(resolver, path_dir(arena, gathering->copy->real)));
    LIST_EACH (const struct search_entry, entry, entries)
        if (entry->dir)
            list_extend(arena, &paths, resolver_libraries_in(resolver, entry->dir));
    LIST_EACH (const char, path, paths) {
        struct libname part = catalogue_name(path);
        if (!str_glob(pattern, part.stem) || part.hashed || !part.version.count ||
            release_compare(&part.version, &own->version, 1) != 0)
            continue;
        const char *soname = copy_at(resolver, path)->file->links.soname;
        add_open(gathering, soname ? soname : path_base(path), WANT_OPTIONAL);
    }
}

static void add_from_row(struct gathering *gathering, struct object *object, const char *stem,
                         enum want want)
{
    struct doctor *doctor = gathering->doctor;
    const struct copy *copy = gathering->copy;
    struct libname wanted = catalogue_name(str_printf(doctor->arena, "%s.so", stem));
    int cuda = catalogue_only_major(copy_majors(&doctor->resolver, copy));
    const char *name = "";
    if (strchr(stem, '*')) {
        add_parts(gathering, object, stem);
    } else if (catalogue_is(&wanted, ROW_BUILTINS)) {
        name = builtins_name(gathering, stem);
    } else if (catalogue_is(&wanted, ROW_DRIVER)) {
        name = str_printf(doctor->arena, "%s.so.1", stem);
    } else if (wanted.row->family && wanted.row->family == copy->name.row->family) {
        /* Releases differ in their parts; each holds the names of its own. */
        if (copy->name.version.count &&
            file_search(doctor->arena, copy->real, str_printf(doctor->arena, "%s.so", stem), NULL,
                        NULL))
            name = str_printf(doctor->arena, "%s.so.%d", stem, copy->name.version.part[0]);
    } else if (cuda >= 11) {
        name = str_printf(doctor->arena, "%s.so.%d%s", stem, cuda,
                          cuda == 11 && catalogue_is(&wanted, ROW_NVRTC) ? ".2" : "");
    }
    if (*name)
        add_open(gathering, name, want);
}

static void add_from_catalogue(struct gathering *gathering, struct object *object)
{
    struct list stems = str_split(gathering->doctor->arena, gathering->copy->name.row->opens, " ");
    LIST_EACH (const char, stem, stems)
        add_from_row(gathering, object, stem + (*stem == '?'),
                     *stem == '?' ? WANT_OPTIONAL : WANT_REQUIRED);
}

/* The whole string that a match is the end of, if that is a name or a path; otherwise NULL. */
static const char *whole_string(struct gathering *gathering, uint64_t offset)
{
    unsigned char before = 0;
    uint64_t start = offset;
    while (start > 0 && offset - start < PATH_MAX &&
           reader_get(&gathering->reader, start - 1, &before, 1) && before >= ' ')
        start--;
    const char *string = reader_string(&gathering->reader, start);
    if (!string || strchr(string, '%'))
        return NULL;
    return start == offset || *string == '/' || process_after_token(string, "ORIGIN") ? string
                                                                                      : NULL;
}

static bool take_string(void *context, const char *match, uint64_t offset)
{
    struct gathering *gathering = context;
    struct libname name = strchr(match, '/') ? (struct libname){0} : catalogue_name(match);
    const struct copy *copy = gathering->copy;
    /* A CUDA library holds its own name, and the stems from which it makes those of its parts. */
    if (!name.row || (copy && (str_equal(name.stem, copy->name.stem) || !name.version.count)))
        return false;
    const char *string = whole_string(gathering, offset);
    if (string)
        add_open(gathering, string, WANT_GUESSED);
    return false;
}

static void add_from_strings(struct gathering *gathering, struct elf_file *file)
{
    struct arena *arena = gathering->doctor->arena;
    struct list imports = symbols_imported(arena, file);
    bool opens = false;
    LIST_EACH (const struct symbol_import, import, imports)
        opens |= str_glob_any("dlopen dlmopen", import->name);
    if (!opens)
        return;
    reader_open(&gathering->reader, arena, file->path, file->size);
    file_search(arena, file->path, "lib", take_string, gathering);
    reader_close(&gathering->reader);
}

struct list opens_of(struct doctor *doctor, struct object *object, bool read_strings)
{
    struct gathering gathering = {.doctor = doctor, .copy = copy_of(&doctor->resolver, object)};
    struct elf_file *file = process_file(doctor->resolver.process, object);
    if (gathering.copy && copy_is_stub(&doctor->resolver, gathering.copy))
        return gathering.opens;
    if (gathering.copy)
        add_from_catalogue(&gathering, object);
    if (gathering.copy ? file->size <= SMALL_LIBRARY
                       : read_strings && file->size <= MAX_SCANNED_SIZE)
        add_from_strings(&gathering, file);
    return gathering.opens;
}
