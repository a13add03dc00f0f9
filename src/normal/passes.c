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
    promote_objects, // Out-parameters and struct values become scalars
    find_row_swaps,      settle_folds,         propagate, // Count loops; fold indices and pointers
    fix_channels,        remove_dead_code,     check_loops,      promise_triangles,
    unflatten_loops,     privatise_arrays,     recover_arrays,   record_row_swaps,
    record_exits,        move_results_to_host, remember_winners, forward_subscripts,
    free_flags,          free_restarts,        free_extremes,    find_updates,
    isolate_last_values, clamp_indices,        find_channels,    declare_scalars,
    build_entry,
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
