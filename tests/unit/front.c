// The front end: trees, places, pragmas and doubt.
#include "ir/print.h"
#include "ir/walk.h"
#include "unit/support/source.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static Function *last_function(const Unit *unit)
{
    return list_last(unit->functions);
}

static Stmt *loop_at(const Unit *unit, int index)
{
    return list_at(stmt_find(last_function(unit)->body, STMT_SOURCE_LOOP), index);
}

static const char *text_of(const Unit *unit, const Stmt *stmt)
{
    const Source *source = stmt->source;
    return source->begin < 0
               ? "none"
               : arena_printf("%.*s", source->end - source->begin, unit->text + source->begin);
}

static const char *returned(const char *text, const char *suffix)
{
    Unit *unit = unit_from_text(text, suffix, "");
    return expr_text(((Stmt *)list_last(last_function(unit)->body->children))->expr);
}

static const Pragma *first_pragma(const Stmt *stmt)
{
    assert_true(list_count(stmt->source->pragmas) > 0);
    return list_at(stmt->source->pragmas, 0);
}

static void constants_are_folded(void **state)
{
    (void)state;
    assert_string_equal(returned("enum { K = 3 }; static const int n = 4;\n"
                                 "int f(void) { return K * n + (int)sizeof(double[2]); }",
                                 "c"),
                        "28");
    assert_string_equal(
        returned("#include <float.h>\ndouble f(void) { return DBL_EPSILON * 0; }", "c"), "0.0");
    assert_string_equal(returned("template <int N> struct A { static const int v = N; };\n"
                                 "int f() { return A<5>::v - 7 % -4; }",
                                 "cpp"),
                        "2");
}

static void conversions_are_explicit(void **state)
{
    (void)state;
    Unit *unit = unit_from_text("int f(short s, float x) { return s < x; }", "c", "");
    const Expr *result = ((Stmt *)list_last(last_function(unit)->body->children))->expr;
    const Expr *comparison = result->operands[0];
    assert_true(result->kind == EXPR_CAST && comparison->type == type_bool);
    assert_int_equal(comparison->operands[0]->kind, EXPR_CAST);
    assert_ptr_equal(comparison->operands[0]->type, type_float);
}

static void array_parameters_keep_their_lengths(void **state)
{
    (void)state;
    Unit *unit = unit_from_text("void f(int n, int m, float a[n][m + 1][3]) {}", "c", "");
    const Type *type = ((Variable *)list_at(last_function(unit)->parameters, 2))->type;
    assert_int_equal(type->kind, TYPE_POINTER);
    assert_string_equal(expr_text(type->element->length), "m + 1");
    assert_int_equal(type->element->element->count, 3);
}

static void missing_parts_of_a_for_are_told_apart(void **state)
{
    (void)state;
    Unit *unit = unit_from_text("#define STEP(i) for (;; i++)\n"
                                "void f(int i) { for (i = 1;;); for (; i;); STEP(i); }",
                                "c", "");
    assert_true(loop_at(unit, 0)->repeat.start && !loop_at(unit, 0)->repeat.condition);
    assert_true(loop_at(unit, 1)->repeat.condition && !loop_at(unit, 1)->repeat.next);
    assert_true(loop_at(unit, 2)->repeat.next && !loop_at(unit, 2)->repeat.condition);
}

static void only_whole_macros_can_be_wrapped(void **state)
{
    (void)state;
    Unit *unit = unit_from_text("#define EACH(i) for (int i = 0; i < 9; i++)\n"
                                "#define BOTH(a) EACH(i) a[i] = 0; EACH(i) a[i]++\n"
                                "#define SAME(x) x\n"
                                "void f(int *a) { EACH(i) a[i] = SAME(i) /* ; */ ; BOTH(a); }",
                                "c", "");
    assert_string_equal(text_of(unit, loop_at(unit, 0)), "EACH(i) a[i] = SAME(i) /* ; */ ;");
    assert_string_equal(text_of(unit, loop_at(unit, 1)), "none");
    assert_string_equal(text_of(unit, loop_at(unit, 2)), "none");
}

static void pragmas_are_those_that_the_host_sees(void **state)
{
    (void)state;
    Unit *unit = unit_from_text("#define TWO 2\n#define OFF _Pragma(\"heddle off\")\n"
                                "void f(int n, int j) {\n"
                                "#pragma omp parallel for \\\r\n collapse(TWO) private(j)\r\n"
                                "  for (int i = 0; i < n; i++) for (j = 0; j < n; j++);\n"
                                "#if 0\n#pragma heddle independent\n#endif\n"
                                "  while (n);\n"
                                "  OFF while (j);\n}",
                                "c", "-fopenmp");
    const Pragma *parallel = first_pragma(loop_at(unit, 0));
    assert_true(parallel->kind == PRAGMA_INDEPENDENT && parallel->starts_threads);
    assert_int_equal(parallel->collapse, 2);
    assert_string_equal(((Variable *)list_at(parallel->privates, 0))->name, "j");
    assert_true(g_str_has_prefix(text_of(unit, loop_at(unit, 0)), "#pragma omp"));
    assert_string_equal(text_of(unit, loop_at(unit, 1)), "none");
    assert_int_equal(list_count(loop_at(unit, 2)->source->pragmas), 0);
    assert_int_equal(first_pragma(loop_at(unit, 3))->kind, PRAGMA_OFF);
    assert_string_equal(text_of(unit, loop_at(unit, 3)), "OFF while (j);");
}

static void ranges_are_read(void **state)
{
    (void)state;
    Unit *unit = unit_from_text("#define W 4\nvoid f(float *a, int n) {\n"
                                "#pragma heddle extent(a, n * W)\n  while (n);\n}",
                                "c", "");
    const PragmaRange *range = list_at(first_pragma(loop_at(unit, 0))->ranges, 0);
    assert_string_equal(expr_text(range->pointer), "a");
    assert_string_equal(expr_text(range->count), "n * 4");
}

static bool is_doubted(const char *before, const char *body)
{
    const char *text = arena_printf("%s\nvoid f(int *a) {\n%s\n}\n", before, body);
    return last_function(unit_from_text(text, "c", ""))->body->source->doubt != NULL;
}

static void doubt_follows_the_compiler(void **state)
{
    (void)state;
    const char *choice = "#ifdef __clang__\n#define N 1\n#else\n#define N 2\n#endif\n"
                         "#define M (N + 1)\ntypedef int row[M];\nenum { SIZE = sizeof(row) };";
    assert_true(is_doubted(choice, "*a = M;"));
    assert_true(is_doubted(choice, "*a = SIZE;"));
    assert_false(is_doubted(choice, "*a = 1;"));
    assert_true(is_doubted("", "*a = __GNUC__;"));
    assert_true(is_doubted("", "#ifdef __clang__\n*a = 1;\n#else\n*a = 2;\n#endif"));
    assert_false(is_doubted("", "#ifdef __GNUC__\n*a = 1;\n#else\n*a = 2;\n#endif"));
    assert_false(is_doubted("#ifdef __clang__\n#define R restrict\n#else\n#define R\n#endif",
                            "int *R b = a;"));
}

static const Function *first_callee(const char *text, const char *suffix)
{
    List *calls = stmt_find_exprs(last_function(unit_from_text(text, suffix, ""))->body, EXPR_CALL);
    return ((Expr *)list_at(calls, 0))->function;
}

static void replaceable_callees_have_no_body(void **state)
{
    (void)state;
    assert_non_null(
        first_callee("int g(void) { return 1; } int f(void) { return g(); }", "c")->body);
    assert_null(first_callee("__attribute__((weak)) int g(void) { return 1; }\n"
                             "int f(void) { return g(); }",
                             "c")
                    ->body);
    assert_null(first_callee("struct A { virtual int g() { return 1; } };\n"
                             "int f(A &a) { return a.g(); }",
                             "cpp")
                    ->body);
    assert_string_equal(stmt_text(first_callee("template <int N> int g(int x) { return x * N; }\n"
                                               "int f(int y) { return g<3>(y); }",
                                               "cpp")
                                      ->body),
                        "return x * 3;\n");
}

static void statement_expressions_become_calls(void **state)
{
    (void)state;
    assert_string_equal(returned("int f(int x) { return ({ int a = x; a * a; }); }", "c"),
                        "statement_expression(x)");
    assert_string_equal(returned("int f(int x) { return ({ x++; }); }", "c"),
                        "<a statement expression>(&x)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_are_folded),
        cmocka_unit_test(conversions_are_explicit),
        cmocka_unit_test(array_parameters_keep_their_lengths),
        cmocka_unit_test(missing_parts_of_a_for_are_told_apart),
        cmocka_unit_test(only_whole_macros_can_be_wrapped),
        cmocka_unit_test(pragmas_are_those_that_the_host_sees),
        cmocka_unit_test(ranges_are_read),
        cmocka_unit_test(doubt_follows_the_compiler),
        cmocka_unit_test(replaceable_callees_have_no_body),
        cmocka_unit_test(statement_expressions_become_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
