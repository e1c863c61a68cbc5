#include "report/period.h"

#include "base/release.h"

time_t period_start(const char *text, time_t now)
{
    static const char *const forms[] = {"%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
                                        "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"};
    static const char units[] = "smhdw";
    static const time_t seconds[] = {1, 60, 3600, 86400, 604800};
    const char *rest;
    struct release number = release_parse(text, &rest);
    if (number.count == 1 && str_glob("[smhdw]", rest)) {
        time_t start = now - number.part[0] * seconds[strchr(units, *rest) - units];
        return start < 0 ? 0 : start;
    }
    for (size_t i = 0; str_glob("[12][0-9][0-9][0-9]-*", text) && i < COUNT_OF(forms); i++) {
        struct tm parts = {.tm_isdst = -1};
        const char *end = strptime(text, forms[i], &parts);
        int day = parts.tm_mday;
        time_t start = end && !*end ? mktime(&parts) : -1;
        if (start >= 0 && parts.tm_mday == day)
            return start;
    }
    return -1;
}
