"""The portable archive, the wheel and LIBDIR, outside the checkout and on real NVRTC."""

import shutil
import sys

from harness import BUILD, TOP, IsolatedCase, fetched, holds, must, tool
from installed import packaged

COMPILE = """
import ctypes, glob, sys
nvrtc = ctypes.CDLL(glob.glob(sys.argv[1] + "/libnvrtc.so.13")[0])
program = ctypes.c_void_p()
nvrtc.nvrtcCreateProgram(ctypes.byref(program), b"__global__ void k() {}", None, 0, None, None)
sys.exit(nvrtc.nvrtcCompileProgram(program, 0, None))
"""
KERNEL = """
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel()
code = sys.argv[1].replace("sys.exit", "assert 0 == ").replace("sys.argv[1]", repr(sys.argv[2]))
print(client.execute_interactive(code, output_hook=id)["content"]["status"])
manager.shutdown_kernel(now=True)
"""


class PackagedCase(IsolatedCase):
    def setUp(self):
        super().setUp()
        self.libraries = fetched("nvrtc-13.0") / "nvidia/cu13/lib"

    def repairs_nvrtc(self, bin_dir):
        probe = (
            bin_dir / "cudaresolve-probe",
            "--compile-only",
            "--nvrtc",
            self.libraries / "libnvrtc.so.13",
        )
        self.assertEqual(self.run_(*probe).returncode, 1)
        self.ok(bin_dir / "cudaresolve", "run", *probe)


class Archive(PackagedCase):
    def unpack(self, arch):
        must("tar", "-C", self.root, "-xf", packaged(arch)[0])
        (tree,) = self.root.glob("cudaresolve-*")
        return tree.rename(self.root / "moved")

    def oldest_system(self, arch):
        """A root with glibc 2.17, the archive and nothing else."""
        self.need_namespace()
        sysroot = fetched(f"sysroot-{arch}") / f"{arch}-conda-linux-gnu/sysroot"
        shutil.copytree(
            sysroot / "lib64",
            self.root / "lib64",
            symlinks=True,
            ignore=lambda where, names: [n for n in names if ".so" not in n],
        )
        self.link("lib", "lib64")
        # NVRTC's builtins need these two, and use nothing of them.
        for name in "libstdc++.so.6", "libgcc_s.so.1":
            must(
                tool(f"{arch}-linux-gnu-gcc"),
                "-shared",
                "-nostdlib",
                "-xc",
                "/dev/null",
                "-o",
                self.root / "lib64" / name,
            )
        must("mount", "--rbind", "/proc", self.at("proc/x").parent)
        self.addCleanup(must, "umount", "-l", self.root / "proc")
        self.unpack(arch)
        return tool("/usr/sbin/chroot"), self.root

    def test_x86_64_on_glibc_2_17(self):
        inside = self.oldest_system("x86_64")
        shutil.copytree(self.libraries, self.root / "cuda")
        probe = "/moved/bin/cudaresolve-probe", "--compile-only", "--nvrtc", "/cuda/libnvrtc.so.13"

        self.assertEqual(self.run_(*inside, *probe).returncode, 1)
        self.ok(*inside, "/moved/bin/cudaresolve", "run", *probe)
        report = self.run_(*inside, "/moved/bin/cudaresolve", "doctor", probe[-1]).stdout
        self.assertIn("builtins-missing", report)

    def test_aarch64_on_glibc_2_17(self):
        inside = self.oldest_system("aarch64")
        shutil.copy(fetched("qemu-static") / "usr/bin/qemu-aarch64-static", self.root / "qemu")
        shutil.copytree(fetched("nvrtc-aarch64") / "nvidia/cu13/lib", self.root / "cuda")
        probe = "/moved/bin/cudaresolve-probe", "--compile-only", "--nvrtc", "/cuda/libnvrtc.so.13"
        preload = "-E", "LD_PRELOAD=/moved/lib/libcudaresolve.so"

        self.assertEqual(self.run_(*inside, "/qemu", *probe).returncode, 1)
        self.ok(*inside, "/qemu", *preload, *probe)
        report = self.run_(*inside, "/qemu", "/moved/bin/cudaresolve", "doctor", probe[-1]).stdout
        self.assertIn("builtins-missing", report)

    def test_auditwheel_accepts_the_wheels(self):
        auditwheel = fetched("auditwheel-6.8.2") / "bin/auditwheel"
        for arch in "x86_64", "aarch64":
            shown = " ".join(must(auditwheel, "show", packaged(arch)[1]).split())
            self.assertRegex(
                shown,
                rf'consistent with the following platform tag: "manylinux_2_(5|12|17)_{arch}"',
            )


class Wheel(PackagedCase):
    def installers(self):
        """Yields a new venv, and the start of its installer's command line."""
        uv = fetched("uv-0.13.15") / "bin/uv", "--cache-dir", self.root / "uv-cache"
        must(sys.executable, "-m", "venv", self.root / "my venv")
        yield (
            self.root / "my venv",
            lambda verb: (
                self.root / "my venv/bin/python",
                "-m",
                "pip",
                verb,
                *["-y"] * (verb == "uninstall"),
            ),
        )
        must(*uv, "venv", "-p", sys.executable, self.root / "uv")
        yield (
            self.root / "uv",
            lambda verb: ("env", "UV_LINK_MODE=symlink", *uv, "pip", verb, "-p", self.root / "uv"),
        )

    def status(self, venv):
        done = self.run_(venv / "bin/python", "-c", COMPILE, self.libraries)
        return done.returncode, "cudaresolve" in done.stderr

    def cycle(self, requirement):
        for venv, command in self.installers():
            must(*command("install"), requirement, cwd=self.root)
            self.assertEqual(self.status(venv), (7, False))
            self.repairs_nvrtc(venv / "bin")
            self.ok(venv / "bin/cudaresolve", "enable", venv)
            self.assertEqual(self.status(venv), (0, True))
            must(*command("uninstall"), "cudaresolve")
            self.assertEqual(self.status(venv), (7, False))
            self.assertEqual(self.ok(venv / "bin/python", "-c", "").stderr, "")

    def test_wheel(self):
        self.cycle(packaged()[1])

    def test_from_git(self):
        if not (TOP / ".git").exists():
            self.skipTest("this is no git checkout")
        self.cycle(f"git+file://{TOP}#subdirectory=scripts/python")

    def test_jupyter_kernel(self):
        venv, command = list(self.installers())[-1]
        must(*command("install"), "ipykernel", packaged()[1])
        notebook = venv / "bin/python", "-c", KERNEL, COMPILE, self.libraries

        self.assertEqual(self.ok(*notebook).stdout, "error\n")
        self.ok(venv / "bin/cudaresolve", "enable", venv)
        self.assertEqual(self.ok(*notebook).stdout, "ok\n")


class Libdir(PackagedCase):
    def test_prefix_as_it_is_typed(self):
        self.ok("make", "-s", "-C", TOP, f"B={BUILD}", "install", "PREFIX=~/o'b")

        self.repairs_nvrtc(self.root / "home/o'b/bin")

    def test_parts_find_each_other(self):
        right = self.lib("cuda/libcudart.so.12")
        app = self.host(needs=[right], source=holds(right.name))
        for number, libdir in enumerate(("/opt/x/lib64", "lib/x86_64-linux-gnu", "/usr/lib/apart")):
            make = "make", "-s", "-C", TOP, f"B={BUILD}", "PREFIX=/opt/x", f"LIBDIR={libdir}"
            must(*make, "install", f"DESTDIR={self.root}/stage")
            stage = (self.root / "stage").rename(self.root / str(number))
            prefix = stage / "opt/x"
            library = (
                stage
                / (libdir[1:] if libdir[0] == "/" else f"opt/x/{libdir}")
                / "libcudaresolve.so"
            )
            self.write(prefix / "etc/cudaresolve.conf", f"search {right.parent}\n")

            self.repairs_nvrtc(prefix / "bin")
            self.ok(prefix / "bin/cudaresolve", "run", "env", app)
            shown = self.ok("sh", "-c", f". {prefix}/share/cudaresolve/env.sh; echo $LD_PRELOAD")
            self.assertEqual(shown.stdout, f"{library}\n")
            self.assertTrue(library.samefile(prefix / "share/cudaresolve/bazel/lib" / library.name))
            must(*make, "uninstall", f"DESTDIR={stage}")
            self.assertEqual(
                [path.name for path in stage.rglob("*") if not path.is_dir()], ["cudaresolve.conf"]
            )
