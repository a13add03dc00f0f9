// Needs the effects of some host code; gives the calls that acquire its memory beforehand.
//
// An address is spelled in unsigned long arithmetic, which needs none of the user's type or member
// names. Where it cannot be told in advance, the whole named array is acquired, or else everything.
#include "normal/scope_effects.h"

#include "ir/walk.h"

enum {
    MOST_ACQUIRES = 24
};

const char ACQUIRE_DECLARATIONS[] =
    "typedef unsigned long __attribute__((__may_alias__, __unused__)) heddle_word; "
    "typedef int __attribute__((__may_alias__, __unused__)) heddle_int; "
    "static __inline__ __attribute__((__unused__)) void heddle_acquire_stretch(unsigned long "
    "heddle_a, "
    "unsigned long heddle_b, unsigned long heddle_bytes, int heddle_writes) { "
    "heddle_acquire((const void *)(heddle_a < heddle_b ? heddle_a : heddle_b), "
    "(heddle_a < heddle_b ? heddle_b - heddle_a : heddle_a - heddle_b) + heddle_bytes, "
    "heddle_writes); } ";

typedef struct {
    const Effects *changes;
    const Locals *locals;
    bool may_load;
} Speller;

static const char *spell_value(const Speller *speller, const Expr *expr);

static void add_local(Locals *locals, Variable *variable)
{
    g_hash_table_add(locals->variables, variable);
    g_hash_table_add(locals->names, (void *)variable->name);
}

Locals locals_of(const Function *function)
{
    Locals locals = {table_new(), table_new_by_name(), table_new(), function->location};
    FOR_EACH (char, name, function->other_names)
        g_hash_table_add(locals.names, name);
    FOR_EACH (Variable, parameter, function->parameters)
        add_local(&locals, parameter);
    FOR_EACH (Stmt, declare, stmt_find(function->body, STMT_DECLARE))
        add_local(&locals, declare->declare.variable);
    FOR_EACH (Expr, use, stmt_find_exprs(function->body, EXPR_VARIABLE))
        if (use->variable->declaration->kind == DECLARED_STATIC)
            add_local(&locals, use->variable);
        else
            g_hash_table_add(locals.variables, use->variable);
    FOR_EACH (Expr, address, stmt_find_exprs(function->body, EXPR_ADDRESS))
        if (address->operands[0]->kind == EXPR_VARIABLE)
            g_hash_table_add(locals.escaped, address->operands[0]->variable);
    return locals;
}

static const char *spell_name(const Speller *speller, const Variable *variable)
{
    const Declaration *declaration = variable->declaration;
    if (declaration->kind != DECLARED_GLOBAL)
        return declaration->kind != DECLARED_STATIC &&
                       g_hash_table_contains(speller->locals->variables, variable)
                   ? variable->name
                   : NULL;
    Location here = speller->locals->location;
    bool is_visible = g_strcmp0(declaration->location.file, here.file) == 0
                          ? declaration->location.line < here.line
                          : g_hash_table_contains(speller->locals->variables, variable);
    is_visible = is_visible && !g_hash_table_contains(speller->locals->names, variable->name);
    return is_visible ? declaration->spelling : NULL;
}

static bool is_steady(const Speller *speller, const Variable *variable)
{
    bool is_reachable = variable->declaration->kind == DECLARED_GLOBAL ||
                        variable->type->kind == TYPE_RECORD || variable->type->kind == TYPE_ARRAY ||
                        g_hash_table_contains(speller->locals->escaped, variable);
    return !g_hash_table_contains(speller->changes->changed, variable) &&
           !(is_reachable && speller->changes->stores_addresses);
}

static const char *spell_address(const Speller *speller, const Expr *object)
{
    if (object->kind == EXPR_DEREFERENCE)
        return spell_value(speller, object->operands[0]);
    if (object->kind == EXPR_MEMBER) {
        const char *whole = spell_address(speller, object->operands[0]);
        return whole ? arena_printf("(%s + %ldUL)", whole, (long)object->member.offset) : NULL;
    }
    if (object->kind != EXPR_VARIABLE || object->variable->declaration->is_register)
        return NULL;
    const Variable *variable = object->variable;
    const char *name =
        variable->declaration->kind == DECLARED_GLOBAL || is_steady(speller, variable)
            ? spell_name(speller, variable)
            : NULL;
    return name ? arena_printf("(unsigned long)&%s", name) : NULL;
}

static const char *spell_load(const Speller *speller, const Expr *object)
{
    bool is_word = object->type->size == 8;
    if (!speller->may_load || speller->changes->stores_addresses ||
        (!is_word && object->type != type_int))
        return NULL;
    FOR_EACH (const Expr, use, expr_find((Expr *)object, EXPR_VARIABLE))
        if (!is_steady(speller, use->variable))
            return NULL;
    const char *address = spell_address(speller, object);
    return address
               ? arena_printf("(unsigned long)*(heddle_%s *)%s", is_word ? "word" : "int", address)
               : NULL;
}

static const char *spell_arithmetic(const Speller *speller, const Expr *expr)
{
    const char *left = spell_value(speller, expr->operands[0]);
    const char *right = spell_value(speller, expr->operands[1]);
    bool wraps_early =
        expr->type->kind == TYPE_INTEGER && expr->type->size < 8 && !expr->type->is_signed;
    if (!left || !right || wraps_early)
        return NULL;
    if (expr->operands[0]->type->kind == TYPE_POINTER) {
        if (expr->type->kind != TYPE_POINTER || expr->type->element->size <= 0)
            return NULL;
        right = arena_printf("%ldUL * %s", (long)expr->type->element->size, right);
    }
    if (expr->op == OP_DIVIDE && expr->type->is_signed && expr->operands[1]->kind == EXPR_INTEGER &&
        expr->operands[1]->integer > 0)
        return arena_printf("(unsigned long)((long)%s / (long)%s)", left, right);
    const char *symbol = expr->op == OP_ADD        ? "+"
                         : expr->op == OP_SUBTRACT ? "-"
                         : expr->op == OP_MULTIPLY ? "*"
                                                   : NULL;
    return symbol ? arena_printf("(%s %s %s)", left, symbol, right) : NULL;
}

static bool keeps_value(const Type *to, const Type *from)
{
    return to->size == 8 || (to->size > from->size && (to->is_signed || !from->is_signed));
}

static const char *spell_value(const Speller *speller, const Expr *expr)
{
    if (!type_is_integral(expr->type) && expr->type->kind != TYPE_POINTER)
        return NULL;
    const Expr *operand;
    const char *name;
    switch (expr->kind) {
    case EXPR_INTEGER:
        return arena_printf("%luUL", (unsigned long)expr->integer);
    case EXPR_VARIABLE:
        name = is_steady(speller, expr->variable) ? spell_name(speller, expr->variable) : NULL;
        return name ? arena_printf("(unsigned long)%s%s",
                                   expr->variable->declaration->is_reference ? "&" : "", name)
                    : NULL;
    case EXPR_ADDRESS:
        return spell_address(speller, expr->operands[0]);
    case EXPR_CAST:
        operand = expr->operands[0];
        if (operand->type->kind == TYPE_ARRAY)
            return spell_address(speller, operand);
        return keeps_value(expr->type, operand->type) ? spell_value(speller, operand) : NULL;
    case EXPR_BINARY:
        return spell_arithmetic(speller, expr);
    case EXPR_MEMBER:
    case EXPR_DEREFERENCE:
        return spell_load(speller, expr);
    default:
        return NULL;
    }
}

static const char *spell_exact_call(const Speller *speller, const HostAccess *access)
{
    const char *address = spell_value(speller, access->address);
    const char *bytes = access->bytes ? spell_value(speller, access->bytes) : NULL;
    if (!address || !bytes)
        return NULL;
    if (!access->last_address)
        return arena_printf("heddle_acquire((const void *)%s, %s, %d), ", address, bytes,
                            access->writes);
    const char *last = spell_value(speller, access->last_address);
    const char *lower = spell_value(speller, access->lower);
    const char *upper = spell_value(speller, access->upper);
    const char *cast = access->upper->type->is_signed ? "(long)" : "";
    if (!last || !lower || !upper)
        return NULL;
    return arena_printf("%s%s < %s%s ? heddle_acquire_stretch(%s, %s, %s, %d) : (void)0, ", cast,
                        lower, cast, upper, address, last, bytes, access->writes);
}

static const char *spell_call(Speller *speller, const HostAccess *access)
{
    speller->may_load = access->is_certain;
    const char *exact = access->address ? spell_exact_call(speller, access) : NULL;
    if (exact)
        return exact;
    const Variable *holder = access->address ? address_holder(access->address) : NULL;
    const char *name = holder && holder->type->size > 0 ? spell_name(speller, holder) : NULL;
    return name ? arena_printf("heddle_acquire(&%s, sizeof %s, %d), ", name, name, access->writes)
                : arena_printf("heddle_acquire(0, 0, %d), ", access->writes);
}

const char *reacquire_text(Expr *target, const Effects *changes, const Locals *locals)
{
    const char *address = spell_address(&(Speller){changes, locals, true}, target);
    if (!address || target->type->size <= 0 || target->type->size > 8)
        return NULL;
    return arena_printf("{ void *heddle_target = (void *)%s; char heddle_value[%d]; "
                        "__builtin_memcpy(heddle_value, heddle_target, sizeof heddle_value); "
                        "heddle_acquire(heddle_target, sizeof heddle_value, 1); "
                        "__builtin_memcpy(heddle_target, heddle_value, sizeof heddle_value); }",
                        address, (int)target->type->size);
}

const char *acquire_text(const Effects *effects, const Effects *changes, const Locals *locals)
{
    Speller speller = {changes, locals, false};
    List *calls = list_new();
    bool writes = false;
    FOR_EACH (const HostAccess, access, effects->accesses) {
        writes |= access->writes;
        if (list_count(calls) > MOST_ACQUIRES)
            continue;
        const char *call = spell_call(&speller, access);
        if (!list_has_text(calls, call))
            list_add(calls, call);
    }
    if (list_count(calls) > MOST_ACQUIRES)
        return arena_printf("heddle_acquire(0, 0, %d), ", writes);
    GString *text = arena_string();
    FOR_EACH (const char, call, calls)
        g_string_append(text, call);
    return text->str;
}
