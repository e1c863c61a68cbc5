/* loop WORK ARGUMENT COUNT: prints the nanoseconds that each round took, and the resident kilobytes
 * before and after. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void *libc;

static long resident(void)
{
    char text[4096] = "";
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    if (!file || !fread(text, 1, sizeof text - 1, file) || !strstr(text, "Rss:"))
        exit(1);
    fclose(file);
    return strtol(strstr(text, "Rss:") + strlen("Rss:"), NULL, 10);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int symbol(char *name, long round)
{
    (void)round;
    return dlsym(libc, name) != NULL;
}

static int cycle(char *name, long round)
{
    void *handle = dlopen(name, RTLD_NOW);
    (void)round;
    return handle && dlclose(handle) == 0;
}

static int miss(char *name, long round)
{
    (void)round;
    return dlopen(name, RTLD_NOW) == NULL;
}

/* A different library each round, as a real program has. */
static int first(char *stem, long round)
{
    char name[4096];
    snprintf(name, sizeof name, "%s%ld.so", stem, round);
    return dlopen(name, RTLD_NOW) != NULL;
}

static int start(char *program, long round)
{
    char *words[] = {program, NULL};
    int status = 1;
    pid_t child;
    (void)round;
    return posix_spawn(&child, program, NULL, NULL, words, environ) == 0 && wait(&status) > 0 &&
           !status;
}

int main(int argc, char **argv)
{
#define WORK(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        int (*run)(char *, long);
    } works[] = {WORK(symbol), WORK(cycle), WORK(miss), WORK(first), WORK(start)};
    for (size_t i = 0; argc == 4 && i < sizeof works / sizeof *works; i++) {
        if (strcmp(argv[1], works[i].name) != 0)
            continue;
        long count = strtol(argv[3], NULL, 10);
        libc = works[i].run == symbol ? dlopen("libc.so.6", RTLD_NOW) : NULL;
        long before = resident();
        double began = now();
        for (long round = 0; round < count; round++)
            if (!works[i].run(argv[2], round))
                return 1;
        double each = (now() - began) / (double)(count ? count : 1);
        printf("%f %ld %ld\n", each, before, resident());
        return 0;
    }
    return 2;
}
