"""Each parser under libFuzzer, ASan and UBSan, for FUZZ_SECONDS, from seeds made here."""

import os
import shutil
import struct
from pathlib import Path

import machine
from gpu_code import fatbin, holding, static_runtime
from harness import BUILD, FIXTURES, Case, calls, compiled, must

SECONDS = int(os.environ.get("FUZZ_SECONDS", 10))


class Fuzz(Case):
    def fuzz(self, parser, *seeds):
        for i, seed in enumerate(seeds):
            self.write(f"seeds/{i}", seed)
        done = self.ok(BUILD / "fuzz/fuzzer", "seeds", "-seed=1", f"-max_total_time={SECONDS}", "-timeout=20", "-max_len=32768",
                       f"-artifact_prefix={BUILD}/fuzz/{parser}-", env={"FUZZ_PARSER": parser}, timeout=SECONDS + 120)
        print(f"{parser}: {done.stderr.splitlines()[-1]}")

    def test_elf(self):
        small = ["-s", "-Wl,-z,noseparate-code", "-Wl,-z,max-page-size=64", "-nostartfiles"]
        self.fuzz("elf", *(self.lib("x.so", needs=["libcuda.so.1"], rpath="$ORIGIN", source="int word = 9;" + calls("cuInit"),
                                    flags=[*small, f"-Wl,--hash-style={style}"]).read_bytes() for style in ("gnu", "sysv")))

    def test_ldcache(self):
        self.lib("root/lib/libcudart.so.12")
        self.lib("root/lib/glibc-hwcaps/x86-64-v2/libcudart.so.12")
        self.write("root/etc/ld.so.conf", "/lib\n")
        seeds = []
        for form in ("new", "compat", "old"):
            must(machine.LDCONFIG, "-X", "-c", form, "-r", self.root / "root")
            seeds.append(self.at("root/etc/ld.so.cache").read_bytes())
        self.fuzz("ldcache", *seeds)

    def test_rules(self):
        self.fuzz("rules", (FIXTURES / "rules-v1.conf").read_text(), "keep [a-z]*; block x from 'y z'")

    def test_modulefile(self):
        self.fuzz("modulefile", 'local r = pathJoin("/a", myModuleVersion()) .. [[b]]\nif x then load("c") end\nprepend_path("PATH", r)',
                  '#%Module\nset r [file join /a $env(B)]\nif {[is-loaded c]} { module load d }\nprepend-path PATH "${r}/bin"')

    def test_secrets(self):
        self.fuzz("secrets", "--token\nx\nA_KEY='b c' https://u:p@h/t/x?y -u a:b {\"password\": \"z\"} Authorization: Bearer q")

    def test_lock(self):
        self.fuzz("lock", *(path.read_text() for path in sorted(FIXTURES.glob("*.lock"))))

    def test_manifest(self):
        self.fuzz("manifest", "a/libnvrtc-1a2b3c4d.so.12.4 /x/y\r\n a\\sb /c\\bd\nempty \n")

    def test_ldscript(self):
        self.fuzz("ldscript", '/* c */ SEARCH_DIR("/a") GROUP ( a.so, AS_NEEDED ( -lb ) )')

    def test_archive(self):
        member = shutil.copy(compiled(calls("cuMemAllocAsync")), self.at("x.o"))
        must("ar", "rc", self.at("x.a"), member)
        fatbin = struct.pack("<IHHQHHIQIIHH", 0xBA55ED50, 1, 16, 64, 1, 257, 64, 0, 0, 0, 2, 7)
        self.fuzz("archive", self.at("x.a").read_bytes(), member.read_bytes() + fatbin)

    def test_fatbin(self):
        parts = [fatbin("sm_80", "compute_90a"), fatbin("sm_100f")]
        member = Path(compiled(holding(*parts) + static_runtime("cuLibraryLoadData")))
        must("ar", "rc", self.at("x.a"), member)
        self.fuzz("fatbin", b"".join(parts), member.read_bytes(), self.at("x.a").read_bytes())

    def test_linkline(self):
        self.write("more", "-lm @more")
        self.fuzz("linkline", "cc 'a b.o' -L d -Wl,-Bstatic,-lx -l:y.a \"\\\"\" -o out", "cc @more")

    def test_buildlog(self):
        self.fuzz("buildlog", "make: Entering directory '/a/../b'\r\n\x1b[1m[1/2] (cd x && nvcc a.o -lm,cuda \\\n -L=d) 2>&1\nundefined reference to `cuX'\n")

    def test_requirement(self):
        self.fuzz("requirement", "nvidia_cudnn-cu12[a,b] (>=9.1,<10,~=9.2) ; (os_name != 'nt' or x not in \"y\") and extra == 'gpu'")

    def test_transcript(self):
        self.fuzz("transcript", "3: \x1b[1m/a/b.so: undefined symbol: cuInit\r\nInput file \u2018/x.a\u2019 newer than\n toolkit (1 vs 2)",
                  "make: Entering directory '/a'\ncd b && cc a.o \\\n -lcuda\nlibcudnn.so.9: cannot open shared object file\n" * 900)
