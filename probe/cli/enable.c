/* cudaresolve enable and disable: put one file in an environment, or take it out. */
#include "base/listing.h"
#include "cli/cli.h"
#include "cli/slips.h"
#include "common/replace.h"
#include "exec/environment.h"
#include "launch/enabling.h"
#include "loader/program.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve enable [ENV]\n"
    "       cudaresolve disable [ENV]\n"
    "Make every later start of a venv's or conda environment's Python run under the library, or\n"
    "undo that. ENV is its directory or its Python; the default is the active one.\n\n"
    "Exit status: 0 done; 2 usage or failure.\n";

/* Its site-packages directories; none, with a message, if it is no environment. */
static struct list sites_of(struct arena *arena, const char *prefix)
{
    struct list found = {0};
    struct list sites = {0};
    if (path_exists(path_join(arena, prefix, "pyvenv.cfg")) ||
        path_is_dir(path_join(arena, prefix, "conda-meta")))
        listing_glob(&(struct listings){.arena = arena}, prefix, "lib/python*/site-packages",
                     &found);
    LIST_EACH (const char, site, found)
        list_add_unique(arena, &sites, path_real(arena, site));
    if (!sites.count && path_exists(path_join(arena, prefix, "bin/pypy3")))
        cli_complain(arena, "%s has PyPy, and only CPython can be enabled; use 'cudaresolve run'",
                     prefix);
    else if (!sites.count)
        cli_complain(arena, "%s is not a venv, or a conda environment with Python", prefix);
    return sites;
}

/* uv may install links into its cache, and an uninstall removes only those. */
static const char *text_for(struct arena *arena, const char *prefix, const char *command)
{
    const char *own = path_join(arena, path_real(arena, prefix), "bin/cudaresolve");
    bool is_own = str_equal(path_real(arena, own), path_real(arena, command));
    return enabling_text(arena, cli_library(arena), is_own ? own : command);
}

/* `command` is NULL for disable. */
static int change(struct arena *arena, int argc, char **argv, const char *command)
{
    static const struct option known[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int option = slips_next_option(arena, argc, argv, "h", known);
    if (option != -1)
        return option == 'h' ? fputs(usage, stdout) < 0 : EXIT_USAGE;
    const char *prefix = argv[optind] ? argv[optind] : environment_get(environ, "VIRTUAL_ENV");
    prefix = prefix ? prefix : environment_get(environ, "CONDA_PREFIX");
    if (!prefix || optind + 1 < argc) {
        cli_complain(arena, "name one environment, or activate it");
        return EXIT_USAGE;
    }
    if (str_after(prefix, "python") && !path_exists(prefix)) {
        const char *found = program_find(arena, prefix, environment_get(environ, "PATH"));
        prefix = found ? found : prefix;
    }
    if (str_glob("*bin/python*", prefix) && !path_is_dir(prefix))
        prefix = path_dir(arena, path_dir(arena, prefix));
    struct list sites = sites_of(arena, prefix);
    const char *text = command && sites.count ? text_for(arena, prefix, command) : NULL;
    LIST_EACH (const char, site, sites) {
        const char *path = enabling_file(arena, site);
        struct buf shown = {.arena = arena};
        bool existed = path_exists(path);
        if (text ? !replace_file(arena, path, text) : existed && unlink(path) != 0) {
            cli_complain(arena, "%s: %s", path, strerror(errno));
            return EXIT_USAGE;
        }
        buf_add_printable(&shown, path);
        printf("%s %s\n", text ? "Wrote" : existed ? "Removed" : "There is no", buf_finish(&shown));
    }
    return sites.count ? 0 : EXIT_USAGE;
}

int cli_enable(struct arena *arena, int argc, char **argv)
{
    const char *command = cli_installed(arena, "bin/cudaresolve");
    if (command)
        return change(arena, argc, argv, command);
    cli_complain(arena, CLI_NO_LIBRARY);
    return EXIT_USAGE;
}

int cli_disable(struct arena *arena, int argc, char **argv)
{
    return change(arena, argc, argv, NULL);
}
