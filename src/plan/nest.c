// Chooses the axes of one kernel from the perfectly nested loops at the top of a nest.
//
// A loop that ties no two iterations together becomes an axis, however deep it stands. If there is
// none, loops that only share updates will do: as sum axes, or as axes with scattered arrays.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/bounds.h"
#include "model/dependence.h"

enum {
    FEWEST_USEFUL_POINTS = 4
};

typedef struct {
    const Planner *planner;
    Scope scope;
    List *band;
    List *accesses;
} Nest;

static List *free_loops(const Nest *nest)
{
    List *loops = list_new();
    FOR_EACH (const Stmt, loop, nest->band) {
        if (!loop_has_host_bounds(loop) || list_count(loops) == MAX_KERNEL_AXES - 1)
            break;
        if (carried_is_nothing(
                model_carried(nest->scope.model, nest->accesses, loop, band_counters(loops))))
            list_add(loops, loop);
    }
    return loops;
}

// Whether the loop only runs over the few neighbouring elements of a pixel or record.
static bool stores_channels(const Nest *nest, const Stmt *loop)
{
    bool are_neighbours = axis_is_over_channels(loop);
    FOR_EACH (const Access, access, are_neighbours ? nest->accesses : NULL) {
        const Expr *slope =
            access->writes ? load_slope(access->place, loop->loop.counter) : expr_index(1);
        are_neighbours &= slope && expr_is_integer(slope, 1);
    }
    return are_neighbours;
}

static List *contiguous_last(const Nest *nest, const List *loops)
{
    const Stmt *best = list_last(loops);
    FOR_EACH (const Stmt, loop, stores_channels(nest, best) ? NULL : loops)
        if (accesses_contiguity(nest->accesses, loop->loop.counter) >
            accesses_contiguity(nest->accesses, best->loop.counter))
            best = loop;
    List *order = list_copy(loops);
    g_ptr_array_remove(order, (void *)best);
    list_add(order, best);
    return order;
}

static bool add_axes(Scope *scope, Kernel *kernel, const List *loops)
{
    FOR_EACH (const Stmt, loop, loops) {
        Axis *axis = axis_new(loop->loop.counter, loop->loop.lower, loop->loop.upper);
        if (!loop_has_host_bounds(loop) || !model_set_hull(*scope, kernel->axes, axis))
            return false;
        list_add(kernel->axes, axis);
        *scope = scope_enter_loop(*scope, &loop->loop);
    }
    return true;
}

static Piece *piece_with_kernel(Stmt *source, List *scattered)
{
    Piece *piece = piece_new(source);
    piece->kernel = kernel_new(source, SHAPE_SERIAL); // Until its point gives it a shape
    piece->kernel->scattered = scattered;
    return piece;
}

// `axes` are some of the band's loops, in their new order; the others keep theirs, inside.
static Piece *piece_with_axes(const Nest *nest, const List *axes, List *scattered)
{
    List *order = list_copy(axes);
    FOR_EACH (const Stmt, loop, nest->band)
        list_add_once(order, loop);
    List *loops = model_reorder_loops(nest->scope, nest->band, order);
    if (!loops)
        return NULL;
    // A pragma's promise is about the loop where it stood.
    for (int index = 0; index < list_count(loops); index++)
        ((Stmt *)list_at(loops, index))->loop.is_promised &=
            index < list_count(axes) || list_at(order, index) == list_at(nest->band, index);
    Piece *piece = piece_with_kernel(band_around(loops, band_body(nest->band)), scattered);
    piece->band = perfect_band(piece->source);
    g_ptr_array_set_size(piece->band, list_count(axes));
    Scope scope = nest->scope;
    if (!add_axes(&scope, piece->kernel, piece->band))
        return NULL;
    piece_set_point(nest->planner, scope, piece, band_body(piece->band));
    return piece;
}

static Piece *piece_over_free_loops(const Nest *nest, List *loops)
{
    Piece *piece = piece_with_axes(nest, contiguous_last(nest, loops), list_new());
    while (!piece && list_count(loops) > 0) {
        piece = piece_with_axes(nest, loops, list_new());
        g_ptr_array_set_size(loops, list_count(loops) - 1);
    }
    if (!piece || list_count(piece->kernel->sum_axes) > 0)
        return piece;
    int64_t points = band_constant_size(piece->band);
    return points >= 0 && points < FEWEST_USEFUL_POINTS ? NULL : piece;
}

static bool can_scatter(const List *accesses, const void *object)
{
    const Access *first = NULL;
    FOR_EACH (const Access, access, accesses) {
        if (access->object != object)
            continue;
        first = first ? first : access;
        if (access->place->kind != EXPR_LOAD || access->place->array->may_coincide ||
            !accesses_commute(first, access) || access->update->on_win ||
            access->update->is_ordered)
            return false;
    }
    return true;
}

static bool is_subset(const List *part, const List *whole)
{
    FOR_EACH (const void, item, part)
        if (!list_has(whole, item))
            return false;
    return true;
}

static Piece *piece_with_scatter(const Nest *nest, Carried outermost)
{
    FOR_EACH (const void, object, outermost.updated)
        if (!can_scatter(nest->accesses, object))
            return NULL;
    List *axes = list_new();
    FOR_EACH (const Stmt, loop, nest->band) {
        Carried carried =
            model_carried(nest->scope.model, nest->accesses, loop, band_counters(axes));
        if (carried.blocker || !is_subset(carried.updated, outermost.updated) ||
            !loop_has_host_bounds(loop) || list_count(axes) == MAX_KERNEL_AXES - 1)
            break;
        list_add(axes, loop);
    }
    return list_count(axes) > 0 ? piece_with_axes(nest, axes, outermost.updated) : NULL;
}

// A kernel without axes, whose one point is a parallel sum.
static Piece *piece_from_sum(const Planner *planner, Scope scope, Stmt *nest, List *scattered)
{
    Piece *piece = piece_with_kernel(nest, scattered);
    piece_set_point(planner, scope, piece, stmt_block(stmt_children(nest)));
    if (list_count(piece->kernel->sum_axes) == 0 || piece->kernel->is_ordered)
        return NULL;
    piece->band = perfect_band(nest);
    g_ptr_array_set_size(piece->band,
                         MIN(list_count(piece->band), list_count(piece->kernel->sum_axes)));
    return piece;
}

// Those of the updated objects whose elements the loop chooses, unlike a total's.
static List *varying_targets(const List *accesses, const List *updated, Stmt *loop)
{
    const List *outside = stmt_uses(loop).variables_read;
    List *varying = list_new();
    FOR_EACH (const Access, access, accesses) {
        if (!access->update || !list_has(updated, access->object) ||
            access->place->kind != EXPR_LOAD)
            continue;
        Uses uses = expr_uses(access->place);
        if (list_count(expr_find(access->place, EXPR_LOAD)) > 1 ||
            !is_subset(uses.variables_read, outside))
            list_add_once(varying, access->object);
    }
    return varying;
}

static Piece *piece_over_updates(const Nest *nest, Stmt *loop)
{
    Carried carried = model_carried(nest->scope.model, nest->accesses, loop, NULL);
    if (carried.blocker || carried.is_ordered || list_count(carried.updated) == 0)
        return NULL;
    List *varying = varying_targets(nest->accesses, carried.updated, loop);
    if (list_count(varying) == list_count(carried.updated))
        return piece_with_scatter(nest, carried);
    FOR_EACH (const void, object, varying)
        if (!can_scatter(nest->accesses, object))
            return NULL;
    return piece_from_sum(nest->planner, nest->scope, loop, varying);
}

Piece *piece_from_nest(const Planner *planner, Scope scope, Stmt *source)
{
    if (source->kind != STMT_FOR)
        return piece_from_sum(planner, scope, source, list_new());
    Nest nest = {planner, scope, perfect_band(source), model_accesses(scope, source)};
    List *loops = free_loops(&nest);
    Piece *piece = list_count(loops) > 0 ? piece_over_free_loops(&nest, loops) : NULL;
    return piece ? piece : piece_over_updates(&nest, source);
}

Piece *piece_from_tiles(Scope scope, const List *band)
{
    Piece *piece = piece_with_kernel(list_at(band, 0), list_new());
    Kernel *kernel = piece->kernel;
    kernel->shape = SHAPE_GENERAL;
    kernel->optimisation = "tile";
    kernel->body = band_body(band);
    return add_axes(&scope, kernel, band) ? piece : NULL;
}

bool band_shares_only_updates(Scope scope, Stmt *nest, int depth)
{
    const List *accesses = model_accesses(scope, nest), *band = perfect_band(nest);
    List *outer = list_new();
    for (int index = 0; index < depth; index++) {
        const Stmt *loop = list_at(band, index);
        Carried carried = model_carried(scope.model, accesses, loop, outer);
        if (carried.blocker || carried.is_ordered)
            return false;
        list_add(outer, loop->loop.counter);
    }
    return true;
}
