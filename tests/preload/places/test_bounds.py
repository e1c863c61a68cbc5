"""What belongs to a place of the search order, and what lies just outside it."""

import os

import machine
from faults import FaultCase
from harness import SP

NAME = "libcublas.so.12"
IN_WHEEL = f"nvidia/cublas/lib/{NAME}"


class SitePackages(FaultCase):
    def setUp(self):
        super().setUp()
        self.python = self.host("base/bin/python3.12")

    def test_users_own_unless_python_is_told_to_skip_it(self):
        right = self.lib(f"home/.local/lib/python3.12/site-packages/{IN_WHEEL}")

        self.repairs(right, self.python, "open", NAME)
        self.env["PYTHONNOUSERSITE"] = "1"
        self.leaves(self.python, "open", NAME)

    def test_users_own_of_another_python_is_not_searched(self):
        self.lib(f"home/.local/lib/python3.11/site-packages/{IN_WHEEL}")

        self.leaves(self.python, "open", NAME)

    def test_venv_shuts_out_the_users_own_unless_it_includes_it(self):
        right = self.lib(f"home/.local/lib/python3.12/site-packages/{IN_WHEEL}")
        python = self.link("venv/bin/python", self.python)

        self.write("venv/pyvenv.cfg", "include-system-site-packages = false\n")
        self.leaves(python, "open", NAME)
        self.write("venv/pyvenv.cfg", "include-system-site-packages = true\n")
        self.repairs(right, python, "open", NAME)

    def test_dist_packages_of_the_requester(self):
        right = self.lib(f"debian/dist-packages/{IN_WHEEL}")
        extension = self.lib("debian/dist-packages/pkg/ext.so", needs=[right])

        self.repairs(right, self.python, "open", extension)

    def test_each_directory_where_wheels_keep_libraries(self):
        self.env["PYTHONPATH"] = self.root / SP
        directories = "nvidia/cuda_nvcc/nvvm/lib64 torch/lib pkg.libs pkg_libs cutensor/lib"
        for directory in (*directories.split(), "cusparselt/lib"):
            with self.subTest(directory):
                right = self.lib(f"{SP}/{directory}/{NAME}")

                self.repairs(right, self.python, "open", NAME)
                right.unlink()


class OutOfBounds(FaultCase):
    def test_relative_entry_of_the_search_path(self):
        right = self.lib("here/libnvrtc.so.12")
        host = self.host()

        self.env["LD_LIBRARY_PATH"] = "here"
        self.leaves(host, "open", "libnvrtc.so")
        self.search_path("here")
        self.repairs(right, host, "open", "libnvrtc.so")

    def test_relative_target_in_a_manifest(self):
        self.lib(f"here/{NAME}")
        self.write("app/bin/host.runfiles_manifest", f"repo/{NAME} here/{NAME}\n")

        self.leaves(self.host(), "open", NAME)

    def test_driver_beside_the_requester_though_its_run_path_leads_there(self):
        self.stub("stubs/libcuda.so.1")
        self.search_path("stubs")
        self.driver("app/bin", "580.178.04")

        log = self.leaves(self.host(runpath="$ORIGIN"), "open", "libcuda.so.1")

        self.assertIn("no other copy was found", log)

    def test_cache_for_a_requester_that_is_linked_with_nodefaultlib(self):
        right = self.lib("cached/libnvrtc.so.12")
        self.cache("cached")
        usual, strict = self.lib("usual.so"), self.lib("strict.so", flags=["-Wl,-z,nodefaultlib"])
        host = self.host()
        self.search_path("app")  # with no directory to try, glibc's text has a stale errno

        self.leaves(host, "open", strict, "ask", "libnvrtc.so")
        self.repairs(right, host, "open", usual, "ask", "libnvrtc.so")

    def test_shared_directory_unless_the_file_is_of_the_requesters_owner(self):
        if not machine.is_real_root():
            self.skipTest("only root can make another user's file")
        right, plugin = self.lib(f"shared/{NAME}"), self.lib("shared/plugin.so")
        right.parent.chmod(0o1777)
        os.chown(right, 4242, 4242)
        script = self.host(), "open", plugin, "ask", NAME

        self.leaves(*script)
        os.chown(plugin, 4242, 4242)
        self.repairs(right, *script)
