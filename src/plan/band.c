// Questions about loops, and about bands: lists of perfectly nested loops, outermost first.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/schedule.h"

enum {
    MOST_UNROLLED_CHANNELS = 4
};

Stmt *flat_block(Stmt *stmt)
{
    Stmt *flat = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(stmt))
        stmt_splice(flat, child);
    return flat;
}

List *perfect_band(Stmt *loop)
{
    List *band = list_new();
    while (loop && loop->kind == STMT_FOR) {
        list_add(band, loop);
        loop = stmt_only_child(loop->loop.body);
    }
    return band;
}

Stmt *band_around(const List *band, Stmt *body)
{
    for (int index = list_count(band) - 1; index >= 0; index--) {
        Stmt *loop = stmt_copy(list_at(band, index));
        loop->loop.body = flat_block(body);
        body = loop;
    }
    return body;
}

Stmt *loop_within_tile(const Stmt *loop, Expr *origin, int64_t first, int64_t end)
{
    Stmt *cut = stmt_copy(loop);
    cut->loop.lower = expr_maximum(loop->loop.lower, expr_offset(origin, first));
    cut->loop.upper = expr_minimum(loop->loop.upper, expr_offset(origin, end));
    cut->loop.most_trips = end - first;
    cut->loop.is_independent = true;
    return cut;
}

Stmt *band_body(const List *band)
{
    const Stmt *innermost = list_last(band);
    return innermost->loop.body;
}

const Loop *band_loop(const List *band, int depth)
{
    const Stmt *loop = list_at(band, depth);
    return &loop->loop;
}

Expr *band_element(const List *band, Array *array)
{
    Expr *subscripts[MAX_RANK];
    for (int dimension = 0; dimension < array->rank; dimension++)
        subscripts[dimension] = expr_variable(band_loop(band, dimension)->counter);
    return expr_load(array, subscripts);
}

List *band_counters(const List *band)
{
    List *counters = list_new();
    FOR_EACH (const Stmt, loop, band)
        list_add(counters, loop->loop.counter);
    return counters;
}

int64_t band_constant_size(const List *band)
{
    int64_t size = 1;
    FOR_EACH (const Stmt, loop, band) {
        int64_t trips;
        if (!expr_constant_difference(loop->loop.upper, loop->loop.lower, &trips) ||
            __builtin_mul_overflow(size, MAX(trips, 0), &size))
            return -1;
    }
    return size;
}

bool axis_is_short(const Stmt *loop)
{
    return loop_is_short(stmt_for(loop->loop.counter, loop->loop.lower, loop->loop.upper, NULL));
}

bool axis_is_over_channels(const Stmt *stmt)
{
    int64_t count = stmt->kind == STMT_FOR ? band_constant_size(list_of(stmt)) : -1;
    return count >= 0 && count <= MOST_UNROLLED_CHANNELS && stmt->loop.lower->kind == EXPR_INTEGER;
}

bool loop_has_host_bounds(const Stmt *loop)
{
    return host_can_evaluate(loop->loop.lower) && host_can_evaluate(loop->loop.upper);
}

bool loop_bounds_mention(const Stmt *loop, const List *variables)
{
    return expr_mentions_any(loop->loop.lower, variables) ||
           expr_mentions_any(loop->loop.upper, variables);
}

Stmt *only_nest(const Stmt *body)
{
    Stmt *nest = NULL;
    FOR_EACH (Stmt, child, body->children) {
        if (!stmt_has_loops(child))
            continue;
        if (nest || child->kind != STMT_FOR)
            return NULL;
        nest = child;
    }
    return nest;
}

int loop_depth(Stmt *stmt)
{
    int depth = 0;
    FOR_EACH (Stmt, part, stmt_parts(stmt)) {
        int inner = loop_depth(part);
        depth = MAX(depth, inner);
    }
    return depth + (stmt->kind == STMT_FOR);
}

static bool look_for_origin(Stmt *stmt, void *context)
{
    const SourceLoop **origin = context;
    *origin = *origin ? *origin : stmt->origin;
    return !*origin;
}

Location stmt_location(Stmt *stmt)
{
    const SourceLoop *origin = NULL;
    stmt_visit(stmt, look_for_origin, &origin);
    return origin ? origin->location : (Location){"", 0, 0};
}
