// Expressions, and the variables and arrays that they name.
//
// Expressions never change once built, so trees share them. Every conversion is an explicit
// EXPR_CAST: both operands of an arithmetic operator have the same type, and nothing is promoted.
// A scalar operand beside a vector one stands for that value in every lane.
#ifndef HEDDLE_IR_EXPR_H
#define HEDDLE_IR_EXPR_H

#include "ir/type.h"

enum {
    MAX_RANK = 8,
    MAX_TABLE_DEPTH = 3
};

typedef struct Expr Expr;

// Known by its address. The printer makes names unique and legal.
typedef struct Variable {
    const char *name;
    const Type *type;
    const struct Declaration *declaration; // Where a source variable lives; else NULL
} Variable;

typedef enum {
    OP_NONE,
#define OPERATOR(name, spelling, precedence) name,
#include "ir/operators.def"
#undef OPERATOR
} Operator;

typedef enum {
    STORAGE_USER,      // The program's memory, at `base`
    STORAGE_TEMPORARY, // Made by Heddle for one call of a region; the runtime allocates it
    STORAGE_PRIVATE,   // Constant extents; lives from its STMT_DECLARE_ARRAY to the block's end
    STORAGE_SHARED,    // Like private, but one for all the threads of a GPU block
    STORAGE_SCRATCH,   // In a routine: the variant's scratch memory, from byte offset `base`
} Storage;

// Elements of one scalar type. Element [s0][s1]... lies s0 * strides[0] + s1 * strides[1] + ...
// elements past the base. Strides are expressions of the region's parameters, outermost first as
// far as that is known. Subscripts may be negative. The guard checks that different subscripts of
// a written array name different elements, and that it overlaps no other array.
typedef struct Array {
    const char *name;
    const Type *element;
    Storage storage;
    int rank; // 0 for a single cell
    Expr *strides[MAX_RANK];
    int64_t extents[MAX_RANK]; // Private and shared arrays, which have no strides
    Expr *base;
    // If `base` points to row pointers (float **) or to tables of them (float ***): how many
    // subscripts pick a pointer. Subscript d picks number s * table_steps[d] + table_offsets[d] of
    // its table, which may be one of structs, and strides[d] is unused.
    int table_depth;
    int table_steps[MAX_TABLE_DEPTH], table_offsets[MAX_TABLE_DEPTH];
    // Arrays of one family are different fields of one array of structs, which never overlap.
    const void *family;
    Variable *variable;    // If the array is this variable of the region's entry, as a cell
    Expr *declared_extent; // From `#pragma heddle extent`, in elements past the base; or NULL
    bool starts_undefined; // Nothing was stored in it before the region
    bool starts_zero;      // It comes from calloc, and nothing was stored in it since
    bool is_dead_after;    // Nothing reads it after the region
    bool may_coincide;     // The guard lets it be the very same memory as another array
    // Of a cell that MINIMUM or MAXIMUM folds into: if it ends as a NaN or as the infinity that
    // always wins, the original must run after all. With BIT_OR, it must unless the cell ends as 0.
    // Else OP_NONE.
    Operator veto;
    const struct Box *bounds; // Of a temporary: around all that is touched of it, if that is known
    // Of Region.row_order, which the runtime allocates: the row table, and once the plan has set
    // them, the first column that kernels swap and the one after the last.
    struct Array *ordered;
    Expr *swapped[2];
    bool is_read_ahead;     // The body reads elements that the source may stop short of
    bool must_hold_numbers; // The guard checks that no element which may be written is a NaN
    bool has_range;         // Of a private array: every value in it is from `least` to `most`
    int least, most;
    int table_row; // Of a table: look-ups choose among so many entries, which are all there; or 0
    int alignment; // In bytes, of a private or shared array; 0 for the element's
} Array;

typedef enum {
    EXPR_INTEGER,
    EXPR_REAL,
    EXPR_VARIABLE,
    EXPR_UNARY,
    EXPR_BINARY,
    EXPR_SELECT, // Only the chosen operand is evaluated, as with && and ||
    EXPR_CAST,   // To the node's type; from a scalar to a vector, it fills every lane
    // A pure function of the C library, by its double name: "sqrt" of floats is sqrtf. Or one of
    // bits_of_float, bits_of_double, bits_as_float and bits_as_double, whose bits are unsigned.
    EXPR_MATH,
    EXPR_LOAD,      // Operands are subscripts. A vector type reads consecutive elements
    EXPR_INTRINSIC, // An operation that each dialect spells in its own way, by name

    // Source trees only. a[i] is *(a + i), where the sum counts in elements as it does in C. An
    // array decays by a cast to a pointer. A C++ reference is a pointer, dereferenced at each use.
    EXPR_ASSIGN,      // operands[0] = operands[1], or `op=`; ++ and -- too
    EXPR_ADDRESS,     // &operands[0]
    EXPR_DEREFERENCE, // *operands[0]
    EXPR_MEMBER,      // operands[0].name; p->x is (*p).x
    EXPR_CALL,        // Operands are the arguments
    EXPR_SEQUENCE,    // The comma operator
    EXPR_LIST,        // A braced initialiser, one operand per element in order; the rest are zero
    EXPR_OPAQUE,      // Anything else; `name` says what, and operands are what it mentions
} ExprKind;

struct Expr {
    ExprKind kind;
    const Type *type;
    int count;
    Expr **operands;
    union {
        int64_t integer; // Wrapped to the type; the bits of a uint64_t
        double real;
        Variable *variable;
        Operator op;
        Array *array;
        const char *name; // EXPR_MATH, EXPR_INTRINSIC, EXPR_OPAQUE
        struct Function *function;
        struct {
            Operator op;                // OP_NONE for plain `=`
            const Type *operation_type; // In which `op` is computed
            bool yields_old_value;      // i++
        } assign;
        struct {
            const char *name;
            int64_t offset; // In bytes
        } member;
    };
};

Variable *variable_new(const char *name, const Type *type);
// A private or shared array.
Array *array_new_local(const char *name, const Type *element, Storage storage, int rank,
                       const int64_t *extents);

// An array that only one call of a region needs.
Array *array_new_temporary(const char *name, const Type *element, int rank);

// A bare node, whose operands are copied. The builders below fold constants; this one does not.
Expr *expr_new(ExprKind kind, const Type *type, int count, Expr *const *operands);
Expr *expr_raw_binary(Operator op, const Type *type, Expr *left, Expr *right);
// The same operation on other operands, folded where possible.
Expr *expr_with_operands(const Expr *expr, Expr *const *operands);

Expr *expr_integer(const Type *type, int64_t value);
Expr *expr_index(int64_t value);
Expr *expr_bool(bool value);
Expr *expr_real(const Type *type, double value);
// A small whole number in any arithmetic type.
Expr *expr_number(const Type *type, int value);
Expr *expr_variable(Variable *variable);
Expr *expr_unary(Operator op, Expr *operand);
// Comparisons, && and || give bool; the last two also take bool.
Expr *expr_binary(Operator op, Expr *left, Expr *right);
Expr *expr_select(Expr *condition, Expr *if_true, Expr *if_false);
Expr *expr_cast(const Type *type, Expr *operand);
Expr *expr_math(const char *name, const Type *type, int count, Expr *const *operands);
Expr *expr_intrinsic(const char *name, const Type *type, int count, Expr *const *operands);
Expr *expr_load(Array *array, Expr *const *subscripts);
Expr *expr_load_vector(Array *array, Expr *const *subscripts, int lanes);

Expr *expr_add(Expr *left, Expr *right);
Expr *expr_subtract(Expr *left, Expr *right);
Expr *expr_multiply(Expr *left, Expr *right);
Expr *expr_minimum(Expr *left, Expr *right);
Expr *expr_maximum(Expr *left, Expr *right);
Expr *expr_less(Expr *left, Expr *right);
Expr *expr_and(Expr *left, Expr *right);
Expr *expr_or(Expr *left, Expr *right);
Expr *expr_not(Expr *operand);
// value + amount and value * factor, in the value's integer type.
Expr *expr_offset(Expr *value, int64_t amount);
Expr *expr_scale(Expr *value, int64_t factor);
// Rounded up, for a positive divisor.
Expr *expr_divide_up(Expr *value, int64_t divisor);

// Whether evaluating it where the source does not could stop the program.
bool expr_may_trap(const Expr *expr);
// The same value where that is defined, and no trap where an integer division is not.
Expr *expr_without_traps(Expr *expr);
bool expr_is_intrinsic(const Expr *expr, const char *name);
bool expr_is_integer(const Expr *expr, int64_t value);
bool expr_is_constant(const Expr *expr);
// The Array of a load or the Variable of a variable, and its name.
const void *place_object(const Expr *place);
const char *place_name(const Expr *place);
// Whether some array of one list is, or may be the same memory as, one of the other.
bool arrays_may_meet(const List *first, const List *second);
bool expr_equal(const Expr *left, const Expr *right);
// Whether a list of expressions has an equal one.
bool exprs_have(const List *exprs, const Expr *expr);
bool operator_is_comparison(Operator op);
// Whether it is a minimum or a maximum, of either kind.
bool operator_is_extreme(Operator op);
// The value that a reduction by `op` leaves alone.
Expr *operator_identity(Operator op, const Type *type);

bool expr_is_operation(const Expr *expr, Operator op);
// A sum, difference, product or negation.
bool expr_is_sum_or_product(const Expr *expr);
// A quotient or a remainder.
bool expr_is_division(const Expr *expr);
// The operands of nested uses of a binary operator: a, b and c of min(min(a, b), c).
List *expr_operands_of(Expr *expr, Operator op);
Expr *expr_without_casts(Expr *expr);

#endif
