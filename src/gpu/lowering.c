// Keeps a kernel's variants, host values and remarks while the recipes add to them.
#include "gpu/lowering.h"

enum {
    SCRATCH_ALIGNMENT = 64,
    // Assumed until the CUDA compiler has reported the real number.
    USUAL_REGISTERS = 64,
};

bool may(const Lowering *lowering, const char *optimisation)
{
    return options_enable(lowering->options, optimisation);
}

void decide(Lowering *lowering, const char *optimisation, const char *format, ...)
{
    if (optimisation) {
        const Optimisation *entry = optimisation_find(optimisation);
        if (list_has(lowering->decided, entry))
            return;
        list_add(lowering->decided, entry);
    }
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_adopt(g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    remark_add(lowering->remarks, REMARK_DECISION, lowering->kernel->location, "GPU kernel %d: %s",
               lowering->number, text)
        ->optimisation = optimisation;
}

void refuse_sizes(Lowering *lowering, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_adopt(g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    if (!lowering->error)
        lowering->error = arena_printf("--sizes gives kernel %d %s", lowering->number, text);
}

Expr *host_value(Lowering *lowering, const char *name, Expr *value)
{
    if (value->kind == EXPR_INTEGER || value->kind == EXPR_VARIABLE)
        return value;
    FOR_EACH (const Stmt, earlier, lowering->kernel->setup->children)
        if (expr_equal(earlier->declare.value, value))
            return expr_variable(earlier->declare.variable);
    return stmt_let(lowering->kernel->setup, name, value);
}

Expr *blocks_to_fill(Lowering *lowering, Routine *routine)
{
    BlockNeeds needs = {routine->block[0], USUAL_REGISTERS, 0};
    int blocks = MAX(gpu_occupancy(lowering->target, needs).blocks, 1);
    Expr *resident = stmt_let(lowering->kernel->setup, "resident_blocks", expr_index(blocks));
    routine->residency = list_last(lowering->kernel->setup->children);
    return expr_multiply(device_value("processor_count"), resident);
}

Array *variant_add_scratch(Lowering *lowering, Variant *variant, const char *name,
                           const Type *element, Expr *rows, Expr *row_length)
{
    Array *array = ARENA_NEW(Array);
    *array = (Array){.name = name, .element = element, .storage = STORAGE_SCRATCH, .rank = 2};
    array->strides[0] = row_length;
    array->strides[1] = expr_index(1);
    array->base = variant->scratch_bytes ? variant->scratch_bytes : expr_index(0);
    Expr *bytes = expr_scale(expr_multiply(rows, row_length), element->size);
    Expr *rounded = round_down(expr_offset(bytes, SCRATCH_ALIGNMENT - 1), SCRATCH_ALIGNMENT);
    variant->scratch_bytes =
        host_value(lowering, arena_printf("%s_end", name), expr_add(array->base, rounded));
    return array;
}

static bool has_variant(const Kernel *kernel, const char *name)
{
    FOR_EACH (const Variant, variant, kernel->variants)
        if (g_str_equal(variant->name, name))
            return true;
    return false;
}

Variant *variant_add(Lowering *lowering, const char *name, Expr *preference)
{
    Variant *variant = ARENA_NEW(Variant);
    *variant = (Variant){.name = name,
                         .requirement = expr_bool(true),
                         .preference = preference,
                         .steps = list_new(),
                         .requested_bytes = expr_index(0)};
    for (int copy = 2; has_variant(lowering->kernel, variant->name); copy++)
        variant->name = arena_printf("%s-%d", name, copy);
    list_add(lowering->kernel->variants, variant);
    return variant;
}

void variant_require(Variant *variant, Expr *condition)
{
    variant->requirement = expr_and(variant->requirement, condition);
}

void variant_request(Variant *variant, Expr *bytes)
{
    variant->requested_bytes = expr_add(variant->requested_bytes, bytes);
}

static bool has_routine(const Kernel *kernel, const char *name)
{
    FOR_EACH (const Variant, variant, kernel->variants)
        FOR_EACH (const Step, step, variant->steps)
            if (g_str_equal(step->routine->name, name))
                return true;
    return false;
}

Routine *routine_new(Lowering *lowering, const char *suffix, const char *comment, int threads)
{
    const char *stem = arena_printf("%s_%s", lowering->kernel->name, suffix);
    Routine *routine = ARENA_NEW(Routine);
    *routine = (Routine){
        .name = stem, .comment = comment, .body = stmt_block(NULL), .block = {threads, 1, 1}};
    for (int copy = 2; has_routine(lowering->kernel, routine->name); copy++)
        routine->name = arena_printf("%s_%d", stem, copy);
    return routine;
}

int gpu_shared_bytes(const Routine *routine)
{
    int64_t total = 0;
    FOR_EACH (const Stmt, declaration, stmt_find(routine->body, STMT_DECLARE_ARRAY)) {
        const Array *array = declaration->array;
        int64_t bytes = array->element->size;
        for (int dimension = 0; dimension < array->rank; dimension++)
            bytes *= array->extents[dimension];
        if (array->storage == STORAGE_SHARED)
            total += (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES * VECTOR_BYTES;
    }
    return (int)MIN(total, INT32_MAX);
}

static Stmt *make_atomic(Stmt *stmt, void *scattered)
{
    if (stmt->kind == STMT_UPDATE && stmt->update.target->kind == EXPR_LOAD &&
        list_has(scattered, stmt->update.target->array))
        stmt->update.is_atomic = true;
    return stmt;
}

void variant_add_step(Lowering *lowering, Variant *variant, Routine *routine, Expr *blocks_x,
                      Expr *blocks_y)
{
    bool is_alone = routine->block[0] == 1 && expr_is_integer(blocks_x, 1);
    if (!is_alone)
        routine->body = stmt_rewrite(routine->body, make_atomic, lowering->kernel->scattered);
    Step *step = ARENA_NEW(Step);
    *step = (Step){routine, .grid = {blocks_x, blocks_y, expr_index(1)}};
    list_add(variant->steps, step);

    int shared_bytes = gpu_shared_bytes(routine);
    if (shared_bytes > GPU_STATIC_SHARED_LIMIT && sizes_set_shape(&lowering->sizes))
        refuse_sizes(lowering, "blocks of %d bytes, but the limit of shared memory per block is %d",
                     shared_bytes, GPU_STATIC_SHARED_LIMIT);
    if (routine->block[0] > 1)
        variant_require(
            variant, at_least(device_value("block_thread_limit"), expr_index(routine->block[0])));
    if (shared_bytes > 0)
        variant_require(variant,
                        at_least(device_value("shared_byte_limit"), expr_index(shared_bytes)));
}
