#!/usr/bin/env python3
"""Write preload/cuda/driver_symbols.inc: the first CUDA release to have each libcuda function.

  scripts/driver_symbols.py

A function dates from the first release whose cuda.h declares it. The headers come from NVIDIA's
runtime wheels, through scripts/fetch, and are read with the C preprocessor. For a new release, add
a row to RELEASES and run this again.

There are no wheels before 11.7. Functions that 11.7 already has take the dates in its
cudaTypedefs.h. Those are weaker evidence: NVIDIA sometimes dates a function there before the
release that first declares it, so the true release may be later, up to 11.7.
"""

from __future__ import annotations

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import NamedTuple

TOP = Path(__file__).resolve().parent.parent
TABLE = TOP / "preload/cuda/driver_symbols.inc"


class Release(NamedTuple):
    cuda: str
    driver: str  # the series that came with it, from the release notes or its cuda-compat package
    wheel: str | None = None  # the version of the runtime wheel that has its cuda.h


# Oldest first. There was no toolkit 12.7.
RELEASES = [
    Release("10.0", "410"),
    Release("10.1", "418"),
    Release("10.2", "440"),
    Release("11.0", "450"),
    Release("11.1", "455"),
    Release("11.2", "460"),
    Release("11.3", "465"),
    Release("11.4", "470"),
    Release("11.5", "495"),
    Release("11.6", "510"),
    Release("11.7", "515", "11.7.99"),
    Release("11.8", "520", "11.8.89"),
    Release("12.0", "525", "12.0.107"),
    Release("12.1", "530", "12.1.55"),
    Release("12.2", "535", "12.2.53"),
    Release("12.3", "545", "12.3.52"),
    Release("12.4", "550", "12.4.99"),
    Release("12.5", "555", "12.5.39"),
    Release("12.6", "560", "12.6.37"),
    Release("12.8", "570", "12.8.57"),
    Release("12.9", "575", "12.9.37"),
    Release("13.0", "580", "13.0.48"),
    Release("13.1", "590", "13.1.80"),
    Release("13.2", "595", "13.2.51"),
    Release("13.3", "610", "13.3.29"),
    Release("13.4", "615", "13.4.49"),
    Release("13.5", "620", "13.5.76"),
]

# cudaTypedefs.h says 11.0. Users report that 11.0's driver, 450.51, lacks the function, and that
# programs built with 11.1 import it.
CORRECTIONS = {"cuIpcOpenMemHandle_v2": "11.1"}

HEADING = """\
/* The functions that each CUDA release added to libcuda, less their leading "cu".
 * Written by scripts/driver_symbols.py; do not edit.
 *
 * After {oldest}, a function is under the first release whose cuda.h declares it. Up to {oldest},
 * the dates are those of cudaTypedefs.h, and some may be too early. */
"""


def release_of(cuda_version: str) -> str:
    """12.4 for 12040."""
    return f"{int(cuda_version) // 1000}.{int(cuda_version) % 1000 // 10}"


def fetch_header(release: Release) -> Path:
    command = [str(TOP / "scripts/fetch"), f"headers-{release.wheel}"]
    directory = subprocess.check_output(command, text=True).strip()
    (header,) = Path(directory).rglob("cuda.h")
    stated = re.search(r"#define CUDA_VERSION (\d+)", header.read_text(errors="replace"))
    if not stated or release_of(stated[1]) != release.cuda:
        sys.exit(f"{header} is not of CUDA {release.cuda}")
    return header


def declared(header: Path) -> set[str]:
    """The functions by their names in libcuda: cuMemAlloc_v2 as well as cuMemAlloc.

    The macro adds the versions that the header has replaced, which the driver still exports.
    """
    command = ["cc", "-E", "-P", "-D__CUDA_API_VERSION_INTERNAL", str(header)]
    text = subprocess.check_output(command, text=True)
    return set(re.findall(r"\bCUresult\s+(cu[A-Z]\w*)\s*\(", text))


def without_stream_suffix(name: str) -> str:
    """The table has one entry for a function and its per-thread-stream form."""
    return re.sub(r"_pt(sz|ds)$", "", name)


def typedef_dates(header: Path) -> dict[str, str]:
    """The dates in cudaTypedefs.h. A function has one type for each of its versions, in order:
    PFN_cuCtxCreate_v2000, _v3020 and _v11040 are cuCtxCreate, cuCtxCreate_v2 and cuCtxCreate_v3.
    """
    text = header.with_name("cudaTypedefs.h").read_text(errors="replace")
    functions = {without_stream_suffix(name) for name in declared(header)}
    dates: dict[str, str] = {}
    for stem in {name.split("_v")[0] for name in functions}:
        versions = sorted(name for name in functions if name.split("_v")[0] == stem)
        numbers = sorted(set(re.findall(rf"\*PFN_{stem}_v(\d+)\)", text)), key=int)
        if len(versions) == len(numbers):
            dates.update(zip(versions, map(release_of, numbers)))
        elif not numbers or int(numbers[-1]) >= 10000:
            sys.exit(f"cannot match {versions} with the types {numbers}")
    return {**dates, **CORRECTIONS}


def debuts(headers: dict[str, Path]) -> dict[str, str]:
    """The first release of each function, given each release's cuda.h, oldest first."""
    oldest, *later = headers
    dates = typedef_dates(headers[oldest])
    known = declared(headers[oldest])
    for cuda in later:
        added = declared(headers[cuda]) - known
        for name in added:
            if without_stream_suffix(name) in known:
                sys.exit(f"{name} is newer than its plain form, which the table cannot say")
            dates[without_stream_suffix(name)] = cuda
        known |= added
    return dates


def row(release: Release, dates: dict[str, str]) -> str:
    names = sorted(name.removeprefix("cu") for name, cuda in dates.items() if cuda == release.cuda)
    lines = "\n".join(f'      "{line} "' for line in textwrap.wrap(" ".join(names), 89))
    return f'DEBUT("{release.cuda}", "{release.driver}",\n{lines})\n' if names else ""


def main() -> None:
    if sys.argv[1:]:
        sys.exit(__doc__)
    headers = {release.cuda: fetch_header(release) for release in RELEASES if release.wheel}
    dates = debuts(headers)
    rows = "".join(row(release, dates) for release in RELEASES)
    TABLE.write_text(HEADING.format(oldest=next(iter(headers))) + rows)


if __name__ == "__main__":
    main()
