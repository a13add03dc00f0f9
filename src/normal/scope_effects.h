// What host code does to the memory that a device may hold a copy of.
//
// The runtime keeps no stack memory and no lone scalar on a device, so local variables and named
// scalars do not count.
#ifndef HEDDLE_NORMAL_SCOPE_EFFECTS_H
#define HEDDLE_NORMAL_SCOPE_EFFECTS_H

#include "ir/source.h"

typedef struct {
    Expr *address; // NULL if it could be anywhere
    Expr *bytes;
    bool writes;
    bool is_certain; // It is made whenever the code runs, so its address can be computed safely
    // If a counted loop makes it: its address on the last pass, and the loop's bounds. It is then
    // certain if each pass makes it.
    Expr *last_address, *lower, *upper;
} HostAccess;

typedef struct {
    List *accesses;           // In order
    List *region_calls;       // Expr: calls of functions that may enter a region
    int accesses_before_call; // How many of the accesses are in the arguments of the first of those
    GHashTable *changed;      // Variables that it declares, assigns or takes the address of
    bool stores_addresses;    // It writes pointers or integers to memory
    bool enters_region;
    const char *unknown; // Something whose effects cannot be told, or NULL
} Effects;

typedef struct {
    GHashTable *region_statements;
    GHashTable *effects_by_function;
} EffectCache;

Effects *effects_new(void);
void effects_add_expr(EffectCache *cache, Effects *effects, Expr *expr, bool is_certain);
void effects_add_stmt(EffectCache *cache, Effects *effects, Stmt *stmt, bool is_certain);
// The variable that an address surely lies in, or NULL.
Variable *address_holder(const Expr *address);

// scope_acquire.c

typedef struct {
    GHashTable *variables; // All that a function declares or mentions
    GHashTable *names;     // Of its own variables
    GHashTable *escaped;   // Those whose address it takes
    Location location;
} Locals;

Locals locals_of(const Function *function);
// Calls, each with a comma after it, that acquire what some code touches. They are to run just
// before it. `changes` covers all that runs from there on, if that is more than the code itself.
const char *acquire_text(const Effects *effects, const Effects *changes, const Locals *locals);
// Text for just after `target = call()`, where the call may leave the target on a device. It
// acquires the target and keeps the new value. NULL if the address cannot be told then.
const char *reacquire_text(Expr *target, const Effects *changes, const Locals *locals);
// What those calls need at the top of the file.
extern const char ACQUIRE_DECLARATIONS[];

#endif
