"""The README's two set-up commands, in a minimal Debian."""

import os
import shutil

import machine
from harness import TOP, Case, fetched, must, unavailable

# The mounts end with the namespace, so nothing is left under the root when that is removed.
ENTER = 'mount -t proc none "$0/proc" && mount --rbind /dev "$0/dev" && mount --rbind /sys "$0/sys"'


class Debian(Case):
    def check(self, suite):
        if not machine.is_real_root():
            unavailable("debootstrap needs root")
        root = self.root / suite
        must("cp", "-a", fetched(f"debian-{suite}"), root)
        must("make", "-s", "-C", TOP, f"B={self.root}", "dist")
        (source,) = self.root.glob("*.tar.gz")
        must("tar", "-C", self.at(f"{suite}/src/x").parent, "--strip-components=1", "-xf", source)
        for name in "hosts", "resolv.conf":
            shutil.copy(f"/etc/{name}", root / "etc")
        self.write(f"{suite}/etc/dpkg/dpkg.cfg.d/quick", "force-unsafe-io\n")
        # NVRTC is fetched on this side, where pip is set up for the network.
        shutil.copytree(fetched("nvrtc-13.0"), root / "src/build/cache/nvrtc-13.0")
        (root / "src/build/cache/nvrtc-13.0.complete").touch()
        script = f'mount --bind "$0" "$0" && {ENTER} && exec chroot "$0" sh -c "cd /src && $1"'
        env = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "TEST_JOBS": "1"}
        env.update({key: value for key, value in os.environ.items() if key.endswith("_proxy")})

        must("unshare", "-m", "sh", "-c", script, root, "scripts/demo", env=env)
        out = must("unshare", "-m", "sh", "-c", script, root, "scripts/test", env=env)

        print(f"{suite}: {out.splitlines()[-1]}")
        self.assertRegex(out, r"\d{3} passed, 0 failed")

    def test_debian_12(self):
        self.check("bookworm")

    def test_debian_13(self):
        self.check("trixie")
