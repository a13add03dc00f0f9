// Needs a kernel that runs as written; gives the bytes that a box of its blocks touches, and the
// arrays that its atomics only fold values into, so that devices can share the blocks out.
#include "cuda/written_routine.h"

#include "cuda/block_spans.h"

static Operator atomic_operator(const Expr *atomic)
{
    static const struct {
        const char *name;
        Operator op;
    } FOLDS[] = {{"atomic_add", OP_ADD},     {"atomic_min", OP_MINIMUM},
                 {"atomic_max", OP_MAXIMUM}, {"atomic_and", OP_BIT_AND},
                 {"atomic_or", OP_BIT_OR},   {"atomic_xor", OP_BIT_XOR}};
    for (size_t index = 0; index < G_N_ELEMENTS(FOLDS); index++)
        if (expr_is_intrinsic(atomic, FOLDS[index].name))
            return FOLDS[index].op;
    return OP_NONE;
}

static bool may_reach(const Memory *memory, const Expr *pointer, const Root *root)
{
    return list_has(memory_roots(memory, pointer), root);
}

const Expr *folding_atomic(const Memory *memory, const Root *root)
{
    Stmt *body = without_unread_variables(memory->code->draft->body);
    FOR_EACH (const Expr, access, stmt_find_exprs(body, EXPR_DEREFERENCE))
        if (may_reach(memory, access->operands[0], root))
            return NULL;
    List *statements = stmt_find(body, STMT_EVALUATE);
    list_add_all(statements, stmt_find(body, STMT_ASSIGN));
    const Expr *first = NULL;
    FOR_EACH (const Stmt, stmt, statements) {
        const Expr *atomic = stmt_primitive(stmt);
        if (!expr_is_atomic(atomic) || !may_reach(memory, atomic->operands[0], root))
            continue;
        first = first ? first : atomic;
        if (stmt->kind == STMT_ASSIGN || atomic_operator(atomic) == OP_NONE ||
            !g_str_equal(atomic->name, first->name) || atomic->type != first->type)
            return NULL;
    }
    return first;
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

typedef struct {
    const Memory *memory;
    const Kernel *kernel;
    const List *reaches;
    Stmt *lets;
    Stmt *declarations, *assignments; // Of the boxes' bounds
} Narrowing;

// A volatile read may be waiting for another block's write, so those two must share a device.
static Span bytes_reached(const Narrowing *narrowing, const Root *root, bool is_written)
{
    Span bytes = span_where(narrowing->lets, span_of_type(type_index), expr_bool(false));
    FOR_EACH (const Reach, reach, narrowing->reaches) {
        bool writes = reach->writes || expr_is_intrinsic(reach->pointer, "volatile");
        if ((is_written ? writes : reach->reads) &&
            may_reach(narrowing->memory, reach->pointer, root))
            bytes = span_join(narrowing->lets, bytes, reach->bytes);
    }
    return bytes;
}

static bool follows_box(const Narrowing *narrowing, Span bytes)
{
    Stmt *needed = span_needed_lets(narrowing->lets, list_of(bytes.upper));
    FOR_EACH (const Axis, axis, narrowing->kernel->axes)
        if (stmt_mentions(needed, axis->box_upper) || stmt_mentions(needed, axis->box_lower))
            return true;
    return false;
}

static Box *narrowed_box(const Narrowing *narrowing, const Root *root, Box *whole, bool is_written)
{
    if (!whole)
        return NULL;
    Span bytes = bytes_reached(narrowing, root, is_written);
    if (is_written && !follows_box(narrowing, bytes))
        return whole;
    Expr *limits[] = {whole->lower[0], whole->upper[0]}, *bounds[2];
    for (int side = 0; side < 2; side++) {
        Expr *element = expr_binary(OP_DIVIDE, side ? bytes.upper : bytes.lower,
                                    span_number((double)root->array->element->size));
        element = expr_add(expr_math("floor", type_double, 1, &element), span_number(side));
        element = expr_minimum(expr_maximum(element, expr_cast(type_double, limits[0])),
                               expr_cast(type_double, limits[1]));
        const char *name = arena_printf("%s_%s_%s", root->array->name,
                                        is_written ? "written" : "read", side ? "end" : "begin");
        bounds[side] = stmt_let(narrowing->declarations, name, limits[side]);
        stmt_append(narrowing->assignments,
                    stmt_assign(bounds[side], expr_cast(type_index, element)));
    }
    return arena_copy(&(Box){expr_less(bounds[0], bounds[1]), {bounds[0]}, {bounds[1]}},
                      sizeof(Box));
}

void narrow_to_blocks(const Memory *memory, Kernel *kernel)
{
    const ThreadCode *code = memory->code;
    // Blocks that use a fence mean to see each other's writes.
    FOR_EACH (const Expr, use, stmt_find_exprs(code->draft->body, EXPR_INTRINSIC))
        if (expr_is_intrinsic(use, "fence"))
            return;
    Narrowing narrowing = {memory,           kernel,           NULL,
                           stmt_block(NULL), stmt_block(NULL), stmt_block(NULL)};
    Stmt *body = thread_fold_definitions(code, code->draft->body, FOLD_INDICES);
    narrowing.reaches = block_reaches(memory, kernel, body, narrowing.lets);
    List *footprints = list_new();
    FOR_EACH (const Footprint, whole, kernel->footprints) {
        Footprint *footprint = arena_copy(whole, sizeof *whole);
        const Root *root = list_at(memory_roots(memory, whole->array->base), 0);
        if (narrowing.reaches) {
            footprint->read = narrowed_box(&narrowing, root, whole->read, false);
            footprint->written = narrowed_box(&narrowing, root, whole->written, true);
        }
        footprint->scatter = root->folding ? atomic_operator(root->folding) : OP_NONE;
        list_add(footprints, footprint);
    }
    List *results = list_new();
    FOR_EACH (const Stmt, assignment, narrowing.assignments->children)
        list_add(results, assignment->assign.value);
    Stmt *work = span_needed_lets(narrowing.lets, results);
    stmt_splice(work, narrowing.assignments);
    stmt_append(narrowing.declarations, stmt_if(is_part_of_grid(kernel), work, NULL));
    kernel->footprints = footprints;
    kernel->footprint_setup = narrowing.declarations;
}
