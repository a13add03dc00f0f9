// Needs host code; gives a loop of many small launches a second form, as one kernel.
//
//     for (k) { launch sum over i < k;        if (n <= LONGEST) launch { for (k) { ... } }
//               launch update of i < k; }     else for (k) { launch ...; launch ...; }
//
// That kernel is serial. A CPU thread runs its inner loops in vectors, and a GPU block shares them.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    // Past these lengths of a step's loops, more threads gain more than the launches cost.
    LONGEST_ON_CPU = 32768,
    LONGEST_ON_GPU = 8192,
};

// Steps of a solver, unlike steps in time, change their length or do no more than sum.
static bool has_small_steps(const Stmt *loop, Stmt *work)
{
    bool has_axes = false, varies = false;
    FOR_EACH (const Stmt, launch, stmt_find(loop->loop.body, STMT_LAUNCH)) {
        if (list_count(launch->kernel->scattered) > 0)
            return false;
        has_axes |= list_count(launch->kernel->axes) > 0;
    }
    FOR_EACH (const Stmt, inner, stmt_find(work->loop.body, STMT_FOR)) {
        if (stmt_has_loops(inner->loop.body))
            return false;
        varies |= expr_mentions(expr_simplify(expr_subtract(inner->loop.upper, inner->loop.lower)),
                                loop->loop.counter);
    }
    return varies || !has_axes;
}

// Whether every inner loop is short in the first step and in the last; NULL if the host cannot
// tell.
static Expr *are_steps_short(Stmt *work, int64_t longest)
{
    const Loop *steps = &work->loop;
    Expr *ends[] = {steps->lower, expr_offset(steps->upper, -1)}, *are_short = expr_bool(true);
    List *locals = list_new(), *tests = list_new();
    FOR_EACH (const Stmt, declaration, stmt_find(work, STMT_DECLARE))
        list_add(locals, declaration->declare.variable);
    FOR_EACH (const Stmt, inner, stmt_find(steps->body, STMT_FOR)) {
        Expr *length = expr_subtract(inner->loop.upper, inner->loop.lower);
        if (!host_can_evaluate(length) || expr_mentions_any(length, locals))
            return NULL;
        for (size_t end = 0; end < G_N_ELEMENTS(ends); end++) {
            Expr *there = expr_simplify(expr_replace(length, steps->counter, ends[end]));
            Expr *is_short =
                expr_binary(OP_LESS_EQUAL, expr_without_traps(there), expr_index(longest));
            if (!exprs_have(tests, is_short))
                are_short = expr_and(are_short, is_short);
            list_add(tests, is_short);
        }
    }
    return are_short;
}

static Stmt *add_one_kernel(Stmt *stmt, void *context)
{
    const Planner *planner = context;
    if (stmt->kind == STMT_FOR && stmt->loop.stands_for)
        return stmt;
    Stmt *work = stmt->kind == STMT_FOR ? host_as_loops(stmt) : NULL;
    Expr *are_short = work && has_small_steps(stmt, work)
                          ? are_steps_short(work, planner->is_gpu ? LONGEST_ON_GPU : LONGEST_ON_CPU)
                          : NULL;
    if (!are_short)
        return stmt->kind == STMT_LAUNCH ? stmt : stmt_map_parts(stmt, add_one_kernel, context);
    Stmt *whole = launch_in_one_thread(stmt_clone(work));
    whole->kernel->optimisation = "one-kernel";
    return stmt_if(are_short, stmt_block(list_of(whole)), stmt_block(list_of(stmt)));
}

Stmt *host_with_single_kernels(const Planner *planner, Stmt *host)
{
    bool may = planner_allows(planner, "one-kernel") &&
               (!planner->is_gpu || planner_allows(planner, "gpu-cooperate"));
    return may ? add_one_kernel(host, (void *)planner) : host;
}
