"""The exec hooks among other interposers, sandboxes and children that cannot take the library."""

import os
import re
import shutil
import sys

from harness import LIBRARY, PRELOAD, TOOL, IsolatedCase, must, returns, tool, unavailable
from sandboxes import sandbox

RUNTIME = "libcudart.so.12"
ON = {**PRELOAD, "CUDARESOLVE_EXEC": "on"}
NAMES = {name: name for name in "execve execv execvp execvpe execl execlp execle fexecve".split()}
NAMES |= {"spawn": "posix_spawn", "spawnp": "posix_spawnp", "system": "system", "popen": "popen"}

# Passes on six words, which is all that the parent gives.
INTERPOSER = """#define _GNU_SOURCE 1
    #include <dlfcn.h>
    extern long write(int, const void *, unsigned long);
    typedef long next(long, long, long, long, long, long);
    #define WRAP(name) long wrap_##name(long, long, long, long, long, long) __asm__(#name); \\
        long wrap_##name(long a, long b, long c, long d, long e, long f) { \\
            write(2, "saw " #name "\\n", sizeof #name + 4); \\
            return ((next *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); }
    """
SPAWN = """#define _GNU_SOURCE 1
    #include <fcntl.h>
    #include <spawn.h>
    #include <stdio.h>
    #include <string.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int argc, char **argv) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        ACTIONS;
        int error = posix_spawn(NULL, argv[1], &actions, NULL, argv + 1, ENVIRONMENT);
        error ? puts(strerror(error)) : wait(NULL);
        return 0;
    }"""
LOADER_CALLS = """execve exit_group brk mmap munmap mprotect access faccessat open openat stat fstat
    newfstatat read pread64 close arch_prctl set_tid_address set_robust_list rseq prlimit64
    getrandom write readlink readlinkat getcwd futex""".split()


class Exec(IsolatedCase):
    def setUp(self):
        super().setUp()
        self.runtime = self.lib(f"cuda/{RUNTIME}", source=returns(value=12))
        self.env["CUDARESOLVE_PATH"] = self.runtime.parent
        self.child = self.host("bin/child", main="child.c", needs=[self.runtime])

    def program(self, name, source, *flags):
        must("cc", "-xc", "-", "-xnone", *flags, "-o", self.at(name), input=source)
        return self.at(name)

    def spawner(self, actions, environment="environ"):
        return self.program(
            "spawner", SPAWN, f"-DACTIONS={actions}", f"-DENVIRONMENT={environment}"
        )

    def test_each_hook_goes_on_to_its_own_name_once(self):
        source = INTERPOSER + "".join(f"WRAP({name})\n" for name in NAMES.values())
        both = f"{LIBRARY}:{self.lib('other.so', source=source)}"
        parent = self.host("parent", main="parent.c")
        for way, name in NAMES.items():
            for prefix in "", "clear-":
                for mode in "repair", "off":
                    env = {**ON, "LD_PRELOAD": both, "CUDARESOLVE_MODE": mode}
                    done = self.plain(parent, prefix + way, self.child, **env)
                    # The shell that system and popen start makes a call of its own.
                    seen = re.findall(r"saw (\w+)", done.stderr)[: 1 if way[-1] in "mn" else None]
                    self.assertEqual(seen, [name], f"{prefix}{way} {mode}")
                    self.assertEqual("value 12" in done.stdout, mode == "repair", prefix + way)

    def test_long_list_of_arguments(self):
        words = [str(number) for number in range(41)]
        for count in 0, 40, 41:
            listed = "".join(f'"{word}", ' for word in words[:count])
            source = f"""#include <unistd.h>
                int main(void) {{ return execl("/bin/echo", "echo", {listed}(char *)0); }}"""
            done = self.plain(self.program("lister", source), **ON)
            self.assertEqual(done.stdout.split(), words[:count])

    def test_vfork_behind_an_interposer_leaves_the_parents_environment(self):
        source = """#include <stdio.h>
            #include <sys/wait.h>
            #include <unistd.h>
            extern char **environ;
            int main(int argc, char **argv) {
                static char *none[1];
                environ = none;
                if (vfork() == 0) _exit(execv("/bin/true", argv));
                wait(NULL);
                return environ != none;
            }"""
        other = self.lib("other.so", source=INTERPOSER + "WRAP(execv)")

        done = self.plain(self.program("app", source), **{**ON, "LD_PRELOAD": f"{LIBRARY}:{other}"})

        self.assertEqual((done.returncode, done.stderr), (0, "saw execv\n"))

    def test_parent_of_vfork_keeps_no_memory(self):
        code = f"""import subprocess
def size(): return int(open("/proc/self/statm").read().split()[0])
env = {{f"V{{i}}": "x" for i in range(2000)}}
def start(count):
    for _ in range(count): subprocess.run([{str(self.child)!r}], env=env, stdout=-3, check=True)
start(5); before = size(); start(40); print(size() - before)"""

        self.assertLess(int(self.ok(TOOL, "run", sys.executable, "-c", code).stdout), 200)

    def test_spawn_that_fails_is_made_once(self):
        actions = 'posix_spawn_file_actions_addopen(&actions, 1, "out", O_CREAT | O_EXCL, 0600);'
        actions += 'posix_spawn_file_actions_addopen(&actions, 0, "absent", O_RDONLY, 0)'
        done = self.plain(self.spawner(actions, "(char *[]){NULL}"), self.child, **ON)

        self.assertEqual((done.stdout, done.stderr), ("No such file or directory\n", ""))

    def test_spawn_in_another_directory(self):
        for actions in (
            'posix_spawn_file_actions_addchdir_np(&actions, "bin")',
            'posix_spawn_file_actions_addfchdir_np(&actions, open("bin", O_RDONLY))',
            'posix_spawn_file_actions_addopen(&actions, 7, "bin", O_RDONLY, 0);'
            "posix_spawn_file_actions_addfchdir_np(&actions, 7)",
        ):
            spawner = self.spawner(actions)
            self.assertNotIn("value", self.plain(spawner, "./child").stdout)
            self.assertIn("value 12", self.plain(spawner, "./child", **ON).stdout)
            self.assertIn("No such file", self.plain(spawner, "bin/child", **ON).stdout)
        self.lib(f"bin/own/{RUNTIME}", source=returns(value=7))

        done = self.plain(spawner, "./child", **ON, LD_LIBRARY_PATH="own")

        self.assertEqual((done.stdout[:7], done.stderr), ("value 7", ""))

    def test_spawned_child_that_needs_an_alias(self):
        self.runtime.unlink()
        self.lib("cuda/libcudart-0123abcd.so.12", source=returns(value=12))
        spawner = self.spawner("posix_spawn_file_actions_addclose(&actions, 256)")
        before = set(os.listdir("/dev/shm"))

        self.assertIn("value 12", self.plain(spawner, self.child, **ON).stdout)

        left = set(os.listdir("/dev/shm")) - before
        self.assertEqual([name for name in left if "cudaresolve" in name], [])

    def test_host_sees_nothing_of_the_loaders_trace(self):
        source = """#include <signal.h>
            #include <spawn.h>
            #include <stdio.h>
            #include <sys/wait.h>
            extern char **environ;
            static pid_t first;
            static void note(int number, siginfo_t *info, void *unused) {
                first = first ? first : info->si_pid;
            }
            int main(int argc, char **argv) {
                pid_t child;
                struct sigaction on = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
                sigaction(SIGCHLD, &on, NULL);
                posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ);
                return wait(NULL) != child || first != child || waitpid(-1, NULL, __WALL) != -1;
            }"""

        self.assertIn("value 12", self.ok(self.program("app", source), self.child, env=ON).stdout)

    def test_child_in_a_chroot(self):
        self.need_namespace()
        for path in {"/bin/sh", *re.findall(r"/\S+", must("ldd", "/bin/sh"))}:
            shutil.copy(path, self.at(f"jail{path}"))
        source = """#include <stdlib.h>
            #include <unistd.h>
            int main(void) { return chroot("jail") || chdir("/") || system("echo in"); }"""
        chroot = shutil.which("chroot", path="/usr/sbin:/usr/bin")
        for command in [chroot, "jail", "/bin/sh", "-c", "echo in"], [self.program("app", source)]:
            for env in PRELOAD, ON:
                done = self.plain(*command, **env)
                self.assertEqual((done.stdout, done.stderr), ("in\n", ""))

    def test_child_of_another_class(self):
        if not os.path.exists("/lib32/libc.so.6"):
            unavailable("no 32-bit libc is installed")
        self.assertIn("cannot be preloaded", self.plain("/lib32/libc.so.6", **PRELOAD).stderr)

        for command in ["env"], [TOOL, "run", "--log=off"], [TOOL, "run", "env"]:
            done = self.plain(*command, "/lib32/libc.so.6", **PRELOAD)
            self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_sandbox_that_allows_only_what_the_loader_does(self):
        own = self.lib("own/libown.so", source=returns(value=1))
        app = self.link("app", self.host("bin/app", needs=[own], runpath="$ORIGIN/../own"))
        self.env["PATH"] += f":{self.root}"
        self.env["LC_ALL"] = "C"
        jail = sandbox(self, allows=LOADER_CALLS)
        for command in [app], ["app"], ["env", "-i", app]:
            self.ok(*jail, *command, "default", "value")
            self.assertIn("= 1", self.ok(TOOL, "run", *jail, *command, "default", "value").stdout)

    def test_sandbox_for_a_static_program_under_the_bare_preload(self):
        static = self.program("static", "int main(void) { return 0; }", "-static")
        no_files = sandbox(self, kills=["open", "openat", "newfstatat", "stat", "access"])

        self.assertEqual(self.preloaded(*no_files, static).returncode, 0)

    def test_long_command_after_clearenv(self):
        source = """#include <stdlib.h>
            int main(int argc, char **argv) { return clearenv() || system(argv[1]) != 0; }"""
        app = self.program("app", source)

        self.ok(TOOL, "run", app, ": " + "''" * 30_000)

    def test_environment_that_only_just_fits(self):
        code = """import os
def fits(size):
    env = {f"V{i}": "x" * 1000 for i in range(size // 1000)} | {"REST": "x" * (size % 1000)}
    if not (child := os.fork()):
        try: os.execve("/bin/true", ["true"], env)
        finally: os._exit(1)
    return not os.waitpid(child, 0)[1]
size = 0
for bit in range(22, -1, -1): size |= fits(size | 1 << bit) << bit
print(size)"""
        command = sys.executable, "-c", code

        self.assertEqual(self.ok(TOOL, "run", *command).stdout, self.ok(*command).stdout)

    def test_proc_environ_is_the_programs_own(self):
        cat = shutil.copy(tool("cat"), self.at("cat"))
        must(tool("patchelf"), "--add-needed", RUNTIME, cat)
        audit = self.lib("audit.so", source="unsigned la_version(unsigned v) { return v; }")
        for first in [], ["LD_PRELOAD=libm.so.6"], [f"LD_PRELOAD={LIBRARY}", "CUDARESOLVE_EXEC=on"]:
            entries = [*first, f"CUDARESOLVE_PATH={self.runtime.parent}", "LAST=1"]
            command = TOOL, "run", "env", "-i", *entries
            shown = self.ok(*command, cat, "/proc/self/environ").stdout
            self.assertEqual(shown.rstrip("\0").split("\0"), entries)
            shown = self.ok(*command, f"LD_AUDIT={audit}", cat, "/proc/self/environ").stdout
            variables = [entry for entry in shown.split("\0\0")[0].split("\0") if "=" in entry]
            self.assertEqual(variables, [*entries, f"LD_AUDIT={audit}"])
