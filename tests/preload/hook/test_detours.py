"""Watching the driver changes nothing that a program can see, and misses no call.

These tests need only the library, so they also run on other glibcs and on aarch64."""

import json

from harness import CC, LIBRARY, NATIVE, IsolatedCase, must, tool

HEADERS = "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
ON_ARM = "aarch64" in must(*CC, "-dumpmachine")
START = 'printf("%d\\n", cuInit(0));'

# Bodies whose first instructions differ: a constant, a branch, a call, data, an address and a loop.
BODIES = [
    "return 100;",
    "return flags ? 1 : 100;",
    'return getenv("UNSET") ? 1 : 100;',
    "return answer;",
    "return answer + other();",
    "return other() + 100;",
    "return hook() + 100;",
    'return atoi("100");',
    "int i = 0; while (ready[i]) i++; return 100 + i;",
]
HELPERS = """static volatile int answer = 100, ready[2];
__attribute__((noinline)) static int other(void) { return ready[0]; }
static int (*volatile hook)(void) = other;"""


class DetourCase(IsolatedCase):
    def build(self, path, source, *flags, compiler=CC):
        flags = [*flags, "-ldl", f"-Wl,-rpath,{self.root}"]
        language = "-xc" if compiler is CC else "-xc++"
        command = *compiler, "-w", "-fPIC", language, "-", "-xnone", "-Wl,--no-as-needed"
        must(*command, "-o", self.at(path), *flags, input=HEADERS + source)
        return self.at(path)

    def libcuda(self, source="int cuInit(int flags) { return 100; }", *flags, **options):
        flags = "-shared", "-Wl,-soname,libcuda.so.1", *flags
        return self.build("libcuda.so.1", source, *flags, **options)

    def program(self, body, *flags, before=""):
        source = f"int cuInit(int); {before} int main(int c, char **v) {{ {body} return 0; }}"
        return self.build("app", source, *flags)

    def watch(self, *command, **env):
        """Returns the trace, once the output has been seen to be as without the library."""
        trace = self.write("trace", "")
        settings = {"CUDARESOLVE_CALLS": "on", "CUDARESOLVE_LOG": "off", "CUDARESOLVE_TRACE": trace}
        plain = self.plain(*command, **env)
        if "LD_PRELOAD" in env:
            env["LD_PRELOAD"] = f"{LIBRARY}:{env['LD_PRELOAD']}"
        watched = self.preloaded(*command, **settings, **env)
        self.assertEqual((plain.returncode, plain.stderr), (0, ""))
        self.assertEqual((watched.returncode, watched.stdout), (0, plain.stdout), watched.stderr)
        return [json.loads(line) for line in trace.read_text().splitlines()]

    def assert_seen(self, *command, **env):
        events = self.watch(*command, **env)
        self.assertEqual([e["reason"] for e in events if e["event"] == "unwatched"], [])
        failed = [(e["name"], e["code"]) for e in events if e["event"] == "call" and e["code"]]
        self.assertEqual(failed, [("cuInit", 100)])

    def assert_named_as_missed(self, *command):
        missed = [e for e in self.watch(*command) if e["event"] == "unwatched"]
        self.assertTrue(missed and all(event["certain"] for event in missed))


class Addresses(DetourCase):
    def test_every_way_to_a_function_gives_one_address_in_the_driver(self):
        body = """void *handle = dlopen("libcuda.so.1", RTLD_NOW);
            void *all[] = {table[0], dlsym(handle, "cuInit"), dlsym(RTLD_DEFAULT, "cuInit"),
                           dlsym(RTLD_NEXT, "cuInit")};
            for (int i = 0; i < 4; i++) {
                Dl_info in;
                dladdr(all[i], &in);
                printf("%d %s %s %ld\\n", all[i] == (void *)cuInit, in.dli_fname, in.dli_sname,
                       (char *)all[i] - (char *)in.dli_fbase);
            }"""
        before = "int (*volatile table[])(int) = {cuInit};"

        self.assert_seen(self.program(body + START, self.libcuda(), "-std=gnu11", before=before))

    def test_layer_that_makes_sure_it_has_not_found_itself(self):
        source = """int cuInit(int flags) {
            static int depth;
            int (*real)(int) = dlsym(RTLD_DEFAULT, "cuInit");
            if (real == cuInit) real = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
            return ++depth > 9 ? -1 : real(flags); }"""
        app = self.program(START, self.libcuda())
        for flags in [], ["-Wl,-Bsymbolic"]:
            self.assert_seen(app, LD_PRELOAD=self.build("layer.so", source, "-shared", *flags))

    def test_failure_that_a_layer_makes_up_for_is_not_the_programs(self):
        source = """int cuInit(int flags) {
            ((int (*)(int))dlsym(RTLD_NEXT, "cuInit"))(flags); return 0; }"""
        layer = self.build("layer.so", source, "-shared")

        events = self.watch(self.program(START, self.libcuda()), LD_PRELOAD=layer)

        self.assertEqual([e["code"] for e in events if e["event"] == "call"], [0])


class Callers(DetourCase):
    def test_constructors(self):
        source = f"int cuInit(int); __attribute__((constructor)) static void c(void) {{ {START} }}"
        plugin = self.build("plugin.so", source, "-shared", self.libcuda())

        self.assert_seen(self.program("", plugin, self.at("libcuda.so.1")))
        self.assert_seen(self.program("dlopen(v[1], RTLD_NOW);"), plugin)
        self.assert_seen(self.program("dlopen(v[1], RTLD_LAZY);"), plugin.name)

    def test_calls_that_go_through_no_table(self):
        self.assert_seen(self.program(START, self.libcuda(), "-fno-plt"))

    def test_driver_that_is_loaded_again_and_again(self):
        self.libcuda("int cuInit(int flags) { return flags ? 0 : 100; }")
        body = """int i, r; for (i = 99; i >= 0; i--) {
            void *handle = dlopen("libcuda.so.1", RTLD_NOW);
            r = ((int (*)(int))dlsym(handle, "cuInit"))(i);
            dlclose(handle);
            if (i % 2) mmap(0, 20480, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
            printf("%d", r);"""

        self.assert_seen(self.program(body, before="\n#include <sys/mman.h>\n"))

    def test_after_a_long_jump_out_of_the_driver(self):
        source = "extern void leave(void); int cuInit(int f) { if (f) leave(); return 100; }"
        before = "\n#include <setjmp.h>\njmp_buf back; void leave(void) { longjmp(back, 1); }"
        body = f"if (!setjmp(back)) cuInit(1); {START}"

        self.assert_seen(self.program(body, self.libcuda(source), "-rdynamic", before=before))

    def test_after_an_exception(self):
        if not NATIVE:
            self.skipTest("it takes this machine's C++ compiler")
        compiler = [tool("c++")]
        source = """static int n; __attribute__((noinline)) static void t() { if (!n++) throw 1; }
            extern "C" int cuInit(int) { t(); return 100; }"""
        driver = self.libcuda(source, "-O2", compiler=compiler)
        source = 'extern "C" int cuInit(int); int main() { try { cuInit(0); } catch (int) {}'

        self.assert_seen(self.build("app", f"{source} {START} }}", driver, compiler=compiler))


class Functions(DetourCase):
    def test_whatever_the_compiler_starts_a_function_with(self):
        app = self.program(START, self.libcuda())
        guard = "-mbranch-protection=standard" if ON_ARM else "-fcf-protection"
        for body in BODIES:
            for flags in ["-O0"], ["-O2"], ["-O2", guard, "-fno-plt"]:
                with self.subTest(body=body, flags=flags):
                    self.libcuda(f"{HELPERS} int cuInit(int flags) {{ {body} }}", *flags)
                    self.assert_seen(app)

    def test_body_with_other_names_is_left_alone(self):
        source = """int cuInit(int flags) { return 0; } int cuMemFree(long a) { return 0; }
            int cuLibraryLoadData(long) __attribute__((alias("cuMemFree")));"""
        body = "cuMemFree(1);"

        self.assert_named_as_missed(
            self.program(body, self.libcuda(source), before="int cuMemFree(long);")
        )

    def test_branch_into_the_first_bytes_is_left_alone(self):
        loop = "xor %eax, %eax; 1: inc %eax; cmp $100, %eax; jne 1b; ret"
        code = "ldr w0, 1f; ret; 1: .word 100" if ON_ARM else loop
        head = ".text; .globl cuInit; .type cuInit, %function; cuInit:"
        driver = self.libcuda(f'__asm__("{head} {code}; .size cuInit, . - cuInit");')

        self.assert_named_as_missed(self.program(START, driver))
