"""Files that nothing loads raise no alarm, and variants that overwrite each other do."""

from gpu_code import static_runtime
from harness import TOOL, calls, commands_of, defines, holds
from packaged import SITE, PackagedCase


class AlarmCase(PackagedCase):
    def curand_of_cuda_13(self):
        self.lib("kit/libcurand.so.10", needs=[self.lib("kit/libcudart.so.13")], runpath="$ORIGIN")
        self.search_path("kit")


class Healthy(AlarmCase):
    def test_builds_for_other_releases_of_torch(self):
        core = self.lib(f"{SITE}/torch/lib/libc10.so", source=defines("newer"))
        self.wheel("torch", "2.14.0", core)

        def addon(release):
            return self.lib(
                f"{SITE}/addon/libaddon_torch{release}-cuda.so",
                needs=["libc10.so", "libcudart.so.12"],
                runpath="$ORIGIN/../torch/lib:$ORIGIN/../nvidia/cuda_runtime/lib",
                source=calls("_ZN3c105olderEv"),
            )

        self.nvidia("cuda-runtime", "libcudart.so.12", "12.4.127")
        self.wheel("addon", "1.0", addon("21"), addon("28"), requires=["torch"])
        self.assertEqual(self.ids(self.examine("env")), [])

        self.wheel("addon", "1.0", addon("214"), requires=["torch"])
        self.only(self.examine("env"), "symbol-missing")

    def test_toolkit_of_another_major_beside_the_wheels(self):
        """cuSPARSE and NCCL have one SONAME under CUDA 12 and 13."""
        later = self.lib("kit/libcudart.so.13")
        for name in "libcusparse.so.12", "libnccl.so.2":
            self.lib(f"kit/{name}", needs=[later])
        self.search_path("kit")
        needs = self.nvidia("cuda-runtime", "libcudart.so.12", "12.4.127"), "libcusparse.so.12"
        self.nvidia("cusparse", "libcusparse.so.12", "12.3")
        self.nvidia("cublas", "libcublas.so.12", "12.4")
        wheels = "nvidia-cuda-runtime-cu12", "nvidia-cusparse-cu12", "nvidia-cublas-cu12"
        self.wheel("quant", "1", self.lib(f"{SITE}/quant/gpu.so", needs=needs), requires=wheels)
        names = holds("libnccl.so.2", "libcublas.so.12")
        self.wheel("speech", "1", self.lib(f"{SITE}/speech/gpu.so", source=names), requires=wheels)

        self.assertEqual(self.ids(self.examine("--driver=570", "env")), [])

    def test_library_of_nvidias_that_would_take_the_machines_copy(self):
        self.curand_of_cuda_13()
        library = self.lib(f"{SITE}/cuquantum/lib/libcudensitymat.so.0", needs=["libcurand.so.10"])
        self.wheel("cudensitymat-cu12", "0.3", library)

        self.assertEqual(self.ids(self.examine("--driver=550", "env")), [])

    def test_archive_that_a_package_keeps_as_data(self):
        self.write("env/share/jupyter/lab/extensions/widget.tgz", "")

        self.assertEqual(self.examine("env")["verdict"], "sound")

    def test_runtime_for_the_cpu_that_a_package_requires(self):
        self.wheel("onnxruntime", "1.22", self.lib(f"{SITE}/onnxruntime/state.so"))
        self.only(self.examine("--gpu=A100", "env"), "cpu-only-build")

        self.wheel("speech", "1", requires=["onnxruntime"])

        report = self.examine("--gpu=A100", "env")
        self.assertEqual(self.ids(report), [])
        self.assertRegex(commands_of(report["findings"][0]["fix"])[0], "install .*onnxruntime-gpu")

    def test_wheel_that_only_another_of_nvidias_loads_is_not_loaded_first(self):
        self.nvidia("cublas", "libcublas.so.12", "12.4")
        self.nvidia(
            "cusolver",
            "libcusolver.so.11",
            "11.6",
            needs=["libcublas.so.12"],
            runpath="$ORIGIN/../../cublas/lib",
        )
        self.wheel(
            "speech", "1", self.lib(f"{SITE}/speech/gpu.so", source=holds("libcublas.so.12"))
        )
        self.only(self.examine("env"), "library-missing", "warning")

        runpath = "$ORIGIN/../nvidia/cublas/lib"
        self.wheel(
            "base", "1", self.lib(f"{SITE}/base/gpu.so", needs=["libcublas.so.12"], runpath=runpath)
        )

        self.assertEqual(self.ids(self.examine("env")), [])

    def test_one_answer_for_each_spelling_of_a_path(self):
        self.nvidia("cuda-runtime", "libcudart.so.12", "12.4.127")
        runpath = "$ORIGIN/../nvidia/cuda_runtime/lib"
        builds = [
            self.lib(f"{SITE}/quant/libquant_cuda{name}.so", needs=[runtime], runpath=runpath)
            for name, runtime in (("124", "libcudart.so.12"), ("118", "libcudart.so.11.0"))
        ]
        self.wheel("quant", "1.0", *builds)
        self.link("alias", self.prefix)
        for path in self.prefix, "env/bin/..", "./env/.", "env//", "alias", "alias/lib/..":
            self.assertEqual(self.ids(self.examine(path)), [], path)

    def test_variant_of_nvrtc_that_nothing_loads(self):
        directory = f"{SITE}/nvidia/cu13/lib"
        name = "libnvrtc-builtins.alt.so.13.0"
        files = (
            self.lib(f"{directory}/{name}"),
            self.lib(f"{directory}/libnvrtc.alt.so.13", source=holds(name)),
        )
        self.wheel("nvidia-cuda-nvrtc", "13.0.88", *files)
        self.assertEqual(self.ids(self.examine("env")), [])

        self.only(self.examine(files[1]), "builtins-missing")

    def test_builtins_that_are_linked_in_under_a_name_with_a_hash(self):
        builtins = self.lib(f"{SITE}/jit.libs/libnvrtc-builtins-a1d5fce3.so.12.6.85")
        for names, alarms in ((), ["builtins-missing"]), (("__nvrtc_builtins__12_6_get",), []):
            source = holds("libnvrtc-builtins.so.12.6", *names) + "char big[2 << 20] = {1};"
            nvrtc = self.lib(f"{SITE}/jit.libs/libnvrtc-a1f1e7d6.so.12.6.85", source=source)
            module = self.lib(f"{SITE}/jit/core.so", None, [nvrtc, builtins], nvrtc.parent)
            self.wheel("jit", "1.0", module, nvrtc, builtins)

            self.assertEqual(self.ids(self.examine("env")), alarms)

    def test_program_with_nvrtc_takes_no_headers_from_cuda_home(self):
        self.write("kit/include/cuda_fp16.h", "")
        self.write("kit/include/cuda.h", "#define CUDA_VERSION 13000\n")
        self.write("kit/include/cuda_runtime_api.h", "#define CUDART_VERSION 13000\n")
        self.versioned("app", "libnvrtc.so.12", "4.127", runpath="$ORIGIN")
        self.lib("app/libnvrtc-builtins.so.12.4")
        app = self.host("app/host", ["libnvrtc.so.12"], "$ORIGIN")

        self.assertEqual(self.ids(self.examine(app, CUDA_HOME=self.at("kit"))), [])

    def test_two_copies_of_one_library_never_meet_in_a_process(self):
        def user(place, name, symbol):
            link = self.lib(f"app/{place}/libnvJitLink.so.12", source=defines(symbol))
            self.lib(f"app/{place}/{name}", needs=[link], runpath="$ORIGIN", source=calls(symbol))

        user("old", "libcusparse.so.12", "__nvJitLinkCreate_12_4")
        user("new", "libcusparse.so.12", "__nvJitLinkCreate_12_9")
        self.assertEqual(self.ids(self.examine("app")), [])

        user("new", "libcufft.so.11", "__nvJitLinkCreate_12_9")

        self.assertIn("shadowed", self.ids(self.examine("app"), "warning"))
        self.last_asked = None  # the fix is a rule


class Fixes(AlarmCase):
    def test_machines_copy_for_another_major_does_not_stand_in_for_a_wheel(self):
        self.curand_of_cuda_13()
        module = self.lib(f"{SITE}/array/gpu.so", needs=["libcurand.so.10"])
        self.wheel("array", "1", module, requires=["nvidia-curand-cu12"])

        self.assertIn(
            "nvidia-curand-cu12", self.only(self.examine("env"), "library-missing")["fix"]
        )

    def test_wheels_also_replace_the_machines_copies_for_another_major(self):
        self.curand_of_cuda_13()
        needs = "libcublas.so.12", "libcurand.so.10"
        self.wheel("array", "1", self.lib(f"{SITE}/array/gpu.so", needs=needs))

        fix = self.examine("env")["fix"]

        self.assertRegex(fix, r"(?s)install.*nvidia-curand-cu12.*LD_LIBRARY_PATH=\S*curand/lib")

    def test_repair_that_a_run_has_withheld_is_not_taken_as_made(self):
        self.lib("kit/libnvjpeg.so.13")
        self.search_path("kit")
        self.nvidia("cublas", "libcublas.so.12", "12.4")
        module = self.lib(f"{SITE}/array/gpu.so", needs=["libcublas.so.12", "libnvjpeg.so.13"])
        self.wheel("array", "1", module)
        self.ok(TOOL, "enable", "env")
        python, flag, code = self.opens(module)

        report = self.why(python, flag, f"try: {code}\nexcept OSError: pass")

        self.assertFalse(self.only(report, "library-missing")["repairable"])

    def test_build_for_the_cpu_is_the_cause_if_the_error_says_so(self):
        core = self.lib(f"{SITE}/jaxlib/core.so")
        self.wheel("jaxlib", "0.9", core)
        python, flag, code = self.opens(core)
        error = "no platforms that are instances of gpu are present"

        report = self.why(python, flag, f"{code}; raise RuntimeError({error!r})")

        self.assertTrue(self.only(report, "cpu-only-build")["is_cause"])

    def test_program_is_led_to_the_wheel_that_is_installed(self):
        self.wheel("solver", "1.0", self.host(f"{SITE}/solver/solve", ["libcudart.so.12"]))

        fix = self.examine(f"{SITE}/solver/solve")["fix"]

        self.assertRegex(fix, r"(?s)install.*runtime-cu12.*LD_LIBRARY_PATH=\S*cuda_runtime/lib")

    def test_pins_of_a_toolkit_that_goes_with_its_framework(self):
        core = self.lib(f"{SITE}/torch/lib/libtorch_cuda.so")
        self.wheel("torch", "2.16.0", core, requires=["cuda-toolkit==13.2.2"])
        pin = 'nvidia-cuda-nvcc==13.2.86; extra == "nvcc"'
        self.wheel("cuda-toolkit", "13.2.2", requires=[pin])
        self.wheel("nvidia-cuda-nvcc", "13.0.88")
        module = self.lib(f"{SITE}/vllm/_C.so", needs=[core], runpath=core.parent)
        self.wheel("vllm", "0.36", module, requires=["torch==2.16.0", "cuda-toolkit[nvcc]"])
        finding = self.only(self.examine("env"), "package-mismatch")
        self.assertIn("vllm 0.36, through cuda-toolkit 13.2.2, requires", finding["message"])
        self.wheel("vllm", "0.36", module, requires=["torch==2.14.0", "cuda-toolkit[nvcc]"])

        report = self.examine("env")

        self.assertIn("torch 2.14.0", self.only(report, "package-mismatch")["message"])
        self.assertNotIn("13.2.86", report["fix"])


class Variants(PackagedCase):
    def test_wheel_is_for_the_runtime_that_is_linked_in(self):
        source = static_runtime("cuGreenCtxGetId")
        source += 'void *cudnn(void) { return dlopen("libcudnn.so.9", 2); }'
        module = self.wheel("paddle", "2.6", self.lib(f"{SITE}/paddle/libphi.so", source=source))

        self.assertIn("nvidia-cudnn-cu13", self.examine(module)["fix"])

    def test_the_one_for_gpus_stays(self):
        module = self.lib(f"{SITE}/sparse/core.so")
        self.wheel("sparse-cu126", "2.3.8", module)
        self.wheel("sparse", "2.3.8", module)

        finding = self.only(self.examine("env"), "wheel-conflict")

        self.assertIn("removes sparse, and puts the files of sparse-cu126 back", finding["fix"])

    def test_variant_that_the_machine_runs_stays(self):
        module = self.lib(f"{SITE}/mem/core.so")
        self.wheel("mem-cu12", "1", module)
        self.wheel("mem-cu13", "1", module)

        for machine, goes in ("--driver=550", 13), ("--gpu=V100", 13), ("--driver=580", 12):
            fix = self.only(self.examine(machine, "env"), "wheel-conflict")["fix"]
            self.assertIn(f"removes mem-cu{goes}", fix)

    def test_variant_whose_name_has_the_major_apart(self):
        module = self.lib(f"{SITE}/mlx/libmlx.so")
        self.wheel("mlx-cuda-12", "1", module)
        self.wheel("mlx-cpu", "1", module)

        self.assertIn("removes mlx-cpu", self.only(self.examine("env"), "wheel-conflict")["fix"])

    def test_projects_that_share_another_file_are_not_ours_to_judge(self):
        module = self.lib(f"{SITE}/cv/core.so")
        self.wheel("cv-python", "4.0", module)
        self.wheel("cv-python-headless", "4.0", module)
        self.assertEqual(self.ids(self.examine("env")), [])

    def test_runtimes_of_two_majors_that_share_only_headers(self):
        header = self.write(f"{SITE}/nvidia/cuda_runtime/include/cuda_fp16.h", "")
        for major, name in (11, "libcudart.so.11.0"), (12, "libcudart.so.12"):
            library = self.lib(f"{SITE}/nvidia/cuda_runtime/lib/{name}")
            self.wheel(f"nvidia-cuda-runtime-cu{major}", f"{major}.4", library, header)

        self.assertEqual(self.ids(self.examine("env")), [])
