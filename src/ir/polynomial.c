// Takes integer expressions apart into terms, and puts them together; see polynomial.h.
#include "ir/polynomial.h"

#include "ir/walk.h"

// A product is not multiplied out past this many terms; it stays one factor.
enum {
    MAX_PRODUCT_TERMS = 256
};

static int count_factor(const List *factors, const Expr *wanted)
{
    int count = 0;
    FOR_EACH (const Expr, factor, factors)
        count += expr_equal(factor, wanted);
    return count;
}

static bool term_has_same_factors(const Term *left, const Term *right)
{
    if (list_count(left->factors) != list_count(right->factors))
        return false;
    FOR_EACH (const Expr, factor, left->factors)
        if (count_factor(left->factors, factor) != count_factor(right->factors, factor))
            return false;
    return true;
}

// Coefficients wrap, which keeps the polynomial exact modulo 2^64.
static int64_t wrapping_product(int64_t left, int64_t right)
{
    return (int64_t)((uint64_t)left * (uint64_t)right);
}

static void add_term(Polynomial *sum, int64_t coefficient, List *factors)
{
    Term added = {coefficient, factors};
    FOR_EACH (Term, term, sum) {
        if (!term_has_same_factors(term, &added))
            continue;
        term->coefficient = (int64_t)((uint64_t)term->coefficient + (uint64_t)coefficient);
        if (term->coefficient == 0)
            g_ptr_array_remove(sum, term);
        return;
    }
    if (coefficient != 0)
        list_add(sum, arena_copy(&added, sizeof added));
}

static void add_product(Polynomial *sum, Expr *product, int64_t scale)
{
    Polynomial *left = polynomial_from_expr(product->operands[0]);
    Polynomial *right = polynomial_from_expr(product->operands[1]);
    if (list_count(left) * list_count(right) > MAX_PRODUCT_TERMS) {
        add_term(sum, scale, list_of(product));
        return;
    }
    FOR_EACH (const Term, first, left)
        FOR_EACH (const Term, second, right) {
            List *factors = list_copy(first->factors);
            list_add_all(factors, second->factors);
            int64_t coefficient = wrapping_product(first->coefficient, second->coefficient);
            add_term(sum, wrapping_product(scale, coefficient), factors);
        }
}

static void add_expr(Polynomial *sum, Expr *expr, int64_t scale)
{
    Operator op = expr->kind == EXPR_BINARY || expr->kind == EXPR_UNARY ? expr->op : OP_NONE;
    if (expr->kind == EXPR_INTEGER) {
        add_term(sum, wrapping_product(scale, expr->integer), list_new());
    } else if (op == OP_NEGATE) {
        add_expr(sum, expr->operands[0], wrapping_product(scale, -1));
    } else if (op == OP_ADD || op == OP_SUBTRACT) {
        add_expr(sum, expr->operands[0], scale);
        add_expr(sum, expr->operands[1], wrapping_product(scale, op == OP_ADD ? 1 : -1));
    } else if (op == OP_MULTIPLY) {
        add_product(sum, expr, scale);
    } else {
        add_term(sum, scale, list_of(expr));
    }
}

Polynomial *polynomial_from_expr(Expr *expr)
{
    Polynomial *sum = list_new();
    add_expr(sum, expr, 1);
    return sum;
}

Expr *term_product(const Term *term)
{
    Expr *product = expr_index(1);
    FOR_EACH (Expr, factor, term->factors)
        product = expr_multiply(product, factor);
    return product;
}

// Added terms come first, then subtracted ones, then the constant: n - i - 1.
Expr *polynomial_to_expr(const Polynomial *polynomial)
{
    Expr *sum = NULL;
    int64_t constant = 0;
    FOR_EACH (const Term, term, polynomial) {
        if (list_count(term->factors) == 0) {
            constant = term->coefficient;
        } else if (term->coefficient > 0) {
            Expr *product = expr_scale(term_product(term), term->coefficient);
            sum = sum ? expr_add(sum, product) : product;
        }
    }
    if (!sum && constant > 0) {
        sum = expr_index(constant);
        constant = 0;
    }
    FOR_EACH (const Term, term, polynomial)
        if (list_count(term->factors) > 0 && term->coefficient < 0) {
            Expr *product = expr_scale(term_product(term), wrapping_product(term->coefficient, -1));
            sum = sum ? expr_subtract(sum, product) : expr_unary(OP_NEGATE, product);
        }
    return sum ? expr_offset(sum, constant) : expr_index(constant);
}

static bool is_ring_operation(const Expr *expr)
{
    return expr->type == type_index && expr_is_sum_or_product(expr);
}

static Expr *simplify(Expr *expr, void *context);

static Expr *simplify_factors(Expr *expr, void *context)
{
    return expr_map(expr, is_ring_operation(expr) ? simplify_factors : simplify, context);
}

// Decides a comparison, minimum or maximum whose sides differ by a constant.
static Expr *decide_by_difference(Expr *expr)
{
    int64_t difference;
    if (expr->kind != EXPR_BINARY || expr->operands[0]->type != type_index)
        return expr;
    bool is_extreme = expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM;
    if ((!is_extreme && !operator_is_comparison(expr->op)) ||
        !expr_constant_difference(expr->operands[0], expr->operands[1], &difference))
        return expr;
    if (is_extreme)
        return expr->operands[(difference > 0) == (expr->op == OP_MINIMUM)];
    return expr_cast(expr->type, expr_binary(expr->op, expr_index(difference), expr_index(0)));
}

static Expr *simplify(Expr *expr, void *context)
{
    if (is_ring_operation(expr))
        return polynomial_to_expr(polynomial_from_expr(simplify_factors(expr, context)));
    return decide_by_difference(expr_map(expr, simplify, context));
}

Expr *expr_simplify(Expr *expr)
{
    return expr ? simplify(expr, NULL) : NULL;
}

bool expr_constant_difference(Expr *left, Expr *right, int64_t *difference)
{
    Polynomial *sum = polynomial_from_expr(left);
    add_expr(sum, right, -1);
    *difference = 0;
    FOR_EACH (const Term, term, sum) {
        if (list_count(term->factors) > 0)
            return false;
        *difference = term->coefficient;
    }
    return true;
}

// Counts its symbols first, and then the size of its constant.
static double clutter(Expr *index)
{
    double total = 0;
    FOR_EACH (const Term, term, polynomial_from_expr(index))
        total += ABS((double)term->coefficient) * (list_count(term->factors) > 0 ? 0x1p32 : 1);
    return total;
}

Expr *expr_without_turns(Expr *index, Expr *length)
{
    enum {
        MOST_TURNS = 4
    };
    for (int turn = 0; turn < MOST_TURNS && clutter(expr_subtract(index, length)) < clutter(index);
         turn++)
        index = expr_subtract(index, length);
    return expr_simplify(index);
}

Expr *expr_slope(Expr *expr, const Variable *variable)
{
    Polynomial *slope = list_new();
    FOR_EACH (const Term, term, polynomial_from_expr(expr)) {
        List *others = list_new();
        int degree = 0;
        FOR_EACH (Expr, factor, term->factors) {
            if (!expr_mentions(factor, variable))
                list_add(others, factor);
            else if (factor->kind != EXPR_VARIABLE || ++degree > 1)
                return NULL;
        }
        if (degree == 1)
            add_term(slope, term->coefficient, others);
    }
    return polynomial_to_expr(slope);
}

static Expr *dimension_stride(const Array *array, int dimension)
{
    if (array->storage != STORAGE_PRIVATE && array->storage != STORAGE_SHARED)
        return dimension < array->table_depth ? NULL : array->strides[dimension];
    int64_t stride = 1;
    for (int inner = dimension + 1; inner < array->rank; inner++)
        stride *= array->extents[inner];
    return expr_index(stride);
}

Expr *load_slope(const Expr *load, const Variable *variable)
{
    Expr *total = expr_index(0);
    for (int dimension = 0; dimension < load->count; dimension++) {
        Expr *slope = expr_slope(load->operands[dimension], variable);
        if (slope && expr_is_integer(slope, 0))
            continue;
        Expr *stride = dimension_stride(load->array, dimension);
        if (!slope || !stride)
            return NULL;
        total = expr_add(total, expr_multiply(slope, stride));
    }
    return expr_simplify(total);
}

bool index_equal(Expr *left, Expr *right)
{
    int64_t difference;
    return expr_constant_difference(left, right, &difference) && difference == 0;
}

static Expr *simplify_part(Expr *expr, void *context)
{
    (void)context;
    return expr_simplify(expr);
}

Stmt *stmt_simplify(Stmt *stmt)
{
    return stmt_rewrite_exprs(stmt, simplify_part, NULL);
}
