/* Two wheels, such as -cu11 and -cu12, that both own one library: the last installed overwrote it.
 */
#include "base/file.h"
#include "doctor/checks.h"

enum {
    MAX_RECORD_SIZE = 256 * 1024 * 1024
};

struct ownership {
    struct doctor *doctor;
    const char *site;
    const char *info; /* the .dist-info being read */
    struct table owners;
};

/* NAME-VERSION.dist-info as pip's NAME and VERSION. */
static struct list name_and_version(struct arena *arena, const char *info)
{
    struct list parts =
        str_split(arena, str_slice(arena, info, strlen(info) - strlen(".dist-info")), "-");
    parts.items[0] = str_join(arena, str_split(arena, parts.items[0], "_"), "-", SIZE_MAX);
    list_add(arena, &parts, "");
    return parts;
}

static void report(struct ownership *ownership, const char *earlier, const char *file)
{
    struct doctor *doctor = ownership->doctor;
    struct list first = name_and_version(doctor->arena, earlier);
    struct list second = name_and_version(doctor->arena, ownership->info);
    const char *one = first.items[0];
    const char *other = second.items[0];
    struct finding *finding =
        doctor_add_finding(doctor, FINDING_WHEEL_CONFLICT, SEVERITY_ERROR,
                           "%s and %s both own the same files in %s", one, other, ownership->site);
    finding_add_evidence(finding, "both RECORDs list %s; the wheel installed last overwrote it",
                         file);
    fix_advise(finding, "Remove both, as removing one deletes the other's files; then install the "
                        "one for your CUDA major.");
    fix_add(finding, fix_command(doctor->arena, "pip", "uninstall", "-y", one, other, NULL));
    fix_add(finding, (struct fix){FIX_INSTALL, other,
                                  str_printf(doctor->arena, "==%s", (const char *)second.items[1]),
                                  .chained = true});
}

static bool take_line(void *context, char *line, size_t length)
{
    struct ownership *ownership = context;
    (void)length;
    line += *line == '"';
    line[strcspn(line, ",\"")] = '\0';
    if (!catalogue_knows(line))
        return true;
    const char *earlier = table_get(&ownership->owners, line);
    if (earlier && earlier != ownership->info)
        report(ownership, earlier, line);
    table_put(ownership->doctor->arena, &ownership->owners, line, ownership->info);
    return true;
}

void check_wheels(struct doctor *doctor, const char *site)
{
    struct ownership ownership = {.doctor = doctor, .site = site};
    struct list infos = {0};
    listing_glob(&doctor->machine->listings, site, "*-*.dist-info", &infos);
    LIST_EACH (const char, info, infos) {
        ownership.info = path_base(info);
        file_each_line(doctor->arena, path_join(doctor->arena, info, "RECORD"), MAX_RECORD_SIZE,
                       take_line, &ownership);
    }
}
