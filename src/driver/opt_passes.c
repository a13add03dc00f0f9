// The translator's part of `heddle opt`: from a file's kernels to the files that it gives.
#include "driver/translation.h"

#include "cuda/bare.h"
#include "driver/system.h"
#include "gpu/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Translation *translation;
    bool is_for_opencl;
    List *kernels;    // BareKernel
    GString *reasons; // Comments on the kernels that are not improved
    bool is_any_improved, is_any_lost;
} Optimiser;

static const char *output_path(const Optimiser *optimiser, const char *folder, const char *ending)
{
    const Job *job = optimiser->translation->job;
    return path_join(
        job_file(job, folder),
        arena_printf("%s%s", path_without_suffix(path_name(job->source->word)), ending));
}

static void note(Optimiser *optimiser, const Function *function, const char *severity,
                 const char *text)
{
    Location place = function->location;
    g_string_append_printf(optimiser->translation->notes, "%s:%d:%d: %s: '%s' %s\n", place.file,
                           place.line, place.column, severity, function->name, text);
    g_string_append_printf(optimiser->reasons, "// %s %s.\n", function->name,
                           g_strdelimit(arena_printf("%s", text), "\r\n", ' '));
}

static int defined_size(const Translation *translation, const char *name)
{
    const char *text = host_view_macro(translation->job->host, name);
    long size = text ? strtol(text + strspn(text, " ("), NULL, 0) : 0;
    return (int)CLAMP(size, 0, 1024);
}

static void translate_kernel(Optimiser *optimiser, const Function *function, HelperSets *helpers)
{
    Translation *translation = optimiser->translation;
    int block[] = {defined_size(translation, "blockDimX"), defined_size(translation, "blockDimY")};
    Remark refusal = {0};
    BareKernel *kernel = bare_translate(translation->unit, function, block, &translation->module,
                                        helpers, translation->remarks, &refusal);
    if (!kernel) {
        note(optimiser, function, "warning", arena_printf("is unchanged, since %s", refusal.text));
        optimiser->is_any_lost = true;
        return;
    }
    list_add(optimiser->kernels, kernel);
    const char *why =
        kernel->has_grid_barrier ? NULL : ((Piece *)list_at(kernel->pieces, 0))->why_not_raised;
    if (why)
        note(optimiser, function, "warning", arena_printf("is unchanged, since %s", why));
    optimiser->is_any_improved |= !why;
}

// Merge factors are wishes, so sizes that a kernel cannot have give way to Heddle's own.
static void lower_kernels(Optimiser *optimiser)
{
    Translation *translation = optimiser->translation;
    // A launcher is given device memory, so it cannot read a mask.
    translation->options.disabled = list_copy(translation->options.disabled);
    list_add(translation->options.disabled, "gpu-constant");
    list_add(translation->options.disabled, "gpu-fields");
    list_add(translation->options.disabled, "gpu-stage-loose");
    Options unsized = translation->options;
    unsized.sizes = NULL;
    int number = 0;
    FOR_EACH (const Program, program, translation->module.programs)
        FOR_EACH (Kernel, kernel, program->gpu->kernels) {
            const char *error =
                kernel->variants
                    ? NULL
                    : gpu_lower_kernel(kernel, number, &translation->options, translation->remarks);
            if (error) {
                g_string_append_printf(
                    translation->notes, "%s:%d:1: warning: Heddle chooses the sizes, since %s\n",
                    translation->unit->path, program->region->location.line, error);
                gpu_lower_kernel(kernel, number, &unsized, translation->remarks);
            }
            number++;
        }
}

static void write_steps(const Optimiser *optimiser)
{
    static const char *const ENDINGS[] = {".1-loops.txt", ".2-plan.txt", ".3-kernels.txt"};
    for (int step = 0; step < 3; step++) {
        const char *path = output_path(optimiser, JOB_STEPS, ENDINGS[step]);
        file_write(path, "", 0);
        if (!freopen(path, "w", stdout))
            fail("cannot write %s", path);
        FOR_EACH (const Program, program, optimiser->translation->module.programs)
            if (step == 0)
                dump_region(program->region);
            else if (step == 1)
                dump_plans(program);
            else
                dump_routines(program->gpu);
    }
}

// The shape of the first kernel's first variant, under the dialect's names.
static const char *shape_text(const Optimiser *optimiser)
{
    const List *programs = optimiser->translation->module.programs;
    const Program *program = list_count(programs) ? list_at(programs, 0) : NULL;
    if (!program)
        return "";
    const Kernel *kernel = list_at(program->gpu->kernels, 0);
    const Step *step = list_at(((const Variant *)list_at(kernel->variants, 0))->steps, 0);
    const int *block = step->routine->block[0]
                           ? step->routine->block
                           : ((BareKernel *)list_at(optimiser->kernels, 0))->block;
    if (!block[0])
        return "";
    return arena_printf("// The shape of %s.\n#define blockDimX %d\n#define blockDimY %d\n"
                        "#define merger_y %d\n#define coalesced_idy (%s * merger_y)\n\n",
                        step->routine->name, block[0], block[1], MAX(kernel->rows_per_thread, 1),
                        optimiser->is_for_opencl ? "get_global_id(1)"
                                                 : "(blockIdx.y * blockDimY + threadIdx.y)");
}

static void write_optimised(const Optimiser *optimiser)
{
    const Module *module = &optimiser->translation->module;
    bool is_opencl = optimiser->is_for_opencl;
    const char *device = is_opencl ? emit_opencl(module) : emit_cuda(module);
    const char *launchers = launchers_text(optimiser->kernels, device, is_opencl);
    const char *text = arena_printf("%s%s%s%s", optimiser->reasons->str, shape_text(optimiser),
                                    device, is_opencl ? "" : launchers);
    file_write(output_path(optimiser, JOB_OPTIMISED, is_opencl ? ".cl" : ".cu"), text, -1);
    if (is_opencl)
        file_write(output_path(optimiser, JOB_OPTIMISED, "_launch.c"), launchers, -1);
}

static bool is_in_dialect(const Function *function)
{
    FOR_EACH (const Expr, use, stmt_find_exprs(function->body, EXPR_VARIABLE))
        if (thread_is_dialect_name(use->variable))
            return true;
    return false;
}

// The dialect's kernels are not CUDA or OpenCL as they stand, so they are never copied.
static bool can_copy_source(const Optimiser *optimiser, const List *functions)
{
    const Translation *translation = optimiser->translation;
    bool is_opencl = host_view_macro(translation->job->host, "HEDDLE_OPENCL_SOURCE") != NULL;
    FOR_EACH (const Function, function, functions)
        if (is_in_dialect(function))
            return false;
    return is_opencl == optimiser->is_for_opencl;
}

void optimise_kernels(Translation *translation)
{
    cuda_check_source(translation);
    Optimiser optimiser = {translation, translation->module.has_opencl, list_new(),
                           .reasons = arena_string()};
    HelperSets helpers = {0};
    List *functions = list_new();
    FOR_EACH (const KernelDefinition, definition, translation->unit->kernels) {
        if (definition->is_template) {
            Function template = {.name = definition->name, .location = definition->location};
            note(&optimiser, &template, "warning", "is unchanged, since it is a template");
            optimiser.is_any_lost = true;
            continue;
        }
        list_add(functions, ((const KernelInstance *)list_at(definition->instances, 0))->function);
        translate_kernel(&optimiser, list_last(functions), &helpers);
    }
    lower_kernels(&optimiser);
    write_steps(&optimiser);
    bool can_copy = can_copy_source(&optimiser, functions);
    const char *path =
        output_path(&optimiser, JOB_OPTIMISED, optimiser.is_for_opencl ? ".cl" : ".cu");
    bool is_refused =
        !list_count(translation->unit->kernels) || (optimiser.is_any_lost && !can_copy);
    if (is_refused) {
        g_string_replace(translation->notes, ": warning: ", ": error: ", 0);
        g_string_replace(translation->notes, "is unchanged, since", "cannot be translated, since",
                         0);
        if (!list_count(translation->unit->kernels))
            g_string_printf(translation->notes, "%s:1:1: error: it defines no kernel\n",
                            translation->unit->path);
    } else if (can_copy && !optimiser.is_any_improved) {
        file_write(path, arena_printf("%s%s", optimiser.reasons->str, translation->unit->text), -1);
    } else {
        write_optimised(&optimiser);
        if (optimiser.is_any_lost)
            file_write(path,
                       arena_printf("%s\n// The original kernels.\n%s", file_text(path),
                                    translation->unit->text),
                       -1);
    }
    FOR_EACH (const Remark, remark,
              translation->job->line->shows_remarks ? translation->remarks : NULL)
        g_string_append_printf(translation->notes, "%s:%d:%d: remark: %s\n",
                               translation->unit->path, remark->location.line,
                               remark->location.column, remark->text);
    file_write(job_file(translation->job, JOB_NOTES), translation->notes->str, -1);
    fflush(stdout);
    exit(is_refused ? STATUS_USER_ERROR : 0);
}
