"""NVIDIA's own files, with no GPU."""

import json
import shutil
import sys

from harness import PRELOAD, PROBE, TOOL, IsolatedCase, calls, defines, fetched, fixture, must


def files(name, pattern):
    return sorted(path for path in fetched(name).rglob(pattern) if ".alt" not in path.name)


class RealCase(IsolatedCase):
    def probe(self, *arguments, program=PROBE, **env):
        done = self.run_(program, "--json", *arguments, env=env)
        result = json.loads(done.stdout)
        self.assertEqual(done.returncode, result["exit"])
        return result


class Nvrtc(RealCase):
    def check(self, name):
        nvrtc = files(name, "libnvrtc.so.*")[0]
        sound = self.probe("--compile-only", "--nvrtc", nvrtc, LD_LIBRARY_PATH=nvrtc.parent)
        self.assertTrue(sound["passed"])
        app = shutil.copy(PROBE, self.at("app"))
        lone = self.link(f"app.runfiles/_main/_solib_k8/x/{nvrtc.name}", shutil.copy(nvrtc, self.at("external/nvrtc")))
        for path in files(name, "libnvrtc-builtins.so*"):
            self.link(f"app.runfiles/cuda/lib/{path.name}", path)
        arguments = "--compile-only", "--nvrtc", lone
        self.assertEqual(self.probe(*arguments, program=app)["id"], "builtins-missing")
        self.assertEqual(self.probe(*arguments, program=app, **PRELOAD)["ptx_hash"], sound["ptx_hash"])
        self.assertTrue(self.finding(self.doctor(self.root / "app.runfiles"), "builtins-missing")["repairable"])

    def test_11_0(self):
        self.check("nvrtc-11.0")

    def test_11_8(self):
        self.check("nvrtc-11.8")

    def test_12_9(self):
        self.check("nvrtc-12.9")

    def test_13_0(self):
        self.check("nvrtc-13.0")

    def test_11_0_with_newer_builtins_in_the_cache(self):
        self.link("system/libnvrtc-builtins.so", shutil.copy(files("nvrtc-13.0", "libnvrtc-builtins.so*")[0], self.at("system/libnvrtc-builtins.so.13.0")))
        self.cache("system")
        nvrtc = shutil.copytree(fetched("nvrtc-11.0") / "lib", self.at("old"), symlinks=True) / "libnvrtc.so.11.0"
        self.assertEqual(self.probe("--compile-only", "--nvrtc", nvrtc)["id"], "builtins-mismatch")
        repaired = self.probe("--compile-only", "--nvrtc", nvrtc, **PRELOAD)
        self.assertTrue(self.finding(self.doctor("--probe", nvrtc), "probe-failed")["repairable"])
        self.apply_fix(self.finding(self.doctor(nvrtc), "builtins-mismatch"))
        self.assertEqual(self.probe("--compile-only", "--nvrtc", nvrtc)["ptx_hash"], repaired["ptx_hash"])


class Probe(RealCase):
    def setUp(self):
        super().setUp()
        self.env["LD_LIBRARY_PATH"] = files("nvrtc-13.0", "libnvrtc.so.13")[0].parent

    def verdict(self, *arguments, **env):
        result = self.probe(*arguments, **env)
        return result["exit"], result["stage"], result["id"]

    def test_no_driver_stub_and_no_gpu(self):
        self.assertEqual(self.verdict(), (3, "load-driver", "no-driver"))
        self.assertEqual(self.verdict("--driver", files("driver-stub", "libcuda.so")[0]), (1, "init", "stub-driver"))
        self.assertEqual(self.verdict("--driver", self.lib("libcuda.so.1", source=fixture("driver.c")), FAKE_DRIVER="100"), (3, "init", "no-gpu"))

    def test_drivers_that_misbehave(self):
        driver = self.lib("libcuda.so.1", source=fixture("driver.c"))
        for way, cause in (("803", "driver-mismatch"), ("old", "driver-too-old"), ("crash", "crash"), ("exit", "crash"), ("hang", "timeout")):
            self.assertEqual(self.verdict("--driver", driver, "--timeout", "5", FAKE_DRIVER=way), (1, "init", cause))

    def test_usage(self):
        for arguments in (["--device", "x"], ["--timeout", "0"], ["--bogus"], ["extra"]):
            self.assertEqual(self.run_(PROBE, *arguments).returncode, 2)
        self.assertEqual(self.verdict("--nvrtc", "/nonexistent"), (1, "load-nvrtc", "no-nvrtc"))


class Stack(RealCase):
    def venv(self):
        must(sys.executable, "-m", "venv", "--without-pip", self.root / "venv")
        (site,) = self.root.glob("venv/lib/python*/site-packages")
        must("cp", "-rs", *fetched("wheels-12").iterdir(), site)
        return self.root / "venv/bin/python"

    def test_new_cusparse_with_old_nvjitlink(self):
        self.env["LD_LIBRARY_PATH"] = fetched("nvjitlink-12.0") / "lib"
        script = self.host(), "open", files("wheels-12", "libcusparse.so.12")[0]
        self.assertIn("undefined symbol: __nvJitLink", self.plain(*script).stdout)
        self.assertIn("=>", self.preloaded(*script).stdout)
        self.apply_fix(self.finding(self.doctor(script[2]), "shadowed"))
        self.assertIn("=>", self.plain(*script).stdout)

    def test_stub_ahead_of_a_real_driver(self):
        real = files("driver-595", "libcuda.so.595*")[0]
        shutil.copy(files("driver-stub", "libcuda.so")[0], self.at("copied/libcuda.so.1"))
        self.env["LD_LIBRARY_PATH"] = f"{files('driver-stub', 'stubs')[0]}:{self.root}/copied:{real.parent}"
        for name in ("libcuda.so", "libcuda.so.1"):
            self.assertNotIn(str(real), self.plain(self.host(), "open", name).stdout)
            self.assertIn(str(real), self.preloaded(self.host(), "open", name).stdout)

    def test_nvml_stub_ahead_of_another_copy(self):
        shutil.copy(files("nvml-stub", "libnvidia-ml.so")[0], self.at("copied/libnvidia-ml.so.1"))
        real = self.versioned("system", "libnvidia-ml.so.1", "595.45.04", source=calls("ioctl"))
        self.search_path("copied", "system")
        self.assertIn("copied", self.plain(self.host(), "open", "libnvidia-ml.so.1").stdout)
        self.assertIn(str(real), self.preloaded(self.host(), "open", "libnvidia-ml.so.1").stdout)

    def test_curand_of_cuda_11_stays_out_of_a_cuda_12_process(self):
        self.env["PYTHONPATH"] = fetched("curand-11")
        ask = "open", "libcurand.so.10"
        self.assertIn("libcurand.so.10 =>", self.preloaded(self.host(), *ask).stdout)
        runtime = files("wheels-12", "libcudart.so.12")[0]
        self.assertIn("libcurand.so.10 !!", self.preloaded(self.host(), "open", runtime, *ask).stdout)

    def test_dependency_on_the_development_name_of_nvrtc(self):
        built_with = self.lib("gone/libnvrtc.so", source=defines("nvrtcVersion"))
        nvrtc = files("nvrtc-11.8", "libnvrtc.so.11.2")[0]
        plugin = self.lib("plugin.so", needs=[built_with], runpath=nvrtc.parent, source="""
            int nvrtcVersion(int *, int *);
            int value(void) { int major, minor; nvrtcVersion(&major, &minor); return major * 10 + minor; }""")
        self.assertIn("libnvrtc.so: cannot open", self.plain(self.host(), "open", plugin).stdout)
        self.assertIn("value = 118", self.preloaded(self.host(), "open", plugin, "sym", "value").stdout)
        linked = self.host(needs=[plugin], runpath=self.root)
        self.assertIn("value = 118", self.started(linked, "default", "value").stdout)

    def test_real_driver_older_than_the_module(self):
        self.kernel_module("595.45.04")
        real = files("driver-595", "libcuda.so.595*")[0]
        shutil.copy(files("driver-575", "libcuda.so.575*")[0], self.at("bundle/libcuda.so.1"))
        self.search_path("bundle", real.parent)
        self.assertIn("bundle", self.plain(self.host(), "open", "libcuda.so.1").stdout)
        self.assertIn("it is driver 575.57.08", self.preloaded(self.host(), "open", "libcuda.so.1").stderr)

    def test_wheels_by_bare_name_in_a_venv(self):
        python = self.venv()
        for name in ("libcusparse.so.12", "libcudart.so.12", "libnvrtc.so"):
            command = python, "-c", f"import ctypes; ctypes.CDLL('{name}')"
            self.assertIn("cannot open shared object", self.run_(*command).stderr)
            self.ok(*command, env=PRELOAD)
        self.assert_sound("venv")

    def test_compat_drivers_by_their_own_notes(self):
        old, new = (files(f"driver-{branch}", f"libcuda.so.{branch}*")[0] for branch in (575, 595))
        self.env["LD_LIBRARY_PATH"] = f"{new.parent}:{old.parent}"
        script = self.host(), "open", "libcuda.so.1"
        self.assertIn(str(new), self.plain(*script).stdout)
        for module, right in ("575.57.08", old), ("570.86.10", new):
            self.kernel_module(module)
            self.assertIn(str(right), self.preloaded(*script).stdout)

    def test_every_function_of_real_drivers_can_be_watched(self):
        code = "import ctypes, sys; d = ctypes.CDLL(sys.argv[1]); p = ctypes.c_void_p(); print(d.cuInit(0))\n"
        code += "for n in b'cuCtxGetDevice', b'cuCtxCreate', b'cuLinkAddData', b'cuLibraryGetKernel': "
        code += "d.cuGetProcAddress_v2(n, ctypes.byref(p), int(sys.argv[2]), ctypes.c_long(), None)"
        for branch, cuda in (575, 12090), (595, 13020):
            driver = files(f"driver-{branch}", f"libcuda.so.{branch}*")[0]
            done = self.run_(TOOL, "why", "--json", sys.executable, "-c", code, driver, cuda)
            self.assertEqual(done.stdout, self.ok(sys.executable, "-c", code, driver, cuda).stdout)
            self.assertIn(f"cuInit returned {done.stdout.strip()}", done.stderr)
            self.assertIn('"unseen":[]', done.stderr)

    def test_ctranslate2_with_a_later_cudnn(self):
        site = fetched("ctranslate2")
        code = f"""import ctypes
ctypes.CDLL({str(files("ctranslate2", "_ext.*.so")[0])!r})
cudnn = ctypes.CDLL({str(files("ctranslate2", "libcudnn-*")[0])!r})
print(cudnn.cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_void_p())),
      cudnn.cudnnCreateConvolutionDescriptor(ctypes.byref(ctypes.c_void_p())))"""
        command = sys.executable, "-c", code
        broken = self.run_(*command)
        self.assertIn("Unable to load any of", broken.stdout + broken.stderr)
        self.assertNotEqual(broken.returncode, 0)
        self.assertEqual(self.ok(*command, env=PRELOAD).stdout, "0 0\n")
        worked_around = self.ok(*command, env={**PRELOAD, "LD_LIBRARY_PATH": site / "nvidia/cudnn/lib"})
        self.assertEqual((worked_around.stdout, worked_around.stderr), ("0 0\n", ""))

    def test_sound_installations(self):
        for name in ("nvcc-12.0", "nvcc-12.9", "nvrtc-13.0"):
            self.assert_sound(fetched(name))

    def test_nvcc_with_another_releases_archive(self):
        old, new = fetched("nvcc-12.0"), fetched("nvcc-12.9")
        self.env.update(PATH=f"{old}/bin:/usr/bin:/bin", CUDA_HOME=old, NVCC_PREPEND_FLAGS=f"-DMINE -L{new}/targets/x86_64-linux/lib")
        self.write("k.cu", "__global__ void k() {}")
        self.ok("nvcc", "-allow-unsupported-compiler", "-dc", "k.cu")
        link = "nvcc", "-allow-unsupported-compiler", "-dlink", "k.o", "-lcudadevrt"
        self.assertIn("newer than toolkit (129 vs 120)", self.run_(*link).stderr)
        finding = self.finding(self.doctor(), "toolkit-mismatch")
        self.assertIn("(129 vs 120)", finding["evidence"][0])
        self.apply_fix(finding)
        self.ok(*link)
        self.assertEqual(self.env["NVCC_PREPEND_FLAGS"], "-DMINE")
        self.assertNotIn("toolkit-mismatch", self.ok(TOOL, "doctor").stdout)
