"""On random layouts, the model must pick the file that the real loader picks."""

import os
import random
import shutil

import machine
from harness import IsolatedCase

NAME = "libtarget.so.1"
SUBDIRS = ["", "", "", "", "tls", "x86_64", "haswell", "tls/x86_64", "glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v4"]
ROUNDS = int(os.environ.get("TEST_ROUNDS", 150))


class Model(IsolatedCase):
    def random_path(self, dice, base):
        forms = ["{base}/d{n}", "{base}/d{n}/", "$ORIGIN/../d{n}", "${{ORIGIN}}/../d{n}", "d{n}", "{base}/none",
                 "{base}/$LIB", "{base}/$PLATFORM", "{base}/link{n}", "$ORIGIN", ""]
        return ":".join(dice.choice(forms).format(base=base, n=dice.randrange(5)) for _ in range(dice.randint(1, 3))) or "."

    def random_links(self, dice, base):
        kind = dice.choice(["rpath", "rpath", "runpath", None])
        return {kind: self.random_path(dice, base)} if kind else {}

    def scatter(self, dice, base, sound, foreign):
        for n in range(5):
            self.link(base / f"link{n}", f"d{n}")
        for directory in [f"d{n}" for n in range(5)] + [".", "bin", "lib/x86_64-linux-gnu", "lib64", "haswell"]:
            for _ in range(dice.choice([0, 0, 1, 2])):
                path = self.at(base / directory / dice.choice(SUBDIRS) / NAME)
                kind = dice.choices(["sound", "foreign", "loop", "dangling", "text"], [12, 3, 1, 1, 0.5])[0]
                if os.path.lexists(path):
                    continue
                if kind in ("loop", "dangling"):
                    path.symlink_to(NAME if kind == "loop" else "gone")
                elif kind == "text":
                    path.write_text("not a library\n" * 10)
                else:
                    shutil.copy(sound if kind == "sound" else foreign, path)

    def check(self, seed, sound, foreign):
        dice = random.Random(seed)
        base = self.root / str(seed)
        self.scatter(dice, base, sound, foreign)
        flags = ["-Wl,-z,nodefaultlib"] if dice.random() < 0.1 else []
        caller = self.lib(base / "mid/caller.so", str(base / "mid/caller.so"), flags=flags, **self.random_links(dice, base))
        parent = self.lib(base / "top/parent.so", str(base / "top/parent.so"), needs=[caller], bare=True, **self.random_links(dice, base))
        host = self.host(base / "bin/host", needs=dice.choice([[], [parent]]), **self.random_links(dice, base))
        env = {"LD_LIBRARY_PATH": self.random_path(dice, base)} if dice.random() < 0.5 else {}
        if machine.isolated():
            self.cache(*(base / f"d{n}" for n in dice.sample(range(5), dice.randint(0, 2))))
        script = dice.choice([["open", NAME], ["open", parent, "ask", NAME], ["open", caller, "ask", NAME]])
        self.root, top = base, self.root
        actual = self.plain(host, *script, **env).stdout.splitlines()[-1]
        predicted = [event for event in self.events(host, *script, level="libs", **env) if event["name"] == NAME][-1]
        self.root = top
        if " => " in actual:
            self.assertEqual(os.path.realpath(base / (predicted["path"] or "nothing")), actual.split(" => ")[1])
        elif "invalid ELF header" in actual:
            self.assertEqual(predicted.get("fault"), "unloadable")
        else:
            self.assertEqual(predicted["action"], "missing", actual)
        return predicted.get("via", "nothing").split()[0]

    def test_model_matches_loader(self):
        sound, foreign = self.lib(f"sound/{NAME}"), self.foreign(f"foreign/{NAME}")
        ways = set()
        for seed in range(ROUNDS):
            with self.subTest(seed=seed):
                ways.add(self.check(seed, sound, foreign))
        self.assertLessEqual({"RPATH", "RUNPATH", "LD_LIBRARY_PATH", "nothing"}, ways)

    def test_default_directories(self):
        self.need_namespace()
        self.addCleanup(machine.set_cache)
        machine.write_cache(b"")
        event = self.events(self.host(), "open", "libanl.so.1", level="libs")[0]
        self.assertIn("default directory", event["via"])
        self.assertIn(os.path.realpath(event["path"]), self.plain(self.host(), "open", "libanl.so.1").stdout)

    def test_options_of_the_loader(self):
        self.lib("cached/libcublas.so.12")
        self.cache("cached")
        host, beside = self.host(), self.lib("app/lib/libcublas.so.12")
        loader = next(line.split()[0] for line in self.ok("ldd", host).stdout.splitlines() if "ld-linux" in line)
        self.assertIn("cached", self.preloaded(loader, host, "open", beside.name).stdout)
        self.assertIn(str(beside), self.preloaded(loader, "--inhibit-cache", host, "open", beside.name).stdout)
        done = self.preloaded(loader, "--inhibit-cache", "--library-path", self.root / "cached", host, "open", beside.name)
        self.assertIn("cached", done.stdout)
