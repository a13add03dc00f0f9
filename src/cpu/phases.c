// Needs a loop that divides its counter by a small constant, as upsampling and colour mosaics do;
// gives a loop over whole periods, in which quotients count by one and remainders are constants.
//
//     for (x = 0; x < w; x++)                 for (x = 0; 2 * x < w; x++) {
//         b[x] = a[x / 2] * c[x % 2];    =>       b[2 * x] = a[x] * c[0];
//                                                 if (2 * x + 1 < w) b[2 * x + 1] = a[x] * c[1];
//                                             }
#include "cpu/loops.h"

#include "cpu/cost.h"

enum {
    LONGEST_PERIOD = 4,
    LARGEST_PERIOD_SIZE = 1200
};

// What an operation divides a linear function of the counter by, or 0 if it is no such operation.
static int64_t divisor_of(const Expr *expr, const Variable *counter)
{
    if (expr->kind != EXPR_BINARY || expr->operands[1]->kind != EXPR_INTEGER)
        return 0;
    int64_t constant = expr->operands[1]->integer, slope;
    Expr *dividend = expr->operands[0];
    bool wraps_alike = expr->op == OP_BIT_AND && dividend->kind == EXPR_CAST;
    if (constant < 1 || constant > LONGEST_PERIOD ||
        !expr_constant_slope(wraps_alike ? dividend->operands[0] : dividend, counter, &slope) ||
        slope == 0)
        return 0;
    if (expr->op == OP_BIT_AND)
        return (constant & (constant + 1)) == 0 ? constant + 1 : 0;
    if (expr->op == OP_SHIFT_RIGHT)
        return INT64_C(1) << constant;
    bool divides = expr->op == OP_DIVIDE || expr->op == OP_FLOOR_DIVIDE || expr->op == OP_REMAINDER;
    return divides ? constant : 0;
}

static int64_t find_period(const Loop *loop)
{
    int64_t period = 1;
    FOR_EACH (const Expr, operation, stmt_find_exprs(loop->body, EXPR_BINARY)) {
        int64_t divisor = divisor_of(operation, loop->counter);
        if (divisor > 0 && divisor <= LONGEST_PERIOD && divisor % period == 0)
            period = divisor;
    }
    return period;
}

// C's own division rounds towards zero. The test for that goes with the loop's border.
static Expr *divide_exactly(Expr *expr, void *counter)
{
    int64_t divisor = divisor_of(expr, counter), slope = 0;
    Expr *dividend = divisor > 0 ? expr->operands[0] : NULL;
    if (dividend && dividend->type != type_index)
        dividend = dividend->operands[0];
    if (!dividend || !expr_constant_slope(dividend, counter, &slope) || slope % divisor != 0)
        return expr;
    Expr *rest = expr_simplify(expr_replace(dividend, counter, expr_index(0)));
    Expr *steps = expr_scale(expr_variable(counter), slope / divisor);
    Expr *below = expr_binary(OP_FLOOR_DIVIDE, rest, expr_index(divisor));
    Expr *quotient = expr_add(steps, below);
    if (expr->op == OP_DIVIDE || expr->op == OP_REMAINDER) {
        Expr *above = expr_divide_up(rest, divisor);
        Expr *is_positive = expr_binary(OP_GREATER_EQUAL, dividend, expr_index(0));
        Expr *sides[2];
        for (int side = 0; side < 2; side++) {
            Expr *part = side == 0 ? below : above;
            sides[side] = expr_simplify(expr->op == OP_DIVIDE
                                            ? expr_add(steps, part)
                                            : expr_subtract(rest, expr_scale(part, divisor)));
        }
        return expr_equal(sides[0], sides[1]) ? sides[0]
                                              : expr_select(is_positive, sides[0], sides[1]);
    }
    if (expr->op == OP_BIT_AND)
        return expr_cast(expr->type,
                         expr_simplify(expr_subtract(rest, expr_scale(below, divisor))));
    return expr_simplify(quotient);
}

Stmt *loop_split_phases(const Loop *loop)
{
    int64_t period = loop->is_independent ? find_period(loop) : 1;
    if (period == 1 || period * stmt_size(loop->body) > LARGEST_PERIOD_SIZE)
        return NULL;
    Variable *counter = variable_new(arena_printf("%s_group", loop->counter->name), type_index);
    Stmt *body = stmt_block(NULL);
    for (int64_t phase = 0; phase < period; phase++) {
        Expr *own = expr_offset(expr_scale(expr_variable(counter), period), phase);
        Stmt *copy = stmt_clone(stmt_replace(loop->body, loop->counter, own));
        stmt_append(body, stmt_if(range_holds((Range){loop->lower, loop->upper}, own),
                                  stmt_rewrite_exprs(copy, divide_exactly, counter), NULL));
    }
    Range groups = {expr_binary(OP_FLOOR_DIVIDE, loop->lower, expr_index(period)),
                    expr_divide_up(loop->upper, period)};
    return independent_loop(counter, groups, body);
}
