// Writes isl's expressions, sets and functions back as ours.
#include "model/affine.h"

#include <isl/ast.h>

#include "ir/walk.h"

static Operator find_operator(enum isl_ast_expr_op_type type)
{
    static const Operator OPERATORS[] = {
        [isl_ast_expr_op_and] = OP_AND,
        [isl_ast_expr_op_and_then] = OP_AND,
        [isl_ast_expr_op_or] = OP_OR,
        [isl_ast_expr_op_or_else] = OP_OR,
        [isl_ast_expr_op_max] = OP_MAXIMUM,
        [isl_ast_expr_op_min] = OP_MINIMUM,
        [isl_ast_expr_op_minus] = OP_NEGATE,
        [isl_ast_expr_op_add] = OP_ADD,
        [isl_ast_expr_op_sub] = OP_SUBTRACT,
        [isl_ast_expr_op_mul] = OP_MULTIPLY,
        [isl_ast_expr_op_div] = OP_DIVIDE,
        [isl_ast_expr_op_fdiv_q] = OP_FLOOR_DIVIDE,
        [isl_ast_expr_op_pdiv_q] = OP_DIVIDE,
        [isl_ast_expr_op_pdiv_r] = OP_REMAINDER,
        [isl_ast_expr_op_zdiv_r] = OP_REMAINDER,
        [isl_ast_expr_op_eq] = OP_EQUAL,
        [isl_ast_expr_op_le] = OP_LESS_EQUAL,
        [isl_ast_expr_op_lt] = OP_LESS,
        [isl_ast_expr_op_ge] = OP_GREATER_EQUAL,
        [isl_ast_expr_op_gt] = OP_GREATER,
        [isl_ast_expr_op_address_of] = OP_NONE,
    };
    return type < 0 ? OP_NONE : OPERATORS[type];
}

// Takes the expression.
static Expr *expr_from_isl(isl_ast_expr *expr);

static Expr *argument(isl_ast_expr *expr, int position, const Type *type)
{
    return expr_cast(type, expr_from_isl(isl_ast_expr_op_get_arg(expr, position)));
}

static Expr *operation_from_isl(isl_ast_expr *expr)
{
    Operator op = find_operator(isl_ast_expr_op_get_type(expr));
    if (op == OP_NONE)
        return expr_select(argument(expr, 0, type_bool), argument(expr, 1, type_index),
                           argument(expr, 2, type_index));
    const Type *type = op == OP_AND || op == OP_OR ? type_bool : type_index;
    Expr *result = argument(expr, 0, type);
    if (op == OP_NEGATE)
        return expr_unary(op, result);
    for (int position = 1; position < isl_ast_expr_op_get_n_arg(expr); position++)
        result = expr_binary(op, result, argument(expr, position, type));
    return result;
}

static Expr *expr_from_isl(isl_ast_expr *expr)
{
    Expr *result = expr_index(0); // Stands in when the budget is spent.
    enum isl_ast_expr_type type = isl_ast_expr_get_type(expr);
    if (type == isl_ast_expr_op) {
        result = operation_from_isl(expr);
    } else if (type == isl_ast_expr_id) {
        isl_id *id = isl_ast_expr_id_get_id(expr);
        Symbol *symbol = isl_id_get_user(id);
        symbol->is_computed_with = true;
        result = expr_without_traps(symbol->value);
        isl_id_free(id);
    } else if (type == isl_ast_expr_int) {
        isl_val *value = isl_ast_expr_int_get_val(expr);
        result = expr_index(isl_val_get_num_si(value));
        isl_val_free(value);
    }
    isl_ast_expr_free(expr);
    return result;
}

static isl_ast_build *give_build(isl_set *known, isl_space *space)
{
    return isl_ast_build_from_context(isl_set_align_params(isl_set_copy(known), space));
}

Expr *expr_from_set(isl_set *known, isl_set *set)
{
    set = isl_set_coalesce(isl_set_gist(isl_set_compute_divs(set), isl_set_copy(known)));
    isl_ast_build *build = give_build(known, isl_set_get_space(set));
    set = isl_set_align_params(set, isl_ast_build_get_schedule_space(build));
    Expr *condition = expr_from_isl(isl_ast_build_expr_from_set(build, set));
    isl_ast_build_free(build);
    return expr_cast(type_bool, condition);
}

Expr *expr_from_value(isl_set *known, isl_pw_aff *value)
{
    isl_ast_build *build = give_build(known, isl_pw_aff_get_domain_space(value));
    value = isl_pw_aff_align_params(value, isl_ast_build_get_schedule_space(build));
    Expr *result = expr_from_isl(isl_ast_build_expr_from_pw_aff(build, value));
    isl_ast_build_free(build);
    return expr_cast(type_index, result);
}
