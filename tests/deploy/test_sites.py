"""A site's own tree of modulefiles, csh and fish, and containers."""

import re
import shutil

from harness import BUILD, TOP, fetched, must, tool
from installed import InstalledCase


class SiteTree(InstalledCase):
    def module_systems(self):
        modules = max(
            fetched("environment-modules").rglob("modulecmd.tcl"),
            key=lambda path: path.lstat().st_size,
        )
        return [tool("/usr/share/lmod/lmod/libexec/lmod")], [tool("tclsh"), modules]

    def shown(self):
        """What each module system leaves in LD_PRELOAD after a load, and what it says."""
        script = 'eval "$("$@" bash load cudaresolve)" || echo refused; echo "$LD_PRELOAD"'
        for command in self.module_systems():
            done = self.run_(
                "bash", "-c", script, "bash", *command, env={"MODULEPATH": self.root / "site"}
            )
            yield done.stdout, done.stderr

    def modulefile(self):
        return next(self.prefix.glob("share/modulefiles/cudaresolve/*"))

    def assert_loads(self, libdir="lib"):
        self.assertEqual(
            list(self.shown()), [(f"{self.prefix}/{libdir}/libcudaresolve.so\n", "")] * 2
        )

    def test_link(self):
        self.link("site/cudaresolve/1", self.modulefile())
        self.assert_loads()
        must(
            "make",
            "-s",
            "-C",
            TOP,
            f"B={BUILD}",
            "install",
            f"PREFIX={self.prefix}",
            "LIBDIR=lib64",
        )
        self.assert_loads("lib64")

    def test_manual_is_found_with_a_fixed_manpath(self):
        self.link("site/cudaresolve/1", self.modulefile())
        script = 'for verb in load unload; do eval "$("$@" bash $verb cudaresolve)"\n'
        script += 'echo "$MANPATH"; done'
        env = {"MODULEPATH": self.root / "site", "MANPATH": "/usr/share/man"}
        for command in self.module_systems():
            lines = self.ok("bash", "-c", script, "bash", *command, env=env).stdout.split()
            self.assertEqual(lines, [f"{self.prefix}/share/man:/usr/share/man", "/usr/share/man"])

    def test_module_that_supplies_a_library(self):
        runtime = self.lib("sw/lib64/libcudart.so.12")
        self.write(
            "site/cuda/12.4", f"#%Module1.0\nprepend-path LD_LIBRARY_PATH {runtime.parent}\n"
        )
        (lmod,), tcl = self.module_systems()
        modules = self.write("modulecmd", f'#!/bin/sh\nexec {tcl[0]} {tcl[1]} "$@"\n', 0o755)
        for env in {"LMOD_CMD": lmod}, {"MODULES_CMD": modules}:
            findings = self.doctor(self.host(needs=[runtime]), MODULEPATH=self.root / "site", **env)
            self.assertEqual(
                self.finding(findings, "library-missing")["fix"], "module load cuda/12.4"
            )

    def test_directory_that_is_on_path_keeps_its_place(self):
        self.link("site/cudaresolve/1", self.modulefile())
        path = f"/first:/usr/bin:{self.prefix}/bin:/bin"
        share = self.prefix / "share/cudaresolve"
        show = "printenv PATH; cudaresolve_unload; printenv PATH"
        script = (
            'for verb in load unload; do eval "$("$@" bash $verb cudaresolve)"; printenv PATH; done'
        )
        for command in (
            *(["bash", "-c", script, "bash", *system] for system in self.module_systems()),
            ["sh", "-c", f". {share}/env.sh; {show}"],
            [tool("fish"), "-c", f"source {share}/env.fish; {show}"],
            [tool("tcsh"), "-f", self.write("start.csh", f"source {share}/env.csh\n{show}\n")],
        ):
            done = self.ok(*command, env={"MODULEPATH": self.root / "site", "PATH": path})
            self.assertEqual(done.stdout.split(), [path, path], command)

    def test_prefix_that_is_a_link_stays_one(self):
        self.prefix = self.link("current", self.prefix)
        self.link("site/cudaresolve/1", self.modulefile())
        self.assert_loads()

    def test_copy_refuses_until_it_is_told_the_prefix(self):
        text = self.modulefile().read_text()
        self.write("site/cudaresolve/1", text)
        for out, said in self.shown():
            self.assertEqual(out, "refused\n\n")
            self.assertIn("set the prefix in it", " ".join(said.split()))
        self.write("site/cudaresolve/1", text.replace("set prefix {}", f"set prefix {self.prefix}"))
        self.assert_loads()


class Shells(InstalledCase):
    def cycle(self, shell, file):
        load = f"source {self.prefix}/share/cudaresolve/{file}"
        lines = load, self.probe + " >/dev/null", load, "printenv LD_PRELOAD", "cudaresolve_unload"
        script = self.write("script", "\n".join([*lines, "printenv LD_PRELOAD", "printenv PATH\n"]))
        library = self.prefix / "lib/libcudaresolve.so"
        for other in [], [str(self.lib("other.so"))]:
            done = self.ok(*shell, script, env={"LD_PRELOAD": other[0]} if other else {})
            self.assertEqual(
                done.stdout.splitlines(),
                [":".join([str(library), *other]), *other, self.env["PATH"]],
                done.stderr,
            )
            self.assertRegex(done.stderr, r"\Acudaresolve: libnvrtc-builtins\S* -> .*\n\Z")

    def test_csh(self):
        self.cycle([tool("tcsh"), "-f"], "env.csh")

    def test_fish(self):
        self.cycle([tool("fish"), "--no-config"], "env.fish")


class Containers(InstalledCase):
    def test_the_manuals_ways_under_apptainer(self):
        home = fetched("apptainer")
        for path in "/bin/sh", *re.findall(r"/\S+", must("ldd", "/bin/sh")):
            shutil.copy(path, self.at(f"image{path}"))
        for name in "dev", "proc", "tmp":
            (self.root / "image" / name).mkdir()
        self.env.update(
            PATH=f"{home}/bin:{self.env['PATH']}", LD_PRELOAD=self.prefix / "lib/libcudaresolve.so"
        )
        start = "apptainer", "exec", "--userns", "--contain"
        command = "image", "/bin/sh", "-c", 'echo "$LD_PRELOAD"'

        self.assertIn("cannot be preloaded", self.ok(*start, *command).stderr)
        bound = self.ok(*start, *command, env={"APPTAINER_BINDPATH": self.prefix})
        without = self.ok("env", "-u", "LD_PRELOAD", *start, *command)
        self.assertNotIn("preloaded", bound.stderr + without.stderr)
        self.assertEqual((bound.stdout, without.stdout), (f"{self.env['LD_PRELOAD']}\n", "\n"))
