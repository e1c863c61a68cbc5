"""Copies that load, and may fail elsewhere."""

import os

from packaged import ReportCase


class Stacks(ReportCase):
    def test_it_is_an_error_only_where_glibc_refuses_it(self):
        library = self.lib("lib/libcudart.so.12", flags=["-Wl,-z,execstack"])
        plugin = self.lib("plugin.so", needs=[library], runpath=library.parent)
        is_strict = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1]) >= 41

        self.only(self.examine(plugin), "executable-stack", "error" if is_strict else "warning")
        self.last_asked = None  # that takes a later patchelf
