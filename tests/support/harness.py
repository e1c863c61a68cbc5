"""The fixture builder: a test lays out tiny libraries, acts, and names the file it expects."""

import contextlib
import fcntl
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import machine

TOP = Path(__file__).resolve().parents[2]
FIXTURES = TOP / "tests/fixtures"
BUILD = Path(os.environ.get("TEST_BUILD", TOP / "build")).resolve()
LIBRARY = Path(os.environ.get("TEST_LIBRARY", BUILD / "lib/libcudaresolve.so")).resolve()
TOOL = BUILD / "bin/cudaresolve"
PROBE = BUILD / "bin/cudaresolve-probe"
PRELOAD = {"LD_PRELOAD": LIBRARY}

# Another glibc or another machine; see tests/deploy/test_portability.py.
CC = shlex.split(os.environ.get("TEST_CC", "cc"))
EMULATOR = shlex.split(os.environ.get("TEST_EMULATOR", ""))
SYSTEM_LIBS = os.environ.get("TEST_SYSTEM_LIBS", "")
NATIVE = not EMULATOR and not SYSTEM_LIBS

# What gcc 14, or C23 as gcc 15's default, refuses. With these, older compilers refuse it too.
STRICT_C = [f"-Werror={name}" for name in (
    "implicit-function-declaration", "implicit-int", "int-conversion", "incompatible-pointer-types",
    "return-type", "strict-prototypes", "old-style-definition")]

SP = "venv/lib/python3.12/site-packages"
SCRATCH = tempfile.TemporaryDirectory(prefix="cudaresolve-objects-")
LINKED = {}  # the linker's output for inputs that name no test's own files


@contextlib.contextmanager
def exclusive(directory):
    """For work in a directory that the workers share."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def must(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", **options)
    if done.returncode:
        raise AssertionError(f"{shlex.join(map(str, command))}:\n{done.stdout[-6000:]}{done.stderr[-3000:]}")
    return done.stdout


@functools.lru_cache(maxsize=None)
def compiled(source):
    """An object file for C text."""
    out = tempfile.mkstemp(".o", dir=SCRATCH.name)
    os.close(out[0])
    must(*CC, "-O1", "-fPIC", *STRICT_C, "-c", "-xc", "-", "-o", out[1], input=source)
    return out[1]


def fixture(name):
    return (FIXTURES / name).read_text()


def unavailable(reason):
    """CI installs everything, so there a missing tool or file is a failure."""
    raise AssertionError(reason) if os.environ.get("TEST_STRICT") else unittest.SkipTest(reason)


def tool(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


@functools.lru_cache(maxsize=None)
def fetched(name):
    done = subprocess.run([TOP / "scripts/fetch", name], capture_output=True, text=True)
    if done.returncode:
        unavailable(f"cannot fetch {name}: {done.stderr.strip()[-300:]}")
    return Path(done.stdout.strip())


def defines(*symbols):
    return "".join(f"int {name}(void) {{ return 0; }}\n" for name in symbols)


def returns(**values):
    return "".join(f"int {name}(void) {{ return {value}; }}\n" for name, value in values.items())


def forwards(name, callee):
    return f"int {callee}(void); int {name}(void) {{ return {callee}(); }}\n"


def calls(*symbols):
    return "".join(f"int {name}(void); int use_{name}(void) {{ return {name}(); }}\n" for name in symbols)


def holds(*names):
    """Source for a file that has these names as strings, as a real caller of dlopen does."""
    return "".join(f'const char *name_{i} = "{name}";\n' for i, name in enumerate(names))


def unwrapped(text):
    """A report with each run of blanks and line ends as one blank."""
    return " ".join(text.split())


def commands_of(fix):
    return [line for line in fix.splitlines() if not line.startswith("#")]


class Case(unittest.TestCase):
    maxDiff = None
    last_asked = None  # the last question to the doctor, as a function that gives its findings
    leaves_unread = False  # the doctor cannot read all of this test's input
    has_index = False  # the test offers the packages that a fix may install

    def tearDown(self):
        """The fix for the layout that a test ends with has to work, unless it takes a tool or a
        package that only some tests have."""
        findings = self.last_asked() if self.last_asked else []
        commands = [line for f in findings if f["severity"] != "note" for line in commands_of(f["fix"])]
        takes = r"^module |CUDARESOLVE_RULES|^\(cd |^(env |\S*/)?(g?cc|nv)" + ("" if self.has_index else "| (re)?install | add ")
        if commands and not any(re.search(takes, line) for line in commands):
            self.assert_fix_works()

    def remember(self, fix, ask, arguments, env):
        """No pasted fix reaches a live process, or outlasts the variables of one command."""
        self.last_fix = fix
        self.last_asked = ask if commands_of(fix) and not env and "--pid" not in arguments else None

    def assert_fix_works(self):
        """Pastes the last report's fix once: the next has none of its findings, and no new one."""
        ask = self.last_asked

        def graver():
            return {(f["id"], f["message"]): f for f in ask() if f["severity"] != "note"}
        before = graver()
        mended = {key for key, finding in before.items() if commands_of(finding["fix"])}
        self.assertTrue(mended, json.dumps(list(before.values()), indent=1))
        fix = self.last_fix
        self.apply_fix({"fix": fix})
        after = {key for key in graver() if key[0] != "driver-missing"}
        self.last_asked = None
        self.assertEqual(after - (set(before) - mended), set(), fix)

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="cudaresolve-")
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name).resolve()
        self.root.chmod(0o755)
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": self.root / "home"}
        self.env.update({key: value for key, value in os.environ.items() if key == "QEMU_LD_PREFIX"})

    def at(self, path):
        full = self.root / path
        full.parent.mkdir(parents=True, exist_ok=True)
        return full

    def write(self, path, text, mode=0o644):
        self.at(path).write_bytes(text if isinstance(text, bytes) else text.encode())
        self.at(path).chmod(mode)
        return self.at(path)

    def link(self, path, target):
        self.at(path).symlink_to(target)
        return self.at(path)

    def _link(self, path, objects, needs, runpath, rpath, flags):
        """`needs` holds files, or bare names for libraries that need not exist."""
        needs = [need if isinstance(need, Path) else self._placeholder(need) for need in needs]
        if runpath is not None or rpath is not None:
            flags = [*flags, "-Xlinker", "-rpath", "-Xlinker", rpath if runpath is None else runpath,
                     "-Wl,--disable-new-dtags" if runpath is None else "-Wl,--enable-new-dtags"]
        key = repr((objects, flags, [hash(need.read_bytes()) for need in needs]))
        if key in LINKED and not os.path.lexists(self.at(path)):
            return self.write(path, LINKED[key], 0o755)
        must(*CC, *objects, "-o", self.at(path), "-Wl,--no-as-needed", *needs, "-Wl,--as-needed",
             "-Wl,--unresolved-symbols=ignore-all", "-Wl,--build-id", *flags)
        made = self.at(path).read_bytes()
        if str(self.root) not in key and os.fsencode(tempfile.gettempdir()) not in made:
            LINKED[key] = made
        return self.at(path)

    @staticmethod
    @functools.lru_cache(maxsize=None)
    def _placeholder(name):
        path = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "placeholder.so"
        must(*CC, "-shared", compiled(""), f"-Wl,-soname,{name}", "-o", path)
        return path

    def lib(self, path, soname=None, needs=(), runpath=None, rpath=None, source="", flags=(), bare=False):
        """A stand-in. Its SONAME is its file name, unless given; "" means none."""
        soname = Path(path).name if soname is None else soname
        objects = [compiled(source)] + ([] if bare else [compiled(fixture("standin.c"))])
        flags = ["-shared", *flags, "-ldl"] + (["-Xlinker", f"-soname={soname}"] if soname else [])
        return self._link(path, objects, needs, runpath, rpath, flags)

    def versioned(self, directory, soname, rest, **options):
        """As a toolkit installs it: the file has the whole release, and the SONAME is a link."""
        real = self.lib(f"{directory}/{soname}.{rest}", soname, **options)
        self.link(f"{directory}/{soname}", real.name)
        return real

    def driver(self, directory, version, source="", serves=None):
        """`serves` lists the branches of the kernel module in NVIDIA's forward-compatibility note."""
        if serves:
            text = json.dumps({"format": 1, "CUDA version": "13.0", "driver": serves, "device": [1, 2]})
            source += f"""__attribute__((used, aligned(4), section(".note.cuda.fwd_compatibility"))) static const
                struct {{ int sizes[3]; char owner[20], text[128]; }} note = {{{{19, 128}}, "NVIDIA Corporation", {json.dumps(text)}}};"""
        real = self.lib(f"{directory}/libcuda.so.{version}", "libcuda.so.1", source=calls("ioctl") + source)
        self.link(f"{directory}/libcuda.so.1", real.name)
        return real

    def stub(self, path, source=""):
        """As NVIDIA's: it exports hundreds of functions, and imports none."""
        exports = defines("cuInit", *(f"cuFunction{i}" for i in range(200)))
        return self.lib(path, "libcuda.so.1", source=exports + source, bare=True)

    def host(self, path="app/bin/host", needs=(), runpath=None, rpath=None, source="", flags=(), main="host.c"):
        return self._link(path, [compiled(fixture(main)), compiled(source)], needs, runpath, rpath,
                          [*flags, "-ldl", "-lpthread"])

    def foreign(self, path):
        """A library of another ELF class."""
        data = bytearray(self.lib(path).read_bytes())
        data[4] = 1
        return self.write(path, bytes(data))

    def search_path(self, *directories):
        self.env["LD_LIBRARY_PATH"] = ":".join(str(self.root / d) for d in directories)

    def run_(self, *command, env=None, target=False, timeout=120, **options):
        """Runs in the test's own environment. `target` marks a program that the builder made."""
        full = {key: str(value) for key, value in {**self.env, **(env or {})}.items()}
        if target and SYSTEM_LIBS:
            full["LD_LIBRARY_PATH"] = ":".join(filter(None, [full.get("LD_LIBRARY_PATH"), SYSTEM_LIBS]))
        if target and EMULATOR:
            loader = [word for key in list(full) if key.startswith("LD_") for word in ("-E", f"{key}={full.pop(key)}")]
            command = [*EMULATOR, *loader, *command]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.root, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run([os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in command],
                              env=full, text=True, errors="backslashreplace", timeout=timeout, **options)

    def ok(self, *command, **options):
        done = self.run_(*command, **options)
        self.assertEqual(done.returncode, 0, f"{command}\n{done.stdout}\n{done.stderr}")
        return done

    def plain(self, host, *script, **env):
        return self.run_(host, *script, env=env, target=True)

    def preloaded(self, host, *script, **env):
        return self.run_(host, *script, env={**PRELOAD, **env}, target=True)

    def started(self, host, *script, **env):
        return self.run_(TOOL, "run", host, *script, env=env, target=True)

    def events(self, host, *script, level="cuda", **env):
        done = self.preloaded(host, *script, CUDARESOLVE_LOG=level, CUDARESOLVE_LOG_FORMAT="json", **env)
        return [json.loads(line) for line in done.stderr.splitlines()]

    def doctor(self, *arguments, **env):
        done = self.run_(TOOL, "doctor", "--json", *arguments, env=env)
        findings = json.loads(done.stdout)["findings"]
        self.remember(json.loads(done.stdout)["fix"], lambda: self.doctor(*arguments), arguments, env)
        errors = [finding for finding in findings if finding["severity"] == "error"]
        self.assertEqual(done.returncode, 1 if errors else 3 if self.leaves_unread else 0, done.stderr)
        return findings

    def finding(self, findings, wanted):
        matches = [finding for finding in findings if finding["id"] == wanted]
        self.assertTrue(matches, f"no {wanted} in {json.dumps(findings, indent=1)}")
        return matches[0]

    def assert_sound(self, *arguments, **env):
        self.assertEqual([f for f in self.doctor(*arguments, **env) if f["severity"] == "error"], [])

    def apply_fix(self, finding):
        """Pastes the fix into a shell, and keeps what it does to the environment."""
        self.last_asked = None
        if "patchelf" in finding["fix"]:
            self.env["PATH"] += os.pathsep + os.path.dirname(tool("patchelf"))
        out = self.ok("sh", "-ec", "{\n" + finding["fix"] + "\n:\n} >&2\nenv -0", timeout=1200).stdout
        self.env = dict(entry.split("=", 1) for entry in out.split("\0") if entry)


class IsolatedCase(Case):
    """For tests that the machine's own CUDA would disturb."""

    def setUp(self):
        if not machine.isolated() and machine.has_cuda():
            unavailable("the machine's CUDA cannot be hidden: no private mount namespace")
        super().setUp()

    def need_namespace(self):
        if not machine.isolated():
            unavailable("needs a private mount namespace")

    def kernel_module(self, version):
        self.need_namespace()
        self.addCleanup(machine.set_kernel_module, None)
        machine.set_kernel_module(version)

    def cache(self, *directories):
        self.need_namespace()
        self.addCleanup(machine.set_cache)
        machine.set_cache(*(self.root / directory for directory in directories))
