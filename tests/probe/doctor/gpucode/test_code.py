"""GPU code and static runtimes, against the GPUs and the driver that they are to run on."""

import struct
import sys

from gpu_code import concatenated, fatbin, holding, static_runtime
from harness import TOOL, calls, compiled, fixture, must
from packaged import SITE, PackagedCase
from with_gpu import GpuCase

BROAD = "sm_75", "sm_80", "sm_90"


class Forecast(PackagedCase):
    def fits(self, path, gpus, *more):
        (build,) = self.examine("--gpu", gpus, *more, path)["code"]
        return " ".join(build["gpus"].values())

    def test_each_form_on_each_gpu(self):
        gpus = "7.5,sm_80,86,sm_87,sm_90,sm_100,sm_103,sm_120"
        words = {"n": "native", "c": "compiled", "-": "fails"}
        for target, expected in (
            ("sm_80", "-nn-----"),
            ("sm_86", "--n-----"),
            ("sm_90a", "----n---"),
            ("sm_100", "-----nn-"),
            ("sm_100a", "-----n--"),
            ("sm_100f", "-----nn-"),
            ("compute_80", "-ccccccc"),
            ("compute_90a", "----c---"),
            ("compute_100f", "-----cc-"),
        ):
            app = self.host(source=holding(fatbin(target)))
            self.assertEqual(self.fits(app, gpus), " ".join(map(words.get, expected)), target)

    def test_every_kind_of_file(self):
        data = fatbin("sm_86")
        member = compiled(holding(data))
        must("ar", "rc", self.at("libk.a"), member)
        cubin = struct.pack("<4sBBBBB7xHHI24xI12x", b"\x7fELF", 2, 1, 1, 0x33, 7, 2, 190, 1, 86)
        for path in (
            member,
            self.at("libk.a"),
            self.lib("libk.so", source=holding(data)),
            self.write("k.fatbin", data + data),
            self.write("k.cubin", cubin),
        ):
            self.assertEqual(self.fits(path, "sm_80,sm_89"), "fails native", path)
        ptx = self.write("k.ptx", "// text\r\n.version 8.0\r\n.target sm_86, debug\r\n")
        self.assertEqual(self.fits(ptx, "sm_80,sm_89"), "fails compiled")

    def test_ptx_against_the_driver(self):
        app = self.host(source=holding(fatbin("sm_80", "compute_80/8.7")))

        finding = self.only(self.examine("--gpu=sm_90", "--driver=565.57", app), "ptx-too-new")
        report = self.examine("--gpu=sm_90", "--driver=570", app)

        self.assertIn("driver 570 or later", finding["fix"])
        self.assertEqual((self.ids(report), self.ids(report, "note")), ([], ["ptx-compiled"]))
        self.assertEqual(self.ids(self.examine("--gpu=sm_80", "--driver=535", app)), [])

    def test_parts_for_some_gpus_only(self):
        parts = [fatbin(*BROAD)] * 5 + [fatbin("sm_90a"), fatbin("sm_120a")]
        main = self.lib(f"{SITE}/big/libmain.so", source=holding(*parts))
        hopper = self.lib(f"{SITE}/big/hopper.so", source=holding(fatbin("sm_90a")))
        self.wheel("big", "1.0", main, hopper)

        self.assertEqual(self.examine("--gpu=sm_80", "env")["findings"], [])
        finding = self.only(self.examine("--gpu=sm_120", "env"), "no-kernel-image")
        self.assertIn(
            "Install a build of big that has sm_120: one for CUDA 12.8 or", finding["fix"]
        )

    def test_concatenated_cubins(self):
        path = self.write("k.fatbin", concatenated("sm_80", "sm_90"))
        self.assertEqual(self.fits(path, "sm_75,sm_86,sm_90"), "fails native native")

    def test_zstd_takes_driver_550(self):
        path = self.write("k.fatbin", fatbin("sm_80", flags=0x8000))

        finding = self.only(self.examine("--gpu=sm_80", "--driver=545", path), "driver-too-old")

        self.assertIn("driver 550 or later", finding["fix"])
        self.assertEqual(self.fits(path, "sm_80", "--driver=550.54.15"), "native")

    def test_jetsons(self):
        for target, gpu, driver, expected in (
            ("sm_80", "sm_87", "540.4.0", "fails"),
            ("sm_80", "sm_87", "595", "native"),
            ("sm_87", "sm_89", "595", "fails"),
            ("compute_87/8.5", "sm_87", "540.4.0", "compiled"),
            ("compute_87/8.5", "sm_87", "540.2.0", "fails"),
            ("compute_101a/8.8", "sm_110", "580.00", "compiled"),
            ("compute_101f/8.8", "sm_103", "580", "fails"),
        ):
            path = self.write("k.fatbin", fatbin(target))
            self.assertEqual(self.fits(path, gpu, "--driver", driver), expected, (target, driver))
        app = self.host(source=holding(fatbin("sm_110")) + static_runtime("cuGreenCtxGetId"))
        self.assertEqual(self.ids(self.examine("--gpu=Thor", "--driver=580.00", app)), [])

    def package(self, name, files, **options):
        paths = [self.lib(f"{SITE}/{name}/{f}", source=holding(*p)) for f, p in files.items()]
        self.wheel(name, "1.0", *paths, **options)

    def test_one_module_that_runs_is_enough(self):
        later = [fatbin("sm_80", "sm_86", "sm_90")] * 9
        self.package("attention", {"_C.so": [fatbin(*BROAD)], "flash.so": later})

        self.assertEqual(self.ids(self.examine("--gpu=sm_75", "env")), [])
        self.only(self.examine("--gpu=sm_70", "env"), "no-kernel-image")

    def test_modules_for_one_gpu_each_are_extras(self):
        self.package("tuning", {"hopper.so": [fatbin("sm_90a")], "fp8.so": [fatbin("sm_100")]})

        report = self.examine("--gpu=sm_80", "env")

        self.assertEqual((self.ids(report), self.ids(report, "note")), ([], ["no-kernel-image"]))

    def test_bundled_library_does_not_clear_its_package(self):
        files = {"_C.so": [fatbin("sm_80")], "libnvcodec.so.1": [fatbin(*BROAD)] * 9}
        self.package("vision", files)

        finding = self.only(self.examine("--gpu=sm_90", "env"), "no-kernel-image")

        self.assertEqual(finding["message"], "vision has no code for sm_90")

    def test_package_that_another_has_brought_gets_a_note(self):
        self.package("hopper", {"_C.so": [fatbin("sm_90a")]})
        self.only(self.examine("--gpu=sm_80", "env"), "no-kernel-image")
        self.package("server", {"_C.so": [fatbin(*BROAD)]}, requires=["hopper"])

        report = self.examine("--gpu=sm_80", "env")

        self.assertEqual((self.ids(report), self.ids(report, "note")), ([], ["no-kernel-image"]))

    def test_gpus_that_nvrtc_compiles_for(self):
        for release, refused, taken in ("13.0", "sm_70", "sm_75"), ("12.4", "sm_100", "sm_90"):
            name = f"libnvrtc.so.{release[:2]}"
            self.versioned(release, name, f"{release[3]}.88", runpath="$ORIGIN")
            self.lib(f"{release}/libnvrtc-builtins.so.{release}")
            app = self.host(f"{release}/app", [name], "$ORIGIN")

            report = self.examine("--gpu", refused, app)

            finding = self.only(report, "toolkit-mismatch", "warning")
            self.assertEqual(finding["message"], f"NVRTC {release} cannot compile for {refused}")
            self.assertEqual(self.ids(self.examine("--gpu", taken, app)), [])

    def test_compat_driver_goes_along_to_the_target(self):
        self.driver("cuda/compat", "575.57.08")
        self.search_path("cuda/compat")
        app = self.host(source=holding(fatbin("sm_90")))

        self.only(self.examine("--gpu=sm_90", "--driver=580.95.05", app), "driver-mismatch")
        self.assertEqual(self.ids(self.examine("--gpu=sm_90", "--driver=535", app)), [])

    def test_flag_is_the_builders(self):
        source = holding(fatbin("sm_80"))
        self.write("cmake/CMakeCache.txt", "")
        self.lib("torch/libc10.so")
        for path, flag in (
            (self.lib("k.so", source=source), "-gencode arch=compute_90,code=sm_90"),
            (self.lib("torch_extensions/k/k.so", source=source), "LIST='8.0;9.0'"),
            (self.lib("cmake/src/k.so", source=source), "-DCMAKE_CUDA_ARCHITECTURES='80;90'"),
            (
                self.lib("torch/k.so", None, ["libc10.so"], "$ORIGIN", source=source),
                "LIST='8.0;9.0'",
            ),
            (
                self.lib("a.runfiles/k.so", source=source),
                "archs='compute_80:sm_80;compute_90:sm_90'",
            ),
        ):
            finding = self.only(self.examine("--gpu=sm_90", path), "no-kernel-image")
            self.assertIn(flag, finding["fix"].splitlines()[0])

    def test_toolkit_that_has_dropped_the_gpu(self):
        app = self.host(source=holding(fatbin("sm_80")) + static_runtime("cuGreenCtxGetId"))

        finding = self.only(self.examine("--gpu=sm_70", app), "no-kernel-image")

        self.assertIn("CUDA 12, as CUDA 13 has dropped sm_70", finding["fix"])

    def test_grid_and_needs(self):
        app = self.host(
            source=holding(fatbin("sm_80", "compute_86")) + static_runtime("cuGreenCtxCreate")
        )

        text = self.run_(TOOL, "doctor", "--gpu", "sm_75, sm_80, sm_90", app).stdout

        self.assertRegex(
            text, r"GPU code +sm_75 +sm_80 +sm_90\n  host +CUDA 12.4 +fails +native +compiled"
        )
        self.assertIn("needs driver 525.60.13 or later\n", text)
        verbose = self.run_(TOOL, "doctor", "-v", app).stdout
        self.assertIn("Needs    driver 525.60.13 or later, for CUDA 12.4\n", verbose)

    def test_with_no_gpu_it_says_that_it_could_not_judge(self):
        text = self.ok(TOOL, "doctor", self.host(source=holding(fatbin("sm_80")))).stdout

        self.assertRegex(
            text, "(?s)^No problem found in what was examined.*not checked.*name one with --gpu"
        )

    def test_damaged_code_is_never_cleared(self):
        data = fatbin(*BROAD)
        for damaged in data[:-9], data[:20] + bytes(4) + data[24:], data + b"x" * 16:
            done = self.run_(
                TOOL, "doctor", "--gpu=sm_80", self.lib("k.so", source=holding(damaged))
            )
            self.assertEqual(done.returncode, 2)
            self.assertIn("its GPU code is damaged or cut off", done.stderr)

    def test_stripped_section_headers_are_never_cleared(self):
        data = bytearray(self.host(source=holding(fatbin("sm_80"))).read_bytes())
        data[60:64] = bytes(4)

        done = self.run_(TOOL, "doctor", "--gpu=sm_90", self.write("bare", bytes(data), 0o755))

        self.assertEqual(done.returncode, 2)
        self.assertIn("section headers", done.stderr)

    def test_loose_files_in_a_directory_count_together(self):
        self.write("app/kernels/a.fatbin", fatbin("sm_80"))
        self.write("app/kernels/b.fatbin", fatbin("sm_90"))

        self.assertEqual(self.fits("app", "sm_75,sm_80,sm_90"), "fails native native")

    def test_build_that_is_named_for_the_environments_release(self):
        runtime = self.nvidia("cuda-runtime", "libcudart.so.12", "12.4.127")
        builds = [
            self.lib(f"{SITE}/bits/libbits_cuda{name}.so", needs=[runtime], source=holding(code))
            for name, code in ((124, fatbin("sm_90")), (128, fatbin("sm_90", "sm_120")))
        ]
        self.wheel("bits", "1", *builds)

        self.assertEqual(self.fits("env", "sm_90,sm_120"), "native fails")

    def test_bad_targets(self):
        for option in (
            "--gpu=A1001",
            "--gpu=RTX",
            "--gpu=",
            "--gpu=8.61",
            "--driver=12.4",
            "--driver=535x",
        ):
            done = self.run_(TOOL, "doctor", option, self.host())
            self.assertEqual((done.returncode, done.stdout), (2, ""))
            self.assertIn("such as", done.stderr)


class Drivers(PackagedCase):
    def too_old(self, path, driver, *more):
        return self.ids(self.examine("--driver", driver, *more, path)) == ["driver-too-old"]

    def test_least_driver_of_each_release(self):
        for soname, rest, too_old, enough in (
            ("9.2", "148", "390.157", "396.26"),
            ("10.2", "89", "430.64", "440.33"),
            ("11.0", "221", "440.118", "450.51.06"),
            ("12", "9.79", "520.61.05", "525.60.13"),
            ("13", "2.51", "575.57.08", "580"),
        ):
            runtime = self.versioned(soname, f"libcudart.so.{soname}", rest)
            app = self.host(needs=[runtime], runpath=runtime.parent)
            self.assertEqual(
                [self.too_old(app, d) for d in (too_old, enough)], [True, False], soname
            )

    def test_static_runtime(self):
        app = self.host(source=static_runtime("cuGreenCtxGetId"))
        self.assertEqual([self.too_old(app, d) for d in ("575", "580")], [True, False])

        self.search_path(self.driver("system", "575.57.08").parent)

        self.only(self.examine(app), "driver-too-old")
        self.only(self.why(app, "open", "libcuda.so.1"), "driver-too-old")

    def test_file_that_names_no_runtime_is_dated_by_its_ptx(self):
        plugin = self.lib("k.so", source=holding(fatbin("sm_90", "compute_90/9.0")))

        self.assertEqual([self.too_old(plugin, d) for d in ("575", "580")], [True, False])

    def test_compiler_needs_no_driver(self):
        self.search_path(self.driver("system", "575.57.08").parent, "cuda")
        self.lib("cuda/libnvrtc.so.13")

        report = self.why(self.host(), "open", "libnvrtc.so.13", "open", "libcuda.so.1")

        self.assertEqual(self.ids(report), [])

    def test_this_machines_driver_plays_no_part(self):
        app = self.lib("k.so", None, ["libcuda.so.1"], source=calls("cuGreenCtxCreate"))
        self.kernel_module("470.82.01")

        self.assertEqual(self.examine("--driver=550", app)["findings"], [])
        self.only(self.examine("--driver=535", app), "driver-symbol-missing")

    def test_driver_against_the_gpu(self):
        app = self.host(source=holding(fatbin("sm_70", "compute_70")))

        self.assertTrue(self.too_old(app, "550", "--gpu=sm_120"))
        self.only(self.examine("--gpu=sm_70", "--driver=590", app), "gpu-unreachable")
        self.assertEqual(self.ids(self.examine("--gpu=sm_70", "--driver=580.65.06", app)), [])


class Runs(GpuCase):
    def program(self, *parts):
        return self.host("train", main="caller.c", source=holding(*parts))

    def test_refused_kernel_in_a_run_that_ends_well(self):
        app = self.program(fatbin("sm_75", "sm_80"), fatbin(*BROAD))

        report = self.why(app, "init", "context", "kernel", ANSWERS="cuLibraryGetKernel=209")

        words = "train has no code for sm_90", "it has sm_75 sm_80, and no PTX", "scale(int*)"
        self.says(report, "no-kernel-image", *words)

    def test_eager_loading_offers_every_part(self):
        env = {"ANSWERS": "cuLibraryGetModule=209", "CUDA_MODULE_LOADING": "EAGER"}
        steps = "init", "context", "module"

        sound = self.why(self.program(fatbin("sm_80"), fatbin(*BROAD)), *steps, **env)
        unfit = self.why(self.program(fatbin("sm_80")), *steps, **env)

        self.assertEqual(self.ids(sound), [])
        self.says(unfit, "no-kernel-image", severity="warning")

    def test_nvidias_library_asks_for_kernels_of_other_gpus(self):
        source = fixture("caller.c"), holding(fatbin("sm_100"), fatbin(*BROAD), fatbin(*BROAD))
        flags = "-shared", "-Wl,-soname,libnccl.so.2", "-ldl"
        nccl = self._link("libnccl.so.2", list(map(compiled, source)), [], None, None, flags)
        steps = "(c.c_char_p * 4)(b'init', b'context', b'kernel')"
        code = f"import ctypes as c; c.CDLL('{nccl}').run_steps({steps})"

        report = self.why(sys.executable, "-c", code, ANSWERS="cuLibraryGetKernel=209")

        self.assertEqual(self.ids(report), [])

    def test_forced_compiling_without_ptx(self):
        self.env.update(ANSWERS="cuLibraryGetKernel=209", CUDA_FORCE_PTX_JIT=1)
        report = self.why(self.program(fatbin("sm_90")), "init", "kernel")
        self.says(report, "no-kernel-image", "CUDA_FORCE_PTX_JIT=1")

        self.paste(report)

        self.assertNotIn("CUDA_FORCE_PTX_JIT", self.env)

    def test_forced_compiling_blames_only_the_file_that_was_refused(self):
        self.env.update(ANSWERS="cuLibraryGetKernel=209", CUDA_FORCE_PTX_JIT=1)
        idle = self.lib("system/libidle.so", source=holding(fatbin("sm_90")))
        app = self.host("train", [idle], main="caller.c", source=holding(fatbin("sm_90")))

        self.says(self.why(app, "init", "kernel", "fail"), "no-kernel-image", "train has no PTX")
        self.last_asked = None  # the stand-in goes on refusing

    def test_ptx_that_is_made_as_it_runs(self):
        report = self.why(self.app, "init", "ptx", "fail", ANSWERS="cuModuleLoadData=222")

        self.says(
            report,
            "ptx-too-new",
            "PTX 8.8 comes from CUDA 12.9",
            "supports only CUDA 12.4",
            "driver 575",
        )

    def test_file_that_the_driver_was_not_seen_to_refuse(self):
        app = self.program(fatbin("sm_80"))

        self.says(self.why(app, "init", "context", "fail"), "no-kernel-image")
        self.says(self.why(app, "init", "context"), "no-kernel-image", severity="warning")
        self.assertEqual(self.ids(self.why(app, "init", "context", "ptx")), [])

    def test_doctor_judges_for_the_gpu_that_is_here(self):
        report = self.examine(self.program(fatbin("sm_80")))

        self.says(report, "no-kernel-image", "Stand-in 0 is sm_90")
        self.assertEqual(report["machine"]["architectures"], ["sm_90"])
