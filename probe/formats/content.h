/* What a file holds, from its first bytes. Every reader of text or logs asks here first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum {
    CONTENT_HEAD = 1024 /* how many bytes it takes to tell */
};

enum content {
    CONTENT_TEXT, /* or nothing at all */
    CONTENT_ELF,
    CONTENT_OBJECTS, /* an ar archive of them */
    CONTENT_GPU_CODE,
    CONTENT_COMPRESSED,
    CONTENT_ARCHIVE, /* a tar or a zip */
    CONTENT_PACKAGE, /* any other */
    CONTENT_IMAGE,   /* of a file system */
    CONTENT_BINARY
};

/* `name` is the file's, or "-". */
enum content content_of(const char *name, const char *head, size_t size);

/* The same for a stream, which is left where it was. */
enum content content_peek(const char *name, FILE *stream);

/* True for a name such as image.tar or torch.whl. */
bool content_names_an_archive(const char *name);

/* True for such as ubuntu:24.04 or nvidia/cuda@sha256:... */
bool content_names_an_image(const char *name);

/* Source code names errors that it has not had. */
bool content_names_source_code(const char *name);

/* Why that is no text, and what to do about it; NULL for CONTENT_TEXT. */
const char *content_objection(enum content content);

/* True for a byte that no text has. */
static inline bool content_is_control(int byte)
{
    return (byte > 0 && byte < '\a') ||
           (byte > 0x0f && byte < ' ' && byte != 0x1a && byte != '\033');
}

/* True for standard input and the like, which can be read only once. */
bool content_names_a_pipe(const char *path);
