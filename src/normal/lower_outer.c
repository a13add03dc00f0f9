// Needs a variable that the region names; gives its place, and captures it if it is from outside.
//
// A scalar of the user's function is captured by value if nothing else can reach it. Globals and
// variables whose address is abroad are memory like any other, so the guard watches over them.
#include "normal/lower.h"

enum {
    MAX_DEFINITION_SIZE = 24
};

// Whether the name means this variable where the region starts.
static bool is_visible(const Lowering *lowering, const Variable *variable, bool is_named_here)
{
    const Draft *draft = lowering->draft;
    const Declaration *declaration = variable->declaration;
    Location here = draft->region->location, there = declaration->location;
    if (declaration->kind == DECLARED_GLOBAL && !declaration->spelling)
        return false;
    if (declaration->kind == DECLARED_STATIC && lowering->frame->caller)
        return false;
    if (g_strcmp0(here.file, there.file) == 0 && there.line >= here.line &&
        !variable_is_automatic(variable))
        return false;
    if (declaration->kind == DECLARED_GLOBAL && draft->unit->is_cxx)
        return true;
    // A namesake that is declared earlier may hide it, unless the region's own text names it.
    if (is_named_here)
        return true;
    int namesakes = declaration->kind == DECLARED_STATIC ? -1 : 0;
    FOR_EACH (const char, name, draft->function->other_names)
        namesakes += g_str_equal(name, variable->name);
    if (namesakes > 0)
        return false;
    FOR_EACH (const Variable, other, g_hash_table_lookup(draft->facts->names, variable->name))
        if (other != variable && other->declaration->kind != DECLARED_GLOBAL &&
            (!variable_is_automatic(other) ||
             facts_usage(draft->facts, other)->first_mention < draft->stretch.before->number))
            return false;
    return true;
}

bool lower_can_name(const Lowering *lowering, Expr *expr)
{
    FOR_EACH (const Expr, name, expr_find(expr, EXPR_VARIABLE))
        if (!g_hash_table_contains(lowering->frame->places, name->variable) &&
            !is_visible(lowering, name->variable, false))
            return false;
    return true;
}

static const char *spelling_of(const Variable *variable)
{
    const Declaration *declaration = variable->declaration;
    return declaration->spelling ? declaration->spelling : variable->name;
}

static const Type *captured_type(const Type *type)
{
    if (type->kind != TYPE_POINTER)
        return type;
    const Type *element = type->element;
    while (element->kind == TYPE_ARRAY)
        element = element->element;
    return type_pointer(type_is_arithmetic(element) ? element : type_void);
}

static Expr *table_of(const Lowering *lowering, const Variable *variable)
{
    const Stmt *declaration = facts_usage(lowering->root->facts, variable)->declaration;
    Expr *value = declaration ? declaration->declare.value : variable->declaration->constant_value;
    return variable->declaration->is_const && value && expr_is_constant_table(value) ? value : NULL;
}

static Expr *outer_object(Lowering *lowering, Variable *variable)
{
    Draft *draft = lowering->draft;
    const Declaration *declaration = variable->declaration;
    Expr *table = table_of(lowering, variable);
    if (table && type_is_scalar(variable->type))
        return table;
    bool is_reachable = is_visible(lowering, variable, !lowering->frame->caller);
    if (table && !is_reachable) {
        Expr *copy = lower_new_object(lowering, variable->name, variable->type);
        draft_object(draft, copy->operands[0])->table = table;
        lower_initialise(lowering, copy, table);
        return copy;
    }
    if (!is_reachable || declaration->is_register ||
        (declaration->is_thread_local && lowering->is_threaded))
        draft_refuse(draft, "pass it as an argument",
                     "line %d uses '%s', which cannot be reached from where the nest starts",
                     lowering->line, variable->name);
    bool is_array = variable->type->kind == TYPE_ARRAY;
    const char *text = arena_printf(is_array ? "%s" : "&%s", spelling_of(variable));
    const char *name =
        arena_printf(type_is_scalar(variable->type) ? "%s_address" : "%s", variable->name);
    Capture *capture =
        draft_capture(draft, name, captured_type(type_pointer(variable->type)), text);
    Object *object =
        draft_add_object(draft, variable->name, type_with_known_size(draft->facts, variable->type),
                         capture->variable);
    object->is_captured = true;
    object->table = table;
    if (variable_is_automatic(variable) && !type_is_scalar(variable->type))
        object->lifetime = facts_lifetime(draft->facts, variable, draft->stretch);
    Expr *address = expr_variable(capture->variable);
    object->is_local = object->lifetime.starts_undefined;
    if (object->is_local)
        lower_emit(lowering, stmt_marker("declare", 1, &address));
    return place_at(variable->type, address);
}

// The expression that gave an unchanged variable its value, if it can be evaluated again. It shows
// how sizes are related: a pitch of 3 * width, or a count of rows * columns.
static Expr *known_definition(Lowering *lowering, const Variable *variable)
{
    const Stmt *declaration = facts_usage(lowering->root->facts, variable)->declaration;
    Expr *value = declaration ? declaration->declare.value : NULL;
    if (!value || !facts_is_unchanged(lowering->root->facts, variable))
        return NULL;
    if (expr_is_constant(value))
        return value;
    if (!type_is_integral(variable->type) || !lower_is_unchanged(lowering, value) ||
        expr_size_exceeds(value, MAX_DEFINITION_SIZE))
        return NULL;
    FOR_EACH (const Expr, operation, expr_find(value, EXPR_BINARY))
        if (expr_may_trap(operation))
            return NULL;
    return !expr_mentions(value, variable) && lower_can_name(lowering, value) ? value : NULL;
}

static Expr *outer_scalar(Lowering *lowering, Variable *variable)
{
    Draft *draft = lowering->draft;
    Expr *definition = known_definition(lowering, variable);
    Expr *value = definition ? lower_value(lowering, definition) : NULL;
    Expr *place = lower_new_place(lowering, variable);
    if (!value) {
        const char *text =
            arena_printf(variable->declaration->is_reference ? "&%s" : "%s", spelling_of(variable));
        const char *name = g_str_equal(variable->name, "this") ? "self" : variable->name;
        OuterScalar outer = {
            variable, draft_capture(draft, name, captured_type(variable->type), text), place};
        list_add(lowering->outer_scalars, arena_copy(&outer, sizeof outer));
        value = expr_variable(outer.capture->variable);
    }
    if (variable->type->kind == TYPE_POINTER) {
        Object *object =
            draft_add_object(draft, variable->name, variable->type->element, value->variable);
        object->is_captured = object->is_pointee = true;
        object->lifetime = facts_lifetime(draft->facts, variable, draft->stretch);
    }
    lower_copy(lowering, place, value);
    return place;
}

// A lambda's body works on the variables of the function that made it.
static Expr *captured_place(Lowering *lowering, Variable *variable)
{
    Frame *own = lowering->frame, *owner = own->caller;
    const Closure *closure = own->function->closure;
    while (owner && owner->function != closure->owner)
        owner = owner->caller;
    if (owner && list_has(closure->copied, variable) && !facts_is_unchanged(owner->facts, variable))
        draft_refuse(lowering->draft, "make it const",
                     "the lambda on line %d has its own copy of '%s'", lowering->line,
                     variable->name);
    if (!owner || (!owner->caller && !g_hash_table_contains(owner->places, variable) &&
                   !is_visible(lowering, variable, false)))
        draft_refuse(lowering->draft, "pass it as an argument", "line %d uses '%s' from elsewhere",
                     lowering->line, variable->name);
    lowering->frame = owner;
    Expr *place = lower_variable(lowering, variable);
    lowering->frame = own;
    return place;
}

Expr *lower_variable(Lowering *lowering, Variable *variable)
{
    const Draft *draft = lowering->draft;
    bool is_automatic = variable_is_automatic(variable);
    GHashTable *places = is_automatic ? lowering->frame->places : lowering->root->places;
    Expr *place = g_hash_table_lookup(places, variable);
    if (place)
        return place;
    if (is_automatic && lowering->frame->function->closure)
        return captured_place(lowering, variable);
    if (is_automatic ? lowering->frame->caller != NULL : variable->declaration->is_reference)
        draft_refuse(lowering->draft, "pass it as an argument", "line %d uses '%s' from elsewhere",
                     lowering->line, variable->name);
    Stmt *block = lowering->block;
    const SourceLoop *loop = lowering->loop;
    lowering->block = lowering->opening;
    lowering->loop = NULL;
    bool is_copied = is_automatic && type_is_scalar(variable->type) &&
                     (variable->declaration->is_const ||
                      facts_is_contained(draft->facts, variable, draft->stretch));
    place = (is_copied ? outer_scalar : outer_object)(lowering, variable);
    lowering->block = block;
    lowering->loop = loop;
    g_hash_table_insert(places, variable, place);
    if (!lowering->frame->caller)
        list_add(lowering->mentioned, variable);
    return place;
}
