// Needs a nest; gives it as a recurrence over intervals, if it is one. See intervals.h.
#include "plan/intervals.h"

#include "ir/polynomial.h"
#include "model/dependence.h"

enum {
    FARTHEST_DIAGONAL = 16
};

static bool constant_slope(Expr *expr, const Variable *counter, int64_t *slope)
{
    const Expr *found = expr_slope(expr, counter);
    *slope = found && found->kind == EXPR_INTEGER ? found->integer : 0;
    return found && found->kind == EXPR_INTEGER;
}

static bool distance_from(Expr *expr, Variable *counter, int64_t *distance)
{
    return expr_constant_difference(expr, expr_variable(counter), distance);
}

// The band's counters in terms of the target's row and column. NULL unless each element has its own
// iteration, and the source visits lower rows and earlier columns first.
static GHashTable *solve_counters(const Intervals *intervals, const List *counters,
                                  const Expr *target)
{
    int64_t slopes[2][2];
    Expr *moves[] = {expr_variable(intervals->row), expr_variable(intervals->column)};
    for (int side = 0; side < 2; side++) {
        Expr *origin = target->operands[side];
        for (int level = 0; level < 2; level++) {
            if (!constant_slope(origin, list_at(counters, level), &slopes[side][level]))
                return NULL;
            origin = expr_replace(origin, list_at(counters, level), expr_index(0));
        }
        moves[side] = expr_subtract(moves[side], origin);
    }
    int64_t sign = slopes[0][0] * slopes[1][1] - slopes[0][1] * slopes[1][0];
    int64_t by_row[] = {sign * slopes[1][1], -sign * slopes[1][0]};
    int64_t by_column[] = {-sign * slopes[0][1], sign * slopes[0][0]};
    if (ABS(sign) != 1 || by_row[by_row[0] == 0] > 0 || by_column[by_column[0] == 0] < 0)
        return NULL;
    GHashTable *values = table_new();
    for (int level = 0; level < 2; level++)
        g_hash_table_insert(values, list_at(counters, level),
                            expr_simplify(expr_add(expr_scale(moves[0], by_row[level]),
                                                   expr_scale(moves[1], by_column[level]))));
    return values;
}

// Takes what `margin >= 0` says of one side of the triangle, if it is about one.
static void note_side(Intervals *intervals, Expr *margin)
{
    int64_t down, across;
    if (!constant_slope(margin, intervals->row, &down) ||
        !constant_slope(margin, intervals->column, &across))
        return;
    Expr *rest = expr_replace(margin, intervals->row, expr_index(0));
    rest = expr_simplify(expr_replace(rest, intervals->column, expr_index(0)));
    if (down == 1 && across == 0)
        intervals->first_row = expr_simplify(expr_scale(rest, -1));
    else if (down == 0 && across == -1)
        intervals->column_end = expr_simplify(expr_offset(rest, 1));
    else if (down == -1 && across == 1 && rest->kind == EXPR_INTEGER)
        intervals->diagonal = -rest->integer;
}

static bool find_triangle(Scope scope, Intervals *intervals, const List *band, GHashTable *values)
{
    List *margins = list_new();
    FOR_EACH (const Stmt, loop, band) {
        Expr *counter = expr_variable(loop->loop.counter);
        list_add(margins, expr_substitute(expr_subtract(counter, loop->loop.lower), values));
        list_add(margins, expr_substitute(expr_subtract(expr_offset(loop->loop.upper, -1), counter),
                                          values));
    }
    FOR_EACH (Expr, margin, margins) {
        if (!host_can_evaluate(margin) || expr_without_traps(margin) != margin)
            return false;
        note_side(intervals, margin);
    }
    if (!intervals->first_row || !intervals->column_end || intervals->diagonal < 0 ||
        intervals->diagonal > FARTHEST_DIAGONAL)
        return false;
    Expr *row = expr_variable(intervals->row), *column = expr_variable(intervals->column);
    scope = scope_assume(scope, expr_binary(OP_LESS_EQUAL, intervals->first_row, row));
    scope = scope_assume(scope,
                         expr_binary(OP_LESS_EQUAL, expr_offset(row, intervals->diagonal), column));
    scope = scope_assume(scope, expr_less(column, intervals->column_end));
    FOR_EACH (Expr, margin, margins)
        if (!scope_implies(scope, expr_binary(OP_GREATER_EQUAL, margin, expr_index(0))))
            return false;
    return true;
}

// Whether a load of the table lies a constant number of rows down and columns back, or none.
static bool is_nearby(const Intervals *intervals, const Expr *load, bool *is_own)
{
    int64_t down, across;
    bool is_constant = distance_from(load->operands[0], intervals->row, &down) &&
                       distance_from(load->operands[1], intervals->column, &across);
    *is_own = is_constant && down == 0 && across == 0;
    return is_constant && down >= 0 && across <= 0;
}

static bool is_part_of_split(const Intervals *intervals, const Expr *load)
{
    int64_t fixed, moving;
    if (distance_from(load->operands[0], intervals->row, &fixed) && fixed == 0 &&
        distance_from(load->operands[1], intervals->split, &moving))
        return moving + intervals->split_to <= 0;
    return distance_from(load->operands[1], intervals->column, &fixed) && fixed == 0 &&
           distance_from(load->operands[0], intervals->split, &moving) &&
           moving + intervals->split_from >= 1;
}

// Whether some code stores only to the element in hand, and reads only what is finished by then.
// Unless `op` is OP_NONE, it may do nothing with that element but update it by this operator.
static bool keeps_order(const Intervals *intervals, Stmt *code, Operator op)
{
    int own_loads = 0;
    bool is_own;
    FOR_EACH (const Expr, load, stmt_find_exprs(code, EXPR_LOAD)) {
        if (load->array != intervals->table)
            continue;
        bool is_near = is_nearby(intervals, load, &is_own);
        own_loads += is_own;
        if (code == intervals->fold ? !is_own && !is_part_of_split(intervals, load) : !is_near)
            return false;
    }
    List *stores = stmt_find(code, STMT_ASSIGN);
    list_add_all(stores, stmt_find(code, STMT_UPDATE));
    FOR_EACH (const Stmt, store, stores) {
        const Expr *target = stmt_target(store);
        if (place_object(target) != intervals->table)
            continue;
        if (!is_nearby(intervals, target, &is_own) || !is_own)
            return false;
        own_loads -= store->kind == STMT_UPDATE && store->update.op == op &&
                     !store->update.is_ordered && !store->update.on_win;
    }
    return op == OP_NONE || own_loads == 0;
}

// What stands before the splits only adds to the same total, so it can wait until after them.
static bool divide_body(Intervals *intervals, Stmt *body, int place, Operator op)
{
    Stmt *before = stmt_block(NULL), *after = stmt_block(NULL),
         *splits = list_at(body->children, place);
    for (int index = 0; index < list_count(body->children); index++) {
        Stmt *child = list_at(body->children, index);
        if (index < place && stmt_declared(child) && child->kind != STMT_FOR &&
            (child->kind != STMT_DECLARE || stmt_mentions(splits, child->declare.variable)))
            return false;
        if (index != place)
            stmt_append(index < place ? before : after, child);
    }
    intervals->split = splits->loop.counter;
    intervals->fold = splits->loop.body;
    intervals->finish = stmt_block(list_copy(before->children));
    stmt_splice(intervals->finish, after);
    return distance_from(splits->loop.lower, intervals->row, &intervals->split_from) &&
           distance_from(splits->loop.upper, intervals->column, &intervals->split_to) &&
           ABS(intervals->split_from) + ABS(intervals->split_to) <= FARTHEST_DIAGONAL &&
           keeps_order(intervals, before, op) && keeps_order(intervals, intervals->fold, op) &&
           keeps_order(intervals, after, OP_NONE);
}

// The place of the first inner loop, if it holds no other and changes no variable; or -1.
static int find_splits(const Stmt *body)
{
    for (int place = 0; place < list_count(body->children); place++) {
        Stmt *child = list_at(body->children, place);
        if (child->kind == STMT_FOR)
            return !stmt_has_loops(child->loop.body) &&
                           list_count(stmt_uses(child).variables_written) == 0
                       ? place
                       : -1;
    }
    return -1;
}

// The loop's last store to a table that it also reads elsewhere; or NULL.
static const Stmt *find_fold(Stmt *splits)
{
    List *stores = stmt_find(splits, STMT_ASSIGN);
    list_add_all(stores, stmt_find(splits, STMT_UPDATE));
    const Stmt *fold = NULL;
    FOR_EACH (const Stmt, store, stores)
        FOR_EACH (const Expr, load, stmt_find_exprs(splits, EXPR_LOAD))
            if (load->count == 2 && load->array == place_object(stmt_target(store)) &&
                !expr_equal(load, stmt_target(store)))
                fold = store;
    return fold;
}

// Whether each element of the table has its own elements of the other arrays, as for its best
// split.
static bool others_are_apart(Scope scope, const List *band, const Array *table)
{
    List *others = list_new(), *outer = list_new();
    FOR_EACH (const Access, access, model_accesses(scope, list_at(band, 0)))
        if (access->object != table)
            list_add(others, access);
    FOR_EACH (const Stmt, loop, band) {
        if (!carried_is_nothing(model_carried(scope.model, others, loop, outer)))
            return false;
        list_add(outer, loop->loop.counter);
    }
    return true;
}

Intervals *intervals_of_loop(Scope scope, Stmt *loop)
{
    List *band = perfect_band(loop);
    Uses uses = stmt_uses(loop);
    if (list_count(band) < 2 || list_count(uses.variables_written) > 0)
        return NULL;
    g_ptr_array_set_size(band, 2);
    int place = find_splits(band_body(band));
    const Stmt *fold = place >= 0 ? find_fold(list_at(band_body(band)->children, place)) : NULL;
    Expr *target = fold ? stmt_target(fold) : NULL;
    if (!fold || target->array->may_coincide || list_count(expr_find(target, EXPR_LOAD)) > 1)
        return NULL;
    // The subscripts may speak of nothing that changes within one element's work.
    FOR_EACH (const Variable, variable, expr_uses(target).variables_read)
        if (!list_has(uses.variables_read, variable) && !list_has(band_counters(band), variable))
            return NULL;
    Intervals intervals = {.table = target->array,
                           .row = variable_new("row", type_index),
                           .column = variable_new("column", type_index),
                           .diagonal = -1};
    GHashTable *values = solve_counters(&intervals, band_counters(band), target);
    if (!values || !find_triangle(scope, &intervals, band, values))
        return NULL;
    Stmt *body = stmt_simplify(stmt_substitute(band_body(band), values));
    intervals.is_ordered = fold->kind != STMT_UPDATE || list_count(uses.arrays_written) > 1 ||
                           !divide_body(&intervals, body, place, fold->update.op);
    if (intervals.is_ordered && (place > 0 || !divide_body(&intervals, body, place, OP_NONE) ||
                                 !others_are_apart(scope, band, intervals.table)))
        return NULL;
    return arena_copy(&intervals, sizeof intervals);
}
