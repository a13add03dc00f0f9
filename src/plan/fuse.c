// Joins neighbouring kernels over the same space, point by point.
//
// The two bodies are put under one set of loops, and the result is judged like any other nest. If
// those loops are still parallel, no point needs another's work, so the fusion is legal.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/bounds.h"

enum {
    MOST_FUSED_ARRAYS = 24
};

// Maps the second band's counters to the first's, or gives NULL if their spaces differ.
static GHashTable *match_counters(const List *first, const List *second)
{
    GHashTable *counters = table_new();
    if (list_count(first) != list_count(second))
        return NULL;
    for (int index = 0; index < list_count(first); index++) {
        const Loop *one = band_loop(first, index);
        const Loop *other = band_loop(second, index);
        if (!index_equal(one->lower, expr_substitute(other->lower, counters)) ||
            !index_equal(one->upper, expr_substitute(other->upper, counters)))
            return NULL;
        g_hash_table_insert(counters, other->counter, expr_variable(one->counter));
    }
    return counters;
}

static List *arrays_of(Stmt *tree)
{
    Uses uses = stmt_uses(tree);
    FOR_EACH (const Array, array, uses.arrays_written)
        list_add_once(uses.arrays_read, array);
    return uses.arrays_read;
}

// A GPU saves a launch even where nothing is shared. A CPU only gains by touching memory once.
static bool may_gain(const Planner *planner, const Piece *first, const Piece *second)
{
    List *arrays = arrays_of(first->source);
    int shared = 0;
    FOR_EACH (const Array, array, arrays_of(second->source)) {
        shared += list_has(arrays, array);
        list_add_once(arrays, array);
    }
    return (shared > 0 || planner->is_gpu) && list_count(arrays) <= MOST_FUSED_ARRAYS;
}

// The fused kernel must have every recipe that its parts had.
static bool keeps_shape(const Kernel *fused, const Kernel *part)
{
    if (part->shape == SHAPE_CONTRACT)
        return fused->shape == SHAPE_CONTRACT;
    return list_count(part->sum_axes) == 0 || list_count(fused->sum_axes) > 0;
}

// The two bodies under the first band, as a kernel; or NULL.
static Piece *merge_bands(const Planner *planner, Scope scope, const List *first,
                          const List *second)
{
    GHashTable *counters = list_count(first) > 0 ? match_counters(first, second) : NULL;
    if (!counters)
        return NULL;
    Stmt *body = stmt_block(list_copy(stmt_children(band_body(first))));
    stmt_splice(body, stmt_substitute(stmt_clone(band_body(second)), counters));
    Stmt *nest = band_around(first, body);
    FOR_EACH (Stmt, loop, perfect_band(nest))
        loop->loop.is_promised = false;
    // If no iteration needs another, the second body cannot run too early.
    return band_shares_only_updates(scope, nest, list_count(first))
               ? piece_from_nest(planner, scope, nest)
               : NULL;
}

static Piece *fuse_points(const Planner *planner, Scope scope, const Piece *first,
                          const Piece *second)
{
    Piece *fused = may_gain(planner, first, second)
                       ? merge_bands(planner, scope, first->band, second->band)
                       : NULL;
    bool is_as_parallel = fused && list_count(fused->band) >= list_count(first->band);
    if (!is_as_parallel || !keeps_shape(fused->kernel, first->kernel) ||
        !keeps_shape(fused->kernel, second->kernel))
        return NULL;
    return fused;
}

static Expr *simplified(Expr *expr, void *context)
{
    (void)context;
    return expr->kind == EXPR_LOAD ? expr_simplify(expr) : expr;
}

// The long loops of a piece, around a body in which each channel that it stores is spelled out.
static List *by_pixels(const Piece *piece, bool *has_channels)
{
    List *band = list_copy(piece->band);
    if (list_count(band) > 1 && axis_is_over_channels(list_last(band)))
        g_ptr_array_set_size(band, list_count(band) - 1);
    Stmt *body = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(band_body(band))) {
        if (!axis_is_over_channels(child) || list_count(stmt_uses(child).arrays_written) == 0) {
            stmt_append(body, child);
            continue;
        }
        *has_channels = true;
        const Loop *loop = &child->loop;
        for (int64_t channel = 0; channel < band_constant_size(list_of(child)); channel++) {
            Stmt *copy = stmt_replace(loop->body, loop->counter, expr_offset(loop->lower, channel));
            stmt_splice(body, stmt_rewrite_exprs(stmt_clone(copy), simplified, NULL));
        }
    }
    return perfect_band(band_around(band, body));
}

// Where one nest hands whole pixels to another, their loops over channels would keep the values in
// memory, unless those loops are the same.
static Piece *fuse_pixels(const Planner *planner, Scope scope, const Piece *first,
                          const Piece *second)
{
    if (!piece_is_map(first) || !piece_is_map(second) || !may_gain(planner, first, second) ||
        !arrays_may_meet(stmt_uses(first->source).arrays_written,
                         stmt_uses(second->source).arrays_read) ||
        (axis_is_over_channels(list_last(first->band)) &&
         axis_is_over_channels(list_last(second->band)) &&
         fuse_points(planner, scope, first, second)))
        return NULL;
    bool has_channels = false;
    const List *one = by_pixels(first, &has_channels), *other = by_pixels(second, &has_channels);
    Piece *fused = has_channels ? merge_bands(planner, scope, one, other) : NULL;
    return fused && piece_is_map(fused) && list_count(fused->band) >= list_count(one) ? fused
                                                                                      : NULL;
}

static const Array *shared_matrix(const Piece *first, const Piece *second)
{
    const List *read = stmt_uses(second->source).arrays_read;
    FOR_EACH (const Array, array, arrays_of(first->source))
        if (array->rank == 2 && list_has(read, array))
            return array;
    return NULL;
}

// The outer loops of a nest that walks the matrix once, with that over its rows first; or NULL.
static List *by_rows(Scope scope, const Piece *piece, const Array *matrix)
{
    Shape shape = piece->kernel->shape;
    if ((shape != SHAPE_MAP && shape != SHAPE_REDUCE) || list_count(piece->band) == 0)
        return NULL;
    List *band = perfect_band(piece->source), *order = list_new();
    FOR_EACH (const Expr, load, stmt_find_exprs(piece->source, EXPR_LOAD))
        FOR_EACH (const Stmt, loop, load->array == matrix ? band : NULL)
            if (expr_mentions(load->operands[0], loop->loop.counter))
                list_add_once(order, loop);
    if (list_count(order) != 1 || list_count(band) > 2)
        return NULL;
    if (list_at(order, 0) == list_at(band, 0))
        return band;
    // The outer loop is an axis, so it may move inside.
    list_add(order, list_at(band, 0));
    const List *loops =
        list_count(piece->kernel->axes) > 0 ? model_reorder_loops(scope, band, order) : NULL;
    return loops ? perfect_band(band_around(loops, band_body(band))) : NULL;
}

static bool has_sum(const Piece *piece)
{
    return piece->kernel->shape == SHAPE_REDUCE || stmt_has_loops(piece->kernel->body);
}

// Two passes over a matrix become one, even where one sums its rows and the other its columns. A
// CPU may also just run both on each row, while that is in the cache.
static Piece *fuse_rows(const Planner *planner, Scope scope, const Piece *first,
                        const Piece *second)
{
    const Array *matrix = has_sum(first) || has_sum(second) ? shared_matrix(first, second) : NULL;
    List *one = matrix ? by_rows(scope, first, matrix) : NULL,
         *other = one ? by_rows(scope, second, matrix) : NULL;
    if (!other)
        return NULL;
    Piece *fused = list_count(one) == 2 ? merge_bands(planner, scope, one, other) : NULL;
    if (planner->is_gpu)
        return fused && list_count(fused->kernel->sum_axes) > 0 ? fused : NULL;
    if (fused && fused->kernel->shape == SHAPE_REDUCE)
        return fused;
    return merge_bands(planner, scope, list_of(list_at(one, 0)), list_of(list_at(other, 0)));
}

static Piece *fuse_kernels(const Planner *planner, Scope scope, const Piece *first,
                           const Piece *second)
{
    Piece *fused = fuse_pixels(planner, scope, first, second);
    if (!fused)
        fused = fuse_points(planner, scope, first, second);
    return fused || planner->is_rescheduled ? fused : fuse_rows(planner, scope, first, second);
}

static Stmt *joined_source(const Piece *first, const Piece *second)
{
    Stmt *block = stmt_block(list_copy(stmt_children(first->source)));
    stmt_splice(block, second->source);
    return block;
}

static bool is_serial(const Piece *piece)
{
    return !piece->kernel && !piece->host;
}

static bool is_whole_sum(const Piece *piece)
{
    return piece->kernel && list_count(piece->kernel->axes) == 0 &&
           list_count(piece->kernel->scattered) == 0;
}

static bool is_one_statement_run(const Piece *piece)
{
    return is_serial(piece) && !stmt_has_loops(piece->source);
}

// The statements around a sum to one scalar join its kernel, which saves their launches.
static Piece *absorb_statements(const Planner *planner, Scope scope, const Piece *first,
                                const Piece *second)
{
    if (!(is_whole_sum(first) && is_one_statement_run(second)) &&
        !(is_one_statement_run(first) && is_whole_sum(second)))
        return NULL;
    Piece *joined = piece_from_nest(planner, scope, joined_source(first, second));
    // A `before` that is left would be run by every part of the sum.
    return joined && list_count(stmt_uses(joined->kernel->before).arrays_written) == 0 ? joined
                                                                                       : NULL;
}

typedef Piece *Joiner(const Planner *planner, Scope scope, const Piece *first, const Piece *second);

static Piece *join_kernels(const Planner *planner, Scope scope, const Piece *first,
                           const Piece *second)
{
    if (is_serial(first) && is_serial(second))
        return piece_new(joined_source(first, second));
    bool are_kernels = first->kernel && second->kernel;
    return are_kernels && planner_allows(planner, "fuse")
               ? fuse_kernels(planner, scope, first, second)
               : NULL;
}

// Each piece joins the nearest earlier one that takes it, passing those that it has no tie to.
static List *join_all(const Planner *planner, Scope scope, const List *pieces, Joiner *join)
{
    enum {
        FARTHEST = 6
    };
    List *result = list_new();
    FOR_EACH (Piece, piece, pieces) {
        int at = list_count(result) - 1;
        Piece *joined = NULL;
        for (; at >= MAX(list_count(result) - FARTHEST, 0); at--) {
            joined = join(planner, scope, list_at(result, at), piece);
            if (joined || !pieces_can_swap(list_at(result, at), piece))
                break;
        }
        if (joined)
            result->pdata[at] = joined;
        else
            list_add(result, piece);
    }
    return result;
}

List *fuse_pieces(const Planner *planner, Scope scope, const List *pieces)
{
    List *fused = join_all(planner, scope, pieces, join_kernels);
    for (int count = list_count(pieces); list_count(fused) < count;) {
        count = list_count(fused);
        fused = join_all(planner, scope, fused, join_kernels);
    }
    return join_all(planner, scope, fused, absorb_statements);
}
