"""Commands under a seccomp filter."""

from harness import CC, FIXTURES, must


def sandbox(case, kills=(), allows=()):
    """The words to put ahead of a command. Names that this machine lacks are left out."""
    source = "#include <sys/syscall.h>\n" + " ".join(f"SYS_{name}" for name in (*kills, *allows))
    words = must(*CC, "-E", "-P", "-", input=source).splitlines()[-1].split()
    must(*CC, FIXTURES / "sandbox.c", "-o", case.at("sandbox"))
    return [case.at("sandbox"), "!" * bool(allows) + ",".join(filter(str.isdigit, words))]
