// A test program, and what its comments ask of Heddle. docs/testing.md lists the comments.
#ifndef HEDDLE_TESTS_CASE_H
#define HEDDLE_TESTS_CASE_H

#include <glib.h>
#include <stdbool.h>

typedef enum {
    MARK_ACCELERATED,
    MARK_ORIGINAL,
    MARK_REMARK,
} MarkKind;

// A demand on the loop or kernel of one line.
typedef struct {
    MarkKind kind;
    char *place; // "file:line", without the folder
    char *text;  // What the remark must say
} Mark;

typedef struct {
    char *field;
    bool is_upper;
    gint64 bound;
    const char *place; // Of the one marked line that it is for, or NULL for all
} Limit;

// The lists of words hold strings.
typedef struct {
    GPtrArray *sources, *flags, *variables, *disabled, *targets;
    GArray *marks, *limits;
    bool is_cxx, is_cuda, is_strict, limits_cpu;
} Case;

// Reads one file, or a folder with the files of one program. It lives until the harness exits.
Case *case_read(const char *path);
bool case_has_mark(const Case *test, MarkKind kind);

// Prints what went wrong, and ends the harness with a failure.
G_NORETURN void fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
