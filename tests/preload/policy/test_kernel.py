"""The right driver for each machine."""

import shutil
from pathlib import Path

from faults import FaultCase
from harness import defines, holds
from rooted import RootedCase

DRIVER = "libcuda.so.1"
BRANCHES = [535, 550, 565, 570, 575, 580]


class ForwardCompatibility(FaultCase):
    def setUp(self):
        super().setUp()
        self.compat = self.driver("cuda/compat", "580.95.05", serves=BRANCHES)
        self.runtime = self.lib("cuda/lib64/libcudart.so.13")

    def node(self, version, *cards):
        self.kernel_module(version)
        self.addCleanup(shutil.rmtree, "/proc/driver/nvidia", ignore_errors=True)
        for number, card in enumerate(cards):
            directory = Path(f"/proc/driver/nvidia/gpus/0000:0{number}:00.0")
            directory.mkdir(parents=True)
            (directory / "information").write_text(f"Model: \t\t {card}\nIRQ:   \t\t 16\n")
        return self.driver("system", version)

    def of_cuda_13(self, *needs):
        return self.host(needs=[*needs, self.runtime], runpath=self.runtime.parent)

    def test_branch_that_the_note_does_not_list(self):
        self.search_path("cuda/compat", "system")
        done = self.repairs(self.node("560.35.03"), self.host(), "open", DRIVER)
        self.assertIn("cannot serve the kernel module 560.35.03", done.stderr)

    def test_branch_that_it_lists(self):
        self.node("535.183.01", "NVIDIA A100-SXM4-80GB")
        self.search_path("cuda/compat", "system")
        self.assertEqual(self.leaves(self.host(), "open", DRIVER), "")

    def test_geforce_card(self):
        right = self.node("535.183.01", "NVIDIA GeForce RTX 4090")
        self.search_path("cuda/compat", "system")
        done = self.repairs(right, self.host(), "open", DRIVER)
        self.assertIn("on a NVIDIA GeForce RTX 4090", done.stderr)

    def test_geforce_card_beside_a_data_centre_one(self):
        self.node("535.183.01", "NVIDIA GeForce GT 1030", "NVIDIA A100-SXM4-80GB")
        self.search_path("cuda/compat", "system")
        self.leaves(self.host(), "open", DRIVER)

    def test_compat_is_taken_for_a_major_that_the_driver_lacks(self):
        self.node("535.183.01")
        self.search_path("system")
        host = self.of_cuda_13()
        self.repairs(
            self.compat, host, "open", self.runtime, "ask", DRIVER, diagnosis="driver-too-old"
        )

    def test_compat_for_a_driver_that_is_linked_ahead_of_the_runtime(self):
        self.search_path(self.node("535.183.01").parent)
        host = self.of_cuda_13(DRIVER)
        self.assertFalse(self.gets(self.plain(host, "list", self.root), self.compat))
        self.assertTrue(self.gets(self.started(host, "list", self.root), self.compat))

    def test_compat_is_taken_for_a_static_runtime(self):
        self.search_path(self.node("535.183.01").parent)
        self.env["CUDA_HOME"] = self.root / "cuda"
        text = "CUDA driver version is insufficient for CUDA runtime version"

        self.leaves(self.host(source=holds(text, "cuLibraryLoadData")), "open", DRIVER)
        self.repairs(self.compat, self.host(source=holds(text, "cuGreenCtxGetId")), "open", DRIVER)

    def test_compat_is_not_taken_without_need(self):
        self.search_path(self.node("535.183.01").parent)
        self.env["CUDA_HOME"] = self.root / "cuda"
        self.assertEqual(self.leaves(self.host(), "open", DRIVER), "")

    def test_compat_is_not_taken_where_it_cannot_serve(self):
        self.search_path(self.node("560.35.03").parent)
        log = self.leaves(self.of_cuda_13(), "open", DRIVER)
        self.assertIn("of CUDA 13, needs 580.65.06 or later", log)

    def test_compat_is_no_driver_for_a_machine_without_one(self):
        self.leaves(self.of_cuda_13(), "open", DRIVER)

    def test_compat_and_the_modules_egl_each_have_their_own_compiler(self):
        self.node("535.183.01")
        self.search_path("cuda/compat", "system")
        old = self.lib("system/libnvidia-gpucomp.so.535.183.01")
        new = self.lib("cuda/compat/libnvidia-gpucomp.so.580.95.05")
        egl = "open", self.lib("system/libEGL_nvidia.so.0", needs=[old])
        cuda = "open", DRIVER, "ask", new.name
        self.assertEqual(self.leaves(self.host(), *egl, *cuda), "")
        self.assertEqual(self.leaves(self.host(), *cuda, *egl), "")

    def test_jetson_has_its_own_numbering(self):
        self.search_path(self.driver("tegra", "1.1").parent)
        self.kernel_module("35.3.1")
        host = self.of_cuda_13(DRIVER)
        self.assertEqual(self.leaves(host, "open", DRIVER), "")
        self.assert_sound(host)

    def test_driver_is_not_to_be_installed_while_its_module_is_loaded(self):
        self.kernel_module("550.54.15")
        fixes = "".join(finding["fix"] for finding in self.doctor(self.host(needs=[DRIVER])))
        self.assertIn("kernel module is loaded", fixes)
        self.assertNotIn("Install the NVIDIA driver", fixes)

    def test_fix_keeps_an_entry_that_holds_other_libraries(self):
        self.kernel_module("580.178.04")
        self.driver("bundle", "535.183.01")
        right = self.driver("system", "580.178.04")
        host = self.host(needs=[self.lib("bundle/libother.so")], source=holds(DRIVER))
        self.search_path("bundle", "system")
        self.repairs(right, host, "open", DRIVER, diagnosis="driver-mismatch")

    def test_part_follows_libcuda_and_not_an_earlier_part(self):
        self.driver("right", "595.45.04")
        part = "libnvidia-ptxjitcompiler.so"
        early = self.lib(f"wrong/{part}.575.57.08", f"{part}.1")
        for place, version in ("wrong", "575.57.08"), ("right", "595.45.04"):
            right = self.lib(f"{place}/libnvidia-nvvm.so.{version}", "libnvidia-nvvm.so.4")
            self.link(f"{place}/libnvidia-nvvm.so.4", right.name)
        self.search_path("wrong", "right")
        script = "open", early, "open", DRIVER, "open", "libnvidia-nvvm.so.4"
        self.repairs(right, self.host(), *script)


class CameWithTheProgram(FaultCase):
    def setUp(self):
        super().setUp()
        self.wrong = self.stub(f"stubs/{DRIVER}")
        self.right = self.driver("system", "580.178.04", defines("cuInit"))
        self.search_path("system")

    def linked(self):
        source = "int cuInit(void); int use(void) { return cuInit(); }"
        return self.host(needs=[self.wrong], rpath=self.wrong.parent, source=source)

    def test_one_line_names_the_cure(self):
        (line,) = self.leaves(self.linked()).splitlines()
        self.assertRegex(line, f"came with the program.*stub.*{self.right.parent}.*cudaresolve run")

    def test_stub_in_use_is_never_called_repaired(self):
        events = self.events(self.linked(), "open", DRIVER, level="changes")
        self.assertEqual([(e["action"], e["fault"]) for e in events], [("keep", "stub")])

    def test_run_tells_once(self):
        self.right.unlink()
        self.assertEqual(len(self.started(self.linked()).stderr.splitlines()), 1)

    def test_stub_that_nothing_calls(self):
        host = self.host(needs=[self.wrong], rpath=self.wrong.parent)
        self.assertEqual(self.leaves(host), "")
        self.repairs(self.right, host, "open", DRIVER)


class Wsl(RootedCase):
    def test_linux_driver_ahead_of_wsls(self):
        linux = self.driver("opt/linux", "535.183.01")
        self.link("opt/linux/libcuda.so", DRIVER)
        right = self.lib(f"usr/lib/wsl/lib/{DRIVER}")
        for name in "libcuda.so", "libcuda.so.1.1":
            shutil.copy(right, right.with_name(name))
        env = {"LD_LIBRARY_PATH": "/opt/linux:/usr/lib/wsl/lib"}
        for name in DRIVER, "libcuda.so":
            script = "/host", "open", name
            self.assertEqual(self.last_result(*script, preload=False, **env), self.inside(linux))
            self.assertEqual(self.last_result(*script, **env), self.inside(right))
