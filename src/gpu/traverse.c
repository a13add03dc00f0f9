// Needs ranges and the body of one point; gives the loops in which a thread runs its share.
//
//     for (row = this thread's first; row < rows; row += all groups' rows)
//         for (origin = this group's first; origin < end; origin += all groups' segments)
//             if (aligned and inside) vectors; else if (inside) points; else guarded points;
#include "gpu/traverse.h"

// A row this short gains nothing from vectors.
enum {
    MIN_VECTOR_ROW = 16
};

static int lanes_of(const Traversal *traversal)
{
    return traversal->vectors ? traversal->vectors->lanes : 1;
}

static int points_per_thread(const Traversal *traversal)
{
    return lanes_of(traversal) * traversal->groups;
}

int traversal_step_points(const Traversal *traversal)
{
    return traversal->threads * points_per_thread(traversal);
}

static bool is_short(const Range *range)
{
    int64_t extent;
    return range->is_irregular ||
           (expr_constant_difference(range->axis->hull_upper, range->axis->hull_lower, &extent) &&
            extent < MIN_VECTOR_ROW);
}

// As narrow as a short row, one warp for longer ones, and wider only when rows are few. This
// leaves the fewest threads idle at the borders.
static void fit_width(Lowering *lowering, Traversal *traversal, Expr *length, Expr *rows)
{
    int most = log2_of(traversal->threads);
    Expr *needed = host_value(lowering, "threads_per_row",
                              expr_divide_up(length, points_per_thread(traversal)));
    Expr *usual = small(MIN(log2_of(lowering->target->warp_width), most));
    Expr *for_few_rows = expr_subtract(small(most), ceiling_log2(rows, most));
    Expr *power = expr_minimum(ceiling_log2(needed, most), expr_maximum(usual, for_few_rows));
    traversal->width_log2 = host_value(lowering, "width_log2", power);
    traversal->width = host_value(lowering, "block_width",
                                  expr_binary(OP_SHIFT_LEFT, small(1), traversal->width_log2));
}

static Expr *height_of(const Traversal *traversal)
{
    Expr *threads = small(traversal->threads);
    return traversal->width_log2 ? expr_binary(OP_SHIFT_RIGHT, threads, traversal->width_log2)
                                 : divide(threads, traversal->width);
}

Traversal *traversal_plan(Lowering *lowering, const List *ranges, Stmt *body, GroupShape shape)
{
    Traversal *traversal = ARENA_NEW(Traversal);
    Range *last = list_last(ranges);
    *traversal = (Traversal){.outer = ranges_between(ranges, 0, list_count(ranges) - 1),
                             .last = last,
                             .body = body,
                             .threads = shape.threads,
                             .groups = shape.groups};
    if (!shape.stays_scalar && !is_short(last))
        traversal->vectors = vectors_find(lowering, body, last->counter);
    traversal->alignment = stmt_has_loops(body) || is_short(last) ? 1 : SECTOR_ELEMENTS;

    Expr *length = last->extent;
    if (!last->is_irregular && traversal->alignment > 1)
        length = expr_add(
            length, expr_binary(OP_BIT_AND, last->start, expr_index(traversal->alignment - 1)));
    Expr *rows = ranges_volume(lowering, traversal->outer, "rows");
    if (list_count(traversal->outer) == 0)
        traversal->width = small(shape.threads);
    else if (shape.width > 0)
        traversal->width = small(shape.width);
    else
        fit_width(lowering, traversal, length, rows);
    Expr *span = widen(expr_scale(traversal->width, points_per_thread(traversal)));
    traversal->segments = host_value(lowering, "segments", divide_up(length, span));
    traversal->row_steps =
        host_value(lowering, "row_steps", divide_up(rows, widen(height_of(traversal))));
    return traversal;
}

GroupCounts traversal_fit(Lowering *lowering, const Traversal *traversal, Expr *limit)
{
    Expr *one = expr_index(1);
    limit = host_value(lowering, "most_groups", expr_maximum(limit, one));
    Expr *along = host_value(lowering, "groups_along",
                             expr_maximum(expr_minimum(traversal->segments, limit), one));
    if (list_count(traversal->outer) == 0)
        return (GroupCounts){along, one};
    Expr *most = expr_minimum(divide(limit, along), expr_index(GPU_GRID_Y_LIMIT));
    Expr *across = expr_maximum(expr_minimum(traversal->row_steps, most), one);
    return (GroupCounts){along, host_value(lowering, "groups_across", across)};
}

Share blocks_along_x(void)
{
    return (Share){grid_value("block_x"), grid_value("blocks_x")};
}

Share blocks_along_y(void)
{
    return (Share){grid_value("block_y"), grid_value("blocks_y")};
}

// The bounds of the row that a thread is in, and its place in the segment.
typedef struct {
    Expr *lower, *upper, *origin, *column;
} Segment;

// Runs the points at origin + first, and `step` apart, that lie in the row.
static Stmt *run_guarded(const Traversal *traversal, Segment segment, Expr *first, Expr *step)
{
    Stmt *block = stmt_block(NULL);
    int count = points_per_thread(traversal);
    Repeat each =
        repeat(block, "item", count,
               traversal->vectors || stmt_has_loops(traversal->body) ? "unroll 1" : "unroll 4");
    Expr *counter = expr_variable(traversal->last->counter);
    Expr *is_inside = traversal->alignment > 1 ? within(counter, segment.lower, segment.upper)
                                               : expr_less(counter, segment.upper);
    Expr *offset = expr_add(first, expr_multiply(each.counter, step));
    stmt_splice(each.body,
                at_counter(traversal->last->counter, expr_add(segment.origin, widen(offset)),
                           stmt_if(is_inside, traversal->body, NULL)));
    return block;
}

static Expr *covers(Segment segment, Expr *first, Expr *count)
{
    return expr_and(at_least(first, segment.lower),
                    at_least(segment.upper, expr_add(first, widen(count))));
}

// With one vector for each thread, only the threads at the ends of an aligned row go point by
// point. Otherwise the segment goes one way or another as a whole.
static void run_segment(Stmt *block, const Traversal *traversal, Segment segment)
{
    const Vectors *vectors = traversal->vectors;
    Expr *start = segment.column, *step = traversal->width;
    if (!vectors) {
        stmt_splice(block, run_guarded(traversal, segment, start, step));
        return;
    }
    int count = points_per_thread(traversal);
    Expr *aligned = stmt_let(block, "is_aligned", vectors_are_aligned(vectors, segment.origin));
    Expr *offset = expr_scale(segment.column, vectors->lanes);
    Expr *first = stmt_let(block, arena_printf("%s_first", traversal->last->counter->name),
                           expr_add(segment.origin, widen(offset)));
    Stmt *by_vectors =
        vectors_run(vectors, first, traversal->groups, expr_scale(step, vectors->lanes));
    Vectors scalars = *vectors;
    scalars.lanes = 1;
    Stmt *by_scalars = vectors_run(&scalars, expr_add(segment.origin, widen(start)), count, step);
    Expr *is_whole = covers(segment, segment.origin, expr_scale(step, count));
    Expr *is_inside = is_whole;
    if (traversal->groups == 1) {
        is_inside = covers(segment, first, small(vectors->lanes));
        start = expr_select(aligned, offset, start);
        step = expr_select(aligned, small(1), step);
    }
    stmt_append(block,
                stmt_comment("By vectors if aligned; else by elements, tested at the row's ends."));
    Stmt *unaligned = stmt_if(is_whole, by_scalars, run_guarded(traversal, segment, start, step));
    stmt_append(block, stmt_if(expr_and(aligned, is_inside), by_vectors, unaligned));
}

static void run_row(Stmt *block, const Traversal *traversal, Expr *column, Share share)
{
    const char *name = traversal->last->counter->name;
    Segment segment = {.column = column};
    segment.lower = named(block, arena_printf("%s_lower", name), range_lower(traversal->last));
    segment.upper = named(block, arena_printf("%s_upper", name), range_upper(traversal->last));
    Expr *span = widen(expr_scale(traversal->width, points_per_thread(traversal)));
    Expr *first =
        expr_add(round_down(segment.lower, traversal->alignment), expr_multiply(share.index, span));
    Repeat origin = loop_between(block, arena_printf("%s_origin", name), first, segment.upper,
                                 expr_multiply(share.count, span));
    segment.origin = origin.counter;
    run_segment(origin.body, traversal, segment);
}

// A range whose bounds are the same for all rows is cut to them, which data may have decided.
static List *cut_to_bounds(Stmt *block, const List *ranges)
{
    List *cut = ranges_between(ranges, 0, list_count(ranges)), *counters = range_counters(ranges);
    FOR_EACH (Range, range, cut) {
        if ((!range->lower && !range->upper) || expr_mentions_any(range->lower, counters) ||
            expr_mentions_any(range->upper, counters))
            continue;
        const char *name = range->counter->name;
        Expr *upper = range_upper(range);
        range->start = named(block, arena_printf("%s_lower", name), range_lower(range));
        range->extent = stmt_let(block, arena_printf("%s_length", name),
                                 expr_maximum(expr_subtract(upper, range->start), expr_index(0)));
        range->lower = range->upper = NULL;
    }
    return cut;
}

Stmt *traversal_run(const Traversal *traversal, Expr *thread, Share segments, Share rows)
{
    Stmt *block = stmt_block(NULL);
    if (list_count(traversal->outer) == 0) {
        run_row(block, traversal, thread, segments);
        return block;
    }
    Expr *width = traversal->width, *power = traversal->width_log2;
    Expr *column = stmt_let(block, "column",
                            power ? expr_binary(OP_BIT_AND, thread, expr_offset(width, -1))
                                  : modulo(thread, width));
    Expr *own_row = power ? expr_binary(OP_SHIFT_RIGHT, thread, power) : divide(thread, width);
    Expr *height = widen(named(block, "block_height", height_of(traversal)));
    List *outer = cut_to_bounds(block, traversal->outer);
    Expr *count = expr_index(1);
    FOR_EACH (const Range, range, outer)
        count = expr_multiply(count, range->extent);
    Repeat row =
        loop_between(block, "row", expr_add(expr_multiply(rows.index, height), widen(own_row)),
                     count, expr_multiply(rows.count, height));
    ranges_decode(row.body, outer, row.counter);
    run_row(when(row.body, ranges_hold(outer)), traversal, column, segments);
    return stmt_clone(block);
}
