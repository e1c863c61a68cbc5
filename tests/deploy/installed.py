"""An installed tree that has been moved, and real NVRTC that needs it."""

import platform
import shutil
from pathlib import Path

from harness import BUILD, SCRATCH, TOP, IsolatedCase, exclusive, fetched, must


def packaged(arch=platform.machine()):
    """The archive and the wheel."""
    made = Path(SCRATCH.name, f"packaged-{arch}")
    with exclusive(BUILD):
        if not made.exists():
            must("make", "-s", "-j2", "-C", TOP, f"B={BUILD}", "wheel", f"ARCH={arch}")
            made.touch()
    return max(BUILD.glob(f"cudaresolve-*-linux-{arch}.tar.gz")), max(BUILD.glob(f"cudaresolve-*manylinux*{arch}.whl"))


class InstalledCase(IsolatedCase):
    def setUp(self):
        super().setUp()
        must("make", "-s", "-C", TOP, f"B={BUILD}", "install", f"DESTDIR={self.root}/stage", "PREFIX=/opt/x")
        self.prefix = self.root / "moved"
        shutil.move(self.root / "stage/opt/x", self.prefix)
        self.nvrtc = fetched("nvrtc-13.0") / "nvidia/cu13/lib/libnvrtc.so.13"
        self.probe = f"cudaresolve-probe --compile-only --nvrtc {self.nvrtc}"
