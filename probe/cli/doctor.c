/* cudaresolve doctor: reads the options, and has each input examined. */
#include "doctor/doctor.h"
#include "cli/cli.h"
#include "common/json.h"
#include "doctor/output/output.h"

#include <getopt.h>
#include <unistd.h>

static const char usage[] =
    "Usage: cudaresolve doctor [OPTION...] [FILE|DIR|NAME|-...]\n"
    "Say which CUDA libraries will load, what is wrong, and how to fix it. Takes programs,\n"
    "libraries, objects, archives, linker scripts and directories, and runs none of those; or any\n"
    "text with an error in it, also as - on standard input. With no argument it examines the\n"
    "environment, and runs nvcc.\n\n"
    "  --gpu ARCH,...    judge for these GPUs, such as sm_86 or 8.6, and not for this machine\n"
    "  --driver VERSION  judge for this driver, such as 535 or 535.183.01; likewise\n"
    "  --pid PID         examine what a live process has mapped\n"
    "  --link-line LINE  examine a link command; may be repeated\n"
    "  --probe           add the result of cudaresolve-probe\n"
    "  -v, --verbose     add all the evidence, and the tree of what will load\n"
    "  --json            print JSON\n\n"
    "Exit status: 0 no error found; 1 errors found; 2 usage, or input that is unreadable or\n"
    "has nothing in it; 3 a text has only warnings.\n";

bool cli_has_colour(FILE *stream)
{
    return isatty(fileno(stream)) && !environment_get(environ, "NO_COLOR") &&
           !str_equal(environment_get(environ, "TERM"), "dumb");
}

int cli_conclude(const struct report *report, FILE *stream, bool json, bool verbose)
{
    if (json)
        json_print(report->arena, stream, output_json(report));
    else
        fputs(output_text(report, (struct style){cli_has_colour(stream), .verbose = verbose}),
              stream);
    fflush(stream);
    LIST_EACH (const char, complaint, report->facts->unreadable)
        cli_complain(report->arena, "%s", complaint);
    if (report->facts->unreadable.count)
        return EXIT_USAGE;
    return report->verdict == VERDICT_FAULTY    ? EXIT_FOUND
           : report->verdict == VERDICT_UNKNOWN ? EXIT_UNKNOWN
                                                : 0;
}

int cli_doctor(struct arena *arena, int argc, char **argv)
{
    static const struct option known[] = {{"json", no_argument, NULL, 'j'},
                                          {"verbose", no_argument, NULL, 'v'},
                                          {"probe", no_argument, NULL, 'p'},
                                          {"gpu", required_argument, NULL, 'g'},
                                          {"driver", required_argument, NULL, 'd'},
                                          {"pid", required_argument, NULL, 'i'},
                                          {"link-line", required_argument, NULL, 'l'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    struct inputs inputs = {0};
    struct target target = {0};
    bool json = false;
    bool verbose = false;
    for (int option; (option = getopt_long(argc, argv, "hv", known, NULL)) != -1;) {
        if (option == 'h' || option == '?')
            return option == 'h' ? fputs(usage, stdout) < 0 : EXIT_USAGE;
        if (option == 'l' || option == 'i')
            list_add(arena, option == 'l' ? &inputs.link_lines : &inputs.pids, optarg);
        const char *complaint = option == 'g'   ? target_name_gpus(arena, &target, optarg)
                                : option == 'd' ? target_name_driver(arena, &target, optarg)
                                                : NULL;
        if (complaint) {
            cli_complain(arena, "--%s: %s", option == 'g' ? "gpu" : "driver", complaint);
            return EXIT_USAGE;
        }
        json |= option == 'j';
        verbose |= option == 'v';
        inputs.with_probe |= option == 'p';
    }
    inputs.shows_all_fixes = json || verbose;
    inputs.target = target.is_named ? &target : NULL;
    if (inputs.target && inputs.with_probe) {
        cli_complain(arena, "--probe tests this machine, and --gpu and --driver name another");
        return EXIT_USAGE;
    }
    for (int i = optind; i < argc; i++)
        list_add(arena, &inputs.paths, argv[i]);
    return cli_conclude(
        doctor_examine(arena, environment_new(arena, environ, cli_library(arena)), &inputs), stdout,
        json, verbose);
}
