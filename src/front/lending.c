// Needs a host function of a CUDA file; finds its runs of statements that copy, launch and provably
// change no other memory. Within one, a copy to the device can leave the bytes in their source.
//
// Harmless code stores only to small named variables, which are never lent, and through calls that
// the runtime sees. It does not jump out of its run, other than by ending the program.
#include "front/reader.h"

#include "support/words.h"

#include <string.h>

enum {
    SMALL_BYTES = 256,
    DEEPEST_CALL = 4,
};

static const char COPIES[] = "cudaMemcpy cudaMemcpyAsync";
static const char HARMLESS_CALLS[] =
    "cudaMemcpy2D cudaMemcpyToSymbol cudaMemset cudaMemsetAsync cudaFree cudaDeviceSynchronize "
    "cudaThreadSynchronize cudaStreamSynchronize cudaEventRecord cudaEventSynchronize "
    "cudaEventDestroy cudaGetLastError cudaPeekAtLastError cudaGetErrorString cudaGetErrorName "
    "cudaConfigureCall __cudaPushCallConfiguration dim3 printf fprintf puts fflush exit abort "
    "__assert_fail clock omp_get_wtime ceil ceilf floor floorf sqrt sqrtf min max";
// These store through their pointer and reference arguments.
static const char STORING_CALLS[] = "cudaMalloc cudaEventCreate cudaEventElapsedTime gettimeofday "
                                    "clock_gettime swap operator=";

typedef struct {
    int calls, loops; // Those that have been entered
    bool copies, launches;
} Walk;

static bool is_harmless(CXCursor cursor, Walk *walk);

static bool are_children_harmless(CXCursor cursor, Walk *walk)
{
    Cursors children = cursor_children(cursor);
    for (int i = 0; i < children.count; i++)
        if (!is_harmless(children.at[i], walk))
            return false;
    return true;
}

static enum CXTypeKind type_kind(CXCursor cursor)
{
    return clang_getCanonicalType(clang_getCursorType(cursor)).kind;
}

// Not a reference, and with no destructor to run.
static bool is_small_variable(CXCursor declaration)
{
    CXType type = clang_getCanonicalType(clang_getCursorType(declaration));
    long long size = clang_Type_getSizeOf(type);
    return (declaration.kind == CXCursor_VarDecl || declaration.kind == CXCursor_ParmDecl) &&
           size > 0 && size <= SMALL_BYTES &&
           (clang_isPODType(type) ||
            strcmp(cursor_name(clang_getTypeDeclaration(type)), "dim3") == 0);
}

static CXCursor without_casts(CXCursor cursor)
{
    bool is_cast = cursor.kind == CXCursor_UnexposedExpr || cursor.kind == CXCursor_ParenExpr ||
                   cursor.kind == CXCursor_CStyleCastExpr ||
                   cursor.kind == CXCursor_CXXReinterpretCastExpr;
    Cursors inner = cursor_expression_children(cursor);
    return is_cast && inner.count == 1 ? without_casts(inner.at[0]) : cursor;
}

// A small variable, or a field of one.
static bool is_small_place(CXCursor cursor)
{
    cursor = without_casts(cursor);
    CXCursor named = clang_getCursorReferenced(cursor);
    if (cursor.kind == CXCursor_DeclRefExpr)
        return is_small_variable(named);
    Cursors object = cursor_expression_children(cursor);
    return cursor.kind == CXCursor_MemberRefExpr && named.kind == CXCursor_FieldDecl &&
           type_kind(named) != CXType_LValueReference && object.count == 1 &&
           type_kind(object.at[0]) == CXType_Record && is_small_place(object.at[0]);
}

static bool stores_only_to_small(CXCursor call, CXCursor callee)
{
    CXType signature = clang_getCursorType(callee);
    bool has_object = callee.kind == CXCursor_CXXMethod;
    for (int i = 0; i < clang_Cursor_getNumArguments(call); i++) {
        CXCursor argument = without_casts(clang_Cursor_getArgument(call, i));
        enum CXTypeKind passed = has_object
                                     ? (i == 0 ? CXType_LValueReference : CXType_Record)
                                     : clang_getCanonicalType(clang_getArgType(signature, i)).kind;
        bool is_address = argument.kind == CXCursor_UnaryOperator &&
                          clang_getCursorUnaryOperatorKind(argument) == CXUnaryOperator_AddrOf;
        bool is_null = argument.kind == CXCursor_GNUNullExpr ||
                       argument.kind == CXCursor_IntegerLiteral ||
                       argument.kind == CXCursor_CXXNullPtrLiteralExpr;
        if (passed == CXType_LValueReference && !is_small_place(argument))
            return false;
        if (passed == CXType_Pointer && !is_null &&
            !(is_address && is_small_place(cursor_expression_children(argument).at[0])))
            return false;
    }
    return true;
}

// Of the library's overloads, only those on numbers, pointers and dim3 are known.
static bool takes_plain_values(CXCursor call)
{
    for (int i = 0; i < clang_Cursor_getNumArguments(call); i++) {
        CXType type =
            clang_getCanonicalType(clang_getCursorType(clang_Cursor_getArgument(call, i)));
        if (type.kind == CXType_Record &&
            strcmp(cursor_name(clang_getTypeDeclaration(type)), "dim3") != 0)
            return false;
    }
    return true;
}

static bool is_harmless_call(CXCursor call, Walk *walk)
{
    CXCursor callee = clang_getCursorReferenced(call);
    const char *name = cursor_name(callee);
    if (!cursor_is_function(callee) || !takes_plain_values(call))
        return false;
    if (cursor_has_child(callee, CXCursor_CUDAGlobalAttr))
        return walk->launches = true;
    if (callee.kind == CXCursor_Constructor && clang_isPODType(clang_getCursorType(call)))
        return true;
    if (cursor_is_in_system_header(callee)) {
        walk->copies |= word_is_among(name, COPIES);
        return word_is_among(name, COPIES) || word_is_among(name, HARMLESS_CALLS) ||
               (word_is_among(name, STORING_CALLS) && stores_only_to_small(call, callee));
    }
    Cursors parts = cursor_children(clang_getCursorDefinition(callee));
    if (callee.kind != CXCursor_FunctionDecl || parts.count == 0 || walk->calls == DEEPEST_CALL ||
        parts.at[parts.count - 1].kind != CXCursor_CompoundStmt)
        return false;
    walk->calls++;
    bool is_known = are_children_harmless(clang_getCursorDefinition(callee), walk);
    walk->calls--;
    return is_known;
}

static bool is_store(CXCursor cursor)
{
    if (cursor.kind == CXCursor_BinaryOperator)
        return clang_getCursorBinaryOperatorKind(cursor) == CXBinaryOperator_Assign;
    return cursor.kind == CXCursor_CompoundAssignOperator ||
           clang_getCursorUnaryOperatorKind(cursor) <= CXUnaryOperator_PreDec;
}

static bool is_harmless(CXCursor cursor, Walk *walk)
{
    switch (cursor.kind) {
    case CXCursor_CallExpr:
        return is_harmless_call(cursor, walk) && are_children_harmless(cursor, walk);
    case CXCursor_UnaryOperator:
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return (!is_store(cursor) || is_small_place(cursor_expression_children(cursor).at[0])) &&
               are_children_harmless(cursor, walk);
    case CXCursor_VarDecl:
    case CXCursor_ParmDecl:
        return is_small_variable(cursor) && are_children_harmless(cursor, walk);
    case CXCursor_ForStmt:
    case CXCursor_WhileStmt:
    case CXCursor_DoStmt: {
        walk->loops++;
        bool is_known = are_children_harmless(cursor, walk);
        walk->loops--;
        return is_known;
    }
    case CXCursor_BreakStmt:
    case CXCursor_ContinueStmt:
        return walk->loops > 0;
    case CXCursor_ReturnStmt:
        return walk->calls > 0 && are_children_harmless(cursor, walk);
    case CXCursor_UnexposedExpr: // An implicit conversion; atomic built-ins have more operands
        return cursor_expression_children(cursor).count <= 1 && are_children_harmless(cursor, walk);
    case CXCursor_CompoundStmt:
    case CXCursor_DeclStmt:
    case CXCursor_IfStmt:
    case CXCursor_NullStmt:
    case CXCursor_DeclRefExpr:
    case CXCursor_MemberRefExpr:
    case CXCursor_ArraySubscriptExpr:
    case CXCursor_ParenExpr:
    case CXCursor_ConditionalOperator:
    case CXCursor_InitListExpr:
    case CXCursor_UnaryExpr:
    case CXCursor_CStyleCastExpr:
    case CXCursor_CXXStaticCastExpr:
    case CXCursor_CXXReinterpretCastExpr:
    case CXCursor_CXXFunctionalCastExpr:
    case CXCursor_IntegerLiteral:
    case CXCursor_FloatingLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_StringLiteral:
    case CXCursor_CXXBoolLiteralExpr:
    case CXCursor_CXXNullPtrLiteralExpr:
    case CXCursor_GNUNullExpr:
        return are_children_harmless(cursor, walk);
    default:
        return clang_isReference(cursor.kind);
    }
}

// Whether calls can be put in before this byte, by its line alone.
static bool starts_line(const File *file, int offset)
{
    while (offset > 0 && strchr(" \t", file->text[offset - 1]))
        offset--;
    return offset > 0 && file->text[offset - 1] == '\n';
}

// The host compiler may take another branch of a conditional than libclang did.
static void add_run(Reader *reader, const File *file, Span run, const Walk *walk, List *runs)
{
    const char *text = arena_printf("%.*s", run.end - run.begin, file->text + run.begin);
    if (!walk->copies || !walk->launches ||
        g_regex_match_simple("^\\s*#\\s*(?!pragma)", text, G_REGEX_MULTILINE | G_REGEX_RAW, 0))
        return;
    LendingRun found = {file_location(reader, file, run.begin),
                        file_location(reader, file, run.end)};
    list_add(runs, arena_copy(&found, sizeof found));
}

// A statement that shares its line with the one before goes with that one.
static void search_block(Reader *reader, const File *file, CXCursor block, List *runs)
{
    Cursors children = cursor_children(block);
    Span run = {-1, -1};
    Walk walk = {0}, whole_lines = {0};
    for (int i = 0, previous = -1; i <= children.count; i++) {
        int begin = i < children.count ? cursor_span(file, children.at[i]).begin
                                       : cursor_span(file, block).end - 1;
        if (begin > previous && starts_line(file, begin)) {
            run = (Span){run.begin < 0 ? begin : run.begin, begin};
            whole_lines = walk;
        }
        previous = begin;
        if (i < children.count && is_harmless(children.at[i], &walk))
            continue;
        if (run.begin >= 0)
            add_run(reader, file, run, &whole_lines, runs);
        run = (Span){-1, -1};
        walk = whole_lines = (Walk){0};
        if (i < children.count)
            lending_find(reader, children.at[i], runs);
    }
}

void lending_find(Reader *reader, CXCursor cursor, List *runs)
{
    const File *file = cursor_file(reader, cursor);
    if (cursor.kind == CXCursor_CompoundStmt && file != NULL && file->is_main) {
        search_block(reader, file, cursor, runs);
        return;
    }
    Cursors children = cursor_children(cursor);
    for (int i = 0; i < children.count; i++)
        if (clang_isStatement(children.at[i].kind))
            lending_find(reader, children.at[i], runs);
}
