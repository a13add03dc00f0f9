// Needs a thread's code without barriers; gives the plan of a loop nest over the whole launch.
//
//     i = blockIdx.x * blockDim.x + threadIdx.x;        for (i = 0; i < threads_x; i++)
//     if (i < n) y[i] += x[i];                              if (i < n) y[i] += x[i];
//
// Each index that indices.c finds gets a loop, so the author's blocks are usually gone.
#include "cuda/indices.h"

#include "plan/plan.h"
#include "support/words.h"

static Stmt *thread_loop(ThreadCode *code, Stmt *body, const Index *index)
{
    Expr *counter = expr_variable(variable_new(index->name, type_int));
    Stmt *pass = stmt_block(NULL), *nest = stmt_block(NULL);
    stmt_append(pass, leave_if(expr_not(expr_less(counter, index->count))));
    stmt_splice(pass, stmt_replace(body, index->variable, expr_cast(type_unsigned, counter)));
    stmt_append(pass, stmt_assign(counter, expr_offset(counter, 1)));
    Stmt *loop = stmt_while(expr_bool(true), pass);
    loop->origin =
        arena_copy(&(SourceLoop){code->origin->location, code->origin}, sizeof(SourceLoop));
    // Without barriers or atomics, threads that share an element that one writes are in a race.
    list_add(code->draft->promised_loops, loop->origin);
    list_add(code->draft->region->loops, loop->origin);
    stmt_append(nest, stmt_declare(counter->variable, NULL));
    stmt_append(nest, stmt_assign(counter, expr_integer(type_int, 0)));
    stmt_append(nest, loop);
    return nest;
}

bool divides_at_run_time(const ThreadCode *code, Stmt *body)
{
    FOR_EACH (const Expr, expr, stmt_find_exprs(body, EXPR_BINARY))
        if (expr->op == OP_DIVIDE && expr->type->kind == TYPE_INTEGER &&
            expr->operands[1]->kind != EXPR_INTEGER &&
            !draft_is_invariant(code->draft, expr->operands[0]))
            return true;
    return false;
}

// A flat index that is divided into coordinates becomes a nest only if it ends with the data.
static Stmt *loop_over(ThreadCode *code, Stmt *body, Index *index)
{
    if (!stmt_mentions(body, index->variable))
        return body;
    Stmt *plain = without_stride(body, index->variable, index->extent);
    bool divides =
        options_enable(code->draft->options, "unflatten") && divides_at_run_time(code, body);
    Stmt *bounded = !plain && divides ? within_own_bound(code, body, index) : NULL;
    code->draft->expects_whole_rows |= plain || bounded;
    return plain ? plain : thread_loop(code, bounded ? bounded : body, index);
}

static void refuse_primitives(const ThreadCode *code)
{
    Draft *draft = code->draft;
    if (list_count(code->shared) > 0)
        draft_refuse(draft, NULL, "it uses shared memory");
    FOR_EACH (const Expr, use, stmt_find_exprs(draft->body, EXPR_INTRINSIC)) {
        const char *name = use->name;
        if (word_is_among(name, "advance distance quotient declare grid_barrier"))
            continue;
        draft_refuse(draft, NULL, "it %s",
                     expr_is_atomic(use)                 ? "uses atomics"
                     : word_is_among(name, "print stop") ? "prints or asserts"
                     : word_is_among(name, "volatile")   ? "uses volatile memory"
                     : word_is_among(name, "bits ones leading_zeros address")
                         ? "uses CUDA's functions on bits"
                         : "has barriers, fences, votes or shuffles");
    }
}

// The loops that stand for the launch go outside those that stride.
static Stmt *raise_nest(ThreadCode *code, Stmt *body, int block[3])
{
    body = thread_fold_definitions(code, body,
                                   divides_at_run_time(code, body) ? FOLD_DIVISIONS : FOLD_INDICES);
    const List *indices = find_indices(code, &body, block);
    FOR_EACH (Index, index, indices)
        body = loop_over(code, body, index);
    return body;
}

static Stmt *raise_piece(ThreadCode *code, Stmt *body, int block[3])
{
    Stmt *nests = stmt_block(NULL);
    FOR_EACH (Stmt, part, split_at_strides(code, body))
        stmt_splice(nests, raise_nest(code, part, block));
    return nests;
}

// Each barrier across the grid starts another nest.
static void thread_raise(ThreadCode *code, int block[3])
{
    refuse_primitives(code);
    Stmt *nests = stmt_block(NULL), *piece = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(code->draft->body)) {
        if (stmt_is_marker(child, "grid_barrier")) {
            stmt_splice(nests, raise_piece(code, piece, block));
            piece = stmt_block(NULL);
        } else {
            list_add(piece->children, child);
        }
    }
    stmt_splice(nests, raise_piece(code, piece, block));
    code->draft->body = nests;
}

typedef struct {
    Draft draft; // First, so that the lowering pass can find the rest
    ThreadCode *code;
    int *block;
} Raising;

// Where data decides a subscript, the allocation bounds it.
static void lower_and_raise(Draft *draft)
{
    Raising *raising = (Raising *)draft;
    ThreadCode *code = raising->code;
    thread_lower(code);
    thread_raise(code, raising->block);
    Stmt *body = stmt_block(NULL);
    FOR_EACH (const Capture, pointer, code->pointers) {
        Expr *operands[] = {expr_variable(pointer->variable), NULL};
        int64_t size = MAX(pointer->variable->type->element->size, 1);
        Expr *bytes = thread_reach(code, pointer, true);
        Capture *count = draft_capture(
            draft, arena_printf("%s_count", pointer->variable->name), type_index,
            arena_printf("%s / %d", draft_find_capture(draft, bytes->variable)->text, (int)size));
        operands[1] = expr_scale(expr_variable(count->variable), size);
        stmt_append(body, stmt_marker("extent", 2, operands));
    }
    stmt_splice(body, draft->body);
    draft->body = body;
}

static bool refuse(Remark *refusal, const char *text)
{
    refusal->text = text;
    refusal->advice = NULL;
    return false;
}

// An inspector would bring the device's data to the host at each launch. An extent does as well,
// but only for a pointer to the start of its allocation.
static bool bound_by_allocations(ThreadCode *code, Program *program, Remark *refusal)
{
    program->inspector = NULL;
    FOR_EACH (const Footprint, footprint, program->footprints) {
        const Array *array = footprint->array;
        bool has_extent = array->declared_extent && array->rank == 1;
        if (footprint->is_unbounded && !has_extent)
            return refuse(refusal, arena_printf("data decides which elements of '%s' it touches",
                                                array->name));
        FOR_EACH (const Capture, pointer, code->pointers) {
            if (!has_extent || !(footprint->is_uncertain || footprint->is_unbounded) ||
                !expr_mentions(array->base, pointer->variable))
                continue;
            Expr *before = thread_reach(code, pointer, false);
            list_add(program->clauses,
                     clause_new(expr_binary(OP_EQUAL, before, expr_index(0)),
                                arena_printf("'%s' does not point to the start of an allocation",
                                             array->name)));
        }
    }
    return true;
}

// Only the runtime can gather rows, or find the buffer behind a pointer that was loaded.
static bool has_no_row_table(const Program *program, Remark *refusal)
{
    bool follows_pointers = false;
    FOR_EACH (const Footprint, footprint, program->footprints)
        follows_pointers |= footprint->array->table_depth;
    FOR_EACH (const Stmt, declaration, stmt_find(program->region->prologue, STMT_DECLARE))
        follows_pointers |= declaration->declare.variable->type->kind == TYPE_POINTER;
    return !follows_pointers || refuse(refusal, "it chooses or loads its pointers");
}

static bool is_as_parallel_as_written(const Plan *plan, Remark *refusal)
{
    bool is_parallel = list_count(stmt_find(plan->host, STMT_FOR)) == 0;
    FOR_EACH (const Kernel, kernel, plan->kernels)
        is_parallel &= kernel->shape != SHAPE_SERIAL;
    return is_parallel || refuse(refusal, "as a loop nest it would be less parallel");
}

Program *raised_program(ThreadCode *code, const char *name, int block[3], List *remarks,
                        Remark *refusal)
{
    Raising *raising = ARENA_NEW(Raising);
    *raising = (Raising){*code->draft, code, block};
    code->draft = &raising->draft;
    Region *region = draft_finish(code->draft, lower_and_raise, refusal);
    List *decisions = list_new();
    Program *program =
        region ? plan_region(region, name, code->draft->options, decisions, refusal) : NULL;
    if (!program || !is_as_parallel_as_written(program->gpu, refusal) ||
        !(code->is_bare ? has_no_row_table(program, refusal)
                        : bound_by_allocations(code, program, refusal)))
        return NULL;
    program->cpu->covers = program->gpu->covers = list_of(code->origin);
    list_add_all(remarks, decisions);
    return program;
}

bool loses_wide_accesses(const ThreadCode *code, const Program *raised)
{
    FOR_EACH (const Kernel, kernel, raised->gpu->kernels)
        if (kernel->shape == SHAPE_CONTRACT)
            return false;
    Stmt *body = thread_fold_definitions(code, code->draft->body, FOLD_ALL);
    FOR_EACH (const Expr, use, stmt_find_exprs(body, EXPR_INTRINSIC))
        if (expr_is_intrinsic(use, "advance") && !draft_object(code->draft, use->operands[0]) &&
            is_member_of_wide_record(draft_landmark(code->draft, use->operands[1])))
            return true;
    return false;
}
