/* Text that a user brings: its messages, its link commands, and the files that it names, where
 * those are on this machine. */
#include "doctor/text/text.h"
#include "doctor/inputs.h"
#include "doctor/loading/loading.h"
#include "doctor/python/python.h"
#include "formats/content.h"
#include "formats/transcript.h"
#include "system/door.h"
#include "system/tool.h"

#include <errno.h>

enum {
    MAX_FILES = 8
};

static const struct transcript *transcript_of(struct facts *facts, const char *path)
{
    struct arena *arena = facts->arena;
    struct transcript *transcript = table_get(&facts->text->transcripts, path);
    if (transcript)
        return transcript;
    const char *absolute = path_absolute(arena, path);
    FILE *stream = door_stream(path);
    transcript = ARENA_NEW(arena, struct transcript);
    *transcript = stream ? transcript_read(arena, stream, path,
                                           absolute ? build_log_dir_of(arena, absolute) : NULL)
                         : (struct transcript){.error = strerror(errno)};
    if (stream && stream != stdin)
        fclose(stream);
    table_put(arena, &facts->text->transcripts, path, transcript);
    return transcript;
}

/* What to examine for a part of a message: a program, a library, or the Python that has it. */
static const char *file_for(struct facts *facts, const struct message *message, const char *part)
{
    struct arena *arena = facts->arena;
    const char *path = message->row->form == FORM_SITE ? str_printf(arena, "%s-packages/", part)
                                                       : str_slice(arena, part, strcspn(part, ":"));
    const struct site *site =
        *path == '/' && strstr(path, "-packages/") ? site_holding(facts, path) : NULL;
    if (site && site->distributions.count && path_exists(path))
        return site->python && !str_after(site->python, "/usr/") ? site->python : site->dir;
    bool is_wanted =
        facts_file(facts, path)->state == ELF_VALID || str_ends(path, "/libcudadevrt.a");
    return strchr(path, '/') && is_wanted && path_exists(path) ? path : NULL;
}

const char *input_text(struct facts *facts, const char *path)
{
    struct arena *arena = facts->arena;
    if (content_names_source_code(path))
        return "it is source code; name what is built from it, or run it under 'cudaresolve why'";
    const struct transcript *transcript = transcript_of(facts, path);
    const char *title = str_equal(path, "-") ? "standard input" : path;
    struct list undefined = {0};
    struct list files = {0};
    struct list links = {0};
    size_t count = facts->text->messages.count;
    bool has_failed = false;
    if (transcript->error)
        return transcript->error;
    facts->text->count++;
    LIST_EACH (struct message, message, transcript->messages) {
        message->source = title;
        const struct message_sense reading = messages_sense(arena, message);
        if (reading.meaning)
            list_add(arena, &facts->text->messages, message);
        has_failed |= message->row->form == FORM_FAILURE ||
                      (messages_is_linkers(message->row) && message->row->form != FORM_DEPENDENCY);
        if (message->row->form == FORM_SYMBOL)
            table_put(arena, &facts->text->symbols, message->parts[1],
                      tool_demangle(arena, message->parts[1], facts->environment->search));
        if (message->row->form == FORM_REFERENCE)
            list_add(arena, &undefined, message->parts[0]);
        for (size_t i = message->row->form == FORM_VERSION;
             i < MESSAGE_PARTS && files.count < MAX_FILES; i++)
            list_add_unique(arena, &files,
                            reading.meaning || message->row->form >= FORM_CLUE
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
    bool has_messages = facts->text->messages.count > count;
    facts->text->tells_of_failure |= has_failed && (has_links || has_messages);
    if (!has_messages)
        return has_links ? NULL
               : !transcript->lines
                   ? "it is empty"
                   : "it has no link command, and no message about CUDA that is known here. That "
                     "does not mean that all is well: run the command under 'cudaresolve why'";
    facts_cover(facts, "the %s of %s", str_counted(arena, transcript->lines, "line"), title);
    size_t first = facts->loading->trees.count;
    input_files(facts, files);
    for (size_t i = first; i < facts->loading->trees.count; i++)
        ((struct node *)facts->loading->trees.items[i])->is_from_text = true;
    if (!files.count)
        facts_skip(facts, "the files that the text is about, as it names none that is here");
    return NULL;
}
