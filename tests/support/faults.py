"""Assertions on a layout with a fault: what glibc, the library and the doctor each make of it."""

from harness import NATIVE, IsolatedCase


class FaultCase(IsolatedCase):
    def gets(self, done, path):
        return any(line.endswith(f" {path.resolve()}") for line in done.stdout.splitlines())

    def repairs(self, right, host, *script, diagnosis=None, examine=(), fix=True):
        """Without the library the script misses `right`, and with it gets it. The doctor, given
        `examine`, foretells that file, and its fix makes the library needless."""
        script = (*script, "list", self.root)
        plain = self.plain(host, *script)
        self.assertFalse(self.gets(plain, right), plain.stdout)
        observed = self.preloaded(host, *script, CUDARESOLVE_MODE="observe")
        self.assertEqual(observed.stdout, plain.stdout)
        self.assertIn("would be ->", observed.stderr)
        done = self.preloaded(host, *script)
        self.assertTrue(self.gets(done, right), done.stdout + done.stderr)
        self.assertEqual(self.preloaded(host, *script, CUDARESOLVE_LOG="all").stdout, done.stdout)
        if diagnosis and NATIVE:
            findings = [f for f in self.doctor(host, *examine) if f["repair"] and right.samefile(f["repair"])]
            finding = self.finding(findings, diagnosis)
            self.assertTrue(finding["repairable"])
            if fix:
                self.apply_fix(finding)
                self.assertTrue(self.gets(self.plain(host, *script), right), finding["fix"])
                self.assertNotIn(finding["message"], [f["message"] for f in self.doctor(host, *examine)])
        return done

    def leaves(self, host, *script, diagnosis=None, examine=()):
        """The library changes nothing. Returns its log, and the doctor's finding as one text."""
        script = (*script, "list", self.root)
        done = self.preloaded(host, *script)
        self.assertEqual(done.stdout, self.plain(host, *script).stdout, done.stderr)
        if not diagnosis:
            return done.stderr
        if not NATIVE:
            self.skipTest("the library left it alone; the doctor's half runs only natively")
        self.found = self.finding(self.doctor(host, *examine), diagnosis)
        self.assertFalse(self.found["repairable"])
        return done.stderr, "\n".join([self.found["message"], *self.found["evidence"], self.found["fix"]])
