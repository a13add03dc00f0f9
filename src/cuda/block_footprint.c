// Needs a kernel that runs as written; gives the bytes that a box of its blocks touches, so that
// devices can share the blocks out.
//
// The model reads a sketch of the kernel: loops over the box and the threads, around a body without
// barriers in which shared memory is memory like any other. It is never run.
#include "cuda/written_routine.h"

#include "model/footprint.h"
#include "normal/lower.h"
#include "support/words.h"

enum {
    BUDGET = 2000000 // isl operations
};

typedef struct {
    ThreadCode *code;
    const Kernel *kernel;
    Expr *sink;         // Stands for what other threads hold
    Variable *start[3]; // Stands for blockIdx * step
    Expr *step[3];
    GHashTable *values; // The sketch's own values, in terms of the box and the arguments
} Sketch;

static Stmt *sketch_primitive(Stmt *stmt, void *context)
{
    const Sketch *sketch = context;
    const Expr *primitive = stmt_primitive(stmt);
    if (!primitive)
        return stmt;
    Stmt *block = stmt_block(NULL);
    for (int index = 0; index < primitive->count; index++) {
        Expr *operand = primitive->operands[index];
        if (operand->kind == EXPR_OPAQUE)
            continue;
        Expr *place =
            operand->type->kind == TYPE_POINTER ? place_at(primitive->type, operand) : NULL;
        if (place)
            stmt_append(block,
                        stmt_assign(place, expr_add(place, expr_cast(place->type, sketch->sink))));
        else
            stmt_append(
                block,
                stmt_assign(sketch->sink, expr_add(sketch->sink, expr_cast(type_double, operand))));
    }
    if (stmt->kind == STMT_ASSIGN)
        stmt_append(block,
                    stmt_assign(stmt->assign.target, expr_cast(primitive->type, sketch->sink)));
    return block;
}

static bool is_variable(const Expr *expr, const Variable *variable)
{
    while (expr->kind == EXPR_CAST && expr_is_ring_operation(expr))
        expr = expr->operands[0];
    return expr->kind == EXPR_VARIABLE && expr->variable == variable;
}

// Where a block starts is one variable, so that its sum with a thread's index is one subscript.
static Expr *sketch_expr(Expr *expr, void *context)
{
    Sketch *sketch = context;
    if (expr_is_intrinsic(expr, "volatile"))
        return expr->operands[0];
    for (int turn = 0; turn < 6 && expr_is_operation(expr, OP_MULTIPLY); turn++) {
        int axis = turn / 2;
        Variable *size = sketch->code->block_size[axis];
        Expr *other = expr->operands[turn % 2];
        bool is_constant =
            other->kind == EXPR_INTEGER && other->integer > 0 && other->integer < G_MAXSHORT;
        if (!is_variable(expr->operands[1 - turn % 2], sketch->code->block[axis]) ||
            !(is_constant || is_variable(other, size)))
            continue;
        Expr *step =
            is_constant ? expr_index(other->integer) : expr_cast(type_index, expr_variable(size));
        sketch->step[axis] = sketch->step[axis] ? sketch->step[axis] : step;
        if (expr_equal(step, sketch->step[axis]))
            return expr_cast(expr->type, expr_variable(sketch->start[axis]));
    }
    return expr;
}

static Expr *fixed_value(Sketch *sketch, const char *name, Expr *value)
{
    Variable *variable = draft_capture(sketch->code->draft, name, type_int, name)->variable;
    g_hash_table_insert(sketch->values, variable, expr_cast(type_int, value));
    return expr_variable(variable);
}

static Stmt *sketch_loop(Sketch *sketch, Stmt *body, Variable *index, Expr *first, Expr *end)
{
    if (!stmt_mentions(body, index))
        return body;
    first = first->kind == EXPR_INTEGER ? first : fixed_value(sketch, "first", first);
    return thread_loop(sketch->code, body, index, index->name, first,
                       fixed_value(sketch, "end", end));
}

static void lower_nothing(Draft *draft)
{
    (void)draft;
}

// Gives NULL if it cannot be made. `holds` becomes what it assumes.
static Region *sketch_region(Sketch *sketch, Expr **holds)
{
    ThreadCode *code = sketch->code;
    Variable *sink = variable_new("sink", type_pointer(type_double));
    g_hash_table_add(code->draft->entry_values, sink);
    sketch->sink = place_at(type_double, expr_variable(sink));
    for (int axis = 0; axis < 3; axis++)
        sketch->start[axis] = variable_new("start", type_unsigned);
    Stmt *body = thread_fold_definitions(code, code->draft->body, FOLD_INDICES);
    body = stmt_rewrite_exprs(stmt_rewrite(body, sketch_primitive, sketch), sketch_expr, sketch);
    FOR_EACH (const Expr, use, stmt_find_exprs(body, EXPR_INTRINSIC))
        if (!word_is_among(use->name, "advance distance quotient declare"))
            return NULL;
    for (int axis = 0; axis < 3; axis++) {
        const Axis *blocks = list_at(sketch->kernel->axes, 2 - axis);
        Expr *size = expr_cast(type_index, expr_variable(code->block_size[axis]));
        Expr *first = expr_variable(blocks->box_lower), *end = expr_variable(blocks->box_upper);
        Expr *step = sketch->step[axis] ? sketch->step[axis] : size;
        body = sketch_loop(sketch, body, code->thread[axis], expr_integer(type_int, 0), size);
        body = sketch_loop(sketch, body, sketch->start[axis], expr_multiply(first, step),
                           expr_offset(expr_multiply(expr_offset(end, -1), step), 1));
        body = sketch_loop(sketch, body, code->block[axis], first, end);
        *holds = expr_and(*holds, expr_less(expr_multiply(end, step), expr_index(INT32_MAX)));
    }
    code->draft->body = body;
    return draft_finish(code->draft, lower_nothing, ARENA_NEW(Remark));
}

// Adds the bytes of a box, counted from the root.
static void join_bytes(Box *bytes, const Root *root, const Array *array, const Box *box)
{
    if (!box)
        return;
    int64_t size = array->element->size;
    Expr *lower = expr_subtract(expr_cast(type_index, array->base),
                                expr_cast(type_index, expr_variable(root->address)));
    Expr *upper = expr_offset(lower, size);
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Expr *stride = expr_scale(array->strides[dimension], size);
        Expr *first = expr_multiply(box->lower[dimension], stride);
        Expr *last = expr_multiply(expr_offset(box->upper[dimension], -1), stride);
        lower = expr_add(lower, expr_minimum(first, last));
        upper = expr_add(upper, expr_maximum(first, last));
    }
    bytes->lower[0] =
        expr_minimum(bytes->lower[0], expr_select(box->is_touched, lower, expr_index(INT64_MAX)));
    bytes->upper[0] =
        expr_maximum(bytes->upper[0], expr_select(box->is_touched, upper, expr_index(INT64_MIN)));
}

// NULL if the sketch does not tell, or tells it in terms that the host does not have.
static Box *root_box(const Sketch *sketch, const Root *root, const List *footprints,
                     bool is_written, Expr *holds, const Box *whole, const List *known)
{
    Box box = {expr_bool(true), {expr_index(INT64_MAX)}, {expr_index(INT64_MIN)}};
    bool is_found = false;
    FOR_EACH (const Footprint, footprint, footprints) {
        const Array *array = footprint->array;
        Expr *base = array->base ? expr_substitute(array->base, sketch->values) : NULL;
        if (!expr_mentions(base, root->address))
            continue;
        if (footprint->is_unbounded || array->table_depth)
            return NULL;
        is_found |= (is_written ? footprint->written : footprint->read) != NULL;
        join_bytes(&box, root, array, is_written ? footprint->written : footprint->read);
    }
    Expr **bounds[] = {&box.lower[0], &box.upper[0]};
    for (int side = 0; side < 2; side++) {
        Expr *outermost = side ? whole->upper[0] : whole->lower[0];
        *bounds[side] =
            expr_substitute(expr_select(holds, *bounds[side], outermost), sketch->values);
        FOR_EACH (const Variable, variable, expr_uses(*bounds[side]).variables_read)
            if (!list_has(known, variable))
                return NULL;
    }
    return is_found ? arena_copy(&box, sizeof box) : NULL;
}

// The variables that a kernel's footprints may read.
static List *host_variables(const ThreadCode *code, const Kernel *kernel)
{
    List *known = list_new();
    FOR_EACH (const Capture, capture, code->draft->region->captures)
        list_add(known, capture->variable);
    FOR_EACH (const Axis, axis, kernel->axes) {
        list_add(known, axis->box_lower);
        list_add(known, axis->box_upper);
    }
    return known;
}

// A launch on one device takes whole allocations, so only a split depends on this analysis.
static Expr *is_part_of_grid(const Kernel *kernel)
{
    Expr *is_part = expr_bool(false);
    for (int axis = 0; axis < 3; axis++)
        is_part =
            expr_or(is_part, expr_less(box_blocks(kernel, axis),
                                       ((const Axis *)list_at(kernel->axes, 2 - axis))->upper));
    return is_part;
}

// NULL if there are none to be had.
static List *model_sketch(Sketch *sketch, Expr **holds)
{
    Region *region = sketch_region(sketch, holds);
    if (!region)
        return NULL;
    FOR_EACH (const Stmt, definition, stmt_children(region->prologue))
        if (definition->kind == STMT_DECLARE &&
            !list_count(expr_find(definition->declare.value, EXPR_INTRINSIC)))
            g_hash_table_insert(sketch->values, definition->declare.variable,
                                expr_substitute(definition->declare.value, sketch->values));
        else
            return NULL;
    Scope scope = model_open(region, sketch->code->draft->options);
    model_set_budget(scope.model, BUDGET);
    List *clauses = list_copy(region->clauses);
    bool is_proven = model_add_requirements(scope, region->body, clauses) == NULL;
    List *footprints = model_footprints(scope, model_accesses(scope, region->body));
    is_proven &= !model_is_over_budget(scope.model);
    model_close(scope.model);
    FOR_EACH (const Clause, clause, clauses)
        *holds = expr_and(*holds, clause->condition);
    return is_proven ? footprints : NULL;
}

List *block_footprints(const Memory *memory, const Kernel *kernel)
{
    ThreadCode *code = memory->code;
    // Blocks that use a fence mean to see each other's writes.
    FOR_EACH (const Expr, use, stmt_find_exprs(code->draft->body, EXPR_INTRINSIC))
        if (expr_is_intrinsic(use, "fence"))
            return kernel->footprints;
    Sketch sketch = {thread_with_body(code, code->draft->body), kernel, .values = table_new()};
    Expr *holds = is_part_of_grid(kernel);
    const List *sketched = model_sketch(&sketch, &holds), *known = host_variables(code, kernel);
    List *footprints = list_new();
    FOR_EACH (const Footprint, whole, kernel->footprints) {
        Footprint *footprint = arena_copy(whole, sizeof *whole);
        const Root *root = list_at(memory_roots(memory, whole->array->base), 0);
        Box **boxes[] = {&footprint->read, &footprint->written};
        for (int side = 0; side < 2; side++) {
            Box *box = *boxes[side]
                           ? root_box(&sketch, root, sketched, side, holds, *boxes[side], known)
                           : NULL;
            *boxes[side] = box ? box : *boxes[side];
        }
        list_add(footprints, footprint);
    }
    return footprints;
}
