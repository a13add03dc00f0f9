// Counts the instructions of a tree, scalar or vector.
#include "cpu/cost.h"

#include "cpu/range.h"
#include "ir/polynomial.h"
#include "ir/walk.h"

#include <string.h>

enum {
    TYPICAL_TRIPS = 128,
    TYPICAL_WHILE_TRIPS = 16,
    TYPICAL_WINDOW = 7,
    LARGEST_BOUNDS = 40,
    FEW_OPERATIONS = 8,
    DIVIDE_COST = 8,
    LIBRARY_CALL_COST = 40,
    TRANSPOSE_COST = 6, // For each vector
};

// Dividers are no wider than 16 bytes.
static double divide_cost(const Type *type)
{
    return DIVIDE_COST * (double)MAX(type->size / 16, 1);
}

static double math_cost(const Expr *expr)
{
    static const char *const INSTRUCTIONS[] = {"fabs", "floor", "ceil",     "trunc", "rint",
                                               "fmin", "fmax",  "copysign", "fma",   NULL};
    if (g_strv_contains(INSTRUCTIONS, expr->name))
        return 2;
    return strcmp(expr->name, "sqrt") == 0 ? divide_cost(expr->type) : LIBRARY_CALL_COST;
}

static double intrinsic_cost(const Expr *expr)
{
    if (strcmp(expr->name, "gather") == 0 || strcmp(expr->name, "look_up") == 0)
        return (double)expr->type->count;
    if (strcmp(expr->name, "transposed") != 0)
        return strcmp(expr->name, "make") == 0 ? expr->count : 1;
    bool is_halo =
        expr->operands[3]->kind == EXPR_INTEGER && expr->operands[4]->kind == EXPR_INTEGER;
    return TRANSPOSE_COST * (is_halo ? 4 : TYPICAL_TRIPS);
}

static double operation_cost(const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_INTEGER:
    case EXPR_REAL:
    case EXPR_VARIABLE:
        return 0;
    case EXPR_MATH:
        return math_cost(expr);
    case EXPR_INTRINSIC:
        return intrinsic_cost(expr);
    case EXPR_BINARY:
        if (expr->op == OP_DIVIDE || expr->op == OP_REMAINDER || expr->op == OP_FLOOR_DIVIDE)
            return expr->operands[1]->kind == EXPR_INTEGER ? 4 : divide_cost(expr->type);
        // Sums of counters become addresses that the processor steps for nothing.
        return expr->type != type_index || expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM;
    case EXPR_CAST:
        return expr->operands[0]->count > 0 || expr->type->kind != TYPE_VECTOR;
    default:
        return 1;
    }
}

static double expr_cost(const Expr *expr)
{
    double cost = operation_cost(expr);
    for (int index = 0; index < expr->count; index++)
        cost += expr_cost(expr->operands[index]);
    return cost;
}

static double own_cost(const Stmt *stmt)
{
    if (stmt->kind == STMT_EVALUATE && stmt->expr->type == type_void)
        return 0; // A prefetch saves more than it costs.
    double cost = stmt->kind == STMT_UPDATE || stmt->kind == STMT_IF;
    if (stmt->kind != STMT_BLOCK)
        FOR_EACH (const Expr, expr, stmt_own_exprs(stmt))
            cost += expr_cost(expr);
    return cost;
}

// Whether a sum runs as far to one side as to the other, from -r to r or from x - r to x + r, less
// what a border may cut off.
static bool is_window(const Loop *loop)
{
    FOR_EACH (Expr, lower, loop->is_independent ? NULL : expr_operands_of(loop->lower, OP_MAXIMUM))
        FOR_EACH (const Term, below, polynomial_from_expr(lower)) {
            bool is_radius = below->coefficient == -1 && list_count(below->factors) == 1;
            FOR_EACH (const Expr, name,
                      is_radius ? expr_find(list_at(below->factors, 0), EXPR_VARIABLE) : NULL)
                if (name->type != type_index && expr_mentions(loop->upper, name->variable))
                    return true;
        }
    return false;
}

double loop_trips(const Loop *loop)
{
    // A loop over blocks counts once, since the loop over a block counts as a whole one.
    if (!expr_is_integer(loop->step, 1))
        return 1;
    Range range = {loop->lower, loop->upper};
    int64_t extent;
    if (range_is_constant(range, &extent))
        return (double)MAX(extent, 1);
    extent = loop->most_trips > 0 ? loop->most_trips : range_most(range);
    if (extent < 0 && is_window(loop))
        return TYPICAL_WINDOW;
    return extent < 0 ? TYPICAL_TRIPS : (double)CLAMP(extent, 1, TYPICAL_TRIPS);
}

double stmt_cost(const Stmt *stmt)
{
    if (!stmt)
        return 0;
    double inner = 0;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        inner += stmt_cost(part);
    if (stmt->kind == STMT_FOR)
        return own_cost(stmt) + loop_trips(&stmt->loop) * (inner + 1);
    if (stmt->kind == STMT_WHILE)
        return TYPICAL_WHILE_TRIPS * (own_cost(stmt) + inner + 1);
    return own_cost(stmt) + inner;
}

typedef struct {
    GHashTable *middles; // A counter to the middle of its range
    List *unknown;       // Variables that have no value before the statement runs
} Estimate;

static Expr *add_work(Expr *left, Expr *right)
{
    if (left->kind == EXPR_REAL && right->kind == EXPR_REAL)
        return expr_real(type_double, left->real + right->real);
    return expr_add(left, right);
}

static Expr *find_work(Estimate *estimate, const Stmt *stmt);

// Whether the host can afford to evaluate the bounds at each launch.
static bool are_simple(const Estimate *estimate, Expr *bounds)
{
    return !expr_size_exceeds(bounds, LARGEST_BOUNDS) &&
           !expr_mentions_any(bounds, estimate->unknown) &&
           list_count(expr_find(bounds, EXPR_LOAD)) == 0 && expr_without_traps(bounds) == bounds;
}

static Expr *loop_work(Estimate *estimate, const Loop *loop)
{
    Range range = {expr_substitute(loop->lower, estimate->middles),
                   expr_substitute(loop->upper, estimate->middles)};
    Expr *ends = expr_add(range.lower, range.upper), *trips;
    int64_t most =
        loop->most_trips > 0 ? loop->most_trips : range_most((Range){loop->lower, loop->upper});
    if (are_simple(estimate, ends)) {
        Expr *middle = expr_binary(OP_FLOOR_DIVIDE, expr_simplify(ends), expr_index(2));
        g_hash_table_insert(estimate->middles, loop->counter, middle);
        trips = expr_cast(type_double, expr_maximum(range_extent(range), expr_index(1)));
    } else {
        list_add(estimate->unknown, loop->counter);
        trips = expr_real(type_double, TYPICAL_WHILE_TRIPS);
    }
    // The middle of a tile's outer loop says little about how full the tile is.
    if (most >= 0 &&
        (trips->kind == EXPR_REAL || list_count(expr_find(ends, EXPR_BINARY)) > FEW_OPERATIONS))
        trips = expr_real(type_double, (double)MAX(most, 1));
    Expr *each = find_work(estimate, loop->body);
    if (trips->kind == EXPR_REAL && each->kind == EXPR_REAL)
        return expr_real(type_double, trips->real * each->real);
    return expr_multiply(trips, each);
}

static Expr *find_work(Estimate *estimate, const Stmt *stmt)
{
    if (stmt->kind == STMT_FOR)
        return loop_work(estimate, &stmt->loop);
    if (stmt->kind == STMT_WHILE)
        return expr_real(type_double, stmt_cost(stmt));
    if (stmt->kind == STMT_DECLARE)
        list_add(estimate->unknown, stmt->declare.variable);
    Expr *fixed = expr_real(type_double, own_cost(stmt)), *varying = NULL;
    FOR_EACH (const Stmt, part, stmt_parts(stmt)) {
        Expr *work = find_work(estimate, part);
        if (work->kind == EXPR_REAL)
            fixed = add_work(fixed, work);
        else
            varying = varying ? add_work(varying, work) : work;
    }
    if (!varying)
        return fixed;
    return fixed->real == 0 ? varying : add_work(varying, fixed);
}

Expr *stmt_work(const Stmt *stmt)
{
    return find_work(&(Estimate){table_new(), list_new()}, stmt);
}

static bool count_node(Expr *expr, void *count)
{
    *(int *)count += expr->type != type_index;
    return true;
}

int stmt_size(Stmt *stmt)
{
    int count = 1;
    stmt_visit_exprs(stmt, count_node, &count);
    return count;
}
