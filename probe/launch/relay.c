#include "launch/relay.h"

#include "launch/witness.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BUFFER_SIZE = 256 * 1024,
    MUCH_OUTPUT = 4 * 1024 * 1024,
    USUAL_PIPE_SIZE = 64 * 1024,
    LARGE_PIPE_SIZE = 256 * 1024,
    LARGE_WRITE_SIZE = 512,
    TERMINAL_BATCH_SIZE = 16 * 1024,
    MAX_BACKLOG = 1024 * 1024, /* the most that a pipe can hold */
    PATIENCE_MS = 1000
};

static char buffer[BUFFER_SIZE];

static bool write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EAGAIN)
            return false;
        if (written < 0) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
            continue;
        }
        bytes += written;
        size -= (size_t)written;
    }
    return true;
}

/* A pipe keeps a write of up to PIPE_BUF bytes whole, and parallel jobs rely on that for lines. */
static bool write_lines(int fd, const char *bytes, size_t size)
{
    while (size > PIPE_BUF) {
        const char *newline = memrchr(bytes, '\n', PIPE_BUF);
        size_t part = newline ? (size_t)(newline + 1 - bytes) : PIPE_BUF;
        if (!write_all(fd, bytes, part))
            return false;
        bytes += part;
        size -= part;
    }
    return write_all(fd, bytes, size);
}

static int waiting_in(int fd)
{
    int size = 0;
    ioctl(fd, FIONREAD, &size);
    return size;
}

/* From pipe to pipe, tee spares a copy and keeps each write whole. It is only for bulk, as it would
 * give every small write a page of the destination. Returns how much it has passed on. */
static size_t pass_bulk(const struct stream *stream)
{
    if (!stream->is_pipe || stream->total <= MUCH_OUTPUT || waiting_in(stream->source) <= PIPE_BUF)
        return 0;
    poll(&(struct pollfd){.fd = stream->destination, .events = POLLOUT}, 1, -1);
    ssize_t size = tee(stream->source, stream->destination, BUFFER_SIZE, 0);
    return size > 0 ? (size_t)size : 0;
}

/* A terminal gives little at a time, and terminal_show must see both bytes of a line's end. */
static size_t read_on(int master, size_t size)
{
    while (size < TERMINAL_BATCH_SIZE || buffer[size - 1] == '\r') {
        ssize_t more = read(master, buffer + size, BUFFER_SIZE - size);
        if (more <= 0)
            break;
        size += (size_t)more;
    }
    return size;
}

static bool write_out(const struct stream *stream, size_t size)
{
    if (stream->terminal)
        return terminal_show(stream->terminal, buffer, size, write_all);
    if (!stream->is_pipe)
        return write_all(stream->destination, buffer, size);
    /* A reader may wait for the end first, if all fits in the pipe. Our pieces pack less tightly.
     */
    if (stream->total < USUAL_PIPE_SIZE &&
        (size_t)waiting_in(stream->destination) + size > USUAL_PIPE_SIZE / 2 &&
        fcntl(stream->destination, F_GETPIPE_SZ) == USUAL_PIPE_SIZE)
        fcntl(stream->destination, F_SETPIPE_SZ, 2 * USUAL_PIPE_SIZE);
    return write_lines(stream->destination, buffer, size);
}

/* Returns how much was passed on. The relay ends when either side has closed; then a writer gets
 * the error that the destination would have given it. */
static size_t pass_some(const struct stream *stream)
{
    size_t passed = pass_bulk(stream);
    ssize_t got = read(stream->source, buffer, passed ? passed : BUFFER_SIZE);
    if (got < 0 && errno == EAGAIN)
        return 0;
    if (got <= 0)
        _exit(0);
    size_t size = (size_t)got;
    if (stream->terminal)
        size = read_on(stream->source, size);
    if (stream->excerpt)
        excerpt_add(stream->excerpt, buffer, size,
                    (size_t)(witness_now_ms() - stream->began) / 1000);
    if (!passed && !write_out(stream, size))
        _exit(0);
    return size;
}

/* Waking the relay for each write is what costs a fast writer most. So once there has been much
 * output, the writer gets a larger pipe. Large writes are then read with no poll between them, and
 * a run of small ones gets a moment to gather. A terminal's keys cannot wait for either. */
static void pass_on(struct stream *stream)
{
    size_t before = stream->total;
    bool is_bulk = before > MUCH_OUTPUT && !stream->terminal;
    size_t passed;
    do
        stream->total += passed = pass_some(stream);
    while (is_bulk && passed >= LARGE_WRITE_SIZE && stream->total - before < MAX_BACKLOG);
    if (before <= MUCH_OUTPUT && stream->total > MUCH_OUTPUT)
        fcntl(stream->source, F_SETPIPE_SZ, LARGE_PIPE_SIZE);
    bool is_small = passed && stream->total - before < LARGE_WRITE_SIZE;
    if (is_bulk && is_small && stream->was_small)
        usleep(1);
    stream->was_small = is_small;
}

static void carry_out(struct stream *stream, int request)
{
    /* A writer that is still running must not keep this from ending. */
    for (size_t all = 0, passed = 1; passed && all < MAX_BACKLOG; all += passed)
        passed = pass_some(stream);
    if (stream->terminal)
        terminal_sync(stream->terminal);
    if (request == RELAY_FLUSH)
        return;
    if (stream->terminal)
        terminal_release(stream->terminal, request == RELAY_FINISH_AFTER_CRASH);
    stream->excerpt = NULL;
    pass_some(stream); /* ends the relay if no writer is left */
}

static _Noreturn void serve(struct stream stream, int socket)
{
    enum {
        KEYS,
        SOURCE,
        REQUEST,
        DESTINATION,
        EVENTS
    };
    for (;;) {
        struct pollfd events[EVENTS] = {
            [KEYS] = {.fd = -1},
            [SOURCE] = {.fd = stream.source, .events = POLLIN},
            [REQUEST] = {.fd = stream.excerpt ? socket : -1, .events = POLLIN},
            [DESTINATION] = {.fd = stream.destination}};
        if (stream.terminal && stream.excerpt)
            terminal_poll(stream.terminal, events, EVENTS);
        else
            poll(events, EVENTS, -1);
        pass_on(&stream);
        if (events[DESTINATION].revents)
            _exit(0);
        if (events[REQUEST].revents) {
            char request = RELAY_FINISH_AFTER_CRASH; /* if the supervisor is gone */
            (void)!read(socket, &request, 1);
            carry_out(&stream, request);
            send(socket, &request, 1, MSG_NOSIGNAL);
        }
    }
}

/* Nobody is to wait for the relay because of a descriptor, or to kill it for its name. */
static void detach(const struct stream *stream, int socket)
{
    ssize_t length = read(open("/proc/self/cmdline", O_RDONLY), buffer, BUFFER_SIZE);
    memset(program_invocation_name, 0, length > 0 ? (size_t)length : 0);
    prctl(PR_SET_NAME, "output-relay");
    DIR *open_files = opendir("/proc/self/fd");
    for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd != dirfd(open_files) && fd != stream->source &&
            fd != stream->destination && fd != socket &&
            !(stream->terminal && fd == stream->terminal->inner))
            close(fd);
    }
    if (!open_files || closedir(open_files) != 0 || chdir("/") != 0)
        _exit(0);
    /* For a terminal it has to stay in the job, to read keys. */
    if (!stream->terminal)
        setsid();
}

struct relay relay_start(struct stream stream)
{
    int ends[2] = {-1, -1};
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    stream.began = witness_now_ms();
    fcntl(stream.source, F_SETFL, O_NONBLOCK);
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (pid == 0) {
        detach(&stream, ends[1]);
        send(ends[1], "", 1, MSG_NOSIGNAL);
        serve(stream, ends[1]);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    char ready = 0;
    return (struct relay){read(ends[0], &ready, 1) == 1 ? pid : -1, ends[0]};
}

bool relay_is_told_to_end(const sigset_t *signals)
{
    return sigismember(signals, SIGINT) || sigismember(signals, SIGTERM) ||
           sigismember(signals, SIGHUP) || sigismember(signals, SIGQUIT);
}

void relay_ask(struct relay relay, enum relay_request request, bool patient)
{
    char answer = 0;
    send(relay.socket, &(char){(char)request}, 1, MSG_NOSIGNAL);
    while (answer != (char)request) {
        if (poll(&(struct pollfd){.fd = relay.socket, .events = POLLIN}, 1, PATIENCE_MS) <= 0) {
            sigset_t pending;
            sigpending(&pending);
            if (!patient || relay_is_told_to_end(&pending))
                return;
        } else if (read(relay.socket, &answer, 1) != 1) {
            if (request != RELAY_FLUSH)
                waitpid(relay.pid, NULL, 0);
            return;
        }
    }
}
