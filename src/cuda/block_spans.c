// Needs a thread's code; follows it once, with a span in place of each integer and each pointer's
// offset. Conditions narrow the spans. Whatever is loaded or comes from another thread may have any
// value of its type, which spoils only the accesses that depend on it.
#include "cuda/block_spans.h"

enum {
    MOST_LETS = 6000
};

static const double UNKNOWN_TRIPS = 0x1p50;

typedef struct {
    Expr *expr;
    Span span;
} Fact;

// A place in the code. Later facts override earlier ones.
typedef struct {
    const Memory *memory;
    Stmt *lets;
    List *reaches; // NULL while they are not to be noted
    List *facts;
    Expr *is_reached;
} Walk;

static Span span_of(const Walk *walk, Expr *expr);

static Walk fork_walk(const Walk *walk)
{
    Walk copy = *walk;
    copy.facts = list_copy(walk->facts);
    return copy;
}

static void learn(Walk *walk, Expr *expr, Span span)
{
    list_add(walk->facts, arena_copy(&(Fact){expr, span}, sizeof(Fact)));
}

static void forget(Walk *walk, const List *variables)
{
    List *kept = list_new();
    FOR_EACH (Fact, fact, walk->facts)
        if (!expr_mentions_any(fact->expr, variables))
            list_add(kept, fact);
    walk->facts = kept;
}

static const Fact *fact_on(const Walk *walk, const Expr *expr)
{
    for (int index = list_count(walk->facts) - 1; index >= 0; index--) {
        const Fact *fact = list_at(walk->facts, index);
        if (expr_equal(fact->expr, expr))
            return fact;
    }
    return NULL;
}

static bool has_span(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_POINTER;
}

static Span constant(double value)
{
    return span_point(span_number(value));
}

static void narrow(Walk *walk, Expr *expr, Span limits)
{
    Span span = span_meet(walk->lets, span_of(walk, expr), limits);
    walk->is_reached = span_let(
        walk->lets, expr_and(walk->is_reached, expr_binary(OP_LESS_EQUAL, span.lower, span.upper)));
    if (expr->kind == EXPR_INTEGER || list_count(expr_find(expr, EXPR_DEREFERENCE)) > 0)
        return;
    learn(walk, expr, span);
    const Type *from = expr->kind == EXPR_CAST ? expr->operands[0]->type : type_void;
    if (from->kind == TYPE_INTEGER && from->size <= expr->type->size)
        narrow(walk, expr->operands[0], span_wrapped(walk->lets, span, from));
}

static void assume_order(Walk *walk, Ordering order)
{
    Span all = span_of_type(order.low->type);
    Expr *gap = span_number(order.gap);
    narrow(walk, order.low, (Span){all.lower, expr_subtract(span_of(walk, order.high).upper, gap)});
    narrow(walk, order.high, (Span){expr_add(span_of(walk, order.low).lower, gap), all.upper});
}

static void assume(Walk *walk, Expr *condition, bool holds)
{
    Operator op = condition->kind == EXPR_BINARY ? condition->op : OP_NONE;
    if (expr_is_operation(condition, OP_NOT))
        assume(walk, condition->operands[0], !holds);
    for (int side = 0; side < 2 && op == (holds ? OP_AND : OP_OR); side++)
        assume(walk, condition->operands[side], holds);
    Ordering order = ordering_of(condition, holds);
    if (order.low)
        assume_order(walk, order);
    bool are_equal = op == (holds ? OP_EQUAL : OP_NOT_EQUAL) &&
                     condition->operands[0]->type->kind == TYPE_INTEGER;
    for (int side = 0; side < 2 && are_equal; side++)
        assume_order(walk, (Ordering){condition->operands[side], condition->operands[1 - side], 0});
}

static Walk branch_of(const Walk *walk, Expr *condition, bool holds)
{
    Walk branch = fork_walk(walk);
    assume(&branch, condition, holds);
    return branch;
}

static Span span_in_either(const Walk *sides, Expr *first, Expr *second)
{
    Stmt *lets = sides->lets;
    return span_join(lets, span_where(lets, span_of(&sides[0], first), sides[0].is_reached),
                     span_where(lets, span_of(&sides[1], second), sides[1].is_reached));
}

// Sums and products are taken without wrapping, as only the last result need fit its type.
static Span unwrapped_span(const Walk *walk, Expr *expr)
{
    if (expr->kind == EXPR_INTEGER && expr->type == type_unsigned)
        return constant((int32_t)expr->integer);
    if (!expr_is_ring_operation(expr) || fact_on(walk, expr))
        return span_of(walk, expr);
    Span first = unwrapped_span(walk, expr->operands[0]);
    if (expr->kind == EXPR_CAST)
        return first;
    if (expr->op == OP_NEGATE)
        return span_apply(walk->lets, OP_SUBTRACT, constant(0), first, expr->type);
    if (expr->op == OP_SHIFT_LEFT)
        return span_apply(walk->lets, OP_MULTIPLY, first, constant(1 << expr->operands[1]->integer),
                          expr->type);
    return span_apply(walk->lets, expr->op, first, unwrapped_span(walk, expr->operands[1]),
                      expr->type);
}

static Span span_of_leaf(const Walk *walk, Expr *leaf)
{
    const Draft *draft = walk->memory->code->draft;
    if (leaf->type->kind == TYPE_POINTER) {
        FOR_EACH (const Root, root, walk->memory->roots)
            if (expr_mentions(leaf, root->address))
                return constant(0);
        return span_of_type(leaf->type);
    }
    leaf = draft_without_landmarks(draft, leaf);
    if (leaf->kind == EXPR_VARIABLE && !draft_find_capture(draft, leaf->variable))
        return span_of_type(leaf->type);
    Span value = span_point(span_let(walk->lets, expr_cast(type_double, leaf)));
    return leaf->type->size < 8 ? value : span_wrapped(walk->lets, value, leaf->type);
}

static Span span_of(const Walk *walk, Expr *expr)
{
    Expr **operands = expr->operands;
    const Type *type = expr->type;
    const Fact *fact = fact_on(walk, expr);
    if (fact)
        return fact->span;
    if (!has_span(type) || list_count(walk->lets->children) > MOST_LETS)
        return span_of_type(type);
    if (expr->kind == EXPR_VARIABLE || expr->kind == EXPR_INTEGER)
        return span_of_leaf(walk, expr);
    if (expr_is_ring_operation(expr))
        return span_wrapped(walk->lets, unwrapped_span(walk, expr), type);
    if (expr->kind == EXPR_SELECT)
        return span_in_either(
            (Walk[]){branch_of(walk, operands[0], true), branch_of(walk, operands[0], false)},
            operands[1], operands[2]);
    if (expr_is_intrinsic(expr, "volatile"))
        return span_of(walk, operands[0]);
    if (expr->kind == EXPR_CAST && type->kind == TYPE_INTEGER &&
        type_is_integral(operands[0]->type))
        return span_wrapped(walk->lets, span_of(walk, operands[0]), type);
    bool advances = expr_is_intrinsic(expr, "advance");
    if (!advances && (expr->kind != EXPR_BINARY || type->kind != TYPE_INTEGER))
        return span_of_type(type);
    Span result = span_apply(walk->lets, advances ? OP_ADD : expr->op, span_of(walk, operands[0]),
                             span_of(walk, operands[1]), type);
    return type->size < type_int->size ? span_wrapped(walk->lets, result, type) : result;
}

static void note_reach(const Walk *walk, Expr *pointer, const Type *type, bool reads, bool writes)
{
    if (memory_space(walk->memory, pointer) != SPACE_GLOBAL)
        return;
    Span bytes =
        span_apply(walk->lets, OP_ADD, span_of(walk, pointer),
                   (Span){span_number(0), span_number((double)type->size - 1)}, type_index);
    Reach reach = {pointer, span_where(walk->lets, bytes, walk->is_reached), reads, writes};
    list_add(walk->reaches, arena_copy(&reach, sizeof reach));
}

static void note_reaches(const Walk *walk, Expr *expr, bool is_target)
{
    bool is_atomic = expr_is_atomic(expr);
    if (!walk->reaches || (!is_atomic && list_count(expr_find(expr, EXPR_DEREFERENCE)) == 0))
        return;
    if (is_atomic || expr->kind == EXPR_DEREFERENCE)
        note_reach(walk, expr->operands[0], expr->type, !is_target, is_target || is_atomic);
    bool is_either = expr_is_operation(expr, OP_OR);
    bool is_guarded = expr->kind == EXPR_SELECT || expr_is_operation(expr, OP_AND) || is_either;
    for (int index = 0; index < expr->count; index++) {
        Walk inside = is_guarded && index > 0
                          ? branch_of(walk, expr->operands[0], index == 1 && !is_either)
                          : *walk;
        note_reaches(&inside, expr->operands[index], false);
    }
}

static void follow(Walk *walk, Stmt *stmt);

static void follow_branches(Walk *walk, Stmt *stmt)
{
    Walk sides[] = {branch_of(walk, stmt->branch.condition, true),
                    branch_of(walk, stmt->branch.condition, false)};
    follow(&sides[0], stmt->branch.then);
    follow(&sides[1], stmt->branch.otherwise);
    for (int side = 0; side < 2; side++)
        if (expr_is_integer(sides[side].is_reached, 0)) {
            *walk = sides[1 - side];
            return;
        }
    const List *changed = stmt_variables_set(stmt);
    forget(walk, changed);
    FOR_EACH (Variable, variable, changed) {
        Expr *use = expr_variable(variable);
        if (has_span(variable->type))
            learn(walk, use, span_in_either(sides, use, use));
    }
}

// A variable that one statement of a loop's own changes.
typedef struct {
    Expr *variable, *value;
    Span first;
    Span step;       // Its bounds are NULL unless the statement adds to it
    bool is_counted; // Every trip that passes the loop's test runs the statement
} Induction;

// `inside` knows only what holds on every trip.
static Span step_of(const Walk *inside, Expr *variable, Expr *value)
{
    int mentions = 0;
    FOR_EACH (const Expr, use, expr_find(value, EXPR_VARIABLE))
        mentions += use->variable == variable->variable;
    if (mentions == 1 && expr_is_intrinsic(value, "advance") &&
        expr_equal(value->operands[0], variable))
        return span_of(inside, value->operands[1]);
    if (mentions != 1 || variable->type->kind == TYPE_POINTER)
        return (Span){0};
    List *leaves = list_new();
    const Expr *slope =
        expr_slope(ring_polynomial(value, leaves), ring_polynomial(variable, leaves)->variable);
    Walk at_zero = fork_walk(inside);
    learn(&at_zero, variable, constant(0));
    return slope && expr_is_integer(slope, 1) ? unwrapped_span(&at_zero, value) : (Span){0};
}

static List *find_inductions(const Walk *before, const Walk *inside, Stmt *head, Stmt *rest)
{
    List *inductions = list_new(), *excluded = stmt_variables_set(head);
    FOR_EACH (Stmt, inner, stmt_find(rest, STMT_WHILE))
        list_add_all(excluded, stmt_variables_set(inner));
    const List *assignments = stmt_find(rest, STMT_ASSIGN);
    FOR_EACH (const Stmt, assignment, assignments) {
        Variable *variable = stmt_variable_set(assignment);
        if (!variable || !has_span(variable->type) || list_has(excluded, variable) ||
            !expr_mentions(assignment->assign.value, variable) ||
            list_count(assignments_of(rest, variable)) > 1)
            continue;
        Expr *use = assignment->assign.target, *value = assignment->assign.value;
        Induction induction = {use, value, span_of(before, use), step_of(inside, use, value),
                               list_has(rest->children, assignment)};
        list_add(inductions, arena_copy(&induction, sizeof induction));
    }
    return inductions;
}

// The most trips that pass the test, by a counter that rises or falls to its bound without a wrap.
static Expr *count_trips(const Walk *passed, const List *inductions)
{
    Expr *trips = span_number(UNKNOWN_TRIPS), *zero = span_number(0), *one = span_number(1);
    FOR_EACH (const Induction, counter, inductions) {
        const Type *type = counter->variable->type;
        if (!counter->is_counted || !counter->step.lower || type->kind != TYPE_INTEGER)
            continue;
        Span tested = span_of(passed, counter->variable);
        for (int falls = 0; falls < 2; falls++) {
            Expr *pace = falls ? expr_unary(OP_NEGATE, counter->step.upper) : counter->step.lower;
            Expr *way = falls ? expr_subtract(counter->first.upper, tested.lower)
                              : expr_subtract(tested.upper, counter->first.lower);
            Expr *last = falls ? expr_add(tested.lower, counter->step.lower)
                               : expr_add(tested.upper, counter->step.upper);
            Expr *counts = expr_and(expr_less(zero, pace), span_fits(span_point(last), type));
            Expr *paces = expr_binary(OP_DIVIDE, way, expr_maximum(pace, one));
            Expr *count =
                expr_maximum(expr_add(expr_math("floor", type_double, 1, &paces), one), zero);
            trips = span_let(passed->lets, expr_select(counts, expr_minimum(trips, count), trips));
        }
    }
    return trips;
}

// Its values over so many trips. `passed` knows what the loop's test lets through.
static Span span_over(const Walk *passed, const Induction *induction, Expr *trips)
{
    Stmt *lets = passed->lets;
    const Type *type = induction->variable->type;
    const Expr *value = induction->value;
    if (induction->step.lower) {
        Span count = {span_number(0), span_let(lets, expr_maximum(trips, span_number(0)))};
        Span moved = span_apply(lets, OP_MULTIPLY, count, induction->step, type);
        moved = span_apply(lets, OP_ADD, induction->first, moved, type);
        return type->kind == TYPE_POINTER ? moved : span_wrapped(lets, moved, type);
    }
    if (value->kind != EXPR_BINARY || !expr_equal(value->operands[0], induction->variable) ||
        value->operands[1]->kind != EXPR_INTEGER || value->operands[1]->integer <= 0)
        return span_of_type(type);
    if (value->op == OP_DIVIDE || value->op == OP_SHIFT_RIGHT)
        return span_join(lets, induction->first, constant(0));
    if (value->op != OP_MULTIPLY && value->op != OP_SHIFT_LEFT)
        return span_of_type(type);
    // It grows from a start that is not negative, unless it wraps.
    Walk growing = fork_walk(passed);
    learn(&growing, induction->variable,
          span_meet(lets, span_of(passed, induction->variable),
                    (Span){span_number(0), span_of_type(type).upper}));
    Span grown = span_join(lets, induction->first, span_of(&growing, induction->value));
    Expr *is_positive = expr_binary(OP_GREATER_EQUAL, induction->first.lower, span_number(0));
    return span_join(lets, grown, span_where(lets, span_of_type(type), expr_not(is_positive)));
}

// The head of a loop's body ends with its test, if that comes before any inner loop.
static int count_head(const List *children)
{
    for (int index = 0; index < list_count(children); index++) {
        Stmt *child = list_at(children, index);
        if (stmt_has_loops(child))
            break;
        if (list_count(stmt_own_breaks(child)) > 0)
            return index + 1;
    }
    return 0;
}

// The value of `p++` comes as `old = p; p = old + 1`. An induction needs `old = p; p = p + 1`.
static Stmt *step_from_itself(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_BLOCK)
        return stmt;
    Stmt *block = stmt_block(NULL);
    const Stmt *last = NULL;
    FOR_EACH (Stmt, child, stmt->children) {
        Variable *old = last && last->kind == STMT_ASSIGN ? stmt_variable_set(last) : NULL;
        if (old && child->kind == STMT_ASSIGN && child->assign.target->kind == EXPR_VARIABLE &&
            expr_equal(child->assign.target, last->assign.value))
            child = stmt_assign(child->assign.target,
                                expr_replace(child->assign.value, old, child->assign.target));
        list_add(block->children, child);
        last = child;
    }
    return block;
}

static void follow_loop(Walk *walk, Stmt *loop)
{
    const List *children = stmt_children(stmt_flattened(loop->repeat.body));
    Stmt *head = stmt_block(NULL), *rest = stmt_block(NULL);
    for (int index = 0, count = count_head(children); index < list_count(children); index++)
        list_add((index < count ? head : rest)->children, list_at(children, index));
    Walk before = fork_walk(walk);
    forget(walk, stmt_variables_set(loop));
    const List *inductions = find_inductions(&before, walk, head, rest);
    Walk passed = fork_walk(walk);
    passed.reaches = NULL;
    follow(&passed, head);
    Expr *trips = count_trips(&passed, inductions);
    FOR_EACH (const Induction, induction, inductions)
        learn(walk, induction->variable, span_over(&passed, induction, trips));
    Walk trip = fork_walk(walk);
    follow(&trip, head);
    FOR_EACH (const Induction, induction, inductions)
        narrow(&trip, induction->variable,
               span_over(&passed, induction, expr_subtract(trips, span_number(1))));
    follow(&trip, rest);
}

static void follow(Walk *walk, Stmt *stmt)
{
    if (!stmt)
        return;
    if (stmt->kind == STMT_ASSIGN) {
        note_reaches(walk, stmt->assign.value, false);
        note_reaches(walk, stmt->assign.target, true);
    }
    FOR_EACH (Expr, expr, stmt->kind != STMT_ASSIGN ? stmt_own_exprs(stmt) : NULL)
        note_reaches(walk, expr, false);
    Variable *variable = stmt_variable_set(stmt);
    if (stmt->kind == STMT_ASSIGN && variable) {
        Span value = span_of(walk, stmt->assign.value);
        forget(walk, list_of(variable));
        if (has_span(variable->type))
            learn(walk, stmt->assign.target, value);
    } else if (stmt->kind == STMT_IF) {
        follow_branches(walk, stmt);
    } else if (stmt->kind == STMT_WHILE) {
        follow_loop(walk, stmt);
    } else if (stmt->kind == STMT_BREAK) {
        walk->is_reached = expr_bool(false);
    } else {
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            follow(walk, part);
    }
}

List *block_reaches(const Memory *memory, const Kernel *kernel, Stmt *body, Stmt *lets)
{
    const ThreadCode *code = memory->code;
    Walk walk = {memory, lets, list_new(), list_new(), expr_bool(true)};
    for (int axis = 0; axis < 3; axis++) {
        const Axis *blocks = list_at(kernel->axes, 2 - axis);
        Variable *ends[] = {blocks->box_upper, code->block_size[axis]};
        Variable *indices[] = {code->block[axis], code->thread[axis]};
        for (int level = 0; level < 2; level++) {
            Expr *first = level == 0 ? expr_variable(blocks->box_lower) : expr_index(0);
            Expr *last =
                expr_subtract(expr_cast(type_double, expr_variable(ends[level])), span_number(1));
            learn(&walk, expr_variable(indices[level]),
                  (Span){span_let(lets, expr_cast(type_double, first)), span_let(lets, last)});
        }
    }
    follow(&walk, stmt_rewrite(body, step_from_itself, NULL));
    return list_count(lets->children) <= MOST_LETS ? walk.reaches : NULL;
}
