// The one copy of each scalar, vector, pointer and complex type.
#include "ir/type.h"

#define INTEGER(bytes, signedness)                                                                 \
    {                                                                                              \
        .kind = TYPE_INTEGER, .is_signed = (signedness), .size = (bytes)                           \
    }

static const Type INTEGERS[2][4] = {
    {INTEGER(1, false), INTEGER(2, false), INTEGER(4, false), INTEGER(8, false)},
    {INTEGER(1, true), INTEGER(2, true), INTEGER(4, true), INTEGER(8, true)},
};
static const Type VOID = {.kind = TYPE_VOID, .size = 1};
static const Type BOOL = {.kind = TYPE_BOOL, .size = 1};
static const Type FLOAT = {.kind = TYPE_FLOAT, .is_signed = true, .size = 4};
static const Type DOUBLE = {.kind = TYPE_FLOAT, .is_signed = true, .size = 8};

const Type *const type_void = &VOID;
const Type *const type_bool = &BOOL;
const Type *const type_float = &FLOAT;
const Type *const type_double = &DOUBLE;
const Type *const type_int = &INTEGERS[1][2];
const Type *const type_unsigned = &INTEGERS[0][2];
const Type *const type_index = &INTEGERS[1][3];

const Type *type_integer(int64_t size, bool is_signed)
{
    g_assert(size == 1 || size == 2 || size == 4 || size == 8);
    return &INTEGERS[is_signed][g_bit_nth_lsf((gulong)size, -1)];
}

// The one vector or pointer type with this element and count.
static const Type *derived_type(TypeKind kind, const Type *element, int64_t count, int64_t size)
{
    static GHashTable *by_element;
    if (!by_element)
        by_element = table_new();
    List *known = g_hash_table_lookup(by_element, element);
    if (!known) {
        known = list_new();
        g_hash_table_insert(by_element, (void *)element, known);
    }
    FOR_EACH (const Type, type, known)
        if (type->kind == kind && type->count == count)
            return type;
    Type *type = ARENA_NEW(Type);
    *type = (Type){.kind = kind, .size = size, .element = element, .count = count};
    type->is_signed = kind == TYPE_VECTOR && element->is_signed;
    list_add(known, type);
    return type;
}

const Type *type_vector(const Type *element, int lanes)
{
    return lanes == 1 ? element : derived_type(TYPE_VECTOR, element, lanes, element->size * lanes);
}

const Type *type_pointer(const Type *element)
{
    return derived_type(TYPE_POINTER, element, 0, sizeof(void *));
}

const Type *type_complex(const Type *part)
{
    static Type types[2];
    Type *type = &types[part == type_float];
    if (type->fields)
        return type;
    List *fields = list_of(arena_copy(&(Field){"re", part, 0}, sizeof(Field)));
    list_add(fields, arena_copy(&(Field){"im", part, part->size}, sizeof(Field)));
    *type = (Type){.kind = TYPE_RECORD,
                   .size = 2 * part->size,
                   .count = -1,
                   .spelling = part == type_float ? "_Complex float" : "_Complex double",
                   .fields = fields,
                   .alignment = part->size,
                   .is_complex = true};
    return type;
}

const Type *type_lane(const Type *type)
{
    return type->kind == TYPE_VECTOR ? type->element : type;
}

bool type_is_integral(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_BOOL;
}

bool type_is_float(const Type *type)
{
    return type->kind == TYPE_FLOAT;
}

bool type_is_arithmetic(const Type *type)
{
    return type_is_integral(type) || type_is_float(type);
}

bool type_is_scalar(const Type *type)
{
    return type_is_arithmetic(type) || type->kind == TYPE_POINTER;
}

const Type *type_promoted(const Type *type)
{
    return type_is_integral(type) && type->size < type_int->size ? type_int : type;
}

int64_t type_lowest(const Type *type)
{
    return type->is_signed ? -type_highest(type) - 1 : 0;
}

int64_t type_highest(const Type *type)
{
    if (type->kind == TYPE_BOOL)
        return 1;
    if (type->size == 8)
        return INT64_MAX;
    return (INT64_C(1) << (8 * type->size - type->is_signed)) - 1;
}
