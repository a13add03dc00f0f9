// Builds the expressions of source trees. Unlike those of ir/expr.h, these take any type.
#include "front/reader.h"

const char INEXACT_CONSTANT[] = "a constant of an unusual type";

Expr *make_unary(ExprKind kind, const Type *type, Expr *operand)
{
    return expr_new(kind, type, 1, &operand);
}

Expr *make_opaque(const Type *type, const char *what, int count, Expr *const *operands)
{
    Expr *opaque = expr_new(EXPR_OPAQUE, type, count, operands);
    opaque->name = what;
    return opaque;
}

Expr *make_call(const Function *function, const Type *type, const List *arguments)
{
    return expr_call(function, type, list_count(arguments),
                     arguments ? (Expr **)arguments->pdata : NULL);
}

Expr *make_zero(const Type *type)
{
    if (type_is_arithmetic(type))
        return expr_number(type, 0);
    if (type->kind == TYPE_POINTER)
        return expr_null(type);
    return make_opaque(type, INEXACT_CONSTANT, 0, NULL);
}

Expr *make_conversion(const Type *type, Expr *value)
{
    if (type == value->type)
        return value;
    if (expr_is_constant(value) && type_is_arithmetic(type))
        return expr_cast(type, value);
    if (type != type_bool)
        return make_unary(EXPR_CAST, type, value);
    if (value->kind == EXPR_CAST && value->operands[0]->type == type_bool)
        return value->operands[0];
    value = make_conversion(decayed_type(value->type), value);
    return expr_raw_binary(OP_NOT_EQUAL, type_bool, value, make_zero(value->type));
}

// Such as x, *this or this->x: storing to it cannot move it.
static bool is_named_place(const Expr *place)
{
    while (place->kind == EXPR_MEMBER)
        place = place->operands[0];
    return (place->kind == EXPR_DEREFERENCE ? place->operands[0] : place)->kind == EXPR_VARIABLE;
}

Expr *make_address(Expr *object)
{
    if (object->kind == EXPR_DEREFERENCE)
        return object->operands[0];
    if (object->kind == EXPR_SELECT && object->operands[1]->type == object->operands[2]->type)
        return expr_new(EXPR_SELECT, type_pointer(object->type), 3,
                        (Expr *[]){object->operands[0], make_address(object->operands[1]),
                                   make_address(object->operands[2])});
    if (object->kind == EXPR_ASSIGN && !object->assign.yields_old_value &&
        is_named_place(object->operands[0]))
        return expr_new(EXPR_SEQUENCE, type_pointer(object->type), 2,
                        (Expr *[]){object, make_address(object->operands[0])});
    if (object->kind == EXPR_ASSIGN || object->kind == EXPR_SEQUENCE) {
        Expr *mentioned[] = {object, make_address(object->operands[object->kind == EXPR_SEQUENCE])};
        return make_opaque(type_pointer(object->type), "a reference to a result", 2, mentioned);
    }
    return make_unary(EXPR_ADDRESS, type_pointer(object->type), object);
}

Expr *make_dereference(Expr *pointer)
{
    if (pointer->type->kind != TYPE_POINTER)
        return make_opaque(pointer->type, "an access through an unusual pointer", 1, &pointer);
    return make_unary(EXPR_DEREFERENCE, pointer->type->element, pointer);
}

Expr *make_member(Expr *object, const Field *field)
{
    Expr *member = make_unary(EXPR_MEMBER, field->type, object);
    member->member.name = field->name;
    member->member.offset = field->offset;
    return member;
}

Expr *make_assignment(Expr *target, Operator op, const Type *operation_type, Expr *value)
{
    Expr *assignment = expr_new(EXPR_ASSIGN, target->type, 2, (Expr *[]){target, value});
    assignment->assign.op = op;
    assignment->assign.operation_type = operation_type;
    return assignment;
}

static bool is_shift(Operator op)
{
    return op == OP_SHIFT_LEFT || op == OP_SHIFT_RIGHT;
}

Expr *make_arithmetic(Operator op, Expr *left, Expr *right)
{
    bool left_points = left->type->kind == TYPE_POINTER;
    bool right_points = right->type->kind == TYPE_POINTER;
    if (left_points && right_points)
        return expr_raw_binary(op, type_index, left, right);
    if (right_points)
        return make_arithmetic(op, right, left);
    if (left_points)
        right = make_conversion(type_index, right);
    else if (is_shift(op))
        right = make_conversion(left->type, right);
    return expr_raw_binary(op, left->type, left, right);
}

Expr *make_compound_assignment(Operator op, Expr *target, Expr *value)
{
    if (target->type->kind == TYPE_POINTER)
        return make_assignment(target, op, target->type, make_conversion(type_index, value));
    if (is_shift(op) && type_is_arithmetic(target->type))
        value = make_conversion(type_promoted(target->type), value);
    return make_assignment(target, op, value->type, value);
}
