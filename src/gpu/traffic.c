// Needs code; gives the bytes that it requests. An element counts once in each loop iteration that
// can change it, since the device's compiler keeps it in a register. A loop's length is taken at
// the middle of the loops around it, which is exact for a triangle.
#include "gpu/traffic.h"

#include "gpu/access.h"

// For a loop whose length data decides.
enum {
    GUESSED_LENGTH = 8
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
        return true;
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

// The bytes of one iteration. Reads that `changing` has no part in go to `hoisted`, if it is given.
static Expr *level_bytes(Nest *nest, Stmt *body, const List *changing, List *hoisted)
{
    Level level = {list_new(), list_new(), list_new()};
    stmt_visit(body, collect_level, &level);
    Expr *bytes = expr_index(0);
    FOR_EACH (Stmt, stmt, level.loops) {
        const Loop *loop = &stmt->loop;
        Expr *length = enter_loop(nest, loop->counter, loop->lower, loop->upper);
        Expr *each = level_bytes(nest, loop->body, declared_variables(stmt), level.read);
        bytes = expr_add(bytes, expr_multiply(length, each));
    }
    FOR_EACH (Expr, load, level.read) {
        if (hoisted && !expr_mentions_any(load, changing))
            add_distinct(hoisted, load);
        else
            bytes = expr_offset(bytes, load->type->size);
    }
    FOR_EACH (const Expr, load, level.written)
        bytes = expr_offset(bytes, load->type->size);
    return bytes;
}

static Expr *enter_axes(Nest *nest, const List *axes, const Axis *tiled, int size)
{
    Expr *points = expr_index(1);
    FOR_EACH (const Axis, axis, axes) {
        Expr *length = enter_loop(nest, axis->counter, axis->lower, axis->upper);
        points = expr_multiply(points, axis == tiled ? expr_divide_up(length, size) : length);
    }
    return points;
}

Expr *traffic_tile_count(const List *axes, const Axis *tiled, int size)
{
    return enter_axes(&(Nest){table_new(), NULL}, axes, tiled, size);
}

Expr *traffic_of_points(const List *axes, Stmt *body)
{
    Nest nest = {table_new(), declared_variables(body)};
    Expr *points = enter_axes(&nest, axes, NULL, 1);
    return expr_multiply(points, level_bytes(&nest, body, NULL, NULL));
}

Expr *traffic_of_kernel(const Kernel *kernel)
{
    return traffic_of_points(kernel->axes, kernel_point(kernel));
}

int traffic_of_expr(Expr *expr)
{
    return (int)traffic_of_points(NULL, stmt_evaluate(expr))->integer;
}
