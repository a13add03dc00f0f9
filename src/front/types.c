// Needs libclang's types; gives ours.
#include "front/reader.h"

bool is_reference_type(CXType type)
{
    enum CXTypeKind kind = clang_getCanonicalType(type).kind;
    return kind == CXType_LValueReference || kind == CXType_RValueReference;
}

const Type *decayed_type(const Type *type)
{
    return type->kind == TYPE_ARRAY ? type_pointer(type->element) : type;
}

static const Type *named_type(TypeKind kind, CXType type)
{
    Type *named = ARENA_NEW(Type);
    named->kind = kind;
    named->size = kind == TYPE_RECORD ? MAX(clang_Type_getSizeOf(type), -1) : -1;
    named->count = -1;
    named->alignment = kind == TYPE_RECORD ? clang_Type_getAlignOf(type) : 0;
    named->spelling = take_string(clang_getTypeSpelling(type));
    return named;
}

static const Type *array_type(const Type *element, int64_t count, Expr *length)
{
    Type *array = ARENA_NEW(Type);
    array->kind = TYPE_ARRAY;
    array->element = element;
    array->count = count;
    array->size = count >= 0 && element->size >= 0 ? count * element->size : -1;
    array->length = length;
    return array;
}

// libclang keeps an array's qualifiers on the array, and drops them from its element.
static const Type *read_array_type(Reader *reader, CXType type, bool is_volatile)
{
    CXType element = clang_getCanonicalType(clang_getArrayElementType(type));
    int64_t count = type.kind == CXType_ConstantArray ? clang_getArraySize(type) : -1;
    if (!is_volatile)
        return array_type(read_type(reader, element), count, NULL);
    return array_type(named_type(TYPE_OTHER, type), count, NULL);
}

static const Type *read_complex_type(Reader *reader, CXType type)
{
    const Type *part = read_type(reader, clang_getElementType(type));
    return type_is_float(part) && !reader->request->is_cuda ? type_complex(part)
                                                            : named_type(TYPE_OTHER, type);
}

static const Type *convert_type(Reader *reader, CXType type)
{
    bool is_volatile = clang_isVolatileQualifiedType(type) && !reader->request->is_cuda;
    if (type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray ||
        type.kind == CXType_VariableArray)
        return read_array_type(reader, type, is_volatile);
    if (is_volatile)
        return named_type(TYPE_OTHER, type);
    switch (type.kind) {
    case CXType_Void:
        return type_void;
    case CXType_Bool:
        return type_bool;
    case CXType_Char_U:
    case CXType_UChar:
    case CXType_Char16:
    case CXType_Char32:
    case CXType_UShort:
    case CXType_UInt:
    case CXType_ULong:
    case CXType_ULongLong:
        return type_integer(clang_Type_getSizeOf(type), false);
    case CXType_Char_S:
    case CXType_SChar:
    case CXType_Short:
    case CXType_Int:
    case CXType_Long:
    case CXType_LongLong:
        return type_integer(clang_Type_getSizeOf(type), true);
    case CXType_Float:
        return type_float;
    case CXType_Double:
        return type_double;
    case CXType_Enum:
        return read_type(reader, clang_getEnumDeclIntegerType(clang_getTypeDeclaration(type)));
    case CXType_Pointer:
    case CXType_LValueReference:
    case CXType_RValueReference:
        return type_pointer(read_type(reader, clang_getPointeeType(type)));
    case CXType_NullPtr:
        return type_pointer(type_void);
    case CXType_Record:
        return named_type(TYPE_RECORD, type);
    case CXType_Complex:
        return read_complex_type(reader, type);
    default:
        return named_type(TYPE_OTHER, type);
    }
}

typedef struct {
    Reader *reader;
    List *fields;
} FieldSearch;

static enum CXVisitorResult read_field(CXCursor cursor, CXClientData context)
{
    FieldSearch *search = context;
    int64_t bits = clang_Cursor_getOffsetOfField(cursor);
    if (bits < 0 || clang_Cursor_isBitField(cursor)) {
        search->fields = NULL;
        return CXVisit_Break;
    }
    Field field = {cursor_name(cursor), read_type(search->reader, clang_getCursorType(cursor)),
                   bits / 8};
    list_add(search->fields, arena_copy(&field, sizeof field));
    return CXVisit_Continue;
}

static const List *read_fields(Reader *reader, CXType type)
{
    CXCursor declaration = clang_getTypeDeclaration(type);
    if (declaration.kind == CXCursor_UnionDecl || clang_Type_getSizeOf(type) < 0 ||
        !clang_isPODType(type) || type_is_lambda(type))
        return NULL;
    if (cursor_has_child(declaration, CXCursor_CXXBaseSpecifier))
        return NULL;
    FieldSearch search = {reader, list_new()};
    clang_Type_visitFields(type, read_field, &search);
    // A template's instance shows no bases, but they come before its first field.
    const Field *first = list_count(search.fields) ? list_at(search.fields, 0) : NULL;
    return first && first->offset == 0 ? search.fields : NULL;
}

static bool has_no_data(Reader *reader, CXType type)
{
    FieldSearch search = {reader, list_new()};
    clang_Type_visitFields(type, read_field, &search);
    return search.fields && list_count(search.fields) == 0 &&
           !cursor_has_child(clang_getTypeDeclaration(type), CXCursor_CXXBaseSpecifier);
}

// The host's unions and lambdas are never taken apart, nor objects that may point into themselves.
static bool is_taken_as_class(Reader *reader, CXType type)
{
    CXCursor declaration = clang_getTypeDeclaration(type);
    return reader->request->is_cuda ||
           (reader->request->is_cxx && clang_Type_getSizeOf(type) >= 0 && !clang_isPODType(type) &&
            declaration.kind != CXCursor_UnionDecl && !type_is_lambda(type) &&
            is_copied_as_bytes(type));
}

const Type *read_type(Reader *reader, CXType type)
{
    type = clang_getCanonicalType(type);
    if (type.kind != CXType_Invalid &&
        (reader->request->is_cuda || !clang_isVolatileQualifiedType(type)))
        type = clang_getCanonicalType(clang_getUnqualifiedType(type));
    // Canonical types are unique, so the first word of the handle tells them apart.
    const Type *known = g_hash_table_lookup(reader->types, type.data[0]);
    if (!known) {
        known = convert_type(reader, type);
        g_hash_table_insert(reader->types, type.data[0], (void *)known);
        if (type.kind == CXType_Record) {
            CXCursor record = clang_getTypeDeclaration(type);
            g_hash_table_insert(reader->records, (void *)known, arena_copy(&record, sizeof record));
        }
        // Only now, since a field may point to the struct itself.
        if (known->kind == TYPE_RECORD && !known->is_complex)
            ((Type *)known)->fields =
                (is_taken_as_class(reader, type) ? read_class_fields : read_fields)(reader, type);
        if (known->kind == TYPE_RECORD && known->size == 1)
            ((Type *)known)->is_empty = has_no_data(reader, type);
    }
    return known;
}

const Type *type_of(Reader *reader, CXCursor cursor)
{
    return read_type(reader, clang_getCursorType(cursor));
}

static bool declares_virtual_method(Cursors members)
{
    for (int index = 0; index < members.count; index++)
        if (cursor_is_function(members.at[index]) && clang_CXXMethod_isVirtual(members.at[index]))
            return true;
    return false;
}

bool shares_start(Reader *reader, const Type *derived, const Type *base)
{
    if (derived == base || (derived->size == base->size && base->size > 0))
        return true;
    if (reader->request->is_cuda && derived->fields && base->fields)
        return true;
    const CXCursor *record = g_hash_table_lookup(reader->records, derived);
    Cursors members = record ? cursor_children(*record) : (Cursors){0};
    CXCursor parent = clang_getNullCursor();
    for (int index = 0; index < members.count; index++) {
        if (members.at[index].kind != CXCursor_CXXBaseSpecifier)
            continue;
        if (!clang_Cursor_isNull(parent) || clang_isVirtualBase(members.at[index]))
            return false;
        parent = members.at[index];
    }
    if (clang_Cursor_isNull(parent))
        return false;
    // A class that brings the first virtual method puts its table pointer before its base.
    CXType type = clang_getCanonicalType(clang_getCursorType(parent));
    return (!declares_virtual_method(members) ||
            declares_virtual_method(cursor_children(clang_getTypeDeclaration(type)))) &&
           shares_start(reader, read_type(reader, type), base);
}

// Takes one size from the end of `sizes` for each pair of brackets that holds one.
static const Type *attach_lengths(Reader *reader, CXType spelled, const Type *type, Cursors sizes)
{
    if (spelled.kind == CXType_Pointer && type->kind == TYPE_POINTER)
        return type_pointer(
            attach_lengths(reader, clang_getPointeeType(spelled), type->element, sizes));
    bool has_size = spelled.kind == CXType_ConstantArray || spelled.kind == CXType_VariableArray;
    if (type->kind != TYPE_ARRAY ||
        (has_size ? !sizes.count : spelled.kind != CXType_IncompleteArray))
        return type;
    Expr *length = NULL;
    sizes.count -= has_size;
    if (spelled.kind == CXType_VariableArray)
        length = make_conversion(type_index, read_expression(reader, sizes.at[sizes.count]));
    const Type *element =
        attach_lengths(reader, clang_getArrayElementType(spelled), type->element, sizes);
    if (length && length->kind == EXPR_INTEGER)
        return array_type(element, length->integer, NULL);
    return array_type(element, type->count, length);
}

static bool has_variable_length(CXType type)
{
    if (type.kind == CXType_Pointer)
        return has_variable_length(clang_getPointeeType(type));
    if (type.kind == CXType_ConstantArray || type.kind == CXType_IncompleteArray)
        return has_variable_length(clang_getArrayElementType(type));
    return type.kind == CXType_VariableArray;
}

const Type *read_spelled_type(Reader *reader, CXCursor cursor, Cursors sizes)
{
    CXType spelled = clang_getCursorType(cursor);
    const Type *type = read_type(reader, spelled);
    return has_variable_length(spelled) ? attach_lengths(reader, spelled, type, sizes) : type;
}
