"""cuDNN's parts must match each other, and need not match its front library."""

from faults import FaultCase
from harness import SP, holds

WHEEL = f"{SP}/nvidia/cudnn/lib"
GRAPH, OPS = "libcudnn_graph.so.9", "libcudnn_ops.so.9"
COMPILED = "libcudnn_engines_runtime_compiled.so.9"
PRECOMPILED = "libcudnn_engines_precompiled.so.9"


class Parts(FaultCase):
    def wheel(self, *names):
        self.write(f"{SP}/nvidia_cudnn_cu12-9.10.2.21.dist-info/RECORD", "")
        held = {GRAPH: holds(COMPILED[:-2], PRECOMPILED[:-2])}
        front = self.lib(
            f"{WHEEL}/libcudnn.so.9", runpath="$ORIGIN", source=holds(GRAPH[:-2], OPS[:-2])
        )
        for name in names:
            self.lib(f"{WHEEL}/{name}", runpath="$ORIGIN", source=held.get(name, ""))
        return front

    def vendored(self):
        self.wheel(GRAPH, OPS, COMPILED, PRECOMPILED)
        front = self.lib(f"{SP}/whisper.libs/libcudnn-74a4c495.so.9.1.0")
        return self.host(), "open", front, "ask", f"{GRAPH}.1.0", "ask", GRAPH, "ask", OPS

    def test_vendored_front_gets_the_parts_of_a_later_release(self):
        self.repairs(self.root / WHEEL / OPS, *self.vendored())

    def test_usual_workaround_gets_no_message(self):
        self.search_path(WHEEL)
        self.assertEqual(self.leaves(*self.vendored()), "")

    def test_front_takes_the_release_of_the_parts_that_are_loaded(self):
        front = self.wheel(GRAPH, OPS)
        loaded = self.versioned("system", GRAPH, "5.1")
        self.repairs(
            self.versioned("system", OPS, "5.1"),
            self.host(),
            "open",
            loaded,
            "open",
            front,
            "ask",
            OPS,
        )

    def test_engines_that_are_missing_are_an_error(self):
        front = self.wheel(GRAPH, OPS, PRECOMPILED)
        log = self.leaves(self.host(), "open", self.root / WHEEL / GRAPH, "ask", COMPILED)
        self.assertIn(f"{COMPILED} not found", log)
        errors = [f["library"] for f in self.doctor(front) if f["severity"] == "error"]
        self.assertEqual(errors, [COMPILED])

    def test_engines_of_another_release_are_an_error_and_not_blocked(self):
        front = self.wheel(GRAPH, OPS, PRECOMPILED)
        self.search_path(self.versioned("system", COMPILED, "14.0").parent)
        self.assertIn(
            "release 9.14.0",
            self.leaves(self.host(), "open", self.root / WHEEL / GRAPH, "ask", COMPILED),
        )
        finding = self.finding(self.doctor(front), "mixed-release")
        self.assertEqual((finding["severity"], finding["repairable"]), ("error", False))

    def test_jit_edition_is_sound(self):
        front = self.wheel(GRAPH, COMPILED)
        self.assertEqual(
            self.leaves(self.host(), "open", self.root / WHEEL / GRAPH, "ask", PRECOMPILED), ""
        )
        self.assert_sound(front)
