#include "hook/driver/detour.h"

#if defined(__x86_64__)

#include "base/str.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define STUB "\x4c\x8d\x1d\xf9\xff\xff\xff\x41\xff\x63\x10" /* lea .(%rip), %r11; jmp *16(%r11) */

enum {
    JUMP_SIZE = 5,
    MAX_PREFIXES = 12,
    TWO_BYTES = 0x100, /* added to an opcode that follows 0x0f */
    OP_NOP = 0x90,
    OP_BREAKPOINT = 0xcc,
    OP_CALL = 0xe8,
    OP_JUMP = 0xe9,
    OP_INDIRECT = 0xff,
    OP_LONG_NOP = TWO_BYTES + 0x1f
};

/* What follows each opcode, and then each that comes after 0x0f. m: a ModRM byte. b, w, z, v, a: an
 * operand of 1, 2, 4, 4 or 8, or 8 bytes. B, Z: ModRM and b or z. g: ModRM, and an operand for
 * `test`. j, J: a branch of 1 or 4 bytes. p: it is a prefix. V: it starts VEX or EVEX. 3: a third
 * byte of opcode. x: it is invalid, or never in a program. */
// clang-format off
static const char forms[] =
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzpxmmmmbzpx" "mmmmbzpxmmmmbzpx"
    "pppppppppppppppp" "................" "xxVmppppzZbB...." "jjjjjjjjjjjjjjjj"
    "BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.VVBZx.w..bx." "mmmmxxx.mmmmmmmm" "jjjjbbbbJJxj...." "p.pp..gg......mm"

    "mmmmx.....x.xmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "......xx3x3xxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on

struct instruction {
    size_t length; /* 0 if it is not understood */
    unsigned opcode;
    unsigned char modrm;
    size_t displacement;         /* where it has one that counts from its own end; or 0 */
    const unsigned char *target; /* of a branch or a direct call; or NULL */
};

static int32_t word_at(const unsigned char *at)
{
    int32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* Returns the opcode's form, and moves past it. */
static char read_opcode(const unsigned char **at, unsigned *opcode)
{
    unsigned first = *(*at)++;
    unsigned map = first == 0x0f || first == 0xc5;
    if (forms[first] == 'V') {
        map = first == 0xc5 ? 1 : **at & 7U;
        *at += first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3;
    }
    *opcode = map ? TWO_BYTES + (unsigned)*(*at)++ : first;
    if (map < 2 && forms[*opcode] == '3') {
        map = *opcode == TWO_BYTES + 0x38 ? 2 : 3;
        ++*at;
    }
    return (char)(map < 2 ? forms[*opcode] : map == 3 ? 'B' : 'm');
}

/* Returns the end of the ModRM byte at `at`, and of the address that it describes. */
static const unsigned char *skip_address(const unsigned char *at)
{
    unsigned mode = *at >> 6;
    bool has_index = mode != 3 && (*at & 7) == 4;
    bool lacks_base = mode == 0 && (at[has_index] & 7) == 5;
    return at + 1 + has_index + (mode == 1 ? 1 : mode == 2 || lacks_base ? 4 : 0);
}

static struct instruction decode(const unsigned char *start)
{
    struct instruction instruction = {0};
    const unsigned char *at = start;
    bool is_wide = false;
    bool is_narrow = false;
    for (; forms[*at] == 'p' && at - start < MAX_PREFIXES; at++) {
        is_wide = (*at & 0xf8) == 0x48;
        is_narrow |= *at == 0x66;
    }
    char form = read_opcode(&at, &instruction.opcode);
    if (strchr("mBZg", form)) {
        instruction.modrm = *at;
        instruction.displacement = (*at & 0xc7) == 5 ? (size_t)(at + 1 - start) : 0;
        at = skip_address(at);
    }
    if (form == 'g' && (instruction.modrm & 0x38) < 0x10)
        form = instruction.opcode & 1 ? 'z' : 'b';
    if (form == 'a' || (form == 'v' && is_wide))
        at += 8;
    else if (strchr("zZvJ", form))
        at += is_narrow && !is_wide && form != 'J' ? 2 : 4;
    else
        at += form == 'w' ? 2 : strchr("bBj", form) != NULL;
    if (form == 'j' || form == 'J')
        instruction.target = at + (form == 'j' ? (int8_t)at[-1] : word_at(at - 4));
    instruction.length = form == 'x' || form == 'p' ? 0 : (size_t)(at - start);
    return instruction;
}

/* The landing pad stays in its place. */
static size_t pad_of(const unsigned char *function)
{
    return str_after((const char *)function, ENDBR64) ? strlen(ENDBR64) : 0;
}

struct writing {
    unsigned char *at;
    bool is_out_of_reach;
};

static void put(struct writing *out, const void *bytes, size_t size)
{
    out->at = (unsigned char *)memcpy(out->at, bytes, size) + size;
}

/* Has the displacement at `place`, in the instruction just written, lead to the target. */
static void aim(struct writing *out, unsigned char *place, const unsigned char *target)
{
    int32_t distance = (int32_t)(target - out->at);
    out->is_out_of_reach |= distance != target - out->at;
    memcpy(place, &distance, sizeof distance);
}

static void put_branch(struct writing *out, unsigned opcode, const unsigned char *target)
{
    if (opcode >= TWO_BYTES)
        put(out, "\x0f", 1);
    put(out, (unsigned char[JUMP_SIZE]){(unsigned char)opcode}, JUMP_SIZE);
    aim(out, out->at - sizeof(int32_t), target);
}

/* A call must return into its own function, or no exception could pass it. Returns false under a
 * shadow stack, which allows no such return. */
static bool put_return_address(struct writing *out, uintptr_t address)
{
    uint64_t shadow_stack = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(shadow_stack)); /* rdsspq */
    put(out, "\x68", 1);                                                         /* push */
    put(out, &address, 4);
    put(out, "\xc7\x44\x24\x04", 4); /* movl to 4(%rsp) */
    put(out, (const char *)&address + 4, 4);
    return !shadow_stack;
}

static bool move(struct writing *out, const unsigned char *from, struct instruction instruction)
{
    const unsigned char *next = from + instruction.length;
    unsigned opcode = instruction.opcode;
    bool is_indirect_call = opcode == OP_INDIRECT && (instruction.modrm & 0x30) == 0x10;
    bool is_loop = opcode >= 0xe0 && opcode <= 0xe3;
    if (opcode == OP_BREAKPOINT || is_loop || (is_indirect_call && !instruction.displacement))
        return false;
    if ((opcode == OP_CALL || is_indirect_call) && !put_return_address(out, (uintptr_t)next))
        return false;
    if (instruction.target) {
        bool is_conditional = opcode < OP_CALL || opcode >= TWO_BYTES;
        put_branch(out, is_conditional ? TWO_BYTES + 0x80 + (opcode & 0xf) : OP_JUMP,
                   instruction.target);
        return true;
    }
    unsigned char *place = out->at + instruction.displacement;
    put(out, from, instruction.length);
    if (instruction.displacement)
        aim(out, place, next + word_at(place));
    if (is_indirect_call)
        place[-1] += 0x10; /* which makes it a jump */
    return true;
}

/* True unless the function is understood, and never branches to between `first` and `end`. */
static bool may_branch_into(const unsigned char *function, size_t size, const unsigned char *first,
                            const unsigned char *end)
{
    for (const unsigned char *at = function; at < function + size;) {
        struct instruction instruction = decode(at);
        if (!instruction.length || (instruction.target > first && instruction.target < end))
            return true;
        at += instruction.length;
    }
    return false;
}

bool detour_prepare(struct detour *detour, size_t size)
{
    const unsigned char *function = detour->function;
    const unsigned char *first = function + pad_of(function);
    const unsigned char *at = first;
    struct writing out = {.at = (unsigned char *)detour->moved};
    memcpy(detour->stub, STUB, strlen(STUB));
    put(&out, ENDBR64, strlen(ENDBR64));
    while (at < first + JUMP_SIZE) {
        struct instruction instruction = decode(at);
        unsigned opcode = instruction.opcode;
        /* A very short function is followed by padding, or else by another function. */
        bool is_free = at < function + size
                           ? move(&out, at, instruction)
                           : opcode == OP_NOP || opcode == OP_LONG_NOP || opcode == OP_BREAKPOINT;
        if (!instruction.length || !is_free)
            return false;
        at += instruction.length;
    }
    put_branch(&out, OP_JUMP, at);
    return !out.is_out_of_reach && !may_branch_into(function, size, first, first + JUMP_SIZE);
}

void detour_attach(const struct detour *detour)
{
    put_branch(&(struct writing){.at = detour->function + pad_of(detour->function)}, OP_JUMP,
               (const unsigned char *)detour);
}

bool detour_is_attached(const unsigned char *function)
{
    const unsigned char *first = function + pad_of(function);
    return *first == OP_JUMP && str_after((const char *)decode(first).target, STUB);
}

#endif
