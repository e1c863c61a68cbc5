"""The rules of the source's layout, and the tables that the manual repeats."""

import re
import unittest

from harness import TOP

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


def in_doctor(stage):
    return [(path, path.read_text()) for path in (TOP / "probe/doctor" / stage).glob("*.[ch]")]


def rows(header):
    return re.findall(r"^ +ROW\((.*)\)", (TOP / header).read_text(), re.M)


class Structure(unittest.TestCase):
    def test_includes_point_one_way(self):
        for path in SOURCES:
            included = set(re.findall(r'#include "(\w+)/', path.read_text()))
            self.assertLessEqual(included, allowed_includes(layer_of(path)), path)

    def test_doctor_is_a_pipeline(self):
        may_include = {
            "facts": {"facts"},
            "input": {"input", "facts"},
            "fixes": {"fixes", "facts"},
            "checks": {"checks", "fixes", "facts"},
            "output": {"output", "fixes", "facts"},
        }
        for stage, allowed in may_include.items():
            self.assertTrue(in_doctor(stage))
            for path, text in in_doctor(stage):
                self.assertLessEqual(
                    set(re.findall(r'#include "doctor/(\w+)/', text)), allowed, path
                )

    def test_checks_and_output_neither_read_files_nor_simulate(self):
        calls = r"\b(path_exists|path_is_dir|stat|fopen|(?:file|listing|sys|simulation)_\w+)\("
        for path, text in in_doctor("checks") + in_doctor("output"):
            self.assertEqual(re.findall(calls, text), [], path)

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

    def test_manual_lists_the_findings_of_the_table(self):
        page = (TOP / "man/cudaresolve.1").read_text().partition(".Sh FINDINGS")[2]
        listed = re.findall(r"^\.It Li (.*)", page.partition("\n.Sh ")[0], re.M)
        table = [row.split('"')[1] for row in rows("probe/doctor/finding.h")]
        self.assertCountEqual(" , ".join(listed).split(" , "), table)

    def test_manual_names_every_variable(self):
        words = set((TOP / "man/libcudaresolve.7").read_text().split())
        names = {row.split(",")[0] for row in rows("preload/base/variables.h")}
        self.assertIn("CUDA_HOME", names)
        self.assertEqual(names - words, set())
