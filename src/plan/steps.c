// Needs a finished GPU plan; gives it a second way through each time loop of stencils, which takes
// several steps in one pass over memory.
//
//     for (pass) for each tile {
//         load the tile and its halo; for (a few steps) run each sweep in the tile; store the tile;
//     }
//
// Neighbouring tiles still need the old values, so passes go to a spare array and back. A sweep
// never runs outside its own loops' bounds, so borders are exactly those of the source.
#include "plan/sweeps.h"

#include "ir/polynomial.h"

enum {
    LEAST_STEPS = 4,
    LEAST_EXTENT = 12,
    TILE_ALIGNMENT = 16,
};

typedef struct {
    Plan *plan;
    const char *name;
    Scope scope;
} Walk;

typedef struct {
    const TimeStep *step;
    TimeTile tile;
    Stmt *setup;                   // Host declarations
    Expr *origin[MAX_GRID_RANK];   // Of the tile with its halo
    GHashTable *tiles, *spares;    // By the grid's array
    GHashTable *touched, *written; // The same to its boxes, as host variables
    Expr *is_outward;              // Whether this pass goes to the spare arrays
} Passes;

static Expr *load_from_tile(Expr *expr, void *context)
{
    const Passes *passes = context;
    Array *tile = expr->kind == EXPR_LOAD ? g_hash_table_lookup(passes->tiles, expr->array) : NULL;
    if (!tile)
        return expr;
    Expr *subscripts[MAX_RANK];
    for (int axis = 0; axis < passes->step->rank; axis++)
        subscripts[axis] = expr_simplify(expr_subtract(expr->operands[axis], passes->origin[axis]));
    return expr_load(tile, subscripts);
}

// The loops around this body, cut to the tile less a margin.
static Stmt *over_tile(const Passes *passes, const List *loops, const Margin *margin, Stmt *body)
{
    List *cut = list_new();
    for (int axis = 0; axis < passes->step->rank; axis++)
        list_add(cut,
                 loop_within_tile(list_at(loops, axis), passes->origin[axis], margin->before[axis],
                                  passes->tile.size[axis] - margin->after[axis]));
    return stmt_clone(band_around(cut, body));
}

static const char *axis_name(const Passes *passes, int axis)
{
    static const char *const NAMES[] = {"column", "row", "plane"};
    return NAMES[passes->step->rank - 1 - axis];
}

static List *loops_over(const Passes *passes, const Box *box)
{
    List *loops = list_new();
    for (int axis = 0; axis < passes->step->rank; axis++)
        list_add(loops, stmt_for(variable_new(axis_name(passes, axis), type_index),
                                 box->lower[axis], box->upper[axis], NULL));
    return loops;
}

static Expr *fills_tile(const Passes *passes, const Sweep *sweep)
{
    Expr *fills = expr_bool(true);
    for (int axis = 0; axis < list_count(sweep->loops); axis++) {
        const Loop *loop = band_loop(sweep->loops, axis);
        Expr *end = expr_offset(passes->origin[axis], passes->tile.size[axis]);
        fills = expr_and(fills, expr_binary(OP_LESS_EQUAL, loop->lower, passes->origin[axis]));
        fills = expr_and(fills, expr_binary(OP_LESS_EQUAL, end, loop->upper));
    }
    return fills;
}

static Stmt *load_tile(const Passes *passes, const Grid *grid, Array *source)
{
    const List *loops = loops_over(passes, g_hash_table_lookup(passes->touched, grid->array));
    Expr *cell = load_from_tile(band_element(loops, grid->array), (void *)passes);
    return over_tile(passes, loops, &(Margin){0}, stmt_assign(cell, band_element(loops, source)));
}

static Stmt *store_tile(const Passes *passes, const Grid *grid, Array *target)
{
    GHashTable *boxes = target == grid->array ? passes->written : passes->touched;
    const List *loops = loops_over(passes, g_hash_table_lookup(boxes, grid->array));
    Expr *cell = load_from_tile(band_element(loops, grid->array), (void *)passes);
    return over_tile(passes, loops, &passes->tile.halo,
                     stmt_assign(band_element(loops, target), cell));
}

static void add_stages(const Passes *passes, Stmt *point, const Loop *time, Expr *first, Expr *last)
{
    Stmt *stores = stmt_block(NULL), *sweeps = stmt_block(NULL);
    FOR_EACH (const Grid, grid, passes->step->grids) {
        Array *own = grid->array, *spare = g_hash_table_lookup(passes->spares, own);
        if (!spare) {
            stmt_append(point, stmt_if(fills_tile(passes, grid->filler), stmt_block(NULL),
                                       load_tile(passes, grid, own)));
            continue;
        }
        stmt_append(point, stmt_if(passes->is_outward, load_tile(passes, grid, own),
                                   load_tile(passes, grid, spare)));
        stmt_append(stores, stmt_if(passes->is_outward, store_tile(passes, grid, spare),
                                    store_tile(passes, grid, own)));
    }
    FOR_EACH (const Sweep, sweep, passes->step->sweeps) {
        Margin reach = sweep_reach(sweep);
        Stmt *body = stmt_rewrite_exprs(sweep->body, load_from_tile, (void *)passes);
        stmt_append(sweeps,
                    stmt_if(sweep->condition, over_tile(passes, sweep->loops, &reach, body), NULL));
    }
    Stmt *steps = stmt_for(time->counter, first, last, sweeps);
    steps->loop.most_trips = passes->tile.steps;
    stmt_append(point, stmt_clone(steps));
    stmt_splice(point, stores);
}

// The box as host variables; it is empty if it is not touched.
static Box *name_box(const Passes *passes, const Box *box, const char *name)
{
    Box *named = ARENA_NEW(Box);
    named->is_touched = box->is_touched;
    for (int axis = 0; axis < passes->step->rank; axis++) {
        named->lower[axis] =
            stmt_let(passes->setup, arena_printf("%s_%s_begin", name, axis_name(passes, axis)),
                     expr_select(box->is_touched, box->lower[axis], expr_index(0)));
        named->upper[axis] =
            stmt_let(passes->setup, arena_printf("%s_%s_end", name, axis_name(passes, axis)),
                     expr_select(box->is_touched, box->upper[axis], expr_index(0)));
    }
    return named;
}

static void add_footprint(List *footprints, Array *array, Box *read, Box *written)
{
    Footprint footprint = {array, read, written, .fills_written = expr_bool(false)};
    list_add(footprints, arena_copy(&footprint, sizeof footprint));
}

static Box *box_where(const Box *box, Expr *condition)
{
    Box *copy = arena_copy(box, sizeof *box);
    copy->is_touched = expr_and(condition, box->is_touched);
    return copy;
}

// Declares a grid's tile, and gives it a spare array if passes hand it on.
static void add_grid(Passes *passes, const Grid *grid, Kernel *kernel)
{
    Array *array = grid->array;
    Array *tile = array_new_local(arena_printf("%s_tile", array->name), array->element,
                                  STORAGE_PRIVATE, array->rank, passes->tile.size);
    tile->alignment = TILE_ALIGNMENT;
    stmt_append(kernel->body, stmt_declare_array(tile));
    g_hash_table_insert(passes->tiles, array, tile);
    g_hash_table_insert(passes->touched, array, name_box(passes, grid->touched, array->name));
    add_footprint(kernel->footprints, array, grid->touched, grid->filler ? NULL : grid->written);
    if (grid->filler)
        return;
    g_hash_table_insert(passes->written, array,
                        name_box(passes, grid->written, arena_printf("%s_written", array->name)));
    Array *spare =
        array_new_temporary(arena_printf("%s_spare", array->name), array->element, array->rank);
    g_hash_table_insert(passes->spares, array, spare);
    add_footprint(kernel->footprints, spare, box_where(grid->touched, expr_not(passes->is_outward)),
                  box_where(grid->touched, passes->is_outward));
}

// Tiles cover every grid that is handed on. Gives whether that space is broad enough for them.
static Expr *add_axes(Passes *passes, Kernel *kernel)
{
    const TimeTile *tile = &passes->tile;
    Box *space = NULL;
    FOR_EACH (const Grid, grid, passes->step->grids)
        if (!grid->filler)
            space = box_union(space, grid->touched, passes->step->rank);
    g_assert(space != NULL);
    space = name_box(passes, space, "space");
    Expr *is_broad = expr_bool(true);
    const Sweep *sweep = list_last(passes->step->sweeps);
    for (int axis = 0; axis < passes->step->rank; axis++) {
        const char *name = band_loop(sweep->loops, axis)->counter->name;
        int64_t own = tile->size[axis] - tile->halo.before[axis] - tile->halo.after[axis];
        Expr *extent = expr_subtract(space->upper[axis], space->lower[axis]);
        Variable *counter = variable_new(arena_printf("%s_tile", name), type_index);
        list_add(kernel->axes, axis_new(counter, expr_index(0), expr_divide_up(extent, own)));
        Expr *start = expr_offset(space->lower[axis], -tile->halo.before[axis]);
        passes->origin[axis] = stmt_let(kernel->body, arena_printf("%s_origin", name),
                                        expr_add(expr_scale(expr_variable(counter), own), start));
        is_broad = expr_and(is_broad, expr_less(expr_index(LEAST_EXTENT - 1), extent));
    }
    return is_broad;
}

static Kernel *kernel_for(const Walk *walk, Stmt *loop, const TimeStep *step)
{
    Kernel *kernel = kernel_new(loop, SHAPE_PIPELINE);
    kernel->name = arena_printf("%s_kernel%d", walk->name, list_count(walk->plan->kernels));
    kernel->optimisation = "gpu-time-tile";
    kernel->footprints = list_copy(step->inputs);
    list_add(walk->plan->kernels, kernel);
    return kernel;
}

// A spare array is as large as what the whole plan touches of its grid.
static void add_spares(Plan *plan, const Passes *passes, Expr *has_room)
{
    FOR_EACH (const Footprint, whole, list_copy(plan->footprints)) {
        Array *spare = g_hash_table_lookup(passes->spares, whole->array);
        if (!spare)
            continue;
        Box *box = box_where(box_union(whole->read, whole->written, spare->rank), has_room);
        add_footprint(plan->footprints, spare, box, box);
    }
}

static void clip_box(Box *box, const Box *limit, int rank)
{
    for (int axis = 0; axis < rank; axis++) {
        box->lower[axis] = expr_simplify(expr_maximum(box->lower[axis], limit->lower[axis]));
        box->upper[axis] = expr_simplify(expr_minimum(box->upper[axis], limit->upper[axis]));
    }
}

// Tiles copy whole boxes, and a device holds no more than the plan's.
static bool clip_to_plan(const Plan *plan, const TimeStep *step)
{
    int clipped = 0;
    FOR_EACH (const Footprint, whole, plan->footprints)
        FOR_EACH (const Grid, grid, step->grids) {
            if (grid->array != whole->array || whole->is_unbounded || !whole->written)
                continue;
            clip_box(grid->touched, box_union(whole->read, whole->written, step->rank), step->rank);
            clip_box(grid->written, whole->written, step->rank);
            clipped++;
        }
    return clipped == list_count(step->grids);
}

// A grid with a filler is not handed on, so the last step must then be a plain one.
static bool needs_plain_end(const TimeStep *step)
{
    FOR_EACH (const Grid, grid, step->grids)
        if (grid->filler)
            return true;
    return false;
}

static Stmt *join_steps(const Walk *walk, Stmt *loop, Passes *passes)
{
    Plan *plan = walk->plan;
    const Loop *time = &loop->loop;
    Stmt *host = passes->setup, *pass = stmt_block(NULL);
    Expr *steps = stmt_let(
        host, "joined_steps",
        expr_offset(expr_subtract(time->upper, time->lower), -(int)needs_plain_end(passes->step)));
    Expr *count = stmt_let(host, "passes",
                           expr_scale(expr_divide_up(steps, 2 * (int64_t)passes->tile.steps), 2));
    Expr *number = expr_variable(variable_new("pass", type_index)), *ends[2];
    for (int end = 0; end < 2; end++) {
        Expr *done = expr_binary(OP_DIVIDE, expr_multiply(steps, expr_offset(number, end)), count);
        ends[end] = stmt_let(pass, end ? "step_end" : "step_begin", expr_add(time->lower, done));
    }
    Expr *parity = expr_binary(OP_REMAINDER, number, expr_index(2));
    passes->is_outward = stmt_let(pass, "is_outward", expr_binary(OP_EQUAL, parity, expr_index(0)));

    Kernel *kernel = kernel_for(walk, loop, passes->step);
    Expr *is_broad = add_axes(passes, kernel);
    FOR_EACH (const Grid, grid, passes->step->grids)
        add_grid(passes, grid, kernel);
    add_stages(passes, kernel->body, time, ends[0], ends[1]);
    kernel_note(kernel, "gpu-time-tile", kernel->location,
                arena_printf("one device takes up to %d steps in each pass over memory",
                             passes->tile.steps));
    stmt_append(pass, launch_of(kernel));

    plan->tile_room = plan->tile_room ? plan->tile_room : variable_new("tile_room", type_index);
    Expr *has_room = expr_less(expr_index(passes->tile.bytes - 1), expr_variable(plan->tile_room));
    add_spares(plan, passes, has_room);
    Expr *is_long = expr_less(expr_index(LEAST_STEPS - 1), steps);
    Expr *joins = stmt_let(host, "joins_steps", expr_and(has_room, expr_and(is_long, is_broad)));
    stmt_append(host, stmt_if(joins, stmt_for(number->variable, expr_index(0), count, pass), NULL));
    Stmt *rest = stmt_copy(loop);
    rest->loop.lower = expr_select(joins, expr_add(time->lower, steps), time->lower);
    stmt_append(host, rest);
    return host;
}

static Stmt *visit_host(Stmt *stmt, void *context)
{
    Walk inside = *(const Walk *)context;
    if (stmt->kind != STMT_FOR)
        return stmt_map_parts(stmt, visit_host, &inside);
    const TimeStep *step = time_step_of(inside.scope, stmt);
    TimeTile tile =
        step && clip_to_plan(inside.plan, step) ? time_tile_choose(step) : (TimeTile){0};
    if (tile.steps > 0 && !model_is_over_budget(inside.scope.model))
        return join_steps(&inside, stmt,
                          &(Passes){step, tile, stmt_block(NULL), .tiles = table_new(),
                                    .spares = table_new(), .touched = table_new(),
                                    .written = table_new()});
    inside.scope = scope_enter_loop(inside.scope, &stmt->loop);
    return stmt_map_parts(stmt, visit_host, &inside);
}

void plan_join_steps(Scope scope, Program *program)
{
    Plan *plan = program->gpu;
    plan->host = visit_host(plan->host, &(Walk){plan, program->name, scope});
    if (!plan->tile_room)
        return;
    Stmt *prologue = stmt_block(list_copy(stmt_children(program->region->prologue)));
    stmt_append(prologue, stmt_declare(plan->tile_room, expr_index(0)));
    program->region->prologue = prologue;
}
