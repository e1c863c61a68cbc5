"""A function that libcuda lacks is reported, whether or not the table has its date."""

import shutil

from harness import IsolatedCase, calls, compiled, defines, must

DATED = "cuLaunchKernelEx"
UNDATED = "cuOfALaterRelease"
MISSING = "driver-symbol-missing"


class DriverSymbols(IsolatedCase):
    def setUp(self):
        super().setUp()
        self.libcuda = self.driver("old", "470.82", defines("cuInit"))
        self.link("old/libcuda.so", self.libcuda)
        self.search_path("old")

    def object(self, name, source):
        return shutil.copy(compiled(source), self.at(name))

    def failed_lookups(self, name):
        events = self.events(self.host(), "open", self.libcuda, "sym", name)
        return [event for event in events if event["event"] == "dlsym"]

    def test_log_has_an_undated_function(self):
        (event,) = self.failed_lookups(UNDATED)

        self.assertEqual((event["name"], event["action"]), (UNDATED, "missing"))
        self.assertEqual(event["fault"], "symbols")
        self.assertNotIn("first appears", event["reason"])

    def test_log_leaves_out_other_names_and_lookups_that_succeed(self):
        for name in "curl_easy_init", "cublasCreate_v2", "cuFileRead", "cuInit":
            with self.subTest(name=name):
                self.assertEqual(self.failed_lookups(name), [])

    def test_undated_function_of_a_program_or_library_that_needs_the_driver(self):
        newer = self.driver("build", "999.1", defines(UNDATED))
        options = {"needs": [newer], "source": calls(UNDATED)}
        for path in self.host(**options), self.lib("ext.so", **options):
            with self.subTest(path=path.name):
                finding = self.finding(self.doctor(path), MISSING)

                self.assertEqual(finding["severity"], "error")
                self.assertIn(UNDATED, finding["message"] + finding["evidence"][0])

    def test_undated_function_that_may_come_from_another_file_is_a_warning(self):
        must("ar", "rc", self.at("x.a"), self.object("x.o", calls(UNDATED)))
        self.lib("x.so", source=calls(UNDATED))
        for arguments in ["x.o"], ["x.a"], ["x.so"], ["--link-line", "cc x.o -Lold -lcuda"]:
            with self.subTest(arguments=arguments):
                finding = self.finding(self.doctor(*arguments), MISSING)

                self.assertEqual(finding["severity"], "warning")
                self.assertIn(f"calls {UNDATED}, which", finding["message"])
                self.assertNotIn("needs driver", finding["fix"])

    def test_undated_function_that_the_toolkit_has_is_an_error_with_a_fix(self):
        self.stub("cuda/lib64/stubs/libcuda.so", defines(UNDATED))
        self.env["CUDA_HOME"] = self.root / "cuda"
        self.object("main.o", calls(UNDATED) + defines("main"))

        finding = self.finding(self.doctor("--link-line", "cc main.o -Lold -lcuda -o app"), MISSING)
        self.apply_fix(finding)

        self.assertEqual(finding["severity"], "error")
        self.assertTrue(self.at("app").exists())

    def test_undated_function_does_not_weaken_a_dated_one(self):
        findings = self.doctor(self.object("x.o", calls(DATED, UNDATED)))

        by_severity = {finding["severity"]: finding for finding in findings}
        self.assertIn("needs driver 520 or later", by_severity["error"]["fix"])
        self.assertIn(UNDATED, by_severity["warning"]["message"])

    def test_function_that_another_input_defines_is_not_the_drivers(self):
        self.object("x.o", calls("cuHelper"))
        must("ar", "rc", self.at("libown.a"), self.object("own.o", defines("cuHelper")))
        self.lib("libshared.so", source=defines("cuHelper"))
        for other in "own.o", "-L. -lown", "-L. -lshared":
            with self.subTest(other=other):
                self.assertEqual(self.doctor("--link-line", f"cc x.o {other} -Lold -lcuda"), [])

    def test_function_that_a_dependency_defines_is_not_the_drivers(self):
        own = self.lib("lib/libown.so", source=defines("cuHelper"))
        user = self.lib("lib/x.so", needs=[own], runpath="$ORIGIN", source=calls("cuHelper"))

        self.assertEqual(self.doctor(user), [])
