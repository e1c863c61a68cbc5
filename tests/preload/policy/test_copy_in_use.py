"""Of two copies that could serve, the one that the process's other libraries use; or neither."""

from harness import returns
from packaged import ReportCase

RUNTIME = "libcudart.so.12"


class CopyInUse(ReportCase):
    def hashed(self, digits, value):
        return self.lib(f"lib/libcudart-{digits}.so.12", source=returns(value=value))

    def runtimes(self, *needs):
        plugin = self.lib("lib/plugin.so", needs=needs, runpath="$ORIGIN")
        command = self.host(), "open", plugin, "list", "libcudart"
        self.assertIn("!!", self.plain(*command).stdout)
        self.done = self.preloaded(*command)
        return [line.split()[1] for line in self.done.stdout.splitlines() if "loaded" in line]

    def test_before_or_after_its_user_in_the_same_load(self):
        self.hashed("1a2b3c4d", 1)
        used = self.hashed("9f8e7d6c", 2)
        torch = self.lib("lib/libtorch.so", needs=[used], runpath="$ORIGIN")
        for needs in (torch, RUNTIME), (RUNTIME, torch):
            self.assertEqual(self.runtimes(*needs), [str(used)])
            report = self.why(self.host(), "open", self.at("lib/plugin.so"))
            self.assertEqual(self.only(report, "library-missing")["repair"], str(used))

    def test_it_beats_a_copy_with_the_very_name(self):
        self.lib(f"app/lib/{RUNTIME}")
        for used in self.hashed("9f8e7d6c", 2), self.lib(f"own/{RUNTIME}", source=returns(value=3)):
            torch = self.lib("lib/libtorch.so", needs=[used], runpath=used.parent)
            self.assertEqual(self.runtimes(RUNTIME, torch), [str(used)])

    def test_two_builds_of_unknown_release_are_not_chosen_between(self):
        one, other = self.hashed("1a2b3c4d", 1), self.hashed("9f8e7d6c", 2)

        self.assertEqual(self.runtimes(RUNTIME), [])
        self.assertRegex(self.done.stderr, f"{one.name}.*{other.name}")

        other.write_bytes(one.read_bytes())
        self.assertEqual(len(self.runtimes(RUNTIME)), 1)
