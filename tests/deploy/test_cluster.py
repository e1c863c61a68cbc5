"""Real Open MPI, and real Slurm with two nodes on loopback. Rank 2 gets another NVRTC."""

import contextlib
import json
import os
import re
import socket
import subprocess
import time

import machine
from harness import TOP, fetched, fixture, tool, unavailable
from installed import InstalledCase


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class Cluster(InstalledCase):
    def setUp(self):
        super().setUp()
        self.env.update(PATH=f"{self.prefix}/bin:/usr/sbin:/usr/bin:/bin", LD_LIBRARY_PATH=self.nvrtc.parent)
        odd = self.link("odd/libnvrtc.so", fetched("nvrtc-12.9") / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12").parent
        self.app = self.write("rank", f"""#!/bin/sh
            [ "${{OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}" != 2 ] || export LD_LIBRARY_PATH={odd}
            exec {self.host()} open libnvrtc.so\n""", 0o755)

    def assert_rank_2_differs(self, logs):
        report = json.loads(self.run_("cudaresolve", "report", "--json", logs).stdout)
        self.assertEqual([(d["name"], [s["rank"] for s in d["sources"]]) for d in report["differences"]], [("libnvrtc.so", ["2"])])
        self.assertEqual(len(list(logs.glob("rank-*.json"))), 4)
        return report

    def test_open_mpi(self):
        mpirun = [tool("mpirun"), "--allow-run-as-root", "--oversubscribe", "--host", "localhost:4", "--mca", "oob_tcp_if_include", "lo"]
        logs = self.at("logs/x").parent
        self.ok(*mpirun, "-n", 4, "cudaresolve", "run", "--log=cuda", "--log-format=json", f"--log-file={logs}/rank-%r.json", self.app)
        self.assert_rank_2_differs(logs)
        lines = self.ok(*mpirun, "--map-by", "ppr:1:node", "cudaresolve-probe", "--compile-only", "--json").stdout.splitlines()
        self.assertEqual([json.loads(line)["passed"] for line in lines], [True])

    def with_a_bad_node(self):
        """The driver refuses rank 1, which has a host name of its own."""
        libcuda = self.lib("driver/libcuda.so.1", source=fixture("answering.c"), flags=["-Wl,-Bsymbolic"])
        self.env["LD_LIBRARY_PATH"] = libcuda.parent
        return self.write("job/app", f"""#!/bin/sh
            [ "${{OMPI_COMM_WORLD_RANK:-$SLURM_PROCID}}" = 1 ] || exec {self.host("caller", main="caller.c")} init
            ANSWERS=cuInit=46 exec unshare -u sh -c 'hostname bad7; exec {self.root}/caller init'\n""", 0o755)

    def test_the_manuals_recipe_and_why_name_a_bad_node(self):
        self.with_a_bad_node()
        self.env.update(OMPI_ALLOW_RUN_AS_ROOT=1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1, OMPI_MCA_rmaps_base_oversubscribe=1, OMPI_MCA_oob_tcp_if_include="lo")
        page = (TOP / "man/cudaresolve-deploy.7").read_text().partition(".Ss Find a bad node")[2]
        recipe = re.search(r"(?s)\.Bd.*?\n(.*?)\n\.Ed", page)[1].replace("$ ", "").replace("\\e", "\\")
        tool("mpirun")

        for command in recipe, "cudaresolve why -o - mpirun -n 2 ./app":
            self.assertIn("on bad7 (1 of 2 hosts), in rank 1", self.run_("sh", "-c", command, cwd=self.root / "job").stdout)

    def test_locked_mpi_job(self):
        source = self.write("sum.c", """#include <mpi.h>
            #include <stdio.h>
            #include <stdlib.h>
            int main(int argc, char **argv) {
                int rank, sum;
                MPI_Init(&argc, &argv);
                MPI_Comm_rank(MPI_COMM_WORLD, &rank);
                MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
                if (!rank) printf("%d\\n", sum), fflush(stdout), system("grep -o '/.*[.]so.*' /proc/$PPID/maps | sort -u");
                return MPI_Finalize();
            }""")
        self.ok(tool("mpicc"), source, "-o", self.at("job/bin/sum"), "-Wl,--no-as-needed", self.nvrtc)
        mpirun = tool("mpirun"), "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader", "-n", 3
        plain = self.ok(*mpirun, "job/bin/sum").stdout
        self.assertRegex(plain, r"(?s)\A3\n.*libnvrtc.*mca_")
        self.ok("cudaresolve", "lock", *mpirun, "job/bin/sum")
        self.ok("cudaresolve", "lock", "--check", "cudaresolve.lock")

        del self.env["LD_LIBRARY_PATH"]
        run = "cudaresolve", "run", "--strict", "--lock", "cudaresolve.lock"
        for command in (*run, *mpirun), (*mpirun, *run):
            done = self.ok(*command, "job/bin/sum")
            self.assertEqual([line for line in done.stdout.splitlines() if "libcudaresolve" not in line], plain.splitlines())
            self.assertNotIn("cudaresolve", done.stderr)

    def daemon(self, *command):
        process = subprocess.Popen(list(map(str, command)), env={k: str(v) for k, v in self.env.items()}, cwd=self.root,
                                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.terminate)

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "".join(log.read_text() for log in self.root.glob("*.log")))
            time.sleep(0.3)

    def start_slurm(self):
        controller, *ports = free_ports(3)
        host, root = socket.gethostname().split(".")[0], self.root
        nodes = "".join(f"NodeName=n{i} NodeHostname={host} NodeAddr=127.0.0.1 Port={port} CPUs=2\n" for i, port in enumerate(ports))
        self.env["SLURM_CONF"] = self.write("slurm.conf", f"""ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller}
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool-%n
SlurmctldPidFile={root}/controller.pid
SlurmdPidFile={root}/%n.pid
SlurmctldLogFile={root}/controller.log
SlurmdLogFile={root}/%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
{nodes}PartitionName=all Nodes=ALL Default=YES State=UP
""")
        self.daemon(tool("/usr/sbin/munged"), "--foreground", "--force", f"--key-file={self.write('key', os.urandom(64), 0o600)}",
                    f"--socket={root}/munge.socket", f"--pid-file={root}/munge.pid", f"--seed-file={root}/munge.seed")
        self.wait_until((root / "munge.socket").exists)
        self.daemon(tool("/usr/sbin/slurmctld"), "-D")
        for node in ("n0", "n1"):
            self.at(f"spool-{node}/x")
            self.daemon("slurmd", "-D", "-N", node)
        self.wait_until(lambda: self.run_("sinfo", "-h", "-o", "%D %t").stdout.strip() == "2 idle")

    def test_slurm_with_the_sbatch_example(self):
        if not machine.is_real_root():
            unavailable("Slurm's daemons need root")
        self.start_slurm()
        self.ok("sbatch", "--wait", "--nodes=2", "--ntasks=4", "--output=job.out", self.prefix / "share/cudaresolve/example.sbatch", self.app)
        logs = self.root / "cudaresolve-1"
        self.assert_rank_2_differs(logs)
        self.assertEqual([json.loads(path.read_text())["stages"][1]["status"] for path in logs.glob("probe-*.json")], ["passed"] * 2)
        self.assertIn("libnvrtc.so in rank 2 on ", self.at("job.out").read_text())

        self.run_("sbatch", "--wait", "--nodes=2", "--ntasks=4", "--output=bad.out", self.prefix / "share/cudaresolve/example.sbatch", self.with_a_bad_node())
        self.assertIn("on bad7 (1 of 2 hosts), in rank 1", self.at("bad.out").read_text())

    def test_slurm_with_the_recipe_for_accounting(self):
        if not machine.is_real_root():
            unavailable("Slurm's daemons need root")
        self.start_slurm()
        logs, work = self.root / "logs", self.at("work/x").parent
        work.chmod(0o777)
        page = (TOP / "man/cudaresolve-deploy.7").read_text().partition(".Ss Log every job")[2].replace("/var/log/cudaresolve", str(logs))
        self.ok("sh", "-c", re.search(r"(?m)^\$ (install .*)", page)[1])
        self.env.update(re.findall("(?m)^setenv (\\S+) (.*)", page), LD_PRELOAD=self.prefix / "lib/libcudaresolve.so")
        del self.env["LD_LIBRARY_PATH"]
        runtime = self.versioned("kit/lib", "libcudart.so.12", "4.127")
        sound = self.host("kit/bin/sound", needs=[runtime], runpath=runtime.parent)
        broken = self.host("broken", needs=["libcublas.so.11"])

        def submit(user, script):
            become = "setpriv", f"--reuid={user}", "--regid=65534", "--clear-groups"
            return self.run_(*become, "sbatch", "--wait", "--output=%j.out", "--wrap", script, env={"USER": user}, cwd=work)

        submit("daemon", f"srun -n 1 {sound}")
        submit("nobody", f"{broken}; ls {logs}; cat {' '.join(map(str, logs.iterdir()))}; USER=daemon {sound}")

        self.assertEqual((work / "2.out").read_text().count("Permission denied"), 2)
        command = re.search(r"(?m)^\$ (cudaresolve report .*)", page)[1]
        groups = json.loads(self.run_("sh", "-c", f"{command} --json").stdout)["groups"]
        self.assertEqual([(g["user"], g["jobs"], [f["name"] for f in g["faults"]], g["releases"][0]["release"]) for g in groups],
                         [("nobody", 1, ["libcublas.so.11"], "12.4.127"), ("daemon", 1, [], "12.4.127")])
