// A scalar or private array that lives from one kernel to the next must live in device memory.
#include "plan/planner.h"

bool host_can_evaluate(Expr *expr)
{
    if (expr->kind == EXPR_LOAD)
        return false;
    for (int index = 0; index < expr->count; index++)
        if (!host_can_evaluate(expr->operands[index]))
            return false;
    return true;
}

static Array *temporary_for_private(const Array *private)
{
    Array *array = array_new_temporary(private->name, private->element, private->rank);
    // Its subscripts may be anything, but stay within its extents.
    if (private->rank == 1)
        array->declared_extent = expr_index(private->extents[0]);
    return array;
}

Stmt *declaration_as_store(const Stmt *declaration, Expr *place, GHashTable *replacements)
{
    g_hash_table_insert(replacements, declaration->declare.variable, place);
    if (!declaration->declare.value)
        return NULL;
    Stmt *store = stmt_assign(place, declaration->declare.value);
    store->origin = declaration->origin;
    return store;
}

Stmt *block_with_cells(Stmt *block)
{
    const List *assigned = stmt_assigned(block);
    GHashTable *cells = table_new();
    Stmt *result = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(block)) {
        if (g_hash_table_size(cells) > 0)
            child = stmt_substitute(child, cells);
        if (child->kind == STMT_DECLARE_ARRAY) {
            g_hash_table_insert(cells, child->array, temporary_for_private(child->array));
            continue;
        }
        Variable *variable = child->kind == STMT_DECLARE ? child->declare.variable : NULL;
        Expr *value = variable ? child->declare.value : NULL;
        if (!variable || (value && host_can_evaluate(value) && !list_has(assigned, variable))) {
            stmt_append(result, child);
            continue;
        }
        Expr *cell = expr_load(array_new_temporary(variable->name, variable->type, 0), NULL);
        stmt_append(result, declaration_as_store(child, cell, cells));
    }
    return result;
}
