"""What the library leaves alone, and the doctor explains."""

import os

import machine
from faults import FaultCase
from harness import SP, calls, defines, holds


class Restraint(FaultCase):
    def test_two_majors_get_a_message_and_no_guess(self):
        self.lib("app/lib/libnvrtc.so.12")
        self.lib("app/lib/libnvrtc.so.13")
        log, _ = self.leaves(self.host(source=holds("libnvrtc.so")), "open", "libnvrtc.so", diagnosis="library-missing")
        self.assertRegex(log, "libnvrtc.so.12.*libnvrtc.so.13.*fit equally")

    def test_two_releases_in_runfiles_get_a_message(self):
        self.versioned("app.runfiles/a/x", "libnccl.so.2", "18.1")
        self.versioned("app.runfiles/b/y", "libnccl.so.2", "21.5")
        self.assertIn("fit equally", self.leaves(self.host("app"), "open", "libnccl.so.2"))

    def test_no_second_major(self):
        self.env["CUDA_HOME"] = self.lib("home/lib64/libnvrtc.so.12").parent.parent
        runtime = self.lib("x/libcudart.so.13")
        host = self.host(needs=[runtime], runpath=runtime.parent, source=holds("libnvrtc.so.12"))
        log, text = self.leaves(host, "open", "libnvrtc.so.12", diagnosis="library-missing")
        self.assertEqual(log, "")
        self.assertIn("second CUDA major", text)
        self.assertNotEqual(self.found["severity"], "error")

    def test_question_before_the_major_that_the_program_has(self):
        self.env["CUDA_HOME"] = self.lib("home/lib64/libnvrtc.so.12").parent.parent
        host = self.host(runpath=self.lib("own/libnvrtc.so.13").parent)
        self.assertEqual(self.leaves(host, "open", "libnvrtc.so.12", "open", "libnvrtc.so.13"), "")

    def test_only_alt_or_another_minors_builtins(self):
        self.lib("cuda/libnvrtc-builtins.alt.so.12.4")
        self.lib("cuda/libnvrtc-builtins.so.12.9")
        nvrtc = self.lib("cuda/libnvrtc.so.12", source=holds("libnvrtc-builtins.so.12.4"))
        log, text = self.leaves(self.host(), "open", nvrtc, "ask", "libnvrtc-builtins.so.12.4", diagnosis="builtins-missing", examine=[nvrtc])
        self.assertIn("install the builtins of NVRTC 12.4", log)
        self.assertIn("'nvidia-cuda-nvrtc-cu12==12.4.*'", text)

    def test_module_of_another_major(self):
        self.lib("cuda13/lib64/libcudart.so.13")
        self.search_path("cuda13/lib64")
        self.env["LOADEDMODULES"] = "gcc/12:cuda/13.0"
        extension = self.lib("ext.so", needs=["libcudart.so.12"])
        _, text = self.leaves(self.host(), "open", extension, diagnosis="library-missing", examine=[extension])
        self.assertIn("Load a CUDA 12.x module", text)
        self.assertIn("rebuild", text)

    def test_driver_and_module_differ_with_no_other_copy(self):
        self.kernel_module("580.178.04")
        for version in ("570.86.10", "590.48.01"):
            self.search_path(version)
            self.driver(version, version)
            _, text = self.leaves(self.host(source=holds("libcuda.so.1")), "open", "libcuda.so.1", diagnosis="driver-mismatch")
            self.assertRegex(text, f"(?is){version}.*580.178.04.*reboot")

    def test_newer_compat_driver_is_legitimate(self):
        self.kernel_module("580.178.04")
        self.driver("compat", "595.45.04")
        self.driver("system", "580.178.04")
        self.search_path("compat", "system")
        self.assertEqual(self.leaves(self.host(), "open", "libcuda.so.1"), "")

    def test_old_nccl_that_is_already_loaded(self):
        old = self.lib("system/libnccl.so.2")
        new = self.lib(f"{SP}/nvidia/nccl/my lib/libnccl.so.2", source=defines("ncclCommRegister"))
        first = self.lib("first.so", needs=[old], runpath=old.parent)
        later = self.lib("later.so", needs=[new], runpath=new.parent, source=calls("ncclCommRegister"))
        script = self.host(), "open", first, "open", later
        log, text = self.leaves(*script, diagnosis="shadowed", examine=[first, later])
        self.assertIn(f"already loaded for {first}", log)
        self.assertIn(str(first), text)
        self.apply_fix(self.found)
        self.assertIn(f"{later} => ", self.preloaded(*script).stdout)

    def test_only_nvjitlink_is_too_old(self):
        old = self.lib("lib/libnvJitLink.so.12", source=defines("__nvJitLinkComplete_12_1"))
        cusparse = self.lib("lib/libcusparse.so.12", needs=[old], runpath="$ORIGIN", source=calls("__nvJitLinkComplete_12_4"))
        log, text = self.leaves(self.host(), "open", cusparse, diagnosis="mixed-release", examine=[cusparse])
        self.assertIn("12.4 or later", log)
        self.assertIn("'nvidia-nvjitlink-cu12>=12.4'", text)

    def test_no_near_match_for_a_windows_resource(self):
        name = "libnvinfer_builder_resource_win.so.10.3.0"
        self.lib("trt/libnvinfer_builder_resource.so.10.3.0")
        nvinfer = self.lib("trt/libnvinfer.so.10", source=holds(name), runpath="$ORIGIN")
        log, text = self.leaves(self.host(), "open", nvinfer, "ask", name, diagnosis="library-missing", examine=[nvinfer])
        self.assertEqual(log, "")
        self.assertIn("a different library", text)

    def test_file_that_fails_for_another_reason(self):
        self.lib("app/lib/libcublas.so.12")
        self.write("broken/libcublas.so.12", self.lib("broken/libcublas.so.12").read_bytes()[:100])
        self.search_path("broken")
        _, text = self.leaves(self.host(source=holds("libcublas.so.12")), "open", "libcublas.so.12", diagnosis="library-unloadable")
        self.assertIn("truncated", text)

    def test_plugin_that_also_needs_an_absent_driver_fails_quietly(self):
        plugin = self.lib("plugin.so", needs=[self.lib("app/lib/libcudart.so.12"), "libcuda.so.1"])
        done = self.preloaded(self.host(), "open", plugin, "list", self.root)
        self.assertRegex(done.stdout, r"!! libcuda.so.1: cannot open[^\n]*\n$")
        self.assertEqual(done.stderr, "")

    def test_function_from_a_sibling_is_not_lacking(self):
        runtime = self.lib("l/libcudart.so.12")
        helper = self.lib("l/libhelper.so", source=defines("cudaOwnHelper"))
        extension = self.lib("l/ext.so", needs=[runtime, helper], runpath="$ORIGIN", source=calls("cudaOwnHelper"))
        self.assertEqual(self.leaves(self.host(), "open", extension), "")

    def test_driver_is_never_taken_from_beside_the_caller(self):
        self.driver("app/bin", "580.178.04")
        self.assertEqual(self.leaves(self.host(), "open", "libcuda.so.1", "open", "libcuda.so"), "")

    def test_stub_stays_if_there_is_no_driver(self):
        self.stub("stubs/libcuda.so")
        self.search_path("stubs")
        self.assertIn("it is a stub", self.leaves(self.host(), "open", "libcuda.so"))

    def test_noload_other_names_and_other_majors(self):
        for name in ("libcublas.so.12", "libother.so.1", "libcudart.so.11.0"):
            self.lib(f"app/lib/{name}")
        self.link("app/lib/libcudart.so.12", "libcudart.so.11.0")
        self.assertEqual(self.leaves(self.host(), "open", "libother.so.1", "open", "libcudart.so.12",
                                     "flags", os.RTLD_NOW | os.RTLD_NOLOAD, "open", "libcublas.so.12"), "")

    def test_working_directory_is_never_searched(self):
        self.lib("libcublas.so.12")
        self.lib("lib/libcublas.so.12")
        self.env.update(CUDA_HOME=".", PYTHONPATH=":.", CUDARESOLVE_PATH=":.")
        self.assertIn("working directory is never searched", self.leaves(self.host(), "open", "libcublas.so.12"))

    def test_planted_files_are_not_loaded(self):
        if not machine.is_real_root():
            self.skipTest("only root can make another user's file")
        self.env["CUDA_HOME"] = self.root / "shared"
        path = self.lib("shared/lib/libcublas.so.12")
        for planted in (path, path.parent):
            planted.parent.chmod(0o1777)
            os.chown(planted, 4242, 4242)
            self.leaves(self.host(), "open", path.name)
            os.chown(planted, 0, 0)
            self.repairs(path, self.host(), "open", path.name)
