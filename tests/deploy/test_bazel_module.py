"""The archive as a module, under real Bazel 7 and 9, with real NVRTC and nothing installed."""

import json
import re
import shutil

from harness import TOOL, TOP, IsolatedCase, fetched, fixture, must
from installed import packaged

BUILTINS = "libnvrtc-builtins.so.13.0"
NOTHING = "def {0}(name, **kwargs):\n    native.filegroup(name = name)\n"
EXTENSION = """
def _make(context):
    context.file("BUILD", "")

_empty = repository_rule(_make)
{0} = module_extension(lambda _: [_empty(name = name) for name in {1}] and None)
"""
HOST = """
load("//host:extension.bzl", "host_platform_repo")
host = module_extension(lambda _: host_platform_repo(name = "host_platform"))
"""

# What Bazel's own tools ask of the registry's modules.
STAND_INS = {
    "rules_shell": {"shell/sh_binary.bzl": NOTHING.format("sh_binary")},
    "rules_java": {"java/extensions.bzl": EXTENSION.format("toolchains", ["local_jdk"])},
}
NATIVE_RULES = "".join(
    f"def {rule}(**kwargs):\n    native.{rule}(**kwargs)\n"
    for rule in "cc_library cc_binary cc_test cc_import cc_toolchain cc_toolchain_suite".split()
)
MORE_TARGETS = """
cc_test(name = "no_data", srcs = ["compile.c"], deps = [":nvrtc"])
cudaresolve_test(name = "no_data_test", actual = ":no_data")
cc_test(name = "show", srcs = ["show.c"], env_inherit = ["FIRST"])
cudaresolve_test(
    name = "show_test",
    actual = ":show",
    data = ["compile.c"],
    env = {"FILE": "$(rootpath compile.c)"},
    env_inherit = ["SECOND"],
)
"""
SHOW = """#include <stdio.h>
#include <stdlib.h>
int main(void) { printf("%s %s %s\\n", getenv("FIRST"), getenv("SECOND"), getenv("FILE")); }
"""


class Module(IsolatedCase):
    def bazel(self, command, *arguments):
        start = f"--output_user_root={self.home}/share/bazel", f"--output_base={self.root}/out"
        env = {"JAVA_HOME": self.home / "lib/jvm", "USER": "test", "FIRST": "a", "SECOND": "b"}
        flags = self.flags if command != "shutdown" else []
        words = self.home / "bin/bazel-real", *start, "--max_idle_secs=60", command, *flags
        return self.run_(*words, *arguments, env=env, cwd=self.workspace, timeout=600)

    def expect(self, text, *arguments):
        done = self.bazel(*arguments)
        self.assertIn(text, done.stdout, done.stderr)
        return done

    def stand_in_for_the_registry(self, rules_cc):
        (install,) = (path.parent for path in self.home.glob("share/bazel/install/*/platforms"))
        tools = (install / "embedded_tools/MODULE.bazel").read_text()
        shutil.copytree(install / "platforms", self.root / "modules/platforms")
        files = {**STAND_INS, "rules_cc": rules_cc, "platforms": {"host.bzl": HOST}}
        for name in re.findall(r'bazel_dep\(name = "([^"]+)"(?!.*None)', tools):
            module = f'module(name = "{name}")\n'
            if name == "platforms":
                module += 'use_repo(use_extension("//:host.bzl", "host"), "host_platform")\n'
            self.write(f"modules/{name}/MODULE.bazel", module)
            for path, text in files.get(name, {}).items():
                self.write(f"modules/{name}/{path}", text).with_name("BUILD").touch()
            self.flags.append(f"--override_module={name}={self.root}/modules/{name}")

    def set_up_workspace(self, release, rules_cc, *flags):
        """The example, with the README's lines in place of its own override."""
        self.home = fetched(release)
        self.flags = ["--lockfile_mode=off", f"--registry=file://{self.root}/none", *flags]
        self.stand_in_for_the_registry(rules_cc)
        example, self.workspace = TOP / "scripts/bazel-example", self.root / "example"
        shutil.copytree(example, self.workspace, ignore=shutil.ignore_patterns("bazel-*", "cuda"))
        (self.workspace / "WORKSPACE").unlink()
        archive = packaged()[0]
        recipe = re.search(r"archive_override\(.*?\)", (TOP / "README").read_text(), re.S)[0]
        recipe = re.sub(r'"https:[^"]*"', f'"file://{archive}"', recipe)
        module = (example / "MODULE.bazel").read_text().partition("local_path_override")[0]
        self.write("example/MODULE.bazel", module + recipe)
        self.write("example/BUILD.bazel", (example / "BUILD.bazel").read_text() + MORE_TARGETS)
        self.write("example/show.c", SHOW)
        for name in "libnvrtc.so.13", BUILTINS:
            shutil.copy(
                fetched("nvrtc-13.0") / "nvidia/cu13/lib" / name, self.at("example/cuda/x").parent
            )
        self.addCleanup(self.bazel, "shutdown")

    def logged(self, name):
        (log,) = (self.workspace / f"bazel-testlogs/{name}/test.outputs").iterdir()
        self.assertIn(BUILTINS, self.run_(TOOL, "report", log).stdout)
        return json.loads(log.read_text().splitlines()[-1])

    def check(self):
        under = "--run_under=@cudaresolve//:run_under"
        test = "test", "--spawn_strategy=sandboxed", "--nozip_undeclared_test_outputs"
        test += ("--test_output=all",)
        self.expect("NVRTC_ERROR_BUILTIN", "run", "//:compile")
        self.assertNotIn(
            "outside", self.expect("NVRTC_SUCCESS", "run", "//:compile_resolved").stderr
        )
        self.expect("NVRTC_SUCCESS", "run", under, "//:compile")
        self.expect("NVRTC_SUCCESS", *test, under, "//:compile_test")
        self.expect("a b ./compile.c", *test, "//:show_test")

        self.expect("PASSED", *test, "//:no_data_test")
        self.assertIn(f"add {BUILTINS} to the target's data", self.logged("no_data_test")["reason"])
        scope = "--test_env=CUDARESOLVE_SCOPE=runfiles"
        self.expect("NVRTC_ERROR_BUILTIN", *test, scope, "//:no_data_test")
        self.expect("PASSED", *test, scope, "//:compile_resolved_test")
        self.assertEqual(self.logged("compile_resolved_test")["action"], "redirect")

        self.assertEqual(self.bazel("build", "//:compile_resolved").returncode, 0)
        built = self.workspace / "bazel-bin/compile_resolved"
        must("cp", "-rL", built, f"{built}.runfiles", self.at("deployed/x").parent)
        shutil.rmtree(self.workspace / "cuda")
        self.link("opt/current", "../deployed/compile_resolved")
        link = self.link("bin/compile", self.root / "opt/current")
        self.assertIn("NVRTC_SUCCESS", self.ok(link).stdout)

    def test_bazel_7(self):
        self.set_up_workspace("bazel", {"cc/defs.bzl": NATIVE_RULES}, "--noenable_workspace")
        self.check()

    def test_bazel_9(self):
        rules = {"cc/defs.bzl": fixture("rules_cc.bzl")}
        rules.update(
            {f"cc/{name}.bzl": NOTHING.format(name) for name in ("cc_library", "cc_binary")}
        )
        self.set_up_workspace("bazel-9", rules, "--incompatible_autoload_externally=")
        self.check()
