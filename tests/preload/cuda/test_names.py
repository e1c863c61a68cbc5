"""Which files can stand for the name that is asked for."""

from faults import FaultCase
from harness import calls


class Candidates(FaultCase):
    def test_vendored_name_gets_only_that_file(self):
        name = "libcublas-1a2b3c4d.so.12"
        self.lib("app/lib/libcublas.so.12")
        self.lib("app/lib/libcublas-99999999.so.12")
        host = self.host()

        self.leaves(host, "open", name)
        self.repairs(self.lib(f"app/lib/{name}"), host, "open", name)

    def test_builtins_are_not_guessed_if_no_release_is_asked_for(self):
        self.lib("app/lib/libnvrtc-builtins.so.12.4")

        self.leaves(self.host(), "open", "libnvrtc-builtins.so")

    def test_minor_release_in_the_name_is_matched_by_the_file_name(self):
        self.versioned("app/bin", "libcublas.so.12", "1.0.26")
        right = self.versioned("cuda/lib64", "libcublas.so.12", "4.5.8")
        self.env["CUDA_HOME"] = self.root / "cuda"

        self.repairs(right, self.host(), "open", "libcublas.so.12.4")

    def test_long_name_is_left_if_glibc_finds_the_short_one(self):
        self.versioned("system", "libcublas.so.12", "4.5.8")
        self.search_path("system")

        self.leaves(self.host(), "open", "libcublas.so.12.4")

    def test_path_that_leads_nowhere_is_not_replaced(self):
        self.lib("app/lib/libcublas.so.12")

        self.leaves(self.host(), "open", self.at("absent/libcublas.so.12"))


class SeveralInOnePlace(FaultCase):
    def test_the_very_name_wins(self):
        right = self.versioned("app/lib", "libnccl.so.2", "18.1")
        self.lib("app/lib/libnccl.so.2.21.5", "libnccl.so.2")

        self.repairs(right, self.host(), "open", "libnccl.so.2")

    def test_plain_name_wins_over_a_vendored_one(self):
        right = self.lib("app/lib/libnccl.so.2.18.1", "libnccl.so.2")
        self.lib("app/lib/libnccl-1a2b3c4d.so.2.21.5")

        self.repairs(right, self.host(), "open", "libnccl.so.2")

    def test_tie_is_not_settled_by_a_later_place(self):
        self.lib("app/lib/libnccl.so.2.18.1", "libnccl.so.2")
        self.lib("app/lib/libnccl.so.2.21.5", "libnccl.so.2")
        self.lib("cuda/lib64/libnccl.so.2")
        self.env["CUDA_HOME"] = self.root / "cuda"

        log = self.leaves(self.host(), "open", "libnccl.so.2")

        self.assertIn("fit equally", log)


class LinkerScripts(FaultCase):
    """Each script is opened by path, so no search can make up for a script that is misread."""

    def script(self, path, entry):
        # glibc reads an ELF header's worth before it looks at the file.
        return self.write(path, f"INPUT ( {entry} )\n".ljust(128))

    def test_script_that_names_a_script(self):
        right = self.lib("real/libcublas.so.12")
        inner = self.script("real/libcublas.so", right.name)

        self.repairs(right, self.host(), "open", self.script("dev/libcublas.so", inner))

    def test_entry_on_the_search_path(self):
        right = self.lib("real/libcublas.so.12")
        self.search_path("real")

        self.repairs(right, self.host(), "open", self.script("dev/libcublas.so", right.name))

    def test_entry_for_another_library_is_passed_over(self):
        other, right = self.lib("dev/libcudart.so.12"), self.lib("dev/libcublas.so.12")
        script = self.script("dev/libcublas.so", f"{other.name} {right.name}")

        self.repairs(right, self.host(), "open", script)


class LinkTimeNameOfTheDriver(FaultCase):
    def test_means_the_driver_that_glibc_finds(self):
        right = self.driver("system", "580.178.04")
        self.search_path("system")
        self.env["CUDARESOLVE_PATH"] = self.driver("other", "595.45.04").parent

        self.repairs(right, self.host(), "open", "libcuda.so")

    def test_does_not_mean_a_stub_that_glibc_finds(self):
        self.stub("stubs/libcuda.so.1")
        right = self.driver("system", "580.178.04")
        self.search_path("stubs", "system")

        self.repairs(right, self.host(), "open", "libcuda.so")

    def test_does_not_mean_another_soname(self):
        self.lib("system/libcuda.so.2", source=calls("ioctl"))
        self.search_path("system")

        self.leaves(self.host(), "open", "libcuda.so")
