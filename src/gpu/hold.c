// Needs a kernel whose points work over small parts of arrays many times, as the panels of a
// factorisation and the tiles of a wavefront do; gives a variant that holds those parts in shared
// memory.
//
//     all threads load the panels; barrier; the work; barrier; all threads store the panels;
//
// A block runs one tile, or the kernel's only point, as a team. Of any other kernel it takes a
// warp's worth of points, its lines, and each line has a thread in every warp.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/interior.h"
#include "gpu/panel.h"
#include "gpu/partials.h"
#include "gpu/team.h"
#include "gpu/traffic.h"

enum {
    TILE_THREADS = 128,
    SHORTEST_USEFUL_ROW = 16,
};

typedef struct {
    Panels panels;
    Stmt *point;
    Routine *routine;
    Crew crew;
    Stmt *block, *work; // The routine up to where panels are loaded, and what runs on them
    List *lanes;        // The counters along which neighbouring threads run
    Expr *blocks;
} Holding;

static bool has_nested_loops(Stmt *point)
{
    FOR_EACH (const Stmt, loop, stmt_find(point, STMT_FOR))
        if (stmt_has_loops(loop->loop.body))
            return true;
    return false;
}

// Sums within a panel are too short to share, so one thread keeps each in a register.
static Stmt *sum_in_registers(Stmt *stmt, void *context)
{
    (void)context;
    const Partials *partials = partials_of(stmt);
    if (!partials || list_count(partials->targets) == 0)
        return stmt;
    Stmt *block = stmt_block(NULL), *loop = stmt_copy(partials->loop);
    loop->loop.is_reorderable = false;
    FOR_EACH (const Accumulator, accumulator, partials->accumulators)
        stmt_append(block, stmt_declare(accumulator->total, accumulator->identity));
    stmt_append(block, loop);
    stmt_splice(block, partials_apply_all(partials));
    return block;
}

static Stmt *unshared(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind == STMT_FOR)
        stmt->loop.is_reorderable = false;
    return stmt;
}

static void run_as_team(Holding *holding)
{
    const List *ranges = holding->panels.ranges;
    Lowering *lowering = holding->panels.lowering;
    holding->blocks = ranges_volume(lowering, ranges, "points");
    ranges_decode(holding->block, ranges, grid_value("block_x"));
    Expr *is_point = ranges_hold(ranges);
    if (!expr_is_integer(is_point, 1))
        holding->crew.is_needed = stmt_let(holding->block, "is_point", is_point);
    Team team =
        team_new(lowering, holding->crew.thread, holding->crew.threads, holding->routine->body);
    team.is_on_chip = true;
    team_run(&team, holding->work, holding->point, holding->crew.is_needed);
    FOR_EACH (const Stmt, loop, team.shared)
        list_add(holding->lanes, loop->loop.counter);
}

static bool has_barrier(Stmt *stmt)
{
    FOR_EACH (const Stmt, call, stmt_find(stmt, STMT_EVALUATE))
        if (stmt_is_barrier(call))
            return true;
    return false;
}

typedef struct {
    Expr *has_line;
    List *varying; // Variables that may differ between lines
    bool diverges; // Some line might miss a barrier
} Guard;

// Keeps threads without a line to the barriers.
static Stmt *guarded(Stmt *stmt, void *context)
{
    Guard *guard = context;
    if (stmt->kind == STMT_DECLARE || stmt->kind == STMT_DECLARE_ARRAY)
        return declaration_if(guard->has_line, stmt);
    if (!has_barrier(stmt))
        return stmt_if(guard->has_line, stmt, NULL);
    guard->diverges |= stmt->kind == STMT_IF || stmt->kind == STMT_WHILE;
    FOR_EACH (Expr, bound, stmt_own_exprs(stmt))
        guard->diverges |= has_loads(bound) || expr_mentions_any(bound, guard->varying);
    return stmt_map_parts(stmt, guarded, guard);
}

static void run_by_lines(Holding *holding)
{
    Lowering *lowering = holding->panels.lowering;
    const Range *line = list_last(holding->panels.ranges);
    int lines = holding->panels.lines;
    Stmt *block = holding->block, *shared = stmt_block(NULL);
    Crew *crew = &holding->crew;
    holding->blocks = host_value(lowering, "line_groups", expr_divide_up(line->extent, lines));
    crew->first_line = stmt_let(block, arena_printf("%s_origin", line->counter->name),
                                expr_add(line->start, expr_scale(grid_value("block_x"), lines)));
    Expr *own = expr_add(crew->first_line, widen(modulo(crew->thread, small(lines))));
    stmt_append(block, stmt_declare(line->counter, own));
    list_add(holding->lanes, line->counter);
    Expr *helper = stmt_let(block, "helper", divide(crew->thread, small(lines)));
    Expr *has_line =
        stmt_let(block, "has_line", expr_less(expr_variable(line->counter), line->end));
    Team team = team_new(lowering, helper, crew->threads / lines, holding->routine->body);
    team.is_on_chip = true;
    team_run(&team, shared, holding->point, expr_bool(true));
    Guard guard = {has_line, list_of(line->counter), false};
    FOR_EACH (const Stmt, declaration, stmt_find(shared, STMT_DECLARE))
        list_add(guard.varying, declaration->declare.variable);
    shared = guarded(shared, &guard);
    if (list_count(team.shared) > 0 && !guard.diverges)
        stmt_splice(holding->work, shared);
    else
        stmt_splice(when(holding->work, expr_and(has_line, equals(helper, small(0)))),
                    holding->point);
}

// Many lines that lie side by side do as well with a thread each, through the cache.
static Expr *is_worthwhile(const Holding *holding)
{
    if (holding->panels.lines == 1)
        return expr_bool(true);
    const Range *line = list_last(holding->panels.ranges);
    FOR_EACH (const Panel, panel, holding->panels.panels)
        if (is_strided(panel->whole->load, line->counter))
            return expr_bool(true);
    return expr_less(line->extent, expr_scale(device_value("processor_count"), BLOCK_THREADS));
}

static bool has_useful_panel(const Panels *panels)
{
    FOR_EACH (const Panel, panel, panels->panels)
        for (int dimension = 0; panel->written && dimension < panel->array->rank; dimension++)
            if (panel->whole->extent[dimension] >= SHORTEST_USEFUL_ROW)
                return true;
    return false;
}

static void add_variant(Holding *holding)
{
    const Panels *panels = &holding->panels;
    Lowering *lowering = panels->lowering;
    int threads = lowering->kernel->shape == SHAPE_GENERAL ? TILE_THREADS : BLOCK_THREADS;
    const char *name = arena_printf("panels%d", threads);
    Routine *routine = holding->routine = routine_new(
        lowering, name, "A block works on its panels of the arrays in shared memory.", threads);
    routine->rereads_thread = true;
    Stmt *block = holding->block;
    holding->crew = (Crew){declare_thread(block), threads, NULL, expr_bool(true)};
    (panels->lines > 1 ? run_by_lines : run_as_team)(holding);
    panels_fill(panels, holding->crew, holding->lanes, routine->body, block);
    if (!stmt_is_barrier(list_at(holding->work->children, 0)))
        add_barrier(block);
    stmt_splice(block, panels_use(panels, holding->work));
    add_barrier(block);
    panels_store(panels, holding->crew, block);
    stmt_splice(routine->body, block);
    routine->body = stmt_clone(routine->body);

    Variant *variant = variant_add(lowering, name, is_worthwhile(holding));
    variant_require(variant, panels->requirement);
    variant_require(variant, at_least(expr_index(GRID_X_LIMIT), holding->blocks));
    variant_add_step(lowering, variant, routine, holding->blocks, expr_index(1));
    const List *axes = lowering->kernel->axes;
    Expr *blocks =
        traffic_tile_count(axes, list_count(axes) ? list_last(axes) : NULL, panels->lines);
    variant_request(variant, expr_add(expr_scale(blocks, panels_bytes(panels)),
                                      traffic_of_points(axes, panels_use(panels, holding->point))));
    decide(lowering, "gpu-panels", "a block works on %d panel%s in shared memory",
           list_count(panels->panels), list_count(panels->panels) > 1 ? "s" : "");
}

bool hold_lower(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    bool by_lines = list_count(kernel->axes) > 0 && kernel->shape != SHAPE_GENERAL;
    if ((by_lines && list_count(kernel->axes) > 1) || list_count(kernel->sum_axes) > 0 ||
        list_count(kernel->scattered) > 0 || !has_nested_loops(kernel->body) ||
        sizes_set_shape(&lowering->sizes) || !may(lowering, "gpu-panels") ||
        !may(lowering, "gpu-stage") || !may(lowering, "gpu-cooperate"))
        return false;
    List *ranges = ranges_of(lowering, kernel->axes);
    const Range *line = by_lines ? list_last(ranges) : NULL;
    if (line && (line->lower || line->upper || line->is_irregular))
        return false;
    Stmt *point = stmt_rewrite(expose_subscripts(boxed_point(lowering)), sum_in_registers, NULL);
    Holding holding = {
        .panels = panels_find(lowering, point, ranges, line ? lowering->target->warp_width : 1),
        .point = stmt_rewrite(point, unshared, NULL),
        .block = stmt_block(NULL),
        .work = stmt_block(NULL),
        .lanes = list_new()};
    if (!has_useful_panel(&holding.panels))
        return false;
    add_variant(&holding);
    return true;
}
