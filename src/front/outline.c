// Needs a GNU statement expression; gives a plain expression, or the call of a new function.
#include "front/reader.h"

#include "ir/walk.h"

typedef struct {
    List *declared;
    List *arguments;
    Function *function;
    GHashTable *parameters; // By the outer variable that each one stands for
} Outline;

static Expr *reach_outer_variable(Expr *expr, void *context)
{
    Outline *outline = context;
    if (expr->kind != EXPR_VARIABLE || expr->variable->declaration->kind == DECLARED_GLOBAL ||
        list_has(outline->declared, expr->variable))
        return expr;
    Variable *parameter = g_hash_table_lookup(outline->parameters, expr->variable);
    if (!parameter) {
        parameter = variable_new(expr->variable->name, expr->type);
        Declaration declaration = {DECLARED_PARAMETER, .location = outline->function->location};
        parameter->declaration = arena_copy(&declaration, sizeof declaration);
        g_hash_table_insert(outline->parameters, expr->variable, parameter);
        list_add(outline->function->parameters, parameter);
        list_add(outline->arguments, expr);
    }
    return expr_variable(parameter);
}

static bool is_among(const Expr *expr, const List *variables)
{
    return expr->kind == EXPR_VARIABLE && list_has(variables, expr->variable);
}

// Whether a block only reads the scalars around it, changes only its own, and runs to its end.
static bool is_self_contained(Stmt *block, const List *declared)
{
    static const StmtKind JUMPS[] = {STMT_RETURN,   STMT_GOTO,   STMT_LABEL,      STMT_BREAK,
                                     STMT_CONTINUE, STMT_OPAQUE, STMT_SOURCE_LOOP};
    for (size_t index = 0; index < G_N_ELEMENTS(JUMPS); index++)
        if (list_count(stmt_find(block, JUMPS[index])))
            return false;
    FOR_EACH (const Expr, assignment, stmt_find_exprs(block, EXPR_ASSIGN))
        if (!is_among(assignment->operands[0], declared))
            return false;
    FOR_EACH (const Expr, address, stmt_find_exprs(block, EXPR_ADDRESS))
        if (address->operands[0]->kind == EXPR_VARIABLE)
            return false;
    FOR_EACH (const Expr, call, stmt_find_exprs(block, EXPR_CALL))
        if (!call->function->is_from_system)
            return false;
    FOR_EACH (const Expr, use, stmt_find_exprs(block, EXPR_VARIABLE))
        if (!type_is_scalar(use->type) && use->variable->declaration->kind != DECLARED_GLOBAL)
            return false;
    return true;
}

// A branch whose arms are expressions, as one void expression; else NULL.
static Expr *as_expression(const Stmt *stmt)
{
    if (!stmt)
        return make_conversion(type_void, expr_index(0));
    if (stmt->kind == STMT_BLOCK && list_count(stmt->children) == 1)
        return as_expression(list_at(stmt->children, 0));
    if (list_count(stmt->source->pragmas) > 0 || stmt->source->doubt)
        return NULL;
    if (stmt_is_empty(stmt) || stmt->kind == STMT_EVALUATE)
        return make_conversion(type_void, stmt_is_empty(stmt) ? expr_index(0) : stmt->expr);
    if (stmt->kind != STMT_IF)
        return NULL;
    Expr *operands[] = {stmt->branch.condition, as_expression(stmt->branch.then),
                        as_expression(stmt->branch.otherwise)};
    return operands[1] && operands[2] ? expr_new(EXPR_SELECT, type_void, 3, operands) : NULL;
}

// ({ int a = x, b = y; a < b ? a : b; }) is read as the call of a function of x and y.
Expr *read_statement_expression(Reader *reader, CXCursor cursor)
{
    Stmt *block = read_inner_block(reader, cursor_children(cursor).at[0]);
    Function *function = ARENA_NEW(Function);
    *function = (Function){.name = "statement_expression",
                           .location = cursor_location(reader, cursor),
                           .result = read_type(reader, clang_getCursorType(cursor)),
                           .parameters = list_new()};
    Expr *plain = function->result == type_void ? as_expression(block) : NULL;
    if (plain)
        return plain;
    Outline outline = {list_new(), list_new(), function, table_new()};
    FOR_EACH (const Stmt, declare, stmt_find(block, STMT_DECLARE))
        list_add(outline.declared, declare->declare.variable);
    Stmt *last = list_count(block->children) ? list_last(block->children) : NULL;
    bool gives_value = function->result != type_void;
    if (!is_self_contained(block, outline.declared) ||
        (gives_value &&
         (!last || last->kind != STMT_EVALUATE || last->expr->type != function->result)))
        return read_opaque(reader, cursor, "a statement expression");
    if (gives_value)
        last->kind = STMT_RETURN;
    function->body = stmt_rewrite_exprs(block, reach_outer_variable, &outline);
    return make_call(function, function->result, outline.arguments);
}
