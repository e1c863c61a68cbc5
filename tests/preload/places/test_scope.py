"""Repairs that take a file from outside the runfiles, and CUDARESOLVE_SCOPE."""

from faults import FaultCase
from harness import holds

BUILTINS = "libnvrtc-builtins.so.12.4"
ADVICE = f"add {BUILTINS} to the target's data"


class Scope(FaultCase):
    def setUp(self):
        super().setUp()
        nvrtc = self.lib("source/libnvrtc.so.12", source=holds(BUILTINS))
        self.beside = self.lib(f"source/{BUILTINS}")
        self.link("out/_solib_k8/x/libnvrtc.so.12", nvrtc)
        self.link("out/app.runfiles/_main/_solib_k8/x/libnvrtc.so.12", nvrtc)
        self.app = self.host("out/app", needs=[nvrtc], runpath="$ORIGIN/_solib_k8/x")
        self.script = "open", nvrtc.name, "ask", BUILTINS

    def test_missing_data_is_named(self):
        done = self.repairs(self.beside, self.app, *self.script)

        self.assertIn(ADVICE, done.stderr)
        self.assertIn(
            f"add {BUILTINS} to data",
            self.finding(self.doctor(self.app), "builtins-missing")["fix"],
        )

    def test_scope_refuses_it_however_it_is_named(self):
        self.env["CUDARESOLVE_SCOPE"] = "runfiles"
        for extra in (
            {},
            {"CUDARESOLVE_PATH": self.beside.parent},
            {"CUDARESOLVE_RULES": f"redirect {BUILTINS} {self.beside}"},
        ):
            self.env.update(extra)
            self.assertIn(ADVICE, self.leaves(self.app, *self.script))

    def test_runfile_found_by_another_path(self):
        self.write("out/app.runfiles_manifest", f"_main/{BUILTINS} {self.beside}\n")
        for self.env["CUDARESOLVE_SCOPE"] in "all", "runfiles":
            self.assertNotIn("outside", self.repairs(self.beside, self.app, *self.script).stderr)

    def test_other_copy_in_the_runfiles(self):
        inside = self.lib(f"out/app.runfiles/repo/{BUILTINS}")

        self.assertNotIn("outside", self.repairs(self.beside, self.app, *self.script).stderr)
        self.env["CUDARESOLVE_SCOPE"] = "runfiles"
        self.repairs(inside, self.app, *self.script)

    def test_driver_belongs_to_the_machine(self):
        driver = self.driver("driver", "580.1.2")
        self.env.update(CUDARESOLVE_SCOPE="runfiles", CUDARESOLVE_PATH=driver.parent)

        self.assertNotIn("outside", self.repairs(driver, self.app, "open", "libcuda.so.1").stderr)

    def test_unknown_value(self):
        self.env["CUDARESOLVE_SCOPE"] = "runfile"

        done = self.repairs(self.beside, self.app, *self.script)

        self.assertIn("CUDARESOLVE_SCOPE: 'runfile' is none of all, runfiles", done.stderr)
