"""Loads that fail on the way to CUDA, for a library or a symbol that is not NVIDIA's."""

from harness import calls, defines
from packaged import ReportCase

RUNTIME = "libcudart.so.12"


class FailedLoads(ReportCase):
    def setUp(self):
        super().setUp()
        self.runtime = self.lib(f"cuda/{RUNTIME}")
        self.search_path("cuda")

    def versioned_library(self, directory, *versions, name="libstdc++.so.6"):
        *earlier, last = versions
        text = "".join(f"{v} {{}};" for v in earlier) + f"{last} {{ global: feature; }};"
        flags = [f"-Wl,--version-script={self.write(f'{directory}/versions', text)}"]
        return self.lib(f"{directory}/{name}", source=defines("feature"), flags=flags)

    def old_copy_first(self):
        new = self.versioned_library("new", "CXXABI_1.3.13", "CXXABI_1.3.15")
        self.versioned_library("old", "CXXABI_1.3.13")
        self.search_path("old", "cuda", "new")
        return {"needs": [new, self.runtime], "source": calls("feature")}

    def assert_names_the_copies(self, report):
        finding = self.only(report, "symbol-missing")
        self.assertRegex(finding["message"], r"needs version CXXABI_1.3.15, which \S+/old/libstdc")
        self.assertRegex(
            "\n".join(finding["evidence"]), r"has it: \S+/new/\S+\n.*LD_LIBRARY_PATH.*\n.*1.3.13"
        )

    def test_program_that_gets_an_old_library(self):
        program = self.host(**self.old_copy_first())
        self.assertIn("CXXABI_1.3.15", self.plain(program).stderr)

        for report in (
            self.examine(program),
            self.why("sh", "-c", f"{program}; :"),
            self.why(program),
        ):
            self.assert_names_the_copies(report)
        self.assert_fix_works()

        self.ok(program)

    def test_plugin_that_gets_an_old_library(self):
        plugin = self.lib("plugin.so", **self.old_copy_first())

        for report in self.examine(plugin), self.why(self.host(), "open", plugin):
            self.assert_names_the_copies(report)

    def test_function_of_the_programs_own_that_is_named_like_the_runtimes(self):
        runtime = self.lib("cuda/libcudart.so.12")
        plugin = self.lib(
            "plugin.so", needs=[runtime], runpath=runtime.parent, source=calls("cudaSolve")
        )

        self.assertEqual(self.ids(self.examine(plugin), "error"), [])
        self.only(self.why(self.host(), "open", plugin), "symbol-missing")

    def test_old_library_that_the_host_has_by_its_own_run_path(self):
        plugin = self.lib("plugin.so", **self.old_copy_first())
        host = self.host(needs=["libstdc++.so.6"], rpath=self.root / "old")

        report = self.why(host, "open", plugin)

        self.assertIn("host gets that copy through RPATH", str(self.only(report, "symbol-missing")))
        self.assertIn("LD_PRELOAD", report["fix"])

    def test_old_library_that_is_preloaded(self):
        plugin = self.lib("plugin.so", **self.old_copy_first())
        self.search_path("cuda", "new")
        self.env["LD_PRELOAD"] = self.root / "old/libstdc++.so.6"

        self.assertEqual(self.why(self.host(), "open", plugin)["fix"], "unset LD_PRELOAD")

    def test_glibc_that_is_too_old(self):
        newer = self.versioned_library("newer", "GLIBC_2.999", name="libm.so.6")
        program = self.host(needs=[newer, self.runtime], source=calls("feature"))

        for report in self.examine(program), self.why(program):
            self.assertIn("glibc 2.999 or later", self.only(report, "symbol-missing")["fix"])

    def test_load_that_has_nothing_to_do_with_cuda(self):
        options = self.old_copy_first()
        plugin = self.lib("plugin.so", needs=options["needs"][:1], source=options["source"])

        self.assertEqual(self.ids(self.why(self.host(), "open", plugin)), [])

    def test_name_that_dlsym_does_not_find(self):
        plugin = self.lib("plugin.so", needs=[self.runtime])
        code = f"import ctypes; ctypes.CDLL('{plugin}').absent"

        self.assertEqual(self.ids(self.why("/usr/bin/python3", "-c", code)), [])

    def test_backend_that_misses_its_siblings_and_falls_back(self):
        base = self.lib("app/gpu/libbase.so", needs=[self.runtime])
        middle = self.lib("app/gpu/libmiddle.so", needs=[base], runpath="/build")
        backend = self.lib("app/gpu/libbackend.so", needs=[middle], runpath="/build")
        command = self.host(), "open", backend, "open", self.lib("app/cpu/libbackend.so")
        self.assertEqual(set(self.ids(self.examine("app"))), {"library-missing"})

        finding = self.only(self.why(*command), "library-missing")

        self.assertRegex(finding["message"], f"needs libmiddle.so, .* it is in {base.parent}$")
        self.assertFalse(finding["repairable"])

    def test_backend_that_is_asked_for_by_name(self):
        backend = self.lib("app/lib/libbackend.so", needs=[self.runtime])
        self.assertEqual(self.ids(self.why(self.host(), "open", backend.name, "open", backend)), [])

        self.only(self.why(self.host(), "open", backend.name), "library-missing")

    def test_plugin_that_is_tried_twice(self):
        plugin = self.lib("plugin.so", needs=["libcutensor.so.2"])

        report = self.why(self.host(), "open", plugin, "open", plugin)

        self.assertEqual(self.only(report, "library-missing")["library"], "libcutensor.so.2")

    def test_tree_whose_program_cannot_start(self):
        self.host("tree/bin/app", needs=["libcublas.so.12"])

        self.only(self.examine("tree"), "library-missing")
