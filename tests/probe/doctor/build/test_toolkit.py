"""The libcudadevrt.a that nvcc would link, against nvcc's own release."""

import struct

from packaged import ReportCase


class Archive(ReportCase):
    def findings(self, nvcc, ptx_major, ptx_minor):
        fields = 0xBA55ED50, 1, 16, 64, 1, 257, 64, 0, 0, 0, ptx_minor, ptx_major
        entry = struct.pack("<IHHQHHIQIIHH", *fields)
        archive = self.write("kit/lib64/libcudadevrt.a", b"!<arch>\n" + entry + bytes(64))
        answers = f"Cuda compilation tools, release {nvcc}, V1\n#$ LIBRARIES= -L{archive.parent}"
        program = self.write("kit/bin/nvcc", f"#!/bin/sh\necho '{answers}'\n", 0o755)
        report = self.examine(PATH=f"{program.parent}:/usr/bin:/bin")
        return self.ids(report, "error"), self.ids(report, "warning")

    def test_older_one_of_the_same_major_links(self):
        self.assertEqual(self.findings("12.4", 8, 0), ([], []))

    def test_one_of_an_older_major_is_a_warning(self):
        self.assertEqual(self.findings("12.4", 7, 8), ([], ["toolkit-mismatch"]))

    def test_newer_one_is_an_error(self):
        self.assertEqual(self.findings("12.0", 8, 4), (["toolkit-mismatch"], []))
