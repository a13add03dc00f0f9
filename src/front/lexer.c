// Needs text; gives tokens and directives. See lexer.h.
#include "front/lexer.h"

#include <string.h>

static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";

Lexer lexer_over(const char *text, int begin, int end)
{
    return (Lexer){text, begin, end};
}

Lexer lexer_of(const char *text)
{
    return lexer_over(text, 0, (int)strlen(text));
}

static char ahead(const Lexer *lexer, int distance)
{
    return lexer->position + distance < lexer->end ? lexer->text[lexer->position + distance] : '\0';
}

static bool is_line_break(char character)
{
    return character == '\n' || character == '\r';
}

static bool skip_continuation(Lexer *lexer)
{
    if (ahead(lexer, 0) != '\\')
        return false;
    int distance = 1;
    while (ahead(lexer, distance) == ' ' || ahead(lexer, distance) == '\t')
        distance++;
    if (!is_line_break(ahead(lexer, distance)))
        return false;
    bool is_pair = ahead(lexer, distance) == '\r' && ahead(lexer, distance + 1) == '\n';
    lexer->position += distance + (is_pair ? 2 : 1);
    return true;
}

static bool skip_comment(Lexer *lexer)
{
    if (ahead(lexer, 0) != '/')
        return false;
    if (ahead(lexer, 1) == '/') {
        while (lexer->position < lexer->end && !is_line_break(ahead(lexer, 0)))
            if (!skip_continuation(lexer))
                lexer->position++;
        return true;
    }
    if (ahead(lexer, 1) != '*')
        return false;
    lexer->position += 2;
    while (lexer->position < lexer->end && !(ahead(lexer, 0) == '*' && ahead(lexer, 1) == '/'))
        lexer->position++;
    lexer->position = MIN(lexer->position + 2, lexer->end);
    return true;
}

// Gives whether a new line began.
static bool skip_blanks(Lexer *lexer)
{
    bool starts_line = lexer->position == 0;
    if (starts_line && lexer->end >= 3 && memcmp(lexer->text, BYTE_ORDER_MARK, 3) == 0)
        lexer->position = 3;
    while (lexer->position < lexer->end) {
        char character = ahead(lexer, 0);
        if (g_ascii_isspace(character) || character == '\v' || character == '\0') {
            starts_line |= is_line_break(character);
            lexer->position++;
        } else if (!skip_continuation(lexer) && !skip_comment(lexer)) {
            break;
        }
    }
    return starts_line;
}

static bool is_word_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '$' || (character & 0x80);
}

static void skip_quoted(Lexer *lexer)
{
    char quote = lexer->text[lexer->position++];
    while (lexer->position < lexer->end && !is_line_break(ahead(lexer, 0))) {
        if (skip_continuation(lexer))
            continue;
        char character = lexer->text[lexer->position++];
        if (character == quote)
            return;
        if (character == '\\' && lexer->position < lexer->end)
            lexer->position++;
    }
}

// From the quote of R"tag( ... )tag".
static void skip_raw_string(Lexer *lexer)
{
    const char *tag = lexer->text + lexer->position + 1;
    const char *end = lexer->text + lexer->end;
    const char *open = memchr(tag, '(', end - tag);
    const char *closing = open ? arena_printf(")%.*s\"", (int)(open - tag), tag) : NULL;
    const char *close = open ? g_strstr_len(open, end - open, closing) : NULL;
    if (close)
        lexer->position = (int)(close + strlen(closing) - lexer->text);
    else
        skip_quoted(lexer);
}

static TokenKind skip_token(Lexer *lexer)
{
    int begin = lexer->position;
    char first = ahead(lexer, 0);
    if (first == '"' || first == '\'') {
        skip_quoted(lexer);
        return TOKEN_QUOTED;
    }
    if (g_ascii_isdigit(first)) {
        while (is_word_character(ahead(lexer, 0)) || ahead(lexer, 0) == '.' ||
               (ahead(lexer, 0) == '\'' && g_ascii_isxdigit(ahead(lexer, 1))))
            lexer->position++;
        return TOKEN_NUMBER;
    }
    if (!is_word_character(first)) {
        lexer->position++;
        return TOKEN_SYMBOL;
    }
    while (is_word_character(ahead(lexer, 0)))
        lexer->position++;
    if (ahead(lexer, 0) == '"' &&
        word_is_among(arena_printf("%.*s", lexer->position - begin, lexer->text + begin),
                      "R LR uR UR u8R")) {
        skip_raw_string(lexer);
        return TOKEN_QUOTED;
    }
    return TOKEN_WORD;
}

Token lexer_next(Lexer *lexer)
{
    Token token = {.starts_line = skip_blanks(lexer)};
    token.begin = lexer->position;
    token.text = lexer->text + token.begin;
    token.kind = lexer->position < lexer->end ? skip_token(lexer) : TOKEN_END;
    token.end = lexer->position;
    return token;
}

Token lexer_peek(const Lexer *lexer)
{
    Lexer copy = *lexer;
    return lexer_next(&copy);
}

bool lexer_accept(Lexer *lexer, const char *text)
{
    if (!token_is(lexer_peek(lexer), text))
        return false;
    lexer_next(lexer);
    return true;
}

const char *lexer_take_until(Lexer *lexer, const char *stops)
{
    int begin = lexer_peek(lexer).begin;
    int end = begin;
    int depth = 0;
    for (Token token; (token = lexer_peek(lexer)).kind != TOKEN_END; end = lexer_next(lexer).end) {
        if (token.kind != TOKEN_SYMBOL)
            continue;
        if (depth == 0 && strchr(stops, *token.text))
            break;
        if (strchr("([{", *token.text))
            depth++;
        else if (strchr(")]}", *token.text))
            depth--;
    }
    return arena_printf("%.*s", end - begin, lexer->text + begin);
}

bool token_is(Token token, const char *text)
{
    size_t length = token.end - token.begin;
    return strlen(text) == length && memcmp(token.text, text, length) == 0;
}

const char *token_text(Token token)
{
    char *text = arena_allocate(token.end - token.begin + 1);
    return memcpy(text, token.text, token.end - token.begin);
}

List *lexer_find_directives(const char *text, int length)
{
    List *directives = list_new();
    Lexer lexer = lexer_over(text, 0, length);
    Directive *open = NULL;
    bool saw_code = false;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (token.starts_line && token_is(token, "#")) {
            open = ARENA_NEW(Directive);
            *open = (Directive){"", token.begin, token.end, token.end, saw_code};
            list_add(directives, open);
            saw_code = false;
        } else if (token.starts_line || !open) {
            open = NULL;
            saw_code = true;
        } else {
            if (!*open->name) {
                // "# 12" is short for "#line 12".
                open->name = token.kind == TOKEN_NUMBER ? "line" : token_text(token);
                open->operands = token.kind == TOKEN_NUMBER ? token.begin : token.end;
            }
            open->end = token.end;
        }
    }
    return directives;
}
