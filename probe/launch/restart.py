# The code of the .pth file that "cudaresolve enable" writes; preload/base/handover.h has the
# protocol. It must run on any Python 3, and is compiled at every start, so it imports little.
import os
import sys


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def is_own_start() -> bool:
    # Not a program that embeds Python, nor a later call of site.main.
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
    return (
        frame.f_code.co_filename.startswith("<frozen importlib")
        and os.path.basename(os.readlink("/proc/self/exe")).rstrip("0123456789.dmt") == "python"
        and os.path.samefile("/proc/self/exe", sys.executable)
    )


def fit_for_preload(library: bytes) -> bytes:
    # LD_PRELOAD has no quoting, so an awkward path is reached through a link, as "run" does.
    if not set(library) & set(b" :$"):
        return library
    base = os.environb.get(b"XDG_RUNTIME_DIR", b"")
    if base[:1] != b"/" or set(base) & set(b" :$") or not os.access(base, os.W_OK):
        base = b"/tmp"
    links = base + b"/cudaresolve-%d" % os.geteuid()
    os.makedirs(links, 0o700, exist_ok=True)
    directory, name = os.path.split(library)
    link = links + b"/%x" % (int.from_bytes(directory, "big") % (2**61 - 1))
    if os.lstat(links).st_uid != os.geteuid() or os.lstat(links).st_mode & 0o022:
        raise PermissionError(links)
    if not os.path.islink(link):
        os.symlink(directory, link + b".%d" % os.getpid())
        os.replace(link + b".%d" % os.getpid(), link)
    if os.readlink(link) != directory:
        raise FileExistsError(link)
    return link + b"/" + name


def unmark_profiles(env: "dict[bytes, bytes]") -> None:
    # gperftools sets the top bit of these in place, so that a child writes to another file.
    for name in b"CPUPROFILE", b"HEAPPROFILE":
        value = env.get(name, b"")
        if value[:1] >= b"\x80" and value not in read(f"/proc/{os.getppid()}/environ"):
            env[name] = bytes([value[0] & 0x7F]) + value[1:]


def execute(env: "dict[bytes, bytes]") -> None:
    # A profiler's timer would outlast the exec, and its handler would not. It sets both again.
    signal = __import__("_signal")
    stopped = {}
    for timer, number in enumerate((signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF)):
        left, interval = signal.getitimer(timer)
        if signal.getsignal(number) is None and (interval or 0 < left < 1):
            stopped[timer] = signal.setitimer(timer, 0)
    try:
        os.execve(sys.executable, read("/proc/self/cmdline").split(b"\0")[:-1], env)
    finally:
        for timer, setting in stopped.items():
            signal.setitimer(timer, *setting)


def restart(library: bytes, command: bytes) -> None:
    if not is_own_start() or b"/libcudaresolve.so" in read("/proc/self/maps"):
        return
    # The kernel's copy, as Python has changed its own.
    entries = [entry.partition(b"=") for entry in read("/proc/self/environ").split(b"\0")]
    env = {name: value for name, equals, value in entries if name and equals}
    # The name is still there only if the library could not be loaded.
    if b"_CUDARESOLVE_NAME" in env or env.get(b"CUDARESOLVE_MODE", b"").lower() == b"off":
        return
    if not os.access(library, os.R_OK) or not os.path.exists(command):
        return
    unmark_profiles(env)
    if b"LD_PRELOAD" not in env:
        env[b"_CUDARESOLVE_LENT_PRELOAD"] = b"1"
    env[b"LD_PRELOAD"] = b": :".join([fit_for_preload(library), env.get(b"LD_PRELOAD", b""), b""])
    env[b"_CUDARESOLVE_NAME"] = read("/proc/self/comm")[:-1]
    env[b"_CUDARESOLVE_FOR"] = b"/%s/" % os.fsencode(os.path.basename(sys.executable))
    execute(env)
