// Reads integer expressions and conditions as piecewise affine functions and sets.
//
// A part that is not affine becomes a symbol if it is fixed for the whole tree, as rows * cols is.
// Otherwise it becomes an unknown, and the function's domain holds what is known of it.
#include "model/affine.h"

#include "ir/walk.h"

enum {
    MAX_PIECES = 12,
    MAX_CLOSE_PIECES = 48,
    MAX_CONSTANT_SHIFT = 40
};

static bool note_declaration(Stmt *stmt, void *context)
{
    Reader *reader = context;
    Expr *target = stmt_target(stmt);
    if (target && target->kind == EXPR_VARIABLE)
        list_add_once(reader->mutable_variables, target->variable);
    else if (target)
        list_add_once(reader->written_arrays, target->array);
    if (stmt->kind == STMT_FOR)
        list_add(reader->counters, stmt->loop.counter);
    if (stmt->kind == STMT_DECLARE && stmt->declare.value)
        g_hash_table_insert(reader->definitions, stmt->declare.variable, stmt->declare.value);
    else if (stmt->kind == STMT_DECLARE)
        list_add_once(reader->mutable_variables, stmt->declare.variable);
    return true;
}

static void free_value(void *value)
{
    isl_pw_aff_free(value);
}

Reader reader_open(Model *model, Stmt *tree)
{
    Reader reader = {.model = model,
                     .counters = list_new(),
                     .mutable_variables = list_new(),
                     .written_arrays = list_new(),
                     .definitions = g_hash_table_new(NULL, NULL),
                     .values = g_hash_table_new_full(NULL, NULL, NULL, free_value),
                     .steady_parts = list_new()};
    stmt_visit(tree, note_declaration, &reader);
    return reader;
}

void reader_close(Reader *reader)
{
    g_hash_table_unref(reader->definitions);
    g_hash_table_unref(reader->values);
}

static bool is_fixed(const Reader *reader, const Expr *expr)
{
    if (expr->kind == EXPR_LOAD || expr->kind == EXPR_INTRINSIC)
        return false;
    if (expr->kind == EXPR_VARIABLE)
        return !list_has(reader->counters, expr->variable) &&
               !list_has(reader->mutable_variables, expr->variable) &&
               !g_hash_table_contains(reader->definitions, expr->variable);
    for (int index = 0; index < expr->count; index++)
        if (!is_fixed(reader, expr->operands[index]))
            return false;
    return true;
}

// Whether the expression has one value within an iteration of the loops around it.
static bool is_steady(const Reader *reader, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return !list_has(reader->mutable_variables, expr->variable);
    if (expr->kind == EXPR_LOAD &&
        (list_has(reader->written_arrays, expr->array) || expr->array->may_coincide))
        return false;
    for (int index = 0; index < expr->count; index++)
        if (!is_steady(reader, expr->operands[index]))
            return false;
    return true;
}

static isl_pw_aff *give_constant(const Reader *reader, int64_t value)
{
    return affine_give_constant(reader->model, value);
}

// Takes `value`; the two bounds are taken too and may be NULL.
static isl_pw_aff *limit(isl_pw_aff *value, isl_pw_aff *lowest, isl_pw_aff *highest)
{
    if (lowest)
        value =
            isl_pw_aff_intersect_params(value, isl_pw_aff_ge_set(isl_pw_aff_copy(value), lowest));
    if (highest)
        value =
            isl_pw_aff_intersect_params(value, isl_pw_aff_le_set(isl_pw_aff_copy(value), highest));
    return value;
}

// The range of int and wider types is left out, so that a footprint which only that would bound
// counts as unbounded.
static isl_pw_aff *give_unknown(const Reader *reader, const Type *type)
{
    isl_pw_aff *value = affine_give_symbol(reader->model, symbol_new_unknown(reader->model));
    if (type->size < type_int->size)
        return limit(value, give_constant(reader, type_lowest(type)),
                     give_constant(reader, type_highest(type)));
    return type->is_signed ? value : limit(value, give_constant(reader, 0), NULL);
}

static bool fits_index(const Type *type)
{
    return type->is_signed || type->size < type_index->size;
}

static isl_pw_aff *give_opaque(Reader *reader, Expr *expr)
{
    if (!is_fixed(reader, expr) || !fits_index(expr->type))
        return give_unknown(reader, expr->type);
    return affine_give_symbol(reader->model, symbol_of(reader->model, expr));
}

static isl_pw_aff *remember(Reader *reader, const void *key, isl_pw_aff *value)
{
    g_hash_table_insert(reader->values, (void *)key, value);
    return isl_pw_aff_copy(value);
}

static isl_pw_aff *give_variable(Reader *reader, Expr *expr)
{
    Variable *variable = expr->variable;
    if (list_has(reader->counters, variable))
        return affine_give_symbol(reader->model, symbol_of(reader->model, expr));
    Expr *definition = g_hash_table_lookup(reader->definitions, variable);
    if (!definition || list_has(reader->mutable_variables, variable))
        return give_opaque(reader, expr);
    if (g_hash_table_contains(reader->values, variable))
        return isl_pw_aff_copy(g_hash_table_lookup(reader->values, variable));
    return remember(reader, variable, reader_give_value(reader, definition));
}

typedef isl_pw_aff *Giver(Reader *reader, Expr *expr);

// Equal parts that are steady share one unknown.
static isl_pw_aff *give_once(Reader *reader, Expr *part, Giver *give)
{
    if (!is_steady(reader, part))
        return give(reader, part);
    FOR_EACH (Expr, earlier, reader->steady_parts)
        if (expr_equal(earlier, part))
            return isl_pw_aff_copy(g_hash_table_lookup(reader->values, earlier));
    isl_pw_aff *value = give(reader, part);
    list_add(reader->steady_parts, part);
    return remember(reader, part, value);
}

// Whether the value, which is kept, lies in the type's range wherever it is defined.
static bool always_fits(const Reader *reader, isl_pw_aff *value, const Type *type)
{
    isl_set *below =
        isl_pw_aff_lt_set(isl_pw_aff_copy(value), give_constant(reader, type_lowest(type)));
    isl_set *above =
        isl_pw_aff_gt_set(isl_pw_aff_copy(value), give_constant(reader, type_highest(type)));
    isl_set *outside = isl_set_union(below, above);
    bool fits = isl_set_is_empty(outside) == isl_bool_true;
    isl_set_free(outside);
    return fits;
}

static isl_pw_aff *give_cast(Reader *reader, Expr *expr)
{
    const Type *from = expr->operands[0]->type, *to = expr->type;
    if (!type_is_integral(from))
        return give_once(reader, expr, give_opaque);
    bool widens = fits_index(from) && type_lowest(to) <= type_lowest(from) &&
                  type_highest(to) >= type_highest(from);
    if (!widens && is_fixed(reader, expr))
        return give_opaque(reader, expr);
    isl_pw_aff *value = reader_give_value(reader, expr->operands[0]);
    if (widens || always_fits(reader, value, to))
        return value;
    isl_pw_aff_free(value);
    return give_unknown(reader, to);
}

static isl_pw_aff *choose(Truth truth, isl_pw_aff *if_true, isl_pw_aff *if_false)
{
    return isl_pw_aff_union_add(isl_pw_aff_intersect_params(if_true, truth.when_true),
                                isl_pw_aff_intersect_params(if_false, truth.when_false));
}

static Truth give_at_least(isl_pw_aff *value, isl_pw_aff *bound)
{
    isl_set *when_true = isl_pw_aff_ge_set(isl_pw_aff_copy(value), isl_pw_aff_copy(bound));
    return (Truth){when_true, isl_pw_aff_lt_set(value, bound)};
}

// Takes all three. Where the dividend is within so many turns of the divisor's range, the remainder
// is known. That shows a store to a[(i + 1 + n) % n] to have a place of its own for each i.
static isl_pw_aff *with_first_turns(isl_pw_aff *dividend, isl_pw_aff *divisor, int turns,
                                    isl_pw_aff *otherwise)
{
    isl_set *is_first = isl_pw_aff_lt_set(isl_pw_aff_copy(dividend), isl_pw_aff_copy(divisor));
    is_first =
        isl_set_intersect(is_first, isl_pw_aff_gt_set(isl_pw_aff_copy(dividend),
                                                      isl_pw_aff_neg(isl_pw_aff_copy(divisor))));
    isl_pw_aff *known = isl_pw_aff_intersect_params(isl_pw_aff_copy(dividend), is_first);
    for (int turn = 0; turn < turns; turn++) {
        dividend = isl_pw_aff_sub(dividend, isl_pw_aff_copy(divisor));
        isl_set *is_within = isl_set_intersect(
            isl_pw_aff_nonneg_set(isl_pw_aff_copy(dividend)),
            isl_pw_aff_lt_set(isl_pw_aff_copy(dividend), isl_pw_aff_copy(divisor)));
        known = isl_pw_aff_union_add(
            known, isl_pw_aff_intersect_params(isl_pw_aff_copy(dividend), is_within));
    }
    isl_pw_aff_free(dividend);
    isl_pw_aff_free(divisor);
    otherwise = isl_pw_aff_subtract_domain(otherwise, isl_pw_aff_domain(isl_pw_aff_copy(known)));
    return isl_pw_aff_union_add(known, otherwise);
}

// A remainder has the dividend's sign and is smaller than the divisor. Dividing by zero is
// undefined, so nothing need hold there.
static isl_pw_aff *give_remainder(Reader *reader, Expr *expr)
{
    isl_pw_aff *divisor = reader_give_value(reader, expr->operands[1]);
    isl_pw_aff *size = isl_pw_aff_copy(divisor);
    size = isl_pw_aff_max(size, isl_pw_aff_neg(divisor));
    isl_pw_aff *largest = isl_pw_aff_sub(size, give_constant(reader, 1));
    isl_pw_aff *unknown = give_unknown(reader, type_index);
    isl_pw_aff *positive =
        limit(isl_pw_aff_copy(unknown), give_constant(reader, 0), isl_pw_aff_copy(largest));
    isl_pw_aff *negative = limit(unknown, isl_pw_aff_neg(largest), give_constant(reader, 0));
    isl_pw_aff *dividend = reader_give_value(reader, expr->operands[0]);
    isl_pw_aff *value = choose(give_at_least(isl_pw_aff_copy(dividend), give_constant(reader, 0)),
                               positive, negative);
    if (reader->is_close || reader->counts_turns)
        return with_first_turns(dividend, reader_give_value(reader, expr->operands[1]),
                                reader->is_close ? 1 : 2, value);
    isl_pw_aff_free(dividend);
    return value;
}

static isl_pw_aff *give_by_constant(Reader *reader, Expr *expr, int64_t constant)
{
    bool is_shift = expr->op == OP_SHIFT_RIGHT;
    if (expr->op == OP_BIT_AND)
        return limit(give_unknown(reader, type_index), give_constant(reader, 0),
                     give_constant(reader, constant));
    isl_pw_aff *value = reader_give_value(reader, expr->operands[0]);
    isl_pw_aff *divisor = give_constant(reader, is_shift ? INT64_C(1) << constant : constant);
    if (is_shift || expr->op == OP_FLOOR_DIVIDE)
        return isl_pw_aff_floor(isl_pw_aff_div(value, divisor));
    return expr->op == OP_DIVIDE ? isl_pw_aff_tdiv_q(value, divisor)
                                 : isl_pw_aff_tdiv_r(value, divisor);
}

static bool never_wraps(const Reader *reader, const Type *type)
{
    return type == type_index || (type == type_int && !reader->model->options->integers_wrap);
}

// The function of two affine operands that an operator is, or NULL.
typedef isl_pw_aff *Combiner(isl_pw_aff *, isl_pw_aff *);

static Combiner *find_combiner(const Reader *reader, const Expr *expr)
{
    if (expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM)
        return expr->op == OP_MINIMUM ? isl_pw_aff_min : isl_pw_aff_max;
    if (!never_wraps(reader, expr->type))
        return NULL;
    if (expr->op == OP_ADD || expr->op == OP_SUBTRACT)
        return expr->op == OP_ADD ? isl_pw_aff_add : isl_pw_aff_sub;
    bool has_constant =
        expr->operands[0]->kind == EXPR_INTEGER || expr->operands[1]->kind == EXPR_INTEGER;
    return expr->op == OP_MULTIPLY && has_constant ? isl_pw_aff_mul : NULL;
}

static bool divides_by_constant(const Expr *expr)
{
    const Expr *right = expr->operands[1];
    if (right->kind != EXPR_INTEGER || right->integer <= 0)
        return false;
    return expr->op == OP_DIVIDE || expr->op == OP_REMAINDER || expr->op == OP_FLOOR_DIVIDE ||
           expr->op == OP_BIT_AND ||
           (expr->op == OP_SHIFT_RIGHT && right->integer <= MAX_CONSTANT_SHIFT);
}

static isl_pw_aff *give_binary(Reader *reader, Expr *expr)
{
    Combiner *combine = find_combiner(reader, expr);
    bool is_extreme = expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM;
    if (combine && !(is_extreme && expr->type != type_index && is_fixed(reader, expr))) {
        isl_pw_aff *left = reader_give_value(reader, expr->operands[0]);
        return combine(left, reader_give_value(reader, expr->operands[1]));
    }
    bool is_spelled_out =
        (expr->op == OP_FLOOR_DIVIDE || reader->is_close) && divides_by_constant(expr);
    if (is_fixed(reader, expr) && !is_spelled_out)
        return give_opaque(reader, expr);
    if (divides_by_constant(expr))
        return give_by_constant(reader, expr, expr->operands[1]->integer);
    if (expr->op != OP_REMAINDER)
        return give_once(reader, expr, give_opaque);
    return reader->counts_turns ? give_remainder(reader, expr)
                                : give_once(reader, expr, give_remainder);
}

static isl_pw_aff *give_select(Reader *reader, Expr *expr)
{
    if (is_fixed(reader, expr))
        return give_opaque(reader, expr);
    Truth truth = reader_give_truth(reader, expr->operands[0]);
    isl_pw_aff *if_true = reader_give_value(reader, expr->operands[1]);
    return choose(truth, if_true, reader_give_value(reader, expr->operands[2]));
}

static isl_pw_aff *give_any_value(Reader *reader, Expr *expr)
{
    if (expr->kind == EXPR_INTEGER && (expr->type->is_signed || expr->integer >= 0))
        return give_constant(reader, expr->integer);
    if (expr->kind == EXPR_VARIABLE)
        return give_variable(reader, expr);
    if (expr->kind == EXPR_LOAD)
        return give_once(reader, expr, give_opaque);
    if (expr->type == type_bool) {
        Truth truth = reader_give_truth(reader, expr);
        return choose(truth, give_constant(reader, 1), give_constant(reader, 0));
    }
    if (expr->kind == EXPR_UNARY && expr->op == OP_NEGATE && never_wraps(reader, expr->type))
        return isl_pw_aff_neg(reader_give_value(reader, expr->operands[0]));
    if (expr->kind == EXPR_CAST)
        return give_cast(reader, expr);
    if (expr->kind == EXPR_BINARY)
        return give_binary(reader, expr);
    return expr->kind == EXPR_SELECT ? give_select(reader, expr) : give_opaque(reader, expr);
}

isl_pw_aff *reader_give_value(Reader *reader, Expr *expr)
{
    isl_pw_aff *value = give_any_value(reader, expr);
    if (isl_pw_aff_n_piece(value) > 1)
        value = isl_pw_aff_coalesce(value);
    if (isl_pw_aff_n_piece(value) <= (reader->is_close ? MAX_CLOSE_PIECES : MAX_PIECES))
        return value;
    isl_pw_aff_free(value);
    return give_opaque(reader, expr);
}

static Truth negated(Truth truth)
{
    return (Truth){truth.when_false, truth.when_true};
}

static Truth both(Truth first, Truth second)
{
    isl_set *second_fails = isl_set_intersect(isl_set_copy(first.when_true), second.when_false);
    return (Truth){isl_set_intersect(first.when_true, second.when_true),
                   isl_set_coalesce(isl_set_union(first.when_false, second_fails))};
}

static Truth give_comparison(Reader *reader, const Expr *condition)
{
    isl_pw_aff *left = reader_give_value(reader, condition->operands[0]);
    isl_pw_aff *right = reader_give_value(reader, condition->operands[1]);
    Operator op = condition->op;
    if (op == OP_LESS || op == OP_GREATER_EQUAL) {
        Truth truth = give_at_least(left, right);
        return op == OP_LESS ? negated(truth) : truth;
    }
    if (op == OP_GREATER || op == OP_LESS_EQUAL) {
        Truth truth = give_at_least(right, left);
        return op == OP_GREATER ? negated(truth) : truth;
    }
    isl_set *equal = isl_pw_aff_eq_set(isl_pw_aff_copy(left), isl_pw_aff_copy(right));
    Truth truth = {equal, isl_pw_aff_ne_set(left, right)};
    return op == OP_EQUAL ? truth : negated(truth);
}

static Truth give_opaque_truth(Reader *reader, Expr *condition)
{
    bool is_named = condition->kind == EXPR_VARIABLE || condition->kind == EXPR_LOAD;
    isl_pw_aff *flag =
        is_named ? reader_give_value(reader, condition) : give_opaque(reader, condition);
    return give_at_least(flag, give_constant(reader, 1));
}

static bool compares_integers(const Reader *reader, const Expr *condition)
{
    if (condition->kind != EXPR_BINARY || !operator_is_comparison(condition->op))
        return false;
    const Type *type = condition->operands[0]->type;
    return type_is_integral(type) && (fits_index(type) || !is_fixed(reader, condition));
}

static Truth give_any_truth(Reader *reader, Expr *condition)
{
    Operator op =
        condition->kind == EXPR_BINARY || condition->kind == EXPR_UNARY ? condition->op : OP_NONE;
    if (condition->kind == EXPR_INTEGER)
        return give_at_least(give_constant(reader, condition->integer), give_constant(reader, 1));
    if (op == OP_NOT)
        return negated(reader_give_truth(reader, condition->operands[0]));
    if (op == OP_AND || op == OP_OR) {
        Truth first = reader_give_truth(reader, condition->operands[0]);
        Truth second = reader_give_truth(reader, condition->operands[1]);
        return op == OP_AND ? both(first, second) : negated(both(negated(first), negated(second)));
    }
    if (compares_integers(reader, condition))
        return give_comparison(reader, condition);
    Expr *tested = condition->kind == EXPR_CAST ? condition->operands[0] : NULL;
    if (tested && type_is_integral(tested->type) && !is_fixed(reader, tested))
        return give_any_truth(reader,
                              expr_binary(OP_NOT_EQUAL, tested, expr_integer(tested->type, 0)));
    return give_opaque_truth(reader, condition);
}

Truth reader_give_truth(Reader *reader, Expr *condition)
{
    condition = expr_cast(type_bool, condition);
    Truth truth = give_any_truth(reader, condition);
    if (isl_set_n_basic_set(truth.when_true) <= MAX_PIECES &&
        isl_set_n_basic_set(truth.when_false) <= MAX_PIECES)
        return truth;
    isl_set_free(truth.when_true);
    isl_set_free(truth.when_false);
    return give_at_least(give_opaque(reader, condition), give_constant(reader, 1));
}

// counter >= max(a, b) is read as two constraints, where the maximum itself has two pieces.
static isl_set *give_bound(Reader *reader, Variable *counter, Expr *bound, bool is_lower)
{
    if (bound->kind == EXPR_BINARY && bound->op == (is_lower ? OP_MAXIMUM : OP_MINIMUM)) {
        isl_set *first = give_bound(reader, counter, bound->operands[0], is_lower);
        return isl_set_intersect(first, give_bound(reader, counter, bound->operands[1], is_lower));
    }
    isl_pw_aff *own = affine_give_symbol(reader->model, symbol_of_counter(reader->model, counter));
    isl_pw_aff *value = reader_give_value(reader, bound);
    return is_lower ? isl_pw_aff_ge_set(own, value) : isl_pw_aff_lt_set(own, value);
}

isl_set *reader_give_iterations(Reader *reader, const Loop *loop)
{
    isl_set *from = give_bound(reader, loop->counter, loop->lower, true);
    isl_set *iterations =
        isl_set_intersect(from, give_bound(reader, loop->counter, loop->upper, false));
    return isl_set_n_basic_set(iterations) > 1 ? isl_set_coalesce(iterations) : iterations;
}

Stmt *loops_around(const List *loops, Stmt *body)
{
    for (int index = list_count(loops) - 1; index >= 0; index--) {
        const Loop *loop = &((const Stmt *)list_at(loops, index))->loop;
        body = stmt_for(loop->counter, loop->lower, loop->upper, body);
    }
    return body;
}

isl_set *loops_give_iterations(Model *model, const List *loops, Expr *condition, Stmt *body)
{
    Reader reader = reader_open(model, loops_around(loops, body));
    Truth truth = reader_give_truth(&reader, condition);
    isl_set *points = truth.when_true;
    isl_set_free(truth.when_false);
    FOR_EACH (const Stmt, loop, loops)
        points = isl_set_intersect(points, reader_give_iterations(&reader, &loop->loop));
    reader_close(&reader);
    return points;
}
