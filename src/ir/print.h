// The one printer of trees. What differs between C, OpenCL C and CUDA is data, in a Dialect.
#ifndef HEDDLE_IR_PRINT_H
#define HEDDLE_IR_PRINT_H

#include "ir/stmt.h"

// In a pattern, $0 to $9 stand for operands, $T for the type, $E for its element and $N for its
// lanes. &0 to &9 after a $ ("$&0") give the address of an operand that is a load.
typedef struct {
    const char *name;
    const char *pattern;
} Spelling;

typedef struct {
    const char *name;
    const char *integer_names[2][4]; // By signedness (unsigned first) and size
    const char *bool_name;
    const char *vector_name;     // A pattern
    const char *shared_keyword;  // Before the declaration of a shared array
    bool suffixes_float_math;    // sqrtf, and not an overloaded sqrt
    const char *const *reserved; // Names that variables must avoid; ends with NULL
    // Intrinsics, and these operations of the printer's own: "vector_load" ($0 is the address),
    // "vector_store" (address, value), "vector_fill", "vector_cast", "vector_select", "min", "max",
    // "floor_divide", any EXPR_MATH name, and "atomic_update" (address, value; $O is add, multiply,
    // min, max, and, or or xor). Ends with a NULL name. Whatever has no entry prints as a call of
    // heddle_NAME.
    const Spelling *spellings;
} Dialect;

// Plain C, for dumps and messages.
extern const Dialect DIALECT_PLAIN;

// Prints one function: it gives each variable and array a name of its own.
typedef struct Printer Printer;

Printer *printer_new(const Dialect *dialect, GString *output);
// The name of a Variable or an Array, chosen on first use from `wanted`.
const char *printer_name(Printer *printer, const void *object, const char *wanted);
const char *printer_type(const Printer *printer, const Type *type);
const char *printer_expr(Printer *printer, const Expr *expr);
// A block is printed without its braces.
void printer_stmt(Printer *printer, const Stmt *stmt);
void printer_line(Printer *printer, const char *format, ...) G_GNUC_PRINTF(2, 3);
void printer_indent(Printer *printer, int levels);
// Has `print` print every STMT_LAUNCH.
typedef void LaunchPrinter(Printer *printer, const Stmt *launch, void *context);
void printer_set_launch(Printer *printer, LaunchPrinter *print, void *context);

// What stands between the element's type and the last star, in a pointer to the array's base.
const char *array_table_stars(const Array *array);

// In the plain dialect, with one bracket per subscript.
const char *expr_text(const Expr *expr);
const char *stmt_text(const Stmt *stmt);
// The address of a load's first element, as an operand for printer_spell.
Expr *printer_address(const Expr *load);

#endif
