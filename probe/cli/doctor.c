/* cudaresolve doctor: reads the options, and has each input examined. */
#include "cli/cli.h"
#include "common/json.h"
#include "doctor/checks.h"
#include "doctor/output.h"

#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve doctor [OPTION...] [FILE|DIR|NAME...]\n"
    "Say which CUDA libraries will load, what is wrong, and how to fix it. Takes programs,\n"
    "libraries, objects, archives, linker scripts, build logs and directories, and runs none of\n"
    "them. With no argument it examines the environment.\n\n"
    "  --pid PID         examine what a live process has mapped\n"
    "  --link-line LINE  examine a link command; may be repeated\n"
    "  --probe           add the result of cudaresolve-probe\n"
    "  -v, --verbose     add all the evidence, and the tree of what will load\n"
    "  --json            print JSON\n\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage or unreadable input.\n";

bool cli_has_colour(FILE *stream)
{
    return isatty(fileno(stream)) && !environment_get(environ, "NO_COLOR") &&
           !str_equal(environment_get(environ, "TERM"), "dumb");
}

int cli_conclude(struct doctor *doctor, FILE *stream, bool json, bool verbose)
{
    if (json)
        json_print(doctor->arena, stream, output_json(doctor));
    else
        fputs(output_text(doctor, (struct style){cli_has_colour(stream), .verbose = verbose}),
              stream);
    fflush(stream);
    LIST_EACH (const char, complaint, doctor->unreadable)
        cli_complain(doctor->arena, "%s", complaint);
    if (doctor->unreadable.count)
        return EXIT_USAGE;
    return doctor_count(doctor, SEVERITY_ERROR) ? EXIT_FOUND : 0;
}

static void examine_numbered(struct doctor *doctor, const char *number)
{
    char *end;
    long pid = strtol(number, &end, 10);
    if (*end || pid <= 0)
        doctor_cannot_read(doctor, "--pid",
                           str_printf(doctor->arena, "'%s' is no process id", number));
    else
        examine_pid(doctor, pid);
}

int cli_doctor(struct arena *arena, int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"probe", no_argument, NULL, 'p'},
                                          {"pid", required_argument, NULL, 'i'},
                                          {"link-line", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct list lines = {0};
    struct list pids = {0};
    struct list paths = {0};
    bool json = false;
    bool verbose = false;
    bool probe = false;
    for (int option; (option = getopt_long(argc, argv, "hv", known, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? fputs(usage, stdout) < 0 : EXIT_USAGE;
        if (option == 'l' || option == 'i')
            list_add(arena, option == 'l' ? &lines : &pids, optarg);
        json |= option == 'j';
        verbose |= option == 'v';
        probe |= option == 'p';
    }
    for (int i = optind; i < argc; i++)
        list_add(arena, &paths, argv[i]);

    struct doctor *doctor = doctor_new(arena, environment_new(arena, environ, cli_library(arena)));
    if (!paths.count && !lines.count && !pids.count)
        examine_environment(doctor);
    examine_inputs(doctor, paths);
    LIST_EACH (const char, line, lines)
        examine_link_line(doctor, line);
    LIST_EACH (const char, pid, pids)
        examine_numbered(doctor, pid);
    check_shadowing(doctor);
    check_settings(doctor);
    if (probe)
        check_probe(doctor, cli_installed(arena, "bin/cudaresolve-probe"));
    return cli_conclude(doctor, stdout, json, verbose);
}
