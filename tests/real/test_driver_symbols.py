"""The table of libcuda's functions, against NVIDIA's headers and drivers."""

import re
import unittest

from harness import TOP, fetched, must


def table():
    """The release and the driver series of each function."""
    text = (TOP / "preload/cuda/driver_symbols.inc").read_text()
    return {
        f"cu{name}": (cuda, int(driver))
        for cuda, driver, names in re.findall(r'DEBUT\("(.*?)", "(\d+)",([^)]*)\)', text)
        for name in re.findall(r"\w+", names)
    }


def declared(wheel):
    """What a program gets from cuda.h. The table's script reads it another way."""
    (header,) = fetched(f"headers-{wheel}").rglob("cuda.h")
    return set(re.findall(r"CUresult\s+(cu\w+)\s*\(", must("cc", "-E", "-P", header)))


def dated(*releases):
    return {name for name, (cuda, _) in table().items() if cuda in releases}


class DriverSymbolTable(unittest.TestCase):
    def test_each_release_has_what_its_header_adds(self):
        for older, newer, releases in (
            ("11.7.99", "11.8.89", ["11.8"]),
            ("12.6.37", "12.8.57", ["12.8"]),
            ("12.8.57", "13.0.48", ["12.9", "13.0"]),
            ("13.0.48", "13.5.76", ["13.1", "13.2", "13.3", "13.4", "13.5"]),
        ):
            with self.subTest(releases=releases):
                self.assertEqual(dated(*releases), declared(newer) - declared(older))

    def test_a_driver_exports_the_functions_up_to_its_series_and_no_later_ones(self):
        for series in 575, 595:
            with self.subTest(series=series):
                (driver,) = fetched(f"driver-{series}").rglob(f"libcuda.so.{series}.*")
                exports = set(must("nm", "--dynamic", "--defined-only", driver).split())

                expected = {name for name, (_, first) in table().items() if first <= series}
                self.assertEqual(exports & table().keys(), expected)
