"""Tests whose directory is the program's root, so that they can fill the system's directories."""

import platform
import re
import shutil

import machine
from harness import LIBRARY, IsolatedCase, must

MULTIARCH = f"{platform.machine()}-linux-gnu"

# In the order of the search.
DRIVER_DIRS = (
    ("WSL", "usr/lib/wsl/lib"),
    ("NixOS", "run/opengl-driver/lib"),
    ("a container runtime's lib64", "usr/local/nvidia/lib64"),
    ("a container runtime's lib", "usr/local/nvidia/lib"),
    ("Apptainer", ".singularity.d/libs"),
    ("Debian's current driver", f"usr/lib/{MULTIARCH}/nvidia/current"),
    ("Debian's alternatives", f"usr/lib/{MULTIARCH}/nvidia"),
    ("Fedora", "usr/lib64/nvidia"),
    ("Colab", "usr/lib64-nvidia"),
    ("Jetson", f"usr/lib/{MULTIARCH}/tegra"),
)

# The mount is in a namespace of its own, and ends with the program.
ENTER = 'PATH=$PATH:/usr/sbin:/sbin; mount --rbind /proc proc && exec chroot . /env -i "$@"'


class RootedCase(IsolatedCase):
    """A file that is built as "opt/x" is "/opt/x" to the program."""

    def setUp(self):
        super().setUp()
        self.need_namespace()
        self.at("proc").mkdir()
        shutil.copy(LIBRARY, self.at("preload/libcudaresolve.so"))
        env = shutil.copy(shutil.which("env"), self.at("env"))
        needed = set(re.findall(r"\s/(\S+) \(0x", must("ldd", env, self.host("host"))))
        for path in needed:
            shutil.copy(f"/{path}", self.at(path))
        (libc,) = (path for path in needed if path.endswith("/libc.so.6"))
        self.default_dir = libc.rpartition("/")[0]

    def cache(self, *directories):
        self.write("etc/ld.so.conf", "".join(f"/{directory}\n" for directory in directories))
        must(machine.LDCONFIG, "-X", "-r", self.root)

    def inside(self, path):
        return f"/{path.relative_to(self.root)}"

    def last_result(self, program, *script, preload=True, **env):
        """The file that the script's last lookup gives, or None."""
        if preload:
            env["LD_PRELOAD"] = "/preload/libcudaresolve.so"
        settings = [f"{name}={value}" for name, value in env.items()]
        done = self.ok("unshare", "--mount", "sh", "-c", ENTER, "sh", *settings, program, *script)
        return done.stdout.splitlines()[-1].partition(" => ")[2] or None
