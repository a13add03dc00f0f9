// Keeps the cuts of a call's last few launches. A time loop repeats a few launches, and a call is
// rehearsed before it runs, so most launches find their parts and footprints here.
#include "offload.h"

#include <stdlib.h>
#include <string.h>

static size_t lay_out(const Offload *offload, Cut *cut, char *memory)
{
    size_t used = 0, arrays = offload->array_count, values = offload->call->region->value_count;
    cut->values = heddle_carve(memory, &used, values, sizeof(HeddleValue));
    cut->parts = heddle_carve(memory, &used, offload->device_count, sizeof(Part));
    for (int d = 0; d < offload->device_count; d++) {
        Part counted, *part = memory != NULL ? &cut->parts[d] : &counted;
        *part = (Part){0};
        part->values = heddle_carve(memory, &used, values, sizeof(HeddleValue));
        part->interior = heddle_carve(memory, &used, values, sizeof(HeddleValue));
        part->footprints = heddle_carve(memory, &used, arrays, sizeof(HeddleFootprint));
        part->read = heddle_carve(memory, &used, arrays, sizeof(View));
        part->written = heddle_carve(memory, &used, arrays, sizeof(View));
        part->inside = heddle_carve(memory, &used, arrays, sizeof(HeddleBox));
    }
    cut->is_folded = heddle_carve(memory, &used, arrays, sizeof(bool));
    return used;
}

// One device's cut costs less than the search.
Cut *heddle_find_cut(Offload *offload, const HeddleKernel *kernel)
{
    size_t bytes = offload->call->region->value_count * sizeof(HeddleValue);
    for (Cut *cut = offload->cuts; cut < offload->cuts + KEPT_CUTS && offload->device_count > 1;
         cut++)
        if (cut->kernel == kernel && memcmp(cut->values, offload->call->values, bytes) == 0)
            return cut;
    return NULL;
}

bool heddle_recall_cut(Offload *offload, const HeddleKernel *kernel)
{
    offload->cut = heddle_find_cut(offload, kernel);
    if (offload->cut != NULL)
        return true;
    int room = offload->device_count > 1 ? KEPT_CUTS : 1;
    Cut *cut = offload->cut = &offload->cuts[offload->cuts_made++ % room];
    if (cut->values == NULL) {
        // Each item is set before it is read, and clearing them would show in a launch's time.
        lay_out(offload, cut, heddle_reallocate(NULL, lay_out(offload, cut, NULL)));
    }
    cut->kernel = kernel;
    cut->has_interiors = false;
    memcpy(cut->values, offload->call->values,
           offload->call->region->value_count * sizeof(HeddleValue));
    return false;
}

void heddle_free_cuts(Offload *offload)
{
    for (int i = 0; i < KEPT_CUTS; i++)
        free(offload->cuts[i].values);
}
