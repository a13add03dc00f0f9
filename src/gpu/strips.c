// Needs a tile whose windows are filled; gives the code that runs its points.
//
//     if (the tile is whole and far from borders) each thread's points, unrolled and untested;
//     else each thread's points, one by one, as the source has them;
//
// A thread's points are neighbours along the tile's first side, so the device's compiler keeps
// the values that they share in registers.
#include "gpu/strips.h"

#include "gpu/clamps.h"

enum {
    MAX_UNROLLED_SIZE = 6000,
    MAX_UNROLLED_BORDER_SIZE = 2000,
    MAX_BORDER_POINTS_SIZE = 200, // Enough for a copy to have several loads in flight
};

int strip_size(const Strip *strip)
{
    return strip->size > 0 ? strip->size : strip->threads * strip->points;
}

int layout_threads(const Layout *layout)
{
    int threads = 1;
    for (int index = 0; index < layout->count; index++)
        threads *= layout->strips[index].threads;
    return threads;
}

List *layout_sides(const Layout *layout, Expr *const *origins)
{
    List *sides = list_new();
    for (int index = 0; index < layout->count; index++) {
        const Strip *strip = &layout->strips[index];
        list_add(sides, side_new(strip->range->counter, origins ? origins[index] : NULL,
                                 strip_size(strip)));
    }
    return sides;
}

// Its size once its loops are unrolled, which some cannot be.
static int expanded_size(Stmt *stmt)
{
    if (!stmt_has_loops(stmt))
        return MIN(code_size(stmt), INT16_MAX);
    int64_t size = 0, copies = stmt->kind == STMT_WHILE ? INT16_MAX : 1;
    if (stmt->kind == STMT_FOR)
        copies = stmt->loop.upper->kind == EXPR_INTEGER && expr_is_integer(stmt->loop.lower, 0)
                     ? CLAMP(stmt->loop.upper->integer, 1, INT16_MAX)
                     : INT16_MAX;
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        size += expanded_size(part);
    return (int)MIN(size * copies, INT16_MAX);
}

bool strips_unroll_interior(Stmt *body)
{
    return expanded_size(body) <= MAX_UNROLLED_SIZE;
}

static Stmt *unroll_loop(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind == STMT_FOR)
        stmt->loop.pragma = "unroll";
    return stmt;
}

// A point of the tile.
typedef struct {
    const StripWork *work;
    Expr *const *offsets;
} Point;

// The subscript of a shared array as an int: by the point's offset, if it only adds a constant.
static Expr *subscript_in_tile(const Point *point, Expr *subscript)
{
    const StripWork *work = point->work;
    for (int index = 0; index < work->layout->count && subscript->type == type_index; index++) {
        const Side *side = list_at(work->window_sides, index);
        Expr *offset = expr_subtract(expr_variable(side->counter), work->origins[index]);
        int64_t shift;
        if (expr_constant_difference(subscript, offset, &shift))
            return expr_offset(point->offsets[index], shift);
    }
    return narrow(subscript);
}

static Expr *narrow_subscripts(Expr *expr, void *point)
{
    if (expr->kind != EXPR_LOAD || expr->array->storage != STORAGE_SHARED)
        return expr;
    Expr *subscripts[MAX_RANK];
    for (int dimension = 0; dimension < expr->count; dimension++)
        subscripts[dimension] = subscript_in_tile(point, expr->operands[dimension]);
    return expr_with_operands(expr, subscripts);
}

static Stmt *over_windows(const StripWork *work, Stmt *body, Expr *const *offsets)
{
    Expr *shifted_offsets[MAX_SIDES];
    g_assert(work->layout->count <= MAX_SIDES);
    for (int index = 0; index < work->layout->count; index++) {
        const Side *side = list_at(work->window_sides, index);
        body = stmt_replace(body, work->layout->strips[index].range->counter,
                            expr_variable(side->counter));
        shifted_offsets[index] = expr_offset(offsets[index], work->shifts[index]);
    }
    body = windows_read(work->windows, body, work->window_sides, shifted_offsets);
    return stmt_rewrite_exprs(body, narrow_subscripts, &(Point){work, offsets});
}

// Adds the loop over a thread's points along one side, and gives their offset in the tile. Only the
// points that can lie past the side's end are tested.
static Repeat each_point(Stmt *block, const Strip *strip, Expr *position, bool is_last, int copies)
{
    Repeat each =
        repeat(block, arena_printf("%s_point", strip->range->counter->name), strip->points,
               copies >= strip->points ? "unroll" : arena_printf("unroll %d", copies));
    Expr *offset = is_last ? expr_add(position, expr_scale(each.counter, strip->threads))
                           : expr_add(expr_scale(position, strip->points), each.counter);
    int excess = strip->threads * strip->points - strip_size(strip);
    if (excess == 0)
        return (Repeat){offset, each.body};
    Expr *is_early = expr_less(each.counter, small(strip->points - (is_last ? 1 : excess)));
    return (Repeat){
        offset, when(each.body, expr_or(is_early, expr_less(offset, small(strip_size(strip)))))};
}

static Stmt *run_points(const StripWork *work, Expr *const *positions, bool is_interior)
{
    const Layout *layout = work->layout;
    Stmt *block = stmt_block(NULL), *inner = block;
    stmt_append(block,
                stmt_comment(is_interior ? "The tile is whole and far from any border."
                                         : "The tile meets a border, so each point is tested."));
    Stmt *body = is_interior ? work->interior.body : work->body;
    int size = MAX(expanded_size(body), 1);
    bool unrolls = size <= (is_interior ? MAX_UNROLLED_SIZE : MAX_UNROLLED_BORDER_SIZE);
    if (unrolls)
        body = stmt_rewrite(body, unroll_loop, NULL);
    Mask mask =
        mask_new(block, is_interior ? NULL : work->bounds, layout_sides(layout, work->origins));
    Expr *offsets[MAX_SIDES] = {0};
    for (int index = 0; index < layout->count; index++) {
        const Strip *strip = &layout->strips[index];
        int copies = CLAMP((is_interior ? MAX_UNROLLED_SIZE : MAX_BORDER_POINTS_SIZE) / size, 1,
                           strip->points);
        while (strip->points % copies != 0 && !is_interior)
            copies--;
        size *= copies;
        Repeat each =
            each_point(inner, strip, positions[index], index == layout->count - 1, copies);
        inner = each.body;
        offsets[index] = each.counter;
    }
    Expr *places[MAX_SIDES] = {0};
    for (int index = 0; index < layout->count; index++) {
        const char *name = layout->strips[index].range->counter->name;
        places[index] = named(inner, arena_printf("%s_in_tile", name), offsets[index]);
    }
    inner = when(inner, mask_holds(&mask, places));
    for (int index = 0; index < layout->count; index++) {
        const Side *side = list_at(work->window_sides, index);
        Expr *value = expr_add(work->origins[index], widen_terms(offsets[index]));
        stmt_append(inner, stmt_declare(side->counter, value));
    }
    stmt_splice(inner, with_clamps_named(over_windows(work, body, places)));
    return stmt_clone(block);
}

Stmt *strips_run(const StripWork *work, Expr *thread)
{
    const Layout *layout = work->layout;
    Stmt *block = stmt_block(NULL);
    Expr *positions[MAX_SIDES] = {0};
    for (int index = layout->count - 1; index >= 0; index--) {
        const Strip *strip = &layout->strips[index];
        Expr *threads = small(strip->threads);
        positions[index] =
            strip->threads == 1
                ? small(0)
                : stmt_let(block, arena_printf("%s_thread", strip->range->counter->name),
                           index > 0 ? modulo(thread, threads) : thread);
        thread = divide(thread, threads);
    }
    List *conditions = list_copy(work->bounds);
    list_add_all(conditions, work->interior.assumptions);
    Expr *is_interior =
        constraints_hold_throughout(conditions, layout_sides(layout, work->origins));
    stmt_append(block, stmt_if(is_interior, run_points(work, positions, true),
                               run_points(work, positions, false)));
    return block;
}

Stmt *strips_global_part(const StripWork *work)
{
    return over_windows(work, work->interior.body, (Expr *[]){small(0), small(0), small(0)});
}
