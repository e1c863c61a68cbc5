"""A repair is one load, with the result that a corrected search path gives."""

import json
import os
import signal

from faults import FaultCase
from harness import PRELOAD, calls, defines, forwards, returns, tool

RUNTIME = "libcudart.so.12"
LAZY = ["-Wl,-z,lazy"]


def at_load(statement):
    return f"__attribute__((constructor)) static void up(void) {{ {statement} }}\n"


class OneLoad(FaultCase):
    def setUp(self):
        super().setUp()
        self.env["CUDARESOLVE_PATH"] = self.root / "cuda"

    def as_corrected(self, host, *script, start=None):
        """Returns the output, which is that of a corrected path and not that of the broken one."""
        corrected = self.plain(host, *script, LD_LIBRARY_PATH=self.root / "cuda")
        self.assertNotEqual(self.plain(host, *script).stdout, corrected.stdout)
        done = (start or self.preloaded)(host, *script)
        self.assertEqual(done.stdout, corrected.stdout, done.stderr)
        self.assertEqual(done.returncode, corrected.returncode)
        return done.stdout

    def plugin(self, runtime_source=""):
        source = returns(hook=1) + forwards("work", "hook") + runtime_source
        runtime = self.lib(f"cuda/{RUNTIME}", source=source, flags=LAZY)
        source = returns(hook=2) + forwards("value", "work")
        return self.lib("plugin.so", needs=[runtime], source=source)

    def test_override_in_the_plugin_wins_however_it_is_bound(self):
        for flags in os.RTLD_NOW, os.RTLD_LAZY, os.RTLD_LAZY | os.RTLD_DEEPBIND:
            script = "flags", flags, "open", self.plugin(), "sym", "value"
            self.assertIn("value = 2", self.as_corrected(self.host(), *script))

    def test_linked_interposer_stays_ahead_under_run(self):
        runtime = self.lib(f"cuda/{RUNTIME}", source=returns(value=1))
        tracer = self.lib("own/libtracer.so", source=returns(value=2))
        host = self.host(needs=[tracer, runtime], runpath=tracer.parent)
        self.assertIn("= 2", self.as_corrected(host, "default", "value", start=self.started))

    def test_dependency_of_a_preloaded_library_under_run(self):
        stub = self.stub("stubs/libcuda.so.1")
        self.driver("system", "580.178.04", returns(cuInit=2))
        self.search_path("stubs", "system")
        self.env["LD_PRELOAD"] = self.lib("t.so", needs=[stub], source=forwards("value", "cuInit"))
        self.assertIn("value = 0", self.plain(self.host(), "default", "value").stdout)
        self.assertIn("value = 2", self.started(self.host(), "default", "value").stdout)

    def test_constructor_sees_its_siblings(self):
        helper = self.lib("own/libhelper.so", source=defines("help"))
        source = "int help(void);" + at_load("help();")
        nccl = self.lib("cuda/libnccl.so.2", source=source, flags=LAZY)
        plugin = self.lib("plugin.so", needs=[nccl, helper], runpath=helper.parent)
        self.assertIn("=>", self.as_corrected(self.host(), "flags", 1, "open", plugin))

    def test_rtld_now_reaches_the_dependency(self):
        plugin = self.plugin(calls("absent"))
        out = self.as_corrected(self.host(), "open", plugin, "list", self.root)
        self.assertIn("undefined symbol: absent", out)
        self.assertNotIn("loaded", out)

    def test_error_names_the_other_fault(self):
        plugin = self.lib("plugin.so", needs=[self.lib(f"cuda/{RUNTIME}"), "libgone.so"])
        self.assertIn("libgone.so: cannot open", self.as_corrected(self.host(), "open", plugin))

    def test_noload_remembers_a_repair(self):
        right = self.lib("cuda/libcurand.so.10")
        again = "flags", os.RTLD_NOW | os.RTLD_NOLOAD, "open", "libcurand.so"
        self.assertIn("!!", self.preloaded(self.host(), *again).stdout)
        done = self.preloaded(self.host(), "open", "libcurand.so", *again)
        self.assertEqual(done.stdout.count(f"=> {right}"), 2)

    def chain(self):
        deep = self.lib("cuda/libdeep.so", source=returns(value=5), bare=True)
        options = {"runpath": "$ORIGIN", "bare": True}
        middle = self.lib("cuda/libmiddle.so", needs=[deep], **options)
        runtime = self.lib(f"cuda/{RUNTIME}", needs=[middle], **options)
        return "open", self.lib("plugin.so", needs=[runtime])

    def test_later_handle_of_a_dependency_reaches_all_that_it_needs(self):
        script = *self.chain(), "open", RUNTIME, "sym", "value", "sym", "absent"
        self.assertIn("value = 5", self.as_corrected(self.host(), *script))

    def test_dependency_is_made_global_with_all_that_it_needs(self):
        promote = "flags", os.RTLD_NOW | os.RTLD_GLOBAL, "open", RUNTIME
        script = *self.chain(), "default", "value", *promote, "default", "value"
        self.assertRegex(self.as_corrected(self.host(), *script), "(?s)value = -1.*value = 5")

    def test_new_namespace(self):
        script = "mopen", self.plugin(), "sym", "value"
        self.assertIn("value = 2", self.as_corrected(self.host(), *script))

    def test_dependency_still_inherits_an_rpath_for_its_own_lookups(self):
        self.lib("own/libnvrtc-builtins.so.12.9")
        nvrtc = self.lib("cuda/libnvrtc.so.12")
        plugin = self.lib("plugin.so", needs=[nvrtc], rpath=self.root / "own", bare=True)
        script = "open", plugin, "ask", "libnvrtc-builtins.so.12.9"
        corrected = self.plain(self.host(), *script, LD_LIBRARY_PATH=nvrtc.parent).stdout
        self.assertIn("own/libnvrtc-builtins", corrected)
        self.assertIn("cannot open", self.plain(self.host(), *script[:2]).stdout)
        self.assertEqual(self.preloaded(self.host(), *script).stdout, corrected)

    def test_line_is_written_before_a_constructor_can_end_the_process(self):
        plugin = self.plugin("void abort(void);" + at_load("abort();"))
        done = self.preloaded(self.host(), "open", plugin)
        self.assertEqual(done.returncode, -signal.SIGABRT)
        self.assertIn(f"{RUNTIME} -> {self.root}/cuda", done.stderr)

    def test_line_of_a_repair_that_fails_is_retracted(self):
        self.lib(f"cuda/{RUNTIME}", source="extern int gone; int *use = &gone;")
        self.assertIn("undefined symbol: gone", self.as_corrected(self.host(), "open", RUNTIME))
        made, retracted = self.events(self.host(), "open", RUNTIME)[:2]
        self.assertEqual((made.get("retracts"), retracted.get("retracts")), (None, made["path"]))
        self.assertIn("undefined symbol: gone", json.dumps(retracted))

    def test_repair_that_works_after_a_retraction_is_logged(self):
        good = self.plugin()
        bad = self.lib("bad.so", needs=[RUNTIME], source="extern int gone; int *use = &gone;")
        events = self.events(self.host(), "open", bad, "open", good, level="changes")
        self.assertEqual([e["action"] for e in events], ["redirect", "missing", "redirect"])

    def test_without_proc_a_temporary_file_is_used_and_removed(self):
        self.need_namespace()
        script = "open", self.plugin(), "sym", "value"
        hide = 'mount -t tmpfs none /proc; mount -t tmpfs none /dev/shm; "$@"; ls /dev/shm'
        preload = f"LD_PRELOAD={PRELOAD['LD_PRELOAD']}"
        command = "unshare", "-m", "sh", "-ec", hide, "sh", "env", preload, self.host(), *script
        done = self.ok(*command)
        self.assertTrue(done.stdout.endswith("value = 2 (ok)\n"), done.stdout)
        self.assertIn("a temporary file takes its place", done.stderr)

    def test_no_repair_where_no_file_can_be_made(self):
        script = self.host(), "open", self.plugin()
        done = self.run_("sh", "-c", 'ulimit -f 0; exec "$@"', "sh", *script, env=PRELOAD)
        self.assertEqual((done.returncode, done.stdout), (0, self.plain(*script).stdout))
        self.assertIn(RUNTIME, done.stderr)

    def test_gdb_stops_in_a_repaired_dependency(self):
        steps = (
            f"set environment LD_PRELOAD {PRELOAD['LD_PRELOAD']}",
            "set startup-with-shell off",
            "set breakpoint pending on",
            "break work",
            "run",
            "backtrace",
            "continue",
        )
        options = [word for step in steps for word in ("-ex", step)]
        script = self.host(), "open", self.plugin(), "sym", "value"
        done = self.ok(tool("gdb"), "-nx", "-batch", *options, "--args", *script)
        self.assertRegex(done.stdout, f"#0 .* work .*cuda/{RUNTIME}")
        self.assertIn("value = 2", done.stdout)
        self.assertNotIn("/proc/", done.stdout + done.stderr)

    def test_valgrind_finds_no_error(self):
        plain = self.lib("plain.so")
        script = "open", plain, "open", "libm.so.6", "open", self.plugin(), "sym", "value"
        check = tool("valgrind"), "-q", "--error-exitcode=9", "--leak-check=full"
        done = self.ok(*check, self.host(), *script, "close", "", env=PRELOAD)
        self.assertIn("value = 2", done.stdout)
