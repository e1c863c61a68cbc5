"""Layouts with Python packages, and the doctor's whole report."""

import json
import sys
import venv

from faults import FaultCase
from harness import TOOL, tool

SITE = f"env/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
STATUSES = {"sound": 0, "faulty": 1, "unknown": 3}


class ReportCase(FaultCase):
    def read(self, done, text):
        report = json.loads(text)
        self.assertEqual(done.returncode, STATUSES[report["verdict"]], text)
        self.assertEqual(report["verdict"] == "faulty", bool(self.ids(report, "error")), text)
        if report["verdict"] == "sound" and "command" in report:
            self.assertEqual(report["command"]["exit"], 0, text)
        return report

    def examine(self, *arguments, **env):
        done = self.run_(TOOL, "doctor", "--json", *arguments, env=env)
        return self.keep(self.read(done, done.stdout), self.examine, arguments, env)

    def why(self, *command, **env):
        done = self.run_(TOOL, "why", "--json", "--output", "why.json", *command, env=env)
        return self.keep(self.read(done, self.at("why.json").read_text()), self.why, command, env)

    def keep(self, report, ask, words, env):
        self.remember(report["fix"], lambda: ask(*words)["findings"], words, env)
        return report

    def ids(self, report, *severities):
        severities = severities or ("error", "warning")
        return [f["id"] for f in report["findings"] if f["severity"] in severities]

    def only(self, report, wanted, severity="error"):
        """The report's one finding that is more than a note."""
        self.assertEqual(self.ids(report), [wanted], json.dumps(report["findings"], indent=1))
        self.assertEqual(self.ids(report, severity), [wanted])
        return next(f for f in report["findings"] if f["severity"] == severity)

    def paste(self, report):
        if "patchelf" in report["fix"]:
            tool("patchelf")
        self.apply_fix(report)


class PackagedCase(ReportCase):
    def setUp(self):
        super().setUp()
        self.prefix = self.root / "env"
        self.python = self.prefix / "bin/python"
        venv.create(self.prefix, symlinks=True)

    def wheel(self, name, version, *files, requires=(), installer="uv"):
        """Records files that are already built as one distribution's."""
        info = f"{SITE}/{name.replace('-', '_')}-{version}.dist-info"
        site = self.root / SITE
        self.write(f"{info}/RECORD", "".join(f"{f.relative_to(site)},,\r\n" for f in files))
        headers = [
            f"Name: {name}",
            f"Version: {version}",
            *(f"Requires-Dist: {r}" for r in requires),
        ]
        self.write(f"{info}/METADATA", "\n".join(headers) + "\n")
        self.write(f"{info}/INSTALLER", installer + "\n")
        return files[0] if files else None

    def nvidia(self, component, soname, version, **options):
        directory = f"{SITE}/nvidia/{component.replace('-', '_')}/lib"
        library = self.lib(f"{directory}/{soname}", **options)
        return self.wheel(f"nvidia-{component}-cu12", version, library)

    def opens(self, path):
        return self.python, "-c", f"import ctypes; ctypes.CDLL({str(path)!r})"
