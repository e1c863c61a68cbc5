/* cudaresolve doctor: reads the options, and has each input examined. */
#include "cli/cli.h"
#include "common/json.h"
#include "doctor/checks.h"
#include "doctor/output.h"

#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve doctor [OPTION...] [FILE|DIR...]\n"
    "Show which CUDA libraries will load, what is wrong, and how to fix it. Takes executables,\n"
    "libraries, objects, archives, linker scripts and directories, and runs none of them. With\n"
    "no argument it examines the environment.\n\n"
    "  --link-line LINE  examine a link command too; may be repeated\n"
    "  --probe           add the result of cudaresolve-probe\n"
    "  --json            print JSON\n\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage or unreadable input.\n";

static bool is_colour_terminal(void)
{
    return isatty(STDOUT_FILENO) && !environment_get(environ, "NO_COLOR") &&
           !str_equal(environment_get(environ, "TERM"), "dumb");
}

int cli_doctor(struct arena *arena, int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"probe", no_argument, NULL, 'p'},
                                          {"link-line", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct list lines = {0};
    struct list paths = {0};
    bool json = false;
    bool probe = false;
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? fputs(usage, stdout) < 0 : EXIT_USAGE;
        if (option == 'l')
            list_add(arena, &lines, optarg);
        json |= option == 'j';
        probe |= option == 'p';
    }
    for (int i = optind; i < argc; i++)
        list_add(arena, &paths, argv[i]);

    struct doctor *doctor = doctor_new(arena, environment_new(arena, environ, cli_library(arena)));
    if (!paths.count && !lines.count)
        examine_environment(doctor);
    examine_inputs(doctor, paths);
    LIST_EACH (const char, line, lines)
        examine_link_line(doctor, line);
    check_shadowing(doctor);
    check_settings(doctor);
    if (probe)
        check_probe(doctor, cli_installed(arena, "bin/cudaresolve-probe"));

    if (json)
        json_print(arena, stdout, output_json(doctor));
    else
        fputs(output_text(doctor, is_colour_terminal()), stdout);
    LIST_EACH (const char, complaint, doctor->unreadable)
        cli_complain(arena, "%s", complaint);
    if (doctor->unreadable.count)
        return EXIT_USAGE;
    return doctor_count(doctor, SEVERITY_ERROR) ? EXIT_FOUND : 0;
}
