// Needs counted loops; turns a flat loop into a nest where its counter is split into coordinates,
// or where it runs over an array that another nest sees as rows.
//
//     for (at = 0; at < h * w; at++)       for (q = 0; q < h; q++)
//         f(at / w, at % w, at);               for (r = 0; r < w; r++) f(q, r, q * w + r);
#include "normal/algebra.h"
#include "normal/draft.h"

typedef struct {
    Draft *draft;
    List *accesses; // Of the whole body, as it was at first
    List *loops;
} Unflattening;

typedef struct {
    const Draft *draft;
    Variable *flat, *row, *column;
    Expr *length; // Of a row
} Split;

static bool divides_counter(const Draft *draft, const Expr *expr, const Variable *counter)
{
    return expr_is_division(expr) && expr->operands[0]->kind == EXPR_VARIABLE &&
           expr->operands[0]->variable == counter && draft_is_invariant(draft, expr->operands[1]);
}

static bool is_shorter(Expr *length, Expr *than)
{
    return !than || (index_exact_quotient(than, length) && !index_equal(than, length));
}

static bool can_be_length(const Draft *draft, Expr *length)
{
    length = draft_without_landmarks(draft, length);
    return length->kind != EXPR_INTEGER || length->integer > 1;
}

static bool is_whole_rows(const Draft *draft, const Loop *loop, Expr *length)
{
    return index_exact_quotient(loop->upper, draft_without_landmarks(draft, length)) != NULL;
}

// A division in a store's subscript would hide that the loop is parallel, so there the guard is
// asked to show that the rows are whole.
static Expr *length_from_divisions(const Draft *draft, const Loop *loop)
{
    List *in_stores = list_new();
    FOR_EACH (const Stmt, assignment, stmt_find(loop->body, STMT_ASSIGN))
        list_add_all(in_stores, expr_find(assignment->assign.target, EXPR_BINARY));
    Expr *best = NULL;
    FOR_EACH (const Expr, division, stmt_find_exprs(loop->body, EXPR_BINARY)) {
        if (!divides_counter(draft, division, loop->counter))
            continue;
        Expr *length = division->operands[1];
        bool is_needed = length->kind != EXPR_INTEGER &&
                         (draft->expects_whole_rows || list_has(in_stores, division)) &&
                         expr_is_operation(division, OP_DIVIDE);
        bool is_useful = length->kind != EXPR_INTEGER || list_has(in_stores, division);
        if (can_be_length(draft, length) && is_shorter(length, best) &&
            (is_needed || (is_useful && is_whole_rows(draft, loop, length))))
            best = length;
    }
    return best;
}

static Expr *fixed_slope(const Draft *draft, const Expr *access, const Variable *counter)
{
    if (!expr_mentions(access->operands[1], counter))
        return NULL;
    Expr *slope = expr_slope(access->operands[1], counter);
    return slope && draft_is_invariant(draft, slope) && !expr_is_integer(slope, 0) ? slope : NULL;
}

static Expr *length_from_other_views(const Unflattening *unflattening, const Loop *loop)
{
    const Draft *draft = unflattening->draft;
    Expr *best = NULL;
    FOR_EACH (const Expr, own, stmt_find_exprs(loop->body, EXPR_DEREFERENCE)) {
        Expr *step = fixed_slope(draft, own, loop->counter);
        FOR_EACH (const Expr, other, step ? unflattening->accesses : NULL) {
            if (!expr_equal(other->operands[0], own->operands[0]))
                continue;
            FOR_EACH (const Stmt, outer, unflattening->loops) {
                Expr *stride = fixed_slope(draft, other, outer->loop.counter);
                Expr *length = stride ? index_exact_quotient(stride, step) : NULL;
                if (length && index_degree(length) > 0 &&
                    index_leading_term(length)->coefficient > 0 && is_shorter(length, best) &&
                    is_whole_rows(draft, loop, length) &&
                    !index_equal(loop->upper, draft_without_landmarks(draft, length)))
                    best = length;
            }
        }
    }
    return best;
}

// If it divides the flat counter by so many whole rows, their number; else NULL.
static Expr *rows_in_divisor(const Split *split, const Expr *expr)
{
    return divides_counter(split->draft, expr, split->flat)
               ? index_exact_quotient(expr->operands[1],
                                      draft_without_landmarks(split->draft, split->length))
               : NULL;
}

static Expr *in_coordinates(Expr *expr, void *context)
{
    const Split *split = context;
    Expr *row = expr_variable(split->row), *column = expr_variable(split->column);
    if (expr->kind == EXPR_VARIABLE && expr->variable == split->flat)
        return expr_add(expr_multiply(row, split->length), column);
    // at % (h * w) / w is at / w % h.
    if (expr_is_operation(expr, OP_DIVIDE) && expr_equal(expr->operands[1], split->length) &&
        expr_is_operation(expr->operands[0], OP_REMAINDER)) {
        Expr *plane = rows_in_divisor(split, expr->operands[0]);
        if (plane)
            return expr_binary(OP_REMAINDER, row, plane);
    }
    Expr *rows = rows_in_divisor(split, expr);
    if (!rows)
        return expr_map(expr, in_coordinates, context);
    Expr *part = expr_binary(expr->op, row, rows);
    return expr->op == OP_REMAINDER ? expr_add(expr_multiply(part, split->length), column) : part;
}

static Expr *split_expr(Expr *expr, void *split)
{
    Expr *result = in_coordinates(expr, split);
    return result == expr ? expr : expr_simplify(result);
}

static Stmt *split_stmt(Stmt *stmt, void *split)
{
    return stmt_map_exprs(stmt, split_expr, split);
}

static Stmt *requirement(Expr *value, int64_t lowest, int64_t highest)
{
    if (value->kind == EXPR_INTEGER && value->integer >= lowest && value->integer <= highest)
        return NULL;
    return stmt_requirement(value, lowest, highest, "a flat loop does not cover whole rows");
}

static Stmt *unflatten(Stmt *stmt, void *context)
{
    const Unflattening *unflattening = context;
    Draft *draft = unflattening->draft;
    const Loop *loop = &stmt->loop;
    if (stmt->kind != STMT_FOR || !expr_is_integer(loop->lower, 0) ||
        !draft_is_invariant(draft, loop->upper))
        return stmt;
    Expr *length = length_from_divisions(draft, loop);
    if (!length && !(length = length_from_other_views(unflattening, loop)))
        return stmt;
    const char *name = loop->counter->name;
    Split split = {draft, loop->counter, variable_new(arena_printf("%s_row", name), type_index),
                   variable_new(arena_printf("%s_column", name), type_index), length};
    length = draft_without_landmarks(draft, length);
    Stmt *result = stmt_block(NULL);
    Expr *rows = index_exact_quotient(loop->upper, length);
    stmt_append(result, requirement(length, rows ? 0 : 1, INT64_MAX));
    if (!rows) {
        Expr *divisor = expr_maximum(length, expr_index(1));
        rows = expr_binary(OP_DIVIDE, loop->upper, divisor);
        stmt_append(result, requirement(expr_binary(OP_REMAINDER, loop->upper, divisor), 0, 0));
    }
    Stmt *inner = stmt_copy(stmt), *outer = stmt_copy(stmt);
    inner->loop.counter = split.column;
    inner->loop.upper = length;
    inner->loop.body = stmt_rewrite(loop->body, split_stmt, &split);
    outer->loop.counter = split.row;
    outer->loop.upper = rows;
    outer->loop.body = stmt_block(list_of(inner));
    stmt_splice(result, unflatten(outer, context));
    return result;
}

void unflatten_loops(Draft *draft)
{
    if (!options_enable(draft->options, "unflatten"))
        return;
    Unflattening unflattening = {draft, stmt_find_exprs(draft->body, EXPR_DEREFERENCE),
                                 stmt_find(draft->body, STMT_FOR)};
    draft->body = stmt_flattened(stmt_rewrite(draft->body, unflatten, &unflattening));
}
