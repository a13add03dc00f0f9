// Needs a contraction and its tiling; gives the routine in which a block computes one tile.
//
//     for each slab of the sum {
//         fetch the next slab; multiply this one from shared memory; commit the next; barrier;
//     }
//     for each few rows of the tile { sums to shared memory; barrier; before and after; barrier; }
//
// A slab that crosses a bound of the sum leaves terms out, and never adds zeros in their place.
#include "gpu/contract.h"

enum {
    ROWS_PER_GROUP = 8, // Blocks run down this many tiles before they move to the next column
    MIN_DEPTH_PER_PART = 128,
    MAX_PARTS = 256,
    UNROLLED_TERM_SIZE = 8,
};

int tiling_threads(const Tiling *tiling)
{
    return tiling_threads_along(tiling, ROWS) * tiling_threads_along(tiling, COLUMNS);
}

// The padding spreads the elements of one column over the banks.
int tiling_pitch(const Tiling *tiling, int side, const Type *element)
{
    int vector = VECTOR_BYTES / (int)element->size;
    return (tiling->tile[side] + vector - 1) / vector * vector +
           vector * (tiling->uses_mma ? 2 : 1);
}

int tiling_threads_along(const Tiling *tiling, int side)
{
    return tiling->tile[side] / tiling->per_thread[side];
}

List *tile_sides(const TileBuilder *builder, Expr *depth_origin)
{
    List *sides = list_new();
    for (int axis = ROWS; axis <= DEPTH; axis++) {
        Expr *origin = axis == DEPTH ? depth_origin : builder->origin[axis];
        if (origin)
            list_add(sides, side_new(builder->product->ranges[axis]->counter, origin,
                                     builder->tiling->tile[axis]));
    }
    return sides;
}

Expr *tile_place(const TileBuilder *builder, int side, Expr *position, Expr *index)
{
    const Tiling *tiling = builder->tiling;
    int lanes = tiling->lanes[side], run = tiling->run[side];
    Expr *place = expr_scale(position, run);
    if (lanes < tiling_threads_along(tiling, side))
        place =
            expr_add(expr_scale(divide(position, small(lanes)), lanes * tiling->per_thread[side]),
                     expr_scale(modulo(position, small(lanes)), run));
    return expr_add(expr_add(place, expr_scale(divide(index, small(run)), lanes * run)),
                    modulo(index, small(run)));
}

static void place_thread(TileBuilder *builder, Stmt *block)
{
    const Tiling *tiling = builder->tiling;
    Expr *width = small(tiling->lanes[ROWS] * tiling->lanes[COLUMNS]);
    Expr *lanes_across = small(tiling->lanes[COLUMNS]);
    Expr *warps_across = small(tiling_threads_along(tiling, COLUMNS) / tiling->lanes[COLUMNS]);
    builder->thread = declare_thread(block);
    Expr *warp = stmt_let(block, "warp", divide(builder->thread, width));
    Expr *lane = stmt_let(block, "warp_lane", modulo(builder->thread, width));
    builder->position[ROWS] =
        stmt_let(block, "thread_row",
                 expr_add(expr_scale(divide(warp, warps_across), tiling->lanes[ROWS]),
                          divide(lane, lanes_across)));
    builder->position[COLUMNS] =
        stmt_let(block, "thread_column",
                 expr_add(expr_scale(modulo(warp, warps_across), tiling->lanes[COLUMNS]),
                          modulo(lane, lanes_across)));
    for (int side = ROWS; side <= COLUMNS; side++)
        builder->corner[side] =
            stmt_let(block, side == ROWS ? "first_row" : "first_column",
                     tile_place(builder, side, builder->position[side], small(0)));
}

// Blocks that run at the same time share rows and columns, which then come from the L2 cache.
static void place_block(TileBuilder *builder, Stmt *block, Expr *const *counts)
{
    const Product *product = builder->product;
    Expr *rows = narrow(counts[ROWS]), *columns = narrow(counts[COLUMNS]);
    Expr *tile = stmt_let(block, "tile", narrow(grid_value("block_x")));
    if (list_count(product->batch) > 0) {
        ranges_decode(block, product->batch, divide(tile, expr_multiply(rows, columns)));
        tile = stmt_let(block, "tile_in_batch", modulo(tile, expr_multiply(rows, columns)));
    }
    Expr *index[] = {divide(tile, columns), modulo(tile, columns)};
    if (may(product->lowering, "gpu-block-order")) {
        Expr *group_size = expr_scale(columns, ROWS_PER_GROUP);
        stmt_append(
            block,
            stmt_comment("Blocks go down groups of tile rows, to share operands in the L2 cache."));
        Expr *top = stmt_let(block, "top", expr_scale(divide(tile, group_size), ROWS_PER_GROUP));
        Expr *height = stmt_let(block, "height",
                                expr_minimum(expr_subtract(rows, top), small(ROWS_PER_GROUP)));
        index[ROWS] = expr_add(top, modulo(modulo(tile, group_size), height));
        index[COLUMNS] = divide(modulo(tile, group_size), height);
        decide(product->lowering, "gpu-block-order",
               "blocks run in groups %d tiles high, to share operands in the L2 cache",
               ROWS_PER_GROUP);
    }
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Range *range = product->ranges[side];
        Expr *offset = expr_scale(widen(index[side]), builder->tiling->tile[side]);
        builder->origin[side] = stmt_let(block, arena_printf("%s_origin", range->counter->name),
                                         expr_add(range->start, offset));
    }
}

static List *constraints_on_depth(const Product *product, bool is_wanted)
{
    List *chosen = list_new();
    FOR_EACH (Expr, constraint, product->constraints)
        if (expr_mentions(constraint, product->ranges[DEPTH]->counter) == is_wanted)
            list_add(chosen, constraint);
    return chosen;
}

typedef struct {
    Expr *begin, *end;
} Span;

// The slabs in which this block has terms. They lie a whole number of slabs from the box's start.
static Span span_of_sum(const TileBuilder *builder, Stmt *block, Expr *part_depth)
{
    const Product *product = builder->product;
    const Range *depth = product->ranges[DEPTH];
    Expr *step = expr_index(builder->tiling->tile[DEPTH]);
    List *sides = tile_sides(builder, NULL);
    Span span = {depth->start, depth->end};
    if (part_depth) {
        span.begin = expr_add(span.begin, expr_multiply(grid_value("block_y"), part_depth));
        span.end = expr_minimum(span.end, expr_add(span.begin, part_depth));
    }
    FOR_EACH (Expr, constraint, constraints_on_depth(product, true)) {
        Expr *rest = highest_in(expr_replace(constraint, depth->counter, expr_index(0)), sides);
        int slope = slope_in(constraint, depth->counter);
        if (slope == -1 && !expr_equal(expr_simplify(expr_offset(rest, 1)), depth->end))
            span.end = expr_minimum(span.end, expr_simplify(expr_offset(rest, 1)));
        if (slope == 1) {
            Expr *skipped = expr_simplify(expr_subtract(expr_unary(OP_NEGATE, rest), depth->start));
            Expr *slabs = expr_binary(OP_FLOOR_DIVIDE, skipped, step);
            span.begin =
                expr_maximum(span.begin, expr_add(depth->start, expr_multiply(slabs, step)));
        }
    }
    List *outputs = list_new();
    FOR_EACH (Expr, constraint, constraints_on_depth(product, false))
        if (!expr_mentions(constraint, product->ranges[ROWS]->axis->box_upper) &&
            !expr_mentions(constraint, product->ranges[COLUMNS]->axis->box_upper))
            list_add(outputs, constraint);
    span.begin = stmt_let(block, "sum_begin", span.begin);
    span.end = stmt_let(block, "sum_end",
                        expr_select(constraints_may_hold(outputs, sides), span.end, span.begin));
    return span;
}

// Loads each factor's values for this thread from one row of the tiles, and gives their arrays.
static List *load_fragments(const TileBuilder *builder, Stmt *block, Expr *tile_row)
{
    List *fragments = list_new();
    for (int index = 0; index < list_count(builder->tiles); index++) {
        const Factor *factor = list_at(builder->product->factors, index);
        Array *tile = list_at(builder->tiles, index);
        int count = builder->tiling->per_thread[factor->side];
        int run = builder->tiling->run[factor->side];
        Array *fragment = declare_array(block, arena_printf("%s_own", factor->label), tile->element,
                                        STORAGE_PRIVATE, 1, (int64_t[]){count});
        fragment->alignment = VECTOR_BYTES;
        Repeat each = unrolled(block, "run", count / run);
        Expr *place =
            expr_add(builder->corner[factor->side],
                     expr_scale(each.counter, run * builder->tiling->lanes[factor->side]));
        stmt_append(each.body,
                    stmt_assign(as_vector(element(fragment, expr_scale(each.counter, run)), run),
                                as_vector(element2(tile, tile_row, place), run)));
        list_add(fragments, fragment);
    }
    return fragments;
}

// A sum that starts at the identity is never a NaN, so fmin and fmax do for it, in one instruction.
static Stmt *add_term(const Product *product, Expr *sum, Expr *term)
{
    Operator op = product->accumulator->op;
    bool is_ordered = product->lowering->kernel->is_ordered;
    if (!is_ordered && type_is_float(sum->type) && (op == OP_MINIMUM || op == OP_MAXIMUM))
        return stmt_assign(sum, expr_math(op == OP_MINIMUM ? "fmin" : "fmax", sum->type, 2,
                                          (Expr *[]){sum, term}));
    Stmt *update = stmt_update(sum, op, term);
    update->update.is_ordered = is_ordered;
    return update;
}

static void multiply_fragments(const TileBuilder *builder, Stmt *block, Expr *tile_row, Expr *step,
                               const Mask *mask)
{
    const Product *product = builder->product;
    List *fragments = load_fragments(builder, block, stmt_let(block, "line", tile_row));
    Repeat row = unrolled(block, "row", builder->tiling->per_thread[ROWS]);
    Repeat column = unrolled(row.body, "column", builder->tiling->per_thread[COLUMNS]);
    Expr *own[] = {row.counter, column.counter};
    Expr *term = product->lowering->kernel->contraction->term;
    for (int index = 0; index < list_count(fragments); index++) {
        const Factor *factor = list_at(product->factors, index);
        term =
            expr_replace(term, factor->name, element(list_at(fragments, index), own[factor->side]));
    }
    Expr *offsets[] = {tile_place(builder, ROWS, builder->position[ROWS], row.counter),
                       tile_place(builder, COLUMNS, builder->position[COLUMNS], column.counter),
                       step};
    stmt_append(when(column.body, mask ? mask_holds(mask, offsets) : expr_bool(true)),
                add_term(product, element2(builder->sums, row.counter, column.counter), term));
}

// The tiling gives each lane the sums that the instruction expects of it; see heddle_mma.
static Stmt *multiply_by_mma(const TileBuilder *builder, Expr *first_row)
{
    const Tiling *tiling = builder->tiling;
    Stmt *block = stmt_block(NULL);
    Expr *quad = modulo(builder->position[ROWS], small(tiling->lanes[ROWS]));
    Expr *in_quad = modulo(builder->position[COLUMNS], small(tiling->lanes[COLUMNS]));
    Repeat step = unrolled(block, "step", tiling->tile[DEPTH] / tiling->lanes[COLUMNS]);
    Expr *tile_row =
        expr_add(expr_add(first_row, expr_scale(step.counter, tiling->lanes[COLUMNS])), in_quad);
    Repeat pair = unrolled(step.body, "rows", tiling->per_thread[ROWS] / 2);
    Repeat run = unrolled(pair.body, "columns", tiling->per_thread[COLUMNS] / 2);
    Expr *row = expr_scale(pair.counter, 2), *column = expr_scale(run.counter, 2);
    Expr *quad_start = expr_subtract(builder->position[COLUMNS], in_quad);
    Expr *operands[7];
    for (int index = 0; index < 4; index++)
        operands[index] =
            element2(builder->sums, expr_offset(row, index / 2), expr_offset(column, index % 2));
    for (int index = 0; index < 2; index++)
        operands[4 + index] =
            element2(list_at(builder->tiles, ROWS), tile_row,
                     tile_place(builder, ROWS, builder->position[ROWS], expr_offset(row, index)));
    operands[6] = element2(list_at(builder->tiles, COLUMNS), tile_row,
                           expr_add(tile_place(builder, COLUMNS, quad_start, column), quad));
    stmt_append(run.body, stmt_evaluate(expr_intrinsic("mma", type_void, 7, operands)));
    return block;
}

static Stmt *multiply_whole_slab(const TileBuilder *builder, Expr *first_row, const char *pragma)
{
    if (builder->tiling->uses_mma)
        return multiply_by_mma(builder, first_row);
    Stmt *block = stmt_block(NULL);
    Expr *term = builder->product->lowering->kernel->contraction->term;
    bool is_small = code_size(stmt_evaluate(term)) <= UNROLLED_TERM_SIZE;
    Repeat step =
        repeat(block, "step", builder->tiling->tile[DEPTH], is_small ? pragma : "unroll 1");
    multiply_fragments(builder, step.body, expr_add(first_row, step.counter), step.counter, NULL);
    return block;
}

static Stmt *multiply_slab(const TileBuilder *builder, Expr *origin, Expr *buffer)
{
    const Product *product = builder->product;
    List *sides = tile_sides(builder, origin), *across = side_counters(tile_sides(builder, NULL));
    List *bounds = constraints_on_depth(product, true), *per_step = list_new();
    List *per_term = list_new();
    FOR_EACH (Expr, bound, bounds)
        list_add(expr_mentions_any(bound, across) ? per_term : per_step, bound);
    Expr *first_row = expr_scale(buffer, builder->tiling->tile[DEPTH]);

    Stmt *masked = stmt_block(NULL);
    Mask step_mask = mask_new(masked, per_step, sides),
         term_mask = mask_new(masked, per_term, sides);
    Repeat step = repeat(masked, "step", builder->tiling->tile[DEPTH], "unroll 1");
    Expr *is_step = mask_holds(&step_mask, (Expr *[]){NULL, NULL, step.counter});
    multiply_fragments(builder, when(step.body, is_step), expr_add(first_row, step.counter),
                       step.counter, &term_mask);
    return stmt_if(constraints_hold_throughout(bounds, sides),
                   multiply_whole_slab(builder, first_row,
                                       builder->tiling->has_steady_path ? "unroll 2" : "unroll 4"),
                   masked);
}

// With no branch in the way, the device's compiler spreads the loads among the products.
static Stmt *with_steady_path(const TileBuilder *builder, const Transfer *transfer, Expr *origin,
                              Expr *buffer, Expr *is_midway, Stmt *otherwise)
{
    Expr *has_all_terms = constraints_hold_throughout(constraints_on_depth(builder->product, true),
                                                      tile_sides(builder, origin));
    Stmt *steady = stmt_block(NULL);
    stmt_splice(steady, transfer->whole_fetch);
    stmt_splice(steady, multiply_whole_slab(
                            builder, expr_scale(buffer, builder->tiling->tile[DEPTH]), "unroll"));
    stmt_splice(steady, transfer->whole_commit);
    return stmt_if(expr_and(is_midway, expr_and(transfer->is_whole, has_all_terms)), steady,
                   otherwise);
}

// The first round only fetches, so the transfer's code is there once.
static void run_prefetching(const TileBuilder *builder, Stmt *block, Span span)
{
    int depth = builder->tiling->tile[DEPTH];
    const char *name = builder->product->ranges[DEPTH]->counter->name;
    Stmt *loop = stmt_block(NULL);
    Expr *buffer = stmt_let(block, "buffer", small(0));
    Expr *other = expr_binary(OP_BIT_XOR, buffer, small(1));
    Repeat slab = loop_between(loop, arena_printf("%s_origin", name),
                               expr_offset(span.begin, -depth), span.end, expr_index(depth));
    Expr *next =
        stmt_let(slab.body, arena_printf("%s_next", name), expr_offset(slab.counter, depth));
    Transfer transfer = transfer_slab(builder, block, slab.body, next, other);
    Expr *has_slab = at_least(slab.counter, span.begin), *has_next = expr_less(next, span.end);
    Stmt *round = stmt_block(NULL);
    stmt_append(round, stmt_comment("Start loading the next slab."));
    stmt_splice(when(round, has_next), transfer.fetch);
    stmt_append(round, stmt_comment("Multiply this one; a slab that crosses a bound skips terms."));
    stmt_append(when(round, has_slab), multiply_slab(builder, slab.counter, buffer));
    stmt_append(round, stmt_comment("Put the next slab in the other half of the tiles."));
    stmt_splice(when(round, has_next), transfer.commit);
    if (builder->tiling->has_steady_path)
        round = with_steady_path(builder, &transfer, slab.counter, buffer,
                                 expr_and(has_slab, has_next), round);
    stmt_splice(slab.body, round);
    stmt_append(slab.body, barrier());
    stmt_append(slab.body, stmt_assign(buffer, other));
    stmt_splice(block, loop);
    decide(builder->product->lowering, "gpu-prefetch",
           "the next slab is fetched to registers and a second shared buffer during the products");
}

static void run_in_turn(const TileBuilder *builder, Stmt *block, Span span)
{
    const char *name = builder->product->ranges[DEPTH]->counter->name;
    Stmt *loop = stmt_block(NULL);
    Repeat slab = loop_between(loop, arena_printf("%s_origin", name), span.begin, span.end,
                               expr_index(builder->tiling->tile[DEPTH]));
    Transfer transfer = transfer_slab(builder, block, slab.body, slab.counter, small(0));
    stmt_splice(slab.body, transfer.fetch);
    stmt_splice(slab.body, transfer.commit);
    stmt_append(slab.body, barrier());
    stmt_append(slab.body, multiply_slab(builder, slab.counter, small(0)));
    stmt_append(slab.body, barrier());
    stmt_splice(block, loop);
}

static void declare_tiles(TileBuilder *builder, Stmt *block)
{
    const Tiling *tiling = builder->tiling;
    builder->tiles = list_new();
    FOR_EACH (const Factor, factor, builder->product->factors) {
        const Type *type = factor->name->type;
        int64_t extents[] = {(tiling->prefetches ? 2 : 1) * tiling->tile[DEPTH],
                             tiling_pitch(tiling, factor->side, type)};
        Array *tile = declare_array(block, arena_printf("%s_tile", factor->label), type,
                                    STORAGE_SHARED, 2, extents);
        tile->alignment = VECTOR_BYTES;
        list_add(builder->tiles, tile);
    }
}

static Expr *count_parts(const Product *product, const Tiling *tiling, Expr *blocks)
{
    if (!tiling->splits)
        return expr_index(1);
    decide(product->lowering, "gpu-split-sum",
           "when tiles are few, several blocks take parts of each sum, added in a fixed order");
    Expr *one = expr_index(1);
    Expr *wanted =
        divide(expr_scale(device_value("processor_count"), 2), expr_maximum(blocks, one));
    Expr *worth = divide(product->ranges[DEPTH]->extent, expr_index(MIN_DEPTH_PER_PART));
    Expr *parts = expr_minimum(expr_minimum(wanted, worth), expr_index(MAX_PARTS));
    return host_value(product->lowering, "parts", expr_maximum(parts, one));
}

static void build_routine(TileBuilder *builder, Stmt *block, Expr *const *counts, Expr *parts,
                          const List *scratch)
{
    const Product *product = builder->product;
    const Tiling *tiling = builder->tiling;
    declare_tiles(builder, block);
    Exchange exchange = exchange_choose(builder, block);
    place_thread(builder, block);
    place_block(builder, block, counts);
    builder->sums =
        declare_array(block, "sums", product->accumulator->total->type, STORAGE_PRIVATE, 2,
                      (int64_t[]){tiling->per_thread[ROWS], tiling->per_thread[COLUMNS]});
    builder->sums->alignment = VECTOR_BYTES;
    Mask outputs = mask_new(block, constraints_on_depth(product, false), tile_sides(builder, NULL));
    sums_start(builder, exchange, block, &outputs);
    Expr *part_depth = NULL;
    if (tiling->splits) {
        Expr *slabs = expr_divide_up(product->ranges[DEPTH]->extent, tiling->tile[DEPTH]);
        part_depth = host_value(product->lowering, "part_depth",
                                expr_scale(divide_up(slabs, parts), tiling->tile[DEPTH]));
    }
    stmt_append(block, stmt_comment(arena_printf("Go along %s in slabs of %d terms.",
                                                 product->ranges[DEPTH]->counter->name,
                                                 tiling->tile[DEPTH])));
    Span span = span_of_sum(builder, block, part_depth);
    (tiling->prefetches ? run_prefetching : run_in_turn)(builder, block, span);
    sums_finish(builder, exchange, block, &outputs, scratch, parts);
}

void contract_add_steps(const Product *product, const Tiling *tiling, Variant *variant)
{
    Lowering *lowering = product->lowering;
    Expr *counts[2];
    for (int side = ROWS; side <= COLUMNS; side++)
        counts[side] =
            host_value(lowering, side == ROWS ? "tile_rows" : "tile_columns",
                       expr_divide_up(product->ranges[side]->extent, tiling->tile[side]));
    Expr *blocks = host_value(lowering, "tiles",
                              expr_multiply(expr_multiply(counts[ROWS], counts[COLUMNS]),
                                            ranges_volume(lowering, product->batch, "batch")));
    Expr *parts = count_parts(product, tiling, blocks);
    Expr *points = ranges_volume(lowering, ranges_of(lowering, lowering->kernel->axes), "points");
    List *scratch =
        tiling->splits ? fold_add_scratch(lowering, &product->fold, variant, parts, points) : NULL;

    const char *comment = arena_printf(
        "A block computes %d x %d sums, %d terms at a time; a thread holds %d x %d of them.",
        tiling->tile[ROWS], tiling->tile[COLUMNS], tiling->tile[DEPTH], tiling->per_thread[ROWS],
        tiling->per_thread[COLUMNS]);
    const char *suffix = g_strdelimit(arena_printf("%s", variant->name), "-", '_');
    Routine *routine = routine_new(lowering, suffix, comment, tiling_threads(tiling));
    routine->blocks_per_processor = tiling->blocks_per_processor;
    TileBuilder builder = {.product = product, .tiling = tiling};
    build_routine(&builder, routine->body, counts, parts, scratch);
    routine->body = stmt_clone(routine->body);
    variant_require(variant, at_least(expr_index(GRID_X_LIMIT), blocks));
    variant_add_step(lowering, variant, routine, blocks, parts);
    if (tiling->splits)
        fold_add_finishing_step(lowering, &product->fold, variant, scratch, parts);
}
