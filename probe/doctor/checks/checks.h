/* The checks. Each reads the facts, and adds findings to the report. table.c has their order. */
#pragma once

#include "doctor/facts/lookups.h"
#include "doctor/report.h"

/* Runs each check whose facts are at hand, and notes which those were. */
struct report *checks_run(struct facts *facts);

typedef void check(struct report *report);
check check_orphans, check_wheel_conflicts, check_overwritten, check_pins; /* mismatch.c */
check check_frameworks;
check check_requirements, check_conda_files, check_metadata; /* packages.c */
check check_bindings;
check check_messages;
check check_runfiles, check_leaks;
check check_lookups;
check check_hidden_copies, check_clashes, check_stacks; /* copies.c */
check check_compile_files;
check check_driver, check_driver_cached;
check check_calls, check_start;
check check_refusals, check_code;
check check_link_order, check_link_inputs, check_linker_scripts; /* link.c */
check check_toolkit, check_lacking_nvcc;
check check_driver_symbols;
check check_replaced, check_unread_files, check_preload, check_settings, check_probe; /* setup.c */

/* `needed` is true if something is known to have failed for want of a driver. */
struct finding *check_report_no_driver(struct report *report, bool needed);

/* The cause of the findings that one missing package leads to. */
const char *check_cause_of_absence(struct arena *arena, const struct install_env *env,
                                   const char *package);

/* The cause of an earlier finding whose fix replaces the build of the one package, or the files of
 * the other; or NULL. Either may be NULL. */
const char *check_cause_in_packages(const struct report *report, const struct distribution *user,
                                    const struct distribution *provider);
