"""Random layered images, made by umoci and skopeo: the doctor's verdict is what happens when the
unpacked root is run."""

import json
import random
import shutil

import machine
from harness import TOOL, must, tool
from images import RUNTIME, ImageCase

SEEDS = range(40)
PLACES = "opt/a", "opt/b", "usr/local/cuda/lib64", "app/lib"
FORMS = (
    ("oci:{}:x", "oci"),
    ("oci-archive:{}", "oci.tar"),
    ("docker-archive:{}:test:latest", "saved.tar"),
    ("oci:{}:x", "zstd", "--dest-compress-format=zstd", "--dest-compress"),
)


class RandomImages(ImageCase):
    def layer(self, change):
        shutil.rmtree(self.root / "bundle", ignore_errors=True)
        self.ok(tool("umoci"), "unpack", "--rootless", "--image", "work:x", "bundle")
        change(self.root / "bundle/rootfs")
        self.ok("umoci", "repack", "--image", "work:x", "bundle")

    def put(self, root, name, file):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / name)

    def first(self, root, rng):
        for name, file in self.base.items():
            if not isinstance(file, str):
                self.put(root, name, file)
        runpath = rng.choice([None, "/opt/a", "$ORIGIN/lib", "/opt/b:/opt/a"])
        self.put(root, "app/solve", self.app(runpath=runpath))
        for place in rng.sample(PLACES, 2):
            self.put(root, f"{place}/{RUNTIME}", self.runtime)

    def change(self, root, rng):
        """No step follows a link, as the test's own root is this machine's."""
        place, other = rng.sample(PLACES, 2)
        path = root / place
        step = rng.choice(["add", "add", "remove", "empty", "link", "file link", "cache"])
        if step == "cache":
            (root / "etc").mkdir(exist_ok=True)
            (root / "etc/ld.so.conf").write_text(f"/{place}\n")
            must("unshare", "-r", machine.LDCONFIG, "-X", "-r", root)
            return
        if path.is_symlink():
            path.unlink()
        elif step != "add":
            shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if step == "link":
            path.symlink_to(rng.choice(["/", "../" * 5]) + other)
        elif step != "remove":
            path.mkdir(exist_ok=True)
            (path / RUNTIME).unlink(missing_ok=True)
        if step == "add":
            shutil.copy(self.runtime, path)
        elif step == "file link":
            (path / RUNTIME).symlink_to(f"/{other}/{RUNTIME}")

    def check(self, seed):
        rng = random.Random(seed)
        shutil.rmtree(self.root / "work", ignore_errors=True)
        self.ok(tool("umoci"), "init", "--layout", "work")
        self.ok("umoci", "new", "--image", "work:x")
        self.layer(lambda root: self.first(root, rng))
        for _ in range(rng.randint(1, 4)):
            self.layer(lambda root: self.change(root, rng))
        search = ":".join(f"/{place}" for place in rng.sample(PLACES, rng.randint(0, 1)))
        settings = "--config.entrypoint=/app/solve", f"--config.env=LD_LIBRARY_PATH={search}"
        self.ok("umoci", "config", "--image", "work:x", *settings)
        target, name, *options = rng.choice(FORMS)
        image = f"{seed}-{name}"
        copy = tool("skopeo"), "--insecure-policy", "--tmpdir=.", "copy", *options
        self.ok(*copy, "oci:work:x", target.format(image))
        self.layer(lambda root: None)

        start = tool("bwrap"), "--bind", "bundle/rootfs", "/", "--dev-bind", "/proc", "/proc"
        done = self.run_(*start, "--setenv", "LD_LIBRARY_PATH", search, "/app/solve")
        report = json.loads(self.run_(TOOL, "doctor", "--json", image).stdout)

        self.assertTrue(not done.returncode or RUNTIME in done.stderr, done.stderr)
        verdict = "faulty" if done.returncode else "sound"
        self.assertEqual(report["verdict"], verdict, f"seed {seed}: {report['findings']}")
        return verdict

    def test_verdict_is_what_happens(self):
        verdicts = [self.check(seed) for seed in SEEDS]

        self.assertGreater(min(verdicts.count("sound"), verdicts.count("faulty")), len(SEEDS) / 5)

    def test_command_that_looks_inside_a_real_sandbox(self):
        root = self.at("root/x").parent
        self.first(root, random.Random(0))
        shutil.rmtree(root / "app")
        self.put(root, "app/solve", self.app(runpath="/nowhere"))
        self.put(root, f"usr/local/cuda/lib64/{RUNTIME}", self.runtime)
        start = tool("bwrap"), "--bind", root, "/", "--dev-bind", "/proc", "/proc", "--dev", "/dev"
        inside = self.why(*start, "/app/solve")["command"]["inside"]

        done = self.run_("env", "-u", "TMPDIR", "sh", "-c", inside)

        self.assertIn(f"the right copy is /usr/local/cuda/lib64/{RUNTIME}", done.stderr)
