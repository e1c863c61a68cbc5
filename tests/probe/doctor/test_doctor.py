"""Findings that no lookup of the library's shows. Each fires, and has a sound twin."""

import json
import os
import pty
import shutil
import struct

from harness import LIBRARY, SP, TOOL, IsolatedCase, calls, compiled, defines, holds, must

NEW = "cuDevicePrimaryCtxRelease_v2"


class Doctor(IsolatedCase):
    def ids(self, *arguments, **env):
        return [finding["id"] for finding in self.doctor(*arguments, **env)]

    def test_tree_shows_run_time_opens_and_hidden_copies(self):
        name = "libnvrtc-builtins.so.12.4"
        nvrtc = self.lib("a/libnvrtc.so.12", source=holds(name))
        first, hidden = self.lib(f"a/{name}"), self.lib(f"b/{name}")
        self.search_path("a", "b")
        out = self.ok(TOOL, "doctor", "-v", self.host(needs=[nvrtc], source='#include <fcntl.h>\n__attribute__((constructor)) void up(void) { creat("ran", 0600); }')).stdout
        self.assertIn(f"{name} (12.4) => {first} [LD_LIBRARY_PATH entry {first.parent}] [opened at run time]", out)
        self.assertIn(f"hides {hidden}", out)
        self.assertFalse(self.at("ran").exists())

    def test_colour_only_on_a_terminal(self):
        def on_terminal(**env):
            ours, theirs = pty.openpty()
            self.run_(TOOL, "doctor", path, stdout=theirs, env=env)
            os.close(theirs)
            with open(ours, "rb", buffering=0) as screen:
                return screen.read(4096)

        path = self.lib("ext.so", needs=["libcudart.so.12"])
        self.assertIn(b"\x1b[1;31m", on_terminal())
        self.assertNotIn(b"\x1b", on_terminal(NO_COLOR="1") + self.run_(TOOL, "doctor", path).stdout.encode())

    def test_fix_is_quoted(self):
        nvrtc = self.lib("it's $a b/libnvrtc.so.12", source=holds("libnvrtc-builtins.so.12.4"))
        self.lib("it's $a b/libnvrtc-builtins.so.12.4")
        self.apply_fix(self.finding(self.doctor(nvrtc), "builtins-missing"))
        self.assertEqual(self.ids(nvrtc), [])

    def test_link_order_on_a_line(self):
        self.leaves_unread = True
        for line, fixed in (("nvc -acc a.o -lpetsc -lnvc -lm", "nvc -acc a.o -lpetsc -lm"),
                            ("cc a.o -Wl,-lnvc,-lm -lacchost", "cc a.o -Wl,-lm -lacchost -lnvc")):
            finding = self.finding(self.doctor("--link-line", line), "link-order")
            self.assertEqual(finding["fix"].splitlines()[0], fixed)
            self.assertIn("NV_ACC_NOTIFY", finding["fix"])
            self.assertNotIn("link-order", self.ids("--link-line", fixed))
        self.assertNotIn("link-order", self.ids("--link-line", "nvc a.o -lnvc -lnvcpumath"))

    def test_link_order_in_a_program(self):
        nvc = self.lib("l/libnvc.so", source="int gpu(void) { return 0; }")
        runtime = self.lib("l/libacchost.so", source="int gpu(void) { return 1; }")
        host = self.host(needs=[nvc, runtime], runpath=nvc.parent)
        self.assertIn("gpu = 0", self.plain(host, "default", "gpu").stdout)
        self.apply_fix(self.finding(self.doctor(host), "link-order"))
        self.assertIn("gpu = 1", self.plain(host, "default", "gpu").stdout)
        self.assertEqual(self.ids(host), [])

    def test_driver_symbol_on_a_link_line(self):
        self.link("old/libcuda.so", self.driver("old", "418.87", defines("cuInit")))
        self.stub("cuda/lib64/stubs/libcuda.so", defines(NEW))
        shutil.copy(compiled(calls(NEW, "cuInit") + "int main(void) { return 0; }"), self.at("main.o"))
        self.env["CUDA_HOME"] = self.root / "cuda"
        line = "cc main.o -L old -lcuda -o app"
        self.assertIn(NEW, self.run_("sh", "-c", line).stderr)
        finding = self.finding(self.doctor("--link-line", line), "driver-symbol-missing")
        self.assertIn(f"calls {NEW}, which old/libcuda.so lacks", finding["message"])
        self.assertIn("CUDA 11.0, driver 450", finding["evidence"][0])
        self.apply_fix(finding)
        self.assertTrue(self.at("app").exists())
        self.assertEqual(self.ids("--link-line", finding["fix"].splitlines()[1]), [])

    def test_driver_symbol_in_an_object_an_archive_and_a_library(self):
        must("ar", "rc", self.at("lib.a"), shutil.copy(compiled(calls(NEW)), self.at("x.o")))
        files = "x.o", "lib.a", self.lib("ext.so", needs=["libcuda.so.1"], source=calls(NEW))
        for version, source, ids in (("418.87", "", ["driver-symbol-missing"]), ("450.80.02", defines(NEW), [])):
            self.search_path(self.driver(version, version, source).parent)
            self.assertEqual([self.ids(path) for path in files], [ids] * 3)

    def test_linker_script(self):
        gone = "../../2011/cuda/3.2/lib64/libcublas.so"
        script = self.write("vendor/libfast.so", f"/* GNU ld script */\nGROUP ( {gone} -lm )\n")
        right = self.lib("my cuda/lib64/libcublas.so", "libcublas.so.12")
        self.env["CUDA_HOME"] = self.root / "my cuda"
        line = f"cc -shared {compiled('')} -Lvendor -lfast"
        self.assertIn(f"cannot find {gone}", self.run_("sh", "-c", line).stderr)
        for arguments in ([script], [script.parent], ["--link-line", line]):
            finding = self.finding(self.doctor(*arguments), "linker-script")
            self.assertIn(gone, finding["message"])
            self.assertIn(str(right), finding["fix"])
        self.apply_fix(finding)
        self.ok("sh", "-c", line)
        self.assertEqual(self.ids(script), [])

    def test_toolkit_from_two_modules(self):
        def toolkit(name, says, isa):
            self.write(f"{name}/lib64/libcudadevrt.a", b"!<arch>\n" + struct.pack("<IHHQHHIQIIHH", 0xBA55ED50, 1, 16, 64, 1, 257, 64, 0, 0, 0, isa, 7) + bytes(64))
            self.write(f"{name}/bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {says}, V1'\n"
                       f"echo '#$ LIBRARIES= \"-L{self.root}/{name}/lib64\"' >&2\n", 0o755)
            return f"{self.root}/{name}/bin:/usr/bin:/bin"

        self.env["CUDA_HOME"] = self.write("cuda/version.txt", "CUDA Version 11.0.228").parent
        finding = self.finding(self.doctor(PATH=toolkit("nvhpc", "11.0", 2), LOADEDMODULES="gcc:cuda/11.0:nvhpc/21.3"), "toolkit-mismatch")
        self.assertIn("(112 vs 110)", finding["evidence"][0])
        self.assertIn("module load nvhpc/21.3 cuda/11.0", finding["fix"])
        self.assertNotIn("toolkit-mismatch", self.ids(PATH=toolkit("cuda", "11.0", 0), LOADEDMODULES="nvhpc/21.3:cuda/11.0"))

    def test_driver_too_old(self):
        runtime = self.lib("l/libcudart.so.13")
        for version, ids in (("575.57.08", ["driver-too-old"]), ("580.65.06", [])):
            self.search_path(self.driver(version, version).parent)
            self.assertEqual(self.ids(self.host(needs=[runtime], runpath=runtime.parent)), ids)

    def test_two_wheels_own_one_file(self):
        self.write("venv/bin/python", "")
        self.at(f"{SP}/x")
        for wheel in ("nvidia_nccl_cu11-2.21.5", "nvidia_nccl_cu12-2.27.3"):
            self.assertEqual(self.ids(self.at("venv/x").parent), [])
            self.write(f"{SP}/{wheel}.dist-info/METADATA", f"Version: {wheel.split('-')[1]}\n")
            self.write(f"{SP}/{wheel}.dist-info/RECORD", "nvidia/__init__.py,,\r\nnvidia/nccl/lib/libnccl.so.2,sha256=x,1\r\n")
        install = r"\S+ -m pip install --force-reinstall --no-deps nvidia-nccl-cu12==2.27.3"
        self.assertRegex(self.finding(self.doctor("venv"), "wheel-conflict")["fix"],
                         rf"{install} && \S+ -m pip uninstall -y nvidia-nccl-cu11 && {install}")

    def test_runfiles_that_were_copied_badly(self):
        target = self.lib("build/libcudart.so.12")
        link = self.link("app.runfiles/repo/libcudart.so.12", target)
        self.write("app.runfiles/MANIFEST", f"repo/libcudart.so.12 {target}\n")
        self.assertEqual(self.ids("app.runfiles"), ["driver-missing"])
        target.rename(self.at("saved"))
        self.assertEqual(self.ids("app.runfiles"), ["runfiles-stale-manifest", "runfiles-dangling"])
        self.at("saved").rename(link)
        self.apply_fix(self.finding(self.doctor("app.runfiles"), "runfiles-stale-manifest"))
        self.assertEqual(self.ids("app.runfiles"), ["driver-missing"])

    def test_executable_stack(self):
        for flag, ids in (("execstack", ["executable-stack"]), ("noexecstack", [])):
            self.assertEqual(self.ids(self.lib("libnccl.so.2", flags=[f"-Wl,-z,{flag}"])), ids)

    def test_environment(self):
        self.assertIn("preload-ineffective", self.ids(LOADEDMODULES="cudaresolve/1"))
        self.assertIn("bad-setting", self.ids(CUDARESOLVE_RULES="frob"))
        self.assertEqual(self.ids(LOADEDMODULES="cudaresolve/1", LD_PRELOAD=LIBRARY), ["driver-missing"])
        self.search_path(self.stub("stubs/libcuda.so").parent)
        self.apply_fix(self.finding(self.doctor(), "stub-driver"))
        self.assertEqual(self.ids(), ["driver-missing"])

    def test_bad_inputs_do_not_stop_the_rest(self):
        os.mkfifo(self.at("fifo"))
        bad = "absent", "fifo", self.write("cut.so", self.lib("cut.so").read_bytes()[:200]), self.write("note", "hello"), self.write("cut.a", "!<arch>\nxx")
        done = self.run_(TOOL, "doctor", "--json", *bad, self.lib("ext.so", needs=["libcudart.so.12"]))
        self.assertEqual(done.returncode, 2)
        self.assertEqual([line.split(": ")[1] for line in done.stderr.splitlines()], list(map(str, bad)))
        self.finding(json.loads(done.stdout)["findings"], "library-missing")

    def test_system_programs_are_sound(self):
        self.assert_sound("/usr/bin")
