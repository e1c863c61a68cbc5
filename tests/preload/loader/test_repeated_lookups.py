"""What one lookup has learned must not mislead a later one."""

import machine
from faults import FaultCase
from harness import must

# Each of the two handles must be closed before the library unloads.
UNLOAD = "close", "", "close", ""

INSTALL_AFTER_EACH_MISS = """
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

int count_hits(void)
{
    int hits = 0;
    for (int i = 0; i < 50; i++) {
        if (dlopen("libcublas.so.12", RTLD_NOW) || symlink(getenv("TARGET"), getenv("LINK")))
            return -1;
        void *handle = dlopen("libcublas.so.12", RTLD_NOW);
        hits += handle && dlclose(handle) == 0;
        unlink(getenv("LINK"));
    }
    return hits;
}
"""


class RepeatedLookups(FaultCase):
    def results(self, done):
        """The file that each lookup gave, or None."""
        return [line.partition(" => ")[2] or None for line in done.stdout.splitlines()]

    def test_plugin_is_repaired_once_its_dependency_is_no_longer_loaded(self):
        runtime = self.lib("app/lib/libcudart.so.12")
        plugin = self.lib("plugin.so", needs=[runtime])
        use = "open", runtime, "open", plugin, "open", plugin
        script = self.host(), *use, *UNLOAD, "open", runtime, *UNLOAD, "open", plugin

        plain, done = self.plain(*script), self.preloaded(*script)

        self.assertEqual(self.results(plain)[-1], None)
        self.assertEqual(self.results(done)[-1], str(plugin))

    def test_search_rule_applies_once_its_library_is_no_longer_loaded(self):
        right = self.lib("extra/libfoo.so.1")
        self.env["CUDARESOLVE_RULES"] = f"search {right.parent}"
        script = self.host(), "open", right, "open", right.name, *UNLOAD, "open", right.name

        plain, done = self.plain(*script), self.preloaded(*script)

        self.assertEqual(self.results(plain), [str(right), str(right), None])
        self.assertEqual(self.results(done), [str(right)] * 3)

    def test_library_that_is_installed_after_a_miss(self):
        staged = self.lib("staged/libcublas.so.12")
        right = self.at(f"app/lib/{staged.name}")
        lookup = "open", staged.name
        script = self.host(), *lookup, "system", f"cp {staged} {right}", *lookup

        done = self.preloaded(*script)
        right.unlink()
        plain = self.plain(*script)

        self.assertEqual(self.results(plain), [None, None])
        self.assertEqual(self.results(done), [None, str(right)])

    def test_library_that_is_installed_after_many_misses(self):
        staged = self.lib("staged/libcublas.so.12")
        self.link("app/lib64", "../elsewhere")
        lookup = "open", staged.name
        for directory in "app/lib", "elsewhere", "home/cuda/lib64":
            right = self.root / directory / staged.name
            install = "system", f"mkdir -p {right.parent}; cp {staged} {right}"
            script = self.host(), "system", "sleep 0.02", *lookup * 4, *install, *lookup

            done = self.preloaded(*script, CUDA_HOME=self.root / "home/cuda")
            right.unlink()
            right.parent.rmdir()

            self.assertEqual([bool(r) for r in self.results(done)], [False] * 4 + [True], directory)

    def test_library_that_comes_within_reach_after_many_misses(self):
        right = self.lib("sdk/libcublas.so.12")
        neighbour = self.lib("sdk/libcudart.so.12")
        script = self.host(), "system", "sleep 0.02", *("open", right.name) * 4

        done = self.preloaded(*script, "open", neighbour, "open", right.name)

        self.assertEqual(self.results(done), [None] * 4 + [str(neighbour), str(right)])

    def test_library_that_is_installed_within_one_tick_of_the_clock(self):
        """ramfs keeps coarse times, so two changes in quick succession get the same one."""
        self.need_namespace()
        link = self.at("app/lib/libcublas.so.12")
        machine.mount("-t", "ramfs", "none", link.parent)
        self.addCleanup(must, "umount", link.parent)
        plugin = self.lib("plugin.so", source=INSTALL_AFTER_EACH_MISS)
        script = self.host(), "open", plugin, "sym", "count_hits"
        self.env.update(TARGET=self.lib("staged/libcublas.so.12"), LINK=link)

        plain, done = self.plain(*script), self.preloaded(*script)

        self.assertIn("count_hits = 0 ", plain.stdout)
        self.assertIn("count_hits = 50 ", done.stdout)
