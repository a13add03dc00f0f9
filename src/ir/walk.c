// Visiting and rebuilding. Only stmt_slots knows where each kind of statement keeps its parts.
#include "ir/walk.h"

enum {
    MAX_SLOTS = 3
};

// Where a statement keeps its expressions and statements. A slot may hold NULL.
typedef struct {
    Expr **exprs[MAX_SLOTS];
    Stmt **parts[MAX_SLOTS];
    List **list;
} Slots;

static Slots stmt_slots(Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_BLOCK:
        return (Slots){.list = &stmt->children};
    case STMT_OPAQUE:
        return (Slots){.list = &stmt->opaque.children};
    case STMT_DECLARE:
        return (Slots){.exprs = {&stmt->declare.value}};
    case STMT_ASSIGN:
        return (Slots){.exprs = {&stmt->assign.value, &stmt->assign.target}};
    case STMT_UPDATE:
        return (Slots){.exprs = {&stmt->update.value, &stmt->update.target},
                       .parts = {&stmt->update.on_win}};
    case STMT_IF:
    case STMT_SWITCH:
        return (Slots){.exprs = {&stmt->branch.condition},
                       .parts = {&stmt->branch.then, &stmt->branch.otherwise}};
    case STMT_FOR:
        return (Slots){.exprs = {&stmt->loop.lower, &stmt->loop.upper, &stmt->loop.step},
                       .parts = {&stmt->loop.body}};
    case STMT_WHILE:
    case STMT_SOURCE_LOOP:
        return (Slots){.exprs = {&stmt->repeat.condition, &stmt->repeat.next},
                       .parts = {&stmt->repeat.start, &stmt->repeat.body}};
    case STMT_EVALUATE:
    case STMT_RETURN:
    case STMT_CASE:
        return (Slots){.exprs = {&stmt->expr}};
    case STMT_REQUIRE:
        return (Slots){.exprs = {&stmt->require.value}};
    case STMT_DECLARE_ARRAY:
    case STMT_BREAK:
    case STMT_LAUNCH:
    case STMT_COMMENT:
    case STMT_CONTINUE:
    case STMT_LABEL:
    case STMT_GOTO:
        break;
    }
    return (Slots){.list = NULL};
}

void expr_visit(Expr *expr, ExprVisitor *visit, void *context)
{
    if (!expr || !visit(expr, context))
        return;
    for (int index = 0; index < expr->count; index++)
        expr_visit(expr->operands[index], visit, context);
}

void stmt_visit(Stmt *stmt, StmtVisitor *visit, void *context)
{
    if (!stmt || !visit(stmt, context))
        return;
    Slots slots = stmt_slots(stmt);
    for (int slot = 0; slot < MAX_SLOTS && slots.parts[slot]; slot++)
        stmt_visit(*slots.parts[slot], visit, context);
    FOR_EACH (Stmt, child, slots.list ? *slots.list : NULL)
        stmt_visit(child, visit, context);
}

typedef struct {
    ExprVisitor *visit;
    void *context;
} ExprVisit;

static bool visit_own_exprs(Stmt *stmt, void *context)
{
    const ExprVisit *visit = context;
    Slots slots = stmt_slots(stmt);
    for (int slot = 0; slot < MAX_SLOTS && slots.exprs[slot]; slot++)
        expr_visit(*slots.exprs[slot], visit->visit, visit->context);
    return true;
}

void stmt_visit_exprs(Stmt *stmt, ExprVisitor *visit, void *context)
{
    stmt_visit(stmt, visit_own_exprs, &(ExprVisit){visit, context});
}

List *stmt_parts(const Stmt *stmt)
{
    List *parts = list_new();
    if (!stmt)
        return parts;
    Slots slots = stmt_slots((Stmt *)stmt);
    for (int slot = 0; slot < MAX_SLOTS && slots.parts[slot]; slot++)
        if (*slots.parts[slot])
            list_add(parts, *slots.parts[slot]);
    list_add_all(parts, slots.list ? *slots.list : NULL);
    return parts;
}

List *stmt_own_exprs(const Stmt *stmt)
{
    List *exprs = list_new();
    if (!stmt)
        return exprs;
    Slots slots = stmt_slots((Stmt *)stmt);
    for (int slot = 0; slot < MAX_SLOTS && slots.exprs[slot]; slot++)
        if (*slots.exprs[slot])
            list_add(exprs, *slots.exprs[slot]);
    return exprs;
}

Expr *expr_map(Expr *expr, ExprRewriter *rewrite, void *context)
{
    if (!expr)
        return NULL;
    Expr **operands = NULL;
    for (int index = 0; index < expr->count; index++) {
        Expr *operand = rewrite(expr->operands[index], context);
        if (operand == expr->operands[index])
            continue;
        if (!operands)
            operands = arena_copy(expr->operands, (size_t)expr->count * sizeof(Expr *));
        operands[index] = operand;
    }
    return operands ? expr_with_operands(expr, operands) : expr;
}

static List *map_list(const List *children, StmtRewriter *rewrite, void *context)
{
    List *mapped = list_new();
    FOR_EACH (Stmt, child, children) {
        Stmt *replacement = rewrite(child, context);
        if (replacement)
            list_add(mapped, replacement);
    }
    return mapped;
}

Stmt *stmt_map_parts(const Stmt *stmt, StmtRewriter *rewrite, void *context)
{
    if (!stmt)
        return NULL;
    Stmt *copy = stmt_copy(stmt);
    Slots slots = stmt_slots(copy);
    for (int slot = 0; slot < MAX_SLOTS && slots.parts[slot]; slot++) {
        if (!*slots.parts[slot])
            continue;
        Stmt *replacement = rewrite(*slots.parts[slot], context);
        *slots.parts[slot] = replacement ? replacement : stmt_block(NULL);
    }
    if (slots.list)
        *slots.list = map_list(*slots.list, rewrite, context);
    return copy;
}

static void map_exprs_in_place(Stmt *stmt, ExprRewriter *rewrite, void *context)
{
    Slots slots = stmt_slots(stmt);
    for (int slot = 0; slot < MAX_SLOTS && slots.exprs[slot]; slot++)
        if (*slots.exprs[slot])
            *slots.exprs[slot] = rewrite(*slots.exprs[slot], context);
}

Stmt *stmt_map_exprs(const Stmt *stmt, ExprRewriter *rewrite, void *context)
{
    if (!stmt)
        return NULL;
    Stmt *copy = stmt_copy(stmt);
    map_exprs_in_place(copy, rewrite, context);
    return copy;
}

typedef struct {
    ExprRewriter *rewrite_expr;
    StmtRewriter *rewrite_stmt;
    void *context;
} Rewrite;

static Expr *rewrite_whole_expr(Expr *expr, void *context)
{
    const Rewrite *rewrite = context;
    if (!expr)
        return NULL;
    Expr *mapped = expr_map(expr, rewrite_whole_expr, context);
    // A node that folds down to a variable or a load is now a part that was rewritten already.
    if (mapped->kind != expr->kind && (mapped->kind == EXPR_VARIABLE || mapped->kind == EXPR_LOAD))
        return mapped;
    return rewrite->rewrite_expr(mapped, rewrite->context);
}

Expr *expr_rewrite(Expr *expr, ExprRewriter *rewrite, void *context)
{
    return rewrite_whole_expr(expr, &(Rewrite){.rewrite_expr = rewrite, .context = context});
}

static Stmt *rewrite_whole_stmt(Stmt *stmt, void *context)
{
    const Rewrite *rewrite = context;
    if (!stmt)
        return NULL;
    Stmt *copy = stmt_map_parts(stmt, rewrite_whole_stmt, context);
    if (!rewrite->rewrite_expr)
        return rewrite->rewrite_stmt ? rewrite->rewrite_stmt(copy, rewrite->context) : copy;
    map_exprs_in_place(copy, rewrite_whole_expr, context);
    return copy;
}

Stmt *stmt_rewrite(Stmt *stmt, StmtRewriter *rewrite, void *context)
{
    return rewrite_whole_stmt(stmt, &(Rewrite){.rewrite_stmt = rewrite, .context = context});
}

Stmt *stmt_rewrite_exprs(Stmt *stmt, ExprRewriter *rewrite, void *context)
{
    return rewrite_whole_stmt(stmt, &(Rewrite){.rewrite_expr = rewrite, .context = context});
}
