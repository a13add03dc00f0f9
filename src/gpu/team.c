// Needs code with loops that the plan found parallel; gives the same work for a group of threads.
//
// All of them follow its control flow, each with its own copy of every variable. They share the
// iterations of parallel loops. Any other store is made by the first thread, between barriers.
#include "gpu/team.h"

#include "gpu/access.h"
#include "gpu/fold.h"
#include "gpu/partials.h"

Team team_new(Lowering *lowering, Expr *thread, int threads, Stmt *declarations)
{
    return (Team){lowering, thread, threads, declarations, false, list_new(), list_new()};
}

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

bool holds_shareable(Stmt *stmt)
{
    FOR_EACH (Stmt, loop, stmt_find(stmt, STMT_FOR))
        if (is_shareable(loop))
            return true;
    return false;
}

void add_barrier(Stmt *block)
{
    if (list_count(block->children) == 0 || !stmt_is_barrier(list_last(block->children)))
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

static Stmt *share_of(const Stmt *loop, Expr *thread, int threads)
{
    Stmt *share = stmt_copy(loop);
    share->loop.lower = expr_add(share->loop.lower, widen(thread));
    share->loop.step = expr_index(threads);
    return share;
}

// The loops over a panel are short, so warps share one and their threads the one inside it.
static Stmt *divide_loop(Team *team, const Stmt *loop)
{
    const List *children = stmt_children(loop->loop.body);
    Stmt *inner = list_count(children) == 1 ? list_at(children, 0) : NULL;
    int width = team->lowering->target->warp_width;
    if (!team->is_on_chip || team->threads <= width || !inner || !is_shareable(inner) ||
        !inner->loop.is_independent) {
        list_add(team->shared, loop);
        return share_of(loop, team->thread, team->threads);
    }
    list_add(team->shared, inner);
    Stmt *rows = share_of(loop, divide(team->thread, small(width)), team->threads / width);
    rows->loop.body =
        stmt_block(list_of(share_of(inner, modulo(team->thread, small(width)), width)));
    return rows;
}

static void share_loop(Team *team, Stmt *block, Stmt *loop)
{
    Partials partials = *partials_of(loop);
    Fold fold = fold_new(partials.accumulators, NULL);
    Stmt *shared = divide_loop(team, partials.loop);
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

// The barrier that ends one iteration serves to start the next.
static void add_loop(Stmt *block, Stmt *loop)
{
    List *body = loop->loop.body->children;
    if (list_count(body) > 1 && stmt_is_barrier(list_at(body, 0)) &&
        stmt_is_barrier(list_last(body))) {
        g_ptr_array_remove_index(body, 0);
        add_barrier(block);
    }
    stmt_append(block, loop);
}

static void spread(Team *team, Stmt *block, Stmt *stmt)
{
    bool is_better_inside = !team->is_on_chip && stmt->kind == STMT_FOR &&
                            holds_shareable(stmt->loop.body) &&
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
    } else if (stmt->kind == STMT_FOR && team->is_on_chip) {
        add_loop(block, stmt_map_parts(stmt, spread_part, team));
    } else if (stmt->kind == STMT_BLOCK) {
        stmt_append(block, spread_part(stmt, team));
    } else {
        stmt_append(block, stmt_map_parts(stmt, spread_part, team));
    }
}

void team_run(Team *team, Stmt *block, Stmt *code, Expr *is_needed)
{
    if (expr_is_integer(is_needed, 1))
        stmt_splice(block, spread_part(code, team));
    else
        spread_if_set(team, block, code, is_needed);
}
