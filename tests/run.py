#!/usr/bin/env python3
"""Runs tests: run.py [--on-machine] [-k PATTERN] DIRECTORY-OR-FILE..., relative to tests/.

There is a worker for each processor, or TEST_JOBS of them. Each has a mount namespace of its own.
"""

import argparse
import collections
import json
import os
import sys
import tempfile
import time
import traceback
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE / "support"))

import machine  # noqa: E402

SLOW_SECONDS = 30


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def discover(places, pattern):
    for place in (HERE / name for name in places):
        for file in sorted(place.rglob("test_*.py")) if place.is_dir() else [place]:
            loader = unittest.TestLoader()
            loader.testNamePatterns = pattern and [f"*{pattern}*"]
            yield from flatten(loader.discover(str(file.parent), file.name))


def run_one(test):
    result, began = unittest.TestResult(), time.monotonic()
    test.run(result)
    failures = [f"FAIL: {case}\n{text}" for case, text in result.failures + result.errors]
    skips = [f"skipped {case.id()}: {reason}" for case, reason in result.skipped]
    state = "failed" if failures else "skipped" if skips else "passed"
    print({"failed": "F", "skipped": "s", "passed": "."}[state], end="", flush=True)
    seconds = time.monotonic() - began
    slow = [f"{seconds:.0f} s for {test.id()}"] if seconds > SLOW_SECONDS else []
    return {"state": state, "lines": failures + skips + slow}


def work(tests, board):
    """A test belongs to the worker that makes its file."""
    machine.separate()
    for number, test in enumerate(tests):
        try:
            file = open(board / str(number), "x")
        except FileExistsError:
            continue
        with file:
            json.dump(run_one(test), file)


def run_all(tests, board):
    jobs = int(os.environ.get("TEST_JOBS", len(os.sched_getaffinity(0))))
    os.environ["TEST_JOBS"] = "1"  # for tests that run tests
    workers = []
    for _ in range(jobs):
        workers.append(os.fork())
        if not workers[-1]:
            try:
                work(tests, board)
            except BaseException:
                traceback.print_exc()
            sys.stdout.flush()
            os._exit(0)
    for worker in workers:
        os.waitpid(worker, 0)
    for number, test in enumerate(tests):
        file = board / str(number)
        lost = {"state": "failed", "lines": [f"FAIL: {test}\nits worker has died"]}
        yield json.loads(file.read_text()) if file.exists() and file.stat().st_size else lost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on-machine", action="store_true", help="do not hide the machine's CUDA")
    parser.add_argument("-k", help="run only the tests whose names hold this")
    parser.add_argument("places", nargs="+")
    arguments = parser.parse_args()
    if not arguments.on_machine:
        machine.enter()
    began = time.monotonic()
    tests = list(discover(arguments.places, arguments.k))
    with tempfile.TemporaryDirectory(prefix="cudaresolve-results-") as board:
        results = list(run_all(tests, Path(board)))
    print("", *(line for result in results for line in result["lines"]), sep="\n")
    count = collections.Counter(result["state"] for result in results)
    print(
        f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped"
        f" in {time.monotonic() - began:.0f} s"
    )
    return 1 if count["failed"] or not results else 0


if __name__ == "__main__":
    sys.exit(main())
