// PTX text, and the instructions that the stand-in makes of one kernel in it.
#ifndef STANDIN_PTX_H
#define STANDIN_PTX_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    KIND_NONE,
    KIND_UNSIGNED, // Also untyped bits
    KIND_SIGNED,
    KIND_FLOAT,
    KIND_PREDICATE,
} Kind;

typedef struct {
    Kind kind;
    int bits;
} Type;

typedef enum {
#define OPCODE(name, spelling, unit) OP_##name,
#include "ptx/opcodes.def"
#undef OPCODE
} Opcode;

// The part of the machine that runs an opcode.
typedef enum {
    UNIT_ARITHMETIC,
    UNIT_MEMORY,
    UNIT_WARP,
    UNIT_CONTROL,
} Unit;

typedef enum {
#define MODIFIER(name, spelling) MOD_##name,
#include "ptx/modifiers.def"
#undef MODIFIER
} Modifier;

// A comparison holds when the relation of its operands is among its bits.
typedef enum {
    RELATION_LESS = 1,
    RELATION_EQUAL = 2,
    RELATION_GREATER = 4,
    RELATION_UNORDERED = 8,
} Relation;

// The registers that every thread has. A kernel's own follow.
typedef enum {
    SLOT_ZERO,
    SLOT_DISCARD,
    SLOT_CARRY,
    SLOT_LANE,
    SLOT_WARP,
    SLOT_THREAD, // Each of these four is x, y and z
    SLOT_BLOCK_SHAPE = SLOT_THREAD + 3,
    SLOT_BLOCK = SLOT_BLOCK_SHAPE + 3,
    SLOT_GRID = SLOT_BLOCK + 3,
    SLOT_FIRST_FREE = SLOT_GRID + 3,
} Slot;

// Its value is a register plus a constant, which covers literals, symbols and addresses alike.
typedef struct {
    int slot;
    bool is_negated; // Of a predicate
    uint64_t constant;
} Operand;

// Generic addresses of the spaces that are not global. Addresses in shared instructions are
// offsets; local memory and parameters go by their generic address everywhere.
#define SHARED_WINDOW UINT64_C(0xF100000000000000)
#define LOCAL_WINDOW UINT64_C(0xF200000000000000)
#define PARAMETER_WINDOW UINT64_C(0xF300000000000000)

typedef struct {
    Opcode opcode;
    Unit unit;
    uint64_t modifiers;
    Type type, source_type; // The first and the last type in its name
    int comparison;         // Relation bits
    int vector_length;
    Operand guard;
    Operand *operands;            // In order, with those in braces laid flat
    int count, destination_count; // The latter make up the first written operand
    int target;                   // Of a branch
    int line;
    bool is_indirect; // A load or store whose address comes from data
} Instruction;

static inline bool has(const Instruction *instruction, Modifier modifier)
{
    return (instruction->modifiers >> modifier) & 1;
}

typedef struct {
    size_t offset, size;
} Span;

typedef struct {
    const char *name;
    GArray *instructions;
    GArray *parameters;    // Span
    GArray *shared_arrays; // Span, with gaps between them
    int slot_count;
    size_t parameter_bytes, local_bytes;
    size_t shared_bytes;         // As declared, without the gaps
    size_t dynamic_shared_start; // Past the last static array
    int most_threads;            // By its launch bounds, or 0
} Kernel;

typedef struct PtxModule PtxModule;

// Gives a global or constant variable its first value in device memory, and returns its address.
typedef uint64_t PlaceVariable(const void *bytes, size_t size);

// Text that the stand-in cannot read ends the program with a message, since that is a gap in the
// stand-in and no answer of a real driver. Returns NULL if the text is not PTX at all.
PtxModule *ptx_read(const char *text, PlaceVariable *place);
// 90 for sm_90.
int ptx_architecture(const PtxModule *module);
// These return NULL for an unknown name.
const Kernel *ptx_kernel(PtxModule *module, const char *name);
const Span *ptx_variable(const PtxModule *module, const char *name);

#endif
