"""On seeded random graphs, a repaired process is the one that a corrected search path gives."""

import os
import random
import re
from dataclasses import dataclass, field
from itertools import groupby

from harness import NATIVE, TOOL, IsolatedCase

ROUNDS = int(os.environ.get("TEST_GRAPHS", "20"))
FIRST_SEED = int(os.environ.get("TEST_SEED", "0"))
CUDA_NAMES = ["libnccl.so.2", "libcurand.so.10", "libcufile.so.0", "libnvvm.so.4"]
SYMBOLS = range(6)
FLAGS = [
    binding | scope | extra
    for binding in (os.RTLD_LAZY, os.RTLD_NOW)
    for scope in (os.RTLD_LOCAL, os.RTLD_GLOBAL)
    for extra in (0, 0, 0, 0, os.RTLD_NODELETE, os.RTLD_DEEPBIND)
]


@dataclass
class Node:
    number: int
    name: str
    directory: str
    needs: list = field(default_factory=list)
    defines: list = field(default_factory=list)
    calls: list = field(default_factory=list)

    def source(self, early, asks_next):
        calls = "".join(f'printf(" %d", shared{i}());' for i in self.calls)
        nexts = "".join(
            f'next = dlsym(RTLD_NEXT, "shared{i}"); printf(" next %d", next ? next() : -1);'
            for i in self.defines
            if asks_next
        )
        return f"""#define _GNU_SOURCE
            #include <dlfcn.h>
            #include <stdio.h>
            {"".join(f"int shared{i}(void);" for i in SYMBOLS)}
            {"".join(f"int shared{i}(void) {{ return {self.number}; }}" for i in self.defines)}
            static void tell(const char *what, int all) {{
                int (*next)(void);
                printf("%s {self.number}:", what);
                if (all) {{ {calls} {nexts} }}
                puts("");
                dlerror();
            }}
            void report{self.number}(void) {{ tell("report", 1); }}
            __attribute__((constructor)) static void up(void) {{ tell("up", {int(early)}); }}
            __attribute__((destructor)) static void down(void) {{ tell("down", 0); }}"""


def random_graph(dice):
    """Node 0 is the root, and edges lead to higher numbers. Those in "hidden" need a repair."""
    count = dice.randint(4, 9)
    hidden = dict(zip(dice.sample(range(1, count), dice.randint(1, 3)), CUDA_NAMES))
    nodes = [
        Node(n, hidden[n], "hidden")
        if n in hidden
        else Node(n, f"libnode{n}.so", dice.choice(["path", "own"]))
        for n in range(count)
    ]
    for node in nodes[1:]:
        for user in dice.sample(nodes[: node.number], min(node.number, dice.randint(1, 2))):
            user.needs.insert(dice.randint(0, len(user.needs)), node)
        node.defines = dice.sample(SYMBOLS, dice.randint(0, 3))
    nodes[0].defines = dice.sample(SYMBOLS, 2)
    defined = sorted({symbol for node in nodes for symbol in node.defines})
    for node in nodes:
        node.calls = dice.sample(defined, min(len(defined), 3))
    return nodes


def promised(output, flags):
    """Leaves out the two differences that cudaresolve-internals(7) lists."""
    if flags & os.RTLD_DEEPBIND:
        output = re.sub(r" next -?\d+", "", output)
    if not flags & (os.RTLD_LAZY | os.RTLD_NODELETE):
        return output
    runs = groupby(output.splitlines(), key=lambda line: line.startswith("down "))
    return "\n".join(line for down, run in runs for line in (sorted(run) if down else run))


class Graphs(IsolatedCase):
    def build(self, dice, base, nodes):
        """Directory "own" is reached by RUNPATH, or by an RPATH that only the root has."""
        self.inherited = dice.random() < 0.4
        built = {}
        for node in reversed(nodes):
            links = {"runpath": base / "own"}
            if self.inherited:
                links = {} if node.number else {"rpath": base / "own"}
            built[node.number] = self.lib(
                base / node.directory / node.name,
                needs=[built[need.number] for need in node.needs],
                source=node.source(early=dice.random() < 0.3, asks_next=dice.random() < 0.2),
                flags=[dice.choice(["-Wl,-z,lazy", "-Wl,-z,lazy", "-Wl,-z,now"])],
                bare=True,
                **links,
            )
        return built

    def each_graph(self):
        for seed in range(FIRST_SEED, FIRST_SEED + ROUNDS):
            dice = random.Random(seed)
            nodes = random_graph(dice)
            base = self.root / str(seed)
            yield seed, dice, base, nodes, self.build(dice, base, nodes)

    def compare(self, base, command, repaired, flags=0):
        """`repaired` runs the command with cudaresolve, given the environment.

        A lock made in that environment must then give the same with no search path at all."""
        broken = {"LD_LIBRARY_PATH": base / "path", "CUDARESOLVE_PATH": base / "hidden"}
        corrected = self.plain(*command, LD_LIBRARY_PATH=f"{base}/path:{base}/hidden")
        if "cannot open" not in corrected.stdout:
            self.assertNotEqual(self.plain(*command, **broken).stdout, corrected.stdout)
        done = repaired(broken)
        self.assertEqual(promised(done.stdout, flags), promised(corrected.stdout, flags))
        self.assertEqual(done.returncode, corrected.returncode)
        if NATIVE and not corrected.returncode and "cannot open" not in corrected.stdout:
            self.ok(TOOL, "lock", *command, env=broken)
            locked = self.ok(TOOL, "run", "--lock=cudaresolve.lock", "--strict", *command)
            self.assertEqual(promised(locked.stdout, flags), promised(corrected.stdout, flags))
        return corrected.stdout

    def test_dlopen(self):
        host = self.host(main="graph.c")
        seen = ""
        for seed, dice, base, nodes, built in self.each_graph():
            others = [built[node.number] for node in dice.sample(nodes, dice.randint(0, 2))]
            root = nodes[0].name if nodes[0].directory == "path" else built[0]
            if seed % 5 == 4 and nodes[-1].directory != "hidden":
                built[len(nodes) - 1].unlink()
            for flags in dice.sample(FLAGS, 4):
                command = host, flags, root, *others
                with self.subTest(seed=seed, flags=hex(flags)):
                    seen += self.compare_open(base, command)
        for sign in ("down ", " next ", "again 1", "cannot open"):
            self.assertIn(sign, seen)

    def compare_open(self, base, command):
        return self.compare(base, command, lambda env: self.preloaded(*command, **env), command[1])

    def test_run(self):
        for seed, dice, base, nodes, built in self.each_graph():
            needs = [built[0], *(built[n] for n in dice.sample(range(1, len(nodes)), 2))]
            dice.shuffle(needs)
            if self.inherited:
                needs = [built[0]]
            host = self.host(base / "host", main="graph.c", needs=needs, runpath=base / "own")
            with self.subTest(seed=seed):
                self.assertIn("report 0", self.compare_run(base, host))

    def compare_run(self, base, host):
        return self.compare(base, [host], lambda env: self.started(host, **env))
