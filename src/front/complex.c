// Needs operations on complex numbers; gives calls of the functions of library.in. A complex number
// is a struct of its two parts.
#include "front/reader.h"

#include "ir/walk.h"

static const char UNUSUAL[] = "an unusual use of a complex number";

const Type *complex_part_type(const Type *type)
{
    return ((const Field *)list_at(type->fields, 0))->type;
}

static Expr *call_library(Reader *reader, const char *name, const Type *real, Expr *first,
                          Expr *second)
{
    Function *function = library_function(reader, name, real);
    return expr_call(function, function->result, second ? 2 : 1, (Expr *[]){first, second});
}

Expr *make_complex(const Type *type, Expr *real, Expr *imaginary)
{
    const Type *part = complex_part_type(type);
    return expr_new(EXPR_LIST, type, 2,
                    (Expr *[]){make_conversion(part, real), make_conversion(part, imaginary)});
}

Expr *make_complex_part(Expr *number, bool is_imaginary)
{
    return make_member(number, list_at(number->type->fields, is_imaginary));
}

Expr *convert_complex(Reader *reader, const Type *type, Expr *value)
{
    if (type == value->type || type == type_void)
        return make_conversion(type, value);
    if (type->is_complex && type_is_arithmetic(value->type))
        return make_complex(type, value, expr_index(0));
    if (type->is_complex && value->type->is_complex)
        return call_library(reader,
                            complex_part_type(type) == type_float ? "complex_from_double"
                                                                  : "complex_from_float",
                            complex_part_type(type), value, NULL);
    if (type_is_arithmetic(type) && type != type_bool)
        return make_conversion(type, make_complex_part(value, false));
    return make_opaque(type, UNUSUAL, 1, &value);
}

Expr *make_complex_negation(Reader *reader, Expr *number)
{
    if (number->type->is_complex)
        return call_library(reader, "complex_negate", complex_part_type(number->type), number,
                            NULL);
    Expr *negation = make_unary(EXPR_UNARY, number->type, number);
    negation->op = OP_NEGATE;
    return negation;
}

// A real operand stays real: its missing part would turn an infinity into a NaN. libclang makes
// an integer complex all the same.
static Expr *in_precision(Reader *reader, const Type *type, Expr *operand)
{
    if (operand->kind == EXPR_LIST && operand->count == 2 &&
        type_is_integral(expr_without_casts(operand->operands[0])->type) &&
        operand->operands[1]->kind == EXPR_REAL && operand->operands[1]->real == 0)
        operand = operand->operands[0];
    return operand->type->is_complex ? convert_complex(reader, type, operand)
                                     : make_conversion(complex_part_type(type), operand);
}

static bool is_usual(const Type *type)
{
    return type->is_complex || type_is_arithmetic(type);
}

static bool has_doubles(const Expr *operand)
{
    return (operand->type->is_complex ? complex_part_type(operand->type) : operand->type) ==
           type_double;
}

Expr *make_complex_arithmetic(Reader *reader, Operator op, Expr *left, Expr *right)
{
    static const char *const NAMES[] = {[OP_ADD] = "add",
                                        [OP_SUBTRACT] = "subtract",
                                        [OP_MULTIPLY] = "multiply",
                                        [OP_DIVIDE] = "divide"};
    if (op >= G_N_ELEMENTS(NAMES) || !NAMES[op] || !is_usual(left->type) || !is_usual(right->type))
        return NULL;
    const Type *real = has_doubles(left) || has_doubles(right) ? type_double : type_float;
    const Type *type = type_complex(real);
    left = in_precision(reader, type, left);
    right = in_precision(reader, type, right);
    if (!left->type->is_complex && (op == OP_DIVIDE || !right->type->is_complex))
        left = convert_complex(reader, type, left);
    if (left->type == right->type)
        return call_library(reader, arena_printf("complex_%s", NAMES[op]), real, left, right);
    if (op == OP_SUBTRACT) {
        op = OP_ADD;
        right = make_complex_negation(reader, right);
    }
    bool is_left = left->type->is_complex;
    return call_library(reader, arena_printf("complex_%s_real", NAMES[op]), real,
                        is_left ? left : right, is_left ? right : left);
}

static bool can_be_read_twice(Expr *target)
{
    FOR_EACH (const Expr, call, expr_find(target, EXPR_CALL))
        if (!g_str_has_suffix(call->function->name, "operator[]") ||
            !call->function->is_from_system)
            return false;
    return list_count(expr_find(target, EXPR_ASSIGN)) == 0;
}

Expr *make_complex_update(Reader *reader, Operator op, Expr *target, Expr *value)
{
    if ((op == OP_ADD || op == OP_SUBTRACT) && target->type == value->type)
        return make_dereference(call_library(
            reader, "complex_add_to", complex_part_type(target->type), make_address(target),
            op == OP_ADD ? value : make_complex_negation(reader, value)));
    Expr *result =
        can_be_read_twice(target) ? make_complex_arithmetic(reader, op, target, value) : NULL;
    return result ? make_assignment(target, OP_NONE, target->type,
                                    convert_complex(reader, target->type, result))
                  : NULL;
}
