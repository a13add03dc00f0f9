// The draft's tables, and small questions about trees that several passes ask.
#include "normal/draft.h"

void draft_refuse(Draft *draft, const char *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    draft->refusal->text = arena_adopt(g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    draft->refusal->advice = advice;
    longjmp(*draft->refusal_exit, 1);
}

Capture *draft_capture(Draft *draft, const char *name, const Type *type, const char *text)
{
    Capture *capture = ARENA_NEW(Capture);
    *capture = (Capture){.variable = variable_new(name, type), .text = text};
    list_add(draft->region->captures, capture);
    g_hash_table_add(draft->entry_values, capture->variable);
    return capture;
}

Capture *draft_find_capture(const Draft *draft, const Variable *variable)
{
    FOR_EACH (Capture, capture, draft->region->captures)
        if (capture->variable == variable)
            return capture;
    return NULL;
}

Expr *draft_define(Draft *draft, const char *name, Expr *value)
{
    FOR_EACH (const Stmt, earlier, draft->definitions->children)
        if (expr_equal(earlier->declare.value, value))
            return expr_variable(earlier->declare.variable);
    Expr *defined = stmt_let(draft->definitions, name, value);
    g_hash_table_add(draft->entry_values, defined->variable);
    return defined;
}

Object *draft_object(const Draft *draft, const Expr *base)
{
    return base->kind == EXPR_VARIABLE ? g_hash_table_lookup(draft->objects, base->variable) : NULL;
}

Object *draft_declared_object(const Draft *draft, const Stmt *stmt)
{
    return stmt_is_marker(stmt, "declare") ? draft_object(draft, stmt->expr->operands[0]) : NULL;
}

const Landmark *draft_landmark(const Draft *draft, const Expr *expr)
{
    return expr->kind == EXPR_VARIABLE ? g_hash_table_lookup(draft->landmarks, expr->variable)
                                       : NULL;
}

bool landmark_is_internal(const Landmark *field)
{
    return field->name[0] == '_' && (field->name[1] == '_' || g_ascii_isupper(field->name[1]));
}

static Expr *replace_landmark(Expr *expr, void *draft)
{
    const Landmark *landmark = draft_landmark(draft, expr);
    return landmark ? expr_index(landmark->value) : expr;
}

Expr *draft_without_landmarks(const Draft *draft, Expr *expr)
{
    Expr *plain = expr_rewrite(expr, replace_landmark, (void *)draft);
    return plain == expr ? expr : expr_simplify(plain);
}

bool draft_is_invariant(const Draft *draft, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return g_hash_table_contains(draft->entry_values, expr->variable);
    if (expr->kind == EXPR_DEREFERENCE || expr->kind == EXPR_LOAD || expr->kind == EXPR_INTRINSIC)
        return false;
    for (int index = 0; index < expr->count; index++)
        if (!draft_is_invariant(draft, expr->operands[index]))
            return false;
    return true;
}

List *draft_fields(const Draft *draft, Expr *offset)
{
    List *fields = list_new();
    FOR_EACH (const Term, term, polynomial_from_expr(offset)) {
        bool is_alone = term->coefficient == 1 && list_count(term->factors) == 1;
        const Landmark *mark = is_alone ? draft_landmark(draft, list_at(term->factors, 0)) : NULL;
        if (mark && mark->record)
            list_add(fields, mark);
    }
    return fields;
}

bool fields_are_apart(const List *first, const List *second)
{
    FOR_EACH (const Landmark, one, first)
        FOR_EACH (const Landmark, other, second)
            if (one->record == other->record && one != other)
                return true;
    return false;
}

bool object_is_small(const Object *object)
{
    return object->type->size > 0 && object->type->size <= MAX_PRIVATE_BYTES;
}

bool types_share_bits(const Type *first, const Type *second)
{
    return first->size == second->size &&
           (first->kind == TYPE_INTEGER || first->kind == TYPE_FLOAT) &&
           (second->kind == TYPE_INTEGER || second->kind == TYPE_FLOAT);
}

Expr *expr_reinterpreted(const Type *type, Expr *value)
{
    if (type_is_float(type) == type_is_float(value->type))
        return expr_cast(type, value);
    const Type *bits = type_integer(type->size, false);
    if (!type_is_float(type))
        return expr_cast(
            type, expr_math(type->size == 4 ? "bits_of_float" : "bits_of_double", bits, 1, &value));
    value = expr_cast(bits, value);
    return expr_math(type->size == 4 ? "bits_as_float" : "bits_as_double", type, 1, &value);
}

Expr *expr_wrapping(Expr *expr)
{
    if (!expr_is_sum_or_product(expr) && !expr_is_operation(expr, OP_SHIFT_LEFT))
        return expr;
    const Type *bits = type_integer(expr->type->size, false);
    Expr *left = expr_cast(bits, expr->operands[0]);
    if (expr->count == 1)
        return expr_cast(expr->type, expr_unary(OP_NEGATE, left));
    return expr_cast(expr->type, expr_binary(expr->op, left, expr_cast(bits, expr->operands[1])));
}

bool stmt_is_marker(const Stmt *stmt, const char *name)
{
    return stmt->kind == STMT_EVALUATE && expr_is_intrinsic(stmt->expr, name);
}

Stmt *stmt_marker(const char *name, int count, Expr *const *operands)
{
    return stmt_evaluate(expr_intrinsic(name, type_void, count, operands));
}

static Stmt *in_block(Stmt *stmt, void *context)
{
    (void)context;
    return stmt->kind == STMT_BLOCK ? stmt : stmt_block(list_of(stmt));
}

static Stmt *flatten(Stmt *stmt, void *context)
{
    if (stmt->kind != STMT_BLOCK)
        return stmt_map_parts(stmt, in_block, context);
    Stmt *flat = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt->children)
        stmt_splice(flat, child);
    return flat;
}

Stmt *stmt_flattened(Stmt *stmt)
{
    return stmt_rewrite(stmt, flatten, NULL);
}

Stmt *stmt_requirement(Expr *value, int64_t lowest, int64_t highest, const char *reason)
{
    Stmt *stmt = stmt_new(STMT_REQUIRE);
    stmt->require.value = value;
    stmt->require.lowest = lowest;
    stmt->require.highest = highest;
    stmt->require.reason = reason;
    return stmt;
}

Stmt *stmt_set(Variable *variable, Expr *value)
{
    return stmt_assign(expr_variable(variable), value);
}

Variable *stmt_variable_set(const Stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE)
        return stmt->declare.variable;
    const Expr *target = stmt_target(stmt);
    return target && target->kind == EXPR_VARIABLE ? target->variable : NULL;
}

static bool note_variable_set(Stmt *stmt, void *variables)
{
    if (stmt_variable_set(stmt))
        list_add_once(variables, stmt_variable_set(stmt));
    return true;
}

List *stmt_variables_set(Stmt *stmt)
{
    List *variables = list_new();
    stmt_visit(stmt, note_variable_set, variables);
    return variables;
}

static bool note_own_break(Stmt *stmt, void *breaks)
{
    if (stmt->kind == STMT_BREAK)
        list_add(breaks, stmt);
    return stmt->kind != STMT_WHILE;
}

List *stmt_own_breaks(Stmt *stmt)
{
    List *breaks = list_new();
    stmt_visit(stmt, note_own_break, breaks);
    return breaks;
}

Expr *stmt_exit_test(const Stmt *stmt)
{
    bool is_branch = stmt && stmt->kind == STMT_IF && !stmt->branch.otherwise;
    const Stmt *then = is_branch ? stmt_only_child(stmt->branch.then) : NULL;
    return then && then->kind == STMT_BREAK ? stmt->branch.condition : NULL;
}

static void add_conjuncts(List *conjuncts, Expr *condition, bool holds)
{
    if (expr_is_operation(condition, OP_NOT)) {
        add_conjuncts(conjuncts, condition->operands[0], !holds);
    } else if (expr_is_operation(condition, holds ? OP_AND : OP_OR)) {
        add_conjuncts(conjuncts, condition->operands[0], holds);
        add_conjuncts(conjuncts, condition->operands[1], holds);
    } else if (!expr_is_integer(condition, holds)) {
        list_add(conjuncts, holds ? condition : expr_not(condition));
    }
}

List *expr_conjuncts(Expr *condition)
{
    List *conjuncts = list_new();
    add_conjuncts(conjuncts, condition, true);
    return conjuncts;
}

Object *draft_add_object(Draft *draft, const char *name, const Type *type, Variable *address)
{
    Object *object = ARENA_NEW(Object);
    *object = (Object){.name = name, .type = type, .address = address};
    g_hash_table_insert(draft->objects, address, object);
    g_hash_table_add(draft->entry_values, address);
    return object;
}
