// A short loop over the channels of a pixel, inside the loop over pixels, is one loop over a row.
//
//     for (x = 0; x < w; x++)
//         for (c = 0; c < 3; c++)               =>    for (c = 0; c < 3 * w; c++)
//             b[3 * x + c] = a[3 * x + c + 3];            b[c] = a[c + 3];
#include "cpu/loops.h"

enum {
    MOST_CHANNELS = 8
};

static Expr *drop_load(Expr *expr, void *context)
{
    bool is_element = expr->kind == EXPR_LOAD && list_count(expr_find(expr, EXPR_LOAD)) == 1;
    return is_element ? expr_variable(variable_new("element", expr->type))
                      : expr_map(expr, drop_load, context);
}

static Stmt *drop_loads(Stmt *stmt, void *context)
{
    return stmt_map_exprs(stmt, drop_load, context);
}

static bool is_only_in_subscripts(Stmt *body, const Variable *counter)
{
    return !stmt_mentions(stmt_rewrite(body, drop_loads, NULL), counter);
}

bool loop_is_over_channels(const Loop *loop)
{
    int64_t count, slope;
    if (!loop->is_independent || loop->lower->kind != EXPR_INTEGER ||
        !range_is_constant((Range){loop->lower, loop->upper}, &count) || count < 2 ||
        count > MOST_CHANNELS || !is_only_in_subscripts(loop->body, loop->counter))
        return false;
    FOR_EACH (Expr, load, stmt_find_exprs(loop->body, EXPR_LOAD))
        if (expr_mentions(load, loop->counter) &&
            ((load->array->storage == STORAGE_PRIVATE &&
              load->array->alignment < CACHE_LINE_BYTES) ||
             list_count(expr_uses(load).variables_read) < 2 ||
             !load_constant_slope(load, loop->counter, &slope) || slope != 1))
            return false;
    return true;
}

Stmt *loop_join_channels(const Loop *loop)
{
    const Loop *inner = only_inner_loop(loop);
    if (!loop->is_independent || !inner || !loop_is_over_channels(inner) ||
        !is_only_in_subscripts(loop->body, loop->counter))
        return NULL;
    int64_t count = inner->upper->integer - inner->lower->integer, slope;
    FOR_EACH (Expr, load, stmt_find_exprs(inner->body, EXPR_LOAD))
        if (!load_constant_slope(load, loop->counter, &slope) ||
            slope != (expr_mentions(load, inner->counter) ? count : 0))
            return NULL;
    Range row = {expr_add(expr_scale(loop->lower, count), inner->lower),
                 expr_add(expr_scale(loop->upper, count), inner->lower)};
    return loop_remade(inner, row, stmt_replace(inner->body, loop->counter, expr_index(0)));
}
