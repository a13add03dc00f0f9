// Needs a contraction; gives its tiled variants: large tiles where they fill the device, and
// smaller ones with a split sum where they do not. Skinny problems are left to the next recipe.
#include "gpu/contract.h"

#include "gpu/recipes.h"
#include "gpu/traffic.h"

enum {
    MIN_DEPTH = 4,
    MIN_SIDE = 4,
    MIN_USED_FRACTION = 16, // A tile must be at least one sixteenth full
    MAX_THREAD_BYTES = 512, // Of sums; the rest of the registers go to operands and addresses
    PLAIN_TERM_SIZE = 12,
    MAX_SIZED_DEPTH = 128,
};

// Tiles compute on stand-in values outside the bounds, which must do no harm.
static bool may_trap(Expr *term)
{
    return has_loads(term) || expr_without_traps(term) != term;
}

static bool is_self_contained(const Kernel *kernel)
{
    const Contraction *contraction = kernel->contraction;
    List *early = declared_variables(kernel->before),
         *operands = list_copy(contraction->row_operands);
    list_add_all(operands, contraction->column_operands);
    FOR_EACH (const Operand, operand, operands)
        if (expr_mentions_any(operand->value, early))
            return false;
    if (expr_mentions_any(contraction->term, early) || may_trap(contraction->term))
        return false;
    if (!kernel->is_ordered || list_count(stmt_uses(kernel->before).arrays_written) == 0)
        return true;
    // An ordered sum runs `before` first, and `after` cannot run it again for its variables.
    Uses late = stmt_uses(kernel->after);
    FOR_EACH (const Variable, variable, early)
        if (list_has(late.variables_read, variable) || list_has(late.variables_written, variable))
            return false;
    return list_count(stmt_find(kernel->before, STMT_DECLARE_ARRAY)) == 0;
}

// Several sum axes, as in a convolution, become one that numbers their points.
static Range *join_sum_axes(Product *product, List *sums, GHashTable *counters)
{
    Range *joined = ARENA_NEW(Range);
    joined->counter = variable_new("term", type_index);
    joined->start = expr_index(0);
    Expr *position = expr_cast(type_unsigned, expr_variable(joined->counter));
    FOR_EACH (Range, range, sums) {
        if (range->lower || range->upper || range->is_irregular)
            return NULL;
        // Dividing by a constant is much cheaper, so the box must then be whole.
        int64_t extent;
        if (!expr_constant_difference(range->axis->upper, range->axis->lower, &extent) ||
            extent < 1)
            continue;
        product->requirement =
            expr_and(product->requirement, equals(range->extent, expr_index(extent)));
        range->extent = expr_index(extent);
    }
    joined->end = joined->extent = ranges_volume(product->lowering, sums, "terms");
    product->requirement =
        expr_and(product->requirement, expr_less(joined->end, expr_index(INT32_MAX)));
    Stmt *decoded = stmt_block(NULL);
    ranges_decode(decoded, sums, position);
    FOR_EACH (const Stmt, stmt, decoded->children)
        g_hash_table_insert(counters, stmt->declare.variable, stmt->declare.value);
    return joined;
}

static void add_factors(Product *product, const List *operands, int side, GHashTable *counters)
{
    FOR_EACH (const Operand, operand, operands) {
        List *loads = expr_find(operand->value, EXPR_LOAD);
        Factor factor = {operand->name, expr_substitute(operand->value, counters), side,
                         list_count(loads) > 0 ? ((Expr *)list_at(loads, 0))->array->name
                                               : operand->name->name};
        list_add(product->factors, arena_copy(&factor, sizeof factor));
    }
}

// A factor is read wherever some point of the other side has a term.
static bool find_loadable(Product *product, int side)
{
    const Range *other = product->ranges[side == ROWS ? COLUMNS : ROWS];
    List *constraints = list_copy(product->constraints);
    list_add(constraints, constraint_at_most(other->start, expr_variable(other->counter)));
    List *rest = constraints_eliminate(constraints, other->counter);
    if (!rest)
        return false;
    Expr *has_box = constraint_at_most(expr_offset(other->start, 1), other->end);
    int64_t difference;
    product->loadable[side] = list_new();
    FOR_EACH (Expr, constraint, rest)
        if (!expr_constant_difference(constraint, has_box, &difference) || difference < 0)
            list_add(product->loadable[side], constraint);
    return true;
}

static bool describe(Product *product)
{
    Lowering *lowering = product->lowering;
    const Contraction *contraction = lowering->kernel->contraction;
    List *sums = ranges_of(lowering, lowering->kernel->sum_axes);
    GHashTable *decoded = table_new();
    FOR_EACH (Range, range, ranges_of(lowering, lowering->kernel->axes)) {
        if (range->axis == contraction->row || range->axis == contraction->column)
            product->ranges[range->axis == contraction->row ? ROWS : COLUMNS] = range;
        else
            list_add(product->batch, range);
    }
    product->ranges[DEPTH] =
        list_count(sums) == 1 ? list_at(sums, 0) : join_sum_axes(product, sums, decoded);
    if (!product->ranges[ROWS] || !product->ranges[COLUMNS] || !product->ranges[DEPTH])
        return false;
    add_factors(product, contraction->row_operands, ROWS, decoded);
    add_factors(product, contraction->column_operands, COLUMNS, decoded);

    List *bounded = list_new();
    for (int axis = ROWS; axis <= DEPTH; axis++)
        list_add(bounded, product->ranges[axis]);
    List *counters = range_counters(bounded);
    FOR_EACH (Range, range, product->batch)
        if (range->lower || range->upper)
            list_add(bounded, range);
    FOR_EACH (const Range, range, bounded)
        if (!constraints_add_range(product->constraints, range, counters))
            return false;
    return find_loadable(product, ROWS) && find_loadable(product, COLUMNS);
}

static int widest_element(const Product *product)
{
    int64_t size = MAX(product->accumulator->total->type->size, type_int->size);
    FOR_EACH (const Factor, factor, product->factors)
        size = MAX(size, factor->name->type->size);
    return (int)size;
}

static int shared_bytes(const Product *product, const Tiling *tiling)
{
    const Type *sum = product->accumulator->total->type;
    int bytes = 0, buffers = tiling->prefetches ? 2 : 1;
    bool has_exchange = false;
    FOR_EACH (const Factor, factor, product->factors) {
        const Type *type = factor->name->type;
        bytes += buffers * tiling->tile[DEPTH] * tiling_pitch(tiling, factor->side, type) *
                 (int)type->size;
        has_exchange |= type == sum && factor->side == COLUMNS;
    }
    int rows = tiling_threads_along(tiling, ROWS);
    if (!has_exchange || rows > buffers * tiling->tile[DEPTH])
        bytes += exchange_rows(tiling, sum) * tiling_pitch(tiling, COLUMNS, sum) * (int)sum->size;
    return bytes;
}

static bool holds_bools(const Product *product)
{
    FOR_EACH (const Factor, factor, product->factors)
        if (factor->name->type == type_bool)
            return true;
    return product->accumulator->total->type == type_bool;
}

// A warp is 8 threads wide, so that one vector load of its columns covers every bank once.
static Tiling make_tiling(const Product *product, const int tile[3], int rows, int columns)
{
    Lowering *lowering = product->lowering;
    Tiling tiling = {.tile = {tile[ROWS], tile[COLUMNS], tile[DEPTH]},
                     .per_thread = {rows, columns},
                     .lanes = {lowering->target->warp_width / 8, 8},
                     .prefetches = may(lowering, "gpu-prefetch")};
    int threads[] = {tile[ROWS] / rows, tile[COLUMNS] / columns};
    bool has_warps =
        threads[ROWS] % tiling.lanes[ROWS] == 0 && threads[COLUMNS] % tiling.lanes[COLUMNS] == 0;
    bool has_vectors = may(lowering, "gpu-vectorise") && !holds_bools(product);
    for (int side = ROWS; side <= COLUMNS; side++) {
        if (!has_warps)
            tiling.lanes[side] = threads[side];
        tiling.run[side] = has_vectors ? VECTOR_BYTES / widest_element(product) : 1;
        while (tiling.per_thread[side] % tiling.run[side] != 0)
            tiling.run[side] /= 2;
    }
    return tiling;
}

static bool fit_depth(const Product *product, Tiling *tiling)
{
    int limit = GPU_STATIC_SHARED_LIMIT;
    while (shared_bytes(product, tiling) > limit && tiling->tile[DEPTH] > MIN_DEPTH)
        tiling->tile[DEPTH] /= 2;
    return shared_bytes(product, tiling) <= limit;
}

// Each factor is read once for each tile along the other side.
static Expr *requested_bytes(const Product *product, const Tiling *tiling)
{
    const Kernel *kernel = product->lowering->kernel;
    Kernel ends = *kernel;
    ends.body = NULL;
    ends.sum_axes = NULL;
    Expr *bytes = traffic_of_kernel(&ends, NULL);
    FOR_EACH (const Factor, factor, product->factors) {
        int other = factor->side == ROWS ? COLUMNS : ROWS;
        Expr *reads = traffic_tile_count(kernel_all_axes(kernel), product->ranges[other]->axis,
                                         tiling->tile[other]);
        bytes = expr_add(bytes, expr_scale(reads, traffic_of_expr(factor->value)));
    }
    return bytes;
}

static void add_variant(const Product *product, const Tiling *tiling, const char *suffix,
                        Expr *preference)
{
    Lowering *lowering = product->lowering;
    if (list_count(lowering->kernel->variants) == 0)
        lowering->kernel->rows_per_thread = tiling->per_thread[ROWS];
    const char *name = arena_printf("%dx%dx%d%s", tiling->tile[ROWS], tiling->tile[COLUMNS],
                                    tiling->tile[DEPTH], suffix);
    Variant *variant = variant_add(lowering, name, preference);
    variant_require(variant, product->requirement);
    if (tiling->copies_async || tiling->uses_mma)
        variant_require(variant, at_least(device_value("compute_capability"), expr_index(80)));
    contract_add_steps(product, tiling, variant);
    variant_request(variant, requested_bytes(product, tiling));
    decide(lowering, "gpu-stage", "a block computes %d x %d sums from padded shared tiles %d deep",
           tiling->tile[ROWS], tiling->tile[COLUMNS], tiling->tile[DEPTH]);
    if (tiling->per_thread[ROWS] * tiling->per_thread[COLUMNS] > 1)
        decide(lowering, "gpu-merge", "a thread keeps %d x %d sums in registers",
               tiling->per_thread[ROWS], tiling->per_thread[COLUMNS]);
}

static bool may_split(const Product *product)
{
    return !product->lowering->kernel->is_ordered && may(product->lowering, "gpu-split-sum");
}

static void add_sized_variant(const Product *product)
{
    Lowering *lowering = product->lowering;
    const Sizes *sizes = &lowering->sizes;
    int tile[] = {64, 64, 16}, per_thread[2];
    for (int axis = ROWS; axis <= COLUMNS; axis++) {
        int threads = sizes_from_last(&sizes->block, COLUMNS - axis, sizes->block.count ? 1 : 16);
        tile[axis] = axis < sizes->tile.count ? sizes->tile.values[axis] : 4 * threads;
        threads = sizes->block.count > 0 ? threads : MIN(threads, tile[axis] & -tile[axis]);
        per_thread[axis] = MAX(tile[axis] / threads, 1);
        if (tile[axis] % threads != 0)
            refuse_sizes(lowering, "a tile side of %d, which must be a multiple of the block's %d",
                         tile[axis], threads);
    }
    tile[DEPTH] = sizes->tile.count > DEPTH ? sizes->tile.values[DEPTH] : tile[DEPTH];
    double held = (double)per_thread[ROWS] * per_thread[COLUMNS] * widest_element(product);
    if (held > MAX_THREAD_BYTES)
        refuse_sizes(lowering, "%.0f bytes of sums per thread, but the limit in registers is %d",
                     held, MAX_THREAD_BYTES);
    if (tile[DEPTH] > MAX_SIZED_DEPTH)
        refuse_sizes(lowering, "tiles %d deep, but the limit is %d", tile[DEPTH], MAX_SIZED_DEPTH);
    if (lowering->error)
        return;
    Tiling tiling = make_tiling(product, tile, per_thread[ROWS], per_thread[COLUMNS]);
    tiling.prefetches &= shared_bytes(product, &tiling) <= GPU_STATIC_SHARED_LIMIT;
    if (shared_bytes(product, &tiling) > GPU_STATIC_SHARED_LIMIT)
        refuse_sizes(lowering, "tiles of %d bytes, but the limit of shared memory per block is %d",
                     shared_bytes(product, &tiling), GPU_STATIC_SHARED_LIMIT);
    else
        add_variant(product, &tiling, "-sized", expr_bool(true));
}

// Whether the term leaves registers and time for the largest tiles.
static bool is_plain(const Product *product)
{
    Expr *term = product->lowering->kernel->contraction->term;
    int loads = 0;
    FOR_EACH (const Factor, factor, product->factors)
        loads += MAX(list_count(expr_find(factor->value, EXPR_LOAD)), 1);
    return loads <= 2 && code_size(stmt_evaluate(term)) <= PLAIN_TERM_SIZE &&
           list_count(product->lowering->kernel->sum_axes) == 1;
}

static bool can_exceed(const Range *range, int size)
{
    int64_t extent;
    return !expr_constant_difference(range->axis->hull_upper, range->axis->hull_lower, &extent) ||
           extent > size;
}

static Tiling large_tiling(const Product *product)
{
    Tiling tiling = widest_element(product) > type_float->size
                        ? make_tiling(product, (int[]){128, 64, 8}, 8, 8)
                        : make_tiling(product, (int[]){128, 128, 16}, 16, 8);
    tiling.blocks_per_processor = 2;
    return tiling;
}

static void add_large_variant(const Product *product)
{
    Tiling tiling = large_tiling(product);
    Expr *tiles = ranges_volume(product->lowering, product->batch, "batch");
    Expr *is_large = expr_bool(true);
    for (int side = ROWS; side <= COLUMNS; side++) {
        const Range *range = product->ranges[side];
        if (!can_exceed(range, tiling.tile[side] / 2))
            return;
        tiles = expr_multiply(tiles, expr_divide_up(range->extent, tiling.tile[side]));
        is_large = expr_and(is_large, expr_less(expr_index(tiling.tile[side] / 2), range->extent));
    }
    if (fit_depth(product, &tiling))
        add_variant(product, &tiling, "",
                    expr_and(is_large, at_least(tiles, device_value("processor_count"))));
}

static void add_small_variant(const Product *product)
{
    bool is_wide = widest_element(product) > type_float->size;
    Tiling tiling =
        make_tiling(product, (int[]){64, 64, is_wide ? 8 : 16}, is_plain(product) ? 8 : 4, 4);
    if (!may(product->lowering, "gpu-merge"))
        tiling = make_tiling(product, (int[]){16, 16, 16}, 1, 1);
    tiling.splits = may_split(product);
    // Without this bound, ptxas spills a little to fit one more block.
    tiling.blocks_per_processor = is_plain(product) ? 3 - is_wide : 1;
    Expr *used = expr_index(MIN_USED_FRACTION), *is_broad = expr_bool(true);
    for (int side = ROWS; side <= COLUMNS; side++) {
        Expr *extent = product->ranges[side]->extent;
        used = expr_multiply(used, expr_minimum(extent, expr_index(tiling.tile[side])));
        is_broad = expr_and(is_broad, at_least(extent, expr_index(MIN_SIDE)));
    }
    Expr *is_filled = at_least(used, expr_index(tiling.tile[ROWS] * tiling.tile[COLUMNS]));
    if (fit_depth(product, &tiling))
        add_variant(product, &tiling, "", expr_and(is_broad, is_filled));
}

static bool suits_mma(const Product *product)
{
    const Kernel *kernel = product->lowering->kernel;
    const Expr *term = kernel->contraction->term;
    return product->accumulator->op == OP_ADD && term->type == type_double &&
           term->kind == EXPR_BINARY && term->op == OP_MULTIPLY &&
           term->operands[0]->kind == EXPR_VARIABLE && term->operands[1]->kind == EXPR_VARIABLE &&
           list_count(kernel->contraction->row_operands) == 1 &&
           list_count(kernel->contraction->column_operands) == 1 && !kernel->is_ordered &&
           product->lowering->target->warp_width == 32;
}

static void add_steady_candidate(const Product *product, Tiling tiling, const char *suffix)
{
    tiling.has_steady_path = true;
    if (tiling.prefetches && fit_depth(product, &tiling))
        add_variant(product, &tiling, suffix, expr_bool(false));
}

static void add_async_candidate(const Product *product, Tiling tiling)
{
    Lowering *lowering = product->lowering;
    bool can_copy = false;
    FOR_EACH (const Factor, factor, product->factors)
        can_copy |= factor_can_copy_async(product, factor);
    tiling.copies_async = true;
    if (!can_copy || !tiling.prefetches || !may(lowering, "gpu-async-copy") ||
        !fit_depth(product, &tiling))
        return;
    add_variant(product, &tiling, "-async", expr_bool(false));
    decide(lowering, "gpu-async-copy", "tuning may copy operands with cp.async");
}

static Tiling mma_tiling(const Product *product, const int shape[5])
{
    Tiling tiling = make_tiling(product, shape, shape[3], shape[4]);
    tiling.lanes[ROWS] = 8;
    tiling.lanes[COLUMNS] = 4;
    tiling.run[ROWS] = 1;
    tiling.run[COLUMNS] = 2;
    tiling.uses_mma = true;
    return tiling;
}

static void add_hardware_candidates(const Product *product)
{
    Lowering *lowering = product->lowering;
    add_steady_candidate(product, large_tiling(product), "-steady");
    add_async_candidate(product, large_tiling(product));
    if (!suits_mma(product) || !may(lowering, "gpu-mma"))
        return;
    static const int SHAPES[][5] = {{128, 64, 8, 8, 8}, {64, 64, 16, 4, 8}, {128, 128, 8, 8, 8}};
    for (size_t index = 0; index < G_N_ELEMENTS(SHAPES); index++) {
        Tiling tiling = mma_tiling(product, SHAPES[index]);
        add_variant(product, &tiling, "-mma", expr_bool(false));
        if (index == 0)
            add_steady_candidate(product, tiling, "-mma-steady");
    }
    decide(lowering, "gpu-mma", "tuning may multiply on tensor cores, with mma.sync");
}

static void add_candidates(const Product *product)
{
    // The tile, and the rows and columns of a thread.
    static const int SHAPES[][5] = {{128, 128, 8, 8, 8},  {128, 128, 16, 8, 8}, {128, 64, 16, 8, 8},
                                    {256, 128, 8, 16, 8}, {64, 64, 8, 8, 8},    {32, 32, 16, 4, 4}};
    for (size_t index = 0; index < G_N_ELEMENTS(SHAPES); index++) {
        const int *shape = SHAPES[index];
        Tiling tiling = make_tiling(product, shape, shape[3], shape[4]);
        int held = shape[3] * shape[4] * widest_element(product);
        tiling.splits = shape[ROWS] <= 64 && may_split(product);
        tiling.blocks_per_processor = held <= MAX_THREAD_BYTES / 2 && is_plain(product) ? 2 : 0;
        if (held <= MAX_THREAD_BYTES / (is_plain(product) ? 1 : 2) &&
            shared_bytes(product, &tiling) <= GPU_STATIC_SHARED_LIMIT)
            add_variant(product, &tiling, arena_printf("-%dx%d", shape[3], shape[4]),
                        expr_bool(false));
    }
    if (is_plain(product))
        add_hardware_candidates(product);
}

bool contract_lower(Lowering *lowering)
{
    Kernel *kernel = lowering->kernel;
    if (kernel->shape != SHAPE_CONTRACT || !may(lowering, "gpu-stage") ||
        !is_self_contained(kernel))
        return false;
    Product product = {.lowering = lowering,
                       .batch = list_new(),
                       .factors = list_new(),
                       .constraints = list_new(),
                       .requirement = expr_bool(true),
                       .fold = fold_new(kernel->accumulators, kernel->combine),
                       .accumulator = list_at(kernel->accumulators, 0)};
    if (!describe(&product))
        return false;
    if (sizes_set_shape(&lowering->sizes))
        add_sized_variant(&product);
    if (is_plain(&product) && !kernel->is_ordered && may(lowering, "gpu-merge"))
        add_large_variant(&product);
    add_small_variant(&product);
    if (lowering->options->explores && may(lowering, "gpu-merge"))
        add_candidates(&product);
    return list_count(kernel->variants) > 0;
}
