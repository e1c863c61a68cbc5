"""The messages of NVIDIA's own tools, as text and under `why`."""

import ctypes
import json
import re
import sys

from harness import TOOL, TOP, IsolatedCase, fetched, must, tool

KERNEL = "__global__ void k() {}\n__global__ void l() { k<<<1, 1>>>(); }\nint main() {}\n"


class Messages(IsolatedCase):
    def told(self, text):
        done = self.run_(TOOL, "doctor", "--json", "-", input=text)
        return [f["id"] for f in json.loads(done.stdout)["findings"] if f["severity"] == "error"]

    def test_words_and_names_of_the_runtimes_errors(self):
        runtime = ctypes.CDLL(fetched("wheels-12") / "nvidia/cuda_runtime/lib/libcudart.so.12")
        runtime.cudaGetErrorString.restype = runtime.cudaGetErrorName.restype = ctypes.c_char_p
        kinds = {
            34: "stub-driver",
            35: "driver-too-old",
            100: "gpu-unreachable",
            209: "no-kernel-image",
            222: "ptx-too-new",
        }
        for code, kind in kinds.items():
            self.assertEqual(self.told(runtime.cudaGetErrorName(code).decode()), [kind])
        kinds |= {
            36: "driver-too-old",
            46: "gpu-unreachable",
            101: "gpu-hidden",
            221: "library-missing",
        }
        kinds |= {802: "driver-error", 803: "driver-mismatch", 804: "driver-mismatch"}
        for code, kind in kinds.items():
            self.assertEqual(self.told(runtime.cudaGetErrorString(code).decode()), [kind], code)

    def test_every_function_of_the_runtime_and_the_driver_is_known_as_theirs(self):
        files = [next(fetched("driver-595").rglob("libcuda.so.595.*"))]
        files += [
            next(fetched(f"headers-{v}").rglob("libcudart.so.*")) for v in ("11.8.89", "13.5.76")
        ]
        exports = must("nm", "--dynamic", "--defined-only", *files)
        names = set(re.findall(r" T (cu(?:da)?[A-Z]\w+)", exports))
        self.assertGreater(len(names), 1000)

        unknown = [
            name
            for name in sorted(names)
            if self.run_(TOOL, "doctor", "-", input=f"undefined reference to `{name}'").returncode
            != 1
        ]

        self.assertEqual(unknown, [])

    def test_table_of_codes_is_what_the_headers_give(self):
        made = must(sys.executable, TOP / "scripts/error_codes.py")

        self.assertEqual((TOP / "probe/knowledge/codes.inc").read_text(), made)

    def test_nvrtc_without_its_builtins(self):
        nvrtc = fetched("nvrtc-13.0") / "nvidia/cu13/lib/libnvrtc.so.13"

        done = self.run_(TOOL.with_name("cudaresolve-probe"), "--compile-only", "--nvrtc", nvrtc)

        self.assertEqual(self.told(done.stdout + done.stderr), ["builtins-missing"])

    def build(self, flags):
        """Returns the ids that the output gives, and the errors of `why`."""
        self.write("k.cu", KERNEL)
        self.write("Makefile", f"all:\n\t@nvcc -ccbin {tool('g++')} {flags} k.cu\n")
        self.env["PATH"] = f"{fetched('nvcc-12.0')}/bin:{fetched('nvcc-12.9')}/bin:/usr/bin:/bin"
        done = self.run_(TOOL, "why", "--json", "-o", "why.json", "make", timeout=600)
        report = json.loads(self.at("why.json").read_text())
        self.assertEqual(report["command"]["exit"], 2, done.stderr)
        self.assertEqual(self.told(done.stdout + done.stderr), ["toolkit-mismatch"], done.stderr)
        return self.finding(report["findings"], "toolkit-mismatch")

    def test_old_nvcc_ahead_of_one_that_knows_the_architecture(self):
        finding = self.build("-c -rdc=true -arch=sm_100")
        self.assertEqual(finding["message"], "nvcc 12.0 does not know sm_100")

        self.apply_fix(finding)

        self.ok("make", timeout=600)

    def test_device_link_with_a_later_toolkits_archive(self):
        later = min(fetched("nvcc-12.9").rglob("libcudadevrt.a"))

        finding = self.build(f"-rdc=true -arch=sm_80 -L{later.parent}")

        self.assertEqual(finding["severity"], "error")
        self.assertIn("(129 vs 120)", finding["evidence"][0])

    def test_device_link_with_a_later_nvccs_object(self):
        self.write("a.cu", "__device__ int f() { return 1; }\n")
        self.ok(
            fetched("nvcc-12.9") / "bin/nvcc", "-ccbin", tool("g++"), "-dc", "-arch=sm_80", "a.cu"
        )

        finding = self.build("-rdc=true -arch=sm_80 a.o")
        self.assertEqual(finding["severity"], "error")
        self.apply_fix(finding)

        self.assertIn("release 12.9", self.ok("nvcc", "--version").stdout)
