"""Findings with one culprit become one."""

from harness import holds
from packaged import ReportCase

NAME = "libcufft.so.11"


class Joining(ReportCase):
    def test_the_gravest_sets_the_severity(self):
        may_open = self.lib("may.so", source=holds(NAME))
        self.only(self.examine(may_open), "library-missing", "warning")

        self.only(self.examine(may_open, self.lib("must.so", needs=[NAME])), "library-missing")
