// Needs a CUDA file's kernels; gives each the forms that it can have, and says which in remarks.
#include "cuda/thread.h"

typedef struct {
    const Unit *unit;
    Module *module;
    List *remarks;
    FormWatcher *watch;
    void *context;
    HelperSets helpers;
    int count; // Of the forms tried
} Translator;

static const char FAILED[] = "Heddle failed on it";

// Gives NULL if the watcher wants it skipped.
static ThreadCode *start_form(Translator *translator, const Function *function)
{
    ThreadCode *code = thread_new(translator->unit, function, translator->module->options);
    code->draft->region->begin = code->draft->region->end = translator->count++;
    return translator->watch(code->draft->region, translator->context) ? code : NULL;
}

static const char *program_name(const Translator *translator, const CudaKernel *kernel,
                                const char *form)
{
    char *stem = arena_printf("%s_%d%s", kernel->definition->name,
                              kernel->instance->function->location.line, form);
    g_strcanon(stem, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
    const char *name = stem;
    int copies = 1;
    FOR_EACH (const Program, program, translator->module->programs)
        if (g_str_equal(program->name, name))
            name = arena_printf("%s_copy%d", stem, ++copies);
    return name;
}

static bool uses_volatile(const Function *kernel)
{
    FOR_EACH (const Function, function, functions_reached(kernel))
        if (g_str_equal(function->name, "heddle_device_volatile"))
            return true;
    return false;
}

static const char *reason_text(const Remark *refusal)
{
    return refusal->advice ? arena_printf("%s; %s", refusal->text, refusal->advice) : refusal->text;
}

static void add_verdict(const Translator *translator, const CudaKernel *kernel)
{
    Location location = kernel->instance->function->location;
    if (kernel->prefers_written)
        remark_add(translator->remarks, REMARK_DECISION, location,
                   "one CUDA device runs it as written, which moves whole vectors at once");
    if (kernel->raised)
        remark_add(translator->remarks, REMARK_ACCELERATED, location, "in region %s",
                   kernel->raised->name);
    else if (kernel->written)
        remark_add(translator->remarks, REMARK_ACCELERATED, location, "as written, since %s",
                   kernel->why_not_raised);
    else
        remark_add(translator->remarks, REMARK_LEFT_ALONE, location, "%s", kernel->why_not_written);
}

static bool is_better_as_written(const CudaKernel *kernel, const ThreadCode *code)
{
    const Options *options = code->draft->options;
    if (!kernel->raised || !kernel->written || options->explores || options->tuning ||
        list_count(kernel->raised->predictions) > 0)
        return false;
    return loses_wide_accesses(code, kernel->raised);
}

static void translate_kernel(Translator *translator, CudaKernel *kernel)
{
    const Function *function = kernel->instance->function;
    Remark refusal = {.text = FAILED};
    ThreadCode *code = start_form(translator, function);
    if (!options_enable(translator->module->options, "cuda-raise"))
        refusal.text = "raising is turned off";
    else if (code)
        kernel->raised = raised_program(code, program_name(translator, kernel, ""), kernel->block,
                                        translator->remarks, &refusal);
    if (kernel->raised)
        list_add(translator->module->programs, kernel->raised);
    kernel->why_not_raised = refusal.text;

    refusal = (Remark){.text = FAILED};
    code = start_form(translator, function);
    if (code && written_program(code, program_name(translator, kernel, "_written"),
                                &translator->helpers, kernel, &refusal))
        list_add(translator->module->programs, kernel->written);
    kernel->why_not_written = reason_text(&refusal);
    kernel->needs_lockstep = uses_volatile(function);
    kernel->prefers_written = code && is_better_as_written(kernel, code);
    translator->watch(NULL, translator->context);
    add_verdict(translator, kernel);
}

List *cuda_translate(const Unit *unit, Module *module, List *remarks, FormWatcher *watch,
                     void *context)
{
    Translator translator = {unit, module, remarks, watch, context, .count = 0};
    List *kernels = list_new();
    FOR_EACH (const KernelDefinition, definition, unit->kernels)
        FOR_EACH (const KernelInstance, instance, definition->instances) {
            CudaKernel *kernel = ARENA_NEW(CudaKernel);
            *kernel = (CudaKernel){.definition = definition, .instance = instance};
            translate_kernel(&translator, kernel);
            list_add(kernels, kernel);
        }
    return kernels;
}
