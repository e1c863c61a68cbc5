#include "log/words.h"

#include "cuda/driver.h"

enum {
    SYMBOLS_SHOWN = 3,
    RIVALS_SHOWN = 4
};

const char *words_elf_problem(const struct elf_file *file)
{
    static const char words[][48] = {
        [ELF_NOT_A_LIBRARY] = "it is not a shared library",
        [ELF_EMPTY] = "it is empty",
        [ELF_NO_MAGIC] = "it is not an ELF file",
        [ELF_TRUNCATED] = "it is truncated",
        [ELF_OTHER_CLASS] = "it is not a 64-bit file",
        [ELF_OTHER_MACHINE] = "it is built for another machine than " ELF_HOST_NAME,
        [ELF_BAD_HEADER] = "its ELF header is invalid",
        [ELF_BAD_DYNAMIC] = "its dynamic section is invalid",
    };
    return file->problem == ELF_UNREADABLE ? file_error_text(file->error) : words[file->problem];
}

bool words_debut(struct buf *text, const char *before, const char *symbol)
{
    const struct driver_debut *debut = driver_debut_of(symbol);
    if (debut)
        buf_printf(text, "%s%s first appears in CUDA %s, driver %s", before, symbol, debut->cuda,
                   debut->driver);
    return debut != NULL;
}

static void add_lacking(struct buf *text, const struct reason *reason)
{
    struct list symbols = reason->symbols;
    for (size_t i = 0; i < symbols.count && i < SYMBOLS_SHOWN; i++)
        buf_printf(text, "%s%s", i ? ", " : "it lacks ", (const char *)symbols.items[i]);
    if (symbols.count > SYMBOLS_SHOWN)
        buf_printf(text, " and %zu more", symbols.count - SYMBOLS_SHOWN);
    buf_printf(text, ", which %s needs", path_base(reason->other));
    if (!words_debut(text, "; ", symbols.items[0]) && reason->wanted.count)
        buf_printf(text, "; that takes release %s or later", reason->wanted.text);
}

/* For the reasons that have no facts to tell. */
static const char fixed_words[][80] = {
    [REASON_NOT_FOUND] = "the loader does not find it",
    [REASON_LINKER_SCRIPT] = "it is a linker script",
    [REASON_STUB] = "it is a stub, good only for linking",
    [REASON_NOT_WSLS] = "it is for Linux's kernel module, which WSL does not have",
    [REASON_PLANTED] = "another user put it in a directory that anyone can write to",
    [REASON_OUTSIDE_RUNFILES] = "it is outside the runfiles, and CUDARESOLVE_SCOPE is runfiles",
    [REASON_NEEDS_ALIAS] = "its SONAME is not the name that is needed",
    [REASON_NO_SCRATCH_FILE] =
        "that takes memfd and /proc, or a writable /dev/shm, /tmp or /var/tmp",
    [REASON_OWN_FALLBACK] = "torch loads its wheels by itself once this has failed",
    [REASON_NOT_VENDORED] = "it is not the vendored copy that is asked for",
    [REASON_RELEASE_UNKNOWN] = "nothing shows that it is of the right release",
    [REASON_OWN_MAJOR] = "the program has another major of this library, and may ask for that next",
    [REASON_NOT_THE_MODULES] = "it is not the kernel module's version",
    [REASON_TIE] = "another release fits equally",
    [REASON_NO_TARGET] = "it leads nowhere in this process",
};

void words_reason(struct buf *text, const struct reason *reason)
{
    const char *has = reason->has.count ? reason->has.text : "unknown";
    const char *wanted = reason->wanted.text;
    const char *other = reason->other ? path_base(reason->other) : "unset";
    switch (reason->code) {
    case REASON_UNLOADABLE:
        buf_add(text, words_elf_problem(reason->file));
        break;
    case REASON_OPENER_RELEASE:
        buf_printf(text, "it is release %s, and NVRTC needs exactly %s", has, wanted);
        break;
    case REASON_KERNEL_MODULE:
        buf_printf(text, "it is driver %s, and the kernel module is %s", has, wanted);
        break;
    case REASON_NOT_COMPATIBLE:
        buf_printf(text, "it is driver %s, which cannot serve the kernel module %s%s%s", has,
                   wanted, reason->other ? " on a " : "", reason->other ? reason->other : "");
        break;
    case REASON_DRIVER_TOO_OLD:
        buf_printf(text, "it is driver %s, and %s, of CUDA %d, needs %s or later", has, other,
                   reason->major, wanted);
        break;
    case REASON_FAMILY_RELEASE:
        buf_printf(text, "it is release %s, and %s is %s", has, other, wanted);
        break;
    case REASON_FAMILY_BUILD:
        buf_printf(text, "it is from another release than %s", other);
        break;
    case REASON_SYMBOLS:
        add_lacking(text, reason);
        break;
    case REASON_WOULD_NOT_START:
        buf_printf(text, "the program would not start with it: %s", reason->other);
        break;
    case REASON_OTHER_LIBRARY:
        buf_printf(text, "it is %s, a different library", other);
        break;
    case REASON_VERSION:
        buf_printf(text, "it is version %s, not %s", has, wanted);
        break;
    case REASON_SECOND_MAJOR:
        buf_printf(text, "it would be a second CUDA major: the process has CUDA %d, in %s",
                   reason->major, other);
        break;
    case REASON_REQUESTER_MAJOR:
        buf_printf(text, "it is not for CUDA %d, as %s is", reason->major, other);
        break;
    case REASON_ALREADY_LOADED:
        buf_printf(text, "%s is already loaded", reason->other);
        break;
    default:
        buf_add(text, fixed_words[reason->code]);
        break;
    }
}

void words_via(struct buf *text, const struct loader_choice *found)
{
    static const char words[][20] = {
        [VIA_LOADED] = "already loaded",
        [VIA_UNKNOWN] = "left to glibc",
        [VIA_PROGRAM] = "the program itself",
        [VIA_START] = "loaded at start-up",
        [VIA_PRELOAD] = "preloaded",
        [VIA_PATH] = "named by path",
        [VIA_RPATH] = "RPATH",
        [VIA_LIBRARY_PATH] = "LD_LIBRARY_PATH",
        [VIA_RUNPATH] = "RUNPATH",
        [VIA_CACHE] = "ld.so.cache",
        [VIA_DEFAULT] = "default directory",
        [VIA_LOCK] = "the lock",
    };
    const char *dir = found->dir && *found->dir ? found->dir : "\"\" (the working directory)";
    bool is_brief = found->is_brief && found->dir && *found->dir == '/';
    bool is_run_path = found->via == VIA_RPATH || found->via == VIA_RUNPATH;
    if (is_run_path && !found->owner)
        buf_add(text, "its ");
    if (found->via == VIA_DEFAULT && is_brief)
        buf_add(text, "a ");
    buf_add(text, words[found->via]);
    if (!is_brief && (is_run_path || found->via == VIA_LIBRARY_PATH || found->via == VIA_DEFAULT))
        buf_printf(text, found->via == VIA_DEFAULT ? " %s" : " entry %s", dir);
    if (is_run_path && found->owner)
        buf_printf(text, " of %s", path_base(found->owner));
}

static void add_miss(struct buf *text, const char *name, const struct elf_file *skipped)
{
    if (skipped)
        buf_printf(text, "the loader passes over %s, as %s", skipped->path,
                   words_elf_problem(skipped));
    else
        buf_add(text, strchr(name, '/') ? "there is no such file"
                                        : "it is not on the loader's search path");
}

static void add_fault(struct buf *text, const struct decision *decision)
{
    const struct reason *fault = decision->fault;
    const struct loader_choice *found = &decision->found;
    if (fault->code == REASON_NOT_FOUND) {
        add_miss(text, decision->name, fault->file);
        return;
    }
    if (found->via == VIA_LOADED) {
        buf_printf(text, "%s is %s%s%s, but ", found->file.path,
                   found->resident ? "already loaded" : "loaded first", found->owner ? " for " : "",
                   found->owner ? found->owner : "");
    } else if (found->via == VIA_START) {
        buf_printf(text, "%s came with the program, but ", found->file.path);
    } else {
        if (found->via == VIA_PATH)
            buf_add(text, "the caller");
        else
            words_via(text, found);
        buf_printf(text, " offers %s, but ", found->file.path);
    }
    words_reason(text, fault);
}

/* Starts a clause of the sentence that began at `start`. */
static struct buf *clause(struct buf *text, size_t start)
{
    buf_add(text, text->length > start ? "; " : "");
    return text;
}

static void add_rivals(struct buf *text, struct list rejected)
{
    size_t count = 0;
    LIST_EACH (const struct rejection, rival, rejected)
        if (rival->reason->code == REASON_TIE && count++ < RIVALS_SHOWN)
            buf_printf(text, "%s%s (%s)", count > 1 ? " and " : "", rival->path,
                       rival->reason->has.count ? rival->reason->has.text : "release unknown");
    if (count > RIVALS_SHOWN)
        buf_printf(text, " and %zu more", count - RIVALS_SHOWN);
    buf_add(text, " fit equally; choose with CUDARESOLVE_PATH or a rule");
}

static void add_no_copy(struct buf *text, const struct decision *decision)
{
    const struct rejection *nearest = NULL;
    LIST_EACH (const struct rejection, rejection, decision->answer.rejected)
        if ((!nearest || rejection->reason->code == REASON_OUTSIDE_RUNFILES) &&
            !str_equal(rejection->path, decision->found.file.path))
            nearest = rejection;
    if (nearest) {
        buf_printf(text, "no other copy fits (%s: ", nearest->path);
        words_reason(text, nearest->reason);
    }
    buf_add(text, nearest ? ")" : "no other copy was found");
    if (decision->private_release.count && !decision->answer.undeclared)
        buf_printf(text, "; install the builtins of NVRTC %s", decision->private_release.text);
}

static void add_basis(struct buf *text, const struct decision *decision)
{
    static const char words[][44] = {
        [BASIS_NOLOAD] = "RTLD_NOLOAD",
        [BASIS_LOCK] = "the lock is strict",
        [BASIS_LINKER_SCRIPT] = "this is the library that it names",
        [BASIS_RUN_TIME_NAME] = "this is the driver under its run-time name",
    };
    const struct answer *answer = &decision->answer;
    if (answer->basis == BASIS_RULE)
        buf_printf(text, "%sby the rule at %s", decision_changes(decision) ? "" : "left alone ",
                   decision->rule);
    else if (answer->basis == BASIS_PLACE)
        buf_printf(text, "found %s%s%s", answer->place, answer->subject ? " " : "",
                   answer->subject ? answer->subject : "");
    else if (answer->basis == BASIS_NO_COPY)
        add_no_copy(text, decision);
    else if (answer->basis == BASIS_TIE)
        add_rivals(text, answer->rejected);
    else
        buf_add(text, words[answer->basis]);
}

static void add_withdrawal(struct buf *text, const char *path, const struct outcome *outcome)
{
    const struct decision *obstacle = outcome->obstacle;
    buf_printf(text, "%s is not loaded, as ", path);
    if (reason_is(outcome->veto, REASON_SECOND_MAJOR))
        buf_printf(text, "the load would have a second CUDA major: %d, beside the %d of %s",
                   outcome->veto->has.part[0], outcome->veto->major,
                   path_base(outcome->veto->other));
    else if (outcome->veto)
        words_reason(text, outcome->veto);
    else if (obstacle)
        buf_printf(text, "%s needs %s, which cannot be loaded", path_base(obstacle->caller),
                   obstacle->name);
    else
        buf_add(text, "the load cannot succeed");
}

void words_decision(struct buf *text, const struct decision *decision,
                    const struct outcome *outcome)
{
    const struct answer *answer = &decision->answer;
    size_t start = text->length;
    if (outcome->result == RESULT_FAILED && answer->action == ACTION_REDIRECT) {
        buf_printf(text, "the repair is given up, as the load failed: %s", outcome->error);
        return;
    }
    if (decision->skipped_rule) {
        buf_printf(text, "the rule at %s is skipped: %s: ", decision->rule,
                   decision->skipped_rule->path);
        words_reason(text, decision->skipped_rule->reason);
    }
    if (decision->fault)
        add_fault(clause(text, start), decision);
    if (answer->basis && !(outcome->result == RESULT_TOO_LATE && answer->basis == BASIS_PLACE))
        add_basis(clause(text, start), decision);
    if (answer->undeclared)
        buf_printf(clause(text, start), "%sadd %s to the target's data",
                   answer->file.path
                       ? "that is outside the runfiles, so a deployed copy will lack it: "
                       : "",
                   path_base(answer->file.path ? answer->file.path : decision->name));
    if (answer->action == ACTION_BLOCK && answer->basis != BASIS_RULE &&
        answer->basis != BASIS_LOCK)
        buf_add(clause(text, start), "its family works without it");
    if (outcome->result == RESULT_WITHDRAWN)
        add_withdrawal(clause(text, start), answer->file.path, outcome);
    if (outcome->result == RESULT_TOO_LATE && answer->file.path)
        buf_printf(clause(text, start), "to get %s, start the program with 'cudaresolve run'",
                   answer->file.path);
}
