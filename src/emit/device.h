// The parts of the printer of GPU routines.
#ifndef HEDDLE_EMIT_DEVICE_H
#define HEDDLE_EMIT_DEVICE_H

#include "ir/print.h"
#include "ir/routine.h"

typedef enum {
    LANGUAGE_CUDA,
    LANGUAGE_OPENCL,
} Language;

const Dialect *device_dialect(Language language);
// The keyword, with its space, that a pointer into this storage needs.
const char *device_address_space(Language language, Storage storage);

// The helper functions and types that one file of device code has asked for so far.
typedef struct {
    Language language;
    const Dialect *dialect;
    GString *text;
    GHashTable *defined;
} Prelude;

Prelude prelude_new(Language language);
// Rewrites what the language lacks, or means in another way than C, and adds the helpers that the
// result calls.
Stmt *prelude_adapt(Prelude *prelude, Stmt *body);
// Its complete text, for routines whose text is `code`.
const char *prelude_text(const Prelude *prelude, const char *code, bool is_strict);

// The variables and arrays whose values must be those of the source, because a branch, an integer
// or an ordered sum depends on them.
GHashTable *exact_values_find(const List *routines);
// Keeps the products that reach such values, or all if `exact` is NULL, from being fused with an
// addition: they become the intrinsic "rounded_product".
Stmt *exact_values_keep(Stmt *body, GHashTable *exact);

#endif
