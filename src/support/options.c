// Answers which optimisations and dumps the options ask for.
#include "support/options.h"

const Optimisation OPTIMISATIONS[] = {
#define OPTIMISATION(name, summary) {name, summary},
#include "support/optimisations.def"
#undef OPTIMISATION
    {NULL, NULL}};

const Optimisation *optimisation_find(const char *name)
{
    for (const Optimisation *entry = OPTIMISATIONS; entry->name; entry++)
        if (g_str_equal(entry->name, name))
            return entry;
    return NULL;
}

bool options_enable(const Options *options, const char *name)
{
    g_assert(optimisation_find(name));
    return !list_has_text(options->disabled, name);
}

bool options_dump(const Options *options, const char *pass)
{
    return g_strcmp0(options->dump_after, pass) == 0;
}
