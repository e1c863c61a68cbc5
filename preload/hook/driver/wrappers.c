#include "hook/driver/wrappers.h"

#include "hook/driver/outcome.h"

#include <stdatomic.h>

/* Launches, copies and allocations are left out. A query tells only of a fork. */
static const struct wrapped_function rows[] = {
    {"cuInit", .step = CALL_START},
    {"cuGetProcAddress*", .step = CALL_LOOKUP},
    {"cuDeviceGetCount", .step = CALL_QUERY},
    {"cuCtxGetCurrent", .step = CALL_QUERY},
    {"cuCtxGetDevice", .step = CALL_QUERY},
    {"cuDeviceGet", CALL_DEVICE, .device = 2},
    {"cuDevicePrimaryCtxRetain", CALL_CONTEXT, .device = 2},
    {"cuCtxCreate*", .step = CALL_CONTEXT},
    {"cuModuleLoad", CALL_CODE, .path = 2, .made = 1},
    {"cuModuleLoadData*", CALL_CODE, .image = 2, .made = 1},
    {"cuModuleLoadFatBinary", CALL_CODE, .image = 2, .made = 1},
    {"cuModuleGetFunction", CALL_CODE, .kernel = 3, .given = 2},
    {"cuLibraryLoadFromFile", CALL_CODE, .path = 2, .made = 1},
    {"cuLibraryLoadData", CALL_CODE, .image = 2, .made = 1},
    {"cuLibraryGetModule", CALL_CODE, .made = 1, .given = 2},
    {"cuLibraryGetKernel", CALL_CODE, .kernel = 3, .made = 1, .given = 2},
    {"cuKernelGetFunction", CALL_CODE, .given = 2},
    {"cuLinkAddData*", CALL_CODE, .image = 3},
};

/* One for each real function, as a name has one for each version, and for each layer. */
static struct slot {
    void *_Atomic real;
    const struct wrapped_function *_Atomic row;
    char name[32];
} slots[64];

/* A layer's own calls of the driver are its own business. */
static __thread unsigned depth __attribute__((tls_model("initial-exec")));

/* All their arguments are words, and no harm comes of passing on more than there are. */
#define PARAMETERS                                                                                 \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,     \
        uintptr_t h
#define ARGUMENTS a, b, c, d, e, f, g, h
typedef int driver_function(PARAMETERS);

__attribute__((noinline)) static int call_real(PARAMETERS, const struct slot *slot,
                                               const void *caller)
{
    depth++;
    int code = ((driver_function *)slot->real)(ARGUMENTS);
    const struct wrapped_function *row = slot->row;
    if (depth == 1 && (code || row->step != CALL_QUERY))
        outcome_note(
            &(struct wrapped_call){row, slot->name, slot->real, caller, {0, ARGUMENTS}, code});
    if (row->step == CALL_LOOKUP && !code && a && b)
        *(void **)b = wrappers_wrap((const char *)a, *(void **)b);
    depth--;
    return code;
}

#define EIGHT(EACH, high)                                                                          \
    EACH(high, 0)                                                                                  \
    EACH(high, 1)                                                                                  \
    EACH(high, 2) EACH(high, 3) EACH(high, 4) EACH(high, 5) EACH(high, 6) EACH(high, 7)
#define ALL(EACH)                                                                                  \
    EIGHT(EACH, 0)                                                                                 \
    EIGHT(EACH, 1)                                                                                 \
    EIGHT(EACH, 2) EIGHT(EACH, 3) EIGHT(EACH, 4) EIGHT(EACH, 5) EIGHT(EACH, 6) EIGHT(EACH, 7)

#define DEFINE(high, low)                                                                          \
    static int wrapper_##high##low(PARAMETERS)                                                     \
    {                                                                                              \
        return call_real(ARGUMENTS, &slots[0##high##low], __builtin_return_address(0));            \
    }
ALL(DEFINE)

/* A table of addresses would have to be relocated in every process. */
static void *wrapper_at(size_t index)
{
#define CHOOSE(high, low)                                                                          \
    if (index == 0##high##low)                                                                     \
        return (void *)wrapper_##high##low;
    ALL(CHOOSE)
    return NULL;
}

static const struct wrapped_function *row_of(const char *name)
{
    for (size_t i = 0;
         str_after(name, "cu") && strlen(name) < sizeof slots->name && i < COUNT_OF(rows); i++)
        if (str_glob(rows[i].pattern, name))
            return &rows[i];
    return NULL;
}

bool wrappers_know(const char *name)
{
    return row_of(name);
}

void *wrappers_wrap(const char *name, void *real)
{
    const struct wrapped_function *row = real ? row_of(name) : NULL;
    for (size_t i = 0; row && i < COUNT_OF(slots); i++) {
        void *held = NULL;
        if (real == wrapper_at(i))
            return real;
        if (atomic_compare_exchange_strong(&slots[i].real, &held, real)) {
            memcpy(slots[i].name, name, strlen(name));
            slots[i].row = row;
        }
        if (slots[i].real == real && slots[i].row == row)
            return wrapper_at(i);
    }
    return real;
}
