// Needs a lowered kernel and the values around its launch; gives what its variant would request.
#include "report/requests.h"

#include "report/evaluate.h"
#include "target/gpu_target.h"

static const struct {
    const char *name;
    double value;
} H100[] = {
    {"processor_count", 132},   {"block_thread_limit", 1024},
    {"warp_width", 32},         {"shared_byte_limit", GPU_STATIC_SHARED_LIMIT},
    {"compute_capability", 90}, {"is_on_host", 1},
    {"is_aligned", 1},          {"has_field", 1},
};

void requests_bind_device(const Plan *plan, GHashTable *bindings)
{
    for (size_t index = 0; index < G_N_ELEMENTS(H100); index++)
        bind_intrinsic(bindings, H100[index].name, H100[index].value);
    if (plan->tile_room)
        bind_value(bindings, plan->tile_room, GPU_STATIC_SHARED_LIMIT);
}

double requests_of_launch(const Kernel *kernel, GHashTable *bindings)
{
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel)) {
        double lower = evaluate(axis->hull_lower, bindings);
        double upper = evaluate(axis->hull_upper, bindings);
        if (upper <= lower && list_has(kernel->axes, axis))
            return 0;
        bind_value(bindings, axis->box_lower, lower);
        bind_value(bindings, axis->box_upper, upper);
    }
    FOR_EACH (const Stmt, value, stmt_children(kernel->setup))
        bind_value(bindings, value->declare.variable, evaluate(value->declare.value, bindings));
    FOR_EACH (const Variant, variant, kernel->variants)
        if (evaluate(variant->requirement, bindings) != 0 &&
            evaluate(variant->preference, bindings) != 0)
            return variant->requested_bytes ? MAX(evaluate(variant->requested_bytes, bindings), 0)
                                            : 0;
    return 0;
}
