// What the parts of the host printer share. They print the tables and functions that
// runtime/heddle_runtime.h describes.
#ifndef HEDDLE_EMIT_HOST_H
#define HEDDLE_EMIT_HOST_H

#include "emit/emit.h"
#include "emit/signature.h"
#include "ir/print.h"

// One file's host code.
typedef struct {
    const Module *module;
    GString *output;
    Dialect dialect;
    List *cpu_routines, *gpu_routines; // Those printed so far; a routine's number is its place
} HostFile;

// One region's host code.
typedef struct {
    HostFile *file;
    const Program *program;
    const char *name;          // Starts the names of its tables and functions
    List *arrays;              // An array's index is its place
    int box_slots;             // The values start with this many for the box of a launch
    List *slots;               // The Variable of each later value, or the Array of a cell
    GHashTable *box_variables; // A kernel's box Variable to its slot, plus one
    List *entry_values;        // Variable
    List *launch_values;       // Variable: what the kernel in hand has read so far
} HostRegion;

// A function under construction. It opens by loading the values that its lines turned out to read.
typedef struct {
    HostRegion *region;
    Printer *printer;
    GString *body;
    List *loaded, *declared; // Variable
} HostFunction;

Dialect host_dialect(void);
// A C string literal. With `width` above 0 it is broken into lines of about that length.
const char *host_literal(const char *bytes, size_t length, int width);
const char *host_string(const char *text);
// A compound literal of each SourceLoop's "file:line", which ends with NULL.
const char *host_places(const List *loops);
uint64_t host_hash(const char *text);
// The runtime's name for an operator that folds values.
const char *host_operator(Operator op);

int host_slot(HostRegion *region, const void *variable_or_cell);
// Such as "values[3].f32".
const char *host_slot_text(HostRegion *region, const void *variable_or_cell, const Type *type);
// The member of HeddleValue that holds this type.
const char *host_member(const Type *type);
int host_array_index(const HostRegion *region, const Array *array);

HostFunction *host_function_new(HostRegion *region);
void host_function_load(HostFunction *function, Variable *variable);
const char *host_function_expr(HostFunction *function, Expr *expr);
void host_function_stmt(HostFunction *function, Stmt *stmt);
// Adds the lines that fill `footprints` with a Footprint, folded by `folds` or OP_NONE.
void host_function_footprint(HostFunction *function, const Footprint *footprint, Operator folds);
void host_function_finish(HostFunction *function, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Prints a plan with its kernels and routines, and gives the address of its table.
const char *host_print_plan(HostRegion *region, const Plan *plan, RoutineTarget target);
void host_print_region(HostFile *file, const Program *program);

// The function that the glue calls, and how it takes a capture of this type.
const char *host_entry_name(const Module *module, const Program *program);
const char *host_passed_type(const Type *type);

// Text for the user's file. A test that cannot be spelled there is NULL.
const char *glue_cast(const Module *module, const char *type, const char *value);
// Whether a call is surely small.
const char *glue_size_test(const Module *module, const Program *program);
// Whether to enter this version of a region.
const char *glue_version_test(const Module *module, const Program *version);

#endif
