"""Every input is read, refused, or named as unread. None of the last two is called sound."""

import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile

from harness import TOOL, holds
from packaged import ReportCase

STUB = "CUDA driver is a stub library"
FAILURE = "./app: error while loading shared libraries: libcudart.so.12: cannot open shared object "
FAILURE += "file\n"


class UnreadCase(ReportCase):
    def assert_refused(self, path, words, **options):
        done = self.run_(TOOL, "doctor", "--json", path, **options)
        report = json.loads(done.stdout)
        self.assertEqual((done.returncode, report["verdict"]), (2, "unknown"), path)
        self.assertEqual(report["findings"], [])
        self.assertIn(words, done.stderr)
        return done.stderr

    def assert_unread(self, path, words):
        report = self.examine(path)
        self.assertEqual(report["verdict"], "unknown", path)
        self.assertIn(words, "\n".join(report["unseen"]))

    def for_another_machine(self, path):
        data = bytearray(self.host(path, needs=["libcudart.so.12"]).read_bytes())
        data[18] = 21  # POWER
        return self.write(path, bytes(data), 0o755)


class Files(UnreadCase):
    def setUp(self):
        super().setUp()
        self.library = self.lib("d/libcudart.so.12", source=holds(f"\\n{STUB}\\n"))
        tar = io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w") as archive:
            archive.add(self.library, "libcudart.so.12")
        self.tar = tar.getvalue()

    def test_archives_are_no_text_whatever_their_names(self):
        with zipfile.ZipFile(self.at("a.whl"), "w") as wheel:
            wheel.write(self.library)
        for path in (
            self.at("a.whl"),
            self.write("a", self.tar),
            self.write("a.tar.gz", gzip.compress(self.tar)),
            self.write("a.log", lzma.compress(self.tar)),
        ):
            self.assertEqual(self.examine(path)["findings"], [])
        self.assert_refused(self.write("a.deb", "!<arch>\ndebian-binary   "), "it is an archive")

    def test_file_systems_and_noise_are_refused(self):
        image = b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0"
        noise = random.Random(1).randbytes(4000) + STUB.encode()

        self.assert_refused(self.write("a.sif", image, 0o755), "container image")
        self.assert_refused(self.write("log.gz", gzip.compress(noise)), "binary data")
        self.assert_refused(self.write("core", noise), "binary data")

    def test_program_at_the_end_of_a_text_is_no_log(self):
        text = b"cc a.o -o a -lm\n" * 100 + self.library.read_bytes()

        report = self.examine(self.write("installer.run", text))

        self.assertEqual((report["verdict"], self.ids(report)), ("unknown", []))
        self.assertIn("binary data, from line 101", report["unseen"][-1])

    def test_logs_that_only_look_odd_are_read(self):
        for data in FAILURE.encode("utf-16"), b"\0" * 5000 + FAILURE.encode():
            self.only(self.examine(self.write("log", data)), "library-missing")
        self.only(self.examine(self.write("log", "/BIOINFO/INFO" + FAILURE)), "library-missing")

    def test_failed_link_that_nothing_explains(self):
        self.write("a.o", self.library.read_bytes())
        for ending in "ld: cannot find …/old/libm.a", "make: *** [Makefile:2: all] Error 1":
            report = self.examine(self.write("log", f"cc a.o -o a -lm\n{ending}\n"))
            self.assertEqual(report["verdict"], "unknown", ending)

    def test_program_for_another_machine(self):
        self.assert_unread(self.for_another_machine("server"), "the libraries of")

    def test_pattern_that_would_walk_the_disk(self):
        for i in range(20):
            self.link(f"maze/{i}", ".")

        done = self.run_(TOOL, "doctor", "--link-line", "cc maze/*/*/*/*/*/*/*.o -lcuda")

        self.assertEqual(done.returncode, 2)
        self.assertIn("limit of 100,000 files", done.stderr)


class Directories(UnreadCase):
    def test_with_nothing_in_it(self):
        self.assert_unread(self.at("empty/x").parent, "it holds no program")

    def test_texts_are_read_where_there_is_nothing_else(self):
        self.write("jobs/a/slurm-1.out", "all is well\n")
        self.assert_unread("jobs", "slurm-1.out")
        self.write("jobs/b/slurm-2.out", FAILURE)

        self.only(self.examine("jobs"), "library-missing")

    def test_programs_for_another_machine(self):
        self.for_another_machine("tree/arm/server")
        self.assert_unread("tree", "arm/server")
        self.host("tree/tool")
        self.assert_unread("tree", "arm/server")
        self.host("tree/x86/server")

        self.assertEqual(self.examine("tree")["verdict"], "sound")

    def test_program_that_has_lost_its_mode_or_has_a_suffix(self):
        for name, mode in ("a/server", 0o644), ("b/server.x86_64", 0o755):
            self.host(name, needs=["libcudart.so.12"]).chmod(mode)
            self.only(self.examine(name[0]), "library-missing")

    def test_archive_beside_programs(self):
        self.host("dist/tool")
        self.write("dist/image.tar", "")

        self.assert_unread("dist", "image.tar")

    def test_root_file_systems_and_images(self):
        server = self.host("bundle/root/usr/bin/server")
        self.link("bundle/root/etc/os-release", "/nowhere/os-release")
        self.write("oci/oci-layout", "{}")

        for path in server.parent, server:
            self.assert_refused(path, "root file system")
        self.assert_refused("oci", "index.json is missing")
        self.assert_unread("bundle", "root file system")


class Logs(UnreadCase):
    def log(self, path, *needs):
        app = self.host(needs=needs)
        options = "--log=libs", "--log-format=json", f"--log-file={self.at(path)}"
        self.run_(TOOL, "run", *options, app, "open", "libm.so.6")
        return self.at(path)

    def test_nested_and_hidden_logs_are_found(self):
        self.log("testlogs/app/t/test.outputs/.1.log", "libcudart.so.12")
        self.write("testlogs/app/t/test.xml", "<testsuites/>\n")
        self.link("testlogs/app/loop", "..")

        self.assertEqual(self.run_(TOOL, "report", "testlogs").returncode, 1)

    def test_rotated_logs_are_read(self):
        text = self.log("plain/1.json", "libcudart.so.12").read_bytes() * 99
        self.write("plain/1.json", text)
        plain = self.run_(TOOL, "report", "plain")
        self.assertEqual(plain.returncode, 1)
        for pack in gzip.compress, lzma.compress:
            self.write("logs/1.json.1.z", pack(text))
            for command in "report logs", "report - < <(cat logs/*)":
                done = self.run_("bash", "-c", f'"$0" {command}', TOOL)

                self.assertEqual((done.returncode, done.stdout), (1, plain.stdout))

    def test_rotated_log_that_is_cut_off(self):
        self.write("logs/1.gz", gzip.compress(self.log("logs/2.json").read_bytes())[:-9])

        done = self.run_(TOOL, "report", "logs")

        self.assertEqual(done.returncode, 2)
        self.assertIn("logs/1.gz: it is damaged or cut off", done.stderr)

    def test_log_that_cannot_be_read_beside_a_sound_one(self):
        text = self.log("logs/1.json").read_bytes()
        self.ok(TOOL, "report", "logs")
        for data in gzip.compress(gzip.compress(text)), text.replace(b'"v":1', b'"v":2'):
            self.write("logs/2", data)
            done = self.run_(TOOL, "report", "--json", "logs")
            report = json.loads(done.stdout)

            self.assertEqual((done.returncode, report["verdict"]), (3, "unknown"))
            self.assertIn("logs/2", report["unseen"][0])
            self.assertEqual(self.run_(TOOL, "report", "--by", "user", "logs").returncode, 3)


class MixedDirectories(ReportCase):
    def test_source_code_is_not_a_log(self):
        self.write("project/kernel.cu", "if (cudaGetLastError() == cudaErrorNoDevice) return;\n")

        report = self.examine("project")

        self.assertEqual((report["verdict"], report["findings"]), ("unknown", []))

    def test_each_message_names_its_log(self):
        self.write("jobs/1.out", "CUDA driver is a stub library\n")
        self.write("jobs/2.out", "\nno kernel image is available for execution\n")

        evidence = [finding["evidence"][0] for finding in self.examine("jobs")["findings"]]

        self.assertRegex("\n".join(evidence), "jobs/1.out, line 1: .*\n.*jobs/2.out, line 2: ")

    def test_archives_that_come_with_python_or_conda(self):
        self.host("prefix/bin/tool")
        self.write("prefix/lib/python3.11/ensurepip/_bundled/pip.whl", "PK\3\4")
        self.write("prefix/pkgs/zlib.conda", "PK\3\4")

        self.assertEqual(self.examine("prefix")["verdict"], "sound")

    def test_link_to_a_directory_is_unread_unless_that_is_inside(self):
        self.host("tree/bin/tool")
        self.link("tree/sbin", "bin")
        self.assertEqual(self.examine("tree")["verdict"], "sound")

        self.link("tree/more", self.host("elsewhere/tool").parent)
        self.assertEqual(self.examine("tree")["verdict"], "unknown")


class Rules(ReportCase):
    def test_rule_that_gives_another_major_or_another_library(self):
        for name in "libcudart.so.13", "libcurand.so.10":
            rule = f"redirect libcudart.so.12 {self.lib(f'lib/{name}')}"

            report = self.why("--rules", rule, self.host(), "open", "libcudart.so.12")

            self.only(report, "mixed-release", "warning")
            self.assertNotIn("right copy", str(report))
