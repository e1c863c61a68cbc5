#include "cli/shipment.h"

#include "base/sys.h"
#include "cli/cli.h"
#include "doctor/image/image.h"
#include "doctor/roots.h"
#include "formats/content.h"
#include "formats/oci.h"
#include "system/door.h"
#include "system/scratch.h"
#include "system/unpack.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_DOCUMENT = 16 * 1024 * 1024
};

struct intake {
    struct arena *arena;
    struct shipment *shipment;
    const char *scratch;
    struct table index; /* the files of the image's layout, if that is a plain tar */
};

/* An input that is an archive. */
struct packed {
    const char *title;
    FILE *stream;
};

/* NULL if it is something else. A pipe can be read only once, so the door keeps that for the
 * doctor. */
static struct packed *open_packed(struct arena *arena, const char *path)
{
    struct stat status;
    bool is_file = !str_equal(path, "-") && sys_stat(path, &status) == 0 && S_ISREG(status.st_mode);
    bool is_pipe = content_names_a_pipe(path);
    FILE *stream = is_file || is_pipe ? door_stream(path) : NULL;
    if (!stream)
        return NULL;
    if (content_peek("-", stream) == CONTENT_COMPRESSED)
        stream = unpack_stream(arena, stream);
    if (content_peek("-", stream) == CONTENT_ARCHIVE || unpack_problem(stream))
        return ARENA_COPY(
            arena, ((struct packed){str_equal(path, "-") ? "standard input" : path, stream}));
    if (is_pipe)
        door_keep_stream(arena, path, stream);
    else
        fclose(stream);
    return NULL;
}

/* Makes a new directory for the door to enter. */
static const char *enter_scratch(struct intake *intake, const char *name)
{
    struct arena *arena = intake->arena;
    door_leave();
    if (!intake->scratch)
        intake->scratch = scratch_make_for_life(arena, environment_get(environ, "TMPDIR"));
    const char *dir = intake->scratch ? path_join(arena, intake->scratch, name) : NULL;
    int error = !dir || mkdir(dir, 0700) ? errno : door_enter(arena, dir);
    return error ? str_printf(arena, "there is no directory to unpack it in: %s; set TMPDIR",
                              strerror(error))
                 : NULL;
}

/* A file of the layout that the door has entered, or that the index is of. Its stream may be NULL.
 */
static struct unpack_source part_of(const struct intake *intake, const char *name)
{
    const struct unpack_source *indexed = table_get(&intake->index, name);
    struct stat status;
    FILE *stream = !intake->index.entries && sys_stat(name, &status) == 0 && S_ISREG(status.st_mode)
                       ? door_stream(path_join(intake->arena, "/", name))
                       : NULL;
    return indexed ? *indexed : stream ? unpack_whole(stream) : (struct unpack_source){0};
}

static const char *read_part(void *context, const char *name)
{
    const struct intake *intake = context;
    struct unpack_source part = part_of(intake, name);
    char *text = part.stream && part.size <= MAX_DOCUMENT
                     ? arena_alloc(intake->arena, (size_t)part.size + 1)
                     : NULL;
    bool is_read = text && pread(fileno(part.stream), text, (size_t)part.size, part.start) >= 0;
    if (part.stream && !intake->index.entries)
        fclose(part.stream);
    return is_read ? text : NULL;
}

static const struct oci_image *image_here(struct intake *intake)
{
    return oci_read(intake->arena, read_part, intake, ELF_HOST_IS_X86 ? "amd64" : "arm64");
}

static const char *apply_layers(struct intake *intake, const struct oci_image *image)
{
    struct arena *arena = intake->arena;
    struct unpacking unpacking = {arena, "", .is_layer = true};
    struct list sources = {0};
    if (image->problem)
        return image->problem;
    if (image->architecture && *image->architecture &&
        !str_glob_any("amd64 arm64", image->architecture))
        return str_printf(arena, "it is for %s, and only amd64 and arm64 are known",
                          image->architecture);
    LIST_EACH (const char, name, image->layers) {
        struct unpack_source source = part_of(intake, name);
        if (!source.stream)
            return str_printf(arena, "it is damaged or cut off: the layer %s is missing", name);
        LIST_ADD_COPY(arena, &sources, source);
    }
    const char *problem = enter_scratch(intake, "image");
    LIST_EACH (const struct unpack_source, source, sources)
        problem = problem ? problem : unpack_archive(&unpacking, *source);
    intake->shipment->image = image;
    intake->shipment->is_root = true;
    return problem;
}

/* The checksum of a compressed stream comes after the archive's end, and a writer to a pipe expects
 * to be heard out. */
static const char *unpack_whole_stream(struct unpacking *unpacking, struct unpack_source source)
{
    const char *problem = unpack_archive(unpacking, source);
    while (!problem && !source.is_seekable && getc(source.stream) != EOF)
        continue;
    return problem;
}

/* The layers of a plain tar are read where they lie. Any other archive is unpacked to see what it
 * is. */
static const char *open_one(struct intake *intake, const struct packed *packed)
{
    struct arena *arena = intake->arena;
    struct unpack_source source = unpack_whole(packed->stream);
    bool is_wheel = str_ends(packed->title, ".whl");
    struct unpacking unpacking = {
        arena, .dir = is_wheel ? path_join(arena, "/", path_base(packed->title)) : ""};
    if (source.is_seekable)
        intake->index = unpack_index(arena, source, OCI_NAMES);
    const struct oci_image *image = intake->index.entries ? image_here(intake) : NULL;
    if (image)
        return apply_layers(intake, image);
    intake->index = (struct table){0};
    const char *problem = enter_scratch(intake, "archive");
    problem = problem ? problem : unpack_whole_stream(&unpacking, source);
    if (problem || (image = image_here(intake)))
        return problem ? problem : apply_layers(intake, image);
    intake->shipment->is_root = roots_has_system(arena, "/");
    if (!intake->shipment->is_root)
        LIST_ADD_COPY(
            arena, &intake->shipment->trees,
            (struct shipped_tree){is_wheel ? unpacking.dir : "/", unpacking.x86_over_arm});
    return NULL;
}

/* Each of several gets a directory with its own name. */
static const char *open_another(struct intake *intake, const struct packed *packed)
{
    struct arena *arena = intake->arena;
    struct unpacking unpacking = {arena, .dir = path_join(arena, "/", path_base(packed->title))};
    const char *problem = intake->scratch ? NULL : enter_scratch(intake, "archives");
    if (!problem && path_exists(unpacking.dir))
        return "an earlier input has the same name; examine them one at a time";
    problem = problem ? problem : unpack_whole_stream(&unpacking, unpack_whole(packed->stream));
    if (!problem && roots_objection(arena, unpacking.dir))
        return "it is an image; examine it by itself";
    LIST_ADD_COPY(arena, &intake->shipment->trees,
                  (struct shipped_tree){unpacking.dir, unpacking.x86_over_arm});
    return problem;
}

static const char *open_directory(struct intake *intake, const char *dir)
{
    int error = door_enter(intake->arena, dir);
    const struct oci_image *image = error ? NULL : image_here(intake);
    intake->shipment->is_root = true;
    return error ? strerror(error) : image ? apply_layers(intake, image) : NULL;
}

/* The shell completes a path in the root with the root before it. */
static void make_relative(struct list paths, const char *root)
{
    for (size_t i = 0; i < paths.count; i++) {
        const char *rest = str_after(paths.items[i], root);
        if (rest && *rest && (*rest == '/' || rest[-1] == '/'))
            paths.items[i] = (void *)(rest - (*rest != '/'));
    }
}

void shipment_open(struct arena *arena, struct inputs *inputs, const char *root)
{
    struct intake intake = {arena, .shipment = ARENA_NEW(arena, struct shipment)};
    struct list words = root ? list_of(arena, root) : inputs->paths;
    struct list archives = {0};
    LIST_EACH (const char, word, words) {
        struct packed *packed = open_packed(arena, word);
        if (packed)
            list_add(arena, &archives, packed);
    }
    const char *title = words.count ? words.items[0] : NULL;
    if (!root && !archives.count &&
        (words.count != 1 || !path_is_dir(title) || !roots_objection(arena, title)))
        return;
    const char *problem =
        archives.count && archives.count < words.count
            ? "an archive is judged for another machine, so name the other inputs in a command of "
              "their own"
        : inputs->with_probe || inputs->with_build || inputs->pids.count || inputs->link_lines.count
            ? "it is for another machine, and --probe, --build, --pid and --link-line are for this "
              "one"
        : archives.count ? NULL
                         : open_directory(&intake, title);
    for (size_t i = 0; i < archives.count && (!problem || !i); i++) {
        const struct packed *packed = archives.items[i];
        title = packed->title;
        if (!problem && !unpack_problem(packed->stream))
            problem = (archives.count == 1 ? open_one : open_another)(&intake, packed);
        problem = unpack_problem(packed->stream) ? unpack_problem(packed->stream) : problem;
    }
    intake.shipment->title = root ? str_printf(arena, "--root %s", title) : title;
    intake.shipment->problem = problem;
    inputs->shipment = intake.shipment;
    inputs->paths.count = root ? inputs->paths.count : 0;
    make_relative(inputs->paths, title);
}
