// Needs a planned kernel; gives its GPU variants, by trying the recipes from the most special on.
#include "gpu/gpu.h"

#include "gpu/access.h"
#include "gpu/partials.h"
#include "gpu/recipes.h"
#include "gpu/records.h"
#include "ir/print.h"

static void add_sums_of_records(Lowering *lowering)
{
    Kernel *kernel = lowering->kernel;
    Expr *requirement;
    Kernel *with_records = kernel_with_records(lowering, &requirement);
    if (!with_records || list_count(kernel->variants) > 0)
        return;
    lowering->kernel = with_records;
    if (reduce_lower(lowering))
        decide(lowering, "gpu-fields", "the fields of each struct are loaded at once, if aligned");
    lowering->kernel = kernel;
    FOR_EACH (Variant, variant, kernel->variants)
        variant_require(variant, requirement);
}

static void add_variants(Lowering *lowering)
{
    if (pipeline_lower(lowering))
        return;
    bool is_tiled = contract_lower(lowering) || both_ways_lower(lowering);
    bool is_staged = !is_tiled && stage_lower(lowering);
    bool is_served = is_tiled || is_staged || cooperate_lower(lowering, true);
    add_sums_of_records(lowering);
    if (!is_staged && reduce_lower(lowering))
        return;
    // The plan's own panels and tiles lie apart, so they need no second way to share a point.
    is_served = is_served || (hold_lower(lowering) && lowering->kernel->optimisation);
    if (!is_served) {
        lines_lower(lowering);
        cooperate_lower(lowering, false);
    }
    map_lower(lowering);
}

static void note_variables(List *needed, Expr *expr)
{
    list_add_all(needed, expr_uses(expr).variables_read);
}

static List *variables_of_variants(const Kernel *kernel)
{
    List *needed = list_new();
    FOR_EACH (const Variant, variant, kernel->variants) {
        note_variables(needed, variant->requirement);
        note_variables(needed, variant->preference);
        note_variables(needed, variant->scratch_bytes);
        FOR_EACH (const Step, step, variant->steps) {
            Uses uses = stmt_uses(step->routine->body);
            list_add_all(needed, uses.variables_read);
            list_add_all(uses.arrays_read, uses.arrays_written);
            FOR_EACH (const Array, array, uses.arrays_read)
                if (array->storage == STORAGE_SCRATCH) {
                    note_variables(needed, array->base);
                    note_variables(needed, array->strides[0]);
                }
            for (size_t axis = 0; axis < G_N_ELEMENTS(step->grid); axis++)
                note_variables(needed, step->grid[axis]);
        }
    }
    return needed;
}

// A recipe that gave up may have left host values behind.
static void drop_unused_host_values(Kernel *kernel)
{
    List *needed = variables_of_variants(kernel), *declarations = kernel->setup->children;
    for (int index = list_count(declarations) - 1; index >= 0; index--) {
        const Stmt *declaration = list_at(declarations, index);
        if (list_has(needed, declaration->declare.variable))
            note_variables(needed, declaration->declare.value);
        else
            g_ptr_array_remove_index(declarations, (guint)index);
    }
}

static void tell_of_read_only_arrays(Lowering *lowering)
{
    Uses uses = stmt_uses(kernel_as_loops(lowering->kernel));
    List *arrays = list_new();
    FOR_EACH (const Array, array, uses.arrays_read)
        if (!arrays_may_meet(list_of(array), uses.arrays_written))
            list_add(arrays, array);
    if (list_count(arrays) > 0 && may(lowering, "gpu-read-only"))
        decide(lowering, "gpu-read-only", "loads of %s take the read-only cache",
               array_names(arrays));
}

static void tell_of_variants(Lowering *lowering)
{
    const Variant *for_small_devices = list_last(lowering->kernel->variants);
    FOR_EACH (const Variant, variant, lowering->kernel->variants) {
        bool is_only = list_count(lowering->kernel->variants) == 1;
        if (!expr_is_integer(variant->preference, 0) && (is_only || variant != for_small_devices))
            decide(lowering, NULL, "variant %s requests %s bytes", variant->name,
                   expr_text(expr_simplify(variant->requested_bytes)));
    }
}

const char *gpu_lower_kernel(Kernel *kernel, int number, const Options *options, List *remarks)
{
    Lowering lowering = {.kernel = kernel,
                         .number = number,
                         .options = options,
                         .target = gpu_target_chosen(options),
                         .remarks = remarks,
                         .decided = list_new()};
    const char *error = sizes_read(options->sizes, number, &lowering.sizes);
    if (error)
        return error;
    kernel->variants = list_new();
    kernel->setup = stmt_block(NULL);
    Kernel *sparse = kernel_with_sparse_sum(kernel);
    lowering.kernel = sparse ? sparse : kernel;
    add_variants(&lowering);
    map_lower_for_small_devices(&lowering);
    drop_unused_host_values(kernel);
    tell_of_read_only_arrays(&lowering);
    tell_of_variants(&lowering);
    return lowering.error;
}
