// Where loads lie in relation to each other, and which of them are sure to be made.
#include "cpu/access.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

bool loads_share_row(const Expr *load, const Expr *other, int64_t reach, int64_t *distance)
{
    *distance = 0;
    if (other->kind != EXPR_LOAD || other->array != load->array)
        return false;
    for (int dimension = 0; dimension < load->count; dimension++)
        if (!expr_constant_difference(other->operands[dimension], load->operands[dimension],
                                      distance) ||
            ABS(*distance) > (dimension == load->count - 1 ? reach : 0))
            return false;
    return true;
}

bool load_has_plain_address(Expr *load, const List *variables)
{
    FOR_EACH (const Variable, variable, expr_uses(load).variables_read)
        if (!list_has(variables, variable))
            return false;
    return load->array->storage != STORAGE_PRIVATE && load->array->table_depth == 0 &&
           list_count(expr_find(load, EXPR_LOAD)) == 1 && expr_without_traps(load) == load;
}

void note_sure_loads(const List *statements, List *loads)
{
    FOR_EACH (Stmt, child, statements) {
        if (list_count(stmt_find(child, STMT_BREAK)) > 0 && child->kind != STMT_WHILE)
            return;
        if (child->kind != STMT_EVALUATE)
            FOR_EACH (Expr, expr, stmt_own_exprs(child))
                list_add_all(loads, expr_sure_loads(expr));
    }
}
