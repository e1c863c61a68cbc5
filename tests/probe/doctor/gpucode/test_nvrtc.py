"""A program that gives NVRTC's PTX to the driver, as OpenMM does."""

from harness import calls, commands_of, defines
from indexed import IndexedCase
from with_gpu import GpuCase

SOURCE = """
int cuInit(unsigned), cuModuleLoad(void **, const char *), cuModuleLoadData(void **, const void *);
int run(void) {
    void *module;
    return cuInit(0) || (cuModuleLoad(&module, "cached.ptx") && cuModuleLoadData(&module, ".version 8.8"));
}
"""  # noqa: E501
FUNCTIONS = defines("nvrtcGetPTX", "nvrtcGetCUBIN")


class InWheels(IndexedCase):
    def nvrtc(self, release):
        files = {}
        for name in "libnvrtc.so.12", f"libnvrtc-builtins.so.{release}":
            built = self.lib(f"built/{release}/{name}", runpath="$ORIGIN", source=FUNCTIONS)
            files[f"nvidia/cuda_nvrtc/lib/{name}"] = built
        return self.offer("nvidia-cuda-nvrtc-cu12", f"{release}.1", files)

    def simulator(self, release, *functions):
        needs, runpath = ["libnvrtc.so.12"], "$ORIGIN/../nvidia/cuda_nvrtc/lib"
        module = self.lib("built/md.so", None, needs, runpath, source=SOURCE + calls(*functions))
        wheel = self.offer("md", "1", {"md/md.so": module}, ["nvidia-cuda-nvrtc-cu12"])
        self.install(wheel, self.nvrtc(release))

    def test_fix_takes_the_nvrtc_of_the_drivers_release(self):
        self.simulator("12.9", "nvrtcGetPTX")
        self.nvrtc("12.4")
        self.assertEqual(self.ids(self.examine("--driver=575", "env")), [])

        finding = self.only(self.examine("--driver=550", "env"), "ptx-too-new", "warning")

        self.assertIn("'nvidia-cuda-nvrtc-cu12<12.5'", commands_of(finding["fix"])[0])
        self.assert_fix_works()

    def test_nvrtc_13_0_is_led_to_its_builtins(self):
        def nvrtc(release, runpath):
            names = "libnvrtc.so.13", f"libnvrtc-builtins.so.{release}"
            built = [self.lib(f"b/{release}/{n}", runpath=runpath, source=FUNCTIONS) for n in names]
            files = {f"nvidia/cu13/lib/{path.name}": path for path in built}
            return self.offer("nvidia-cuda-nvrtc", f"{release}.1", files)

        source, runpath = SOURCE + calls("nvrtcGetPTX"), "$ORIGIN/../nvidia/cu13/lib"
        module = self.lib("built/md.so", None, ["libnvrtc.so.13"], runpath, source=source)
        wheel = self.offer("md", "1", {"md/md.so": module}, ["nvidia-cuda-nvrtc"])
        self.install(wheel, nvrtc("13.5", "$ORIGIN"))
        nvrtc("13.0", None)

        self.only(self.examine("--driver=580", "env"), "ptx-too-new", "warning")

        self.assert_fix_works()

    def test_program_that_can_ask_for_a_cubin(self):
        self.simulator("12.9", "nvrtcGetPTX", "nvrtcGetCUBIN")

        self.assertEqual(self.ids(self.examine("--driver=550", "env")), [])

    def test_later_release_with_the_same_ptx(self):
        self.simulator("12.6", "nvrtcGetPTX")

        self.assertEqual(self.ids(self.examine("--driver=555", "env")), [])


class InARun(GpuCase):
    def command(self, release):
        self.versioned("cuda", "libnvrtc.so.12", f"{release}.1", source=FUNCTIONS)
        self.lib(f"cuda/libnvrtc-builtins.so.12.{release}")
        self.search_path("system", "cuda")
        source = SOURCE + calls("nvrtcGetPTX") + "int main(void) { return run(); }"
        self.write("md.c", source)
        self.ok("cc", "md.c", "-o", "md", self.libcuda, "cuda/libnvrtc.so.12")
        return self.at("md")

    def test_refusal_is_laid_to_nvrtc_and_not_to_the_miss_in_its_cache(self):
        command = self.command(9)
        self.assertEqual(self.ids(self.why(command)), [])

        report = self.why(command, ANSWERS="cuModuleLoadData=222")

        self.says(report, "ptx-too-new", "NVRTC 12.9 makes PTX", "NVRTC of CUDA 12.4")

    def test_file_that_nothing_follows_is_the_cause(self):
        main = 'int main(void) { void *m; return cuInit(0) || cuModuleLoad(&m, "k.cubin"); }'
        self.write("k.c", SOURCE + main)
        self.ok("cc", "k.c", "-o", "k", self.libcuda)

        self.says(self.why("./k"), "driver-error", "is not there")
