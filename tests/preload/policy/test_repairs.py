"""Faults that the library repairs."""

import os

from faults import FaultCase
from harness import NATIVE, SP, calls, defines, holds

BUILTINS = "libnvrtc-builtins.so.12.4"


class Builtins(FaultCase):
    def nvrtc(self, directory, soname="libnvrtc.so.12", opens=BUILTINS):
        return self.lib(f"{directory}/{soname}", source=holds(opens))

    def ask(self, right, host, nvrtc, name=BUILTINS, diagnosis="builtins-missing", **options):
        return self.repairs(right, host, "open", nvrtc, "ask", name, diagnosis=diagnosis, examine=[nvrtc], **options)

    def test_beside_nvrtc_despite_the_programs_runpath(self):
        nvrtc, right = self.nvrtc("cuda"), self.lib(f"cuda/{BUILTINS}")
        done = self.ask(right, self.host(needs=[nvrtc], runpath=nvrtc.parent), nvrtc)
        self.assertEqual(len(done.stderr.splitlines()), 1)
        self.assertTrue(done.stderr.startswith(f"cudaresolve: {BUILTINS} -> {right} (wanted by libnvrtc.so.12;"))

    def test_plain_builtins_among_alt_twins(self):
        directory = f"{SP}/nvidia/cu13/lib"
        self.lib(f"{directory}/libnvrtc.alt.so.13")
        self.lib(f"{directory}/libnvrtc-builtins.alt.so.13.0")
        right = self.lib(f"{directory}/libnvrtc-builtins.so.13.0")
        self.ask(right, self.host(), self.nvrtc(directory, "libnvrtc.so.13", right.name), right.name)

    def test_beside_the_target_of_a_lone_link(self):
        nvrtc = self.link("out/_solib_k8/x/libnvrtc.so.12", self.nvrtc("external/cuda"))
        self.ask(self.lib(f"external/cuda/{BUILTINS}"), self.host(), nvrtc, fix=False)

    def test_own_release_instead_of_the_systems(self):
        name = "libnvrtc-builtins.so"
        self.link(f"system/{name}", self.lib("system/libnvrtc-builtins.so.13.0"))
        self.search_path("system")
        right = self.lib("old/libnvrtc-builtins.so.11.0")
        self.ask(right, self.host(), self.nvrtc("old", "libnvrtc.so.11.0", name), name, "builtins-mismatch")

    def test_right_name_on_the_wrong_release(self):
        self.link(f"system/{BUILTINS}", self.lib("system/libnvrtc-builtins.so.12.9"))
        self.search_path("system")
        self.ask(self.lib(f"cuda/{BUILTINS}"), self.host(), self.nvrtc("cuda"), diagnosis="builtins-mismatch")

    def test_hashed_file(self):
        self.lib("x.libs/libnvrtc-builtins-99999999.so.12.1")
        self.ask(self.lib("x.libs/libnvrtc-builtins-1a2b3c4d.so.12.4"), self.host(), self.nvrtc("x.libs"))

    def test_unversioned_file_that_shows_its_release(self):
        self.ask(self.lib("cuda/libnvrtc-builtins.so", BUILTINS), self.host(), self.nvrtc("cuda"))

    def test_from_a_constructor_and_after_a_failed_load(self):
        right = self.lib("app/lib/libcublas.so.12")
        early = self.lib("early.so", source='#include <dlfcn.h>\n__attribute__((constructor)) void up(void) { dlopen("libcublas.so.12", RTLD_NOW); }')
        self.repairs(right, self.host(needs=[early], runpath=self.root))
        self.repairs(right, self.host(), "open", self.lib("broken.so", needs=["libabsent.so"]), "open", early)

    def test_in_a_new_namespace(self):
        self.repairs(self.lib("app/lib/libcublas.so.12"), self.host(), "mopen", "libcublas.so.12")


class Runfiles(FaultCase):
    def setUp(self):
        super().setUp()
        self.nvrtc = self.lib("out/_solib_k8/x/libnvrtc.so.12", source=holds(BUILTINS))
        self.right = self.lib(f"external/other repo/data/{BUILTINS}")
        self.app = self.host("out/app", needs=[self.nvrtc], runpath="$ORIGIN/_solib_k8/x")

    def check(self, right=None):
        self.repairs(right or self.right, self.app, "open", self.nvrtc.name, "ask", BUILTINS, diagnosis="builtins-missing", fix=False)

    def test_tree_beside_the_program(self):
        self.link(f"out/app.runfiles/rules~~ext~repo/data/{BUILTINS}", self.right)
        self.check()

    def test_linked_directory_and_a_loop(self):
        self.link("out/app.runfiles/repo+", self.right.parent.parent)
        self.link("out/app.runfiles/_main/loop", "..")
        self.check()

    def test_tree_from_the_variables_of_a_test(self):
        self.link(f"sandbox/t.runfiles/repo/{BUILTINS}", self.right)
        self.env["TEST_SRCDIR"] = self.root / "sandbox/t.runfiles"
        self.check()

    def test_manifest_only(self):
        target = str(self.right)
        self.write("out/app.runfiles_manifest", f"_main/empty.py \r\n repo/a\\sb/{BUILTINS} {target}\r\n")
        self.check()

    def test_manifest_from_its_variable(self):
        self.env["RUNFILES_MANIFEST_FILE"] = self.write("m/MANIFEST", f"repo/lib {self.right.parent}")
        self.check()

    def test_copied_tree_outranks_its_stale_manifest(self):
        self.write("out/app.runfiles/MANIFEST", f"repo/{BUILTINS} {self.right}\n")
        self.check(self.lib(f"out/app.runfiles/repo/{BUILTINS}"))

    def test_unlikely_corner_of_a_large_tree(self):
        for i in range(4000):
            self.write(f"out/app.runfiles/_main/d{i % 20}/f{i}.txt", "")
        link = self.link(f"out/app.runfiles/_main/d7/a/b/c/{BUILTINS}", self.right)
        self.check()
        link.rename(link.with_name("libnvrtc-builtins-1a2b3c4d.so.12.4"))
        self.check()


class Places(FaultCase):
    NAME = "libcublas.so.12"

    def check(self, directory, program="app/bin/host"):
        self.repairs(self.lib(f"{directory}/{self.NAME}"), self.host(program, source=holds(self.NAME)), "open", self.NAME,
                     diagnosis="library-missing", fix=False)

    def test_each_variable(self):
        for variable, directory in (("CUDA_HOME", "lib64"), ("CUDA_PATH", "lib"), ("CONDA_PREFIX", "lib"),
                                    ("NVHPC_ROOT", "math_libs/12.4/lib64"), ("CUDARESOLVE_PATH", "."),
                                    ("PYTHONPATH", "nvidia/cublas/lib"), ("SPACK_ENV", ".spack-env/view/lib64")):
            with self.subTest(variable):
                self.env[variable] = self.root / variable
                self.check(f"{variable}/{directory}")
                del self.env[variable]

    def test_conda_prefix_that_is_not_activated(self):
        self.write("env/conda-meta/history", "")
        self.check("env/targets/sbsa-linux/lib", "env/libexec/deep/host")

    def test_venv_of_a_linked_interpreter(self):
        self.write("venv/pyvenv.cfg", "")
        python = self.link("venv/bin/python", self.host("base/bin/python3.12"))
        self.repairs(self.lib(f"{SP}/nvidia/cublas/lib/{self.NAME}"), python, "open", self.NAME)

    def test_frozen_application(self):
        self.check("dist/_internal/nvidia/cublas/lib", "dist/app")

    def test_same_release_of_the_hpc_sdk(self):
        self.lib(f"sdk/math_libs/12.6/lib64/{self.NAME}")
        runtime = self.lib("sdk/cuda/12.2/lib64/libcudart.so.12")
        self.repairs(self.lib(f"sdk/math_libs/12.2/lib64/{self.NAME}"), self.host(), "open", runtime, "open", self.NAME)

    def test_dependency_of_a_spack_package(self):
        self.lib(f"spack/cuda-12.1-{'b' * 32}/lib64/{self.NAME}")
        self.write(f"spack/app-1.0-{'a' * 32}/.spack/spec.json", f'{{"hash":"{"c" * 32}"}}')
        self.check(f"spack/cuda-12.4-{'c' * 32}/lib64", f"spack/app-1.0-{'a' * 32}/bin/app")

    def test_nearest_place_wins(self):
        self.env.update(CUDA_HOME=self.root / "far", CUDARESOLVE_PATH="$EXEC_ORIGIN/../../first")
        for directory in ("far/lib64", "app/lib", "app/bin", "first"):
            self.check(directory)

    def test_unversioned_name(self):
        self.repairs(self.lib("app/lib/libnvrtc.so.13"), self.host(source=holds("libnvrtc.so")), "open", "libnvrtc.so",
                     diagnosis="library-missing")

    def test_unversioned_name_takes_the_loaded_major(self):
        self.lib("app/lib/libnvrtc.so.13")
        self.repairs(self.lib("app/lib/libnvrtc.so.12"), self.host(), "open", self.lib("x/libcudart.so.12"), "open", "libnvrtc.so")

    def test_linker_script(self):
        self.write("lib/libcublas.so", "/* GNU ld script */\nINPUT ( libcublas.so.12 AS_NEEDED ( -lm ) )\n" + " " * 64)
        self.search_path("lib")
        right, host = self.lib("lib/libcublas.so.12"), self.host(source=holds("libcublas.so"))
        self.repairs(right, host, "open", self.at("lib/libcublas.so"))
        self.repairs(right, host, "open", "libcublas.so", diagnosis="linker-script")


class Cudnn(FaultCase):
    WHEEL = f"{SP}/nvidia/cudnn/lib"

    def test_engines_beside_the_real_files(self):
        cudnn = self.link("dist/_internal/libcudnn.so.9", self.lib("dist/_internal/nvidia/cudnn/lib/libcudnn.so.9"))
        right = self.lib("dist/_internal/nvidia/cudnn/lib/libcudnn_engines_precompiled.so.9")
        done = self.repairs(right, self.host("dist/app"), "open", cudnn, "ask", f"{right.name}.19.0", "ask", right.name,
                            diagnosis="library-missing", examine=[cudnn], fix=False)
        self.assertIn(".9.19.0 !!", done.stdout)
        self.assertEqual(len(done.stderr.splitlines()), 1)

    def test_vendored_copy_finds_the_wheels_part(self):
        right = self.lib(f"{self.WHEEL}/libcudnn_cnn.so.9")
        cudnn = self.lib(f"{SP}/foo.libs/libcudnn-74a4c495.so.9.1.0", source=holds(right.name))
        self.repairs(right, self.host(), "open", cudnn, "ask", right.name, diagnosis="library-missing", examine=[cudnn])

    def test_parts_that_an_extension_needs(self):
        graph = self.lib(f"{self.WHEEL}/libcudnn_graph.so.9")
        ops = self.lib(f"{self.WHEEL}/libcudnn_ops.so.9", needs=[graph])
        cnn = self.lib(f"{self.WHEEL}/libcudnn_cnn.so.9", needs=[ops, graph])
        extension = self.lib(f"{SP}/pkg/ext.so", needs=[cnn, ops])
        self.repairs(graph, self.host(), "open", extension, diagnosis="library-missing", examine=[extension], fix=False)
        self.assertNotIn("loaded", self.preloaded(self.host(), "open", extension, "close", "", "list", self.root).stdout)

    def other_minor(self, *stems):
        for stem in stems:
            self.versioned("system", f"{stem}.so.9", "5.1", source=defines("of_the_system"))
        self.search_path("system")
        return self.lib(f"{self.WHEEL}/libcudnn.so.9", runpath="$ORIGIN")

    def test_other_minor_on_the_path_by_metadata(self):
        cudnn = self.other_minor("libcudnn_ops")
        self.write(f"{SP}/nvidia_cudnn_cu12-9.1.0.70.dist-info/RECORD", "")
        right = self.lib(f"{self.WHEEL}/libcudnn_ops.so.9")
        done = self.repairs(right, self.host(), "open", cudnn, "ask", right.name, diagnosis="mixed-release", examine=[cudnn])
        self.assertIn("release 9.5.1, and libcudnn.so.9 is 9.1.0.70", done.stderr)

    def test_other_minor_on_the_path_by_exported_version(self):
        cudnn = self.other_minor("libcudnn_graph")
        right = self.lib(f"{self.WHEEL}/libcudnn_graph.so.9", source="const int cudnn_graph_version = 0x091300;")
        self.assertIn("is 9.19.0", self.repairs(right, self.host(), "open", cudnn, "ask", right.name).stderr)

    def test_other_minor_on_the_path_with_no_version_to_be_seen(self):
        cudnn = self.other_minor("libcudnn_ops")
        self.repairs(self.lib(f"{self.WHEEL}/libcudnn_ops.so.9"), self.host(), "open", cudnn, "ask", "libcudnn_ops.so.9")

    def test_mismatched_optional_part_fails(self):
        name = "libcudnn_engines_tensor_ir.so.9"
        cudnn = self.other_minor("libcudnn", name[:-5], "libcudnn_ops")
        self.lib(f"{self.WHEEL}/libcudnn_graph.so.9", source="const int cudnn_graph_version = 0x091300;")
        script = self.host(), "open", cudnn, "ask", name, "ask", "libcudnn_ops.so.9"
        self.assertIn(f"{name} => ", self.plain(*script).stdout)
        done = self.preloaded(*script)
        self.assertIn(f"{name} !! ", done.stdout)
        self.assertIn("libcudnn_ops.so.9 => ", done.stdout)
        self.assertIn("libcudnn_ops.so.9 left as", done.stderr)
        if NATIVE:
            self.assertEqual({f["library"]: f["repairable"] for f in self.doctor(cudnn) if f["id"] == "mixed-release"},
                             {name: True, "libcudnn_ops.so.9": False, "libcudnn_graph.so.9": False})


class Dependencies(FaultCase):
    def jitlink(self):
        self.lib("old/libnvJitLink.so.12", source=defines("__nvJitLinkComplete_12_1"))
        self.search_path("old")
        right = self.lib(f"{SP}/nvidia/nvjitlink/lib/libnvJitLink.so.12", source=defines("__nvJitLinkComplete_12_4"))
        return right, self.lib(f"{SP}/nvidia/cusparse/lib/libcusparse.so.12", needs=[right],
                               runpath="$ORIGIN/../../nvjitlink/lib", source=calls("__nvJitLinkComplete_12_4"))

    def test_wheel_in_another_bazel_tree(self):
        self.lib("external/elsewhere/site-packages/nvidia/nccl/lib/libnccl.so.2")
        right = self.lib("external/nccl/site-packages/nvidia/nccl/lib/libnccl.so.2")
        self.link("t.runfiles/pypi_nccl/site-packages/nvidia/nccl/lib/libnccl.so.2", right)
        torch = self.link("t.runfiles/pypi_torch/site-packages/torch/lib/libtorch_cuda.so",
                          self.lib("external/torch/libtorch_cuda.so", needs=[right], rpath="$ORIGIN/../../nvidia/nccl/lib"))
        self.repairs(right, self.host(), "open", torch, diagnosis="library-missing", examine=[torch], fix=False)

    def test_old_nvjitlink_on_the_path(self):
        right, cusparse = self.jitlink()
        done = self.repairs(right, self.host(), "open", cusparse, diagnosis="shadowed", examine=[cusparse])
        self.assertIn(f"LD_LIBRARY_PATH offers {self.root}/old/", done.stderr)

    def test_a_later_user_overturns_an_earlier_choice(self):
        right, cusparse = self.jitlink()
        self.repairs(right, self.host(), "open", self.lib(f"{SP}/ext.so", needs=[right, cusparse], runpath=cusparse.parent))

    def test_plugin_opened_by_name_with_a_deep_dependency(self):
        right = self.lib("app/lib/libcudart.so.12")
        self.lib("plugins/libplugin.so", needs=[self.lib("plugins/libmiddle.so", needs=[right])], runpath="$ORIGIN")
        self.repairs(right, self.host(runpath=self.root / "plugins"), "open", "libplugin.so", "close", "", "open", "libplugin.so")

    def test_repaired_library_keeps_what_its_parent_would_find_for_it(self):
        helper = self.lib("private/libhelper.so")
        right = self.lib("app/lib/libcudart.so.12", needs=[helper])
        self.repairs(right, self.host(), "open", self.lib("ext.so", needs=[right], rpath=helper.parent))

    def test_cublaslt_of_another_release(self):
        self.versioned("old", "libcublasLt.so.12", "1.0.26")
        self.search_path("old")
        right = self.versioned("new", "libcublasLt.so.12", "4.5.8")
        cublas = self.versioned("new", "libcublas.so.12", "4.5.8", needs=[right], runpath="$ORIGIN")
        self.repairs(right, self.host(), "open", self.lib("ext.so", needs=[right, cublas], runpath="$ORIGIN/new"))
        self.repairs(right, self.host(), "open", cublas, diagnosis="mixed-release", examine=[cublas])

    def test_global_scope_reaches_the_repaired_dependency(self):
        right = self.lib("app/lib/libcudart.so.12", source="int value(void) { return 9; }")
        script = "open", self.lib("ext.so", needs=[right]), "default", "value"
        self.assertIn("value = -1", self.repairs(right, self.host(), *script).stdout)
        self.assertIn("value = 9", self.preloaded(self.host(), "flags", os.RTLD_NOW | os.RTLD_GLOBAL, *script).stdout)


class Driver(FaultCase):
    def test_stub_on_the_path(self):
        self.stub("cuda/stubs/libcuda.so")
        right = self.driver("system", "580.178.04")
        self.search_path("cuda/stubs", "system")
        self.repairs(right, self.host(source=holds("libcuda.so")), "open", "libcuda.so", "open", "libcuda.so.1", diagnosis="stub-driver")

    def test_copied_stub_through_rpath(self):
        stub = self.stub("copied/libcuda.so.1")
        self.search_path("system")
        extension = self.lib("ext.so", needs=[stub], rpath=stub.parent)
        self.repairs(self.driver("system", "580.178.04"), self.host(), "open", extension, diagnosis="stub-driver", examine=[extension])

    def test_stub_of_another_library(self):
        self.link("cuda/lib64/stubs/libnvrtc.so.12", self.lib("cuda/lib64/stubs/libnvrtc.so", "libnvrtc.so.12"))
        self.search_path("cuda/lib64/stubs", "cuda/lib64")
        self.repairs(self.lib("cuda/lib64/libnvrtc.so.12"), self.host(source=holds("libnvrtc.so.12")), "open", "libnvrtc.so.12",
                     diagnosis="stub-library")

    def test_link_time_name(self):
        self.search_path("system")
        done = self.repairs(self.driver("system", "580.178.04"), self.host(source=holds("libcuda.so")), "open", "libcuda.so",
                            diagnosis="library-missing")
        self.assertEqual(done.stdout.count("loaded "), 1)

    def test_compat_older_than_the_module(self):
        self.kernel_module("580.178.04")
        self.driver("compat", "580.95.05")
        self.driver("newer", "595.45.04")
        self.search_path("compat", "newer", "system")
        right, host = self.driver("system", "580.178.04"), self.host(source=holds("libcuda.so.1"))
        for directory, version in (("compat", "580.95.05"), ("system", "580.178.04")):
            jit = self.lib(f"{directory}/libnvidia-ptxjitcompiler.so.{version}", "libnvidia-ptxjitcompiler.so.1")
            self.link(f"{directory}/libnvidia-ptxjitcompiler.so.1", jit)
        self.repairs(jit, host, "open", "libcuda.so.1", "ask", "libnvidia-ptxjitcompiler.so.1")
        self.search_path("compat", "system")
        self.repairs(right, host, "open", "libcuda.so.1", diagnosis="driver-mismatch")

    def test_bundled_copy_shows_its_version_only_inside(self):
        self.kernel_module("580.178.04")
        self.lib("app/lib/libcuda.so.1", source=holds("nvidia-application-profiles-535.54.03"))
        self.search_path("system")
        self.repairs(self.driver("system", "580.178.04"), self.host(rpath="$ORIGIN/../lib"), "open", "libcuda.so.1")
