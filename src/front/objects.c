// Needs the classes of a C++ file; gives their fields and their constructors' calls. A class is
// plain if it has at most one base, nothing virtual and nothing to do when it is destroyed.
#include "front/reader.h"

#include "ir/walk.h"

enum {
    MOST_CONSTRUCTED_ELEMENTS = 64
};

// A field, or the base class with a null cursor.
typedef struct {
    CXCursor cursor;
    CXType type;
} Member;

// An instance of a template shows nothing, so its pattern stands in.
static Cursors declarations_in(CXType record)
{
    CXCursor declaration = clang_getTypeDeclaration(record);
    CXCursor pattern = clang_getSpecializedCursorTemplate(declaration);
    Cursors own = cursor_children(declaration);
    for (int index = 0; index < own.count; index++)
        if (clang_isDeclaration(own.at[index].kind) ||
            own.at[index].kind == CXCursor_CXXBaseSpecifier)
            return own;
    return clang_Cursor_isNull(pattern) ? own : cursor_children(clang_getCursorDefinition(pattern));
}

static void add_member(List *members, CXCursor cursor, CXCursor typed)
{
    Member member = {cursor, clang_getCanonicalType(clang_getCursorType(typed))};
    list_add(members, arena_copy(&member, sizeof member));
}

static enum CXVisitorResult add_field(CXCursor field, CXClientData members)
{
    add_member(members, field, field);
    return CXVisit_Continue;
}

static List *members_of(CXType record)
{
    List *members = list_new();
    Cursors declarations = declarations_in(record);
    for (int index = 0; index < declarations.count; index++)
        if (declarations.at[index].kind == CXCursor_CXXBaseSpecifier)
            add_member(members, clang_getNullCursor(), declarations.at[index]);
    clang_Type_visitFields(record, add_field, members);
    return members;
}

static bool is_base(const Member *member)
{
    return clang_Cursor_isNull(member->cursor);
}

static CXType innermost_element(CXType type)
{
    while (type.kind == CXType_ConstantArray)
        type = clang_getCanonicalType(clang_getArrayElementType(type));
    return type;
}

static bool does_nothing(CXCursor method)
{
    CXCursor definition = clang_getCursorDefinition(method);
    if (clang_CXXMethod_isDefaulted(method))
        return true;
    Cursors parts = cursor_children(definition);
    return parts.count > 0 && cursor_expression_children(definition).count == 0 &&
           cursor_children(parts.at[parts.count - 1]).count == 0;
}

static bool has_hidden_parts(CXType record)
{
    Cursors declarations = declarations_in(record);
    for (int index = 0; index < declarations.count; index++) {
        CXCursor declaration = declarations.at[index];
        if (clang_isVirtualBase(declaration) || clang_CXXMethod_isVirtual(declaration) ||
            (declaration.kind == CXCursor_Destructor && !does_nothing(declaration)))
            return true;
    }
    return false;
}

// The expression after a field's name, or a null cursor. Those before it are sizes of arrays.
static CXCursor default_initialiser(const Member *member)
{
    Cursors parts = is_base(member) ? (Cursors){0} : cursor_expression_children(member->cursor);
    for (int index = parts.count - 1; index >= 0; index--) {
        bool is_size = member->type.kind == CXType_ConstantArray &&
                       clang_getCanonicalType(clang_getCursorType(parts.at[index])).kind !=
                           CXType_ConstantArray;
        if (!is_size)
            return parts.at[index];
    }
    return clang_getNullCursor();
}

// A union is copied as words.
static const List *union_fields(CXType record)
{
    FOR_EACH (const Member, member, members_of(record))
        if (!clang_Cursor_isNull(default_initialiser(member)))
            return NULL;
    const Type *word = type_integer(MIN(clang_Type_getAlignOf(record), 4), false);
    List *fields = list_new();
    for (int64_t offset = 0; offset < clang_Type_getSizeOf(record); offset += word->size)
        list_add(fields, arena_copy(&(Field){"word", word, offset}, sizeof(Field)));
    return fields;
}

const List *read_class_fields(Reader *reader, CXType record)
{
    if (clang_Type_getSizeOf(record) < 0 || has_hidden_parts(record))
        return NULL;
    if (clang_getTypeDeclaration(record).kind == CXCursor_UnionDecl)
        return union_fields(record);
    List *fields = list_new();
    FOR_EACH (const Member, member, members_of(record)) {
        Field field = {"base", read_type(reader, member->type), 0};
        CXType element = innermost_element(member->type);
        if (!is_base(member))
            field = (Field){cursor_name(member->cursor), field.type,
                            clang_Cursor_getOffsetOfField(member->cursor) / 8};
        if ((is_base(member) && (list_count(fields) > 0 || element.kind != CXType_Record)) ||
            clang_Cursor_isBitField(member->cursor) ||
            (element.kind == CXType_Record && !read_type(reader, element)->fields))
            return NULL;
        list_add(fields, arena_copy(&field, sizeof field));
    }
    return fields;
}

bool is_copied_as_bytes(CXType type)
{
    type = innermost_element(clang_getCanonicalType(type));
    if (type.kind != CXType_Record)
        return true;
    Cursors declarations = declarations_in(type);
    for (int index = 0; index < declarations.count; index++) {
        CXCursor method = declarations.at[index];
        bool copies = clang_CXXConstructor_isCopyConstructor(method) ||
                      clang_CXXConstructor_isMoveConstructor(method) ||
                      clang_CXXMethod_isCopyAssignmentOperator(method) ||
                      clang_CXXMethod_isMoveAssignmentOperator(method);
        if (copies && !clang_CXXMethod_isDefaulted(method))
            return false;
    }
    return are_members_copied_as_bytes(type);
}

bool are_members_copied_as_bytes(CXType record)
{
    FOR_EACH (const Member, member, members_of(clang_getCanonicalType(record)))
        if (!is_copied_as_bytes(member->type))
            return false;
    return true;
}

static Expr *constructor_call(Reader *reader, CXCursor constructor, const Type *type,
                              const List *arguments)
{
    return make_call(read_callee(reader, constructor), type, arguments);
}

// The constructor without arguments that does something, or a null cursor.
static CXCursor default_constructor(CXType record)
{
    Cursors declarations = declarations_in(record);
    for (int index = 0; index < declarations.count; index++)
        if (clang_CXXConstructor_isDefaultConstructor(declarations.at[index]) &&
            !does_nothing(declarations.at[index]))
            return declarations.at[index];
    return clang_getNullCursor();
}

static Expr *default_value(Reader *reader, CXType type);

// NULL if it is left unset.
static Expr *member_default(Reader *reader, const Member *member)
{
    CXCursor initialiser = default_initialiser(member);
    return clang_Cursor_isNull(initialiser) ? default_value(reader, member->type)
                                            : read_expression(reader, initialiser);
}

static Expr *or_zero(Expr *value, const Type *type)
{
    bool is_whole = type->kind == TYPE_ARRAY || type->kind == TYPE_RECORD;
    return value ? value : is_whole ? expr_new(EXPR_LIST, type, 0, NULL) : make_zero(type);
}

// An initialiser that names another member has no `this` here, and so is opaque.
static Expr *member_default_in_list(Reader *reader, const Member *member)
{
    Variable *self = reader->self;
    reader->self = NULL;
    Expr *value = member_default(reader, member);
    reader->self = self;
    return value;
}

static Expr *repeated(const Type *array, Expr *element)
{
    if (array->count > MOST_CONSTRUCTED_ELEMENTS)
        return make_opaque(array, "a long array of objects", 0, NULL);
    Expr **elements = ARENA_ARRAY(Expr *, array->count);
    for (int index = 0; index < array->count; index++)
        elements[index] = element;
    return expr_new(EXPR_LIST, array, (int)array->count, elements);
}

static Expr *members_by_default(Reader *reader, CXType record)
{
    List *values = list_new();
    bool is_any_set = false;
    FOR_EACH (const Member, member, members_of(record)) {
        Expr *value = member_default_in_list(reader, member);
        is_any_set |= value != NULL;
        list_add(values, or_zero(value, read_type(reader, member->type)));
    }
    return is_any_set ? expr_new(EXPR_LIST, read_type(reader, record), list_count(values),
                                 (Expr **)values->pdata)
                      : NULL;
}

// What an object without an initialiser starts as, or NULL if nothing is set.
static Expr *default_value(Reader *reader, CXType type)
{
    const Type *own = read_type(reader, type);
    if (type.kind == CXType_ConstantArray) {
        Expr *element =
            default_value(reader, clang_getCanonicalType(clang_getArrayElementType(type)));
        return element ? repeated(own, element) : NULL;
    }
    if (type.kind != CXType_Record || clang_isPODType(type))
        return NULL;
    CXCursor constructor = default_constructor(type);
    if (own->fields && clang_Cursor_isNull(constructor))
        return members_by_default(reader, type);
    bool is_pattern = !clang_equalCursors(clang_getCursorSemanticParent(constructor),
                                          clang_getTypeDeclaration(type));
    if (!own->fields || is_pattern || clang_Cursor_getNumArguments(constructor) > 0)
        return make_opaque(own, "a member whose constructor cannot be followed", 0, NULL);
    return constructor_call(reader, constructor, own, NULL);
}

Expr *read_omitted_value(Reader *reader, CXType whole, int index)
{
    whole = clang_getCanonicalType(whole);
    if (whole.kind == CXType_ConstantArray) {
        CXType element = clang_getCanonicalType(clang_getArrayElementType(whole));
        return default_value(reader, element);
    }
    return clang_isPODType(whole)
               ? NULL
               : member_default_in_list(reader, list_at(members_of(whole), index));
}

static Expr *construct_elements(Reader *reader, CXCursor constructor, const Type *type,
                                const List *arguments)
{
    if (type->kind == TYPE_ARRAY)
        return repeated(type, construct_elements(reader, constructor, type->element, arguments));
    return constructor_call(reader, constructor, type, arguments);
}

// std::vector<T>(count) or (count, value) of numbers, whose last argument is its allocator; or
// NULL.
static Expr *sized_vector(Reader *reader, CXType type, const List *arguments)
{
    const Type *element = reader->request->is_cuda ? NULL : vector_element(reader, type);
    int count = list_count(arguments);
    if (!element || !type_is_arithmetic(element) || count < 2 || count > 3)
        return NULL;
    Expr *operands[] = {list_at(arguments, 0),
                        count == 3 ? make_dereference(list_at(arguments, 1)) : make_zero(element)};
    if (operands[0]->type->kind != TYPE_INTEGER || operands[1]->type != element)
        return NULL;
    return make_opaque(read_type(reader, type), "a std::vector", 2, operands);
}

Expr *read_construction(Reader *reader, CXCursor call, bool may_stay_unset)
{
    CXCursor constructor = clang_getCursorReferenced(call);
    CXType type = clang_getCanonicalType(clang_getCursorType(call)),
           record = innermost_element(type);
    const Type *own = read_type(reader, type);
    int count = clang_Cursor_getNumArguments(call);
    bool is_defaulted = clang_CXXMethod_isDefaulted(constructor);
    if (own->is_empty && count == 0 && does_nothing(constructor))
        return may_stay_unset ? NULL : expr_new(EXPR_LIST, own, 0, NULL);
    bool is_plain = read_type(reader, record)->fields && !(is_defaulted && count > 0);
    if (is_plain && count == 0 && does_nothing(constructor)) {
        Expr *value = default_value(reader, type);
        return may_stay_unset ? value : or_zero(value, own);
    }
    List *arguments = list_new();
    for (int index = 0; index < count; index++)
        list_add(arguments,
                 read_argument(reader, call, index,
                               clang_getArgType(clang_getCursorType(constructor), index)));
    Expr *vector = type.kind == CXType_Record ? sized_vector(reader, type, arguments) : NULL;
    if (vector)
        return vector;
    if (!is_plain)
        return make_opaque(own, "an object that is not plain", count, (Expr **)arguments->pdata);
    return construct_elements(reader, constructor, own, arguments);
}

// An object is constructed where it lives, since it may keep its own address.
static Expr *initialisation(Expr *place, Expr *value)
{
    if (value->kind != EXPR_CALL || !value->function->constructs)
        return make_assignment(place, OP_NONE, place->type, value);
    List *arguments = list_of(make_address(place));
    for (int index = 0; index < value->count; index++)
        list_add(arguments, value->operands[index]);
    return make_call(value->function, type_void, arguments);
}

// What the constructor's list gives a field, or else a class of this type; or a null cursor.
static CXCursor listed_initialiser(Reader *reader, Cursors parts, CXCursor field, const Type *type)
{
    for (int index = 1; index < parts.count; index++) {
        CXCursor name = parts.at[index - 1], value = parts.at[index];
        bool is_found = name.kind == CXCursor_MemberRef
                            ? clang_equalCursors(clang_getCursorReferenced(name), field)
                            : clang_Cursor_isNull(field) &&
                                  read_type(reader, clang_getCursorType(value)) == type;
        if (clang_isExpression(value.kind) && is_found)
            return value;
    }
    return clang_getNullCursor();
}

static Expr *member_value(Reader *reader, Cursors parts, const Member *member, const Type *type)
{
    CXCursor listed = listed_initialiser(reader, parts, member->cursor, type);
    if (clang_Cursor_isNull(listed))
        return member_default(reader, member);
    bool is_empty_pair =
        listed.kind == CXCursor_UnexposedExpr && cursor_children(listed).count == 0;
    if (is_empty_pair && !type_is_arithmetic(type))
        return or_zero(default_value(reader, member->type), type);
    Expr *value = read_expression(reader, listed);
    return is_reference_type(member->type) ? make_address(value) : value;
}

static List *initialisations(Reader *reader, CXCursor constructor)
{
    CXType record = clang_getCursorType(clang_getCursorSemanticParent(constructor));
    Cursors parts = cursor_children(constructor);
    Expr *object = make_dereference(expr_variable(reader->self));
    CXCursor delegate = listed_initialiser(reader, parts, clang_getNullCursor(), object->type);
    if (!clang_Cursor_isNull(delegate))
        return list_of(initialisation(object, read_expression(reader, delegate)));
    if (!object->type->fields || clang_getTypeDeclaration(record).kind == CXCursor_UnionDecl)
        return list_of(make_opaque(type_void, "an object that is not plain", 0, NULL));
    List *effects = list_new();
    int index = 0;
    FOR_EACH (const Member, member, members_of(record)) {
        const Field *field = list_at(object->type->fields, index++);
        Expr *value = member_value(reader, parts, member, field->type);
        if (value)
            list_add(effects, initialisation(make_member(object, field), value));
    }
    return effects;
}

void read_member_initialisers(Reader *reader, CXCursor constructor, Stmt *body)
{
    int place = 0;
    FOR_EACH (Expr, effect, initialisations(reader, constructor)) {
        Stmt *stmt = stmt_evaluate(effect);
        stmt->source = source_unplaced(reader->function->location, NULL);
        g_ptr_array_insert(body->children, place++, stmt);
    }
}

Expr *read_overlaid_member(Reader *reader, Expr *object, CXCursor field)
{
    const CXCursor *record = g_hash_table_lookup(reader->records, object->type);
    int64_t bits =
        record ? clang_Type_getOffsetOf(clang_getCursorType(*record), cursor_name(field)) : -1;
    if (bits < 0 || clang_Cursor_isBitField(field))
        return NULL;
    Expr *bytes = make_conversion(type_pointer(type_integer(1, false)), make_address(object));
    Expr *address = bits > 0 ? make_arithmetic(OP_ADD, bytes, expr_index(bits / 8)) : bytes;
    return make_dereference(
        make_conversion(type_pointer(read_type(reader, clang_getCursorType(field))), address));
}

Expr *read_union_list(Reader *reader, CXCursor list)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(list));
    CXCursor value = cursor_children(list).at[0];
    const List *members = members_of(type);
    Cursors parts = cursor_children(value);
    bool is_named = parts.count == 2 && parts.at[0].kind == CXCursor_MemberRef;
    if (list_count(members) == 0)
        return NULL;
    CXCursor member = is_named ? clang_getCursorReferenced(parts.at[0])
                               : ((const Member *)list_at(members, 0))->cursor;
    Field field = {cursor_name(member), read_type(reader, clang_getCursorType(member)), 0};
    Expr *number = read_expression(reader, is_named ? parts.at[1] : value);
    if (!type_is_arithmetic(field.type) || !type_is_arithmetic(number->type) ||
        clang_Cursor_isBitField(member) || field.type->size != clang_Type_getSizeOf(type) ||
        !clang_equalCursors(clang_getCursorSemanticParent(member), clang_getTypeDeclaration(type)))
        return NULL;
    Type *own = arena_copy(read_type(reader, type), sizeof *own);
    own->fields = list_of(arena_copy(&field, sizeof field));
    number = make_conversion(field.type, number);
    return expr_new(EXPR_LIST, own, 1, &number);
}
