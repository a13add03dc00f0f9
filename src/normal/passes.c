// The list of passes, and the runner that stops at the first refusal.
#include "normal/passes.h"

// How often the statement's innermost parts run, up to MIN_ITERATIONS.
static int64_t count_iterations(const Stmt *stmt)
{
    int64_t count = 0, trips = 1;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        count += count_iterations(part);
    if (stmt->kind == STMT_WHILE ||
        (stmt->kind == STMT_FOR &&
         !expr_constant_difference(stmt->loop.upper, stmt->loop.lower, &trips)))
        return MIN_ITERATIONS;
    if (stmt->kind == STMT_FOR)
        count = MAX(count, 1) * CLAMP(trips, 0, MIN_ITERATIONS);
    return MIN(count, MIN_ITERATIONS);
}

static bool has_store(Stmt *stmt)
{
    return list_count(stmt_find(stmt, STMT_ASSIGN)) > 0;
}

// No kernel can come of these, so they are turned down before any more is spent on them.
static void check_loops(Draft *draft)
{
    FOR_EACH (Stmt, stmt, draft->body->children) {
        if (stmt->kind != STMT_WHILE)
            continue;
        draft->refusal->location = stmt->origin->location;
        if (list_count(stmt_own_breaks(stmt->repeat.body)) > 1)
            draft_refuse(draft, "let the loop run to its end, and test a flag after it",
                         "a 'break' can leave it early");
        draft_refuse(draft, "count with an integer that moves by a fixed step to a fixed bound",
                     "its number of iterations is not known when it starts");
    }
    if (list_count(stmt_find(draft->body, STMT_FOR)) == 0 || !has_store(draft->body))
        draft_refuse(draft, NULL, "it does no work that a kernel could share out");
    if (count_iterations(draft->body) < MIN_ITERATIONS)
        draft_refuse(draft, NULL, "it has fewer than %d iterations", MIN_ITERATIONS);
}

// These follow the lowering, which inlines calls and takes effects out of expressions.
static Pass *const PASSES[] = {
    promote_objects,      // Out-parameters and struct values become scalars
    find_row_swaps,       // Three assignments of row pointers become a marker
    settle_folds,         // A loop that folds an index into an image shows its range
    propagate,            // Counts loops; folds indices and pointers
    fix_channels,         // Puts in a version's number of channels
    remove_dead_code,     // Drops the assignments that propagate made needless
    check_loops,          // Refuses what no kernel can come of
    promise_triangles,    // The rows of a packed triangle are independent
    unflatten_loops,      // A flat loop over coordinates becomes a nest
    privatise_arrays,     // Scratch arrays move into the loops that use them
    recover_arrays,       // Offsets become subscripts
    record_row_swaps,     // The marker becomes a swap in Region.row_order
    record_exits,         // A way out becomes a store to Region.exits
    move_results_to_host, // Results that need no data go to the epilogue
    remember_winners,     // a[best] becomes a variable
    forward_subscripts,   // A subscript that was just stored is not loaded again
    free_flags,           // ok = ok && c
    free_restarts,        // x = x > e ? x : e
    free_extremes,        // x = fmax(x, e), from a start that may be a NaN
    find_updates,         // Reductions become STMT_UPDATE
    isolate_last_values,  // What every iteration overwrites ties none together
    clamp_indices,        // Subscripts that data sets show their ranges
    find_channels,        // Asks for versions by the number of channels
    declare_scalars,      // Each variable gets its innermost scope
    build_entry,          // The prologue and the captures
};

Draft *draft_new(const Setting *setting, List *statements)
{
    const Source *first = ((const Stmt *)list_at(statements, 0))->source;
    Region *region = ARENA_NEW(Region);
    *region = (Region){.function = setting->function->name,
                       .instance_test = setting->function->instance_test,
                       .location = first->location,
                       .begin = first->begin,
                       .end = ((const Stmt *)list_last(statements))->source->end,
                       .statements = statements,
                       .kept = setting->kept,
                       .loops = list_new(),
                       .threaded_loops = list_new(),
                       .captures = list_new(),
                       .clauses = list_new(),
                       .epilogue = stmt_block(NULL)};
    const Facts *facts = facts_of(setting->known_facts, setting->function);
    Draft *draft = ARENA_NEW(Draft);
    *draft = (Draft){.options = setting->options,
                     .unit = setting->unit,
                     .function = setting->function,
                     .known_facts = setting->known_facts,
                     .facts = facts,
                     .stretch = facts_stretch(facts, statements),
                     .promises = setting->promises,
                     .version = setting->version,
                     .region = region,
                     .entry_values = table_new(),
                     .objects = table_new(),
                     .landmarks = table_new(),
                     .definitions = stmt_block(NULL),
                     .promised_loops = list_new(),
                     .promised_sums = list_new()};
    return draft;
}

static bool run_passes(Draft *draft, Pass *lower, size_t count, Remark *refusal)
{
    jmp_buf exit;
    draft->refusal = refusal;
    draft->refusal_exit = &exit;
    if (setjmp(exit))
        return false;
    lower(draft);
    for (size_t index = 0; index < count; index++)
        PASSES[index](draft);
    return true;
}

Region *draft_finish(Draft *draft, Pass *lower, Remark *refusal)
{
    return run_passes(draft, lower, G_N_ELEMENTS(PASSES), refusal) ? draft->region : NULL;
}

Region *normalise(const Setting *setting, List *statements, Remark *refusal)
{
    return draft_finish(draft_new(setting, statements), lower_statements, refusal);
}

bool can_be_in_region(const Setting *setting, Stmt *stmt, Remark *refusal)
{
    return run_passes(draft_new(setting, list_of(stmt)), lower_statements, 0, refusal);
}
