// Statements. A pass builds a new tree and leaves its input alone, because the CPU and GPU plans
// start from the same region. A statement may stand in a tree only once; stmt_clone makes another.
#ifndef HEDDLE_IR_STMT_H
#define HEDDLE_IR_STMT_H

#include "ir/expr.h"

typedef struct {
    const char *file;
    int line, column;
} Location;

// A loop as the user wrote it. An inlined function has its own for each call.
typedef struct SourceLoop {
    Location location;
    const struct SourceLoop *parent;
} SourceLoop;

typedef struct Stmt Stmt;

// for (counter = lower; counter < upper; counter += step). The loop declares its counter, and the
// body assigns neither that nor anything that the bounds read. In regions and plans the counter
// is of type_index and the step is 1.
typedef struct {
    Variable *counter;
    Expr *lower, *upper, *step;
    Stmt *body;
    bool is_promised;    // A pragma says that iterations are independent, updates aside
    bool is_independent; // Set by the plan: iterations may run in any order, or at once
    bool is_reorderable; // Set by the plan: the same, but for updates of fixed targets
    bool is_lockstep;    // Set by the plan: several may run at once if all read before any stores
    bool is_sequential;  // Set by the plan: it is known to be none of these
    int64_t most_trips;  // Set by the plan on the loops over a tile; else 0
    Stmt *stands_for;    // In a plan's host code: the source that this loop runs in a new order
    const char *pragma;  // In routines: printed after "#pragma", such as "unroll" or "omp simd"
} Loop;

// target = target op value, where `value` does not read the target and `op` is ADD, MULTIPLY,
// MINIMUM, MAXIMUM or a bitwise one. Updates of a target by the same operator commute.
typedef struct {
    Expr *target; // A variable or a load
    Operator op;
    Expr *value;
    // With MINIMUM or MAXIMUM: assignments to variables, run when `value` wins (an argmin).
    Stmt *on_win;
    bool wins_ties;
    bool is_ordered; // The order must be kept: strict floats, or a value that becomes a subscript
    bool is_atomic;  // In routines
} Update;

typedef enum {
    STMT_BLOCK,
    STMT_DECLARE, // The variable lives to the end of the block; `value` may be NULL
    STMT_DECLARE_ARRAY,
    STMT_ASSIGN, // To a variable or a load
    STMT_UPDATE,
    STMT_IF,
    STMT_FOR,
    STMT_WHILE,
    STMT_BREAK,    // In regions and plans it leaves a STMT_WHILE, never a STMT_FOR
    STMT_EVALUATE, // An intrinsic with an effect, such as a barrier; in source trees, anything
    STMT_REQUIRE,  // Regions only: the guard must show lowest <= value <= highest wherever it runs
    STMT_LAUNCH,   // Plans only
    STMT_COMMENT,  // Routines only
    STMT_RETURN,   // Routines and source trees

    // Source trees only.
    STMT_SOURCE_LOOP,
    STMT_CONTINUE,
    STMT_SWITCH, // `branch.condition`, and `branch.then` with the STMT_CASE marks in it
    STMT_CASE,   // `expr` is NULL for default
    STMT_LABEL,
    STMT_GOTO,
    STMT_OPAQUE, // asm, try, range-for, ...: `opaque.children` holds what could be read inside
} StmtKind;

struct Stmt {
    StmtKind kind;
    const SourceLoop *origin;    // In regions and plans: the innermost loop that it came from
    const struct Source *source; // In source trees: its place and pragmas
    union {
        List *children;
        struct {
            Variable *variable;
            Expr *value;
        } declare;
        Array *array;
        struct {
            Expr *target, *value;
        } assign;
        Update update;
        struct {
            Expr *condition;
            Stmt *then, *otherwise; // `otherwise` may be NULL
        } branch;
        Loop loop;
        // STMT_WHILE has a condition and a body. STMT_SOURCE_LOOP is any for, while or do loop,
        // and all its parts but the body may be NULL.
        struct {
            Stmt *start;
            Expr *condition, *next;
            Stmt *body;
            bool tests_last;
            const char *pragma; // In routines, as a Loop's
        } repeat;
        Expr *expr; // STMT_EVALUATE, STMT_RETURN, STMT_CASE
        struct {
            Expr *value; // A polynomial of type_index
            int64_t lowest, highest;
            const char *reason; // What the user is told if it fails
        } require;
        struct Kernel *kernel;
        const char *text; // STMT_COMMENT, STMT_LABEL, STMT_GOTO
        struct {
            const char *what;
            List *children;
            bool is_inert; // A declaration that does nothing where it stands
        } opaque;
    };
};

Stmt *stmt_new(StmtKind kind);
// A copy of the one node, which shares its children.
Stmt *stmt_copy(const Stmt *stmt);
// `children` may be NULL, for an empty block.
Stmt *stmt_block(List *children);
// Adds to a block under construction. NULL and empty blocks are dropped.
void stmt_append(Stmt *block, Stmt *child);
// Adds the children of a block, or any other statement itself.
void stmt_splice(Stmt *block, Stmt *children);
// The children of a block, or a list of the one statement; empty for NULL.
List *stmt_children(const Stmt *stmt);
// The one statement that a block holds, or any other statement itself; else NULL.
Stmt *stmt_only_child(const Stmt *stmt);
bool stmt_is_empty(const Stmt *stmt);
// The Variable or Array that a declaration or a STMT_FOR brings in, or NULL.
void *stmt_declared(const Stmt *stmt);
// What an assignment or update stores to, or NULL.
Expr *stmt_target(const Stmt *stmt);

Stmt *stmt_declare(Variable *variable, Expr *value);
Stmt *stmt_declare_array(Array *array);
Stmt *stmt_assign(Expr *target, Expr *value);
Stmt *stmt_update(Expr *target, Operator op, Expr *value);
// An update as plain assignments.
Stmt *update_spelled_out(const Stmt *stmt);
// Folds a constant condition.
Stmt *stmt_if(Expr *condition, Stmt *then, Stmt *otherwise);
Stmt *stmt_for(Variable *counter, Expr *lower, Expr *upper, Stmt *body);
Stmt *stmt_for_step(Variable *counter, Expr *lower, Expr *upper, Expr *step, Stmt *body);
Stmt *stmt_while(Expr *condition, Stmt *body);
Stmt *stmt_evaluate(Expr *expr);
Stmt *stmt_comment(const char *text);
// Declares a new variable with this value at the end of a block, and gives the variable.
Expr *stmt_let(Stmt *block, const char *name, Expr *value);

#endif
