"""A fix changes only what was examined, keeps what a variable held, and breaks no pin."""

import sys
import zipfile

from harness import TOOL, calls, defines
from packaged import SITE, PackagedCase, ReportCase

RUNTIME = "libcudart.so.12"


class TargetTree(ReportCase):
    """A tree from "pip install --target", with real pip."""

    def setUp(self):
        super().setUp()
        self.write("bin/pip", f'#!/bin/sh\nexec {sys.executable} -m pip -q "$@" >&2\n', 0o755)
        self.env["PATH"] = f"{self.root}/bin:{self.env['PATH']}"
        self.env.update(PIP_NO_INDEX=1, PIP_FIND_LINKS=self.root, PIP_NO_CACHE_DIR=1)

    def publish(self, name, version, path, requires="", **options):
        library = self.lib(f"built/{name}/{path}", **options)
        stem = f"{name.replace('-', '_')}-{version}"
        with zipfile.ZipFile(self.at(f"{stem}-py3-none-any.whl"), "w") as wheel:
            wheel.write(library, path)
            info = f"{stem}.dist-info"
            headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            headers += "".join(f"Requires-Dist: {other}\n" for other in requires.split())
            wheel.writestr(f"{info}/METADATA", headers)
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{info}/RECORD", f"{path},,\n")
        return library

    def test_missing_wheel_joins_the_others(self):
        blas = self.publish("nvidia-cublas-cu12", "12.4.5", "nvidia/cublas/lib/libcublas.so.12")
        fft = self.publish("nvidia-cufft-cu12", "11.2.1", "nvidia/cufft/lib/libcufft.so.11")
        runpath = "$ORIGIN/../nvidia/cublas/lib:$ORIGIN/../nvidia/cufft/lib"
        self.publish("pkg", "1.0", "pkg/ext.so", needs=[blas, fft], runpath=runpath)
        self.ok("pip", "install", "--target", "my deps", "pkg", "nvidia-cublas-cu12")
        command = self.host(), "open", self.at("my deps/pkg/ext.so")
        self.assertIn("!!", self.plain(*command).stdout)
        mode = self.at("my deps").stat().st_mode

        self.paste(self.examine("my deps/pkg/ext.so"))

        self.assertIn("=>", self.plain(*command).stdout)
        self.assertEqual(self.at("my deps").stat().st_mode, mode)

    def test_package_that_comes_along_keeps_its_release(self):
        for version in "1.26", "2.0":
            self.publish("numpy", version, "numpy/core.so")
        self.publish("torch", "2.5.1", "torch/lib/libc10.so")
        for version, torch in ("0.19.0", "2.4.0"), ("0.20.1", "2.5.1"):
            options = {"needs": ["libc10.so"], "runpath": "$ORIGIN/../torch/lib"}
            self.publish(
                "torchvision", version, "torchvision/_C.so", f"numpy torch=={torch}", **options
            )
        pins = "torch", "torchvision==0.19.0", "numpy==1.26"
        self.ok("pip", "install", "--no-deps", "--target", "deps", *pins)
        dropped, outside = self.write("deps/torchvision/old.py", ""), self.write("far/kept.py", "")
        self.link("deps/torchvision/far", outside.parent)
        shared = self.write("deps/shared/__init__.py", "pass\n")
        for package, modules in (
            ("torchvision-0.19.0", "torchvision shared .."),
            ("numpy-1.26", "shared"),
        ):
            with open(self.at(f"deps/{package}.dist-info/RECORD"), "a") as record:
                record.writelines(f"{module}/__init__.py,,5\n" for module in modules.split())
        self.write("deps/torchvision/__init__.py", "pass\n")

        self.paste(self.examine("deps"))

        installed = sorted(path.stem for path in self.at("deps").glob("*.dist-info"))
        self.assertEqual(installed, ["numpy-1.26", "torch-2.5.1", "torchvision-0.20.1"])
        self.assertEqual(
            [path.exists() for path in (dropped, outside, shared)], [False, True, True]
        )

    def publish_vision(self):
        self.publish("torch", "2.5.0", "torch/lib/libc10.so")
        for version, torch in ("0.19.0", "2.4.0"), ("0.20.0", "2.5.0"), ("0.20.1", "2.5.1"):
            needs = ["libc10.so"]
            self.publish(
                "torchvision", version, "torchvision/_C.so", f"torch=={torch}", needs=needs
            )

    def test_layer_over_an_environment_leaves_that_alone(self):
        self.publish_vision()
        self.ok(sys.executable, "-m", "venv", "--without-pip", "env")
        self.ok("pip", "--python", "env/bin/python", "install", "torch")
        self.ok("pip", "install", "--no-deps", "--target", "deps", "torchvision==0.19.0")
        self.env["PYTHONPATH"] = self.at("deps")
        before = sorted(self.at("env").rglob("*"))
        self.env["PATH"] = f"{self.root}/env/bin:{self.env['PATH']}"
        self.only(self.examine("deps"), "package-mismatch")

        self.paste(self.examine("env/bin/python"))

        self.assertEqual(sorted(self.at("env").rglob("*")), before)
        installed = [path.stem for path in self.at("deps").glob("*.dist-info")]
        self.assertEqual(installed, ["torchvision-0.20.0"])

    def test_module_for_a_torch_that_is_absent_is_not_judged(self):
        for name, requires in ("plugin", ""), ("extension", "torch"):
            self.publish(name, "1", f"{name}/ops.so", requires, needs=["libc10.so", RUNTIME])
            self.ok("pip", "install", "--no-deps", "--target", name, name)

            done = self.run_(TOOL, "doctor", name)

            self.assertNotIn(RUNTIME, done.stdout)
            self.assertEqual(done.returncode, 3 if requires else 0, done.stdout)

    def test_wheels_are_for_the_trees_own_python(self):
        self.publish("pkg", "1.0", "pkg/ext.so", needs=[RUNTIME])
        self.publish("nvidia-cuda-runtime-cu12", "12.4.1", f"nvidia/cuda_runtime/lib/{RUNTIME}")
        self.ok("pip", "install", "--target", "deps", "pkg")
        self.write("deps/pkg-1.0.dist-info/WHEEL", "Tag: cp39-cp39-linux_x86_64\n")
        report = self.examine("deps")

        self.paste(report)

        self.assertIn("--python-version=3.9", report["fix"])
        self.assertTrue(self.at(f"deps/nvidia/cuda_runtime/lib/{RUNTIME}").exists())

    def test_missing_wheel_brings_what_it_requires_and_moves_nothing_else(self):
        for version in "12.4.5", "12.9.1":
            self.publish("nvidia-cublas-cu12", version, "nvidia/cublas/lib/libcublas.so.12")
        self.publish("nvidia-nvjitlink-cu12", "12.4.1", "nvidia/nvjitlink/lib/libnvJitLink.so.12")
        requires = "nvidia-nvjitlink-cu12 nvidia-cublas-cu12"
        path = "nvidia/cusparse/lib/libcusparse.so.12"
        sparse = self.publish("nvidia-cusparse-cu12", "12.3.1", path, requires)
        runpath = "$ORIGIN/../nvidia/cusparse/lib"
        self.publish("pkg", "1.0", "pkg/ext.so", needs=[sparse], runpath=runpath)
        self.ok("pip", "install", "--target", "deps", "pkg", "nvidia-cublas-cu12==12.4.5")

        self.paste(self.examine("deps/pkg/ext.so"))

        self.assertEqual(
            sorted(path.stem for path in self.at("deps").glob("nvidia_*")),
            [
                "nvidia_cublas_cu12-12.4.5",
                "nvidia_cusparse_cu12-12.3.1",
                "nvidia_nvjitlink_cu12-12.4.1",
            ],
        )

    def test_bundle_has_the_search_path_of_its_launcher(self):
        runtime = self.lib(f"dist/_internal/{RUNTIME}")
        self.lib("dist/_internal/pkg/capi/ext.so", needs=[runtime])
        self.assertEqual(self.ids(self.examine("dist")), ["library-missing"])

        self.write("dist/_internal/base_library.zip", "")

        self.assertNotIn(
            "library-missing", self.ids(self.examine("dist"), "error", "warning", "note")
        )

    def test_library_that_a_bundle_has_may_be_loaded_first_by_its_code(self):
        self.write("dist/_internal/base_library.zip", "")
        runtime = self.lib(f"dist/_internal/nvidia/cuda_runtime/lib/{RUNTIME}")
        self.lib("dist/_internal/pkg/ext.so", needs=[runtime])
        self.assertIn("library-missing", self.ids(self.examine("dist"), "note"))
        self.assertEqual(self.ids(self.examine("dist")), [])

        runtime.unlink()

        self.assertEqual(self.ids(self.examine("dist")), ["library-missing"])

    def test_record_that_an_upgrade_left_behind_is_no_conflict(self):
        for version in "12.9.1", "12.4.5":
            self.publish("nvidia-cublas-cu12", version, "nvidia/cublas/lib/libcublas.so.12")
            self.ok("pip", "install", "-U", "--target", "deps", f"nvidia-cublas-cu12=={version}")
        self.assertEqual(len(list(self.at("deps").glob("*.dist-info"))), 2)

        self.assertEqual(self.ids(self.examine("deps")), [])

    def test_conflict_is_mended_in_the_tree_and_only_once_the_wheel_is_had(self):
        path = "nvidia/nccl/lib/libnccl.so.2"
        kept = self.publish("nvidia-nccl-cu12", "2.27.3", path, source=defines("new"))
        self.publish("nvidia-nccl-cu11", "2.21.5", path)
        self.ok("pip", "install", "--target", "deps", "nvidia-nccl-cu12", "nvidia-nccl-cu11")
        report = self.examine("deps")
        before = sorted(self.at("deps").rglob("*"))

        self.run_("sh", "-c", report["fix"], env={"PIP_FIND_LINKS": "/nonexistent"})
        self.assertEqual(sorted(self.at("deps").rglob("*")), before)
        self.paste(report)

        self.assertNotIn("uninstall", report["fix"])
        self.assertEqual(self.at(f"deps/{path}").read_bytes(), kept.read_bytes())
        self.assertEqual(self.ids(self.examine("deps")), [])


class Pins(PackagedCase):
    def commands(self, *arguments):
        lines = self.examine(*arguments)["fix"].splitlines()
        return [line for line in lines if not line.startswith("#")]

    def test_wheel_that_another_package_requires_is_not_removed(self):
        nccl = self.lib(f"{SITE}/nvidia/nccl/lib/libnccl.so.2")
        for major in 11, 12:
            self.wheel(f"nvidia-nccl-cu{major}", "2.21.5", nccl)
            self.wheel(f"user{major}", "1.0", requires=[f"nvidia-nccl-cu{major}==2.21.5"])

        self.assertEqual(self.commands(self.prefix), [])

    def test_no_release_that_a_pin_rules_out(self):
        link = self.nvidia("nvjitlink", "libnvJitLink.so.12", "12.1.105")
        source = calls("__nvJitLinkCreate_12_4")
        user = self.lib(f"{SITE}/pkg/ext.so", needs=[link], runpath=link.parent, source=source)
        for pin, wanted in ("==12.1.105", None), (">=12.1,<13", ">=12.4,>=12.1,<13"):
            self.wheel("torch", "2.1.0", requires=[f"nvidia-nvjitlink-cu12{pin}"])
            found = [line.split("cu12")[1].strip("'") for line in self.commands(user)]
            self.assertEqual(found, [wanted] if wanted else [])


class Variables(ReportCase):
    def test_rules_that_are_set_already(self):
        self.versioned("app/lib", RUNTIME, "4.127")
        self.lib(f"app/lib64/{RUNTIME}.1.105", RUNTIME)
        self.link(f"app/lib64/{RUNTIME}", f"{RUNTIME}.1.105")
        self.env["CUDARESOLVE_RULES"] = "keep libnccl*"

        self.paste(self.examine(self.host(needs=[RUNTIME])))

        self.assertRegex(self.env["CUDARESOLVE_RULES"], f"^redirect {RUNTIME} .*;keep libnccl\\*$")

    def test_directory_that_the_program_needs_stays_on_the_path(self):
        stub = self.stub("cuda/libcuda.so.1")
        self.search_path("cuda")
        app = self.host(needs=[stub, self.lib(f"cuda/{RUNTIME}")])

        self.paste(self.examine(app))

        self.ok(app)

    def test_module_that_the_program_needs_stays_loaded(self):
        stub = self.stub("cuda/12.4/lib64/stubs/libcuda.so.1")
        self.driver("real", "570.1.2")
        app = self.host(needs=[stub, self.lib(f"cuda/12.4/lib64/{RUNTIME}")])
        self.search_path("cuda/12.4/lib64/stubs", "cuda/12.4/lib64", "real")
        self.env["LOADEDMODULES"] = "cuda/12.4"

        self.paste(self.examine(app))

        self.assertIn("real/libcuda", self.ok(app, "list", self.root).stdout)

    def test_text_that_only_looks_like_a_path_is_left_as_it_is(self):
        nvrtc = self.lib("app.runfiles/_main/_solib_k8/n/libnvrtc.so.13")
        self.lib("app.runfiles/_main/data/libnvrtc-builtins.so.13.0")
        app = self.host("app", needs=[nvrtc], runpath=nvrtc.parent)
        script = "open", nvrtc.name, "ask", "libnvrtc-builtins.so.13.0"

        shown = self.run_(TOOL, "why", app, *script).stderr

        self.assertIn('load("@cudaresolve//:defs.bzl"', shown)
        self.assertIn("https://a/./b", self.run_(TOOL, "why", "echo", "https://a/./b").stderr)
