"""A diagnosis changes nothing and leaks nothing, and neither does a pasted fix."""

import json
import time

import machine
from harness import LIBRARY, TOOL, calls, defines, tool
from packaged import SITE, PackagedCase, ReportCase

RUNTIME = "libcudart.so.12"
SECRET = "s3cr3t"


class Pasting(PackagedCase):
    def shells(self):
        return ["sh"], ["bash", "--norc"], [tool("zsh"), "-f", "+Z"]

    def paste_into(self, shell, then, *arguments):
        report = self.run_(TOOL, "doctor", *arguments).stdout
        commands = report.partition("To fix:\n")[2]
        self.assertNotIn("\n  #", "\n" + commands)
        self.run_(*shell, "-i", input=commands + then, start_new_session=True)
        return report

    def test_advice_goes_with_its_finding(self):
        self.write("results", "kept")
        log = self.write("log", f"ImportError: {RUNTIME}>results&: cannot open shared object file")
        for shell in self.shells():
            self.assertIn("help: Install", self.paste_into(shell, "", log))
            self.assertEqual(self.at("results").read_text(), "kept")

    def test_each_shell_gets_the_same_value(self):
        right = self.lib("it's !a *b ~c/libcublas.so.12", source=defines("cublasCreate_v2"))
        self.lib("stubs/libcublas.so.12")
        app = self.host(needs=[right, "libcufft.so.11"])
        for kept in f"{right.parent}", f"{right.parent.parent}/x:=ls:{right.parent}":
            self.env["LD_LIBRARY_PATH"] = f"{self.root}/stubs:{kept}"
            for shell in self.shells():
                self.paste_into(shell, 'printf %s "$LD_LIBRARY_PATH" > after\n', app)
                self.assertEqual(self.at("after").read_text(), kept, shell)
                self.at("after").unlink()

    def test_no_fix_edits_a_packages_file(self):
        runtime = self.nvidia("cuda-runtime", RUNTIME, "12.4.127")
        self.env["CUDARESOLVE_PATH"] = runtime.parent
        self.write(f"{SITE}/solver-1.dist-info/METADATA", "Version: 1\n")
        self.write(f"{SITE}/solver-1.dist-info/RECORD", "solver/solve,,\n../../../bin/solve,,\n")
        self.write("spack/.spack/spec.json", "{}")
        self.write("eb/easybuild/solver.eb", "")

        self.assertIn("patchelf", self.examine(self.host("own/solve", needs=[runtime]))["fix"])
        for path in f"{SITE}/solver/solve", "env/bin/solve", "spack/bin/solve", "eb/bin/solve":
            fix = self.examine(self.host(path, needs=[runtime]))["fix"]
            self.assertIn("LD_LIBRARY_PATH", fix)
            self.assertNotIn("patchelf", fix)

    def test_no_fix_edits_a_file_of_the_systems_packages(self):
        self.need_namespace()
        runtime = self.lib(f"lib/{RUNTIME}")
        app = self.host("vendor/solve", needs=[runtime])
        fields = (
            "Package: solver",
            "Status: install ok installed",
            "Architecture: all",
            "Version: 1",
        )
        self.write("dpkg/status", "\n".join(fields) + "\n")
        self.write("dpkg/info/solver.list", f"{app}\n")
        tool("dpkg-query")
        machine.mount("--bind", self.root / "dpkg", "/var/lib/dpkg")
        self.addCleanup(self.ok, "umount", "/var/lib/dpkg")

        self.assertNotIn("patchelf", self.examine(app, CUDARESOLVE_PATH=runtime.parent)["fix"])


class Secrets(ReportCase):
    def test_in_a_commands_arguments(self):
        app = self.host(needs=[RUNTIME])
        for words in (
            [f"--api-key={SECRET}", "--token", SECRET, "--hf_token", f"two {SECRET}"],
            [f'os.putenv("OPENAI_API_KEY","{SECRET}"); setenv("A_TOKEN", "{SECRET}")'],
            ["-p", SECRET, "-u", f"me:{SECRET}", f"--password=a {SECRET}", f"wandb.key={SECRET}"],
            [f"https://me:{SECRET}@example.com/a", f"redis://:{SECRET}@db", f"s3://b?X={SECRET}"],
            [f"https://example.com/t/{SECRET}/a", f"https://{SECRET}@example.com"],
            ["-c", f"export A=b HF_TOKEN='x {SECRET}'; run --secret \"x {SECRET}\""],
            ["-H", f"Authorization: Bearer {SECRET}", json.dumps({"apiKey": SECRET})],
            ["-c", f"run --api-key \\\n  {SECRET}", f"--export=URL=https://h/x,HF_TOKEN={SECRET}"],
            [f"jdbc:db://h;user=a;password={SECRET}", f"https://h/cb#access_token={SECRET}"],
            ["-c", f'"--password" "{SECRET}" --token $\'{SECRET}\' "--token=a {SECRET}"'],
            [json.dumps(["--token", SECRET]), f"API_KEY_2={SECRET}", f"me:{SECRET}@tcp(h:1)/db"],
            [f"hf_{SECRET}abcdefghijkl", f"{SECRET}0123456789abcdef0123456789abcdef"],
        ):
            for form in [], ["-v"], ["--json"]:
                report = self.run_(TOOL, "why", *form, app, *words).stderr
                self.assertIn("library-missing", report)
                self.assertNotIn(SECRET, report)

    def test_other_arguments_stay(self):
        words = "--max-tokens", "5", "--tokenizer=gpt2", "-p", "8080", "https://example.com/a@v1"
        words += "--no-auth", "a.py", "--sort-key", "loss", "--pass", "2", "-DSORT_KEY=3"
        words += "hf_hub_download_model_weights_v2", "https://h:8080/@scope/pkg", "-u", "b.py"
        words += "-u", "CUDA_HOME", "-p", "env/bin/python", "-p", ".venv", "-p", "python3.12"

        self.assertEqual(self.why("true", *words)["command"]["line"], " ".join(["true", *words]))

    def test_in_a_trace(self):
        self.write("bin/nvcc", "#!/bin/sh\n", 0o755)
        self.env["PATH"] += f":{self.root}/bin"
        inner = f"A={SECRET}; nvcc -DB={SECRET} -arch=sm_90 -L /lib --x {SECRET} a.o"
        trace = self.at("trace")

        self.started("sh", "-c", f"sh -c '{inner}'; :", CUDARESOLVE_TRACE=trace)

        self.assertIn('["nvcc","-arch=sm_90","-L","/lib","a.o"]', trace.read_text())
        self.assertNotIn(SECRET, trace.read_text())

    def test_in_a_link_command(self):
        report = self.examine("--link-line", f"nvc -acc -DTOKEN={SECRET} a.o -lnvc")

        self.only(report, "link-order")
        self.assertNotIn(SECRET, json.dumps(report))


class Running(ReportCase):
    def test_text_never_chooses_what_the_probe_loads(self):
        mark = f'fclose(fopen("{self.root}/ran", "w"));'
        source = f"#include <stdio.h>\n__attribute__((constructor)) static void c(void) {{{mark}}}"
        nvrtc = self.lib("theirs/libnvrtc.so.12", source=source)
        app = self.host("theirs/app", needs=[nvrtc], runpath="$ORIGIN")
        text = f"{app}: error while loading shared libraries: {RUNTIME}: cannot open shared object "

        self.run_(TOOL, "doctor", "--probe", self.write("jobs/log", text + "file"), "jobs")
        self.assertFalse(self.at("ran").exists())
        self.run_(TOOL, "doctor", "--probe", app)
        self.assertTrue(self.at("ran").exists())

    def test_each_nvcc_is_asked_once(self):
        script = f'#!/bin/sh\necho "$1" >> {self.root}/asked; echo "tools, release 12.4, V12"\n'
        self.env["PATH"] = f"{self.write('bin/nvcc', script, 0o755).parent}:{self.env['PATH']}"
        log = "".join(f"nvcc {i}.o -L/l{i} -o app -lcudart\n" for i in range(200))

        self.examine(self.write("log", log))

        self.assertEqual(self.at("asked").read_text().split(), ["--version", "-dryrun"])


class Leftovers(ReportCase):
    def test_server_that_sets_the_library_up_for_its_child(self):
        right = self.lib(f"lib/{RUNTIME}")
        child = f"LD_PRELOAD={LIBRARY} CUDARESOLVE_PATH={right.parent} {self.host()} open {RUNTIME}"
        server = f"until [ -e go ]; do sleep 0.05; done; {child} list {self.root}; : > ended"
        self.run_(TOOL, "why", "sh", "-c", f"sh -c '{server}' > output 2>&1 &")
        self.write("go", "")
        for _ in range(600):
            time.sleep(0 if self.at("ended").exists() else 0.05)

        self.assertIn(f" {right}\n", self.at("output").read_text())

    def test_server_that_outlives_the_watcher(self):
        app = self.host()
        wait = "until [ -e go ]; do sleep 0.05; done"
        server = f"{wait}; {app} open libm.so.6; env | grep -e CUDARES -e PRELOAD; : > ended"
        self.env["CUDARESOLVE_SCOPE"] = "all"
        for watcher in "why", "lock":
            self.run_(TOOL, watcher, "sh", "-c", f"sh -c '{server}' > output 2>&1 &")
            self.write("go", "")
            for _ in range(600):
                time.sleep(0 if self.at("ended").exists() else 0.05)
            expected = self.ok(app, "open", "libm.so.6").stdout + "CUDARESOLVE_SCOPE=all\n"

            self.assertEqual(self.at("output").read_text(), expected)
            self.at("go").unlink()
            self.at("ended").unlink()

    def test_trace_leaves_the_temporary_directory_to_the_command(self):
        self.need_namespace()
        self.env["TMPDIR"] = small = self.at("small/x").parent
        machine.mount("-t", "tmpfs", "-o", "size=2m", "none", small)
        self.addCleanup(self.ok, "umount", small)
        self.env["PYTHONPATH"] = "x" * 20000  # each record of a start has it
        work = "for i in $(seq 200); do /bin/true; done; sleep 0.2"

        report = self.why("sh", "-c", f"{work}; head -c 2000000 /dev/zero > $TMPDIR/result")

        self.assertEqual(report["command"]["exit"], 0)

    def test_trace_stops_at_its_limit(self):
        trace = self.write("trace", "")
        with open(trace, "w") as file:
            file.truncate(256 << 20)

        done = self.preloaded(self.host(), "open", "libm.so.6", CUDARESOLVE_TRACE=trace)

        self.assertEqual((done.returncode, trace.stat().st_size), (0, 256 << 20))
        self.assertIn("could not write its records", done.stderr)


class Repairs(ReportCase):
    def test_repaired_part_of_cudnn_is_an_error(self):
        front = self.lib("own/libcudnn.so.9")
        part = self.lib("elsewhere/libcudnn_cnn.so.9")
        self.env["CUDARESOLVE_PATH"] = part.parent

        report = self.why(self.host(needs=[front], runpath=front.parent), *self.by(front, part))

        self.assertTrue(self.only(report, "library-missing")["repaired"])

    def test_repair_that_a_library_could_do_without_is_a_note(self):
        user = self.lib("own/libcublasLt.so.12")
        nvrtc = self.lib("elsewhere/libnvrtc.so.12")
        self.env["CUDARESOLVE_PATH"] = nvrtc.parent

        report = self.why(self.host(needs=[user], runpath=user.parent), *self.by(user, nvrtc))

        repaired = [(f["severity"], f["library"]) for f in report["findings"] if f.get("repaired")]
        self.assertEqual(repaired, [("note", nvrtc.name)])

    def by(self, opener, library):
        return "open", opener, "ask", library.name

    def test_rule_that_leads_to_a_wrong_copy(self):
        stub = self.stub("stubs/libcuda.so.1")
        self.driver("real", "570.1.2")
        self.search_path("real")
        app = self.host(needs=[stub])
        self.env["CUDARESOLVE_RULES"] = f"redirect libcuda.so.1 {stub}"

        for report in self.examine(app), self.why(app):
            finding = self.only(report, "stub-driver")
            self.assertIn("CUDARESOLVE_RULES:1", " ".join(finding["evidence"]))

    def test_lock_sees_a_stub_in_the_drivers_place(self):
        app = self.host(needs=[self.stub("stubs/libcuda.so.1")])
        self.driver("real", "570.1.2")
        self.search_path("real")
        self.ok(TOOL, "lock", app)
        self.search_path("stubs", "real")

        done = self.run_(TOOL, "lock", "--check", "cudaresolve.lock")

        self.assertEqual(done.returncode, 1)
        self.assertIn("a stub is now in the driver's place", done.stdout)
        self.ok(TOOL, "lock", app)
        self.ok(TOOL, "lock", "--check", "cudaresolve.lock")

    def test_headline_says_that_there_is_no_driver(self):
        done = self.ok(TOOL, "why", self.host(), "open", "libcuda.so.1")

        self.assertIn("on a machine with no NVIDIA driver", done.stderr.strip().splitlines()[0])

    def test_module_that_lacks_a_symbol_is_told_of_among_many(self):
        driver = self.driver("real", "570.1.2", source=defines("cuInit"))
        self.search_path("real")
        modules = [self.lib(f"{i}.so", needs=[driver], source=calls("cuInit")) for i in range(4)]
        modules.append(self.lib("new.so", needs=[driver], source=calls("cuLaunchKernelEx")))

        done = self.preloaded(self.host(), *(word for m in modules for word in ("open", m)))

        self.assertRegex(done.stderr, r"\Acudaresolve: libcuda.so.1 .*new.so.*cuLaunchKernelEx")
