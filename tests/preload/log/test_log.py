"""The log, the modes and the rules."""

import json
import os
import socket

from faults import FaultCase
from harness import LIBRARY, PRELOAD, defines

NAME = "libcublas.so.12"


class Log(FaultCase):
    def setUp(self):
        super().setUp()
        self.right = self.lib(f"app/lib/{NAME}", source=defines("value"))
        self.app = self.host()

    def test_each_level_adds_to_the_last(self):
        script = "open", "libabsent.so", "open", "libnccl.so.2", "open", NAME, "sym", "value"
        expected = {"off": [], "changes": [NAME], "cuda": ["libnccl.so.2", NAME],
                    "libs": ["libabsent.so", "libnccl.so.2", NAME], "all": ["libabsent.so", "libnccl.so.2", NAME, "value"]}
        for level, names in expected.items():
            self.assertEqual([e["name"] for e in self.events(self.app, *script, level=level) if e["name"] in script], names)

    def test_fields(self):
        event = self.events(self.app, "open", NAME, level="changes", SLURM_PROCID="3")[0]
        wanted = {"v": 1, "event": "dlopen", "name": NAME, "caller": str(self.app), "action": "redirect", "rank": "3",
                  "path": str(self.right), "host": socket.gethostname(), "predicted": False, "fault": "missing"}
        self.assertEqual({key: event[key] for key in wanted}, wanted)
        self.assertGreater(event["time"], 1e9)

    def test_real_failure_text_and_rejected_candidates(self):
        lookup, error = self.events(self.app, "open", "libcublas.so.11")
        self.assertEqual(lookup["candidates"], [{"path": str(self.right), "reason": "it is version 12, not 11"}])
        self.assertIn("cannot open shared object file", error["reason"])

    def test_a_repair_is_told_once(self):
        done = self.preloaded(self.app, *["open", NAME, "close", ""] * 5)
        self.assertEqual((done.stdout.count("=>"), len(done.stderr.splitlines())), (5, 1))

    def test_mode_off(self):
        done = self.preloaded(self.app, "open", NAME, CUDARESOLVE_MODE="off", CUDARESOLVE_LOG="all")
        self.assertEqual((done.stdout, done.stderr), (self.plain(self.app, "open", NAME).stdout, ""))

    def test_hostile_names_stay_one_line_of_text(self):
        name = b'lib"a\\\n\x1b\xff\xc3\xa9.so'
        self.assertEqual(self.events(self.app, "open", name, level="libs")[0]["name"], 'lib"a\\\n\x1b\\xffé.so')
        lines = self.preloaded(self.app, "open", name, CUDARESOLVE_LOG="libs").stderr.splitlines()
        self.assertEqual(len(lines), 2)
        self.assertIn('lib"a\\\\x0a\\x1b\\xffé.so', lines[0])

    def test_file_name_codes_and_a_host_that_moves(self):
        self.preloaded(self.app, "open", "", "chdir", "/", "open", NAME, CUDARESOLVE_LOG_FILE="%e-%h-%r-%%-%p.log", PMI_RANK="7")
        (log,) = self.root.glob(f"host-{socket.gethostname()}-7-%-[0-9]*.log")
        self.assertIn(f"{NAME} -> ", log.read_text())

    def test_lines_are_whole_among_threads_and_processes(self):
        env = {**PRELOAD, "CUDARESOLVE_LOG": "all", "CUDARESOLVE_LOG_FORMAT": "json", "CUDARESOLVE_LOG_FILE": self.at("log")}
        self.ok("sh", "-c", '"$0" churn "$1" & "$0" churn "$1"; wait', self.host(main="special.c"), NAME, env=env)
        events = [json.loads(line) for line in self.at("log").read_text().splitlines()]
        self.assertEqual(sum(event["event"] == "dlopen" for event in events), 2 * 64 * 50)

    def test_bad_values_get_one_message_each(self):
        done = self.preloaded(self.app, "open", NAME, "open", "x", CUDARESOLVE_LOG="loud", CUDARESOLVE_MODE="on", CUDARESOLVE_LOG_FILE="%q")
        self.assertTrue(self.gets(done, self.right))
        self.assertEqual([line.split(": ")[1] for line in done.stderr.splitlines()[:3]],
                         ["CUDARESOLVE_MODE", "CUDARESOLVE_LOG", "CUDARESOLVE_LOG_FILE"])
        self.assertEqual(len(done.stderr.splitlines()), 4)

    def test_missing_function_of_the_driver_is_explained(self):
        done = self.preloaded(self.app, "open", self.driver("old", "418.87"), "sym", "cuDevicePrimaryCtxRelease_v2", CUDARESOLVE_LOG="cuda")
        self.assertIn("cuDevicePrimaryCtxRelease_v2 first appears in CUDA 11.0, driver 450", done.stderr)


class Rules(FaultCase):
    def setUp(self):
        super().setUp()
        self.app = self.host()
        self.right = self.lib("app/my libé/libfoo.so.1")

    def test_redirect_to_a_directory_or_a_file_with_each_token(self):
        self.link("app/bin/host.runfiles/repo/libfoo.so.1", self.right)
        self.lib("usual/libfoo.so.1")
        self.search_path("usual")
        for target in (f'"{self.right}"', '"$ORIGIN/../my libé"', "${EXEC_ORIGIN}/../my\\ libé/", "$RUNFILES/repo"):
            self.env["CUDARESOLVE_RULES"] = f"keep other; redirect libfoo.so* {target}"
            self.repairs(self.right, self.app, "open", "libfoo.so.1")

    def test_runfiles_token_through_a_manifest(self):
        self.write("app/bin/host.runfiles_manifest", f"repo/libfoo.so.1 {self.right}\n")
        self.env["CUDARESOLVE_RULES"] = "search $RUNFILES/repo"
        self.repairs(self.right, self.app, "open", "libfoo.so.1")

    def test_from_and_dependencies(self):
        self.env["CUDARESOLVE_RULES"] = f'redirect libfoo.so.1 "{self.right.parent}" from libplugin*.so'
        self.repairs(self.right, self.app, "open", self.lib("libplugin1.so", needs=[self.right]))
        self.leaves(self.app, "open", "libfoo.so.1")

    def test_first_match_wins(self):
        self.lib(f"app/lib/{NAME}")
        self.env["CUDARESOLVE_RULES"] = "keep libcublas*; block lib*"
        self.assertEqual(self.leaves(self.app, "open", NAME), "")

    def test_block(self):
        self.env["CUDARESOLVE_RULES"] = "block libfoo.so.1"
        for path in (self.right, self.lib("user.so", needs=[self.right], runpath=self.right.parent)):
            self.assertIn("=>", self.plain(self.app, "open", path).stdout)
            self.assertIn("blocked-by-cudaresolve/libfoo.so.1", self.preloaded(self.app, "open", path).stdout)

    def test_redirect_that_leads_nowhere_is_skipped(self):
        self.env["CUDARESOLVE_RULES"] = "redirect libfoo.so.1 /nonexistent"
        self.assertIn("CUDARESOLVE_RULES:1 is skipped", self.leaves(self.app, "open", self.right))

    def test_files_as_people_save_them(self):
        rule = f'redirect libfoo.so.1 "{self.right.parent}"'
        for text in (f"# note\r\n\r\n{rule}\r\n", f"\ufeff{rule}", f"\t{rule.replace('redirect ', 'REDIRECT' + chr(9))}  # why\n\n", f"keep x\r{rule}\r"):
            self.env["CUDARESOLVE_CONFIG"] = self.write("rules", text)
            self.assertEqual(len(self.repairs(self.right, self.app, "open", "libfoo.so.1").stderr.splitlines()), 1)

    def test_default_file_of_the_prefix(self):
        self.write("prefix/etc/cudaresolve.conf", f'bogus\nsearch "{self.right.parent}"\n')
        done = self.preloaded(self.app, "open", "libfoo.so.1", LD_PRELOAD=self.write("prefix/lib/libcudaresolve.so", LIBRARY.read_bytes()))
        self.assertTrue(self.gets(done, self.right))
        self.assertIn("cudaresolve.conf:1: 'bogus' is no rule", done.stderr)

    def test_unusable_files_are_named(self):
        os.mkfifo(self.at("fifo"))
        for path, cause in ((self.at("absent"), "no such file"), (self.at("fifo"), "not a regular file"),
                            (self.write("wide", "keep x".encode("utf-16")), "UTF-16"),
                            (self.write("many", "keep x\n" * 10001), "limit of 10000"), (self.write("big", "#" * 5000000), "limit of 4 MiB")):
            self.env["CUDARESOLVE_CONFIG"] = path
            self.assertRegex(self.leaves(self.app, "open", self.right), f"^cudaresolve: {path}: .*{cause}.*\n$")
