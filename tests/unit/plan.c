// The shapes that the plan gives to nests built by hand, free of any source spelling.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <isl/version.h>

#include "ir/walk.h"
#include "plan/plan.h"

static Expr *n, *t, *i, *j, *k;
static Array *a, *b, *c;

static Expr *index_named(const char *name)
{
    return expr_variable(variable_new(name, type_index));
}

static Array *matrix_named(const char *name)
{
    Array matrix = {.name = name, .element = type_double, .rank = 2, .strides = {n, expr_index(1)}};
    return arena_copy(&matrix, sizeof matrix);
}

static int make_names(void **state)
{
    (void)state;
    n = index_named("n");
    t = index_named("t");
    i = index_named("i");
    j = index_named("j");
    k = index_named("k");
    a = matrix_named("a");
    b = matrix_named("b");
    c = matrix_named("c");
    return 0;
}

static Expr *at(Array *matrix, Expr *row, Expr *column)
{
    return expr_load(matrix, (Expr *[]){row, column});
}

// Each loop gets a counter of its own, as in a region.
static Stmt *between(const Expr *counter, Expr *lower, Expr *upper, Stmt *body)
{
    return stmt_clone(stmt_for(counter->variable, lower, upper, body));
}

static Stmt *below(const Expr *counter, Expr *upper, Stmt *body)
{
    return between(counter, expr_index(0), upper, body);
}

static Stmt *then(Stmt *first, Stmt *second)
{
    Stmt *block = stmt_block(list_of(first));
    stmt_append(block, second);
    return block;
}

static Program *plan(Stmt *body, Remark *refusal)
{
    Region region = {.function = "test", .body = body};
    return plan_region(arena_copy(&region, sizeof region), "test", &(Options){0}, list_new(),
                       refusal);
}

static Program *accepted(Stmt *body)
{
    Remark refusal = {0};
    Program *program = plan(body, &refusal);
    if (!program)
        fail_msg("refused: %s", refusal.text);
    return program;
}

static int count_shape(const Plan *plan, Shape shape)
{
    int count = 0;
    FOR_EACH (const Kernel, kernel, plan->kernels)
        count += kernel->shape == shape;
    return count;
}

static Stmt *subtract_product(Expr *target, Expr *left, Expr *right)
{
    return stmt_update(target, OP_ADD, expr_unary(OP_NEGATE, expr_multiply(left, right)));
}

static Stmt *over_interior(Stmt *body)
{
    return between(i, expr_index(1), expr_offset(n, -1),
                   between(j, expr_index(1), expr_offset(n, -1), body));
}

static Stmt *sweep(Array *to, Array *from)
{
    Expr *across = expr_add(at(from, i, expr_offset(j, -1)), at(from, i, expr_offset(j, 1)));
    Expr *down = expr_add(at(from, expr_offset(i, -1), j), at(from, expr_offset(i, 1), j));
    return over_interior(stmt_assign(at(to, i, j), expr_add(across, down)));
}

// LLVM carries a copy of isl, which must not displace the real one.
static void isl_is_the_real_one(void **state)
{
    (void)state;
    assert_true(g_str_has_prefix(isl_version(), "isl-"));
    assert_null(strstr(isl_version(), "IMath"));
}

static void scaling_joins_the_product(void **state)
{
    (void)state;
    Stmt *scale = below(j, n, stmt_update(at(c, i, j), OP_MULTIPLY, expr_real(type_double, 2)));
    Stmt *product =
        below(k, n, below(j, n, subtract_product(at(c, i, j), at(a, i, k), at(b, k, j))));
    const Program *program = accepted(below(i, n, then(scale, product)));
    assert_int_equal(list_count(program->cpu->kernels), 1);
    assert_int_equal(count_shape(program->cpu, SHAPE_CONTRACT), 1);
    assert_int_equal(list_count(program->gpu->kernels), 1);
    assert_int_equal(count_shape(program->gpu, SHAPE_CONTRACT), 1);
}

static void sweeps_are_tiled_in_time(void **state)
{
    (void)state;
    const Program *program =
        accepted(below(t, index_named("steps"), then(sweep(b, a), sweep(a, b))));
    assert_int_equal(count_shape(program->cpu, SHAPE_GENERAL), 1);
    assert_int_equal(count_shape(program->gpu, SHAPE_STENCIL), 2);
}

static void a_sweep_in_place_runs_by_wavefronts(void **state)
{
    (void)state;
    const Program *program = accepted(below(t, index_named("steps"), sweep(a, a)));
    assert_int_equal(count_shape(program->cpu, SHAPE_GENERAL), 1);
    assert_int_equal(list_count(stmt_find(program->gpu->host, STMT_FOR)), 1);
    assert_int_equal(count_shape(program->gpu, SHAPE_SERIAL), 0);
}

static void a_left_looking_factorisation_is_blocked(void **state)
{
    (void)state;
    Stmt *update = subtract_product(at(a, i, j), at(a, i, k), at(a, k, j));
    Stmt *divide = stmt_assign(at(a, i, j), expr_binary(OP_DIVIDE, at(a, i, j), at(a, j, j)));
    Stmt *lower = below(j, i, then(below(k, j, update), divide));
    const Program *program =
        accepted(below(i, n, then(lower, between(j, i, n, below(k, i, update)))));
    assert_true(count_shape(program->cpu, SHAPE_CONTRACT) >= 1);
    assert_true(count_shape(program->gpu, SHAPE_CONTRACT) >= 1);
}

static void shortest_paths_contract_with_saved_rows(void **state)
{
    (void)state;
    Stmt *relax = stmt_update(at(a, i, j), OP_MINIMUM, expr_add(at(a, i, k), at(a, k, j)));
    const Program *program = accepted(below(k, n, below(i, n, below(j, n, relax))));
    assert_int_equal(count_shape(program->cpu, SHAPE_CONTRACT), 4);
    assert_int_equal(count_shape(program->gpu, SHAPE_CONTRACT), 4);
}

static void solving_for_the_identity_contracts(void **state)
{
    (void)state;
    Stmt *row = stmt_block(NULL);
    Expr *sum = stmt_let(row, "sum", expr_cast(type_double, expr_binary(OP_EQUAL, i, j)));
    stmt_append(row,
                below(k, i, stmt_update(sum, OP_ADD, expr_multiply(at(a, i, k), at(b, k, j)))));
    stmt_append(row, stmt_assign(at(b, i, j), expr_binary(OP_DIVIDE, sum, at(a, i, i))));
    const Program *program = accepted(below(j, n, below(i, n, row)));
    assert_true(count_shape(program->cpu, SHAPE_CONTRACT) >= 1);
}

static void a_recurrence_is_refused_with_its_cause(void **state)
{
    (void)state;
    Expr *row = expr_index(0);
    Remark refusal = {0};
    assert_null(plan(
        between(j, expr_index(1), n, stmt_assign(at(a, row, j), at(a, row, expr_offset(j, -1)))),
        &refusal));
    assert_string_equal(refusal.text, "one iteration writes a[0][j] and another reads a[0][j - 1]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(isl_is_the_real_one),
        cmocka_unit_test(scaling_joins_the_product),
        cmocka_unit_test(sweeps_are_tiled_in_time),
        cmocka_unit_test(a_sweep_in_place_runs_by_wavefronts),
        cmocka_unit_test(a_left_looking_factorisation_is_blocked),
        cmocka_unit_test(shortest_paths_contract_with_saved_rows),
        cmocka_unit_test(solving_for_the_identity_contracts),
        cmocka_unit_test(a_recurrence_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, make_names, NULL);
}
