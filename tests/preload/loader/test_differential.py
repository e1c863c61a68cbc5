"""A program that worked must work the same: each behaviour runs with and without the preload."""

import os
import shutil
import sys

from harness import CC, LIBRARY, NATIVE, IsolatedCase, fixture, must, tool

NOLOAD, GLOBAL, DEEPBIND = os.RTLD_NOW | os.RTLD_NOLOAD, os.RTLD_NOW | os.RTLD_GLOBAL, os.RTLD_NOW | os.RTLD_DEEPBIND
MALLOC = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
void *malloc(size_t size) {
    static void *(*real)(size_t);
    if (!real) real = dlsym(RTLD_NEXT, "malloc");
    return real(size);
}"""


def value(number):
    return f"int value(void) {{ return {number}; }}\n"


def chained(number):
    return ("#define _GNU_SOURCE\n#include <dlfcn.h>\n"
            f'int value(void) {{ int (*next)(void) = dlsym(RTLD_NEXT, "value"); return next() * 10 + {number}; }}')


class Behaviours:
    NAME = None

    def outcome(self, command, preloads, env):
        done = self.run_(*command, env={**env, "LD_PRELOAD": ":".join(map(str, preloads))}, target=True)
        return done.returncode, done.stdout, done.stderr

    def same(self, expected, *command, others=(), **env):
        """`expected` shows that the behaviour is really there without the preload."""
        plain = self.outcome(command, others, env)
        self.assertIn(str(expected), plain[1], plain)
        for level in ({}, {"CUDARESOLVE_LOG": "all", "CUDARESOLVE_LOG_FILE": self.at("log")}):
            for place in range(len(others) + 1):
                preloads = [*others[:place], LIBRARY, *others[place:]]
                self.assertEqual(self.outcome(command, preloads, {**env, **level}), plain, (level, preloads))
        return plain

    def wrapper_differs(self, *command):
        wrapper = self.lib("wrapper.so", source=fixture("wrapper.c"), bare=True)
        self.assertNotEqual(self.outcome(command, [wrapper], {}), self.outcome(command, [], {}))

    def copy(self, directory, **options):
        return self.lib(f"{directory}/{self.NAME}", **options)

    def special(self, scenario, expected, **options):
        self.copy("x", **options)
        self.same(expected, self.host(main="special.c", runpath=self.root / "x"), scenario, self.NAME)

    def test_runpath(self):
        wanted = self.copy("x")
        command = self.host(), "open", self.lib("caller.so", runpath="$ORIGIN/x"), "ask", self.NAME
        self.same(wanted, *command)
        self.wrapper_differs(*command)

    def test_rpath_of_caller_parent_and_program(self):
        for owner in ("program", "parent", "caller"):
            wanted = self.copy(owner)
            caller = self.lib("l/caller.so", rpath=self.root / "caller")
            parent = self.lib("l/parent.so", needs=[caller], rpath=f"$ORIGIN:{self.root}/parent", bare=True)
            command = self.host(rpath=self.root / "program"), "open", parent, "ask", self.NAME
            self.same(wanted, *command)
        self.wrapper_differs(*command)

    def test_order_against_library_path(self):
        own, other = self.copy("own"), self.copy("other")
        self.search_path("other")
        self.same(own, self.host(rpath=own.parent), "open", self.NAME)
        self.same(other, self.host(runpath=own.parent), "open", self.NAME)

    def test_library_path_is_read_at_start(self):
        first, second = self.copy("first"), self.copy("second")
        self.search_path("first")
        self.same(first, self.host(), "putenv", f"LD_LIBRARY_PATH={second.parent}", "open", self.NAME)

    def test_origin_in_a_name(self):
        wanted = self.copy("l/sub")
        command = self.host(), "open", self.lib("l/caller.so"), "ask", f"$ORIGIN/sub/{self.NAME}"
        self.same(wanted, *command)
        self.wrapper_differs(*command)

    def test_hwcaps_subdirectories(self):
        host = self.host(runpath=self.root / "x")
        for directory in ("x", "x/tls", "x/glibc-hwcaps/x86-64-v2"):
            self.copy(directory)
            self.same("=> ", host, "open", self.NAME)

    def test_wrong_class_is_skipped(self):
        self.foreign(f"a/{self.NAME}")
        self.search_path("a", "b")
        self.same("!! ", self.host(), "open", self.NAME)
        self.same(self.copy("b"), self.host(), "open", self.NAME)

    def test_nodefaultlib(self):
        caller = self.lib("caller.so", flags=["-Wl,-z,nodefaultlib"], runpath="$ORIGIN/x")
        self.same("libanl.so.1 !!" if NATIVE else self.NAME, self.host(), "open", caller, "ask", "libanl.so.1", "ask", self.NAME)

    def test_null_name(self):
        self.same("value = 4", self.host(source=value(4), flags=["-rdynamic"]), "open", "", "sym", "value")

    def test_noload_and_promotion(self):
        host = self.host(runpath=self.copy("x", source=value(5)).parent)
        self.same("!! no error", host, "flags", NOLOAD, "open", self.NAME, "list", self.root)
        out = self.same("value = 5", host, "open", self.NAME, "default", "value",
                        "flags", NOLOAD | GLOBAL, "open", self.NAME, "default", "value")[1]
        self.assertIn("value = -1", out)

    def test_deepbind(self):
        path = self.copy("x", source=value(2) + "int inner(void) { return value(); }")
        host = self.host(source=value(1), flags=["-rdynamic"])
        self.same("inner = 1", host, "open", path, "sym", "inner")
        self.same("inner = 2", host, "flags", DEEPBIND, "open", path, "sym", "inner")

    def test_close_unloads(self):
        host = self.host(runpath=self.copy("x").parent)
        out = self.same("loaded ", host, "open", self.NAME, "list", self.root, "close", "", "list", self.root)[1]
        self.assertEqual(out.count("loaded "), 1)

    def test_no_soname(self):
        path = self.copy("x", soname="")
        self.same(path, self.host(runpath=path.parent), "open", self.NAME, "open", self.lib("l.so", runpath="/none"), "ask", self.NAME)

    def test_dlmopen(self):
        path = self.copy("x")
        self.same(path, self.host(runpath=path.parent), "mopen", self.NAME, "mopen", path, "ask", "libabsent.so")

    def test_next_from_program_and_local_library(self):
        base = self.lib("x/libbase.so", source=value(3))
        self.same("value = 3", self.host(needs=[base], runpath=base.parent, source=value(1), flags=["-rdynamic"]), "next", "value")
        command = self.host(), "open", self.copy("x", needs=[base], runpath="$ORIGIN", source=value(2)), "inner-next", "value"
        self.same("value = 3", *command)
        self.wrapper_differs(*command)

    def test_next_from_preloads_on_either_side(self):
        base = self.copy("x", source=value(3))
        others = [self.lib("one.so", source=chained(1)), self.lib("two.so", source=chained(2))]
        self.same("value = 321", self.host(needs=[base], runpath=base.parent), "default", "value", others=others)

    def test_default_from_local_library(self):
        command = self.host(), "open", self.copy("x", source=value(6)), "inner-default", "value"
        self.same("value = 6", *command)
        self.wrapper_differs(*command)

    def test_dlvsym(self):
        script = self.write("versions", "V1 {}; V2 {} V1;")
        source = ('int old(void) { return 1; } int new(void) { return 2; }'
                  '__asm__(".symver old,value@V1"); __asm__(".symver new,value@@V2");')
        path = self.copy("x", source=source, flags=[f"-Wl,--version-script={script}"])
        self.same("V1 = 1", self.host(needs=[path], runpath=path.parent), "open", path, "version", "V1", "version", "V2",
                  "version", "V3", "next-version", "V1")

    def test_tls_ifunc_and_null_symbols(self):
        self.special("symbol_kinds", "tls 7\nifunc 8\nnull 1\nnull: none", source="""
            __thread int in_thread = 7;
            static int eight(void) { return 8; }
            static void *pick(void) { return eight; }
            static void *none(void) { return 0; }
            int chosen(void) __attribute__((ifunc("pick")));
            int nothing(void) __attribute__((ifunc("none")));""")

    def test_dlerror_and_errno(self):
        self.special("errors", "other thread: none\npending: libnccl.so.99: cannot open")

    def test_caller_in_generated_code(self):
        self.special("from_generated_code", "next 0")

    def test_fork_among_threads(self):
        self.special("forks", "failures 0")

    def test_small_stack(self):
        self.special("small_stack", "failures 0")

    def test_other_interposers(self):
        path = self.copy("x", source=value(1))
        others = [self.lib("malloc.so", source=MALLOC, bare=True), self.lib("wrapper.so", source=fixture("wrapper.c"), bare=True)]
        self.search_path("x")
        for chosen in (others[:1], others[1:]):
            self.same("value = 1", self.host(), "open", path.name, "sym", "value", others=chosen)

    def test_constructors_and_destructors(self):
        self.copy("x")
        source = f"""#include <dlfcn.h>
            #include <stdio.h>
            __attribute__((constructor)) void up(void) {{ printf("up %d\\n", !!dlopen("{self.NAME}", RTLD_NOW)); }}
            __attribute__((destructor)) void down(void) {{ printf("down %d\\n", !!dlopen("{self.NAME}", RTLD_NOW)); }}"""
        early = self.lib("early.so", runpath="$ORIGIN/x", source=source)
        self.same("up 1\ndown 1", self.host(needs=[early], runpath=self.root))
        self.same("down 1", self.host(), "open", early, "close", "")

    def test_lookup_before_libc_is_set_up(self):
        source = """#define _GNU_SOURCE
            #include <dlfcn.h>
            static int found;
            static void early(void) { found = dlsym(RTLD_NEXT, "puts") != 0; }
            __attribute__((section(".preinit_array"), used)) static void (*hook)(void) = early;
            int value(void) { return found; }"""
        self.same("value = 1", self.host(source=source, flags=["-rdynamic"]), "default", "value")

    def test_backtrace_through_dlopen(self):
        path = self.copy("x", source="""#include <execinfo.h>
            #include <stdio.h>
            #include <string.h>
            __attribute__((constructor)) void up(void) {
                void *frames[64]; int count = backtrace(frames, 64), seen = 0;
                char **names = backtrace_symbols(frames, count);
                while (count--) seen |= !!strstr(names[count], "(main+");
                printf("main %d\\n", seen);
            }""")
        host = self.host(runpath=path.parent, flags=["-rdynamic"])
        self.same("main 1", host, "open", self.NAME)
        self.same("main 1", host, "open", path)

    def test_exception_through_dlopen(self):
        cxx = [CC[0].replace("gcc", "g++") if "gcc" in CC[0] else "c++", *CC[1:]]
        tool(cxx[0])
        # The host's C++ runtime may be too new for another glibc, so the code needs only the unwinder.
        thrower = self.write("throw.cc", 'extern "C" void raise_it(); struct T { T() { raise_it(); } } t;')
        catcher = self.write("catch.cc", """#include <dlfcn.h>
            extern "C" int puts(const char *);
            extern "C" void raise_it() { throw 1; }
            int main(int, char **argv) {
                void *(*volatile open)(const char *, int) = dlopen;
                try { open(argv[1], RTLD_NOW); } catch (int) { puts("caught"); }
            }""")
        must(*cxx, "-shared", "-fPIC", thrower, "-o", self.at(f"x/{self.NAME}"))
        must(*cxx, catcher, "-rdynamic", "-ldl", "-Wl,--allow-shlib-undefined", "-o", self.at("catch"))
        self.same("caught", self.at("catch"), self.at(f"x/{self.NAME}"))

    def test_program_that_is_not_pie(self):
        path = self.copy("x")
        self.same(path, self.host(runpath=path.parent, flags=["-no-pie"]), "open", self.NAME, "next", "absent")

    def test_large_static_tls(self):
        source = '__thread char big[200000] __attribute__((tls_model("initial-exec"))); int value(void) { return ++big[9]; }'
        path = self.copy("x", source=source)
        self.same("value = 1", self.host(needs=[path], runpath=path.parent), "open", self.NAME, "sym", "value")


class OtherName(Behaviours, IsolatedCase):
    NAME = "libplain.so.1"


class CudaName(Behaviours, IsolatedCase):
    NAME = "libcublas.so.12"


class RealHosts(IsolatedCase):
    same, outcome = Behaviours.same, Behaviours.outcome

    def setUp(self):
        super().setUp()
        self.path = self.lib("x/libcublas.so.12", source=value(42))
        self.search_path("x")

    def test_sanitizers(self):
        for compiler, sanitizer in (("gcc", "address"), ("clang", "address"), ("gcc", "undefined")):
            must(tool(compiler), f"-fsanitize={sanitizer}", "-xc", "-", "-ldl", "-o", self.at("host"), input=fixture("host.c"))
            self.same("value = 42", self.at("host"), "open", self.path.name, "sym", "value", ASAN_OPTIONS="detect_leaks=0")

    def test_python(self):
        self.same("42", sys.executable, "-c", "import ctypes, json, ssl; print(ctypes.CDLL('libcublas.so.12').value())")

    def test_java(self):
        source = self.write("Main.java", f"""class Main {{ public static void main(String[] words) {{
            System.load("{self.path}"); System.out.println(new java.util.zip.CRC32().getValue() + " loaded"); }} }}""")
        self.same("0 loaded", tool("java"), source)

    def test_go(self):
        source = self.write("main.go", """package main
            // #cgo LDFLAGS: -ldl
            // #include <dlfcn.h>
            // static int call(void) { return ((int (*)(void))dlsym(dlopen("libcublas.so.12", RTLD_NOW), "value"))(); }
            import "C"
            import "fmt"
            func main() { done := make(chan C.int); go func() { done <- C.call() }(); fmt.Println(<-done) }""")
        must(tool("go"), "build", "-o", self.at("go-host"), source, env={"HOME": str(self.root), **os.environ})
        self.same("42", self.at("go-host"))

    def test_two_copies_of_the_library(self):
        second = shutil.copy(LIBRARY, self.at("other/libsecond.so"))
        self.same("value = 42", self.host(), "open", self.path.name, "sym", "value", others=[second])
