#include "system/tool.h"

#include "base/str.h"
#include "base/table.h"
#include "loader/program.h"
#include "system/door.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_OUTPUT = 4 * 1024 * 1024,
    MAX_DEMANGLED = 32,
    DEMANGLE_SECONDS = 10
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

struct tool_result tool_run(struct arena *arena, const char *const *words, char *const *environment,
                            bool with_errors, int seconds)
{
    static char *const none[] = {NULL};
    int status = -1;
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    if (!door_is_on_this_machine() || pipe2(ends, O_CLOEXEC) != 0)
        return (struct tool_result){0};
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (with_errors)
        posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    bool started = posix_spawn(&child, words[0], &actions, NULL, (char *const *)words,
                               environment ? environment : none) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    struct buf output = {.arena = arena};
    bool finished = started && read_to_end(ends[0], &output, seconds);
    close(ends[0]);
    if (started && !finished)
        kill(child, SIGKILL);
    if (started)
        waitpid(child, &status, 0);
    return (struct tool_result){finished ? buf_finish(&output) : NULL, status == 0};
}

const char *tool_demangle(struct arena *arena, const char *symbol, const char *search)
{
    static struct table known;
    static size_t count;
    if (!symbol || !str_after(symbol, "_Z"))
        return symbol;
    const char *tool = table_get(&known, symbol) || count++ >= MAX_DEMANGLED
                           ? NULL
                           : program_find(arena, "c++filt", search);
    const char *text =
        tool ? tool_run(arena, (const char *[]){tool, symbol, NULL}, NULL, false, DEMANGLE_SECONDS)
                   .output
             : NULL;
    if (text && *text)
        table_put(arena, &known, symbol, str_slice(arena, text, strcspn(text, "\n")));
    return table_get(&known, symbol) ? table_get(&known, symbol) : symbol;
}
