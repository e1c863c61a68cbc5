#include "cuda/catalogue.h"
#include "cuda/driver.h"
#include "unit.h"

static const struct {
    const char *file, *stem, *version;
    int cuda;
} names[] = {
    {"/x/libnvrtc-builtins-1a2b3c4d.alt.so.12.9", "libnvrtc-builtins.alt", "12.9", 12},
    {"libcudnn-74a4c495-0123abcd.so.9.1.0", "libcudnn", "9.1.0", 0},
    {"libcufft.so.11", "libcufft", "11", 12},
    {"libcusparse.so.12", "libcusparse", "12", 0},
    {"libcuda.so", "libcuda", "", 0},
    {"libcurl.so.4", NULL, NULL, 0},
    {"libcudaresolve.so", NULL, NULL, 0},
    {"libnccl-net.so", NULL, NULL, 0},
    {"libcudart.so.12.bak", NULL, NULL, 0},
};

START_TEST(names_are_read)
{
    struct libname name = catalogue_name(names[_i].file);
    ck_assert_pstr_eq(name.row ? name.stem : NULL, names[_i].stem);
    ck_assert_pstr_eq(name.row ? name.version.text : NULL, names[_i].version);
    ck_assert_int_eq(catalogue_only_major(catalogue_majors(&name)), names[_i].cuda);
}
END_TEST

START_TEST(debuts_of_driver_functions)
{
    ck_assert_str_eq(driver_debut_of("cuDevicePrimaryCtxSetFlags_v2")->driver, "450");
    ck_assert_str_eq(driver_debut_of("cuMemAllocAsync_ptsz")->cuda, "11.2");
    ck_assert_str_eq(driver_debut_of("cuGetProcAddress_v2")->cuda, "12.0");
    ck_assert_ptr_null(driver_debut_of("cuDevicePrimaryCtxRelease"));
}
END_TEST

void add_catalogue_tests(TCase *tests)
{
    tcase_add_loop_test(tests, names_are_read, 0, COUNT_OF(names));
    tcase_add_test(tests, debuts_of_driver_functions);
}
