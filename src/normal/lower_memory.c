// Needs source variables and types; gives their places and sizes, and copies whole structs.
#include "normal/lower.h"

// Longer runs of elements are copied or cleared by a loop.
enum {
    MAX_SPELLED_ELEMENTS = 16
};

Expr *place_at(const Type *type, Expr *address)
{
    return expr_new(EXPR_DEREFERENCE, type, 1, &address);
}

Expr *pointer_advanced(Expr *pointer, Expr *bytes)
{
    if (expr_is_integer(bytes, 0))
        return pointer;
    return expr_intrinsic("advance", pointer->type, 2, (Expr *[]){pointer, bytes});
}

static Expr *landmark_expr(Lowering *lowering, Landmark wanted)
{
    FOR_EACH (const Landmark, known, lowering->landmarks)
        if (known->value == wanted.value && known->record == wanted.record)
            return expr_variable(known->variable);
    wanted.variable = variable_new(wanted.name, type_index);
    Landmark *landmark = arena_copy(&wanted, sizeof wanted);
    list_add(lowering->landmarks, landmark);
    g_hash_table_insert(lowering->draft->landmarks, landmark->variable, landmark);
    g_hash_table_add(lowering->draft->entry_values, landmark->variable);
    return expr_variable(landmark->variable);
}

bool lower_is_unchanged(const Lowering *lowering, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return facts_is_unchanged(lowering->frame->facts, expr->variable) &&
               type_is_integral(expr->type);
    for (int index = 0; index < expr->count; index++)
        if (!lower_is_unchanged(lowering, expr->operands[index]))
            return false;
    return expr->kind == EXPR_INTEGER || expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY ||
           expr->kind == EXPR_CAST;
}

// The length of a variable-length array whose own expression may have another value by now.
static Expr *measure_length(Lowering *lowering, const Type *wanted)
{
    FOR_EACH (const Variable, variable, lowering->frame->caller ? NULL : lowering->mentioned) {
        const char *text = variable->name;
        for (const Type *type = variable->type; type->element; type = type->element) {
            const char *element = arena_printf("%s[0]", text);
            if (type == wanted)
                return expr_variable(
                    draft_capture(lowering->draft, "length", type_index,
                                  arena_printf("(long)(sizeof %s / sizeof %s)", text, element))
                        ->variable);
            text = element;
        }
    }
    draft_refuse(lowering->draft, "give its length as a variable that never changes",
                 "the length of an array on line %d is not known", lowering->line);
}

static Expr *lower_length(Lowering *lowering, const Type *type)
{
    if (type->count >= 0)
        return type->count <= 1 ? expr_index(type->count)
                                : landmark_expr(lowering, (Landmark){.value = type->count,
                                                                     .name = "row_length"});
    Expr *length = g_hash_table_lookup(lowering->frame->places, type);
    if (length)
        return length;
    if (type->length && lower_is_unchanged(lowering, type->length) &&
        lower_can_name(lowering, type->length))
        return lower_value(lowering, type->length);
    length = measure_length(lowering, type);
    g_hash_table_insert(lowering->frame->places, (void *)type, length);
    return length;
}

Expr *lower_size(Lowering *lowering, const Type *type)
{
    if (type->kind == TYPE_ARRAY)
        return expr_multiply(lower_length(lowering, type), lower_size(lowering, type->element));
    if (type->size < 0)
        draft_refuse(lowering->draft, NULL, "line %d uses an array of '%s'", lowering->line,
                     type->spelling);
    return expr_index(type->size);
}

Expr *lower_field(Lowering *lowering, Expr *record, Field field)
{
    Landmark landmark = {
        .value = field.offset, .record = record->type, .name = field.name, .type = field.type};
    return place_at(field.type,
                    pointer_advanced(record->operands[0], landmark_expr(lowering, landmark)));
}

static Expr *element_at(Lowering *lowering, Expr *array, Expr *index)
{
    const Type *element = array->type->element;
    return place_at(element, pointer_advanced(array->operands[0],
                                              expr_multiply(index, lower_size(lowering, element))));
}

Expr *lower_new_object(Lowering *lowering, const char *name, const Type *type)
{
    Expr *address = expr_variable(variable_new(name, type_pointer(type_void)));
    draft_add_object(lowering->draft, name, type, address->variable)->is_local = true;
    lowering->team_has_memory = true;
    lower_emit(lowering, stmt_marker("declare", 1, &address));
    return place_at(type, address);
}

static Expr *fold_named_constant(Expr *expr, void *facts)
{
    if (expr->kind != EXPR_VARIABLE || !facts_is_unchanged(facts, expr->variable))
        return expr;
    const Stmt *declaration = facts_usage(facts, expr->variable)->declaration;
    Expr *value = declaration ? declaration->declare.value : NULL;
    return value && value->kind == EXPR_INTEGER ? value : expr;
}

// In C an array whose length is a `const int` has a variable length, though its size is known.
const Type *type_with_known_size(const Facts *facts, const Type *type)
{
    if (!type->element || type->size >= 0)
        return type;
    Type *sized = arena_copy(type, sizeof *type);
    const Expr *length = expr_rewrite(type->length, fold_named_constant, (void *)facts);
    sized->element = type_with_known_size(facts, type->element);
    if (length && length->kind == EXPR_INTEGER)
        sized->count = length->integer;
    if (sized->count < 0 || sized->element->size < 0)
        return type;
    sized->size = sized->count * sized->element->size;
    return sized;
}

Expr *lower_new_place(Lowering *lowering, const Variable *variable)
{
    if (!type_is_scalar(variable->type) ||
        facts_usage(lowering->frame->facts, variable)->is_addressed)
        return lower_new_object(lowering, variable->name,
                                type_with_known_size(lowering->frame->facts, variable->type));
    Variable *scalar = variable_new(variable->name, variable->type);
    lower_emit(lowering, stmt_declare(scalar, NULL));
    return expr_variable(scalar);
}

Expr *lower_declare(Lowering *lowering, Variable *variable)
{
    for (const Type *type = variable->type; type->element; type = type->element)
        if (type->length && !lower_is_unchanged(lowering, type->length))
            g_hash_table_insert(
                lowering->frame->places, (void *)type,
                lower_temporary(lowering, "length", lower_value(lowering, type->length)));
    Expr *place = lower_new_place(lowering, variable);
    g_hash_table_insert(lowering->frame->places, variable, place);
    return place;
}

static void add_padding(List *fields, int64_t offset, int64_t end)
{
    for (int64_t size; offset < end; offset += size) {
        size = type_unsigned->size;
        while (offset % size != 0 || offset + size > end)
            size /= 2;
        Field padding = {"padding", type_integer(size, false), offset};
        list_add(fields, arena_copy(&padding, sizeof padding));
    }
}

static const List *with_padding(const Type *type)
{
    List *fields = list_copy(type->fields);
    int64_t end = 0;
    FOR_EACH (const Field, field, type->fields) {
        add_padding(fields, end, field->offset);
        end = MAX(end, field->offset + field->type->size);
    }
    add_padding(fields, end, type->is_empty ? 0 : type->size);
    return fields;
}

static const List *fields_of(Lowering *lowering, const Type *type)
{
    if (type->kind == TYPE_OTHER)
        lower_refuse_type(lowering, type);
    if (!type->fields && !type->is_empty)
        draft_refuse(lowering->draft, "assign its members one by one", "line %d sets a whole '%s'",
                     lowering->line, type->spelling ? type->spelling : "array");
    return lowering->fills_padding ? with_padding(type) : type->fields;
}

// Copies elements from `first` on, or clears them if there is no source.
static void fill_elements(Lowering *lowering, Expr *array, Expr *source, int64_t first)
{
    int64_t count = array->type->count - first;
    bool is_spelled = array->type->count >= 0 && count <= MAX_SPELLED_ELEMENTS;
    HiddenLoop loop = {0};
    if (!is_spelled) {
        Expr *length =
            draft_without_landmarks(lowering->draft, lower_length(lowering, array->type));
        loop = lower_open_loop(lowering, expr_offset(length, -first));
    }
    for (int64_t step = 0; step < (is_spelled ? count : 1); step++) {
        Expr *index = expr_offset(is_spelled ? expr_index(step) : loop.counter, first);
        if (source)
            lower_copy(lowering, element_at(lowering, array, index),
                       element_at(lowering, source, index));
        else
            lower_zero(lowering, element_at(lowering, array, index));
    }
    if (!is_spelled)
        lower_close_loop(lowering, loop);
}

void lower_copy(Lowering *lowering, Expr *place, Expr *value)
{
    if (place->type->closure)
        return;
    if (type_is_scalar(place->type)) {
        bool converts = place->type->kind != TYPE_POINTER && value->type->kind != TYPE_POINTER;
        lower_emit(lowering, stmt_assign(place, converts ? expr_cast(place->type, value) : value));
    } else if (place->type->kind == TYPE_ARRAY) {
        fill_elements(lowering, place, value, 0);
    } else {
        const List *fields = fields_of(lowering, place->type);
        // The stores must not change the addresses.
        place = place_at(place->type, lower_temporary(lowering, "to", place->operands[0]));
        value = place_at(place->type, lower_temporary(lowering, "from", value->operands[0]));
        FOR_EACH (const Field, field, fields)
            lower_copy(lowering, lower_field(lowering, place, *field),
                       lower_field(lowering, value, *field));
    }
}

void lower_zero(Lowering *lowering, Expr *place)
{
    if (place->type->kind == TYPE_POINTER)
        lower_copy(lowering, place, expr_null(place->type));
    else if (type_is_scalar(place->type))
        lower_copy(lowering, place, expr_number(place->type, 0));
    else if (place->type->kind == TYPE_ARRAY)
        fill_elements(lowering, place, NULL, 0);
    else
        FOR_EACH (const Field, field, fields_of(lowering, place->type))
            lower_zero(lowering, lower_field(lowering, place, *field));
}

void lower_initialise(Lowering *lowering, Expr *place, Expr *value)
{
    if (lower_construction(lowering, place, value))
        return;
    if (value->kind != EXPR_LIST) {
        lower_copy(lowering, place, lower_value(lowering, value));
    } else if (place->type->kind == TYPE_ARRAY) {
        for (int index = 0; index < value->count; index++)
            lower_initialise(lowering, element_at(lowering, place, expr_index(index)),
                             value->operands[index]);
        fill_elements(lowering, place, NULL, value->count);
    } else if (type_is_scalar(place->type)) {
        lower_initialise(lowering, place, value->count ? value->operands[0] : expr_index(0));
    } else {
        int index = 0;
        FOR_EACH (const Field, field,
                  fields_of(lowering, place->type->fields ? place->type : value->type)) {
            Expr *member = lower_field(lowering, place, *field);
            if (index < value->count)
                lower_initialise(lowering, member, value->operands[index++]);
            else
                lower_zero(lowering, member);
        }
    }
}
