// The modules that every rank has, by their hashes. Programs register them with or without MPI.
#include "state.h"

typedef struct SharedModule {
    const HeddleModule *module;
    struct SharedModule *next;
} SharedModule;

// The other ranks never see a plug-in that the program opens after they have started.
void heddle_mpi_register(const HeddleModule *module)
{
    if (heddle_shared_state.ranks.is_listed)
        return;
    heddle_pin_library(module);
    SharedModule *entry = heddle_allocate(1, sizeof *entry);
    *entry = (SharedModule){module, heddle_shared_state.shared_modules};
    heddle_shared_state.shared_modules = entry;
}

const HeddleModule *heddle_mpi_find_module(uint64_t hash)
{
    for (const SharedModule *entry = heddle_shared_state.shared_modules; entry; entry = entry->next)
        if (entry->module->hash == hash)
            return entry->module;
    return NULL;
}
