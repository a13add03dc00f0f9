// Needs a kernel whose points hold loops that the plan found parallel, as a softmax's rows or a
// solver's steps do; gives a variant in which a block runs each point.
//
// All its threads follow the point's control flow, each with its own copy of every variable. They
// share the iterations of parallel loops. Any other store is made by the first thread, between
// barriers.
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/fold.h"
#include "gpu/partials.h"
#include "gpu/traffic.h"

#include <string.h>

enum {
    ONLY_POINT_THREADS = 512,
    POINT_THREADS = 128,
    MIN_SHARED_LENGTH = 32,
};

typedef struct {
    Lowering *lowering;
    Expr *thread;
    int threads;
    Stmt *declarations;
    List *slots;  // Shared arrays, which one fold after another uses
    List *shared; // The loops that were spread
} Team;

static bool stores(Stmt *stmt)
{
    FOR_EACH (const Access, access, accesses_of(stmt))
        if (access->is_write)
            return true;
    return false;
}

static bool is_shareable(Stmt *stmt)
{
    int64_t length;
    return stmt->kind == STMT_FOR &&
           (!expr_constant_difference(stmt->loop.upper, stmt->loop.lower, &length) ||
            length >= MIN_SHARED_LENGTH) &&
           partials_of(stmt);
}

static bool holds_shareable(Stmt *stmt)
{
    FOR_EACH (Stmt, loop, stmt_find(stmt, STMT_FOR))
        if (is_shareable(loop))
            return true;
    return false;
}

static bool is_strided_along(Stmt *stmt, const Variable *counter)
{
    FOR_EACH (const Access, access, accesses_of(stmt))
        if (is_strided(access->load, counter))
            return true;
    return false;
}

static void add_barrier(Stmt *block)
{
    const Stmt *last = list_count(block->children) ? list_last(block->children) : NULL;
    if (!last || last->kind != STMT_EVALUATE || strcmp(last->expr->name, "barrier") != 0)
        stmt_append(block, barrier());
}

static bool note_break(Stmt *stmt, void *found)
{
    *(bool *)found |= stmt->kind == STMT_BREAK;
    return stmt->kind != STMT_WHILE;
}

static bool breaks_out(Stmt *stmt)
{
    bool found = false;
    stmt_visit(stmt, note_break, &found);
    return found;
}

static void spread(Team *team, Stmt *block, Stmt *stmt);

static Stmt *spread_part(Stmt *part, void *team)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(part))
        spread(team, block, child);
    return block;
}

// The slots are declared once for all the folds that need as many of a type.
static void take_slots(Team *team, Fold *fold)
{
    fold->slots = list_new();
    FOR_EACH (const Accumulator, accumulator, fold->accumulators) {
        Array *found = NULL;
        FOR_EACH (Array, slots, team->slots)
            if (slots->element == accumulator->total->type && !list_has(fold->slots, slots))
                found = slots;
        if (!found) {
            found = declare_array(team->declarations, "slots", accumulator->total->type,
                                  STORAGE_SHARED, 1, (int64_t[]){team->threads});
            list_add(team->slots, found);
        }
        list_add(fold->slots, found);
    }
}

static void apply_partials(Team *team, Stmt *block, const Partials *partials, Fold *fold)
{
    Expr *first = small(0);
    take_slots(team, fold);
    fold_group(team->lowering, fold, block, team->thread, team->threads);
    stmt_splice(when(block, equals(team->thread, first)), fold_store(fold, fold->slots, &first));
    add_barrier(block);
    for (int index = 0; index < list_count(partials->targets); index++) {
        Expr *total = stmt_let(block, "total", element(list_at(fold->slots, index), first));
        spread(team, block, partials_apply(partials, index, total));
    }
    add_barrier(block);
}

static void share_loop(Team *team, Stmt *block, Stmt *loop)
{
    Partials partials = *partials_of(loop);
    Fold fold = fold_new(partials.accumulators, NULL);
    Stmt *shared = stmt_copy(partials.loop);
    shared->loop.lower = expr_add(shared->loop.lower, widen(team->thread));
    shared->loop.step = expr_index(team->threads);
    list_add(team->shared, loop);
    bool is_storing = stores(shared);
    if (is_storing)
        add_barrier(block);
    fold_start(&fold, block);
    stmt_append(block, shared);
    if (list_count(partials.targets) > 0)
        apply_partials(team, block, &partials, &fold);
    else if (is_storing)
        add_barrier(block);
}

static void spread_branches(Team *team, Stmt *block, Stmt *branch, Expr *is_reached);

// Spreads a statement that runs only if a variable is true, with every barrier outside that test.
static void spread_if_set(Team *team, Stmt *block, Stmt *stmt, Expr *flag)
{
    if (stmt->kind == STMT_DECLARE && stmt->declare.value) {
        Expr *variable = expr_variable(stmt->declare.variable);
        stmt_append(block, stmt_declare(stmt->declare.variable, expr_number(variable->type, 0)));
        spread(team, block, stmt_if(flag, stmt_assign(variable, stmt->declare.value), NULL));
    } else if (stmt->kind == STMT_DECLARE || stmt->kind == STMT_DECLARE_ARRAY) {
        stmt_append(block, stmt);
    } else if (stmt->kind == STMT_FOR && holds_shareable(stmt)) {
        Stmt *loop = stmt_copy(stmt);
        loop->loop.lower = expr_select(flag, stmt->loop.lower, expr_index(0));
        loop->loop.upper = expr_select(flag, stmt->loop.upper, expr_index(0));
        spread(team, block, loop);
    } else if (stmt->kind == STMT_WHILE && holds_shareable(stmt)) {
        spread(team, block, stmt_while(expr_and(flag, stmt->repeat.condition), stmt->repeat.body));
    } else if (stmt->kind == STMT_BLOCK) {
        FOR_EACH (Stmt, child, stmt->children)
            spread_if_set(team, block, child, flag);
    } else if (stmt->kind == STMT_IF && holds_shareable(stmt)) {
        spread_branches(team, block, stmt, flag);
    } else {
        spread(team, block, stmt_if(flag, stmt, NULL));
    }
}

// PoCL miscompiles barriers in the branches of an `if`, even where all threads agree on it.
static void spread_branches(Team *team, Stmt *block, Stmt *branch, Expr *is_reached)
{
    Expr *is_taken = stmt_let(block, "is_taken", expr_and(is_reached, branch->branch.condition));
    spread_if_set(team, block, branch->branch.then, is_taken);
    if (branch->branch.otherwise)
        spread_if_set(team, block, branch->branch.otherwise,
                      stmt_let(block, "is_skipped", expr_and(is_reached, expr_not(is_taken))));
}

static void spread(Team *team, Stmt *block, Stmt *stmt)
{
    bool is_better_inside = stmt->kind == STMT_FOR && holds_shareable(stmt->loop.body) &&
                            is_strided_along(stmt, stmt->loop.counter);
    if (is_shareable(stmt) && !is_better_inside) {
        share_loop(team, block, stmt);
    } else if (!holds_shareable(stmt) && !stores(stmt)) {
        stmt_append(block, stmt);
    } else if (!holds_shareable(stmt) && !changes_own_state(stmt) && !breaks_out(stmt)) {
        add_barrier(block);
        stmt_append(block, stmt_if(equals(team->thread, small(0)), stmt, NULL));
        add_barrier(block);
    } else if (stmt->kind == STMT_IF && holds_shareable(stmt)) {
        spread_branches(team, block, stmt, expr_bool(true));
    } else if (stmt->kind == STMT_UPDATE) {
        spread(team, block, update_spelled_out(stmt));
    } else if (stmt->kind == STMT_BLOCK) {
        stmt_append(block, spread_part(stmt, team));
    } else {
        stmt_append(block, stmt_map_parts(stmt, spread_part, team));
    }
}

// Whether some shared loop is long, as far as the host can tell.
static Expr *is_long(const Team *team, const List *ranges, Stmt *work)
{
    Expr *any = expr_bool(false);
    FOR_EACH (const Stmt, stmt, team->shared) {
        Expr *length = expr_simplify(expr_subtract(stmt->loop.upper, stmt->loop.lower));
        if (has_loads(length) || expr_mentions_any(length, declared_variables(work)) ||
            expr_mentions_any(length, range_counters(ranges)))
            return expr_bool(true);
        any = expr_or(any, at_least(length, expr_index(MIN_SHARED_LENGTH)));
    }
    return any;
}

// With many points, a thread for each does as well, unless its neighbours' accesses are far away.
static Expr *is_worthwhile(const Team *team, const List *ranges, Stmt *work, Expr *points)
{
    const Kernel *kernel = team->lowering->kernel;
    Expr *are_few = expr_less(points, expr_scale(device_value("processor_count"), BLOCK_THREADS));
    // The loops of a blocked solve are short, so threads do better side by side in its rows.
    if (g_strcmp0(kernel->optimisation, "block") == 0 && list_count(ranges) > 0 &&
        !is_strided_along(work, ((Range *)list_last(ranges))->counter))
        return expr_bool(false);
    FOR_EACH (Stmt, loop, team->shared)
        if (list_count(ranges) == 0 ||
            (is_strided_along(loop, ((Range *)list_last(ranges))->counter) &&
             !is_strided_along(loop, loop->loop.counter)))
            are_few = expr_bool(true);
    return expr_and(are_few, is_long(team, ranges, work));
}

bool cooperate_lower(Lowering *lowering, bool only_around_sum)
{
    const Kernel *kernel = lowering->kernel;
    Stmt *point = boxed_point(lowering);
    bool has_work = only_around_sum
                        ? holds_shareable(kernel->before) || holds_shareable(kernel->after)
                        : holds_shareable(point);
    bool has_many_points = kernel->shape == SHAPE_STENCIL && list_count(kernel->axes) > 1;
    if (!has_work || has_many_points || has_ordered_scatter(kernel) ||
        !may(lowering, "gpu-cooperate"))
        return false;
    List *ranges = ranges_of(lowering, kernel->axes);
    Expr *points = ranges_volume(lowering, ranges, "points");
    Team team = {.lowering = lowering, .slots = list_new(), .shared = list_new()};
    team.threads = list_count(ranges) > 0 ? POINT_THREADS : ONLY_POINT_THREADS;
    const char *name = arena_printf("team%d", team.threads);
    Routine *routine = routine_new(
        lowering, name, "A block runs each point, and its threads share the inner loops.",
        team.threads);
    FOR_EACH (Stmt, loop, stmt_find(point, STMT_FOR))
        routine->rereads_thread |= holds_shareable(loop->loop.body);
    team.declarations = routine->body;
    team.thread = declare_thread(routine->body);
    Stmt *block = stmt_block(NULL), *work = block;
    if (list_count(ranges) > 0) {
        Repeat each =
            loop_between(block, "point", grid_value("block_x"), points, grid_value("blocks_x"));
        ranges_decode(each.body, ranges, each.counter);
        work = when(each.body, ranges_hold(ranges));
    }
    stmt_splice(work, spread_part(point, &team));
    stmt_splice(routine->body, block);
    routine->body = stmt_clone(routine->body);
    if (gpu_shared_bytes(routine) > GPU_STATIC_SHARED_LIMIT)
        return false;
    Variant *variant = variant_add(lowering, name, is_worthwhile(&team, ranges, block, points));
    variant_add_step(lowering, variant, routine, expr_minimum(points, expr_index(GRID_X_LIMIT)),
                     expr_index(1));
    variant->requested_bytes = traffic_of_kernel(kernel);
    decide(lowering, "gpu-cooperate", "a block of %d threads shares the inner loops of each point",
           team.threads);
    return true;
}
