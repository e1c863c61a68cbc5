"""make bench [BENCH="SECTION..."]: the figures of cudaresolve-internals(7). Nothing here asserts."""

import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import machine
from gpu_code import fatbin, holding
from harness import FIXTURES, PRELOAD, TOOL, Case, calls, defines, fetched, must
from search_layout import lay_out, path_calls

IMPORTS = """import importlib, os, sys, time, warnings
warnings.simplefilter("ignore")
names = sorted(name.split(".")[0] for name in os.listdir(sys.argv[1]) if "test" not in name)
began = time.perf_counter_ns()
for name in names:
    try: importlib.import_module(name)
    except ImportError: pass
print(time.perf_counter_ns() - began)"""
BUILTINS = "libnvrtc-builtins.so.12.4"


class Bench(Case):
    def __init__(self):
        super().__init__()
        self.setUp()
        self.loop = self.at("app/bin/loop")
        must("cc", "-O2", Path(__file__).with_name("loop.c"), "-ldl", "-o", self.loop)
        self.empty = {"LD_PRELOAD": self.lib("empty.so", bare=True)}
        self.sample = self.lib("many/libsample.so", soname="")
        for i in range(1000):
            shutil.copy(self.sample, self.at(f"many/lib{i}.so"))

    def figures(self, *command, **env):
        return [float(word) for word in self.ok(*command, env=env, timeout=900).stdout.split()]

    def seconds(self, *command, **env):
        began = time.perf_counter()
        self.run_(*command, env=env, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began

    def compare(self, title, command, rounds=41, base=None, tools=False, **env):
        """The median, over interleaved rounds, of each variant's time over the base's in that round."""
        log = {"CUDARESOLVE_LOG": "all", "CUDARESOLVE_LOG_FILE": self.at("log")}
        variants = {"none": ((), {}), "empty": ((), self.empty), "ours": ((), PRELOAD), "all": ((), {**PRELOAD, **log})}
        slow = {"LD_DEBUG": ((), {"LD_DEBUG": "libs,bindings", "LD_DEBUG_OUTPUT": self.at("debug/x")}),
                "strace": (("strace", "-f", "-o", "/dev/null"), {}), "ltrace": (("ltrace", "-o", "/dev/null"), {})}
        times = {name: [] for name in [*variants, *slow]}
        for i in range(rounds):
            for name in list(variants)[::1 if i % 2 else -1]:
                if name != "all" or command[1] != "symbol" or (i < 3 and tools):
                    times[name].append(self.figures(*command, **env, **variants[name][1])[0])
            for name, (before, extra) in slow.items():
                if tools and i == 0 and (not before or shutil.which(before[0])):
                    times[name].append(self.figures(*before, *command, **env, **extra)[0])
            self.at("log").unlink(missing_ok=True)
        reference = times[base or "none"]
        ratios = [f"{name} {statistics.median(t / r for t, r in zip(values, reference)):.3f}x" for name, values in times.items() if values]
        print(f"{title}: base {statistics.median(reference) / 1000:.3f} us; " + ", ".join(ratios), flush=True)

    def calls(self):
        path = {"LD_LIBRARY_PATH": self.sample.parent}
        self.compare("dlsym", (self.loop, "symbol", "strlen", 50000), tools=True)
        self.compare("dlsym, against an empty preload", (self.loop, "symbol", "strlen", 500000), 101, base="empty")
        self.compare("dlopen by name, repeated", (self.loop, "cycle", self.sample.name, 500), tools=True, **path)
        self.compare("dlopen by path, repeated", (self.loop, "cycle", self.sample, 500), tools=True)
        self.compare("dlopen by name, 100 new libraries", (self.loop, "first", "lib", 100), **path)
        self.compare("dlopen by path, 100 new libraries", (self.loop, "first", self.root / "many/lib", 100))
        self.compare("a CUDA name that is missing, repeated", (self.loop, "miss", "libcudart.so.12", 2000), 11)
        self.compare("process start", (self.loop, "start", "/bin/true", 100), base="empty")

    def children(self):
        for program in ("/bin/true", "/bin/ls", "/bin/sh", self.write("script", "#!/bin/sh\n", 0o755), self.host(needs=[self.lib("own/libown.so")], runpath=self.root / "own")):
            quiet = "sh", "-c", '"$@" 2>/dev/null </dev/null | tail -1', "sh"
            command = *quiet, self.loop, "start", program, 30
            pairs = [[self.figures(*command, **PRELOAD, CUDARESOLVE_EXEC=value)[0] for value in ("on", "off")] for _ in range(41)]
            print(f"starting {program} with plans for children: {statistics.median(on / off for on, off in pairs):.3f}x "
                  f"of {statistics.median(off for _, off in pairs) / 1000:.0f} us", flush=True)

    def python(self):
        import _ctypes
        self.compare("Python importing its extension modules", (sys.executable, "-c", IMPORTS, Path(_ctypes.__file__).parent), 101, tools=True)

    def enable(self):
        must(sys.executable, "-m", "venv", "--without-pip", self.root / "env")
        times = {}
        for verb in "disable", "enable":
            self.ok(TOOL, verb, "env")
            times[verb] = statistics.median(self.seconds("env/bin/python", "-c", "") for _ in range(101)) * 1000
        print(f"enable adds {times['enable'] - times['disable']:.1f} ms to {times['disable']:.1f} ms", flush=True)

    def runfiles(self):
        library = self.lib(f"real/{BUILTINS}")
        for count in (10_000, 100_000, 1_000_000):
            program = shutil.copy(self.loop, self.at(f"m{count}/app"))
            self.write(f"m{count}/app.runfiles_manifest", "".join(f"_main/pkg{i // 100}/f{i}.py /build/execroot/_main/pkg{i // 100}/f{i}.py\n" for i in range(count)) + f"cuda/{BUILTINS} {library}\n")
            self.lookup(f"repair through a manifest of {count} lines", program, "cycle", BUILTINS)
        program = shutil.copy(self.loop, self.at("t/app"))
        for i in range(100_000):
            self.link(f"t/app.runfiles/repo{i // 2000}/pkg{i // 100}/f{i}.py", self.sample)
        for place in ("local_cuda/cuda/lib", "repo7/pkg150/blobs"):
            link = self.link(f"t/app.runfiles/{place}/{BUILTINS}", library)
            self.lookup(f"repair in a tree of 100000 files, from {place}", program, "cycle", BUILTINS)
            link.unlink()
        self.lookup("failed lookup in that tree", program, "miss", BUILTINS)

    def lookup(self, title, *command):
        once = statistics.median(self.figures(*command, 1, **PRELOAD)[0] for _ in range(9))
        again = (self.figures(*command, 1001, **PRELOAD)[0] * 1001 - once) / 1000
        print(f"{title}: first {once / 1e6:.2f} ms, repeated {again / 1e6:.3f} ms", flush=True)

    def memory(self):
        def resident(count, **env):
            return statistics.median(self.figures(self.loop, "cycle", self.sample, count, **env)[2] for _ in range(21))

        print(f"resident KB added: idle {resident(0, **PRELOAD) - resident(0):.0f}, after a lookup {resident(1, **PRELOAD) - resident(1):.0f}")
        repaired = self.lib("app/lib/libcublas.so.12").name
        for name, counts in ((self.sample, (1000, 1_000_000)), (repaired, (1000, 100_000))):
            print(f"resident KB, cycles of {Path(name).name}:", *(f"{n}: {self.figures(self.loop, 'cycle', name, n, **PRELOAD)[2]:.0f}" for n in counts), flush=True)

    def growth(self):
        for size in (100, 1000):
            self.compare(f"{size} loaded libraries", (self.loop, "first", self.root / "many/lib", size), 5)
            self.compare(f"{size} rules", (self.loop, "first", self.root / "many/lib", 100), 5,
                         CUDARESOLVE_CONFIG=self.write("rules", "".join(f"keep libother{i}*.so\n" for i in range(size))))
            entries = [str(self.at(f"d/{i}/x").parent) for i in range(size // 5)]
            self.compare(f"{size // 5} search path entries", (self.loop, "first", "lib", 100), 5, LD_LIBRARY_PATH=":".join([*entries, str(self.sample.parent)]))

    def three_ways(self, title, command, bare, **env):
        self.ok(TOOL, "lock", "-o", "bench.lock", *command, env=env, timeout=600)
        ways = {"plain": (command, {}), "preloaded" if bare else "run": (command, PRELOAD) if bare else ((TOOL, "run", *command), {}),
                "locked": ((TOOL, "run", "--lock", "bench.lock", *command), {})}
        shown = []
        for name, (words, extra) in ways.items():
            seconds = statistics.median(self.seconds(*words, **env, **extra) for _ in range(5))
            peak = self.ok("/usr/bin/time", "-f", "%M", *words, env={**env, **extra}).stderr.split()[-1]
            shown.append(f"{name} {path_calls(self, *words, **env, **extra)} calls, {seconds * 1000:.0f} ms, {peak} KB")
        print(f"{title}: " + "; ".join(shown) + f"; --check {self.seconds(TOOL, 'lock', '--check', 'bench.lock', **env) * 1000:.0f} ms", flush=True)

    def lookups(self):
        for count in (100, 1000):
            path, linked, opens = lay_out(self, count, f"m{count}")
            self.three_ways(f"{count} libraries, linked", [linked], False, LD_LIBRARY_PATH=path)
            self.three_ways(f"{count} libraries, opened by name", [opens], True, LD_LIBRARY_PATH=path)
        self.compare("200 libraries on a relative path", (self.loop, "first", "lib", 200), 5, LD_LIBRARY_PATH="many")

    def torch(self):
        def system_calls(**env):
            settings = [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
            self.ok("strace", "-f", "-o", "calls", *settings, fetched("torch") / "bin/python", "-c", "import torch")
            return len(self.at("calls").read_text().splitlines())

        plain, ours = system_calls(), system_calls(**PRELOAD)
        print(f"import torch: {plain} system calls, {ours} preloaded: {ours / plain:.3f}x", flush=True)
        path = lay_out(self, 50, "site")[0]
        self.three_ways("import torch behind 50 directories", [fetched("torch") / "bin/python", "-c", "import torch"], True, LD_LIBRARY_PATH=path)

    def modules(self):
        driver = self.driver("driver", "580.65.06", source=defines("cuInit"))
        module = self.lib("kernel.so", soname="", needs=[driver], runpath=driver.parent, source=calls("cuInit"))
        for i in range(2000):
            shutil.copy(module, self.at(f"kernels/lib{i}.so"))

        def cpu(**env):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            self.figures(self.loop, "first", self.root / "kernels/lib", 2000, **env)
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        pairs = [(cpu(), cpu(**PRELOAD)) for _ in range(9)]
        print(f"2000 modules that link libcuda: {statistics.median(plain for plain, _ in pairs):.3f} s of CPU, ours {statistics.median(ours / plain for plain, ours in pairs):.2f}x", flush=True)

    def launches(self):
        """Only on request, as it needs a GPU."""
        must("nvcc", "-arch=native", Path(__file__).with_name("launch.cu"), "-o", self.at("launch"))
        pairs = [[self.figures(*before, "./launch")[0] for before in ((), (TOOL, "why"))] for _ in range(9)]
        print(f"a kernel launch: {statistics.median(plain for plain, _ in pairs):.0f} ns, under why {statistics.median(why / plain for plain, why in pairs):.3f}x")

    def output(self):
        """1 GB of a training log, with a warning on one line in a hundred."""
        line = "[rank3]: 2026-01-05 10:00:00 epoch 3 step %d loss 0.25 learning rate 0.0003 %s\n"
        text = "".join(line % (i, "" if i % 100 else "warning: slow step") for i in range(13_000))[:1_000_000]
        code = "import os, sys\ntext = open(sys.argv[1], 'rb').read()\nsize = int(sys.argv[2])\n"
        code += "for piece in [text[i:i + size] for i in range(0, len(text), size)] * 1000: os.write(1, piece)"
        for size, end in (len(text), "| wc -l"), (len(text), ">/dev/null 2>&1"), (4096, "| wc -l"), (4096, ">/dev/null 2>&1"):
            writer = sys.executable, "-c", code, self.write("text", text), size
            pairs = [(self.seconds("sh", "-c", f'"$@" | cat {end}', "sh", *writer),
                      self.seconds("sh", "-c", f'"$@" {end}', "sh", TOOL, "why", *writer)) for _ in range(11)]
            print(f"1 GB of output in writes of {size} bytes, {end}: {statistics.median(cat for cat, _ in pairs):.2f} s through cat, "
                  f"under why {statistics.median(why / cat for cat, why in pairs):.2f}x", flush=True)

    def image(self):
        site = self.root / "root/opt/venv/lib/python3/site-packages"
        must(sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", site, "torch==2.8.0")
        must("tar", "-C", "root", "-cf", "layer.tar", ".", cwd=self.root)
        shutil.rmtree(self.root / "root")
        self.write("config.json", '{"os": "linux"}')
        for layer, pack in ("layer.tar", "true"), ("layer.tar.gz", "gzip -1 -k layer.tar"), ("layer.tar.zst", "zstd -q layer.tar"):
            self.write("manifest.json", f'[{{"Config": "config.json", "Layers": ["{layer}"]}}]')
            must("sh", "-c", f"{pack} && tar -cf image.tar manifest.json config.json {layer}", cwd=self.root)
            plain, ours = [], []
            for _ in range(3):
                plain.append(self.seconds("sh", "-c", f"mkdir x && tar -C x -xf {layer} && rm -r x"))
                done = self.run_("/usr/bin/time", "-f", "%e %M", TOOL, "doctor", "--gpu=H100", "--root", "image.tar", "/opt/venv", timeout=900)
                ours.append([float(word) for word in done.stderr.split()[-2:]])
            print(f"an image with torch, {layer}: tar -x and rm -r {statistics.median(plain):.1f} s, "
                  f"doctor {statistics.median(s for s, _ in ours):.1f} s in {max(kb for _, kb in ours) / 1024:.0f} MB", flush=True)

    def site(self):
        self.preloaded(self.host(), "open", self.versioned("kit", "libcudart.so.12", "4.1"), "open", "libcublas.so.11", CUDARESOLVE_LOG="cuda",
                       CUDARESOLVE_LOG_FORMAT="json", CUDARESOLVE_LOG_FILE=self.at("one.json"), USER="@user", SLURM_JOB_ID="@job", RANK="@rank")
        text = self.at("one.json").read_text() * 5
        for i in range(100_000):
            self.write(f"site/{i}", text.replace("@user", f"u{i // 4 % 500}").replace("@job", str(i // 4)).replace("@rank", str(i % 4)).replace('"pid":', f'"pid":{i}'))
        line = "[rank3]: 2026-01-05 10:00:00 step %d loss 0.25\ngcc -O2 -c f%d.c -o f.o\n"
        self.write("long.log", "".join(line % (i, i) for i in range(10_000)) * 348 + "CUDA driver is a stub library\n")
        for title, *words in (("report --by user on 100000 logs", "report", "--by", "user", "site"), ("report on them", "report", "site"), ("doctor on 256 MiB of text", "doctor", "long.log")):
            done = self.run_("/usr/bin/time", "-f", "%e s, %M KB", TOOL, *words, timeout=900)
            print(f"{title}: {done.stderr.splitlines()[-1]}", flush=True)

    def tree(self):
        """1,000 applications of three programs. Each loads 40 modules, and a third use NVIDIA's libraries."""
        def module(name, loads):
            lines = [f'local root = "{self.root}/sw/software/{name}"', *(f'depends_on("{other}")' for other in loads)]
            lines += [f'prepend_path("{variable}", pathJoin(root, "{part}"))' for variable, part in
                      (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib"), ("LIBRARY_PATH", "lib"), ("CPATH", "include"), ("MANPATH", "share/man"))]
            self.write(f"sw/modules/all/{name}.lua", "\n".join([*lines, f'setenv("EBROOT{name.split("/")[0].upper()}", root)\n']))
        parts = [self.lib(f"sw/software/part{i}/1.0/lib/libpart{i}.so") for i in range(200)]
        for i in range(200):
            module(f"part{i}/1.0", [f"part{j}/1.0" for j in range(max(i - 3, i // 40 * 40), i)])
        for file in fetched("wheels-12").glob("nvidia/*/lib/*.so*"):
            self.link(f"sw/software/CUDA/12.4/lib/{file.name}", file)
        module("CUDA/12.4", [])
        cuda = ["libcusparse.so.12", "libnvrtc.so.12", "libcudart.so.12"]
        kinds = [self.host(f"kind{i}", needs=[*parts[i // 3 * 40:][:40:2], *(cuda if i % 3 == 0 else [])],
                           source=holding(fatbin("sm_70" if i % 2 else "sm_90")) if i % 3 == 0 else "") for i in range(15)]
        for i in range(1000):
            module(f"app{i}/2.1", [f"part{i % 15 // 3 * 40 + 39}/1.0", *(["CUDA/12.4"] if i % 3 == 0 else [])])
            for j in range(3):
                shutil.copy(kinds[i % 15], self.at(f"sw/software/app{i}/2.1/bin/run{i}-{j}"))
        done = self.run_("/usr/bin/time", "-f", "%e s, %M KB", TOOL, "doctor", "--gpu=H100", "--driver=535", "sw/software", timeout=900)
        print(f"doctor on a tree of 3000 programs: {done.stderr.splitlines()[-1]}; {done.stdout.splitlines()[0]}", flush=True)

    def tools(self):
        lines = (FIXTURES / "log-v1.jsonl").read_text().splitlines()[:6]
        for logs, repeat in ((1000, 4), (10_000, 4), (1000, 40)):
            for rank in range(logs):
                self.write(f"logs{logs}x{repeat}/{rank}", "\n".join(lines * repeat).replace('"rank":"0"', f'"rank":"{rank}"'))
            began = time.perf_counter()
            peak = self.ok("/usr/bin/time", "-f", "%M", TOOL, "report", f"logs{logs}x{repeat}").stderr.strip()
            print(f"report on {logs} logs of {6 * repeat} lines: {time.perf_counter() - began:.2f} s, {peak} KB", flush=True)
        must(sys.executable, "-m", "venv", "--without-pip", self.root / "venv")
        (site,) = self.root.glob("venv/lib/python*/site-packages")
        must("cp", "-rs", *fetched("wheels-12").iterdir(), site)
        for i in range(50_000):
            self.write(site / f"pkg{i // 20}/m{i}.{'py' if i % 100 else 'so'}", b"" if i % 100 else self.sample.read_bytes())
        cusparse = site / "nvidia/cusparse/lib/libcusparse.so.12"
        for title, *command in (("doctor on a venv of 50000 files", TOOL, "doctor", "venv"), ("doctor on cuSPARSE", TOOL, "doctor", cusparse),
                                ("libtree on it", "libtree", cusparse), ("ldd on it", "ldd", cusparse)):
            if shutil.which(command[0]):
                print(f"{title}: {statistics.median(self.seconds(*command) for _ in range(7)) * 1000:.1f} ms", flush=True)
        for title, setup, load, env in (("cuda-pathfinder", "from cuda.pathfinder import load_nvidia_dynamic_lib as f", "f('cudart')", {"PYTHONPATH": fetched("pathfinder")}),
                                        ("ours", "pass", "ctypes.CDLL('libcudart.so.12')", PRELOAD)):
            code = f"import ctypes, time; {setup}; began = time.perf_counter(); {load}; print(time.perf_counter() - began)"
            print(f"finding and loading cudart in a venv, {title}: {statistics.median(self.figures('venv/bin/python', '-c', code, **env)[0] for _ in range(9)) * 1000:.2f} ms")


if __name__ == "__main__":
    if "launches" not in sys.argv:
        machine.enter()
    bench = Bench()
    try:
        for section in sys.argv[1:] or ("calls", "children", "python", "enable", "runfiles", "memory", "growth", "modules", "lookups", "torch", "output", "image", "site", "tree", "tools"):
            getattr(bench, section)()
    finally:
        bench.doCleanups()
