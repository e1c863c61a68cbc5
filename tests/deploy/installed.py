"""An installed tree that has been moved, and real NVRTC that needs it."""

import shutil

from harness import BUILD, TOP, IsolatedCase, fetched, must


class InstalledCase(IsolatedCase):
    def setUp(self):
        super().setUp()
        must("make", "-s", "-C", TOP, f"B={BUILD}", "install", f"DESTDIR={self.root}/stage", "PREFIX=/opt/x")
        self.prefix = self.root / "moved"
        shutil.move(self.root / "stage/opt/x", self.prefix)
        self.nvrtc = fetched("nvrtc-13.0") / "nvidia/cu13/lib/libnvrtc.so.13"
        self.probe = f"cudaresolve-probe --compile-only --nvrtc {self.nvrtc}"
