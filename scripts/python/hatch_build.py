"""Puts an installed tree in the wheel's data, which pip unpacks into the environment's prefix.

`make wheel` names a portable tree in CUDARESOLVE_TREE. Otherwise one is built for this machine.
"""

from __future__ import annotations

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NEEDS = (
    "make failed. Building cudaresolve needs make, a C compiler, uthash, jansson and libarchive; "
    "on Debian or Ubuntu: apt-get install make gcc libc6-dev uthash-dev libjansson-dev "
    "libarchive-dev libzstd-dev zlib1g-dev liblzma-dev libbz2-dev nettle-dev"
)


class TreeHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        tree = os.environ.get("CUDARESOLVE_TREE")
        if tree:
            arch = tree.rpartition("-")[2]
            system = f"manylinux2014_{arch}.manylinux_2_17_{arch}"
        else:
            tree = self.build_tree()
            system = f"linux_{platform.machine()}"
        build_data.update(
            tag=f"py3-none-{system}",
            pure_python=False,
            shared_data={f"{tree}/{part}": part for part in ("bin", "lib", "share")},
        )

    def build_tree(self) -> str:
        self.scratch = tempfile.TemporaryDirectory()
        build, tree = f"{self.scratch.name}/build", f"{self.scratch.name}/tree"
        settings = f"B={build}", f"PREFIX={tree}", "LIBDIR=lib", "DESTDIR="
        command = "make", "-s", f"-j{os.cpu_count()}", "install", *settings
        try:
            subprocess.run(command, cwd=Path(self.root).parent.parent, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise SystemExit(NEEDS) from error
        return tree
