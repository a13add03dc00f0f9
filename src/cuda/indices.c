// Needs a thread's code; gives the fewest indices that it can be written in, whatever mapping of
// threads its author chose.
//
//     row = blockIdx.x * 16 + threadIdx.x / 16;           row = x;
//     column = blockIdx.y * 16 + threadIdx.x % 16;        column = y;
//
// An index that is only ever divided is split in two, and two that are only ever combined are
// joined. What that assumes of the launch goes into the guard.
#include "cuda/indices.h"

#include "normal/algebra.h"

static const char *const COUNTER_NAMES[] = {"x", "y", "z"};
static const char ODD_SHAPE[] = "the launch has another shape than the kernel's indices suggest";

typedef struct {
    ThreadCode *code;
    Stmt *body;
    List *indices;
} Indexing;

static bool note_ring_tree(Expr *expr, void *trees);

static void visit_leaves(Expr *expr, List *trees)
{
    for (int index = 0; index < expr->count; index++)
        if (expr_is_ring_operation(expr) && expr_is_ring_operation(expr->operands[index]))
            visit_leaves(expr->operands[index], trees);
        else if (!expr_is_ring_operation(expr) || expr->operands[index]->kind != EXPR_VARIABLE)
            expr_visit(expr->operands[index], note_ring_tree, trees);
}

// Collects the largest trees of ring operations, and the variables outside any.
static bool note_ring_tree(Expr *expr, void *trees)
{
    if (!expr_is_ring_operation(expr) && expr->kind != EXPR_VARIABLE)
        return true;
    list_add(trees, expr);
    visit_leaves(expr, trees);
    return false;
}

// Whether the body sees two indices only as outer * size + inner.
static bool are_joined(Stmt *body, const Index *outer, const Index *inner, Expr *size)
{
    List *trees = list_new(), *leaves = list_new();
    stmt_visit_exprs(body, note_ring_tree, trees);
    Expr *low = ring_polynomial(expr_variable(inner->variable), leaves);
    Expr *high = ring_polynomial(expr_variable(outer->variable), leaves);
    Expr *joined = expr_add(expr_multiply(high, ring_polynomial(size, leaves)), low);
    FOR_EACH (Expr, tree, trees) {
        Expr *value = ring_polynomial(tree, leaves);
        Expr *in_first_block = expr_replace(value, high->variable, expr_index(0));
        if (!index_equal(value, expr_replace(in_first_block, low->variable, joined)))
            return false;
    }
    return true;
}

// The constants that the outer index is multiplied by, one of which may be the inner one's extent.
static List *multipliers(Stmt *body, const Index *outer, const Index *inner)
{
    List *trees = list_new(), *leaves = list_new(), *sizes = list_new();
    stmt_visit_exprs(body, note_ring_tree, trees);
    const Variable *high = ring_polynomial(expr_variable(outer->variable), leaves)->variable;
    const Variable *low = ring_polynomial(expr_variable(inner->variable), leaves)->variable;
    FOR_EACH (Expr, tree, trees) {
        Expr *value = ring_polynomial(tree, leaves);
        Expr *by_outer = expr_slope(value, high), *by_inner = expr_slope(value, low);
        const Expr *size = by_outer && by_inner && !expr_is_integer(by_inner, 0)
                               ? index_exact_quotient(by_outer, by_inner)
                               : NULL;
        if (size && size->kind == EXPR_INTEGER && size->integer > 0 &&
            size->integer <= MOST_BLOCK_THREADS)
            list_add_once(sizes, GINT_TO_POINTER(size->integer));
    }
    return sizes;
}

// The constant that joins two indices if it is the inner one's extent, or 0. The body then has it
// in place of that extent.
static int assume_extent(Indexing *indexing, const Index *outer, Index *inner)
{
    FOR_EACH (void, multiplier, multipliers(indexing->body, outer, inner)) {
        Expr *constant = expr_integer(type_unsigned, GPOINTER_TO_INT(multiplier));
        Stmt *sized = stmt_replace_expr(indexing->body, inner->extent, constant);
        if (are_joined(sized, outer, inner, constant)) {
            indexing->body = sized;
            inner->extent = constant;
            return GPOINTER_TO_INT(multiplier);
        }
    }
    return 0;
}

static void require(const ThreadCode *code, Expr *condition, const char *reason)
{
    list_add(code->draft->region->clauses, clause_new(expr_without_traps(condition), reason));
}

// The inner index becomes the whole.
static void join(Indexing *indexing, Index *outer, Index *inner, Expr *count)
{
    indexing->body = stmt_replace(indexing->body, outer->variable, expr_integer(type_unsigned, 0));
    inner->extent = expr_multiply(outer->extent, inner->extent);
    inner->count = count;
    inner->is_piece = false;
    g_ptr_array_remove(indexing->indices, outer);
}

// An index is never negative, so no conversion to an int or more changes it.
static Expr *without_wide_casts(Expr *expr)
{
    while (expr->kind == EXPR_CAST && expr->type->kind == TYPE_INTEGER &&
           expr->type->size >= type_int->size)
        expr = expr->operands[0];
    return expr;
}

static bool is_index(Expr *expr, const Index *index)
{
    return expr_equal(without_wide_casts(expr), expr_variable(index->variable));
}

// What the expression divides the index by, or NULL.
static Expr *divisor_in(const ThreadCode *code, const Expr *expr, const Index *index)
{
    if (expr->kind != EXPR_BINARY || !is_index(expr->operands[0], index))
        return NULL;
    Expr *right = expr->operands[1];
    int64_t number = right->kind == EXPR_INTEGER ? right->integer : -1;
    if (expr->op == OP_SHIFT_RIGHT && number >= 0 && number < 31)
        return expr_index((int64_t)1 << number);
    if (expr->op == OP_BIT_AND && number > 0 && number < G_MAXINT && (number & (number + 1)) == 0)
        return expr_index(number + 1);
    bool divides = expr->op == OP_DIVIDE || expr->op == OP_REMAINDER;
    return divides && thread_value_is_on_host(code, right) ? expr_cast(type_index, right) : NULL;
}

static bool is_quotient(const Expr *division)
{
    return division->op == OP_DIVIDE || division->op == OP_SHIFT_RIGHT;
}

static Index *add_piece(Indexing *indexing, const Index *whole, const char *part, Expr *count)
{
    const char *name = arena_printf("%s_%s", whole->name, part);
    Index piece = {variable_new(name, type_unsigned), name, expr_cast(type_unsigned, count),
                   expr_cast(type_int, count), .is_piece = true};
    g_ptr_array_insert(indexing->indices, list_find(indexing->indices, whole),
                       arena_copy(&piece, sizeof piece));
    return list_at(indexing->indices, list_find(indexing->indices, whole) - 1);
}

static void split(Indexing *indexing, Index *index)
{
    Expr *divisor = NULL;
    List *divisions = list_new();
    int quotients = 0;
    FOR_EACH (Expr, expr, stmt_find_exprs(indexing->body, EXPR_BINARY)) {
        Expr *own = divisor_in(indexing->code, expr, index);
        divisor = divisor ? divisor : own;
        if (own && expr_equal(own, divisor)) {
            list_add(divisions, expr);
            quotients += is_quotient(expr);
        }
    }
    if (quotients == 0 || quotients == list_count(divisions) ||
        list_count(divisions) < count_mentions(indexing->body, index->variable))
        return;
    Expr *count = expr_cast(type_index, index->count), *zero = expr_index(0);
    Expr *is_whole = expr_binary(OP_EQUAL, expr_binary(OP_REMAINDER, count, divisor), zero);
    require(indexing->code, expr_and(expr_less(zero, divisor), is_whole), ODD_SHAPE);
    const Index *pieces[] = {
        add_piece(indexing, index, "low", divisor),
        add_piece(indexing, index, "high", expr_binary(OP_DIVIDE, count, divisor))};
    FOR_EACH (Expr, division, divisions) {
        Expr *piece = expr_variable(pieces[is_quotient(division)]->variable);
        indexing->body =
            stmt_replace_expr(indexing->body, division, expr_cast(division->type, piece));
    }
    g_ptr_array_remove(indexing->indices, index);
}

// Gives false if no two can be joined.
static bool join_any_two(Indexing *indexing)
{
    FOR_EACH (Index, inner, indexing->indices)
        FOR_EACH (Index, outer, indexing->indices) {
            if (outer == inner || !stmt_mentions(indexing->body, outer->variable) ||
                !stmt_mentions(indexing->body, inner->variable))
                continue;
            Expr *size = expr_cast(type_index, inner->count);
            if (!are_joined(indexing->body, outer, inner, inner->extent)) {
                bool may_assume =
                    (inner->is_piece || outer->is_piece) && inner->extent->kind != EXPR_INTEGER;
                int assumed = may_assume ? assume_extent(indexing, outer, inner) : 0;
                if (!assumed)
                    continue;
                require(indexing->code, expr_binary(OP_EQUAL, size, expr_index(assumed)),
                        ODD_SHAPE);
            }
            Expr *count = expr_multiply(expr_cast(type_index, outer->count), size);
            require(indexing->code, expr_less(count, expr_index(G_MAXINT)),
                    "the launch has too many threads");
            join(indexing, outer, inner, expr_cast(type_int, count));
            return true;
        }
    return false;
}

// An int that the launch spells as `text`.
static Expr *launch_count(const ThreadCode *code, const char *name, const char *text)
{
    FOR_EACH (const Capture, known, code->draft->region->captures)
        if (known->variable->type == type_int && g_str_equal(known->text, text))
            return expr_variable(known->variable);
    return expr_variable(
        draft_capture(code->draft, arena_printf("%s_count", name), type_int, text)->variable);
}

static Index *add_index(Indexing *indexing, Variable *variable, Variable *extent)
{
    const ThreadCode *code = indexing->code;
    Index index = {
        variable, variable->name, expr_variable(extent),
        launch_count(code, variable->name, draft_find_capture(code->draft, extent)->text), false};
    list_add(indexing->indices, arena_copy(&index, sizeof index));
    return list_last(indexing->indices);
}

// Where the body uses an axis's two sizes only as their product, that becomes the launch's extent.
static void use_extent(Indexing *indexing, Index *index, int axis)
{
    const ThreadCode *code = indexing->code;
    List *trees = list_new(), *leaves = list_new();
    stmt_visit_exprs(indexing->body, note_ring_tree, trees);
    Expr *size = ring_polynomial(expr_variable(code->block_size[axis]), leaves);
    Expr *blocks = ring_polynomial(expr_variable(code->grid_size[axis]), leaves);
    FOR_EACH (Expr, tree, trees) {
        Expr *value = ring_polynomial(tree, leaves);
        Expr *of_threads = expr_replace(value, size->variable, expr_index(1));
        if (!index_equal(value,
                         expr_replace(of_threads, blocks->variable, expr_multiply(blocks, size))))
            return;
    }
    index->extent = expr_cast(type_unsigned, index->count);
    Stmt *body =
        stmt_replace(indexing->body, code->block_size[axis], expr_integer(type_unsigned, 1));
    indexing->body = stmt_replace(body, code->grid_size[axis], index->extent);
}

static void add_axis(Indexing *indexing, int axis, int *assumed_size)
{
    const ThreadCode *code = indexing->code;
    Index *thread = add_index(indexing, code->thread[axis], code->block_size[axis]);
    Index *block = add_index(indexing, code->block[axis], code->grid_size[axis]);
    bool is_joined = are_joined(indexing->body, block, thread, thread->extent);
    int assumed = is_joined ? 0 : assume_extent(indexing, block, thread);
    if (assumed && *assumed_size && assumed != *assumed_size)
        draft_refuse(code->draft, NULL, "its indices suggest blocks of both %d and %d threads",
                     *assumed_size, assumed);
    if (assumed)
        *assumed_size = assumed;
    if (is_joined || assumed) {
        thread->name = COUNTER_NAMES[axis];
        join(indexing, block, thread, expr_variable(code->extent[axis]));
        if (is_joined)
            use_extent(indexing, thread, axis);
    } else if (!code->is_bare) {
        split(indexing, thread);
        split(indexing, block);
    }
}

List *find_indices(ThreadCode *code, Stmt **body, int block[3])
{
    Indexing indexing = {code, *body, list_new()};
    for (int axis = 0; axis < 3; axis++)
        add_axis(&indexing, axis, &block[axis]);
    while (join_any_two(&indexing))
        ;
    *body = indexing.body;
    return indexing.indices;
}

// The bound that a test, where it `holds` or not, puts on the index; or NULL. A test that says no
// more than that is dropped from the body.
static Expr *bound_in_test(const ThreadCode *code, Stmt **body, const Index *index, Expr *test,
                           bool holds)
{
    if (expr_is_operation(test, OP_NOT))
        return bound_in_test(code, body, index, test->operands[0], !holds);
    if (expr_is_operation(test, holds ? OP_AND : OP_OR)) {
        Expr *bound = bound_in_test(code, body, index, test->operands[0], holds);
        return bound ? bound : bound_in_test(code, body, index, test->operands[1], holds);
    }
    Ordering order = ordering_of(test, holds);
    if (!order.low || !thread_value_is_on_host(code, order.high))
        return NULL;
    Expr *moving = order.low,
         *bound = expr_offset(expr_cast(type_index, order.high), 1 - order.gap);
    if (is_index(moving, index)) {
        *body = stmt_replace_expr(*body, test, expr_bool(holds));
        return bound;
    }
    moving = without_wide_casts(moving);
    Expr *divisor = expr_is_operation(moving, OP_DIVIDE) ? divisor_in(code, moving, index) : NULL;
    if (!divisor)
        return NULL;
    Expr *most = expr_index(G_MAXINT);
    require(code,
            expr_and(expr_and(expr_less(expr_index(0), divisor), expr_less(divisor, most)),
                     expr_and(expr_less(expr_index(0), bound), expr_less(bound, most))),
            ODD_SHAPE);
    return expr_multiply(bound, divisor);
}

// The one part of a statement that has effects, or NULL.
static Stmt *acting_part(Stmt *stmt)
{
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        if (count_effects(part) > 0)
            return count_effects(part) == count_effects(stmt) ? part : NULL;
    return NULL;
}

Stmt *within_own_bound(ThreadCode *code, Stmt *body, Index *index)
{
    Expr *bound = NULL;
    for (Stmt *stmt = body, *part; !bound && (part = acting_part(stmt)); stmt = part)
        if (stmt->kind == STMT_IF)
            bound = bound_in_test(code, &body, index, stmt->branch.condition,
                                  part == stmt->branch.then);
    if (!bound)
        return NULL;
    Expr *is_covered = expr_binary(OP_LESS_EQUAL, bound, expr_cast(type_index, index->count));
    require(code, expr_and(expr_less(expr_index(-1), bound), is_covered),
            "the launch has too few threads for the kernel's bounds");
    index->count = expr_cast(type_int, bound);
    return body;
}
