// Needs a body that swaps two elements of a row order where the source swaps two pointers; gives
// one that swaps the contents of those rows too, in every column that the region touches.
#include "plan/planner.h"

#include "model/footprint.h"

typedef struct {
    const Array *order;
    const Stmt *columns;
} Contents;

// It follows `order[x] = order[y]`, the middle of a swap.
static Stmt *add_swap(Stmt *stmt, void *context)
{
    const Contents *contents = context;
    if (stmt->kind != STMT_ASSIGN)
        return stmt;
    const Expr *sides[] = {stmt->assign.target, stmt->assign.value};
    Expr *column = expr_variable(contents->columns->loop.counter), *elements[2];
    for (int side = 0; side < 2; side++) {
        if (sides[side]->kind != EXPR_LOAD || sides[side]->array != contents->order)
            return stmt;
        elements[side] =
            expr_load(contents->order->ordered, (Expr *[]){sides[side]->operands[0], column});
    }
    Stmt *swap = stmt_block(NULL), *both = stmt_block(list_of(stmt));
    Expr *held = stmt_let(swap, "held", elements[0]);
    stmt_append(swap, stmt_assign(elements[0], elements[1]));
    stmt_append(swap, stmt_assign(elements[1], held));
    stmt_append(both, stmt_clone(band_around(list_of(contents->columns), swap)));
    return both;
}

Stmt *with_swapped_contents(Scope scope, Array *order, Stmt *body)
{
    Array *rows = order->ordered;
    if (!list_has(stmt_uses(body).arrays_written, rows))
        return NULL;
    const Stmt *columns = model_loop_over_columns(scope, model_accesses(scope, body), rows);
    if (!columns || !expr_is_integer(rows->strides[1], 1))
        return NULL;
    order->swapped[0] = columns->loop.lower;
    order->swapped[1] = columns->loop.upper;
    rows->is_read_ahead = true;
    return tidy_body(scope, stmt_rewrite(body, add_swap, &(Contents){order, columns}));
}
