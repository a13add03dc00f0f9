// Needs the log of `ptxas -v`; gives each routine's real occupancy, and sizes grids by it.
#include "gpu/gpu.h"

#include "target/gpu_target.h"

#include <string.h>

typedef struct {
    const Kernel *kernel;
    Routine *routine;
    const GpuTarget *target;
    int registers, spilled_bytes, shared_bytes;
} Resources;

// The number that stands just before `words`, or 0.
static int number_before(const char *text, const char *words)
{
    const char *digits = strstr(text, words);
    if (!digits)
        return 0;
    while (digits > text && g_ascii_isdigit(digits[-1]))
        digits--;
    return (int)g_ascii_strtoll(digits, NULL, 10);
}

// The first report on a routine. Its target is NULL if there is none.
static Resources read_report(const char *log, const Kernel *kernel, Routine *routine)
{
    const char *heading = arena_printf("entry function '%s' for '", routine->name);
    const char *start = strstr(log, heading);
    if (!start)
        return (Resources){0};
    start += strlen(heading);
    const char *end = strstr(start, "entry function '");
    const char *report = end ? arena_printf("%.*s", (int)(end - start), start) : start;
    return (Resources){.kernel = kernel,
                       .routine = routine,
                       .target =
                           gpu_target_find(arena_printf("%.*s", (int)strcspn(report, "'"), report)),
                       .registers = number_before(report, " registers"),
                       .spilled_bytes = number_before(report, " bytes spill stores"),
                       .shared_bytes = number_before(report, " bytes smem")};
}

List *gpu_read_resources(const List *programs, const char *log)
{
    List *resources = list_new();
    FOR_EACH (const Program, program, programs)
        FOR_EACH (const Kernel, kernel, program->gpu ? program->gpu->kernels : NULL)
            FOR_EACH (const Variant, variant, kernel->variants)
                FOR_EACH (const Step, step, variant->steps) {
                    Resources used = read_report(log, kernel, step->routine);
                    // A kernel that runs as written has no block until it is launched.
                    if (used.target && step->routine->block[0] > 0)
                        list_add(resources, arena_copy(&used, sizeof used));
                }
    return resources;
}

static Occupancy occupancy_of(const Resources *used)
{
    BlockNeeds needs = {used->routine->block[0], used->registers, used->shared_bytes};
    return gpu_occupancy(used->target, needs);
}

// Left to itself, ptxas spills a few registers to fit one more block on a processor.
bool gpu_relieve_spills(const List *resources)
{
    bool has_changed = false;
    FOR_EACH (const Resources, used, resources)
        if (used->spilled_bytes > 0 && used->routine->blocks_per_processor == 0) {
            used->routine->blocks_per_processor = MAX(occupancy_of(used).blocks * 3 / 4, 1);
            has_changed = true;
        }
    return has_changed;
}

void gpu_note_resources(const List *resources, List *remarks)
{
    FOR_EACH (const Resources, used, resources) {
        Routine *routine = used->routine;
        routine->registers = used->registers;
        routine->shared_bytes = used->shared_bytes;
        routine->spilled_bytes = used->spilled_bytes;
        Occupancy occupancy = occupancy_of(used);
        if (routine->residency)
            routine->residency->declare.value = expr_index(MAX(occupancy.blocks, 1));
        remark_add(remarks, REMARK_DECISION, used->kernel->location,
                   "on %s, %s takes %d registers and %d shared bytes, and spills %d bytes; %d "
                   "blocks fit on a processor (%d%% of its threads), limited by %s",
                   used->target->name, routine->name, used->registers, used->shared_bytes,
                   used->spilled_bytes, occupancy.blocks, occupancy.percent, occupancy.limit);
    }
}
