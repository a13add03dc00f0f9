// Needs bare kernels whose programs are lowered; gives for each a function that picks a variant and
// launches it, by the CUDA runtime or by OpenCL. The two differ only in a few helpers.
#include "cuda/bare.h"

#include "emit/device.h"
#include "emit/function_text.h"
#include "emit/signature.h"

#include <string.h>

// The text that goes before the launchers: one language's, and then the common part.
static const char CUDA_HELPERS[] = {
#include "launcher_cuda.inc"
    0};
static const char OPENCL_HELPERS[] = {
#include "launcher_opencl.inc"
    0};
static const char COMMON_HELPERS[] = {
#include "launcher_common.inc"
    0};

static const Spelling SPELLINGS[] = {
    {"min", "HEDDLE_MIN($0, $1)"},
    {"max", "HEDDLE_MAX($0, $1)"},
    {"floor_divide", "heddle_floor_quotient($0, $1)"},
    {"peek", "(*($T *)heddle_peek(&device, $1, (long)$0, sizeof($T)))"},
    {"processor_count", "device.processor_count"},
    {"block_thread_limit", "device.block_thread_limit"},
    {"shared_byte_limit", "device.shared_byte_limit"},
    {"warp_width", "device.warp_width"},
    {"compute_capability", "device.compute_capability"},
    {NULL, NULL},
};
static const char *const OWN_NAMES[] = {"device", "stream", "queue", "program", "scratch"};

// Where an array lies. In OpenCL the address is an offset into the buffer, past HEDDLE_ORIGIN.
typedef struct {
    Variable *buffer, *address;
    Expr *strides[MAX_RANK];
} Window;

typedef struct {
    const BareKernel *kernel;
    const char *device_text;
    bool is_opencl;
    Printer *printer;
    GHashTable *buffers; // A pointer's variable to that of its buffer
    GHashTable *windows; // By Array
} Launcher;

static const char *name_of(const Launcher *launcher, const Variable *variable)
{
    return printer_name(launcher->printer, variable, variable->name);
}

static const char *text_of(const Launcher *launcher, const Expr *expr)
{
    return printer_expr(launcher->printer, expr);
}

static Variable *buffer_of(const Launcher *launcher, Expr *pointer)
{
    FOR_EACH (const Expr, use, expr_find(pointer, EXPR_VARIABLE))
        if (g_hash_table_contains(launcher->buffers, use->variable))
            return g_hash_table_lookup(launcher->buffers, use->variable);
    g_assert_not_reached();
}

static Expr *is_multiple(Expr *value, Expr *bytes)
{
    return expr_binary(OP_EQUAL, expr_binary(OP_REMAINDER, value, expr_cast(type_index, bytes)),
                       expr_index(0));
}

static Expr *for_host(Expr *expr, void *context)
{
    const Launcher *launcher = context;
    if (expr_is_intrinsic(expr, "peek")) {
        Expr *operands[] = {expr->operands[0],
                            expr_variable(buffer_of(launcher, expr->operands[0]))};
        return expr_intrinsic("peek", expr->type, 2, operands);
    }
    if (!expr_is_intrinsic(expr, "is_aligned"))
        return expr;
    const Expr *load = expr->operands[0];
    const Window *window = g_hash_table_lookup(launcher->windows, load->array);
    Expr *address = expr_variable(window->address), *is_aligned = expr_bool(true);
    for (int dimension = 0; dimension < load->count; dimension++) {
        Expr *step = expr_scale(window->strides[dimension], load->array->element->size);
        address = expr_add(address,
                           expr_multiply(expr_cast(type_index, load->operands[dimension]), step));
        if (!array_stride_is_fixed(load->array, dimension))
            is_aligned = expr_and(is_aligned, is_multiple(step, expr->operands[1]));
    }
    return expr_and(is_multiple(address, expr->operands[1]), is_aligned);
}

static const char *host_text(Launcher *launcher, Expr *expr)
{
    return text_of(launcher, expr_rewrite(expr, for_host, launcher));
}

static void print_host(Launcher *launcher, Stmt *stmt)
{
    FOR_EACH (Stmt, child, stmt_children(stmt_rewrite_exprs(stmt, for_host, launcher)))
        printer_stmt(launcher->printer, child);
}

static void open_braces(const Launcher *launcher, const char *head)
{
    printer_line(launcher->printer, "%s%s{", head, *head ? " " : "");
    printer_indent(launcher->printer, 1);
}

static void close_braces(const Launcher *launcher)
{
    printer_indent(launcher->printer, -1);
    printer_line(launcher->printer, "}");
}

static Variable *print_allocation(Launcher *launcher, const char *name, Expr *bytes)
{
    Variable *buffer = variable_new(name, type_index);
    printer_line(launcher->printer, "HeddleBuffer %s = heddle_take(&device, %s);",
                 name_of(launcher, buffer), host_text(launcher, bytes));
    return buffer;
}

static void print_release(const Launcher *launcher, const Variable *buffer)
{
    printer_line(launcher->printer, "heddle_give(&device, %s);", name_of(launcher, buffer));
}

static const char *argument_text(Launcher *launcher, const Parameter *parameter,
                                 const char *scratch)
{
    const Window *window = g_hash_table_lookup(launcher->windows, parameter->array);
    if (parameter->kind == PARAMETER_SCRATCH)
        return arena_printf("HEDDLE_ARRAY(unsigned char, %s, heddle_address(%s))", scratch,
                            scratch);
    if (parameter->kind == PARAMETER_WINDOW)
        return arena_printf("HEDDLE_ARRAY(%s, %s, %s)",
                            printer_type(launcher->printer, parameter->array->element),
                            name_of(launcher, window->buffer), name_of(launcher, window->address));
    Expr *value = parameter->value ? parameter->value : window->strides[parameter->dimension];
    return arena_printf("HEDDLE_VALUE(%s, %s)",
                        printer_type(launcher->printer, parameter->variable->type),
                        host_text(launcher, value));
}

static void print_step(Launcher *launcher, const Step *step, const char *scratch)
{
    const Routine *routine = step->routine;
    const char *grid[3], *block[3];
    for (int axis = 0; axis < 3; axis++) {
        grid[axis] = host_text(launcher, step->grid[axis] ? step->grid[axis] : expr_index(1));
        block[axis] = step->block[axis] ? host_text(launcher, step->block[axis])
                                        : arena_printf("%d", routine->block[axis]);
    }
    List *arguments = list_of(routine->name);
    list_add(arguments, arena_printf("heddle_size(%s, %s, %s)", grid[0], grid[1], grid[2]));
    list_add(arguments, arena_printf("heddle_size(%s, %s, %s)", block[0], block[1], block[2]));
    list_add(arguments, step->shared_bytes ? host_text(launcher, step->shared_bytes) : "0");
    FOR_EACH (const Parameter, parameter, routine_signature(routine, ROUTINE_GPU).parameters)
        list_add(arguments, argument_text(launcher, parameter, scratch));
    print_list(launcher->printer, "HEDDLE_LAUNCH", arguments, ";");
}

static bool is_in_device_text(const Launcher *launcher, const Variant *variant)
{
    FOR_EACH (const Step, step, variant->steps)
        if (!strstr(launcher->device_text, arena_printf("\n%s(", step->routine->name)))
            return false;
    return true;
}

static void print_variant(Launcher *launcher, const Variant *variant, Expr *condition)
{
    printer_line(launcher->printer, "} else if (%s) {", host_text(launcher, condition));
    printer_indent(launcher->printer, 1);
    Variable *scratch = variant->scratch_bytes
                            ? print_allocation(launcher, "partials", variant->scratch_bytes)
                            : NULL;
    FOR_EACH (const Step, step, variant->steps)
        print_step(launcher, step, scratch ? name_of(launcher, scratch) : "0");
    if (scratch)
        print_release(launcher, scratch);
    printer_indent(launcher->printer, -1);
}

static void print_kernel(Printer *printer, const Stmt *launch, void *context)
{
    Launcher *launcher = context;
    const Kernel *kernel = launch->kernel;
    open_braces(launcher, "");
    Expr *is_empty = expr_bool(false);
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel)) {
        print_host(launcher, stmt_declare(axis->box_lower, axis->hull_lower));
        print_host(launcher, stmt_declare(axis->box_upper, axis->hull_upper));
        if (list_has(kernel->axes, axis))
            is_empty = expr_or(is_empty, expr_binary(OP_LESS_EQUAL, expr_variable(axis->box_upper),
                                                     expr_variable(axis->box_lower)));
    }
    open_braces(launcher, arena_printf("if (%s)", text_of(launcher, expr_not(is_empty))));
    print_host(launcher, kernel->setup);
    printer_line(printer, "if (device.status != 0) {");
    printer_line(printer, "    // An earlier step has failed.");
    bool has_default = false;
    FOR_EACH (const Variant, variant, kernel->variants)
        if (is_in_device_text(launcher, variant) && !expr_is_integer(variant->preference, 0)) {
            print_variant(launcher, variant, expr_and(variant->requirement, variant->preference));
            has_default |= expr_is_integer(variant->preference, 1);
        }
    FOR_EACH (const Variant, variant, has_default ? NULL : kernel->variants)
        if (is_in_device_text(launcher, variant))
            print_variant(launcher, variant, variant->requirement);
    printer_line(printer, "} else {");
    printer_line(printer, "    device.status = HEDDLE_INVALID;");
    printer_line(printer, "}");
    close_braces(launcher);
    close_braces(launcher);
}

// A temporary is packed densely over the box that the plan touches.
static void print_temporary(Launcher *launcher, const Footprint *footprint, Window *window)
{
    const Array *array = footprint->array;
    const Box *boxes[] = {footprint->written,
                          footprint->read ? footprint->read : footprint->written};
    Expr *span = expr_index(1), *first = expr_index(0);
    for (int dimension = array->rank - 1; dimension >= 0; dimension--) {
        Expr *lower = expr_minimum(boxes[0]->lower[dimension], boxes[1]->lower[dimension]);
        Expr *upper = expr_maximum(boxes[0]->upper[dimension], boxes[1]->upper[dimension]);
        Expr *stride = array_stride_is_fixed(array, dimension) ? array->strides[dimension] : span;
        window->strides[dimension] = stride;
        first = expr_add(first, expr_multiply(lower, stride));
        Expr *steps = expr_maximum(expr_offset(expr_subtract(upper, lower), -1), expr_index(0));
        span = expr_add(span, expr_multiply(steps, stride));
    }
    span = expr_select(boxes[0]->is_touched, span, expr_index(0));
    window->buffer =
        print_allocation(launcher, array->name, expr_scale(span, array->element->size));
    printer_line(launcher->printer, "long %s = heddle_address(%s) - (%s);",
                 name_of(launcher, window->address), name_of(launcher, window->buffer),
                 host_text(launcher, expr_scale(first, array->element->size)));
}

static void print_window(Launcher *launcher, const Footprint *footprint)
{
    const Array *array = footprint->array;
    Window *window = ARENA_NEW(Window);
    window->address = variable_new(arena_printf("%s_address", array->name), type_index);
    g_hash_table_insert(launcher->windows, (void *)array, window);
    if (array->storage == STORAGE_TEMPORARY) {
        print_temporary(launcher, footprint, window);
        return;
    }
    window->buffer = buffer_of(launcher, array->base);
    memcpy(window->strides, array->strides, sizeof window->strides);
    print_host(launcher, stmt_declare(window->address, expr_cast(type_index, array->base)));
}

static void print_refusal(const Launcher *launcher, const char *condition, const char *reason)
{
    printer_line(launcher->printer, "if (%s) // %s", condition, reason);
    printer_line(launcher->printer, "    device.status = HEDDLE_INVALID;");
}

static bool may_coincide(const Program *program, const Array *first, const Array *second)
{
    FOR_EACH (const ArrayPair, pair, program->coinciding)
        if ((pair->first == first && pair->second == second) ||
            (pair->first == second && pair->second == first))
            return true;
    return false;
}

static void print_guard(Launcher *launcher, const Program *program)
{
    FOR_EACH (const Clause, clause, program->clauses)
        print_refusal(launcher, host_text(launcher, expr_not(clause->condition)), clause->reason);
    FOR_EACH (const Footprint, written, program->footprints)
        FOR_EACH (const Footprint, other, written->written ? program->footprints : NULL) {
            const Variable *first = buffer_of(launcher, written->array->base);
            const Variable *second = buffer_of(launcher, other->array->base);
            if (first != second && !may_coincide(program, written->array, other->array))
                print_refusal(launcher,
                              arena_printf("%s != 0 && %s == %s", name_of(launcher, first),
                                           name_of(launcher, first), name_of(launcher, second)),
                              "an output must not be another argument too");
        }
}

static void print_piece(Printer *printer, const Stmt *launch, void *context);

// Comes after the program's prologue.
static void print_program(Launcher *launcher, const Program *program)
{
    Printer *printer = launcher->printer;
    if (!region_is_as_written(program->region))
        print_guard(launcher, program);
    FOR_EACH (const Capture, capture, program->region->captures)
        if (g_str_equal(capture->text, "shape->shared_bytes"))
            printer_line(printer, "long %s = %s;", name_of(launcher, capture->variable),
                         launcher->kernel->block[0] ? "0" : "dynamic_bytes");
    FOR_EACH (const Footprint, footprint, program->gpu->footprints)
        print_window(launcher, footprint);
    printer_set_launch(printer, print_kernel, launcher);
    printer_stmt(printer, program->gpu->host);
    printer_set_launch(printer, print_piece, launcher);
    FOR_EACH (const Footprint, footprint, program->gpu->footprints)
        if (footprint->array->storage == STORAGE_TEMPORARY)
            print_release(
                launcher,
                ((Window *)g_hash_table_lookup(launcher->windows, footprint->array))->buffer);
}

static void print_piece(Printer *printer, const Stmt *launch, void *context)
{
    Launcher *launcher = context;
    const Piece *piece = (const Piece *)launch->kernel;
    open_braces(launcher, "");
    print_host(launcher, piece->program->region->prologue);
    if (piece->fallback) {
        Expr *holds = expr_bool(true);
        FOR_EACH (const Clause, clause, piece->program->clauses)
            holds = expr_and(holds, clause->condition);
        open_braces(launcher, arena_printf("if (%s)", host_text(launcher, holds)));
    }
    print_program(launcher, piece->program);
    if (piece->fallback) {
        printer_indent(printer, -1);
        open_braces(launcher, "} else");
        print_host(launcher, piece->fallback->region->prologue);
        print_program(launcher, piece->fallback);
        close_braces(launcher);
    }
    close_braces(launcher);
}

// The printer hands each STMT_LAUNCH to print_piece, so here those stand for pieces.
static Stmt *with_launches(Stmt *stmt, void *context)
{
    Piece *piece = piece_at(context, stmt);
    if (!piece)
        return stmt_map_parts(stmt, with_launches, context);
    if (!piece->program)
        return stmt_block(NULL);
    Stmt *launch = stmt_new(STMT_LAUNCH);
    launch->kernel = (Kernel *)piece;
    return launch;
}

static bool is_spill_used(const BareKernel *kernel, const Variable *pointer)
{
    FOR_EACH (const Piece, piece, kernel->pieces)
        FOR_EACH (const Footprint, footprint, piece->program ? piece->program->footprints : NULL)
            if (expr_mentions(footprint->array->base, pointer))
                return true;
    return false;
}

static bool has_written_piece(const BareKernel *kernel)
{
    FOR_EACH (const Piece, piece, kernel->pieces)
        if (piece->why_not_raised)
            return true;
    return false;
}

static bool has_depth(const BareKernel *kernel)
{
    const ThreadCode *code = kernel->code;
    Stmt *folded = thread_fold_definitions(code, code->draft->body, FOLD_INDICES);
    return stmt_mentions(folded, code->thread[2]) || stmt_mentions(folded, code->block[2]);
}

static bool is_written(const BareKernel *kernel, const Variable *pointer)
{
    FOR_EACH (const Piece, piece, kernel->pieces)
        FOR_EACH (const Footprint, footprint, piece->program ? piece->program->footprints : NULL)
            if (footprint->written && expr_mentions(footprint->array->base, pointer))
                return true;
    return false;
}

static const char *parameter_text(Launcher *launcher, Variable *variable)
{
    const char *type = printer_type(launcher->printer, variable->type);
    if (variable->type->kind != TYPE_POINTER)
        return arena_printf("%s %s", type, name_of(launcher, variable));
    Variable *buffer = launcher->is_opencl
                           ? variable_new(arena_printf("%s_buffer", variable->name), type_index)
                           : variable;
    g_hash_table_insert(launcher->buffers, variable, buffer);
    if (launcher->is_opencl)
        return arena_printf("cl_mem %s", name_of(launcher, buffer));
    return arena_printf("%s%s%s", is_written(launcher->kernel, variable) ? "" : "const ", type,
                        name_of(launcher, buffer));
}

static void print_head(Launcher *launcher, int axes, bool takes_shape)
{
    const ThreadCode *code = launcher->kernel->code;
    Printer *printer = launcher->printer;
    printer_line(printer, "\n// Runs %s over an extent that is counted in threads.",
                 launcher->kernel->function->name);
    printer_line(printer, "%s", launcher->is_opencl ? "cl_int" : "extern \"C\" cudaError_t");
    List *parameters = list_new();
    if (launcher->is_opencl)
        list_add(parameters, "cl_command_queue queue, cl_program program");
    FOR_EACH (const Capture, argument, code->arguments)
        list_add(parameters, parameter_text(launcher, argument->variable));
    for (int axis = 0; axis < axes; axis++)
        list_add(parameters, parameter_text(launcher, code->extent[axis]));
    for (int axis = 0; axis < axes && takes_shape; axis++)
        list_add(parameters, parameter_text(launcher, code->block_size[axis]));
    if (takes_shape)
        list_add(parameters, "long dynamic_bytes");
    if (!launcher->is_opencl)
        list_add(parameters, "cudaStream_t stream = 0");
    print_list(printer, arena_printf("%s_launch", launcher->kernel->function->name), parameters,
               "");
}

static void print_shape(Launcher *launcher, int axes, bool takes_shape)
{
    const BareKernel *kernel = launcher->kernel;
    const ThreadCode *code = kernel->code;
    for (int axis = 0; axis < 3; axis++) {
        int own_size = axis < 2 && !takes_shape ? kernel->block[axis] : 1;
        if (!takes_shape || axis >= axes)
            print_host(launcher,
                       stmt_declare(code->block_size[axis], expr_integer(type_unsigned, own_size)));
        Expr *extent = axis < axes ? expr_variable(code->extent[axis]) : expr_integer(type_int, 1);
        extent = expr_cast(type_unsigned, expr_maximum(extent, expr_integer(type_int, 0)));
        Expr *size =
            expr_maximum(expr_variable(code->block_size[axis]), expr_integer(type_unsigned, 1));
        Expr *blocks = expr_binary(OP_DIVIDE, expr_offset(expr_add(extent, size), -1), size);
        print_host(launcher, stmt_declare(code->grid_size[axis], blocks));
        if (axis < axes && !takes_shape && list_count(code->shared) > 0)
            print_refusal(launcher, text_of(launcher, expr_binary(OP_REMAINDER, extent, size)),
                          "with shared memory, the extent must be whole blocks");
    }
}

static void print_launcher(Launcher *launcher)
{
    const BareKernel *kernel = launcher->kernel;
    Printer *printer = launcher->printer;
    int axes = has_depth(kernel) ? 3 : 2;
    bool takes_shape = has_written_piece(kernel) && !kernel->block[0];
    print_head(launcher, axes, takes_shape);
    open_braces(launcher, "");
    printer_line(printer, "HeddleDevice device = heddle_device(%s);",
                 launcher->is_opencl ? "queue, program" : "stream");
    if (has_written_piece(kernel))
        print_shape(launcher, axes, takes_shape);
    FOR_EACH (const Spill, spill, kernel->spills)
        if (is_spill_used(kernel, spill->pointer))
            g_hash_table_insert(launcher->buffers, spill->pointer,
                                print_allocation(launcher,
                                                 arena_printf("%s_buffer", spill->pointer->name),
                                                 spill->bytes));
    FOR_EACH (const Capture, pointer, kernel->code->pointers) {
        const Variable *buffer = g_hash_table_lookup(launcher->buffers, pointer->variable);
        const char *type = printer_type(printer, pointer->variable->type);
        if (buffer && buffer != pointer->variable)
            printer_line(printer, "%s%s = (%s)heddle_address(%s);", type,
                         name_of(launcher, pointer->variable), type, name_of(launcher, buffer));
    }
    printer_set_launch(printer, print_piece, launcher);
    printer_stmt(printer, with_launches(kernel->host, (void *)kernel));
    FOR_EACH (const Spill, spill, kernel->spills)
        if (is_spill_used(kernel, spill->pointer))
            print_release(launcher, g_hash_table_lookup(launcher->buffers, spill->pointer));
    printer_line(printer, "return device.status;");
    close_braces(launcher);
}

const char *launchers_text(const List *kernels, const char *device_text, bool is_opencl)
{
    GString *text = arena_string();
    g_string_printf(text, "%s%s%s", is_opencl ? "" : "\n",
                    is_opencl ? OPENCL_HELPERS : CUDA_HELPERS, COMMON_HELPERS);
    Dialect dialect = *device_dialect(LANGUAGE_CUDA);
    dialect.spellings = SPELLINGS;
    FOR_EACH (const BareKernel, kernel, kernels) {
        Launcher launcher = {kernel,      device_text, is_opencl, printer_new(&dialect, text),
                             table_new(), table_new()};
        for (size_t index = 0; index < G_N_ELEMENTS(OWN_NAMES); index++)
            printer_name(launcher.printer, &OWN_NAMES[index], OWN_NAMES[index]);
        print_launcher(&launcher);
    }
    return text->str;
}
