// Gives each fixed target of a sum's updates an accumulator, in one of two ways:
//
//     carried:  total = y[i];  for (j) total += ...;  y[i] = total;
//     folded:   total = 0;     for (j) total += ...;  if (total != 0) y[i] += total;
//
// The first keeps the order of the sum. The second does not touch an element that the source
// might have left alone, and keeps a NaN that a minimum started from.
#include "plan/planner.h"

#include "model/dependence.h"

typedef struct {
    Scope scope;
    Piece *piece;
    const List *band;
    List *accesses;
    Stmt *before, *body, *after;
    bool is_alone; // The sum is all that the point does
} Sum;

// Declares a total before the sum, and has the body update it instead of the target.
static Accumulator *add_accumulator(Sum *sum, Expr *target, Operator op, Expr *identity,
                                    Expr *initial)
{
    bool is_element = target->count > 0;
    const char *name =
        is_element ? arena_printf("%s_total", place_name(target)) : place_name(target);
    Accumulator *accumulator = ARENA_NEW(Accumulator);
    *accumulator =
        (Accumulator){.total = variable_new(name, target->type),
                      .initial = initial,
                      .identity = identity,
                      .op = op,
                      .other = variable_new(arena_printf("other_%s", name), target->type)};
    Kernel *kernel = sum->piece->kernel;
    list_add(kernel->accumulators, accumulator);
    Expr *total = expr_variable(accumulator->total);
    stmt_append(sum->before, stmt_declare(accumulator->total, initial));
    sum->body = stmt_replace_expr(sum->body, target, total);
    if (op != OP_NONE)
        stmt_append(kernel->combine, stmt_update(total, op, expr_variable(accumulator->other)));
    return accumulator;
}

static bool is_fixed(const Sum *sum, Expr *target)
{
    Uses loop = stmt_uses(list_at(sum->band, 0)), own = expr_uses(target);
    if (target->kind == EXPR_VARIABLE)
        return true;
    FOR_EACH (const Variable, variable, own.variables_read)
        if (!list_has(loop.variables_read, variable) || list_has(loop.variables_written, variable))
            return false;
    return list_count(expr_find(target, EXPR_LOAD)) == 1;
}

// Whether nothing but updates like this one touch its element while the sum runs.
static bool is_only_updated(const Sum *sum, const Access *access)
{
    FOR_EACH (const Access, other, sum->accesses) {
        if (!accesses_conflict(sum->scope.model, access, other))
            continue;
        if (expr_equal(other->place, access->place)) {
            if (!accesses_commute(access, other))
                return false;
        } else if (!list_has(sum->piece->kernel->scattered, access->object) &&
                   accesses_meet(sum->scope.model, access, other, NULL, NULL)) {
            return false;
        }
    }
    return true;
}

static bool is_stored_before(const Sum *sum, const Expr *target)
{
    FOR_EACH (const Stmt, child, sum->before->children)
        if (stmt_target(child) && expr_equal(stmt_target(child), target))
            return true;
    return false;
}

// Whether the place is a variable, or stands for one, so that touching it is always safe. An axis
// may be parallel only because a single one of its points touches a scalar of the region.
static bool is_own_scalar(const Kernel *kernel, const Expr *place)
{
    if (place->kind == EXPR_VARIABLE)
        return true;
    const Array *array = place->array;
    bool is_shared = list_count(kernel->axes) > 0 && array->storage != STORAGE_PRIVATE &&
                     !list_has(kernel->scattered, array);
    return place->count == 0 && !is_shared && (array->variable || array->storage != STORAGE_USER);
}

// The condition under which the source touches the target, or NULL if only running the sum tells.
static Expr *touch_condition(const Sum *sum, const Access *access)
{
    if (is_own_scalar(sum->piece->kernel, access->place) || is_stored_before(sum, access->place))
        return expr_bool(true);
    if (!list_has(stmt_children(band_body(sum->band)), access->stmt))
        return NULL;
    Expr *runs = expr_bool(true);
    FOR_EACH (const Stmt, loop, sum->band) {
        Expr *has_trips = expr_less(loop->loop.lower, loop->loop.upper);
        if (expr_mentions_any(has_trips, band_counters(sum->band)))
            return NULL;
        if (!scope_implies(sum->scope, has_trips))
            runs = expr_and(runs, has_trips);
    }
    return runs;
}

static bool varies_with_axes(const Kernel *kernel, Expr *expr)
{
    FOR_EACH (const Axis, axis, kernel->axes)
        if (expr_mentions(expr, axis->counter))
            return true;
    return false;
}

static void carry(Sum *sum, const Access *access, Expr *is_touched)
{
    Expr *target = access->place, *identity = operator_identity(access->update->op, target->type);
    bool host_can_tell = sum->is_alone && !varies_with_axes(sum->piece->kernel, is_touched);
    if (host_can_tell && !expr_is_integer(is_touched, true)) {
        sum->piece->condition = expr_without_traps(is_touched);
        is_touched = expr_bool(true);
    }
    Accumulator *accumulator = add_accumulator(sum, target, access->update->op, identity,
                                               expr_select(is_touched, target, identity));
    Stmt *store = stmt_assign(target, expr_variable(accumulator->total));
    stmt_append(sum->after, stmt_if(is_touched, store, NULL));
}

static void fold(Sum *sum, const Access *access, Expr *is_touched)
{
    Operator op = access->update->op;
    Expr *target = access->place, *identity = operator_identity(op, target->type);
    Expr *total = expr_variable(add_accumulator(sum, target, op, identity, identity)->total);
    if (!is_touched)
        is_touched = expr_binary(OP_NOT_EQUAL, total, identity);
    stmt_append(sum->after, stmt_if(is_touched, stmt_update(target, op, total), NULL));
}

// Counts the sum's iterations in the source's order.
static Expr *iteration_number(const Kernel *kernel)
{
    Expr *number = expr_index(0);
    FOR_EACH (const Axis, axis, kernel->sum_axes) {
        Expr *extent = expr_subtract(axis->hull_upper, axis->hull_lower);
        number = expr_add(expr_multiply(number, extent),
                          expr_subtract(expr_variable(axis->counter), axis->hull_lower));
    }
    return number;
}

typedef struct {
    Expr *best, *when, *now;
    Expr *start; // What a candidate must beat to count at all; or NULL
} Position;

static Stmt *record_position(Stmt *stmt, void *context)
{
    const Position *position = context;
    if (stmt->kind != STMT_UPDATE || !expr_equal(stmt->update.target, position->best))
        return stmt;
    stmt->update.on_win = stmt_block(list_copy(stmt_children(stmt->update.on_win)));
    stmt_append(stmt->update.on_win, stmt_assign(position->when, position->now));
    if (!position->start)
        return stmt;
    Stmt *against_start = stmt_copy(stmt);
    against_start->update.target = position->start;
    return stmt_if(update_spelled_out(against_start)->branch.condition, stmt_block(list_of(stmt)),
                   NULL);
}

// Whether a win loads what nothing else does, such as a label, which may exist only for winners.
static bool loads_only_on_win(const Sum *sum, const Update *update)
{
    List *loaded = list_new();
    FOR_EACH (const Access, access, sum->accesses)
        if (access->is_exact ||
            (access->stmt->kind == STMT_UPDATE && &access->stmt->update == update))
            list_add(loaded, access->place);
    FOR_EACH (const Stmt, assignment, stmt_children(update->on_win))
        FOR_EACH (const Expr, load, expr_find(assignment->assign.value, EXPR_LOAD))
            if (!exprs_have(loaded, load))
                return true;
    return false;
}

// Each part of an argmin also notes when its winner came, which settles ties between parts.
static void fold_winner(Sum *sum, const Access *access)
{
    const Update *update = access->update;
    Kernel *kernel = sum->piece->kernel;
    int first = list_count(kernel->accumulators);
    Expr *worst = operator_identity(update->op, update->target->type);
    Expr *never = expr_index(update->wins_ties ? -1 : INT64_MAX);
    const Accumulator *best = add_accumulator(sum, update->target, OP_NONE, worst, worst);
    Expr *stand_in = expr_variable(variable_new("position", type_index));
    const Accumulator *position = add_accumulator(sum, stand_in, OP_NONE, never, never);
    Expr *value = expr_variable(best->total), *rival = expr_variable(best->other);
    Expr *when = expr_variable(position->total), *rival_when = expr_variable(position->other);
    Expr *start = loads_only_on_win(sum, update) ? update->target : NULL;
    sum->body = stmt_rewrite(sum->body, record_position,
                             &(Position){value, when, iteration_number(kernel), start});

    Stmt *final = stmt_update(update->target, update->op, value);
    final->update.wins_ties = update->wins_ties;
    final->update.on_win = stmt_block(NULL);
    FOR_EACH (const Stmt, assignment, stmt_find(update->on_win, STMT_ASSIGN)) {
        Expr *target = assignment->assign.target, *zero = expr_number(target->type, 0);
        Variable *total = add_accumulator(sum, target, OP_NONE, zero, zero)->total;
        stmt_append(final->update.on_win, stmt_assign(target, expr_variable(total)));
    }
    stmt_append(sum->after,
                stmt_if(expr_binary(OP_NOT_EQUAL, when, never), update_spelled_out(final), NULL));

    Stmt *take = stmt_block(NULL);
    for (int index = first; index < list_count(kernel->accumulators); index++) {
        const Accumulator *part = list_at(kernel->accumulators, index);
        stmt_append(take, stmt_assign(expr_variable(part->total), expr_variable(part->other)));
    }
    Expr *is_better = expr_binary(update->op == OP_MINIMUM ? OP_LESS : OP_GREATER, rival, value);
    Expr *wins_tie = expr_binary(update->wins_ties ? OP_GREATER : OP_LESS, rival_when, when);
    Expr *wins = expr_or(is_better, expr_and(expr_binary(OP_EQUAL, rival, value), wins_tie));
    stmt_append(kernel->combine, stmt_if(wins, take, NULL));
}

// Whether this is the target of an argmin that only assigns fixed places when it wins.
static bool is_plain_winner(const Sum *sum, const Access *access)
{
    const Update *update = access->update;
    if (access->place != update->target || access->place->count > 0 || update->is_ordered)
        return false;
    FOR_EACH (const Stmt, child, stmt_children(update->on_win))
        if (child->kind != STMT_ASSIGN)
            return false;
    FOR_EACH (const Access, other, sum->accesses)
        if (other->update == update &&
            (!is_fixed(sum, other->place) || !is_only_updated(sum, other)))
            return false;
    return true;
}

static void accumulate(Sum *sum, const Access *access)
{
    const Update *update = access->update;
    if (update->on_win) {
        if (is_plain_winner(sum, access))
            fold_winner(sum, access);
        return;
    }
    const Kernel *kernel = sum->piece->kernel;
    Expr *is_touched = touch_condition(sum, access);
    bool is_extreme = update->op == OP_MINIMUM || update->op == OP_MAXIMUM;
    bool prefers_folding = list_has(kernel->scattered, access->object) ||
                           (is_extreme && type_is_float(access->place->type));
    if (is_touched && (kernel->is_ordered || !prefers_folding) &&
        !list_has(kernel->scattered, access->object))
        carry(sum, access, is_touched);
    else if (!update->is_ordered)
        fold(sum, access, is_touched);
}

Stmt *accumulate_targets(Scope scope, Piece *piece, const List *band, Stmt *before, bool is_alone)
{
    Sum sum = {.scope = scope,
               .piece = piece,
               .band = band,
               .accesses = model_accesses(scope, list_at(band, 0)),
               .before = stmt_block(list_copy(before->children)),
               .body = band_body(band),
               .after = stmt_block(NULL),
               .is_alone = is_alone};
    piece->kernel->combine = stmt_block(NULL);
    List *done = list_new();
    FOR_EACH (const Access, access, sum.accesses) {
        if (!access->update || exprs_have(done, access->place) || !is_fixed(&sum, access->place) ||
            !is_only_updated(&sum, access))
            continue;
        list_add(done, access->place);
        accumulate(&sum, access);
    }
    stmt_append(sum.before, band_around(band, sum.body));
    stmt_splice(sum.before, sum.after);
    return sum.before;
}
