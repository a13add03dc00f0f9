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

typedef struct {
    BareKernel *kernel;
    const int *defined; // The block's size that the file defines
    HelperSets *helpers;
    List *remarks;
    Remark *refusal;
    int count; // Of the programs so far
} Translator;

static const char *next_name(const Translator *translator)
{
    const char *name = translator->kernel->function->name;
    return translator->kernel->has_grid_barrier
               ? arena_printf("%s_step%d", name, translator->count + 1)
               : name;
}

// Gives NULL, and a reason in the refusal, if it cannot be done.
static Program *raise_code(Translator *translator, ThreadCode *code)
{
    int assumed[3] = {0};
    List *decisions = list_new();
    Program *program =
        raised_program(code, next_name(translator), assumed, decisions, translator->refusal);
    if (program && !needs_only_extent(code, program, assumed, translator->defined)) {
        translator->refusal->text = "it depends on the shape of its blocks";
        return NULL;
    }
    if (program && !code->is_in_dialect && loses_wide_accesses(translator->kernel->code, program)) {
        translator->refusal->text = "it already moves whole vectors";
        return NULL;
    }
    list_add_all(translator->remarks, program ? decisions : NULL);
    return program;
}

// A nest over a flat index's coordinates needs whole rows, and the launcher takes any extent.
static Program *raise_flat(Translator *translator, ThreadCode *code)
{
    thread_disable(code, "unflatten");
    return raised_program(code, arena_printf("%s_flat", next_name(translator)), (int[3]){0},
                          list_new(), translator->refusal);
}

static bool raise_piece(Translator *translator, Piece *piece, const ThreadCode *code)
{
    Stmt *body = code->draft->body;
    piece->program = raise_code(translator, thread_with_body(code, body));
    if (piece->program && divides_at_run_time(code, body)) {
        piece->fallback = raise_flat(translator, thread_with_body(code, body));
        piece->program = piece->fallback ? piece->program : NULL;
    }
    return piece->program != NULL;
}

static bool translate_piece(Translator *translator, Piece *piece)
{
    Stmt *body = piece->code->draft->body;
    if (!piece->is_one_block && raise_piece(translator, piece, piece->code))
        return true;
    piece->why_not_raised = piece->is_one_block ? "one block runs it" : translator->refusal->text;
    bool is_cut = translator->kernel->block[0] && list_count(piece->code->shared) == 0 &&
                  !piece->is_one_block;
    CudaKernel written = {0};
    bool is_written = written_program(
        thread_with_body(piece->code, is_cut ? within_extent(piece->code, body) : body),
        next_name(translator), translator->helpers, &written, translator->refusal);
    piece->program = written.written;
    if (is_written && piece->is_one_block)
        remark_add(translator->remarks, REMARK_DECISION, translator->kernel->function->location,
                   "while few threads have work, one block runs a loop's turns in %s",
                   piece->program->name);
    return is_written;
}

// The pieces that follow each other from this one on, with no host code between.
static List *run_from(const BareKernel *kernel, const Piece *first)
{
    List *run = list_new();
    FOR_EACH (const Stmt, block, stmt_find(kernel->host, STMT_BLOCK))
        for (int index = list_find(block->children, first->place);
             index >= 0 && index < list_count(block->children); index++) {
            const Piece *piece = piece_at(kernel, list_at(block->children, index));
            if (!piece)
                break;
            list_add(run, piece);
        }
    return run;
}

// As nests of one region they are planned together. What a thread hands to itself then stays in
// registers, and what it hands to its neighbours in shared memory, wherever the nests can be fused.
static List *translate_together(Translator *translator, Piece *first)
{
    List *run = run_from(translator->kernel, first);
    return list_count(run) > 1 &&
                   raise_piece(translator, first, join_pieces(translator->kernel, run))
               ? run
               : NULL;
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
        gather_small_turns(kernel);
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
    Translator translator = {kernel, block, helpers, remarks, refusal, 0};
    List *joined = list_new();
    FOR_EACH (Piece, piece, kernel->pieces) {
        if (list_has(joined, piece) || !has_store(piece->code->draft->body))
            continue;
        list_add_all(joined, translate_together(&translator, piece));
        if (!piece->program && !translate_piece(&translator, piece))
            return NULL;
        list_add(module->programs, piece->program);
        if (piece->fallback)
            list_add(module->programs, piece->fallback);
        translator.count++;
    }
    return kernel;
}
