// Needs a run of statements; gives those that must run in place even when the region is taken.
//
// Braces around the original text would end the scope of what it declares. So the text is cut into
// pieces around such a declaration, if that can run after the whole region just as well:
//
//     nest;                             if (!region()) { nest; }
//     float *t = malloc(n);      ->     float *t = malloc(n);
//     nests that use t;                 if (!it was taken) { nests that use t; }
//     free(t);                          free(t);
//
// The region itself takes such memory for a temporary.
#include "normal/kept.h"

#include <string.h>

static bool is_steady(const Facts *facts, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return type_is_scalar(expr->type) && facts_is_unchanged(facts, expr->variable);
    for (int index = 0; index < expr->count; index++)
        if (!is_steady(facts, expr->operands[index]))
            return false;
    return expr_is_constant(expr) || expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY ||
           expr->kind == EXPR_CAST || expr->kind == EXPR_SELECT;
}

Variable *stmt_managed_pointer(const Facts *facts, const Stmt *stmt)
{
    Expr *pointer = NULL, *call = stmt->kind == STMT_EVALUATE ? stmt->expr : NULL;
    if (stmt->kind == STMT_DECLARE && stmt->declare.value) {
        pointer = expr_variable(stmt->declare.variable);
        call = expr_without_casts(stmt->declare.value);
    } else if (call && call->kind == EXPR_ASSIGN && call->assign.op == OP_NONE) {
        pointer = call->operands[0];
        call = expr_without_casts(call->operands[1]);
    }
    if (!call || !call_is_among(call, pointer ? "malloc calloc aligned_alloc" : "free"))
        return NULL;
    for (int index = 0; pointer && index < call->count; index++)
        if (!is_steady(facts, call->operands[index]))
            return NULL;
    pointer = pointer ? pointer : expr_without_casts(call->operands[0]);
    return pointer->kind == EXPR_VARIABLE && pointer->type->kind == TYPE_POINTER &&
                   variable_is_automatic(pointer->variable)
               ? pointer->variable
               : NULL;
}

static bool can_be_kept(const Setting *setting, const Facts *facts, const List *statements,
                        const Stmt *stmt)
{
    if (setting->function->instance_test || stmt->source->whole_begin < 0)
        return false;
    const Variable *pointer = stmt_managed_pointer(facts, stmt);
    if (pointer)
        return facts_lifetime(facts, pointer, facts_stretch(facts, statements)).is_dead_after;
    return stmt->kind == STMT_DECLARE && stmt->declare.value &&
           type_is_scalar(stmt->declare.variable->type) &&
           facts_is_unchanged(facts, stmt->declare.variable) &&
           is_steady(facts, stmt->declare.value);
}

// The declarators of one declaration go together.
static bool keep(const Setting *setting, const Facts *facts, const List *statements,
                 const Stmt *wanted, List *kept)
{
    FOR_EACH (const Stmt, stmt, statements) {
        if (stmt->source != wanted->source)
            continue;
        if (!can_be_kept(setting, facts, statements, stmt))
            return false;
        list_add_once(kept, stmt);
    }
    return true;
}

static bool has_word(const char *text, size_t length, const char *word)
{
    size_t size = strlen(word);
    const char *end = text + length;
    for (const char *at = text; (at = g_strstr_len(at, end - at, word)) != NULL; at += size)
        if (!g_ascii_isalnum(at[-1]) && at[-1] != '_' && !g_ascii_isalnum(at[size]) &&
            at[size] != '_')
            return true;
    return false;
}

// A name can be used without a trace in the tree, as by sizeof, so the text is searched too.
static bool outlasts(const Setting *setting, const Facts *facts, const Stmt *declaration,
                     const Stmt *last, int scope_end)
{
    const Variable *variable = declaration->declare.variable;
    Stretch stretch = {facts_stretch(facts, list_of(declaration)).before,
                       facts_stretch(facts, list_of(last)).after};
    int end = last->source->whole_end;
    return end < 0 || facts_usage(facts, variable)->last_mention > stretch.after->number ||
           !facts_is_contained(facts, variable, stretch) ||
           has_word(setting->unit->text + end, (size_t)MAX(scope_end - end, 0), variable->name);
}

int find_kept(const Setting *setting, const List *statements, int scope_end, List *kept)
{
    const Facts *facts = facts_of(setting->known_facts, setting->function);
    const Stmt *piece_end = NULL;
    for (int index = list_count(statements) - 1; index >= 0; index--) {
        const Stmt *stmt = list_at(statements, index);
        piece_end = piece_end ? piece_end : stmt;
        if (!stmt_managed_pointer(facts, stmt) && !list_has(kept, stmt) &&
            (stmt->kind != STMT_DECLARE || !outlasts(setting, facts, stmt, piece_end, scope_end)))
            continue;
        if (!keep(setting, facts, statements, stmt, kept))
            return index;
        piece_end = NULL;
    }
    return -1;
}
