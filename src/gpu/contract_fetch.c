// Needs a contraction's factors; gives the code that brings one slab of each to shared memory.
// Threads read along the axis on which memory is contiguous, and the tile is always stored with
// the depth outermost. The fetch only loads, and the commit does a factor's arithmetic, so nothing
// waits for a load until the commit.
#include "gpu/contract.h"

#include "gpu/access.h"

enum {
    MAX_FETCH_LANES = 4
};

typedef struct {
    const TileBuilder *builder;
    const Factor *factor;
    Array *tile;
    Expr *condition; // A constraint, if the factor has this value only where that holds; or NULL
    int along;       // The factor's side, or DEPTH
    int lanes, chunks;
    List *pieces;                   // Expr: the parts of the factor that the fetch evaluates
    List *copies;                   // A private array for each
    Expr *depth_origin, *first_row; // Of the slab, and of its buffer in the tile
} Fetch;

// Whatever could go wrong outside the kernel's bounds is in a piece.
static bool collect_pieces(Expr *expr, void *pieces)
{
    if (is_delicate(expr))
        add_distinct(pieces, expr);
    return !is_delicate(expr);
}

static Variable *counter_of(const Product *product, int axis)
{
    return product->ranges[axis]->counter;
}

static int contiguous_axis(const Product *product, const Factor *factor)
{
    int votes = 0;
    FOR_EACH (Expr, load, expr_find(factor->value, EXPR_LOAD)) {
        Variable *own = counter_of(product, factor->side);
        Variable *depth = counter_of(product, DEPTH);
        if (expr_mentions(load, own) && expr_mentions(load, depth))
            votes += is_strided(load, own) ? 1 : -1;
    }
    return votes > 0 && may(product->lowering, "gpu-coalesce") ? DEPTH : factor->side;
}

static bool is_vector_piece(const Product *product, const Factor *factor, int along, Expr *piece)
{
    int across = along == DEPTH ? factor->side : DEPTH;
    return may(product->lowering, "gpu-vectorise") && piece->kind == EXPR_LOAD &&
           allows_vectors(piece->array) && access_slope(piece, counter_of(product, along)) == 1 &&
           access_slope(piece, counter_of(product, across)) != SLOPE_IRREGULAR;
}

bool factor_can_copy_async(const Product *product, const Factor *factor)
{
    return factor->value->type->size >= type_int->size &&
           contiguous_axis(product, factor) == factor->side &&
           is_vector_piece(product, factor, factor->side, factor->value);
}

static bool is_vector(const Fetch *fetch, Expr *piece)
{
    return fetch->lanes > 1 &&
           is_vector_piece(fetch->builder->product, fetch->factor, fetch->along, piece);
}

static int choose_lanes(const Fetch *fetch)
{
    const Tiling *tiling = fetch->builder->tiling;
    const Type *type = fetch->tile->element;
    int lanes = MIN(MAX_FETCH_LANES, VECTOR_BYTES / (int)type->size);
    bool has_vectors = false;
    FOR_EACH (Expr, piece, fetch->pieces)
        if (is_vector_piece(fetch->builder->product, fetch->factor, fetch->along, piece)) {
            lanes = MIN(lanes, VECTOR_BYTES / (int)piece->type->size);
            has_vectors = true;
        }
    bool fits = tiling->tile[fetch->along] % lanes == 0 && tiling->tile[DEPTH] % lanes == 0;
    return has_vectors && fits && type != type_bool ? lanes : 1;
}

// One of a thread's chunks, which are runs of `lanes` elements along the contiguous axis.
typedef struct {
    Stmt *body;
    Expr *number, *line, *start;
} Chunk;

static Chunk each_chunk(const Fetch *fetch, Stmt *block)
{
    const Tiling *tiling = fetch->builder->tiling;
    int threads = tiling_threads(tiling), per_line = tiling->tile[fetch->along] / fetch->lanes;
    int lines = tiling->tile[fetch->along == DEPTH ? fetch->factor->side : DEPTH];
    Repeat each = unrolled(block, "chunk", fetch->chunks);
    Expr *place = fetch->builder->thread, *skipped = expr_scale(each.counter, threads / per_line);
    if (threads % per_line != 0) {
        place = expr_add(place, expr_scale(each.counter, threads));
        skipped = small(0);
    }
    Chunk chunk = {each.body, each.counter, NULL, NULL};
    chunk.line = expr_add(stmt_let(each.body, "line", divide(place, small(per_line))), skipped);
    chunk.start =
        stmt_let(each.body, "start", expr_scale(modulo(place, small(per_line)), fetch->lanes));
    if (lines * per_line % threads != 0)
        chunk.body = when(each.body, expr_less(chunk.line, small(lines)));
    return chunk;
}

// The offsets of a chunk's element in the tile, by ROWS, COLUMNS and DEPTH.
static Expr **offsets_of(const Fetch *fetch, Chunk chunk, Expr *lane)
{
    Expr **offsets = ARENA_ARRAY(Expr *, 3);
    offsets[ROWS] = offsets[COLUMNS] = offsets[DEPTH] = chunk.line;
    offsets[fetch->along] = expr_add(chunk.start, lane);
    return offsets;
}

static Expr *evaluate_at(const Fetch *fetch, Expr *expr, Expr *depth_origin, Expr *const *offsets)
{
    const TileBuilder *builder = fetch->builder;
    int side = fetch->factor->side;
    expr = expr_replace(expr, counter_of(builder->product, side),
                        expr_add(builder->origin[side], widen_terms(offsets[side])));
    return expr_replace(expr, counter_of(builder->product, DEPTH),
                        expr_add(depth_origin, widen_terms(offsets[DEPTH])));
}

static Expr *copy_place(const Fetch *fetch, int piece, Chunk chunk, Expr *lane)
{
    return element(list_at(fetch->copies, piece),
                   expr_add(expr_scale(chunk.number, fetch->lanes), lane));
}

static Expr *tile_element(const Fetch *fetch, Expr *const *offsets)
{
    return element2(fetch->tile, expr_add(fetch->first_row, offsets[DEPTH]),
                    offsets[fetch->factor->side]);
}

// If the first two lines of the first slab are aligned, all lines of all slabs are.
static Expr *lines_are_aligned(const Fetch *fetch)
{
    Expr *all = expr_bool(true), *start = fetch->builder->product->ranges[DEPTH]->start;
    FOR_EACH (Expr, piece, fetch->pieces)
        for (int line = 0; line < 2 && is_vector(fetch, piece); line++) {
            Chunk chunk = {.line = small(line), .start = small(0)};
            Expr *load = evaluate_at(fetch, piece, start, offsets_of(fetch, chunk, small(0)));
            all = expr_and(all, is_aligned(load, fetch->lanes * (int)piece->type->size));
        }
    return all;
}

static bool copies_async(const Fetch *fetch)
{
    return fetch->builder->tiling->copies_async && fetch->lanes > 1 &&
           factor_can_copy_async(fetch->builder->product, fetch->factor);
}

static Stmt *fetch_whole(const Fetch *fetch)
{
    Stmt *block = stmt_block(NULL);
    Chunk chunk = each_chunk(fetch, block);
    for (int index = 0; index < list_count(fetch->pieces); index++) {
        Expr *piece = list_at(fetch->pieces, index);
        int lanes = is_vector(fetch, piece) ? fetch->lanes : 1;
        Repeat lane = unrolled(chunk.body, "lane", fetch->lanes / lanes);
        Expr **offsets = offsets_of(fetch, chunk, lane.counter);
        Expr *value = evaluate_at(fetch, piece, fetch->depth_origin, offsets);
        Expr *copy = copy_place(fetch, index, chunk, lane.counter);
        if (copies_async(fetch)) {
            Expr *operands[] = {tile_element(fetch, offsets), value,
                                small(lanes * piece->type->size)};
            stmt_append(lane.body,
                        stmt_evaluate(expr_intrinsic("copy_async", type_void, 3, operands)));
        } else if (lanes > 1) {
            stmt_append(lane.body, stmt_assign(as_vector(copy, lanes), as_vector(value, lanes)));
        } else {
            stmt_append(lane.body, stmt_assign(copy, value));
        }
    }
    return block;
}

static List *loadable(const Fetch *fetch)
{
    List *constraints = list_copy(fetch->builder->product->loadable[fetch->factor->side]);
    if (fetch->condition)
        list_add(constraints, fetch->condition);
    return constraints;
}

// What stands in for an element outside the bounds never reaches a sum that is kept.
static Stmt *fetch_masked(const Fetch *fetch)
{
    const TileBuilder *builder = fetch->builder;
    Stmt *block = stmt_block(NULL);
    Mask mask = mask_new(block, loadable(fetch), tile_sides(builder, fetch->depth_origin));
    Chunk chunk = each_chunk(fetch, block);
    Repeat lane = unrolled(chunk.body, "lane", fetch->lanes);
    Expr **offsets = offsets_of(fetch, chunk, lane.counter);
    Expr *is_inside = stmt_let(lane.body, "is_inside", mask_holds(&mask, offsets));
    for (int index = 0; index < list_count(fetch->pieces); index++) {
        Expr *piece = list_at(fetch->pieces, index);
        Expr *value =
            expr_select(is_inside, evaluate_at(fetch, piece, fetch->depth_origin, offsets),
                        expr_number(piece->type, 0));
        stmt_append(lane.body, stmt_assign(copy_place(fetch, index, chunk, lane.counter), value));
    }
    return block;
}

typedef struct {
    const Fetch *fetch;
    Chunk chunk;
    Expr *lane;
} Element;

static Expr *use_copies(Expr *expr, void *context)
{
    const Element *element = context;
    for (int index = 0; index < list_count(element->fetch->pieces); index++)
        if (expr_equal(expr, list_at(element->fetch->pieces, index)))
            return copy_place(element->fetch, index, element->chunk, element->lane);
    return expr_map(expr, use_copies, context);
}

static Stmt *commit(const Fetch *fetch, bool is_whole)
{
    Stmt *block = stmt_block(NULL);
    Mask mask = mask_new(block, fetch->condition && !is_whole ? list_of(fetch->condition) : NULL,
                         tile_sides(fetch->builder, fetch->depth_origin));
    Chunk chunk = each_chunk(fetch, block);
    Array *values = NULL;
    if (fetch->along != DEPTH && fetch->lanes > 1) {
        values = declare_array(chunk.body, "values", fetch->tile->element, STORAGE_PRIVATE, 1,
                               (int64_t[]){fetch->lanes});
        values->alignment = VECTOR_BYTES;
    }
    Repeat lane = unrolled(chunk.body, "lane", fetch->lanes);
    Expr **offsets = offsets_of(fetch, chunk, lane.counter);
    Expr *value = use_copies(fetch->factor->value, &(Element){fetch, chunk, lane.counter});
    stmt_append(when(lane.body, mask_holds(&mask, offsets)),
                stmt_assign(values ? element(values, lane.counter) : tile_element(fetch, offsets),
                            evaluate_at(fetch, value, fetch->depth_origin, offsets)));
    if (values) {
        Expr *place = tile_element(fetch, offsets_of(fetch, chunk, small(0)));
        stmt_append(chunk.body, stmt_assign(as_vector(place, fetch->lanes),
                                            as_vector(element(values, small(0)), fetch->lanes)));
    }
    return block;
}

static int count_chunks(const Fetch *fetch)
{
    const Tiling *tiling = fetch->builder->tiling;
    int per_round = tiling_threads(tiling) * fetch->lanes;
    return (tiling->tile[fetch->factor->side] * tiling->tile[DEPTH] + per_round - 1) / per_round;
}

static void plan_fetch(Fetch *fetch, Stmt *declarations)
{
    const Factor *factor = fetch->factor;
    fetch->along = contiguous_axis(fetch->builder->product, factor);
    fetch->pieces = list_new();
    fetch->copies = list_new();
    expr_visit(factor->value, collect_pieces, fetch->pieces);
    fetch->lanes = choose_lanes(fetch);
    fetch->chunks = count_chunks(fetch);
    FOR_EACH (const Expr, piece, fetch->pieces) {
        const char *name = piece->kind == EXPR_LOAD ? piece->array->name : factor->label;
        Array *copy = declare_array(declarations, arena_printf("%s_next", name), piece->type,
                                    STORAGE_PRIVATE, 1, (int64_t[]){fetch->chunks * fetch->lanes});
        copy->alignment = VECTOR_BYTES;
        list_add(fetch->copies, copy);
    }
    if (fetch->lanes > 1)
        decide(fetch->builder->product->lowering, "gpu-vectorise",
               "operands are fetched %d elements at a time, if aligned", fetch->lanes);
}

static void add_transfer(Transfer *transfer, const Fetch *fetch, Stmt *invariants,
                         Stmt *declarations)
{
    const TileBuilder *builder = fetch->builder;
    Expr *is_whole =
        constraints_hold_throughout(loadable(fetch), tile_sides(builder, fetch->depth_origin));
    const char *label = fetch->factor->label;
    // Without vectors, neighbouring threads must take neighbouring elements.
    Fetch scalars = *fetch;
    scalars.lanes = 1;
    scalars.chunks = count_chunks(&scalars);
    if (fetch->lanes > 1)
        is_whole = expr_and(is_whole, stmt_let(invariants, arena_printf("%s_is_aligned", label),
                                               lines_are_aligned(fetch)));
    is_whole = stmt_let(declarations, arena_printf("%s_is_whole", label), is_whole);
    Stmt *whole_commit = copies_async(fetch) ? stmt_block(NULL) : commit(fetch, true);
    Expr *has_part = constraints_may_hold(fetch->condition ? list_of(fetch->condition) : NULL,
                                          tile_sides(builder, fetch->depth_origin));
    Stmt *part_commit = stmt_if(has_part, commit(&scalars, false), NULL);
    stmt_append(transfer->fetch, stmt_if(is_whole, fetch_whole(fetch),
                                         stmt_if(has_part, fetch_masked(&scalars), NULL)));
    stmt_splice(transfer->commit,
                fetch->lanes == 1 ? part_commit : stmt_if(is_whole, whole_commit, part_commit));
    stmt_splice(transfer->whole_fetch, fetch_whole(fetch));
    stmt_splice(transfer->whole_commit, stmt_clone(whole_commit));
    transfer->is_whole = expr_and(transfer->is_whole, is_whole);
}

static Stmt *wait_for_copies(void)
{
    return stmt_evaluate(expr_intrinsic("wait_for_copies", type_void, 0, NULL));
}

// The constraint that a comparison of indices stands for, or NULL.
static Expr *as_constraint(const Expr *test)
{
    if (test->kind != EXPR_BINARY || test->operands[0]->type != type_index)
        return NULL;
    bool rises = test->op == OP_LESS || test->op == OP_LESS_EQUAL;
    if (!rises && test->op != OP_GREATER && test->op != OP_GREATER_EQUAL)
        return NULL;
    bool is_strict = test->op == OP_LESS || test->op == OP_GREATER;
    return constraint_at_most(expr_offset(test->operands[!rises], is_strict),
                              test->operands[rises]);
}

// A symmetric matrix that is stored as a triangle is contiguous along one axis on either side of
// its diagonal, so each side has a fetch of its own.
static List *fetches_of(Fetch whole)
{
    const Product *product = whole.builder->product;
    List *counters = list_of(counter_of(product, whole.factor->side));
    list_add(counters, counter_of(product, DEPTH));
    FOR_EACH (Expr, choice, expr_find(whole.factor->value, EXPR_SELECT)) {
        Expr *condition = as_constraint(choice->operands[0]);
        if (!condition || !is_affine(condition, counters) ||
            expr_without_traps(condition) != condition)
            continue;
        List *halves = list_new();
        int axes[2];
        for (int is_false = 0; is_false <= 1; is_false++) {
            Factor *factor = arena_copy(whole.factor, sizeof *whole.factor);
            factor->value =
                expr_replace_expr(factor->value, choice, choice->operands[1 + is_false]);
            axes[is_false] = contiguous_axis(product, factor);
            Fetch *half = arena_copy(&whole, sizeof whole);
            half->factor = factor;
            half->condition = is_false ? constraint_at_most(condition, expr_index(-1)) : condition;
            list_add(halves, half);
        }
        if (axes[0] != axes[1])
            return halves;
    }
    return list_of(arena_copy(&whole, sizeof whole));
}

Transfer transfer_slab(const TileBuilder *builder, Stmt *invariants, Stmt *declarations,
                       Expr *depth_origin, Expr *buffer)
{
    const Product *product = builder->product;
    Transfer transfer = {stmt_block(NULL), stmt_block(NULL), stmt_block(NULL), stmt_block(NULL),
                         expr_bool(true)};
    for (int index = 0; index < list_count(product->factors); index++) {
        Fetch whole = {.builder = builder,
                       .factor = list_at(product->factors, index),
                       .tile = list_at(builder->tiles, index),
                       .depth_origin = depth_origin,
                       .first_row = expr_scale(buffer, builder->tiling->tile[DEPTH])};
        FOR_EACH (Fetch, fetch, fetches_of(whole)) {
            plan_fetch(fetch, declarations);
            add_transfer(&transfer, fetch, invariants, declarations);
        }
    }
    if (builder->tiling->copies_async) {
        stmt_append(transfer.commit, wait_for_copies());
        stmt_append(transfer.whole_commit, wait_for_copies());
    }
    return transfer;
}
