"""Single rules of the policy, each in a layout where no other rule decides."""

from faults import FaultCase
from harness import SP, calls, defines, holds


class RequestersMajor(FaultCase):
    """No CUDA library is loaded yet, so only the requester's dependencies show its major."""

    def extension(self):
        return self.lib("ext/ext.so", needs=["libnccl.so.2", "libcudart.so.12"])

    def test_build_for_another_major_is_passed_over(self):
        self.lib("ext/libnccl.so.2", needs=["libcudart.so.13"])
        self.lib("cuda/lib64/libcudart.so.12")
        self.lib("cuda/lib64/libcudart.so.13")
        right = self.lib("cuda/lib64/libnccl.so.2", needs=["libcudart.so.12"])
        self.env["CUDA_HOME"] = self.root / "cuda"

        self.repairs(right, self.host(), "open", self.extension())

    def test_log_names_the_requester_whose_major_it_is(self):
        self.lib("ext/libcudart.so.12")
        self.lib("ext/libnccl.so.2", needs=["libcudart.so.13"])

        log = self.leaves(self.host(), "open", self.extension())

        self.assertIn("it is not for CUDA 12, as ext.so is", log)


class PathIsAChoice(FaultCase):
    """A wrong copy that is opened by path is not reported; opened by name, it is replaced."""

    def check(self, wrong, right):
        self.search_path(wrong.parent, right.parent)
        host = self.host()

        log = self.leaves(host, "open", wrong)
        (event,) = self.events(host, "open", wrong)

        self.assertEqual(log, "")
        self.assertEqual((event["action"], event.get("fault")), ("keep", None))
        self.repairs(right, host, "open", wrong.name)

    def test_stub(self):
        self.check(self.stub("stubs/libcuda.so.1"), self.driver("system", "580.178.04"))

    def test_driver_older_than_the_module(self):
        self.kernel_module("580.178.04")
        self.driver("old", "570.86.10")
        self.check(self.at("old/libcuda.so.1"), self.driver("system", "580.178.04"))

    def test_dependencies_of_the_chosen_file_are_still_judged(self):
        stub = self.stub("stubs/libcuda.so.1")
        right = self.driver("system", "580.178.04")
        self.search_path("stubs", "system")

        self.repairs(right, self.host(), "open", self.lib("x/libcudart.so.12", needs=[stub]))


class LoadedCopies(FaultCase):
    """The wrong copy is a dependency of the program, so it is loaded before the preload runs."""

    def host_with_stub(self):
        stub = self.stub("cuda/stubs/libcuda.so.1")
        self.search_path("cuda/stubs", "system")
        return self.host(needs=[stub])

    def test_stub_is_replaced_for_dlopen(self):
        right = self.driver("system", "580.178.04")

        done = self.repairs(right, self.host_with_stub(), "open", "libcuda.so.1")

        self.assertIn(f"libcuda.so.1 => {right}\n", done.stdout)
        self.assertIn("already loaded", done.stderr)

    def test_builtins_of_another_release_are_replaced_for_dlopen(self):
        name = "libnvrtc-builtins.so"
        self.lib(f"system/{name}.13.0", name)
        self.search_path("system")
        host = self.host(needs=[self.link(f"system/{name}", f"{name}.13.0")])
        nvrtc = self.lib("old/libnvrtc.so.11.0", source=holds(name))
        right = self.lib(f"old/{name}.11.0")

        done = self.repairs(right, host, "open", nvrtc, "ask", name)

        self.assertIn(f"{name} => {right}\n", done.stdout)
        self.assertIn("already loaded", done.stderr)

    def test_stub_stays_for_a_dependency(self):
        """The loader would bind the dependency to the first copy with that SONAME anyway."""
        extension = self.lib("ext.so", needs=[self.driver("system", "580.178.04")])

        log = self.leaves(self.host_with_stub(), "open", extension)

        self.assertRegex(log, "libcuda.so.1 left as .*already loaded.*it is a stub")

    def test_driver_older_than_the_module_stays(self):
        self.kernel_module("580.178.04")
        host = self.host(needs=[self.driver("old", "570.86.10")])
        self.driver("system", "580.178.04")
        self.search_path("old", "system")

        log = self.leaves(host, "open", "libcuda.so.1")

        self.assertRegex(log, "came with the program.*it is driver 570.86.10")

    def test_family_member_of_another_release_stays(self):
        host = self.host(needs=[self.versioned("old", "libcublasLt.so.12", "1.0.26")])
        self.search_path("old")
        self.versioned("new", "libcublasLt.so.12", "4.5.8")
        cublas = self.versioned("new", "libcublas.so.12", "4.5.8")

        log = self.leaves(host, "open", cublas, "ask", "libcublasLt.so.12")

        self.assertRegex(log, "already loaded.*it is release 12.1.0.26")


class Nvml(FaultCase):
    """Unlike libcuda, NVML must be of the kernel module's very version."""

    NAME = "libnvidia-ml.so.1"

    def setUp(self):
        super().setUp()
        self.kernel_module("580.178.04")
        self.search_path("first", "system")

    def nvml(self, directory, version):
        source = calls("ioctl") + defines("nvmlInit_v2")
        real = self.lib(f"{directory}/libnvidia-ml.so.{version}", self.NAME, source=source)
        self.link(f"{directory}/{self.NAME}", real.name)
        return real

    def check_replaced(self, version):
        self.nvml("first", version)
        right = self.nvml("system", "580.178.04")

        done = self.repairs(right, self.host(), "open", self.NAME)

        self.assertIn(f"it is driver {version}, and the kernel module is 580.178.04", done.stderr)

    def test_older_is_replaced(self):
        self.check_replaced("580.95.05")

    def test_newer_is_replaced(self):
        self.check_replaced("595.45.04")

    def test_newer_is_no_replacement(self):
        self.nvml("first", "570.86.10")
        self.nvml("system", "595.45.04")

        log = self.leaves(self.host(), "open", self.NAME)

        self.assertRegex(log, "no other copy fits.*it is driver 595.45.04")

    def test_the_modules_version_is_left_alone(self):
        self.nvml("first", "580.178.04")
        self.nvml("system", "580.178.04")

        self.assertEqual(self.leaves(self.host(), "open", self.NAME), "")


class BesideLoadedLibraries(FaultCase):
    NAME = "libcublas.so.12"

    def test_beside_a_cuda_library(self):
        runtime = self.lib("toolkit/libcudart.so.12")
        right = self.lib(f"toolkit/{self.NAME}")

        self.repairs(right, self.host(), "open", runtime, "open", self.NAME)

    def test_beside_the_target_of_a_linked_cuda_library(self):
        runtime = self.link("links/libcudart.so.12", self.lib("toolkit/libcudart.so.12"))
        right = self.lib(f"toolkit/{self.NAME}")

        self.repairs(right, self.host(), "open", runtime, "open", self.NAME)

    def test_not_beside_other_libraries_or_the_driver(self):
        other, driver = self.lib("other/libother.so"), self.driver("driver", "580.178.04")
        self.lib(f"other/{self.NAME}")
        self.lib(f"driver/{self.NAME}")

        log = self.leaves(self.host(), "open", other, "open", driver, "open", self.NAME)

        self.assertEqual(log, "")

    def test_part_of_the_driver_beside_libcuda(self):
        name = "libnvidia-ptxjitcompiler.so.1"
        driver = self.driver("compat", "580.178.04")
        right = self.lib("compat/libnvidia-ptxjitcompiler.so.580.178.04", name)
        self.link(f"compat/{name}", right.name)

        self.repairs(right, self.host(), "open", driver, "ask", name)


class RunfilesAndSitePackages(FaultCase):
    def test_runfiles_come_first(self):
        extension = self.lib(f"{SP}/pkg/ext.so", needs=["libcublas.so.12"])
        wheel = self.lib(f"{SP}/nvidia/cublas/lib/libcublas.so.12")
        declared = self.lib("app.runfiles/cuda/lib/libcublas.so.12")
        host = self.host("app")

        self.repairs(declared, host, "open", extension)
        declared.unlink()
        self.repairs(wheel, host, "open", extension)
