"""Every library, wheel directory and variable that NVIDIA's cuda-pathfinder knows."""

import importlib
import sys

from harness import TOOL, IsolatedCase, fetched


class Pathfinder(IsolatedCase):
    def layouts(self, library):
        """Yields a directory for the library, and the variables that should lead there."""
        linux = library.linux
        for directory in linux.site_packages:
            yield f"site/{directory}", {"PYTHONPATH": self.root / "site"}
        for variable in linux.install_root_env_vars:
            for directory in linux.install_root_env_rel_dirs:
                yield f"own/{directory}", {variable: self.root / "own"}
        if library.packaged_with == "driver":
            yield "named", {"CUDARESOLVE_PATH": self.root / "named"}
            return
        for variable in "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX":
            for directory in linux.anchor_rel_dirs:
                yield f"prefix/{directory}", {variable: self.root / "prefix"}

    def test_all_are_found(self):
        sys.path.insert(0, str(fetched("pathfinder")))
        self.addCleanup(sys.path.pop, 0)
        module = importlib.import_module("cuda.pathfinder._dynamic_libs.descriptor_catalog")
        self.assertGreaterEqual(len(module.DESCRIPTOR_CATALOG), 50)
        host = self.host()
        for library in module.DESCRIPTOR_CATALOG:
            for name in library.linux.sonames:
                file = self.lib(f"built/{name}")
                self.assertIn("cannot open", self.plain(host, "open", name).stdout)
                for directory, env in self.layouts(library):
                    with self.subTest(f"{directory}/{name}"):
                        file = file.rename(self.at(f"{directory}/{name}"))
                        done = self.preloaded(host, "open", name, **env)
                        self.assertEqual(done.stdout, f"{name} => {file}\n")
                file.unlink()

    def test_its_first_try_by_name_is_no_fault(self):
        library = self.lib("own/lib/libnccl.so.2")
        self.env.update(PYTHONPATH=fetched("pathfinder"), NCCL_HOME=self.at("own"))
        code = "import cuda.pathfinder as p; print(p.load_nvidia_dynamic_lib('nccl').abs_path)"
        self.assertEqual(self.ok(sys.executable, "-c", code).stdout, f"{library}\n")

        done = self.ok(TOOL, "why", sys.executable, "-c", code)

        self.assertEqual(done.stdout, f"{library}\n")
        self.assertIn("search on by itself", done.stderr)
