"""An LD_AUDIT module may supply a library. That is no fault; what it lacks still is."""

from harness import FIXTURES, TOOL, IsolatedCase, forwards, must, returns

RUNTIME = "libcudart.so.12"


class Auditors(IsolatedCase):
    def setUp(self):
        super().setUp()
        self.real = self.lib("pkg/real.so", RUNTIME, source=returns(value=1))
        self.lib(f"other/{RUNTIME}", source=returns(value=2))
        self.auditor = self.at("auditor.so")
        flags = f'-DNAME="{RUNTIME}"', '-DTARGET="$ORIGIN/real.so"'
        must("cc", "-shared", "-fPIC", *flags, FIXTURES / "auditor.c", "-o", self.auditor)
        self.env["CUDARESOLVE_PATH"] = self.root / "other"

    def assert_left_alone(self, *command, **env):
        plain = self.plain(*command, **env)
        self.assertRegex(plain.stdout, "= 1|real.so")
        for done in self.preloaded(*command, **env), self.started("env", *command, **env):
            self.assertEqual((done.stdout, done.stderr), (plain.stdout, ""))

    def test_dependency_name_and_program(self):
        plugin = self.lib("pkg/plugin.so", needs=[self.real], source=forwards("own", "value"))
        for command in (
            (self.host(), "open", plugin, "sym", "own"),
            (self.host(), "open", self.lib("pkg/asker.so"), "ask", RUNTIME),
            (self.host("pkg/app", needs=[self.real]), "default", "value"),
        ):
            self.assert_left_alone(*command, LD_AUDIT=self.auditor)

    def test_module_that_the_program_names(self):
        host = self.host(flags=[f"-Wl,--audit,{self.auditor}"])

        self.assert_left_alone(host, "open", self.lib("pkg/asker.so"), "ask", RUNTIME)

    def test_copy_that_would_be_wrong_without_it(self):
        self.lib(f"stubs/{RUNTIME}")
        self.search_path("stubs")

        self.assert_left_alone(self.host("pkg/app"), "open", RUNTIME, LD_AUDIT=self.auditor)

    def test_other_faults_are_still_repaired(self):
        blas = self.lib("other/libcublas.so.12")
        self.lib("stubs/libnvrtc.so.12")
        nvrtc = self.lib("other/libnvrtc.so.12")
        plugin = self.lib("pkg/plugin.so", needs=[self.real, blas, nvrtc])
        self.search_path("stubs")
        command = self.host(), "open", plugin, "list", ".so"
        self.assertIn("!!", self.plain(*command, LD_AUDIT=self.auditor).stdout)

        shown = self.ok(TOOL, "run", *command, env={"LD_AUDIT": self.auditor}).stdout

        for path in self.real, blas, nvrtc:
            self.assertIn(f"loaded {path}\n", shown)
        self.assertNotIn(f"other/{RUNTIME}", shown)
