"""Many libraries in many directories, and the count of a command's path system calls."""

import re
import shutil

from harness import tool

OPENER = """#include <dlfcn.h>
#include <stdio.h>
int main(void) {
    char name[32];
    for (int i = 0; i < %d; i++) {
        sprintf(name, "libp%%04d.so", i);
        if (!dlopen(name, RTLD_NOW)) return 1;
    }
}"""


def lay_out(case, count, base="modules"):
    """Returns LD_LIBRARY_PATH, a program that is linked against all, and one that opens them."""
    model = case.lib(f"{base}/libp9999.so", bare=True).read_bytes()
    files = [
        case.write(f"{base}/{i}/libp{i:04}.so", model.replace(b"libp9999", b"libp%04d" % i))
        for i in range(count)
    ]
    linked, opens = case.at(f"{base}-app/bin/linked"), case.at(f"{base}-app/bin/opens")
    cc = shutil.which("cc"), "-xc", "-", "-xnone", "-ldl"
    case.ok(*cc, "-Wl,--no-as-needed", *files, "-o", linked, input="int main(void) {}")
    case.ok(*cc, "-o", opens, input=OPENER % count)
    return ":".join(str(file.parent) for file in files), linked, opens


def path_calls(case, *command, **env):
    """The variables go to the command alone."""
    settings = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
    trace = "-f", "-o", case.at("calls"), "-e", "trace=%file,getdents64"
    case.ok(tool("strace"), *trace, *settings, *command, timeout=600)
    return len(re.findall(r"^\d+ +\w+\(", case.at("calls").read_text(errors="replace"), re.M))
