// Needs counted loops that declare an array too large to be private, or of a length known only at
// run time; gives each iteration a row of its own, so that the array ties no two of them together.
//
//     for (i...) { float v[n]; v[j] = ...; }        for (i...) v[i][j] = ...;
#include "normal/scratch.h"

// A loop that stores to the same places again and again, as one over time does, runs in order
// anyway.
static bool moves_its_stores(const Draft *draft, const Stmt *loop)
{
    List *declared = list_new();
    FOR_EACH (const Stmt, marker, stmt_find(loop->loop.body, STMT_EVALUATE))
        if (stmt_is_marker(marker, "declare"))
            list_add(declared, draft_object(draft, marker->expr->operands[0]));
    FOR_EACH (const Stmt, store, stmt_find(loop->loop.body, STMT_ASSIGN)) {
        Expr *target = store->assign.target;
        if (target->kind == EXPR_DEREFERENCE &&
            !list_has(declared, draft_object(draft, target->operands[0])) &&
            !draft_is_invariant(draft, target->operands[1]) &&
            !expr_mentions(target, loop->loop.counter))
            return false;
    }
    return true;
}

static void find_in(const Draft *draft, const Stmt *stmt, List *counters, GHashTable *rows)
{
    Object *object = draft_declared_object(draft, stmt);
    // An unrolled loop declares one object several times, and perhaps under other counters.
    if (object && !object_is_small(object) && !object->is_captured)
        g_hash_table_insert(rows, object, g_hash_table_contains(rows, object) ? NULL : counters);
    if (stmt->kind == STMT_FOR && list_count(counters) < MAX_SCRATCH_LOOPS &&
        moves_its_stores(draft, stmt)) {
        counters = list_copy(counters);
        list_add(counters, expr_variable(stmt->loop.counter));
    }
    FOR_EACH (const Stmt, part, stmt->kind == STMT_WHILE ? NULL : stmt_parts(stmt))
        find_in(draft, part, counters, rows);
}

GHashTable *scratch_rows(const Draft *draft)
{
    GHashTable *rows = table_new();
    if (options_enable(draft->options, "expand") && !draft->lower_special)
        find_in(draft, draft->body, NULL, rows);
    return rows;
}
