"""The fix names the build of a package that fits: torch's from PyTorch's table, and others'."""

from gpu_code import fatbin, holding
from harness import commands_of
from indexed import IndexedCase

INDEX = "--index-url https://download.pytorch.org/whl/"
TABLE = """
PYTORCH_RELEASES_CODE_CC: dict[str, dict[str, set[int]]] = {
    "12.6": {
        "x86_64": {50, 60, 70, 75, 80, 86, 90},
        "aarch64": {70, 80, 90},
    },
    "13.2": {
        "x86_64": {75, 80, 86, 90, 100, 120},
        "aarch64": {80, 90, 100, 110, 120},
    },
}
"""
FLAT_TABLE = """
PYTORCH_RELEASES_CODE_CC: dict[str, set[int]] = {
    "12.5": {50, 60, 70, 80, 86, 90},
    "13.0": {75, 80, 86, 90, 100, 110, 120},
}
"""


class Builds(IndexedCase):
    def runtime(self, major):
        library = self.lib(f"built/libcudart.so.{major}")
        name, place = ("-cu12", "cuda_runtime") if major == 12 else ("", "cu13")
        files = {f"nvidia/{place}/lib/{library.name}": library}
        return self.offer(f"nvidia-cuda-runtime{name}", f"{major}.0", files)

    def torch(self, version, cuda, *targets, table=""):
        major = int(cuda.split(".")[0])
        core = self.lib(
            f"built/{version}/libtorch_cuda.so",
            needs=[f"libcudart.so.{major}"],
            runpath="$ORIGIN/../../nvidia/cu13/lib:$ORIGIN/../../nvidia/cuda_runtime/lib",
            source=holding(fatbin(*targets)),
        )
        files = {
            "torch/lib/libtorch_cuda.so": core,
            "torch/version.py": f"\ncuda = '{cuda}'\n",
            "torch/cuda/__init__.py": table,
        }
        runtime = self.runtime(major)
        return self.offer("torch", version, files, [runtime.name.split("-")[0]]), runtime

    def command(self, finding, gpu, driver):
        report = self.examine(f"--gpu={gpu}", f"--driver={driver}", "env")
        self.only(report, finding)
        return "\n".join(commands_of(report["fix"]))

    def current(self, table=TABLE):
        self.install(*self.torch("2.16.0", "13.2", "sm_75", "sm_80", "sm_120", table=table))

    def test_torch_for_an_older_gpu(self):
        self.current()
        self.install(self.offer("torchvision", "0.29.2", requires=["torch>=2.14"]))
        self.torch("2.16.0+cu126", "12.6", "sm_70")
        self.offer("torchvision", "0.29.2+cu126", requires=["torch>=2.14"])

        command = self.command("no-kernel-image", "V100", 580)

        self.assertIn(f"torch==2.16.0+cu126 torchvision==0.29.2+cu126 {INDEX}cu126", command)
        self.assert_fix_works()
        self.assertFalse(list(self.site.glob("nvidia/cu13/lib/*")))

    def test_stale_companion_is_installed_once_with_the_new_torch(self):
        self.current()
        module = self.lib("built/vision.so", needs=["libtorch_cuda.so"])
        self.install(self.offer("torchvision", "0.26.0", {"tv/_C.so": module}, ["torch==2.11.0"]))
        self.torch("2.16.0+cu126", "12.6", "sm_80")
        self.offer("torchvision", "0.29.2+cu126", requires=["torch>=2.14"])

        (command,) = commands_of(self.examine("--gpu=A100", "--driver=550", "env")["fix"])

        self.assertIn(f"torch==2.16.0+cu126 'torchvision>=0.29' {INDEX}cu126", command)

    def test_torch_for_an_older_driver(self):
        self.current()
        self.torch("2.16.0+cu126", "12.6", "sm_80")

        self.assertIn("torch==2.16.0+cu126", self.command("driver-too-old", "A100", 550))

    def test_table_in_its_first_form(self):
        self.current(FLAT_TABLE)
        self.torch("2.16.0+cu125", "12.5", "sm_70")

        self.assertIn(f"{INDEX}cu125", self.command("no-kernel-image", "V100", 580))

    def test_last_release_that_serves_both_the_gpu_and_the_driver(self):
        self.current()
        self.torch("2.11.0+cu128", "12.8", "sm_120")

        self.assertIn("torch==2.11.0+cu128", self.command("driver-too-old", "sm_120", 570))

    def test_first_release_for_a_newer_gpu(self):
        self.install(*self.torch("2.6.0", "12.4", "sm_70", "sm_80", "sm_90"))
        self.install(self.offer("torchaudio", "2.6.0", requires=["torch==2.6.0"]))
        self.torch("2.7.1+cu128", "12.8", "sm_120")
        self.offer("torchaudio", "2.7.1", requires=["torch==2.7.1"])

        command = self.command("no-kernel-image", "sm_120", 580)

        self.assertIn("torch==2.7.1+cu128 'torchaudio==2.7.*'", command)

    def test_no_build_that_another_package_could_not_use(self):
        self.current()
        module = self.lib("built/serve.so", needs=["libcudart.so.13"])
        self.install(self.offer("serve", "1", {"serve/_C.so": module}, ["torch==2.16.0"]))

        self.assertEqual(self.command("driver-too-old", "A100", 550), "")

    def test_companion_comes_from_the_index_of_its_torch(self):
        self.install(*self.torch("2.6.0+cu124", "12.4", "sm_80"))
        module = self.lib("built/vision.so", needs=["libtorch_cuda.so"])
        self.install(self.offer("torchvision", "0.20.1", {"tv/_C.so": module}, ["torch==2.5.1"]))
        self.offer("torchvision", "0.21.0+cu124", requires=["torch==2.6.0"])

        command = self.command("package-mismatch", "A100", 580)

        self.assertIn(f"torch==2.6.0+cu124 {INDEX}cu124", command)

    def test_release_for_the_environments_major(self):
        self.install(*self.torch("2.6.0", "12.4", "sm_80"))

        def runtime(version, library):
            provider = self.lib(f"built/{version}/libcuda_provider.so", needs=[library])
            return self.offer("onnxruntime-gpu", version, {f"ort/{provider.name}": provider})

        self.install(runtime("1.18.0", "libcudart.so.11.0"))
        runtime("1.26.0", "libcudart.so.12")
        runtime("1.32.0", "libcudart.so.13")
        runtime("1.22.0", "libcudart.so.12")
        self.install(self.offer("app", "1", requires=["onnxruntime-gpu<1.23"]))

        self.assertIn(">=1.19,<1.27,<1.23", self.command("library-missing", "A100", 580))

    def test_variant_for_gpus_takes_the_place_of_that_for_the_cpu(self):
        path = "xgboost/lib/libxgboost.so"
        self.install(self.offer("xgboost-cpu", "3.2.0", {path: self.lib("built/cpu.so")}))
        for_gpus = self.lib("built/gpu.so", source=holding(fatbin("sm_80")))
        self.offer("xgboost", "3.2.0", {path: for_gpus})

        self.assertIn("'xgboost==3.2.*'", self.command("cpu-only-build", "A100", 580))
        self.assert_fix_works()

        self.assertEqual((self.site / path).read_bytes(), for_gpus.read_bytes())

    def test_lightgbm_is_a_fault_only_where_it_is_asked_for_cuda(self):
        path = "lightgbm/lib/lib_lightgbm.so"
        self.install(self.offer("lightgbm", "4.7.0", {path: self.lib("built/cpu.so")}))
        self.assertEqual(self.ids(self.examine("--gpu=A100", "env")), [])
        python, flag, code = self.opens(self.site / path)
        error = "[LightGBM] [Fatal] CUDA Tree Learner was not enabled in this build."

        report = self.why(python, flag, f"{code}; raise SystemExit({error!r})")

        finding = self.only(report, "cpu-only-build")
        self.assertIn("lightgbm 4.7.0", finding["message"])
        self.assertIn("USE_CUDA=ON", finding["fix"])

    def test_no_build_that_would_break_a_pin(self):
        self.install(*self.torch("2.6.0", "12.4", "sm_80"))
        self.install(self.offer("app", "1", requires=["torch==2.6.0"]))

        self.assertEqual(self.command("no-kernel-image", "B200", 580), "")
        self.assertIn("break what app 1 requires", self.last_fix)

    def test_no_build_for_a_gpu_that_the_driver_cannot_run(self):
        self.install(*self.torch("2.6.0", "12.4", "sm_90"))

        self.assertNotIn("index", self.examine("--gpu=H100", "--driver=470", "env")["fix"])
