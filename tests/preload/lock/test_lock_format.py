"""Lock files as they are saved, damaged and kept."""

import platform
import struct

from harness import FIXTURES, TOOL
from locked import LockCase


def library(size):
    """The same bytes with any compiler: a header, an empty dynamic section, and filling."""
    header = b"\x7fELF\2\1\1".ljust(16, b"\0") + struct.pack(
        "<HHIQQQIHHHHHH", 3, 62, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0
    )
    dynamic = struct.pack("<IIQQQQQQ", 2, 4, 120, 120, 120, 16, 16, 8) + bytes(16)
    return (header + dynamic + bytes(i % 251 for i in range(size)))[:size]


class Format1(LockCase):
    def test_format_1(self):
        self.check("lock-v1.lock", [])

    def test_format_2(self):
        self.write("job", "#!/bin/sh\n")
        self.link("current", ".")
        self.check("lock-v2.lock", [("other-file", "current"), ("changed", "job")])

    def check(self, fixture, route):
        if platform.machine() != "x86_64":
            self.skipTest("the fixture's hashes are of x86-64 files")
        self.write("app.lock", (FIXTURES / fixture).read_text())
        self.write("app/my lib/libsmall.so", library(1001))
        self.write("app/my lib/liblarge.so", library(400_000))
        command = self.host(), "open", "libsmall.so", "open", "liblarge.so"

        done = self.locked("--strict", "--log=libs", *command)

        self.assertEqual(done.stderr.count("(wanted by host; the lock"), 2, done.stderr)
        self.assertEqual(self.drift(), [*route, ("gone", "tool")])


class Format(LockCase):
    def setUp(self):
        super().setUp()
        self.app = self.host(needs=[self.lib("site/libone.so")])
        self.text = self.lock(self.app, LD_LIBRARY_PATH=self.root / "site")

    def test_as_editors_save_it(self):
        for text in (
            "\ufeff" + self.text.replace("\n", "\r\n"),
            "# mine\n\n" + self.text.replace("\n", " \n  ").replace(" ", "\t").rstrip(),
        ):
            self.write("app.lock", text)
            done = self.locked("--strict", self.app)
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_damage_is_named(self):
        for text, cause in (
            ("", "it is empty"),
            ("{}", "it is no lock file"),
            (self.text.replace("lock 2", "lock 3"), "format 3, and this release reads up to 2"),
            (self.text[: self.text.rindex("needed")], "cut off"),
            (self.text + self.text, "after 'end'"),
            (self.text.replace("\nneeded", "\n<<<<<<< HEAD\nneeded"), "line 5 .* merge conflict"),
            (self.text.replace("site/", "my site/"), "a space in a path"),
            (self.text.replace("site/", "site\\"), "backslash"),
            (self.text.replace(".so.6 search", ".so.6 found"), "fourth field"),
            (self.text.replace("\n\nend", "g\nend"), "no number"),
            (self.text.encode("utf-16"), "UTF-16"),
        ):
            self.write("app.lock", text)
            for done, status in (
                (self.locked("true"), 125),
                (self.run_(TOOL, "lock", "--check", "app.lock"), 2),
                (
                    self.preloaded(
                        self.host("other"), "open", "libm.so.6", CUDARESOLVE_LOCK="app.lock"
                    ),
                    0,
                ),
            ):
                self.assertEqual(done.returncode, status, cause)
                self.assertRegex(done.stderr, rf"\Acudaresolve: \S*app.lock: .*{cause}.*\n\Z")

    def test_usage(self):
        for words, cause in (
            ([], "needs a command"),
            (["--check", "app.lock", "true"], "no command"),
            (["-o", "none/x", "true"], "No such file"),
            (["-o", "/dev/null", "true"], "regular file"),
            (["-o", self.app, self.app], "would overwrite"),
            (["--mode=off", "true"], "no load was seen"),
        ):
            done = self.run_(TOOL, "lock", *words)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)
        self.assertIn("needs a lock", self.run_(TOOL, "run", "--strict", "true").stderr)
