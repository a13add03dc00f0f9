// Needs code that walks some columns of a matrix; gives the same code over a transposed copy of
// them, and the nests that fill the copy and put it back.
//
//     for (i) a[i][k] *= x;            for (i) copy[k - first][i] *= x;
//     for (j) a[k][j] = 0;             for (j) if (j is copied) copy[j - first][k] = 0;
//                                              else a[k][j] = 0;
#include "plan/transposed.h"

#include "ir/polynomial.h"

typedef struct {
    const Transposed *part;
    Scope scope;
} Place;

static Expr *element_of_copy(const Transposed *part, Expr *const *subscripts)
{
    Expr *column = expr_simplify(expr_subtract(subscripts[1], part->origin));
    return expr_load(part->copy, (Expr *[]){column, subscripts[0]});
}

// Without the tests that the loops around it decide.
static Expr *is_copied(const Place *place, const Expr *load)
{
    const Transposed *part = place->part;
    if (load->kind != EXPR_LOAD || load->array != part->matrix)
        return expr_bool(false);
    Expr *all = expr_bool(true);
    for (int dimension = 0; dimension < 2; dimension++) {
        Expr *subscript = load->operands[dimension];
        Expr *tests[] = {expr_binary(OP_LESS_EQUAL, part->lower[dimension], subscript),
                         expr_less(subscript, part->upper[dimension])};
        for (size_t index = 0; index < G_N_ELEMENTS(tests); index++)
            if (!scope_implies(place->scope, tests[index]))
                all = expr_and(all, tests[index]);
    }
    return scope_implies(place->scope, expr_not(all)) ? expr_bool(false) : all;
}

static Expr *redirect_load(Expr *expr, void *context)
{
    const Place *place = context;
    Expr *test = is_copied(place, expr);
    if (expr_is_integer(test, false))
        return expr;
    return expr_select(test, element_of_copy(place->part, expr->operands), expr);
}

static Expr *redirect_loads(Expr *expr, void *place)
{
    return expr_rewrite(expr, redirect_load, place);
}

static Stmt *with_target(const Stmt *store, Expr *target)
{
    Stmt *copy = stmt_copy(store);
    *(store->kind == STMT_ASSIGN ? &copy->assign.target : &copy->update.target) = target;
    return stmt_block(list_of(copy));
}

static Stmt *redirect_stmt(Stmt *stmt, void *context)
{
    Place place = *(const Place *)context, inside = place;
    if (stmt->kind == STMT_FOR)
        inside.scope = scope_enter_loop(place.scope, &stmt->loop);
    Stmt *result =
        stmt_map_exprs(stmt_map_parts(stmt, redirect_stmt, &inside), redirect_loads, &place);
    Expr *target = stmt_target(result);
    if (!target || target->kind != EXPR_SELECT)
        return result;
    return stmt_if(target->operands[0], with_target(result, target->operands[1]),
                   stmt_clone(with_target(result, target->operands[2])));
}

Stmt *transposed_use(Scope scope, const Transposed *part, Stmt *code)
{
    return redirect_stmt(code, &(Place){part, scope});
}

Stmt *transposed_move(const Transposed *part, const Stmt *model, bool is_back)
{
    Variable *counters[] = {variable_new("row", type_index), variable_new("column", type_index)};
    Expr *subscripts[] = {expr_variable(counters[0]), expr_variable(counters[1])};
    Expr *home = expr_load(part->matrix, subscripts), *copy = element_of_copy(part, subscripts);
    Stmt *nest = is_back ? stmt_assign(home, copy) : stmt_assign(copy, home);
    nest->origin = model->origin;
    for (int dimension = 1; dimension >= 0; dimension--) {
        nest = stmt_for(counters[dimension], part->lower[dimension], part->upper[dimension],
                        stmt_block(list_of(nest)));
        nest->origin = model->origin;
    }
    return nest;
}
