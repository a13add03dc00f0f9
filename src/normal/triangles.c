// Needs accesses by base and offset; finds loops that fill a packed triangle row by row. The model
// cannot see that such rows never meet, so the loop is promised to be independent.
//
//     for (i...) for (j = 0; j <= i; j++) out[i * (i + 1) / 2 + j] = ...;
#include "normal/algebra.h"
#include "normal/draft.h"

// Whatever the values of its factors; x * x is even just when x is.
static bool is_even(Expr *expr)
{
    Expr *sum = expr_index(0);
    FOR_EACH (const Term, term, polynomial_from_expr(expr)) {
        Expr *product = expr_index(1);
        FOR_EACH (Expr, factor, term->factors)
            if (!index_exact_quotient(product, factor))
                product = index_product(product, factor);
        sum = index_sum(sum, expr_scale(product, term->coefficient));
    }
    return index_content(sum) % 2 == 0;
}

static bool is_exact_half(const Expr *expr)
{
    return (expr_is_operation(expr, OP_DIVIDE) || expr_is_operation(expr, OP_FLOOR_DIVIDE)) &&
           expr->type == type_index && expr_is_integer(expr->operands[1], 2) &&
           is_even(expr->operands[0]);
}

static Expr *doubled(Expr *expr)
{
    Expr *sum = expr_index(0);
    FOR_EACH (const Term, term, polynomial_from_expr(expr_simplify(expr))) {
        Expr *product = term_product(term);
        product = is_exact_half(product) ? product->operands[0] : expr_scale(product, 2);
        sum = index_sum(sum, expr_scale(product, term->coefficient));
    }
    return sum;
}

static bool depends_only_on(const Draft *draft, Expr *expr, Variable *counter)
{
    return draft_is_invariant(draft, expr_replace(expr, counter, expr_index(0)));
}

// Whether the elements that `row` reaches end before those of the next iteration of `outer` start.
static bool rows_follow(const Draft *draft, const Loop *outer, const Loop *row, const Expr *access)
{
    Expr *offset = draft_without_landmarks(draft, access->operands[1]);
    Expr *step = expr_slope(offset, row->counter);
    Expr *first = expr_replace(offset, row->counter, row->lower);
    Expr *end = expr_replace(offset, row->counter, row->upper);
    if (!step || step->kind != EXPR_INTEGER || step->integer < access->type->size ||
        expr_slope(first, outer->counter) || !depends_only_on(draft, first, outer->counter) ||
        !depends_only_on(draft, end, outer->counter))
        return false;
    Expr *next = expr_replace(first, outer->counter, expr_offset(expr_variable(outer->counter), 1));
    int64_t gap;
    return expr_constant_difference(doubled(next), doubled(end), &gap) && gap >= 0;
}

static bool is_declared_in(Stmt *loop, const Expr *base)
{
    FOR_EACH (const Stmt, marker, stmt_find(loop, STMT_EVALUATE))
        if (stmt_is_marker(marker, "declare") && expr_equal(marker->expr->operands[0], base))
            return true;
    return false;
}

// The accesses of a loop that store to memory from outside it.
static List *shared_stores(Stmt *loop)
{
    List *stores = list_new();
    FOR_EACH (const Stmt, assignment, stmt_find(loop, STMT_ASSIGN)) {
        Expr *target = assignment->assign.target;
        if (target->kind == EXPR_DEREFERENCE && !is_declared_in(loop, target->operands[0]))
            list_add(stores, target);
    }
    return stores;
}

// The inner loop that makes all the stores, if each touches its array only in a row of its own.
static const Stmt *find_row_loop(const Draft *draft, Stmt *loop)
{
    const List *stores = shared_stores(loop);
    const Stmt *row = NULL;
    FOR_EACH (Stmt, child, list_count(stores) > 0 ? stmt_children(loop->loop.body) : NULL)
        if (child->kind == STMT_FOR && list_count(shared_stores(child)) == list_count(stores))
            row = child;
    if (!row)
        return NULL;
    FOR_EACH (const Expr, store, stores) {
        if (store->operands[0]->kind != EXPR_VARIABLE ||
            !rows_follow(draft, &loop->loop, &row->loop, store))
            return NULL;
        FOR_EACH (const Expr, access, stmt_find_exprs(loop, EXPR_DEREFERENCE))
            if (expr_equal(access->operands[0], store->operands[0]) && !expr_equal(access, store))
                return NULL;
    }
    return row;
}

// A term such as i * n in the start of a row would be taken for a dimension, so it gets a name.
static void name_row_start(const Draft *draft, Stmt *loop, Expr *store, Stmt *before)
{
    Expr *start = expr_index(0);
    FOR_EACH (const Term, term, polynomial_from_expr(store->operands[1])) {
        Expr *product = expr_scale(term_product(term), term->coefficient);
        if (expr_mentions(product, loop->loop.counter))
            start = index_sum(start, product);
    }
    Expr *unit = expr_index(MAX(index_content(start), 1));
    Expr *row = expr_variable(variable_new("row_start", type_index));
    stmt_append(before, stmt_assign(row, draft_without_landmarks(
                                             draft, index_exact_quotient(start, unit))));
    Expr *operands[] = {store->operands[0], index_sum(index_difference(store->operands[1], start),
                                                      expr_multiply(unit, row))};
    loop->loop.body = stmt_replace_expr(loop->loop.body, store,
                                        expr_new(EXPR_DEREFERENCE, store->type, 2, operands));
}

static Stmt *promise_triangle(Stmt *loop, void *draft)
{
    const Stmt *row = loop->kind == STMT_FOR ? find_row_loop(draft, loop) : NULL;
    if (!row)
        return loop;
    Stmt *body = stmt_block(
        list_of(stmt_requirement(index_difference(row->loop.upper, row->loop.lower), 0, INT64_MAX,
                                 "a row of a triangle has a negative length")));
    FOR_EACH (Expr, store, shared_stores(loop))
        name_row_start(draft, loop, store, body);
    stmt_splice(body, loop->loop.body);
    loop->loop.body = body;
    loop->loop.is_promised = true;
    return loop;
}

void promise_triangles(Draft *draft)
{
    draft->body = stmt_rewrite(draft->body, promise_triangle, draft);
}
