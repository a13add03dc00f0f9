// Needs loops with their flags; chooses, nest by nest, which loop to give to the vector lanes.
#include "cpu/loops.h"

#include "cpu/cost.h"

enum {
    LONG_LOOP = 32,
    JAMMED_ROWS = 4,
    JAMMED_SIZE = 240,
    // Larger bodies stay scalar, because compiling them would take too long.
    LARGEST_VECTORISED = 4000,
};

// A scalar loop that carries values waits for each, which costs more than its instructions show.
static const double RECURRENCE_PENALTY = 2;

Stmt *independent_loop(Variable *counter, Range range, Stmt *body)
{
    Stmt *stmt = range_loop(counter, range, 1, body);
    stmt->loop.is_independent = true;
    return stmt;
}

Stmt *loop_remade(const Loop *loop, Range range, Stmt *body)
{
    Stmt *stmt = stmt_new(STMT_FOR);
    stmt->loop = *loop;
    stmt->loop.lower = range.lower;
    stmt->loop.upper = range.upper;
    stmt->loop.body = body;
    return stmt;
}

static Range loop_range(const Loop *loop)
{
    return (Range){loop->lower, loop->upper};
}

static Choice choose(Lowering *lowering, Stmt *stmt);

// The loop as it is, around the best way to run its body.
static Choice keep_loop(Lowering *lowering, const Loop *loop)
{
    Choice body = choose(lowering, loop->body);
    double cost = loop_trips(loop) * (body.cost + 1);
    if (!loop->is_independent && !stmt_has_loops(loop->body))
        cost *= RECURRENCE_PENALTY;
    return (Choice){loop_remade(loop, loop_range(loop), body.code), cost, body.goes_by_lanes};
}

// The border runs before and after the interior, from one copy of its code.
static Stmt *join_border(Lowering *lowering, const Loop *loop, Range interior, Stmt *inside)
{
    Variable *side = variable_new("side", type_index);
    Expr *is_before = expr_binary(OP_EQUAL, expr_variable(side), expr_index(0));
    Stmt *turn = stmt_block(NULL);
    Range range = {expr_select(is_before, loop->lower, interior.upper),
                   expr_select(is_before, interior.lower, loop->upper)};
    Stmt *border = stmt_clone(loop_remade(loop, range_let(turn, "border", range), loop->body));
    Choice vectors = {NULL, 0, false};
    if (!lowering->is_compact)
        vectors = loop_vectorise(lowering, &border->loop, true);
    stmt_append(turn, vectors.code && !vectors.goes_by_lanes ? vectors.code : border);
    stmt_append(turn, stmt_if(is_before, inside, NULL));
    return stmt_for(side, expr_index(0), expr_index(2), turn);
}

static Choice vectorise_whole(Lowering *lowering, const Loop *loop)
{
    Stmt *joined = lowering_allows(lowering, TACTIC_CHANNELS) ? loop_join_channels(loop) : NULL;
    if (joined)
        lowering_note(lowering, TACTIC_CHANNELS);
    loop =
        joined
            ? &joined->loop
            : &loop_remade(loop, loop_range(loop), loops_unroll(lowering, loop->body, false))->loop;
    Choice choice = loop_vectorise(lowering, loop, false);
    if (!choice.code || choice.goes_by_lanes || !stmt_has_loops(loop->body))
        return choice;
    unsigned tactics = lowering->tactics;
    Stmt *strips = loop_in_strips(lowering, loop);
    if (strips) {
        lowering->tactics = tactics;
        lowering_note(lowering, TACTIC_STRIPS);
        choice.code = choose(lowering, strips).code;
    }
    return choice;
}

static Choice vectorise_interior(Lowering *lowering, const Loop *loop)
{
    Interior interior;
    if (!lowering_allows(lowering, TACTIC_INTERIOR) ||
        !loop_find_interior(lowering->kernel, loop, &interior))
        return vectorise_whole(lowering, loop);
    Stmt *block = stmt_block(NULL);
    Range range = interior.range;
    if (interior.has_border) {
        Expr *first = expr_minimum(range.lower, expr_maximum(loop->upper, loop->lower));
        range.lower = stmt_let(block, "interior_first", first);
        range.upper = stmt_let(block, "interior_end", expr_maximum(range.upper, range.lower));
    }
    Choice choice = vectorise_whole(lowering, &loop_remade(loop, range, interior.body)->loop);
    if (!choice.code)
        return choice;
    if (interior.has_border) {
        lowering_note(lowering, TACTIC_INTERIOR);
        choice.code = join_border(lowering, loop, range, choice.code);
    }
    stmt_append(block, choice.code);
    // The interior's bounds hide those of the loop, by which the alternatives are weighed.
    Loop typical = loop_remade(loop, range, NULL)->loop;
    // A short sum pays for a whole vector, and for folding it.
    double trips = loop->is_independent ? loop_trips(loop) : MAX(loop_trips(loop), LONG_LOOP);
    return (Choice){block, choice.cost * trips / loop_trips(&typical), choice.goes_by_lanes};
}

static Choice vectorise_phases(Lowering *lowering, const Loop *loop)
{
    Stmt *periods = lowering_allows(lowering, TACTIC_PHASES) && !lowering->is_compact
                        ? loop_split_phases(loop)
                        : NULL;
    Choice choice = periods ? vectorise_interior(lowering, &periods->loop) : (Choice){0};
    if (!choice.code)
        return vectorise_interior(lowering, loop);
    lowering_note(lowering, TACTIC_PHASES);
    choice.cost *= loop_trips(loop) / loop_trips(&periods->loop) /
                   list_count(stmt_children(periods->loop.body));
    return choice;
}

const Loop *only_inner_loop(const Loop *loop)
{
    List *children = stmt_children(loop->body);
    const Stmt *only = list_count(children) == 1 ? list_at(children, 0) : NULL;
    return only && only->kind == STMT_FOR ? &only->loop : NULL;
}

// Whether each iteration only updates one and the same row, element by element. Several can then
// share a pass over it, and each element still takes its updates in order.
static bool updates_one_row(const Loop *loop)
{
    const Loop *inner = only_inner_loop(loop);
    List *updates = stmt_find(loop->body, STMT_UPDATE);
    if (!inner || !inner->is_independent || list_count(updates) != 1 ||
        list_count(stmt_find(loop->body, STMT_ASSIGN)) > 0)
        return false;
    Expr *target = ((Stmt *)list_at(updates, 0))->update.target;
    if (target->kind != EXPR_LOAD || expr_mentions(target, loop->counter) ||
        !load_slope(target, inner->counter))
        return false;
    List *outer = stmt_uses(inner->body).variables_read;
    FOR_EACH (const Variable, variable, expr_uses(target).variables_read)
        if (!list_has(outer, variable))
            return false;
    int accesses = 0;
    FOR_EACH (const Expr, load, stmt_find_exprs(loop->body, EXPR_LOAD))
        accesses += arrays_may_meet(list_of(load->array), list_of(target->array));
    return accesses == 1;
}

// Whether the rows are pieces of a tile that all read the same piece of another.
static bool shares_a_short_row(const Loop *loop, const Loop *inner)
{
    if (range_most(loop_range(inner)) < 0)
        return false;
    FOR_EACH (Expr, load, stmt_find_exprs(inner->body, EXPR_LOAD))
        if (expr_mentions(load, inner->counter) && !expr_mentions(load, loop->counter))
            return true;
    return false;
}

// Several rows pay if each is a flat loop over the same range, and they share a sum or a load.
static int rows_to_jam(const Lowering *lowering, const Loop *loop)
{
    if (lowering->is_compact || !lowering_allows(lowering, TACTIC_JAM) ||
        loop_trips(loop) < JAMMED_ROWS || list_count(stmt_find(loop->body, STMT_WHILE)) > 0 ||
        (!loop->is_independent && !updates_one_row(loop)))
        return 1;
    List *own = list_of(loop->counter);
    list_add_all(own, declared_scalars(loop->body));
    bool pays = !loop->is_independent;
    FOR_EACH (Stmt, inner, stmt_find(loop->body, STMT_FOR)) {
        if (stmt_has_loops(inner->loop.body) ||
            expr_mentions_any(expr_add(inner->loop.lower, inner->loop.upper), own))
            return 1;
        pays |= inner->loop.is_reorderable && !inner->loop.is_independent;
        pays |= inner->loop.is_independent && shares_a_short_row(loop, &inner->loop);
        FOR_EACH (const Array, array, stmt_uses(inner).arrays_written)
            pays |= list_has(lowering->colliding, array);
    }
    int rows = pays ? JAMMED_ROWS : 1;
    while (rows > 1 && rows * stmt_size(loop->body) > JAMMED_SIZE)
        rows /= 2;
    return rows;
}

static Stmt *jam_rows(Lowering *lowering, const Loop *loop, int rows)
{
    lowering_note(lowering, TACTIC_JAM);
    List *copies = list_new();
    Stmt *body = body_prefetch_for_passes(lowering, loop, rows);
    for (int row = 0; row < rows; row++)
        list_add(copies, body_at_offset(body, loop->counter, row));
    Stmt *block = stmt_block(NULL);
    Expr *left_over = expr_binary(OP_REMAINDER, range_extent(loop_range(loop)), expr_index(rows));
    Expr *end = stmt_let(block, arena_printf("%s_rest", loop->counter->name),
                         expr_subtract(loop->upper, left_over));
    Stmt *group = choose(lowering, bodies_jam(copies)).code;
    stmt_append(block, range_loop(loop->counter, (Range){loop->lower, end}, rows, group));
    bool was_compact = lowering->is_compact;
    lowering->is_compact = true;
    Stmt *single = choose(lowering, loop->body).code;
    lowering->is_compact = was_compact;
    stmt_append(block, range_loop(loop->counter, (Range){end, loop->upper}, 1, single));
    return block;
}

static bool may_vectorise(const Lowering *lowering, const Loop *loop)
{
    if (!lowering_allows(lowering, TACTIC_VECTORISE) || !expr_is_integer(loop->step, 1) ||
        stmt_size(loop->body) > LARGEST_VECTORISED)
        return false;
    return (loop->is_independent || loop->is_reorderable || loop->is_lockstep) &&
           (!stmt_has_loops(loop->body) || lowering_allows(lowering, TACTIC_VECTORISE_OUTER));
}

// Whether the loop is around one that runs in whole vectors with no sum to fold, which nothing
// beats.
static bool holds_better_loop(const Loop *loop, Choice kept)
{
    const Loop *inner = only_inner_loop(loop);
    return inner && inner->is_independent && loop_trips(inner) >= LONG_LOOP &&
           !kept.goes_by_lanes && kept.cost < stmt_cost(loop->body) * loop_trips(loop) / 3;
}

static Choice choose_for_whole_loop(Lowering *lowering, const Loop *loop)
{
    unsigned before = lowering->tactics;
    Choice kept = keep_loop(lowering, loop);
    unsigned when_kept = lowering->tactics;
    if (may_vectorise(lowering, loop) && !holds_better_loop(loop, kept)) {
        lowering->tactics = before;
        Stmt *block = stmt_block(NULL);
        Choice vectors = vectorise_phases(lowering, &loop_hoist_fixed_values(loop, block)->loop);
        if (vectors.code && vectors.cost < kept.cost) {
            lowering_note(lowering, TACTIC_VECTORISE);
            if (stmt_has_loops(loop->body))
                lowering_note(lowering, TACTIC_VECTORISE_OUTER);
            stmt_splice(block, vectors.code);
            return (Choice){block, vectors.cost, vectors.goes_by_lanes};
        }
        lowering->tactics = when_kept;
    }
    const Loop *inner = only_inner_loop(loop);
    Choice diagonals = inner ? loops_by_diagonals(lowering, loop, inner) : (Choice){0};
    if (diagonals.code && diagonals.cost < kept.cost) {
        lowering_note(lowering, TACTIC_VECTORISE);
        lowering_note(lowering, TACTIC_DIAGONALS);
        return diagonals;
    }
    lowering->tactics = when_kept;
    int rows = rows_to_jam(lowering, loop);
    if (rows > 1)
        kept.code = jam_rows(lowering, loop, rows);
    return kept;
}

static bool holds_several_panels(const Lowering *lowering, const Loop *loop)
{
    const List *children = stmt_children(loop->body);
    FOR_EACH (const Stmt, child, children)
        if (child->kind != STMT_FOR || !stmt_has_loops(child->loop.body))
            return false;
    return loop->is_independent && list_count(children) > 1 &&
           g_strcmp0(lowering->kernel->optimisation, "block") == 0;
}

// A block's panel of rows and its panel of columns may share a loop, but not a way to run it.
static Choice choose_for_loop(Lowering *lowering, const Loop *loop)
{
    if (!holds_several_panels(lowering, loop))
        return choose_for_whole_loop(lowering, loop);
    Stmt *loops = stmt_block(NULL);
    FOR_EACH (Stmt, panel, stmt_children(loop->body))
        stmt_append(loops,
                    stmt_clone(loop_remade(loop, loop_range(loop), stmt_block(list_of(panel)))));
    return choose(lowering, loops);
}

typedef struct {
    Lowering *lowering;
    double cost;
    bool goes_by_lanes;
} Parts;

static Stmt *choose_for_part(Stmt *part, void *context)
{
    Parts *parts = context;
    Choice choice = choose(parts->lowering, part);
    parts->cost += choice.cost;
    parts->goes_by_lanes |= choice.goes_by_lanes;
    return choice.code;
}

static Choice choose(Lowering *lowering, Stmt *stmt)
{
    if (stmt->kind == STMT_FOR)
        return choose_for_loop(lowering, &stmt->loop);
    if (list_count(stmt_find(stmt, STMT_FOR)) == 0)
        return (Choice){stmt, stmt_cost(stmt), false};
    Parts parts = {lowering, 0, false};
    Stmt *code = stmt_map_parts(stmt, choose_for_part, &parts);
    double repeats = stmt->kind == STMT_WHILE ? stmt_cost(stmt) / stmt_cost(stmt->repeat.body) : 1;
    return (Choice){code, repeats * parts.cost, parts.goes_by_lanes};
}

Choice loops_optimise(Lowering *lowering, Stmt *stmt)
{
    stmt = loops_unroll(lowering, stmt, true);
    tiles_find_ranges(stmt);
    return choose(lowering, stmt_rewrite(stmt, stream_prefetch_rows, lowering));
}
