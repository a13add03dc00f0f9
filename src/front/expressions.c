// Needs libclang's expressions; gives ours, with every conversion explicit and constants folded.
#include "front/reader.h"

Expr *read_constant(CXCursor cursor, const Type *type)
{
    CXEvalResult result = type_is_arithmetic(type) ? clang_Cursor_Evaluate(cursor) : NULL;
    if (!result)
        return NULL;
    Expr *value = NULL;
    if (clang_EvalResult_getKind(result) == CXEval_Int && type_is_integral(type))
        value = expr_integer(type, clang_EvalResult_getAsLongLong(result));
    else if (clang_EvalResult_getKind(result) == CXEval_Float && type_is_float(type))
        value = expr_real(type, clang_EvalResult_getAsDouble(result));
    clang_EvalResult_dispose(result);
    return value;
}

typedef struct {
    Reader *reader;
    List *found;
} Mentions;

static enum CXChildVisitResult note_mention(CXCursor cursor, CXCursor parent, void *context)
{
    (void)parent;
    Mentions *mentions = context;
    if (cursor.kind != CXCursor_DeclRefExpr && cursor.kind != CXCursor_VariableRef)
        return CXChildVisit_Recurse;
    CXCursor declaration = clang_getCursorReferenced(cursor);
    if (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl)
        list_add(mentions->found,
                 make_address(expr_variable(read_variable(mentions->reader, declaration))));
    return CXChildVisit_Continue;
}

// Anything may happen to the variables that it names, so it is said to take their addresses.
Expr *read_opaque(Reader *reader, CXCursor cursor, const char *what)
{
    Mentions mentions = {reader, list_new()};
    clang_visitChildren(cursor, note_mention, &mentions);
    return make_opaque(type_of(reader, cursor), what, list_count(mentions.found),
                       (Expr **)mentions.found->pdata);
}

Expr *read_condition(Reader *reader, CXCursor cursor)
{
    return make_conversion(type_bool, read_expression(reader, cursor));
}

static Expr *read_leaf(Reader *reader, CXCursor cursor, const char *otherwise)
{
    Expr *value = read_constant(cursor, type_of(reader, cursor));
    return value ? value : read_opaque(reader, cursor, otherwise);
}

static Expr *read_function_name(Reader *reader, CXCursor name, CXCursor declaration)
{
    Type *own = arena_copy(type_of(reader, name), sizeof *own);
    own->function = read_callee(reader, declaration);
    return make_opaque(own, arena_printf("a use of '%s'", cursor_name(name)), 0, NULL);
}

static Expr *read_name(Reader *reader, CXCursor cursor)
{
    CXCursor declaration = clang_getCursorReferenced(cursor);
    if (declaration.kind == CXCursor_FunctionDecl && !reader->request->is_cuda)
        return read_function_name(reader, cursor, declaration);
    if (declaration.kind != CXCursor_VarDecl && declaration.kind != CXCursor_ParmDecl)
        return read_leaf(reader, cursor, arena_printf("a use of '%s'", cursor_name(cursor)));
    return read_named_variable(reader, read_variable(reader, declaration));
}

static Expr *convert_object(Reader *reader, const Type *type, Expr *object)
{
    if (type == object->type)
        return object;
    Expr *address = make_address(object);
    if (!shares_start(reader, object->type, type) && !shares_start(reader, type, object->type))
        return make_dereference(make_opaque(type_pointer(type), "a base class", 1, &address));
    return make_dereference(make_conversion(type_pointer(type), address));
}

static Expr *read_self(Reader *reader, CXCursor cursor)
{
    return reader->self ? expr_variable(reader->self) : read_opaque(reader, cursor, "'this'");
}

Expr *read_member_object(Reader *reader, CXCursor access)
{
    Cursors bases = cursor_expression_children(access);
    Expr *base = bases.count ? read_expression(reader, bases.at[0]) : read_self(reader, access);
    if (base->type->kind == TYPE_POINTER)
        base = make_dereference(base);
    if (bases.count)
        return base;
    CXCursor owner = clang_getCursorSemanticParent(clang_getCursorReferenced(access));
    return convert_object(reader, type_of(reader, owner), base);
}

static Expr *read_member(Reader *reader, CXCursor cursor)
{
    CXCursor field = clang_getCursorReferenced(cursor);
    Cursors objects = cursor_expression_children(cursor);
    if (field.kind == CXCursor_VarDecl &&
        (!objects.count || objects.at[0].kind == CXCursor_DeclRefExpr))
        return read_name(reader, cursor);
    if (field.kind != CXCursor_FieldDecl)
        return read_opaque(reader, cursor, arena_printf("a use of '%s'", cursor_name(cursor)));
    Expr *object = read_member_object(reader, cursor);
    CXCursor owner = clang_getCursorSemanticParent(field);
    int64_t bits = clang_Cursor_getOffsetOfField(field);
    const char *trouble = NULL;
    if (clang_Cursor_isBitField(field))
        trouble = "a bit-field";
    else if (owner.kind == CXCursor_UnionDecl)
        trouble = "a member of a union";
    else if (bits < 0 || object->type != type_of(reader, owner))
        trouble = "a member of a volatile or unnamed struct";
    bool is_local_union = owner.kind == CXCursor_UnionDecl && object->kind == EXPR_VARIABLE &&
                          object->variable->declaration->kind == DECLARED_LOCAL &&
                          type_is_arithmetic(type_of(reader, field));
    Expr *overlaid = trouble && (reader->request->is_cuda || is_local_union)
                         ? read_overlaid_member(reader, object, field)
                         : NULL;
    if (overlaid)
        return overlaid;
    if (trouble) {
        Expr *address = make_address(object);
        const Type *pointer = type_pointer(type_of(reader, cursor));
        return make_dereference(make_opaque(pointer, trouble, 1, &address));
    }
    Expr *member =
        make_member(object, &(Field){cursor_name(field), type_of(reader, field), bits / 8});
    return is_reference_type(clang_getCursorType(field)) ? make_dereference(member) : member;
}

static bool points_to_class(const Type *type)
{
    return type->kind == TYPE_POINTER && type->element->kind == TYPE_RECORD;
}

static Expr *convert(Reader *reader, const Type *type, Expr *value)
{
    if (type->is_complex || value->type->is_complex)
        return convert_complex(reader, type, value);
    if (type->kind == TYPE_RECORD && value->type->kind == TYPE_RECORD)
        return convert_object(reader, type, value);
    if (reader->request->is_cxx && points_to_class(type) && points_to_class(value->type))
        return make_address(convert_object(reader, type->element, make_dereference(value)));
    return make_conversion(type, value);
}

static bool names_constant(const Expr *expr)
{
    while (expr->kind == EXPR_MEMBER)
        expr = expr->operands[0];
    return expr->kind == EXPR_VARIABLE && expr->variable->declaration->is_const;
}

// libclang shows implicit conversions, and several rarer things, as unexposed expressions.
static Expr *read_unexposed(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    // __func__ and its kin.
    if (children.count == 1 && children.at[0].kind == CXCursor_StringLiteral &&
        type_of(reader, cursor)->kind == TYPE_ARRAY)
        return read_expression(reader, children.at[0]);
    if (children.count != 1 || !clang_isExpression(children.at[0].kind) ||
        !clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(children.at[0])))
        return read_leaf(reader, cursor, "an unusual expression");
    Expr *value = read_expression(reader, children.at[0]);
    const Type *type = type_of(reader, cursor);
    Expr *constant = names_constant(value) ? read_constant(cursor, type) : NULL;
    if (constant)
        return constant;
    // An array parameter is reported as it was before it decayed.
    if (type->kind == TYPE_ARRAY && value->type->kind == TYPE_POINTER)
        return value;
    if (type->kind == TYPE_ARRAY && !reader->request->is_cxx && value->type->kind == TYPE_ARRAY)
        return read_opaque(reader, cursor, "a copy of an array parameter");
    // Our type of the operand may know the length of an array, and libclang's does not.
    if (type == type_of(reader, children.at[0]))
        return value;
    if (value->type->kind == TYPE_ARRAY && type->kind == TYPE_POINTER)
        return make_conversion(decayed_type(value->type), value);
    return convert(reader, type, value);
}

Expr *as_copy(Reader *reader, Expr *value)
{
    return reader->request->is_cxx && expr_is_object(value) && type_is_scalar(value->type)
               ? make_unary(EXPR_CAST, value->type, value)
               : value;
}

// In device code: an object seen as one of another type, or the bits of an address; else NULL.
static Expr *read_reinterpretation(CXCursor cast, CXCursor operand, const Type *type, Expr *value)
{
    static const Function ADDRESS = {.name = "heddle_device_address", .is_from_system = true};
    if (cast.kind != CXCursor_CXXReinterpretCastExpr && cast.kind != CXCursor_CStyleCastExpr &&
        cast.kind != CXCursor_CXXFunctionalCastExpr)
        return NULL;
    if (type->kind == TYPE_INTEGER && value->type->kind == TYPE_POINTER)
        return make_conversion(type, expr_call(&ADDRESS, type_integer(8, false), 1, &value));
    if (!expr_is_object(value) || operand.kind == CXCursor_UnexposedExpr || type == value->type ||
        type == type_void)
        return NULL;
    return make_dereference(make_conversion(type_pointer(type), make_address(value)));
}

static Expr *read_cast(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_expression_children(cursor);
    if (!children.count)
        return read_leaf(reader, cursor, "an unusual cast");
    CXCursor operand = children.at[--children.count];
    const Type *type = read_spelled_type(reader, cursor, children);
    Expr *value = read_expression(reader, operand);
    Expr *reinterpreted =
        reader->request->is_cuda ? read_reinterpretation(cursor, operand, type, value) : NULL;
    if (reinterpreted)
        return reinterpreted;
    // C++ converts in an implicit step, so a change of type that is left here is through a
    // reference.
    if (reader->request->is_cxx && type != value->type && type != type_void &&
        type->kind != TYPE_RECORD &&
        !(type->kind == TYPE_POINTER && value->type->kind == type->kind) &&
        (cursor.kind == CXCursor_CXXReinterpretCastExpr || operand.kind != CXCursor_UnexposedExpr))
        return read_leaf(reader, cursor, "a reinterpreting cast");
    if (type->kind == TYPE_RECORD && !type->is_complex && value->type->kind != TYPE_RECORD)
        return read_opaque(reader, cursor, "a cast to a union");
    value = convert(reader, decayed_type(type), value);
    bool takes_value = operand.kind == CXCursor_UnexposedExpr &&
                       !clang_isConstQualifiedType(clang_getCursorType(operand));
    return takes_value ? as_copy(reader, value) : value;
}

static Expr *read_subscript(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    Expr *base = read_expression(reader, children.at[0]);
    Expr *index = read_expression(reader, children.at[1]);
    if (base->type->kind != TYPE_POINTER && index->type->kind != TYPE_POINTER)
        return read_opaque(reader, cursor, "a subscript of an unusual type");
    return make_dereference(make_arithmetic(OP_ADD, base, index));
}

static Expr *read_choice(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    Expr *operands[] = {read_condition(reader, children.at[0]),
                        read_expression(reader, children.at[1]),
                        read_expression(reader, children.at[2])};
    return expr_new(EXPR_SELECT, operands[1]->type, 3, operands);
}

static Expr *read_imaginary(Reader *reader, CXCursor cursor)
{
    const Type *type = type_of(reader, cursor);
    if (!type->is_complex)
        return read_opaque(reader, cursor, INEXACT_CONSTANT);
    return make_complex(type, expr_index(0),
                        read_expression(reader, cursor_children(cursor).at[0]));
}

static Expr *read_unfolded(Reader *reader, CXCursor cursor)
{
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
        return read_leaf(reader, cursor, INEXACT_CONSTANT);
    case CXCursor_ImaginaryLiteral:
        return read_imaginary(reader, cursor);
    case CXCursor_UnaryExpr:
        return read_leaf(reader, cursor, "the size of a variable-length array");
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr:
        return make_zero(type_of(reader, cursor));
    case CXCursor_StringLiteral:
        return make_opaque(type_of(reader, cursor),
                           reader->request->is_cuda ? cursor_name(cursor) : "a string", 0, NULL);
    case CXCursor_ParenExpr:
        return read_expression(reader, cursor_children(cursor).at[0]);
    case CXCursor_DeclRefExpr:
        return read_name(reader, cursor);
    case CXCursor_CXXThisExpr:
        return read_self(reader, cursor);
    case CXCursor_MemberRefExpr:
        return read_member(reader, cursor);
    case CXCursor_UnexposedExpr:
        return read_unexposed(reader, cursor);
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXConstCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXFunctionalCastExpr:
        return read_cast(reader, cursor);
    case CXCursor_UnaryOperator:
        return read_unary(reader, cursor);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return read_binary(reader, cursor);
    case CXCursor_ArraySubscriptExpr:
        return read_subscript(reader, cursor);
    case CXCursor_ConditionalOperator:
        return read_choice(reader, cursor);
    case CXCursor_InitListExpr:
        return read_list(reader, cursor);
    case CXCursor_CallExpr:
        return read_call(reader, cursor);
    case CXCursor_StmtExpr:
        return read_statement_expression(reader, cursor);
    case CXCursor_LambdaExpr:
        return reader->request->is_cuda ? read_lambda(reader, cursor)
                                        : read_host_lambda(reader, cursor);
    case CXCursor_CXXThrowExpr:
        return read_opaque(reader, cursor, "a throw");
    case CXCursor_CXXNewExpr:
        return read_new(reader, cursor);
    case CXCursor_CXXDeleteExpr:
        return read_delete(reader, cursor);
    case CXCursor_CompoundLiteralExpr:
        return read_compound_literal(reader, cursor);
    default:
        return read_opaque(reader, cursor, "an unusual expression");
    }
}

static bool is_made_of_constants(const Expr *expr)
{
    if (expr->kind == EXPR_OPAQUE)
        return expr->name == INEXACT_CONSTANT;
    if (expr->kind != EXPR_UNARY && expr->kind != EXPR_BINARY && expr->kind != EXPR_SELECT &&
        expr->kind != EXPR_CAST)
        return expr_is_constant(expr);
    for (int index = expr->count - 1; index >= 0; index--)
        if (!is_made_of_constants(expr->operands[index]))
            return false;
    return true;
}

Expr *read_expression(Reader *reader, CXCursor cursor)
{
    Expr *expr = read_unfolded(reader, cursor);
    if (reader->request->is_cuda)
        expr = read_volatile_access(cursor, expr);
    // In C a comparison gives an int.
    if (expr->type == type_bool && type_of(reader, cursor) == type_int)
        expr = make_conversion(type_int, expr);
    Expr *constant = !expr_is_constant(expr) && is_made_of_constants(expr)
                         ? read_constant(cursor, expr->type)
                         : NULL;
    return constant ? constant : expr;
}
