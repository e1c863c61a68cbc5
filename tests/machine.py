"""A private mount namespace in which the machine has no CUDA, and a loader cache of our own."""

import glob
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MARK = "TEST_NAMESPACE"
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
    """/etc/ld.so.cache is by now a mount of a scratch file."""
    assert isolated() and os.stat("/etc/ld.so.cache").st_dev == os.stat("/sys/module").st_dev
    Path("/etc/ld.so.cache").write_bytes(data)


def set_cache(*directories):
    write_cache(build_cache(*directories))


def set_kernel_module(version):
    assert isolated()
    shutil.rmtree("/sys/module/nvidia", ignore_errors=True)
    if version:
        os.mkdir("/sys/module/nvidia")
        Path("/sys/module/nvidia/version").write_text(version + "\n")


def prepare():
    mount("-t", "tmpfs", "none", "/sys/module")
    toolkits = {os.path.realpath(path) for path in glob.glob("/usr/local/cuda*") + glob.glob("/opt/cuda")}
    for directory in ("/var/cache/ldconfig", "/proc/driver", *toolkits):
        if os.path.isdir(directory):
            mount("-t", "tmpfs", "none", directory)
    # The loader passes over a file of another ELF class.
    Path("/sys/module/foreign").write_bytes(b"\x7fELF\x01\x01\x01".ljust(1024, b"\0"))
    for path in system_cuda_files():
        mount("--bind", "/sys/module/foreign", path)
    Path("/sys/module/cache").write_bytes(build_cache())
    mount("--bind", "/sys/module/cache", "/etc/ld.so.cache")
    os.environ[MARK] = "ready"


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
