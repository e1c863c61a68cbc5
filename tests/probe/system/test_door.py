"""Another root behind the door: only its files count, and nothing in it is run."""

import json
import shutil
from pathlib import Path

from harness import TOOL, commands_of, must
from packaged import ReportCase

RUNTIME = "libcudart.so.12"


class Root(ReportCase):
    def setUp(self):
        super().setUp()
        self.write("image/etc/os-release", 'PRETTY_NAME="Small Linux"\n')
        for word in must("ldd", self.host()).split():
            if word.startswith("/"):
                shutil.copy(word, self.at(f"image{word}"))
        self.host("image/app/solve", needs=[RUNTIME], runpath="/opt/cuda/lib")

    def inside(self, *arguments, **env):
        return self.examine("--root", "image", *arguments, **env)

    def test_absolute_links_and_run_paths_stay_inside(self):
        self.lib(f"image/opt/cuda-12/lib/{RUNTIME}")
        self.link("image/opt/cuda", "/opt/cuda-12")

        report = self.inside("/app/solve")

        self.assertEqual(report["verdict"], "sound")
        self.assertEqual(report["libraries"][0]["path"], f"/opt/cuda/lib/{RUNTIME}")

    def test_nothing_of_this_machine_answers_for_it(self):
        here = self.lib(f"here/{RUNTIME}")
        self.kernel_module("550.54.15")
        for target in here.parent, "../../../here", Path("/../../..", *here.parent.parts[1:]):
            link = self.link("image/opt/cuda/lib", target)
            report = self.inside("app/solve", LD_LIBRARY_PATH=here.parent)
            link.unlink()

            self.only(report, "library-missing")
            self.assertIsNone(report["machine"]["kernel_module"])

    def test_fix_is_advice_with_the_roots_own_paths(self):
        self.lib(f"image/usr/local/cuda/lib64/{RUNTIME}")

        fix = self.inside("/app/solve")["fix"]

        self.assertEqual(commands_of(fix), [])
        self.assertRegex(fix, "ENV LD_LIBRARY_PATH=.*/usr/local/cuda/lib64")
        self.assertNotIn(str(self.root), fix)

    def test_no_tool_is_run(self):
        self.write("image/usr/bin/nvcc", f"#!/bin/sh\ntouch {self.root}/ran\n", 0o755)

        self.inside()

        self.assertFalse(self.at("ran").exists())

    def test_loop_of_links(self):
        self.link("image/opt/cuda", "/opt/cuda")

        self.only(self.inside("/app/solve"), "library-missing")

    def test_root_that_is_not_there(self):
        done = self.run_(TOOL, "doctor", "--root", "absent", "/app/solve")

        self.assertEqual(done.returncode, 2)
        self.assertIn("--root absent: No such file", done.stderr)


class NamedTarget(ReportCase):
    def test_this_machines_kernel_module_plays_no_part(self):
        driver = self.driver("app/compat", "550.54.15")
        app = self.host(needs=[driver], runpath="$ORIGIN/../compat")
        self.driver("system", "580.65.06")
        self.cache("system")
        reports = []
        for module in "580.65.06", "550.54.15", None:
            self.kernel_module(module)
            reports.append(self.ok(TOOL, "doctor", "--json", "--driver", "535", app).stdout)

        self.assertEqual(len(set(reports)), 1)
        self.assertEqual(json.loads(reports[0])["verdict"], "sound")
