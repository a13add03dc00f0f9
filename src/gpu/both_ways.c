// Needs a kernel that sums along each row and scatters along each column, as a matrix times two
// vectors does; gives a variant that reads the matrix once and needs no atomics in its loop.
//
// A block takes a band of rows. A thread keeps a sum for each of them, and folds the band's part of
// one column at a time into the block's row of scratch. A second step adds up those rows.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/fold.h"
#include "gpu/partials.h"
#include "gpu/traffic.h"

enum {
    MAX_BAND = 16,
    BAND_BYTES = 64, // Of one thread's row sums
    FINISH_WIDTH = 16,
    SCRATCH_ELEMENTS = 1 << 23,
    LONGEST_LONE_ROW = 16384, // Longer rows need enough bands to fill the device
};

typedef struct {
    Lowering *lowering;
    Range *row, *column;
    Stmt *prelude;
    Partials *columns; // Its loop runs over the rows
    Fold row_fold, column_fold;
    List *scratch;
    Expr *blocks;
    int band;
} BothWays;

// Seen from one column, its scattered updates have fixed targets.
static Partials *column_partials(const BothWays *both)
{
    const Kernel *kernel = both->lowering->kernel;
    Stmt *body = stmt_block(NULL);
    stmt_splice(body, both->prelude);
    FOR_EACH (const Accumulator, accumulator, kernel->accumulators)
        stmt_append(body, stmt_declare(accumulator->total, NULL));
    stmt_append(body, stmt_block(stmt_children(kernel->body)));
    Stmt *loop = stmt_for(both->row->counter, both->row->start, both->row->end, body);
    loop->loop.is_reorderable = true;
    Partials *partials = partials_of(loop);
    if (!partials || list_count(partials->targets) == 0 ||
        arrays_may_meet(stmt_uses(partials->loop).arrays_written, kernel->scattered))
        return NULL;
    FOR_EACH (Expr, target, partials->targets)
        if (target->kind != EXPR_LOAD || !list_has(kernel->scattered, target->array))
            return NULL;
    return partials;
}

static Expr *own_row_exists(const BothWays *both, Stmt *block, Expr *top, Expr *offset)
{
    stmt_append(block, stmt_declare(both->row->counter, expr_add(top, widen(offset))));
    return expr_less(expr_variable(both->row->counter), both->row->end);
}

static Stmt *run_band(const BothWays *both, Expr *top, const List *sums, bool is_whole)
{
    Stmt *block = stmt_block(NULL);
    Repeat row = unrolled(block, "row", both->band);
    Expr *exists = own_row_exists(both, row.body, top, row.counter);
    Stmt *body = when(row.body, expr_and(is_whole ? expr_bool(true) : exists,
                                         ranges_hold(list_of(both->column))));
    GHashTable *places = table_new();
    for (int index = 0; index < list_count(sums); index++) {
        const Accumulator *accumulator = list_at(both->row_fold.accumulators, index);
        g_hash_table_insert(places, accumulator->total, element(list_at(sums, index), row.counter));
    }
    FOR_EACH (Stmt, child, stmt_children(both->columns->loop->loop.body))
        if (child->kind != STMT_DECLARE || !g_hash_table_contains(places, child->declare.variable))
            stmt_append(body, stmt_substitute(child, places));
    return stmt_clone(block);
}

static void run_columns(const BothWays *both, Stmt *block, Expr *thread, Expr *top,
                        const List *sums)
{
    Stmt *body = stmt_block(NULL);
    const Range *column = both->column;
    stmt_append(block, stmt_for_step(column->counter, expr_add(column->start, widen(thread)),
                                     column->end, expr_index(BLOCK_THREADS), body));
    Expr *place[] = {grid_value("block_x"),
                     expr_subtract(expr_variable(column->counter), column->start)};
    fold_start(&both->column_fold, body);
    Expr *is_whole = at_least(both->row->end, expr_offset(top, both->band));
    stmt_append(
        body, stmt_if(is_whole, run_band(both, top, sums, true), run_band(both, top, sums, false)));
    Expr *is_later = at_least(expr_subtract(top, both->row->start),
                              expr_scale(grid_value("blocks_x"), both->band));
    stmt_splice(when(body, is_later), fold_in(&both->column_fold, both->scratch, place));
    stmt_splice(body, fold_store(&both->column_fold, both->scratch, place));
}

// The threads' sums go to shared memory, where a group of threads folds those of each row.
static void finish_rows(const BothWays *both, Stmt *block, Expr *thread, Expr *top,
                        const List *sums, const List *shared)
{
    const Fold *fold = &both->row_fold;
    int group = BLOCK_THREADS / both->band;
    Repeat row = unrolled(block, "row", both->band);
    for (int index = 0; index < list_count(sums); index++)
        stmt_append(row.body, stmt_assign(element2(list_at(shared, index), row.counter, thread),
                                          element(list_at(sums, index), row.counter)));
    stmt_append(block, barrier());
    Expr *own_row = stmt_let(block, "own_row", divide(thread, small(group)));
    Expr *lane = stmt_let(block, "lane", modulo(thread, small(group)));
    fold_start(fold, block);
    Repeat slot = loop_between(block, "slot", lane, small(BLOCK_THREADS), small(group));
    stmt_splice(slot.body, fold_in(fold, shared, (Expr *[]){own_row, slot.counter}));
    fold_group(both->lowering, fold, block, thread, group);
    Expr *exists = own_row_exists(both, block, top, own_row);
    stmt_splice(when(block, expr_and(equals(lane, small(0)), exists)),
                fold_finish_point(both->lowering->kernel, fold));
    stmt_append(block, barrier());
}

static void build_bands(BothWays *both, Stmt *block)
{
    List *shared = list_new(), *sums = list_new();
    Expr *thread = declare_thread(block);
    fold_declare_slots(&both->row_fold, block, BLOCK_THREADS);
    Stmt *loop = stmt_block(NULL);
    Repeat band = loop_between(
        loop, "top", expr_add(both->row->start, expr_scale(grid_value("block_x"), both->band)),
        both->row->end, expr_scale(grid_value("blocks_x"), both->band));
    FOR_EACH (const Accumulator, accumulator, both->row_fold.accumulators) {
        const Variable *total = accumulator->total;
        list_add(shared, declare_array(block, arena_printf("%s_shared", total->name), total->type,
                                       STORAGE_SHARED, 2, (int64_t[]){both->band, BLOCK_THREADS}));
        list_add(sums, declare_array(band.body, total->name, total->type, STORAGE_PRIVATE, 1,
                                     (int64_t[]){both->band}));
        Repeat row = unrolled(band.body, "row", both->band);
        stmt_append(row.body,
                    stmt_assign(element(list_last(sums), row.counter), accumulator->identity));
    }
    run_columns(both, band.body, thread, band.counter, sums);
    finish_rows(both, band.body, thread, band.counter, sums, shared);
    stmt_splice(block, loop);
}

static void add_column_finish(BothWays *both, Variant *variant)
{
    Fold *fold = &both->column_fold;
    Routine *routine =
        routine_new(both->lowering, "finish",
                    "Adds up the blocks' parts of each column, in a fixed order.", BLOCK_THREADS);
    Stmt *block = routine->body;
    Expr *thread = declare_thread(block), *width = small(FINISH_WIDTH);
    fold_declare_slots(fold, block, BLOCK_THREADS);
    Expr *column = stmt_let(
        block, "column",
        expr_add(expr_scale(grid_value("block_x"), FINISH_WIDTH), widen(modulo(thread, width))));
    Expr *exists = expr_less(column, both->column->extent);
    fold_start(fold, block);
    Repeat part = loop_between(when(block, exists), "part", widen(divide(thread, width)),
                               both->blocks, expr_index(BLOCK_THREADS / FINISH_WIDTH));
    stmt_splice(part.body, fold_in(fold, both->scratch, (Expr *[]){part.counter, column}));
    Stmt *leader = fold_columns(fold, block, thread, width, BLOCK_THREADS, exists);
    stmt_append(leader, stmt_declare(both->column->counter, expr_add(both->column->start, column)));
    for (int index = 0; index < list_count(fold->accumulators); index++) {
        const Accumulator *accumulator = list_at(fold->accumulators, index);
        stmt_append(leader,
                    partials_apply(both->columns, index, expr_variable(accumulator->total)));
    }
    routine->body = stmt_clone(block);
    variant_add_step(both->lowering, variant, routine,
                     expr_divide_up(both->column->extent, FINISH_WIDTH), expr_index(1));
}

// What does not depend on the row is read once for a band, and so is the scratch. What does not
// depend on the column is read once by each thread.
static Expr *requested_bytes(const BothWays *both)
{
    const Kernel *kernel = both->lowering->kernel;
    int per_point = 0, per_row = 0, per_band = 2 * fold_bytes(&both->column_fold);
    List *loads = list_new(), *axes = kernel_all_axes(kernel);
    FOR_EACH (const Access, access, accesses_of(both->columns->loop))
        add_distinct(loads, access->load);
    FOR_EACH (Expr, load, loads) {
        if (!expr_mentions(load, both->column->counter))
            per_row += BLOCK_THREADS * (int)load->type->size;
        else if (!expr_mentions(load, both->row->counter))
            per_band += (int)load->type->size;
        else
            per_point += (int)load->type->size;
    }
    Expr *bytes = expr_add(expr_scale(traffic_tile_count(axes, NULL, 1), per_point),
                           expr_scale(traffic_tile_count(kernel->axes, NULL, 1), per_row));
    return expr_add(bytes,
                    expr_scale(traffic_tile_count(axes, both->row->axis, both->band), per_band));
}

static void add_variant(BothWays *both)
{
    Lowering *lowering = both->lowering;
    Expr *columns = both->column->extent, *processors = device_value("processor_count");
    Expr *bands = host_value(lowering, "bands", expr_divide_up(both->row->extent, both->band));
    Expr *fills_device = expr_or(at_least(expr_scale(bands, 4), processors),
                                 at_least(expr_index(LONGEST_LONE_ROW), columns));
    const char *name = arena_printf("bands%d", both->band);
    Variant *variant = variant_add(lowering, name, fills_device);
    Routine *routine = routine_new(
        lowering, name, "A block sums a band of rows, and the band's part of each column.",
        BLOCK_THREADS);
    routine->blocks_per_processor = 2;
    Expr *affordable = divide(expr_index(SCRATCH_ELEMENTS), expr_maximum(columns, expr_index(1)));
    Expr *most =
        expr_minimum(blocks_to_fill(lowering, routine), expr_maximum(affordable, processors));
    both->blocks = host_value(lowering, "blocks", expr_minimum(bands, most));
    both->scratch = list_new();
    FOR_EACH (const Accumulator, accumulator, both->column_fold.accumulators)
        list_add(both->scratch,
                 variant_add_scratch(lowering, variant,
                                     arena_printf("%ss", accumulator->total->name),
                                     accumulator->total->type, both->blocks, columns));
    build_bands(both, routine->body);
    routine->body = stmt_clone(routine->body);
    variant_require(variant, at_least(expr_index((int64_t)GRID_X_LIMIT * FINISH_WIDTH), columns));
    variant_add_step(lowering, variant, routine, both->blocks, expr_index(1));
    add_column_finish(both, variant);
    variant_request(variant, requested_bytes(both));
    decide(lowering, "gpu-both-ways",
           "sums along %s and along %s share one reading, %d rows at a time",
           both->column->counter->name, both->row->counter->name, both->band);
}

static bool lower_with_row_sums(Lowering *lowering)
{
    Kernel *kernel = lowering->kernel;
    if (list_count(kernel->axes) != 1 || list_count(kernel->sum_axes) != 1)
        return false;
    BothWays both = {.lowering = lowering,
                     .row = list_at(ranges_of(lowering, kernel->axes), 0),
                     .column = list_at(ranges_of(lowering, kernel->sum_axes), 0),
                     .prelude = prelude_of_shared_sum(lowering),
                     .row_fold = fold_new(kernel->accumulators, kernel->combine)};
    if (!both.prelude || both.row->lower || both.row->upper || both.column->is_irregular ||
        !(both.columns = column_partials(&both)))
        return false;
    both.column_fold = fold_new(both.columns->accumulators, NULL);
    both.band = 1 << log2_of(CLAMP(BAND_BYTES / fold_bytes(&both.row_fold), 2, MAX_BAND));
    if (fold_bytes(&both.row_fold) > BAND_BYTES / 2 || fold_bytes(&both.column_fold) > BAND_BYTES)
        return false;
    add_variant(&both);
    return true;
}

bool both_ways_lower(Lowering *lowering)
{
    if (list_count(lowering->kernel->scattered) == 0 || !may(lowering, "gpu-both-ways"))
        return false;
    Kernel *with_sums = kernel_with_row_sums(lowering->kernel);
    Lowering own = *lowering;
    own.kernel = with_sums ? with_sums : lowering->kernel;
    return lower_with_row_sums(&own);
}
