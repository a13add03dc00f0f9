// Needs a bare kernel; gives a program for each of its pieces: raised where that can be done, and
// otherwise as written.
#include "cuda/bare.h"

enum {
    ROW_BLOCK_THREADS = 256,
    SQUARE_BLOCK_SIDE = 16,
};

// The launcher takes the extent alone, so the author's blocks must be gone from the nest.
static bool needs_only_extent(const ThreadCode *code, const Program *program, const int *assumed,
                              const int *defined)
{
    FOR_EACH (const Capture, capture, program->region->captures)
        if (g_str_has_prefix(capture->text, "shape->") && capture->variable != code->extent[0] &&
            capture->variable != code->extent[1] && capture->variable != code->extent[2])
            return false;
    for (int axis = 0; axis < 2; axis++)
        if (assumed[axis] && defined[axis] && assumed[axis] != defined[axis])
            return false;
    return true;
}

static bool has_store(Stmt *body)
{
    FOR_EACH (const Stmt, assignment, stmt_find(body, STMT_ASSIGN))
        if (!stmt_variable_set(assignment) || stmt_primitive(assignment))
            return true;
    FOR_EACH (const Stmt, effect, stmt_find(body, STMT_EVALUATE))
        if (stmt_primitive(effect))
            return true;
    return false;
}

// The dialect's kernels do not test their bounds, and whole blocks may reach past the extent.
static Stmt *within_extent(const ThreadCode *code, Stmt *body)
{
    Expr *is_inside = expr_bool(true);
    for (int axis = 0; axis < 2; axis++)
        is_inside = expr_and(
            is_inside, expr_less(thread_in_launch(code, axis), expr_variable(code->extent[axis])));
    return stmt_block(list_of(stmt_if(is_inside, body, NULL)));
}

static bool translate_piece(const BareKernel *kernel, Piece *piece, const char *name,
                            const int defined[2], HelperSets *helpers, List *remarks,
                            Remark *refusal)
{
    Stmt *body = piece->code->draft->body;
    int assumed[3] = {0};
    List *decisions = list_new();
    ThreadCode *raised = thread_with_body(piece->code, body);
    piece->program = raised_program(raised, name, assumed, decisions, refusal);
    if (piece->program && needs_only_extent(raised, piece->program, assumed, defined)) {
        list_add_all(remarks, decisions);
        return true;
    }
    piece->why_not_raised =
        piece->program ? "it depends on the shape of its blocks" : refusal->text;
    bool is_cut = kernel->block[0] && list_count(piece->code->shared) == 0;
    CudaKernel written = {0};
    bool is_written = written_program(
        thread_with_body(piece->code, is_cut ? within_extent(piece->code, body) : body), name,
        helpers, &written, refusal);
    piece->program = written.written;
    return is_written;
}

static void prepare(BareKernel *kernel, const int defined[2])
{
    ThreadCode *code = kernel->code;
    thread_lower(code);
    FOR_EACH (const Variable, parameter, kernel->function->parameters)
        if (!type_is_scalar(parameter->type) || !*parameter->name)
            draft_refuse(code->draft, "pass named scalars and pointers",
                         "a launcher cannot take its argument '%s'", parameter->name);
    FOR_EACH (Expr, use, stmt_find_exprs(code->draft->body, EXPR_VARIABLE))
        if (draft_object(code->draft, use) && draft_object(code->draft, use)->is_captured)
            draft_refuse(code->draft, "pass it as an argument", "it uses the global '%s'",
                         draft_object(code->draft, use)->name);
    if (code->is_in_dialect) {
        Stmt *folded = thread_fold_definitions(code, code->draft->body, FOLD_INDICES);
        bool is_flat = !stmt_mentions(folded, code->thread[1]);
        kernel->block[0] = defined[0] ? defined[0]
                           : is_flat  ? ROW_BLOCK_THREADS
                                      : SQUARE_BLOCK_SIDE;
        kernel->block[1] = defined[1] ? defined[1] : is_flat || defined[0] ? 1 : SQUARE_BLOCK_SIDE;
        FOR_EACH (const Stmt, effect, stmt_find(code->draft->body, STMT_EVALUATE))
            kernel->has_grid_barrier |=
                stmt_is_marker(effect, "barrier") && !list_count(code->shared);
    }
    if (kernel->has_grid_barrier) {
        split_at_barriers(kernel);
        return;
    }
    Piece piece = {stmt_comment("A piece."), .code = code};
    list_add(kernel->pieces, arena_copy(&piece, sizeof piece));
    kernel->host = stmt_block(list_of(piece.place));
}

static bool is_prepared(BareKernel *kernel, const int defined[2], Remark *refusal)
{
    jmp_buf exit;
    kernel->code->draft->refusal = refusal;
    kernel->code->draft->refusal_exit = &exit;
    if (setjmp(exit))
        return false;
    prepare(kernel, defined);
    return true;
}

BareKernel *bare_translate(const Unit *unit, const Function *function, const int block[2],
                           Module *module, HelperSets *helpers, List *remarks, Remark *refusal)
{
    BareKernel *kernel = ARENA_NEW(BareKernel);
    *kernel = (BareKernel){function, thread_new(unit, function, module->options),
                           .pieces = list_new(), .spills = list_new()};
    kernel->code->is_bare = true;
    if (!is_prepared(kernel, block, refusal))
        return NULL;
    int number = 0;
    FOR_EACH (Piece, piece, kernel->pieces) {
        if (!has_store(piece->code->draft->body))
            continue;
        const char *name = kernel->has_grid_barrier
                               ? arena_printf("%s_step%d", function->name, ++number)
                               : function->name;
        if (!translate_piece(kernel, piece, name, block, helpers, remarks, refusal))
            return NULL;
        list_add(module->programs, piece->program);
    }
    return kernel;
}
