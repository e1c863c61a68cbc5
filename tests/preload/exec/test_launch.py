"""`run` and the doctor work from one model of the process that a command starts."""

import json

from faults import FaultCase
from harness import SP, TOOL, calls, defines

NAME = "libcudart.so.12"


class Launch(FaultCase):
    def test_program_that_runs_with_its_runtime_preloaded_is_sound(self):
        runtime = self.lib(f"cuda/{NAME}")
        host = self.host(needs=[runtime])
        self.finding(self.doctor(host), "library-missing")

        self.env["LD_PRELOAD"] = runtime

        self.ok(host)
        self.assertEqual(self.ok(TOOL, "run", host).stderr, "")
        (tree,) = json.loads(self.ok(TOOL, "doctor", "--json", host).stdout)["tree"]
        self.assertEqual(
            [(node["path"], node["via"]) for node in tree["children"]],
            [(str(runtime), "preloaded")],
        )

    def test_preloaded_runtime_serves_a_library_too(self):
        runtime = self.lib(f"cuda/{NAME}")
        plugin = self.lib("x/plugin.so", needs=[runtime])
        self.finding(self.doctor(plugin), "library-missing")

        self.assert_sound(plugin, LD_PRELOAD=runtime)

    def test_preloaded_copy_is_the_one_that_is_judged(self):
        right = self.lib(f"right/{NAME}", source=defines("cudaFree"))
        host = self.host(needs=[right], runpath=right.parent, source=calls("cudaFree"))
        old = self.lib(f"old/{NAME}")
        self.assert_sound(host)

        finding = self.finding(self.doctor(host, LD_PRELOAD=old), "shadowed")

        self.assertIn(f"gets {old}", finding["message"])
        self.assertFalse(finding["repairable"])

    def test_both_search_the_runfiles_of_a_script(self):
        right = self.lib(f"tool.runfiles/cuda/{NAME}")
        script = self.write("tool", f"#!{self.host(needs=[right])}\n", 0o755)
        self.assertEqual(self.run_(script).returncode, 127)

        self.assertIn(f"{NAME} -> {right}", self.ok(TOOL, "run", script).stderr)
        self.assertEqual(self.finding(self.doctor(script), "library-missing")["repair"], str(right))

    def test_run_searches_the_venv_of_a_script_as_the_library_does(self):
        right = self.lib(f"{SP}/nvidia/cuda_runtime/lib/{NAME}")
        self.write("venv/pyvenv.cfg", "")
        python = self.host("base/bin/python3", needs=[right])
        self.assertEqual(self.run_(TOOL, "run", python).returncode, 127)

        self.ok(TOOL, "run", python, self.write("venv/bin/tool", ""))

    def test_nothing_is_repairable_where_no_preload_works(self):
        host = self.host(needs=[self.lib(f"app/lib/{NAME}")])
        self.assertTrue(self.finding(self.doctor(host), "library-missing")["repairable"])

        host.chmod(0o4755)

        self.assertFalse(self.finding(self.doctor(host), "library-missing")["repairable"])

    def test_no_number_of_other_variables_hides_one(self):
        self.env.update({f"CUDARESOLVE_X{i}": "1" for i in range(100)})
        self.env["CUDA_HOME"] = self.root / "cuda"

        self.repairs(self.lib(f"cuda/lib64/{NAME}"), self.host(), "open", NAME)

    def test_bad_option_is_quoted_whole(self):
        done = self.run_(TOOL, "run", "--log", "a;b", "true")

        self.assertEqual(done.returncode, 125)
        self.assertIn("'a;b' is none of off, changes, cuda, libs, all\n", done.stderr)

    def test_programs_name_errors_as_libc_does(self):
        self.link("loop", "loop")

        self.assertIn("Too many levels of symbolic links", self.run_(TOOL, "doctor", "loop").stderr)

    def test_script_is_the_host_of_a_library(self):
        right = self.lib(f"tool.runfiles/cuda/{NAME}")
        plugin = self.lib("x/plugin.so", needs=[right])
        self.assertFalse(self.finding(self.doctor(plugin), "library-missing")["repairable"])

        findings = self.doctor(self.write("tool", f"#!{self.host()}\n", 0o755), plugin)

        self.assertEqual([f["repair"] for f in findings if f["library"] == NAME], [str(right)])

    def test_two_scripts_of_one_interpreter_are_told_apart(self):
        line = f"#!{self.host(needs=[self.lib(f'a.runfiles/cuda/{NAME}')])}\n"
        scripts = [self.write(name, line, 0o755) for name in "ab"]

        findings = [f for f in self.doctor(*scripts) if f["library"] == NAME]

        self.assertEqual([f["repaired_by"] for f in findings], ["run", None])

    def test_script_that_has_env_split_its_line(self):
        self.leaves_unread = True
        host = self.host(needs=[self.lib(f"app/lib/{NAME}")])
        self.env["PATH"] += f":{host.parent}"
        script = self.write("tool", "#!/usr/bin/env -S host list  cudart\n", 0o755)
        self.assertEqual(self.run_(script).returncode, 127)

        self.assertIn(f"app/lib/{NAME}", self.ok(TOOL, "run", script).stdout)
        self.assertEqual(self.finding(self.doctor(script), "library-missing")["repaired_by"], "run")

    def test_wrong_copy_in_ld_preload_is_taken_out_of_it(self):
        other = self.lib("other.so")
        self.env["LD_PRELOAD"] = f"{self.lib(f'stubs/{NAME}')}:{other}"

        self.apply_fix(self.finding(self.doctor(), "stub-library"))

        self.assertEqual(self.env["LD_PRELOAD"], str(other))
