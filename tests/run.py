#!/usr/bin/env python3
"""Runs tests: run.py [--on-machine] [-k PATTERN] DIRECTORY-OR-FILE..., relative to tests/."""

import argparse
import sys
import unittest
from pathlib import Path

import machine

HERE = Path(__file__).resolve().parent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on-machine", action="store_true", help="do not hide the machine's CUDA")
    parser.add_argument("-k", help="run only the tests whose names hold this")
    parser.add_argument("places", nargs="+")
    arguments = parser.parse_args()
    if not arguments.on_machine:
        machine.enter()
    suite = unittest.TestSuite()
    for place in (HERE / name for name in arguments.places):
        loader = unittest.TestLoader()
        loader.testNamePatterns = arguments.k and [f"*{arguments.k}*"]
        suite.addTest(loader.discover(str(place), "test_*.py") if place.is_dir() else loader.discover(str(place.parent), place.name))
    result = unittest.TextTestRunner(stream=sys.stdout).run(suite)
    for test, reason in result.skipped:
        print(f"skipped {test.id()}: {reason}")
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    skipped = {getattr(test, "test_case", test).id() for test, _ in result.skipped} - failed
    print(f"{result.testsRun - len(failed) - len(skipped)} passed, {len(failed)} failed, {len(skipped)} skipped")
    return 1 if failed or not result.testsRun else 0


if __name__ == "__main__":
    sys.exit(main())
