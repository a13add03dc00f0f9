// Recovering dimensions: known spellings give the expected subscripts, and any position is kept.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/print.h"
#include "normal/algebra.h"
#include "normal/layout.h"

// for (i = 0; i < m; i++) for (j = 0; j < n; j++)
typedef struct {
    Draft draft;
    List *loops;
    Expr *i, *j, *m, *n;
} Nest;

static Expr *named(const char *name)
{
    return expr_variable(variable_new(name, type_index));
}

static Nest *nest_new(void)
{
    Nest *nest = ARENA_NEW(Nest);
    *nest = (Nest){.draft = {.entry_values = table_new(), .landmarks = table_new()},
                   .i = named("i"),
                   .j = named("j"),
                   .m = named("m"),
                   .n = named("n")};
    g_hash_table_add(nest->draft.entry_values, nest->m->variable);
    g_hash_table_add(nest->draft.entry_values, nest->n->variable);
    nest->loops = list_of(stmt_for(nest->i->variable, expr_index(0), nest->m, NULL));
    list_add(nest->loops, stmt_for(nest->j->variable, expr_index(0), nest->n, NULL));
    return nest;
}

// Beside an access at [i][j], in rows of this length.
static void assert_subscripts(const Nest *nest, Expr *length, Expr *position, const char *row,
                              const char *column)
{
    List *positions = list_of(expr_add(expr_multiply(nest->i, length), nest->j));
    list_add(positions, position);
    Layout layout = layout_find(&nest->draft, nest->loops, positions, 0, false);
    const List *subscripts = layout_subscripts(&layout, position);
    assert_int_equal(layout_find_conflict(&layout, positions, true), -1);
    assert_int_equal(list_count(subscripts), 2);
    assert_string_equal(expr_text(list_at(subscripts, 0)), row);
    assert_string_equal(expr_text(list_at(subscripts, 1)), column);
}

static void offsets_land_in_the_right_dimension(void **state)
{
    (void)state;
    const Nest *nest = nest_new();
    Expr *i = nest->i, *j = nest->j, *n = nest->n, *padded = expr_offset(n, 2);
    Expr *row = expr_multiply(i, n), *at = expr_add(row, j);
    assert_subscripts(nest, n, expr_subtract(at, n), "i - 1", "j");
    assert_subscripts(nest, n, expr_offset(at, -1), "i", "j - 1");
    assert_subscripts(nest, n, expr_add(row, expr_subtract(expr_offset(n, -1), j)), "i",
                      "n - j - 1");
    assert_subscripts(nest, n, expr_add(row, i), "i", "i");
    assert_subscripts(nest, padded, expr_add(expr_multiply(i, padded), n), "i", "n");
    assert_subscripts(nest, expr_index(1024), expr_offset(expr_add(expr_scale(i, 1024), j), 1023),
                      "i + 1", "j - 1");
}

static void another_row_length_is_a_conflict(void **state)
{
    (void)state;
    const Nest *nest = nest_new();
    List *positions = list_of(expr_add(expr_multiply(nest->i, nest->n), nest->j));
    list_add(positions, expr_add(expr_multiply(nest->j, nest->m), nest->i));
    Layout layout = layout_find(&nest->draft, nest->loops, positions, 0, true);
    assert_int_equal(layout_find_conflict(&layout, positions, true), 1);
}

static Expr *random_position(const Nest *nest, GRand *random)
{
    Expr *counters[] = {nest->i, nest->j, expr_index(1)};
    Expr *strides[] = {expr_index(1), expr_index(64), nest->n, expr_offset(nest->n, 2),
                       expr_multiply(nest->m, nest->n)};
    Expr *position = expr_index(0);
    for (int terms = g_rand_int_range(random, 1, 5); terms > 0; terms--) {
        Expr *counter = counters[g_rand_int_range(random, 0, G_N_ELEMENTS(counters))];
        Expr *stride = strides[g_rand_int_range(random, 0, G_N_ELEMENTS(strides))];
        position = index_sum(
            position, expr_scale(expr_multiply(counter, stride), g_rand_int_range(random, -3, 5)));
    }
    return position;
}

static void subscripts_always_give_the_position_back(void **state)
{
    (void)state;
    const Nest *nest = nest_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        List *positions = list_new();
        for (int count = g_rand_int_range(random, 1, 4); count > 0; count--)
            list_add(positions, random_position(nest, random));
        Layout layout = layout_find(&nest->draft, nest->loops, positions, 0, round % 2);
        const List *strides = layout_strides(&layout);
        FOR_EACH (Expr, position, positions) {
            const List *subscripts = layout_subscripts(&layout, position);
            Expr *sum = layout.shift;
            for (int index = 0; index < list_count(strides); index++)
                sum = expr_add(sum,
                               expr_multiply(list_at(subscripts, index), list_at(strides, index)));
            assert_true(index_equal(sum, position));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_land_in_the_right_dimension),
        cmocka_unit_test(another_row_length_is_a_conflict),
        cmocka_unit_test(subscripts_always_give_the_position_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
