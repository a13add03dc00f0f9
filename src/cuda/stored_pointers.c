// Needs a thread's code; has the host load the pointers that all threads find in the same place,
// such as a struct in device memory or a __device__ variable. Those then count as arguments.
//
//     grid->cells[i] = 0;        =>        grid_cells[i] = 0;
#include "cuda/written.h"

#include <inttypes.h>

typedef struct {
    ThreadCode *code;
    bool has_loaded;
} Loader;

// The capture that an address lies a constant number of bytes past, or NULL.
static const Capture *fixed_base(const Draft *draft, const Expr *address, int64_t *offset,
                                 const char **field)
{
    if (address->kind == EXPR_VARIABLE)
        return draft_find_capture(draft, address->variable);
    if (!expr_is_intrinsic(address, "advance"))
        return NULL;
    const Expr *bytes = draft_without_landmarks(draft, address->operands[1]);
    const Landmark *landmark = draft_landmark(draft, address->operands[1]);
    if (bytes->kind != EXPR_INTEGER)
        return NULL;
    *offset += bytes->integer;
    *field = *field ? *field : landmark ? landmark->name : NULL;
    return fixed_base(draft, address->operands[0], offset, field);
}

static Expr *load_on_host(Expr *expr, void *context)
{
    Loader *loader = context;
    Draft *draft = loader->code->draft;
    int64_t offset = 0;
    const char *field = NULL;
    const Capture *base = expr->kind == EXPR_DEREFERENCE && expr->type->kind == TYPE_POINTER
                              ? fixed_base(draft, expr->operands[0], &offset, &field)
                              : NULL;
    if (!base)
        return expr;
    loader->has_loaded = true;
    const char *text =
        arena_printf("heddle_cuda_stored_pointer(%s, %" PRId64 ", %d)", base->text, offset,
                     draft_object(draft, expr_variable(base->variable)) != NULL);
    FOR_EACH (const Capture, known, loader->code->pointers)
        if (g_str_equal(known->text, text))
            return expr_variable(known->variable);
    const char *name = arena_printf("%s_%s", base->variable->name, field ? field : "pointer");
    Capture *capture = draft_capture(draft, name, type_pointer(type_void), text);
    list_add(loader->code->pointers, capture);
    return expr_variable(capture->variable);
}

static Expr *load_in_expr(Expr *expr, void *loader)
{
    return expr_rewrite(expr, load_on_host, loader);
}

static Stmt *load_in_statement(Stmt *stmt, void *loader)
{
    Expr *target = stmt_target(stmt);
    Stmt *loaded = stmt_map_exprs(stmt, load_in_expr, loader);
    if (target && target->kind == EXPR_DEREFERENCE &&
        loaded->assign.target->kind != EXPR_DEREFERENCE)
        draft_refuse(((Loader *)loader)->code->draft, NULL, "it stores pointers to global memory");
    return loaded;
}

void load_fixed_pointers(ThreadCode *code)
{
    for (Loader loader = {code, !code->is_bare}; loader.has_loaded;) {
        loader.has_loaded = false;
        Stmt *folded = thread_fold_definitions(code, code->draft->body, FOLD_ALL);
        folded = stmt_rewrite(folded, load_in_statement, &loader);
        if (loader.has_loaded)
            code->draft->body = folded;
    }
}
