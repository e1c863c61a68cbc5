"""How far the rules of cudaresolve.conf(5) and CUDARESOLVE_PATH reach."""

from faults import FaultCase

NAME = "libfoo.so.1"


class RuleScope(FaultCase):
    def test_search_applies_only_to_its_requester(self):
        right, plugin = self.lib(f"extra/{NAME}"), self.lib("libplugin.so")
        self.env["CUDARESOLVE_RULES"] = f"search {right.parent} from libplugin.so"
        host = self.host()

        self.leaves(host, "open", NAME)
        self.repairs(right, host, "open", plugin, "ask", NAME)

    def test_path_variable_applies_only_to_cuda_libraries(self):
        self.lib(f"extra/{NAME}")
        right = self.lib("extra/libcublas.so.12")
        self.env["CUDARESOLVE_PATH"] = right.parent
        host = self.host()

        self.leaves(host, "open", NAME)
        self.repairs(right, host, "open", right.name)

    def test_block_spares_a_dependency_that_is_loaded(self):
        loaded = self.lib(f"usual/{NAME}")
        host = self.host(needs=[loaded], runpath=loaded.parent)
        self.env["CUDARESOLVE_RULES"] = f"block {NAME}"

        self.leaves(host, "open", self.lib("ext.so", needs=[loaded]))

    def test_redirect_is_skipped_for_a_dependency_that_is_loaded(self):
        loaded, other = self.lib(f"usual/{NAME}"), self.lib(f"other/{NAME}")
        host = self.host(needs=[loaded], runpath=loaded.parent)
        self.env["CUDARESOLVE_RULES"] = f"redirect {NAME} {other}"

        log = self.leaves(host, "open", self.lib("ext.so", needs=[loaded]))

        self.assertRegex(log, "is skipped: .* is already loaded")

    def test_redirect_to_the_file_that_glibc_finds_is_no_change(self):
        usual = self.lib(f"usual/{NAME}")
        self.search_path("usual")
        self.env["CUDARESOLVE_RULES"] = f"redirect {NAME} {usual}"

        log = self.leaves(self.host(), "open", NAME)

        self.assertEqual(log, "")
