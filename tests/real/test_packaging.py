"""Our reading of metadata against Python's `packaging`, and the wheels that fixes name."""

import importlib
import io
import itertools
import os
import platform
import random
import re
import shlex
import socket
import sys
import time
import unittest
import urllib.error
import urllib.parse
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, SP, IsolatedCase, commands_of, fetched, must

PLATFORM = {
    "python_version": "3.12",
    "python_full_version": "3.12.4",
    "implementation_version": "3.12.4",
    "implementation_name": "cpython",
    "platform_python_implementation": "CPython",
    "os_name": "posix",
    "sys_platform": "linux",
    "platform_system": "Linux",
    "platform_machine": platform.machine(),
    "platform_release": "5.15.0-tegra",
    "platform_version": "#1 SMP",
}

LIBRARIES = """
libnvrtc.so.{n} libcudart.so.{c} libcublas.so.{m} libcublasLt.so.{m} libnppc.so.{m}
libnvjpeg.so.{m} libcupti.so.{p} libnvJitLink.so.{m} libnvfatbin.so.{m} libcufft.so.10
libcufft.so.11 libcufft.so.12 libcusparse.so.11 libcusparse.so.12 libcusolver.so.10
libcusolver.so.11 libcusolver.so.12 libcurand.so.10 libnvvm.so.4 libcufile.so.0
libnvToolsExt.so.1 libnvtx3interop.so.1 libcudnn.so.7 libcudnn.so.8 libcudnn.so.9
libnvinfer.so.8 libnvinfer.so.10 libnvinfer.so.11 libnccl.so.2 libnvshmem_host.so.3
libcudensitymat.so.0 libcustatevec.so.1 libcutensor.so.1 libcutensor.so.2 libcutensornet.so.2
libcudss.so.0 libcudss.so.1 libcusparseLt.so.0 libcublasmp.so.0 libcusolverMp.so.0
libmathdx.so.0 libcupauliprop.so.0 libcustabilizer.so.0 libcufftMp.so.11 libcufftMp.so.12
"""


def packaging(part):
    sys.path.insert(0, str(fetched("packaging")))
    return importlib.import_module(f"packaging.{part}")


class Requirements(unittest.TestCase):
    def compare(self, cases):
        """Each case is an installed version and a line."""
        known = "python_full_version", "implementation_name", "platform_release", "platform_version"
        text = "".join(f"{version} {line}\n" for version, line in cases)
        answers = must(BUILD / "tests/requirements", *map(PLATFORM.get, known), input=text)
        normal = packaging("utils").canonicalize_name
        for (version, line), answer in zip(cases, answers.splitlines(), strict=True):
            wanted = packaging("requirements").Requirement(line)
            holds = int(wanted.specifier.contains(version, prereleases=True))
            named = re.findall(r"""extra *== *["']([^"']+)""", line)
            extras = [
                extra
                for extra in ["", *map(normal, named)]
                if not wanted.marker or wanted.marker.evaluate({**PLATFORM, "extra": extra})
            ]
            extras = [""] if "" in extras else extras
            expected = {f"{normal(wanted.name)}:{holds}:{extra}" for extra in extras}
            self.assertEqual(set(answer.split()), expected, (version, line))

    def test_generated_specifiers(self):
        pick = random.Random(21).choice

        def version(*ends):
            return pick(["1", "1.0", "1.2", "1.2.0", "1.10", "2.0.1", "1!0.5"]) + pick(
                ["", "", *ends]
            )

        def clause():
            if pick(range(5)) == 0:
                return pick(["==", "!="]) + version(".*", "+cpu")
            bound = version("a1", "rc2", ".post1", ".dev3")
            return (
                pick(
                    [
                        "==",
                        "!=",
                        "<",
                        "<=",
                        ">",
                        ">=",
                        *["~="] * ("." in bound[:4] and "." in re.match(r"[\d!.]*\d", bound)[0]),
                    ]
                )
                + bound
            )

        ends = "a1", "b2", "rc2", ".dev3", "+cpu", ".post1"
        self.compare([(version(*ends), f"A_b ({clause()}, {clause()})") for _ in range(4000)])

    def test_generated_markers(self):
        pick = random.Random(22).choice

        def marker(depth):
            if depth and pick([0, 1]):
                text = f"{marker(depth - 1)} {pick(['and', 'or'])} {marker(depth - 1)}"
                return pick([text, f"({text})"])
            name = pick(list(PLATFORM))
            if name.endswith("_version") and name != "platform_version":
                sign = pick(["<", "<=", "==", "!=", ">=", ">", "~="])
                return f"{name} {sign} '{pick(['3.9', '3.12', '3.12.5'])}'"
            word = pick([PLATFORM[name], PLATFORM[name][1:4], "win32"])
            sign = pick(["in", "not in", *["==", "!="] * (name != "platform_release")])
            return pick(
                [
                    f'{name} {sign} "{word}"',
                    f'"{word}" {sign} {name}',
                    f"extra == '{pick(['A_b', 'c'])}'",
                ]
            )

        self.compare([("1", f"a[x, y]>=1 ; {marker(3)}") for _ in range(3000)])

    def test_real_metadata(self):
        roots = map(fetched, ["poetry", "pdm", "ctranslate2", "wheels-12", "xgboost", "pathfinder"])
        texts = [
            path.read_text() for root in roots for path in root.glob("**/*.dist-info/METADATA")
        ]
        lines = {line for text in texts for line in re.findall("(?m)^Requires-Dist: (.*)", text)}
        self.assertGreater(len(lines), 300)

        self.compare(list(itertools.product(["1.0", "12.4.127"], sorted(lines))))


def fetch(request, tries=4):
    """Of hundreds of lookups of the index's name, one may go unanswered."""
    try:
        return urllib.request.urlopen(request, timeout=300)
    except urllib.error.URLError as error:
        if tries == 1 or not isinstance(error.reason, socket.gaierror):
            raise
    time.sleep(2)
    return fetch(request, tries - 1)


class Remote(io.RawIOBase):
    """Enough of a file on a server for zipfile to list it."""

    def __init__(self, url):
        self.url, self.at = url, 0
        with self.part(0, 0) as answer:
            self.size = int(answer.headers["Content-Range"].split("/")[1])

    def part(self, first, last):
        request = urllib.request.Request(self.url, headers={"Range": f"bytes={first}-{last}"})
        return fetch(request)

    def seek(self, offset, whence=0):
        self.at = offset + (0, self.at, self.size)[whence]
        return self.at

    def read(self, count=-1):
        with self.part(self.at, self.at + count - 1 if count > 0 else "") as answer:
            data = answer.read()
        self.at += len(data)
        return data


def files_of(argument):
    """Those of the release that an installer would take; None if it comes only as source."""
    wanted = packaging("requirements").Requirement(argument)
    default = importlib.import_module("pip._internal.models.index").PyPI.simple_url
    page = f"{os.environ.get('PIP_INDEX_URL', default).rstrip('/')}/{wanted.name}/"
    with fetch(page) as answer:
        links = re.findall(r'href="([^"#]+(?:x86_64[^"#]*\.whl|\.tar\.gz))', answer.read().decode())
    by_version = {
        re.search(r"-(\d[^-]*?)(-|\.tar)", link.split("/")[-1])[1]: link for link in links
    }
    link = by_version[max(wanted.specifier.filter(by_version), key=packaging("version").Version)]
    if link.endswith(".whl"):
        return zipfile.ZipFile(Remote(urllib.parse.urljoin(page, link))).namelist()
    return None


class Wheels(IsolatedCase):
    def test_each_that_a_fix_names_exists_and_holds_the_library(self):
        self.write("venv/bin/python", "")
        named = set()
        for major, c, n, p in (11, "11.0", "11.2", "11.8"), (12, 12, 12, 12), (13, 13, 13, 13):
            runtime = self.lib(f"{SP}/{major}/libcudart.so.{c}")
            for name in LIBRARIES.format(m=major, c=c, n=n, p=p).split():
                runpath = None if name == runtime.name else runtime.parent
                plugin = self.lib(f"{SP}/ext.so", needs=[runtime, name], runpath=runpath)
                fix = "\n".join(finding["fix"] for finding in self.doctor(plugin))
                named |= {(shlex.split(c)[-1], name) for c in commands_of(fix) if " install " in c}
        self.assertGreater(len(named), 70)
        arguments = sorted({argument for argument, _ in named})

        with ThreadPoolExecutor(8) as pool:
            files = dict(zip(arguments, pool.map(files_of, arguments), strict=True))

        for argument, name in named:
            with self.subTest(argument):
                bare = name.removesuffix(".4")  # libnvvm is opened as that
                if files[argument] is None:
                    self.assertRegex(argument, "^tensorrt-")
                else:
                    self.assertTrue(
                        {name, bare} & {p.split("/")[-1] for p in files[argument]}, name
                    )
