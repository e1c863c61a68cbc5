#include "formats/content.h"

#include "base/list.h"
#include "base/str.h"

enum {
    BYTES_PER_ODD_ONE = 16 /* text has fewer controls and stray zeros than one in so many */
};

#define MAGIC(text) text, sizeof(text) - 1

static const struct {
    size_t offset;
    const char *magic;
    size_t length;
    enum content content;
} rows[] = {
    {0, MAGIC("\177ELF"), CONTENT_ELF},
    {0, MAGIC("!<arch>\ndebian-binary"), CONTENT_PACKAGE},
    {0, MAGIC("!<arch>\n"), CONTENT_OBJECTS},
    {0, MAGIC("!<thin>\n"), CONTENT_OBJECTS},
    {0, MAGIC("\x50\xed\x55\xba"), CONTENT_GPU_CODE},
    {0, MAGIC("\x1f\x8b"), CONTENT_COMPRESSED},
    {0,
     MAGIC("\xfd"
           "7zXZ"),
     CONTENT_COMPRESSED},
    {0, MAGIC("\x28\xb5\x2f\xfd"), CONTENT_COMPRESSED},
    {0, MAGIC("\x04\x22\x4d\x18"), CONTENT_COMPRESSED},
    {4, MAGIC("1AY&SY"), CONTENT_COMPRESSED},
    {257, MAGIC("ustar\0"), CONTENT_ARCHIVE},
    {257, MAGIC("ustar  \0"), CONTENT_ARCHIVE},
    {0, MAGIC("PK\3\4"), CONTENT_ARCHIVE},
    {0, MAGIC("7z\xbc\xaf"), CONTENT_PACKAGE},
    {0, MAGIC("\xed\xab\xee\xdb"), CONTENT_PACKAGE},
    {0, MAGIC("070701"), CONTENT_PACKAGE},
    {0, MAGIC("hsqs"), CONTENT_IMAGE},
    {32, MAGIC("SIF_MAGIC"), CONTENT_IMAGE},
};

bool content_names_an_archive(const char *name)
{
    return str_glob_any(
        "*.tar *.tar.* *.tgz *.txz *.tbz2 *.whl *.conda *.deb *.rpm *.sif *.sqsh *.squashfs", name);
}

bool content_names_an_image(const char *name)
{
    return str_glob_any("[a-z0-9]*:[a-zA-Z0-9]* docker://* [a-z]*.io/* nvidia/cuda pytorch/pytorch",
                        name) &&
           !strpbrk(name, " \t\n");
}

bool content_names_source_code(const char *name)
{
    return str_glob_any("*.[ch] *.cc *.[ch]pp *.[ch]xx *.cu *.cuh *.inc *.inl *.py *.pyi *.pyx "
                        "*.pxd *.rs *.go *.java *.jl *.[fF]90",
                        name);
}

/* UTF-16 has a zero in every other byte, and a log that was cut under its writer starts with a run
 * of them. */
static bool is_binary(const unsigned char *head, size_t size)
{
    size_t zeros[2] = {0};
    size_t controls = 0;
    size_t runs = 0;
    for (size_t i = 0; i < size; i++) {
        zeros[i % 2] += !head[i];
        controls += content_is_control(head[i]);
        runs += i > 0 && !head[i] && head[i - 1];
    }
    bool is_utf16 = zeros[0] > 8 * zeros[1] || zeros[1] > 8 * zeros[0];
    return (controls + (is_utf16 ? 0 : runs)) * BYTES_PER_ODD_ONE > size + BYTES_PER_ODD_ONE;
}

enum content content_of(const char *name, const char *head, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].offset + rows[i].length <= size &&
            memcmp(head + rows[i].offset, rows[i].magic, rows[i].length) == 0)
            return rows[i].content == CONTENT_COMPRESSED && content_names_an_archive(name)
                       ? CONTENT_ARCHIVE
                       : rows[i].content;
    return is_binary((const unsigned char *)head, size) ? CONTENT_BINARY : CONTENT_TEXT;
}

enum content content_peek(const char *name, FILE *stream)
{
    char head[CONTENT_HEAD];
    off_t start = ftello(stream);
    size_t size = fread(head, 1, sizeof head, stream);
    if (start < 0 || fseeko(stream, start, SEEK_SET) != 0)
        for (size_t i = size; i > 0; i--)
            ungetc((unsigned char)head[i - 1], stream);
    return content_of(name, head, size);
}

const char *content_objection(enum content content)
{
    switch (content) {
    case CONTENT_TEXT:
        return NULL;
    case CONTENT_COMPRESSED:
        return "it is compressed more than once; unpack it first";
    case CONTENT_ARCHIVE:
        return "it is an archive; examine it by itself, with 'cudaresolve doctor'";
    case CONTENT_PACKAGE:
        return "it is an archive, and no tar or zip; unpack or install it, and name the directory";
    case CONTENT_IMAGE:
        return "it is a container image; unpack it with unsquashfs or 'apptainer build --sandbox', "
               "and name the directory";
    default:
        return "it is binary data, not text";
    }
}

bool content_names_a_pipe(const char *path)
{
    return str_glob_any("- /dev/stdin /dev/fd/* /proc/self/fd/*", path);
}
