"""The example workspace under real Bazel, with real NVRTC and no network."""

import re
import shutil
import subprocess

from harness import TOP, fetched, must
from installed import InstalledCase

EMPTY_REPOSITORIES = {
    "rules_cc": {"cc/BUILD": "", "cc/defs.bzl": "".join(
        f"def {rule}(**kwargs):\n    native.{rule}(**kwargs)\n"
        for rule in ("cc_library", "cc_binary", "cc_test", "cc_import", "cc_toolchain", "cc_toolchain_suite", "cc_proto_library"))},
    "rules_java": {},
    "rules_python": {},
    "rules_java_builtin": {
        "java/BUILD": "", "toolchains/BUILD": "",
        "java/repositories.bzl": "def rules_java_dependencies():\n    pass\ndef rules_java_toolchains():\n    pass\n",
        "toolchains/local_java_repository.bzl": "def local_java_repository(**kwargs):\n    pass\n",
        "toolchains/jdk_build_file.bzl": 'JDK_BUILD_TEMPLATE = ""\n'},
}


class Bazel(InstalledCase):
    def bazel(self, command, *arguments):
        home = fetched("bazel")
        return self.run_(home / "bin/bazel-real", f"--output_user_root={home}/share/bazel", f"--output_base={self.root}/out",
                         "--max_idle_secs=60", command, *(self.flags if command != "shutdown" else []), *arguments,
                         env={"JAVA_HOME": home / "lib/jvm", "USER": "test"}, cwd=self.workspace, timeout=600)

    def set_up_workspace(self):
        self.workspace = shutil.copytree(TOP / "scripts/bazel-example", self.root / "example", ignore=shutil.ignore_patterns("bazel-*", "cuda"))
        self.flags = ["--noenable_bzlmod", "--repository_disable_download",
                      f"--override_repository=cudaresolve={self.prefix}/share/cudaresolve/bazel"]
        for name, files in EMPTY_REPOSITORIES.items():
            for path, text in {"WORKSPACE": "", "BUILD": "", **files}.items():
                self.write(f"repositories/{name}/{path}", text)
            self.flags.append(f"--override_repository={name}={self.root}/repositories/{name}")
        for name in ("libnvrtc.so.13", "libnvrtc-builtins.so.13.0"):
            shutil.copy(self.nvrtc.with_name(name), self.at(f"example/cuda/{name}"))
        self.addCleanup(self.bazel, "shutdown")

    def expect(self, text, *arguments):
        done = self.bazel(*arguments)
        self.assertIn(text, done.stdout, done.stderr)
        return done

    def deployed(self, name):
        self.assertEqual(self.bazel("build", f"//:{name}").returncode, 0)
        must("tar", "-chf", self.at("app.tar"), "-C", self.workspace / "bazel-bin", name, f"{name}.runfiles")
        must("tar", "-xf", self.at("app.tar"), "-C", self.at(f"{name}/x").parent)
        return self.root / name / name

    def assert_cleared(self, name):
        for program in self.workspace / "bazel-bin" / name, self.deployed(name):
            self.assertIn("NVRTC_SUCCESS", self.ok(program).stdout)
            for command in "why", "doctor":
                done = self.ok(self.prefix / "bin/cudaresolve", command, program)
                self.assertNotIn("To fix", done.stdout + done.stderr)

    def test_each_printed_fix_works(self):
        self.set_up_workspace()
        build = self.workspace / "BUILD.bazel"
        plain = build.read_text().partition("cc_test(\n")[0].replace('load("@cudaresolve', '# ')
        build.write_text(plain)
        self.expect("NVRTC_ERROR_BUILTIN_OPERATION_FAILURE", "run", "//:compile")
        report = self.run_(self.prefix / "bin/cudaresolve", "why", self.workspace / "bazel-bin/compile").stderr
        imported, edit, load, rule = re.findall(r"(?m)^ {17}(\S.*)", report)
        dependency, option = re.findall('"[^"]*"', edit)

        build.write_text(f"{load}\n{plain}\n{rule}\n")
        self.assert_cleared("compile_resolved")
        self.expect("NVRTC_SUCCESS", "run", "--noenable_runfiles", "//:compile_resolved")

        build.write_text(plain.replace('[":nvrtc"]', f'[":nvrtc", {dependency}], linkopts = [{option}]') + imported)
        self.assert_cleared("compile")

    def test_run_test_and_deploy(self):
        self.set_up_workspace()
        under = "--run_under=@cudaresolve//:run_under"
        self.expect("NVRTC_ERROR_BUILTIN_OPERATION_FAILURE", "run", "//:compile")
        self.expect("NVRTC_SUCCESS", "run", "//:compile_resolved")
        self.expect("NVRTC_SUCCESS", "run", under, "//:compile")

        sandboxed = "test", "--spawn_strategy=sandboxed", "--nozip_undeclared_test_outputs", "--test_output=all"
        self.expect("NVRTC_ERROR_BUILTIN_OPERATION_FAILURE", *sandboxed, "//:compile_test")
        for flags, name in (((), "compile_resolved_test"), ((under,), "compile_test")):
            self.expect("PASSED", *sandboxed, *flags, f"//:{name}")
            (log,) = (self.workspace / f"bazel-testlogs/{name}/test.outputs").glob("cudaresolve-*.log")
            self.assertIn('"action":"redirect"', log.read_text())
            self.assertIn("libnvrtc-builtins.so.13.0", self.ok(self.prefix / "bin/cudaresolve", "report", log).stdout)

        self.assertEqual(self.bazel("build", "//:compile", "//:compile_resolved").returncode, 0)
        built = self.workspace / "bazel-bin"
        must("cp", "-rL", *(built / (name + end) for name in ("compile", "compile_resolved") for end in ("", ".runfiles")), self.at("deployed/x").parent)
        self.bazel("shutdown")
        subprocess.run(["chmod", "-R", "u+w", self.root / "out"], check=True)
        for gone in (self.root / "out", self.workspace / "cuda", self.prefix):
            shutil.rmtree(gone)
        self.assertIn("NVRTC_ERROR_BUILTIN", self.run_("deployed/compile").stdout)
        self.assertIn("NVRTC_SUCCESS", self.ok("deployed/compile_resolved").stdout)
