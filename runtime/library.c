// dlopen and dlsym, with a reason for the user when they fail.
#define _GNU_SOURCE
#include "library.h"

#include "state.h"

#include <dlfcn.h>

bool heddle_open_library(const char *name, const LibraryEntry *entries, char why[MESSAGE_SIZE])
{
    void *library = dlopen(name, RTLD_NOW);
    if (library == NULL) {
        snprintf(why, MESSAGE_SIZE, "%s", dlerror());
        return false;
    }
    heddle_pin_library(entries);
    for (const LibraryEntry *entry = entries; entry->name != NULL; entry++) {
        // A tool such as Oclgrind stands in for the library by being preloaded.
        void *preloaded = dlsym(RTLD_DEFAULT, entry->name);
        *entry->function = preloaded != NULL ? preloaded : dlsym(library, entry->name);
        if (*entry->function == NULL && !entry->is_optional) {
            snprintf(why, MESSAGE_SIZE, "%s is too old: it lacks %s", name, entry->name);
            return false;
        }
    }
    return true;
}
