"""Packages that are linked against each other's libraries, and so move together."""

from harness import calls, commands_of, defines
from indexed import IndexedCase

PRELOADS = """
import ctypes, pathlib
site = pathlib.Path(__file__).parent.parent
try:
    for path in "libpool/libpool.so", "libframe/libframe.so":
        ctypes.CDLL(site / path)
except OSError:
    pass
ctypes.CDLL(site / "frame/core.so")
"""


class LinkedWheels(IndexedCase):
    def pool(self, version):
        library = self.lib(f"built/{version}/libpool.so", source=defines(f"pool_{version}"))
        binding = {"pool/binding.so": self.lib("built/binding.so")}
        return (
            self.offer("libpool-cu12", version, {"libpool/libpool.so": library}),
            self.offer("pool-cu12", version, binding, [f"libpool-cu12=={version}"]),
        )

    def frame(self):
        """As RAPIDS has it: Python code loads the libraries first, and hides a failure."""
        self.pool("2")
        runtime = self.lib("built/libcudart.so.12")
        needs = [self.root / "built/2/libpool.so", runtime]
        library = self.lib("built/libframe.so", needs=needs, source=calls("pool_2"))
        core = self.lib("built/core.so", needs=[library])
        self.search_path("cuda")
        self.lib("cuda/libcudart.so.12")
        self.install(
            self.offer(
                "libframe-cu12", "2", {"libframe/libframe.so": library}, ["libpool-cu12==2"]
            ),
            self.offer(
                "frame-cu12",
                "2",
                {"frame/core.so": core, "frame/__init__.py": PRELOADS},
                ["libframe-cu12==2", "pool-cu12==2"],
            ),
        )

    def cured(self, message, word):
        command = self.python, "-c", "import frame"
        self.assertIn("cannot open shared object", self.run_(*command).stderr)
        for report in self.examine("env"), self.why(*command):
            self.assertIn(message, self.only(report, "package-mismatch")["message"])
            self.assertRegex(report["fix"], f"install {word}$")
        self.assert_fix_works()
        self.ok(*command)

    def test_older_release_of_a_library_and_its_binding(self):
        self.frame()
        self.install(*self.pool("1"))

        self.cured("is built for libpool-cu12 2, but 1 is installed", "frame-cu12==2")

    def test_wheel_of_a_library_that_is_absent(self):
        self.frame()
        self.install(self.pool("2")[1])

        self.cured("requires libpool-cu12, which is not installed", "libframe-cu12==2")

    def bindings(self):
        self.offer("cuda-bindings", "12.9")
        self.install(self.offer("cuda-bindings", "13.5"))

    def test_front_moves_with_the_package_that_it_stands_for(self):
        self.bindings()
        self.offer("cuda-python", "12.9", requires=["cuda-bindings==12.9"])
        error = "C function cuda.bindings.cyruntime.cudaMemAdvise has wrong signature"
        files = {"cupy/__init__.py": f"raise TypeError({error!r})"}
        self.install(
            self.offer("cuda-python", "13.5", requires=["cuda-bindings==13.5"]),
            self.offer("cupy-cuda12x", "14", files, ["cuda-bindings<13,>=12.9"]),
            self.offer("numba-cuda", "1", requires=["cuda-bindings<13.0,>=12"]),
        )
        self.only(self.why(self.python, "-c", "import cupy"), "package-mismatch")

        (command,) = commands_of(self.examine("env")["fix"])

        self.assertRegex(command, r"install 'cuda-bindings<13\S+' 'cuda-python<13\S+'$")
        self.assert_fix_works()

    def test_variant_that_stays_gets_its_requirements_back(self):
        self.bindings()
        self.nvidia("cuda-runtime", "libcudart.so.12", "12.4")
        for major, pin in (12, "<13"), (13, ">=13"):
            files = {"cupy/__init__.py": "#" * major}
            self.install(self.offer(f"cupy-cuda{major}x", "14", files, [f"cuda-bindings{pin}"]))

        finding = self.only(self.examine("env"), "wheel-conflict")

        self.assertRegex(finding["fix"], r"uninstall -y cupy-cuda13x.*\n.*'cuda-bindings<13'")
        self.assert_fix_works()

    def test_stale_companion_of_torch_beside_one_that_fits(self):
        torch = self.lib("built/libtorch.so")
        module = self.lib("built/_C.so", needs=[torch], runpath="$ORIGIN/../torch/lib")
        self.offer("torchaudio", "2.6.0", requires=["torch==2.6.0"])
        self.install(
            self.offer("torch", "2.6.0", {"torch/lib/libtorch.so": torch}),
            self.offer("torchvision", "0.21.0", {"torchvision/_C.so": module}, ["torch==2.6.0"]),
            self.offer("torchaudio", "2.5.1", {"torchaudio/_C.so": module}, ["torch==2.5.1"]),
        )

        self.assertIn("install 'torchaudio>2.5.1", self.examine("env")["fix"])
        self.assert_fix_works()

    def test_import_that_no_relocation_uses(self):
        base = self.lib("built/libbase.so", source=defines("base_start"))
        source = calls("base_start") + '__asm__(".globl base_start_mark");'
        needs = [base, self.lib("cuda/libcudart.so.12")]
        module = self.lib("built/core.so", needs=needs, source=source, runpath="$ORIGIN/../base")
        self.search_path("cuda")
        self.install(
            self.offer("base", "1", {"base/libbase.so": base}),
            self.offer("user", "1", {"user/core.so": module}, ["base"]),
        )
        self.assertIn("base_start_mark", self.ok("nm", "-Du", module).stdout)
        self.ok(*self.opens(self.site / "user/core.so"))

        self.assertEqual(self.ids(self.examine("env")), [])

    def test_program_that_tries_each_major_is_given_its_frameworks(self):
        self.install(self.offer("cupy-cuda12x", "14"))
        library = self.lib("built/libcublas.so.12")
        self.offer("nvidia-cublas-cu12", "12.1", {f"nvidia/cublas/lib/{library.name}": library})
        code = "for n in 13, 12:\n try: ctypes.CDLL(f'libcublas.so.{n}')\n except OSError: pass"

        report = self.why(self.python, "-c", f"import ctypes\n{code}")

        self.assertEqual(self.only(report, "library-missing")["library"], "libcublas.so.12")

    def variant(self, major, logger):
        """As RAPIDS has it: a module, and its library in a wheel of its own."""
        library = self.lib(f"built/{major}/libmem.so", source=f"char pad[{major} << 12] = {{1}};")
        files = {"libmem/__init__.py": f"major = {major}\n", "libmem/libmem.so": library}
        self.offer("logger-cu12", logger)
        return (
            self.offer(f"libmem-cu{major}", "1", files, [f"logger-cu12=={logger}"]),
            self.offer(
                f"mem-cu{major}", "1", {"mem/__init__.py": "#" * major}, [f"libmem-cu{major}==1"]
            ),
        )

    def test_two_variants_go_with_their_libraries(self):
        self.install(*self.variant(13, "3"), *self.variant(12, "1"), self.offer("logger-cu12", "1"))

        self.only(self.examine("env"), "wheel-conflict")

        self.assert_fix_works()
        self.assertEqual(len(list(self.site.glob("*mem_cu*"))), 2)

    def test_variant_whose_files_went_with_another(self):
        self.install(*self.variant(12, "1"), self.offer("logger-cu12", "1"))
        (self.site / "mem/__init__.py").unlink()

        self.assertIn("is gone", self.only(self.examine("env"), "package-mismatch")["message"])
        self.assert_fix_works()

    def test_pins_of_a_release_that_is_replaced_play_no_part(self):
        self.frame()
        self.offer("logger-cu12", "1")
        library = self.lib("built/1/libpool.so", needs=[self.lib("built/liblogger.so")])
        logger = self.offer(
            "logger-cu12", "3", {"logger/liblogger.so": self.at("built/liblogger.so")}
        )
        old = self.offer("libpool-cu12", "1", {"libpool/libpool.so": library}, ["logger-cu12==1"])
        self.install(logger, old, self.pool("2")[1])

        self.assertNotIn("logger", self.examine("env")["fix"])
