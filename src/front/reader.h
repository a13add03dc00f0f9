// What the files of the front end share.
#ifndef HEDDLE_FRONT_READER_H
#define HEDDLE_FRONT_READER_H

#include "front/front.h"
#include "front/lexer.h"

#include <clang-c/Index.h>

// Bytes [begin, end) of one file.
typedef struct {
    int begin, end;
} Span;

// A pragma that the host compiler sees, at its place in a file.
typedef struct {
    const char *text;
    int offset;
    bool is_misplaced; // It is somewhere on its line, inside a macro
    bool is_in_scop;   // Whether the text after it is between `scop` and `endscop`
} PlacedPragma;

typedef struct {
    CXFile handle;
    const char *name, *text;
    int length;
    bool is_main, is_system;
    int inclusions;
    List *directives;       // Of a user's file
    GHashTable *macro_ends; // From where each outermost macro use begins to where it ends
    List *pragmas;          // PlacedPragma, in order
    List *skipped;          // Span: what libclang's preprocessor left out
    List *doubted;          // What the host compiler may read otherwise
} File;

typedef struct {
    FrontRequest *request;
    CXTranslationUnit clang;
    bool has_openmp, has_openacc;
    List *files;
    GHashTable *files_by_handle;
    GHashTable *types;
    GHashTable *records;               // The CXCursor that declares each record type
    GHashTable *variables, *functions; // By cursor
    GHashTable *captures;              // By the type of a lambda: what it captures
    GHashTable *globals;               // CXCursor by name, for pragmas
    List *naming_pragmas;              // The text of those that change what a name means
    GHashTable *doubted_names;
    const char *doubt; // About the whole file
    List *instances;   // Function: of the main file's templates, that can hold regions
    List *unread;      // Functions whose bodies are still to be read

    const List *libraries[2]; // The functions of library.in for doubles and floats, once read

    // The function being read.
    Function *function;
    int system_depth; // How many calls lead here from the user's code
    Variable *self;
    bool returns_reference;
    bool is_in_lasting_initialiser; // Of a global or static variable
    List *scope;                    // The variables that can be named here, innermost last
    File *file;
    int next_pragma;
    const char *function_doubt;
} Reader;

// cursor.c

typedef struct {
    int count;
    CXCursor *at;
} Cursors;

Cursors cursor_children(CXCursor cursor);
Cursors cursor_expression_children(CXCursor cursor);
const char *take_string(CXString string);
const char *cursor_name(CXCursor cursor);
// With its namespaces and classes: "std::min".
const char *cursor_qualified_name(CXCursor cursor);
// A declaration as libclang would print it, without its body or initialiser.
const char *cursor_declaration_text(CXCursor cursor);
bool cursor_is_in_system_header(CXCursor cursor);
bool cursor_is_function(CXCursor cursor);
// Attributes and base classes are children.
bool cursor_has_child(CXCursor cursor, enum CXCursorKind kind);
Location location_of(Reader *reader, CXSourceLocation location);
Location cursor_location(Reader *reader, CXCursor cursor);
// Tables keyed by what a declaration declares.
GHashTable *cursor_table_new(void);
void *cursor_table_find(GHashTable *table, CXCursor cursor);
void cursor_table_set(GHashTable *table, CXCursor cursor, void *value);

// lending.c

// Adds each LendingRun under a function or a statement.
void lending_find(Reader *reader, CXCursor cursor, List *runs);

// files.c

File *file_of(Reader *reader, CXFile handle);
File *cursor_file(Reader *reader, CXCursor cursor);
// Lists the files with their directives, skipped text and pragmas.
void files_read(Reader *reader);
void files_note_macro_use(Reader *reader, CXCursor use);
// The bytes of `file` that a cursor came from, macro uses taken whole; {-1, -1} if it is elsewhere.
Span cursor_span(const File *file, CXCursor cursor);
Location file_location(Reader *reader, const File *file, int offset);

// kernels.c
List *kernels_read(Reader *reader);
List *kernels_read_errors(Reader *reader);
// In CUDA, volatile is left out of types. An access to such a place goes through a call instead.
Expr *read_volatile_access(CXCursor cursor, Expr *place);

// objects.c

// The Fields of a plain class, its base first; else NULL.
const List *read_class_fields(Reader *reader, CXType record);
// Whether no copy constructor or assignment of the user's takes part.
bool is_copied_as_bytes(CXType type);
bool are_members_copied_as_bytes(CXType record);
// With `may_stay_unset` it gives NULL for a call that sets nothing.
Expr *read_construction(Reader *reader, CXCursor call, bool may_stay_unset);
// Puts them at the start of the constructor's body.
void read_member_initialisers(Reader *reader, CXCursor constructor, Stmt *body);
// What a braced list gives the member or element that it leaves out; NULL for zeros.
Expr *read_omitted_value(Reader *reader, CXType whole, int index);
// {x} or {.member = x}, as a list whose own type has only that member; NULL unless it is a number.
Expr *read_union_list(Reader *reader, CXCursor list);
// A member of a union or of an unnamed struct, reached through a cast; or NULL.
Expr *read_overlaid_member(Reader *reader, Expr *object, CXCursor field);

// lambdas.c
Expr *read_lambda(Reader *reader, CXCursor lambda);
// The object that a variable's name stands for in the function being read.
Expr *read_named_variable(Reader *reader, Variable *variable);

// doubt.c

// Compares libclang's reading with the host's. `declarations` are the CXCursors outside functions.
void doubt_find(Reader *reader, const List *declarations);
const char *doubt_about(Reader *reader, CXCursor declaration);

// types.c

const Type *read_type(Reader *reader, CXType type);
const Type *type_of(Reader *reader, CXCursor cursor);
// The type that a declaration or cast spells, with the lengths of variable-length arrays.
const Type *read_spelled_type(Reader *reader, CXCursor cursor, Cursors sizes);
// Whether it is sure that a base class lies at the start of the derived one.
bool shares_start(Reader *reader, const Type *derived, const Type *base);
bool is_reference_type(CXType type);
// The type that an array decays to, or any other type itself.
const Type *decayed_type(const Type *type);

// declarations.c

Variable *read_variable(Reader *reader, CXCursor cursor);
// Gives the function at once, and its body in declarations_read_bodies.
Function *read_function(Reader *reader, CXCursor cursor);
// The same for a call: without a body if another may run in its place.
Function *read_callee(Reader *reader, CXCursor cursor);
void declarations_read_bodies(Reader *reader);
// NULL where an object is left uninitialised.
Expr *read_initialiser(Reader *reader, CXCursor declaration);
// The same for a global or static variable.
Expr *read_lasting_initialiser(Reader *reader, CXCursor declaration);

// closures.c

Expr *read_host_lambda(Reader *reader, CXCursor lambda);
bool type_is_lambda(CXType type);

// ranges.c

// Of a std::vector that starts with pointers to its two ends; else NULL.
const Type *vector_element(Reader *reader, CXType type);
// A loop whose body is a block that so far only declares the element; NULL for any other range.
Stmt *read_range_header(Reader *reader, CXCursor cursor, const Source *source);

// templates.c

bool cursor_is_in_template(CXCursor cursor);
// See Function.instance_test; NULL if there can be none.
const char *read_instance_test(Reader *reader, CXCursor definition);

// library.c

Function *library_function(Reader *reader, const char *name, const Type *real);
// The version with a body of a function of the C library, or the function itself.
Function *library_stand_in(Reader *reader, Function *function, const List *arguments);

// complex.c

const Type *complex_part_type(const Type *type);
Expr *make_complex(const Type *type, Expr *real, Expr *imaginary);
Expr *make_complex_part(Expr *number, bool is_imaginary);
Expr *make_complex_negation(Reader *reader, Expr *number);
// To or from a complex type.
Expr *convert_complex(Reader *reader, const Type *type, Expr *value);
// These give NULL for what they cannot follow.
Expr *make_complex_arithmetic(Reader *reader, Operator op, Expr *left, Expr *right);
Expr *make_complex_update(Reader *reader, Operator op, Expr *target, Expr *value);

// operators.c and lists.c

Expr *read_unary(Reader *reader, CXCursor cursor);
Expr *read_binary(Reader *reader, CXCursor cursor);
Expr *read_list(Reader *reader, CXCursor cursor);
Expr *read_compound_literal(Reader *reader, CXCursor cursor);

// allocations.c

Expr *read_new(Reader *reader, CXCursor cursor);
Expr *read_delete(Reader *reader, CXCursor cursor);

// build.c

// The name of an opaque constant, such as a long double, that libclang can still compute with.
extern const char INEXACT_CONSTANT[];

Expr *make_unary(ExprKind kind, const Type *type, Expr *operand);
Expr *make_opaque(const Type *type, const char *what, int count, Expr *const *operands);
Expr *make_call(const Function *function, const Type *type, const List *arguments);
Expr *make_zero(const Type *type);
Expr *make_conversion(const Type *type, Expr *value);
Expr *make_address(Expr *object);
Expr *make_dereference(Expr *pointer);
Expr *make_member(Expr *object, const Field *field);
Expr *make_assignment(Expr *target, Operator op, const Type *operation_type, Expr *value);
Expr *make_arithmetic(Operator op, Expr *left, Expr *right);
Expr *make_compound_assignment(Operator op, Expr *target, Expr *value);

// expressions.c, calls.c and outline.c

Expr *read_expression(Reader *reader, CXCursor cursor);
Expr *read_condition(Reader *reader, CXCursor cursor);
Expr *read_opaque(Reader *reader, CXCursor cursor, const char *what);
// The cursor's value if libclang can compute it, or NULL.
Expr *read_constant(CXCursor cursor, const Type *type);
// Keeps a reference from being bound to the variable whose value was taken.
Expr *as_copy(Reader *reader, Expr *value);
Expr *read_call(Reader *reader, CXCursor cursor);
Expr *read_argument(Reader *reader, CXCursor call, int index, CXType parameter);
Expr *read_statement_expression(Reader *reader, CXCursor cursor);
// The object of a member access or method call, as an lvalue.
Expr *read_member_object(Reader *reader, CXCursor access);

// statements.c and placement.c

Stmt *read_body(Reader *reader, CXCursor cursor);
// The block of a statement expression.
Stmt *read_inner_block(Reader *reader, CXCursor block);

// Starts on a function's pragmas.
void placement_enter(Reader *reader, CXCursor body);
// Passes over the pragmas before an offset, which belong to another function.
void placement_skip(Reader *reader, int offset);
// The place and pragmas of a statement, which can be wrapped in text if it lies within `room`.
Source *place_statement(Reader *reader, CXCursor cursor, Span room);
// For the pragmas that stand last in a block; NULL if there are none.
Source *place_block_end(Reader *reader, CXCursor block);
// The text of each part between the parentheses of a for, if or switch; NULL if it is unclear.
List *statement_header_parts(Reader *reader, CXCursor cursor);

// pragmas.c

// NULL for a pragma that says nothing about any one statement.
Pragma *read_pragma(Reader *reader, const PlacedPragma *placed);
// How many nested loops the host compiler needs to find untouched under a pragma.
int pragma_bound_loops(Reader *reader, const Pragma *pragma);

#endif
