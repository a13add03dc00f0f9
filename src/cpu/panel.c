// Needs the body of a loop over rows, each of which works over and over on one short stretch of
// itself, as beside the diagonal block of a factorisation; gives one that works on a copy.
//
//     for (k in block)                        tile[0] = stage(a[i][first], size);
//         for (j in block)             =>     for (k in block) for (j in block)
//             a[i][j] -= a[i][k] * ...;           tile[j - first] -= tile[k - first] * ...;
//                                             a[i][first] = stage(tile[0], size);
//
// Widening gives the tile a column for each lane, and turns each "stage" into a transposition.
#include "cpu/loops.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

enum {
    LONGEST_STRETCH = 128
};

typedef struct {
    Variable *row;
    Range stretch;
    List *inside; // The counters that stay within the stretch
    Array *array, *tile;
    bool has_failed;
} Panel;

static bool spans_stretch(const Panel *panel, const Loop *loop)
{
    return index_equal(loop->lower, panel->stretch.lower) &&
           index_equal(loop->upper, panel->stretch.upper);
}

// Whether a bound is the stretch's own, or at most one past a counter within it.
static bool is_within(const Panel *panel, Expr *bound, Expr *own)
{
    bool is_found = index_equal(bound, own);
    int64_t distance;
    FOR_EACH (Variable, counter, panel->inside)
        is_found |= expr_constant_difference(bound, expr_variable(counter), &distance) &&
                    distance >= 0 && distance <= 1;
    return is_found;
}

static bool is_in_own_row(const Panel *panel, const Expr *place)
{
    return place->kind == EXPR_LOAD && place->count == 2 &&
           expr_equal(place->operands[0], expr_variable(panel->row)) &&
           place->operands[1]->kind == EXPR_VARIABLE &&
           list_has(panel->inside, place->operands[1]->variable);
}

// An array whose whole stretch a loop surely stores to, or NULL.
static Array *find_filled(const Panel *panel, const Loop *loop)
{
    FOR_EACH (const Stmt, child, spans_stretch(panel, loop) ? stmt_children(loop->body) : NULL) {
        const Expr *target = stmt_target(child);
        if (target && is_in_own_row(panel, target) &&
            target->operands[1]->variable == loop->counter)
            return target->array;
        Array *array = child->kind == STMT_FOR ? find_filled(panel, &child->loop) : NULL;
        if (array)
            return array;
    }
    return NULL;
}

// A row that every iteration reads is none of theirs, or the loop would not be independent.
static Expr *use_tile(Expr *expr, void *context)
{
    Panel *panel = context;
    if (expr->kind != EXPR_LOAD || expr->array != panel->array)
        return expr;
    if (!is_in_own_row(panel, expr)) {
        panel->has_failed |=
            expr_mentions(expr, panel->row) || list_count(expr_find(expr, EXPR_LOAD)) > 1;
        return expr;
    }
    Expr *place = expr_simplify(expr_subtract(expr->operands[1], panel->stretch.lower));
    return expr_load(panel->tile, &place);
}

static Stmt *note_trips(Stmt *stmt, void *context)
{
    const Panel *panel = context;
    if (stmt->kind == STMT_FOR && list_has(panel->inside, stmt->loop.counter))
        stmt->loop.most_trips = panel->tile->extents[0];
    return stmt;
}

// Whether every row takes the same path through the body, and touches the same other rows.
static bool rows_run_alike(const Panel *panel, Stmt *body)
{
    List *varying = list_of(panel->row);
    list_add_all(varying, declared_scalars(body));
    List *steering = list_new();
    FOR_EACH (const Stmt, loop, stmt_find(body, STMT_FOR))
        list_add(steering, expr_add(loop->loop.lower, loop->loop.upper));
    FOR_EACH (const Stmt, branch, stmt_find(body, STMT_IF))
        list_add(steering, branch->branch.condition);
    FOR_EACH (const Expr, choice, stmt_find_exprs(body, EXPR_SELECT))
        list_add(steering, choice->operands[0]);
    FOR_EACH (Expr, load, stmt_find_exprs(body, EXPR_LOAD))
        if (!expr_mentions(load, panel->row))
            for (int dimension = 0; dimension < load->count; dimension++)
                list_add(steering, load->operands[dimension]);
    FOR_EACH (Expr, expr, steering)
        if (expr_mentions_any(expr, varying) || list_count(expr_find(expr, EXPR_LOAD)) > 0)
            return false;
    return list_count(stmt_find(body, STMT_WHILE)) == 0;
}

Stmt *body_stage_panel(Stmt *body, Variable *counter, int lanes)
{
    const List *children = stmt_children(body);
    const Stmt *steps = list_count(children) == 1 ? list_at(children, 0) : NULL;
    if (!steps || steps->kind != STMT_FOR || !stmt_has_loops(steps->loop.body))
        return NULL;
    Panel panel = {
        .row = counter, .stretch = {steps->loop.lower, steps->loop.upper}, .inside = list_new()};
    int64_t most = range_most(panel.stretch);
    if (most < 1 || most > LONGEST_STRETCH || !rows_run_alike(&panel, body))
        return NULL;
    FOR_EACH (const Stmt, loop, stmt_find(body, STMT_FOR))
        if (is_within(&panel, loop->loop.lower, panel.stretch.lower) &&
            is_within(&panel, loop->loop.upper, panel.stretch.upper))
            list_add(panel.inside, loop->loop.counter);
    Array *array = panel.array = find_filled(&panel, &steps->loop);
    if (!array || array->storage == STORAGE_PRIVATE || array->may_coincide ||
        array->table_depth > 0 || array->element->size < 4 || array->element->size * lanes < 16 ||
        !expr_is_integer(array->strides[1], 1))
        return NULL;
    panel.tile = array_new_local(arena_printf("%s_panel", array->name), array->element,
                                 STORAGE_PRIVATE, 1, &most);
    Expr *first = expr_load(array, (Expr *[]){expr_variable(counter), panel.stretch.lower});
    Expr *slot = expr_load(panel.tile, (Expr *[]){expr_index(0)});
    Expr *count = expr_maximum(range_extent(panel.stretch), expr_index(0));
    Stmt *block = stmt_block(list_of(stmt_declare_array(panel.tile)));
    stmt_append(
        block, stmt_assign(slot, expr_intrinsic("stage", slot->type, 2, (Expr *[]){first, count})));
    stmt_splice(block,
                stmt_rewrite(stmt_rewrite_exprs(body, use_tile, &panel), note_trips, &panel));
    stmt_append(
        block, stmt_assign(first, expr_intrinsic("stage", slot->type, 2, (Expr *[]){slot, count})));
    return panel.has_failed ? NULL : block;
}
