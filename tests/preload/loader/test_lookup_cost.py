"""How many path system calls a long search path costs."""

import os
import sys
import time

from faults import FaultCase
from harness import PRELOAD, TOOL, holds
from search_layout import lay_out, path_calls

FILTER = """#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
__attribute__((constructor)) static void forbid_listing(void) {
    struct sock_filter steps[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getdents64, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
}"""
LATER = """import ctypes, os, sys
ctypes.CDLL("libp0005.so")
os.rename(*sys.argv[1:])
ctypes.CDLL("libp0004.so")
print("libcudart" in open("/proc/self/maps").read())"""


class Cost(FaultCase):
    def test_hundred_modules(self):
        if "Seccomp:\t0" not in open("/proc/self/status").read():
            self.skipTest("directories are not listed under a seccomp filter")
        self.env["LD_LIBRARY_PATH"], linked, opens = lay_out(self, 100)

        self.assertLess(path_calls(self, TOOL, "run", linked), 1.17 * path_calls(self, linked))
        self.assertLess(path_calls(self, opens, **PRELOAD), 1.17 * path_calls(self, opens))
        for program in linked, opens:
            self.ok(TOOL, "lock", program)
            self.assertLess(
                path_calls(self, TOOL, "run", "--lock", "cudaresolve.lock", program), 600
            )

    def test_repeated_miss_looks_only_for_changes(self):
        def calls(times):
            script = ("open", "libcudart.so.12") * times
            return path_calls(self, host, "system", "sleep 0.02", *script, **PRELOAD)

        host = self.host()
        self.assertLess((calls(104) - calls(4)) / 100, 60)

    def test_no_listing_under_a_seccomp_filter(self):
        self.env["LD_LIBRARY_PATH"] = lay_out(self, 6)[0]

        self.ok(self.host(source=FILTER), "open", "libp0005.so", env=PRELOAD)

    def test_library_that_is_installed_after_the_listing(self):
        self.env["LD_LIBRARY_PATH"] = lay_out(self, 6)[0]
        right = self.lib("cuda/libcudart.so.12")
        new = self.lib("new/libp0004.so", needs=[right])
        (self.root / "modules/4/libp0004.so").unlink()
        time.sleep(0.02)  # so that the listings count as settled

        done = self.ok(
            sys.executable,
            "-c",
            LATER,
            new,
            self.root / "modules/1" / new.name,
            env={**PRELOAD, "CUDARESOLVE_PATH": right.parent},
        )

        self.assertEqual(done.stdout, "True\n")

    def test_optional_lookup_leaves_a_linked_data_set_alone(self):
        for i in range(3000):
            os.makedirs(self.root / f"data/{i // 100}/{i}")
        self.link("app.runfiles/ws/data", self.root / "data")
        app = self.host("app", source=holds("libnccl.so.2"))

        self.assertLess(path_calls(self, app, "open", "libnccl.so.2", **PRELOAD), 4000)
        self.link("app.runfiles/ws/other", self.lib("other/libnccl.so.2").parent)
        self.repairs(self.root / "other/libnccl.so.2", app, "open", "libnccl.so.2")

    def test_relative_path_reads_the_maps_once_a_library(self):
        base = self.lib("lib/libbase.so")
        script = []
        for i in range(20):
            script += "open", self.lib(f"lib/libn{i}.so", needs=[base]).name

        path_calls(self, self.host(), *script, LD_LIBRARY_PATH="lib", **PRELOAD)

        self.assertLess(self.at("calls").read_text().count("/proc/self/maps"), 50)
