// Reads a C or C++ file into the tree that ir/source.h describes.
#ifndef HEDDLE_FRONT_FRONT_H
#define HEDDLE_FRONT_FRONT_H

#include "front/host_view.h"
#include "ir/source.h"

typedef struct {
    const char *path;
    bool is_cxx;
    List *flags;          // Those of the user's flags that change meaning, such as -I
    const HostView *host; // Macros, the language's version and pragmas come from here
    List *errors;         // Given back: messages about misspelt `#pragma heddle` lines
    bool is_cuda;         // Its kernels are read, and no other function unless they call it
    const char *text;     // Of C that no host compiler sees, in place of the file; else NULL
} FrontRequest;

// Gives NULL if libclang cannot start on the file. Code that it cannot read is marked with `doubt`.
Unit *front_read(FrontRequest *request);
Unit *front_read_text(const char *name, const char *text, List *flags);
const char *front_dump(const Unit *unit);

#endif
