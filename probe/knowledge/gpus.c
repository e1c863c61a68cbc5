#include "knowledge/gpus.h"

#include "base/release.h"
#include "log/call.h"

#include <ctype.h>

/* Words of a name that do not tell its architecture. */
#define FILLERS                                                                                    \
    "NVIDIA GEFORCE TESLA QUADRO JETSON AGX DGX RTX GTX TI SUPER D SXM* PCIE NVL *[0-9]GB HBM* "   \
    "LAPTOP GPU GENERATION BLACKWELL SERVER WORKSTATION EDITION"

enum {
    MAX_NAME_WORDS = 3
};

/* The words of a name are joined with hyphens here. The longest name that fits is taken. */
static const struct {
    int arch;
    const char *names;
} rows[] = {
    {35, "K20 K20[CMX] K40 K40[CM]"},
    {37, "K80"},
    {52, "M40 M60 GTX-9[5-8]0"},
    {60, "P100 GP100"},
    {61, "P4 P40 P[1-6]000 10[5-8]0 TITAN-XP"},
    {70, "V100 V100S GV100 TITAN-V"},
    {72, "XAVIER"},
    {75, "T4 T4G T[46]00 T1000  16[356]0 20[6-8]0 TITAN-RTX QUADRO-RTX-[4568]000"},
    {80, "A100 A800 A30"},
    {86, "A2 A10 A10G A16 A40 2050 30[5-9]0 A[12456][05]00"},
    {87, "ORIN ORIN-NANO ORIN-NX"},
    {89, "L4 L20 L40 L40S 40[5-9]0 RTX-[2456][05]00-ADA 4000-SFF-ADA"},
    {90, "H100 H200 H800 H20 GH200"},
    {100, "B200 GB200"},
    {103, "B300 GB300"},
    {110, "THOR"},
    {120, "50[5-9]0 PRO-[2456][05]00"},
    {121, "GB10 SPARK"},
};

/* A GPU runs the code of all its forms, so an "a" or an "f" may follow the number. */
static int arch_of_number(const char *word)
{
    const char *rest;
    const char *digits =
        str_glob_any("SM* COMPUTE_*", word) ? word + strcspn(word, "0123456789") : word;
    struct release number = release_parse(digits, &rest);
    int arch = number.count == 1 ? number.part[0]
               : number.count == 2 && number.part[1] < 10 && number.part[0] < 100
                   ? number.part[0] * 10 + number.part[1]
                   : 0;
    return (!*rest || str_glob("[AF]", rest)) && arch >= 20 && arch < 200 ? arch : 0;
}

/* In capitals, with "RTX4090" and "3080Ti" as two each. */
static struct list words_of(struct arena *arena, const char *text)
{
    struct buf plain = {.arena = arena};
    struct list words = {0};
    for (const char *at = text; *at; at++) {
        bool is_new =
            str_glob_any("[rRgG][tT][xX][0-9aA]*", at - (at - text >= 3 ? 3 : 0)) && at - text >= 3;
        is_new |= at > text && str_is_digit(at[-1]) && str_glob("[tT][iI]*", at);
        buf_printf(&plain, "%s%c", is_new ? " " : "", toupper((unsigned char)*at));
    }
    LIST_EACH_OF (const char, word, str_split(arena, buf_finish(&plain), ",;- \t\r\n"))
        if (*word)
            list_add(arena, &words, word);
    return words;
}

/* Sets `taken` to how many of the words make the name. */
static int arch_of_name(struct arena *arena, struct list words, size_t *taken)
{
    for (*taken = words.count < MAX_NAME_WORDS ? words.count : MAX_NAME_WORDS; *taken; --*taken) {
        const char *name =
            str_join(arena, (struct list){words.items, *taken, *taken}, "-", SIZE_MAX);
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            if (str_glob_any(rows[i].names, name))
                return rows[i].arch;
    }
    *taken = 1;
    return arch_of_number(words.items[0]);
}

bool gpus_names_a_consumer_card(const char *text)
{
    return strcasestr(text, "geforce") || strcasestr(text, "titan") || strcasestr(text, "gtx") ||
           str_glob_any("*[1-5]0[5-9]0* *16[356]0*", text);
}

const char *gpus_parse(struct arena *arena, const char *text, struct list *gpus)
{
    struct list words = words_of(arena, text);
    for (size_t taken; words.count; words.items += taken, words.count -= taken) {
        int arch = arch_of_name(arena, words, &taken);
        bool is_new = arch;
        if (!arch && !str_glob_any(FILLERS, words.items[0]))
            return words.items[0];
        LIST_EACH (const struct gpu, gpu, *gpus)
            is_new &= gpu->arch != arch;
        if (is_new)
            LIST_ADD_COPY(arena, gpus, (struct gpu){.arch = arch});
    }
    return NULL;
}
