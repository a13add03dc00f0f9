// A region in the making, and the passes that take it from source statements to ir/region.h.
//
// Until recover_arrays, memory is reached by EXPR_DEREFERENCE. After lower_statements its operand
// is a pointer: a variable, a select, a null, a load, or the intrinsic "advance" (pointer, bytes).
// After propagate it has two operands, a base and an offset in bytes. A base is a value of the
// entry, or a load from a table of rows.
//
// Until declare_scalars, a variable is set by STMT_ASSIGN and has no scope; a STMT_DECLARE only
// says that its value is forgotten. Seven intrinsics stand as statements:
//
//     "declare" (address)        a local object starts its life
//     "assume" (condition)       the user's promise
//     "extent" (pointer, count)  likewise
//     "check" (condition, line)  the program stops if it is false
//     "exit" ()                  the source leaves the nest here; see exits.c
//     "swap_rows" (first, second) the rows of these elements trade pointers; see row_swaps.c
//     "result" (capture, value)  at the very end: what the user's variable must become
#ifndef HEDDLE_NORMAL_DRAFT_H
#define HEDDLE_NORMAL_DRAFT_H

#include <setjmp.h>

#include "ir/polynomial.h"
#include "ir/region.h"
#include "ir/walk.h"
#include "normal/facts.h"
#include "support/options.h"

// docs/accelerated-code.md states these.
enum {
    MAX_LOOP_DEPTH = 12,
    MAX_INLINE_DEPTH = 12,
    MAX_INLINED_LOOPS = 24,
    MAX_STATEMENTS = 4000,
    MAX_NESTS = 64,
    MAX_PRIVATE_BYTES = 4096,
    MIN_ITERATIONS = 32
};

// Memory that has a name: an array, a struct, a variable whose address is taken, or an allocation.
typedef struct {
    const char *name;
    const Type *type;
    Variable *address;
    bool is_local;    // Its contents matter only after its "declare"
    bool is_captured; // The user's function has it, so `address` is a capture
    bool is_pointee;  // It is only what a captured pointer points to, and may be NULL
    Lifetime lifetime;
    Expr *table; // Its constant contents, as an EXPR_LIST; or NULL
} Object;

// A constant in an offset that is kept as a variable until recover_arrays, because it says how
// memory is laid out: the length of a row, or the place of a field.
typedef struct {
    Variable *variable;
    int64_t value;
    const Type *record; // Of a field, with its name and type
    const char *name;
    const Type *type;
} Landmark;

// A load that the prologue makes.
typedef struct {
    Variable *variable;
    Expr *base, *offset;
    List *conditions; // Expr: all must hold
} Peek;

typedef struct {
    const Region *general;
    int channels;
} Version;

typedef struct {
    const Options *options;
    const Unit *unit;
    const Function *function;
    GHashTable *known_facts;
    const Facts *facts;
    Stretch stretch;
    List *promises; // Stmt: earlier statements of the function with an assumption or an extent

    const Version *version; // Or NULL

    Region *region;
    Stmt *body;
    GHashTable *entry_values; // The set of variables that are fixed when the body starts
    GHashTable *objects;      // By their address variables
    GHashTable *landmarks;    // By their variables
    GHashTable *extents;      // Base variable to the bytes that a pragma says it has
    List *peeks;              // In order; one variable may have several
    Stmt *definitions;        // Declares further values of the entry, after the peeks
    List *promised_loops;     // SourceLoop
    List *promised_sums;      // Variable: named in a reduction clause

    bool expects_whole_rows; // Of a flat loop that divides its counter, wherever it does so

    // Gives true if it has lowered the call itself, to `value`. It may be NULL.
    bool (*lower_special)(void *lowering, Expr *call, Expr **value);

    jmp_buf *refusal_exit;
    Remark *refusal;
} Draft;

// Abandons the draft. `advice` may be NULL.
G_NORETURN void draft_refuse(Draft *draft, const char *advice, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
// A new value of the entry, which the user's function spells as `text`.
Capture *draft_capture(Draft *draft, const char *name, const Type *type, const char *text);
Capture *draft_find_capture(const Draft *draft, const Variable *variable);
// A new capture through which a "result" statement gives its value back.
Capture *draft_result_capture(Draft *draft, const Stmt *result);
// A variable that the prologue sets to `value`, which must be invariant.
Expr *draft_define(Draft *draft, const char *name, Expr *value);
Object *draft_add_object(Draft *draft, const char *name, const Type *type, Variable *address);
// The object that a base names, or NULL.
Object *draft_object(const Draft *draft, const Expr *base);
// The object whose life a "declare" starts; NULL for any other statement.
Object *draft_declared_object(const Draft *draft, const Stmt *stmt);
const Landmark *draft_landmark(const Draft *draft, const Expr *expr);
// A field of a library's class, whose name would tell the user nothing.
bool landmark_is_internal(const Landmark *field);
Expr *draft_without_landmarks(const Draft *draft, Expr *expr);
// Whether it is made of constants and values of the entry alone.
bool draft_is_invariant(const Draft *draft, const Expr *expr);
// The fields that an offset goes through (Landmark), and whether two such lists rule out overlap.
List *draft_fields(const Draft *draft, Expr *offset);
bool fields_are_apart(const List *first, const List *second);

// Whether each thread can have its own.
bool object_is_small(const Object *object);
// Whether they are numbers of one size, and the value of one as the same bits in the other.
bool types_share_bits(const Type *first, const Type *second);
Expr *expr_reinterpreted(const Type *type, Expr *value);
// An operation that may overflow, done in the unsigned type of its size; any other as it is.
Expr *expr_wrapping(Expr *expr);
bool stmt_is_marker(const Stmt *stmt, const char *name);
Stmt *stmt_marker(const char *name, int count, Expr *const *operands);
Stmt *stmt_requirement(Expr *value, int64_t lowest, int64_t highest, const char *reason);
// A copy in which every part of a statement is a block, and no block stands directly in another.
Stmt *stmt_flattened(Stmt *stmt);
Stmt *stmt_set(Variable *variable, Expr *value);
// The variable that an assignment, update or declaration gives a value, or NULL.
Variable *stmt_variable_set(const Stmt *stmt);
// All such variables under a statement, each once.
List *stmt_variables_set(Stmt *stmt);
// The breaks under a statement that leave the loop around it.
List *stmt_own_breaks(Stmt *stmt);
// The test of `if (test) break;`, or NULL for any other statement.
Expr *stmt_exit_test(const Stmt *stmt);
// The parts of a condition that must all hold.
List *expr_conjuncts(Expr *condition);

// From forward.c: a copy in which no load follows a store to its element in a plain way.
Stmt *stmt_with_stores_forwarded(Stmt *stmt);

// From exits.c. Whether the region is one nest that is as deep as a factorisation.
bool draft_may_factorise(const Draft *draft);
// Sets Region.fallback unless it is set, and abandons the draft for that reason.
void draft_fall_back_with(Draft *draft, const char *advice, const char *reason);
G_NORETURN void draft_fall_back(Draft *draft);
// The statement that stands for a way out of such a nest, or NULL.
Stmt *draft_exit(Draft *draft, const char *advice, const char *reason);

// From extremes.c.
// For `x = fmax(x, e)` or fmin, perhaps by way of doubles: the call, with e in `other`; else NULL.
const Expr *extreme_call(const Expr *target, Expr *value, Expr **other);

// The passes; passes.c says what each does.
void lower_statements(Draft *draft);
void promote_objects(Draft *draft);
void settle_folds(Draft *draft);
void find_row_swaps(Draft *draft);
void propagate(Draft *draft);
void fix_channels(Draft *draft);
void remove_dead_code(Draft *draft);
void promise_triangles(Draft *draft);
void unflatten_loops(Draft *draft);
void privatise_arrays(Draft *draft);
void recover_arrays(Draft *draft);
void record_row_swaps(Draft *draft);
void record_exits(Draft *draft);
void move_results_to_host(Draft *draft);
void remember_winners(Draft *draft);
void forward_subscripts(Draft *draft);
void free_flags(Draft *draft);
void free_restarts(Draft *draft);
void free_extremes(Draft *draft);
void find_updates(Draft *draft);
void isolate_last_values(Draft *draft);
void clamp_indices(Draft *draft);
void find_channels(Draft *draft);
void declare_scalars(Draft *draft);
void build_entry(Draft *draft);

#endif
