"""A libcuda that is newer than the kernel module."""

from packaged import ReportCase


class NewerThanTheModule(ReportCase):
    def test_it_is_only_a_warning_if_the_modules_own_is_there_too(self):
        self.kernel_module("550.54.15")
        app = self.host(needs=[self.driver("new", "580.65.06")])
        self.driver("own", "550.54.15")

        self.search_path("new")
        self.only(self.examine(app), "driver-mismatch")
        self.search_path("new", "own")
        self.only(self.examine(app), "driver-mismatch", "warning")
