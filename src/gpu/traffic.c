// Needs code; gives the bytes that it requests. An element counts once in each loop iteration that
// can change it, since the device's compiler keeps it in a register. A loop's length is taken at
// the middle of the loops around it, which is exact for a triangle.
#include "gpu/traffic.h"

#include "gpu/access.h"

enum {
    GUESSED_LENGTH = 8, // Of a loop whose length data decides
    USUAL_UNROLLING = 4,
};

typedef struct {
    GHashTable *middles; // From the counters of the loops around
    List *locals;
} Nest;

static Expr *enter_loop(Nest *nest, Variable *counter, Expr *lower, Expr *upper)
{
    lower = expr_substitute(lower, nest->middles);
    upper = expr_substitute(upper, nest->middles);
    Expr *length = expr_simplify(expr_subtract(upper, lower));
    Expr *middle = divide(expr_simplify(expr_add(lower, upper)), expr_index(2));
    g_hash_table_insert(nest->middles, counter, middle);
    bool is_unknown = has_loads(length) || expr_mentions_any(length, nest->locals);
    return is_unknown ? expr_index(GUESSED_LENGTH) : length;
}

typedef struct {
    List *read, *written; // Distinct elements
    List *loops;
} Level;

// Whether it stores only where it beats what is there, which soon becomes rare.
static bool keeps_record(const Stmt *stmt)
{
    const Expr *test = stmt->kind == STMT_IF ? stmt->branch.condition : NULL;
    if (!test || !stmt_is_empty(stmt->branch.otherwise) ||
        (!expr_is_operation(test, OP_LESS) && !expr_is_operation(test, OP_GREATER)))
        return false;
    FOR_EACH (const Access, access, accesses_of(stmt->branch.then))
        for (int side = 0; access->is_write && side < 2; side++)
            if (expr_equal(test->operands[side], access->load) && has_loads(test->operands[!side]))
                return true;
    return false;
}

// Whether only a flag that an earlier kernel raised lets it run, as when work must be undone.
static bool needs_flag(const Stmt *stmt)
{
    Expr *test = stmt->kind == STMT_IF ? stmt->branch.condition : NULL;
    if (!test || !stmt_is_empty(stmt->branch.otherwise) || !expr_is_operation(test, OP_NOT_EQUAL))
        return false;
    const Expr *flag = test->operands[0];
    return flag->kind == EXPR_LOAD && flag->count == 0 && expr_is_integer(test->operands[1], 0);
}

static bool collect_level(Stmt *stmt, void *context)
{
    Level *level = context;
    if (stmt->kind == STMT_FOR) {
        list_add(level->loops, stmt);
        return false;
    }
    if (list_count(stmt_parts(stmt)) > 0) {
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            FOR_EACH (const Access, access, accesses_of(stmt_evaluate(expr)))
                add_distinct(level->read, access->load);
        return !keeps_record(stmt) && !needs_flag(stmt);
    }
    FOR_EACH (const Access, access, accesses_of(stmt)) {
        bool is_known = false;
        FOR_EACH (const Expr, written, level->written)
            is_known |= expr_equal(written, access->load);
        if (!is_known)
            add_distinct(access->is_write ? level->written : level->read, access->load);
    }
    return true;
}

// Whether the iteration before stored this element.
static bool is_carried(const Level *level, const Expr *load, Variable *counter)
{
    FOR_EACH (Expr, store, counter ? level->written : NULL) {
        Expr *earlier = expr_replace(store, counter, expr_offset(expr_variable(counter), -1));
        int64_t distance;
        if (access_distance((Expr *)load, earlier, &distance) && distance == 0)
            return true;
    }
    return false;
}

// The bytes of one iteration of a loop, or of a body without one. Reads that the loop does not
// change go to `hoisted`. What it carries is loaded once for each round of the unrolled loop.
static Expr *level_bytes(Nest *nest, Stmt *body, Stmt *around, List *hoisted)
{
    Level level = {list_new(), list_new(), list_new()};
    stmt_visit(body, collect_level, &level);
    Expr *bytes = expr_index(0);
    FOR_EACH (Stmt, stmt, level.loops) {
        const Loop *loop = &stmt->loop;
        Expr *length = enter_loop(nest, loop->counter, loop->lower, loop->upper);
        bytes =
            expr_add(bytes, expr_multiply(length, level_bytes(nest, loop->body, stmt, level.read)));
    }
    const List *changing = declared_variables(around);
    FOR_EACH (Expr, load, level.read) {
        if (hoisted && !expr_mentions_any(load, changing))
            add_distinct(hoisted, load);
        else if (is_carried(&level, load, around ? around->loop.counter : NULL))
            bytes = expr_offset(bytes, load->type->size / USUAL_UNROLLING);
        else
            bytes = expr_offset(bytes, load->type->size);
    }
    FOR_EACH (const Expr, load, level.written)
        bytes = expr_offset(bytes, load->type->size);
    return bytes;
}

static Expr *enter_axes(Nest *nest, const List *axes)
{
    Expr *points = expr_index(1);
    FOR_EACH (const Axis, axis, axes)
        points = expr_multiply(points, enter_loop(nest, axis->counter, axis->lower, axis->upper));
    return points;
}

// The mean of a value over an axis: from its ends if it is linear, and else by Simpson's rule.
// It is `scale` times too large.
static Expr *mean_over(Expr *value, const Axis *axis, int64_t *scale)
{
    Expr *last = expr_offset(axis->upper, -1);
    if (!expr_mentions(value, axis->counter))
        return value;
    Expr *ends = expr_add(expr_replace(value, axis->counter, axis->lower),
                          expr_replace(value, axis->counter, last));
    if (expr_slope(value, axis->counter)) {
        *scale *= 2;
        return expr_simplify(ends);
    }
    *scale *= 6;
    Expr *middle = divide(expr_simplify(expr_add(axis->lower, axis->upper)), expr_index(2));
    return expr_simplify(expr_add(ends, expr_scale(expr_replace(value, axis->counter, middle), 4)));
}

Expr *traffic_tile_count(const List *axes, const Axis *tiled, int size)
{
    Expr *count = expr_index(1);
    int64_t scale = 1;
    for (int index = list_count(axes) - 1; index >= 0; index--) {
        const Axis *axis = list_at(axes, index);
        Expr *length = expr_simplify(expr_subtract(axis->upper, axis->lower));
        if (has_loads(length))
            length = expr_index(GUESSED_LENGTH);
        count = expr_multiply(mean_over(count, axis, &scale),
                              axis == tiled ? expr_divide_up(length, size) : length);
    }
    return divide(count, expr_index(scale));
}

// Of two loads that the counters choose between, one is made.
static Expr *one_branch(Expr *expr, void *context)
{
    (void)context;
    bool chooses = expr->kind == EXPR_SELECT && !has_loads(expr->operands[0]) &&
                   has_loads(expr->operands[1]) && has_loads(expr->operands[2]);
    return chooses ? expr->operands[1] : expr;
}

// The same for two stores.
static Stmt *one_store(Stmt *stmt, void *context)
{
    (void)context;
    if (stmt->kind != STMT_IF || has_loads(stmt->branch.condition))
        return stmt;
    const List *arms = stmt_parts(stmt);
    FOR_EACH (const Stmt, arm, arms)
        if (list_count(stmt_children(arm)) != 1 || !stmt_target(list_at(stmt_children(arm), 0)))
            return stmt;
    return list_count(arms) == 2 ? stmt->branch.then : stmt;
}

Expr *traffic_of_points(const List *axes, Stmt *body)
{
    Nest nest = {table_new(), declared_variables(body)};
    Expr *points = enter_axes(&nest, axes);
    body = stmt_rewrite(stmt_rewrite_exprs(body, one_branch, NULL), one_store, NULL);
    return expr_multiply(points, level_bytes(&nest, body, NULL, NULL));
}

typedef struct {
    const List *scattered, *binned;
} Scatter;

// An atomic update is one request, and one of a bin in shared memory is none.
static Stmt *as_requests(Stmt *stmt, void *context)
{
    const Scatter *scatter = context;
    Expr *target = stmt->kind == STMT_UPDATE ? stmt->update.target : NULL;
    if (!target || !list_has(scatter->scattered, place_object(target)))
        return stmt;
    if (!list_has(scatter->binned, target->array))
        return stmt_assign(target, stmt->update.value);
    Stmt *block = stmt_block(list_of(stmt_evaluate(stmt->update.value)));
    for (int dimension = 0; dimension < target->count; dimension++)
        stmt_append(block, stmt_evaluate(target->operands[dimension]));
    return block;
}

Expr *traffic_of_kernel(const Kernel *kernel, const List *binned)
{
    Scatter scatter = {kernel->scattered, binned};
    return traffic_of_points(kernel->axes,
                             stmt_rewrite(kernel_point(kernel), as_requests, &scatter));
}

int traffic_of_expr(Expr *expr)
{
    return (int)traffic_of_points(NULL, stmt_evaluate(expr))->integer;
}

int traffic_of_fixed_loads(Stmt *code, const List *counters)
{
    List *changing = declared_variables(code), *loads = list_new();
    const List *written = stmt_uses(code).arrays_written;
    list_add_all(changing, counters);
    FOR_EACH (const Access, access, accesses_of(code))
        if (!expr_mentions_any(access->load, changing) && !list_has(written, access->load->array))
            add_distinct(loads, access->load);
    int bytes = 0;
    FOR_EACH (const Expr, load, loads)
        bytes += (int)load->type->size;
    return bytes;
}
