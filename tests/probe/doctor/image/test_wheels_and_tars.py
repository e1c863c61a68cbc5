"""A wheel or a deployed tar is judged as it will be on another machine."""

import gzip
import zipfile

from gpu_code import fatbin, holding
from harness import holds
from images import RUNTIME, ImageCase, Link, tar_of


class Shipped(ImageCase):
    def setUp(self):
        super().setUp()
        self.search_path(self.runtime.parent)

    def wheel(self, files, *requires, name="ops-1-cp312-linux_x86_64.whl"):
        metadata = "Version: 1\n" + "".join(f"Requires-Dist: {r}\n" for r in requires)
        with zipfile.ZipFile(self.at(f"dist/{name}"), "w", zipfile.ZIP_DEFLATED) as wheel:
            for path, file in files.items():
                wheel.write(file, path)
            wheel.writestr("ops-1.dist-info/METADATA", metadata)
            wheel.writestr("ops-1.dist-info/RECORD", "".join(f"{path},,\n" for path in files))
        return f"dist/{name}"

    def module(self, *needs, **options):
        return {"ops/_C.so": self.lib("built/_C.so", needs=needs or [RUNTIME], **options)}

    def test_library_of_the_builders_toolkit(self):
        wheel = self.wheel(self.module(runpath=self.runtime.parent))
        with zipfile.ZipFile(self.root / wheel) as archive:
            archive.extractall(self.root / "unpacked")

        for path in wheel, "unpacked":
            finding = self.only(self.examine(path), "undeclared-library", "warning")
            self.assertIn(str(self.runtime.parent), finding["evidence"][0])
            self.assertIn("$ORIGIN/../nvidia/cuda_runtime/lib", finding["fix"])

    def test_deployed_bazel_program_is_judged_as_if_it_were_named(self):
        source = holds("libnvrtc-builtins.so.12.4")
        nvrtc = self.lib("out/app.runfiles/_main/_solib_k8/libnvrtc.so.12", source=source)
        self.lib("out/app.runfiles/cuda/lib/libnvrtc-builtins.so.12.4", needs=["libm.so.6"])
        self.host("out/app", needs=[nvrtc], runpath="$ORIGIN/app.runfiles/_main/_solib_k8")
        self.ok("tar", "-C", "out", "-cf", "app.tar", ".")

        for path in "out/app", "out", "app.tar":
            finding = self.only(self.examine(path), "builtins-missing")
            self.assertNotIn("cannot be loaded", " ".join(finding["evidence"]))

    def test_library_that_is_declared_or_bundled(self):
        for requirement in (
            "nvidia-cuda-runtime-cu12",
            "nvidia-cuda-runtime-cu12; extra == 'gpu'",
            "cuda-toolkit[cudart]==12.*",
            "torch",
        ):
            report = self.examine(self.wheel(self.module(), requirement))
            self.assertEqual((report["verdict"], self.ids(report)), ("sound", []), requirement)
        files = {**self.module(runpath="$ORIGIN/../ops.libs"), f"ops.libs/{RUNTIME}": self.runtime}
        self.assertEqual(self.ids(self.examine(self.wheel(files))), [])

        report = self.examine(self.wheel(self.module(), "nvidia-cuda-runtime==13.*"))

        self.only(report, "undeclared-library", "warning")

    def test_gate_for_the_wheels_of_two_architectures(self):
        first = self.wheel(self.module(source=holding(fatbin("sm_80", "sm_90"))), "torch")
        module = self.module(source=holding(fatbin("sm_90")))
        data = bytearray(module["ops/_C.so"].read_bytes())
        data[18] ^= 62 ^ 183
        module["ops/_C.so"].write_bytes(data)
        second = self.wheel(module, "torch", name="ops-1-cp312-linux_aarch64.whl")
        self.assertEqual(self.examine("--gpu=H100", first, second)["verdict"], "sound")

        finding = self.only(self.examine("--gpu=A100,H100", first, second), "no-kernel-image")

        self.assertIn("aarch64.whl/ops/_C.so", str(finding["evidence"]))

    def test_cut_off_wheel(self):
        data = (self.root / self.wheel(self.module())).read_bytes()

        for size in len(data) // 2, len(data) - 99:
            self.assertIn("cut off", self.refusal(self.write("cut.whl", data[:size])))

    def test_deployed_tar(self):
        files = {"app/bin/solve": self.app(runpath="$ORIGIN/../lib")}
        self.only(self.examine(self.write("a.tar", tar_of(files))), "undeclared-library", "warning")
        files[f"app/lib/{RUNTIME}"] = self.runtime

        report = self.examine(self.write("a.tgz", gzip.compress(tar_of(files))))

        self.assertEqual((report["verdict"], self.ids(report)), ("sound", []))

    def test_runfiles_that_were_packed_without_their_files(self):
        nvrtc = self.lib("built/libnvrtc.so.12", source=holds("libnvrtc-builtins.so.12.4"))
        files = {
            "solve": self.app(nvrtc, runpath="$ORIGIN/solve.runfiles/lib"),
            f"solve.runfiles/lib/{nvrtc.name}": nvrtc,
        }
        self.only(self.examine(self.write("a.tar", tar_of(files))), "builtins-missing")
        files[f"solve.runfiles/lib/{nvrtc.name}"] = Link(nvrtc)

        self.assertIn(
            "runfiles-dangling", self.ids(self.examine(self.write("a.tar", tar_of(files))))
        )
