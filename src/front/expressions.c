// Needs libclang's expressions; gives ours, with every conversion explicit and constants folded.
#include "front/reader.h"

static const Type *type_of(Reader *reader, CXCursor cursor)
{
    return read_type(reader, clang_getCursorType(cursor));
}

bool is_constant(const Expr *expr)
{
    return expr->kind == EXPR_INTEGER || expr->kind == EXPR_REAL;
}

Expr *read_constant(CXCursor cursor, const Type *type)
{
    CXEvalResult result = is_arithmetic_type(type) ? clang_Cursor_Evaluate(cursor) : NULL;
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

static Expr *read_name(Reader *reader, CXCursor cursor)
{
    CXCursor declaration = clang_getCursorReferenced(cursor);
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
                          is_arithmetic_type(type_of(reader, field));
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

// Keeps a reference from being bound to the variable whose value was taken.
static Expr *as_copy(Reader *reader, Expr *value)
{
    bool is_object = value->kind == EXPR_VARIABLE || value->kind == EXPR_DEREFERENCE ||
                     value->kind == EXPR_MEMBER;
    bool is_scalar = is_arithmetic_type(value->type) || value->type->kind == TYPE_POINTER;
    return reader->request->is_cxx && is_object && is_scalar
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
    if (type->kind == TYPE_INTEGER && value->type->kind == TYPE_POINTER) {
        Expr *call = expr_new(EXPR_CALL, type_integer(8, false), 1, &value);
        call->function = (Function *)&ADDRESS;
        return make_conversion(type, call);
    }
    bool is_object = value->kind == EXPR_VARIABLE || value->kind == EXPR_DEREFERENCE ||
                     value->kind == EXPR_MEMBER;
    if (!is_object || operand.kind == CXCursor_UnexposedExpr || type == value->type ||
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
    if (type->kind == TYPE_RECORD && value->type->kind != TYPE_RECORD)
        return read_opaque(reader, cursor, "a cast to a union");
    value = convert(reader, decayed_type(type), value);
    bool takes_value = operand.kind == CXCursor_UnexposedExpr &&
                       !clang_isConstQualifiedType(clang_getCursorType(operand));
    return takes_value ? as_copy(reader, value) : value;
}

static Expr *read_step(Expr *target, Operator op, bool yields_old_value)
{
    bool is_number = is_arithmetic_type(target->type);
    const Type *type = is_number ? type_promoted(target->type) : target->type;
    Expr *step = make_assignment(target, op, type, expr_number(is_number ? type : type_index, 1));
    step->assign.yields_old_value = yields_old_value;
    return step;
}

static Expr *read_unary(Reader *reader, CXCursor cursor)
{
    Expr *operand = read_expression(reader, cursor_children(cursor).at[0]);
    enum CXUnaryOperatorKind kind = clang_getCursorUnaryOperatorKind(cursor);
    Expr *unary;
    switch (kind) {
    case CXUnaryOperator_PostInc:
    case CXUnaryOperator_PreInc:
        return read_step(operand, OP_ADD, kind == CXUnaryOperator_PostInc);
    case CXUnaryOperator_PostDec:
    case CXUnaryOperator_PreDec:
        return read_step(operand, OP_SUBTRACT, kind == CXUnaryOperator_PostDec);
    case CXUnaryOperator_AddrOf:
        return make_address(operand);
    case CXUnaryOperator_Deref:
        return make_dereference(operand);
    case CXUnaryOperator_Plus:
        return as_copy(reader, operand);
    case CXUnaryOperator_Extension:
        return operand;
    case CXUnaryOperator_Minus:
    case CXUnaryOperator_Not:
        unary = make_unary(EXPR_UNARY, operand->type, operand);
        unary->op = kind == CXUnaryOperator_Minus ? OP_NEGATE : OP_COMPLEMENT;
        return unary;
    case CXUnaryOperator_LNot:
        unary = make_unary(EXPR_UNARY, type_bool, make_conversion(type_bool, operand));
        unary->op = OP_NOT;
        return unary;
    default:
        return read_opaque(reader, cursor, "an unusual operator");
    }
}

static Operator binary_operator(enum CXBinaryOperatorKind kind)
{
    static const Operator OPERATORS[CXBinaryOperator_Comma + 1] = {
        [CXBinaryOperator_Mul] = OP_MULTIPLY,    [CXBinaryOperator_MulAssign] = OP_MULTIPLY,
        [CXBinaryOperator_Div] = OP_DIVIDE,      [CXBinaryOperator_DivAssign] = OP_DIVIDE,
        [CXBinaryOperator_Rem] = OP_REMAINDER,   [CXBinaryOperator_RemAssign] = OP_REMAINDER,
        [CXBinaryOperator_Add] = OP_ADD,         [CXBinaryOperator_AddAssign] = OP_ADD,
        [CXBinaryOperator_Sub] = OP_SUBTRACT,    [CXBinaryOperator_SubAssign] = OP_SUBTRACT,
        [CXBinaryOperator_Shl] = OP_SHIFT_LEFT,  [CXBinaryOperator_ShlAssign] = OP_SHIFT_LEFT,
        [CXBinaryOperator_Shr] = OP_SHIFT_RIGHT, [CXBinaryOperator_ShrAssign] = OP_SHIFT_RIGHT,
        [CXBinaryOperator_And] = OP_BIT_AND,     [CXBinaryOperator_AndAssign] = OP_BIT_AND,
        [CXBinaryOperator_Xor] = OP_BIT_XOR,     [CXBinaryOperator_XorAssign] = OP_BIT_XOR,
        [CXBinaryOperator_Or] = OP_BIT_OR,       [CXBinaryOperator_OrAssign] = OP_BIT_OR,
        [CXBinaryOperator_LT] = OP_LESS,         [CXBinaryOperator_LE] = OP_LESS_EQUAL,
        [CXBinaryOperator_GT] = OP_GREATER,      [CXBinaryOperator_GE] = OP_GREATER_EQUAL,
        [CXBinaryOperator_EQ] = OP_EQUAL,        [CXBinaryOperator_NE] = OP_NOT_EQUAL,
        [CXBinaryOperator_LAnd] = OP_AND,        [CXBinaryOperator_LOr] = OP_OR};
    return kind <= CXBinaryOperator_Comma ? OPERATORS[kind] : OP_NONE;
}

static Expr *read_binary(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    enum CXBinaryOperatorKind kind = clang_getCursorBinaryOperatorKind(cursor);
    Operator op = binary_operator(kind);
    if (op == OP_NONE && kind != CXBinaryOperator_Assign && kind != CXBinaryOperator_Comma)
        return read_opaque(reader, cursor, "an unusual operator");
    Expr *left = read_expression(reader, children.at[0]);
    Expr *right = read_expression(reader, children.at[1]);
    if (kind == CXBinaryOperator_Comma)
        return expr_new(EXPR_SEQUENCE, right->type, 2, (Expr *[]){left, right});
    if (kind == CXBinaryOperator_Assign)
        return make_assignment(left, OP_NONE, left->type, right);
    if (cursor.kind == CXCursor_CompoundAssignOperator)
        return make_compound_assignment(op, left, right);
    if (op == OP_AND || op == OP_OR)
        return expr_raw_binary(op, type_bool, make_conversion(type_bool, left),
                               make_conversion(type_bool, right));
    if (operator_is_comparison(op))
        return expr_raw_binary(op, type_bool, left, right);
    return make_arithmetic(op, left, right);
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

// libclang shows a list as it was written, so only one that spells out its nesting can be read.
// One member or element in braces, or NULL if braces were left out or it is not plain.
static Expr *read_listed(Reader *reader, CXCursor cursor, const Type *type)
{
    Expr *value = read_expression(reader, cursor);
    if (is_arithmetic_type(type) && is_arithmetic_type(value->type))
        return make_conversion(type, value);
    if (type->kind == TYPE_ARRAY)
        return value->kind == EXPR_LIST ? value : NULL;
    return value->type == type && value->kind != EXPR_OPAQUE ? value : NULL;
}

static Expr *read_struct_list(Reader *reader, CXCursor list, const Type *type)
{
    Cursors children = cursor_children(list);
    CXType whole = clang_getCanonicalType(clang_getCursorType(list));
    if (!type->fields ||
        (children.count > 0 && clang_getTypeDeclaration(whole).kind == CXCursor_UnionDecl))
        return NULL;
    int count = list_count(type->fields), next = 0;
    Expr **members = ARENA_ARRAY(Expr *, count);
    for (int index = 0; index < children.count; index++, next++) {
        CXCursor value = children.at[index];
        Cursors parts =
            value.kind == CXCursor_UnexposedExpr ? cursor_children(value) : (Cursors){0};
        if (parts.count == 2 && parts.at[0].kind == CXCursor_MemberRef) {
            value = parts.at[1];
            next = count;
            FOR_EACH (const Field, field, type->fields)
                if (g_str_equal(field->name, cursor_name(parts.at[0])))
                    next = list_find(type->fields, field);
        }
        if (next >= count || members[next])
            return NULL;
        const Field *field = list_at(type->fields, next);
        if (!(members[next] = read_listed(reader, value, field->type)))
            return NULL;
    }
    for (int index = 0; index < count; index++) {
        const Type *member = ((const Field *)list_at(type->fields, index))->type;
        bool is_whole = member->kind == TYPE_ARRAY || member->kind == TYPE_RECORD;
        if (!members[index])
            members[index] = read_omitted_value(reader, whole, index);
        if (!members[index])
            members[index] = is_whole ? expr_new(EXPR_LIST, member, 0, NULL) : make_zero(member);
    }
    return expr_new(EXPR_LIST, type, count, members);
}

static Expr *read_list(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    const Type *type = type_of(reader, cursor);
    bool is_scalar = is_arithmetic_type(type) || type->kind == TYPE_POINTER;
    if (is_scalar)
        return children.count ? make_conversion(type, read_expression(reader, children.at[0]))
                              : make_zero(type);
    if (type->kind != TYPE_ARRAY) {
        bool is_union =
            clang_getTypeDeclaration(clang_getCanonicalType(clang_getCursorType(cursor))).kind ==
            CXCursor_UnionDecl;
        Expr *members = is_union && children.count == 1 && !reader->request->is_cuda
                            ? read_union_list(reader, cursor)
                            : read_struct_list(reader, cursor, type);
        return members ? members : read_opaque(reader, cursor, "the initialiser of a struct");
    }
    if (reader->request->is_cxx && children.count < type->count &&
        read_omitted_value(reader, clang_getCursorType(cursor), 0))
        return read_opaque(reader, cursor, "an initialiser that leaves out some objects");
    Expr **elements = ARENA_ARRAY(Expr *, children.count);
    for (int index = 0; index < children.count; index++) {
        Expr *element = read_expression(reader, children.at[index]);
        bool fits = type->element->kind == TYPE_ARRAY || type->element->kind == TYPE_RECORD
                        ? element->kind == EXPR_LIST
                    : type->element->kind == TYPE_POINTER
                        ? decayed_type(element->type)->kind == TYPE_POINTER
                        : is_arithmetic_type(type->element) && is_arithmetic_type(element->type);
        if (children.count == 1 && expr_is_integer(element, 0))
            return expr_new(EXPR_LIST, type, 0, NULL);
        bool is_object = reader->request->is_cxx && element->type == type->element;
        if (!fits && !is_object)
            return read_opaque(reader, cursor,
                               "an initialiser that is not a plain list of numbers");
        elements[index] =
            element->kind == EXPR_LIST ? element : make_conversion(type->element, element);
    }
    return expr_new(EXPR_LIST, type, children.count, elements);
}

static Expr *read_compound_literal(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_expression_children(cursor);
    if (type_of(reader, cursor)->kind != TYPE_RECORD || children.count != 1)
        return read_opaque(reader, cursor, "a compound literal");
    return read_expression(reader, children.at[0]);
}

static Expr *read_unfolded(Reader *reader, CXCursor cursor)
{
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
        return read_leaf(reader, cursor, INEXACT_CONSTANT);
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
        return is_constant(expr);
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
    Expr *constant =
        !is_constant(expr) && is_made_of_constants(expr) ? read_constant(cursor, expr->type) : NULL;
    return constant ? constant : expr;
}
