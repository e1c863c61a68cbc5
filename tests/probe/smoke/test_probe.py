"""cudaresolve-probe, on stand-ins for NVRTC and the driver."""

import json
import socket

from harness import PRELOAD, PROBE, IsolatedCase, calls, fixture

STAGES = "load-nvrtc compile builtins load-driver init devices module launch verify".split()
BUILTINS = "libnvrtc-builtins.so.12.4"


class ProbeCase(IsolatedCase):
    """Starts from a sound machine with two GPUs."""

    def setUp(self):
        super().setUp()
        self.nvrtc = self.lib("cuda/libnvrtc.so.12", source=fixture("nvrtc.c"))
        self.builtins = self.lib(f"cuda/{BUILTINS}")
        source = calls("ioctl") + fixture("driver.c") + fixture("gpus.c")
        self.libcuda = self.lib(
            "system/libcuda.so.580.178.04", "libcuda.so.1", source=source, flags=["-lm"]
        )
        self.link("system/libcuda.so.1", self.libcuda.name)
        self.search_path("cuda", "system")
        self.env["FAKE_GPUS"] = 2

    def probe(self, *arguments, **env):
        done = self.run_(PROBE, "--json", *arguments, env=env)
        (line,) = done.stdout.splitlines()
        result = json.loads(line)
        self.assertEqual(result["exit"], done.returncode)
        self.assertEqual(result["passed"], done.returncode == 0)
        return result

    def detail(self, result, stage):
        return result["stages"][STAGES.index(stage)].get("detail") or ""

    def paths(self, result):
        return {library["name"]: library["path"] for library in result["libraries"]}

    def assert_stages(self, result, *statuses):
        """The stages after the given ones are skipped."""
        statuses += ("skipped",) * (len(STAGES) - len(statuses))
        self.assertEqual([stage["name"] for stage in result["stages"]], STAGES)
        self.assertEqual(tuple(stage["status"] for stage in result["stages"]), statuses)

    def assert_fails(self, result, stage, cause, status=1, detail=""):
        self.assertEqual((result["stage"], result["id"], result["exit"]), (stage, cause, status))
        statuses = ["passed"] * STAGES.index(stage) + ["failed"]
        # The driver is tested all the same.
        if len(statuses) <= 3 and cause != "crash":
            statuses += ["skipped"] * (3 - len(statuses)) + ["passed"] * 6
        self.assert_stages(result, *statuses)
        self.assertIn(detail, self.detail(result, stage))
        for field in ("error", "cause", "remedy"):
            self.assertTrue(result[field], field)


class Passing(ProbeCase):
    def test_every_stage(self):
        result = self.probe(SLURM_PROCID=3)

        self.assert_stages(result, *["passed"] * len(STAGES))
        self.assertEqual((result["v"], result["event"], result["exit"]), (1, "probe", 0))
        self.assertEqual((result["host"], result["rank"]), (socket.gethostname(), "3"))
        self.assertRegex(result["ptx_hash"], "^[0-9a-f]{16}$")
        self.assertIsNone(result.get("id"))
        self.assertEqual(
            result["libraries"],
            [
                {"name": "libnvrtc", "path": str(self.nvrtc), "version": "12.4"},
                {"name": "libnvrtc-builtins", "path": str(self.builtins), "version": "12.4"},
                {"name": "libcuda", "path": str(self.libcuda), "version": "580.178.04"},
            ],
        )

    def test_compile_only_needs_no_driver(self):
        self.libcuda.unlink()

        result = self.probe("--compile-only")

        self.assert_stages(result, "passed", "passed", "passed")
        self.assertEqual(result["exit"], 0)

    def test_driver_alone_needs_no_nvrtc(self):
        self.nvrtc.unlink()

        alone, listed = self.probe("--driver-only"), self.probe("--list")

        self.assert_stages(alone, *["skipped"] * 3, *["passed"] * 6)
        self.assert_stages(listed, *["skipped"] * 3, *["passed"] * 3)
        self.assertEqual((alone["exit"], listed["exit"]), (0, 0))
        self.assertEqual([gpu["arch"] for gpu in listed["call"]["gpus"]], [80, 90])

    def test_newest_nvrtc_unless_one_is_named(self):
        newest = self.lib("cuda/libnvrtc.so.13", source=fixture("nvrtc.c"))

        default, named = self.probe(), self.probe("--nvrtc", self.nvrtc)

        self.assertEqual(self.paths(default)["libnvrtc"], str(newest))
        self.assertEqual(self.paths(named)["libnvrtc"], str(self.nvrtc))

    def test_nvrtc_that_has_its_builtins_built_in(self):
        result = self.probe("--compile-only", FAKE_NVRTC="built-in")

        self.assertEqual((result["exit"], list(self.paths(result))), (0, ["libnvrtc"]))
        self.assertIn("built in", self.detail(result, "builtins"))

    def test_cubin_is_for_the_chosen_device(self):
        result = self.probe("--device", "1")

        self.assertEqual((result["exit"], self.detail(result, "module")), (0, "cubin on device 1"))

    def test_ptx_for_a_gpu_that_nvrtc_does_not_know(self):
        result = self.probe(FAKE_NVRTC="older-than-gpu")

        self.assertEqual((result["exit"], self.detail(result, "module")), (0, "PTX on device 0"))


class NvrtcFailures(ProbeCase):
    def test_absent(self):
        self.nvrtc.unlink()

        self.assert_fails(self.probe(), "load-nvrtc", "no-nvrtc", detail="No such file")

    def test_another_library(self):
        result = self.probe("--nvrtc", self.lib("libother.so"))

        self.assert_fails(result, "load-nvrtc", "no-nvrtc", detail="lacks NVRTC's functions")

    def test_stub_whose_message_stays_out_of_the_json(self):
        self.assert_fails(self.probe(FAKE_NVRTC="stub"), "load-nvrtc", "nvrtc-stub")

    def test_kernel_is_rejected(self):
        result = self.probe(FAKE_NVRTC="reject")

        self.assert_fails(result, "compile", "compile-failed", detail='"sinf" is undefined')
        self.assertEqual(result["error"], "NVRTC_ERROR_COMPILATION")

    def test_crash(self):
        self.assert_fails(self.probe(FAKE_NVRTC="crash"), "compile", "crash", detail="signal 11")


class Builtins(ProbeCase):
    def setUp(self):
        super().setUp()
        self.search_path("system")
        self.arguments = "--nvrtc", self.nvrtc

    def shadow_with_another_release(self):
        self.link(f"system/{BUILTINS}", self.lib("system/libnvrtc-builtins.so.12.9"))

    def assert_repaired(self, result):
        self.assertEqual(result["exit"], 0)
        self.assertEqual(self.paths(result)["libnvrtc-builtins"], str(self.builtins))

    def test_missed_without_the_preload(self):
        plain, preloaded = self.probe(*self.arguments), self.probe(*self.arguments, **PRELOAD)

        self.assert_fails(plain, "compile", "builtins-missing", detail=f"open {BUILTINS}")
        self.assert_repaired(preloaded)

    def test_another_release_without_the_preload(self):
        self.shadow_with_another_release()

        plain, preloaded = self.probe(*self.arguments), self.probe(*self.arguments, **PRELOAD)

        self.assert_fails(plain, "builtins", "builtins-mismatch", detail="12.9, but NVRTC is 12.4")
        self.assert_repaired(preloaded)

    def test_another_release_is_blamed_for_a_failed_compile(self):
        self.shadow_with_another_release()

        result = self.probe(*self.arguments, FAKE_NVRTC="reject")

        self.assert_fails(result, "compile", "builtins-mismatch")


class DriverFailures(ProbeCase):
    def test_absent(self):
        self.libcuda.unlink()

        self.assert_fails(self.probe(), "load-driver", "no-driver", status=3)

    def test_dependency_is_absent(self):
        result = self.probe("--driver", self.lib("x/libcuda.so.1", needs=["libabsent.so"]))

        self.assert_fails(result, "load-driver", "driver-unloadable", detail="libabsent.so")

    def test_another_library(self):
        result = self.probe("--driver", self.lib("libother.so"))

        self.assert_fails(result, "init", "driver-unloadable", detail="lacks cuInit")

    def test_lacks_a_later_function(self):
        result = self.probe("--driver", self.lib("x/libcuda.so.1", source=fixture("driver.c")))

        self.assert_fails(result, "devices", "driver-too-old", detail="lacks cuDeviceGet")

    def test_each_way_that_cuinit_fails(self):
        for way, cause, status, detail in (
            ("34", "stub-driver", 1, "cuInit returned 34"),
            ("-1", "stub-driver", 1, "cuInit returned -1"),
            ("35", "driver-too-old", 1, "cuInit returned 35"),
            ("old", "driver-too-old", 1, "CUDA 12, which needs driver 525"),
            ("100", "no-gpu", 3, "cuInit returned 100"),
            ("802", "not-ready", 1, "cuInit returned 802"),
            ("803", "driver-mismatch", 1, "cuInit returned 803"),
            ("804", "driver-mismatch", 1, "cuInit returned 804"),
            ("999", "driver-error", 1, "cuInit returned 999"),
            ("crash", "crash", 1, "killed by signal 11"),
            ("exit", "crash", 1, "exit status 0"),
        ):
            with self.subTest(way):
                self.assert_fails(self.probe(FAKE_DRIVER=way), "init", cause, status, detail)

    def test_no_forward_compatibility(self):
        self.assertIn("forward compatibility", self.probe(FAKE_DRIVER="804")["cause"])

    def test_gpu_that_another_process_holds(self):
        result = self.probe(FAKE_ERROR="cuDevicePrimaryCtxRetain 46")

        self.assert_fails(result, "module", "gpu-busy")

    def test_gpu_that_nvrtc_has_dropped(self):
        result = self.probe(FAKE_NVRTC="newer-than-gpu")

        self.assert_fails(result, "module", "gpu-too-old", detail="sm_80")

    def test_nvrtc_that_the_driver_supports_goes_first(self):
        self.lib("cuda/libnvrtc.so.13", source=fixture("nvrtc.c"))

        result = self.probe(FAKE_DRIVER="cuda-12")

        self.assertEqual((result["exit"], self.paths(result)["libnvrtc"]), (0, str(self.nvrtc)))

    def test_mismatch_names_the_kernel_module(self):
        self.kernel_module("595.45.04")

        result = self.probe(FAKE_DRIVER="803")

        self.assert_fails(result, "init", "driver-mismatch", detail="kernel module is 595.45.04")

    def test_hang(self):
        result = self.probe("--timeout", "2", FAKE_DRIVER="hang")

        self.assert_fails(result, "init", "timeout", detail="no answer in 2 s")

    def test_no_gpu(self):
        self.assert_fails(self.probe(FAKE_GPUS=0), "devices", "no-gpu", status=3)

    def test_device_past_the_last(self):
        result = self.probe("--device", "2")

        self.assert_fails(result, "devices", "no-such-device", detail="1: Stand-in B (sm_90)")

    def test_each_later_call_that_fails(self):
        for call, code, stage, cause in (
            ("cuDeviceGetName", 999, "devices", "driver-error"),
            ("cuDevicePrimaryCtxRetain", 999, "module", "driver-error"),
            ("cuModuleLoadData", 221, "module", "no-ptx-jit"),
            ("cuModuleLoadData", 222, "module", "driver-too-old"),
            ("cuModuleGetFunction", 36, "module", "driver-too-old"),
            ("cuMemAlloc_v2", 2, "launch", "driver-error"),
            ("cuLaunchKernel", 719, "launch", "driver-error"),
            ("cuCtxSynchronize", 719, "launch", "driver-error"),
            ("cuMemcpyDtoH_v2", 719, "launch", "driver-error"),
        ):
            with self.subTest(call=call, code=code):
                result = self.probe(FAKE_ERROR=f"{call} {code}")
                self.assert_fails(result, stage, cause, detail=f"{call} returned {code}")

    def test_driver_names_other_errors(self):
        result = self.probe(FAKE_ERROR="cuLaunchKernel 719")

        self.assertEqual(result["error"], "CUDA_ERROR_LAUNCH_FAILED")

    def test_one_wrong_value(self):
        for value in ("5", "nan"):
            with self.subTest(value):
                result = self.probe(FAKE_LAST_VALUE=value)
                self.assert_fails(result, "verify", "wrong-numbers", detail=f"255 is {value},")


class Text(ProbeCase):
    def stage_lines(self, done):
        return [tuple(line.split()[:2]) for line in done.stdout.splitlines()[: len(STAGES)]]

    def test_success(self):
        done = self.ok(PROBE)

        self.assertEqual(self.stage_lines(done), [("passed", stage) for stage in STAGES])
        self.assertIn("0: Stand-in A (sm_80), 1: Stand-in B (sm_90)\n", done.stdout)
        self.assertEqual(
            done.stdout.splitlines()[len(STAGES) :],
            [
                f"libnvrtc 12.4: {self.nvrtc}",
                f"libnvrtc-builtins 12.4: {self.builtins}",
                f"libcuda 580.178.04: {self.libcuda}",
                "NVRTC compiles, and the kernel runs.",
            ],
        )

    def test_compile_only_claims_no_more(self):
        self.assertEqual(
            self.ok(PROBE, "--compile-only").stdout.splitlines()[-1], "NVRTC compiles."
        )

    def test_failure_says_what_the_json_says(self):
        self.builtins.unlink()

        done, result = self.run_(PROBE), self.probe()

        self.assertEqual(done.returncode, 1)
        self.assertEqual(
            self.stage_lines(done),
            [("passed", "load-nvrtc"), ("FAILED", "compile"), ("skipped", "builtins")]
            + [("passed", stage) for stage in STAGES[3:]],
        )
        self.assertEqual(
            done.stdout.splitlines()[-4:],
            [
                "Stage compile failed: NVRTC_ERROR_BUILTIN_OPERATION_FAILURE",
                f"  cause:  {result['cause']} [builtins-missing]",
                f"  remedy: {result['remedy']}",
                "The driver runs a kernel.",
            ],
        )

    def test_no_gpu_has_its_own_status(self):
        self.assertEqual(self.run_(PROBE, env={"FAKE_GPUS": 0}).returncode, 3)

    def test_bad_usage_runs_nothing(self):
        for arguments in (
            ["--device", "x"],
            ["--device", "-1"],
            ["--device", "0.5"],
            ["--timeout", "0"],
            ["--timeout", "nan"],
            ["--nvrtc", ""],
            ["--driver"],
            ["--bogus"],
            ["extra"],
        ):
            with self.subTest(arguments):
                done = self.run_(PROBE, *arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn("--help", done.stderr)

    def test_result_that_cannot_be_written(self):
        with open("/dev/full", "w") as full:
            done = self.run_(PROBE, stdout=full)

        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write the result", done.stderr)
