// Estimates of work, as expressions that the host evaluates for each call.
//
// A loop counts as its trip count times its body at the middle iteration. That is exact for
// rectangles and triangles, and near enough for pyramids.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    UNKNOWN_TRIPS = 12,
    DIVISION_WEIGHT = 6,
    FUNCTION_WEIGHT = 20,
    LARGEST_VALUE = 60
};

typedef enum {
    MEASURE_ITERATIONS,
    MEASURE_OPERATIONS,
    MEASURE_SERIAL_OPERATIONS,
    MEASURE_TILED_OPERATIONS,
    MEASURE_BYTES,
    MEASURE_LAUNCHES,
} Measure;

typedef struct {
    Measure measure;
    GHashTable *typical; // A counter or scalar to the value that stands for it
    List *unknown;       // Scalars that the host cannot work out
    bool is_in_kernel;
    bool is_static; // It must come out as a constant
    bool is_on_cpu;
} Estimate;

static Expr *real(double value)
{
    return expr_real(type_double, value);
}

static bool is_real(const Expr *expr, double value)
{
    return expr->kind == EXPR_REAL && expr->real == value;
}

static Expr *plus(Expr *left, Expr *right)
{
    if (left->kind == EXPR_REAL && right->kind == EXPR_REAL)
        return real(left->real + right->real);
    if (is_real(left, 0) || is_real(right, 0))
        return is_real(left, 0) ? right : left;
    return expr_add(left, right);
}

static Expr *times(Expr *left, Expr *right)
{
    if (left->kind == EXPR_REAL && right->kind == EXPR_REAL)
        return real(left->real * right->real);
    if (is_real(left, 1) || is_real(right, 0))
        return right;
    return is_real(right, 1) ? left : expr_multiply(left, right);
}

// The expression as the host can evaluate it before the region starts, or NULL.
static Expr *typical_value(const Estimate *estimate, Expr *expr)
{
    if (!expr || !host_can_evaluate(expr) || expr_mentions_any(expr, estimate->unknown))
        return NULL;
    expr = expr_substitute(expr, estimate->typical);
    return expr_size_exceeds(expr, LARGEST_VALUE) ? NULL : expr_without_traps(expr_simplify(expr));
}

static Expr *enter_loop(Estimate *estimate, const Loop *loop)
{
    int64_t trips;
    if (estimate->is_static)
        return real(expr_constant_difference(loop->upper, loop->lower, &trips) ? (double)trips
                                                                               : UNKNOWN_TRIPS);
    Expr *lower = typical_value(estimate, loop->lower),
         *upper = typical_value(estimate, loop->upper);
    if (!lower || !upper) {
        list_add_once(estimate->unknown, loop->counter);
        return real(UNKNOWN_TRIPS);
    }
    Expr *middle =
        expr_binary(OP_SHIFT_RIGHT, expr_simplify(expr_add(lower, upper)), expr_index(1));
    g_hash_table_insert(estimate->typical, loop->counter, middle);
    return expr_cast(type_double,
                     expr_maximum(expr_simplify(expr_subtract(upper, lower)), expr_index(0)));
}

static bool count_operation(Expr *expr, void *context)
{
    int *count = context;
    bool divides = expr->kind == EXPR_BINARY && (expr->op == OP_DIVIDE || expr->op == OP_REMAINDER);
    if (expr->kind == EXPR_MATH) {
        bool is_cheap = (expr->name[0] == 'f' && !g_str_equal(expr->name, "fmod")) ||
                        g_str_has_prefix(expr->name, "bits_");
        *count += is_cheap                          ? 1
                  : g_str_equal(expr->name, "sqrt") ? DIVISION_WEIGHT
                                                    : FUNCTION_WEIGHT;
    } else if (expr->kind == EXPR_BINARY || expr->kind == EXPR_SELECT) {
        *count += divides ? DIVISION_WEIGHT : 1;
    }
    return expr->kind != EXPR_LOAD;
}

static Expr *measure_stmt(Estimate *estimate, Stmt *stmt);

static Expr *measure_own_work(const Estimate *estimate, const Stmt *stmt)
{
    if (estimate->measure == MEASURE_ITERATIONS || !estimate->is_in_kernel)
        return real(0);
    int count = stmt->kind == STMT_UPDATE;
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        expr_visit(expr, count_operation, &count);
    return real(stmt_target(stmt) ? MAX(count, 1) : count);
}

// Each array counts once, as the widest of its accesses.
static Expr *measure_bytes(Estimate *estimate, Stmt *work, Uses uses)
{
    const List *loops = stmt_find(work, STMT_FOR);
    List *trips = list_new();
    FOR_EACH (const Stmt, declaration, stmt_find(work, STMT_DECLARE))
        list_add_once(estimate->unknown, declaration->declare.variable);
    FOR_EACH (const Stmt, loop, loops)
        list_add(trips, enter_loop(estimate, &loop->loop));
    List *arrays = list_copy(uses.arrays_read);
    list_add_all(arrays, uses.arrays_written);
    Expr *bytes = real(0);
    const List *loads = stmt_find_exprs(work, EXPR_LOAD);
    FOR_EACH (const Array, array, arrays) {
        Expr *widest = real(0);
        int most_loops = -1;
        FOR_EACH (Expr, load, loads) {
            if (load->array != array)
                continue;
            Expr *size = real((double)array->element->size);
            int count = 0;
            for (int index = 0; index < list_count(loops) && count < array->rank; index++)
                if (expr_mentions(load, band_loop(loops, index)->counter)) {
                    size = times(list_at(trips, index), size);
                    count++;
                }
            widest = count > most_loops ? size : widest;
            most_loops = MAX(most_loops, count);
        }
        bytes = plus(bytes, widest);
    }
    return bytes;
}

// CPU threads each need a copy of a scattered array, which takes bounds.
static bool runs_in_one_thread(const Estimate *estimate, const Kernel *kernel)
{
    FOR_EACH (const Array, array, estimate->is_on_cpu ? kernel->scattered : NULL) {
        const Footprint *footprint = kernel_footprint(kernel, array);
        if (footprint && footprint->is_unbounded)
            return true;
    }
    return kernel->shape == SHAPE_SERIAL;
}

static Expr *measure_launch(const Estimate *outer, const Kernel *kernel)
{
    Estimate estimate = *outer;
    estimate.is_in_kernel = true;
    // Each step of a loop that became one kernel waits for its threads, at about half a launch's
    // cost.
    bool runs_steps = g_strcmp0(kernel->optimisation, "one-kernel") == 0;
    if (estimate.measure == MEASURE_LAUNCHES && runs_steps) {
        const Stmt *steps = list_at(stmt_find(kernel->body, STMT_FOR), 0);
        return times(enter_loop(&estimate, &steps->loop), real(0.5));
    }
    if (estimate.measure == MEASURE_LAUNCHES)
        return real(1);
    Stmt *work = kernel->stands_for ? kernel->stands_for : kernel_as_loops(kernel);
    if (estimate.measure == MEASURE_BYTES)
        return measure_bytes(&estimate, work, stmt_uses(kernel_as_loops(kernel)));
    if ((estimate.measure == MEASURE_SERIAL_OPERATIONS &&
         (!runs_in_one_thread(&estimate, kernel) || runs_steps)) ||
        (estimate.measure == MEASURE_TILED_OPERATIONS && kernel->shape != SHAPE_CONTRACT))
        return real(0);
    return measure_stmt(&estimate, work);
}

static Expr *measure_reordered(Estimate *estimate, const Loop *loop)
{
    // What is typical of a new order: the share of a blocked nest's work that is in contractions,
    // and how many operations a tile does for each byte that it moves.
    const double tiled_share = 0.9, operations_per_byte = 8;
    const List *launches = stmt_find(loop->body, STMT_LAUNCH);
    // Each step within a block of threads waits at many barriers, for about two launches' time.
    int count = 0;
    FOR_EACH (const Stmt, launch, launches)
        count += 1 + 2 * launch->kernel->block_steps;
    if (estimate->measure == MEASURE_LAUNCHES)
        return times(enter_loop(estimate, loop), real(count));
    bool contracts = false, is_tiled = false;
    FOR_EACH (const Stmt, launch, launches) {
        contracts |= launch->kernel->shape == SHAPE_CONTRACT;
        is_tiled |= launch->kernel->shape == SHAPE_GENERAL;
    }
    double share = 1;
    if (estimate->measure == MEASURE_BYTES)
        share = contracts || is_tiled ? 1 / operations_per_byte : 2;
    else if (estimate->measure != MEASURE_OPERATIONS)
        share = estimate->measure == MEASURE_TILED_OPERATIONS && contracts ? tiled_share : 0;
    Estimate inside = {
        MEASURE_OPERATIONS, estimate->typical, estimate->unknown, true, false, false};
    return times(measure_stmt(&inside, loop->stands_for), real(share));
}

static Expr *measure_loop(Estimate *estimate, Expr *trips, Stmt *body)
{
    Expr *inside = measure_stmt(estimate, body);
    return times(trips,
                 estimate->measure == MEASURE_ITERATIONS && is_real(inside, 0) ? real(1) : inside);
}

static Expr *measure_stmt(Estimate *estimate, Stmt *stmt)
{
    if (stmt->kind == STMT_LAUNCH)
        return measure_launch(estimate, stmt->kernel);
    if (stmt->kind == STMT_FOR && stmt->loop.stands_for)
        return measure_reordered(estimate, &stmt->loop);
    if (stmt->kind == STMT_FOR)
        return measure_loop(estimate, enter_loop(estimate, &stmt->loop), stmt->loop.body);
    if (stmt->kind == STMT_WHILE)
        return measure_loop(estimate, real(UNKNOWN_TRIPS), stmt->repeat.body);
    bool is_hosts_choice = stmt->kind == STMT_IF && stmt->branch.otherwise &&
                           list_count(stmt_find(stmt->branch.then, STMT_LAUNCH)) > 0;
    Expr *choice = is_hosts_choice ? typical_value(estimate, stmt->branch.condition) : NULL;
    if (choice)
        return expr_select(choice, measure_stmt(estimate, stmt->branch.then),
                           measure_stmt(estimate, stmt->branch.otherwise));
    if (stmt->kind == STMT_DECLARE) {
        Expr *value = typical_value(estimate, stmt->declare.value);
        if (value && type_is_integral(value->type))
            g_hash_table_insert(estimate->typical, stmt->declare.variable, value);
        else
            list_add_once(estimate->unknown, stmt->declare.variable);
    }
    Expr *total = measure_own_work(estimate, stmt);
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        total = plus(total, measure_stmt(estimate, part));
    return total;
}

static Expr *measure_tree(Stmt *tree, Measure measure, bool is_on_cpu)
{
    Estimate estimate = {measure, table_new(), list_new(), false, false, is_on_cpu};
    return measure_stmt(&estimate, tree);
}

Cost estimate_cost(Stmt *host, bool is_on_cpu)
{
    return (Cost){.operations = measure_tree(host, MEASURE_OPERATIONS, is_on_cpu),
                  .serial_operations = measure_tree(host, MEASURE_SERIAL_OPERATIONS, is_on_cpu),
                  .tiled_operations = measure_tree(host, MEASURE_TILED_OPERATIONS, is_on_cpu),
                  .bytes = measure_tree(host, MEASURE_BYTES, is_on_cpu),
                  .launches = measure_tree(host, MEASURE_LAUNCHES, is_on_cpu)};
}

Expr *estimate_iterations(Stmt *tree)
{
    return measure_tree(tree, MEASURE_ITERATIONS, false);
}

Expr *estimate_steps(Stmt *tree)
{
    Estimate estimate = {MEASURE_OPERATIONS, table_new(), list_new(), true, false, false};
    return plus(estimate_iterations(tree), measure_stmt(&estimate, tree));
}

double estimate_point_operations(Stmt *tree)
{
    Estimate estimate = {MEASURE_OPERATIONS, table_new(), list_new(), true, true, false};
    return measure_stmt(&estimate, tree)->real;
}
