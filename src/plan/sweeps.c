// Needs a loop that the host runs; gives its body as sweeps, in which every access to a changing
// array lies a bounded distance from the point's own place.
#include "plan/sweeps.h"

#include "ir/polynomial.h"
#include "model/distance.h"
#include "model/footprint.h"

#include <string.h>

enum {
    MOST_SWEEPS = 16,
    LONGEST_REACH = 16,
    MOST_COLOURS = 3, // Of a sweep that takes every few points, and of a loop around such sweeps
};

typedef struct {
    Scope scope; // Inside the loop
    TimeStep *step;
    List *declared;     // By the host: the loop's counter, and the variables in it
    GHashTable *values; // Of those variables
} Reader;

void margin_cover(Margin *margin, const Margin *first, const Margin *second)
{
    for (int axis = 0; axis < MAX_GRID_RANK; axis++) {
        margin->before[axis] =
            MAX(margin->before[axis], first->before[axis] + second->before[axis]);
        margin->after[axis] = MAX(margin->after[axis], first->after[axis] + second->after[axis]);
    }
}

static Grid *find_grid(const TimeStep *step, const void *array)
{
    FOR_EACH (Grid, grid, step->grids)
        if (grid->array == array)
            return grid;
    return NULL;
}

static bool find_grids(TimeStep *step, const List *footprints)
{
    FOR_EACH (Footprint, footprint, footprints) {
        Array *array = footprint->array;
        // Stale values could lead to any element of an input whose box is uncertain.
        bool is_loose = footprint->is_uncertain && (!footprint->written || array->declared_extent);
        if (is_loose || footprint->is_unbounded || array->may_coincide)
            return false;
        if (!footprint->written) {
            list_add(step->inputs, footprint);
            continue;
        }
        if (array->rank < 1 || array->rank > MAX_GRID_RANK || array->element == type_bool ||
            (step->rank > 0 && step->rank != array->rank))
            return false;
        step->rank = array->rank;
        Grid grid = {array, box_union(footprint->read, footprint->written, array->rank),
                     footprint->written, NULL};
        list_add(step->grids, arena_copy(&grid, sizeof grid));
    }
    return step->rank > 0;
}

static List *scalars_of(Stmt *body)
{
    List *scalars = list_new();
    FOR_EACH (const Stmt, declaration, stmt_find(body, STMT_DECLARE))
        list_add(scalars, declaration->declare.variable);
    return scalars;
}

// Near its edge a tile computes on stale values, which must not decide how long it runs.
static bool runs_on_any_values(Stmt *body)
{
    const List *data = scalars_of(body);
    FOR_EACH (const Stmt, inner, stmt_find(body, STMT_FOR))
        if (!loop_has_host_bounds(inner) || loop_bounds_mention(inner, data))
            return false;
    return list_count(stmt_find(body, STMT_WHILE)) == 0;
}

// Nor may stale values lead outside a private array, as the counts of a majority filter.
static Expr *within_extents(Expr *expr, void *data)
{
    if (expr->kind != EXPR_LOAD || expr->array->storage != STORAGE_PRIVATE)
        return expr;
    Expr *subscripts[MAX_RANK];
    for (int dimension = 0; dimension < expr->count; dimension++) {
        Expr *subscript = expr->operands[dimension];
        Expr *last = expr_index(expr->array->extents[dimension] - 1);
        bool is_known = host_can_evaluate(subscript) && !expr_mentions_any(subscript, data);
        subscripts[dimension] =
            is_known ? subscript : expr_maximum(expr_minimum(subscript, last), expr_index(0));
    }
    return expr_load(expr->array, subscripts);
}

static Expr *first_store(const TimeStep *step, Stmt *body)
{
    FOR_EACH (Expr, target, stmt_targets(body))
        if (find_grid(step, place_object(target)))
            return target;
    return NULL;
}

// The subscripts of the first store, and the counters that take their place.
typedef struct {
    const TimeStep *step;
    const Reader *reader;
    const Grid *grid;
    GHashTable *moved; // From the counters of the axes that have loops, to their new values
    // The subscripts that no axis moves by one, as in a row of the border.
    Expr *fixed[MAX_GRID_RANK];
    Variable *counters[MAX_GRID_RANK];
} Placing;

static Expr *place_access(Expr *expr, void *context)
{
    const Placing *placing = context;
    if (expr->kind != EXPR_LOAD || !find_grid(placing->step, expr->array))
        return expr;
    Expr *subscripts[MAX_RANK];
    for (int axis = 0; axis < placing->step->rank; axis++) {
        subscripts[axis] = expr->operands[axis];
        if (placing->fixed[axis])
            subscripts[axis] = expr_add(expr_variable(placing->counters[axis]),
                                        expr_subtract(subscripts[axis], placing->fixed[axis]));
        subscripts[axis] = expr_simplify(subscripts[axis]);
    }
    return expr_load(expr->array, subscripts);
}

// A sweep of one colour runs over the whole row, and tests each point. Accesses are placed before
// the axis's counter gets its value.
static Stmt *loop_over_colour(Sweep *sweep, Placing *placing, const Axis *axis, Expr *subscript,
                              int64_t slope)
{
    int index = list_count(sweep->loops);
    Variable *counter = placing->counters[index] = variable_new(axis->counter->name, type_index);
    subscript = placing->fixed[index] = expr_substitute(subscript, placing->moved);
    sweep->body = stmt_rewrite_exprs(sweep->body, place_access, placing);
    memset(placing->fixed, 0, sizeof placing->fixed);

    Expr *passed = expr_simplify(expr_subtract(
        expr_variable(counter), expr_replace(subscript, axis->counter, expr_index(0))));
    Expr *own = expr_binary(OP_FLOOR_DIVIDE, passed, expr_index(slope));
    Expr *is_due =
        expr_binary(OP_EQUAL, expr_binary(OP_REMAINDER, passed, expr_index(slope)), expr_index(0));
    Expr *counts = expr_variable(axis->counter);
    Expr *is_run =
        expr_and(expr_binary(OP_LESS_EQUAL, axis->lower, counts), expr_less(counts, axis->upper));
    is_run = expr_substitute(expr_substitute(is_run, placing->reader->values), placing->moved);
    sweep->body = stmt_block(list_of(
        stmt_replace(stmt_if(expr_and(is_due, is_run), sweep->body, NULL), axis->counter, own)));
    const Box *written = placing->grid->written;
    return stmt_for(counter, written->lower[index], written->upper[index], stmt_block(NULL));
}

// Takes out of `axes` the one that moves the subscript, and gives the loop over the subscript.
static Stmt *loop_over_subscript(Sweep *sweep, Placing *placing, List *axes, Expr *subscript)
{
    int index = list_count(sweep->loops);
    FOR_EACH (Axis, axis, axes) {
        if (!expr_mentions(subscript, axis->counter))
            continue;
        const Expr *slope = expr_slope(subscript, axis->counter);
        if (list_count(axes) == 1 && index == placing->step->rank - 1 && slope &&
            slope->kind == EXPR_INTEGER && slope->integer > 1 && slope->integer <= MOST_COLOURS) {
            g_ptr_array_remove(axes, axis);
            return loop_over_colour(sweep, placing, axis, subscript, slope->integer);
        }
        Expr *offset = expr_simplify(expr_subtract(subscript, expr_variable(axis->counter)));
        Variable *counter = variable_new(axis->counter->name, type_index);
        Expr *value = expr_subtract(expr_variable(counter), offset);
        g_hash_table_insert(placing->moved, axis->counter, value);
        sweep->body = stmt_replace(sweep->body, axis->counter, value);
        g_ptr_array_remove(axes, axis);
        return stmt_for(counter, expr_simplify(expr_add(axis->lower, offset)),
                        expr_simplify(expr_add(axis->upper, offset)), stmt_block(NULL));
    }
    placing->fixed[index] = subscript;
    placing->counters[index] = variable_new("edge", type_index);
    return stmt_for(placing->counters[index], subscript, expr_offset(subscript, 1),
                    stmt_block(NULL));
}

// The loops must form a box that is the same in every step.
static bool place_sweep(const Reader *reader, Sweep *sweep, const List *kernel_axes)
{
    Expr *store = first_store(reader->step, sweep->body);
    List *axes = list_copy(kernel_axes), *moving = declared_variables(sweep->body);
    list_add_all(moving, reader->declared);
    FOR_EACH (const Axis, axis, axes)
        list_add(moving, axis->counter);
    if (!store)
        return false;
    Placing placing = {.step = reader->step,
                       .reader = reader,
                       .grid = find_grid(reader->step, store->array),
                       .moved = table_new()};
    for (int axis = 0; axis < reader->step->rank; axis++) {
        Stmt *loop = loop_over_subscript(sweep, &placing, axes, store->operands[axis]);
        if (!loop_has_host_bounds(loop) || loop_bounds_mention(loop, moving))
            return false;
        list_add(sweep->loops, loop);
    }
    sweep->body = stmt_rewrite_exprs(sweep->body, place_access, &placing);
    return list_count(axes) == 0;
}

static bool add_use(const Reader *reader, Sweep *sweep, const Access *access, Grid *grid)
{
    GridUse use = {.grid = grid, .reads = access->reads, .writes = access->writes};
    for (int axis = 0; axis < reader->step->rank; axis++) {
        const Stmt *loop = list_at(sweep->loops, axis);
        int64_t limit = access->writes ? 0 : LONGEST_REACH;
        Span span;
        if (!subscript_distance(reader->scope.model, access, axis, (Pace){loop->loop.counter, 1, 1},
                                &span) ||
            span.lowest < -limit || span.highest > limit)
            return false;
        use.reach.before[axis] = MAX(-span.lowest, 0);
        use.reach.after[axis] = MAX(span.highest, 0);
    }
    list_add(sweep->uses, arena_copy(&use, sizeof use));
    return true;
}

static bool add_sweep(const Reader *reader, const List *axes, Stmt *body, Expr *condition)
{
    Sweep *sweep = ARENA_NEW(Sweep);
    *sweep = (Sweep){condition, list_new(), body, list_new()};
    if (list_count(reader->step->sweeps) == MOST_SWEEPS || !runs_on_any_values(body) ||
        !place_sweep(reader, sweep, axes))
        return false;
    FOR_EACH (const Access, access,
              model_accesses(reader->scope, band_around(sweep->loops, sweep->body))) {
        Grid *grid = find_grid(reader->step, access->object);
        if (grid && !add_use(reader, sweep, access, grid))
            return false;
    }
    sweep->body = stmt_rewrite_exprs(stmt_without_traps(sweep->body), within_extents,
                                     scalars_of(sweep->body));
    list_add(reader->step->sweeps, sweep);
    return true;
}

static bool is_local(const Kernel *kernel)
{
    if (kernel->shape == SHAPE_SERIAL)
        return !stmt_has_loops(kernel->body);
    return (kernel->shape == SHAPE_MAP || kernel->shape == SHAPE_STENCIL) &&
           list_count(kernel->scattered) == 0;
}

// One loop often sets two opposite borders, which are two sweeps.
static bool add_kernel(const Reader *reader, const Kernel *kernel, Expr *condition)
{
    Stmt *point = stmt_substitute(kernel_point(kernel), reader->values);
    if (add_sweep(reader, kernel->axes, point, condition))
        return true;
    FOR_EACH (Stmt, store, stmt_children(point))
        if (!stmt_target(store) || !add_sweep(reader, kernel->axes, store, condition))
            return false;
    return true;
}

static bool add_host_code(const Reader *reader, Stmt *code, Expr *condition);

// A short loop, as over the colours of a checkerboard, is unrolled.
static bool add_host_loop(const Reader *reader, const Loop *loop, Expr *condition)
{
    if (loop->lower->kind != EXPR_INTEGER || loop->upper->kind != EXPR_INTEGER ||
        loop->upper->integer > loop->lower->integer + MOST_COLOURS)
        return false;
    for (int64_t turn = loop->lower->integer; turn < loop->upper->integer; turn++) {
        g_hash_table_insert(reader->values, loop->counter, expr_index(turn));
        if (!add_host_code(reader, loop->body, condition))
            return false;
    }
    return true;
}

// What the host worked out for each step, the device now must, so it may call no maths library.
static bool add_host_code(const Reader *reader, Stmt *code, Expr *condition)
{
    if (stmt_is_empty(code))
        return true;
    if (code->kind == STMT_LAUNCH)
        return add_kernel(reader, code->kernel, condition);
    if (code->kind == STMT_IF) {
        Expr *test = expr_substitute(code->branch.condition, reader->values);
        return list_count(expr_find(test, EXPR_MATH)) == 0 &&
               add_host_code(reader, code->branch.then, expr_and(condition, test)) &&
               add_host_code(reader, code->branch.otherwise, expr_and(condition, expr_not(test)));
    }
    if (code->kind == STMT_FOR)
        return add_host_loop(reader, &code->loop, condition);
    if (code->kind != STMT_BLOCK)
        return false;
    FOR_EACH (Stmt, child, code->children) {
        bool is_value = child->kind == STMT_DECLARE && child->declare.value &&
                        list_count(expr_find(child->declare.value, EXPR_MATH)) == 0;
        if (is_value)
            g_hash_table_insert(reader->values, child->declare.variable,
                                expr_substitute(child->declare.value, reader->values));
        else if (!add_host_code(reader, child, condition))
            return false;
    }
    return true;
}

static bool always_stores(const Sweep *sweep, const Grid *grid)
{
    FOR_EACH (const Stmt, child, stmt_children(sweep->body))
        if (child->kind == STMT_ASSIGN && place_object(child->assign.target) == grid->array)
            return expr_is_integer(sweep->condition, 1);
    return false;
}

static const Sweep *find_filler(const TimeStep *step, const Grid *grid)
{
    const Sweep *first = NULL;
    FOR_EACH (const Sweep, sweep, step->sweeps)
        FOR_EACH (const GridUse, use, sweep->uses) {
            if (use->grid != grid)
                continue;
            first = first ? first : sweep;
            if (sweep == first ? use->reads : use->writes)
                return NULL;
        }
    return first && always_stores(first, grid) ? first : NULL;
}

TimeStep *time_step_of(Scope scope, Stmt *loop)
{
    TimeStep *step = ARENA_NEW(TimeStep);
    *step = (TimeStep){0, list_new(), list_new(), list_new()};
    Reader reader = {scope_enter_loop(scope, &loop->loop), step, declared_variables(loop),
                     table_new()};
    FOR_EACH (const Stmt, launch, stmt_find(loop, STMT_LAUNCH))
        if (!is_local(launch->kernel))
            return NULL;
    if (!find_grids(step, model_footprints(scope, model_accesses(scope, host_as_loops(loop)))) ||
        !add_host_code(&reader, loop->loop.body, expr_bool(true)))
        return NULL;
    FOR_EACH (Grid, grid, step->grids)
        grid->filler = find_filler(step, grid);
    return step;
}
