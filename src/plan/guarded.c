// Needs a nest whose minimum or maximum is taken only where data passes some tests; gives one that
// always takes it, of a value that cannot win where a test fails. That can be a contraction.
//
//     if (d[i][k] != FAR)                        d[i][j] = min(d[i][j],
//         d[i][j] = min(d[i][j], path);    =>        max(path, d[i][k] != FAR ? LOWEST : HIGHEST));
#include "plan/planner.h"

#include "model/footprint.h"

static bool is_plain_load(Expr *expr)
{
    return expr->kind == EXPR_LOAD && list_count(expr_find(expr, EXPR_LOAD)) == 1 &&
           expr_without_traps(expr) == expr;
}

static bool is_datum(Expr *expr)
{
    return is_plain_load(expr) || (expr->kind == EXPR_VARIABLE && expr->type != type_index);
}

// It compares an element or a scalar with something fixed, and so says nothing of the counters.
static bool tests_one_datum(Expr *test, const List *locals)
{
    if (test->kind == EXPR_UNARY && test->op == OP_NOT)
        test = test->operands[0];
    if (test->kind != EXPR_BINARY || !operator_is_comparison(test->op))
        return false;
    int side =
        host_can_evaluate(test->operands[0]) && !expr_mentions_any(test->operands[0], locals);
    Expr *other = test->operands[!side];
    return is_datum(test->operands[side]) && host_can_evaluate(other) &&
           !expr_mentions_any(other, locals) && expr_without_traps(other) == other;
}

// The sum of two data, in a form that cannot overflow where the source skips it; or NULL.
static Expr *harmless_sum(Expr *value)
{
    if (!expr_is_operation(value, OP_ADD) || !is_datum(value->operands[0]) ||
        !is_datum(value->operands[1]))
        return NULL;
    if (type_is_float(value->type))
        return value;
    const Type *wrapping = type_integer(value->type->size, false);
    return expr_cast(value->type, expr_add(expr_cast(wrapping, value->operands[0]),
                                           expr_cast(wrapping, value->operands[1])));
}

// `tests` are those that stand around the loop, and keep their answers all through it.
static Stmt *unguarded_loop(Stmt *loop, List *tests, const List *locals)
{
    Stmt *only = stmt_only_child(loop_as_one_update(loop, NULL)->loop.body);
    if (only && only->kind == STMT_IF && !only->branch.otherwise) {
        list_add_all(tests, expr_operands_of(only->branch.condition, OP_AND));
        only = stmt_only_child(only->branch.then);
    }
    if (!only || only->kind != STMT_UPDATE || only->update.on_win || list_count(tests) == 0 ||
        !is_plain_load(only->update.target) || !loop_has_host_bounds(loop))
        return NULL;
    Operator op = only->update.op, opposite = op == OP_MINIMUM ? OP_MAXIMUM : OP_MINIMUM;
    Expr *value = harmless_sum(only->update.value);
    if (!value || (op != OP_MINIMUM && op != OP_MAXIMUM))
        return NULL;
    FOR_EACH (Expr, test, tests) {
        if (!tests_one_datum(test, locals))
            return NULL;
        value = expr_binary(opposite, value,
                            expr_select(test, operator_identity(opposite, value->type),
                                        operator_identity(op, value->type)));
    }
    Stmt *update = stmt_copy(only);
    update->update.value = value;
    return band_around(list_of(loop), update);
}

typedef struct {
    List *locals;
    bool has_changed;
} Unguarding;

// A test before the loop keeps its element in a scalar, since the loop may overwrite it.
static Stmt *unguarded_branch(const Stmt *branch, Unguarding *unguarding)
{
    Stmt *loop = stmt_only_child(branch->branch.then), *block = stmt_block(NULL);
    Expr *test = branch->branch.condition;
    if (branch->branch.otherwise || !loop || loop->kind != STMT_FOR ||
        !tests_one_datum(test, unguarding->locals))
        return NULL;
    FOR_EACH (Expr, load, expr_find(test, EXPR_LOAD)) {
        Expr *kept = stmt_let(block, arena_printf("%s_tested", load->array->name), load);
        list_add(unguarding->locals, kept->variable);
        test = expr_replace_expr(test, load, kept);
    }
    loop = unguarded_loop(loop, list_of(test), unguarding->locals);
    stmt_append(block, loop);
    return loop ? block : NULL;
}

static Stmt *unguard(Stmt *stmt, void *context)
{
    Unguarding *unguarding = context;
    Stmt *changed = stmt->kind == STMT_IF    ? unguarded_branch(stmt, unguarding)
                    : stmt->kind == STMT_FOR ? unguarded_loop(stmt, list_new(), unguarding->locals)
                                             : NULL;
    unguarding->has_changed |= changed != NULL;
    return changed ? changed : stmt_map_parts(stmt, unguard, context);
}

// Whether the nest surely touches every element that its changed form does.
static bool touches_all_anyway(Scope scope, Stmt *nest, Stmt *changed)
{
    List *accesses = model_accesses(scope, nest);
    FOR_EACH (Access, access, model_accesses(scope, changed)) {
        access->is_exact = false;
        list_add(accesses, access);
    }
    FOR_EACH (const Footprint, footprint, model_footprints(scope, accesses))
        if (footprint->is_uncertain || footprint->is_unbounded)
            return false;
    return true;
}

Stmt *nest_without_guard(Scope scope, Stmt *nest)
{
    Unguarding unguarding = {declared_variables(nest), false};
    Stmt *changed = loop_depth(nest) >= 3 ? unguard(nest, &unguarding) : nest;
    if (!unguarding.has_changed || !touches_all_anyway(scope, nest, changed))
        return nest;
    return stmt_only_child(tidy_body(scope, stmt_block(list_of(changed))));
}
