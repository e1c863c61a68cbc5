"""The search order of libcudaresolve(7), from the first place to the last.

Every place holds a copy, and a stub at the head of LD_LIBRARY_PATH hides them all from glibc.
Each winner is then removed, and the next place must win.
"""

from harness import calls
from rooted import DRIVER_DIRS, RootedCase

SITE = "lib/python3.12/site-packages"
WHEEL = "nvidia/cublas/lib"
CUDA_HASH = "c" * 32
PYTHON = f"spack/python-3.12-{'a' * 32}"
REQUESTER_TREE = f"conda/{SITE}/pkg/plugin.runfiles"

# The loader's default directory differs between systems.
DEFAULT_DIR = None

# Each row has the step's number in the manual, the place, and its directory.
TOOLKIT_ORDER = (
    (1, "loaded under another name", "vendored"),
    (2, "a search rule", "rule"),
    (2, "CUDARESOLVE_PATH", "path"),
    (3, "the requester's directory as named", f"{REQUESTER_TREE}/named"),
    (3, "the requester's directory with links resolved", "sdk/cuda/12.4/real"),
    (4, "beside a loaded CUDA library", "runtime"),
    (5, "the requester's run path", "runpath/requester"),
    (5, "the run path of what brought it in", "runpath/module"),
    (5, "the executable's run path", "runpath/executable"),
    (6, "the executable's runfiles", "venv/bin/python.runfiles/cuda"),
    (6, "their manifest", "listed/by-executable"),
    (6, "the runfiles around the requester", f"{REQUESTER_TREE}/cuda"),
    (6, "RUNFILES_DIR", "runfiles-dir/cuda"),
    (6, "TEST_SRCDIR", "test-srcdir/cuda"),
    (6, "RUNFILES_MANIFEST_FILE", "listed/by-variable"),
    (7, "the requester's site-packages", f"conda/{SITE}/{WHEEL}"),
    (7, "PYTHONPATH", f"pythonpath/{WHEEL}"),
    (7, "the venv's site-packages", f"venv/{SITE}/{WHEEL}"),
    (7, "a loaded module's site-packages", f"module/{SITE}/{WHEEL}"),
    (7, "the interpreter's site-packages", f"{PYTHON}/{SITE}/{WHEEL}"),
    (8, "the same release of the HPC SDK", "sdk/math_libs/12.4/lib64"),
    (8, "a Spack package's dependency", f"spack/cuda-12.4-{CUDA_HASH}/lib64"),
    (8, "the requester's prefix", "conda/lib"),
    (8, "the executable's prefix as named", "venv/lib"),
    (8, "the executable's prefix with links resolved", f"{PYTHON}/lib"),
    (8, "beside the executable", f"{PYTHON}/bin"),
    (9, "the next entry of LD_LIBRARY_PATH", "second"),
    (9, "the last entry of LD_LIBRARY_PATH", "last"),
    (10, "CONDA_PREFIX", "conda-prefix/lib"),
    (10, "VIRTUAL_ENV", f"virtual-env/{SITE}/{WHEEL}"),
    (10, "CUDA_HOME", "cuda-home/lib64"),
    (10, "CUDA_PATH", "cuda-path/lib64"),
    (10, "NVHPC_ROOT", "nvhpc-root/math_libs/12.4/lib64"),
    (10, "the view of SPACK_ENV", "spack-env/.spack-env/view/lib64"),
    (11, "ld.so.cache", "cached"),
    (11, "a default directory", DEFAULT_DIR),
)

DRIVER_ORDER = (
    (1, "loaded under another name", "vendored"),
    (2, "a search rule", "rule"),
    (2, "CUDARESOLVE_PATH", "path"),
    ("loader", "the next entry of LD_LIBRARY_PATH", "second"),
    ("loader", "the last entry of LD_LIBRARY_PATH", "last"),
    ("loader", "the requester's run path", "runpath/requester"),
    ("loader", "ld.so.cache", "cached"),
    ("loader", "a default directory", DEFAULT_DIR),
    *(("system", system, directory) for system, directory in DRIVER_DIRS),
)

ENVIRONMENT = {
    "CUDARESOLVE_RULES": "search /rule",
    "CUDARESOLVE_PATH": "/path",
    "RUNFILES_DIR": "/runfiles-dir",
    "TEST_SRCDIR": "/test-srcdir",
    "RUNFILES_MANIFEST_FILE": "/MANIFEST",
    "PYTHONPATH": "/pythonpath",
    "LD_LIBRARY_PATH": "/stubs:/second:/last",
    "CONDA_PREFIX": "/conda-prefix",
    "VIRTUAL_ENV": "/virtual-env",
    "CUDA_HOME": "/cuda-home",
    "CUDA_PATH": "/cuda-path",
    "NVHPC_ROOT": "/nvhpc-root",
    "SPACK_ENV": "/spack-env",
}


class SearchOrder(RootedCase):
    def build_program(self, name, vendored):
        """A venv's Python opens a module, which needs a plugin, which asks for `name`."""
        python = self.host(f"{PYTHON}/bin/python3.12", runpath="/runpath/executable")
        self.write(f"{PYTHON}/.spack/spec.json", f'{{"hash": "{CUDA_HASH}"}}')
        self.link("venv/bin/python", self.inside(python))
        self.write("venv/pyvenv.cfg", "include-system-site-packages = true\n")
        self.write("venv/bin/python.runfiles_manifest", f"a/{name} /listed/by-executable/{name}\n")
        self.write("MANIFEST", f"a/{name} /listed/by-variable/{name}\n")

        plugin = self.lib("sdk/cuda/12.4/real/libplugin.so", runpath="/runpath/requester")
        self.link(f"{REQUESTER_TREE}/named/libplugin.so", self.inside(plugin))
        self.write("conda/conda-meta/history", "")
        runpath = f"/runpath/module:/{REQUESTER_TREE}/named"
        module = self.lib(f"module/{SITE}/module.so", needs=[plugin], runpath=runpath, bare=True)
        runtime = self.lib("runtime/libcudart.so.12")

        opens = [("open", self.inside(path)) for path in (vendored, runtime, module)]
        return "/venv/bin/python", *(word for pair in opens for word in pair), "ask", name

    def fill(self, order, vendored, make_copy):
        """Returns the copy in each place."""
        copies = {"vendored": vendored, "cached": make_copy("cached")}
        self.cache("cached")  # before the default directory has a copy that it would list
        for _, _, directory in order:
            if directory not in copies:
                copies[directory] = make_copy(directory or self.default_dir)
        return copies

    def walk(self, order, copies, script, stub):
        self.assertEqual(self.last_result(*script, preload=False, **ENVIRONMENT), stub)
        for step, place, directory in order:
            winner = self.last_result(*script, **ENVIRONMENT)
            self.assertEqual(winner, self.inside(copies[directory]), f"step {step}: {place}")
            copies[directory].unlink()
        self.assertEqual(self.last_result(*script, **ENVIRONMENT), stub, "no place is left")

    def test_toolkit_library(self):
        name = "libcublas.so.12"
        stub = self.lib(f"stubs/{name}")
        vendored = self.lib("vendored/libcublas-1a2b3c4d.so.12")
        copies = self.fill(TOOLKIT_ORDER, vendored, lambda where: self.lib(f"{where}/{name}"))

        self.walk(TOOLKIT_ORDER, copies, self.build_program(name, vendored), self.inside(stub))

    def test_driver(self):
        name, version = "libcuda.so.1", "580.178.04"
        stub = self.stub(f"stubs/{name}")
        vendored = self.lib("vendored/libcuda-1a2b3c4d.so.1", source=calls("ioctl"))
        copies = self.fill(DRIVER_ORDER, vendored, lambda where: self.driver(where, version))
        # The driver never comes from the toolkit's other places, so these must not win.
        for _, _, directory in TOOLKIT_ORDER:
            if directory not in copies:
                self.driver(directory, version)

        self.walk(DRIVER_ORDER, copies, self.build_program(name, vendored), self.inside(stub))
