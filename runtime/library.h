// Opens a driver's library at run time, so that programs start on machines without it.
#ifndef HEDDLE_LIBRARY_H
#define HEDDLE_LIBRARY_H

#include "device.h"

// For a list of F(Result, name, parameters): the member that holds the function.
#define LIBRARY_POINTER(Result, name, parameters) Result(*name) parameters; // NOLINT

typedef struct {
    const char *name;
    void **function;
    bool is_optional;
} LibraryEntry;

// Looks up each entry, up to one without a name. On failure it says why.
bool heddle_open_library(const char *name, const LibraryEntry *entries, char why[MESSAGE_SIZE]);

#endif
