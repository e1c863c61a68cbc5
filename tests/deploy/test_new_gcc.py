"""The quick tier with gcc 15 as the machine's compiler. It is stricter, and defaults to C23."""

import os
import re
import shlex

from harness import TOP, Case, fetched, must, tool


class NewGcc(Case):
    def install_compilers(self):
        """Returns a directory whose cc, gcc, c++ and g++ use this machine's C library."""
        programs = fetched("gcc-15") / "bin"
        (gcc,) = programs.glob("*-linux-gnu-gcc")
        (gxx,) = programs.glob("*-linux-gnu-g++")
        # conda's gcc gives every file a run path, which would change what the loader finds.
        specs = self.write("specs", re.sub(r"%\{!static:-rpath .*?\}", "", must(gcc, "-dumpspecs")))
        multiarch = must(tool("gcc"), "-print-multiarch").strip()
        flags = [
            f"-specs={specs}",
            "--sysroot=/",
            f"-B/usr/lib/{multiarch}",
            f"-idirafter/usr/include/{multiarch}",
            f"-Wl,-rpath-link=/usr/lib/{multiarch}",
        ]
        for name, compiler in (("cc", gcc), ("gcc", gcc), ("c++", gxx), ("g++", gxx)):
            command = shlex.join([str(compiler), *flags])
            self.write(f"bin/{name}", f'#!/bin/sh\nexec {command} "$@"\n', 0o755)
        return self.root / "bin"

    def test_quick_tier(self):
        env = {**os.environ, "PATH": f"{self.install_compilers()}:{os.environ['PATH']}"}
        env.update(TEST_CC="cc")
        build = self.root / "build"
        make = "make", "-s", "-C", TOP, f"-j{os.cpu_count()}", f"B={build}", "CC=cc"

        out = must(*make, "check", env=env)

        print(f"gcc 15: {out.splitlines()[-1]}")
        self.assertRegex(out, r"\n[1-9]\d* passed, 0 failed")
        self.assertIn(b") 15.2.0", (build / "lib/libcudaresolve.so").read_bytes())
        self.assertNotRegex(must("readelf", "-d", build / "bin/cudaresolve"), "RPATH|RUNPATH")
        self.assertIn("__STDC_VERSION__ 202311L", must("cc", "-dM", "-E", "-", input="", env=env))
