"""Wheels of NVIDIA's that are required, and the install that brings them within reach."""

from harness import TOOL
from packaged import SITE, PackagedCase

NEEDED = "libcublas.so.12", "libcufft.so.11", "libcudart.so.12", "libnvjpeg.so.12"


class Absent(PackagedCase):
    def test_extra_with_half_of_its_wheels_was_not_chosen(self):
        self.nvidia("cuda-runtime", "libcudart.so.12", "12.4.127")
        requires = [f'nvidia-{name}-cu12; extra == "gpu"' for name in ("cuda-runtime", "cublas")]
        self.wheel("frame", "1", self.lib(f"{SITE}/frame/core.so"), requires=requires)

        self.assertEqual(self.ids(self.examine("env")), [])

    def test_many_share_one_finding_on_the_screen(self):
        self.wheel("frame", "1", self.lib(f"{SITE}/frame/{'long' * 20}.so", needs=NEEDED))

        text = self.run_(TOOL, "doctor", "env").stdout

        self.assertEqual(text.count("[library-missing]"), 1)
        for name in NEEDED:
            self.assertIn(name, text)

    def test_beside_the_machines_library_for_another_major(self):
        """The preload would not repair that load, so the loader itself must find the wheels."""
        self.lib("system/libcudnn.so.9", needs=[self.lib("system/libcudart.so.13")])
        self.cache("system")
        module = self.lib(f"{SITE}/frame/core.so", needs=[*NEEDED[:2], "libcudnn.so.9"])
        self.wheel("frame", "1", module)

        install, export = self.examine("env")["fix"].splitlines()

        self.assertRegex(install, "^uv pip install .*cublas.*cufft")
        self.assertRegex(export, "^export LD_LIBRARY_PATH=.*nvidia/cufft/lib:.*nvidia/cublas/lib")
