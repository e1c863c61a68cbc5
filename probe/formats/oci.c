#include "formats/oci.h"

#include "common/json.h"

enum {
    MAX_DOCUMENTS = 256
};

struct layout {
    struct arena *arena;
    oci_reader *read;
    void *context;
    struct list images; /* struct oci_image */
    size_t documents;
    const char *problem;
};

static json_t *load(struct layout *layout, const char *name)
{
    const char *text =
        name && ++layout->documents <= MAX_DOCUMENTS ? layout->read(layout->context, name) : NULL;
    json_t *document = text ? json_loads(text, 0, NULL) : NULL;
    if (!document && !layout->problem)
        layout->problem =
            str_printf(layout->arena, "it is damaged or cut off: %s %s",
                       name ? name : "the name of a part", text ? "is not JSON" : "is missing");
    return document;
}

static const char *blob_of(struct arena *arena, const json_t *descriptor)
{
    const char *digest = json_get_text(descriptor, "digest");
    const char *colon = digest ? strchr(digest, ':') : NULL;
    return colon ? str_printf(arena, "blobs/%.*s/%s", (int)(colon - digest), digest, colon + 1)
                 : NULL;
}

/* What is attached to an image, such as its bill of materials, is for no system. */
static void add_image(struct layout *layout, const char *name, struct list layers)
{
    struct arena *arena = layout->arena;
    json_t *document = load(layout, name);
    const json_t *config = json_object_get(document, "config");
    const char *system = json_get_text(document, "os");
    struct oci_image image = {.layers = layers,
                              json_keep_texts(arena, config, "Env"),
                              json_keep_texts(arena, config, "Entrypoint"),
                              json_keep_text(arena, config, "WorkingDir"),
                              json_keep_text(arena, document, "architecture"),
                              json_keep_text(arena, config, "User")};
    list_extend(arena, &image.command, json_keep_texts(arena, config, "Cmd"));
    if (document && (!system || !*system || str_equal(system, "linux")))
        LIST_ADD_COPY(arena, &layout->images, image);
    json_decref(document);
}

/* An index may list images for other machines without having them. */
static void add_from(struct layout *layout, const char *name)
{
    json_t *document = load(layout, name);
    struct list layers = {0};
    const json_t *item;
    size_t i;
    json_array_foreach (json_object_get(document, "manifests"), i, item)
        add_from(layout, blob_of(layout->arena, item));
    json_array_foreach (json_object_get(document, "layers"), i, item) {
        const char *blob = blob_of(layout->arena, item);
        list_add(layout->arena, &layers, blob ? blob : "a layer");
    }
    if (json_object_get(document, "config"))
        add_image(layout, blob_of(layout->arena, json_object_get(document, "config")), layers);
    json_decref(document);
}

struct oci_image *oci_read(struct arena *arena, oci_reader *read, void *context,
                           const char *architecture)
{
    struct layout layout = {arena, read, .context = context};
    const char *text = read(context, "manifest.json");
    json_t *saved = text ? json_loads(text, 0, NULL) : NULL;
    bool is_dockers = json_object_get(json_array_get(saved, 0), "Layers");
    const json_t *item;
    size_t i;
    json_array_foreach (is_dockers ? saved : NULL, i, item)
        add_image(&layout, json_get_text(item, "Config"), json_keep_texts(arena, item, "Layers"));
    json_decref(saved);
    if (!is_dockers && !read(context, "oci-layout"))
        return NULL;
    if (!is_dockers)
        add_from(&layout, "index.json");
    struct oci_image none = {.problem =
                                 layout.problem ? layout.problem : "it has no image for Linux"};
    struct oci_image *best = layout.images.count ? layout.images.items[0] : ARENA_COPY(arena, none);
    LIST_EACH (struct oci_image, image, layout.images)
        if (str_equal(image->architecture, architecture) &&
            !str_equal(best->architecture, architecture))
            best = image;
    best->others = layout.images.count ? layout.images.count - 1 : 0;
    return best;
}
