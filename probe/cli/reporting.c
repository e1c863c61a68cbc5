#include "cli/reporting.h"

#include "cli/cli.h"
#include "cli/slips.h"
#include "common/json.h"
#include "doctor/output/output.h"

#include <errno.h>
#include <unistd.h>

#define REPORT_STARTS                                                                              \
    "###?cudaresolve?report* {\"v\":?,\"verdict\"* {\"v\":?,\"logs\"* Logs:?[0-9]* "               \
    "No?problem?found* [0-9]*?CUDA?programs?would?break:* "                                        \
    "Not?everything?was?read* Nothing?was?examined* Nothing?that?was?examined* "                   \
    "[0-9]?problem[.,;]* [0-9]?problems[.,;]* [0-9][0-9]?problems[.,;]* [0-9]?warning[.;]* "       \
    "[0-9]?warnings[.;]* [0-9][0-9]?warnings[.;]*"

enum {
    REPORT_HEAD = 64
};

bool reporting_take(struct arena *arena, struct reporting *reporting, int option, const char *value)
{
    reporting->json |= option == 'j';
    reporting->markdown |= option == 'M';
    reporting->verbose |= option == 'v';
    reporting->output = option == 'o' ? value : reporting->output;
    reporting->fails_on_warning =
        option == 'F' ? str_equal(value, "warning") : reporting->fails_on_warning;
    LIST_EACH_OF (const char, id, str_split(arena, option == 'I' ? value : NULL, ", ")) {
        if (*id && slips_finding(arena, id) == FINDING_KINDS)
            return false;
        list_add(arena, &reporting->ignored, id);
    }
    if (option == 'F' && !str_glob_any("error warning", value))
        cli_complain(arena, "--fail-on takes error or warning, not '%s'", value);
    else if (reporting->json && reporting->markdown)
        cli_complain(arena, "choose one of --json and --markdown");
    else
        return true;
    return false;
}

const struct report *reporting_examine(struct arena *arena, const struct reporting *reporting,
                                       const struct environment *environment, struct inputs inputs)
{
    inputs.shows_all_fixes = reporting->json || reporting->verbose || reporting->markdown;
    inputs.ignored = reporting->ignored;
    return doctor_examine(arena, environment, &inputs);
}

/* An empty file counts, and so does an earlier report in any of its forms. */
static bool is_a_report(const char *path)
{
    char head[REPORT_HEAD] = "";
    FILE *file = fopen(path, "re");
    bool is_empty = file && !fread(head, 1, sizeof head - 1, file);
    if (file)
        fclose(file);
    return is_empty || str_glob_any(REPORT_STARTS, head);
}

bool reporting_spares(struct arena *arena, const char *output, char **words)
{
    for (; output && *words; words++) {
        if (!str_after(output, "/dev/") &&
            file_is_same(str_equal(*words, "-") ? "/dev/stdin" : *words, output)) {
            cli_complain(arena, "--output %s would overwrite a file that the command names",
                         output);
            return false;
        }
    }
    return true;
}

bool reporting_spares_directories(struct arena *arena, const char *output, char **words)
{
    const char *real = output ? path_real(arena, output) : NULL;
    for (; real && *words; words++) {
        if (path_is_dir(*words) && path_is_under(real, path_real(arena, *words)) &&
            !is_a_report(real)) {
            cli_complain(arena, "--output %s would overwrite a file in %s, which is an input",
                         output, *words);
            return false;
        }
    }
    return true;
}

FILE *reporting_open(struct arena *arena, const struct reporting *reporting, FILE *usual)
{
    FILE *stream = str_equal(reporting->output, "-") ? stdout
                   : reporting->output               ? fopen(reporting->output, "we")
                                                     : usual;
    if (!stream)
        cli_complain(arena, "%s: %s", reporting->output, strerror(errno));
    return stream;
}

int reporting_close(struct arena *arena, const struct reporting *reporting, FILE *stream,
                    int status)
{
    if (stream == stdout || (fflush(stream) == 0 && !ferror(stream)))
        return status;
    cli_complain(arena, "%s: %s", reporting->output ? reporting->output : "standard error",
                 strerror(errno));
    return EXIT_USAGE;
}

bool reporting_has_colour(const struct reporting *reporting, FILE *stream)
{
    return !reporting->markdown && isatty(fileno(stream)) &&
           !environment_get(environ, "NO_COLOR") &&
           !str_equal(environment_get(environ, "TERM"), "dumb");
}

int reporting_conclude(const struct reporting *reporting, const struct report *report, FILE *stream)
{
    struct arena *arena = report->arena;
    struct style style = {reporting_has_colour(reporting, stream), .verbose = reporting->verbose};
    if (reporting->json)
        json_print(arena, stream, output_json(report));
    else if (reporting->markdown)
        fputs(output_markdown(report, output_text(report, style),
                              style.verbose ? NULL
                                            : output_text(report, (struct style){.verbose = true})),
              stream);
    else
        fputs(output_text(report, style), stream);
    fflush(stream);
    bool is_on_screen = !reporting->json && isatty(fileno(stream)) && isatty(STDERR_FILENO);
    LIST_EACH_OF (const char, complaint,
                  is_on_screen ? (struct list){0} : report->facts->coverage.refused)
        cli_complain(arena, "%s", complaint);
    bool has_failed = report->verdict == VERDICT_FAULTY ||
                      (reporting->fails_on_warning && report_count(report, SEVERITY_WARNING));
    int status = report->facts->coverage.refused.count ? EXIT_USAGE
                 : has_failed                          ? EXIT_FOUND
                 : report->verdict == VERDICT_UNKNOWN  ? EXIT_UNKNOWN
                                                       : 0;
    return reporting_close(arena, reporting, stream, status);
}
