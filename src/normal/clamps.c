// Needs a tree whose variables have no scopes; spells out the range of each variable that data sets
// and that becomes a subscript. The model then sees its bounds, and no inspector has to find them.
//
//     if (bin >= n) bin = n - 1;          bin = bin >= n ? n - 1 : bin;
//     if (c < most) row[c++] = j;         if (c < most) { old = min(max(c, 0), most - 1); ...
#include "normal/reaching.h"

typedef struct {
    Draft *draft;
    List *indices;  // Variable: those in subscripts
    List *changing; // Variable: those that a loop carries from one iteration to the next
    List *facts;    // Expr: comparisons with a variable on the left, that hold here
} Clamping;

static bool note_index(Expr *expr, void *indices)
{
    for (int dimension = 0; expr->kind == EXPR_LOAD && dimension < expr->count; dimension++)
        FOR_EACH (const Expr, name, expr_find(expr->operands[dimension], EXPR_VARIABLE))
            list_add_once(indices, name->variable);
    return true;
}

static bool is_signed_integer(const Type *type)
{
    return type->kind == TYPE_INTEGER && type->is_signed;
}

// The variable that a value is, perhaps widened; or NULL.
static Variable *variable_in(const Expr *value)
{
    if (value->kind == EXPR_CAST && is_signed_integer(value->type) &&
        value->type->size >= value->operands[0]->type->size)
        value = value->operands[0];
    return value->kind == EXPR_VARIABLE && is_signed_integer(value->type) ? value->variable : NULL;
}

// The model sees for itself what a test says of a variable that keeps its value.
static bool is_changing(const Clamping *clamping, const Variable *variable)
{
    return variable && list_has(clamping->changing, variable);
}

static List *with_facts(const Clamping *clamping, Expr *condition)
{
    List *facts = list_copy(clamping->facts);
    FOR_EACH (Expr, test, expr_conjuncts(condition))
        if (test->kind == EXPR_BINARY && test->op >= OP_LESS && test->op <= OP_GREATER_EQUAL &&
            is_changing(clamping, variable_in(test->operands[0])) &&
            draft_is_invariant(clamping->draft, test->operands[1]))
            list_add(facts, test);
    return facts;
}

static List *facts_after(const List *facts, Stmt *stmt)
{
    const List *changed = list_count(facts) ? stmt_variables_set(stmt) : NULL;
    List *kept = list_new();
    FOR_EACH (Expr, fact, facts)
        if (!expr_mentions_any(fact, changed))
            list_add(kept, fact);
    return kept;
}

// Whether it starts at constants that are not negative, and only ever grows.
static bool counts_up(const Draft *draft, Variable *variable)
{
    bool grows = false;
    FOR_EACH (const Stmt, stmt, stmt_find(draft->body, STMT_UPDATE)) {
        const Update *update = &stmt->update;
        if (stmt_variable_set(stmt) != variable)
            continue;
        if (update->op != OP_ADD || update->value->kind != EXPR_INTEGER ||
            update->value->integer < 0)
            return false;
        grows = true;
    }
    FOR_EACH (const Stmt, stmt, grows ? stmt_find(draft->body, STMT_ASSIGN) : NULL)
        if (stmt_variable_set(stmt) == variable &&
            (stmt->assign.value->kind != EXPR_INTEGER || stmt->assign.value->integer < 0))
            return false;
    return grows && variable->type->size >= type_int->size && !draft->options->integers_wrap;
}

// A bound on one side alone would be of no use.
static Expr *clamp_variable(Expr *expr, void *context)
{
    const Clamping *clamping = context;
    Expr *lowest = NULL, *highest = NULL;
    FOR_EACH (const Expr, fact, expr->kind == EXPR_VARIABLE ? clamping->facts : NULL) {
        Expr *limit = fact->operands[1];
        if (!expr_equal(fact->operands[0], expr))
            continue;
        if (fact->op == OP_LESS || fact->op == OP_LESS_EQUAL)
            highest = expr_offset(limit, fact->op == OP_LESS ? -1 : 0);
        else
            lowest = expr_offset(limit, fact->op == OP_GREATER);
    }
    if (highest && !lowest && counts_up(clamping->draft, expr->variable))
        lowest = expr_integer(expr->type, 0);
    if (!lowest || !highest)
        return expr;
    return expr_minimum(expr_maximum(expr, lowest), highest);
}

static Expr *clamp_subscripts(Expr *expr, void *clamping)
{
    return expr->kind == EXPR_LOAD ? expr_rewrite(expr, clamp_variable, clamping)
                                   : expr_map(expr, clamp_subscripts, clamping);
}

// What one variable ends as, if the statement only chooses a value for it; else NULL.
static Expr *chosen_value(const Stmt *stmt, Variable *variable)
{
    const Stmt *only = stmt_only_child(stmt);
    if (!only)
        return stmt_is_empty(stmt) ? expr_variable(variable) : NULL;
    if (only->kind == STMT_ASSIGN)
        return stmt_variable_set(only) == variable ? only->assign.value : NULL;
    Expr *then = only->kind == STMT_IF ? chosen_value(only->branch.then, variable) : NULL;
    Expr *otherwise = then ? chosen_value(only->branch.otherwise, variable) : NULL;
    return otherwise ? expr_select(only->branch.condition, then, otherwise) : NULL;
}

// `fresh` are the variables that the block has assigned so far.
static Stmt *as_choice(const Clamping *clamping, Stmt *stmt, const List *fresh)
{
    const List *set = stmt->kind == STMT_IF ? stmt_variables_set(stmt) : NULL;
    Variable *variable = list_count(set) == 1 ? list_at(set, 0) : NULL;
    Expr *value = list_has(fresh, variable) && list_has(clamping->indices, variable) &&
                          expr_mentions(stmt->branch.condition, variable)
                      ? chosen_value(stmt, variable)
                      : NULL;
    return value ? stmt_set(variable, value) : stmt;
}

static Stmt *clamp_in(Stmt *stmt, void *context);

static Stmt *clamp_in_block(Clamping clamping, const Stmt *source)
{
    Stmt *block = stmt_block(NULL);
    List *fresh = list_new();
    FOR_EACH (Stmt, child, source->children) {
        stmt_append(block, clamp_in(as_choice(&clamping, child, fresh), &clamping));
        if (child->kind == STMT_ASSIGN && stmt_variable_set(child))
            list_add(fresh, stmt_variable_set(child));
        clamping.facts = facts_after(clamping.facts, child);
    }
    return block;
}

static Stmt *clamp_in(Stmt *stmt, void *context)
{
    Clamping clamping = *(const Clamping *)context;
    if (stmt->kind == STMT_BLOCK)
        return clamp_in_block(clamping, stmt);
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE)
        clamping.facts = facts_after(clamping.facts, stmt);
    bool is_copy = stmt->kind == STMT_ASSIGN && variable_in(stmt->assign.value) &&
                   list_has(clamping.indices, stmt_variable_set(stmt));
    if (is_copy)
        return stmt_assign(stmt->assign.target,
                           expr_rewrite(stmt->assign.value, clamp_variable, &clamping));
    Stmt *clamped = stmt_map_exprs(stmt, clamp_subscripts, &clamping);
    if (stmt->kind != STMT_IF)
        return stmt_map_parts(clamped, clamp_in, &clamping);
    Clamping then = clamping, otherwise = clamping;
    then.facts = with_facts(&clamping, stmt->branch.condition);
    otherwise.facts = with_facts(&clamping, expr_not(stmt->branch.condition));
    clamped->branch.then = clamp_in(stmt->branch.then, &then);
    if (stmt->branch.otherwise)
        clamped->branch.otherwise = clamp_in(stmt->branch.otherwise, &otherwise);
    return clamped;
}

void clamp_indices(Draft *draft)
{
    Clamping clamping = {draft, list_new(), list_new(), list_new()};
    List *loops = stmt_find(draft->body, STMT_FOR);
    list_add_all(loops, stmt_find(draft->body, STMT_WHILE));
    FOR_EACH (Stmt, loop, loops)
        FOR_EACH (Variable, variable, stmt_variables_set(loop))
            if (is_signed_integer(variable->type) &&
                stmt_first_effect(loop, variable) == EFFECT_READS)
                list_add_once(clamping.changing, variable);
    stmt_visit_exprs(draft->body, note_index, clamping.indices);
    draft->body = stmt_flattened(clamp_in(stmt_flattened(draft->body), &clamping));
}
