// Needs a lowered loop; emits it as a STMT_FOR where it can be counted, else as a STMT_WHILE.
//
// A loop that trades pointers or takes buffers in turn is unrolled until they are back, so that
// each access has one base:
//
//     for (t = 0; t < steps; t++) {        for (t = 0; t < (steps + 1) / 2; t++) {
//         sweep(now, next);                    sweep(a, b);
//         swap(now, next);                     if (2 * t + 1 < steps) sweep(b, a);
//     }                                    }
//
// A short loop over a constant mask is unrolled whole, which turns its weights into constants.
#include "normal/induction.h"

enum {
    MAX_MASK_LENGTH = 25,
    MAX_MASK_SIZE = 125
};

static void require_at(Symbolic *symbolic, const Recurrence *recurrence, Expr *passes)
{
    FOR_EACH (const Need, need, recurrence->test_needs) {
        Need here = *need;
        here.condition = expr_simplify(expr_replace(need->condition, recurrence->passes, passes));
        here.value = expr_simplify(expr_replace(need->value, recurrence->passes, passes));
        symbolic_require(symbolic, list_of(&here));
    }
}

// What does not change from test to test is required once, before the loop.
static void require_fixed_needs(Symbolic *symbolic, Recurrence *recurrence)
{
    symbolic_require(symbolic, recurrence->start_needs);
    List *all = recurrence->test_needs, *changing = list_new();
    if (!recurrence->tests_last)
        require_at(symbolic, recurrence, expr_index(0));
    FOR_EACH (const Need, need, all)
        if (recurrence->tests_last || expr_mentions(need->value, recurrence->passes) ||
            expr_mentions(need->condition, recurrence->passes))
            list_add(changing, need);
    recurrence->test_needs = changing;
}

static void set_induction(Symbolic *symbolic, const Induction *induction, Whole whole)
{
    // A value in its own type is stored without the needs, so they must hold whether used or not.
    if (induction->variable->type->kind != TYPE_POINTER) {
        symbolic_require(symbolic, whole.needs);
        whole.needs = NULL;
    }
    symbolic_assign(symbolic, induction->variable, whole, NULL);
}

static void require_forward_step(Symbolic *symbolic, const Induction *induction, Expr *passes)
{
    Need need = {expr_bool(true),
                 index_sum(induction->step, expr_multiply(induction->growth, passes)),
                 {0, INT64_MAX},
                 "a row of a triangle has a negative length"};
    symbolic_require(symbolic, list_of(&need));
}

static void run_iteration(Symbolic *symbolic, const Recurrence *recurrence, Expr *passes, int phase)
{
    symbolic->statement_path = symbolic->path;
    FOR_EACH (const Induction, induction, recurrence->inductions)
        set_induction(symbolic, induction, induction_after(induction, passes, phase));
    require_at(symbolic, recurrence, expr_offset(passes, !recurrence->tests_last));
    symbolic_require(symbolic, recurrence->step_needs);
    FOR_EACH (const Induction, induction, recurrence->inductions)
        if (induction->growth)
            require_forward_step(symbolic, induction, passes);
    FOR_EACH (Stmt, stmt, recurrence->head)
        symbolic_run(symbolic, stmt);
    FOR_EACH (Stmt, stmt, recurrence->rest)
        symbolic_run(symbolic, stmt);
}

// `lower` plus the number of iterations, which may come out less than `lower`.
static Expr *loop_end(const Recurrence *recurrence, Expr *lower)
{
    Expr *end = NULL;
    FOR_EACH (Expr, count, recurrence->counts) {
        Expr *own = index_sum(expr_offset(lower, recurrence->tests_last), count);
        end = end ? expr_minimum(end, own) : own;
    }
    return expr_simplify(recurrence->tests_last ? expr_maximum(end, index_sum(lower, expr_index(1)))
                                                : end);
}

static Expr *total_passes(const Symbolic *symbolic, const Recurrence *recurrence)
{
    Expr *total = loop_end(recurrence, expr_index(0));
    if (symbolic_interval(symbolic, total).lowest < 0)
        total = expr_maximum(total, expr_index(0));
    return expr_select(recurrence->gate, total, expr_index(0));
}

// The user's own counter, if it counts up by one; else one that counts the iterations.
static Variable *new_counter(const Recurrence *recurrence, Expr **lower)
{
    const char *name = NULL;
    *lower = expr_index(0);
    FOR_EACH (const Induction, induction, recurrence->inductions) {
        if (!induction->is_tested || !induction->step || expr_is_integer(induction->step, 0))
            continue;
        if (expr_is_integer(induction->step, 1) && recurrence->period == 1 &&
            induction->variable->type->kind == TYPE_INTEGER) {
            *lower = induction->start.index;
            return variable_new(induction->variable->name, type_index);
        }
        name = name ? name : induction->variable->name;
    }
    return variable_new(arena_printf("%s_pass", name ? name : "loop"), type_index);
}

static Stmt *run_phase(Symbolic *symbolic, const Recurrence *recurrence, Expr *passes, int phase)
{
    Stmt *outer = symbolic->block, *block = symbolic->block = stmt_block(NULL);
    GHashTable *bindings = symbolic->bindings;
    symbolic->bindings = bindings_copy(bindings);
    Expr *runs = phase ? expr_less(passes, loop_end(recurrence, expr_index(0))) : expr_bool(true);
    const Path *path = symbolic_enter(symbolic, runs, true);
    run_iteration(symbolic, recurrence, passes, phase);
    g_hash_table_remove_all(symbolic->bindings);
    symbolic->path = path;
    symbolic->bindings = bindings;
    symbolic->block = outer;
    return stmt_if(runs, block, NULL);
}

static void emit_counted(Symbolic *symbolic, const Recurrence *recurrence)
{
    Expr *lower;
    Variable *counter = new_counter(recurrence, &lower);
    Expr *upper = loop_end(recurrence, lower);
    if (recurrence->period > 1)
        upper = expr_divide_up(upper, recurrence->period);
    int64_t end = symbolic_interval(symbolic, upper).highest;
    Interval range = {symbolic_interval(symbolic, lower).lowest, end == INT64_MAX ? end : end - 1};
    range.highest = MAX(range.lowest, range.highest);
    g_hash_table_insert(symbolic->counters, counter, arena_copy(&range, sizeof range));

    const Path *path = symbolic_enter(symbolic, recurrence->gate, false);
    symbolic_enter(symbolic, expr_simplify(expr_less(lower, upper)), true);
    symbolic->loop_depth++;
    Stmt *body = stmt_block(NULL);
    Expr *rounds = expr_subtract(expr_variable(counter), lower);
    for (int phase = 0; phase < recurrence->period; phase++) {
        Expr *passes = index_sum(expr_scale(rounds, recurrence->period), expr_index(phase));
        stmt_splice(body, run_phase(symbolic, recurrence, passes, phase));
    }
    symbolic->loop_depth--;
    symbolic->path = symbolic->statement_path = path;

    Stmt *loop = stmt_for(counter, lower, upper, body);
    loop->origin = recurrence->loop->origin;
    loop->loop.is_promised = list_has(symbolic->draft->promised_loops, loop->origin);
    stmt_splice(symbolic->block, stmt_if(recurrence->gate, stmt_block(list_of(loop)), NULL));
}

static void emit_uncounted(Symbolic *symbolic, const Stmt *source)
{
    Stmt *outer = symbolic->block, *body = symbolic->block = stmt_block(NULL);
    GHashTable *bindings = symbolic->bindings;
    symbolic->bindings = bindings_copy(bindings);
    const Path *path = symbolic_enter(symbolic, NULL, false);
    symbolic->loop_depth++;
    symbolic_run(symbolic, source->repeat.body);
    symbolic->loop_depth--;
    symbolic->path = path;
    symbolic->bindings = bindings;
    symbolic->block = outer;
    Stmt *loop = stmt_while(expr_bool(true), body);
    loop->origin = source->origin;
    stmt_append(outer, loop);
}

static void set_final_values(Symbolic *symbolic, const Recurrence *recurrence, Expr *total)
{
    Expr *phase = expr_binary(OP_REMAINDER, total, expr_index(recurrence->period));
    FOR_EACH (const Induction, induction, recurrence->inductions) {
        Whole whole = induction_after(induction, total, 0);
        whole.is_exact &= !induction->ends_wrapped &&
                          (!induction->true_start || induction->variable->type == type_index);
        if (induction->true_start)
            whole.index = index_sum(induction->true_start, expr_multiply(induction->step, total));
        for (int turn = 1; induction->takes_from && turn < recurrence->period; turn++) {
            Expr *is_turn = expr_binary(OP_EQUAL, phase, expr_index(turn));
            Whole turned = induction_after(induction, total, turn);
            if (is_turn->kind != EXPR_INTEGER)
                whole = whole_choice(symbolic, is_turn, turned, whole);
            else if (is_turn->integer)
                whole = turned;
        }
        set_induction(symbolic, induction, whole);
    }
    if (!recurrence->tests_last)
        FOR_EACH (Stmt, stmt, recurrence->head)
            symbolic_run(symbolic, stmt);
}

void symbolic_run_loop(Symbolic *symbolic, Stmt *loop)
{
    Recurrence recurrence = recurrence_find(symbolic, loop);
    if (!recurrence_count(symbolic, &recurrence)) {
        symbolic->weight = INT32_MAX;
        if (!symbolic->is_trial)
            emit_uncounted(symbolic, loop);
        return;
    }
    require_fixed_needs(symbolic, &recurrence);
    Expr *total = total_passes(symbolic, &recurrence);
    bool is_short = total->kind == EXPR_INTEGER && total->integer <= MAX_MASK_LENGTH;
    int64_t weight = is_short ? MIN(total->integer * recurrence.weight, INT32_MAX) : INT32_MAX;
    bool unrolls = recurrence.reads_table && weight <= MAX_MASK_SIZE && symbolic->loop_depth > 0 &&
                   options_enable(symbolic->draft->options, "fold-masks");
    weight = MAX(symbolic->weight, weight);
    if (!symbolic->is_trial && unrolls)
        for (int pass = 0; pass < total->integer; pass++)
            run_iteration(symbolic, &recurrence, expr_index(pass), pass % recurrence.period);
    else if (!symbolic->is_trial)
        emit_counted(symbolic, &recurrence);
    symbolic->weight = weight;
    set_final_values(symbolic, &recurrence, total);
}
