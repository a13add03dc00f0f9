// Pieces of generated functions that C, CUDA and OpenCL C have in common.
#ifndef HEDDLE_EMIT_FUNCTION_TEXT_H
#define HEDDLE_EMIT_FUNCTION_TEXT_H

#include "ir/print.h"

const char *dialect_type_name(const Dialect *dialect, const Type *type);
// Such as "min_unsigned_char", since C and OpenCL C have no overloading.
const char *typed_helper_name(const Dialect *dialect, const char *stem, const Type *type);
// The text with heddle_NAME for its first $N. `fields` is NULL, or holds pairs such as "$T",
// "float" and ends with NULL.
GString *helper_text(const char *name, const char *text, const char *const *fields);

// Keeps variables from hiding the maths functions that the body calls.
void reserve_called_names(Printer *printer, Stmt *body);
// head(items...)tail, over as many lines as it takes.
void print_list(Printer *printer, const char *head, const List *items, const char *tail);

#endif
