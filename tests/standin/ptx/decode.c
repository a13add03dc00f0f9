// Needs an instruction's dotted name; gives its opcode, types and modifiers.
#include "ptx/reader.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *spelling;
    Unit unit;
} OPCODES[] = {
#define OPCODE(name, spelling, unit) {spelling, unit},
#include "ptx/opcodes.def"
#undef OPCODE
};

static const char *const MODIFIERS[] = {
#define MODIFIER(name, spelling) spelling,
#include "ptx/modifiers.def"
#undef MODIFIER
};
G_STATIC_ASSERT(G_N_ELEMENTS(MODIFIERS) <= 64);

// Defaults, cache hints, and permissions to be less exact. Any other unknown part is refused.
static const char *const IGNORED[] = {
    "acq_rel", "aligned", "approx",   "async",   "ca",  "cg",    "col",    "const",
    "cs",      "cta",     "cv",       "full",    "gl",  "gpu",   "global", "lu",
    "m16n8k4", "m16n8k8", "m16n8k16", "m8n8k4",  "nc",  "param", "r",      "rn",
    "row",     "sc",      "sync",     "sys",     "uni", "wb",    "weak",   "wrap",
    "wt",      "relaxed", "acquire",  "release", NULL,
};

// In the order of their Relation bits, from 1.
static const char *const COMPARISONS[] = {"lt",  "eq",  "le",  "gt",  "ne",  "ge",  "num",
                                          "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"};

static int find(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return (int)i;
    return -1;
}

Type type_named(const char *name)
{
    if (strcmp(name, "pred") == 0)
        return (Type){KIND_PREDICATE, 1};
    if (!*name || !g_ascii_isdigit(name[1]))
        return (Type){KIND_NONE, 0};
    char *end;
    int bits = (int)strtol(name + 1, &end, 10);
    if (*end || bits > 64 || !strchr("busf", *name) || (*name == 'f' && bits < 32))
        return (Type){KIND_NONE, 0};
    return (Type){*name == 'f' ? KIND_FLOAT : *name == 's' ? KIND_SIGNED : KIND_UNSIGNED, bits};
}

static bool decode_part(Instruction *instruction, const char *part)
{
    Type type = type_named(part);
    int modifier = find(MODIFIERS, G_N_ELEMENTS(MODIFIERS), part);
    int comparison = find(COMPARISONS, G_N_ELEMENTS(COMPARISONS), part);
    if (type.kind != KIND_NONE) {
        if (instruction->type.kind == KIND_NONE)
            instruction->type = type;
        instruction->source_type = type;
    } else if (modifier >= 0) {
        instruction->modifiers |= UINT64_C(1) << modifier;
    } else if (comparison >= 0) {
        instruction->comparison = comparison + 1;
    } else if (part[0] == 'v' && g_ascii_isdigit(part[1])) {
        instruction->vector_length = part[1] - '0';
    } else if (strcmp(part, "shared::cta") == 0) {
        return decode_part(instruction, "shared");
    } else {
        return part[0] == 'L' || g_strv_contains(IGNORED, part);
    }
    return true;
}

bool instruction_decode(Instruction *instruction, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", -1);
    size_t opcode = 0;
    while (opcode < G_N_ELEMENTS(OPCODES) && strcmp(OPCODES[opcode].spelling, parts[0]) != 0)
        opcode++;
    if (opcode == G_N_ELEMENTS(OPCODES))
        return false;
    instruction->opcode = (Opcode)opcode;
    instruction->unit = OPCODES[opcode].unit;
    instruction->vector_length = 1;
    for (char **part = parts + 1; *part; part++)
        if (!decode_part(instruction, *part))
            return false;
    if (instruction->opcode == OP_SETP || instruction->opcode == OP_SET)
        return instruction->comparison != 0;
    return instruction->opcode != OP_MMA || instruction->type.bits == 64;
}
