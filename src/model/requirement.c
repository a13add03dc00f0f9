// Turns each STMT_REQUIRE into a clause of the guard.
//
// A value such as i * n + j is not affine, but it is the position of element [i][j] in an array
// with strides n and 1. So the box of that imagined array gives the value's range.
#include "model/footprint.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/access.h"

// The range is worked out in doubles, which cannot overflow and are exact up to here.
static const int64_t EXACT_LIMIT = INT64_C(1) << 52;

typedef struct {
    List *varying;
    const Stmt *failed;
} Imagining;

static int find_dimension(Array *array, Expr **subscripts, Expr *stride)
{
    for (int dimension = 0; dimension < array->rank; dimension++)
        if (expr_equal(array->strides[dimension], stride))
            return dimension;
    if (array->rank == MAX_RANK)
        return -1;
    array->strides[array->rank] = stride;
    subscripts[array->rank] = expr_index(0);
    return array->rank++;
}

static Stmt *imagine_array(Stmt *stmt, void *context)
{
    Imagining *imagining = context;
    if (stmt->kind != STMT_REQUIRE)
        return stmt;
    Array *array = array_new_local("required", type_index, STORAGE_TEMPORARY, 0, NULL);
    Expr *subscripts[MAX_RANK] = {NULL};
    FOR_EACH (const Term, term, polynomial_from_expr(stmt->require.value)) {
        Expr *stride = expr_index(1), *subscript = expr_index(term->coefficient);
        FOR_EACH (Expr, factor, term->factors) {
            bool varies = expr_mentions_any(factor, imagining->varying) ||
                          list_count(expr_find(factor, EXPR_LOAD)) > 0;
            if (varies || list_count(term->factors) == 1)
                subscript = expr_multiply(subscript, factor);
            else
                stride = expr_multiply(stride, factor);
        }
        int dimension = find_dimension(array, subscripts, stride);
        if (dimension < 0)
            imagining->failed = stmt;
        else
            subscripts[dimension] = expr_add(subscripts[dimension], subscript);
    }
    stmt->require.value = expr_load(array, subscripts);
    return stmt;
}

static Expr *extreme_position(const Array *array, const Box *box, Operator extreme)
{
    Expr *sum = NULL;
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Expr *stride = expr_cast(type_double, expr_without_traps(array->strides[dimension]));
        Expr *first = expr_cast(type_double, box->lower[dimension]);
        Expr *last = expr_cast(type_double, expr_offset(box->upper[dimension], -1));
        Expr *part = extreme == OP_MINIMUM ? first : last;
        if (!expr_is_integer(array->strides[dimension], 1))
            part = expr_binary(extreme, expr_multiply(first, stride), expr_multiply(last, stride));
        sum = sum ? expr_add(sum, part) : part;
    }
    return sum ? sum : expr_real(type_double, 0);
}

static Expr *stays_in_range(const Stmt *requirement, const Box *box)
{
    const Array *array = requirement->require.value->array;
    Expr *lowest = expr_real(type_double, (double)MAX(requirement->require.lowest, -EXACT_LIMIT));
    Expr *highest = expr_real(type_double, (double)MIN(requirement->require.highest, EXACT_LIMIT));
    Expr *first = extreme_position(array, box, OP_MINIMUM);
    Expr *last = extreme_position(array, box, OP_MAXIMUM);
    Expr *is_within = expr_and(expr_binary(OP_GREATER_EQUAL, first, lowest),
                               expr_binary(OP_LESS_EQUAL, last, highest));
    // Near 2^63 the box's own upper end wraps around.
    if (requirement->require.highest > EXACT_LIMIT)
        is_within = expr_and(is_within, expr_binary(OP_LESS_EQUAL, first, highest));
    return expr_or(expr_not(box->is_touched), is_within);
}

static void add_clause_once(List *clauses, Expr *condition, const char *reason)
{
    FOR_EACH (const Clause, clause, clauses)
        if (expr_equal(clause->condition, condition))
            return;
    list_add(clauses, clause_new(condition, reason));
}

static bool note_varying(Stmt *stmt, void *varying)
{
    if (stmt_declared(stmt))
        list_add(varying, stmt_declared(stmt));
    return true;
}

const Stmt *model_add_requirements(Scope scope, Stmt *tree, List *clauses)
{
    if (list_count(stmt_find(tree, STMT_REQUIRE)) == 0)
        return NULL;
    Imagining imagining = {.varying = list_new()};
    stmt_visit(tree, note_varying, imagining.varying);
    tree = stmt_rewrite(tree, imagine_array, &imagining);
    if (imagining.failed)
        return imagining.failed;
    FOR_EACH (const Access, access, model_requirement_accesses(scope, tree)) {
        const Box *box = access_box(scope, access);
        if (!box)
            return access->stmt;
        add_clause_once(clauses, stays_in_range(access->stmt, box), access->stmt->require.reason);
    }
    return NULL;
}
