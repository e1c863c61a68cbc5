#include "launch/enabling.h"

#include "base/file.h"
#include "base/handover.h"
#include "base/path.h"
#include "base/version.h"

#include <stdlib.h>

/* Lent, as base/handover.h tells: the name that ps shows, which exec would change. */
#define NAME_VARIABLE "_CUDARESOLVE_NAME"
#define LIBRARY_KEY "'library': b'"

enum {
    MAX_FILE_SIZE = 65536
};

/* Only the interpreter's own start may be repeated: not a program that embeds it, nor a later call
 * of site.main. The arguments and the environment are the kernel's, as Python has changed its own.
 * The planner puts the library in, as for any child. The lent name is still in the kernel's copy of
 * the environment afterwards, which ends any loop. */
static const char script[] =
    "def restart(library, planner):\n"
    " import os, sys\n"
    " def read(name):\n"
    "  with open('/proc/self/' + name, 'rb') as file: return file.read()\n"
    " frame = sys._getframe()\n"
    " while frame.f_back: frame = frame.f_back\n"
    " if not frame.f_code.co_filename.startswith('<frozen importlib'): return\n"
    " if os.path.basename(os.readlink('/proc/self/exe')).rstrip('0123456789.dmt') != 'python': "
    "return\n"
    " if not os.path.samefile('/proc/self/exe', sys.executable): return\n"
    " env = dict(e.split(b'=', 1) for e in read('environ').split(bytes(1)) if b'=' in e[1:])\n"
    " if b'" NAME_VARIABLE "' in env:\n"
    "  with open('/proc/self/comm', 'wb') as file: file.write(env[b'" NAME_VARIABLE "'])\n"
    "  return\n"
    " if b'/" LIBRARY_NAME "' in read('maps') or not os.path.exists(library): return\n"
    " if env.get(b'CUDARESOLVE_MODE', b'').lower() == b'off': return\n"
    " if b'LD_PRELOAD' not in env: env.update([b'" HANDOVER_LENT_PRELOAD "'.split(b'=')])\n"
    " env.update([b'" HANDOVER_PADDING "'.split(b'='), (b'" NAME_VARIABLE
    "', read('comm')[:-1])])\n"
    " env[b'" HANDOVER_PROGRAM "'] = os.fsencode(sys.executable)\n"
    " os.execve(planner, read('cmdline').split(bytes(1))[:-1], env)\n"
    "try: restart(library, planner)\n"
    "except (OSError, ValueError): pass\n";

const char *enabling_file(struct arena *arena, const char *site)
{
    return path_join(arena, site, "00_cudaresolve.pth");
}

bool enabling_is_on(struct arena *arena, const char *site)
{
    const char *text = file_read(arena, enabling_file(arena, site), MAX_FILE_SIZE).bytes;
    const char *at = text ? strstr(text, LIBRARY_KEY) : NULL;
    struct buf library = {.arena = arena};
    for (at = at ? at + strlen(LIBRARY_KEY) : ""; *at && *at != '\''; at++) {
        bool is_escape = str_after(at, "\\x") && at[2] && at[3];
        buf_printf(&library, "%c",
                   is_escape ? (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16) : *at);
        at += is_escape ? 3 : 0;
    }
    return path_exists(buf_finish(&library));
}

static void add_bytes_literal(struct buf *text, const char *path)
{
    for (const char *at = path; *at; at++)
        buf_printf(text, str_is_word(*at) || strchr("/.-", *at) ? "%c" : "\\x%02x",
                   (unsigned char)*at);
}

const char *enabling_text(struct arena *arena, const char *library, const char *planner)
{
    struct buf text = {.arena = arena};
    buf_add(&text, "# Starts Python again with " LIBRARY_NAME
                   " preloaded. 'cudaresolve disable' removes this file.\n"
                   "import sys; exec(\"");
    buf_add(&text, str_join(arena, str_split(arena, script, "\n"), "\\n", SIZE_MAX));
    buf_add(&text, "\", {" LIBRARY_KEY);
    add_bytes_literal(&text, library);
    buf_add(&text, "', 'planner': b'");
    add_bytes_literal(&text, planner);
    buf_add(&text, "'})\n");
    return buf_finish(&text);
}
