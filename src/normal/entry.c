// Needs a finished body; gives the region its prologue and the captures that it really uses.
// Arithmetic on the entry's values alone moves to the prologue, in a form that cannot trap.
#include "normal/symbolic.h"

// The model reads integer arithmetic for itself, and needs to see how sizes are related.
static bool is_worth_hoisting(const Expr *expr)
{
    if (expr->count == 0)
        return false;
    if (expr->kind == EXPR_CAST && expr->operands[0]->kind == EXPR_VARIABLE)
        return !type_is_integral(expr->operands[0]->type) && !type_is_float(expr->type);
    if (!type_is_integral(expr->type) || !type_is_integral(expr->operands[0]->type))
        return true;
    return expr_is_division(expr) && expr_may_trap(expr);
}

static Expr *hoist(Expr *expr, void *context)
{
    Draft *draft = context;
    if (!is_worth_hoisting(expr) || !draft_is_invariant(draft, expr))
        return expr_map(expr, hoist, draft);
    const List *names = expr_find(expr, EXPR_VARIABLE);
    if (list_count(names) == 0)
        return draft_define(draft, "constant", expr);
    const Variable *first = ((const Expr *)list_at(names, 0))->variable;
    bool is_address = first->type->kind == TYPE_POINTER;
    return draft_define(draft, arena_printf(is_address ? "%s_address" : "from_%s", first->name),
                        expr);
}

// Device compilers know no -fwrapv. propagate has seen to long, which it can tell from type_index.
static Expr *make_wrapping(Expr *expr, void *context)
{
    (void)context;
    return expr->type == type_int ? expr_wrapping(expr) : expr;
}

// while (true) { if (c) break; ... } becomes while (!c) { ... }.
static void move_test_to_head(Stmt *loop)
{
    List *children = stmt_children(loop->repeat.body);
    Expr *ends = list_count(children) > 0 ? stmt_exit_test(list_at(children, 0)) : NULL;
    if (!ends)
        return;
    loop->repeat.condition = expr_not(ends);
    g_ptr_array_remove_index(children, 0);
}

typedef struct {
    Draft *draft;
    const SourceLoop *loop;
} Finishing;

static Stmt *finish(Stmt *stmt, void *context)
{
    Finishing finishing = *(const Finishing *)context;
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE)
        finishing.loop = stmt->origin;
    Stmt *finished =
        stmt_map_parts(stmt_map_exprs(stmt, hoist, finishing.draft), finish, &finishing);
    finished->origin = finishing.loop;
    if (finished->kind == STMT_WHILE)
        move_test_to_head(finished);
    return finished;
}

static void finish_arrays(Draft *draft, GHashTable *used)
{
    List *arrays = list_new();
    FOR_EACH (const Expr, load, stmt_find_exprs(draft->body, EXPR_LOAD))
        list_add_once(arrays, load->array);
    FOR_EACH (Array, array, arrays) {
        for (int dimension = 0; dimension < array->rank && array->strides[dimension]; dimension++) {
            array->strides[dimension] = hoist(array->strides[dimension], draft);
            expr_visit(array->strides[dimension], expr_note_variable, used);
        }
        if (array->base)
            array->base = expr_without_traps(array->base);
        if (array->declared_extent)
            array->declared_extent = hoist(array->declared_extent, draft);
        expr_visit(array->base, expr_note_variable, used);
        expr_visit(array->declared_extent, expr_note_variable, used);
    }
}

static void finish_clauses(Draft *draft, GHashTable *used)
{
    List *clauses = list_new(), *facts = list_new();
    FOR_EACH (const Clause, clause, draft->region->clauses) {
        Expr *condition = expr_without_traps(clause->condition);
        bool is_needed = !expr_is_integer(condition, 1);
        FOR_EACH (const Clause, earlier, clauses)
            is_needed &= !expr_equal(earlier->condition, condition);
        if (is_needed)
            list_add(clauses, clause_new(condition, clause->reason));
        expr_visit(condition, expr_note_variable, used);
    }
    FOR_EACH (Expr, fact, draft->region->facts) {
        list_add(facts, hoist(fact, draft));
        expr_visit(list_last(facts), expr_note_variable, used);
    }
    draft->region->clauses = clauses;
    draft->region->facts = facts;
}

// Each of the entry's values is declared before its first peek, and is zero if none is made.
static void add_peek(const Draft *draft, int index, List *reversed)
{
    const Peek *peek = list_at(draft->peeks, index);
    const Type *type = peek->variable->type;
    Expr *address = pointer_at(type_pointer(type), peek->base, expr_without_traps(peek->offset));
    Expr *value = expr_intrinsic("peek", type, 1, &address), *condition = expr_bool(true);
    FOR_EACH (Expr, conjunct, peek->conditions)
        condition = expr_and(condition, expr_without_traps(conjunct));
    bool is_first = true;
    for (int earlier = 0; earlier < index; earlier++)
        is_first &= ((const Peek *)list_at(draft->peeks, earlier))->variable != peek->variable;
    Expr *zero = type->kind == TYPE_POINTER ? expr_cast(type, expr_index(0)) : expr_number(type, 0);
    if (is_first)
        list_add(reversed, stmt_declare(peek->variable, expr_select(condition, value, zero)));
    else
        list_add(reversed, stmt_if(condition, stmt_set(peek->variable, value), NULL));
}

static Stmt *build_prologue(const Draft *draft, GHashTable *used)
{
    List *reversed = list_new();
    for (int index = list_count(draft->definitions->children) - 1; index >= 0; index--) {
        const Stmt *definition = list_at(draft->definitions->children, index);
        if (!g_hash_table_contains(used, definition->declare.variable))
            continue;
        Expr *value = draft_without_landmarks(draft, definition->declare.value);
        list_add(reversed, stmt_declare(definition->declare.variable, expr_without_traps(value)));
        expr_visit(value, expr_note_variable, used);
    }
    // A later peek's condition can bring in a value whose own peeks come later still; those are
    // only for other uses of it.
    for (int index = list_count(draft->peeks) - 1; index >= 0; index--) {
        if (!g_hash_table_contains(used, ((const Peek *)list_at(draft->peeks, index))->variable))
            continue;
        add_peek(draft, index, reversed);
        stmt_visit_exprs(list_last(reversed), expr_note_variable, used);
    }
    Stmt *prologue = stmt_block(NULL);
    for (int index = list_count(reversed) - 1; index >= 0; index--)
        stmt_append(prologue, list_at(reversed, index));
    return prologue;
}

void build_entry(Draft *draft)
{
    Region *region = draft->region;
    GHashTable *used = table_new();
    region->body = draft->body = finish(draft->body, &(Finishing){draft, NULL});
    finish_arrays(draft, used);
    finish_clauses(draft, used);
    stmt_visit_exprs(region->body, expr_note_variable, used);
    stmt_visit_exprs(region->epilogue, expr_note_variable, used);
    region->prologue = build_prologue(draft, used);
    if (draft->options->integers_wrap) {
        region->prologue = stmt_rewrite_exprs(region->prologue, make_wrapping, NULL);
        region->body = stmt_rewrite_exprs(region->body, make_wrapping, NULL);
        region->epilogue = stmt_rewrite_exprs(region->epilogue, make_wrapping, NULL);
    }
    List *captures = list_new();
    FOR_EACH (Capture, capture, region->captures) {
        if (!capture->is_written)
            capture->is_read = g_hash_table_contains(used, capture->variable);
        if (capture->is_read || capture->is_written)
            list_add(captures, capture);
    }
    region->captures = captures;
}
