"""The reader of GPU code and of static runtimes, on real files."""

import json
import re

from harness import TOOL, IsolatedCase, fetched, must

KERNEL = "__global__ void k(int *x) { *x = 1; }\nint main() { k<<<1, 1>>>(0); }"


class RealCode(IsolatedCase):
    def read(self, path):
        done = self.run_(TOOL, "doctor", "--json", path)
        report = json.loads(done.stdout)
        self.assertEqual(report["unreadable"], [])
        return next(build for build in report["code"] if path.samefile(build["path"]))

    def assert_as_cuobjdump(self, path):
        cuobjdump = next(fetched("cuobjdump").rglob("bin/cuobjdump"))
        listing = self.run_(cuobjdump, "-all", "-lelf", "-lptx", path).stdout
        build = self.read(path)
        for ours, suffix in ("cubins", "cubin"), ("ptx", "ptx"):
            # It names a file for an architecture, with or without the letter.
            theirs = set(re.findall(rf"sm_(\d+)\w?\.{suffix}", listing))
            self.assertEqual({re.search(r"\d+", name)[0] for name in build[ours]}, theirs, path)
        return build

    def test_nvidias_libraries_of_each_major(self):
        for name, file in (
            ("curand-11", "curand"),
            ("wheels-12", "cusparse"),
            ("curand-13", "curand"),
        ):
            build = self.assert_as_cuobjdump(next(fetched(name).rglob(f"lib{file}.so.*")))
            self.assertIn("sm_80", build["cubins"])

    def test_static_runtime_in_a_wheel(self):
        build = self.assert_as_cuobjdump(next(fetched("xgboost").rglob("libxgboost.so")))

        self.assertEqual((build["static_runtime"], build["cuda"][:3]), (True, "12."))

    def test_what_nvcc_makes(self):
        nvcc, source = fetched("nvcc-12.9") / "bin/nvcc", self.write("k.cu", KERNEL)
        codes = "sm_75", "sm_90a", "sm_100f", "compute_80"
        flags = [f"-gencode=arch=compute_{code.partition('_')[2]},code={code}" for code in codes]
        flags += "-ccbin", "g++"
        must(nvcc, *flags, "-c", source, "-o", self.at("k.o"))
        must(nvcc, *flags, "-fatbin", source, "-o", self.at("k.fatbin"))
        must("ar", "rc", self.at("k.a"), self.at("k.o"))
        runtime = next(fetched("nvcc-12.9").rglob("libcudart_static.a"))
        must("g++", "-s", self.at("k.o"), runtime, "-o", self.at("k"))

        for name in "k.o", "k.a", "k.fatbin", "k":
            build = self.assert_as_cuobjdump(self.at(name))
            self.assertEqual(build["cubins"] + build["ptx"], list(codes))
        self.assertRegex(build["cuda"], r"12\.[89]")

    def test_link_step_adds_no_code(self):
        nvcc = fetched("nvcc-12.9") / "bin/nvcc", "-ccbin", "g++"
        must(*nvcc, "-arch=sm_90", "-c", self.write("k.cu", KERNEL), "-o", self.at("k.o"))
        runtime = next(fetched("nvcc-12.9").rglob("libcudart_static.a"))
        must(*nvcc, f"-L{runtime.parent}", self.at("k.o"), "-o", self.at("k"))

        self.finding(self.doctor("--gpu=sm_52", "k"), "no-kernel-image")
