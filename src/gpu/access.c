// Needs code; gives its accesses to global memory and their strides.
#include "gpu/access.h"

#include "ir/routine.h"

// Neighbours this many bytes apart or more share no sector.
enum {
    STRIDED_BYTES = 32,
    SLOPE_LIMIT = 1 << 16,
};

bool is_global(const Array *array)
{
    return array->storage != STORAGE_PRIVATE && array->storage != STORAGE_SHARED;
}

static void add_access(List *accesses, Expr *load, bool is_write)
{
    if (load->kind == EXPR_LOAD && is_global(load->array))
        list_add(accesses, arena_copy(&(Access){load, is_write}, sizeof(Access)));
}

static void add_reads(List *accesses, Expr *expr)
{
    FOR_EACH (Expr, load, expr_find(expr, EXPR_LOAD))
        add_access(accesses, load, false);
}

// The expressions whose values a statement itself needs.
static List *values_needed(const Stmt *stmt)
{
    if (stmt->kind != STMT_ASSIGN)
        return stmt_own_exprs(stmt);
    List *values = list_of(stmt->assign.value);
    for (int index = 0; index < stmt->assign.target->count; index++)
        list_add(values, stmt->assign.target->operands[index]);
    return values;
}

static bool add_own_accesses(Stmt *stmt, void *accesses)
{
    FOR_EACH (Expr, value, values_needed(stmt))
        add_reads(accesses, value);
    if (stmt_target(stmt))
        add_access(accesses, stmt_target(stmt), true);
    return true;
}

List *own_accesses_of(Stmt *stmt)
{
    List *accesses = list_new();
    add_own_accesses(stmt, accesses);
    return accesses;
}

List *accesses_of(Stmt *stmt)
{
    List *accesses = list_new();
    stmt_visit(stmt, add_own_accesses, accesses);
    return accesses;
}

static bool surely_evaluates(Expr *expr, Expr *load)
{
    if (expr_equal(expr, load))
        return true;
    Expr **operands = expr->operands;
    if (expr->kind == EXPR_SELECT)
        return surely_evaluates(operands[0], load) ||
               (surely_evaluates(operands[1], load) && surely_evaluates(operands[2], load));
    bool stops_early = expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR);
    for (int index = 0; index < (stops_early ? 1 : expr->count); index++)
        if (surely_evaluates(operands[index], load))
            return true;
    return false;
}

static bool surely_touches(Stmt *stmt, Expr *load, bool is_write)
{
    if (!stmt)
        return false;
    if (is_write && stmt_target(stmt) && expr_equal(stmt_target(stmt), load))
        return true;
    if (!is_write)
        FOR_EACH (Expr, value, values_needed(stmt))
            if (surely_evaluates(value, load))
                return true;
    if (stmt->kind == STMT_IF)
        return surely_touches(stmt->branch.then, load, is_write) &&
               surely_touches(stmt->branch.otherwise, load, is_write);
    if (stmt->kind == STMT_BLOCK)
        FOR_EACH (Stmt, child, stmt->children)
            if (surely_touches(child, load, is_write))
                return true;
    return false;
}

bool surely_reads(Stmt *stmt, Expr *load)
{
    return surely_touches(stmt, load, false);
}

bool surely_writes(Stmt *stmt, Expr *load)
{
    return surely_touches(stmt, load, true);
}

// The stride that every window of the array has, or 0.
static int64_t fixed_stride(const Array *array, int dimension)
{
    if (dimension < array->table_depth || !array_stride_is_fixed(array, dimension))
        return 0;
    return array->strides[dimension]->integer;
}

int access_slope(Expr *load, const Variable *counter)
{
    int64_t total = 0;
    bool is_far = false;
    for (int dimension = 0; dimension < load->count; dimension++) {
        if (!expr_mentions(load->operands[dimension], counter))
            continue;
        Expr *slope = expr_slope(load->operands[dimension], counter);
        if (!slope)
            return SLOPE_IRREGULAR;
        int64_t stride = fixed_stride(load->array, dimension);
        if (slope->kind != EXPR_INTEGER || stride == 0 || ABS(slope->integer) > SLOPE_LIMIT)
            is_far = true;
        else
            total += slope->integer * stride;
    }
    return is_far || ABS(total) > SLOPE_LIMIT ? SLOPE_FAR : (int)total;
}

bool is_strided(Expr *load, const Variable *counter)
{
    int slope = access_slope(load, counter);
    if (slope != SLOPE_IRREGULAR)
        return slope == SLOPE_FAR || ABS(slope) * load->type->size >= STRIDED_BYTES;
    for (int dimension = 0; dimension < load->count - 1; dimension++)
        if (expr_mentions(load->operands[dimension], counter) &&
            fixed_stride(load->array, dimension) == 0)
            return true;
    return false;
}

bool access_distance(Expr *load, Expr *base, int64_t *distance)
{
    if (load->array != base->array)
        return false;
    *distance = 0;
    for (int dimension = 0; dimension < load->count; dimension++) {
        int64_t difference, stride = fixed_stride(load->array, dimension);
        if (!expr_constant_difference(load->operands[dimension], base->operands[dimension],
                                      &difference) ||
            (difference != 0 && stride == 0) || ABS(difference) > SLOPE_LIMIT)
            return false;
        *distance += difference * stride;
    }
    return true;
}

bool allows_vectors(const Array *array)
{
    TypeKind kind = array->element->kind;
    return array->rank > 0 && fixed_stride(array, array->rank - 1) == 1 &&
           (kind == TYPE_INTEGER || kind == TYPE_FLOAT);
}

bool is_delicate(const Expr *expr)
{
    if (expr->kind != EXPR_BINARY)
        return expr->kind == EXPR_LOAD || expr->kind == EXPR_SELECT;
    bool divides = expr->op == OP_DIVIDE || expr->op == OP_REMAINDER || expr->op == OP_FLOOR_DIVIDE;
    return expr->op == OP_AND || expr->op == OP_OR || (divides && type_is_integral(expr->type));
}

bool order_matters(const List *accesses)
{
    const Array *written = NULL;
    FOR_EACH (const Access, access, accesses) {
        const Array *array = access->load->array;
        if (array->may_coincide && written && array != written)
            return true;
        if (array->may_coincide && access->is_write)
            written = array;
    }
    return false;
}

bool is_strided_along(Stmt *stmt, const Variable *counter)
{
    FOR_EACH (const Access, access, accesses_of(stmt))
        if (is_strided(access->load, counter))
            return true;
    return false;
}

const char *dimension_name(const Array *array, int dimension)
{
    static const char *const NAMES[] = {"column", "row", "plane"};
    return NAMES[MIN(array->rank - 1 - dimension, 2)];
}
