"""Archives and the layers of images: each format, and data that is damaged or means harm."""

import bz2
import gzip
import json
import lzma
import resource
import signal
import subprocess
import time

from harness import TOOL, tool
from images import RUNTIME, HardLink, ImageCase, Link, layout, saved, tar_of

LIBRARY = f"opt/cuda/lib/{RUNTIME}"
FAILURE = (
    f"./app: error while loading shared libraries: {RUNTIME}: cannot open shared object file\n"
)


def zstd(data):
    return subprocess.run([tool("zstd"), "-c"], input=data, capture_output=True).stdout


class UnpackCase(ImageCase):
    def setUp(self):
        super().setUp()
        self.base["app/solve"] = self.app(runpath="/opt/cuda/lib")

    def verdict(self, *layers):
        return self.examine(self.image(*layers))["verdict"]

    def piped(self, data):
        done = subprocess.run(
            [TOOL, "doctor", "--json", "-"], input=data, capture_output=True, env=self.env
        )
        return json.loads(done.stdout)


class Formats(UnpackCase):
    def test_each_form_of_an_image(self):
        for layer, verdict in ({LIBRARY: self.runtime}, "sound"), ({}, "faulty"):
            parts = [self.base, layer], self.config()
            old, new = tar_of(saved(*parts)), tar_of(layout(*parts))
            for data in old, new, gzip.compress(old), tar_of(layout(*parts, pack=zstd)):
                self.assertEqual(self.examine(self.write("image", data))["verdict"], verdict)
                self.assertEqual(self.piped(data)["verdict"], verdict)
            for name, data in layout(*parts).items():
                self.write(f"{verdict}/{name}", data)
            self.assertEqual(self.examine(verdict)["verdict"], verdict)

    def test_layer_that_is_a_link_to_another(self):
        files = saved([self.base, {LIBRARY: self.runtime}, {}], self.config())
        files[f"{2:064x}/layer.tar"] = Link(f"../{1:064x}/layer.tar")

        self.assertEqual(self.examine(self.write("image", tar_of(files)))["verdict"], "sound")

    def test_exported_root_and_a_path_in_an_image(self):
        self.only(self.examine(self.write("root.tar", tar_of(self.base))), "library-missing")
        image = self.image({"tools/check": self.host()})

        self.assertEqual(self.examine("--root", image, "/tools/check")["verdict"], "sound")

    def test_second_image_is_named_as_unread(self):
        files = saved([self.base, {LIBRARY: self.runtime}], self.config())
        files["manifest.json"] = json.dumps(json.loads(files["manifest.json"]) * 2)

        report = self.examine(self.write("image", tar_of(files)))

        self.assertIn("1 other image", report["unseen"][0])

    def test_compressed_logs(self):
        for pack in gzip.compress, lzma.compress, bz2.compress, zstd:
            data = pack(FAILURE.encode())
            for report in self.examine(self.write("jobs/log.z", data)), self.piped(data):
                self.assertIn(RUNTIME, self.only(report, "library-missing")["message"])
        self.only(self.examine("jobs"), "library-missing")

    def test_what_must_first_be_turned_into_one_of_those(self):
        sif = self.write("a b.sif", b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0", 0o755)

        self.assertIn("apptainer build --sandbox root 'a b.sif'", self.refusal(sif.name))
        self.assertIn("unsquashfs -d root a.sqsh", self.refusal(self.write("a.sqsh", "hsqs").name))
        self.assertIn("docker save vllm/vllm:v1 | cudaresolve", self.refusal("vllm/vllm:v1"))

    def test_archive_beside_a_file_of_this_machine(self):
        self.assertIn("a command of their own", self.refusal(self.image(), self.host()))


class Layers(UnpackCase):
    def test_whiteouts(self):
        whole = {LIBRARY: self.runtime}
        for name in f"opt/cuda/lib/.wh.{RUNTIME}", "opt/.wh.cuda", "opt/cuda/.wh..wh..opq":
            self.assertEqual(self.verdict(whole, {name: ""}), "faulty", name)
            self.assertEqual(self.verdict(whole, {name: ""}, whole), "sound", name)

    def test_whiteout_spares_its_own_layer(self):
        old = {"opt/cuda/lib/old": ""}
        for name in "opt/.wh..wh..opq", "opt/cuda/lib/.wh..wh..opq":
            self.assertEqual(self.verdict(old, {LIBRARY: self.runtime, name: ""}), "sound")
            self.assertEqual(self.verdict(old, {name: "", LIBRARY: self.runtime}), "sound")

    def test_files_are_written_through_the_images_links(self):
        for target in "/opt/cuda-12", "cuda-12", "../../../opt/cuda-12":
            link = {"opt/cuda": Link(target)}
            self.assertEqual(self.verdict(link, {LIBRARY: self.runtime}), "sound", target)

    def test_one_kind_of_file_in_place_of_another(self):
        whole = {LIBRARY: self.runtime}

        self.assertEqual(self.verdict(whole, {"opt/cuda": "text"}), "faulty")
        self.assertEqual(self.verdict({"opt/cuda": "text"}, {"opt/cuda": None, **whole}), "sound")
        self.assertEqual(self.verdict({"a": self.runtime, LIBRARY: HardLink("a")}), "sound")


class Harm(UnpackCase):
    def test_nothing_leads_out_of_the_root(self):
        outside = self.write("outside/kept", "text").parent
        ways_out = {
            "absolute": Link(outside),
            "absolute/new": "",
            "relative": Link("../../../outside"),
            "relative/kept": "",
            "relative/.wh.kept": "",
            "absolute/.wh..wh..opq": "",
            "../../../outside/dots": "",
            f"{outside}/named": "",
            "file": Link(outside / "kept"),
            "./file": "other",
            ".wh...": "",
        }
        self.lib(f"outside/lib/{RUNTIME}")

        self.assertEqual(self.verdict(ways_out, {"opt/cuda": Link(outside)}), "faulty")
        hard = {"hard": HardLink("../../../outside/kept")}
        self.assertIn("hard in it cannot be unpacked", self.refusal(self.image(hard)))

        self.assertEqual(sorted(path.name for path in outside.iterdir()), ["kept", "lib"])
        self.assertEqual((outside / "kept").read_text(), "text")

    def test_layer_outside_its_layout(self):
        self.write("secret.tar", tar_of(self.base))
        self.write("saved/repositories", "{}")
        self.write("saved/config.json", json.dumps(self.config()))
        manifest = [{"Config": "config.json", "Layers": ["../secret.tar"]}]
        self.write("saved/manifest.json", json.dumps(manifest))

        self.assertIn("../secret.tar is missing", self.refusal("saved"))

    def test_damaged_or_cut_off(self):
        parts = [self.base], self.config()
        log = gzip.compress(FAILURE.encode() * 9999)
        for data in tar_of(saved(*parts)), tar_of(layout(*parts)), tar_of(self.base):
            for packed in data, gzip.compress(data):
                cut = self.write("cut", packed[: len(packed) // 2 + 1])
                self.assertIn("damaged or cut off", self.refusal(cut))
        self.assertIn("damaged or cut off", self.refusal(self.write("cut", log[:-99])))
        self.write("late", gzip.compress(FAILURE.encode() * 99999)[:-99])
        piped = self.run_("sh", "-c", 'cat late | "$0" doctor -', TOOL)
        self.assertIn("standard input: it is damaged or cut off", piped.stderr)
        whole = tar_of({"a": "text"})
        self.assertIn("the tar has no end", self.refusal(self.write("cut", whole[:1024])))

        def spoilt(data):
            packed = bytearray(gzip.compress(data))
            packed[-6] ^= 1
            return bytes(packed)

        for data in spoilt(whole), tar_of(layout(*parts, pack=spoilt)):
            self.assertIn("incorrect data check", self.refusal(self.write("cut", data)))
        files = {**saved(*parts), "config.json": "{"}
        self.assertIn("config.json is not JSON", self.refusal(self.write("cut", tar_of(files))))

    def test_no_room(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        self.assertIn("set TMPDIR", self.refusal(self.image(), preexec_fn=limit))

    def test_past_the_limit(self):
        zeros = zstd(bytes(1 << 24))

        self.assertIn("past the limit", self.refusal(self.write("a", zstd(b"x\n") + zeros * 80)))

    def test_scratch_files_are_private_and_go_on_a_signal(self):
        data = tar_of({"a": "text", "b": bytes(1 << 21)})

        def heed_interrupts():
            """A job in the background starts with them ignored."""
            signal.signal(signal.SIGINT, signal.SIG_DFL)

        options = {"stdin": subprocess.PIPE, "env": self.env, "preexec_fn": heed_interrupts}
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGKILL:
            with subprocess.Popen([TOOL, "doctor", "-"], **options) as run:
                run.stdin.write(data[: 1 << 20])
                run.stdin.flush()
                (scratch,) = self.env["TMPDIR"].iterdir()
                self.assertEqual(scratch.stat().st_mode & 0o777, 0o700)
                run.send_signal(number)
                self.assertEqual(run.wait(60), -number)
            for _ in range(500 * (number == signal.SIGKILL)):
                time.sleep(0.01 * scratch.exists())
            self.assertFalse(scratch.exists())
