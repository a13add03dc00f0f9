// Types. Scalars and vectors are unique, so they compare by pointer.
#ifndef HEDDLE_IR_TYPE_H
#define HEDDLE_IR_TYPE_H

#include "support/arena.h"

typedef enum {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_VECTOR,
    TYPE_POINTER,
    TYPE_ARRAY,  // Source trees only
    TYPE_RECORD, // Source trees only: a struct, known by its size
    TYPE_OTHER,  // Source trees only: anything volatile or atomic, long double, ...
} TypeKind;

typedef struct Type {
    TypeKind kind;
    bool is_signed;
    int64_t size;               // In bytes; -1 where it is not a constant
    const struct Type *element; // Of a vector, pointer or array
    int64_t count;              // Lanes or elements; -1 where it is not a constant
    struct Expr *length;        // Of a variable-length array as declared, if it is known
    const char *spelling;       // Of a record or other type, or a pointer into an address space
    const List *fields;         // Field: of a plain struct without bit-fields; else NULL
    int64_t alignment;          // Of a record
    bool is_complex;            // A record of a real and an imaginary part
    const struct Function *function; // Of the name of a function: that function
    bool is_empty;                   // A struct without data
    const struct Closure *closure;   // Of a lambda in host code, if it can be followed
} Type;

typedef struct {
    const char *name;
    const Type *type;
    int64_t offset; // In bytes
} Field;

extern const Type *const type_void, *const type_bool, *const type_float, *const type_double;
extern const Type *const type_int, *const type_unsigned;
// The signed 64-bit type of counters, bounds and subscripts. Arithmetic in it never wraps.
extern const Type *const type_index;

const Type *type_integer(int64_t size, bool is_signed);
const Type *type_vector(const Type *element, int lanes);
const Type *type_pointer(const Type *element);
// Of floats or of doubles.
const Type *type_complex(const Type *part);

// A vector's element, or the type itself.
const Type *type_lane(const Type *type);
// Integers and bool.
bool type_is_integral(const Type *type);
bool type_is_float(const Type *type);
// Either of those.
bool type_is_arithmetic(const Type *type);
// Arithmetic, or a pointer.
bool type_is_scalar(const Type *type);
// The type after C's integer promotions.
const Type *type_promoted(const Type *type);
// The range of an integral type, cut to that of int64_t.
int64_t type_lowest(const Type *type);
int64_t type_highest(const Type *type);

#endif
