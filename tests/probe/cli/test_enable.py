"""cudaresolve enable and disable."""

import shutil

from harness import BUILD, FIXTURES, TOOL
from packaged import SITE, PackagedCase

RUNTIME = "libcudart.so.12"
SHOW = "import os, sys; print(sys.orig_argv, sorted(os.environ.items()), sys.flags, input())"


class Enable(PackagedCase):
    def setUp(self):
        super().setUp()
        self.nvidia("cuda-runtime", RUNTIME, "12.4.127")

    def works(self, *options, **env):
        python, *rest = self.opens(RUNTIME)
        return self.run_(python, *options, *rest, env=env).returncode == 0

    def test_enable_then_disable(self):
        before = sorted(self.prefix.rglob("*"))
        self.assertFalse(self.works())

        self.ok(TOOL, "enable", env={"VIRTUAL_ENV": self.prefix})
        self.assertTrue(self.works() and self.works("-I") and self.works(LD_PRELOAD="libm.so.6"))
        self.assertFalse(self.works(CUDARESOLVE_MODE="off"))
        self.ok(TOOL, "disable", self.prefix)

        self.assertFalse(self.works())
        self.assertEqual(sorted(self.prefix.rglob("*")), before)

    def test_interpreter_sees_no_difference(self):
        def shown():
            command = self.python, "-B", "-c", SHOW, "", "a b"
            settings = {}, {"LD_PRELOAD": "libm.so.6"}, {"LD_PRELOAD": ""}
            runs = [self.ok(*command, input="typed\n", env=env) for env in settings]
            runs.append(self.ok(self.python, input="print(1)"))
            return [(done.stdout, done.stderr) for done in runs]

        before = shown()
        self.ok(TOOL, "enable", self.prefix)

        self.assertEqual(shown(), before)

    def test_script_keeps_its_process_name(self):
        self.ok(TOOL, "enable", self.python)
        script = self.write(
            "server", f"#!{self.python}\nprint(open('/proc/self/comm').read())", 0o755
        )

        self.assertEqual(self.ok(script).stdout.strip(), "server")
        self.assertTrue(self.works())

    def test_file_of_the_first_format(self):
        text = (FIXTURES / "enable-v1.pth").read_text().replace("PREFIX", str(BUILD))
        self.write(f"{SITE}/00_cudaresolve.pth", text)
        code = "print(open('/proc/self/comm').read())"
        script = self.write("server", f"#!{self.python}\n{code}", 0o755)

        self.assertTrue(self.works())
        self.assertEqual(self.ok(script).stdout.strip(), "server")

    def test_proc_environ_is_as_it_was(self):
        self.ok(TOOL, "enable", self.prefix)
        code = "print(open('/proc/self/environ').read().rstrip(chr(0)))"
        for entries in ["A=1"], ["A=1", "LD_PRELOAD=libm.so.6", "CUDA_VISIBLE_DEVICES=3"]:
            shown = self.ok("env", "-i", *entries, self.python, "-c", code).stdout
            self.assertEqual(shown[:-1].split("\0"), entries)

    def test_timers(self):
        source = """#include <signal.h>
            #include <sys/time.h>
            static void tick(int number) {}
            __attribute__((constructor)) static void up(void) {
                signal(SIGALRM, tick);
                setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, 0);
            }"""
        self.ok(TOOL, "enable", self.prefix)
        code = "import os, signal, sys; signal.alarm(99); os.execv(sys.argv[1], sys.argv[1:])"
        left = "import signal; print(signal.alarm(0) > 90)"

        self.assertTrue(self.works(LD_PRELOAD=self.lib("profiler.so", source=source)))
        done = self.ok(self.python, "-Sc", code, self.python, "-c", left)
        self.assertEqual(done.stdout, "True\n")

    def test_running_program_is_not_started_again(self):
        self.ok(TOOL, "enable", self.prefix)

        done = self.ok(self.python, "-uS", "-c", "print('once'); import site; site.main()")

        self.assertEqual(done.stdout, "once\n")

    def test_library_that_is_gone_or_damaged(self):
        for part in "bin", "lib":
            shutil.copytree(BUILD / part, self.root / "caf\u00e9's" / part)
        self.ok(self.root / "caf\u00e9's/bin/cudaresolve", "enable", self.prefix)
        self.assertTrue(self.works())

        library = self.write("caf\u00e9's/lib/libcudaresolve.so", "damaged")
        self.assertEqual(self.ok(self.python, "-c", "print(1)").stdout, "1\n")
        library.unlink()

        self.assertEqual(self.ok(self.python, "-c", "").stderr, "")

    def test_installation_whose_path_has_a_space(self):
        for part in "bin", "lib":
            shutil.copytree(BUILD / part, self.root / "my tools" / part)
        self.ok(self.root / "my tools/bin/cudaresolve", "enable", self.prefix)

        self.assertTrue(self.works(XDG_RUNTIME_DIR=self.root))

    def test_what_is_no_environment(self):
        for arguments, cause in ([], "name one environment"), (["/usr"], "is not a venv"):
            done = self.run_(TOOL, "enable", *arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(cause, done.stderr)
