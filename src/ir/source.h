// A source file as the front end reads it: whole functions, with all of C's side effects.
#ifndef HEDDLE_IR_SOURCE_H
#define HEDDLE_IR_SOURCE_H

#include "ir/stmt.h"

typedef enum {
    DECLARED_PARAMETER,
    DECLARED_LOCAL,
    DECLARED_STATIC, // Inside a function
    DECLARED_GLOBAL,
} DeclarationKind;

typedef struct Declaration {
    DeclarationKind kind;
    Location location;
    bool is_const, is_register, is_thread_local;
    bool is_restricted;      // A restrict pointer
    bool is_device_only;     // __device__ or __constant__, and not __managed__
    bool is_constant_memory; // __constant__
    bool is_shared;          // CUDA's __shared__
    bool is_reference;       // Its type here is a pointer, whose value is spelled &name
    // How any later function of the main file can spell it ("::ns::gain"), if it is global.
    const char *spelling;
    Expr *constant_value; // The initialiser of a const global or static, if it is known
} Declaration;

typedef enum {
    PRAGMA_OFF,
    PRAGMA_SCOP,        // On each statement from `scop` to `endscop`
    PRAGMA_INDEPENDENT, // heddle or pencil independent, omp parallel for, acc parallel loop
    PRAGMA_EXTENT,
    PRAGMA_RESIDENT,
    PRAGMA_HINT,    // Changes no meaning: unroll, ivdep, omp simd
    PRAGMA_FOREIGN, // Any other, such as an orphaned `omp for`; but see TeamRole
} PragmaKind;

// The foreign pragmas that a region may still hold: most only with their `omp parallel` block.
typedef enum {
    TEAM_NONE,
    TEAM_START,
    TEAM_LOOP,      // omp for
    TEAM_EXCLUSION, // atomic, critical and the like, where the host compiler ignores them
    TEAM_LOCK,      // atomic and critical, where it obeys them
    TEAM_ORDER,     // omp barrier, single and master
} TeamRole;

// A pointer and a count of elements, each as text and, where that could be read, as a tree.
typedef struct {
    const char *pointer_text, *count_text;
    Expr *pointer, *count;
} PragmaRange;

typedef struct {
    PragmaKind kind;
    TeamRole role;
    Location location;
    const char *text;
    bool starts_threads; // An OpenMP parallel directive that the host compiler will obey
    int collapse;        // How many nested loops an `independent` covers
    List *privates;      // Variable, from private clauses: unchanged after the loop
    List *first_privates;
    List *reductions; // Variable
    List *consulted;  // Variable: the integers that other clauses name, as num_threads(n) does
    List *ranges;     // PragmaRange
} Pragma;

typedef struct Source {
    Location location;
    // Its bytes in the main file, from its first pragma to its closing `;` or `}`. Both are -1 if
    // text cannot be put around it: it is in a header, or is only a part of a macro.
    int begin, end;
    // The same, but also known for the declarators of `int a, b;`, which share one Source.
    int whole_begin, whole_end;
    List *pragmas;
    const char *doubt; // Why the host compiler may see other code here, or NULL
} Source;

typedef struct Function {
    const char *name;
    Location location;
    const Type *result;
    List *parameters;  // Variable; `this` comes first in a method
    Stmt *body;        // NULL if the file does not define it, or it may be replaced (weak, virtual)
    bool constructs;   // A call may leave out `this`, and then gives a new object
    List *other_names; // Of the static variables, types and enumerators that its body declares
    const char *launch_bounds; // Of a CUDA kernel: the numbers of its __launch_bounds__, or NULL
    const struct Closure *closure; // If it is the body of a lambda
    bool rounds_otherwise; // Its body stands in for that of a library, whose last bits may differ
    bool is_pointed_to;    // It stands for whatever its first argument points to
    bool is_in_main_file;
    bool is_from_system;  // Declared in a system header or built in, so its name tells what it does
    bool can_hold_region; // Not constexpr, a C99 inline definition, a template's own text, ...
    // Of a template's instance: "if (...) ", which picks it from the others that share its text.
    const char *instance_test;
} Function;

// The type of a lambda whose body names the variables that it captures, and not its own fields.
typedef struct Closure {
    const Function *owner; // Which made it
    Variable *self;        // The owner's `this`, or NULL
    List *copied;          // Variable: the scalars that it took by value
} Closure;

// A CUDA kernel, or one instance of a kernel template.
typedef struct {
    Function *function;
    const char *symbol; // The mangled name of an instance of a template; else NULL
} KernelInstance;

typedef struct {
    const char *name;
    Location location;
    bool is_template;
    List *parameters; // How its body spells the named ones: "n", "rest..."
    List *instances;
} KernelDefinition;

typedef struct {
    Location location;
    const char *text;
} SourceError;

// Whole lines of a CUDA file's host code, from `begin` to before `end`, that store to memory only
// by CUDA's calls.
typedef struct {
    Location begin, end;
} LendingRun;

typedef struct {
    const char *path; // As the user gave it
    const char *text;
    size_t length;
    bool is_cxx;
    List *functions;    // Those defined in the main file; calls lead to the others
    List *kernels;      // Of a CUDA file: each KernelDefinition, in the order of the text
    List *lending_runs; // Of a CUDA file
    List *errors;       // Of a CUDA file: SourceError
} Unit;

// For a statement that text cannot be put around.
Source *source_unplaced(Location location, const char *doubt);
Expr *expr_call(const Function *function, const Type *type, int count, Expr *const *arguments);
Expr *expr_null(const Type *pointer);
// A variable, a member or what a pointer points to.
bool expr_is_object(const Expr *expr);
// A constant, or a braced list that holds nothing else at any depth.
bool expr_is_constant_table(const Expr *expr);
// The statement's first pragma of a kind or with a role, or NULL.
const Pragma *stmt_pragma(const Stmt *stmt, PragmaKind kind);
const Pragma *stmt_team_pragma(const Stmt *stmt, TeamRole role);
// Whether it holds a label or a case.
bool stmt_has_way_in(Stmt *stmt);

#endif
