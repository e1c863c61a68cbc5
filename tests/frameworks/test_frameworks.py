"""Real frameworks, installed and broken as their users do it, on a machine with no GPU."""

import json
import os
import re
import shutil
import sys
import tarfile
import tempfile
import textwrap
from pathlib import Path

from harness import TOOL, TOP, IsolatedCase, fetched, must, tool
from images import tar_of

NETWORK = "PIP_", "UV_", "SSL_", "CONDA_", "MAMBA_", "CURL_", "REQUESTS_", "HTTP", "NO_PROXY"
MINUTES = 1200

ONNX_SESSION = """
import onnxruntime
from onnx import TensorProto, helper
x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [x], [y])
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
onnxruntime.InferenceSession(model.SerializeToString(), providers=["CUDAExecutionProvider"])
"""

# The first thing that a transcription asks of cuDNN. Without a GPU, the package stops before it.
WHISPER = """
import ctypes, faster_whisper
path = next(line.split()[-1] for line in open("/proc/self/maps") if "/libcudnn-" in line)
assert ctypes.CDLL(path).cudnnCreateTensorDescriptor(ctypes.byref(ctypes.c_void_p())) == 0
"""

CUPY_COMPILES = """
from cupy_backends.cuda.libs import nvrtc
source = "__global__ void k(float *x) { *x = sinf(*x); }"
nvrtc.compileProgram(nvrtc.createProgram(source, "k.cu", [], []), [])
"""

NUMBA_COMPILES = """
import math
from numba import cuda, float32
def sine(x): x[0] = math.sin(x[0])
cuda.compile_ptx(sine, (float32[:],), cc=(8, 0))
"""

PROJECT = """
[project]
name = "speech"
version = "0"
requires-python = ">=3.11,<3.14"
dependencies = ["{}"]
"""

PIXI = """
[workspace]
channels = ["conda-forge"]
platforms = ["linux-64"]
[dependencies]
cuda-cudart = "12.9.*"
"""


def copy_tree(source, target):
    is_near = source.stat().st_dev == target.parent.stat().st_dev
    must("cp", "-al" if is_near else "-a", source, target)


class FrameworkCase(IsolatedCase):
    def setUp(self):
        super().setUp()
        programs = fetched("uv-0.13.15") / "bin"
        cache = programs.parent.parent
        self.env.update({k: v for k, v in os.environ.items() if k.upper().startswith(NETWORK)})
        self.env.pop("CONDA_PREFIX", None)
        # One cache for all would take 30 GB, and grow with each --force-reinstall in a fix.
        self.env.setdefault("UV_CACHE_DIR", self.root / "uv-cache")
        self.env.update(PIP_CACHE_DIR=cache / "pip-cache", CONDA_PKGS_DIRS=cache / "conda-packages")
        self.kept = cache / "environments"
        self.env["PATH"] += f":{TOOL.parent}:{programs}"
        self.prefix = self.root / "env"
        self.python = self.prefix / "bin/python"

    def file(self, pattern):
        return min(self.prefix.glob(f"lib/**/{pattern}"))

    def judged(self, done, text):
        report = json.loads(text)
        report["graver"] = [f for f in report["findings"] if f["severity"] != "note"]
        has_error = any(f["severity"] == "error" for f in report["graver"])
        has_failed = report.get("command", {"exit": 0})["exit"] != 0
        self.assertEqual(done.returncode, 1 if has_error else 3 * has_failed, text)
        return report

    def examine(self):
        done = self.run_(TOOL, "doctor", "--json", self.prefix)
        return self.judged(done, done.stdout)

    def why(self, code):
        done = self.run_(TOOL, "why", "--json", "-o", "why.json", self.python, "-c", code)
        return self.judged(done, self.at("why.json").read_text())

    def paste(self, report):
        out = self.ok(
            "sh", "-ec", f"{{\n{report['fix']}\n:\n}} >&2\nenv -0", timeout=MINUTES
        ).stdout
        self.env = dict(entry.split("=", 1) for entry in out.split("\0") if entry)

    def assert_cleared(self, code=None):
        self.assertEqual(self.examine()["graver"], [])
        self.assertLessEqual(len(self.ok(TOOL, "doctor", self.prefix).stdout.splitlines()), 40)
        if code:
            self.ok(self.python, "-c", code)
            self.assertEqual(self.why(code)["graver"], [])

    def mend(self, code, kind, library):
        """The program fails; `why` names the one cause; the fix is pasted; the program works."""
        self.assertNotEqual(self.run_(self.python, "-c", code).returncode, 0)
        report = self.why(code)
        self.assertEqual([(f["id"], f["library"]) for f in report["graver"]], [(kind, library)])
        self.assertIn(kind, [f["id"] for f in self.examine()["graver"]])
        self.paste(report)
        self.assert_cleared(code)


class Wheels:
    def test_torch_with_bitsandbytes(self):
        code = "import torch, bitsandbytes"
        self.install("torch==2.5.1", "bitsandbytes==0.45.5", "numpy", "setuptools")
        self.assert_cleared(code)
        self.file("libnccl.so.2").unlink()
        self.mend(code, "library-missing", "libnccl.so.2")
        self.uninstall("nvidia-cufft-cu12")
        self.mend(code, "library-missing", "libcufft.so.11")
        self.assertTrue(self.file("nvidia_cufft_cu12-11.2.1.3.dist-info"))
        self.env["LD_LIBRARY_PATH"] = fetched("nvjitlink-12.0") / "lib"
        self.mend(code, "shadowed", "libnvJitLink.so.12")

    def test_onnxruntime_that_falls_back_to_the_cpu(self):
        self.install("onnxruntime-gpu[cuda,cudnn]==1.22.0", "onnx")
        self.assert_cleared()
        self.uninstall("nvidia-cudnn-cu12")
        self.assertIn("Failed to load library", self.ok(self.python, "-c", ONNX_SESSION).stderr)
        report = self.why(ONNX_SESSION)
        self.assertEqual(report["command"]["exit"], 0)
        self.assertIn("libcudnn.so.9", [f["library"] for f in report["graver"]])

        self.paste(report)

        self.assert_cleared()
        self.assertNotIn("Failed to load", self.run_(self.python, "-c", ONNX_SESSION).stderr)
        self.assertLessEqual(
            {f["id"] for f in self.why(ONNX_SESSION)["graver"]}, {"driver-missing"}
        )

    def test_faster_whisper(self):
        self.install("faster-whisper==1.1.1", "ctranslate2==4.6.0", "requests", "setuptools<80")
        errors = [f["library"] for f in self.examine()["graver"] if f["severity"] == "error"]
        self.assertIn("libcublas.so.12", errors)
        self.mend(WHISPER, "library-missing", "libcudnn_ops.so.9")
        self.install("ctranslate2==4.4.0")
        self.mend(WHISPER, "library-missing", "libcudnn_ops_infer.so.8")


class ByPip(Wheels, FrameworkCase):
    def setUp(self):
        super().setUp()
        self.ok(sys.executable, "-m", "venv", self.prefix)
        (self.site,) = self.prefix.glob("lib/python*/site-packages")
        self.is_fresh = True

    def install(self, *packages):
        """What pip makes of a fresh venv is kept, as that takes minutes."""
        kept = self.kept / re.sub(r"\W+", "_", " ".join([sys.version.split()[0], *packages]))
        was_fresh, self.is_fresh = self.is_fresh, False
        if was_fresh and kept.exists():
            shutil.rmtree(self.site)
            return copy_tree(kept, self.site)
        self.ok(self.python, "-m", "pip", "install", "--no-compile", *packages, timeout=MINUTES)
        if was_fresh:
            self.kept.mkdir(exist_ok=True)
            new = Path(tempfile.mkdtemp(dir=self.kept)) / "site"
            copy_tree(self.site, new)
            new.rename(kept)
            new.parent.rmdir()

    def uninstall(self, package):
        self.ok(self.python, "-m", "pip", "uninstall", "-y", package)


class ByUv(Wheels, FrameworkCase):
    def setUp(self):
        super().setUp()
        self.ok("uv", "venv", "-p", sys.executable, self.prefix)

    def install(self, *packages):
        self.ok("uv", "pip", "install", "-p", self.python, *packages, timeout=MINUTES)

    def uninstall(self, package):
        self.ok("uv", "pip", "uninstall", "-p", self.python, package)

    def mend_from_files(self, kind, words):
        """For what a program comes to only on a GPU."""
        report = self.examine()
        self.assertEqual([f["id"] for f in report["graver"]], [kind])
        self.assertIn(words, report["graver"][0]["message"])
        self.paste(report)
        self.assert_cleared()

    def test_jax_without_libdevice(self):
        self.install("jax[cuda12]==0.10.2")
        self.assert_cleared("import jax; jax.devices()")
        self.uninstall("nvidia-cuda-nvcc-cu12")
        self.mend_from_files("compile-file-missing", "libdevice")

    def test_tensorflow_without_cudnn(self):
        self.install("tensorflow[and-cuda]==2.22.0")
        self.assert_cleared("import tensorflow; tensorflow.config.list_physical_devices()")
        self.uninstall("nvidia-cudnn-cu12")
        self.mend_from_files("library-missing", "cudnn")

    def assert_readme_shows_this(self, code):
        example = re.search(
            r"(?s)  \$ (\S+ why python train.py)\n(.*?)\n\n\S", (TOP / "README").read_text()
        )
        self.write("train.py", code)
        done = self.run_(
            *example[1].split(), env={"PATH": f"{self.python.parent}:{self.env['PATH']}"}
        )
        shown = done.stderr.replace(str(self.root), "/srv")
        self.assertIn(textwrap.dedent(example[2]), shown)

    def test_current_torch_with_torchvision(self):
        code = "import torch, torchvision"
        self.install("torch==2.16.0", "torchvision")
        self.assert_cleared()
        for part in fetched("driver-595").rglob("lib*.so.[0-9]"):
            self.link(f"driver/{part.name}", part)
        self.search_path("driver")
        self.assertEqual([f["id"] for f in self.examine()["findings"]], ["driver-not-cached"])
        del self.env["LD_LIBRARY_PATH"]
        self.install("--no-deps", "torchvision==0.26.0")
        report = self.why(code)
        self.assertEqual([f["id"] for f in report["graver"]], ["package-mismatch"])
        self.assertIn("needs torch::", report["graver"][0]["others"][0]["message"])
        screen = self.run_(TOOL, "why", "-o", "-", self.python, "-c", code).stdout
        self.assertLessEqual(sum(1 + len(line) // 81 for line in screen.splitlines()), 22, screen)
        self.assertEqual(self.examine()["fix"], report["fix"])
        self.assert_readme_shows_this(code)

        self.paste(report)

        self.assert_cleared(code)
        self.ok("uv", "pip", "check", "-p", self.python)

    def test_upgrade_from_a_torch_for_cuda_12(self):
        self.install("torch==2.5.1", "numpy")
        self.install("torch==2.16.0")

        self.mend_from_files("package-mismatch", "wheels left over from CUDA 12")

        self.assert_cleared("import torch")
        self.ok("uv", "pip", "check", "-p", self.python)

    def test_torch_in_an_image(self):
        self.install("torch==2.5.1", "numpy")
        python = self.python.resolve()
        system = [word for word in must("ldd", python).split() if word.startswith("/")]
        must("tar", "-chf", self.at("image/base.tar"), self.python.readlink(), *system)
        # With a shared cache, tar fails if another test's uv links to a file while it reads.
        with tarfile.open(self.at("image/env.tar"), "w") as layer:
            layer.add(self.prefix)
        cudnn = self.file("libcudnn.so.9")
        self.write("image/slim.tar", tar_of({f"{cudnn.parent}/.wh.{cudnn.name}": ""}))
        self.write("image/repositories", "{}")
        config = {"config": {"Env": [f"PATH={self.python.parent}"], "Cmd": ["python", "a.py"]}}
        self.write("image/config.json", json.dumps(config))

        def examined(*layers):
            manifest = [{"Config": "config.json", "Layers": ["base.tar", "env.tar", *layers]}]
            self.write("image/manifest.json", json.dumps(manifest))
            target = "--gpu=H100", "--driver=550"
            done = self.run_(TOOL, "doctor", "--json", *target, "image", timeout=MINUTES)
            return self.judged(done, done.stdout)

        report = examined()
        self.assertEqual((report["graver"], report["frameworks"][0]["cuda"]), ([], "12.4"))

        (finding,) = examined("slim.tar")["graver"]

        self.assertEqual(finding["library"], cudnn.name)
        self.assertRegex(finding["fix"], "RUN uv pip install .*nvidia-cudnn-cu12==9.1")

    def test_torch_with_its_wheels_in_another_tree_gets_the_same_files(self):
        self.install("torch==2.7.1", "numpy")
        (site,) = self.prefix.glob("lib/*/site-packages")
        for path in *site.glob("nvidia*"), site / "cusparselt":
            path.rename(self.at(f"wheels/{path.name}"))
        self.env.update(
            PYTHONPATH="wheels", LD_LIBRARY_PATH=fetched("curand-13") / "nvidia/cu13/lib"
        )
        code = "import torch; files = {m.split()[-1] for m in open('/proc/self/maps')}; "
        code += "print(sorted(file for file in files if '/nvidia/' in file))"
        alone = self.ok(self.python, "-c", code).stdout

        self.assertEqual(self.ok(TOOL, "run", self.python, "-c", code).stdout, alone)
        self.assertIn("wheels/nvidia/cusolver", alone)
        self.assertEqual(self.why(code)["graver"], [])

    def test_numba_that_does_not_look_in_wheels(self):
        self.install("numba==0.68.1")
        self.assertIn("libNVVM cannot be", self.run_(self.python, "-c", NUMBA_COMPILES).stderr)
        report = self.why(NUMBA_COMPILES)
        self.assertEqual([f["library"] for f in report["graver"]], ["libnvvm.so"])

        self.paste(report)

        self.assert_cleared(NUMBA_COMPILES)
        self.uninstall("numba-cuda")
        self.assertRegex(self.why(NUMBA_COMPILES)["fix"], r"export CUDA_HOME=\S*/cuda_nvcc")

    def test_cupy_by_its_own_extra(self):
        self.install("cupy-cuda12x==14.3.0")
        self.assertIn("'cupy-cuda12x[ctk]==14.3.0'", self.examine()["fix"])

        self.mend_from_files("library-missing", "cupy")

        self.ok(self.python, "-c", CUPY_COMPILES)


class InProjects(FrameworkCase):
    def mend_project(self, dependency, library, *sync):
        self.prefix = self.root / ".venv"
        self.env["PATH"] += f":{fetched(sync[0]) / 'bin'}" if sync[0] != "uv" else ""
        self.write("pyproject.toml", PROJECT.format(dependency))
        self.ok("uv", "venv", "-p", sys.executable)
        self.ok(*sync, timeout=MINUTES)
        self.lib(min(self.prefix.glob("lib/*/site-packages")) / "gpu.so", needs=["libcudart.so.12"])
        self.assertIn(library, [f["library"] for f in self.examine()["graver"]])

        self.paste(self.examine())

        self.ok(*sync, timeout=MINUTES)
        self.assertEqual([f for f in self.examine()["graver"] if f["severity"] == "error"], [])

    def test_uv(self):
        """ctranslate2 opens cuBLAS, and does not declare it."""
        self.mend_project("ctranslate2==4.6.0", "libcublas.so.12", "uv", "sync")

    def test_poetry(self):
        self.mend_project("six", "libcudart.so.12", "poetry", "sync", "--no-root")

    def test_pdm(self):
        self.mend_project("six", "libcudart.so.12", "pdm", "install", "--no-self")

    def test_pixi(self):
        self.prefix = self.root / ".pixi/envs/default"
        self.env["PATH"] += f":{fetched('pixi') / 'bin'}"

        self.write("pixi.toml", PIXI)
        self.ok("pixi", "install", timeout=MINUTES)
        self.host(
            self.prefix / "bin/app",
            needs=["libcurand.so.10", "libcudart.so.12"],
            rpath="$ORIGIN/../lib",
        )

        self.paste(self.examine())

        self.ok("pixi", "run", "app")
        self.assertEqual(self.examine()["graver"], [])


class ByConda(FrameworkCase):
    def test_cupy(self):
        self.env["PATH"] += f":{Path(tool('micromamba')).parent}"
        self.env["MAMBA_ROOT_PREFIX"] = self.root / "mamba"
        where = "-y", "-q", "-p", self.prefix
        packages = "python=3.11", "cupy", "cuda-version=12.9"
        self.ok("micromamba", "create", *where, "-c", "conda-forge", *packages, timeout=MINUTES)
        self.assert_cleared(CUPY_COMPILES)
        for path in self.prefix.glob("**/libnvrtc-builtins.so*"):
            path.unlink()
        self.mend(CUPY_COMPILES, "builtins-missing", "libnvrtc-builtins.so.12.9")
