// Needs a loop that takes one image after another through the same stages, as one over the planes
// of a picture or the frames of a film does; fuses the stages inside it.
//
// The temporaries then stay in tiles. Small images are left to the usual plan, which runs many at
// once.
#include "plan/planner.h"

#include "model/dependence.h"

static const double FEWEST_POINTS = 100000;

// Whether no iteration needs what another, or the code around the loop, left in the array.
static bool is_scratch(Scope inside, const Stmt *loop, const Stmt *body, const Array *array)
{
    FOR_EACH (Stmt, other, stmt_children(body))
        if (other != loop && list_has(stmt_uses(other).arrays_read, array))
            return false;
    const List *own = accesses_to(model_accesses(inside, loop->loop.body), array);
    return accesses_write_first(inside.model, own);
}

// The temporary images of a loop in which all else that is stored moves with the counter; or NULL.
static List *temporary_images(Stmt *loop)
{
    List *images = list_new(), *written = stmt_uses(loop).arrays_written;
    FOR_EACH (Expr, access, stmt_find_exprs(loop, EXPR_LOAD)) {
        if (!list_has(written, access->array) || expr_mentions(access, loop->loop.counter))
            continue;
        if (!access->array->is_dead_after || access->array->rank < 2)
            return NULL;
        list_add_once(images, access->array);
    }
    return images;
}

Piece *plan_planes(Planner *planner, Scope scope, const Stmt *body, Stmt *loop)
{
    const List *images = loop_depth(loop) >= 3 ? temporary_images(loop) : NULL;
    Expr *points = list_count(images) ? estimate_iterations(loop->loop.body) : NULL;
    if (!points || planner->is_modest || !planner_allows(planner, "fuse-tiles") ||
        expr_mentions(points, loop->loop.counter) || !loop_has_host_bounds(loop))
        return NULL;
    Scope inside = scope_enter_loop(scope, &loop->loop);
    List *needed = stmt_uses(loop).arrays_written;
    FOR_EACH (Array, image, images)
        if (!is_scratch(inside, loop, body, image) || !g_ptr_array_remove(needed, image))
            return NULL;
    Planner trial = *planner;
    trial.refusal = ARENA_NEW(Remark);
    const List *stages = plan_stages(&trial, inside, loop->loop.body, needed);
    if (trial.refusal->text || !pieces_have(stages, SHAPE_PIPELINE))
        return NULL;
    Stmt *one_by_one = stmt_block(list_of(band_around(list_of(loop), pieces_as_host(stages))));
    const List *at_once = fuse_pieces(planner, scope, plan_loop(planner, scope, stmt_clone(loop)));
    Expr *are_large = expr_less(expr_real(type_double, FEWEST_POINTS), points);
    return piece_on_host(loop, stmt_if(are_large, one_by_one, pieces_as_host(at_once)));
}
