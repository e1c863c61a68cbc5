"""The catalogue of findings, the driver's errors, and the names of GPUs."""

import json
import re

from harness import TOOL, unwrapped
from packaged import ReportCase


class Catalogue(ReportCase):
    def entries(self):
        return json.loads(self.ok(TOOL, "explain", "--json").stdout)

    def test_each_entry_is_listed_and_explained(self):
        listed = re.findall(r"(?m)^\S+", self.ok(TOOL, "explain").stdout)

        self.assertEqual(listed, [entry["id"] for entry in self.entries()])
        for entry in self.entries():
            text = unwrapped(self.ok(TOOL, "explain", f"[{entry['id']}]").stdout)
            for part in "meaning", "example", "remedy":
                self.assertGreater(len(entry[part]), 20)
                self.assertIn(entry[part], text)

    def test_message_in_an_example_is_read_as_that_finding(self):
        quoted = {e["id"]: re.search(r'"([^"]{24,})"', e["example"]) for e in self.entries()}
        # From its text alone, the first cannot be told from a GPU that is not there; and the
        # others are quoted without the file that they are about.
        others = "gpu-hidden", "executable-stack", "symbol-missing", "toolkit-mismatch"
        quoted = {kind: text[1] for kind, text in quoted.items() if text and kind not in others}
        self.assertGreater(len(quoted), 12)
        for kind, text in quoted.items():
            self.assertIn(kind, self.ids(self.examine(self.write("log", text))), text)


class Gpus(ReportCase):
    def test_common_names(self):
        library = self.lib("libplain.so")
        for names, architectures in (
            ("H100,t4", "90 75"),
            ("RTX 4090, rtx3080ti; GeForce GTX 1080 Ti", "89 86 61"),
            ("NVIDIA A100-SXM4-80GB, A10, A10G", "80 86"),
            ("NVIDIA H100 80GB HBM3 Tesla V100-PCIE-16GB", "90 70"),
            ("RTX 6000 Ada Generation, RTX A6000, Quadro RTX 6000", "89 86 75"),
            ("NVIDIA RTX PRO 6000 Blackwell Server Edition, B200, DGX Spark", "120 100 121"),
            ("L40S sm_90a 8.6 compute_75", "89 90 86 75"),
        ):
            found = self.examine("--gpu", names, library)["machine"]["architectures"]
            self.assertEqual(found, [f"sm_{number}" for number in architectures.split()], names)

    def test_name_that_several_gpus_share(self):
        self.assertEqual(self.run_(TOOL, "doctor", "--gpu", "RTX 6000").returncode, 2)
