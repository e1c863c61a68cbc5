#include "knowledge/releases.h"

#include "base/str.h"

#include <stdio.h>

/* From CUDA 11.1 on, a release runs on the driver that is `least`, and not only on its own. There
 * was no toolkit 12.7. */
static const struct {
    const char *cuda, *driver, *ptx, *least;
} rows[] = {
    // clang-format off
    {"7.0", "346.46", .ptx = "4.2"}, {"7.5", "352.31", .ptx = "4.3"}, {"8.0", "367.48", .ptx = "5.0"},
    {"9.0", "384.81", .ptx = "6.0"}, {"9.1", "390.46", .ptx = "6.1"}, {"9.2", "396.26", .ptx = "6.2"},
    {"10.0", "410.48", .ptx = "6.3"}, {"10.1", "418.39", .ptx = "6.4"}, {"10.2", "440.33", .ptx = "6.5"},
    {"11.0", "450.36.06", .ptx = "7.0"},
#define LEAST "450.80.02"
    {"11.1", "455", "7.1", LEAST}, {"11.2", "460", "7.2", LEAST}, {"11.3", "465", "7.3", LEAST},
    {"11.4", "470", "7.4", LEAST}, {"11.5", "495", "7.5", LEAST}, {"11.6", "510", "7.6", LEAST},
    {"11.7", "515", "7.7", LEAST}, {"11.8", "520", "7.8", LEAST},
#undef LEAST
#define LEAST "525.60.13"
    {"12.0", "525", "8.0", LEAST}, {"12.1", "530", "8.1", LEAST}, {"12.2", "535", "8.2", LEAST},
    {"12.3", "545", "8.3", LEAST}, {"12.4", "550", "8.4", LEAST}, {"12.5", "555", "8.5", LEAST},
    {"12.6", "560", "8.5", LEAST}, {"12.7", "565", "8.6", LEAST}, {"12.8", "570", "8.7", LEAST},
    {"12.9", "575", "8.8", LEAST},
#undef LEAST
#define LEAST "580.65.06"
    {"13.0", "580", "9.0", LEAST}, {"13.1", "590", "9.1", LEAST}, {"13.2", "595", "9.2", LEAST},
    {"13.3", "610", "9.3", LEAST}, {"13.4", "615", "9.4", LEAST}, {"13.5", "620", "9.5", LEAST},
    // clang-format on
};

/* A row holds for its architecture, and up to that of the next. */
static const struct {
    int arch;
    const char *first;
    int dropped_in, last_driver;
} architectures[] = {
    {0, "7.0", 9, 390},   {30, "7.0", 11, 470}, {35, "7.0", 12, 470}, {50, "7.0", 13, 580},
    {60, "8.0", 13, 580}, {70, "9.0", 13, 580}, {75, "10.0", 0, 0},   {80, "11.0", 0, 0},
    {86, "11.1", 0, 0},   {87, "11.4", 0, 0},   {88, "13.0", 0, 0},   {89, "11.8", 0, 0},
    {100, "12.8", 0, 0},  {103, "12.9", 0, 0},  {107, "13.4", 0, 0},  {110, "13.0", 0, 0},
    {120, "12.8", 0, 0},  {121, "12.9", 0, 0},
};

static struct release parse(const char *text)
{
    return release_parse(text ? text : "", NULL);
}

static int compare(const char *text, struct release release, int parts)
{
    struct release own = parse(text);
    return release_compare(&own, &release, parts);
}

/* The first row that is not before it, or else the last of its major; COUNT_OF(rows) for none. */
static size_t row_of(struct release cuda)
{
    size_t found = COUNT_OF(rows);
    for (size_t i = 0; cuda.count && i < COUNT_OF(rows); i++) {
        found = compare(rows[i].cuda, cuda, 1) == 0 ? i : found;
        if (found == i && compare(rows[i].cuda, cuda, 2) >= 0)
            break;
    }
    return found;
}

struct release releases_least_driver(struct release cuda)
{
    size_t i = row_of(cuda);
    return parse(i == COUNT_OF(rows) ? NULL : rows[i].least ? rows[i].least : rows[i].driver);
}

struct release releases_own_driver(struct release cuda)
{
    size_t i = row_of(cuda);
    return parse(i == COUNT_OF(rows) || compare(rows[i].cuda, cuda, 2) != 0 ? NULL
                                                                            : rows[i].driver);
}

bool releases_has_later_ptx(struct release cuda, struct release other)
{
    size_t i = row_of(cuda);
    size_t j = row_of(other);
    return i < COUNT_OF(rows) && j < i && !str_equal(rows[i].ptx, rows[j].ptx);
}

struct release releases_cuda_of_driver(struct release driver)
{
    const char *cuda = NULL;
    /* Only JetPack 6 has this branch. */
    if (driver.part[0] == 540 && driver.part[1] >= 4)
        return parse("12.6");
    for (size_t i = 0;
         driver.count && i < COUNT_OF(rows) && compare(rows[i].driver, driver, 1) <= 0; i++)
        cuda = rows[i].cuda;
    return parse(compare(rows[COUNT_OF(rows) - 1].driver, driver, 1) < 0 ? NULL : cuda);
}

struct release releases_of_number(int number)
{
    char text[32];
    snprintf(text, sizeof text, "%d.%d", number / 1000, number % 1000 / 10);
    return parse(number > 0 ? text : NULL);
}

struct release releases_cuda_of_ptx(struct release ptx)
{
    for (size_t i = 0; ptx.count && i < COUNT_OF(rows); i++)
        if (compare(rows[i].ptx, ptx, 2) >= 0)
            return parse(rows[i].cuda);
    /* Since PTX 7.0, the major has been four less than CUDA's. */
    return releases_of_number(
        ptx.count && ptx.part[0] < 30 ? (ptx.part[0] + 4) * 1000 + ptx.part[1] % 100 * 10 : 0);
}

static size_t architecture_row(int arch)
{
    size_t i = COUNT_OF(architectures) - 1;
    while (i && architectures[i].arch > arch)
        i--;
    return i;
}

struct release releases_first_cuda(int arch)
{
    return parse(architectures[architecture_row(arch)].first);
}

struct release releases_first_cuda_of_target(const char *target)
{
    struct release first =
        releases_first_cuda(parse(target + strcspn(target, "0123456789")).part[0]);
    return str_ends(target, "f") && compare("12.9", first, 2) > 0 ? parse("12.9") : first;
}

bool releases_has_architecture(int arch)
{
    static const int between[] = {20, 21, 32, 37, 52, 53, 61, 62, 72, 90, 101};
    for (size_t i = 0; i < COUNT_OF(between); i++)
        if (between[i] == arch)
            return true;
    return architectures[architecture_row(arch)].arch == arch;
}

int releases_dropped_in(int arch)
{
    return architectures[architecture_row(arch)].dropped_in;
}

int releases_last_driver(int arch)
{
    return architectures[architecture_row(arch)].last_driver;
}
