"""`why` lays a failure only to what is linked to it."""

import sys

from harness import TOOL, calls, defines, tool
from packaged import SITE, PackagedCase

RUNTIME = "libcudart.so.12"


class Blame(PackagedCase):
    def ending(self, words, *names, status=1):
        """A program that tries for libraries in silence, and then prints those words."""
        code = (
            "import contextlib, ctypes, sys\n"
            "for name in sys.argv[2:]:\n"
            "    with contextlib.suppress(OSError): ctypes.CDLL(name)\n"
            f"print(sys.argv[1]); sys.exit({status})"
        )
        return sys.executable, "-c", code, words, *names

    def test_last_miss_counts_only_if_the_output_shows_no_other_error(self):
        for library, kind in (
            ("libcuda.so.1", "driver-missing"),
            ("libnccl.so.2", "library-missing"),
        ):
            self.assertTrue(self.only(self.why(*self.ending("", library)), kind)["is_cause"])

            report = self.why(*self.ending("k.cu(3): error: expected a ';'", library))

            self.assertEqual((report["verdict"], self.ids(report)), ("unknown", []))
            self.assertEqual(report["command"]["error"], "k.cu(3): error: expected a ';'")

    def test_vague_error_about_the_gpu_is_laid_to_the_driver(self):
        for words in (
            "AssertionError",
            "RuntimeError: this needs a GPU",
            "No CUDA GPUs are available",
        ):
            self.only(self.why(*self.ending(words, "libcuda.so.1")), "driver-missing")

    def test_plugin_that_came_last_is_no_cause(self):
        report = self.why(*self.ending("Bootstrap : no socket interface found", "libnccl-env.so"))

        self.only(report, "nccl-setup")

    def test_fault_with_no_link_is_only_a_warning(self):
        report = self.why(*self.ending("OSError: no such data set", RUNTIME))

        self.assertFalse(self.only(report, "library-missing", "warning")["is_cause"])

    def test_cause_comes_first_with_its_line_and_an_exact_fix(self):
        self.nvidia("cuda-runtime", RUNTIME, "12.4.127")
        other = self.lib(f"{SITE}/other/gpu.so", needs=["libcufft.so.11"])
        module = self.wheel("run", "1", self.lib(f"{SITE}/run/gpu.so", needs=["libcudnn.so.9"]))
        code = f"import ctypes\ntry: ctypes.CDLL('{other}')\nexcept OSError: pass\nctypes.CDLL('{module}')"  # noqa: E501

        report = self.why(self.python, "-c", code)

        first, second = (f for f in report["findings"] if f["severity"] == "error")
        self.assertEqual((first["library"], first["is_cause"]), ("libcudnn.so.9", True))
        self.assertFalse(second["is_cause"])
        self.assertRegex(first["evidence"][-1], "^the output says: OSError: libcudnn.so.9")
        self.assertIn("nvidia-cudnn-cu12", first["fix"])

    def test_setup_py_that_does_without_a_gpu_and_fails_later(self):
        def failing(error):
            lines = "No GPU found, building for all", '  File "setup.py", line 6', error
            script = '"$0" open libcuda.so.1 >/dev/null 2>&1; printf "%s\\n" "$@"; exit 1'
            return self.why("sh", "-c", script, self.host(), *lines)

        self.assertEqual(self.ids(failing("KeyError: 'CUDNN_PATH'")), [])
        self.assertEqual(self.ids(failing("RuntimeError: run git submodule update for CUDA")), [])
        self.only(failing("RuntimeError: Found no NVIDIA driver on your system."), "driver-missing")

    def test_message_alone_is_a_cause_and_sends_nobody_to_why(self):
        report = self.why(*self.ending("a.h:8:10: fatal error: cusparse.h: No such file"))

        self.assertNotIn("cudaresolve", self.only(report, "compile-file-missing")["fix"])

    def test_what_a_command_prints_and_survives_is_no_fault(self):
        report = self.why(*self.ending("CUDA driver is a stub library", status=0))

        self.assertEqual((report["verdict"], self.ids(report)), ("sound", []))

    def test_without_capture_the_report_says_so(self):
        report = self.why("--no-capture", *self.ending("CUDA driver is a stub library"))

        self.assertEqual((report["verdict"], self.ids(report)), ("unknown", []))
        self.assertIn("the command's output", report["unseen"])

    def test_sandbox_rules_nothing_out(self):
        program = self.host(needs=[RUNTIME])
        box = tool("bwrap"), "--dev-bind", "/", "/", "--clearenv"
        if self.run_(*box, "/bin/true").returncode:
            self.skipTest("bwrap does not work here")

        self.assertEqual(self.only(self.why(*box, program), "library-missing")["library"], RUNTIME)
        self.assertNotIn("library", " ".join(self.why(*box, "/bin/false")["ruled_out"]))

    def test_library_that_should_have_a_symbol_is_known_by_its_namespace(self):
        symbol = "_ZN5nvdla5Layer7setAxisEi"
        self.search_path(self.lib(f"lib/{RUNTIME}").parent)
        supplier = self.lib("lib/libnvdla_compiler.so", source=defines(symbol))
        user = self.lib("lib/libplan.so", needs=[supplier, RUNTIME], source=calls(symbol))
        self.lib("lib/libnvdla_compiler.so")

        finding = self.only(self.why(*self.opens(user)), "symbol-missing")

        self.assertIn("libnvdla_compiler.so lacks", finding["message"])

    def test_children_that_fail_or_cannot_start(self):
        code = (
            "import subprocess, sys\n"
            "subprocess.call(['ls', 'absent'], stderr=subprocess.DEVNULL)\n"
            "try: subprocess.call(['ninja-absent'])\n"
            "except OSError: sys.exit(4)"
        )

        report = self.why(sys.executable, "-c", code)

        self.assertEqual(
            report["command"]["failed_children"],
            [{"name": "ls", "exit": 2}, {"name": "ninja-absent", "exit": None}],
        )
        self.assertIn(
            "ls exited with status 2", self.run_(TOOL, "why", sys.executable, "-c", code).stderr
        )
