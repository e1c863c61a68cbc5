#include "launch/capture.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_OUTPUT = 4 * 1024 * 1024
};

static bool read_to_end(int fd, struct buf *output, int seconds)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    char block[1024];
    for (time_t deadline = time(NULL) + seconds;
         output->length < MAX_OUTPUT && time(NULL) < deadline;) {
        if (poll(&wanted, 1, 1000) <= 0)
            continue;
        ssize_t count = read(fd, block, sizeof block);
        if (count <= 0)
            return true;
        buf_add_bytes(output, block, (size_t)count);
    }
    return false;
}

static const char *run(struct arena *arena, char *const *words, char *const *environment,
                       bool with_errors, int seconds, int *status)
{
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (with_errors)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    bool started = posix_spawn(&child, words[0], &actions, NULL, words, environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    struct buf output = {.arena = arena};
    bool finished = started && read_to_end(ends[0], &output, seconds);
    close(ends[0]);
    if (started && !finished)
        kill(child, SIGKILL);
    if (started)
        waitpid(child, status, 0);
    return finished ? buf_finish(&output) : NULL;
}

const char *capture(struct arena *arena, char *const *words, char *const *environment,
                    bool with_errors, int seconds)
{
    return run(arena, words, environment, with_errors, seconds, NULL);
}

bool capture_succeeds(struct arena *arena, char *const *words, int seconds)
{
    int status = -1;
    return run(arena, words, (char *const[]){NULL}, true, seconds, &status) && status == 0;
}
