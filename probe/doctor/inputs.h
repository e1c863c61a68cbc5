/* The doctor's inputs. Each function reads one kind into the facts, and judges nothing. */
#pragma once

#include "doctor/build/build.h"
#include "formats/content.h"
#include "formats/journal.h"
#include "formats/linkline.h"

/* Files and directories, whatever they hold, and the names of commands and libraries. */
void input_files(struct facts *facts, struct list words);
enum content input_content_of(struct facts *facts, const char *path);

void input_directory(struct facts *facts, const char *dir);

/* The same without the texts of a directory that has no program. */
void input_programs_in(struct facts *facts, const char *dir);

/* For where an interpreter imports from: also without the other environments that lie below. */
void input_imports_from(struct facts *facts, const char *dir);

/* An environment, and what else an interpreter imports from. One of the two may be NULL; with no
 * interpreter, the environment's own is taken. */
void input_imports_of(struct facts *facts, const char *python, const char *prefix);

/* What any program that is started in the environment would get. */
void input_environment(struct facts *facts);

/* Any text; "-" is standard input. Returns why nothing came of it, or NULL. */
const char *input_text(struct facts *facts, const char *path);

/* What the command has printed. */
void input_output(struct facts *facts, const char *output);

/* `links` holds struct link_line, and `undefined` what a linker said of them. False if there are
 * none. */
bool input_links(struct facts *facts, const char *source, struct list links, struct list undefined);

/* The value of --link-line, which may also be the name of such a file. */
void input_link_line(struct facts *facts, const char *line);

/* `link` is the command that has the script, or NULL. */
void input_linker_script(struct facts *facts, const char *path, const struct link_line *link,
                         enum source source);

/* Runs the nvcc on PATH. `dirs` come ahead of its own when it looks for libcudadevrt.a; or else
 * `archive` is that file. */
void input_nvcc(struct facts *facts, struct list dirs, const char *archive);

/* The same for the nvcc that a command ran. */
void input_nvcc_use(struct facts *facts, struct nvcc_use use);

/* Finds such uses among the struct started_program of the command. */
void input_builds(struct facts *facts, struct list started);

/* What a live process has mapped. */
void input_pid(struct facts *facts, const char *number);

/* What programs really did. */
void input_journal(struct facts *facts, const struct journal *journal);

/* What the processes in other facts did, as they would do it with these facts' changes. */
void input_rerun(struct facts *facts, const struct facts *before);

/* Runs cudaresolve-probe. */
void input_probe(struct facts *facts);

/* Has the probe list the GPUs, if the machine has any, and a driver. */
void input_gpus(struct facts *facts);

/* Has the probe run a kernel, with the driver and the variables that the command had. */
void input_kernel_trial(struct facts *facts);
