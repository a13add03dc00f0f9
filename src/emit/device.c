// Needs a module whose kernels are lowered; gives all its GPU routines as CUDA or as OpenCL C.
#include "emit/device.h"

#include "emit/emit.h"
#include "emit/function_text.h"
#include "emit/signature.h"
#include "ir/polynomial.h"
#include "ir/walk.h"

#include <string.h>

typedef struct {
    const Options *options;
    Prelude prelude;
    GString *code;
    GHashTable *exact; // Of the program being printed
} Emitter;

// What only CUDA has is guarded by a test of the compute capability, which is 0 for OpenCL.
static Expr *settle_language(Expr *expr, void *context)
{
    const Prelude *prelude = context;
    if (!expr_is_intrinsic(expr, "compute_capability"))
        return expr;
    return expr_integer(expr->type, prelude->language == LANGUAGE_CUDA ? INT32_MAX : 0);
}

static bool is_ruled_out(Expr *requirement, Prelude *prelude)
{
    if (expr_is_operation(requirement, OP_AND))
        return is_ruled_out(requirement->operands[0], prelude) ||
               is_ruled_out(requirement->operands[1], prelude);
    return expr_is_integer(expr_rewrite(requirement, settle_language, prelude), 0);
}

static List *routines_of(const List *kernels, Prelude *prelude)
{
    List *routines = list_new();
    FOR_EACH (const Kernel, kernel, kernels)
        FOR_EACH (const Variant, variant, kernel->variants)
            if (!is_ruled_out(variant->requirement, prelude))
                FOR_EACH (const Step, step, variant->steps)
                    list_add_once(routines, step->routine);
    return routines;
}

static bool note_use(Expr *expr, void *used)
{
    if (expr->kind == EXPR_VARIABLE)
        g_hash_table_add(used, expr->variable);
    if (expr->kind == EXPR_LOAD)
        g_hash_table_add(used, expr->array);
    return true;
}

static Stmt *drop_unused(Stmt *stmt, void *used)
{
    if (stmt->kind == STMT_IF)
        return stmt_if(stmt->branch.condition, stmt->branch.then, stmt->branch.otherwise);
    bool is_declaration = stmt->kind == STMT_DECLARE || stmt->kind == STMT_DECLARE_ARRAY;
    return is_declaration && !g_hash_table_contains(used, stmt_declared(stmt)) ? NULL : stmt;
}

// Drops branches that the language has decided, and declarations that nothing uses.
static Stmt *tidy(Stmt *body)
{
    for (guint used_before = G_MAXUINT;;) {
        GHashTable *used = table_new();
        stmt_visit_exprs(body, note_use, used);
        body = stmt_rewrite(body, drop_unused, used);
        if (g_hash_table_size(used) == used_before)
            return body;
        used_before = g_hash_table_size(used);
    }
}

// a[(i + 4 * turn) * stride + j] becomes a[i * stride + j + 4 * turn * stride] if the loop over
// `turn` is unrolled. The copies then share one product, which device compilers do not find.
static Expr *share_row_products(Expr *load, void *unrolled)
{
    int last = load->count - 1;
    if (load->kind != EXPR_LOAD || last < 1 || !load->array->strides[last] ||
        !expr_is_integer(load->array->strides[last], 1))
        return load;
    Expr **subscripts = arena_copy(load->operands, sizeof(Expr *) * (size_t)load->count);
    for (int dimension = 0; dimension < last; dimension++) {
        Expr *stride = load->array->strides[dimension];
        if (stride->kind == EXPR_INTEGER || subscripts[dimension]->type != type_index ||
            !expr_mentions_any(subscripts[dimension], unrolled))
            continue;
        Polynomial *fixed = list_new(), *moving = list_new();
        FOR_EACH (const Term, term, polynomial_from_expr(subscripts[dimension]))
            list_add(expr_mentions_any(term_product(term), unrolled) ? moving : fixed, term);
        subscripts[dimension] = polynomial_to_expr(fixed);
        subscripts[last] =
            expr_add(subscripts[last], expr_multiply(polynomial_to_expr(moving), stride));
    }
    return expr_with_operands(load, subscripts);
}

static List *unrolled_counters(Stmt *body)
{
    List *counters = list_new();
    FOR_EACH (const Stmt, stmt, stmt_find(body, STMT_FOR))
        if (g_strcmp0(stmt->loop.pragma, "unroll") == 0 && stmt->loop.counter->type == type_int)
            list_add(counters, stmt->loop.counter);
    return counters;
}

static Stmt *prepare_body(Emitter *emitter, const Signature *signature)
{
    Stmt *body = tidy(stmt_rewrite_exprs(signature->body, settle_language, &emitter->prelude));
    body = stmt_rewrite_exprs(body, share_row_products, unrolled_counters(body));
    FOR_EACH (const Parameter, parameter, signature->parameters)
        if (parameter->kind == PARAMETER_WINDOW &&
            g_hash_table_contains(emitter->exact, parameter->array))
            g_hash_table_add(emitter->exact, parameter->window);
    if (!emitter->options->is_strict)
        body = exact_values_keep(body, emitter->exact);
    else if (emitter->prelude.language == LANGUAGE_CUDA)
        body = exact_values_keep(body, NULL);
    return prelude_adapt(&emitter->prelude, body);
}

static bool has_barrier(Stmt *body)
{
    FOR_EACH (const Expr, intrinsic, stmt_find_exprs(body, EXPR_INTRINSIC))
        if (expr_is_intrinsic(intrinsic, "barrier"))
            return true;
    return false;
}

// `restrict` lets read-only loads take the texture path. It would also let a compiler keep a
// written element in a register across a barrier.
static bool is_restricted(const Emitter *emitter, const Signature *signature,
                          const Parameter *window)
{
    if (!options_enable(emitter->options, "gpu-read-only"))
        return false;
    FOR_EACH (const Parameter, other, signature->parameters)
        if (other->kind == PARAMETER_WINDOW && other->is_written && other->array->may_coincide &&
            window->array->may_coincide)
            return false;
    return !window->is_written || !has_barrier(signature->body);
}

// The head of one routine, and the declarations that its body starts with.
typedef struct {
    Emitter *emitter;
    Printer *printer;
    List *parameters, *pointers;
} Head;

static const char *pointer_type(const Head *head, const Type *element, bool is_const)
{
    Language language = head->emitter->prelude.language;
    if (element == type_bool && language == LANGUAGE_OPENCL)
        element = type_integer(1, false);
    return arena_printf("%s%s%s *", device_address_space(language, STORAGE_USER),
                        is_const ? "const " : "", printer_type(head->printer, element));
}

static const char *fresh_name(Head *head, const char *stem, const char *suffix)
{
    const char *wanted = arena_printf("%s%s", stem, suffix);
    return printer_name(head->printer, wanted, wanted);
}

static void add_pointer(Head *head, const char *type, const char *name, bool is_restricted)
{
    if (head->emitter->prelude.language == LANGUAGE_CUDA) {
        list_add(head->parameters,
                 arena_printf("%s%s%s", type, is_restricted ? "__restrict__ " : "", name));
        return;
    }
    const char *buffer = fresh_name(head, name, "_buffer");
    const char *offset = fresh_name(head, name, "_offset");
    list_add(head->parameters,
             arena_printf("__global %schar *%s%s", strstr(type, "const ") ? "const " : "",
                          is_restricted ? "restrict " : "", buffer));
    list_add(head->parameters, arena_printf("long %s", offset));
    list_add(head->pointers,
             arena_printf("%s%s = (%s)(%s + %s);", type, name, type, buffer, offset));
}

static void add_scratch(Head *head, const Signature *signature)
{
    const char *scratch = fresh_name(head, "scratch", "");
    add_pointer(head, pointer_type(head, type_integer(1, false), false), scratch, false);
    FOR_EACH (const Array, array, signature->scratch_arrays) {
        const char *type = pointer_type(head, array->element, false);
        const char *name = printer_name(head->printer, array, array->name);
        const char *start =
            expr_is_integer(array->base, 0)
                ? scratch
                : arena_printf("(%s + %s)", scratch, printer_expr(head->printer, array->base));
        list_add(head->pointers, arena_printf("%s%s = (%s)%s;", type, name, type, start));
    }
}

static void add_parameter(Head *head, const Signature *signature, const Parameter *parameter)
{
    Printer *printer = head->printer;
    const Array *window = parameter->window;
    const Variable *variable = parameter->variable;
    switch (parameter->kind) {
    case PARAMETER_WINDOW:
        add_pointer(head, pointer_type(head, window->element, !parameter->is_written),
                    printer_name(printer, window, window->name),
                    is_restricted(head->emitter, signature, parameter));
        break;
    case PARAMETER_STRIDE:
    case PARAMETER_VALUE:
        list_add(head->parameters, arena_printf("%s %s", printer_type(printer, variable->type),
                                                printer_name(printer, variable, variable->name)));
        break;
    case PARAMETER_SCRATCH:
        add_scratch(head, signature);
        break;
    }
}

static const char *opencl_qualifiers(const Routine *routine)
{
    const int *block = routine->block;
    if (block[0] == 0)
        return "__kernel void";
    return arena_printf("__kernel __attribute__((reqd_work_group_size(%d, %d, %d))) void", block[0],
                        block[1], block[2]);
}

static const char *cuda_qualifiers(const Routine *routine)
{
    int threads = routine->block[0] * routine->block[1] * routine->block[2];
    const char *bounds = threads > 0 ? arena_printf("%d", threads) : routine->launch_bounds;
    if (routine->blocks_per_processor > 0)
        bounds = arena_printf("%s, %d", bounds, routine->blocks_per_processor);
    return arena_printf("extern \"C\" __global__ void%s",
                        bounds ? arena_printf(" __launch_bounds__(%s)", bounds) : "");
}

static void print_head(const Head *head, const Routine *routine)
{
    bool is_opencl = head->emitter->prelude.language == LANGUAGE_OPENCL;
    if (is_opencl && routine->block[0] == 0)
        list_add(head->parameters, "__local long *heddle_dynamic_shared");
    printer_line(head->printer, "%s",
                 is_opencl ? opencl_qualifiers(routine) : cuda_qualifiers(routine));
    print_list(head->printer, routine->name, head->parameters, "");
}

// PoCL moves a test of the thread's number out of a loop with barriers, and then has every thread
// go the way of the first. So that number, and the small values made of it, are volatile there.
static void print_with_volatile_thread(Printer *printer, Stmt *body)
{
    List *varying = list_new();
    FOR_EACH (Stmt, child, stmt_children(body)) {
        Expr *value = child->kind == STMT_DECLARE ? child->declare.value : NULL;
        bool is_thread = value && expr_is_intrinsic(value, "thread");
        if (is_thread || (value && expr_mentions_any(value, varying))) {
            list_add(varying, child->declare.variable);
            if (is_thread || value->type != type_index) {
                printer_line(printer, "#ifdef POCL_DEVICE_ADDRESS_BITS");
                printer_line(printer, "volatile");
                printer_line(printer, "#endif");
            }
        }
        printer_stmt(printer, child);
    }
}

// A comment at the top level starts a paragraph.
static void print_in_paragraphs(Printer *printer, Stmt *body)
{
    Stmt *paragraph = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(body)) {
        if (child->kind == STMT_COMMENT && !stmt_is_empty(paragraph)) {
            printer_stmt(printer, paragraph);
            printer_line(printer, "%s", "");
            paragraph = stmt_block(NULL);
        }
        stmt_append(paragraph, child);
    }
    printer_stmt(printer, paragraph);
}

static void print_routine(Emitter *emitter, const Routine *routine)
{
    Signature signature = routine_signature(routine, ROUTINE_GPU);
    Stmt *body = prepare_body(emitter, &signature);
    Head head = {emitter, printer_new(emitter->prelude.dialect, emitter->code), list_new(),
                 list_new()};
    reserve_called_names(head.printer, body);
    FOR_EACH (const Parameter, parameter, signature.parameters)
        add_parameter(&head, &signature, parameter);
    g_string_append_printf(emitter->code, "\n%s", routine->helpers ? routine->helpers : "");
    if (routine->comment)
        printer_line(head.printer, "// %s", routine->comment);
    print_head(&head, routine);
    printer_line(head.printer, "{");
    printer_indent(head.printer, 1);
    FOR_EACH (const char, pointer, head.pointers)
        printer_line(head.printer, "%s", pointer);
    if (emitter->prelude.language == LANGUAGE_CUDA && has_barrier(body) && routine->block[0] > 0)
        printer_line(head.printer, "__builtin_assume(threadIdx.x < %d);", routine->block[0]);
    if (emitter->prelude.language == LANGUAGE_OPENCL && routine->rereads_thread)
        print_with_volatile_thread(head.printer, body);
    else
        print_in_paragraphs(head.printer, body);
    printer_indent(head.printer, -1);
    printer_line(head.printer, "}");
}

// "; reads a, b" or "; writes c", or nothing.
static const char *touched_arrays(const Kernel *kernel, bool is_written)
{
    GString *text = arena_string();
    FOR_EACH (const Footprint, footprint, kernel->footprints)
        if (is_written ? footprint->written : footprint->read)
            g_string_append_printf(text, "%s%s",
                                   text->len > 0 ? ", "
                                   : is_written  ? "; writes "
                                                 : "; reads ",
                                   footprint->array->name);
    return text->str;
}

static void print_program(Emitter *emitter, const Program *program)
{
    const List *kernels = program->gpu ? program->gpu->kernels : NULL;
    emitter->exact = exact_values_find(routines_of(kernels, &emitter->prelude));
    FOR_EACH (const Kernel, kernel, kernels) {
        g_string_append_printf(emitter->code, "\n// ---- %s: line %d%s%s ----\n", kernel->name,
                               kernel->location.line, touched_arrays(kernel, false),
                               touched_arrays(kernel, true));
        FOR_EACH (const Routine, routine, routines_of(list_of(kernel), &emitter->prelude))
            print_routine(emitter, routine);
    }
}

static const char LEGEND[] = "//\n"
                             "// Each is named REGION_kernelN_VARIANT, and the host picks one "
                             "variant for each launch. A launch\n"
                             "// covers the points with i_begin <= i < i_end for each loop i, so "
                             "devices can share the work.\n"
                             "// Rows of an array `a` lie a_stride elements apart. A float sum "
                             "starts at -0.0, the one value\n"
                             "// that changes no term.\n";

static const char *emit_device(const Module *module, Language language)
{
    Emitter emitter = {module->options, prelude_new(language), arena_string(), NULL};
    FOR_EACH (const Program, program, module->programs)
        print_program(&emitter, program);
    const char *code = emitter.code->str;
    return arena_printf("// %s kernels, generated by Heddle.\n%s%s%s",
                        emitter.prelude.dialect->name, LEGEND,
                        prelude_text(&emitter.prelude, code, module->options->is_strict), code);
}

const char *emit_opencl(const Module *module)
{
    return emit_device(module, LANGUAGE_OPENCL);
}

const char *emit_cuda(const Module *module)
{
    return emit_device(module, LANGUAGE_CUDA);
}
