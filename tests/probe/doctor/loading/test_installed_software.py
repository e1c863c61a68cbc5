"""A site's tree of software and its modules: which programs break, and which module to load."""

import os

from gpu_code import fatbin, holding
from harness import TOOL, calls, defines, tool
from packaged import ReportCase

LMOD = "/usr/share/lmod/lmod/libexec/lmod"


class SiteCase(ReportCase):
    def toolkit(self, version, prefix=None):
        prefix = prefix or f"software/CUDA/{version}"
        return self.lib(f"{prefix}/lib64/libcudart.so.{version[:2]}")

    def program(self, name, needs, **options):
        return self.host(f"software/{name}/1.0/bin/{name}", needs=needs, **options)

    def module(self, path, *lines):
        """A name that ends in .lua is Lua, and any other Tcl."""
        head = [] if path.endswith(".lua") else ["#%Module"]
        return self.write(path, "\n".join([*head, *lines, ""]).replace("@", str(self.root)))

    def affected(self, report, field="programs"):
        graver = [f for f in report["findings"] if f["severity"] != "note"]
        return {f["message"]: [os.path.basename(path) for path in f[field]] for f in graver}


class WhichPrograms(SiteCase):
    def linked(self, name, library, **options):
        return self.program(name, [library], rpath=library.parent, **options)

    def test_each_cause_has_its_programs(self):
        old, new = self.toolkit("12.4"), self.toolkit("13.0")
        kernels = self.lib("software/k/1.0/lib/libk.so", source=holding(fatbin("sm_70")))
        self.linked("fits", old, source=holding(fatbin("sm_90")))
        self.linked("late1", new)
        self.linked("late2", new)
        self.linked("user1", kernels)
        self.linked("user2", kernels)
        self.program("plain", [])
        target = "--gpu=H100", "--driver=535", "software"

        report = self.examine(*target)

        self.assertCountEqual(
            self.affected(report).values(), [["late1", "late2"], ["user1", "user2"]]
        )
        text = self.run_(TOOL, "doctor", *target).stdout
        self.assertRegex(text, r"\A4 of 5 CUDA programs would break: 2 problems")
        for name in "late1", "late2", "user1", "user2":
            self.assertRegex(text, f"(?m)^ +(affects )?{self.root}/software/{name}/1.0/bin/{name}$")

    def test_only_cuda_program_of_a_tree_is_named(self):
        self.linked("late", self.toolkit("13.0"))
        self.program("plain", [])

        text = self.run_(TOOL, "doctor", "--driver=535", "software").stdout

        self.assertIn(f"affects {self.root}/software/late/1.0/bin/late\n", text)

    def test_two_releases_of_one_name_and_a_hard_link(self):
        first = self.program("app", [], source=holding(fatbin("sm_70")))
        os.link(first, self.at("software/app/1.1/bin/app"))
        self.host("software/app/2.0/bin/app", source=holding(fatbin("sm_75")))
        self.link("software/app/2.0/bin/app_gpu", "app")

        finding = self.only(self.examine("--gpu=H100", "software"), "no-kernel-image")

        self.assertEqual(
            [path.split("/")[-3] for path in finding["programs"]], ["1.0", "1.1", "2.0"]
        )

    def test_what_a_shared_library_opens_counts_for_each_of_its_users(self):
        source = 'const char *name = "libnvrtc-builtins.so.12.4";'
        nvrtc = self.lib("software/CUDA/12.4/lib64/libnvrtc.so.12", source=source)
        self.linked("one", nvrtc)
        self.linked("two", nvrtc)

        finding = self.only(self.examine("software"), "builtins-missing")

        self.assertEqual([os.path.basename(path) for path in finding["programs"]], ["one", "two"])

    def test_function_that_the_driver_lacks(self):
        driver = self.driver("driver", "580.65.06", defines("cuGreenCtxGetId"))
        user = self.lib(
            "software/u/1.0/lib/libu.so", needs=[driver], source=calls("cuGreenCtxGetId")
        )
        self.linked("one", user)
        self.linked("two", user)

        report = self.examine("--driver=535", "software")

        self.assertEqual(list(self.affected(report).values()), [["one", "two"]])

    def test_copy_in_the_tree_is_named(self):
        runtime = self.toolkit("12.4")
        self.program("app", [runtime])

        finding = self.only(self.examine("software"), "library-missing")

        self.assertIn(f"though it is in {runtime.parent}", finding["message"])

    def test_nvrtc_whose_code_the_driver_cannot_load(self):
        nvrtc = self.versioned("software/CUDA/13.0/lib64", "libnvrtc.so.13", "0.88")
        self.lib("software/CUDA/13.0/lib64/libnvrtc-builtins.so.13.0")
        app = self.linked("app", nvrtc)
        self.assertEqual(self.ids(self.examine("--driver=580", app)), [])

        self.only(self.examine("--driver=550", app), "driver-too-old", "warning")

    def test_grid_of_four_gpus_fits_the_screen(self):
        app = self.program("app", [], source=holding(fatbin("sm_75", "sm_80", "sm_90", "sm_100")))

        text = self.run_(TOOL, "doctor", "--gpu=T4,A100,H100,B200", app).stdout

        self.assertRegex(text, r"(?m)^  app +native +native +native +native$")

    def test_many_programs_that_miss_a_library_are_not_edited(self):
        runtime = self.toolkit("12.4")
        for number in range(40):
            self.program(f"app{number}", [runtime])
        self.env["CUDA_HOME"] = runtime.parents[1]

        report = self.examine("software")

        self.assertRegex(report["fix"], r"\Aexport LD_LIBRARY_PATH=[^\n]*\Z")


class OwnModule(SiteCase):
    def setUp(self):
        super().setUp()
        self.app = self.program("app", [self.toolkit("13.0")])
        self.module("site/CUDA/13.0", "prepend-path LD_LIBRARY_PATH @/software/CUDA/13.0/lib64")
        self.env["MODULEPATH"] = self.root / "site"

    def own(self, *lines):
        self.module("site/app/1.0", "prepend-path PATH @/software/app/1.0/bin", *lines)

    def assert_supplied(self, module="app/1.0"):
        self.assertEqual(self.ids(self.examine("software")), [])
        finding = self.only(self.examine("--driver=535", "software"), "driver-too-old")
        self.assertEqual((finding["programs"], finding["modules"]), ([str(self.app)], [module]))

    def test_library_that_it_supplies_is_not_missing(self):
        self.only(self.examine("software"), "library-missing")

        self.own("module load CUDA/13.0")

        self.assert_supplied()

    def test_library_that_it_does_not_supply_is(self):
        self.own()
        self.env["LMOD_CMD"] = "lmod"

        finding = self.only(self.examine("software"), "library-missing")

        self.assertEqual(finding["fix"], "# In the program's own module, load CUDA/13.0.")

    def test_another_release_of_the_application_is_not_its_own(self):
        self.own("module load CUDA/13.0", "setenv APP_ROOT @/software/app")
        other = self.host("software/app/0.9/bin/app", needs=["libcudart.so.13"])

        finding = self.only(self.examine("software"), "library-missing")

        self.assertEqual(finding["programs"], [str(other)])

    def test_default_release_of_what_it_loads(self):
        self.toolkit("12.4")
        self.module("site/CUDA/12.4", "prepend-path LD_LIBRARY_PATH @/software/CUDA/12.4/lib64")
        self.own("prereq CUDA")
        self.assert_supplied()

        self.module("site/CUDA/.version", 'set ModulesVersion "12.4"')
        self.only(self.examine("software"), "library-missing")

        self.at("site/CUDA/.version").unlink()
        self.link("site/CUDA/default", "12.4")
        self.only(self.examine("software"), "library-missing")

    def test_one_that_cannot_be_read_whole_is_neither_passed_nor_blamed(self):
        self.own("source /etc/site.tcl")

        report = self.examine("software")

        self.assertEqual((report["verdict"], self.ids(report)), ("unknown", []))
        self.assertIn("the module app/1.0", report["unseen"][0])

    def test_what_only_running_it_would_show_is_unknown(self):
        path = 'prepend_path("PATH", "@/software/app/1.0/bin")'
        for lines in (
            [path, 'if os.getenv("GPU") then load("CUDA/13.0") end'],
            [path, 'load("CUDA/13.0", "removed/1")'],
            [path, 'setenv("LD_PRELOAD", "@/software/CUDA/13.0/lib64/libcudart.so.13")'],
            [path, 'set_alias("app", "LD_LIBRARY_PATH=@/software/CUDA/13.0/lib64 app")'],
            ['prepend_path("PATH", string.format("%s/app/1.0/bin", "@/software"))'],
        ):
            self.module("site/app/1.0.lua", *lines)

            report = self.examine("software")

            self.assertEqual((report["verdict"], self.ids(report)), ("unknown", []), lines)

    def test_switch_on_one_line_is_unknown_too(self):
        self.own("switch $env(HOME) { a { prepend-path LD_LIBRARY_PATH /a } default { } }")

        self.assertEqual(self.examine("software")["verdict"], "unknown")

    def test_conditions_that_easybuild_and_spack_write(self):
        for lines in (
            ["if { ![ is-loaded CUDA/13.0 ] } {", "module load CUDA/13.0", "}"],
            ["if {![info exists ::env(LMOD_VERSION_MAJOR)]} {", "module load CUDA/13.0", "}"],
        ):
            self.own(*lines)
            self.assertEqual(self.examine("software")["verdict"], "sound", lines)

    def test_lmod_swaps_out_another_release(self):
        self.toolkit("12.4")
        self.module("site/CUDA/12.4", "prepend-path LD_LIBRARY_PATH @/software/CUDA/12.4/lib64")
        self.own("module load CUDA/13.0", "module load CUDA/12.4")
        self.assert_supplied()

        self.env["LMOD_CMD"] = "lmod"

        self.only(self.examine("software"), "library-missing")

    def test_lua_wins_over_a_leftover_in_tcl(self):
        self.own()
        self.module("site/app/1.0.lua", 'load("CUDA")', 'setenv("APP_ROOT", "@/software/app/1.0")')

        self.assert_supplied()

    def test_command_that_misses_another_applications_library(self):
        kernels = self.lib("software/k/2/lib/libk.so", source=holding(fatbin("sm_80")))
        self.module("site/k/2", "prepend-path LD_LIBRARY_PATH @/software/k/2/lib")
        self.app.unlink()
        self.program("app", [kernels])
        self.own()

        finding = self.only(self.examine("software"), "library-missing")

        self.assertEqual((finding["library"], finding["programs"]), ("libk.so", [str(self.app)]))

    def test_drivers_on_its_path_go_along_to_the_target(self):
        self.driver("software/CUDA/13.0/compat", "580.95.05", serves=[535])
        self.link("stubs/libcuda.so.1", self.stub("stubs/libcuda.so"))
        self.own("module load CUDA", "prepend-path LD_LIBRARY_PATH @/software/CUDA/13.0/compat")
        self.assertEqual(self.ids(self.examine("--gpu=H100", "--driver=535", "software")), [])
        self.only(self.examine("--gpu=RTX 4090", "--driver=535", "software"), "driver-too-old")

        self.own("module load CUDA", "prepend-path LD_LIBRARY_PATH @/stubs")

        self.assertNotIn(
            "Install", self.only(self.examine("--driver=580", "software"), "stub-driver")["fix"]
        )

    def test_toolkit_that_only_lies_there_needs_nothing(self):
        self.own("module load CUDA")
        self.lib("software/CUDA/13.0/nvvm/lib64/libnvvm.so.4", source='const char *v = "13.0";')

        self.assertEqual(self.ids(self.examine("software")), [])

    def test_hierarchy_beside_the_tree_as_easybuild_writes_it(self):
        del self.env["MODULEPATH"]
        self.module(
            "modules/all/Core/GCC/12.3.0.lua",
            'conflict("GCC")',
            'prepend_path("MODULEPATH", "@/modules/all/Compiler/GCC/12.3.0")',
            'if isDir(pathJoin(os.getenv("HOME") or "none", "easybuild")) then',
            '    prepend_path("MODULEPATH", pathJoin(os.getenv("HOME") or "none", "easybuild"))',
            "end",
        )
        self.module(
            "modules/all/Compiler/GCC/12.3.0/CUDA/.13.0.lua",
            'prepend_path("LD_LIBRARY_PATH", "@/software/CUDA/13.0/lib64")',
        )
        self.module(
            "modules/all/Compiler/GCC/12.3.0/MPI/4", "module use @/modules/all/MPI/GCC/12.3.0/MPI/4"
        )
        self.module(
            "modules/all/MPI/GCC/12.3.0/MPI/4/app/1.0-CUDA-13.0.lua",
            'local root = "@/software/app/1.0"',
            'depends_on("CUDA/.13.0")',
            'setenv("EBROOTAPP", root)',
        )

        self.assert_supplied("app/1.0-CUDA-13.0")

    def test_module_with_only_libraries_is_named(self):
        self.app.unlink()
        self.lib("software/app/1.0/lib/libapp.so", needs=["libcudart.so.13"])
        self.own("module load CUDA/13.0")

        finding = self.only(self.examine("--driver=535", "software"), "driver-too-old")

        self.assertEqual((finding["programs"], finding["modules"]), ([], ["app/1.0"]))


class ModuleAsAFix(SiteCase):
    def setUp(self):
        super().setUp()
        self.app = self.program("app", [self.toolkit("12.4")])
        self.env.update(MODULEPATH=self.root / "Core", LMOD_CMD=tool(LMOD))

    def shell(self, lines):
        self.apply_fix({"fix": f'module() {{ eval "$("$LMOD_CMD" sh "$@")"; }}\n{lines}'})

    def assert_cured_by(self, first_line):
        self.assertNotEqual(self.run_(self.app).returncode, 0)
        for report in self.examine(self.app), self.why(self.app):
            self.assertEqual(report["fix"].splitlines()[0], first_line)
        self.shell(report["fix"])
        self.ok(self.app)

    def hierarchy(self):
        self.module("Core/GCC/12.lua", 'family("cc")', 'prepend_path("MODULEPATH", "@/gcc12")')
        self.module(
            "gcc12/CUDA/12.4.lua", 'prepend_path("LD_LIBRARY_PATH", "@/software/CUDA/12.4/lib64")'
        )

    def spack(self):
        self.module(
            "Core/cuda/12.4-abcdefg.lua",
            'prepend_path("PATH", "@/software/CUDA/12.4/bin", ":")',
            'prepend_path("CMAKE_PREFIX_PATH", "@/software/CUDA/12.4/.", ":")',
        )

    def test_behind_a_compiler(self):
        self.hierarchy()

        self.assert_cured_by("module load GCC/12 CUDA/12.4")

    def test_behind_a_compiler_that_another_keeps_out(self):
        self.hierarchy()
        self.module("Core/GCC/13.lua", 'family("cc")', 'prepend_path("MODULEPATH", "@/gcc13")')
        self.shell("module load GCC/13")

        fix = self.examine(self.app)["fix"]

        self.assertIn("# The module CUDA/12.4 may have it, once GCC/12 is loaded.", fix)
        self.assertNotIn("module load", fix)

    def test_programs_own_module_comes_first(self):
        self.hierarchy()
        self.module(
            "gcc12/app/1.0.lua",
            'load("CUDA/12.4")',
            'prepend_path("PATH", "@/software/app/1.0/bin")',
        )

        self.assert_cured_by("module load GCC/12 app/1.0")

    def test_spacks_which_sets_no_library_path(self):
        self.spack()

        self.assert_cured_by("module load cuda/12.4-abcdefg")

    def test_spacks_that_is_loaded_already(self):
        self.spack()
        self.shell("module load cuda")

        self.assertIn(
            "module cuda/12.4-abcdefg", " ".join(self.examine(self.app)["findings"][0]["evidence"])
        )
        self.assert_fix_works()
        self.ok(self.app)
