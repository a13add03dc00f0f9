// Needs a lowered loop; finds its induction variables by running the body once on symbols.
#include "normal/induction.h"

enum {
    MAX_PERIOD = 4
};

static bool only_sets_variables(const List *statements)
{
    Stmt *block = stmt_block(list_copy(statements));
    FOR_EACH (const Stmt, assignment, stmt_find(block, STMT_ASSIGN))
        if (!stmt_variable_set(assignment))
            return false;
    return list_count(stmt_find(block, STMT_WHILE)) == 0;
}

static void find_exit(Recurrence *recurrence)
{
    Stmt *body = recurrence->loop->repeat.body;
    bool has_one_exit = list_count(stmt_own_breaks(body)) == 1;
    FOR_EACH (Stmt, stmt, body->children) {
        if (has_one_exit && stmt_exit_test(stmt))
            recurrence->goes_on = expr_not(stmt->branch.condition);
        else
            list_add(recurrence->goes_on ? recurrence->rest : recurrence->head, stmt);
    }
    recurrence->tests_last = list_count(recurrence->rest) == 0;
    if (!recurrence->tests_last && !only_sets_variables(recurrence->head))
        recurrence->goes_on = NULL;
}

Variable *symbolic_new_symbol(Symbolic *symbolic, const char *name, Interval range)
{
    Variable *symbol = variable_new(name, type_index);
    g_hash_table_insert(symbolic->counters, symbol, arena_copy(&range, sizeof range));
    return symbol;
}

void symbolic_try_out(Symbolic *symbolic, const List *statements)
{
    Stmt *block = symbolic->block;
    bool was_trial = symbolic->is_trial;
    symbolic->block = stmt_block(NULL);
    symbolic->is_trial = true;
    FOR_EACH (Stmt, stmt, statements)
        symbolic_run(symbolic, stmt);
    symbolic->block = block;
    symbolic->is_trial = was_trial;
}

// One variable in a trial.
typedef struct {
    Induction induction;
    Variable *symbol; // Its value at the top
    Whole end;
} Candidate;

typedef struct {
    List *candidates;
    List *changing; // Variable: the symbols, and all that the loop assigns
} Trial;

static void run_trial(Symbolic *symbolic, Recurrence *recurrence, const Trial *trial)
{
    GHashTable *bindings = symbolic->bindings;
    symbolic->bindings = bindings_copy(bindings);
    FOR_EACH (Candidate, candidate, trial->candidates) {
        Variable *variable = candidate->induction.variable;
        Whole top = {.index = expr_variable(candidate->symbol),
                     .base = candidate->induction.start.base,
                     .is_exact = !symbolic_wraps(symbolic, variable->type)};
        symbolic_bind(symbolic, variable, (Binding){.whole = top});
    }
    if (!symbolic->is_trial)
        symbolic->accesses = list_new();
    symbolic->rebased = list_new();
    symbolic->reads_table = false;
    symbolic->weight = 1;
    const Path *path = symbolic_enter(symbolic, NULL, recurrence->goes_on != NULL);
    symbolic_try_out(symbolic, recurrence->head);
    symbolic_try_out(symbolic, recurrence->rest);
    symbolic->path = symbolic->statement_path = path;
    recurrence->reads_table = symbolic->reads_table;
    recurrence->weight = symbolic->weight;
    FOR_EACH (Candidate, candidate, trial->candidates)
        candidate->end = symbolic_binding(symbolic, candidate->induction.variable)->whole;
    g_hash_table_remove_all(symbolic->bindings);
    symbolic->bindings = bindings;
}

static Candidate *source_of(const Trial *trial, const Candidate *taker)
{
    FOR_EACH (Candidate, giver, trial->candidates)
        if (taker->end.base && expr_equal(taker->end.base, giver->induction.start.base) &&
            expr_equal(taker->end.index, expr_variable(giver->symbol)))
            return giver;
    return NULL;
}

// Marks the pointers that come back to their own values after a few iterations.
static void find_trades(Recurrence *recurrence, const Trial *trial)
{
    recurrence->period = 1;
    FOR_EACH (Candidate, candidate, trial->candidates) {
        const Candidate *giver = source_of(trial, candidate);
        int length = 1;
        for (; giver && giver != candidate && length < MAX_PERIOD; length++)
            giver = source_of(trial, giver);
        bool fits = recurrence->period == 1 || recurrence->period == length;
        bool trades = giver == candidate && length > 1 && fits;
        candidate->induction.takes_from = trades ? &source_of(trial, candidate)->induction : NULL;
        if (trades)
            recurrence->period = length;
    }
}

// A trial takes each pointer to keep its base. This drops the bases for which that was wrong.
static bool drop_changed_bases(Symbolic *symbolic, const Trial *trial)
{
    bool has_dropped = false;
    List *rebased = list_copy(symbolic->rebased);
    FOR_EACH (Candidate, candidate, trial->candidates) {
        Induction *induction = &candidate->induction;
        if (!induction->start.base || !list_has(rebased, induction->variable))
            continue;
        symbolic_bind(symbolic, induction->variable, (Binding){0});
        if (!induction->takes_from) {
            induction->start.base = NULL;
            has_dropped = true;
        }
    }
    return has_dropped;
}

static bool find_step(Symbolic *symbolic, Recurrence *recurrence, const Trial *trial,
                      Candidate *candidate)
{
    Induction *induction = &candidate->induction;
    Whole end = candidate->end;
    if (!end.index || (induction->variable->type->kind == TYPE_POINTER &&
                       (!end.base || !expr_equal(end.base, induction->start.base))))
        return false;
    Expr *step = index_difference(end.index, expr_variable(candidate->symbol));
    // The step is evaluated even if the loop does not run.
    if (expr_mentions_any(step, trial->changing) ||
        (expr_may_trap(step) && symbolic_grade(symbolic, step) != GRADE_FIXED))
        return false;
    FOR_EACH (const Need, need, end.needs)
        if (expr_mentions_any(need->value, trial->changing) ||
            expr_mentions_any(need->condition, trial->changing))
            return false;
    recurrence->step_needs = needs_joined(recurrence->step_needs, end.needs);
    induction->step = step;
    induction->start.is_exact &=
        end.is_exact && !symbolic_wraps(symbolic, induction->variable->type);
    return true;
}

// The length of an inner loop, which the guard then shows to be no less than zero.
static Expr *unclamped(Expr *step)
{
    Polynomial *terms = polynomial_from_expr(step);
    const Term *term = list_count(terms) == 1 ? list_at(terms, 0) : NULL;
    const Expr *length = term && term->coefficient > 0 ? term_product(term) : NULL;
    bool is_clamped =
        length && expr_is_operation(length, OP_MAXIMUM) && expr_is_integer(length->operands[1], 0);
    return is_clamped ? index_product(length->operands[0], expr_index(term->coefficient)) : step;
}

// For a running counter whose step is linear in the inductions found so far.
static bool find_growing_step(Symbolic *symbolic, const Trial *trial, Candidate *candidate)
{
    Induction *induction = &candidate->induction;
    Whole end = candidate->end;
    if (induction->is_tested || induction->step || induction->takes_from || !end.index ||
        end.needs || !expr_equal(end.base, induction->start.base) ||
        (induction->variable->type->kind == TYPE_POINTER && !end.base))
        return false;
    Expr *step = unclamped(index_difference(end.index, expr_variable(candidate->symbol)));
    Expr *growth = expr_index(0);
    FOR_EACH (const Candidate, other, trial->candidates) {
        Expr *slope = expr_slope(step, other->symbol);
        if (!expr_mentions(step, other->symbol))
            continue;
        if (!slope || !other->induction.step || other->induction.growth ||
            !other->induction.is_tested || other->induction.start.needs)
            return false;
        growth = index_sum(growth, index_product(slope, other->induction.step));
        step = expr_simplify(expr_replace(step, other->symbol, other->induction.start.index));
    }
    if (growth->kind != EXPR_INTEGER || growth->integer == 0 ||
        expr_mentions_any(step, trial->changing) ||
        symbolic_grade(symbolic, step) > GRADE_COUNTED || expr_may_trap(step))
        return false;
    induction->step = step;
    induction->growth = growth;
    induction->start.is_exact &=
        end.is_exact && !symbolic_wraps(symbolic, induction->variable->type);
    return true;
}

// The buffers that a time loop takes in turn, as in grid[t % 2], have a period too. Gives 0 if the
// counter is used in the expression in any other way, and 1 if it is not used.
static int find_period(const Expr *expr, const Variable *symbol, int period)
{
    if (expr->kind == EXPR_VARIABLE)
        return expr->variable == symbol ? 0 : period;
    int64_t offset;
    bool is_mask = expr_is_operation(expr, OP_BIT_AND);
    if ((is_mask || expr_is_operation(expr, OP_REMAINDER)) && expr->type == type_index &&
        expr->operands[1]->kind == EXPR_INTEGER && expr->operands[1]->integer > 0 &&
        expr->operands[1]->integer + is_mask <= MAX_PERIOD &&
        expr_constant_difference(expr->operands[0], expr_variable((Variable *)symbol), &offset)) {
        int own = (int)expr->operands[1]->integer + is_mask;
        return period == 1 || period == own ? own : 0;
    }
    for (int index = 0; index < expr->count; index++)
        period = find_period(expr->operands[index], symbol, period);
    return period;
}

static void find_turns(const Symbolic *symbolic, Recurrence *recurrence, const Trial *trial)
{
    FOR_EACH (const Candidate, candidate, trial->candidates) {
        const Induction *induction = &candidate->induction;
        if (!induction->step || induction->growth || !expr_is_integer(induction->step, 1) ||
            induction->start.index->kind != EXPR_INTEGER || recurrence->period > 1)
            continue;
        int period = 1;
        FOR_EACH (const TrialAccess, access, symbolic->accesses)
            period = find_period(access->place, candidate->symbol, period);
        recurrence->period = MAX(period, 1);
    }
}

// Within the loop in hand.
static bool is_under_test(const Symbolic *symbolic, const TrialAccess *access)
{
    for (const Path *path = access->path; path && path != symbolic->path; path = path->outer)
        if (!path->is_loop)
            return true;
    return false;
}

static bool is_subscript(Symbolic *symbolic, const Candidate *candidate)
{
    FOR_EACH (const TrialAccess, access, symbolic->accesses) {
        Expr *offset = access->place->operands[1], *slope = expr_slope(offset, candidate->symbol);
        if (slope && !expr_is_integer(slope, 0) && !is_under_test(symbolic, access) &&
            symbolic_grade(symbolic, offset) <= GRADE_COUNTED)
            return true;
    }
    return false;
}

// A start that is put in terms of a variable which the loop changes needs a copy of that.
static Expr *saved_start(Symbolic *symbolic, Expr *start, const List *changing)
{
    FOR_EACH (const Expr, name, expr_find(start, EXPR_VARIABLE)) {
        if (!list_has(changing, name->variable))
            continue;
        Variable *copy = variable_new(arena_printf("%s_start", name->variable->name), name->type);
        stmt_append(symbolic->block, stmt_set(copy, (Expr *)name));
        start = expr_replace(start, name->variable, expr_variable(copy));
    }
    return start;
}

static void find_start(Symbolic *symbolic, Induction *induction, const List *changing)
{
    Expr *name = expr_variable(induction->variable);
    Whole *start = &induction->start;
    *start = (induction->is_tested ? symbolic_exact : symbolic_whole)(symbolic, name);
    if (induction->is_tested && !start->is_exact) {
        induction->true_start = saved_start(symbolic, start->index, changing);
        *start = symbolic_bound(symbolic, name);
    }
    if (expr_mentions_any(start->base, changing))
        start->base = NULL;
    start->index = saved_start(symbolic, start->index, changing);
}

static Trial prepare_trial(Symbolic *symbolic, const Recurrence *recurrence)
{
    Trial trial = {list_new(), list_new()};
    Stmt *head = stmt_block(recurrence->tests_last ? NULL : recurrence->head);
    FOR_EACH (Variable, variable, recurrence->assigned)
        list_add(trial.changing, symbolic_storage(symbolic, variable));
    FOR_EACH (Variable, variable, recurrence->assigned) {
        if (variable->type->kind != TYPE_INTEGER && variable->type->kind != TYPE_POINTER)
            continue;
        Candidate *candidate = ARENA_NEW(Candidate);
        Induction *induction = &candidate->induction;
        induction->variable = variable;
        induction->is_tested =
            expr_mentions(recurrence->goes_on, variable) || stmt_mentions(head, variable);
        find_start(symbolic, induction, trial.changing);
        candidate->symbol =
            symbolic_new_symbol(symbolic, variable->name, (Interval){INT64_MIN, INT64_MAX});
        list_add(trial.candidates, candidate);
    }
    FOR_EACH (const Candidate, candidate, trial.candidates)
        list_add(trial.changing, candidate->symbol);
    return trial;
}

Recurrence recurrence_find(Symbolic *symbolic, Stmt *loop)
{
    Recurrence recurrence = {.loop = loop,
                             .assigned = stmt_variables_set(loop),
                             .head = list_new(),
                             .rest = list_new(),
                             .inductions = list_new()};
    find_exit(&recurrence);
    Trial trial = prepare_trial(symbolic, &recurrence);
    FOR_EACH (Variable, variable, recurrence.assigned)
        symbolic_forget(symbolic, variable);
    List *rebased = symbolic->rebased;
    bool read_table = symbolic->reads_table;
    int64_t weight = symbolic->weight;
    bool may_trade = options_enable(symbolic->draft->options, "rotate") && recurrence.goes_on;
    recurrence.period = 1;
    do {
        run_trial(symbolic, &recurrence, &trial);
        if (may_trade)
            find_trades(&recurrence, &trial);
        FOR_EACH (const Variable, variable, symbolic->rebased)
            list_add_once(rebased, variable);
    } while (drop_changed_bases(symbolic, &trial));
    symbolic->rebased = rebased;
    symbolic->reads_table |= read_table;
    symbolic->weight = weight;
    FOR_EACH (Candidate, candidate, trial.candidates)
        if (candidate->induction.takes_from || find_step(symbolic, &recurrence, &trial, candidate))
            list_add(recurrence.inductions, &candidate->induction);
    FOR_EACH (Candidate, candidate, trial.candidates) {
        Induction *induction = &candidate->induction;
        if (find_growing_step(symbolic, &trial, candidate))
            list_add(recurrence.inductions, induction);
        induction->is_subscript = induction->is_tested && is_subscript(symbolic, candidate);
    }
    if (may_trade && !symbolic->is_trial && recurrence.weight > MIN_ITERATIONS / 2)
        find_turns(symbolic, &recurrence, &trial);
    return recurrence;
}

Whole induction_after(const Induction *induction, Expr *passes, int phase)
{
    if (induction->takes_from) {
        for (; phase > 0; phase--)
            induction = induction->takes_from;
        return induction->start;
    }
    Whole whole = induction->start;
    Expr *moved = expr_multiply(induction->step, passes);
    if (induction->growth) {
        // The mean of the first and the last step, times their number.
        Expr *ends = index_sum(expr_scale(induction->step, 2),
                               expr_multiply(induction->growth, expr_offset(passes, -1)));
        Expr *unit = expr_index(greatest_common_divisor(index_content(induction->step),
                                                        ABS(induction->growth->integer)));
        Expr *twice = index_product(index_exact_quotient(ends, unit), passes);
        moved = expr_multiply(unit, expr_binary(OP_FLOOR_DIVIDE, twice, expr_index(2)));
    }
    whole.index = index_sum(whole.index, moved);
    return whole;
}
