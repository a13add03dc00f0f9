// Needs a kernel whose forms are lowered; gives CUDA the quick functions that its author asked for.
// Until here they are the accurate ones, which every pass and every other device knows.
#include "cuda/thread.h"

#include <string.h>

static const char QUICK_PREFIX[] = "heddle_quick_";

typedef struct {
    GHashTable *quick, *accurate; // Sets of the C library's double names
    GString *helpers;
} Quickener;

static void note_calls(Quickener *quickener, const Function *function)
{
    if (g_str_has_prefix(function->name, QUICK_PREFIX)) {
        g_hash_table_add(quickener->quick, (void *)(function->name + strlen(QUICK_PREFIX)));
        return;
    }
    FOR_EACH (const Expr, call, stmt_find_exprs(function->body, EXPR_CALL)) {
        const char *name = call->function->name;
        if (call->type == type_float && g_str_has_suffix(name, "f"))
            g_hash_table_add(quickener->accurate,
                             arena_printf("%.*s", (int)strlen(name) - 1, name));
    }
}

static Expr *quick_call(Quickener *quickener, const char *name, const char *cuda,
                        const char *opencl, int count, Expr *const *operands)
{
    const char *macro = arena_printf("%s%s(%s)", QUICK_PREFIX, name, count == 1 ? "x" : "x, y");
    if (!strstr(quickener->helpers->str, macro))
        g_string_append_printf(
            quickener->helpers,
            "#ifdef __OPENCL_VERSION__\n#define %s %s\n#else\n#define %s %s\n#endif\n", macro,
            opencl, macro, cuda);
    return expr_intrinsic(arena_printf("quick_%s", name), type_float, count, operands);
}

static bool is_reciprocal_root(const Expr *expr)
{
    return expr_is_operation(expr, OP_DIVIDE) &&
           expr_equal(expr->operands[0], expr_number(expr->type, 1)) &&
           expr->operands[1]->kind == EXPR_MATH && g_str_equal(expr->operands[1]->name, "sqrt");
}

// A function that the kernel calls both ways stays accurate.
static Expr *quicken(Expr *expr, void *context)
{
    Quickener *quickener = context;
    if (expr->type != type_float)
        return expr;
    if (is_reciprocal_root(expr) && g_hash_table_contains(quickener->quick, "rsqrt"))
        return quick_call(quickener, "rsqrt", "rsqrtf(x)", "rsqrt(x)", 1,
                          expr->operands[1]->operands);
    if (expr->kind != EXPR_MATH || !g_hash_table_contains(quickener->quick, expr->name) ||
        g_hash_table_contains(quickener->accurate, expr->name))
        return expr;
    const char *arguments = expr->count == 1 ? "x" : "x, y";
    return quick_call(quickener, expr->name, arena_printf("__%sf(%s)", expr->name, arguments),
                      arena_printf("%s(%s)", expr->name, arguments), expr->count, expr->operands);
}

static void quicken_program(Quickener *quickener, const Program *program)
{
    FOR_EACH (const Kernel, kernel, program ? program->gpu->kernels : NULL)
        FOR_EACH (const Variant, variant, kernel->variants)
            FOR_EACH (const Step, step, variant->steps) {
                Routine *routine = step->routine;
                quickener->helpers =
                    g_string_append(arena_string(), routine->helpers ? routine->helpers : "");
                routine->body = stmt_rewrite_exprs(routine->body, quicken, quickener);
                routine->helpers = quickener->helpers->str;
            }
}

void cuda_use_quick_functions(const CudaKernel *kernel)
{
    Quickener quickener = {table_new_by_name(), table_new_by_name(), NULL};
    FOR_EACH (const Function, function, functions_reached(kernel->instance->function))
        note_calls(&quickener, function);
    if (g_hash_table_size(quickener.quick) == 0)
        return;
    quicken_program(&quickener, kernel->raised);
    quicken_program(&quickener, kernel->written);
}
