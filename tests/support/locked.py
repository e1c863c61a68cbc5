"""Making, using and checking locks."""

import json

from harness import TOOL, IsolatedCase


class LockCase(IsolatedCase):
    def lock(self, *command, output="app.lock", **env):
        self.ok(TOOL, "lock", "--output", output, "--", *command, env=env)
        self.assertEqual(self.drift(output, **env), [])
        return self.at(output).read_text()

    def locked(self, *command, lock="app.lock", **env):
        return self.run_(TOOL, "run", "--lock", lock, *command, env=env)

    def drift(self, lock="app.lock", **env):
        done = self.run_(TOOL, "lock", "--check", lock, "--json", env=env)
        self.differences = json.loads(done.stdout)["differences"]
        self.assertEqual(done.returncode, int(bool(self.differences)), done.stderr)
        return [(drift["kind"], drift["name"].rpartition("/")[2]) for drift in self.differences]

    def loaded(self, done):
        """The files that a host has listed."""
        self.assertEqual(done.returncode, 0, done.stderr)
        lines = [line for line in done.stdout.splitlines() if f"{self.root}/" in line]
        return sorted({line.partition(f"{self.root}/")[2] for line in lines if ".so" in line})
