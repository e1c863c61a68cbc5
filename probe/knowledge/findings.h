/* The catalogue of findings. `cudaresolve explain` prints it, and scripts/findings_page.py makes
 * cudaresolve-findings(7) from that. */
#pragma once

enum finding_kind {
#define FINDING(name, ...) FINDING_##name,
#include "knowledge/findings.def"
#undef FINDING
    FINDING_KINDS
};

struct finding_entry {
    const char *id, *meaning, *example, *remedy;
};

extern const struct finding_entry finding_entries[FINDING_KINDS];

/* FINDING_KINDS if there is no such id. */
enum finding_kind findings_kind_of(const char *id);
