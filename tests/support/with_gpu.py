"""A machine with a GPU, as far as its files show, and a program that calls its driver."""

import os
import shutil
from pathlib import Path

import machine
from harness import fixture
from packaged import ReportCase

NODES = "nvidiactl", "nvidia0", "nvidia-uvm"


class GpuCase(ReportCase):
    def setUp(self):
        super().setUp()
        self.kernel_module("550.54.15")
        card = Path("/proc/driver/nvidia/gpus/0000:01:00.0")
        card.mkdir(parents=True)
        self.addCleanup(shutil.rmtree, "/proc/driver/nvidia", ignore_errors=True)
        information = "Model: \t Stand-in\nGPU UUID: \t GPU-1234abcd\nDevice Minor: \t 0\n"
        (card / "information").write_text(information)
        for node in NODES:
            os.symlink("null", f"/dev/{node}")
            self.addCleanup(Path("/dev", node).unlink, missing_ok=True)
        source = fixture("answering.c")
        self.libcuda = self.lib(
            "system/libcuda.so.550.54.15", "libcuda.so.1", source=source, flags=["-Wl,-Bsymbolic"]
        )
        self.link("system/libcuda.so.1", self.libcuda.name)
        self.search_path("system")
        self.app = self.host("program", main="caller.c")

    def without_module(self, driver=None, has_card=True):
        """`driver` is the one that holds the card in its place."""
        machine.set_kernel_module(None)
        shutil.rmtree("/proc/driver/nvidia")
        devices = self.at("pci/x").parent
        if has_card:
            self.write("pci/0000:01:00.0/vendor", "0x10de\n")
            self.write("pci/0000:01:00.0/class", "0x030200\n")
        if driver:
            self.link("pci/0000:01:00.0/driver", self.at(f"drivers/{driver}/x").parent)
        if not os.path.isdir("/sys/bus/pci/devices"):
            self.skipTest("the machine has no PCI bus to cover")
        machine.mount("--bind", devices, "/sys/bus/pci/devices")
        self.addCleanup(self.ok, "umount", "/sys/bus/pci/devices")

    def says(self, report, kind, *words, severity="error"):
        finding = self.only(report, kind, severity)
        text = "\n".join([finding["message"], *finding["evidence"], finding["fix"]])
        for word in words:
            self.assertIn(word, text)
        return finding
