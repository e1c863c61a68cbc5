"""The report as people read it: on one screen, or in a bug tracker."""

import re

from harness import TOOL, unwrapped
from packaged import PackagedCase, ReportCase
from with_gpu import GpuCase

RUNTIME = "libcudart.so.12"
HEALTHY = "libcublas.so.12", "libcufft.so.11", "libcurand.so.10", "libnccl.so.2"


def height(text):
    return sum(1 + max(len(line) - 1, 0) // 80 for line in text.splitlines())


class OneCause(ReportCase):
    def setUp(self):
        super().setUp()
        self.env["CUDARESOLVE_PATH"] = self.lib(f"other/{RUNTIME}").parent
        self.needs = [*(self.lib(f"toolkit/{name}") for name in HEALTHY), RUNTIME]
        self.app = self.host(needs=self.needs, runpath=self.root / "toolkit")

    def test_it_fits_with_the_fix_last_and_no_healthy_library(self):
        text = self.run_(TOOL, "why", self.app).stderr

        self.assertLessEqual(height(text), 22)
        self.assertRegex(text, r"explain library-missing\n\nTo fix:\n  patchelf [^\n]*\n$")
        self.assertNotIn("libcufft", text)
        self.assertIn("libcufft", self.run_(TOOL, "why", "-v", self.app).stderr)

    def test_prose_is_wrapped_between_words(self):
        prose = self.run_(TOOL, "doctor", self.app).stdout.partition("To fix:")[0]

        self.assertLessEqual(max(map(len, prose.splitlines())), 80)
        self.assertIn(self.examine(self.app)["findings"][0]["message"], unwrapped(prose))

    def test_evidence_gives_way_to_long_paths(self):
        self.env["CUDARESOLVE_PATH"] = self.lib(f"{'far' * 70}/{RUNTIME}").parent
        app = self.host(f"{'deep' * 40}/app", needs=self.needs, runpath=self.root / "toolkit")

        self.assertLessEqual(height(self.run_(TOOL, "why", app).stderr), 22)

    def test_every_check_is_examined_or_skipped(self):
        def topics(report):
            return [
                topic
                for line in report["examined"] + report["skipped"]
                if line.startswith(("checked: ", "with no input to check: "))
                for topic in line.partition(": ")[2].split(", ")
            ]

        of_files, of_a_run = topics(self.examine(self.app)), topics(self.why("true"))

        self.assertCountEqual(of_files, of_a_run)
        self.assertCountEqual(of_files, set(of_files))
        self.assertIn("linker scripts", of_files)


class Healthy(GpuCase):
    def test_run_takes_three_lines(self):
        for padding in [], ["context"] * 30:
            text = self.ok(TOOL, "why", self.app, "init", "context", "kernel", *padding).stderr

            self.assertLessEqual(height(text), 3, text)
            self.assertIn("no problem found", unwrapped(text))


class Markdown(PackagedCase):
    def test_versions_and_no_home(self):
        self.env["HOME"] = self.root
        self.wheel("frame", "1", self.lib(self.prefix / self.site_of("a.so"), needs=[RUNTIME]))

        done = self.run_(TOOL, "doctor", "--markdown", "env")

        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"cudaresolve +\d.*\nSystem .*\nglibc +2\.\d+\nPython +3\.")
        self.assertIn("~/env/lib", done.stdout)
        self.assertNotIn(str(self.root), done.stdout)

    def site_of(self, name):
        return next(self.prefix.glob("lib/*/site-packages")) / name

    def test_users_text_cannot_end_its_block(self):
        text = self.run_(TOOL, "why", "--markdown", "true", "\n```\n<b>@everyone").stderr

        outside = re.sub(r"(?ms)^(`{3,})text\n.*?^\1`*$", "", text)
        self.assertIn("everyone", text)
        self.assertNotIn("everyone", outside)
