#include "hook/start.h"

#include "base/handover.h"
#include "base/path.h"
#include "base/sys.h"
#include "hook/entry.h"
#include "log/log.h"

#include <stdatomic.h>
#include <time.h>

enum {
    COPY_ROOM = 64 * 1024,
    WAIT_STEPS = 1000,
    WAIT_NANOSECONDS = 100000
};

extern void *__libc_stack_end;

static struct start start;
static bool captured;
static atomic_long setting_up; /* the process that is doing it */
static atomic_bool ready;

/* Hosts overwrite their arguments and environment, to set a process title for one. Only the pages
 * that are used here take memory. */
static struct {
    size_t used;
    char bytes[COPY_ROOM];
} copies;

static const char *keep(const char *string)
{
    size_t size = string ? strlen(string) + 1 : 0;
    if (!size || size > COPY_ROOM - copies.used)
        return string;
    char *copy = copies.bytes + copies.used;
    for (size_t i = 0; i < size; i++)
        copy[i] = string[i];
    copies.used += size;
    return copy;
}

static void finish_handover(char *value)
{
    char *lasting = strstr(value, HANDOVER_MARK);
    const char *end = lasting ? strstr(lasting += strlen(HANDOVER_MARK), HANDOVER_MARK) : NULL;
    if (!end)
        return;
    while (lasting < end)
        *value++ = *lasting++;
    while (*value)
        *value++ = '\0';
}

/* Reads the initial stack, as `environ` may not be set yet and may later be cleared. */
static void capture(void)
{
    long *stack = __libc_stack_end;
    if (captured || !stack)
        return;
    captured = true;
    char **arguments = (char **)(stack + 1);
    char **environment = arguments + stack[0] + 1;
    char **end = environment;
    while (*end)
        end++;
    /* unsetenv leaves extra null pointers ahead of the auxiliary vector. */
    while (!*end)
        end++;
    for (const Elf64_auxv_t *entry = (const void *)end; entry->a_type != AT_NULL; entry++) {
        if (entry->a_type == AT_SECURE && entry->a_un.a_val)
            return;
        if (entry->a_type == AT_EXECFN)
            start.executed = keep((const char *)entry->a_un.a_val);
        if (entry->a_type == AT_BASE)
            start.through_loader = !entry->a_un.a_val;
    }
    for (long i = 0; i < 2 && i < stack[0]; i++)
        start.arguments[i] = keep(arguments[i]);
    variables_read(&start.variables, environment);
    char *preloads = (char *)start.variables.value[VARIABLE_LD_PRELOAD];
    for (enum variable i = 0; i < VARIABLE_COUNT; i++)
        start.variables.value[i] = keep(start.variables.value[i]);
    if (preloads)
        finish_handover(preloads);
    start.settings = settings_read(&start.variables);
}

/* A preload's constructor runs after those of the program's libraries, which may already change
 * the environment or start children. An indirect function's resolver runs before any of them. */
__attribute__((used)) static void (*capture_at_relocation(void))(void)
{
    capture();
    return capture;
}

__attribute__((ifunc("capture_at_relocation"))) void start_capture(void);
__attribute__((used, section(".init_array"))) static void (*constructor)(void) = start_capture;

/* gcc's shared ASan runtime refuses to start behind any preload, though ours takes nothing that it
 * needs. It asks this function for its defaults. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

static void report_bad_settings(void *arena)
{
    log_notices(settings_notices(arena, &start.settings));
}

static void set_up(void)
{
    capture();
    bool active = start.settings.mode != MODE_OFF;
    if (active) {
        struct arena arena = {0};
        log_start(&start.settings, path_base(start.arguments[0] ? start.arguments[0] : ""));
        arena_guard(&arena, report_bad_settings, &arena);
        arena_release(&arena);
    }
    /* From now on, what we have no interest in costs one jump. */
    for (enum real_function function = 0; function < REAL_HOOKED; function++) {
        bool opens = function == REAL_DLOPEN || function == REAL_DLMOPEN;
        if (real_function(function) && (!active || (!opens && start.settings.level < LOG_CUDA)))
            entry_targets[function] = real_function(function);
    }
    ready = true;
}

/* Other threads wait briefly for the one that is at it. A child that was forked meanwhile has no
 * such thread, and starts again. */
static void set_up_once(void)
{
    long self = sys_call(SYS_getpid, 0, 0, 0, 0);
    struct timespec pause = {.tv_nsec = WAIT_NANOSECONDS};
    if (atomic_exchange(&setting_up, self) != self)
        set_up();
    for (int i = 0; i < WAIT_STEPS && !ready; i++)
        sys_call(SYS_nanosleep, (long)&pause, 0, 0, 0);
}

const struct start *start_get(void)
{
    if (!ready)
        set_up_once();
    return ready && start.settings.mode != MODE_OFF ? &start : NULL;
}
