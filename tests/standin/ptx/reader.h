// What the files that read PTX share: tokens, declarations and the module's tables.
#ifndef STANDIN_READER_H
#define STANDIN_READER_H

#include "ptx/ptx.h"

typedef struct {
    const char *text; // The last token's is empty
    int line;
} Token;

// A place in the tokens.
typedef struct {
    const Token *next;
} Cursor;

Cursor tokens_split(const char *text);
bool cursor_is_at(const Cursor *cursor, const char *text);
bool cursor_accept(Cursor *cursor, const char *text);
void cursor_expect(Cursor *cursor, const char *text);
const char *cursor_take(Cursor *cursor);
// An integer, or the bits of a floating-point literal.
uint64_t cursor_number(Cursor *cursor);
void cursor_skip_past(Cursor *cursor, const char *text);
// Moves past the line of a directive that has no semicolon, if there is one here.
bool cursor_skip_line_directive(Cursor *cursor);
G_NORETURN void cursor_fail(const Cursor *cursor, const char *problem, const char *subject);

typedef struct {
    const char *name;
    Type type;
    size_t size, alignment; // The size is 0 for an array without a length
} Declaration;

// Reads from the space, such as `.shared`, to the end of the name and its lengths.
Declaration declaration_read(Cursor *cursor);
// A list of declarations in parentheses, or an empty list if there is none here.
GArray *declarations_read(Cursor *cursor);

typedef struct {
    GArray *results, *parameters; // Declaration
    Cursor body;                  // Past the opening brace
    bool is_entry;
    int most_threads; // By its launch bounds, or 0
    Kernel *kernel;   // Once translated
} Function;

// The tables go by name.
struct PtxModule {
    int architecture;
    GHashTable *functions;
    GHashTable *variables;     // Span, whose offset is its address
    GHashTable *shared_arrays; // Declaration
};

// Of a name such as "f32"; of KIND_NONE if it is no type.
Type type_named(const char *name);
// Fills in what a name such as "ld.global.v4.f32" says. Returns false for one that it cannot run.
bool instruction_decode(Instruction *instruction, const char *name);
Kernel *kernel_translate(const PtxModule *module, const char *name, const Function *entry);

void kernel_mark_indirect(Kernel *kernel);

#endif
