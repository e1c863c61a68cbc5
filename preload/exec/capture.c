/* A process that executes a file always signals its parent as it ends. So the program is the child
 * of a go-between, which executes nothing and has no exit signal. */
#include "exec/capture.h"

#include "base/file.h"
#include "base/sys.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
    MAX_OUTPUT = 4 * 1024 * 1024,
    STACK_SIZE = 16 * 1024,
    SILENT_SECONDS = 60,
    LIKE_VFORK = CLONE_VM | CLONE_VFORK | CLONE_UNTRACED
};

/* In a shared mapping, as valgrind makes a fork of a vfork. */
struct capture {
    char stacks[2][STACK_SIZE];
    char *const *words, *const *environment;
    const char *dir;
    int ends[2];
    bool finished;
    size_t length;
    char output[MAX_OUTPUT];
};

static void become_program(void *context)
{
    const struct capture *capture = context;
    sys_call(SYS_dup3, capture->ends[1], 1, 0, 0);
    sys_call(SYS_dup3, capture->ends[1], 2, 0, 0);
    if (!capture->dir || sys_call(SYS_chdir, (long)capture->dir, 0, 0, 0) == 0)
        sys_call(SYS_execve, (long)capture->words[0], (long)capture->words,
                 (long)capture->environment, 0);
}

static void read_output(struct capture *capture)
{
    struct pollfd wanted = {.fd = capture->ends[0], .events = POLLIN};
    for (long count = 1; count > 0 && capture->length < MAX_OUTPUT;) {
        struct timespec patience = {.tv_sec = SILENT_SECONDS};
        if (sys_call(SYS_ppoll, (long)&wanted, 1, (long)&patience, 0) <= 0)
            return;
        count = sys_call(SYS_read, wanted.fd, (long)(capture->output + capture->length),
                         (long)(MAX_OUTPUT - capture->length), 0);
        capture->length += count > 0 ? (size_t)count : 0;
        capture->finished = count == 0;
    }
}

static void go_between(void *context)
{
    struct capture *capture = context;
    if (sys_call(SYS_pipe2, (long)capture->ends, 0, 0, 0) < 0)
        return;
    long program =
        sys_clone(LIKE_VFORK | SIGCHLD, capture->stacks[1] + STACK_SIZE, become_program, capture);
    if (program < 0)
        return;
    sys_close(capture->ends[1]);
    read_output(capture);
    if (!capture->finished)
        sys_call(SYS_kill, program, SIGKILL, 0, 0);
    sys_call(SYS_wait4, program, 0, 0, 0);
}

/* After unshare(CLONE_NEWPID), the first child is the new namespace's init, and no other can follow
 * it. */
static bool would_be_init(void)
{
    static const char link[] = "/proc/thread-self/ns/pid_for_children";
    struct stat status;
    return sys_lstat(link, &status) == 0 && !file_is_same(link, "/proc/thread-self/ns/pid");
}

const char *capture_unseen(struct arena *arena, char *const *words, char *const *environment,
                           const char *dir)
{
    if (would_be_init())
        return NULL;
    long address = sys_call6(SYS_mmap, 0, sizeof(struct capture), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (address <= 0)
        return NULL;
    struct capture *capture = (struct capture *)address;
    capture->words = words;
    capture->environment = environment;
    capture->dir = dir;
    /* The host's handlers must not run in a process that shares its memory. */
    uint64_t all = UINT64_MAX;
    uint64_t before = 0;
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, (long)&before, sizeof all);
    long helper = sys_clone(LIKE_VFORK, capture->stacks[0] + STACK_SIZE, go_between, capture);
    while (helper > 0 && sys_call(SYS_wait4, helper, 0, __WALL, 0) == -EINTR)
        continue;
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&before, 0, sizeof before);
    struct buf output = {.arena = arena};
    bool finished = capture->finished;
    buf_add_bytes(&output, capture->output, capture->length);
    sys_call(SYS_munmap, address, sizeof *capture, 0, 0);
    return finished ? buf_finish(&output) : NULL;
}
