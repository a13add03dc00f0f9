// Needs assignments and ifs over arrays; gives STMT_UPDATE for each that folds a value into its
// target, however it is spelled:
//
//     x = a + x - b;                       x += a - b;
//     if (e < best) { best = e; at = i; }  best min= e, and when that wins, at = i;
#include <math.h>

#include "normal/reaching.h"

#include "support/words.h"

enum {
    CONTRACTION_LOOPS = 3
};

typedef struct {
    Draft *draft;
    List *deciding; // Variable and Array: their values become subscripts or bounds
    List *loops;    // Around the statement
    List *earlier;  // Stmt: before it in its block
} Finder;

static bool note_name(Expr *expr, void *names)
{
    if (expr->kind == EXPR_VARIABLE && expr->type != type_index)
        list_add_once(names, expr->variable);
    else if (expr->kind == EXPR_LOAD)
        list_add_once(names, expr->array);
    return true;
}

static bool note_subscripts(Expr *expr, void *names)
{
    for (int index = 0; expr->kind == EXPR_LOAD && index < expr->count; index++)
        expr_visit(expr->operands[index], note_name, names);
    return true;
}

// Adds what decides the names listed, and gives whether the statement sets any of them. A variable
// of type_index is not listed, but counts as deciding.
static bool spread_deciding(Stmt *stmt, List *names)
{
    const Expr *target = stmt_target(stmt);
    bool decides = target && (list_has(names, place_object(target)) ||
                              (target->kind == EXPR_VARIABLE && target->type == type_index));
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        decides |= spread_deciding(part, names);
    if (decides || stmt->kind == STMT_FOR)
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            expr_visit(expr, note_name, names);
    return decides;
}

static List *find_deciding(Stmt *body)
{
    List *names = list_new();
    stmt_visit_exprs(body, note_subscripts, names);
    for (int count = -1; count != list_count(names);) {
        count = list_count(names);
        spread_deciding(body, names);
    }
    return names;
}

static bool reads(const Expr *expr, const Expr *target)
{
    for (int index = 0; index < expr->count; index++)
        if (reads(expr->operands[index], target))
            return true;
    return expr_equal(expr, target);
}

// Whether several iterations may update one element.
static bool is_reduction(const Finder *finder, Expr *target)
{
    FOR_EACH (Stmt, loop, finder->loops) {
        if (target->kind == EXPR_VARIABLE
                ? stmt_first_effect(loop, target->variable) == EFFECT_READS
                : loop->kind == STMT_WHILE || !expr_mentions(target, loop->loop.counter))
            return true;
    }
    return list_count(expr_find(target, EXPR_LOAD)) > 1;
}

static bool is_ordered(const Finder *finder, const Expr *target)
{
    return type_is_float(target->type) &&
           (finder->draft->options->is_strict || list_has(finder->deciding, place_object(target)));
}

static bool keeps_values(const Type *to, const Type *from)
{
    if (type_is_float(to) || type_is_float(from))
        return to == type_double && from == type_float;
    return to->size > from->size && (to->is_signed || !from->is_signed);
}

static Expr *unwidened(Expr *expr)
{
    while (expr->kind == EXPR_CAST && keeps_values(expr->type, expr->operands[0]->type))
        expr = expr->operands[0];
    return expr;
}

// For a chain of one operator with `operand` in it, the rest of the chain; else NULL.
static Expr *rest_of_chain(Expr *chain, const Expr *operand, Operator op, bool may_regroup)
{
    bool subtracts = op == OP_ADD && expr_is_operation(chain, OP_SUBTRACT);
    if (!subtracts && !expr_is_operation(chain, op))
        return NULL;
    for (int side = 0; side < (subtracts ? 1 : 2); side++) {
        Expr *own = chain->operands[side], *other = chain->operands[!side];
        if (expr_equal(own, operand))
            return subtracts ? expr_unary(OP_NEGATE, other) : other;
        Expr *rest = may_regroup ? rest_of_chain(own, operand, op, true) : NULL;
        if (rest)
            return side ? expr_binary(op, other, rest) : expr_binary(chain->op, rest, other);
    }
    return NULL;
}

// (x + big) - big rounds x, and is no sum.
static bool takes_back_term(const Expr *chain)
{
    bool adds = expr_is_operation(chain, OP_ADD);
    if (!adds && !expr_is_operation(chain, OP_SUBTRACT))
        return false;
    const Expr *inner = chain->operands[0], *term = chain->operands[1];
    if (adds)
        return expr_is_operation(inner, OP_SUBTRACT) && expr_equal(inner->operands[1], term);
    return expr_is_operation(inner, OP_ADD) &&
           (expr_equal(inner->operands[0], term) || expr_equal(inner->operands[1], term));
}

static Stmt *match_arithmetic(const Finder *finder, Expr *target, Expr *value)
{
    const Type *type = target->type;
    bool may_regroup = !is_ordered(finder, target) && is_reduction(finder, target);
    Expr *chain = value->kind == EXPR_CAST ? value->operands[0] : value;
    bool converts_soundly =
        type_is_float(type) ? chain->type == type_double && may_regroup
                            : chain->type->kind == TYPE_INTEGER && chain->type->size >= type->size;
    if (chain->kind != EXPR_BINARY || type == type_bool || (chain != value && !converts_soundly))
        return NULL;
    Operator op = chain->op == OP_SUBTRACT ? OP_ADD : chain->op;
    if (op != OP_ADD && op != OP_MULTIPLY && op != OP_BIT_AND && op != OP_BIT_OR &&
        op != OP_BIT_XOR)
        return NULL;
    Expr *rest = rest_of_chain(chain, expr_cast(chain->type, target), op, may_regroup);
    if (!rest || reads(rest, target) || (type_is_float(type) && takes_back_term(chain)))
        return NULL;
    Stmt *update = stmt_update(target, op, expr_cast(type, rest));
    update->update.is_ordered = is_ordered(finder, target);
    return update;
}

// A constant that the target's type holds, or a value widened from that type, in that type.
static Expr *narrowed(Expr *value, const Type *type)
{
    value = unwidened(value);
    if (expr_is_constant(value) && type_is_float(type) == type_is_float(value->type) &&
        expr_equal(expr_cast(value->type, expr_cast(type, value)), value) &&
        (type->is_signed == value->type->is_signed || type->size < value->type->size))
        return expr_cast(type, value);
    return value->type == type || keeps_values(type, value->type) ? expr_cast(type, value) : NULL;
}

static Stmt *restarting_update(Expr *target, bool wants_less, Expr *value)
{
    Stmt *update = stmt_update(target, wants_less ? OP_LATEST_MINIMUM : OP_LATEST_MAXIMUM, value);
    update->update.is_ordered = true;
    return update;
}

// The update that `if (test) target = value` is, or `if (!test)` when `is_negated`.
static Stmt *match_comparison(const Finder *finder, Expr *target, Expr *test, bool is_negated,
                              Expr *value)
{
    if (expr_is_operation(test, OP_NOT))
        return match_comparison(finder, target, test->operands[0], !is_negated, value);
    value = narrowed(value, target->type);
    if (!value || test->kind != EXPR_BINARY || test->op < OP_LESS || test->op > OP_GREATER_EQUAL ||
        reads(value, target))
        return NULL;
    // Taking the value when the test fails takes a NaN, and starts again after it. That can still
    // be a contraction's sum, which keeps its order.
    bool restarts = is_negated && type_is_float(target->type) &&
                    !list_has(finder->draft->promised_sums, place_object(target));
    if (restarts &&
        (list_count(finder->loops) < CONTRACTION_LOOPS || !is_reduction(finder, target)))
        return NULL;
    for (int side = 0; side < 2; side++) {
        if (!expr_equal(unwidened(test->operands[!side]), target) ||
            !expr_equal(narrowed(test->operands[side], target->type), value))
            continue;
        bool is_less = test->op == OP_LESS || test->op == OP_LESS_EQUAL;
        bool is_loose = test->op == OP_LESS_EQUAL || test->op == OP_GREATER_EQUAL;
        bool wants_less = (is_less == (side == 0)) != is_negated;
        if (restarts)
            return is_loose && finder->draft->options->is_strict
                       ? NULL
                       : restarting_update(target, wants_less, value);
        Stmt *update = stmt_update(target, wants_less ? OP_MINIMUM : OP_MAXIMUM, value);
        update->update.wins_ties = is_loose != is_negated;
        return update;
    }
    return NULL;
}

// Only a float's two zeros can tell which of two equal values was kept.
static Stmt *without_ties(const Finder *finder, Stmt *update)
{
    if (!update || !update->update.wins_ties)
        return update;
    update->update.wins_ties = false;
    return finder->draft->options->is_strict && type_is_float(update->update.value->type) ? NULL
                                                                                          : update;
}

static bool is_extreme_call(const Expr *expr)
{
    return expr->kind == EXPR_MATH && word_is_among(expr->name, "fmin fmax");
}

static bool keeps_extreme(const Expr *target, Expr *value)
{
    Expr *other;
    return extreme_call(target, value, &other) != NULL;
}

// Whether some long loop gives each iteration an element of its own, and so is parallel anyway.
static bool has_own_elements(const Finder *finder, Expr *target)
{
    FOR_EACH (const Stmt, loop, finder->loops) {
        int64_t trips;
        if (loop->kind != STMT_FOR ||
            (expr_constant_difference(loop->loop.upper, loop->loop.lower, &trips) &&
             trips < MIN_ITERATIONS))
            continue;
        for (int dimension = 0; dimension < target->count; dimension++) {
            const Expr *slope = expr_slope(target->operands[dimension], loop->loop.counter);
            if (slope && !expr_is_integer(slope, 0))
                return true;
        }
    }
    return false;
}

// If the region stores no NaN in the array, the guard can see to it that none is there before.
static bool has_guard_look(const Finder *finder, Expr *target)
{
    Array *array = target->array;
    if (finder->draft->lower_special || has_own_elements(finder, target))
        return false;
    FOR_EACH (const Stmt, assignment, stmt_find(finder->draft->body, STMT_ASSIGN)) {
        Expr *place = assignment->assign.target, *value = assignment->assign.value;
        if (place_object(place) == array && !keeps_extreme(place, value) &&
            (value->kind != EXPR_REAL || isnan(value->real)))
            return false;
    }
    array->must_hold_numbers = array->storage == STORAGE_USER && !array->starts_undefined;
    return true;
}

// fmax drops a NaN on either side and OP_MAXIMUM only on the right, so the target must hold none.
static bool never_holds_nan(const Finder *finder, Expr *target)
{
    if (target->kind != EXPR_VARIABLE)
        return has_guard_look(finder, target);
    List *starts = list_new();
    FOR_EACH (const Stmt, assignment, stmt_find(finder->draft->body, STMT_ASSIGN)) {
        Expr *value = assignment->assign.value;
        if (!expr_equal(assignment->assign.target, target))
            continue;
        if (keeps_extreme(target, value))
            continue;
        if (!draft_is_invariant(finder->draft, value) ||
            (value->kind == EXPR_REAL && isnan(value->real)))
            return false;
        if (value->kind != EXPR_REAL)
            list_add(starts, value);
    }
    FOR_EACH (Expr, start, starts)
        list_add(finder->draft->region->clauses,
                 clause_new(expr_binary(OP_EQUAL, start, start),
                            arena_printf("'%s' starts as a NaN", target->variable->name)));
    return true;
}

static Stmt *match_extreme(const Finder *finder, Expr *target, Expr *value)
{
    if (value->kind == EXPR_CAST && keeps_values(value->operands[0]->type, value->type))
        value = value->operands[0];
    bool is_call = is_extreme_call(value);
    bool is_operator = expr_is_operation(value, OP_MINIMUM) || expr_is_operation(value, OP_MAXIMUM);
    for (int side = 0; side < 2 && value->kind == EXPR_SELECT; side++)
        if (expr_equal(unwidened(value->operands[2 - side]), target))
            return without_ties(finder, match_comparison(finder, target, value->operands[0], side,
                                                         value->operands[1 + side]));
    for (int side = 0; side < 2 && (is_call || is_operator); side++) {
        Expr *other = narrowed(value->operands[!side], target->type);
        if (!other || !expr_equal(unwidened(value->operands[side]), target) || reads(other, target))
            continue;
        bool is_least = is_call ? g_str_equal(value->name, "fmin") : value->op == OP_MINIMUM;
        if (is_call ? never_holds_nan(finder, target) : side == 0 || !type_is_float(target->type))
            return stmt_update(target, is_least ? OP_MINIMUM : OP_MAXIMUM, other);
    }
    return NULL;
}

// `found |= c` and `ok = c && ok` on a bool become `if (c) found = true` and the like, which
// isolate_last_values frees of their order. `ok && c` does not, since it keeps c from being read.
static Stmt *match_flag(Expr *target, Expr *value)
{
    bool is_bitwise =
        expr_is_operation(value, OP_NOT_EQUAL) && expr_is_integer(value->operands[1], 0);
    const Expr *logic = is_bitwise ? value->operands[0] : value;
    bool raises = expr_is_operation(logic, is_bitwise ? OP_BIT_OR : OP_OR);
    if (!raises && !expr_is_operation(logic, is_bitwise ? OP_BIT_AND : OP_AND))
        return NULL;
    for (int side = 0; side < 2; side++) {
        Expr *other = unwidened(logic->operands[!side]);
        if (expr_equal(unwidened(logic->operands[side]), target) && other->type == type_bool &&
            !reads(other, target) && (is_bitwise || side == 1 || !expr_may_trap(other)))
            return stmt_if(raises ? other : expr_not(other), stmt_assign(target, expr_bool(raises)),
                           NULL);
    }
    return NULL;
}

static Stmt *match_assignment(const Finder *finder, Expr *target, Expr *value)
{
    if (!reads(value, target) || (target->kind == EXPR_VARIABLE && !is_reduction(finder, target)))
        return NULL;
    if (expr_equal(value, target))
        return stmt_block(NULL);
    if (target->type == type_bool)
        return match_flag(target, value);
    Stmt *update = match_arithmetic(finder, target, value);
    if (update || (update = match_extreme(finder, target, value)))
        return update;
    if (value->kind != EXPR_SELECT || reads(value->operands[0], target))
        return NULL;
    Stmt *then = match_assignment(finder, target, value->operands[1]);
    Stmt *otherwise = match_assignment(finder, target, value->operands[2]);
    if (!then || !otherwise)
        return NULL;
    return stmt_if(value->operands[0], then, stmt_is_empty(otherwise) ? NULL : otherwise);
}

// Spells out the variables that were just computed from the target, as a helper's parameters are.
static Expr *with_target_spelled(const Finder *finder, Expr *target, Expr *value)
{
    List *changed = list_new();
    for (int index = list_count(finder->earlier) - 1; index >= 0; index--) {
        const Stmt *stmt = list_at(finder->earlier, index);
        Variable *variable = stmt_variable_set(stmt);
        if (!variable || expr_mentions(target, variable))
            break;
        Expr *definition =
            stmt->kind == STMT_ASSIGN && !list_has(changed, variable) ? stmt->assign.value : NULL;
        list_add(changed, variable);
        if (definition && reads(definition, target) && !expr_mentions_any(definition, changed) &&
            (expr_equal(unwidened(definition), target) || value->kind == EXPR_VARIABLE))
            value = expr_replace(value, variable, definition);
    }
    return value;
}

// What else runs when the value wins must be assignments that could be made in any order.
static bool can_run_on_win(const List *others, const Expr *target)
{
    FOR_EACH (const Stmt, other, others) {
        if (other->kind != STMT_ASSIGN || !stmt_variable_set(other) ||
            target->kind != EXPR_VARIABLE || reads(other->assign.value, target) ||
            expr_equal(other->assign.target, target))
            return false;
        FOR_EACH (const Stmt, another, others)
            if (another->kind == STMT_ASSIGN && reads(another->assign.value, other->assign.target))
                return false;
    }
    return true;
}

static Stmt *match_branch(const Finder *finder, const Stmt *branch)
{
    List *conjuncts = expr_conjuncts(branch->branch.condition);
    const List *children = stmt_children(branch->branch.then);
    FOR_EACH (Stmt, child, branch->branch.otherwise || !list_count(conjuncts) ? NULL : children) {
        if (child->kind != STMT_ASSIGN)
            return NULL;
        Expr *target = child->assign.target, *guard = expr_bool(true);
        List *others = list_copy(children);
        g_ptr_array_remove(others, child);
        Stmt *update = NULL;
        FOR_EACH (Expr, conjunct, conjuncts) {
            Stmt *match =
                update ? NULL
                       : match_comparison(finder, target, conjunct, false, child->assign.value);
            if (!match && (reads(conjunct, target) || (update && expr_may_trap(conjunct))))
                guard = NULL;
            else if (!match && guard)
                guard = expr_and(guard, conjunct);
            update = match ? match : update;
        }
        FOR_EACH (const Stmt, other, update ? others : NULL)
            if (other->kind != STMT_ASSIGN || reads(update->update.value, other->assign.target))
                guard = NULL;
        if (!update || !guard || !is_reduction(finder, target) || !can_run_on_win(others, target) ||
            (update->update.is_ordered && list_count(others) > 0))
            continue;
        if (list_count(others) > 0)
            update->update.on_win = stmt_block(others);
        else if (!without_ties(finder, update))
            return NULL;
        return stmt_if(guard, update, NULL);
    }
    return NULL;
}

static Stmt *find_in(Stmt *stmt, void *context)
{
    Finder finder = *(const Finder *)context;
    Stmt *found = NULL;
    if (stmt->kind == STMT_ASSIGN && list_count(finder.loops) > 0) {
        Expr *target = stmt->assign.target;
        found = match_assignment(&finder, target,
                                 with_target_spelled(&finder, target, stmt->assign.value));
    } else if (stmt->kind == STMT_IF) {
        found = match_branch(&finder, stmt);
    }
    if (found)
        return found;
    finder.earlier = list_new();
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) {
        finder.loops = list_copy(finder.loops);
        list_add(finder.loops, stmt);
    }
    if (stmt->kind != STMT_BLOCK)
        return stmt_map_parts(stmt, find_in, &finder);
    Stmt *block = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt->children) {
        stmt_splice(block, find_in(child, &finder));
        list_add(finder.earlier, child);
    }
    return block;
}

void find_updates(Draft *draft)
{
    Finder finder = {.draft = draft, .deciding = find_deciding(draft->body)};
    draft->body = find_in(draft->body, &finder);
    remove_dead_code(draft);
}
