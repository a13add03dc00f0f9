// Splits C and C++ text into tokens without preprocessing it.
#ifndef HEDDLE_FRONT_LEXER_H
#define HEDDLE_FRONT_LEXER_H

#include "support/arena.h"
#include "support/words.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_NUMBER,
    TOKEN_QUOTED,
    TOKEN_SYMBOL, // One character
} TokenKind;

typedef struct {
    TokenKind kind;
    const char *text; // Not terminated
    int begin, end;
    bool starts_line; // Of a logical line, which continuations and comments do not end
} Token;

typedef struct {
    const char *text;
    int position, end;
} Lexer;

// Reads text[begin, end). A byte order mark is skipped.
Lexer lexer_over(const char *text, int begin, int end);
Lexer lexer_of(const char *text);
Token lexer_next(Lexer *lexer);
Token lexer_peek(const Lexer *lexer);
// Takes the next token if it is this one.
bool lexer_accept(Lexer *lexer, const char *text);
// Takes tokens up to one of the characters `stops` that is outside brackets, and gives their text.
const char *lexer_take_until(Lexer *lexer, const char *stops);

bool token_is(Token token, const char *text);
const char *token_text(Token token);

typedef struct {
    const char *name;  // "define"
    int begin, end;    // From the `#` to the end of its last token
    int operands;      // Where the text after the name starts
    bool follows_code; // Ordinary tokens stand between the previous directive and this one
} Directive;

// Every preprocessing directive, active or not.
List *lexer_find_directives(const char *text, int length);

#endif
