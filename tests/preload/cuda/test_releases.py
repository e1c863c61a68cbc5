"""How a file's release is read, and which releases go together."""

from faults import FaultCase
from harness import SP, calls, defines

WHEEL = f"{SP}/nvidia/cudnn/lib"


class Families(FaultCase):
    def test_cublas_must_agree_in_the_patch_release(self):
        self.versioned("old", "libcublasLt.so.12", "4.2.65")
        self.search_path("old")
        right = self.versioned("new", "libcublasLt.so.12", "4.5.8")
        cublas = self.versioned("new", "libcublas.so.12", "4.5.8", needs=[right])

        self.repairs(right, self.host(), "open", cublas)

    def test_tensorrt_may_differ_in_the_patch_release(self):
        self.versioned("system", "libnvinfer_plugin.so.10", "3.1")
        self.search_path("system")
        self.versioned("own", "libnvinfer_plugin.so.10", "3.0")
        nvinfer = self.versioned("own", "libnvinfer.so.10", "3.0")

        log = self.leaves(self.host(), "open", nvinfer, "ask", "libnvinfer_plugin.so.10")

        self.assertEqual(log, "")

    def test_lead_follows_a_part_that_is_loaded(self):
        self.versioned("new", "libcublas.so.12", "4.5.8")
        self.search_path("new")
        part = self.versioned("old", "libcublasLt.so.12", "1.0.26")
        right = self.versioned("old", "libcublas.so.12", "1.0.26")

        self.repairs(right, self.host(), "open", part, "open", "libcublas.so.12")

    def test_part_that_is_only_about_to_load_follows_the_lead(self):
        self.versioned("old", "libcublasLt.so.12", "1.0.26")
        self.search_path("old")
        self.versioned("cuda/lib64", "libcublas.so.12", "1.0.26")
        self.env["CUDA_HOME"] = self.root / "cuda"
        right = self.versioned("new", "libcublasLt.so.12", "4.5.8")
        cublas = self.versioned("new", "libcublas.so.12", "4.5.8", needs=[right])
        extension = self.lib("ext.so", needs=[right, cublas], runpath="$ORIGIN/new")

        done = self.repairs(right, self.host(), "open", extension)

        self.assertTrue(self.gets(done, cublas), done.stdout)


class CudnnParts(FaultCase):
    OPS = "libcudnn_ops.so.9"

    def setUp(self):
        super().setUp()
        self.search_path("system")

    def test_builds_are_compared_only_for_a_wheel(self):
        cudnn = self.lib("own/libcudnn.so.9")
        self.lib(f"own/{self.OPS}")
        self.lib(f"system/{self.OPS}", source=defines("of_the_system"))

        log = self.leaves(self.host(), "open", cudnn, "ask", self.OPS)

        self.assertEqual(log, "")

    def test_optional_part_of_another_release_stays_as_a_dependency(self):
        part = self.versioned("system", "libcudnn_heuristic.so.9", "5.1")
        cudnn = self.versioned("own", "libcudnn_ops.so.9", "1.0", needs=[part])

        log = self.leaves(self.host(), "open", cudnn)

        self.assertRegex(log, "libcudnn_heuristic.so.9 left as .*it is release 9.5.1")

    def test_long_name_is_sought_only_beside_cudnn(self):
        """cuDNN asks for the short name next, and for that the whole order is searched."""
        cudnn = self.lib("own/libcudnn.so.9")
        right = self.versioned("cuda/lib64", self.OPS, "1.0")
        self.env["CUDA_HOME"] = self.root / "cuda"
        script = self.host(), "open", cudnn, "ask", f"{self.OPS}.1.0"

        self.leaves(*script)
        self.repairs(right, *script, "ask", self.OPS)

    def test_metadata_of_two_releases_shows_neither(self):
        cudnn = self.lib(f"{WHEEL}/libcudnn.so.9")
        self.write(f"{SP}/nvidia_cudnn_cu12-9.1.0.70.dist-info/RECORD", "")
        self.write(f"{SP}/nvidia_cudnn_cu12-9.8.0.87.dist-info/RECORD", "")
        self.versioned("system", self.OPS, "5.1")

        log = self.leaves(self.host(), "open", cudnn, "ask", self.OPS)

        self.assertEqual(log, "")

    def test_metadata_of_another_major_release_is_passed_over(self):
        cudnn = self.lib(f"{WHEEL}/libcudnn.so.9")
        self.lib(f"{WHEEL}/libcudnn_graph.so.9")
        self.write(f"{SP}/nvidia_cudnn_cu12-8.9.2.26.dist-info/RECORD", "")
        self.write(f"{SP}/nvidia_cudnn_cu12-9.1.0.70.dist-info/RECORD", "")
        self.versioned("system", self.OPS, "5.1")

        log = self.leaves(self.host(), "open", cudnn, "ask", self.OPS)

        self.assertIn("libcudnn.so.9 is 9.1.0.70", log)

    def test_exported_version_of_another_major_is_not_believed(self):
        cudnn = self.versioned("own", "libcudnn.so.9", "1.0")
        graph = self.lib("system/libcudnn_graph.so.9", source="int cudnn_graph_version = 90100;")

        log = self.leaves(self.host(), "open", cudnn, "ask", graph.name)

        self.assertEqual(log, "")


class MajorOfAWheel(FaultCase):
    """NCCL's name does not show the CUDA that it is built for, but its wheel does."""

    NAME = "libnccl.so.2"

    def setUp(self):
        super().setUp()
        self.env.update(PYTHONPATH=self.root / SP, CUDA_HOME=self.root / "cuda")
        self.runtime = self.lib("runtime/libcudart.so.12")
        self.right = self.lib(f"cuda/lib64/{self.NAME}")

    def test_by_its_directory(self):
        self.lib(f"{SP}/nvidia/cu13/lib/{self.NAME}")

        self.repairs(self.right, self.host(), "open", self.runtime, "open", self.NAME)

    def test_by_its_metadata(self):
        self.lib(f"{SP}/nvidia/nccl/lib/{self.NAME}")
        self.write(f"{SP}/nvidia_nccl_cu13-2.27.7.dist-info/RECORD", "")

        self.repairs(self.right, self.host(), "open", self.runtime, "open", self.NAME)


class Symbols(FaultCase):
    def test_versioned_import_counts_whatever_it_is_called(self):
        name = "libnppc.so.12"
        flags = ["-Wl,--default-symver"]
        self.lib(f"old/{name}", source=defines("nppOld"), flags=flags)
        self.search_path("old")
        right = self.lib(f"app/lib/{name}", source=defines("nppOld", "nppNew"), flags=flags)
        extension = self.lib("ext.so", needs=[right], source=calls("nppNew"))

        self.repairs(right, self.host(), "open", extension)

    def test_nvjitlink_shows_its_release_by_its_functions(self):
        source = defines("__nvJitLinkComplete_12_0", "__nvJitLinkComplete_12_4")
        library = self.lib("system/libnvJitLink.so.12", source=source)
        self.search_path("system")

        (event,) = self.events(self.host(), "open", library.name)

        self.assertEqual(event["release"], "12.4")


class Drivers(FaultCase):
    NAME = "libcuda.so.1"

    def setUp(self):
        super().setUp()
        self.kernel_module("580.178.04")
        self.search_path("first", "system")

    def test_older_only_in_the_last_number(self):
        self.driver("first", "580.178.03")
        right = self.driver("system", "580.178.04")

        self.repairs(right, self.host(), "open", self.NAME)

    def test_newer_will_do_if_the_modules_own_is_absent(self):
        self.driver("first", "570.86.10")
        right = self.driver("system", "595.45.04")

        self.repairs(right, self.host(), "open", self.NAME)

    def test_newer_that_the_user_names_comes_before_the_modules_own(self):
        self.driver("first", "570.86.10")
        self.driver("system", "580.178.04")
        right = self.driver("compat", "595.45.04")
        self.env["CUDARESOLVE_PATH"] = right.parent

        self.repairs(right, self.host(), "open", self.NAME)

    def test_fault_is_logged_only_for_a_library_that_needs_the_driver(self):
        self.driver("first", "570.86.10")
        host = self.host()

        nvrtc = self.leaves(host, "open", self.lib("x/libnvrtc.so.12"), "ask", self.NAME)
        runtime = self.leaves(host, "open", self.lib("x/libcudart.so.12"), "ask", self.NAME)

        self.assertEqual(nvrtc, "")
        self.assertIn("it is driver 570.86.10", runtime)
