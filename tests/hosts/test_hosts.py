"""Real hosts, against each way in: a run must be as it is without us, on a corrected path."""

import functools
import json

from hosts import HOSTS, scratch

from harness import LIBRARY, TOOL, IsolatedCase, must, returns, tool

LINKED = "libcudart.so.12"
PLUGIN = """#include <stdio.h>
    int blas(void), extra(void);
    int value(void) { return blas() + extra(); }
    __attribute__((constructor)) static void up(void) {
        printf("plugin %d\\n", value());
        fflush(stdout);
    }"""
# In an enabled venv, Python takes the place of the host's program.
PYTHON = """import ctypes, sys
for name in sys.argv[1:3]: print("opened", ctypes.CDLL(name).value(), flush=True)
environ = open("/proc/self/environ", encoding="latin-1").read()
assert "CUDARESOLVE_NAME" not in environ and "\\0\\0" not in environ.rstrip("\\0")"""


@functools.cache
def linked_library():
    path = scratch(LINKED)
    flags = "-shared", "-fPIC", f"-Wl,-soname,{LINKED}"
    must("cc", *flags, "-xc", "-", "-o", path, input=returns(linked=12))
    return path


def preloading(env):
    return {**env, "LD_PRELOAD": ":".join(filter(None, [str(LIBRARY), env.get("LD_PRELOAD")]))}


def bare_preload(case, command, env):
    return case.run_(*command, env=preloading(env))


def run(case, command, env):
    return case.run_(TOOL, "run", *command, env=env)


def child_of_run(case, command, env):
    settings = [f"{name}={value}" for name, value in env.items()]
    return case.run_(TOOL, "run", "sh", "-c", '"$@"; exit', "sh", "env", *settings, *command)


def why(case, command, env):
    done = case.run_(TOOL, "why", "--json", "--output", "why.json", *command, env=env)
    done.returncode = json.loads(case.at("why.json").read_text())["command"]["exit"]
    return done


def lock(case, command, env):
    made = case.run_(TOOL, "lock", "--output", "app.lock", *command, env=env)
    case.assertEqual(made.returncode, 0, made.stderr)
    case.host_row.observe(case, made)
    del case.env["CUDARESOLVE_PATH"]
    return case.run_(TOOL, "run", "--lock", "app.lock", *command, env=env)


def enabled_venv(case, command, env):
    case.ok(TOOL, "enable", "env")
    return case.run_(*command, env=env)


# Each way, and whether it reaches the program's own dependencies. A new one is a row.
WAYS = [
    (bare_preload, False),
    (run, True),
    (child_of_run, True),
    (why, True),
    (lock, True),
    (enabled_venv, False),
]


class Hosts(IsolatedCase):
    def run_(self, *command, **options):
        return super().run_(*self.host_row.around(self), *command, **options)

    def lay_out(self, host, way):
        blas = self.lib("opened/libcublas.so.12", source=returns(blas=20))
        self.lib("opened/libnvrtc.so.12", source=returns(value=30))
        extra = self.lib("extra.so", source=returns(extra=0))
        self.link(f"linked/{LINKED}", linked_library())
        plugin = self.lib("plugin.so", needs=[blas, extra], runpath="$ORIGIN", source=PLUGIN)
        if way is not enabled_venv:
            program = host.program(linked_library())
        else:
            must(tool("/usr/bin/python3"), "-m", "venv", "--without-pip", self.root / "env")
            program = ["env/bin/python", "-c", PYTHON]
        return [*host.wrapper(self), *program, plugin, "libnvrtc.so.12"], host.env(self)

    def compare(self, host, way, reaches_linked, repairs):
        self.host_row = host
        command, env = self.lay_out(host, way)
        self.search_path("linked", "opened")
        expected = self.run_(*command, env=env)
        self.assertEqual(expected.returncode, 0, expected.stdout + expected.stderr)
        self.assertRegex(expected.stdout, "plugin 1?20")
        wanted = host.observe(self, expected)
        if repairs:
            self.search_path(*([] if reaches_linked and way.__name__ != host.hides else ["linked"]))
            self.assertNotEqual(host.observe(self, self.run_(*command, env=env)), wanted)
        self.env["CUDARESOLVE_PATH"] = f"{self.root}/linked:{self.root}/opened"
        self.env["CUDARESOLVE_LOG"] = "off" if repairs else "changes"

        done = way(self, command, env)

        self.assertEqual((done.returncode, host.observe(self, done)), (0, wanted), done.stderr)


def add_tests():
    for host in HOSTS:
        for way, reaches_linked in WAYS:
            for repairs in (False, True) if way is not enabled_venv or host.takes_python else ():
                name = f"test_{host.name}__{way.__name__}__{'repaired' if repairs else 'sound'}"
                test = functools.partialmethod(Hosts.compare, host, way, reaches_linked, repairs)
                setattr(Hosts, name, test)


add_tests()
