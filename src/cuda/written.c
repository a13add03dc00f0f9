// Needs a kernel; gives the program that runs it as written, with its author's blocks. It is one
// launch, whose axes count blocks, and it takes each pointer's whole allocation as an array of
// bytes.
#include "cuda/written_routine.h"

static Array *byte_array(const Root *root, const void *family)
{
    const Type *element = root->folding ? root->folding->type : type_integer(1, false);
    Array *array = array_new_local(root->address->name, element, STORAGE_USER, 0, NULL);
    array->rank = 1;
    array->strides[0] = expr_index(1);
    array->base = expr_variable(root->address);
    // They may overlap freely, since they share their buffers as their pointers do.
    array->family = family;
    array->may_coincide = true;
    return array;
}

static Footprint *whole_footprint(ThreadCode *code, const Root *root, List *clauses)
{
    Box *box = ARENA_NEW(Box);
    *box = (Box){expr_bool(true), {expr_index(0)}, {expr_index(root->bytes)}};
    if (root->bytes < 0) {
        const Capture *pointer = draft_find_capture(code->draft, root->address);
        Expr *before = thread_reach(code, pointer, false);
        box->lower[0] = expr_unary(OP_NEGATE, before);
        box->upper[0] = thread_reach(code, pointer, true);
        list_add(clauses,
                 clause_new(expr_binary(OP_GREATER_EQUAL, before, expr_index(0)),
                            arena_printf("'%s' does not point to memory that CUDA allocated",
                                         root->address->name)));
    }
    Expr *size = expr_index(root->array->element->size);
    box->lower[0] = expr_binary(OP_DIVIDE, box->lower[0], size);
    box->upper[0] = expr_binary(OP_DIVIDE, box->upper[0], size);
    Footprint *footprint = ARENA_NEW(Footprint);
    *footprint = (Footprint){.array = root->array,
                             .read = root->is_read ? box : NULL,
                             .written = root->is_written ? box : NULL,
                             .fills_written = expr_bool(false)};
    return footprint;
}

// The runtime wants an array even of a kernel that only prints.
static Footprint *idle_footprint(ThreadCode *code)
{
    Root root = {.address =
                     draft_capture(code->draft, "nothing", type_pointer(type_void), "0")->variable};
    root.array = byte_array(&root, NULL);
    return whole_footprint(code, &root, NULL);
}

static Kernel *block_kernel(const ThreadCode *code, const char *name, List *footprints)
{
    Kernel *kernel = ARENA_NEW(Kernel);
    *kernel = (Kernel){.name = name,
                       .location = code->origin->location,
                       .shape = SHAPE_GENERAL,
                       .axes = list_new(),
                       .before = stmt_block(NULL),
                       .body = stmt_block(NULL),
                       .after = stmt_block(NULL),
                       .footprints = footprints,
                       .variants = list_new()};
    for (int axis = 2; axis >= 0; axis--)
        list_add(kernel->axes,
                 axis_new(variable_new(code->block[axis]->name, type_index), expr_index(0),
                          expr_cast(type_index, expr_variable(code->grid_size[axis]))));
    return kernel;
}

static void add_variant(const Memory *memory, Kernel *kernel, Destination destination,
                        HelperSets *helpers, Expr *shared_bytes)
{
    static const char *const NAMES[] = {"phases", "opencl", "cuda"};
    Step *step = ARENA_NEW(Step);
    step->routine = written_routine(memory, kernel, destination, helpers->defined[destination]);
    step->routine->name = arena_printf("%s_%s", kernel->name, NAMES[destination]);
    Variant *variant = ARENA_NEW(Variant);
    *variant =
        (Variant){NAMES[destination], expr_bool(true), expr_bool(true), .steps = list_of(step)};
    list_add(kernel->variants, variant);
    if (destination == FOR_CPU)
        return;
    for (int axis = 0; axis < 3; axis++) {
        step->grid[axis] = box_blocks(kernel, axis);
        step->block[axis] = expr_variable(memory->code->block_size[axis]);
    }
    step->shared_bytes =
        destination == FOR_CUDA ? shared_bytes : expr_maximum(shared_bytes, expr_index(16));
    variant->requirement =
        expr_binary(destination == FOR_CUDA ? OP_NOT_EQUAL : OP_EQUAL,
                    expr_intrinsic("compute_capability", type_index, 0, NULL), expr_index(0));
}

static Plan *launch_plan(const ThreadCode *code, Kernel *kernel, List *footprints)
{
    Expr *operations = thread_operations(code), *none = expr_real(type_double, 0);
    for (int axis = 0; axis < 3; axis++)
        for (int level = 0; level < 2; level++) {
            Variable *size = level ? code->grid_size[axis] : code->block_size[axis];
            operations = expr_multiply(operations, expr_cast(type_double, expr_variable(size)));
        }
    Plan *plan = ARENA_NEW(Plan);
    *plan = (Plan){stmt_new(STMT_LAUNCH), list_of(kernel), footprints, list_of(code->origin),
                   .cost = {operations, none, none, none, expr_real(type_double, 1)}};
    plan->host->kernel = kernel;
    return plan;
}

static void note_needs(const Memory *memory, CudaKernel *kernel)
{
    FOR_EACH (const Root, root, memory->roots)
        kernel->shared_bytes += root->space == SPACE_SHARED ? MAX(root->bytes, 0) : 0;
    FOR_EACH (const Expr, use, stmt_find_exprs(memory->code->draft->body, EXPR_INTRINSIC))
        kernel->prints |= expr_is_intrinsic(use, "print");
}

static Program *build_program(ThreadCode *code, const char *name, HelperSets *helpers,
                              CudaKernel *kernel)
{
    thread_lower(code);
    load_fixed_pointers(code);
    Memory memory = memory_of(code);
    note_needs(&memory, kernel);
    Region *region = code->draft->region;
    Program *program = ARENA_NEW(Program);
    // No launch is too small for it, since it has no faster original.
    *program =
        (Program){name, region, list_new(), list_new(), .iterations = expr_real(type_double, 1e18)};
    FOR_EACH (Root, root, memory.roots) {
        if (root->space != SPACE_GLOBAL || !(root->is_read || root->is_written))
            continue;
        root->folding = code->is_bare ? NULL : folding_atomic(&memory, root);
        root->array = byte_array(root, program);
        root->array->may_coincide =
            !list_has(code->restricted, root->address) && !list_has(code->constants, root->address);
        list_add(program->footprints, whole_footprint(code, root, program->clauses));
    }
    bool has_arrays = list_count(program->footprints) > 0;
    if (!has_arrays && !code->is_bare)
        list_add(program->footprints, idle_footprint(code));
    Expr *shared_bytes = expr_variable(
        draft_capture(code->draft, "shared_bytes", type_index, "shape->shared_bytes")->variable);
    Kernel *on_cpu = block_kernel(code, arena_printf("%s_cpu", name), program->footprints);
    Kernel *on_gpu = block_kernel(code, arena_printf("%s_kernel", name), program->footprints);
    if (!code->is_bare && has_arrays)
        narrow_to_blocks(&memory, on_gpu);
    if (!code->is_bare && has_arrays && code->draft->options->uses_mpi)
        narrow_to_blocks(&memory, on_cpu);
    add_variant(&memory, on_cpu, FOR_CPU, helpers, NULL);
    add_variant(&memory, on_gpu, FOR_CUDA, helpers, shared_bytes);
    add_variant(&memory, on_gpu, FOR_OPENCL, helpers, shared_bytes);
    program->cpu = launch_plan(code, on_cpu, program->footprints);
    program->gpu = launch_plan(code, on_gpu, program->footprints);
    region->prologue = stmt_block(NULL);
    region->body = stmt_block(NULL);
    FOR_EACH (Capture, capture, region->captures)
        capture->is_read = true;
    return program;
}

static void add_name(void *name, void *value, void *names)
{
    (void)value;
    g_hash_table_add(names, name);
}

bool written_program(ThreadCode *code, const char *name, HelperSets *helpers, CudaKernel *kernel,
                     Remark *refusal)
{
    // A refusal must leave the file's helpers as they were.
    HelperSets *tried = ARENA_NEW(HelperSets);
    for (size_t index = 0; index < G_N_ELEMENTS(tried->defined); index++) {
        tried->defined[index] = table_new_by_name();
        if (helpers->defined[index])
            g_hash_table_foreach(helpers->defined[index], add_name, tried->defined[index]);
    }
    jmp_buf exit;
    code->draft->refusal = refusal;
    code->draft->refusal_exit = &exit;
    if (setjmp(exit))
        return false;
    kernel->written = build_program(code, name, tried, kernel);
    *helpers = *tried;
    return true;
}
