// Needs a nest that folds its points into a few scalars, as an alignment keeps its best score;
// gives one whose rows each have totals of their own, so that they no longer tie all points
// together.
//
//     for (i) for (j) {                  for (i) best_row[i] = best;
//         h[i][j] = ...;                 for (i) for (j) { ...; best_row[i] = max(..., h[i][j]); }
//         best = max(best, h[i][j]); }   for (i) best = max(best, best_row[i]);
#include "plan/planner.h"

#include "model/footprint.h"

typedef struct {
    Expr *row;
    Stmt *starts, *body, *ends;
} Totals;

static bool is_cell(const Expr *place)
{
    return place->kind == EXPR_LOAD && place->count == 0;
}

// Whether the update, with its assignments on a win, is all that touches its scalars.
static bool can_split(const List *accesses, const Update *update)
{
    bool is_extreme = update->op == OP_MINIMUM || update->op == OP_MAXIMUM;
    if (!is_cell(update->target) || (update->is_ordered && !is_extreme) ||
        (update->on_win && update->wins_ties))
        return false;
    FOR_EACH (const Stmt, child, stmt_children(update->on_win))
        if (child->kind != STMT_ASSIGN || !is_cell(child->assign.target))
            return false;
    FOR_EACH (const Access, own, accesses)
        FOR_EACH (const Access, other, own->update == update ? accesses : NULL)
            if (other->object == own->object && other->update != update)
                return false;
    return true;
}

// Whether the loop comes to the cell at all. If it does not, a pointer to it may be null.
static Expr *is_reached(Scope scope, const List *accesses, const Array *cell)
{
    if (cell->variable || cell->storage != STORAGE_USER)
        return expr_bool(true);
    const Footprint *footprint = list_last(model_footprints(scope, accesses_to(accesses, cell)));
    return footprint->written->is_touched;
}

static Expr *add_row_copy(Totals *totals, Expr *cell, Expr *start, Expr *is_needed)
{
    Array *rows = array_new_temporary(arena_printf("%s_row", cell->array->name), cell->type, 1);
    Expr *copy = expr_load(rows, &totals->row);
    stmt_append(totals->starts, stmt_if(is_needed, stmt_assign(copy, start), NULL));
    totals->body = stmt_replace_expr(totals->body, cell, copy);
    return copy;
}

// A search starts each row from the old best, so that a row without a winner changes nothing.
static void split_total(Totals *totals, const Stmt *stmt, Expr *is_needed)
{
    const Update *update = &stmt->update;
    Expr *start =
        update->on_win ? update->target : operator_identity(update->op, update->target->type);
    Stmt *end = stmt_copy(stmt);
    end->update.value = add_row_copy(totals, update->target, start, is_needed);
    end->update.on_win = update->on_win ? stmt_block(NULL) : NULL;
    FOR_EACH (const Stmt, child, stmt_children(update->on_win)) {
        Expr *cell = child->assign.target;
        stmt_append(end->update.on_win,
                    stmt_assign(cell, add_row_copy(totals, cell, cell, is_needed)));
    }
    stmt_append(totals->ends, stmt_if(is_needed, end, NULL));
}

Stmt *with_row_totals(Scope scope, Stmt *loop)
{
    if (!loop_has_host_bounds(loop))
        return NULL;
    const List *accesses = model_accesses(scope, loop);
    Totals totals = {expr_variable(loop->loop.counter), stmt_block(NULL), loop->loop.body,
                     stmt_block(NULL)};
    FOR_EACH (const Stmt, stmt, stmt_find(loop, STMT_UPDATE))
        if (can_split(accesses, &stmt->update))
            split_total(&totals, stmt, is_reached(scope, accesses, stmt->update.target->array));
    if (stmt_is_empty(totals.ends))
        return NULL;
    Stmt *block = stmt_block(NULL), *parts[] = {totals.starts, totals.body, totals.ends};
    for (size_t index = 0; index < G_N_ELEMENTS(parts); index++)
        stmt_append(block, stmt_clone(band_around(list_of(loop), parts[index])));
    return block;
}
