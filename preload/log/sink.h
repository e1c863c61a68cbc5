/* Where log lines go: standard error, or a file.
 *
 * No descriptor is kept, because hosts close and reuse them: a file is opened for each line. A
 * write never raises a signal, and never waits long for a reader that has stalled. */
#pragma once

#include "base/str.h"

/* A zeroed one writes nothing to standard error. */
struct sink {
    _Atomic uint64_t stderr_identity;
    _Atomic uint64_t vetted_path;
    _Atomic bool stalled, has_lost;
};

/* Notes which file standard error is. Lines go there only for as long as it stays that file. */
void sink_note_stderr(struct sink *sink);

void sink_write_stderr(struct sink *sink, const struct buf *line);

enum sink_file {
    SINK_LOG,
    SINK_PRIVATE_LOG, /* for its user alone to read */
    SINK_RECORDS      /* at most SINK_MAX_RECORDS bytes, and a small part of the free space */
};

enum {
    SINK_FOREIGN_LINK = -1,
    SINK_FOREIGN_FILE = -2,
    SINK_MAX_RECORDS = 256 * 1024 * 1024
};

/* Appends to a file at an absolute path. Returns 0 or an error number, which is SINK_FOREIGN_LINK
 * if the path follows another user's link, and SINK_FOREIGN_FILE if another user has made a private
 * log. */
int sink_write_file(struct sink *sink, const char *path, const struct buf *line,
                    enum sink_file kind);

/* The same for the scratch file of `why` or `lock`, which must learn of any line that is lost. So
 * the first loss is sent to the abstract socket that is named as the file's directory is. The
 * message is the file's name, which is a secret, then a space and the cause. A process with no
 * descriptor left sets the file's sticky bit instead. Only if there is no such watcher, as the user
 * has named the file, does the message go to standard error. */
enum {
    SINK_MODE = 0622
};
void sink_write_records(struct sink *sink, const char *path, const struct buf *line,
                        const char *program, bool has_watcher);
