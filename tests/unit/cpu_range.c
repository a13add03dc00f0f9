// The solver for linear bounds, against trying every value.
#include "cpu/range.h"
#include "ir/polynomial.h"
#include "ir/walk.h"

#include <setjmp.h>

#include <cmocka.h>

enum {
    TRIALS = 400,
    REACH = 9
};

static GRand *generator;
static Variable *counter, *size;

static Expr *random_index(int limit)
{
    return expr_index(g_rand_int_range(generator, -limit, limit + 1));
}

static Expr *random_linear(void)
{
    Expr *sum = expr_add(expr_multiply(random_index(3), expr_variable(counter)),
                         expr_multiply(random_index(1), expr_variable(size)));
    return expr_add(sum, random_index(REACH));
}

// Comparisons such as a bound gives: of something small with a minimum, or the other way round.
static Expr *random_condition(void)
{
    Expr *condition = expr_bool(true);
    for (int part = g_rand_int_range(generator, 1, 3); part > 0; part--) {
        Expr *large = random_linear();
        if (g_rand_boolean(generator))
            large = expr_minimum(large, random_linear());
        condition =
            expr_and(condition, g_rand_boolean(generator)
                                    ? expr_less(random_linear(), large)
                                    : expr_binary(OP_GREATER_EQUAL, large, random_linear()));
    }
    return condition;
}

static int64_t value_at(Expr *expr, int64_t counter_value, int64_t size_value)
{
    expr = expr_replace(expr, counter, expr_index(counter_value));
    expr = expr_simplify(expr_replace(expr, size, expr_index(size_value)));
    assert_int_equal(expr->kind, EXPR_INTEGER);
    return expr->integer;
}

static void solutions_are_exact(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Expr *condition = random_condition(), *rest;
        int64_t extent = g_rand_int_range(generator, 1, REACH);
        Range whole = {expr_index(-2), expr_variable(size)}, solved = whole;
        assert_true(range_narrow(&solved, condition, counter, &rest));
        bool for_some = false, for_all = true;
        for (int64_t value = -2; value < extent; value++) {
            bool holds = value_at(condition, value, extent);
            Expr *is_solution = expr_and(rest, range_holds(solved, expr_variable(counter)));
            assert_int_equal(value_at(is_solution, value, extent), holds);
            for_some |= holds;
            for_all &= holds;
        }
        assert_int_equal(value_at(condition_for_some(condition, counter, whole), 0, extent),
                         for_some);
        assert_int_equal(value_at(condition_for_all(condition, counter, whole), 0, extent),
                         for_all);
    }
}

static void extremes_bound_every_value(void **state)
{
    (void)state;
    for (int trial = 0; trial < TRIALS; trial++) {
        Expr *half = expr_binary(OP_FLOOR_DIVIDE, random_linear(), expr_index(2));
        Expr *expr = expr_subtract(expr_maximum(random_linear(), half), random_linear());
        Range range = {expr_index(-2), expr_variable(size)};
        int64_t least = value_at(expr_extreme(expr, counter, range, false), 0, REACH);
        int64_t most = value_at(expr_extreme(expr, counter, range, true), 0, REACH);
        for (int64_t value = -2; value < REACH; value++)
            assert_true(least <= value_at(expr, value, REACH) &&
                        value_at(expr, value, REACH) <= most);
    }
}

static void a_gap_is_not_a_range(void **state)
{
    (void)state;
    Range range = {expr_index(0), expr_variable(size)};
    Expr *rest, *gap = expr_binary(OP_NOT_EQUAL, expr_variable(counter), expr_index(3));
    assert_false(range_narrow(&range, gap, counter, &rest));
}

int main(void)
{
    generator = arena_adopt(g_rand_new_with_seed(1), (GDestroyNotify)g_rand_free);
    counter = variable_new("i", type_index);
    size = variable_new("n", type_index);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(solutions_are_exact),
        cmocka_unit_test(extremes_bound_every_value),
        cmocka_unit_test(a_gap_is_not_a_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
