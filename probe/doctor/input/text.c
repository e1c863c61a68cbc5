/* Text that a user brings: its messages, its link commands, and the files that it names, where
 * those are on this machine. */
#include "doctor/facts/transcript.h"
#include "doctor/input/input.h"

#include <errno.h>

enum {
    MAX_FILES = 8
};

/* A pipe can be read only once, and the trial of a fix needs the text again. */
static const struct transcript *transcript_of(struct facts *facts, const char *path)
{
    struct arena *arena = facts->arena;
    struct transcript *transcript = table_get(&facts->texts, path);
    if (transcript)
        return transcript;
    const char *absolute = path_absolute(arena, path);
    FILE *stream = str_equal(path, "-") ? stdin : fopen(path, "re");
    transcript = ARENA_NEW(arena, struct transcript);
    *transcript = stream ? transcript_read(arena, stream, path,
                                           absolute ? build_log_dir_of(arena, absolute) : NULL)
                         : (struct transcript){.error = strerror(errno)};
    if (stream && stream != stdin)
        fclose(stream);
    table_put(arena, &facts->texts, path, transcript);
    return transcript;
}

/* What to examine for a part of a message: a program, a library, or the Python that has it. */
static const char *file_for(struct facts *facts, const struct message *message, const char *part)
{
    struct arena *arena = facts->arena;
    const char *path = strstr(message->row->pattern, "%-packages")
                           ? str_printf(arena, "%s-packages/", part)
                           : str_slice(arena, part, strcspn(part, ":"));
    const struct site *site =
        *path == '/' && strstr(path, "-packages/") ? site_holding(&facts->sites, path) : NULL;
    if (site && site->distributions.count && path_exists(path))
        return site->python && !str_after(site->python, "/usr/") ? site->python : site->dir;
    bool is_wanted =
        machine_file(facts->machine, path)->state == ELF_VALID || str_ends(path, "/libcudadevrt.a");
    return strchr(path, '/') && is_wanted && path_exists(path) ? path : NULL;
}

const char *input_text(struct facts *facts, const char *path)
{
    struct arena *arena = facts->arena;
    const struct transcript *transcript = transcript_of(facts, path);
    const char *title = str_equal(path, "-") ? "standard input" : path;
    struct list undefined = {0};
    struct list files = {0};
    struct list links = {0};
    size_t count = facts->messages.count;
    bool has_failed = false;
    if (transcript->error)
        return transcript->error;
    LIST_EACH (const struct message, message, transcript->messages) {
        const struct message_sense reading = messages_sense(arena, message);
        if (reading.meaning)
            list_add(arena, &facts->messages, message);
        has_failed |= message->row->form == FORM_FAILURE || message->row->form == FORM_REFERENCE ||
                      message->row->form == FORM_OPTION ||
                      message->row->kind == FINDING_LINKER_SCRIPT;
        if (message->row->form == FORM_REFERENCE)
            list_add(arena, &undefined, message->parts[0]);
        /* Of a version, the file that lacks it is not at fault. */
        for (size_t i = strstr(message->row->pattern, "required by") != NULL;
             i < MESSAGE_PARTS && files.count < MAX_FILES; i++)
            list_add_unique(arena, &files,
                            reading.meaning || message->row->form == FORM_CLUE
                                ? file_for(facts, message, message->parts[i])
                                : NULL);
    }
    /* In prose, an apostrophe opens no quotation. */
    LIST_EACH_OF (const struct link_line, link, build_log_links(&transcript->log))
        if (!link->error || transcript->lines == 1 || !strstr(link->error, "quotation"))
            list_add(arena, &links, link);
    bool has_links = input_links(facts, title, links, undefined);
    if (transcript->log.is_cut)
        facts_leave_unread(facts, title,
                           str_printf(arena, "only its first %zu link commands are read",
                                      transcript->log.lines.count));
    if (transcript->first_binary)
        facts_leave_unread(
            facts, title,
            str_printf(arena, "it has binary data, from line %zu", transcript->first_binary));
    bool has_messages = facts->messages.count > count;
    facts->tells_of_failure |= has_failed && (has_links || has_messages);
    /* No fix changes what a text says. */
    facts->messages.count = facts->sites.changes ? 0 : facts->messages.count;
    if (!has_messages)
        return has_links ? NULL
               : !transcript->lines
                   ? "it is empty"
                   : "it has no link command, and no message about CUDA that is known here. That "
                     "clears nothing: run the command under 'cudaresolve why'";
    facts_cover(facts, "the %zu line%s of %s", transcript->lines, transcript->lines == 1 ? "" : "s",
                title);
    size_t first = facts->trees.count;
    input_files(facts, files);
    for (size_t i = first; i < facts->trees.count; i++)
        ((struct node *)facts->trees.items[i])->is_from_text = true;
    if (!files.count)
        facts_skip(facts, "the files that the text is about, as it names none that is here");
    return NULL;
}
