// Needs a lowered integer or pointer expression; gives it as a polynomial of type_index.
//
// Signed arithmetic moves over exactly, since it may not overflow. Unsigned and narrow arithmetic
// stays right modulo its width, which is enough until a value is widened, compared or divided.
// There it must be in range: the guard is asked to show that, or the operation is kept as it was.
#include "normal/symbolic.h"

#include "normal/tables.h"

enum {
    MAX_GROUP = 1 << 20,
    MAX_SHIFT = 40
};

const char INDEX_WRAPS[] = "an index or a bound wraps around in its integer type";
static const char PRODUCT_WRAPS[] = "a 64-bit product wraps around";

// The result need be right only modulo 2 to the power of `size` bytes, and says if it is more.
static Whole evaluate(Symbolic *symbolic, Expr *expr, int64_t size);

bool symbolic_wraps(const Symbolic *symbolic, const Type *type)
{
    if (type == type_index || type->kind != TYPE_INTEGER)
        return false;
    return type != type_int || symbolic->draft->options->integers_wrap;
}

List *needs_joined(List *first, List *second)
{
    if (!first || !second)
        return first ? first : second;
    List *joined = list_copy(first);
    FOR_EACH (const Need, need, second)
        list_add_once(joined, need);
    return joined;
}

bool needs_add(Symbolic *symbolic, List **needs, Expr *value, Interval range, const char *reason)
{
    if (interval_is_within(symbolic_interval(symbolic, value), range))
        return true;
    if (value->kind == EXPR_INTEGER || symbolic_grade(symbolic, value) > GRADE_COUNTED)
        return false;
    Need need = {expr_bool(true), value, range, reason};
    *needs = needs_joined(*needs, list_of(arena_copy(&need, sizeof need)));
    return true;
}

// Whether it may wrap even in 64 bits.
static bool is_huge(Expr *index)
{
    FOR_EACH (const Term, term, polynomial_from_expr(index))
        if (term->coefficient >> MAX_SHIFT != 0 && term->coefficient >> MAX_SHIFT != -1)
            return true;
    return false;
}

// An integer that the index arithmetic does not look into.
static Whole opaque(Expr *value)
{
    bool is_exact = value->type->is_signed || value->type->size < type_index->size ||
                    (value->kind == EXPR_INTEGER && value->integer >= 0);
    return (Whole){.index = expr_cast(type_index, value), .is_exact = is_exact};
}

static Whole opaque_operation(Symbolic *symbolic, Expr *expr)
{
    return opaque(symbolic_operation(symbolic, expr));
}

Whole symbolic_whole(Symbolic *symbolic, Expr *expr)
{
    return evaluate(symbolic, expr, expr->type->size);
}

Whole symbolic_exact(Symbolic *symbolic, Expr *expr)
{
    Whole whole = symbolic_whole(symbolic, expr);
    Interval range = type_interval(expr->type);
    if (whole.is_exact)
        return whole;
    bool is_tame = index_is_tame(whole.index, expr->type);
    if (!interval_is_within(symbolic_interval(symbolic, whole.index), range))
        whole.is_exact =
            is_tame && needs_add(symbolic, &whole.needs, whole.index, range, INDEX_WRAPS);
    else // The highest end of an interval stands for any value past it too
        whole.is_exact = expr->type->size < type_index->size ||
                         (is_tame && whole_bound_products(symbolic, &whole, INDEX_WRAPS));
    return whole.is_exact ? whole : opaque_operation(symbolic, expr);
}

static List *needs_under(Symbolic *symbolic, const List *needs, Expr *condition)
{
    if (!needs || symbolic_grade(symbolic, condition) > GRADE_COUNTED)
        return (List *)needs;
    List *narrowed = list_new();
    FOR_EACH (const Need, need, needs) {
        Need *copy = arena_copy(need, sizeof *need);
        copy->condition = expr_and(condition, need->condition);
        list_add(narrowed, copy);
    }
    return narrowed;
}

// x % 2 ? u + 1 : u - 1 is u - 1 + 2 * (x % 2) for an x that is not negative, and needs no branch.
static Expr *select_index(const Symbolic *symbolic, Expr *condition, Expr *if_true, Expr *if_false)
{
    int64_t gap;
    bool is_equality = expr_is_operation(condition, OP_EQUAL);
    if (!expr_compares_indices(condition) || (!is_equality && condition->op != OP_NOT_EQUAL) ||
        !expr_constant_difference(if_true, if_false, &gap))
        return index_select(condition, if_true, if_false);
    Expr *bit = condition->operands[0];
    const Expr *tested = condition->operands[1];
    if (!expr_is_operation(bit, OP_REMAINDER) || !expr_is_integer(bit->operands[1], 2) ||
        symbolic_interval(symbolic, bit).lowest < 0 ||
        (!expr_is_integer(tested, 0) && !expr_is_integer(tested, 1)))
        return index_select(condition, if_true, if_false);
    if (is_equality == (tested->integer == 1))
        return index_sum(if_false, expr_scale(bit, gap));
    return index_difference(if_true, expr_scale(bit, gap));
}

static Expr *field_sum(const Draft *draft, Expr *offset)
{
    return fields_offset(draft_fields(draft, offset), true);
}

// The fields and the size of an element must stay outside the select, where they can be seen.
static Expr *select_offset(const Draft *draft, Expr *condition, Expr *if_true, Expr *if_false)
{
    Expr *fields = field_sum(draft, if_true);
    if_true = index_difference(if_true, fields);
    if_false = index_difference(if_false, fields);
    int64_t content = greatest_common_divisor(index_content(if_true), index_content(if_false));
    Expr *unit = expr_index(MAX(content, 1));
    Expr *chosen = index_select(condition, index_exact_quotient(if_true, unit),
                                index_exact_quotient(if_false, unit));
    return index_sum(fields, expr_multiply(unit, chosen));
}

Whole whole_choice(Symbolic *symbolic, Expr *condition, Whole if_true, Whole if_false)
{
    const Draft *draft = symbolic->draft;
    bool shares_array =
        if_true.base && expr_equal(if_true.base, if_false.base) &&
        index_equal(field_sum(draft, if_true.index), field_sum(draft, if_false.index));
    Whole whole = {.is_exact = if_true.is_exact && if_false.is_exact};
    if (shares_array)
        whole.index = select_offset(draft, condition, if_true.index, if_false.index);
    else if (if_true.base && !index_equal(if_true.index, if_false.index))
        whole.index = expr_select(condition, if_true.index, if_false.index);
    else
        whole.index = select_index(symbolic, condition, if_true.index, if_false.index);
    // A trial looks for a step: k + (c ? 1 : 0) shows one, where c ? k + 1 : k does not.
    if (symbolic->is_trial && (shares_array || !if_true.base) &&
        !index_equal(if_true.index, if_false.index)) {
        Expr *gap = index_difference(if_true.index, if_false.index);
        if (symbolic_grade(symbolic, gap) == GRADE_FIXED)
            whole.index =
                index_sum(if_false.index, select_offset(draft, condition, gap, expr_index(0)));
    }
    if (if_true.base && if_false.base)
        whole.base =
            shares_array ? if_true.base : expr_select(condition, if_true.base, if_false.base);
    whole.needs = if_true.needs == if_false.needs
                      ? if_true.needs
                      : needs_joined(needs_under(symbolic, if_true.needs, condition),
                                     needs_under(symbolic, if_false.needs, expr_not(condition)));
    return whole;
}

static Whole evaluate_select(Symbolic *symbolic, Expr *expr, int64_t size)
{
    Expr *condition = symbolic_value(symbolic, expr->operands[0]);
    if (condition->kind == EXPR_INTEGER)
        return evaluate(symbolic, expr->operands[condition->integer ? 1 : 2], size);
    Whole arms[2];
    for (int side = 0; side < 2; side++) {
        const Path *path = symbolic_enter(symbolic, side ? expr_not(condition) : condition, false);
        arms[side] = evaluate(symbolic, expr->operands[1 + side], size);
        symbolic->path = path;
    }
    return whole_choice(symbolic, condition, arms[0], arms[1]);
}

// A test of counters, as in x - (x > 0), becomes a choice that the interior can do without.
static Whole evaluate_conversion(Symbolic *symbolic, Expr *expr)
{
    Expr *value = symbolic_operation(symbolic, expr);
    Expr *test = value->kind == EXPR_CAST ? value->operands[0] : NULL;
    if (!test || !expr_compares_indices(test) || symbolic_grade(symbolic, test) != GRADE_COUNTED)
        return opaque(value);
    return (Whole){.index = expr_select(test, expr_index(1), expr_index(0)), .is_exact = true};
}

// A uint64_t taken as a long. Data times a stride is trusted to be the place of a row.
static Whole evaluate_as_signed(Symbolic *symbolic, Expr *cast, Whole whole)
{
    if (!whole.is_exact && is_huge(whole.index))
        return opaque_operation(symbolic, cast);
    if (symbolic_grade(symbolic, whole.index) > GRADE_FIXED &&
        !whole_bound_products(symbolic, &whole, PRODUCT_WRAPS) &&
        !index_has_only_strides(symbolic, whole.index))
        return opaque_operation(symbolic, cast);
    whole.is_exact = true;
    return whole;
}

static Whole evaluate_cast(Symbolic *symbolic, Expr *expr, int64_t size)
{
    Expr *operand = expr->operands[0];
    const Type *from = operand->type, *to = expr->type;
    if (to->kind == TYPE_POINTER)
        return (Whole){.index = expr_index(0), .base = expr, .is_exact = true};
    if (from->kind != TYPE_INTEGER)
        return evaluate_conversion(symbolic, expr);
    Whole whole =
        size <= from->size ? evaluate(symbolic, operand, size) : symbolic_exact(symbolic, operand);
    if (to == type_index && size == to->size)
        return evaluate_as_signed(symbolic, expr, whole);
    if (whole.is_exact && !interval_is_within(type_interval(from), type_interval(to)))
        whole.is_exact =
            interval_is_within(symbolic_interval(symbolic, whole.index), type_interval(to));
    return whole;
}

static Whole evaluate_ring(Symbolic *symbolic, Expr *expr, int64_t size)
{
    bool is_modular = size < expr->type->size || symbolic_wraps(symbolic, expr->type);
    Whole operands[2] = {{.index = expr_index(0)}, {.index = expr_index(0)}};
    for (int index = 0; index < expr->count; index++)
        operands[index] = is_modular ? evaluate(symbolic, expr->operands[index], size)
                                     : symbolic_exact(symbolic, expr->operands[index]);
    Expr *left = operands[0].index, *right = operands[1].index, *index;
    if (expr->count == 1)
        index = index_difference(expr_index(expr->op == OP_NEGATE ? 0 : -1), left);
    else if (expr->op == OP_MULTIPLY)
        index = index_product(left, right);
    else
        index = (expr->op == OP_ADD ? index_sum : index_difference)(left, right);
    return (Whole){.index = index,
                   .is_exact = !is_modular,
                   .needs = needs_joined(operands[0].needs, operands[1].needs)};
}

// For a positive constant modulus.
static Expr *remainder_of(const Symbolic *symbolic, Expr *dividend, Expr *modulus)
{
    Expr *rest = index_divide(dividend, modulus).remainder;
    if (rest->kind == EXPR_INTEGER && symbolic_interval(symbolic, dividend).lowest >= 0)
        return expr_index((rest->integer % modulus->integer + modulus->integer) % modulus->integer);
    return expr_binary(OP_REMAINDER, dividend, modulus);
}

// A shift or a mask by a constant; the index is NULL for any other.
static Whole evaluate_bits(Symbolic *symbolic, Expr *expr, int64_t size)
{
    const Expr *right = symbolic_value(symbolic, expr->operands[1]);
    if (right->kind != EXPR_INTEGER || right->integer < 0 ||
        (expr->op != OP_BIT_AND && right->integer > MAX_SHIFT))
        return (Whole){0};
    if (expr->op == OP_SHIFT_LEFT) {
        Whole whole = evaluate(symbolic, expr->operands[0], size);
        whole.index = index_product(whole.index, expr_index(INT64_C(1) << right->integer));
        whole.is_exact = expr->type == type_index && size == type_index->size;
        return whole;
    }
    bool is_mask = expr->op == OP_BIT_AND;
    Whole whole = (is_mask ? symbolic_whole : symbolic_exact)(symbolic, expr->operands[0]);
    if ((!is_mask && !whole.is_exact) || symbolic_grade(symbolic, whole.index) > GRADE_COUNTED ||
        !index_is_tame(whole.index, expr->type) || (is_mask && right->integer > INT32_MAX))
        return (Whole){0};
    int64_t modulus = is_mask ? right->integer + 1 : INT64_C(1) << right->integer;
    if (is_mask && ((modulus & (modulus - 1)) != 0 || whole_may_overflow(symbolic, whole)))
        return (Whole){0};
    whole.is_exact = true;
    if (!is_mask)
        whole.index = expr_binary(OP_FLOOR_DIVIDE, whole.index, expr_index(modulus));
    else if (symbolic_interval(symbolic, whole.index).lowest >= 0)
        whole.index = remainder_of(symbolic, whole.index, expr_index(modulus));
    else
        whole.index = expr_binary(OP_BIT_AND, whole.index, expr_index(modulus - 1));
    return whole;
}

// x & ~3, x | 3 and x ^ 3 of a counter, which move within aligned groups; else the index is NULL.
static Whole evaluate_group(Symbolic *symbolic, Expr *expr)
{
    const Expr *right = symbolic_value(symbolic, expr->operands[1]);
    if (right->kind != EXPR_INTEGER)
        return (Whole){0};
    int64_t last =
        expr->op == OP_BIT_AND ? expr_unary(OP_COMPLEMENT, (Expr *)right)->integer : right->integer;
    if (last < 1 || last > MAX_GROUP || (last & (last + 1)) != 0)
        return (Whole){0};
    Whole whole = symbolic_exact(symbolic, expr->operands[0]);
    if (!whole.is_exact || whole.needs || symbolic_grade(symbolic, whole.index) != GRADE_COUNTED)
        return (Whole){0};
    Expr *first =
        expr_scale(expr_binary(OP_FLOOR_DIVIDE, whole.index, expr_index(last + 1)), last + 1);
    Expr *within = expr->op == OP_BIT_XOR ? expr_subtract(first, whole.index) : expr_index(0);
    whole.index = index_sum(first, expr_offset(within, expr->op == OP_BIT_AND ? 0 : last));
    return whole;
}

// A division, remainder, minimum or maximum; the index is NULL if it is better left as it is.
static Whole evaluate_of_exact(Symbolic *symbolic, Expr *expr)
{
    Whole left = symbolic_exact(symbolic, expr->operands[0]);
    Whole right = symbolic_exact(symbolic, expr->operands[1]);
    Expr *index = expr_binary(expr->op, left.index, right.index);
    bool divides = expr->op == OP_DIVIDE || expr->op == OP_REMAINDER;
    bool may_be_hash = expr->op == OP_REMAINDER && left.needs &&
                       right.index->kind != EXPR_INTEGER && left.index->kind != EXPR_VARIABLE &&
                       !expr_is_operation(left.index, OP_DIVIDE);
    if (!left.is_exact || !right.is_exact || may_be_hash ||
        (divides && symbolic_grade(symbolic, index) > GRADE_COUNTED))
        return (Whole){0};
    bool is_by_constant = right.index->kind == EXPR_INTEGER && right.index->integer > 0;
    if (expr->op == OP_REMAINDER && is_by_constant && right.index->integer <= INT32_MAX)
        index = remainder_of(symbolic, left.index, right.index);
    if (expr->op == OP_DIVIDE && is_by_constant) {
        Expr *quotient = index_exact_quotient(left.index, right.index);
        if (quotient)
            index = quotient;
        else if (symbolic_interval(symbolic, left.index).lowest >= 0 &&
                 (right.index->integer & (right.index->integer - 1)) == 0)
            index = expr_binary(OP_FLOOR_DIVIDE, left.index, right.index);
    }
    return (Whole){
        .index = index, .is_exact = true, .needs = needs_joined(left.needs, right.needs)};
}

static Whole evaluate_operator(Symbolic *symbolic, Expr *expr, int64_t size)
{
    Whole whole = {0};
    switch (expr->op) {
    case OP_NEGATE:
    case OP_COMPLEMENT:
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
        return evaluate_ring(symbolic, expr, size);
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_BIT_AND:
        whole = evaluate_bits(symbolic, expr, size);
        if (!whole.index && expr->op == OP_BIT_AND)
            whole = evaluate_group(symbolic, expr);
        break;
    case OP_BIT_OR:
    case OP_BIT_XOR:
        whole = evaluate_group(symbolic, expr);
        break;
    case OP_DIVIDE:
    case OP_REMAINDER:
    case OP_MINIMUM:
    case OP_MAXIMUM:
        whole = evaluate_of_exact(symbolic, expr);
        break;
    default:
        break;
    }
    return whole.index ? whole : opaque_operation(symbolic, expr);
}

Expr *symbolic_quotient(Symbolic *symbolic, Expr *dividend, Expr *divisor, List **needs)
{
    dividend = draft_without_landmarks(symbolic->draft, dividend);
    divisor = draft_without_landmarks(symbolic->draft, divisor);
    Expr *quotient = index_exact_quotient(dividend, divisor);
    if (quotient)
        return quotient;
    Expr *remainder = expr_binary(OP_REMAINDER, dividend, divisor);
    if (needs && !needs_add(symbolic, needs, remainder, (Interval){0, 0},
                            "a size in bytes is not a whole number of elements"))
        return expr_lost(type_index);
    return expr_binary(OP_DIVIDE, dividend, divisor);
}

// An offset that wraps leaves every array, so the source would have no meaning.
static List *needs_of_offset(Whole offset)
{
    if (index_hides_product(offset.index))
        return offset.needs;
    List *kept = NULL;
    FOR_EACH (const Need, need, offset.needs)
        if (need->reason != PRODUCT_WRAPS)
            kept = needs_joined(kept, list_of(need));
    return kept;
}

static Whole evaluate_intrinsic(Symbolic *symbolic, Expr *expr)
{
    bool is_distance = expr_is_intrinsic(expr, "distance");
    Whole whole = is_distance ? symbolic_distance(symbolic, expr->operands[0], expr->operands[1])
                              : symbolic_whole(symbolic, expr->operands[0]);
    Whole bytes = symbolic_whole(symbolic, expr->operands[expr->count - 1]);
    whole.needs = needs_joined(whole.needs, needs_of_offset(bytes));
    if (expr_is_intrinsic(expr, "advance"))
        whole.index = index_sum(whole.index, bytes.index);
    else
        whole.index = symbolic_quotient(symbolic, whole.index, bytes.index,
                                        is_distance ? NULL : &whole.needs);
    return whole;
}

static Whole evaluate_variable(Symbolic *symbolic, Expr *expr)
{
    const Binding *binding = symbolic_binding(symbolic, expr->variable);
    if (binding->whole.index)
        return binding->whole;
    if (expr->type->kind != TYPE_POINTER)
        return opaque(binding->value ? binding->value : expr);
    bool is_base = g_hash_table_contains(symbolic->draft->entry_values, expr->variable);
    return (Whole){.index = expr_index(0), .base = is_base ? expr : NULL, .is_exact = true};
}

static Whole evaluate(Symbolic *symbolic, Expr *expr, int64_t size)
{
    symbolic->work++;
    if (expr->type == type_bool)
        return opaque(symbolic_value(symbolic, expr));
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return evaluate_variable(symbolic, expr);
    case EXPR_CAST:
        return evaluate_cast(symbolic, expr, size);
    case EXPR_SELECT:
        return evaluate_select(symbolic, expr, size);
    case EXPR_UNARY:
    case EXPR_BINARY:
        return evaluate_operator(symbolic, expr, size);
    case EXPR_INTRINSIC:
        return evaluate_intrinsic(symbolic, expr);
    default:
        if (expr->type->kind != TYPE_POINTER)
            return opaque_operation(symbolic, expr);
        return (Whole){
            .index = expr_index(0), .base = symbolic_load(symbolic, expr), .is_exact = true};
    }
}
