// Needs a block's tile of sums; gives the code that starts and finishes its points. The sums pass
// through shared memory, a few rows at a time, so that `before` and `after` stand in a rolled loop
// and their accesses coalesce.
#include "gpu/contract.h"

#include "gpu/access.h"

enum {
    EXCHANGE_BYTES = 4096,
    MAX_BATCH = 8, // Points whose loads a thread has in flight
    MAX_BATCH_SIZE = 800,
};

int exchange_rows(const Tiling *tiling, const Type *element)
{
    return MAX(tiling_threads_along(tiling, ROWS),
               EXCHANGE_BYTES / tiling->tile[COLUMNS] / (int)element->size);
}

Exchange exchange_choose(const TileBuilder *builder, Stmt *block)
{
    const Tiling *tiling = builder->tiling;
    const Type *type = builder->product->accumulator->total->type;
    int across = tiling_threads_along(tiling, ROWS), pitch = tiling_pitch(tiling, COLUMNS, type);
    Exchange exchange = {NULL, 1};
    int64_t room = exchange_rows(tiling, type);
    FOR_EACH (Array, tile, builder->tiles)
        if (tile->element == type && tile->extents[1] >= pitch && tile->extents[0] >= across) {
            exchange.array = tile;
            room = tile->extents[0];
        }
    while (across * exchange.rows * 2 <= room &&
           tiling->per_thread[ROWS] % (exchange.rows * 2) == 0)
        exchange.rows *= 2;
    if (!exchange.array) {
        exchange.array = declare_array(block, "exchange", type, STORAGE_SHARED, 2,
                                       (int64_t[]){across * exchange.rows, pitch});
        exchange.array->alignment = VECTOR_BYTES;
    }
    return exchange;
}

// Registers cannot be indexed, so each row tests whether it belongs to this pass.
static void move_sums(const TileBuilder *builder, Exchange exchange, Stmt *block, Expr *pass,
                      bool is_leaving)
{
    const Tiling *tiling = builder->tiling;
    int run = tiling->run[COLUMNS];
    Repeat row = unrolled(block, "row", tiling->per_thread[ROWS]);
    Expr *is_due = equals(divide(row.counter, small(exchange.rows)), pass);
    Repeat each = unrolled(when(row.body, is_due), "run", tiling->per_thread[COLUMNS] / run);
    Expr *line = expr_add(expr_scale(builder->position[ROWS], exchange.rows),
                          modulo(row.counter, small(exchange.rows)));
    Expr *place =
        expr_add(builder->corner[COLUMNS], expr_scale(each.counter, run * tiling->lanes[COLUMNS]));
    Expr *shared = as_vector(element2(exchange.array, line, place), run);
    Expr *own = as_vector(element2(builder->sums, row.counter, expr_scale(each.counter, run)), run);
    stmt_append(each.body, is_leaving ? stmt_assign(shared, own) : stmt_assign(own, shared));
}

// The points of one pass. `body` reads or writes `cell`, which stands for the point's place in the
// exchange.
typedef struct {
    const TileBuilder *builder;
    Exchange exchange;
    const Mask *mask;
    Expr *cell;
    Stmt *body;
    List *early;        // Variables for what the body loads before its first store
    GHashTable *values; // Of those
    Expr *needs_early;  // Whether it runs those loads
} Points;

static Points points_new(const TileBuilder *builder, Exchange exchange, const Mask *mask)
{
    Array *cell = array_new_local("cell", exchange.array->element, STORAGE_PRIVATE, 0, NULL);
    return (Points){.builder = builder,
                    .exchange = exchange,
                    .mask = mask,
                    .cell = expr_load(cell, NULL),
                    .body = stmt_block(NULL),
                    .early = list_new(),
                    .values = table_new(),
                    .needs_early = expr_bool(true)};
}

// Declares the point's counters, and gives whether it is the kernel's and its place in the
// exchange.
static Expr *enter_point(const Points *points, Stmt *block, Expr *pass, Expr *number, Expr **cell)
{
    const TileBuilder *builder = points->builder;
    int threads = tiling_threads(builder->tiling), width = builder->tiling->tile[COLUMNS];
    Expr *rows = small(points->exchange.rows);
    Expr *index = builder->thread, *skipped = expr_scale(number, threads / width);
    if (threads % width != 0) {
        index = expr_add(index, expr_scale(number, threads));
        skipped = small(0);
    }
    Expr *line = stmt_let(block, "line", expr_add(divide(index, small(width)), skipped));
    Expr *own_row =
        stmt_let(block, "own_row", expr_add(expr_multiply(rows, pass), modulo(line, rows)));
    Expr *offsets[] = {
        stmt_let(block, "row", tile_place(builder, ROWS, divide(line, rows), own_row)),
        stmt_let(block, "column", modulo(index, small(width)))};
    for (int side = ROWS; side <= COLUMNS; side++)
        stmt_append(block, stmt_declare(builder->product->ranges[side]->counter,
                                        expr_add(builder->origin[side], widen(offsets[side]))));
    *cell = element2(points->exchange.array, line, offsets[COLUMNS]);
    return mask_holds(points->mask, offsets);
}

// A thread makes the loads of several points before it waits for the first.
static void run_points(const Points *points, Stmt *block, Expr *pass)
{
    const Tiling *tiling = points->builder->tiling;
    int count = points->exchange.rows * tiling->per_thread[COLUMNS];
    int batch = list_count(points->early) > 0 ? MAX_BATCH : 1;
    while (batch > 1 && (count % batch != 0 || batch * code_size(points->body) > MAX_BATCH_SIZE ||
                         batch * list_count(points->early) > 2 * MAX_BATCH))
        batch /= 2;
    bool is_short = batch == 1 && code_size(points->body) <= MAX_BATCH_SIZE / MAX_BATCH;
    Repeat round = repeat(block, "batch", count / batch, is_short ? "unroll 4" : "unroll 1");
    Stmt *loads = stmt_block(NULL), *work = stmt_block(NULL), *body = points->body;
    Repeat load = unrolled(loads, "point", batch), run = unrolled(work, "point", batch);
    Expr *first = expr_scale(round.counter, batch), *cell;
    Expr *is_needed =
        expr_and(points->needs_early,
                 enter_point(points, load.body, pass, expr_add(first, load.counter), &cell));
    FOR_EACH (Variable, early, points->early) {
        Array *values = declare_array(round.body, early->name, early->type, STORAGE_PRIVATE, 1,
                                      (int64_t[]){batch});
        Expr *value = g_hash_table_lookup(points->values, early);
        stmt_append(load.body,
                    stmt_assign(element(values, load.counter),
                                expr_select(is_needed, value, expr_number(early->type, 0))));
        body = stmt_replace(body, early, element(values, run.counter));
    }
    if (list_count(points->early) > 0)
        stmt_append(round.body, stmt_clone(loads));
    Expr *is_point = enter_point(points, run.body, pass, expr_add(first, run.counter), &cell);
    stmt_splice(when(run.body, is_point), stmt_replace_expr(body, points->cell, cell));
    stmt_append(round.body, stmt_clone(work));
}

typedef struct {
    Points *points;
    List *locals;
} Hoister;

static Expr *hoist_loads(Expr *expr, void *context)
{
    Hoister *hoister = context;
    if (!is_delicate(expr) || !has_loads(expr))
        return expr_map(expr, hoist_loads, context);
    const List *arrays = expr_uses(expr).arrays_read;
    FOR_EACH (const Array, array, arrays)
        if (!is_global(array))
            return expr;
    if (expr_mentions_any(expr, hoister->locals))
        return expr;
    const char *name = arena_printf("%s_values", ((const Array *)list_at(arrays, 0))->name);
    Variable *early = variable_new(name, expr->type);
    list_add(hoister->points->early, early);
    g_hash_table_insert(hoister->points->values, early, expr);
    return expr_variable(early);
}

// Gives the code with variables in place of what it loads before its first store.
static Stmt *take_early_loads(Points *points, Stmt *code)
{
    Hoister hoister = {points, declared_variables(code)};
    list_add(hoister.locals, points->builder->product->accumulator->total);
    Stmt *block = stmt_block(NULL);
    bool has_stored = false;
    FOR_EACH (Stmt, original, stmt_children(code)) {
        Stmt *child = original;
        if (!has_stored && child->kind == STMT_UPDATE && child->update.target->kind == EXPR_LOAD)
            child = update_spelled_out(child);
        child = stmt_copy(child);
        if (!has_stored && child->kind == STMT_ASSIGN)
            child->assign.value = hoist_loads(child->assign.value, &hoister);
        if (!has_stored && child->kind == STMT_DECLARE && child->declare.value)
            child->declare.value = hoist_loads(child->declare.value, &hoister);
        has_stored |= list_count(stmt_uses(child).arrays_written) > 0;
        stmt_append(block, child);
    }
    return block;
}

static Repeat each_pass(const TileBuilder *builder, Exchange exchange, Stmt *block)
{
    return repeat(block, "pass", builder->tiling->per_thread[ROWS] / exchange.rows, "unroll 1");
}

// An ordered sum must start from its initial value; any other starts from the identity.
void sums_start(const TileBuilder *builder, Exchange exchange, Stmt *block, const Mask *mask)
{
    const Accumulator *accumulator = builder->product->accumulator;
    const Kernel *kernel = builder->product->lowering->kernel;
    Repeat row = unrolled(block, "row", builder->tiling->per_thread[ROWS]);
    Repeat column = unrolled(row.body, "column", builder->tiling->per_thread[COLUMNS]);
    stmt_append(column.body, stmt_assign(element2(builder->sums, row.counter, column.counter),
                                         accumulator->identity));
    if (!kernel->is_ordered)
        return;
    Points points = points_new(builder, exchange, mask);
    stmt_splice(points.body, kernel->before);
    stmt_append(points.body, stmt_assign(points.cell, accumulator->initial));
    points.body = take_early_loads(&points, points.body);
    Repeat pass = each_pass(builder, exchange, block);
    run_points(&points, pass.body, pass.counter);
    stmt_append(pass.body, barrier());
    move_sums(builder, exchange, pass.body, pass.counter, false);
    stmt_append(pass.body, barrier());
}

static Stmt *end_of_point(const Product *product)
{
    const Kernel *kernel = product->lowering->kernel;
    if (!kernel->is_ordered)
        return fold_finish_point(kernel, &product->fold);
    Stmt *block = stmt_block(NULL);
    if (list_count(stmt_uses(kernel->before).arrays_written) == 0)
        stmt_splice(block, kernel->before);
    stmt_splice(block, kernel->after);
    return block;
}

void sums_finish(const TileBuilder *builder, Exchange exchange, Stmt *block, const Mask *mask,
                 const List *scratch, Expr *parts)
{
    const Product *product = builder->product;
    Points points = points_new(builder, exchange, mask);
    points.needs_early = expr_not(has_several(parts));
    Expr *place[] = {
        grid_value("block_y"),
        ranges_position(ranges_of(product->lowering, product->lowering->kernel->axes))};
    stmt_append(points.body, stmt_declare(product->accumulator->total, points.cell));
    stmt_splice(points.body, stmt_if(has_several(parts), fold_store(&product->fold, scratch, place),
                                     take_early_loads(&points, end_of_point(product))));
    stmt_append(block,
                stmt_comment("The sums leave through shared memory, so that stores coalesce."));
    Repeat pass = each_pass(builder, exchange, block);
    move_sums(builder, exchange, pass.body, pass.counter, true);
    stmt_append(pass.body, barrier());
    run_points(&points, pass.body, pass.counter);
    stmt_append(pass.body, barrier());
}
