// Needs a pragma's text and the variables in scope; gives its meaning.
#include "front/reader.h"

#include <stdlib.h>

enum {
    MOST_MACRO_DEPTH = 16,
    EVERY_LOOP = 1 << 20
};

static Variable *find_variable(Reader *reader, const char *name)
{
    for (int index = list_count(reader->scope) - 1; index >= 0; index--) {
        Variable *variable = list_at(reader->scope, index);
        if (g_str_equal(variable->name, name))
            return variable;
    }
    const CXCursor *global = g_hash_table_lookup(reader->globals, name);
    return global ? read_variable(reader, *global) : NULL;
}

// The host leaves macros in pragmas as they are. This expands those without parameters.
static void expand_macros(Reader *reader, const char *text, GString *output, int depth)
{
    Lexer lexer = lexer_of(text);
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        const char *body = host_view_macro(reader->request->host, token_text(token));
        if (body && depth < MOST_MACRO_DEPTH && output->len < 4096)
            expand_macros(reader, body, output, depth + 1);
        else
            g_string_append_printf(output, "%s ", token_text(token));
    }
}

static Expr *parse_sum(Reader *reader, Lexer *lexer);

static Expr *parse_operand(Reader *reader, Lexer *lexer)
{
    Token token = lexer_next(lexer);
    if (token_is(token, "(")) {
        Expr *inner = parse_sum(reader, lexer);
        return lexer_accept(lexer, ")") ? inner : NULL;
    }
    if (token.kind == TOKEN_NUMBER) {
        char *suffix;
        int64_t value = strtoll(token_text(token), &suffix, 0);
        return suffix[strspn(suffix, "uUlL")] ? NULL : expr_index(value);
    }
    Variable *variable = token.kind == TOKEN_WORD ? find_variable(reader, token_text(token)) : NULL;
    if (!variable)
        return NULL;
    Expr *value = expr_variable(variable);
    if (variable->declaration->is_reference)
        value = make_dereference(value);
    return make_conversion(type_is_integral(value->type) ? type_index : decayed_type(value->type),
                           value);
}

static Expr *combine(Operator op, Expr *left, Expr *right)
{
    if (!left || !right || right->type != type_index)
        return NULL;
    if (left->type == type_index)
        return expr_binary(op, left, right);
    bool moves_pointer = left->type->kind == TYPE_POINTER && (op == OP_ADD || op == OP_SUBTRACT);
    return moves_pointer ? expr_raw_binary(op, left->type, left, right) : NULL;
}

static Expr *parse_product(Reader *reader, Lexer *lexer)
{
    Expr *value = parse_operand(reader, lexer);
    for (bool multiplies; (multiplies = lexer_accept(lexer, "*")) || lexer_accept(lexer, "/");)
        value = combine(multiplies ? OP_MULTIPLY : OP_DIVIDE, value, parse_operand(reader, lexer));
    return value;
}

static Expr *parse_sum(Reader *reader, Lexer *lexer)
{
    Expr *value = parse_product(reader, lexer);
    for (bool adds; (adds = lexer_accept(lexer, "+")) || lexer_accept(lexer, "-");)
        value = combine(adds ? OP_ADD : OP_SUBTRACT, value, parse_product(reader, lexer));
    return value;
}

// Sums and products of variables and whole numbers; NULL for anything else.
static Expr *parse_expression(Reader *reader, const char *text, TypeKind wanted)
{
    GString *expanded = arena_string();
    expand_macros(reader, text, expanded, 0);
    Lexer lexer = lexer_of(expanded->str);
    Expr *value = parse_sum(reader, &lexer);
    bool is_whole = lexer_next(&lexer).kind == TOKEN_END;
    return value && is_whole && value->type->kind == wanted ? value : NULL;
}

static bool add_range(Reader *reader, Pragma *pragma, const char *pointer, const char *count)
{
    PragmaRange range = {pointer, count, parse_expression(reader, pointer, TYPE_POINTER),
                         parse_expression(reader, count, TYPE_INTEGER)};
    list_add(pragma->ranges, arena_copy(&range, sizeof range));
    return *pointer && *count;
}

// (pointer, count)
static bool read_extent(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    if (!lexer_accept(lexer, "("))
        return false;
    const char *pointer = lexer_take_until(lexer, ",)");
    return lexer_accept(lexer, ",") &&
           add_range(reader, pragma, pointer, lexer_take_until(lexer, ",)")) &&
           lexer_accept(lexer, ")");
}

// (pointer[count], ...), where the pointer may have subscripts of its own.
static bool read_resident(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    if (!lexer_accept(lexer, "("))
        return false;
    do {
        int begin = lexer_peek(lexer).begin;
        int end = begin;
        const char *count = NULL;
        while (lexer_take_until(lexer, "[,)"), token_is(lexer_peek(lexer), "[")) {
            end = lexer_next(lexer).begin;
            count = lexer_take_until(lexer, "]");
            lexer_next(lexer);
        }
        const char *pointer = g_strchomp(arena_printf("%.*s", end - begin, lexer->text + begin));
        if (!count || lexer->text[lexer->position - 1] != ']' ||
            !add_range(reader, pragma, pointer, count))
            return false;
    } while (lexer_accept(lexer, ","));
    return lexer_accept(lexer, ")");
}

// Adds the variables of "a, b" or "+ : a, b[0:n]". Gives false if one of them is unknown.
static bool read_variables(Reader *reader, const char *text, List *variables)
{
    Lexer lexer = lexer_of(text);
    lexer_take_until(&lexer, ":");
    if (!lexer_accept(&lexer, ":"))
        lexer = lexer_of(text);
    do {
        Variable *variable = find_variable(reader, token_text(lexer_next(&lexer)));
        if (!variable)
            return false;
        list_add_once(variables, variable);
        lexer_take_until(&lexer, ",");
    } while (lexer_accept(&lexer, ","));
    return true;
}

static void note_consulted(Reader *reader, const char *text, Pragma *pragma)
{
    GString *expanded = arena_string();
    expand_macros(reader, text, expanded, 0);
    Lexer lexer = lexer_of(expanded->str);
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        const Variable *variable = find_variable(reader, token_text(token));
        if (variable && type_is_integral(variable->type))
            list_add_once(pragma->consulted, variable);
    }
}

static bool is_plain_reduction(const char *text)
{
    Lexer lexer = lexer_of(text);
    return word_is_among(lexer_take_until(&lexer, ":"), "+ - * & | ^ && || min max");
}

// Gives false if a clause changes the loop's meaning in a way that Pragma cannot say.
static bool read_clauses(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    bool is_understood = true;
    for (Token token; (token = lexer_next(lexer)).kind != TOKEN_END;) {
        const char *name = token_text(token);
        const char *operands = "";
        if (lexer_accept(lexer, "(")) {
            operands = lexer_take_until(lexer, ")");
            lexer_next(lexer);
        }
        if (g_str_equal(name, "private")) {
            is_understood &= read_variables(reader, operands, pragma->privates);
        } else if (g_str_equal(name, "firstprivate")) {
            is_understood &= read_variables(reader, operands, pragma->first_privates);
        } else if (g_str_equal(name, "reduction")) {
            is_understood &= is_plain_reduction(operands) &&
                             read_variables(reader, operands, pragma->reductions);
        } else if (g_str_equal(name, "collapse")) {
            Expr *count = parse_expression(reader, operands, TYPE_INTEGER);
            is_understood &= count && count->kind == EXPR_INTEGER;
            pragma->collapse =
                count && count->kind == EXPR_INTEGER ? (int)count->integer : EVERY_LOOP;
        } else {
            if (!word_is_among(name, "shared lastprivate"))
                note_consulted(reader, operands, pragma);
            is_understood &= word_is_among(
                name, ", if simd shared default schedule num_threads proc_bind lastprivate aligned "
                      "simdlen nontemporal order nowait gang worker vector independent num_gangs "
                      "num_workers vector_length copy copyin copyout create present");
        }
    }
    return is_understood;
}

static PragmaKind refuse(Reader *reader, const Pragma *pragma, const char *expected)
{
    const char *message = arena_printf("%s:%d:%d: error: cannot read '#pragma %s'; expected %s",
                                       pragma->location.file, pragma->location.line,
                                       pragma->location.column, pragma->text, expected);
    if (!list_has_text(reader->request->errors, message))
        list_add(reader->request->errors, message);
    return PRAGMA_FOREIGN;
}

static PragmaKind read_own(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    if (lexer_accept(lexer, "off"))
        return PRAGMA_OFF;
    if (lexer_accept(lexer, "independent"))
        return read_clauses(reader, lexer, pragma)
                   ? PRAGMA_INDEPENDENT
                   : refuse(reader, pragma, "private, reduction or collapse clauses");
    if (lexer_accept(lexer, "extent"))
        return read_extent(reader, lexer, pragma)
                   ? PRAGMA_EXTENT
                   : refuse(reader, pragma, "extent(pointer, count)");
    if (lexer_accept(lexer, "resident"))
        return read_resident(reader, lexer, pragma)
                   ? PRAGMA_RESIDENT
                   : refuse(reader, pragma, "resident(pointer[count], ...)");
    return refuse(reader, pragma, "off, independent, extent or resident");
}

// A directive that the host ignores changes nothing, but it may still void the promise of a
// parallel loop around it, as `critical` does.
static PragmaKind ignored_kind(const char *directive, Pragma *pragma)
{
    if (!word_is_among(directive, "atomic critical ordered scan flush"))
        return PRAGMA_HINT;
    pragma->role = TEAM_EXCLUSION;
    return PRAGMA_FOREIGN;
}

static PragmaKind read_openmp(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    const char *directive = token_text(lexer_next(lexer));
    pragma->starts_threads = reader->has_openmp && g_str_equal(directive, "parallel");
    bool is_parallel_loop = g_str_equal(directive, "parallel") && lexer_accept(lexer, "for");
    bool is_understood = read_clauses(reader, lexer, pragma);
    if (is_parallel_loop && is_understood)
        return PRAGMA_INDEPENDENT;
    if (!reader->has_openmp)
        return ignored_kind(directive, pragma);
    if (word_is_among(directive, "atomic critical"))
        pragma->role = TEAM_LOCK;
    bool has_copies = list_count(pragma->privates) || list_count(pragma->first_privates);
    if (is_understood && word_is_among(directive, "parallel for"))
        pragma->role = pragma->starts_threads ? TEAM_START : TEAM_LOOP;
    else if (is_understood && !has_copies && word_is_among(directive, "barrier single master"))
        pragma->role = TEAM_ORDER;
    return g_str_equal(directive, "simd") && is_understood && !has_copies ? PRAGMA_HINT
                                                                          : PRAGMA_FOREIGN;
}

static PragmaKind read_openacc(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    const char *directive = token_text(lexer_next(lexer));
    if (reader->has_openacc)
        return PRAGMA_FOREIGN;
    bool is_parallel_loop = g_str_equal(directive, "parallel") && lexer_accept(lexer, "loop");
    return is_parallel_loop && read_clauses(reader, lexer, pragma)
               ? PRAGMA_INDEPENDENT
               : ignored_kind(directive, pragma);
}

static PragmaKind read_kind(Reader *reader, Lexer *lexer, Pragma *pragma)
{
    const char *family = token_text(lexer_next(lexer));
    if (g_str_equal(family, "heddle"))
        return read_own(reader, lexer, pragma);
    if (g_str_equal(family, "omp"))
        return read_openmp(reader, lexer, pragma);
    if (g_str_equal(family, "acc"))
        return read_openacc(reader, lexer, pragma);
    if (g_str_equal(family, "pencil"))
        return lexer_accept(lexer, "independent") && read_clauses(reader, lexer, pragma)
                   ? PRAGMA_INDEPENDENT
                   : PRAGMA_HINT;
    if (word_is_among(family, "GCC clang"))
        family = token_text(lexer_next(lexer));
    return word_is_among(family, "gCompiler nv_diag_suppress unroll nounroll unroll_and_jam "
                                 "nounroll_and_jam ivdep vector "
                                 "novector simd loop loop_count diagnostic message warning region "
                                 "endregion mark")
               ? PRAGMA_HINT
               : PRAGMA_FOREIGN;
}

Pragma *read_pragma(Reader *reader, const PlacedPragma *placed)
{
    Lexer lexer = lexer_of(placed->text);
    if (word_is_among(token_text(lexer_peek(&lexer)), "scop endscop"))
        return NULL;
    Pragma *pragma = ARENA_NEW(Pragma);
    *pragma = (Pragma){.location = file_location(reader, reader->file, placed->offset),
                       .text = placed->text,
                       .collapse = 1,
                       .privates = list_new(),
                       .first_privates = list_new(),
                       .reductions = list_new(),
                       .consulted = list_new(),
                       .ranges = list_new()};
    pragma->kind = read_kind(reader, &lexer, pragma);
    if (placed->is_misplaced)
        pragma->role = TEAM_NONE;
    if (placed->is_misplaced && pragma->kind != PRAGMA_OFF && pragma->kind != PRAGMA_FOREIGN)
        pragma->kind = pragma->starts_threads ? PRAGMA_FOREIGN : PRAGMA_HINT;
    return pragma;
}

int pragma_bound_loops(Reader *reader, const Pragma *pragma)
{
    Lexer lexer = lexer_of(pragma->text);
    if (lexer_accept(&lexer, "acc"))
        return reader->has_openacc ? EVERY_LOOP : 0;
    if (!lexer_accept(&lexer, "omp") || !reader->has_openmp)
        return 0;
    int count = 0;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (word_is_among(token_text(token), "simd target teams ordered tile atomic"))
            return EVERY_LOOP;
        if (token_is(token, "collapse"))
            count = pragma->collapse;
    }
    return count;
}
