"""The options that why, doctor and report share."""

import json

from harness import TOOL, defines
from packaged import ReportCase

RUNTIME = "libcudart.so.12"


class Options(ReportCase):
    def setUp(self):
        super().setUp()
        self.app = self.host(needs=[RUNTIME])
        self.log = self.at("log.json")
        events = self.events(self.host("opener"), "open", RUNTIME)
        self.write("log.json", "".join(json.dumps(event) + "\n" for event in events))

    def status(self, *words):
        return self.run_(TOOL, *words).returncode

    def test_ignored_finding_is_counted_and_has_no_fix(self):
        for command, subject in ("doctor", self.app), ("report", self.log):
            self.assertEqual(self.status(command, "--ignore", "shadowed", subject), 1)
            ignoring = command, "--ignore", "shadowed,library-missing", subject
            report = json.loads(self.ok(TOOL, *ignoring, "--json").stdout)

            self.assertEqual([f["id"] for f in report["ignored"]], ["library-missing"])
            self.assertEqual((report["verdict"], report["fix"]), ("sound", ""))
        self.assertIn("1 finding ignored", self.ok(TOOL, "doctor", *ignoring[1:3], self.app).stdout)

    def test_ignoring_does_not_pass_a_command_that_failed(self):
        report = self.why("--ignore", "library-missing", self.app)

        self.assertEqual((report["verdict"], report["ruled_out"]), ("unknown", []))

    def test_fail_on_warning(self):
        self.env["CUDARESOLVE_SCOPE"] = "nonsense"
        healthy = self.lib("libplain.so", source=defines("plain"))
        for words in ("doctor", healthy), ("why", "true"):
            self.assertEqual(self.status(*words), 0)
            self.assertEqual(self.status(words[0], "--fail-on", "warning", words[1]), 1)
        self.assertEqual(self.status("doctor", "--fail-on", "note", healthy), 2)

    def test_output_has_what_would_be_printed(self):
        for command, subject in ("doctor", self.app), ("report", self.log):
            for form in [], ["--json"], ["--markdown"]:
                done = self.run_(TOOL, command, "-o", "out", *form, subject)

                self.assertEqual((done.returncode, done.stdout), (1, ""))
                printed = self.run_(TOOL, command, *form, subject).stdout
                self.assertEqual(self.at("out").read_text(), printed)

    def test_output_never_replaces_an_input(self):
        before = self.log.read_text()
        for command in "doctor", "report":
            self.assertEqual(self.status(command, "-o", "log.json", self.log), 2)
            with self.log.open() as log:
                self.assertEqual(
                    self.run_(TOOL, command, "-o", self.log, "-", stdin=log).returncode, 2
                )
        self.assertEqual(self.log.read_text(), before)

    def test_output_in_a_named_directory_replaces_only_a_report(self):
        dated = self.write("job.out", "2027-01-01 a problem: error 100\n")
        inputs = ("doctor", self.app), ("doctor", self.log), ("report", self.log), ("doctor", dated)
        for command, kept in inputs:
            before = kept.read_bytes()
            self.assertEqual(self.status(command, "-o", kept, "."), 2)
            self.assertEqual(kept.read_bytes(), before)
        for form in [], ["--json"], ["--markdown"], []:
            self.assertEqual(self.status("doctor", *form, "-o", "app/report", "app"), 1)

    def test_output_that_cannot_be_written(self):
        for output in "/dev/full", "absent/out":
            done = self.run_(TOOL, "doctor", "-o", output, self.app)

            self.assertEqual(done.returncode, 2)
            self.assertIn(output, done.stderr)
