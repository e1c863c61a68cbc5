"""What only glibc 2.39 and later have. test_portability.py runs this with such a compiler."""

from harness import CC, IsolatedCase, must

SPAWNER = """#define _GNU_SOURCE
#include <spawn.h>
#include <sys/wait.h>
extern char **environ;
int main(int count, char **words) {
    int descriptor, status;
    if (SPAWN(&descriptor, words[1], 0, 0, words + 1, environ)) return 99;
    return wait(&status) < 0 ? 98 : WEXITSTATUS(status); }"""


class Pidfd(IsolatedCase):
    def test_child_is_planned_like_any_other(self):
        child = self.host(needs=[self.lib("app/lib/libcudart.so.12")])
        for function in "pidfd_spawn", "pidfd_spawnp":
            must(*CC, f"-DSPAWN={function}", "-xc", "-", "-o", self.at("parent"), input=SPAWNER)
            self.assertEqual(self.plain(self.at("parent"), child).returncode, 127)

            done = self.preloaded(self.at("parent"), child, CUDARESOLVE_EXEC="on")

            self.assertEqual(done.returncode, 0, done.stderr)
