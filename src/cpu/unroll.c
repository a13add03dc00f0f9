// Copies of a loop's body: one after another, or interleaved.
#include "cpu/loops.h"

#include "cpu/cost.h"

enum {
    MOST_UNROLLED_TRIPS = 11,
    LARGEST_UNROLLED = 480,
};

static Stmt *drop_decided_branch(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind == STMT_IF && stmt->branch.condition->kind == EXPR_INTEGER)
        return stmt_if(stmt->branch.condition, stmt->branch.then, stmt->branch.otherwise);
    return stmt;
}

static Stmt *body_at(Stmt *body, Variable *counter, Expr *value)
{
    return stmt_rewrite(stmt_simplify(stmt_clone(stmt_replace(body, counter, value))),
                        drop_decided_branch, NULL);
}

Stmt *body_at_offset(Stmt *body, Variable *counter, int64_t offset)
{
    Expr *value = expr_offset(expr_variable(counter), offset);
    return stmt_clone(stmt_replace(body, counter, value));
}

// The size that a statement would have with all its loops unrolled; past the limit if it cannot be.
static int unrolled_size(Stmt *stmt)
{
    if (!stmt_has_loops(stmt))
        return stmt_size(stmt);
    int size = stmt->kind == STMT_WHILE ? LARGEST_UNROLLED : 0;
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        size += unrolled_size(part);
    int64_t trips;
    if (stmt->kind == STMT_FOR &&
        !range_is_constant((Range){stmt->loop.lower, stmt->loop.upper}, &trips))
        return LARGEST_UNROLLED + 1;
    if (stmt->kind == STMT_FOR)
        size *= loop_trips(&stmt->loop) > MOST_UNROLLED_TRIPS ? LARGEST_UNROLLED
                                                              : (int)loop_trips(&stmt->loop);
    return MIN(size, LARGEST_UNROLLED + 1);
}

// Inner loops go first, and outer ones follow while the code stays small.
static Stmt *unroll(Stmt *stmt, void *lowering)
{
    int64_t trips;
    if (stmt->kind != STMT_FOR || !expr_is_integer(stmt->loop.step, 1) ||
        !range_is_constant((Range){stmt->loop.lower, stmt->loop.upper}, &trips) ||
        trips > MOST_UNROLLED_TRIPS || unrolled_size(stmt) > LARGEST_UNROLLED)
        return stmt;
    lowering_note(lowering, TACTIC_UNROLL);
    Stmt *block = stmt_block(NULL);
    for (int64_t trip = 0; trip < trips; trip++)
        stmt_splice(block, body_at(stmt->loop.body, stmt->loop.counter,
                                   expr_offset(stmt->loop.lower, trip)));
    return block;
}

static Stmt *unroll_but_channels(Stmt *stmt, void *lowering)
{
    bool is_spared = stmt->kind == STMT_FOR && loop_is_over_channels(&stmt->loop) &&
                     lowering_allows(lowering, TACTIC_CHANNELS);
    return is_spared ? stmt : unroll(stmt, lowering);
}

// Variables are known by their address, so a block can always give way to its statements.
static Stmt *flatten(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_BLOCK)
        return stmt;
    Stmt *flat = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt->children)
        stmt_splice(flat, child);
    return flat;
}

// A window that is cut off at the image's border is a whole one, with a test for each of its parts.
static Stmt *make_window_whole(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_FOR || stmt->loop.most_trips > 0 || !expr_is_integer(stmt->loop.step, 1))
        return stmt;
    const Loop *loop = &stmt->loop;
    Range range = {loop->lower, loop->upper};
    int64_t trips = range_most(range), extent;
    if (trips < 0 || trips > MOST_UNROLLED_TRIPS || range_is_constant(range, &extent))
        return stmt;
    Expr *counter = expr_variable(loop->counter), *is_inside = expr_bool(true);
    FOR_EACH (Expr, lower, expr_operands_of(range.lower, OP_MAXIMUM))
        is_inside = expr_and(is_inside, expr_binary(OP_GREATER_EQUAL, counter, lower));
    FOR_EACH (Expr, upper, expr_operands_of(range.upper, OP_MINIMUM))
        is_inside = expr_and(is_inside, expr_less(counter, upper));
    Stmt *body = stmt_if(is_inside, loop->body, NULL);
    Stmt *whole = loop_remade(loop, range_shortest_cover(range), body);
    return unrolled_size(whole) <= LARGEST_UNROLLED ? whole : stmt;
}

Stmt *loops_unroll(Lowering *lowering, Stmt *stmt, bool spares_channels)
{
    stmt = stmt_clone(stmt);
    Shape shape = lowering->kernel->shape;
    if (lowering_allows(lowering, TACTIC_UNROLL) &&
        (shape == SHAPE_STENCIL || shape == SHAPE_PIPELINE))
        stmt = stmt_rewrite(stmt, make_window_whole, NULL);
    if (lowering_allows(lowering, TACTIC_UNROLL))
        stmt = stmt_rewrite(stmt, spares_channels ? unroll_but_channels : unroll, lowering);
    return stmt_rewrite(stmt, flatten, NULL);
}

static bool have_same_head(const Stmt *first, const Stmt *other)
{
    if (first->kind != other->kind)
        return false;
    if (first->kind == STMT_BLOCK)
        return list_count(first->children) == list_count(other->children);
    if (first->kind == STMT_FOR)
        return expr_equal(first->loop.lower, other->loop.lower) &&
               expr_equal(first->loop.upper, other->loop.upper);
    return first->kind == STMT_IF && list_count(stmt_find((Stmt *)first, STMT_BREAK)) == 0 &&
           expr_equal(first->branch.condition, other->branch.condition);
}

// Each copy's part at one place.
static List *parts_at(const List *copies, int place)
{
    List *parts = list_new();
    FOR_EACH (const Stmt, copy, copies) {
        Stmt *part = list_at(stmt_parts(copy), place);
        if (copy->kind == STMT_FOR) {
            Variable *shared = ((Stmt *)list_at(copies, 0))->loop.counter;
            part = stmt_replace(part, copy->loop.counter, expr_variable(shared));
        }
        list_add(parts, part);
    }
    return parts;
}

typedef struct {
    const List *copies;
    int place;
} Jam;

static Stmt *jam_next_part(Stmt *part, void *context)
{
    (void)part;
    Jam *jam = context;
    return bodies_jam(parts_at(jam->copies, jam->place++));
}

Stmt *bodies_jam(const List *copies)
{
    const Stmt *first = list_at(copies, 0);
    FOR_EACH (const Stmt, copy, copies)
        if (!have_same_head(first, copy))
            return flatten(stmt_block(list_copy(copies)), NULL);
    return flatten(stmt_map_parts(first, jam_next_part, &(Jam){copies, 0}), NULL);
}

typedef struct {
    Variable *counter;
    Range range;
} Levelling;

static Stmt *level_loop(Stmt *stmt, void *context)
{
    const Levelling *levelling = context;
    Variable *counter = levelling->counter;
    if (stmt->kind != STMT_FOR || !expr_is_integer(stmt->loop.step, 1))
        return stmt;
    const Loop *loop = &stmt->loop;
    Range range = {loop->lower, loop->upper};
    Expr *inner = expr_variable(loop->counter), *condition = expr_bool(true);
    if (expr_mentions(loop->lower, counter)) {
        range.lower = expr_extreme(loop->lower, counter, levelling->range, false);
        condition = expr_binary(OP_GREATER_EQUAL, inner, loop->lower);
    }
    if (expr_mentions(loop->upper, counter)) {
        range.upper = expr_extreme(loop->upper, counter, levelling->range, true);
        condition = expr_and(condition, expr_less(inner, loop->upper));
    }
    if (!range.lower || !range.upper)
        return stmt;
    return loop_remade(loop, range, stmt_if(condition, loop->body, NULL));
}

Stmt *loops_level(Stmt *body, Variable *counter, Range range)
{
    return stmt_rewrite(body, level_loop, &(Levelling){counter, range});
}
