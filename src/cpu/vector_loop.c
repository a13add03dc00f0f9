// Needs a loop that may run in any order; gives one that steps by whole vectors, and its remainder.
#include "cpu/loops.h"

#include "cpu/cost.h"
#include "cpu/widen.h"

enum {
    // So many independent sums hide the latency of an addition on two ports.
    WANTED_ACCUMULATORS = 8,
    MOST_COPIES = 4,
    LARGEST_COPIED = 200,
    FOLD_COST = 12,
    SHORTEST_VECTOR_BYTES = 16,
    // In vectors. A shorter loop loses more by an extra step than it gains by alignment.
    SHORTEST_ALIGNED = 5,
};

// A target that all iterations update. Each lane gathers its own part of the result.
typedef struct {
    Expr *target;
    Operator op;
    Variable *part; // Stands for the target in the body
    Variable *copies[MOST_COPIES];
    Expr *vectors[MOST_COPIES];
} Partial;

typedef struct {
    Lowering *lowering;
    const Loop *loop;
    Stmt *body;   // With partials for the targets
    Stmt *staged; // The same through transposed tiles, for whole vectors only; or NULL
    List *partials;
    List *locals; // What the body declares, and the counter
    int lanes, copies;
    bool has_failed;
} VectorLoop;

static bool is_fixed_target(const VectorLoop *vector, Expr *target)
{
    if (expr_mentions_any(target, vector->locals))
        return false;
    if (target->kind == EXPR_VARIABLE)
        return true;
    // An element that is updated under a condition may not be there at all.
    bool is_surely_there = target->array->rank == 0 || target->array->storage != STORAGE_USER;
    FOR_EACH (const Stmt, child, stmt_children(vector->loop->body))
        is_surely_there |= child->kind == STMT_UPDATE && expr_equal(child->update.target, target);
    return is_surely_there && !list_has(vector->locals, target->array) &&
           list_count(expr_find(target, EXPR_LOAD)) == 1;
}

static Stmt *update_partial(Stmt *stmt, void *context)
{
    VectorLoop *vector = context;
    if (stmt->kind != STMT_UPDATE || !is_fixed_target(vector, stmt->update.target))
        return stmt;
    Update *update = &stmt->update;
    vector->has_failed |= update->is_ordered || update->on_win || update->target->type == type_bool;
    FOR_EACH (const Partial, partial, vector->partials)
        if (expr_equal(partial->target, update->target)) {
            vector->has_failed |= partial->op != update->op;
            update->target = expr_variable(partial->part);
            return stmt;
        }
    Expr *target = update->target;
    const char *name = target->kind == EXPR_LOAD ? target->array->name : target->variable->name;
    Partial *partial = ARENA_NEW(Partial);
    *partial = (Partial){.target = target,
                         .op = update->op,
                         .part = variable_new(arena_printf("%s_part", name), target->type)};
    list_add(vector->partials, partial);
    update->target = expr_variable(partial->part);
    return stmt;
}

static bool note_local(Stmt *stmt, void *locals)
{
    if (stmt_declared(stmt))
        list_add(locals, stmt_declared(stmt));
    return true;
}

static void set_lanes(VectorLoop *vector, int lanes)
{
    vector->lanes = lanes;
    FOR_EACH (Partial, partial, vector->partials)
        for (int copy = 0; copy < MOST_COPIES; copy++) {
            const Variable *part = partial->part;
            partial->copies[copy] = variable_new(part->name, part->type);
            partial->vectors[copy] =
                expr_variable(variable_new(part->name, type_vector(part->type, lanes)));
        }
}

// The code for `copies` vectors of iterations from `first`, or for the `active` lanes of one.
static Widened widen_step(const VectorLoop *vector, Expr *first, int copies, const Range *active)
{
    Variable *counter = vector->loop->counter;
    Stmt *body = vector->staged && !active ? vector->staged : vector->body;
    Expr *extent = active ? active->upper : expr_index(copies * vector->lanes);
    body = loops_level(body, counter, (Range){first, expr_add(first, extent)});
    if (!active)
        body = body_prefetch_columns(vector->lowering, body, counter,
                                     (copies + 1) * vector->lanes - 1);
    GHashTable *outers = table_new();
    List *bodies = list_new();
    for (int copy = 0; copy < copies; copy++) {
        GHashTable *parts = table_new();
        FOR_EACH (const Partial, partial, vector->partials) {
            g_hash_table_insert(parts, partial->part, expr_variable(partial->copies[copy]));
            g_hash_table_insert(outers, partial->copies[copy], partial->vectors[copy]);
        }
        list_add(bodies,
                 stmt_substitute(body_at_offset(body, counter, copy * vector->lanes), parts));
    }
    Lanes lanes = {counter, first, vector->lanes, active, outers};
    return widen_body(vector->lowering, bodies_jam(bodies), &lanes);
}

static bool may_collide(const VectorLoop *vector)
{
    FOR_EACH (const Array, array, stmt_uses(vector->body).arrays_written)
        if (list_has(vector->lowering->colliding, array))
            return true;
    return false;
}

static Widened try_narrow_lanes(VectorLoop *vector, Expr *first, int size)
{
    Lowering *lowering = vector->lowering;
    VectorLoop narrow = *vector;
    if (!lowering_allows(lowering, TACTIC_NARROW) || list_count(vector->partials) > 0 ||
        may_collide(vector) ||
        !(narrow.body = body_narrow(vector->body, vector->loop->counter, size)))
        return (Widened){0};
    narrow.lanes = lowering->machine->vector_bytes / size;
    Widened widened = widen_step(&narrow, first, 1, NULL);
    if (!widened.code || widened.goes_by_lanes)
        return (Widened){0};
    lowering_note(lowering, TACTIC_NARROW);
    *vector = narrow;
    return widened;
}

// Takes the most lanes for which every value fits a register.
static Widened choose_lanes(VectorLoop *vector, Expr *first)
{
    Widened widened = {0};
    for (int size = 1; size <= 2 && !widened.code; size++)
        widened = try_narrow_lanes(vector, first, size);
    for (int size = 4; size <= 8 && !widened.code; size *= 2) {
        set_lanes(vector, vector->lowering->machine->vector_bytes / size);
        bool fits = true;
        FOR_EACH (const Partial, partial, vector->partials)
            fits &= partial->part->type->size <= size;
        if (fits)
            widened = widen_step(vector, first, 1, NULL);
    }
    return widened;
}

static Widened stage_rows(VectorLoop *vector, Expr *first, Widened direct)
{
    Lowering *lowering = vector->lowering;
    if (!direct.goes_by_lanes || !lowering_allows(lowering, TACTIC_TRANSPOSE) ||
        may_collide(vector) || vector->loop->is_lockstep)
        return direct;
    Variable *counter = vector->loop->counter;
    vector->staged = vector->loop->is_independent
                         ? body_stage_panel(vector->body, counter, vector->lanes)
                         : NULL;
    if (!vector->staged)
        vector->staged = body_stage_rows(lowering, vector->body, counter, vector->lanes);
    Widened staged = vector->staged ? widen_step(vector, first, 1, NULL) : direct;
    if (!vector->staged || !staged.code) {
        vector->staged = NULL;
        return direct;
    }
    lowering_note(lowering, TACTIC_TRANSPOSE);
    return staged;
}

// Copies give the processor independent work while a sum, or an inner loop, waits for its last
// step.
static int choose_copies(const VectorLoop *vector)
{
    const Lowering *lowering = vector->lowering;
    int sums = list_count(vector->partials);
    bool has_chains = list_count(stmt_find(vector->body, STMT_FOR)) > 0 && !vector->staged;
    if (lowering->is_compact || (!has_chains && sums == 0) ||
        !lowering_allows(lowering, has_chains ? TACTIC_JAM : TACTIC_ACCUMULATORS))
        return 1;
    int copies = MOST_COPIES;
    while (copies > 1 && (copies * sums > WANTED_ACCUMULATORS ||
                          copies * stmt_size(vector->body) > LARGEST_COPIED ||
                          copies * vector->lanes > loop_trips(vector->loop)))
        copies /= 2;
    return copies;
}

// The element that the body first stores to, if stores go upwards through memory.
static Expr *store_to_align(const VectorLoop *vector)
{
    const Loop *loop = vector->loop;
    if (list_count(vector->partials) > 0 || stmt_has_loops(vector->body) ||
        vector->lowering->is_compact || !lowering_allows(vector->lowering, TACTIC_ALIGN) ||
        loop_trips(loop) < SHORTEST_ALIGNED * vector->lanes)
        return NULL;
    FOR_EACH (const Stmt, child, stmt_children(vector->body)) {
        Expr *target = stmt_target(child);
        int64_t slope;
        if (target && target->kind == EXPR_LOAD &&
            (target->array->storage != STORAGE_PRIVATE ||
             vector->lowering->kernel->shape == SHAPE_PIPELINE) &&
            target->array->storage != STORAGE_SCRATCH &&
            !expr_mentions_any(expr_replace(target, loop->counter, expr_index(0)),
                               vector->locals) &&
            load_constant_slope(target, loop->counter, &slope) && slope == 1)
            return target;
    }
    return NULL;
}

// Steps start on the store's vector boundaries. One copy of the masked step serves at both ends.
static void add_aligned_steps(const VectorLoop *vector, Stmt *block, Range range, Expr *store)
{
    Lowering *lowering = vector->lowering;
    lowering_note(lowering, TACTIC_ALIGN);
    Variable *counter = vector->loop->counter;
    Expr *lanes = expr_index(vector->lanes), *zero = expr_index(0);
    Expr *operands[] = {expr_replace(store, counter, range.lower), lanes};
    Expr *excess = expr_intrinsic("steps_past_boundary", type_index, 2, operands);
    Expr *is_long = expr_less(expr_index(SHORTEST_ALIGNED * vector->lanes), range_extent(range));
    Expr *next = stmt_let(block, counter->name,
                          expr_subtract(range.lower, expr_select(is_long, excess, zero)));
    Stmt *advance = stmt_assign(next, expr_add(next, lanes));

    Stmt *masked = stmt_block(NULL);
    Range active = {expr_maximum(expr_subtract(range.lower, next), zero),
                    expr_minimum(expr_subtract(range.upper, next), lanes)};
    active = range_let(masked, "lane", active);
    stmt_splice(masked, widen_step(vector, next, 1, &active).code);
    stmt_append(masked, advance);

    Slid whole = {stmt_block(NULL), widen_step(vector, next, 1, NULL).code, false};
    if (lowering_allows(lowering, TACTIC_SLIDE))
        whole = step_slide_rows(whole.step, next->variable, expr_replace(store, counter, next));
    if (!stmt_is_empty(whole.start))
        lowering_note(lowering, TACTIC_SLIDE);
    Expr *last = expr_offset(range.upper, -vector->lanes * (1 + whole.reads_ahead));
    Expr *fits = expr_binary(OP_LESS_EQUAL, next, last);
    stmt_append(whole.step, stmt_copy(advance));
    stmt_append(whole.start, stmt_while(fits, whole.step));
    Expr *is_inside = expr_and(expr_binary(OP_GREATER_EQUAL, next, range.lower), fits);
    stmt_append(block,
                stmt_while(expr_less(next, range.upper), stmt_if(is_inside, whole.start, masked)));
}

// Whether running an iteration a second time changes nothing.
static bool may_repeat(const VectorLoop *vector)
{
    Uses uses = stmt_uses(vector->loop->body);
    return vector->loop->is_independent && list_count(uses.variables_written) == 0 &&
           !arrays_may_meet(uses.arrays_read, uses.arrays_written);
}

// Without masks, the last step goes back over some of the one before.
static void add_overlapping_steps(const VectorLoop *vector, Stmt *block, Range range)
{
    const char *name = vector->loop->counter->name;
    Variable *step = variable_new(arena_printf("%s_step", name), type_index);
    Expr *last = expr_offset(range.upper, -vector->lanes);
    Stmt *whole = stmt_block(NULL);
    Expr *first = stmt_let(whole, name, expr_minimum(expr_variable(step), last));
    stmt_splice(whole, widen_step(vector, first, 1, NULL).code);
    stmt_append(block, stmt_if(expr_binary(OP_LESS_EQUAL, range.lower, last),
                               range_loop(step, range, vector->lanes, whole),
                               stmt_clone(loop_remade(vector->loop, range, vector->loop->body))));
}

static void add_steps(const VectorLoop *vector, Stmt *block, Range range, bool can_mask,
                      bool is_brief)
{
    const char *name = vector->loop->counter->name;
    Variable *step = variable_new(name, type_index);
    Expr *first = expr_variable(step), *rest = range.lower;
    bool is_whole = false;
    if (!is_brief || !can_mask) {
        int stride = vector->copies * vector->lanes;
        Expr *left_over = expr_binary(OP_REMAINDER, range_extent(range), expr_index(stride));
        is_whole = expr_is_integer(left_over, 0);
        rest = is_whole ? range.upper
                        : stmt_let(block, arena_printf("%s_rest", name),
                                   expr_subtract(range.upper, left_over));
        Stmt *whole = widen_step(vector, first, vector->copies, NULL).code;
        stmt_append(block, range_loop(step, (Range){range.lower, rest}, stride, whole));
    }
    range.lower = rest;
    if (is_whole)
        return;
    if (!can_mask) {
        stmt_append(block, stmt_clone(loop_remade(vector->loop, range, vector->loop->body)));
        return;
    }
    Stmt *masked = stmt_block(NULL);
    Expr *count =
        stmt_let(masked, "count",
                 expr_minimum(expr_subtract(range.upper, first), expr_index(vector->lanes)));
    stmt_splice(masked, widen_step(vector, first, 1, &(Range){expr_index(0), count}).code);
    stmt_append(block, range_loop(step, range, vector->lanes, masked));
}

static void declare_partials(const VectorLoop *vector, Stmt *block)
{
    FOR_EACH (const Partial, partial, vector->partials)
        for (int copy = 0; copy < vector->copies; copy++) {
            Variable *sums = partial->vectors[copy]->variable;
            Expr *identity = operator_identity(partial->op, partial->part->type);
            stmt_append(block, stmt_declare(sums, expr_cast(sums->type, identity)));
        }
}

static Expr *join_copies(const Partial *partial, int first, int count)
{
    if (count == 1)
        return partial->vectors[first];
    return expr_binary(partial->op, join_copies(partial, first, count / 2),
                       join_copies(partial, first + count / 2, count / 2));
}

static void fold_partials(const VectorLoop *vector, Stmt *block)
{
    FOR_EACH (const Partial, partial, vector->partials) {
        Stmt *fold = stmt_block(NULL);
        Expr *total = vector_fold(fold, partial->op, join_copies(partial, 0, vector->copies));
        stmt_append(fold, stmt_update(partial->target, partial->op, total));
        stmt_append(block, fold);
    }
}

// The host compiler knows how to sort the fields of interleaved data into vectors.
static Choice leave_to_compiler(const VectorLoop *vector)
{
    const Loop *loop = vector->loop;
    if (!loop->is_independent || may_collide(vector) || stmt_has_loops(loop->body) ||
        list_count(vector->partials) + list_count(stmt_find(loop->body, STMT_DECLARE_ARRAY)) +
                list_count(stmt_find_exprs(loop->body, EXPR_MATH)) >
            0)
        return (Choice){NULL, 0, false};
    Stmt *code = loop_remade(loop, (Range){loop->lower, loop->upper}, loop->body);
    code->loop.pragma = "omp simd";
    return (Choice){code, 2 * stmt_cost(code) / vector->lanes, true};
}

// A loop as short as the row of a small matrix fills a shorter vector, and needs no mask there.
static Choice in_shorter_vectors(const VectorLoop *vector)
{
    Lowering *lowering = vector->lowering;
    const Machine *machine = lowering->machine;
    int64_t trips;
    if (!range_is_constant((Range){vector->loop->lower, vector->loop->upper}, &trips) ||
        2 * trips > vector->lanes || machine->vector_bytes <= SHORTEST_VECTOR_BYTES)
        return (Choice){0};
    Machine halved = *machine;
    halved.vector_bytes /= 2;
    lowering->machine = &halved;
    Choice choice = loop_vectorise(lowering, vector->loop, false);
    lowering->machine = machine;
    return choice.goes_by_lanes ? (Choice){0} : choice;
}

Choice loop_vectorise(Lowering *lowering, const Loop *loop, bool is_brief)
{
    VectorLoop vector = {.lowering = lowering, .loop = loop, .partials = list_new(), .copies = 1};
    vector.locals = list_of(loop->counter);
    stmt_visit(loop->body, note_local, vector.locals);
    vector.body = stmt_rewrite(body_saturate(loop->body), update_partial, &vector);
    Expr *first = expr_variable(variable_new(loop->counter->name, type_index));
    Widened whole = vector.has_failed ? (Widened){0} : choose_lanes(&vector, first);
    if (!whole.code)
        return (Choice){NULL, 0, false};
    Choice narrower = whole.goes_by_lanes ? (Choice){0} : in_shorter_vectors(&vector);
    if (narrower.code)
        return narrower;
    Choice by_compiler = whole.has_small_gaps ? leave_to_compiler(&vector) : (Choice){0};
    if (by_compiler.code)
        return by_compiler;
    Widened masked = whole.goes_by_lanes
                         ? whole
                         : widen_step(&vector, first, 1, &(Range){expr_index(0), expr_index(1)});
    bool can_mask = masked.code && !masked.goes_by_lanes;
    whole = stage_rows(&vector, first, whole);
    if (!is_brief && !whole.goes_by_lanes && (can_mask || !stmt_has_loops(loop->body)))
        vector.copies = choose_copies(&vector);
    if (vector.copies > 1)
        lowering_note(lowering, stmt_has_loops(loop->body) ? TACTIC_JAM : TACTIC_ACCUMULATORS);

    Stmt *block = stmt_block(NULL), *steps = stmt_block(NULL);
    Range range = range_let(block, loop->counter->name, (Range){loop->lower, loop->upper});
    declare_partials(&vector, steps);
    Expr *store = can_mask && !is_brief ? store_to_align(&vector) : NULL;
    if (store)
        add_aligned_steps(&vector, steps, range, store);
    else if (!can_mask && !whole.goes_by_lanes && !stmt_has_loops(loop->body) &&
             may_repeat(&vector))
        add_overlapping_steps(&vector, steps, range);
    else
        add_steps(&vector, steps, range, can_mask, is_brief);
    fold_partials(&vector, steps);
    bool has_sums = list_count(vector.partials) > 0;
    stmt_splice(block, stmt_if(has_sums ? expr_less(range.lower, range.upper) : expr_bool(true),
                               steps, NULL));
    double cost = (loop_trips(loop) / vector.lanes + 0.5) * (stmt_cost(whole.code) + 1) +
                  FOLD_COST * list_count(vector.partials);
    return (Choice){block, cost, whole.goes_by_lanes || vector.staged};
}
