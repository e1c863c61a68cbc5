"""The same suites on other glibcs, on aarch64, and with other compilers and flags."""

import os
import subprocess
import sys

from harness import TOP, Case, fetched, must, tool

DIFFERENTIAL = "-k", "Name.", "preload/loader/test_differential.py"
EXACT = "preload/loader/test_graphs.py", "preload/hook/test_aliases.py"
AARCH64_MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
AARCH64_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
HARDENING = "-fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=3 -Werror=format-security"


class Portability(Case):
    def suite(self, *arguments, under=(), **env):
        out = must(*under, sys.executable, TOP / "tests/run.py", *arguments, env={**os.environ, **env})
        print(f"{self.id().split('.')[-1]}: {out.splitlines()[-1]}")

    def build(self, *settings, goal="all"):
        must("make", "-s", "-C", TOP, f"-j{os.cpu_count()}", f"B={self.root}/build", goal, *settings)
        return str(self.root / "build")

    def on_glibc(self, version):
        prefix = fetched(f"glibc-{version}")
        root = prefix / "x86_64-conda-linux-gnu/sysroot"
        libraries = f"{root}/lib64:{root}/usr/lib64:{prefix}/lib"
        cc = (f"gcc --sysroot={root} -B{root}/usr/lib64 -L{root}/usr/lib64 -L{root}/lib64 -L{prefix}/lib -std=gnu11 "
              f"-Wl,--dynamic-linker={root}/lib64/ld-linux-x86-64.so.2 -Wl,-rpath-link={libraries}")
        must(*cc.split(), "-xc", "-", "-o", self.at("version"), input="int puts(const char *); const char *gnu_get_libc_version(void);"
             "int main(void) { puts(gnu_get_libc_version()); }")
        self.assertEqual(self.ok(self.at("version"), env={"LD_LIBRARY_PATH": libraries}).stdout.strip(), version)
        self.suite(*DIFFERENTIAL, TEST_CC=cc, TEST_SYSTEM_LIBS=libraries)
        self.suite("preload/policy/test_repairs.py", "preload/hook/test_detours.py", TEST_CC=cc, TEST_SYSTEM_LIBS=libraries)
        self.suite(*EXACT, TEST_CC=cc, TEST_SYSTEM_LIBS=libraries)
        self.suite("-k", "glibcs_own", "preload/policy/test_working_programs.py", TEST_CC=cc, TEST_SYSTEM_LIBS=libraries)
        return {"TEST_CC": cc, "TEST_SYSTEM_LIBS": libraries}

    def test_glibc_2_17(self):
        self.on_glibc("2.17")

    def test_glibc_2_28(self):
        self.on_glibc("2.28")

    def test_glibc_2_39(self):
        self.suite("deploy/on_glibc_2_39.py", **self.on_glibc("2.39"))

    def test_aarch64(self):
        cc = tool("aarch64-linux-gnu-gcc")
        env = {"TEST_BUILD": self.build(f"CC={cc}", f"CFLAGS=-O2 {HARDENING} -mbranch-protection=standard", goal="library"),
               "TEST_CC": cc, "TEST_EMULATOR": f"{tool('qemu-aarch64')} -L /usr/aarch64-linux-gnu",
               "TEST_SYSTEM_LIBS": "/usr/aarch64-linux-gnu/lib"}
        self.suite(*DIFFERENTIAL, **env)
        self.suite("preload/policy/test_repairs.py", "preload/hook/test_detours.py", **env)

    def test_exact_repairs_on_aarch64(self):
        """`run` starts other programs, so the kernel must know the emulator: in a private namespace."""
        cc, jansson = tool("aarch64-linux-gnu-gcc"), fetched("jansson-aarch64")
        rule = f":aarch64:M::{AARCH64_MAGIC}:{AARCH64_MASK}:{fetched('qemu-static')}/usr/bin/qemu-aarch64-static:F"
        register = 'mount -t binfmt_misc none "$0" && printf %s "$1" >"$0/register" && shift && exec "$@"'
        under = "unshare", "-Urm", "sh", "-c", register, self.at("binfmt/x").parent, rule
        if subprocess.run([*under, "true"], capture_output=True).returncode:
            self.skipTest("a private binfmt_misc needs Linux 6.7 and user namespaces")
        build = self.build(f"CC={cc}", f"CPPFLAGS=-I{jansson}/usr/include -idirafter /usr/include",
                           f"JANSSON={jansson}/usr/lib/aarch64-linux-gnu/libjansson.a",
                           f"LIBARCHIVE=-L{fetched('libarchive-aarch64')}/usr/lib/aarch64-linux-gnu "
                           + " ".join(f"-l:lib{name}.a" for name in ("archive", "zstd", "z", "lzma", "bz2", "nettle")))
        self.suite(*EXACT, under=under, TEST_BUILD=build, TEST_CC=cc, TEST_SYSTEM_LIBS="/usr/aarch64-linux-gnu/lib",
                   QEMU_LD_PREFIX="/usr/aarch64-linux-gnu")

    def with_flags(self, *settings):
        build = self.build(*settings)
        self.suite("-k", "CudaName.", "preload/loader/test_differential.py", TEST_BUILD=build)
        self.suite("preload/hook/test_safety.py", "probe/cli/test_run.py", TEST_BUILD=build)

    def test_gcc_unoptimised(self):
        self.with_flags("CC=gcc", "CFLAGS=-O0")

    def test_gcc_hardened(self):
        self.with_flags("CC=gcc", f"CFLAGS=-O2 -flto=auto -fcf-protection {HARDENING}", "LDFLAGS=-Wl,-z,relro -Wl,-z,now -Wl,-Bsymbolic-functions")

    def test_clang_unoptimised(self):
        self.with_flags(f"CC={tool('clang')}", "CFLAGS=-O0")

    def test_clang_hardened(self):
        self.with_flags(f"CC={tool('clang')}", f"CFLAGS=-O2 -fcf-protection {HARDENING}", "LDFLAGS=-Wl,-z,relro -Wl,-z,now")

    def test_unsupported_architecture(self):
        done = subprocess.run(["make", "-C", TOP, f"B={self.root}/build", f"CC={tool('clang')} --target=riscv64-linux-gnu"], capture_output=True, text=True)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("cudaresolve supports only 64-bit Linux on x86-64 and aarch64", done.stderr)
