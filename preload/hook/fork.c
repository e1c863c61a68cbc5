#include "hook/fork.h"

#include "base/sys.h"
#include "hook/real.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    PAUSE_NANOSECONDS = 100 * 1000,
    MAX_PAUSES = 1000
};

static atomic_int forks, loads;
static __thread int own_forks __attribute__((tls_model("initial-exec")));
static __thread int own_loads __attribute__((tls_model("initial-exec")));

static void pause_while(atomic_int *count)
{
    struct timespec pause = {.tv_nsec = PAUSE_NANOSECONDS};
    sys_call(SYS_futex, (long)count, FUTEX_WAIT_PRIVATE, *count, (long)&pause);
}

static bool is_awaited(int pauses)
{
    return forks && !own_loads && !own_forks && pauses < MAX_PAUSES;
}

void fork_hold_off(void)
{
    loads++;
    for (int i = 0; is_awaited(i); i++) {
        loads--;
        pause_while(&forks);
        loads++;
    }
    own_loads++;
}

/* The fork is made while this thread still has the loader's lock, so no dlclose is under way. */
void fork_let_in(void)
{
    own_loads--;
    loads--;
    for (int i = 0; is_awaited(i); i++)
        pause_while(&forks);
}

EXPORTED pid_t fork(void)
{
    forks++;
    own_forks++;
    for (int i = 0; loads > own_loads && i < MAX_PAUSES; i++)
        pause_while(&loads);
    pid_t child = NEXT(fork)();
    own_forks--;
    forks--;
    if (!child) {
        forks = own_forks;
        loads = own_loads;
    }
    return child;
}
