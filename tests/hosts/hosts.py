"""The hosts. A new one is a row of HOSTS."""

import functools
import os
import platform
import re
import sys
import tempfile
from dataclasses import dataclass
from typing import Callable

from harness import FIXTURES, SCRATCH, must, tool, unavailable
from sandboxes import sandbox

JAVA = """class Main { public static void main(String[] names) throws Exception {
    System.load(names[0]);
    new ProcessBuilder("/bin/echo", "child").inheritIO().start().waitFor();
} }"""

GO = """package main
// #include <dlfcn.h>
// int linked(void);
// static int call(char *name) {
//     void *handle = dlopen(name, RTLD_NOW);
//     return handle ? ((int (*)(void))dlsym(handle, "value"))() : 0;
// }
import "C"
import ("fmt"; "os"; "os/exec")
func main() {
    done := make(chan C.int)
    for _, name := range os.Args[1:] {
        go func() { done <- C.call(C.CString(name)) }()
        value := <-done
        if value == 0 { os.Exit(3) }
        fmt.Println("opened", value, C.linked())
    }
    out, _ := exec.Command("/bin/echo", "child").Output()
    fmt.Print(string(out))
}"""

PYTHON = """import ctypes, subprocess, sys
for name in sys.argv[1:]: print("opened", ctypes.CDLL(name).value(), flush=True)
subprocess.run(["/bin/echo", "child"], env={})"""


def scratch(name, text=None):
    path = os.path.join(tempfile.mkdtemp(dir=SCRATCH.name), name)
    if text:
        with open(path, "w") as file:
            file.write(text)
    return path


def system_library(name):
    path = f"/usr/lib/{platform.machine()}-linux-gnu/{name}"
    return path if os.path.exists(path) else unavailable(f"{name} is not installed")


def in_c(compiler="gcc", *flags):
    @functools.cache
    def build(linked):
        program = scratch("worker")
        source = FIXTURES / "worker.c"
        must(tool(compiler), "-g", *flags, source, linked, "-ldl", "-lpthread", "-o", program)
        return [program]

    return build


@functools.cache
def in_go(linked):
    program = scratch("worker")
    env = {"HOME": SCRATCH.name, **os.environ, "CGO_LDFLAGS": f"{linked} -ldl"}
    must(tool("go"), "build", "-o", program, scratch("main.go", GO), env=env)
    return [program]


@functools.cache
def in_java(_linked):
    source = scratch("Main.java", JAVA)
    must(tool("javac"), source)
    return [tool("java"), "-Xshare:auto", "-cp", os.path.dirname(source), "Main"]


def preloads(name, **env):
    return lambda case: {"LD_PRELOAD": system_library(name), **env}


def runtime_of(compiler, name, **env):
    return lambda case: {
        "LD_PRELOAD": must(tool(compiler), f"-print-file-name={name}").strip(),
        **env,
    }


def audited(case):
    """The module supplies a library of which a repair would find another copy."""
    real = case.lib("real.so", "libnvJitLink.so.12", source="int jit(void) { return 1; }")
    case.lib("opened/libnvJitLink.so.12", source="int jit(void) { return 2; }")
    source = "int jit(void); int extra(void) { return 100 * jit(); }"
    case.lib("extra.so", needs=[real], source=source)
    flags = '-DNAME="libnvJitLink"', '-DTARGET="$ORIGIN/real.so"'
    must("cc", "-shared", "-fPIC", *flags, FIXTURES / "auditor.c", "-o", case.at("auditor.so"))
    return {"LD_AUDIT": case.at("auditor.so")}


def debugger(case):
    commands = "set breakpoint pending on", "break work", "break Py_RunMain", "run", "continue"
    return [tool("gdb"), "-q", "-nx", "-batch", *(f"-ex={c}" for c in commands), "--args"]


def stops_and_output(case, done):
    pattern = r"hit Breakpoint \d|^Breakpoint \d,|^(?:linked|opened|plugin|child).*|exited \w+"
    return re.findall(pattern, done.stdout, re.M)


def output_and_profiles(case, done):
    profiles = {path.name: path.stat().st_size > 0 for path in case.root.glob("profile*")}
    for name in profiles:
        case.at(name).unlink()
    return done.stdout, profiles.get("profile")


def output(case, done):
    return done.stdout, done.stderr


def no_words(case):
    return []


def no_variables(case):
    return {}


@dataclass
class Host:
    name: str
    program: Callable = in_c()  # given the library to link against
    wrapper: Callable = no_words  # the words ahead of the program
    env: Callable = no_variables  # for the program alone
    observe: Callable = output
    around: Callable = no_words  # the words ahead of the way in
    hides: str = ""  # a way in whose program it starts behind the hooks' back
    restarts: bool = True  # an enabled Python can start itself again under it

    @property
    def takes_python(self):
        """False for a host that is nothing but its program."""
        is_bare = (self.wrapper, self.env) == (no_words, no_variables)
        return self.name == "python" or (self.restarts and not is_bare)


NO_LEAKS = {"ASAN_OPTIONS": "detect_leaks=0"}
OWN_OPTIONS = 'const char *__asan_default_options(void) { return "protect_shadow_gap=0"; }'
VALGRIND = "-q", "--tool=none", "--trace-children=yes"
RARE_CALLS = "getxattr", "ptrace", "mount", "socket", "statx", "execveat"

HOSTS = [
    *(
        Host(f"{name}_{compiler}", in_c(compiler, f"-fsanitize={name}"))
        for name in ("address", "thread", "undefined", "leak")
        for compiler in ("gcc", "clang")
    ),
    Host("memory_clang", in_c("clang", "-fsanitize=memory")),
    Host("address_own_options", in_c("gcc", "-fsanitize=address", scratch("o.c", OWN_OPTIONS))),
    Host("address_preloaded", env=runtime_of("gcc", "libasan.so", **NO_LEAKS)),
    Host("thread_preloaded", env=runtime_of("gcc", "libtsan.so")),
    Host("undefined_preloaded", env=runtime_of("gcc", "libubsan.so")),
    Host("jemalloc", env=preloads("libjemalloc.so.2")),
    Host(
        "tcmalloc_with_profiler",
        env=preloads(
            "libtcmalloc_and_profiler.so.4", CPUPROFILE="profile", CPUPROFILE_FREQUENCY=4000
        ),
        observe=output_and_profiles,
    ),
    Host("fakeroot", wrapper=lambda case: [tool("fakeroot")]),
    Host(
        "fakechroot",
        wrapper=lambda case: [
            tool("fakechroot"),
            "--lib",
            system_library("fakechroot/libfakechroot.so"),
        ],
    ),
    Host(
        "bear",
        wrapper=lambda case: ["env"],
        around=lambda case: [tool("bear"), "--"],
        hides="child_of_run",
    ),
    Host("valgrind", wrapper=lambda case: [tool("valgrind"), *VALGRIND, "env"], restarts=False),
    Host("gdb_pie", in_c("gcc", "-pie", "-fPIE"), debugger, observe=stops_and_output),
    Host("gdb_not_pie", in_c("gcc", "-no-pie"), debugger, observe=stops_and_output),
    Host("seccomp", wrapper=lambda case: sandbox(case, kills=RARE_CALLS)),
    Host("auditor", env=audited),
    Host("go", in_go),
    Host("java", in_java),
    Host("python", lambda linked: [sys.executable, "-c", PYTHON]),
]
