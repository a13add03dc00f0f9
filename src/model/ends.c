// Needs an inspector; gives one whose loops visit only the iterations that can widen a box.
//
// A monotone subscript is least and greatest at the ends of a loop. Where monotone tests choose
// among subscripts, the loop is cut by halving into runs over which every test keeps its answer.
#include "model/footprint.h"

#include "ir/walk.h"

enum {
    LARGEST_VALUE = 400
};

typedef struct {
    Variable *counter;
    Expr *first, *last; // Of a run
    GHashTable *values; // What the loop declares, to its value
    bool has_failed;
} Run;

static Expr *value_at(const Run *run, Expr *expr, Expr *place)
{
    return expr_replace(expr, run->counter, place);
}

static Expr *agrees_at_ends(const Run *run, Expr *test)
{
    return expr_binary(OP_EQUAL, value_at(run, test, run->first), value_at(run, test, run->last));
}

static Expr *comparison_is_steady(Run *run, Expr *test)
{
    Expr *left = test->operands[0], *right = test->operands[1];
    run->has_failed |= (expr_mentions(left, run->counter) && expr_mentions(right, run->counter)) ||
                       !type_is_integral(left->type) || !expr_is_monotone(left, run->counter) ||
                       !expr_is_monotone(right, run->counter);
    if (test->op != OP_EQUAL && test->op != OP_NOT_EQUAL)
        return agrees_at_ends(run, test);
    return expr_and(agrees_at_ends(run, expr_less(left, right)),
                    agrees_at_ends(run, expr_less(right, left)));
}

// Whether a test keeps its answer all over the run. It evaluates only what the source would.
static Expr *test_is_steady(Run *run, Expr *test)
{
    if (!expr_mentions(test, run->counter))
        return expr_bool(true);
    if (test->kind == EXPR_UNARY && test->op == OP_NOT)
        return test_is_steady(run, test->operands[0]);
    if (test->kind == EXPR_BINARY && operator_is_comparison(test->op))
        return comparison_is_steady(run, test);
    if (!expr_is_operation(test, OP_AND) && !expr_is_operation(test, OP_OR)) {
        run->has_failed = true;
        return test;
    }
    Expr *left = value_at(run, test->operands[0], run->first);
    Expr *decides = test->op == OP_AND ? expr_not(left) : left;
    return expr_and(test_is_steady(run, test->operands[0]),
                    expr_or(decides, test_is_steady(run, test->operands[1])));
}

static Expr *spelled_out(Run *run, Expr *expr)
{
    expr = expr_substitute(expr, run->values);
    run->has_failed |= expr_size_exceeds(expr, LARGEST_VALUE);
    return run->has_failed ? expr_bool(true) : expr;
}

static Expr *path_is_steady(Run *run, const Stmt *stmt);

static Expr *branch_is_steady(Run *run, const Stmt *stmt)
{
    Expr *test = spelled_out(run, stmt->branch.condition);
    Expr *then = path_is_steady(run, stmt->branch.then);
    Expr *otherwise = path_is_steady(run, stmt->branch.otherwise);
    if (!expr_equal(then, otherwise))
        then = expr_select(value_at(run, test, run->first), then, otherwise);
    return expr_and(test_is_steady(run, test), then);
}

// Whether every iteration of the run takes the same notes.
static Expr *path_is_steady(Run *run, const Stmt *stmt)
{
    Expr *is_steady = expr_bool(true);
    if (!stmt || stmt->kind == STMT_BLOCK) {
        FOR_EACH (const Stmt, child, stmt_children(stmt))
            is_steady = expr_and(is_steady, path_is_steady(run, child));
    } else if (stmt->kind == STMT_IF) {
        is_steady = branch_is_steady(run, stmt);
    } else if (stmt->kind == STMT_DECLARE && stmt->declare.value) {
        g_hash_table_insert(run->values, stmt->declare.variable,
                            spelled_out(run, stmt->declare.value));
    } else if (stmt->kind == STMT_EVALUATE) {
        const Expr *load = stmt->expr->operands[0];
        for (int index = 0; index < load->count; index++)
            run->has_failed |=
                !expr_is_monotone(spelled_out(run, load->operands[index]), run->counter);
    } else {
        run->has_failed = true;
    }
    return is_steady;
}

static Stmt *visit_ends(const Loop *loop, Expr *first, Expr *last)
{
    Stmt *ends = stmt_block(NULL);
    stmt_splice(ends, stmt_replace(stmt_clone(loop->body), loop->counter, first));
    if (stmt_mentions(loop->body, loop->counter))
        stmt_splice(ends, stmt_replace(loop->body, loop->counter, last));
    return ends;
}

static Stmt *visit_runs(const Loop *loop, const Run *run, Expr *is_steady)
{
    Expr *half = expr_binary(OP_DIVIDE, expr_subtract(run->last, run->first), expr_index(2));
    Stmt *turn = stmt_block(NULL), *block = stmt_block(NULL);
    stmt_append(turn, stmt_declare(run->last->variable, expr_offset(loop->upper, -1)));
    stmt_append(
        turn, stmt_while(expr_not(is_steady), stmt_assign(run->last, expr_add(run->first, half))));
    stmt_splice(turn, visit_ends(loop, run->first, run->last));
    stmt_append(turn, stmt_assign(run->first, expr_offset(run->last, 1)));
    stmt_append(block, stmt_declare(run->first->variable, loop->lower));
    stmt_append(block, stmt_while(expr_less(run->first, loop->upper), turn));
    return block;
}

static Expr *new_end(const Variable *counter, const char *which)
{
    return expr_variable(variable_new(arena_printf("%s_%s", counter->name, which), type_index));
}

static Stmt *shorten_loop(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_FOR)
        return stmt;
    const Loop *loop = &stmt->loop;
    Run run = {.counter = loop->counter,
               .first = new_end(loop->counter, "first"),
               .last = new_end(loop->counter, "last"),
               .values = table_new()};
    Expr *is_steady = path_is_steady(&run, loop->body);
    if (run.has_failed || expr_size_exceeds(is_steady, LARGEST_VALUE))
        return stmt;
    if (!expr_is_integer(is_steady, true))
        return visit_runs(loop, &run, is_steady);
    return stmt_if(expr_less(loop->lower, loop->upper),
                   visit_ends(loop, loop->lower, expr_offset(loop->upper, -1)), NULL);
}

Stmt *inspector_visit_only_ends(Stmt *inspector)
{
    return stmt_rewrite(inspector, shorten_loop, NULL);
}
