"""A site's logs: who met which faults, and when."""

import json
import os
import time

import machine
from harness import TOOL, IsolatedCase, defines, unavailable

NOBODY = 65534


class Accounting(IsolatedCase):
    def setUp(self):
        super().setUp()
        self.at("logs/x").parent.chmod(0o1733)
        self.runtime = self.versioned("kit/lib64", "libcudart.so.12", "4.127")
        self.env.update(
            CUDA_HOME=self.root / "kit", CUDARESOLVE_LOG="cuda", CUDARESOLVE_LOG_FORMAT="json"
        )
        self.env["CUDARESOLVE_LOG_FILE"] = self.root / "logs/%u-%j-%r.json"

    def job(self, user, job, name="libcudart.so.12", **env):
        return self.preloaded(self.host(), "open", name, USER=user, SLURM_JOB_ID=job, **env)

    def report(self, *options):
        return json.loads(self.run_(TOOL, "report", "--json", *options, "logs").stdout)

    def test_faults_and_releases_of_each_user(self):
        self.job("a", 41)
        self.job("a", 42)
        self.job("b", 43, "libcublas.so.11")

        first, second = self.report("--by", "user")["groups"]

        missing = {"name": "libcublas.so.11", "fault": "missing", "repaired": False, "processes": 1}
        self.assertEqual((first["user"], first["faults"]), ("b", [missing]))
        self.assertEqual((second["jobs"], second["faults"][0]["repaired"]), (2, True))
        self.assertEqual(
            second["releases"], [{"name": "libcudart", "release": "12.4.127", "processes": 2}]
        )
        self.assertRegex(
            self.run_(TOOL, "report", "--by", "job", "logs").stdout, "(?s)job 43.*job 41.*job 42"
        )

    def test_name_that_a_program_only_tries_is_no_fault(self):
        self.search_path(self.runtime.parent)
        tried, found = ("open", "libcudart.so.13"), ("open", "libcudart.so.12")
        for script in (*tried, *found), (*found, *tried):
            self.preloaded(self.host(), *script)

        self.assertEqual(self.report("--by", "host")["groups"][0]["faults"], [])

    def test_with_no_name_and_no_job(self):
        self.preloaded(self.host(), "open", "libcudart.so.12")

        (log,) = self.root.glob("logs/*")

        self.assertEqual(
            (log.name, log.stat().st_mode & 0o777), (f"{os.geteuid()}-0-0.json", 0o600)
        )

    def test_since(self):
        self.job("a", 41)
        self.job("a", 42)
        old = self.at("logs/a-41-0.json")
        records = [
            {**json.loads(line), "time": time.time() - 8 * 86400}
            for line in old.read_text().splitlines()
        ]
        old.write_text("".join(json.dumps(record) + "\n" for record in records))

        for since, jobs in (
            ("7d", ["42"]),
            ("2w", ["41", "42"]),
            (time.strftime("%Y-%m-%d"), ["42"]),
        ):
            self.assertEqual(
                [g["job"] for g in self.report("--since", since, "--by", "job")["groups"]], jobs
            )
        for option, value in (
            ("--since", "7"),
            ("--since", "01/02/2026"),
            ("--since", "2026-02-30"),
            ("--by", "rank"),
        ):
            self.assertRegex(
                self.run_(TOOL, "report", option, value, "logs").stderr, f"{option} .*not '{value}'"
            )

    def test_ranks_are_compared_within_their_job(self):
        other = self.versioned("other", "libcudart.so.12", "1.55").parent
        for rank in range(3):
            self.job("a", 41, PMIX_RANK=rank)
            self.job("b", 42, PMIX_RANK=rank, LD_LIBRARY_PATH=other)
        self.assertEqual(self.report()["differences"], [])

        self.job("b", 42, PMIX_RANK=3)

        (difference,) = self.report()["differences"]
        self.assertEqual([(s["job"], s["rank"]) for s in difference["sources"]], [("42", "3")])

    def test_no_user_reads_or_forges_anothers_log(self):
        if not machine.is_real_root():
            unavailable("needs a second user")
        self.job("a", 41)
        os.chown(self.at("logs/a-41-0.json"), NOBODY, NOBODY)
        size = self.at("logs/a-41-0.json").stat().st_size

        done = self.job("a", 41)

        self.assertEqual(self.at("logs/a-41-0.json").stat().st_size, size)
        self.assertIn("cannot write", done.stderr)
        self.assertEqual([g["user"] for g in self.report("--by", "user")["groups"]], ["nobody"])


class TextLog(IsolatedCase):
    def test_each_thing_is_said_once(self):
        runtime = self.lib("site/nvidia/lib/libcudart.so.12")
        core = self.lib("site/torch/lib/core.so", needs=[runtime], rpath="$ORIGIN/../../nvidia/lib")

        log = self.preloaded(self.host(), "open", core, CUDARESOLVE_LOG="cuda").stderr

        self.assertEqual(
            log,
            f"cudaresolve: {runtime.name} = {runtime} (needed by core.so; its RPATH; predicted)\n",
        )

    def test_repeats_are_folded(self):
        log = self.preloaded(
            self.host(), *["open", "libm.so.6", "sym", "cos"] * 9, CUDARESOLVE_LOG="all"
        ).stderr

        self.assertEqual(
            [line.endswith("not shown") for line in log.splitlines() if " cos " in line],
            [False, True],
        )

    def test_file_that_defines_a_symbol(self):
        part = self.lib("libpart.so", source=defines("work"))
        front = self.lib("libfront.so", needs=[part], runpath="$ORIGIN")

        log = self.preloaded(
            self.host(), "open", front, "sym", "work", CUDARESOLVE_LOG="all"
        ).stderr

        self.assertIn(f"dlsym work = {part} (wanted by host; looked up in libfront.so)", log)
