// What the files of lower_statements share.
//
// A place is where a value is kept: a variable, or an EXPR_DEREFERENCE. Lowering a struct or an
// array as a value gives its place.
#ifndef HEDDLE_NORMAL_LOWER_H
#define HEDDLE_NORMAL_LOWER_H

#include "normal/draft.h"

// The jumps that become flags. A loop's own `break` stays a break.
typedef enum {
    JUMP_RETURN,
    JUMP_CONTINUE,
    JUMP_END_CASE,
    JUMP_GOTO,
    JUMP_COUNT
} Jump;

// A set of them.
typedef unsigned Jumps;

// The region's function, or one call of a function that is being inlined.
typedef struct Frame {
    const Function *function;
    const Facts *facts;
    struct Frame *caller;
    GHashTable *places;   // By source variable
    GHashTable *pointees; // The Function that each parameter of that kind points to
    Expr *result;
    Variable *jumped[JUMP_COUNT]; // NULL where such a jump would leave the region
    bool has_constants;           // Some of its arguments are
    bool break_ends_case;
    int loop_depth;
    const char *label; // The one that a goto may lead to from here, or NULL
    int label_depth;   // The loops around it
} Frame;

typedef struct {
    Draft *draft;
    Frame *frame, *root;
    Stmt *block;   // Statements are added here
    Stmt *opening; // Runs before the rest
    const SourceLoop *loop;
    Location location;
    int line;            // For messages: the last that was met in the region's own file
    List *outer_scalars; // OuterScalar
    List *mentioned;     // Variable: from outside, and named in the region's own text
    List *landmarks;
    List *allocations; // Variable: pointers of the source that hold memory not yet freed
    int statement_count;
    int inlined_loop_count;        // Of functions that can hold regions of their own
    bool is_threaded;              // Inside a loop that the source runs in several threads
    const Stmt *team;              // The `omp parallel` block around this place, or NULL
    const SourceLoop *shared_loop; // The loop around this place that threads share out, or NULL
    int exclusion_count;  // Of such pragmas as `atomic` so far; each voids the promises around it
    bool fills_padding;   // A struct is copied or cleared as bytes, by memcpy or memset
    bool team_has_memory; // Its threads have had arrays or objects of their own
} Lowering;

// A variable of the user's function that the body works on a copy of.
typedef struct {
    Variable *source;
    Capture *capture;
    Expr *place;
} OuterScalar;

// lower_stmt.c
void lower_emit(Lowering *lowering, Stmt *stmt);
// Starts a new block, and gives the old one for lower_close, which gives the new one.
Stmt *lower_open(Lowering *lowering);
Stmt *lower_close(Lowering *lowering, Stmt *outer);
void lower_emit_branch(Lowering *lowering, Expr *condition, Stmt *then, Stmt *otherwise);
void lower_function_body(Lowering *lowering);
// `free_jumps` are those that would skip nothing, and so need no flag. Gives the jumps whose flags
// the statement may have set.
Jumps lower_statement(Lowering *lowering, Stmt *stmt, Jumps free_jumps);
Jumps lower_sequence(Lowering *lowering, const List *statements, Jumps free_jumps);
// Those of the jumps that also leave the loop around this place.
Jumps frame_leaving_loop(const Frame *frame, Jumps jumps);
// A new flag, which is false.
Variable *lower_flag(Lowering *lowering, const char *name);
Expr *frame_has_jumped(const Frame *frame, Jumps jumps);

// lower_goto.c
// The place of a later label that a goto in statement `first` leads to, or -1.
int find_label(const Frame *frame, const List *statements, int first);
// Lowers the statements from `first` to before the label at `end`.
Jumps lower_up_to_label(Lowering *lowering, const List *statements, int first, int end);

// lower_team.c
Jumps lower_team(Lowering *lowering, Stmt *stmt, Jumps free_jumps);
// Whether a foreign pragma of the statement is a part of the team's work.
bool team_allows(const Lowering *lowering, const Stmt *stmt, const Pragma *pragma);

// For a statement under `atomic` or `critical`.
void lower_lock(Lowering *lowering, Stmt *stmt, const Pragma *pragma);

// lower_loop.c
// Gives a variable its place in a Frame; a GHFunc.
void frame_restore_place(void *variable, void *place, void *frame);
Jumps lower_loop(Lowering *lowering, Stmt *stmt);
// Opens a loop of 0 <= counter < count that the source does not spell, and closes it.
typedef struct {
    Expr *counter;
    Stmt *outer;
} HiddenLoop;
HiddenLoop lower_open_loop(Lowering *lowering, Expr *count);
void lower_close_loop(Lowering *lowering, HiddenLoop loop);

// lower_expr.c
G_NORETURN void lower_refuse_type(Lowering *lowering, const Type *type);
Expr *lower_value(Lowering *lowering, Expr *expr);
void lower_effects(Lowering *lowering, Expr *expr);
// Lowers several expressions, so that the effects of none change the value of another.
void lower_values(Lowering *lowering, int count, Expr *const *exprs, Expr **values);
Expr *lower_temporary(Lowering *lowering, const char *name, Expr *value);

// lower_outer.c
Expr *lower_variable(Lowering *lowering, Variable *variable);
// Whether the region can reach each variable of an expression from elsewhere in the function.
bool lower_can_name(const Lowering *lowering, Expr *expr);

// lower_memory.c
// Whether it is integer arithmetic on variables that keep their first values.
bool lower_is_unchanged(const Lowering *lowering, const Expr *expr);
const Type *type_with_known_size(const Facts *facts, const Type *type);
// A place like the variable's own, which nothing is bound to yet.
Expr *lower_new_place(Lowering *lowering, const Variable *variable);
// A new place for a variable that is declared here.
Expr *lower_declare(Lowering *lowering, Variable *variable);
Expr *lower_new_object(Lowering *lowering, const char *name, const Type *type);
// `value` is a source expression, which may be a braced list.
void lower_initialise(Lowering *lowering, Expr *place, Expr *value);
void lower_copy(Lowering *lowering, Expr *place, Expr *value);
void lower_zero(Lowering *lowering, Expr *place);
Expr *lower_size(Lowering *lowering, const Type *type);
Expr *lower_field(Lowering *lowering, Expr *record, Field field);
Expr *place_at(const Type *type, Expr *address);
Expr *pointer_advanced(Expr *pointer, Expr *bytes);

// lower_check.c
// Whether it surely ends the program, as a failed assertion does.
bool lower_expr_stops(const Lowering *lowering, const Expr *expr);
bool lower_stmt_stops(const Lowering *lowering, Stmt *stmt);
// The original must run unless the guard can show that `condition` always holds here.
void lower_check(Lowering *lowering, Expr *condition);

// exits.c
// What stands for an arm that leaves the region's nest, or NULL.
Stmt *lower_exit(Lowering *lowering, Stmt *arm);

// lower_bits.c
// NULL for a call of anything else.
Expr *lower_bit_function(Lowering *lowering, Expr *call);

// lower_library.c
// NULL for a call of anything else.
Expr *lower_standard_call(Lowering *lowering, Expr *call);
// What calloc does to the memory that `pointer` gets.
void lower_clear(Lowering *lowering, Variable *pointer, Expr *address, Expr *bytes);

// lower_call.c
Expr *lower_call(Lowering *lowering, Expr *call);
// Handles a value that is a constructor's call, or gives false.
bool lower_construction(Lowering *lowering, Expr *place, Expr *value);

// lower_heap.c
// Handles the value of a std::vector that lives and dies within the region, or gives false.
bool lower_vector(Lowering *lowering, Expr *place, const char *name, const Expr *value);
// Whether a kept statement gives the pointer its memory.
bool lower_is_kept(const Lowering *lowering, const Variable *pointer);
// Handles `pointer = malloc(...)`, or gives false.
bool lower_allocation(Lowering *lowering, Variable *pointer, Expr *value);
// Handles the `free` of such memory, or gives false.
bool lower_free(Lowering *lowering, Expr *call);

#endif
