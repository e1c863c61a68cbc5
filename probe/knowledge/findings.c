#include "knowledge/findings.h"

#include "base/str.h"

const struct finding_entry finding_entries[FINDING_KINDS] = {
#define FINDING(name, ...) {__VA_ARGS__},
#include "knowledge/findings.def"
#undef FINDING
};

enum finding_kind findings_kind_of(const char *id)
{
    enum finding_kind kind = 0;
    while (kind < FINDING_KINDS && !str_equal(finding_entries[kind].id, id))
        kind++;
    return kind;
}
