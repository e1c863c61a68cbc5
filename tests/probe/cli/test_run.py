"""cudaresolve run."""

import shutil
import signal

from faults import FaultCase
from harness import BUILD, LIBRARY, STRICT_C, TOOL, calls, defines, fixture, must, tool


class Run(FaultCase):
    def starts(self, right, *command):
        self.assertFalse(self.gets(self.preloaded(*command, "list", self.root), right))
        self.assertTrue(self.gets(self.ok(TOOL, "run", "--", *command, "list", self.root), right))

    def test_runpath_has_only_the_link(self):
        right = self.lib("app/x/libcudart.so", "libcudart.so.12")
        host = self.host(needs=[right], runpath="$ORIGIN/../x")
        self.starts(right, host)
        finding = self.finding(self.doctor(host), "library-missing")
        self.assertEqual((finding["repaired_by"], finding["repair"]), ("run", f"{host.parent.parent}/x/libcudart.so"))
        self.apply_fix(finding)
        self.ok(host)

    def test_only_under_cuda_home_with_a_space(self):
        right = self.lib("my cuda/lib64/libcublas.so.12", needs=[self.lib("my cuda/lib64/libcublasLt.so.12")], runpath="$ORIGIN")
        self.env.update(CUDA_HOME=self.root / "my cuda", XDG_RUNTIME_DIR=self.root)
        self.starts(right, self.host(needs=[right]))

    def test_wrong_dependency(self):
        stub = self.stub("stubs/libcuda.so.1")
        self.search_path("system")
        self.starts(self.driver("system", "580.1"), self.host(needs=[stub], rpath=stub.parent))

    def test_children_do_not_inherit_the_repair(self):
        right = self.lib("app/lib/libcudart.so.12")
        early = self.lib("early.so", source='#include <stdlib.h>\n__attribute__((constructor)) void up(void) { system("echo $LD_PRELOAD"); }')
        self.env["LD_PRELOAD"] = other = self.lib("other.so")
        host = self.host(needs=[right, early], runpath=self.root)
        self.assertEqual(self.ok(TOOL, "run", host, "system", "echo $LD_PRELOAD").stdout.splitlines(), [f"{LIBRARY}:{other}"] * 2)

    def test_scripts(self):
        right = self.lib("app/lib/libcudart.so.12")
        host = self.host(needs=[right], source='#include <stdio.h>\n__attribute__((constructor)) void up(void) { puts("started"); }')
        self.env["PATH"] += f":{host.parent}"
        for line in (f"#!{host}", "#!/usr/bin/env host"):
            script = self.write("script", line + "\n", 0o755)
            self.assertEqual(self.run_(script).returncode, 127)
            self.assertEqual(self.ok(TOOL, "run", script).stdout, "started\n")

    def test_status_and_signal_are_the_commands(self):
        for command, status in ((["sh", "-c", "exit 7"], 7), (["sh", "-c", "kill -TERM $$"], -signal.SIGTERM), (["absent"], 127),
                                ([self.write("data", "")], 126), ([], 125), (["--log", "loud", "true"], 125),
                                (["--rules", "frob x", "true"], 125), (["--bogus", "true"], 125)):
            self.assertEqual(self.run_(TOOL, "run", *command).returncode, status, command)

    def test_flags_set_the_variables(self):
        out = self.ok(TOOL, "run", "--mode=observe", "--log", "off", "--path", "a", "--path=/b", "--rules", "keep x", "--log-file=l", "env").stdout
        for line in ("MODE=observe", "LOG=off", f"PATH={self.root}/a:/b", "RULES=keep x", f"LOG_FILE={self.root}/l"):
            self.assertIn(f"CUDARESOLVE_{line}\n", out)

    def test_observe_changes_nothing(self):
        done = self.run_(TOOL, "run", "--mode=observe", self.host(needs=[self.lib("app/lib/libcudart.so.12")]))
        self.assertEqual(done.returncode, 127)
        self.assertIn("would be ->", done.stderr)

    def test_shared_asan_comes_first(self):
        right = self.lib("app/lib/libcudart.so.12", source=defines("cudaFree"))
        must(tool("gcc"), *STRICT_C, "-fsanitize=address", "-xc", "-", "-xnone", right, "-ldl", "-o", self.at("app/bin/host"),
             input=fixture("host.c") + calls("cudaFree"))
        self.env["ASAN_OPTIONS"] = "verify_asan_link_order=1:detect_leaks=0"
        self.assertEqual(self.ok(TOOL, "run", "app/bin/host", "system", "echo $LD_PRELOAD").stdout, f"{LIBRARY}\n")

    def test_says_when_a_preload_cannot_work(self):
        def program(name, compiler, *flags):
            must(compiler, "-xc", "-", *flags, "-o", self.at(name), input="int main(void) { return 5; }")
            return self.at(name)

        program("setuid", "cc").chmod(0o4755)
        for path, cause in ((program("static", "cc", "-static"), "statically"), (self.at("setuid"), "setuid"),
                            (lambda: program("musl", tool("musl-gcc")), "musl")):
            with self.subTest(cause):
                path = path() if callable(path) else path
                done = self.run_(TOOL, "run", path)
                self.assertEqual(done.returncode, 5, done.stderr)
                self.assertIn(cause, done.stderr)
                self.assertIn(cause, self.finding(self.doctor(path), "preload-ineffective")["message"])
        self.foreign("narrow").chmod(0o755)
        self.assertIn("32-bit", self.run_(TOOL, "run", self.at("narrow")).stderr)

    def test_tool_without_its_library(self):
        done = self.run_(shutil.copy(BUILD / "bin/cudaresolve", self.at("bin/cudaresolve")), "run", "true")
        self.assertEqual(done.returncode, 125)
        self.assertIn("libcudaresolve.so", done.stderr)
