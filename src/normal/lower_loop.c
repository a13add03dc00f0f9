// Needs a source loop; gives an endless loop with a break, and the private copies of variables that
// its pragma asks for.
#include "normal/lower.h"

#include <string.h>

static void emit_exit(Lowering *lowering, Expr *condition)
{
    lower_emit(lowering, stmt_if(condition, stmt_block(list_of(stmt_new(STMT_BREAK))), NULL));
}

static Stmt *open_loop(Lowering *lowering)
{
    int depth = 1;
    for (const SourceLoop *outer = lowering->loop; outer; outer = outer->parent)
        depth++;
    if (depth > MAX_LOOP_DEPTH)
        draft_refuse(lowering->draft, NULL, "its loops are nested more than %d deep",
                     MAX_LOOP_DEPTH);
    SourceLoop loop = {lowering->location, lowering->loop};
    lowering->loop = arena_copy(&loop, sizeof loop);
    return lower_open(lowering);
}

static void close_loop(Lowering *lowering, Stmt *outer)
{
    Stmt *loop = stmt_while(expr_bool(true), lower_close(lowering, outer));
    loop->origin = lowering->loop;
    lowering->loop = lowering->loop->parent;
    lower_emit(lowering, loop);
}

HiddenLoop lower_open_loop(Lowering *lowering, Expr *count)
{
    count = lower_temporary(lowering, "count", count);
    Expr *counter = lower_temporary(lowering, "element", expr_index(0));
    Stmt *outer = open_loop(lowering);
    emit_exit(lowering, expr_not(expr_less(counter, count)));
    return (HiddenLoop){counter, outer};
}

void lower_close_loop(Lowering *lowering, HiddenLoop loop)
{
    lower_emit(lowering, stmt_assign(loop.counter, expr_offset(loop.counter, 1)));
    close_loop(lowering, loop.outer);
}

static const Pragma *independence_pragma(const Stmt *loop)
{
    const Pragma *own = stmt_pragma(loop, PRAGMA_INDEPENDENT);
    if (own || !stmt_team_pragma(loop, TEAM_LOOP))
        return own;
    Pragma *shared = arena_copy(stmt_team_pragma(loop, TEAM_LOOP), sizeof *shared);
    shared->starts_threads = true;
    return shared;
}

static Stmt *only_inner_loop(const Stmt *loop)
{
    Stmt *inner = loop->repeat.body;
    while (inner->kind == STMT_BLOCK && list_count(inner->children) == 1)
        inner = list_at(inner->children, 0);
    return inner->kind == STMT_SOURCE_LOOP ? inner : NULL;
}

static List *counters_set_by(Stmt *start)
{
    List *counters = list_new();
    FOR_EACH (const Expr, assignment, stmt_find_exprs(start, EXPR_ASSIGN))
        if (assignment->operands[0]->kind == EXPR_VARIABLE)
            list_add(counters, assignment->operands[0]->variable);
    return counters;
}

// What a pragma asks of one loop.
typedef struct {
    bool is_promised;
    List *privates;           // Variable: new in each iteration
    GHashTable *usual_places; // Of the variables that have other places inside the loop
} Sharing;

static void set_aside(Lowering *lowering, Sharing *sharing, Variable *variable)
{
    if (!g_hash_table_contains(sharing->usual_places, variable))
        g_hash_table_insert(sharing->usual_places, variable, lower_variable(lowering, variable));
}

void frame_restore_place(void *variable, void *place, void *frame)
{
    g_hash_table_insert(((Frame *)frame)->places, variable, place);
}

// Threads work on copies of their counters and private variables. Where the host compiler ignores
// the pragma there are no copies, and the promise holds only if no private array is left shared.
static Sharing share_variables(Lowering *lowering, Stmt *loop, const Pragma *pragma)
{
    // Iterations on one thread may hand things on through what the thread has to itself.
    Sharing sharing = {pragma->role != TEAM_LOOP || !lowering->team_has_memory, list_new(),
                       table_new()};
    const Facts *facts = lowering->frame->facts;
    List *counters = counters_set_by(loop->repeat.start);
    FOR_EACH (Variable, variable, pragma->privates) {
        bool is_scratch =
            !type_is_scalar(variable->type) &&
            facts_lifetime(facts, variable, facts_stretch(facts, list_of(loop))).starts_undefined;
        if (!list_has(counters, variable) && (pragma->starts_threads || is_scratch))
            list_add(sharing.privates, variable);
        else if (lower_variable(lowering, variable)->kind != EXPR_VARIABLE)
            sharing.is_promised = false;
    }
    List *copied = list_copy(pragma->first_privates);
    list_add_all(copied, pragma->starts_threads ? counters : NULL);
    FOR_EACH (Variable, variable, copied) {
        if (!type_is_scalar(variable->type))
            draft_refuse(lowering->draft, NULL, "each thread has its own copy of '%s'",
                         variable->name);
        if (!pragma->starts_threads || strstr(pragma->text, "lastprivate"))
            continue;
        set_aside(lowering, &sharing, variable);
        frame_restore_place(
            variable, lower_temporary(lowering, variable->name, lower_variable(lowering, variable)),
            lowering->frame);
    }
    FOR_EACH (Variable, variable, pragma->reductions) {
        const Expr *place = lower_variable(lowering, variable);
        if (place->kind == EXPR_VARIABLE)
            list_add(lowering->draft->promised_sums, place->variable);
    }
    return sharing;
}

static void emit_test(Lowering *lowering, const Stmt *loop)
{
    lowering->location = loop->source->location;
    if (loop->repeat.condition)
        emit_exit(lowering, expr_not(lower_value(lowering, loop->repeat.condition)));
}

static Jumps lower_iteration(Lowering *lowering, Stmt *stmt, Sharing *sharing)
{
    if (!stmt->repeat.tests_last)
        emit_test(lowering, stmt);
    FOR_EACH (Variable, variable, sharing->privates) {
        set_aside(lowering, sharing, variable);
        lower_declare(lowering, variable);
    }
    lowering->frame->jumped[JUMP_CONTINUE] = lower_flag(lowering, "is_skipped");
    Jumps jumps = lower_statement(lowering, stmt->repeat.body, 1U << JUMP_CONTINUE);
    if (stmt->repeat.next)
        lower_effects(lowering, stmt->repeat.next);
    if (stmt->repeat.tests_last)
        emit_test(lowering, stmt);
    return frame_leaving_loop(lowering->frame, jumps);
}

// Such as one over the coordinates of a point.
static bool is_short_loop(const Stmt *loop)
{
    const Expr *test = loop->repeat.condition;
    return test && test->kind == EXPR_BINARY && test->operands[1]->kind == EXPR_INTEGER &&
           test->operands[1]->integer > 0 && test->operands[1]->integer < MIN_ITERATIONS;
}

Jumps lower_loop(Lowering *lowering, Stmt *stmt)
{
    Frame *frame = lowering->frame, saved = *frame;
    if (frame->caller && frame->function->can_hold_region && !is_short_loop(stmt) &&
        ++lowering->inlined_loop_count > MAX_INLINED_LOOPS)
        draft_refuse(lowering->draft, NULL,
                     "the functions that it calls have more than %d loops, which are considered "
                     "on their own",
                     MAX_INLINED_LOOPS);
    bool was_threaded = lowering->is_threaded, had_memory = lowering->team_has_memory;
    const Pragma *pragma = independence_pragma(stmt);
    Sharing sharing = pragma ? share_variables(lowering, stmt, pragma) : (Sharing){0};
    lowering->is_threaded |= pragma && pragma->starts_threads;
    if (stmt->repeat.start)
        lower_statement(lowering, stmt->repeat.start, 0);
    lowering->location = stmt->source->location;
    Stmt *outer = open_loop(lowering);
    List *loops = lowering->draft->region->loops;
    int place = list_count(loops);
    list_add(loops, lowering->loop);
    frame->loop_depth++;
    frame->break_ends_case = false;
    const SourceLoop *shared_loop = lowering->shared_loop;
    if (pragma && pragma->starts_threads && !shared_loop)
        lowering->shared_loop = lowering->loop;
    int exclusion_count = lowering->exclusion_count;
    Jumps jumps = lower_iteration(lowering, stmt, &sharing);
    sharing.is_promised &= lowering->exclusion_count == exclusion_count;
    *frame = saved;
    lowering->shared_loop = shared_loop;
    lowering->is_threaded = was_threaded;
    lowering->team_has_memory = had_memory;
    close_loop(lowering, outer);

    const Stmt *covered = pragma && sharing.is_promised ? stmt : NULL;
    for (int depth = 0; covered && depth < MAX(pragma->collapse, 1); depth++) {
        list_add(lowering->draft->promised_loops, list_at(loops, place + depth));
        covered = only_inner_loop(covered);
    }
    if (pragma)
        g_hash_table_foreach(sharing.usual_places, frame_restore_place, frame);
    if (frame_leaving_loop(frame, jumps))
        emit_exit(lowering, frame_has_jumped(frame, frame_leaving_loop(frame, jumps)));
    return jumps;
}
