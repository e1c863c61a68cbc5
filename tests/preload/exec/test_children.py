"""Each program that a descendant starts gets its own plan, and is otherwise as it would be."""

import errno
import os
import re
import shutil

from faults import FaultCase
from harness import LIBRARY, PRELOAD, TOOL, forwards, must, returns, tool

RUNTIME = "libcudart.so.12"
WAYS = "execve execv execvp execvpe execl execlp execle fexecve vfork spawn spawnp".split()
SHELL_WAYS = ["system", "popen"]
ON = {**PRELOAD, "CUDARESOLVE_EXEC": "on"}
OFF = {**PRELOAD, "CUDARESOLVE_EXEC": "off"}


class Children(FaultCase):
    def setUp(self):
        super().setUp()
        self.runtime = self.lib(f"cuda/{RUNTIME}", source=returns(value=12))
        self.env["CUDARESOLVE_PATH"] = self.runtime.parent
        self.parent = self.host("parent", main="parent.c")
        self.child = self.host("bin/child", main="child.c", needs=[self.runtime])

    def test_child_is_the_first_to_fork_in_a_new_pid_namespace(self):
        self.need_namespace()
        source = """#include <unistd.h>
            __attribute__((constructor)) static void up(void) { if (fork() < 0) _exit(9); }"""
        program = self.host("bin/forks", needs=[self.runtime], source=source)

        self.ok(TOOL, "run", tool("unshare"), "--pid", program)

    def test_every_way_gives_the_process_that_a_sound_program_would_be(self):
        ways = [prefix + way for prefix in ("", "clear-") for way in WAYS + SHELL_WAYS]
        repaired = {way: self.plain(self.parent, way, self.child, **ON) for way in ways}
        for way in ways:
            self.assertNotIn("value", self.plain(self.parent, way, self.child, **PRELOAD).stdout)
        self.host("bin/child", main="child.c", needs=[self.runtime], runpath=self.runtime.parent)
        for way in ways:
            with self.subTest(way):
                sound = self.plain(self.parent, way, self.child, **OFF).stdout
                self.assertIn("value 12", sound)
                self.assertEqual(repaired[way].stdout, sound.replace("EXEC=off", "EXEC=on"))

    def test_error_of_a_start_that_fails(self):
        locked = shutil.copy(self.child, self.at("locked"))
        os.chmod(locked, 0o644)
        flags = ["-Wl,--dynamic-linker=/gone/ld.so"]
        errors = {
            locked: errno.EACCES,
            self.root / "gone": errno.ENOENT,
            self.host("orphan", needs=[self.runtime], flags=flags): errno.ENOENT,
            self.write("script", f"#!{locked}\n", 0o755): errno.EACCES,
        }
        for path, error in errors.items():
            for way in "execve", "execlp", "vfork", "spawn", "clear-execv":
                done = self.plain(self.parent, way, path, **ON)
                self.assertEqual(done.stdout, f"result {error}\n", f"{way} {path}")

    def test_launchers(self):
        script = self.write("start", f'#!/bin/sh\nexec {self.child} "$@"\n', 0o755)
        self.write("Makefile", f"all:\n\t@{self.child}\n")
        self.env["PATH"] += f":{self.child.parent}"
        for command in (
            [script],
            ["timeout", "9", "child"],
            ["make"],
            ["env", "-i", "/bin/sh", "-c", script],
            ["env", "LD_PRELOAD=libm.so.6", script],
            [self.write("direct", f"#!{self.child}\n", 0o755)],
        ):
            self.assertNotIn("value", self.plain(*command).stdout)
            done = self.started(*command)
            self.assertIn("value 12", done.stdout, done.stderr)
            self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)

    def test_variable_turns_it_off(self):
        done = self.started("env", self.child, CUDARESOLVE_EXEC="off")
        self.assertEqual(done.returncode, 127)
        done = self.started("env", "CUDARESOLVE_MODE=off", self.child)
        self.assertEqual(done.returncode, 127)

    def test_one_childs_repair_does_not_reach_another(self):
        own = self.lib(f"own/{RUNTIME}", source=returns(value=7))
        other = self.host("other", main="child.c", needs=[own], runpath=own.parent)
        repaired = self.host("repaired", needs=[self.runtime])
        self.assertIn("value 7", self.started("env", repaired, "system", other).stdout)

    def test_program_that_executes_itself_again(self):
        source = """#include <unistd.h>
            __attribute__((constructor)) static void again(int count) {
                if (count == 1) execl("/proc/self/exe", "again", "default", "value", (char *)0);
            }"""
        self.assertIn("= 12", self.started(self.host(needs=[self.runtime], source=source)).stdout)

    def test_dependency_of_a_dependency(self):
        middle = self.lib("own/libmiddle.so", needs=[self.runtime])
        host = self.host(needs=[middle], runpath=middle.parent)
        self.assertIn("= 12", self.started("env", host, "default", "value").stdout)

    def test_preload_that_needs_the_missing_library(self):
        tracer = self.lib("tracer.so", needs=[self.runtime], source=forwards("traced", "value"))
        command = self.host(), "default", "traced"
        self.assertEqual(self.plain(*command, LD_PRELOAD=tracer).returncode, 127)
        self.assertIn("= 12", self.started("env", f"LD_PRELOAD={tracer}", *command).stdout)
        if "INTERP" in must("readelf", "-l", TOOL):
            self.skipTest("the launcher is not linked statically, so the loader stops it")
        self.assertIn("= 12", self.started(*command, LD_PRELOAD=tracer).stdout)

    def test_library_without_its_launcher(self):
        alone = shutil.copy(LIBRARY, self.at("alone/lib/libcudaresolve.so"))
        done = self.plain("env", self.child, LD_PRELOAD=alone, CUDARESOLVE_EXEC="on")
        self.assertIn("value 12", done.stdout)

    def test_large_environment(self):
        many = {f"V{i}": "x" * 50 for i in range(3000)}
        done = self.plain(self.parent, "vfork", self.child, **ON, **many)
        self.assertEqual(done.stdout.count("variable V"), len(many))

    def test_sound_program_is_started_directly(self):
        self.search_path("cuda")
        trace = self.at("trace")
        done = self.started(tool("strace"), "-fo", trace, "-e", "%process", self.child)
        self.assertIn("value 12", done.stdout)
        self.assertEqual(re.findall(r"(\w+)\(", trace.read_text()), ["execve", "exit_group"])

    def test_auxiliary_vector_follows_a_cleared_environment(self):
        source = """#include <stdio.h>
            __attribute__((constructor)) static void show(int count, char **words, long *at) {
                while (*at++) continue;
                while (*at && *at != 6) at += 2;
                printf("page %ld\\n", at[1]);
            }"""
        host = self.host(source=source)
        for settings in {}, {"CUDARESOLVE_LOG": "off"}:
            for own in [], ["LD_PRELOAD="]:
                done = self.started("env", "-i", *own, host, **settings)
                self.assertEqual(done.stdout, f"page {os.sysconf('SC_PAGESIZE')}\n")

    def test_empty_preload_variable_stays(self):
        self.assertEqual(self.started("env", "-i", "LD_PRELOAD=", "env").stdout, "LD_PRELOAD=\n")
