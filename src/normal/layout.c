// What multiplies a counter is a stride, and fixed terms go to the dimension that they keep in
// range:
//
//     (i - 1) * n + j      [i - 1][j]          i * n + n - 1 - j     [i][n - 1 - j]
//     i * (w + 2) + w      [i][w]              k * n + k             [k][k]
//
// Any choice gives the right addresses. A poor one only makes the guard fail, when it finds that
// two subscripts of a written array name one element.
#include "normal/layout.h"

#include "normal/algebra.h"

// A smaller constant is taken for a step, as in a[2 * i + 1], and not for the length of a row.
enum {
    MIN_ROW_LENGTH = 16,
    BORDER = 4
};

// coefficient * varying, where the coefficient is invariant.
typedef struct {
    Expr *varying, *coefficient;
} Part;

typedef struct {
    List *parts;
    Expr *fixed;
} Position;

static Position take_apart(const Draft *draft, Expr *position)
{
    Position result = {list_new(), expr_index(0)};
    FOR_EACH (const Term, term, polynomial_from_expr(position)) {
        Expr *varying = expr_index(1), *coefficient = expr_index(term->coefficient);
        FOR_EACH (Expr, factor, term->factors) {
            Expr **product = draft_is_invariant(draft, factor) ? &coefficient : &varying;
            *product = expr_multiply(*product, factor);
        }
        Expr **sum = varying->kind == EXPR_INTEGER ? &result.fixed : NULL;
        FOR_EACH (Part, part, result.parts)
            sum = expr_equal(part->varying, varying) ? &part->coefficient : sum;
        if (sum)
            *sum = index_sum(*sum, coefficient);
        else
            list_add(result.parts, arena_copy(&(Part){varying, coefficient}, sizeof(Part)));
    }
    return result;
}

// A select between whole positions, as a choice of row pointers gives.
static bool chooses_rows(const Draft *draft, const Expr *varying)
{
    for (int side = 1; side <= 2 && varying->kind == EXPR_SELECT; side++)
        FOR_EACH (const Part, part, take_apart(draft, varying->operands[side]).parts)
            if (index_degree(part->coefficient) > 0 || chooses_rows(draft, part->varying))
                return true;
    return false;
}

static void add_coefficients(const Draft *draft, Expr *position, List *coefficients)
{
    FOR_EACH (const Part, part, take_apart(draft, position).parts) {
        for (int side = 1; side <= 2 && chooses_rows(draft, part->varying); side++)
            add_coefficients(draft, expr_multiply(part->coefficient, part->varying->operands[side]),
                             coefficients);
        int sign = index_leading_term(part->coefficient)->coefficient < 0 ? -1 : 1;
        if (!chooses_rows(draft, part->varying))
            list_add(coefficients, index_product(part->coefficient, expr_index(sign)));
    }
}

static Expr *primitive_part(Expr *expr)
{
    return index_exact_quotient(expr, expr_index(index_content(expr)));
}

// Lowers the stride that `multiple` is a multiple of, apart from constants, so that it divides it.
static bool merge_stride(List *strides, Expr *multiple)
{
    for (int index = 0; index < list_count(strides); index++) {
        Expr *stride = list_at(strides, index);
        if (!index_equal(primitive_part(stride), primitive_part(multiple)))
            continue;
        int64_t content = greatest_common_divisor(index_content(stride), index_content(multiple));
        strides->pdata[index] = index_product(primitive_part(stride), expr_index(content));
        return true;
    }
    return false;
}

// Whether it is a sum of constant multiples of the strides and a constant, as a diagonal's is.
static bool is_combination(const List *strides, Expr *coefficient)
{
    FOR_EACH (Expr, stride, strides) {
        Division division = index_divide(coefficient, stride);
        if (division.quotient->kind == EXPR_INTEGER)
            coefficient = division.remainder;
    }
    return coefficient->kind == EXPR_INTEGER;
}

static void sort_by_degree(List *strides)
{
    for (int index = 1; index < list_count(strides); index++)
        for (int at = index;
             at > 0 && index_degree(list_at(strides, at)) > index_degree(list_at(strides, at - 1));
             at--)
            g_ptr_array_insert(strides, at - 1, g_ptr_array_remove_index(strides, (guint)at));
}

// The rows of a declared array are rows even where no counter picks them.
static void add_declared_rows(const Draft *draft, Expr *position, List *coefficients)
{
    FOR_EACH (const Term, term, polynomial_from_expr(take_apart(draft, position).fixed)) {
        Expr *length = expr_index(1);
        FOR_EACH (Expr, factor, term->factors)
            if (draft_landmark(draft, factor))
                length = expr_multiply(length, factor);
        list_add(coefficients, length);
    }
}

static List *find_symbolic_strides(const Draft *draft, const List *positions)
{
    List *coefficients = list_new(), *strides = list_new();
    FOR_EACH (Expr, position, positions) {
        add_coefficients(draft, position, coefficients);
        add_declared_rows(draft, position, coefficients);
    }
    for (int length = 1, left = list_count(coefficients); left > 0; length++)
        FOR_EACH (Expr, coefficient, coefficients) {
            if (list_count(polynomial_from_expr(coefficient)) != length)
                continue;
            left--;
            if (index_degree(coefficient) > 0 && !merge_stride(strides, coefficient) &&
                !is_combination(strides, coefficient)) {
                list_add(strides, coefficient);
                sort_by_degree(strides);
            }
        }
    return strides;
}

static Expr *extreme(const Layout *layout, Expr *expr, bool is_highest)
{
    Expr *bound = index_extreme(expr, layout->loops, is_highest);
    return bound && draft_is_invariant(layout->draft, bound) ? bound : NULL;
}

static bool is_constant(const Expr *expr)
{
    return expr && expr->kind == EXPR_INTEGER;
}

// Sizes are taken to be positive.
static bool looks_negative(const Layout *layout, Expr *expr)
{
    Expr *highest = extreme(layout, expr, true);
    if (!highest)
        return false;
    bool has_negative_constant = false;
    FOR_EACH (const Term, term, polynomial_from_expr(highest)) {
        if (term->coefficient > 0)
            return false;
        has_negative_constant |= list_count(term->factors) == 0;
    }
    return has_negative_constant;
}

// How many whole rows of a constant length lie before the middle of what `rest` covers.
static int64_t rows_before(const Layout *layout, Expr *rest, int64_t length)
{
    Expr *lowest = extreme(layout, rest, false), *highest = extreme(layout, rest, true);
    int64_t middle = 0, slack = MIN(BORDER, length / 2);
    if (is_constant(lowest) && is_constant(highest)) {
        middle =
            lowest->integer / 2 + highest->integer / 2 + (lowest->integer & highest->integer & 1);
        middle = lowest->integer == highest->integer ? lowest->integer : middle;
    } else if (is_constant(lowest) || is_constant(highest)) {
        middle = is_constant(lowest) ? lowest->integer + slack : highest->integer - slack;
    } else {
        FOR_EACH (const Term, term, polynomial_from_expr(rest))
            middle = list_count(term->factors) == 0 ? term->coefficient + length / 2 : middle;
    }
    return middle / length - (middle % length < 0);
}

// A counter that ran through a loop of w - 2 iterations has moved by max(w - 2, 0): about a row.
static Expr *without_floor(Expr *expr, void *context)
{
    (void)context;
    bool is_count = expr->type == type_index && expr_is_operation(expr, OP_MAXIMUM) &&
                    expr_is_integer(expr->operands[1], 0);
    return is_count ? expr->operands[0] : expr;
}

// Takes one dimension out of a position, and gives its subscript.
static Expr *take_dimension(const Layout *layout, Expr **position, Expr *stride)
{
    Expr *subscript = expr_index(0);
    Position parts = take_apart(layout->draft, *position);
    FOR_EACH (const Part, part, parts.parts) {
        Expr *quotient = index_divide(part->coefficient, stride).quotient;
        if (is_constant(quotient))
            subscript = expr_add(subscript, expr_multiply(quotient, part->varying));
    }
    Expr *fixed = index_divide(parts.fixed, stride).quotient;
    if (is_constant(fixed) && fixed->integer < 0)
        fixed =
            index_divide(index_sum(expr_rewrite(parts.fixed, without_floor, NULL), expr_index(0)),
                         stride)
                .quotient;
    subscript = index_sum(subscript, fixed);
    Expr *rest = index_difference(*position, expr_multiply(subscript, stride));
    int64_t carry = 0;
    if (is_constant(stride))
        carry = rows_before(layout, rest, stride->integer);
    else if (looks_negative(layout, rest) && !expr_is_integer(subscript, 0) &&
             (!expr_is_integer(fixed, 0) || draft_is_invariant(layout->draft, rest)))
        carry = -1;
    *position = index_difference(rest, expr_scale(stride, carry));
    return index_sum(subscript, expr_index(carry));
}

// (i * n + n - 1 - j) * n + k is [i][n - 1 - j][k], although its n * n looks like one more plane.
static void borrow_planes(const Layout *layout, List *subscripts)
{
    for (int index = list_count(subscripts) - 2; index > 0; index--) {
        Expr *rows = index_exact_quotient(list_at(layout->strides, index - 1),
                                          list_at(layout->strides, index));
        Expr *subscript = list_at(subscripts, index);
        if (!rows || draft_is_invariant(layout->draft, subscript) ||
            !looks_negative(layout, subscript))
            continue;
        subscripts->pdata[index] = index_sum(subscript, rows);
        subscripts->pdata[index - 1] = index_sum(list_at(subscripts, index - 1), expr_index(-1));
    }
}

static List *split(const Layout *layout, Expr *position)
{
    List *subscripts = list_new();
    FOR_EACH (const Part, part, take_apart(layout->draft, position).parts) {
        if (!chooses_rows(layout->draft, part->varying))
            continue;
        List *sides[2];
        for (int side = 0; side < 2; side++) {
            Expr *change = expr_subtract(part->varying->operands[1 + side], part->varying);
            sides[side] =
                split(layout, index_sum(position, expr_multiply(part->coefficient, change)));
        }
        for (int index = 0; index < list_count(layout->strides); index++)
            list_add(subscripts, index_select(part->varying->operands[0], list_at(sides[0], index),
                                              list_at(sides[1], index)));
        return subscripts;
    }
    for (int index = 0; index + 1 < list_count(layout->strides); index++)
        list_add(subscripts, take_dimension(layout, &position, list_at(layout->strides, index)));
    list_add(subscripts, position);
    borrow_planes(layout, subscripts);
    return subscripts;
}

// Whether the innermost subscripts all fit in rows of this length, and some show that there are
// any.
static bool has_rows(const Layout *layout, const List *innermost, int64_t length)
{
    bool is_shown = false;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    FOR_EACH (Expr, position, innermost) {
        Expr *rest = position;
        const Expr *row = take_dimension(layout, &rest, expr_index(length));
        const Expr *first = extreme(layout, rest, false), *last = extreme(layout, rest, true);
        bool moves_down = !draft_is_invariant(layout->draft, row);
        is_shown |= moves_down && !draft_is_invariant(layout->draft, rest);
        if (!moves_down && !(is_constant(first) && is_constant(last)))
            return false;
        FOR_EACH (const Part, part, take_apart(layout->draft, rest).parts)
            if (!is_constant(part->coefficient) || ABS(part->coefficient->integer) >= length)
                return false;
        lowest = is_constant(first) ? MIN(lowest, first->integer) : lowest;
        highest = is_constant(last) ? MAX(highest, last->integer) : highest;
    }
    return is_shown && (highest < lowest || highest - lowest < length + 2 * BORDER);
}

static List *innermost_subscripts(const Layout *layout, const List *positions)
{
    List *innermost = list_new();
    FOR_EACH (Expr, position, positions)
        list_add(innermost, list_last(split(layout, position)));
    return innermost;
}

// Whether some innermost subscript clearly runs past the shortest row.
static bool overruns_row(const Layout *layout, const List *positions)
{
    Expr *length = list_at(layout->strides, list_count(layout->strides) - 2);
    FOR_EACH (Expr, subscript, innermost_subscripts(layout, positions)) {
        Expr *last = extreme(layout, subscript, true);
        const Expr *rows = last ? index_divide(last, length).quotient : expr_index(0);
        if (!is_constant(rows) || rows->integer > 1)
            return true;
    }
    return false;
}

// A loop that steps over 2 * n with an offset of n sees rows of n, unless its columns run further.
static void refine_strides(Layout *layout, const List *positions)
{
    Layout finer = *layout;
    finer.strides = list_copy(layout->strides);
    FOR_EACH (Expr, position, positions)
        FOR_EACH (const Term, term, polynomial_from_expr(take_apart(layout->draft, position).fixed))
            if (list_count(term->factors) > 0)
                merge_stride(finer.strides, expr_scale(term_product(term), ABS(term->coefficient)));
    if (list_count(finer.strides) > 1 && !overruns_row(&finer, positions))
        *layout = finer;
}

static void add_constant_strides(Layout *layout, const List *positions, int64_t record_length)
{
    for (int64_t limit = INT64_MAX; list_count(layout->strides) < MAX_RANK - 1;) {
        List *innermost = innermost_subscripts(layout, positions), *coefficients = list_new();
        FOR_EACH (Expr, subscript, innermost)
            add_coefficients(layout->draft, subscript, coefficients);
        int64_t length = record_length < limit ? record_length : 0;
        FOR_EACH (const Expr, coefficient, coefficients)
            if (is_constant(coefficient) && coefficient->integer < limit &&
                coefficient->integer >= MIN_ROW_LENGTH)
                length = MAX(length, coefficient->integer);
        if (length <= 1)
            return;
        if ((length == record_length && list_count(coefficients) > 0) ||
            has_rows(layout, innermost, length))
            g_ptr_array_insert(layout->strides, list_count(layout->strides) - 1,
                               expr_index(length));
        limit = length;
    }
}

// Moves to the base what all the innermost subscripts share.
static void find_unit(Layout *layout, const List *positions)
{
    const List *innermost = innermost_subscripts(layout, positions);
    Expr *fixed = take_apart(layout->draft, list_at(innermost, 0)).fixed;
    layout->unit = 0;
    FOR_EACH (Expr, subscript, innermost)
        layout->unit =
            greatest_common_divisor(layout->unit, index_content(expr_subtract(subscript, fixed)));
    layout->shift = layout->unit ? index_divide(fixed, expr_index(layout->unit)).remainder : fixed;
}

Layout layout_find(const Draft *draft, const List *loops, const List *positions,
                   int64_t record_length, bool may_shift)
{
    Layout layout = {draft, loops, find_symbolic_strides(draft, positions), expr_index(0), 1};
    list_add(layout.strides, expr_index(1));
    refine_strides(&layout, positions);
    add_constant_strides(&layout, positions, record_length);
    if (may_shift)
        find_unit(&layout, positions);
    return layout;
}

// The dimensions, bar the last, along which a position moves.
static unsigned moving_dimensions(const Layout *layout, const List *subscripts)
{
    unsigned moving = 0;
    for (int index = 0; index + 1 < list_count(subscripts); index++)
        if (!draft_is_invariant(layout->draft, list_at(subscripts, index)))
            moving |= 1U << index;
    return moving;
}

// Whether a position that moves only along the last dimension seems to stay in its row.
static bool stays_in_row(const Layout *layout, Expr *subscript, const List *row_ends)
{
    Expr *last = extreme(layout, subscript, true);
    if (!last || draft_is_invariant(layout->draft, subscript))
        return true;
    last = draft_without_landmarks(layout->draft, last);
    Expr *length = draft_without_landmarks(
        layout->draft, list_at(layout->strides, list_count(layout->strides) - 2));
    int64_t difference;
    if (expr_constant_difference(last, length, &difference))
        return difference < 0;
    FOR_EACH (Expr, end, row_ends)
        if (expr_constant_difference(last, draft_without_landmarks(layout->draft, end),
                                     &difference))
            return true;
    return is_constant(last) || (is_constant(length) && index_degree(last) == 1);
}

static bool are_nested(const Layout *layout, unsigned dimensions)
{
    Expr *outer = NULL;
    for (int index = 0; index < list_count(layout->strides); index++) {
        Expr *stride = list_at(layout->strides, index);
        if (!(dimensions & (1U << index)))
            continue;
        if (outer && !is_constant(stride) && !index_exact_quotient(outer, stride))
            return false;
        outer = stride;
    }
    return true;
}

int layout_find_conflict(const Layout *layout, const List *positions, bool is_written)
{
    int count = list_count(positions);
    if (list_count(layout->strides) > MAX_RANK - 1)
        return 0;
    unsigned *moving = ARENA_ARRAY(unsigned, count), widest = 0;
    List *innermost = list_new(), *row_ends = list_new();
    for (int index = 0; index < count; index++) {
        const List *subscripts = split(layout, list_at(positions, index));
        moving[index] = moving_dimensions(layout, subscripts);
        if (__builtin_popcount(moving[index]) > __builtin_popcount(widest))
            widest = moving[index];
        list_add(innermost, list_last(subscripts));
        Expr *end = extreme(layout, list_last(subscripts), true);
        if ((moving[index] || !expr_equal(list_last(subscripts), list_at(positions, index))) && end)
            list_add(row_ends, end);
    }
    for (int index = 0; index < count && list_count(layout->strides) > 1; index++) {
        if ((moving[index] & ~widest) &&
            !(is_written && are_nested(layout, moving[index] | widest)))
            return index;
        if (!moving[index] && !stays_in_row(layout, list_at(innermost, index), row_ends))
            return index;
    }
    return -1;
}

static List *finished(const Layout *layout, const List *outer, Expr *last)
{
    List *result = list_new();
    for (int index = 0; index + 1 < list_count(outer); index++)
        list_add(result, draft_without_landmarks(layout->draft, list_at(outer, index)));
    if (layout->unit)
        list_add(result, draft_without_landmarks(layout->draft, last));
    return result;
}

List *layout_strides(const Layout *layout)
{
    return finished(layout, layout->strides, expr_index(layout->unit));
}

List *layout_subscripts(const Layout *layout, Expr *position)
{
    const List *subscripts = split(layout, position);
    Expr *last = index_difference(list_last(subscripts), layout->shift);
    return finished(layout, subscripts,
                    layout->unit > 1 ? index_exact_quotient(last, expr_index(layout->unit)) : last);
}
