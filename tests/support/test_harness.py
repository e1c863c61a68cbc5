"""The fixture builder refuses, with any compiler, the C that gcc 14 and 15 refuse."""

import unittest

from harness import compiled

# The warning that each piece draws, and the piece.
OLD_C = (
    ("implicit-function-declaration", "int f(void) { return g(); }"),
    ("implicit-int", "static x;"),
    ("int-conversion", "int *f(int x) { return x; }"),
    ("incompatible-pointer-types", "int *f(long *x) { return x; }"),
    ("return-(type|mismatch)", "int f(void) { return; }"),
    ("strict-prototypes|too many arguments", "int g(); int f(void) { return g(1); }"),
    ("strict-prototypes|old-style-definition", "int f(x) int x; { return x; }"),
)


class Fixtures(unittest.TestCase):
    def test_old_c_is_refused(self):
        for warning, source in OLD_C:
            with self.subTest(source), self.assertRaisesRegex(AssertionError, "error: ") as caught:
                compiled(source)
            # The first line is the command, which names every warning.
            self.assertRegex(str(caught.exception).partition("\n")[2], warning)
