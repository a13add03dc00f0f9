// Needs libclang's declarations; gives variables and functions, each once.
#include "front/reader.h"

// The bodies of system functions are read only while they are short and near the user's code.
enum {
    MOST_SYSTEM_DEPTH = 8,
    MOST_CUDA_DEPTH = 10, // Its device functions are built on each other
    MOST_SYSTEM_BYTES = 1000
};

typedef struct {
    Function *function;
    CXCursor definition;
    int system_depth;
} Unread;

static bool is_declared_with(CXCursor declaration, const char *words)
{
    Lexer lexer = lexer_of(cursor_declaration_text(declaration));
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token.kind == TOKEN_WORD && word_is_among(token_text(token), words))
            return true;
    return false;
}

static bool is_named_by_pragma(Reader *reader, CXCursor declaration, const char *start)
{
    FOR_EACH (const char, text, reader->naming_pragmas) {
        Lexer lexer = lexer_of(g_str_has_prefix(text, start) ? text + strlen(start) : "");
        for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
            if (token_is(token, cursor_name(declaration)))
                return true;
    }
    return false;
}

// Whether the linker may put something else behind this name, or this behind another.
static bool is_replaceable(Reader *reader, CXCursor declaration)
{
    if (is_named_by_pragma(reader, declaration, "weak"))
        return true;
    const char *words = "weak weakref alias ifunc naked";
    return clang_Cursor_hasAttrs(declaration) &&
           (is_declared_with(declaration, words) ||
            is_declared_with(clang_getCanonicalCursor(declaration), words));
}

static bool is_inside_function(CXCursor declaration)
{
    return cursor_is_function(clang_getCursorLexicalParent(declaration));
}

static DeclarationKind declaration_kind(CXCursor declaration)
{
    if (declaration.kind == CXCursor_ParmDecl)
        return DECLARED_PARAMETER;
    if (clang_Cursor_hasVarDeclGlobalStorage(declaration) != 1)
        return DECLARED_LOCAL;
    bool is_extern = clang_Cursor_getStorageClass(declaration) == CX_SC_Extern;
    return is_inside_function(declaration) && !is_extern ? DECLARED_STATIC : DECLARED_GLOBAL;
}

static const char *global_spelling(Reader *reader, CXCursor declaration)
{
    enum CX_CXXAccessSpecifier access = clang_getCXXAccessSpecifier(declaration);
    if (is_inside_function(declaration) || access == CX_CXXPrivate || access == CX_CXXProtected)
        return NULL;
    if (!reader->request->is_cxx)
        return cursor_name(declaration);
    const char *name = cursor_qualified_name(declaration);
    return strpbrk(name, "(<") ? NULL : arena_printf("::%s", name);
}

// The expressions under a declaration are the sizes in its type and then its initialiser.
static const Type *read_declared_type(Reader *reader, CXCursor declaration)
{
    CXCursor initialiser = clang_Cursor_getVarDeclInitializer(declaration);
    Cursors sizes = cursor_expression_children(declaration);
    if (!clang_Cursor_isNull(initialiser) && sizes.count > 0)
        sizes.count--;
    const Type *type = read_spelled_type(reader, declaration, sizes);
    // libclang reports an array parameter, and `auto` copies of it, as they were before they
    // decayed.
    bool is_decayed = declaration.kind == CXCursor_ParmDecl ||
                      (type->kind == TYPE_ARRAY && initialiser.kind == CXCursor_UnexposedExpr &&
                       read_expression(reader, initialiser)->type->kind == TYPE_POINTER);
    return is_decayed ? decayed_type(type) : type;
}

Expr *read_initialiser(Reader *reader, CXCursor declaration)
{
    CXCursor initialiser = clang_Cursor_getVarDeclInitializer(declaration);
    CXType type = clang_getCursorType(declaration);
    if (clang_Cursor_isNull(initialiser))
        return NULL;
    if (is_reference_type(type))
        return make_address(read_expression(reader, initialiser));
    bool is_default_construction =
        initialiser.kind == CXCursor_CallExpr && clang_Cursor_getNumArguments(initialiser) == 0 &&
        clang_getCursorReferenced(initialiser).kind == CXCursor_Constructor &&
        clang_equalLocations(clang_getCursorLocation(initialiser),
                             clang_getCursorLocation(declaration));
    if (is_default_construction)
        return clang_isPODType(type) ? NULL : read_construction(reader, initialiser, true);
    return read_expression(reader, initialiser);
}

Expr *read_lasting_initialiser(Reader *reader, CXCursor declaration)
{
    bool was_lasting = reader->is_in_lasting_initialiser;
    reader->is_in_lasting_initialiser = true;
    Expr *value = read_initialiser(reader, declaration);
    reader->is_in_lasting_initialiser = was_lasting;
    return value;
}

static Expr *read_constant_value(Reader *reader, CXCursor declaration, const Type *type)
{
    enum {
        MOST_TABLE_BYTES = 4096
    };
    if (type->size < 0 || type->size > MOST_TABLE_BYTES || is_replaceable(reader, declaration))
        return NULL;
    Expr *value = read_lasting_initialiser(reader, declaration);
    return value && expr_is_constant_table(value) ? value : NULL;
}

Variable *read_variable(Reader *reader, CXCursor cursor)
{
    Variable *variable = cursor_table_find(reader->variables, cursor);
    if (variable)
        return variable;
    CXCursor definition = clang_getCursorDefinition(cursor);
    CXCursor first = clang_getCanonicalCursor(cursor);
    if (!clang_Cursor_isNull(definition))
        cursor = definition;
    CXType type = clang_getCanonicalType(clang_getCursorType(cursor));
    Declaration *declaration = ARENA_NEW(Declaration);
    variable = variable_new(cursor_name(cursor), read_type(reader, type));
    variable->declaration = declaration;
    cursor_table_set(reader->variables, cursor, variable);

    declaration->kind = declaration_kind(cursor);
    declaration->location = cursor_location(reader, first);
    declaration->is_reference = is_reference_type(type);
    bool is_array_parameter =
        declaration->kind == DECLARED_PARAMETER && variable->type->kind == TYPE_ARRAY;
    declaration->is_const =
        declaration->is_reference || (clang_isConstQualifiedType(type) && !is_array_parameter);
    declaration->is_shared =
        reader->request->is_cuda && cursor_has_child(cursor, CXCursor_CUDASharedAttr);
    declaration->is_constant_memory =
        reader->request->is_cuda && cursor_has_child(cursor, CXCursor_CUDAConstantAttr);
    declaration->is_device_only =
        reader->request->is_cuda && !cursor_has_child(cursor, CXCursor_AnnotateAttr) &&
        (cursor_has_child(cursor, CXCursor_CUDADeviceAttr) || declaration->is_constant_memory);
    declaration->is_restricted = type.kind == CXType_Pointer && clang_isRestrictQualifiedType(type);
    declaration->is_register = clang_Cursor_getStorageClass(cursor) == CX_SC_Register;
    declaration->is_thread_local = clang_getCursorTLSKind(cursor) != CXTLS_None ||
                                   is_named_by_pragma(reader, cursor, "omp threadprivate");
    variable->type = read_declared_type(reader, cursor);
    if (declaration->kind == DECLARED_GLOBAL)
        declaration->spelling = global_spelling(reader, first);
    bool is_lasting = declaration->kind == DECLARED_GLOBAL || declaration->kind == DECLARED_STATIC;
    if (is_lasting && declaration->is_const && !declaration->is_reference)
        declaration->constant_value = read_constant_value(reader, cursor, variable->type);
    return variable;
}

static bool is_lambda_body(CXCursor function)
{
    return type_is_lambda(clang_getCursorType(clang_getCursorSemanticParent(function)));
}

static bool can_hold_region(Reader *reader, const Function *function, CXCursor definition)
{
    if (reader->request->is_cxx)
        return (function->instance_test || !cursor_is_in_template(definition)) &&
               !is_declared_with(definition, "constexpr consteval") && !is_lambda_body(definition);
    return !clang_Cursor_isFunctionInlined(definition) ||
           clang_getCursorLinkage(definition) == CXLinkage_Internal;
}

static const char *system_function_name(CXCursor declaration)
{
    const char *name = cursor_qualified_name(declaration);
    return g_str_has_prefix(name, "__builtin_") ? name + strlen("__builtin_") : name;
}

static bool is_worth_reading(Reader *reader, CXCursor definition)
{
    // The C library's inline versions only hide what the name already tells.
    if (clang_getCursorLinkage(definition) != CXLinkage_Internal &&
        !strstr(cursor_qualified_name(definition), "::"))
        return false;
    Span span = cursor_span(cursor_file(reader, definition), definition);
    int most_depth = reader->request->is_cuda ? MOST_CUDA_DEPTH : MOST_SYSTEM_DEPTH;
    return reader->system_depth < most_depth && span.end - span.begin < MOST_SYSTEM_BYTES;
}

Function *read_function(Reader *reader, CXCursor cursor)
{
    Function *function = cursor_table_find(reader->functions, cursor);
    if (function)
        return function;
    CXCursor definition = clang_getCursorDefinition(cursor);
    bool is_defined = !clang_Cursor_isNull(definition);
    if (is_defined)
        cursor = definition;
    const File *file = cursor_file(reader, cursor);
    function = ARENA_NEW(Function);
    cursor_table_set(reader->functions, cursor, function);
    function->is_from_system =
        g_str_has_prefix(cursor_name(cursor), "__builtin_") || cursor_is_in_system_header(cursor) ||
        (!is_defined && cursor_is_in_system_header(clang_getCanonicalCursor(cursor)));
    function->name = function->is_from_system ? system_function_name(cursor) : cursor_name(cursor);
    function->location = cursor_location(reader, cursor);
    function->result = read_type(reader, clang_getCursorResultType(cursor));
    function->parameters = list_new();
    function->other_names = list_new();
    function->constructs = cursor.kind == CXCursor_Constructor;
    function->is_in_main_file = is_defined && file && file->is_main;
    if (function->is_in_main_file && reader->request->is_cxx && !reader->request->is_cuda)
        function->instance_test = read_instance_test(reader, cursor);
    function->can_hold_region =
        function->is_in_main_file && can_hold_region(reader, function, cursor);
    if (function->instance_test && function->can_hold_region)
        list_add(reader->instances, function);
    if (is_defined && (!function->is_from_system || is_worth_reading(reader, cursor))) {
        Unread unread = {function, cursor, function->is_from_system ? reader->system_depth + 1 : 0};
        list_add(reader->unread, arena_copy(&unread, sizeof unread));
    }
    return function;
}

Function *read_callee(Reader *reader, CXCursor cursor)
{
    Function *function = read_function(reader, cursor);
    CXCursor definition = clang_getCursorDefinition(cursor);
    if (clang_Cursor_isNull(definition) ||
        !(clang_CXXMethod_isVirtual(definition) || clang_Cursor_isVariadic(definition) ||
          is_replaceable(reader, definition)))
        return function;
    Function *unknown = arena_copy(function, sizeof *function);
    unknown->body = NULL;
    return unknown;
}

static Variable *declare_self(Reader *reader, CXCursor method)
{
    CXCursor owner = clang_getCursorSemanticParent(method);
    bool is_member = owner.kind == CXCursor_StructDecl || owner.kind == CXCursor_ClassDecl ||
                     owner.kind == CXCursor_UnionDecl;
    if (!is_member || clang_CXXMethod_isStatic(method))
        return NULL;
    Variable *self =
        variable_new("this", type_pointer(read_type(reader, clang_getCursorType(owner))));
    Declaration declaration = {.kind = DECLARED_PARAMETER,
                               .location = reader->function->location,
                               .is_const = true,
                               .is_register = true};
    self->declaration = arena_copy(&declaration, sizeof declaration);
    return self;
}

// Gives false if the body cannot stand for the lambda, which a mutable one's cannot.
static bool enter_lambda(Reader *reader, CXCursor method)
{
    const Closure *closure = reader->self ? reader->self->type->element->closure : NULL;
    if (!closure || !clang_CXXMethod_isConst(method))
        return !reader->self || reader->self->type->element->is_empty;
    reader->function->closure = closure;
    reader->self = closure->self;
    return true;
}

static void read_definition(Reader *reader, const Unread *unread)
{
    CXCursor cursor = unread->definition;
    Cursors children = cursor_children(cursor);
    if (!children.count || !clang_isStatement(children.at[children.count - 1].kind))
        return;
    Function *function = reader->function = unread->function;
    reader->system_depth = unread->system_depth;
    reader->file = cursor_file(reader, cursor);
    reader->returns_reference = is_reference_type(clang_getCursorResultType(cursor));
    reader->function_doubt = doubt_about(reader, cursor);
    reader->self = declare_self(reader, cursor);
    if (reader->self)
        list_add(function->parameters, reader->self);
    for (int index = 0; index < clang_Cursor_getNumArguments(cursor); index++)
        list_add(function->parameters,
                 read_variable(reader, clang_Cursor_getArgument(cursor, index)));
    // A template's own text has no class that it could construct.
    if (function->constructs && !reader->self)
        return;
    if (!reader->request->is_cuda && is_lambda_body(cursor) && !enter_lambda(reader, cursor))
        return;
    reader->scope = list_copy(function->parameters);
    function->body = read_body(reader, children.at[children.count - 1]);
    if (function->constructs && function->body->kind == STMT_BLOCK)
        read_member_initialisers(reader, cursor, function->body);
}

void declarations_read_bodies(Reader *reader)
{
    FOR_EACH (const Unread, unread, reader->unread)
        read_definition(reader, unread);
}
