// Needs the log of `ptxas -v`; gives each routine's real occupancy, and sizes grids by it.
#include "gpu/gpu.h"

#include "target/gpu_target.h"

#include <string.h>

typedef struct {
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
static Resources read_report(const char *log, const Routine *routine)
{
    const char *heading = arena_printf("entry function '%s' for '", routine->name);
    const char *start = strstr(log, heading);
    if (!start)
        return (Resources){0};
    start += strlen(heading);
    const char *end = strstr(start, "entry function '");
    const char *report = end ? arena_printf("%.*s", (int)(end - start), start) : start;
    return (Resources){.target =
                           gpu_target_find(arena_printf("%.*s", (int)strcspn(report, "'"), report)),
                       .registers = number_before(report, " registers"),
                       .spilled_bytes = number_before(report, " bytes spill stores"),
                       .shared_bytes = number_before(report, " bytes smem")};
}

static void note_routine(const Kernel *kernel, Routine *routine, const char *log, List *remarks)
{
    Resources used = read_report(log, routine);
    // A kernel that runs as written has no block until it is launched.
    if (!used.target || routine->block[0] == 0)
        return;
    routine->registers = used.registers;
    routine->shared_bytes = used.shared_bytes;
    routine->spilled_bytes = used.spilled_bytes;
    BlockNeeds needs = {routine->block[0], used.registers, used.shared_bytes};
    Occupancy occupancy = gpu_occupancy(used.target, needs);
    if (routine->residency)
        routine->residency->declare.value = expr_index(MAX(occupancy.blocks, 1));
    remark_add(remarks, REMARK_DECISION, kernel->location,
               "on %s, %s takes %d registers and %d shared bytes, and spills %d bytes; %d blocks "
               "fit on a processor (%d%% of its threads), limited by %s",
               used.target->name, routine->name, used.registers, used.shared_bytes,
               used.spilled_bytes, occupancy.blocks, occupancy.percent, occupancy.limit);
}

// Left to itself, ptxas spills a few registers to fit one more block on a processor.
static bool relieve_routine(Routine *routine, const char *log)
{
    Resources used = read_report(log, routine);
    if (!used.target || routine->block[0] == 0 || used.spilled_bytes == 0 ||
        routine->blocks_per_processor > 0)
        return false;
    BlockNeeds needs = {routine->block[0], used.registers, used.shared_bytes};
    routine->blocks_per_processor = MAX(gpu_occupancy(used.target, needs).blocks * 3 / 4, 1);
    return true;
}

bool gpu_relieve_spills(const List *programs, const char *log)
{
    bool has_changed = false;
    FOR_EACH (const Program, program, programs)
        FOR_EACH (const Kernel, kernel, program->gpu ? program->gpu->kernels : NULL)
            FOR_EACH (const Variant, variant, kernel->variants)
                FOR_EACH (const Step, step, variant->steps)
                    has_changed |= relieve_routine(step->routine, log);
    return has_changed;
}

void gpu_read_resources(const List *programs, const char *log, List *remarks)
{
    FOR_EACH (const Program, program, programs)
        FOR_EACH (const Kernel, kernel, program->gpu ? program->gpu->kernels : NULL)
            FOR_EACH (const Variant, variant, kernel->variants)
                FOR_EACH (const Step, step, variant->steps)
                    note_routine(kernel, step->routine, log, remarks);
}
