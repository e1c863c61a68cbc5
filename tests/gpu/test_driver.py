"""The real driver's refusals, and the doctor's forecast of them. Nothing here changes the GPU."""

import functools
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import PROBE, SCRATCH, TOOL, Case, must

NVCC = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin/nvcc")

# It checks no result, so a kernel that never runs gives a wrong answer and the status 0.
PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>
__global__ void scale(int *x) { *x = 42; }
int main(int count, char **words) {
    int *x = 0, answer = 0;
    char mode = count > 1 ? *words[1] : 0;
#ifdef LINKED
    if (cuInit(0)) return puts("no start"), 0;
#endif
    cudaMalloc(&x, sizeof *x);
    if (mode == 'f' && fork()) return wait(0) < 0;
    if (mode == 'e' && !fork()) exit(0);
    scale<<<1, 1>>>(x);
    cudaMemcpy(&answer, x, sizeof answer, cudaMemcpyDeviceToHost);
    printf("%d\n", answer);
}"""

FORMS = [
    *(f"sm_{arch}" for arch in "75 80 89 90 90a 100 100f 120".split()),
    *(f"compute_{arch}" for arch in "75 89 90 90a 100 120f".split()),
    "sm_80,compute_80",
    "sm_80 -rdc=true",
    "compute_80 -rdc=true",
]


@functools.cache
def build(*flags):
    path = Path(
        tempfile.mkdtemp(dir=SCRATCH.name), "".join(filter(str.isalnum, "k" + "".join(flags)))
    )
    path.with_suffix(".cu").write_text(PROGRAM)
    must(NVCC, path.with_suffix(".cu"), *flags, "-o", path)
    return path


def build_form(form):
    code, *more = form.split()
    arch = code.partition(",")[0].partition("_")[2]
    return build(f"-gencode=arch=compute_{arch},code=[{code}]", *more)


class Driver(Case):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = os.environ["PATH"]
        probe = json.loads(self.run_(PROBE, "--driver-only", "--json").stdout)
        if probe["exit"] == 3:
            self.skipTest(f"no GPU: {probe['cause']}")
        self.assertTrue(probe["passed"], probe)
        self.gpus = probe["call"]["gpus"]
        self.app = build("-arch=native")

    def why(self, *command, **env):
        done = self.run_(TOOL, "why", "--json", "-o", "why.json", *command, env=env)
        self.report = json.loads(self.at("why.json").read_text())
        self.graver = [f for f in self.report["findings"] if f["severity"] != "note"]
        return done.stdout

    def assert_names(self, kind, words, *command, severity="error", **env):
        with self.subTest(command=command, env=env):
            self.assertNotEqual(self.why(*command, **env), "42\n")
            self.assertEqual(
                [(f["id"], f["severity"]) for f in self.graver], [(kind, severity)], self.graver
            )
            self.assertIn(words, json.dumps(self.graver))

    def assert_works(self, *command, **env):
        with self.subTest(command=command, env=env):
            self.assertEqual((self.why(*command, **env), self.graver), ("42\n", []))

    def test_sound(self):
        for loading in "LAZY", "EAGER":
            self.assert_works(self.app, CUDA_MODULE_LOADING=loading)
        for value in "0,99", " 0":
            self.assert_works(self.app, CUDA_VISIBLE_DEVICES=value)
        self.assert_works(self.app, "exit in a child")
        self.assertEqual(self.report["machine"]["architectures"][0], f"sm_{self.gpus[0]['arch']}")

    def test_visible_devices(self):
        past = str(len(self.gpus))
        values = past, f"{past},0", '"0"', "none", "all", "NoDevFiles", "GPU-00000000", "0,0"
        for value in values:
            self.assert_names("gpu-hidden", "CUDA_VISIBLE", self.app, CUDA_VISIBLE_DEVICES=value)
        for value in "", "-1":
            self.assert_names(
                "gpu-hidden", "hides", self.app, severity="warning", CUDA_VISIBLE_DEVICES=value
            )
        self.assert_names("gpu-hidden", "CUDA_DEVICE_ORDER", self.app, CUDA_DEVICE_ORDER="PCI")
        for flags in ["-cudart=shared"], ["-DLINKED", "-lcuda"]:
            app = build("-arch=native", *flags)
            self.assert_works(app)
            self.assert_names("gpu-hidden", "CUDA_VISIBLE", app, CUDA_VISIBLE_DEVICES="all")

    def test_device_nodes(self):
        for nodes in "/dev/nvidiactl", "/dev/nvidia[0-9]*", "/dev/nvidia-uvm":
            for step in (
                "mount --bind /dev/null $n",
                "mount --bind $n $n && mount -o remount,bind,nodev $n",
            ):
                script = f"for n in {nodes}; do {step} || exit; done; {self.app}"
                self.assert_names(
                    "gpu-unreachable", nodes.partition("[")[0], "unshare", "-m", "sh", "-c", script
                )

    def test_addresses(self):
        self.assert_names("driver-error", "ulimit -v", "sh", "-c", f"ulimit -v 4000000; {self.app}")
        for limit in "-d 20000", "-n 32":
            self.assert_names(
                "driver-error", f"ulimit {limit[:2]}", "sh", "-c", f"ulimit {limit}; {self.app}"
            )
        asan = build("-arch=native", "-Xcompiler=-fsanitize=address")
        self.env["ASAN_OPTIONS"] = "detect_leaks=0"
        self.assert_names("driver-error", "protect_shadow_gap=0", asan)
        self.apply_fix(self.report)
        self.assert_works(asan)

    def test_fork(self):
        code = "import ctypes, os; d = ctypes.CDLL('libcuda.so.1'); d.cuInit(0); "
        code += "os.fork() and os.wait(); d.cuInit(0)"
        self.assert_names("driver-error", "forked", sys.executable, "-c", code, severity="warning")
        self.assert_names("driver-error", "forked", self.app, "fork", severity="warning")

    def test_refused_code(self):
        other = build_form("sm_75" if self.gpus[0]["arch"] >= 80 else "sm_90")
        self.assert_names("no-kernel-image", "scale(int*)", other)
        self.assert_names("no-kernel-image", other.name, other, CUDA_MODULE_LOADING="EAGER")
        own = build_form(f"sm_{self.gpus[0]['arch']}")
        self.assert_names("no-kernel-image", "CUDA_FORCE_PTX_JIT", own, CUDA_FORCE_PTX_JIT=1)

    def test_ptx_that_is_too_new(self):
        code = """import ctypes as c
d, h = c.CDLL("libcuda.so.1"), c.c_void_p()
d.cuInit(0), d.cuDevicePrimaryCtxRetain(c.byref(h), 0), d.cuCtxSetCurrent(h)
exit(d.cuModuleLoadData(c.byref(h), b".version 9.9\\n.target sm_75\\n.address_size 64\\n"))"""
        self.assert_names("ptx-too-new", "PTX 9.9", sys.executable, "-c", code)

    def test_unknown_cause(self):
        self.why("sh", "-c", f"{self.app}; exit 7")
        self.assertEqual(self.report["verdict"], "unknown")
        self.assertIn("the probe runs a kernel", self.report["ruled_out"][-1])

    def test_forecast_is_what_the_driver_does(self):
        with ThreadPoolExecutor() as pool:
            programs = list(pool.map(build_form, FORMS))
        for form, program in zip(FORMS, programs):
            with self.subTest(form):
                runs = self.ok(program).stdout == "42\n"
                self.assertEqual(self.run_(TOOL, "doctor", program).returncode, 0 if runs else 1)
                named = self.run_(TOOL, "doctor", f"--gpu={self.gpus[0]['arch']}", program)
                self.assertEqual(named.returncode, 0 if runs else 1)

    def test_addresses_are_the_drivers_own_and_a_constructors_call_is_seen(self):
        source = """#define _GNU_SOURCE
            #include <dlfcn.h>
            #include <stdio.h>
            int cuInit(unsigned), cuGetProcAddress_v2(const char *, void **, int, long, void *);
            __attribute__((constructor)) static void start(void) {
                Dl_info in;
                void *given = 0;
                cuGetProcAddress_v2("cuInit", &given, 12000, 0, 0);
                dladdr(given, &in);
                printf("%d %d %s", cuInit(0), given == (void *)cuInit, in.dli_sname); }"""
        plugin = self.lib("plugin.so", needs=["libcuda.so.1"], source=source)
        command = TOOL, "why", self.host(), "open", plugin

        done = self.run_(*command, env={"CUDA_VISIBLE_DEVICES": "77"})

        self.assertIn("100 1 cuInit", done.stdout)
        self.assertIn("[gpu-hidden]", done.stderr)
