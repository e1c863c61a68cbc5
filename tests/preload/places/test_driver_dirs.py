"""The directories where systems put the driver without telling the loader."""

from rooted import DRIVER_DIRS, RootedCase


class DriverDirs(RootedCase):
    def test_each_directory_alone(self):
        script = "/host", "open", "libcuda.so.1"
        for system, directory in DRIVER_DIRS:
            with self.subTest(system):
                driver = self.driver(directory, "580.178.04")

                plain = self.last_result(*script, preload=False)
                repaired = self.last_result(*script)
                driver.unlink()

                self.assertEqual((plain, repaired), (None, self.inside(driver)))

    def test_toolkit_libraries_do_not_come_from_there(self):
        for _, directory in DRIVER_DIRS:
            self.lib(f"{directory}/libcublas.so.12")

        self.assertIsNone(self.last_result("/host", "open", "libcublas.so.12"))
