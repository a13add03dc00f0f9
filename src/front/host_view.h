// What the host compiler's preprocessor made of a file: the program that will really be built.
#ifndef HEDDLE_FRONT_HOST_VIEW_H
#define HEDDLE_FRONT_HOST_VIEW_H

#include "support/arena.h"

typedef struct {
    const char *text; // After "#pragma", on one line
    int line;
    bool starts_line; // No token of its line comes before it
} HostPragma;

typedef struct {
    const char *name;
    bool is_system;
    GByteArray *is_line_active; // Whether a line gave any token, definition or inclusion
    List *pragmas;
} HostFile;

typedef struct {
    const char *name;
    const char *rest;     // The parameters if there are any, a space and the body; NULL for #undef
    const HostFile *file; // NULL for one that is built in or from the command line
} HostMacro;

typedef struct {
    List *files;
    GHashTable *files_by_path;
    List *built_in, *command_line; // HostMacro, in order
    GHashTable *macros;            // The last definition of each name
    bool has_loops;                // Outside system headers
    bool has_heddle_pragmas;
    bool mentions_main;
} HostView;

// Reads the output of `cc -E -dD -dI`, and keeps pointers into it.
HostView *host_view_read(char *output);
// NULL if the host never opened it.
const HostFile *host_view_file(const HostView *view, const char *path);
// The body of a macro without parameters, or NULL.
const char *host_view_macro(const HostView *view, const char *name);

#endif
