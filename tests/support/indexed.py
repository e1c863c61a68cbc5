"""An environment into which the real pip installs, from wheels that the test makes."""

import importlib.util
import os
import sys
import zipfile

from harness import unavailable
from packaged import SITE, PackagedCase


class IndexedCase(PackagedCase):
    has_index = True

    def setUp(self):
        if not importlib.util.find_spec("pip"):
            unavailable("pip is not installed")
        super().setUp()
        self.site = self.root / SITE
        self.write("tools/pip", f'#!/bin/sh\nexec {sys.executable} -m pip "$@"\n', 0o755)
        self.env["PATH"] = f"{self.root / 'tools'}{os.pathsep}{self.env['PATH']}"
        self.env.update(PIP_NO_INDEX=1, PIP_FIND_LINKS=self.at("index/x").parent)
        self.env.update(PIP_DISABLE_PIP_VERSION_CHECK=1, PIP_CONFIG_FILE=os.devnull)

    def offer(self, name, version, files=(), requires=(), extras=()):
        """Makes a wheel. `files` maps its paths to text, or to files that are built."""
        info = f"{name.replace('-', '_')}-{version}.dist-info"
        headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        headers += [f"Provides-Extra: {e}" for e in extras]
        headers += [f"Requires-Dist: {r}" for r in requires]
        files = {**dict(files), f"{info}/METADATA": "\n".join(headers) + "\n"}
        files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        data = {p: f.encode() if isinstance(f, str) else f.read_bytes() for p, f in files.items()}
        record = "".join(f"{path},,{len(content)}\n" for path, content in data.items())
        data[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
        wheel = self.at(f"index/{info.removesuffix('.dist-info')}-py3-none-any.whl")
        with zipfile.ZipFile(wheel, "w") as archive:
            for path, content in data.items():
                archive.writestr(path, content)
        return wheel

    def install(self, *wheels):
        """Unpacks them, which is quicker than pip, and heeds no pin."""
        for wheel in wheels:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(self.site)
            info = f"{wheel.name.removesuffix('-py3-none-any.whl')}.dist-info"
            (self.site / info / "INSTALLER").write_text("pip\n")
            with open(self.site / info / "RECORD", "a") as record:
                record.write(f"{info}/INSTALLER,,\n")

    def assert_fix_works(self):
        super().assert_fix_works()
        self.ok("pip", "--python", self.python, "check")
