// What the files that write helpers for vectors share. Each define_ function gives a helper's name.
//
// Where GCC and Clang have no common spelling for an x86 instruction, a function wraps it in inline
// assembly. That is what <immintrin.h> would give, but reading it takes longer than compiling most
// kernels does. Every function also has a portable form, for the baseline.
#ifndef HEDDLE_EMIT_VECTOR_HELPERS_H
#define HEDDLE_EMIT_VECTOR_HELPERS_H

#include "emit/cpu_vectors.h"

// A function in the making. In its text $T stands for its vector type, $E for the element, $N for
// the lanes, $M for the type of their masks and $S for the suffix.
typedef struct {
    const char *operation;
    const Type *type;
    const char *result, *parameters, *body;
    bool is_large;
} Helper;

// vector_helpers.c
bool vector_library_is_new(VectorLibrary *library, const char *name);
const char *vector_declare_type(VectorLibrary *library, const Type *type);
const Type *vector_mask_type(const Type *vector);
// Whether x86 instructions of this level may be used on such a vector.
bool vector_has_level(const VectorLibrary *library, int level, const Type *type);
// The end of an instruction's name: "ps" for floats, "d" for ints.
const char *vector_suffix(const Type *vector);
const char *vector_define(VectorLibrary *library, Helper helper);
// `result` from one instruction.
const char *vector_instruction(const char *text, const char *inputs);

// vector_arithmetic.c
const char *define_select(VectorLibrary *library, const Type *type);
const char *define_extreme(VectorLibrary *library, const Type *type, bool is_minimum);
Expr *vector_cast(VectorLibrary *library, const Type *to, Expr *operand);
const char *define_math(VectorLibrary *library, const Expr *expr);

// vector_moves.c
const char *define_any(VectorLibrary *library, const Type *mask);
const char *define_load_where(VectorLibrary *library, const Type *type);
const char *define_store_where(VectorLibrary *library, const Type *type);
const char *define_transpose(VectorLibrary *library, const Type *type);
const char *define_half(VectorLibrary *library, const Expr *expr, bool is_high);
const char *define_make(VectorLibrary *library, const Type *type);
const char *define_pick(VectorLibrary *library, const Type *type);
const char *define_gather(VectorLibrary *library, const Type *type);
const char *define_look_up(VectorLibrary *library, const Type *type);

#endif
