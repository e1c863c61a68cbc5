"""make install, make dist, the modulefile, the shell wrapper and the documents' examples."""

import os
import re
import shutil
import sys

from harness import BUILD, TOP, fetched, must, tool
from installed import InstalledCase

# The examples that show a fault, and so exit with 1.
FAILING = {
    "cudaresolve why ./app",
    "cudaresolve why --markdown -o report.md ./app",
    "cudaresolve run --log=cuda --mode=observe ./app",
    "cudaresolve run --rules 'keep libnvrtc-builtins*' ./app",
    "cudaresolve-probe --compile-only --nvrtc $NVRTC",
    "echo 'CUDA driver is a stub library' | cudaresolve doctor -",
}
# These need another tool or a site, and have tests of their own.
TESTED_ELSEWHERE = r"^(export |scripts/|pip |bazel |module |ln )|image|IMAGE|\.whl|--build|train\.py|/apps/|/var/log/"


class Install(InstalledCase):
    def repairs_nvrtc(self, prefix):
        self.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
        self.assertEqual(self.run_(*self.probe.split()).returncode, 1)
        self.ok("cudaresolve", "run", *self.probe.split())

    def test_moved_tree_even_with_a_space(self):
        self.env["XDG_RUNTIME_DIR"] = self.root
        self.repairs_nvrtc(shutil.move(self.prefix, self.root / "my tools"))
        for program in ("cudaresolve", "cudaresolve-probe"):
            self.assertIn("Usage:", self.ok(program, "--help").stdout)
            self.assertRegex(self.ok(program, "--version").stdout, rf"^{program} \d+\.\d+\.\d+$")

    def test_uninstall(self):
        must("make", "-s", "-C", TOP, "uninstall", f"PREFIX={self.prefix}")
        self.assertEqual([path for path in self.prefix.rglob("*") if not path.is_dir()], [])

    def test_from_the_tarball_and_from_a_clone(self):
        must("make", "-s", "-C", TOP, f"B={self.root}/dist", "dist")
        self.ok("tar", "xf", max(self.root.glob("dist/cudaresolve-*[0-9].[0-9].tar.gz")))
        sources = list(self.root.glob("cudaresolve-*"))
        if (TOP / ".git").exists():
            must(tool("git"), "clone", "-q", f"file://{TOP}", self.root / "clone")
            sources.append(self.root / "clone")
        for source in sources:
            must("make", "-s", "-C", source, "-j2", "B=build", "CFLAGS=-O0", "install", f"PREFIX={source}.prefix")
            shutil.rmtree(source)
            self.repairs_nvrtc(f"{source}.prefix")

    def test_completion(self):
        script = f'. {self.prefix}/share/bash-completion/completions/cudaresolve; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cudaresolve "$1"; echo "${{COMPREPLY[*]}}"'
        for words, expected in (("cudaresolve do", "doctor"), ("cudaresolve run --mode ob", "observe"), ("cudaresolve-probe --j", "--json")):
            self.assertEqual(self.ok("bash", "-c", script, "bash", *words.split()).stdout.strip(), expected)

    def test_examples_in_the_manual(self):
        """Each line that starts with "$ " runs here, where ./app needs the repair."""
        self.write("app", f"#!/bin/sh\nexec {self.probe}\n", 0o755)
        self.write("Makefile", "all: ; @true\n")
        self.ok("python3", "-m", "venv", "--without-pip", "venv")
        self.env.update(PATH=f"{self.prefix}/bin:/usr/bin:/bin", PREFIX=self.prefix, NVRTC=self.nvrtc)
        self.env.update(OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1, OMPI_MCA_rmaps_base_oversubscribe=1)
        failing = []
        for page in [TOP / "README", *sorted((TOP / "man").iterdir())]:
            text = page.read_text().replace("\\e", "\\")
            for example in re.findall(r"^ *\$ ((?:.*\\\n)*.*)$", text, re.M):
                if re.search(TESTED_ELSEWHERE, example):
                    continue
                done = self.run_("bash", "-c", example)
                self.assertEqual(done.returncode, int(example in FAILING), f"{page.name}: {example}\n{done.stdout}{done.stderr}")
                failing += [example] * done.returncode
        self.assertEqual(set(failing), FAILING)


class Modules(InstalledCase):
    def cycle(self, shell, start, load, unload, purge):
        other = self.lib("other.so")
        library = self.prefix / "lib/libcudaresolve.so"
        out = self.ok(shell, "-c", f"""{start}
            {load}; {self.probe} >/dev/null && echo compiled
            {load}; echo "$LD_PRELOAD"
            {unload}; echo "$LD_PRELOAD"; command -v cudaresolve
            {load}; {purge}; echo "$LD_PRELOAD" """, env={"LD_PRELOAD": other}).stdout
        self.assertEqual(out.splitlines(), ["compiled", f"{library}:{other}", str(other), str(other)])

    def module_cycle(self, start):
        start += f"; module use {self.prefix}/share/modulefiles"
        self.cycle("bash", start, "module load cudaresolve", "module unload cudaresolve", "module purge")
        out = self.ok("bash", "-c", f"{start}; module whatis cudaresolve 2>&1; module help cudaresolve 2>&1").stdout
        self.assertRegex(out, "(?s)Repairs and diagnoses.*CUDARESOLVE_MODE=off")

    def test_lmod(self):
        self.module_cycle(f'module() {{ eval "$({tool("/usr/share/lmod/lmod/libexec/lmod")} bash "$@")"; }}')

    def test_environment_modules(self):
        command = max(fetched("environment-modules").rglob("modulecmd.tcl"), key=lambda path: path.lstat().st_size)
        # Unpacked, it does not find its optional Tcl extension, and works without it.
        self.module_cycle(f'module() {{ eval "$({tool("tclsh")} {command} bash "$@")"; }}')

    def test_shell_wrapper(self):
        for shell in ("bash", "sh", tool("ksh93")):
            self.cycle(shell, "", f". {self.prefix}/share/cudaresolve/env.sh", "cudaresolve_unload", "cudaresolve_unload")

    def test_shell_wrapper_in_a_nested_shell(self):
        load = f". {self.prefix}/share/cudaresolve/env.sh"
        done = self.ok("bash", "-c", f"{load}; bash -c '{load}; cudaresolve_unload; echo [$LD_PRELOAD]'")
        self.assertEqual(done.stdout, "[]\n")

    def test_ordinary_work_is_unchanged(self):
        self.write("x.c", "int main(void) { return 0; }")
        self.env["PATH"] += os.pathsep + os.path.dirname(tool("java"))
        work = f"""ls /; cc -O2 -flto x.c && ./a.out; {tool("git")} init -q -b main r && git -C r status; {tool("ssh")} -V
            {sys.executable} -c 'import ctypes, ssl, sqlite3; print(ctypes.CDLL(None).abs(-1))'; java -version; id; rm -rf r"""
        load = f'eval "$({tool("/usr/share/lmod/lmod/libexec/lmod")} bash load cudaresolve)"; test -n "$LD_PRELOAD" || exit 9; '
        self.env["MODULEPATH"] = self.prefix / "share/modulefiles"
        plain, loaded = self.ok("bash", "-c", work), self.ok("bash", "-c", load + work)
        self.assertEqual((loaded.stdout, loaded.stderr), (plain.stdout, plain.stderr))
