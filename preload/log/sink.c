#include "log/sink.h"

#include "base/path.h"
#include "base/sys.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/un.h>
#include <time.h>

enum {
    STALL_SECONDS = 2,
    SMALL_FILE = 64 * 1024,
    FREE_SPACE_PARTS = 16 /* of which records may take one */
};

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

static uint64_t identity(const struct stat *status)
{
    return (status->st_ino * 0x9e3779b97f4a7c15 + status->st_dev) | 1;
}

void sink_note_stderr(struct sink *sink)
{
    struct stat status;
    if (sys_fstat(2, &status) == 0)
        sink->stderr_identity = identity(&status);
}

static bool becomes_writable(struct sink *sink, int fd)
{
    struct pollfd wanted = {.fd = fd, .events = POLLOUT};
    struct timespec patience = {.tv_sec = sink->stalled ? 0 : STALL_SECONDS};
    long ready;
    do
        ready = sys_call(SYS_ppoll, (long)&wanted, 1, (long)&patience, 0);
    while (ready == -EINTR);
    sink->stalled = ready == 0;
    return ready != 0;
}

static int write_all(struct sink *sink, int fd, bool regular, const char *text, size_t length)
{
    while (length) {
        if (!regular && !becomes_writable(sink, fd))
            return EAGAIN;
        /* A pipe that polls as writable is only sure to take PIPE_BUF bytes without blocking. */
        size_t part = !regular && length > PIPE_BUF ? PIPE_BUF : length;
        long count = sys_call(SYS_write, fd, (long)text, (long)part, 0);
        if (count == -EINTR || (count == -EAGAIN && !regular))
            continue;
        if (count <= 0)
            return count ? (int)-count : EIO;
        text += count;
        length -= (size_t)count;
    }
    return 0;
}

static int write_quietly(struct sink *sink, int fd, const struct stat *status,
                         const struct buf *line)
{
    uint64_t blocked = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTTOU);
    uint64_t before = 0;
    uint64_t pending = 0;
    sys_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&blocked, (long)&before, sizeof blocked);
    if (before & blocked)
        sys_call(SYS_rt_sigpending, (long)&pending, sizeof pending, 0, 0);
    int error = write_all(sink, fd, S_ISREG(status->st_mode), line->text, line->length);
    /* Take back the signal that the write raised, unless the host had one waiting. */
    uint64_t raised = error == EPIPE   ? SIGNAL_BIT(SIGPIPE)
                      : error == EFBIG ? SIGNAL_BIT(SIGXFSZ)
                                       : 0;
    struct timespec at_once = {0};
    if (raised & ~pending)
        sys_call(SYS_rt_sigtimedwait, (long)&raised, 0, (long)&at_once, sizeof raised);
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof before);
    return error;
}

void sink_write_stderr(struct sink *sink, const struct buf *line)
{
    struct stat status;
    if (sys_fstat(2, &status) == 0 && identity(&status) == sink->stderr_identity)
        write_quietly(sink, 2, &status, line);
}

/* The watcher frees what it has read, so the file takes less room than its size. */
static int lack_of_room(int fd, const struct stat *status, size_t length)
{
    struct statfs disk = {0};
    uint64_t taken = (uint64_t)status->st_blocks * S_BLKSIZE + length;
    if ((uint64_t)status->st_size + length > SINK_MAX_RECORDS)
        return EFBIG;
    if (taken < SMALL_FILE || sys_call(SYS_fstatfs, fd, (long)&disk, 0, 0) != 0 || !disk.f_blocks)
        return 0;
    return taken > disk.f_bavail * (uint64_t)disk.f_bsize / FREE_SPACE_PARTS ? ENOSPC : 0;
}

int sink_write_file(struct sink *sink, const char *path, const struct buf *line,
                    enum sink_file kind)
{
    if (str_equal(path, "/dev/stderr")) {
        sink_write_stderr(sink, line);
        return 0;
    }
    /* The directories are vetted once for each path; a link at the end, every time. */
    const int flags = O_WRONLY | O_APPEND | O_CREAT;
    uint64_t hash = str_hash(0, path);
    if (sink->vetted_path != hash && path_has_foreign_link(line->arena, path))
        return SINK_FOREIGN_LINK;
    sink->vetted_path = hash;
    int mode = kind == SINK_PRIVATE_LOG ? 0600 : 0666;
    int fd = sys_create(path, flags | O_NOFOLLOW, mode);
    if (fd == -ELOOP || fd == -EACCES) {
        if (path_has_foreign_link(line->arena, path))
            return SINK_FOREIGN_LINK;
        fd = fd == -ELOOP ? sys_create(path, flags, mode) : fd;
    }
    if (fd < 0)
        return -fd;
    struct stat status;
    sys_fstat(fd, &status);
    int error = kind == SINK_RECORDS ? lack_of_room(fd, &status, line->length)
                : kind == SINK_PRIVATE_LOG && status.st_uid != sys_geteuid() ? SINK_FOREIGN_FILE
                                                                             : 0;
    error = error ? error : write_quietly(sink, fd, &status, line);
    sys_close(fd);
    return error;
}

static bool send_to_watcher(const char *path, const struct buf *message)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t end = (size_t)(path_base(path) - path) - 1;
    size_t start = end;
    while (start && path[start - 1] != '/' && end - start + 1 < sizeof address.sun_path)
        start--;
    memcpy(address.sun_path + 1, path + start, end - start);
    long fd = sys_call(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, 0);
    long sent = sys_call6(SYS_sendto, fd, (long)message->text, (long)message->length, MSG_NOSIGNAL,
                          (long)&address,
                          (long)offsetof(struct sockaddr_un, sun_path) + 1 + (long)(end - start));
    sys_close((int)fd);
    return sent > 0 || sent == -EAGAIN;
}

void sink_write_records(struct sink *sink, const char *path, const struct buf *line,
                        const char *program, bool has_watcher)
{
    int error = line->failed ? ENOMEM : sink_write_file(sink, path, line, SINK_RECORDS);
    if (!error || atomic_exchange(&sink->has_lost, true))
        return;
    struct buf message = {.arena = line->arena};
    buf_printf(&message, "%s ", path_base(path));
    size_t secret = message.length;
    buf_add_printable(&message, program);
    buf_printf(&message, " could not write its records: %s", str_error(error < 0 ? EACCES : error));
    if (has_watcher && !message.failed && !send_to_watcher(path, &message) && error == EMFILE)
        sys_call(SYS_fchmodat, AT_FDCWD, (long)path, SINK_MODE | S_ISVTX, 0);
    if (has_watcher || message.failed)
        return;
    struct buf text = {.arena = line->arena};
    buf_printf(&text, "cudaresolve: %s\n", message.text + secret);
    if (!text.failed)
        sink_write_stderr(sink, &text);
}
