#include "formats/errorline.h"

#include "formats/pattern.h"

#include <stdio.h>

/* These are squeezed, as formats/pattern.h has it. */
#define MARKS                                                                                      \
    "cmakeerror|error:|exception:|fatal:|panic:|panickedat|what():|:commandnotfound|:notfound|"    \
    ":nosuchfileordirectory|:permissiondenied|:assertion|checkfailed:|" OF_A_LINK
#define OF_A_LINK "undefinedreferenceto|multipledefinitionof"
#define PASSES_ON                                                                                  \
    "exitstatus|exitcode|exitedwith|exited-with|returncode|subprocess|childfailed|failedbuilding|" \
    "failedtobuild|couldnotbuild|errorbuilding|errorcompiling|seeabove|rootcause|"                 \
    "failed-wheel-build|generation-failed|terminatedwiththefollowing|caught|ignoredin|"            \
    "backendcompilerfailed|followingexception:|cannotexecutesetup.py|fatalpythonerror:buserror"
#define ABOUT_GPU                                                                                  \
    "cuda|gpu|nvidia|nccl|nvml|dnn|blas|cufft|cusolver|cusparse|nvrtc|ptx|device|driver|"          \
    "accelerator|backend|triton|tensorrt|executionprovider|nvcc|nooperatorfound|_opnamespace|"     \
    "notimplementedforhalf|findanengine"
#define OWN "keyerror|syntaxerror|indentationerror|zerodivisionerror|recursionerror"
#define OWN_ON_GPU                                                                                 \
    "sizemismatch|cannotbemultiplied|mustmatchthesize|onthesamedevice|isinvalidforinputofsize|"    \
    "devicetypetensortonumpy|objecthasnoattributecuda|tohavethesamedtype|expectedscalartype|"      \
    "haveadeterministicimplementation"
/* DeepSpeed tries to link cuFile as it is imported, and does without. */
#define TEST_LINKS "*libcufile.so:undefinedreference*"
#define FILES_FOR_GPU "nvcc|ptxas|.so|/dev/|libdevice|cubin|.cu|cache"

/* For a line such as "KeyError: 'x'", what follows the name; "" if nothing does. Otherwise NULL. */
static const char *message_of_exception(const char *line)
{
    const char *end = line;
    while (str_is_word(*end) || *end == '.')
        end++;
    bool is_name = (end - line > 5 && str_after(end - 5, "Error")) ||
                   (end - line >= 9 && str_after(end - 9, "Exception"));
    return is_name && (!*end || *end == ':') ? end + strspn(end, ": ") : NULL;
}

/* These end a program with no message: a shell's, Python's, and pytest's. */
static bool is_bare_end(const char *line)
{
    return strchr("Kka", *line) && str_glob_any("Killed killed?* KeyboardInterrupt assert?*", line);
}

/* Most lines have none of these, and that is quick to see. */
static bool may_be_error(const char *line)
{
    const char *colon = strchr(line, ':');
    while (colon && (colon[1] == ':' || str_is_digit(colon[1])))
        colon = strchr(colon + 2, ':');
    return colon || is_bare_end(line) || str_ends(line, "Error") || str_ends(line, "Exception");
}

void error_line_add(struct error_line *last, const char *line, size_t number)
{
    char plain[ERROR_LINE_SIZE];
    if (strstr(line, "device_count()") || strstr(line, "devices(") || strstr(line, "devices[") ||
        strstr(line, "gpus["))
        last->last_query = number;
    /* CMake, and some exceptions, have their message on the next line. */
    if (last->kind && number == last->number + 1 &&
        (str_glob("CMake Error*:", last->text) || str_ends(last->text, "Error: "))) {
        size_t length = strlen(last->text);
        snprintf(last->text + length, sizeof last->text - length, "%s%s",
                 str_ends(last->text, " ") ? "" : " ", line);
    }
    if (!may_be_error(line))
        return;
    pattern_squeeze(plain, line, strnlen(line, sizeof plain - 1));
    const char *message = message_of_exception(line);
    bool is_bare = message && !*message;
    bool is_fatal = str_glob("F[0-9][0-9][0-9][0-9] *", line); /* as glog marks it */
    if ((!is_bare && !is_fatal && !is_bare_end(line) && !pattern_has_phrase(plain, MARKS)) ||
        pattern_has_phrase(plain, PASSES_ON) ||
        str_glob_any("except* raise* frame#* *warning:* *lasterror: " TEST_LINKS, plain))
        return;
    bool is_compilers = str_glob_any("ptxaserror:entryfunction* *.[ch]*[0-9]:error:* "
                                     "*.[ch]*[0-9]):error:* *.[ch]*[0-9]:fatalerror:*",
                                     plain) &&
                        !pattern_has_phrase(plain, "]|cudaerror:");
    if (is_compilers && last->is_compilers)
        return;
    bool follows_query = last->last_query && number - last->last_query <= 2;
    /* The path of a file that is not there may have any word in it. */
    bool is_of_data =
        str_after(plain, "filenotfounderror") && !pattern_has_phrase(plain, FILES_FOR_GPU);
    bool is_of_gpu = is_bare || follows_query ||
                     (!is_compilers && !is_of_data &&
                      !pattern_has_phrase(plain, OF_A_LINK "|cannotimportname") &&
                      pattern_has_phrase(plain, ABOUT_GPU));
    enum error_kind kind = pattern_has_phrase(plain, OWN_ON_GPU) ? ERROR_LINE_OWN
                           : is_of_gpu                           ? ERROR_LINE_ABOUT_GPU
                           : pattern_has_phrase(plain, OWN)      ? ERROR_LINE_OWN
                                                                 : ERROR_LINE_OTHER;
    *last = (struct error_line){kind, number, is_compilers, .is_exception = message != NULL};
    memcpy(last->text, line, strnlen(line, sizeof last->text - 1));
}
