// Needs the loop that takes a tile's stages a row at a time; has each stage ask for its next rows
// of the arrays in memory. A tile's rows are too short for the processor to do that by itself.
#include "cpu/loops.h"

#include "cpu/access.h"

enum {
    STEPS_AHEAD = 2
};

// The loop that is the whole body of this one, or NULL.
static Stmt *inner_loop(const Stmt *loop)
{
    const List *children = loop->kind == STMT_FOR ? stmt_children(loop->loop.body) : NULL;
    Stmt *only = list_count(children) == 1 ? list_at(children, 0) : NULL;
    return only && only->kind == STMT_FOR ? only : NULL;
}

static Stmt *without_border(const Kernel *kernel, const Stmt *loop, Stmt *body)
{
    Interior interior;
    Range range = {loop->loop.lower, loop->loop.upper};
    return loop_find_interior(kernel, &loop_remade(&loop->loop, range, body)->loop, &interior)
               ? interior.body
               : body;
}

static bool runs_along_row(Expr *load, const Stmt *rows, const List *outside)
{
    int64_t slope;
    return load_has_plain_address(load, outside) && load->count >= 2 &&
           expr_mentions(load->operands[0], rows->loop.counter) &&
           load_constant_slope(load, inner_loop(rows)->loop.counter, &slope) && slope > 0;
}

// Of each array that no earlier stage has asked for, the access that is furthest down.
static List *leading_accesses(const Kernel *kernel, const Stmt *rows, Stmt *body, List *served)
{
    body = without_border(kernel, inner_loop(rows), without_border(kernel, rows, body));
    const List *outside = stmt_uses(body).variables_read;
    List *leaders = list_new();
    int first = list_count(served);
    FOR_EACH (Expr, load, stmt_find_exprs(body, EXPR_LOAD)) {
        int place = list_find(served, load->array);
        if ((place >= 0 && place < first) || !runs_along_row(load, rows, outside))
            continue;
        if (place < 0) {
            list_add(served, load->array);
            list_add(leaders, load);
            continue;
        }
        const Expr *known = list_at(leaders, place - first);
        int64_t below;
        if (expr_constant_difference(load->operands[0], known->operands[0], &below) && below > 0)
            leaders->pdata[place - first] = load;
    }
    return leaders;
}

static void add_requests(Lowering *lowering, const Stmt *rows, List *served)
{
    Stmt *innermost = inner_loop(rows), *body = stmt_block(NULL);
    while (inner_loop(innermost))
        innermost = inner_loop(innermost);
    Expr *ahead =
        expr_offset(expr_variable(rows->loop.counter), STEPS_AHEAD * rows->loop.most_trips);
    FOR_EACH (Expr, access,
              leading_accesses(lowering->kernel, rows, innermost->loop.body, served)) {
        access = expr_simplify(expr_replace(access, rows->loop.counter, ahead));
        stmt_append(body, stmt_evaluate(expr_intrinsic("prefetch_far", type_void, 1, &access)));
        lowering_note(lowering, TACTIC_PREFETCH);
    }
    stmt_splice(body, innermost->loop.body);
    innermost->loop.body = body;
}

Stmt *stream_prefetch_rows(Stmt *stream, void *context)
{
    Lowering *lowering = context;
    if (stream->kind != STMT_FOR || !stream->loop.is_sequential || lowering->is_compact ||
        lowering->kernel->shape != SHAPE_PIPELINE || !lowering_allows(lowering, TACTIC_PREFETCH))
        return stream;
    stream = stmt_clone(stream);
    List *served = list_new();
    FOR_EACH (const Stmt, stage, stmt_children(stream->loop.body))
        if (inner_loop(stage))
            add_requests(lowering, stage, served);
    return stream;
}

// The loads of whole rows of matrices in a pass over one.
static List *row_loads(const Loop *rows, const Stmt *pass)
{
    List *loads = list_new(), *outside = stmt_uses(rows->body).variables_read;
    list_add(outside, pass->loop.counter);
    FOR_EACH (Expr, load, stmt_find_exprs(pass->loop.body, EXPR_LOAD)) {
        int64_t slope;
        bool is_plain = load_has_plain_address(load, outside);
        FOR_EACH (const Expr, known, loads)
            is_plain &= known->array != load->array;
        if (is_plain && expr_mentions(load, rows->counter) &&
            load_constant_slope(load, pass->loop.counter, &slope) && slope == 1)
            list_add(loads, load);
    }
    return loads;
}

// Memory would stand idle during the later passes, so each asks for its share of the next row.
Stmt *body_prefetch_for_passes(Lowering *lowering, const Loop *loop, int distance)
{
    Stmt *body = stmt_clone(loop->body);
    Loop rows = {.counter = loop->counter, .body = body};
    List *passes = list_new();
    FOR_EACH (Stmt, child, stmt_children(body))
        if (child->kind == STMT_FOR && list_count(row_loads(&rows, child)) > 0)
            list_add(passes, child);
    int count = list_count(passes);
    if (count < 2 || !lowering_allows(lowering, TACTIC_PREFETCH))
        return body;
    lowering_note(lowering, TACTIC_PREFETCH);
    const Stmt *first = list_at(passes, 0);
    const List *loads = row_loads(&rows, first);
    for (int index = 0; index < count; index++) {
        Loop *pass = &((Stmt *)list_at(passes, index))->loop;
        Expr *done = expr_add(expr_scale(expr_subtract(pass->upper, pass->lower), index),
                              expr_subtract(expr_variable(pass->counter), pass->lower));
        // A division would have the loop split into phases.
        done = expr_intrinsic("half", type_index, 1, &done);
        Stmt *requests = stmt_block(NULL);
        FOR_EACH (Expr, load, index < 2 ? loads : NULL) {
            load = expr_replace(load, first->loop.counter, expr_add(first->loop.lower, done));
            load = expr_replace(load, loop->counter,
                                expr_offset(expr_variable(loop->counter), distance));
            stmt_append(requests,
                        stmt_evaluate(expr_intrinsic("prefetch_far", type_void, 1, &load)));
        }
        stmt_splice(requests, pass->body);
        pass->body = requests;
    }
    return body;
}
