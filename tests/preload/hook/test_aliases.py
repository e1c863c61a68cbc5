"""A dependency whose right file has another SONAME than the one that is needed."""

import os

from faults import FaultCase
from harness import calls, forwards, returns

ASK = forwards("value", "answer")


class Aliases(FaultCase):
    def check(self, plugin, right):
        """Opened, or linked and started by `run`, the plugin gets `right`, and gets it once."""
        opened = self.host(), "open", plugin, "sym", "value", "list", self.root
        linked = self.host("linked", needs=[plugin], runpath=plugin.parent)
        self.assertIn("cannot open", self.plain(*opened).stdout)
        self.assertEqual(self.plain(linked).returncode, 127)
        for done in (
            self.preloaded(*opened),
            self.started(linked, "default", "value", "list", self.root),
        ):
            self.assertIn("value = 7 (ok)", done.stdout, done.stderr)
            self.assertEqual(done.stdout.count(f"loaded {right}\n"), 1)

    def plugin(self, name, **options):
        return self.lib("p/plugin.so", needs=[name], runpath="$ORIGIN", source=ASK, **options)

    def test_name_is_still_loaded_once_its_alias_has_gone(self):
        flags = ["-Wl,-z,nodelete"]
        right = self.lib("app/lib/libcudart.so.12", "", source=returns(answer=7), flags=flags)
        script = "open", self.plugin(right.name), "close", "", "flags", 6, "open", right.name
        corrected = self.plain(self.host(), *script, LD_LIBRARY_PATH=right.parent).stdout

        self.assertIn(f"{right.name} => {right}", corrected)
        self.assertEqual(self.preloaded(self.host(), *script).stdout, corrected)

    def test_development_name(self):
        right = self.lib("p/libnvrtc.so.11.2", source=returns(answer=7))
        self.check(self.plugin("libnvrtc.so"), right)

    def test_copy_with_a_hash_in_its_name(self):
        right = self.lib("p/libcudart-9f00ba12.so.12", source=returns(answer=7))
        self.check(self.plugin("libcudart.so.12"), right)

    def test_imports_with_versions(self):
        script = self.write("versions", "NVRTC_1 { global: answer; };")
        options = {"source": returns(answer=7), "flags": [f"-Wl,--version-script={script}"]}
        right = self.lib("p/libnvrtc.so.12", **options)
        self.check(self.plugin(self.lib("gone/libnvrtc.so", **options)), right)

    def test_driver_is_loaded_once(self):
        right = self.driver("system", "580.178.04", returns(answer=7))
        self.search_path("system")
        plugin = self.plugin("libcuda.so")
        self.check(plugin, right)
        for first, second in (plugin, "libcuda.so.1"), ("libcuda.so.1", plugin):
            done = self.preloaded(self.host(), "open", first, "open", second, "list", "libcuda")
            self.assertNotIn("!!", done.stdout)
            self.assertEqual(done.stdout.count("loaded "), 1, done.stdout)

    def test_alias_goes_with_its_user(self):
        self.lib("p/libnvrtc.so.12", source=returns(answer=7))
        cycle = "open", self.plugin("libnvrtc.so"), "sym", "value", "close", ""
        done = self.preloaded(self.host(), *cycle * 3, "list", "/proc/", "list", self.root)
        self.assertEqual(done.stdout.count("value = 7"), 3)
        self.assertNotIn("loaded", done.stdout)

    def test_noload_gives_the_file_and_not_its_alias(self):
        right = self.lib("p/libnvrtc.so.12", source=returns(answer=7))
        script = "open", self.plugin("libnvrtc.so"), "flags", os.RTLD_NOW | os.RTLD_NOLOAD
        self.assertTrue(
            self.gets(self.preloaded(self.host(), *script, "open", "libnvrtc.so"), right)
        )

    def test_two_aliases_at_a_time(self):
        self.lib("p/libnvrtc.so.12", source=returns(answer=7))
        self.lib("p/libcublas.so.12", source=returns(other=8))
        second = self.lib(
            "p/second.so",
            needs=["libcublas.so"],
            runpath="$ORIGIN",
            source=forwards("value", "other"),
        )
        script = "open", self.plugin("libnvrtc.so"), "open", second, "sym", "value"
        self.assertIn("cannot open", self.plain(self.host(), *script[2:4]).stdout)
        self.assertIn("value = 8 (ok)", self.preloaded(self.host(), *script).stdout)

    def test_file_that_lacks_an_import_is_no_answer(self):
        self.lib("p/libnvrtc.so.12")
        plugin = self.lib(
            "p/plugin.so", needs=["libnvrtc.so"], runpath="$ORIGIN", source=calls("nvrtcGetCUBIN")
        )
        self.assertIn("!!", self.preloaded(self.host(), "open", plugin).stdout)
