// Needs assignments over arrays; gives `if (!c) ok = 0` for each `ok = ok && c`, and so for ||.
//
// The source stops reading c once the flag has fallen, and kernels do not. So the guard must find
// that all of what c reads is there.
#include "normal/draft.h"

// The && or || that a value is, if its left side is the truth of `flag`; else NULL.
static Expr *logic_on(const Expr *flag, Expr *value)
{
    Expr *logic = value->kind == EXPR_CAST ? value->operands[0] : value;
    if (!expr_is_operation(logic, OP_AND) && !expr_is_operation(logic, OP_OR))
        return NULL;
    Expr *first = logic->operands[0];
    while (expr_is_operation(first, logic->op))
        first = first->operands[0];
    if (expr_is_operation(first, OP_NOT_EQUAL) && expr_is_integer(first->operands[1], 0))
        first = first->operands[0];
    if (first->kind == EXPR_CAST && first->type->size >= first->operands[0]->type->size)
        first = first->operands[0];
    return expr_equal(first, flag) ? logic : NULL;
}

static Expr *without_first(Expr *logic)
{
    if (!expr_is_operation(logic->operands[0], logic->op))
        return logic->operands[1];
    return expr_binary(logic->op, without_first(logic->operands[0]), logic->operands[1]);
}

// Whether the flag is always 0 or 1, so that keeping it is the same as testing it.
static bool is_truth_value(Draft *draft, const Expr *flag)
{
    List *starts = list_new();
    FOR_EACH (const Stmt, assignment,
              flag->type == type_bool ? NULL : stmt_find(draft->body, STMT_ASSIGN)) {
        Expr *value = assignment->assign.value;
        if (!expr_equal(assignment->assign.target, flag) ||
            (value->kind == EXPR_CAST && value->operands[0]->type == type_bool))
            continue;
        if (!draft_is_invariant(draft, value))
            return false;
        list_add(starts, value);
    }
    FOR_EACH (Expr, start, starts)
        list_add(draft->region->clauses,
                 clause_new(expr_or(expr_binary(OP_EQUAL, start, expr_number(start->type, 0)),
                                    expr_binary(OP_EQUAL, start, expr_number(start->type, 1))),
                            arena_printf("'%s' starts as neither 0 nor 1", flag->variable->name)));
    return true;
}

// Whether it can trap only by loading, from places that the guard can bound without loading.
static bool can_read_ahead(Expr *expr, const List *counters, const Draft *draft)
{
    for (int index = 0; index < expr->count; index++)
        if (!can_read_ahead(expr->operands[index], counters, draft))
            return false;
    if (expr->kind != EXPR_LOAD)
        return expr_without_traps(expr) == expr;
    FOR_EACH (const Expr, name, expr_find(expr, EXPR_VARIABLE))
        if (!list_has(counters, name->variable) && !draft_is_invariant(draft, name))
            return false;
    return expr->array->storage == STORAGE_USER && list_count(expr_find(expr, EXPR_LOAD)) == 1;
}

typedef struct {
    Draft *draft;
    List *counters;
} Search;

static Stmt *free_flag(Stmt *stmt, void *context)
{
    Search search = *(const Search *)context;
    if (stmt->kind == STMT_FOR) {
        search.counters = list_copy(search.counters);
        list_add(search.counters, stmt->loop.counter);
    }
    if (stmt->kind != STMT_ASSIGN)
        return stmt_map_parts(stmt, free_flag, &search);
    Expr *flag = stmt->assign.target;
    Expr *logic = flag->kind == EXPR_VARIABLE && list_count(search.counters) > 0
                      ? logic_on(flag, stmt->assign.value)
                      : NULL;
    Expr *test = logic ? without_first(logic) : NULL;
    if (!test || expr_mentions(test, flag->variable) ||
        !can_read_ahead(test, search.counters, search.draft) || !is_truth_value(search.draft, flag))
        return stmt;
    FOR_EACH (const Expr, load, expr_find(test, EXPR_LOAD))
        load->array->is_read_ahead = true;
    bool raises = logic->op == OP_OR;
    return stmt_if(raises ? test : expr_not(test),
                   stmt_assign(flag, expr_number(flag->type, raises)), NULL);
}

void free_flags(Draft *draft)
{
    draft->body = stmt_flattened(free_flag(draft->body, &(Search){draft, NULL}));
}
