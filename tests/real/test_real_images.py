"""Images with NVIDIA's own NVRTC, for both architectures."""

import shutil

from harness import PROBE, fetched, must, tool
from images import ImageCase

LIBRARIES = "usr/local/cuda/lib64"


class Nvrtc(ImageCase):
    def files(self, name):
        found = [p for p in fetched(name).rglob("libnvrtc*.so.*") if ".alt" not in p.name]
        return {f"{LIBRARIES}/{path.name}": path for path in found}

    def test_builtins_that_a_later_layer_removes(self):
        nvrtc = self.files("nvrtc-13.0")
        for path in nvrtc.values():
            system = [
                w for w in must("ldd", path, PROBE).split() if w.startswith(("/lib", "/usr/lib"))
            ]
            self.base.update({word[1:]: self.root / word for word in system if ":" not in word})
        layers = [{**nvrtc, "app/solve": self.app("libnvrtc.so.13"), "app/probe": PROBE}]
        whiteout = {f"{LIBRARIES}/.wh.libnvrtc-builtins.so.13.0": ""}
        for name, file in {**self.base, **layers[0]}.items():
            if not isinstance(file, str):
                shutil.copy(file, self.at(f"root/{name}"))
        start = tool("bwrap"), "--bind", "root", "/", "--setenv", "LD_LIBRARY_PATH", f"/{LIBRARIES}"
        probe = *start, "/app/probe", "--compile-only", "--nvrtc", f"/{LIBRARIES}/libnvrtc.so.13"
        self.ok(*probe)
        image = self.image(*layers, LD_LIBRARY_PATH=f"/{LIBRARIES}")
        self.assertEqual(self.examine("--gpu=H100", "--driver=580", image)["verdict"], "sound")

        self.at(f"root/{LIBRARIES}/libnvrtc-builtins.so.13.0").unlink()
        image = self.image(*layers, whiteout, LD_LIBRARY_PATH=f"/{LIBRARIES}")

        self.assertIn("builtins", self.run_(*probe).stdout)
        self.only(self.examine(image), "builtins-missing")

    def test_real_compat_driver(self):
        drivers = sorted(fetched("driver-575").rglob("libcuda.so.*.*"))
        compat = {f"usr/local/cuda/compat/{path.name}": path for path in drivers}
        files = {"app/solve": self.app(runpath="/cuda"), f"cuda/{self.runtime.name}": self.runtime}
        image = self.image(files, compat)

        for driver, is_used in ("535", True), ("545", False), ("580", False):
            report = self.examine("--gpu=A100", "--driver", driver, image)
            self.assertEqual("/compat/" in str(report["examined"]), is_used, driver)

    def test_programs_for_aarch64(self):
        cc, system = tool("aarch64-linux-gnu-gcc"), self.root / "/usr/aarch64-linux-gnu/lib"
        must(
            cc, "-shared", "-xc", "/dev/null", "-Wl,-soname,libcudart.so.12", "-o", self.at("a.so")
        )
        link = "-xc", "-", "-xnone", "-Wl,--no-as-needed", self.at("a.so"), "-o", self.at("solve")
        must(cc, *link, input="int main(void) { return 0; }")
        self.base = {
            f"lib/{name}": system / name for name in ("ld-linux-aarch64.so.1", "libc.so.6")
        }
        self.base["app/solve"] = self.at("solve")
        for library, verdict in (self.at("a.so"), "sound"), (self.runtime, "faulty"):
            image = self.image({"usr/lib/aarch64-linux-gnu/libcudart.so.12": library})
            self.assertEqual(self.examine(image)["verdict"], verdict)
