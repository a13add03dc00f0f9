// Needs a function's body from libclang; gives our statements, each with its place and pragmas.
#include "front/reader.h"

#include "ir/walk.h"

static const Span NO_ROOM = {0, -1};

// Where a statement stands.
typedef struct {
    Span room;       // The bytes that no other statement has a share in
    int bound_loops; // How many levels of loops an outer pragma still needs untouched
} Setting;

static void read_into(Reader *reader, Stmt *block, CXCursor cursor, Setting setting);

static Stmt *placed(Stmt *stmt, const Source *source)
{
    stmt->source = source;
    return stmt;
}

// For a statement that is only a part of what the user wrote.
static const Source *part_of(const Source *whole)
{
    return source_unplaced(whole->location, whole->doubt);
}

static Stmt *opaque_statement(const char *what, List *children)
{
    Stmt *opaque = stmt_new(STMT_OPAQUE);
    opaque->opaque.what = what;
    opaque->opaque.children = children;
    return opaque;
}

static Stmt *read_statement(Reader *reader, CXCursor cursor, Setting setting)
{
    Stmt *block = stmt_block(list_new());
    read_into(reader, block, cursor, setting);
    const Stmt *first = list_at(block->children, 0);
    return list_count(block->children) == 1 ? (Stmt *)first : placed(block, part_of(first->source));
}

// The setting of one child, given that of its parent.
static Setting child_setting(Reader *reader, CXCursor parent, Cursors children, int index,
                             Setting outer)
{
    Span whole = cursor_span(reader->file, parent);
    Span room = {whole.begin + 1, outer.room.end};
    if (parent.kind == CXCursor_CompoundStmt)
        room.end = whole.end - 1;
    if (index > 0)
        room.begin = MAX(room.begin, cursor_span(reader->file, children.at[index - 1]).end);
    if (index + 1 < children.count)
        room.end = cursor_span(reader->file, children.at[index + 1]).begin;
    return (Setting){whole.begin < 0 ? NO_ROOM : room, outer.bound_loops};
}

static Stmt *read_child(Reader *reader, CXCursor parent, Cursors children, int index, Setting outer)
{
    return read_statement(reader, children.at[index],
                          child_setting(reader, parent, children, index, outer));
}

static Stmt *read_opaque_statement(Reader *reader, CXCursor cursor, const char *what,
                                   const Source *source, Setting setting)
{
    Cursors children = cursor_children(cursor);
    List *inside = list_new();
    for (int index = 0; index < children.count; index++) {
        CXCursor child = children.at[index];
        if (clang_isStatement(child.kind) && child.kind != CXCursor_DeclStmt) {
            list_add(inside, read_child(reader, cursor, children, index, setting));
            continue;
        }
        Expr *mentioned = child.kind == CXCursor_DeclRefExpr
                              ? make_address(read_expression(reader, child))
                              : read_opaque(reader, child, what);
        list_add(inside, placed(stmt_evaluate(mentioned), part_of(source)));
    }
    return opaque_statement(what, inside);
}

static Stmt *read_block(Reader *reader, CXCursor cursor, Setting setting)
{
    Cursors children = cursor_children(cursor);
    Stmt *block = stmt_block(list_new());
    for (int index = 0; index < children.count; index++)
        read_into(reader, block, children.at[index],
                  child_setting(reader, cursor, children, index, setting));
    const Source *last_pragmas = place_block_end(reader, cursor);
    if (last_pragmas)
        list_add(block->children, placed(stmt_block(list_new()), last_pragmas));
    return block;
}

static bool has_hidden_effects(Reader *reader, CXCursor declaration)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(declaration));
    return (type.kind == CXType_Record && !clang_isPODType(type) &&
            !read_type(reader, type)->fields && !read_type(reader, type)->closure) ||
           (clang_Cursor_hasAttrs(declaration) &&
            strstr(cursor_declaration_text(declaration), "cleanup"));
}

static Stmt *opaque_declaration(Reader *reader, CXCursor cursor, const char *what,
                                const Source *source)
{
    Stmt *mentions = stmt_evaluate(read_opaque(reader, cursor, "a declaration"));
    return opaque_statement(what, list_of(placed(mentions, part_of(source))));
}

static Stmt *inert(Stmt *declaration)
{
    declaration->opaque.is_inert = true;
    return declaration;
}

static void note_other_names(Reader *reader, CXCursor declaration)
{
    if (reader->function)
        list_add(reader->function->other_names, cursor_name(declaration));
    Cursors parts = cursor_children(declaration);
    for (int index = 0; index < parts.count; index++)
        if (parts.at[index].kind == CXCursor_EnumConstantDecl ||
            parts.at[index].kind == CXCursor_EnumDecl)
            note_other_names(reader, parts.at[index]);
}

static bool look_for_work(Expr *expr, void *is_found)
{
    bool is_literal = expr->kind == EXPR_OPAQUE && expr->count == 0 &&
                      (expr->type->kind == TYPE_ARRAY || expr->name == INEXACT_CONSTANT);
    *(bool *)is_found |= expr->kind == EXPR_VARIABLE || expr->kind == EXPR_CALL ||
                         (expr->kind == EXPR_OPAQUE && !is_literal);
    return true;
}

// In C++ the initialiser of a static variable may run when control first passes it.
static bool is_initialised_late(Reader *reader, CXCursor declaration, const Variable *variable)
{
    if (!reader->request->is_cxx || reader->request->is_cuda ||
        (variable->declaration->is_const && read_constant(declaration, variable->type)))
        return false;
    bool does_work = false;
    expr_visit(read_lasting_initialiser(reader, declaration), look_for_work, &does_work);
    return does_work;
}

static Stmt *read_lasting_declaration(Reader *reader, CXCursor cursor, const Variable *variable,
                                      const Source *source)
{
    if (variable->declaration->kind == DECLARED_STATIC) {
        note_other_names(reader, cursor);
        if (is_initialised_late(reader, cursor, variable))
            return opaque_declaration(
                reader, cursor, "the declaration of a static variable whose initialiser runs once",
                source);
    }
    return inert(opaque_statement("the declaration of a static or extern variable", list_new()));
}

static Stmt *read_declaration(Reader *reader, CXCursor cursor, const Source *source)
{
    // libclang has no kind for a structured binding.
    if (cursor.kind == CXCursor_UnexposedDecl)
        return opaque_declaration(reader, cursor, "an unusual declaration", source);
    if (cursor.kind != CXCursor_VarDecl) {
        note_other_names(reader, cursor);
        return inert(
            opaque_declaration(reader, cursor, "the declaration of a type or function", source));
    }
    Variable *variable = read_variable(reader, cursor);
    list_add(reader->scope, variable);
    if (variable->declaration->kind != DECLARED_LOCAL)
        return read_lasting_declaration(reader, cursor, variable, source);
    Stmt *declare = stmt_declare(variable, read_initialiser(reader, cursor));
    // Its constructor and destructor may do anything with its address.
    Expr *mentions[] = {make_address(expr_variable(variable)), declare->declare.value};
    if (has_hidden_effects(reader, cursor))
        declare->declare.value = make_opaque(variable->type, "an object with a destructor",
                                             mentions[1] ? 2 : 1, mentions);
    return declare;
}

static void read_declarations(Reader *reader, Stmt *block, CXCursor cursor, Source *source)
{
    Cursors declarations = cursor_children(cursor);
    if (declarations.count != 1)
        source->begin = source->end = -1;
    if (declarations.count == 0)
        list_add(block->children, placed(opaque_statement("a declaration", list_new()), source));
    for (int index = 0; index < declarations.count; index++)
        list_add(block->children,
                 placed(read_declaration(reader, declarations.at[index], source), source));
}

// Whether the parentheses of an if, while or switch hold just one expression.
static bool has_plain_header(Reader *reader, CXCursor cursor, Cursors children)
{
    return clang_isExpression(children.at[0].kind) &&
           (!reader->request->is_cxx || list_count(statement_header_parts(reader, cursor)) <= 1);
}

// libclang lists only the parts of a `for` that are there, so the text must say which those are.
static bool find_loop_parts(Reader *reader, CXCursor cursor, Cursors children, int places[3])
{
    List *texts = children.count == 4 ? NULL : statement_header_parts(reader, cursor);
    if (children.count != 4 && list_count(texts) != 3)
        return false;
    int count = 0;
    for (int part = 0; part < 3; part++)
        places[part] = !texts || *(const char *)list_at(texts, part) ? count++ : -1;
    for (int index = 0; index < children.count; index++)
        if (clang_isDeclaration(children.at[index].kind))
            return false;
    return count + 1 == children.count;
}

static Stmt *read_loop(Reader *reader, CXCursor cursor, const Source *source, Setting setting)
{
    Cursors children = cursor_children(cursor);
    int places[3] = {-1, cursor.kind == CXCursor_DoStmt ? 1 : 0, -1};
    bool is_plain = cursor.kind == CXCursor_ForStmt
                        ? find_loop_parts(reader, cursor, children, places)
                        : children.count == 2;
    if (!is_plain)
        return read_opaque_statement(reader, cursor, "a loop with an unusual header", source,
                                     setting);
    Stmt *loop = stmt_new(STMT_SOURCE_LOOP);
    loop->repeat.tests_last = cursor.kind == CXCursor_DoStmt;
    if (places[0] >= 0)
        loop->repeat.start = read_statement(reader, children.at[places[0]], (Setting){NO_ROOM, 0});
    if (places[1] >= 0)
        loop->repeat.condition = read_condition(reader, children.at[places[1]]);
    if (places[2] >= 0)
        loop->repeat.next = read_expression(reader, children.at[places[2]]);
    setting.bound_loops = MAX(setting.bound_loops - 1, 0);
    loop->repeat.body = read_child(reader, cursor, children,
                                   loop->repeat.tests_last ? 0 : children.count - 1, setting);
    return loop;
}

static Stmt *read_range_loop(Reader *reader, CXCursor cursor, const Source *source, Setting setting)
{
    Stmt *loop = read_range_header(reader, cursor, part_of(source));
    if (!loop)
        return read_opaque_statement(reader, cursor, "a range-based for loop", source, setting);
    Cursors children = cursor_children(cursor);
    setting.bound_loops = MAX(setting.bound_loops - 1, 0);
    list_add(loop->repeat.body->children,
             read_child(reader, cursor, children, children.count - 1, setting));
    return loop;
}

static Stmt *read_branch(Reader *reader, CXCursor cursor, const Source *source, Setting setting)
{
    Cursors children = cursor_children(cursor);
    if (children.count < 2 || !has_plain_header(reader, cursor, children))
        return read_opaque_statement(reader, cursor, "a condition with a declaration", source,
                                     setting);
    bool is_if = cursor.kind == CXCursor_IfStmt;
    Stmt *branch = stmt_new(is_if ? STMT_IF : STMT_SWITCH);
    branch->branch.condition = (is_if ? read_condition : read_expression)(reader, children.at[0]);
    branch->branch.then = read_child(reader, cursor, children, 1, setting);
    if (children.count > 2)
        branch->branch.otherwise = read_child(reader, cursor, children, 2, setting);
    return branch;
}

static Stmt *read_mark(Reader *reader, CXCursor cursor, Cursors children)
{
    Stmt *mark = stmt_new(cursor.kind == CXCursor_LabelStmt ? STMT_LABEL : STMT_CASE);
    if (cursor.kind == CXCursor_LabelStmt)
        mark->text = cursor_name(cursor);
    else if (cursor.kind == CXCursor_CaseStmt && children.count == 2)
        mark->expr = read_expression(reader, children.at[0]);
    else if (cursor.kind == CXCursor_CaseStmt)
        mark->expr = read_opaque(reader, children.at[0], "a range of cases");
    return mark;
}

static Stmt *read_return(Reader *reader, CXCursor cursor)
{
    Cursors children = cursor_children(cursor);
    Stmt *stmt = stmt_new(STMT_RETURN);
    if (children.count)
        stmt->expr = read_expression(reader, children.at[0]);
    if (children.count && reader->returns_reference)
        stmt->expr = make_address(stmt->expr);
    return stmt;
}

static Stmt *read_single(Reader *reader, CXCursor cursor, const Source *source, Setting setting)
{
    Stmt *jump;
    if (clang_isExpression(cursor.kind))
        return stmt_evaluate(read_expression(reader, cursor));
    switch (cursor.kind) {
    case CXCursor_NullStmt:
        return stmt_block(list_new());
    case CXCursor_CompoundStmt:
        return read_block(reader, cursor, setting);
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt:
        return read_loop(reader, cursor, source, setting);
    case CXCursor_IfStmt:
    case CXCursor_SwitchStmt:
        return read_branch(reader, cursor, source, setting);
    case CXCursor_BreakStmt:
        return stmt_new(STMT_BREAK);
    case CXCursor_ContinueStmt:
        return stmt_new(STMT_CONTINUE);
    case CXCursor_ReturnStmt:
        return read_return(reader, cursor);
    case CXCursor_GotoStmt:
        jump = stmt_new(STMT_GOTO);
        jump->text = cursor_name(cursor_children(cursor).at[0]);
        return jump;
    case CXCursor_GCCAsmStmt:
        return read_opaque_statement(reader, cursor, "inline assembly", source, setting);
    case CXCursor_CXXForRangeStmt:
        return read_range_loop(reader, cursor, source, setting);
    case CXCursor_CXXTryStmt:
    case CXCursor_CXXCatchStmt:
        return read_opaque_statement(reader, cursor, "exception handling", source, setting);
    default:
        return read_opaque_statement(reader, cursor, "an unusual statement", source, setting);
    }
}

// Attributes, and pragmas such as `unroll` that libclang knows, wrap their statement.
static CXCursor without_attributes(CXCursor cursor)
{
    Cursors children =
        cursor.kind == CXCursor_UnexposedStmt ? cursor_children(cursor) : (Cursors){0};
    return children.count == 1 ? children.at[0] : cursor;
}

static void read_into(Reader *reader, Stmt *block, CXCursor cursor, Setting setting)
{
    cursor = without_attributes(cursor);
    Source *source = place_statement(reader, cursor, setting.bound_loops ? NO_ROOM : setting.room);
    FOR_EACH (const Pragma, pragma, source->pragmas)
        setting.bound_loops = MAX(setting.bound_loops, pragma_bound_loops(reader, pragma));
    if (cursor.kind == CXCursor_DeclStmt) {
        read_declarations(reader, block, cursor, source);
    } else if (cursor.kind == CXCursor_LabelStmt || cursor.kind == CXCursor_CaseStmt ||
               cursor.kind == CXCursor_DefaultStmt) {
        Cursors children = cursor_children(cursor);
        source->begin = source->end = source->whole_begin = source->whole_end = -1;
        list_add(block->children, placed(read_mark(reader, cursor, children), source));
        read_into(reader, block, children.at[children.count - 1],
                  child_setting(reader, cursor, children, children.count - 1, setting));
    } else {
        int names = list_count(reader->scope);
        list_add(block->children, placed(read_single(reader, cursor, source, setting), source));
        g_ptr_array_set_size(reader->scope, names);
    }
}

Stmt *read_inner_block(Reader *reader, CXCursor block)
{
    return read_statement(reader, block, (Setting){NO_ROOM, G_MAXINT});
}

Stmt *read_body(Reader *reader, CXCursor cursor)
{
    placement_enter(reader, cursor);
    Stmt *body = read_statement(reader, cursor, (Setting){NO_ROOM, 0});
    // So that no pass takes a doubted function's effects as known.
    if (reader->function_doubt && body->kind == STMT_BLOCK) {
        const char *what = arena_printf("code that is in doubt: %s", reader->function_doubt);
        g_ptr_array_insert(body->children, 0,
                           placed(opaque_statement(what, list_new()), part_of(body->source)));
    }
    return body;
}
