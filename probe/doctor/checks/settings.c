/* Variables, rules and trees that the library would skip. */
#include "doctor/checks.h"

void check_settings(struct doctor *doctor)
{
    struct list notices = environment_notices(doctor->arena, doctor->environment);
    list_extend(doctor->arena, &notices, doctor->launcher->notices);
    LIST_EACH (const struct notice, notice, notices) {
        struct buf text = {.arena = doctor->arena};
        notice_format(&text, notice);
        fix_advise(doctor_add_finding(doctor, FINDING_BAD_SETTING, SEVERITY_WARNING, "%s",
                                      buf_finish(&text)),
                   "See libcudaresolve(7) for the variables and limits, and cudaresolve.conf(5) "
                   "for the rules.");
    }
}
