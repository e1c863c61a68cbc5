"""A private mount namespace in which the machine has no CUDA, with an /etc and a /dev of our own."""

import ctypes
import functools
import glob
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MARK = "TEST_NAMESPACE"
PRIVATE_ETC = "/etc/.private"
DEVICES = "null zero full random urandom tty fuse".split()
CLONE_NEWNS = 0x20000
LDCONFIG = shutil.which("ldconfig", path="/sbin:/usr/sbin:/usr/bin")
SYSTEM_DIRS = ["/usr/lib", "/usr/lib64", "/usr/lib/*-linux-gnu", "/usr/lib/*-linux-gnu/nvidia/*",
               "/usr/lib/wsl/lib", "/usr/local/nvidia/lib*", "/run/opengl-driver/lib"]
CUDA_NAMES = ["libcuda*", "libcudnn*", "libcublas*", "libcusparse*", "libnvrtc*", "libnccl*", "libnvJitLink*"]


def isolated():
    return os.environ.get(MARK) == "ready"


def system_cuda_files():
    return {os.path.realpath(path) for directory in SYSTEM_DIRS for name in CUDA_NAMES
            for path in glob.glob(f"{directory}/{name}.so*") if os.path.isfile(path)}


def has_cuda():
    cached = subprocess.run([LDCONFIG, "-p"], capture_output=True, text=True).stdout
    return bool(system_cuda_files() or glob.glob("/usr/local/cuda*")) or any(name[:-1] in cached for name in CUDA_NAMES)


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


def build_cache(*directories):
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([LDCONFIG, "-X", "-f", "/dev/null", "-C", f"{scratch}/cache", *directories],
                       check=True, capture_output=True)
        return Path(scratch, "cache").read_bytes()


def write_cache(data):
    assert isolated() and os.path.exists(PRIVATE_ETC)
    Path("/etc/ld.so.cache").write_bytes(data)


plain_cache = functools.cache(build_cache)


def set_cache(*directories):
    write_cache(build_cache(*directories) if directories else plain_cache())


def set_kernel_module(version):
    assert isolated()
    shutil.rmtree("/sys/module/nvidia", ignore_errors=True)
    if version:
        os.mkdir("/sys/module/nvidia")
        Path("/sys/module/nvidia/version").write_text(version + "\n")


def replace(directory, fill):
    """Covers a directory with a new one, which `fill` makes while it still sees the old."""
    with tempfile.TemporaryDirectory() as new:
        mount("-t", "tmpfs", "-o", "mode=755", "none", new)
        fill(Path(new))
        mount("--no-mtab", "--move", new, directory)


def fill_etc(new):
    # A user namespace cannot read all of it.
    subprocess.run(["cp", "-R", "--preserve=mode", "/etc/.", new], capture_output=True)
    (new / Path(PRIVATE_ETC).name).touch()


def fill_dev(new):
    for name in filter(lambda name: os.path.exists(f"/dev/{name}"), DEVICES):
        (new / name).touch()
        mount("--bind", f"/dev/{name}", new / name)
    (new / "pts").mkdir()
    mount("-t", "devpts", "-o", "newinstance,ptmxmode=666", "none", new / "pts")
    (new / "shm").mkdir()
    mount("-t", "tmpfs", "none", new / "shm")
    links = {"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
    for name, target in links.items():
        (new / name).symlink_to(target)


def prepare():
    replace("/etc", fill_etc)
    replace("/dev", fill_dev)
    mount("-t", "tmpfs", "none", "/sys/module")
    toolkits = {os.path.realpath(path) for path in glob.glob("/usr/local/cuda*") + glob.glob("/opt/cuda")}
    for directory in ("/var/cache/ldconfig", "/proc/driver", *toolkits):
        if os.path.isdir(directory):
            mount("-t", "tmpfs", "none", directory)
    # The loader passes over a file of another ELF class.
    Path("/sys/module/foreign").write_bytes(b"\x7fELF\x01\x01\x01".ljust(1024, b"\0"))
    for path in system_cuda_files():
        mount("--bind", "/sys/module/foreign", path)
    os.environ[MARK] = "ready"
    set_cache()


def separate():
    """Gives this process a new such namespace, if it is in one."""
    if isolated():
        assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
        prepare()


def enter():
    """Starts this program again in such a namespace, if the machine allows one."""
    if os.environ.get(MARK) == "new":
        prepare()
    if os.environ.get(MARK) or not shutil.which("unshare"):
        return
    unshare = ["unshare", "--mount"] + ([] if os.geteuid() == 0 else ["--map-root-user"])
    trial = subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", "/sys/module"], capture_output=True)
    if trial.returncode == 0:
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {**os.environ, MARK: "new"})


def is_real_root():
    return os.geteuid() == 0 and "4294967295" in Path("/proc/self/uid_map").read_text()
