#include "doctor/evidence/opens.h"

#include "base/file.h"
#include "loader/symbols.h"

enum {
    SMALL_LIBRARY = 1024 * 1024,
    MAX_SCANNED_SIZE = 64 * 1024 * 1024
};

struct scan {
    struct doctor *doctor;
    struct process *process;
    struct library *library; /* NULL unless the file is a CUDA library */
    struct list opens;
    struct reader reader;
    const char *needle, *match;
};

static void add_open(struct scan *scan, const char *name, enum need_level need)
{
    struct arena *arena = scan->doctor->arena;
    LIST_EACH (struct future_open, open, scan->opens) {
        if (str_equal(open->name, name)) {
            open->need = need < open->need ? need : open->need;
            return;
        }
    }
    struct future_open *open = ARENA_NEW(arena, struct future_open);
    *open = (struct future_open){name, need};
    list_add(arena, &scan->opens, open);
}

static bool take_private_name(void *context, const char *match, uint64_t offset)
{
    struct scan *scan = context;
    const char *rest = match + strlen(scan->needle);
    struct release version = release_parse(rest + (*rest == '.'), NULL);
    (void)offset;
    scan->match = str_printf(scan->doctor->arena, "%s%s%s", scan->needle, version.count ? "." : "",
                             version.text);
    return true;
}

/* An opener holds the name of its private part. Failing that, its release tells. "" if neither
 * does. */
static const char *private_name(struct scan *scan, const struct libname *part)
{
    struct doctor *doctor = scan->doctor;
    const char *key = str_printf(doctor->arena, "%s %s", part->stem, scan->library->real);
    const char *name = table_get(&doctor->run_time_names, key);
    if (name)
        return name;
    scan->match = scan->needle = str_printf(doctor->arena, "%s.so", part->stem);
    if (!file_search(doctor->arena, scan->library->real, scan->needle, take_private_name, scan)) {
        struct release own = release_cut(library_version(scan->library), part->row->opener_parts);
        struct release since = release_parse(part->row->versioned_since, NULL);
        if (!own.count)
            scan->match = "";
        else if (release_compare(&own, &since, RELEASE_PARTS) >= 0)
            scan->match = str_printf(doctor->arena, "%s.%s", scan->needle, own.text);
    }
    table_put(doctor->arena, &doctor->run_time_names, key, scan->match);
    return scan->match;
}

/* The parts that match a pattern: those shipped with the opener, and those on its search path. */
static void add_parts(struct scan *scan, struct object *object, const char *pattern)
{
    struct doctor *doctor = scan->doctor;
    struct arena *arena = doctor->arena;
    const struct libname *own = &scan->library->name;
    struct list entries = search_entries(scan->process, object);
    struct list paths = {0};
    list_extend(arena, &paths,
                library_paths_in(doctor->machine, path_dir(arena, scan->library->real)));
    LIST_EACH (const struct search_entry, entry, entries)
        if (entry->dir)
            list_extend(arena, &paths, library_paths_in(doctor->machine, entry->dir));
    LIST_EACH (const char, path, paths) {
        struct libname part = catalogue_name(path);
        if (!str_glob(pattern, part.stem) || part.hashed || !part.version.count ||
            release_compare(&part.version, &own->version, 1) != 0)
            continue;
        const char *soname = doctor_library(doctor, path)->file->links.soname;
        add_open(scan, soname ? soname : path_base(path), NEED_OPTIONAL);
    }
}

/* cuDNN's JIT edition has the engines that are compiled at run time, and none of these parts. */
static bool is_jit_edition(const struct scan *scan)
{
    struct doctor *doctor = scan->doctor;
    bool has_engines = false;
    LIST_EACH_OF (const char, path,
                  library_paths_in(doctor->machine, path_dir(doctor->arena, scan->library->real))) {
        struct libname part = catalogue_name(path);
        if (catalogue_is(&part, ROW_NOT_IN_JIT))
            return false;
        has_engines |= str_ends(part.stem, "_runtime_compiled");
    }
    return has_engines;
}

static void add_from_row(struct scan *scan, struct object *object, const char *stem,
                         enum need_level need)
{
    struct doctor *doctor = scan->doctor;
    struct library *library = scan->library;
    struct libname wanted = catalogue_name(str_printf(doctor->arena, "%s.so", stem));
    int cuda = catalogue_only_major(library_majors(library));
    const char *name = "";
    if (strchr(stem, '*')) {
        add_parts(scan, object, stem);
    } else if (!wanted.row || (catalogue_is(&wanted, ROW_NOT_IN_JIT) && is_jit_edition(scan))) {
        return;
    } else if (catalogue_opener_parts(&wanted)) {
        name = private_name(scan, &wanted);
    } else if (catalogue_is(&wanted, ROW_DRIVER)) {
        name = str_printf(doctor->arena, "%s.so.1", stem);
    } else if (wanted.row->family && wanted.row->family == library->name.row->family) {
        /* Releases differ in their parts; each holds the names of its own. */
        if (library->name.version.count &&
            file_search(doctor->arena, library->real, str_printf(doctor->arena, "%s.so", stem),
                        NULL, NULL))
            name = str_printf(doctor->arena, "%s.so.%d", stem, library->name.version.part[0]);
    } else if (cuda == 11 && *wanted.row->version_in_11) {
        name = str_printf(doctor->arena, "%s.so.%s", stem, wanted.row->version_in_11);
    } else if (cuda >= 11) {
        name = str_printf(doctor->arena, "%s.so.%d", stem, cuda);
    }
    if (*name)
        add_open(scan, name, need);
}

static void add_from_catalogue(struct scan *scan, struct object *object)
{
    struct list stems = str_split(scan->doctor->arena, scan->library->name.row->opens, " ");
    LIST_EACH (const char, stem, stems)
        add_from_row(scan, object, stem + (*stem == '?'),
                     *stem == '?' ? NEED_OPTIONAL : NEED_REQUIRED);
}

/* The whole string that a match is the end of, if that is a name or a path; otherwise NULL. */
static const char *whole_string(struct scan *scan, uint64_t offset)
{
    unsigned char before = 0;
    uint64_t start = offset;
    while (start > 0 && offset - start < PATH_MAX &&
           reader_get(&scan->reader, start - 1, &before, 1) && before >= ' ')
        start--;
    const char *string = reader_string(&scan->reader, start);
    if (!string || strchr(string, '%'))
        return NULL;
    return start == offset || *string == '/' || process_after_token(string, "ORIGIN") ? string
                                                                                      : NULL;
}

static bool take_string(void *context, const char *match, uint64_t offset)
{
    struct scan *scan = context;
    struct libname name = strchr(match, '/') ? (struct libname){0} : catalogue_name(match);
    struct library *library = scan->library;
    /* A CUDA library holds its own name, and the stems from which it makes those of its parts. */
    if (!name.row || (library && (str_equal(name.stem, library->name.stem) || !name.version.count)))
        return false;
    const char *string = whole_string(scan, offset);
    if (string)
        add_open(scan, string, NEED_GUESSED);
    return false;
}

static void add_from_strings(struct scan *scan, struct elf_file *file)
{
    struct arena *arena = scan->doctor->arena;
    struct list imports = symbols_imported(arena, file);
    bool opens = false;
    LIST_EACH (const struct symbol_import, import, imports)
        opens |= str_glob_any("dlopen dlmopen", import->name);
    if (!opens)
        return;
    reader_open(&scan->reader, arena, file->path, file->id.size);
    file_search(arena, file->path, "lib", take_string, scan);
    reader_close(&scan->reader);
}

struct list opens_of(struct doctor *doctor, struct process *process, struct object *object,
                     bool read_strings)
{
    struct scan scan = {.doctor = doctor,
                        .process = process,
                        .library = library_of(&doctor->launcher->inventory, object)};
    struct elf_file *file = process_file(process, object);
    if (scan.library && library_is_stub(scan.library))
        return scan.opens;
    if (scan.library)
        add_from_catalogue(&scan, object);
    if (scan.library ? file->id.size <= SMALL_LIBRARY
                     : read_strings && file->id.size <= MAX_SCANNED_SIZE)
        add_from_strings(&scan, file);
    return scan.opens;
}
