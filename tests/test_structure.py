"""The rules of the source's layout, and the tables that the manual repeats."""

import re
import sys
import unittest

from harness import TOOL, TOP, must

LAYERS = ["base", "loader", "cuda", "places", "policy", "lock", "exec", "hook"]
SOURCES = sorted((TOP / "preload").rglob("*.[ch]"))
PROGRAMS = sorted((TOP / "probe").rglob("*.[ch]"))


def allowed_includes(layer):
    if layer == "log":
        return {"log", "cuda", "loader", "base"}
    return set(LAYERS[: LAYERS.index(layer) + 1]) | (
        {"log"} if layer in ("lock", "exec", "hook") else set()
    )


def layer_of(path):
    return path.relative_to(TOP).parts[1]


def programs_in(*folders):
    return [path for path in PROGRAMS if layer_of(path) in folders]


def rows(header):
    return re.findall(r"^ +ROW\((.*)\)", (TOP / header).read_text(), re.M)


class Structure(unittest.TestCase):
    def test_includes_point_one_way(self):
        for path in SOURCES:
            included = set(re.findall(r'#include "(\w+)/', path.read_text()))
            self.assertLessEqual(included, allowed_includes(layer_of(path)), path)

    def test_readers_and_tables_know_nothing_of_the_doctor(self):
        may_include = {
            "system": {"system"},
            "knowledge": {"knowledge", "formats"},
            "formats": {"formats", "knowledge", "common"},
        }
        for folder, allowed in may_include.items():
            self.assertTrue(programs_in(folder))
            for path in programs_in(folder):
                included = set(re.findall(r'#include "(\w+)/', path.read_text()))
                self.assertLessEqual(included - {*LAYERS, "log"}, allowed, path)

    def test_doctor_reaches_the_machine_only_through_the_door(self):
        """tiers.mk also links the checks without it."""
        calls = r"(?<![\w.>])(l?stat|f?open|opendir|readlink|realpath|access|uname|posix_spawn)\("
        for path in programs_in("doctor", "formats", "knowledge"):
            self.assertEqual(re.findall(calls, path.read_text()), [], path)

    def test_no_check_knows_of_a_trial(self):
        checks = list((TOP / "probe/doctor").glob("*/check_*.c"))
        self.assertGreater(len(checks), 10)
        for path in checks:
            self.assertNotRegex(path.read_text(), r"overlay_|is_placeholder|relinks", path)

    def test_tests_mirror_the_source(self):
        tests = [*(TOP / "tests/preload").rglob("*.py"), *(TOP / "tests/probe").rglob("*.py")]
        for path in tests:
            self.assertTrue((TOP / path.parent.relative_to(TOP / "tests")).is_dir(), path)
        self.assertEqual(len({path.name for path in tests}), len(tests))  # they are modules

    def test_library_uses_only_the_conversions_that_it_has(self):
        call = r"(?:buf|str)_printf\(((?:\"(?:[^\"\\]|\\.)*\"|[^;\"])*);"
        calls = [(p, text) for p in SOURCES for text in re.findall(call, p.read_text())]
        self.assertGreater(len(calls), 50)
        for path, text in calls:
            strings = "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', text))
            rest = re.sub(r"%(%|s|\.\*s|c|(0\d+)?[lz]?[dux])", "", strings)
            self.assertNotIn("%", rest, f"{path}: {text}")

    def test_only_the_commands_read_the_processs_own_environment(self):
        readers = {
            layer_of(path)
            for path in SOURCES + PROGRAMS
            if re.search(r"\b(getenv|setenv)\(|\benviron[,)]", path.read_text())
        }
        self.assertEqual(readers, {"cli", "smoke", "hook"})  # the last, to pass it on at exec

    def test_findings_page_is_made_from_the_catalogue(self):
        made = must(sys.executable, TOP / "scripts/findings_page.py", TOOL)
        self.assertEqual((TOP / "man/cudaresolve-findings.7").read_text(), made)

    def test_manual_names_every_field_of_json(self):
        """A field is the string that starts a line of a json_pack, or follows an object's name."""
        words = set((TOP / "man/cudaresolve-json.5").read_text().split())
        sources = [*(TOP / "probe/doctor/output").glob("*.c"), *programs_in("report")]
        field = r'(?m)(?:^ +|json_object_set_new\(\w+, )"([a-z_]+)", (?:json_|\w+->|\(json_int_t)'
        names = {name for path in sources for name in re.findall(field, path.read_text())}
        self.assertLessEqual({"hosts", "is_cause", "usual_path"}, names)
        self.assertEqual(names - words, set())

    def test_manual_has_every_option_that_help_shows(self):
        words = set((TOP / "man/cudaresolve.1").read_text().split())
        for command in "why", "run", "doctor", "report", "lock", "explain":
            options = set(re.findall(r"-(-[a-z-]+)", must(TOOL, command, "--help")))
            self.assertEqual(options - words, set(), command)

    def test_manual_stays_short(self):
        """The count takes mdoc's macros for words too."""
        pages = [p for p in (TOP / "man").iterdir() if not re.search("internals|findings", p.name)]
        self.assertLess(sum(len(p.read_text().split()) for p in [TOP / "README", *pages]), 10_000)

    def test_manual_names_every_variable(self):
        words = set((TOP / "man/libcudaresolve.7").read_text().split())
        names = {row.split(",")[0] for row in rows("preload/base/variables.h")}
        self.assertIn("CUDA_HOME", names)
        self.assertEqual(names - words, set())
