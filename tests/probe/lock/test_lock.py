"""cudaresolve lock, run --lock and lock --check."""

import shutil
import sys

from harness import TOOL, holds, must, returns
from locked import LockCase


class Modules(LockCase):
    """A program with a library of its own and three from a site's modules, one of them opened."""

    def setUp(self):
        super().setUp()
        self.deep = self.lib("site/b/libdeep.so")
        self.linked = self.lib("site/a/liblinked.so", needs=[self.deep])
        self.plugin = self.lib("site/b/libplugin.so", source=returns(value=1))
        own = self.lib("app/lib/libown.so")
        self.app = self.host(needs=[self.linked, own], runpath="$ORIGIN/../lib")
        self.command = self.app, "open", "libplugin.so", "list", self.root
        self.search_path("site/first", "site/a", "site/b")
        self.text = self.lock(*self.command)
        self.files = self.loaded(self.plain(*self.command))

    def test_record(self):
        self.assertEqual(len(self.files), 4)
        for line in (
            f"program ./bin/host ./app {self.app.stat().st_size} ",
            "needed ./bin/host libown.so search ./lib/libown.so ",
            f"needed {self.linked} libdeep.so search {self.deep} {self.deep.stat().st_size} ",
            f"opened ./bin/host libplugin.so search {self.plugin} ",
            "needed ./bin/host libc.so.6 search /",
        ):
            self.assertIn(line, self.text)
        self.assertEqual(self.lock(*self.command), self.text)

    def test_no_search_is_needed(self):
        del self.env["LD_LIBRARY_PATH"]
        self.assertNotEqual(self.plain(*self.command).returncode, 0)

        for before in [], ["env"], ["sh", "-c", 'cd /; "$@"', "sh"], ["env", "-i"]:
            done = self.locked(*before, *self.command)
            self.assertEqual((self.loaded(done), done.stderr), (self.files, ""))
        self.assertCountEqual(
            self.drift(), [("not-found", f"lib{n}.so") for n in ("deep", "linked", "plugin")]
        )

    def test_copy_that_now_comes_first(self):
        for file in self.deep, self.plugin:
            shutil.copy(file, self.at(f"site/first/{file.name}"))

        self.assertNotEqual(self.loaded(self.plain(*self.command)), self.files)
        self.assertEqual(self.loaded(self.locked(*self.command)), self.files)
        self.assertEqual(
            self.drift(), [("other-file", "libdeep.so"), ("other-file", "libplugin.so")]
        )
        self.assertIn(
            f"LD_LIBRARY_PATH entry {self.root}/site/first", self.differences[0]["reason"]
        )
        bare = self.preloaded(*self.command, CUDARESOLVE_LOCK="app.lock")
        self.assertIn("site/b/libplugin.so", self.loaded(bare))
        observed = self.locked("--mode=observe", *self.command)
        self.assertIn("site/first/libplugin.so", self.loaded(observed))

    def test_file_that_is_gone_or_changed(self):
        self.deep.rename(self.at("site/first/libdeep.so"))
        self.lib(self.plugin, source=returns(value=2))

        done = self.locked(*self.command)

        self.assertEqual(self.loaded(done), self.loaded(self.plain(*self.command)))
        self.assertRegex(
            done.stderr, r"\A.*libdeep.so: it is gone.*\n.*libplugin.so: it has changed.*\n\Z"
        )
        self.assertEqual(self.drift(), [("gone", "libdeep.so"), ("changed", "libplugin.so")])

    def test_strict(self):
        self.assertEqual(self.loaded(self.locked("--strict", *self.command)), self.files)
        self.lib(self.plugin, source=returns(value=2))
        self.assertNotIn("site/b/libplugin.so", self.loaded(self.locked("--strict", *self.command)))
        self.lib(self.deep, source=returns(value=2))

        for before in [], ["env"]:
            done = self.locked("--strict", *before, *self.command)
            self.assertEqual((done.returncode, done.stdout), (126, ""))
            self.assertIn("libdeep.so: it has changed", done.stderr)

    def test_what_is_not_in_the_lock(self):
        self.lib("site/a/libother.so")
        self.assertIn(
            "site/a/libother.so",
            self.loaded(
                self.locked("--strict", self.app, "open", "libother.so", "list", self.root)
            ),
        )
        self.host(needs=[self.linked, "libother.so"], runpath="$ORIGIN/../lib")

        self.assertIn("site/a/libother.so", self.loaded(self.locked(*self.command)))
        self.assertEqual(self.drift(), [("new", "libother.so"), ("dropped", "libown.so")])

    def test_moved_copy(self):
        shutil.copytree(self.root / "app", self.root / "my copy/app")
        shutil.copy(self.at("app.lock"), self.root / "my copy")
        self.env["XDG_RUNTIME_DIR"] = self.root

        for lock in "app.lock", "my copy/app.lock":
            done = self.locked("--strict", "my copy/app/bin/host", *self.command[1:], lock=lock)
            self.assertIn("my copy/app/lib/libown.so", self.loaded(done))
        shutil.rmtree(self.root / "app")
        self.assertEqual(self.drift("my copy/app.lock"), [])
        self.assertEqual(self.drift(), [("gone", "host")])

    def test_failed_command_keeps_the_good_lock(self):
        for script, status in ("exit 3", 3), ("kill -9 $$", 137):
            done = self.run_(TOOL, "lock", "-o", "app.lock", "sh", "-c", script)
            self.assertEqual(
                (done.returncode, self.at("app.lock").read_text()), (status, self.text)
            )

    def test_script_that_sets_the_search_path(self):
        path = self.env.pop("LD_LIBRARY_PATH")
        script = self.write("app/start", f'#!/bin/sh\nLD_LIBRARY_PATH={path} exec "$@"\n', 0o755)
        self.assertNotIn("run-time", self.lock(script, *self.command))

        shutil.copy(self.deep, self.at("site/first/libdeep.so"))

        self.assertEqual(self.drift(), [("other-file", "libdeep.so")])
        self.assertEqual(self.loaded(self.locked(script, *self.command)), self.files)

    def test_preload_wins_and_is_drift(self):
        mock = self.lib("mock/libdeep.so")

        self.assertIn("mock/libdeep.so", self.loaded(self.locked(*self.command, LD_PRELOAD=mock)))
        self.assertEqual(self.drift(LD_PRELOAD=mock), [("other-file", "libdeep.so")])
        self.assertNotIn("mock", self.lock(*self.command, LD_PRELOAD=mock))


class Kinds(LockCase):
    def test_repair(self):
        right = self.lib("cuda/lib64/libcublas.so.12")
        command = self.host(source=holds(right.name)), "open", right.name, "list", self.root

        self.assertIn(
            f"libcublas.so.12 repair {right}", self.lock(*command, CUDA_HOME=self.root / "cuda")
        )

        self.assertEqual(self.loaded(self.preloaded(*command)), [])
        self.assertEqual(self.loaded(self.locked(*command)), ["cuda/lib64/libcublas.so.12"])
        self.assertEqual(self.drift(), [("not-found", right.name)])

    def test_driver_and_builds_for_one_cpu_belong_to_the_node(self):
        old, new = self.driver("old", "570.1.2"), self.driver("new", "580.1.2")
        self.lib("old/glibc-hwcaps/x86-64-v2/libfast.so")
        self.lib("old/libfast.so")
        self.lib("new/libfast.so")
        command = self.host(needs=[old]), "open", "libfast.so", "list", self.root
        text = self.lock(*command, LD_LIBRARY_PATH=old.parent)
        self.assertIn("libcuda.so.1 node\n", text)
        if "libfast.so node" not in text:
            self.skipTest("this machine's loader takes no x86-64-v2 directory")

        done = self.locked("--strict", *command, LD_LIBRARY_PATH=new.parent)

        self.assertEqual(self.loaded(done), ["new/libcuda.so.580.1.2", "new/libfast.so"])
        self.assertEqual(self.drift(LD_LIBRARY_PATH=new.parent), [])

    def test_file_opened_by_path(self):
        plugin = self.lib("app/my plug\\ins/caf\u00e9\n.so", soname="", source=returns(value=1))
        command = self.host(), "open", "app/bin/../my plug\\ins/caf\u00e9\n.so"
        self.assertIn(r" path ./my\x20plug\x5cins/caf\xc3\xa9\x0a.so ", self.lock(*command))
        self.assertEqual(self.locked(*command).stderr, "")

        self.lib(plugin, soname="", source=returns(value=2))

        self.assertIn("it has changed", self.locked(*command).stderr)
        self.assertEqual(self.drift(), [("changed", plugin.name)])

    def test_library_without_a_soname(self):
        self.lib("site/libbare.so", soname="")
        command = self.host(needs=["libbare.so"]), "open", "libbare.so", "list", self.root
        self.lock(*command, LD_LIBRARY_PATH=self.root / "site")

        self.assertEqual(self.loaded(self.locked(*command)), ["site/libbare.so"])

    def test_no_alias_where_the_search_would_do(self):
        """An alias would put the first library's symbols and constructor behind the second's."""
        tell = "#include <stdio.h>\n"
        tell += '__attribute__((constructor)) static void up(void) {{ puts("{}"); }}'
        first = self.lib("own/libfirst.so", soname="", source=tell.format(1))
        second = self.lib("own/libsecond.so", source=tell.format(2))
        needs = first.name, second
        middle = self.lib("own/libmiddle.so", needs=needs)
        plugin = self.lib("own/libplugin.so", needs=[middle], rpath="$ORIGIN")
        for command in (
            [self.host("linked", needs=needs, runpath=first.parent)],
            [self.host("inherits", needs=[plugin], runpath=first.parent)],
            [self.host("opens"), "open", plugin],
        ):
            self.lock(*command)
            self.assertEqual(self.locked(*command).stdout, self.plain(*command).stdout)

    def test_lookup_that_failed(self):
        command = f"{self.host()} open libmaybe.so"
        self.search_path("site")
        self.lib("other/libmaybe.so")
        script = "sh", "-c", f"{command}; LD_LIBRARY_PATH={self.root}/other {command}"
        self.assertIn("libmaybe.so missing\n", self.lock(*script))
        self.assertEqual(self.locked(*script).stdout, self.plain(*script).stdout)

        self.lib("site/libmaybe.so")

        self.assertEqual(self.drift(), [("appeared", "libmaybe.so")])

    def test_project_of_a_system_program(self):
        self.lib("project/lib/libown.so")
        command = (
            "/usr/bin/perl",
            "-MDynaLoader",
            "-e",
            "DynaLoader::dl_load_file('libown.so') or die",
        )
        self.ok(TOOL, "lock", *command, cwd=self.root / "project", env={"LD_LIBRARY_PATH": "lib"})

        (self.root / "project").rename(self.root / "moved")

        self.assertEqual(
            self.locked("--strict", *command, lock="moved/cudaresolve.lock").returncode, 0
        )

    def test_one_byte_of_a_large_file_shows_in_the_check(self):
        big = self.lib("site/libbig.so", source="char big[1 << 20] = {[1 << 19] = 77, 78, 79, 80};")
        self.search_path("site")
        self.lock(self.host(needs=[big]))

        big.write_bytes(big.read_bytes().replace(b"\0MNOP", b"\0MNOQ"))

        self.assertEqual(self.drift(), [("changed", "libbig.so")])

    def test_two_copies_of_one_name(self):
        app = self.host()
        for name in "a", "b":
            self.lib(f"{name}/libsame.so")
        command = f"{app} open libsame.so list {self.root}"
        script = f"for d in a b; do LD_LIBRARY_PATH={self.root}/$d {command}; done"
        self.lock("sh", "-c", script)

        self.assertEqual(
            self.loaded(self.locked("sh", "-c", script)), ["a/libsame.so", "b/libsame.so"]
        )

    def test_moved_venv(self):
        must(sys.executable, "-m", "venv", "--without-pip", self.root / "env")
        self.lib("env/lib/libinside.so")
        code = "import ctypes; ctypes.CDLL('libinside.so')"
        text = self.lock("env/bin/python", "-c", code, LD_LIBRARY_PATH=self.root / "env/lib")
        self.assertIn("libinside.so search ./lib/libinside.so", text)

        (self.root / "env").rename(self.root / "moved")

        done = self.locked("--strict", "moved/bin/python3", "-c", code)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_deployed_runfiles(self):
        builtins = self.lib("source/libnvrtc-builtins.so.12.4")
        nvrtc = self.lib("source/libnvrtc.so.12", source=holds(builtins.name))
        for place in "out/_solib_k8/x", "out/app.runfiles/_main/_solib_k8/x":
            self.link(f"{place}/{nvrtc.name}", nvrtc)
        self.link(f"out/app.runfiles/cuda/{builtins.name}", builtins)
        self.host(
            "out/app",
            needs=[nvrtc],
            runpath="$ORIGIN/_solib_k8/x:$ORIGIN/app.runfiles/_main/_solib_k8/x",
        )
        script = "open", nvrtc.name, "ask", builtins.name, "list", self.root
        self.assertNotIn(str(self.root), self.lock("out/app", *script, output="out/app.lock"))

        must("cp", "-rL", *self.root.glob("out/app*"), self.at("deployed/x").parent)
        for gone in "out", "source":
            shutil.rmtree(self.root / gone)

        done = self.locked("--strict", "deployed/app", *script, lock="deployed/app.lock")
        self.assertEqual((len(self.loaded(done)), done.stderr), (2, ""))
        self.assertEqual(self.drift("deployed/app.lock"), [])
