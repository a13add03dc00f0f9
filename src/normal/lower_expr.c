// Needs a source expression; emits its effects as statements and gives what is left of its value.
#include "normal/lower.h"

Expr *lower_temporary(Lowering *lowering, const char *name, Expr *value)
{
    Expr *temporary = expr_variable(variable_new(name, value->type));
    lower_emit(lowering, stmt_assign(temporary, value));
    return temporary;
}

void lower_refuse_type(Lowering *lowering, const Type *type)
{
    draft_refuse(lowering->draft, NULL, "line %d uses a value of type '%s'", lowering->line,
                 type->spelling ? type->spelling : "void");
}

static bool may_change(Stmt *effects, Expr *value)
{
    if (expr_mentions_any(value, stmt_variables_set(effects)))
        return true;
    FOR_EACH (const Stmt, assignment, stmt_find(effects, STMT_ASSIGN))
        if (!stmt_variable_set(assignment))
            return list_count(expr_find(value, EXPR_DEREFERENCE)) > 0;
    return false;
}

// Lowers `expr`, and first saves those of the earlier values that its effects could change.
static Expr *lower_after(Lowering *lowering, Expr *expr, int count, Expr **earlier)
{
    Stmt *outer = lower_open(lowering);
    Expr *value = lower_value(lowering, expr);
    Stmt *effects = lower_close(lowering, outer);
    for (int index = 0; index < count && !stmt_is_empty(effects); index++)
        if (may_change(effects, earlier[index]))
            earlier[index] = lower_temporary(lowering, "operand", earlier[index]);
    stmt_splice(lowering->block, effects);
    return value;
}

void lower_values(Lowering *lowering, int count, Expr *const *exprs, Expr **values)
{
    for (int index = 0; index < count; index++) {
        if (!type_is_scalar(exprs[index]->type))
            lower_refuse_type(lowering, exprs[index]->type);
        values[index] = lower_after(lowering, exprs[index], index, values);
    }
}

static Expr *convert(const Type *type, Expr *value)
{
    if (type == type_bool && value->type != type_bool)
        return expr_binary(OP_NOT_EQUAL, value, expr_number(value->type, 0));
    return expr_cast(type, value);
}

static Expr *lower_address(Lowering *lowering, Expr *object)
{
    Expr *place = lower_value(lowering, object);
    bool is_object = expr_is_object(object) || !type_is_scalar(object->type);
    if (is_object && place->kind == EXPR_DEREFERENCE)
        return place->operands[0];
    if (is_object && !(object->kind == EXPR_VARIABLE && object->variable->declaration->is_const))
        draft_refuse(lowering->draft, NULL, "line %d takes an address that Heddle cannot follow",
                     lowering->line);
    Expr *copy = lower_new_object(lowering, "value", object->type);
    lower_copy(lowering, copy, place);
    return copy->operands[0];
}

static Expr *lower_cast(Lowering *lowering, Expr *cast)
{
    Expr *operand = cast->operands[0];
    if (operand->type->kind == TYPE_ARRAY)
        return lower_address(lowering, operand);
    if (cast->type->kind == TYPE_POINTER && expr_is_integer(expr_without_casts(operand), 0))
        return expr_null(cast->type);
    Expr *value;
    lower_values(lowering, 1, &operand, &value);
    if ((cast->type->kind == TYPE_POINTER) != (operand->type->kind == TYPE_POINTER))
        draft_refuse(lowering->draft, NULL, "line %d converts between a pointer and an integer",
                     lowering->line);
    return cast->type->kind == TYPE_POINTER ? value : convert(cast->type, value);
}

// `type` is that of the left operand in the source, since lowered pointers keep no useful type.
static Expr *combine(Lowering *lowering, Operator op, const Type *type, Expr *left, Expr *right)
{
    if (type->kind != TYPE_POINTER || operator_is_comparison(op))
        return expr_binary(op, left, right);
    Expr *size = lower_size(lowering, type->element);
    if (right->type->kind == TYPE_POINTER)
        return expr_intrinsic("distance", type_index, 3, (Expr *[]){left, right, size});
    Expr *bytes = expr_multiply(expr_cast(type_index, right), size);
    return pointer_advanced(left, op == OP_ADD ? bytes : expr_unary(OP_NEGATE, bytes));
}

// Whether the statements only give harmless values to variables that `source` cannot name, as
// those of an inlined helper's parameters do. They can then run whether they are needed or not.
static bool can_run_anyway(Expr *source, const Stmt *effects)
{
    if (list_count(expr_find(source, EXPR_ASSIGN)) > 0)
        return stmt_is_empty(effects);
    FOR_EACH (const Stmt, stmt, effects->children)
        if (!stmt_variable_set(stmt) ||
            (stmt->kind == STMT_ASSIGN && expr_may_trap(stmt->assign.value)))
            return false;
    return true;
}

static Expr *lower_choice(Lowering *lowering, const Type *type, Expr *test, Expr *const arms[2])
{
    Expr *condition = lower_value(lowering, test);
    if (condition->kind == EXPR_INTEGER)
        return lower_value(lowering, arms[!condition->integer]);
    Expr *values[2];
    Stmt *effects[2];
    bool is_simple = type_is_scalar(type);
    for (int side = 0; side < 2; side++) {
        Stmt *outer = lower_open(lowering);
        values[side] = lower_value(lowering, arms[side]);
        effects[side] = lower_close(lowering, outer);
        is_simple &= can_run_anyway(arms[side], effects[side]);
    }
    if (is_simple) {
        stmt_splice(lowering->block, effects[0]);
        stmt_splice(lowering->block, effects[1]);
        return expr_select(condition, values[0], values[1]);
    }
    Expr *chosen = type_is_scalar(type) ? expr_variable(variable_new("chosen", type))
                                        : lower_new_object(lowering, "chosen", type);
    for (int side = 0; side < 2; side++) {
        Stmt *outer = lowering->block;
        lowering->block = effects[side];
        lower_copy(lowering, chosen, values[side]);
        lower_close(lowering, outer);
    }
    lower_emit_branch(lowering, condition, effects[0], effects[1]);
    return chosen;
}

static Expr *lower_binary(Lowering *lowering, Expr *expr)
{
    if (expr->op != OP_AND && expr->op != OP_OR) {
        Expr *values[2];
        lower_values(lowering, 2, expr->operands, values);
        return combine(lowering, expr->op, expr->operands[0]->type, values[0], values[1]);
    }
    int side = expr->op == OP_OR;
    Expr *arms[2];
    arms[side] = expr->operands[1];
    arms[!side] = expr_bool(side);
    Expr *choice = lower_choice(lowering, type_bool, expr->operands[0], arms);
    if (choice->kind != EXPR_SELECT || !expr_is_integer(choice->operands[1 + !side], side))
        return choice;
    return expr_binary(expr->op, choice->operands[0], choice->operands[1 + side]);
}

static Expr *lower_assignment(Lowering *lowering, Expr *expr, bool wants_value)
{
    Expr *target = expr->operands[0], *source = expr->operands[1];
    if (!wants_value && target->kind == EXPR_VARIABLE &&
        lower_allocation(lowering, target->variable, source))
        return NULL;
    Expr *place = lower_value(lowering, target);
    if (place->kind != EXPR_VARIABLE && place->kind != EXPR_DEREFERENCE)
        draft_refuse(lowering->draft, "use if and else", "line %d assigns to a choice of places",
                     lowering->line);
    Expr *address = place->count ? place->operands[0] : NULL;
    Expr *value = lower_after(lowering, source, place->count, &address);
    if (address)
        place = place_at(place->type, address);
    if (!type_is_scalar(place->type)) {
        lower_copy(lowering, place, value);
        return place;
    }
    Expr *old = place;
    if (wants_value && expr->assign.yields_old_value)
        old = lower_temporary(lowering, "old", place);
    if (expr->assign.op != OP_NONE && target->type->kind == TYPE_POINTER) {
        value = combine(lowering, expr->assign.op, target->type, old, value);
    } else if (expr->assign.op != OP_NONE) {
        const Type *type = expr->assign.operation_type;
        if (!type_is_scalar(type))
            lower_refuse_type(lowering, type);
        value = expr_binary(expr->assign.op, expr_cast(type, old), expr_cast(type, value));
        value = convert(target->type, value);
    }
    if (wants_value && address && !expr->assign.yields_old_value)
        old = value = lower_temporary(lowering, "stored", value);
    lower_copy(lowering, place, value);
    return old;
}

static Expr *lower_sequence_value(Lowering *lowering, Expr *sequence)
{
    for (int index = 0; index + 1 < sequence->count; index++)
        lower_effects(lowering, sequence->operands[index]);
    return lower_value(lowering, sequence->operands[sequence->count - 1]);
}

static Expr *lower_list(Lowering *lowering, Expr *list)
{
    Expr *place = lower_new_object(lowering, "value", list->type);
    lower_initialise(lowering, place, list);
    return place;
}

Expr *lower_value(Lowering *lowering, Expr *expr)
{
    if (expr->kind == EXPR_OPAQUE && expr->type->closure && g_str_equal(expr->name, "a lambda"))
        return lower_new_object(lowering, "lambda", expr->type);
    if (expr->kind == EXPR_OPAQUE)
        draft_refuse(lowering->draft, NULL, "line %d has %s", lowering->line, expr->name);
    if (expr->type->kind == TYPE_OTHER || expr->type->kind == TYPE_VOID)
        lower_refuse_type(lowering, expr->type);
    switch (expr->kind) {
    case EXPR_VARIABLE:
        return lower_variable(lowering, expr->variable);
    case EXPR_UNARY:
        return expr_unary(expr->op, lower_value(lowering, expr->operands[0]));
    case EXPR_BINARY:
        return lower_binary(lowering, expr);
    case EXPR_SELECT:
        return lower_choice(lowering, expr->type, expr->operands[0], expr->operands + 1);
    case EXPR_CAST:
        return lower_cast(lowering, expr);
    case EXPR_ASSIGN:
        return lower_assignment(lowering, expr, true);
    case EXPR_ADDRESS:
        return lower_address(lowering, expr->operands[0]);
    case EXPR_DEREFERENCE:
        return place_at(expr->type, lower_value(lowering, expr->operands[0]));
    case EXPR_MEMBER:
        return lower_field(lowering, lower_value(lowering, expr->operands[0]),
                           (Field){expr->member.name, expr->type, expr->member.offset});
    case EXPR_CALL:
        return lower_call(lowering, expr);
    case EXPR_SEQUENCE:
        return lower_sequence_value(lowering, expr);
    case EXPR_LIST:
        return lower_list(lowering, expr);
    default:
        return expr;
    }
}

void lower_effects(Lowering *lowering, Expr *expr)
{
    if (expr->kind == EXPR_ASSIGN) {
        lower_assignment(lowering, expr, false);
    } else if (expr->kind == EXPR_CALL) {
        lower_call(lowering, expr);
    } else if (expr->kind == EXPR_SEQUENCE || expr->kind == EXPR_CAST) {
        for (int index = 0; index < expr->count; index++)
            lower_effects(lowering, expr->operands[index]);
    } else if (expr->kind == EXPR_SELECT) {
        Expr *condition = lower_value(lowering, expr->operands[0]);
        Stmt *arms[2];
        for (int side = 0; side < 2; side++) {
            bool stops = lower_expr_stops(lowering, expr->operands[1 + side]);
            if (stops)
                lower_check(lowering, side ? condition : expr_not(condition));
            Stmt *outer = lower_open(lowering);
            if (!stops)
                lower_effects(lowering, expr->operands[1 + side]);
            arms[side] = lower_close(lowering, outer);
        }
        lower_emit_branch(lowering, condition, arms[0], arms[1]);
    } else {
        lower_value(lowering, expr);
    }
}
