// Measures how far from its own point a stage reads or writes a product.
#include "plan/pipeline.h"

#include "ir/polynomial.h"
#include "model/dependence.h"

enum {
    WIDEST_HALO = 64,
    MOST_STEPS = 8,
    // A window whose size is known only at run time is fused if it is no wider than this.
    WIDEST_CPU_WINDOW = 31,
    WIDEST_GPU_WINDOW = 9,
};

// How much an index grows with each step of the counter, away from the image's border.
static double trend(Expr *index, const Variable *counter)
{
    if (index->type != type_index || !expr_mentions(index, counter))
        return 0;
    if (index->kind == EXPR_VARIABLE)
        return 1;
    if (index->kind == EXPR_UNARY && index->op == OP_NEGATE)
        return -trend(index->operands[0], counter);
    if (index->kind != EXPR_BINARY && index->kind != EXPR_SELECT)
        return 0;
    Expr *left = index->operands[index->count - 2], *right = index->operands[index->count - 1];
    double first = trend(left, counter), second = trend(right, counter);
    double constant = right->kind == EXPR_INTEGER ? (double)right->integer : 0;
    if (expr_is_operation(index, OP_ADD) || expr_is_operation(index, OP_SUBTRACT))
        return index->op == OP_ADD ? first + second : first - second;
    if (expr_is_operation(index, OP_MULTIPLY))
        return left->kind == EXPR_INTEGER ? (double)left->integer * second : first * constant;
    if (expr_is_operation(index, OP_DIVIDE) || expr_is_operation(index, OP_FLOOR_DIVIDE))
        return constant > 0 ? first / constant : 0;
    if (expr_is_operation(index, OP_REMAINDER) && constant > 0 && constant <= MOST_STEPS)
        return 0;
    return MAX(first, second);
}

// A guess, which the measurement then bears out or not.
static Pace guess_pace(Expr *subscript, Variable *counter, int64_t scale)
{
    double slope = trend(subscript, counter);
    for (int64_t steps = 1; steps <= MOST_STEPS && slope > 0 && slope <= WIDEST_HALO; steps++) {
        double elements = slope * (double)steps;
        if (elements == (double)(int64_t)elements)
            return (Pace){counter, (int64_t)elements, steps};
    }
    return (Pace){counter, scale, 1};
}

typedef struct {
    Scope scope;
    const List *counters;
    Expr *length;
} Wrap;

static Expr *residue(const Wrap *wrap, Expr *index);

static bool are_congruent(const Wrap *wrap, Expr *condition, Expr *first, Expr *second)
{
    if (expr_equal(first, second))
        return true;
    Expr *difference = expr_subtract(first, second), *agree = expr_bool(false);
    for (int turns = -1; turns <= 1; turns++)
        agree = expr_or(agree, expr_binary(OP_EQUAL, difference, expr_scale(wrap->length, turns)));
    return scope_implies(wrap->scope, expr_or(expr_not(condition), agree));
}

// x + 1 < n ? x + 1 : 0 is x + 1, give or take n.
static Expr *residue_of_choice(const Wrap *wrap, Expr *choice)
{
    Expr *arms[] = {residue(wrap, choice->operands[1]), residue(wrap, choice->operands[2])};
    int kept = !expr_mentions_any(arms[0], wrap->counters);
    Expr *takes_other = kept ? choice->operands[0] : expr_not(choice->operands[0]);
    return are_congruent(wrap, takes_other, arms[kept], arms[!kept]) ? arms[kept] : choice;
}

static Expr *residue_of_factor(const Wrap *wrap, Expr *factor)
{
    if (factor->kind == EXPR_SELECT)
        return residue_of_choice(wrap, factor);
    int64_t excess;
    bool is_mask = expr_is_operation(factor, OP_BIT_AND) && wrap->length->kind == EXPR_INTEGER &&
                   (wrap->length->integer & (wrap->length->integer - 1)) == 0;
    bool wraps = (is_mask || expr_is_operation(factor, OP_REMAINDER)) &&
                 expr_constant_difference(wrap->length, factor->operands[1], &excess) &&
                 excess == is_mask;
    return wraps ? residue(wrap, factor->operands[0]) : factor;
}

// The index with a residue for each factor whose coefficient is a multiple of `scale`.
static Expr *with_residues(const Wrap *wrap, Expr *index, int64_t scale)
{
    FOR_EACH (const Term, term, polynomial_from_expr(index)) {
        Expr *factor = term_product(term);
        if (list_count(term->factors) == 1 && term->coefficient % scale == 0 &&
            expr_mentions_any(factor, wrap->counters))
            index =
                expr_add(index, expr_scale(expr_subtract(residue_of_factor(wrap, factor), factor),
                                           term->coefficient));
    }
    return expr_simplify(index);
}

// The plainest index that differs from this one by a multiple of the length.
static Expr *residue(const Wrap *wrap, Expr *index)
{
    return expr_without_turns(expr_add(with_residues(wrap, index, 1), wrap->length), wrap->length);
}

static bool is_linear(Expr *index, const List *counters)
{
    FOR_EACH (const Variable, counter, counters)
        if (!expr_slope(index, counter))
            return false;
    return true;
}

// NULL unless the subscript wraps round the producer's range.
static Expr *unwrap(Scope scope, const Stage *stage, const Access *access, const Product *product,
                    int dimension)
{
    int axis = product->axis[dimension];
    Expr *subscript = access->place->operands[dimension];
    const Loop *producing = stage_loop(product->producer, axis);
    if (!expr_is_integer(producing->lower, 0) || is_linear(subscript, access->counters))
        return NULL;
    Wrap wrap = {scope_enter_loop(scope, stage_loop(stage, axis)), access->counters,
                 producing->upper};
    Expr *unwrapped = with_residues(&wrap, subscript, product->scale[dimension]);
    return is_linear(unwrapped, access->counters) ? unwrapped : NULL;
}

// That the loops around the access whose lengths are not constant are short.
static Expr *windows_are_narrow(const Pipeline *pipeline, const Stage *stage, const Access *access)
{
    const List *outside = stmt_uses(stage->nest).variables_read;
    int widest = pipeline->planner->is_gpu ? WIDEST_GPU_WINDOW : WIDEST_CPU_WINDOW;
    Expr *condition = expr_bool(true);
    FOR_EACH (const Stmt, loop, access->ancestors) {
        if (loop->kind != STMT_FOR || list_has(band_counters(stage->loops), loop->loop.counter))
            continue;
        Expr *width = expr_simplify(expr_subtract(loop->loop.upper, loop->loop.lower));
        bool is_fixed = width->kind != EXPR_INTEGER && host_can_evaluate(width);
        FOR_EACH (const Variable, variable, expr_uses(width).variables_read)
            is_fixed &= list_has(outside, variable);
        if (is_fixed)
            condition = expr_and(condition, expr_binary(OP_LESS_EQUAL, expr_without_traps(width),
                                                        expr_index(widest)));
    }
    return condition;
}

static bool is_narrow(Span span, Pace pace)
{
    return span.highest - span.lowest <= 2 * pace.steps * WIDEST_HALO;
}

static bool measure(const Pipeline *pipeline, const Stage *stage, const Access *access,
                    const Product *product, int dimension, Reach *reach)
{
    Model *model = pipeline->scope.model;
    int axis = product->axis[dimension];
    Expr *subscript = access->place->operands[dimension];
    Pace *pace = &reach->paces[dimension];
    Span *span = &reach->spans[dimension];
    *pace =
        (Pace){axis < 0 ? NULL : stage_loop(stage, axis)->counter, product->scale[dimension], 1};
    if (axis < 0 || stage == product->producer)
        return subscript_distance(model, access, dimension, *pace, span) && is_narrow(*span, *pace);
    *pace = guess_pace(subscript, pace->counter, pace->elements);
    if (subscript_distance(model, access, dimension, *pace, span) && is_narrow(*span, *pace))
        return true;
    if (!expr_mentions_any(subscript, access->counters) || !host_can_evaluate(subscript))
        return false;
    reach->unwrapped[dimension] = unwrap(pipeline->scope, stage, access, product, dimension);
    if (reach->unwrapped[dimension])
        subscript = reach->unwrapped[dimension];
    Expr *assumptions[] = {expr_bool(true), windows_are_narrow(pipeline, stage, access)};
    for (int trial = 0; trial < (expr_is_integer(assumptions[1], 1) ? 1 : 2); trial++)
        if (subscript_distance_closely(model, access, subscript, assumptions[trial], *pace, span) &&
            is_narrow(*span, *pace)) {
            reach->condition = expr_and(reach->condition, assumptions[trial]);
            return true;
        }
    return false;
}

static bool is_produced_first(Scope scope, const Product *product, const Access *read)
{
    List *accesses = accesses_to(product->producer->accesses, product->array);
    list_add(accesses, read);
    return accesses_write_first(scope.model, accesses);
}

const Reach *reach_of(const Pipeline *pipeline, const Stage *stage, const Access *access,
                      const Product *product)
{
    Reach *reach = g_hash_table_lookup(stage->reaches, access);
    if (reach && reach->producer == product->producer->nest)
        return reach;
    reach = ARENA_NEW(Reach);
    *reach = (Reach){.producer = product->producer->nest, .condition = expr_bool(true)};
    // Whatever else is read of an array that holds nothing but the product means nothing.
    reach->is_produced = access->writes ||
                         list_has(product->producer->piece->sole_arrays, product->array) ||
                         is_produced_first(pipeline->scope, product, access);
    for (int dimension = 0; dimension < product->array->rank; dimension++)
        reach->is_near[dimension] = measure(pipeline, stage, access, product, dimension, reach);
    g_hash_table_insert(stage->reaches, (void *)access, reach);
    return reach;
}
