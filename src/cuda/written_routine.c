// Needs a thread's code; gives the routine that runs it as written. CUDA gets the code itself, and
// OpenCL its phases with barriers between them. The CPU loops over the threads of each phase, with
// an array for each variable that outlives one.
#include "cuda/written_routine.h"

#include "cpu/team.h"

enum {
    GUESSED_TRIPS = 16,
    WORTH_THREADS = 20000,      // Operations
    MOST_STACK_BYTES = 4 << 20, // Of a block on the CPU
};

typedef struct {
    Memory memory;
    ThreadCode *code;
    const Kernel *kernel;
    Speller speller;
    Stmt *head; // Declarations for the whole routine
    Phased phased;
    GHashTable *homes; // A variable's one phase, or itself if it is in several
    GHashTable *saved; // A spelled variable of several phases, to its place for this thread
    Expr *thread;      // Its number, on the CPU
    int64_t stack_bytes;
} Builder;

static double count_operations(const Stmt *stmt)
{
    double count = 0;
    FOR_EACH (const Expr, expr, stmt_own_exprs(stmt))
        count += expr_size(expr, G_MAXSHORT) / 3.0;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        count += count_operations(part);
    return stmt->kind == STMT_WHILE ? count * GUESSED_TRIPS : count;
}

Expr *thread_operations(const ThreadCode *code)
{
    return expr_real(type_double,
                     (double)(int64_t)MIN(count_operations(code->draft->body) + 1, 1e9));
}

static const Axis *axis_of(const Kernel *kernel, int axis)
{
    return list_at(kernel->axes, 2 - axis);
}

Expr *box_blocks(const Kernel *kernel, int axis)
{
    return expr_subtract(expr_variable(axis_of(kernel, axis)->box_upper),
                         expr_variable(axis_of(kernel, axis)->box_lower));
}

static void declare_block(Builder *builder, Stmt *block, int axis, Expr *within_box)
{
    Expr *first =
        expr_cast(type_unsigned, expr_variable(axis_of(builder->kernel, axis)->box_lower));
    stmt_append(block, stmt_declare(builder->code->block[axis],
                                    expr_add(first, expr_cast(type_unsigned, within_box))));
}

static Array *declare_bytes(Builder *builder, const Root *root, int64_t bytes)
{
    bool is_shared = root->space == SPACE_SHARED && builder->speller.destination != FOR_CPU;
    Array *array =
        array_new_local(arena_printf("%s_bytes", root->address->name), type_integer(1, false),
                        is_shared ? STORAGE_SHARED : STORAGE_PRIVATE, 1, &bytes);
    array->alignment = 16;
    builder->stack_bytes += bytes;
    stmt_append(builder->head, stmt_declare_array(array));
    return array;
}

static bool is_in_several_phases(const Builder *builder, const Variable *variable)
{
    return g_hash_table_lookup(builder->homes, variable) == variable;
}

static void declare_root(Builder *builder, const Root *root, Expr **dynamic)
{
    Speller *speller = &builder->speller;
    Variable *pointer = spell_variable(speller, root->address);
    Expr *start = NULL;
    if (root->space == SPACE_GLOBAL) {
        start = root->array ? spell_start(speller, root->array, root->space)
                            : spell_constant(speller, "null", pointer->type, "0");
        if (list_has(builder->code->constants, root->address))
            start = spell_aligned(speller, start, 16);
    } else if (root->bytes < 0 && speller->destination != FOR_CPU) {
        start =
            spell_constant(speller, "dynamic_start", pointer->type,
                           arena_printf("((%s)heddle_dynamic_shared)", pointer->type->spelling));
    } else if (root->bytes < 0) {
        if (!*dynamic)
            *dynamic =
                spell_start(speller, declare_bytes(builder, root, MOST_SHARED_BYTES), root->space);
        start = *dynamic;
    } else if (root->space == SPACE_PRIVATE && builder->thread &&
               list_count(builder->phased.phases) > 1) {
        int64_t stride = (root->bytes + 15) / 16 * 16;
        start = spell_start(speller, declare_bytes(builder, root, stride * MOST_BLOCK_THREADS),
                            root->space);
        Expr *own =
            expr_raw_binary(OP_ADD, start->type, start, expr_scale(builder->thread, stride));
        g_hash_table_insert(builder->saved, pointer, own);
        return;
    } else {
        start = spell_start(speller, declare_bytes(builder, root, root->bytes), root->space);
    }
    stmt_append(builder->head, stmt_declare(pointer, start));
}

static void declare_roots(Builder *builder)
{
    Expr *dynamic = NULL;
    FOR_EACH (const Root, root, builder->memory.roots)
        declare_root(builder, root, &dynamic);
}

static void declare_variables(Builder *builder, Stmt *block, const List *variables)
{
    FOR_EACH (Variable, variable, variables)
        stmt_append(block, stmt_declare(spell_variable(&builder->speller, variable), NULL));
}

// Its count may be a macro or a template's argument, which means nothing here.
static const char *unroll_pragma(const Stmt *loop)
{
    FOR_EACH (const Pragma, pragma, loop->source->pragmas)
        if (g_regex_match_simple("^(no)?unroll *\\(?[0-9]*\\)? *$", pragma->text, 0, 0))
            return pragma->text;
    return NULL;
}

static Stmt *keep_unrolling(Stmt *stmt, void *source_loops)
{
    FOR_EACH (const Stmt, loop, stmt->kind == STMT_WHILE && stmt->origin ? source_loops : NULL) {
        Location here = stmt->origin->location, there = loop->source->location;
        if (here.line == there.line && here.column == there.column &&
            g_str_equal(here.file, there.file))
            stmt->repeat.pragma = unroll_pragma(loop);
    }
    return stmt;
}

static Stmt *with_authors_unrolling(const ThreadCode *code, Stmt *thread_code)
{
    List *loops = list_new();
    FOR_EACH (const Function, function, functions_reached(code->draft->function))
        list_add_all(loops, stmt_find(function->body, STMT_SOURCE_LOOP));
    return stmt_rewrite(thread_code, keep_unrolling, loops);
}

static Stmt *gpu_body(Builder *builder, Stmt *thread_code)
{
    Speller *speller = &builder->speller;
    bool is_cuda = speller->destination == FOR_CUDA;
    thread_code = is_cuda ? with_authors_unrolling(builder->code, thread_code)
                          : cut_into_phases(&builder->memory, thread_code).body;
    if (is_cuda && g_hash_table_add(speller->defined, "dynamic_shared"))
        g_string_append(speller->helpers,
                        "extern __shared__ __align__(16) unsigned char heddle_dynamic_shared[];\n");
    declare_roots(builder);
    for (int axis = 0; axis < 3; axis++) {
        const char *thread = is_cuda ? arena_printf("threadIdx.%c", 'x' + axis)
                                     : arena_printf("(uint)get_local_id(%d)", axis);
        const char *block = is_cuda ? arena_printf("blockIdx.%c", 'x' + axis)
                                    : arena_printf("(uint)get_group_id(%d)", axis);
        Variable *index = builder->code->thread[axis];
        stmt_append(builder->head, stmt_declare(index, spell_constant(speller, index->name,
                                                                      type_unsigned, thread)));
        declare_block(
            builder, builder->head, axis,
            spell_constant(speller, builder->code->block[axis]->name, type_unsigned, block));
    }
    declare_variables(builder, builder->head, stmt_variables_set(thread_code));
    stmt_splice(builder->head, spell_stmt(speller, thread_code));
    return builder->head;
}

static void find_homes(Builder *builder)
{
    FOR_EACH (Stmt, phase, builder->phased.phases) {
        List *mentioned = stmt_variables_set(phase);
        FOR_EACH (const Expr, use, stmt_find_exprs(phase, EXPR_VARIABLE))
            list_add_once(mentioned, use->variable);
        FOR_EACH (Variable, variable, mentioned)
            g_hash_table_insert(builder->homes, variable,
                                g_hash_table_contains(builder->homes, variable) ? (void *)variable
                                                                                : phase);
    }
    FOR_EACH (Variable, variable, stmt_variables_set(builder->phased.body)) {
        if (!is_in_several_phases(builder, variable))
            continue;
        Variable *spelled = spell_variable(&builder->speller, variable);
        Array *copies = array_new_local(variable->name, spelled->type, STORAGE_PRIVATE, 1,
                                        &(int64_t){MOST_BLOCK_THREADS});
        builder->stack_bytes += MOST_BLOCK_THREADS * spelled->type->size;
        stmt_append(builder->head, stmt_declare_array(copies));
        g_hash_table_insert(builder->saved, spelled, expr_load(copies, &builder->thread));
    }
}

// The threads of a row are an int's range, so that their addresses are plainly consecutive.
static Stmt *loop_over_threads(Builder *builder, Stmt *phase)
{
    ThreadCode *code = builder->code;
    Stmt *body = stmt_block(NULL);
    stmt_append(
        body, stmt_declare(builder->thread->variable, expr_cast(type_index, thread_number(code))));
    FOR_EACH (Variable, variable, stmt_variables_set(phase))
        if (!is_in_several_phases(builder, variable) &&
            !list_has(builder->phased.uniform, variable))
            declare_variables(builder, body, list_of(variable));
    stmt_splice(body, stmt_substitute(spell_stmt(&builder->speller, phase), builder->saved));
    for (int axis = 0; axis < 3; axis++)
        body = stmt_for(code->thread[axis], expr_integer(type_unsigned, 0),
                        expr_variable(code->block_size[axis]), body);
    return body;
}

static Stmt *for_cpu(Stmt *stmt, void *context)
{
    Builder *builder = context;
    if (list_has(builder->phased.phases, stmt))
        return loop_over_threads(builder, stmt);
    return stmt_is_marker(stmt, "barrier") ? stmt_block(NULL)
                                           : stmt_map_parts(stmt, for_cpu, builder);
}

static Stmt *cpu_body(Builder *builder, Stmt *thread_code)
{
    const Kernel *kernel = builder->kernel;
    Expr *blocks = expr_index(1), *work = thread_operations(builder->code);
    for (int axis = 0; axis < 3; axis++) {
        blocks = expr_multiply(blocks, box_blocks(kernel, axis));
        work = expr_multiply(
            work, expr_cast(type_double, expr_variable(builder->code->block_size[axis])));
    }
    work = expr_multiply(work, expr_cast(type_double, blocks));
    Expr *is_worthwhile = expr_and(expr_less(expr_index(1), blocks),
                                   expr_less(expr_real(type_double, WORTH_THREADS), work));
    Expr *threads = expr_select(is_worthwhile, team_limit(), expr_index(1));
    stmt_append(builder->head, stmt_marker("start_threads", 1, &threads));

    builder->thread = expr_variable(variable_new("number", type_index));
    builder->phased = cut_into_phases(&builder->memory, thread_code);
    declare_roots(builder);
    find_homes(builder);
    declare_variables(builder, builder->head, builder->phased.uniform);
    if (builder->stack_bytes > MOST_STACK_BYTES)
        draft_refuse(builder->code->draft, NULL, "its threads have too much memory of their own");
    Expr *task = expr_variable(variable_new("task", type_index)), *rest = task;
    Stmt *block = stmt_block(NULL);
    for (int axis = 0; axis < 3; axis++) {
        declare_block(builder, block, axis,
                      expr_binary(OP_REMAINDER, rest, box_blocks(kernel, axis)));
        rest = expr_binary(OP_DIVIDE, rest, box_blocks(kernel, axis));
    }
    stmt_splice(block, for_cpu(builder->phased.body, builder));
    Expr *first = expr_multiply(blocks, team_thread());
    stmt_append(builder->head,
                stmt_for(task->variable, expr_binary(OP_DIVIDE, first, team_size()),
                         expr_binary(OP_DIVIDE, expr_add(first, blocks), team_size()), block));
    return builder->head;
}

Routine *written_routine(const Memory *memory, const Kernel *kernel, Destination destination,
                         GHashTable *defined)
{
    Builder builder = {.memory = {memory->code, list_copy(memory->roots), memory->reached},
                       .code = memory->code,
                       .kernel = kernel,
                       .head = stmt_block(NULL),
                       .homes = table_new(),
                       .saved = table_new()};
    builder.speller = (Speller){&builder.memory, destination, defined, arena_string(), table_new()};
    // What can be worked out again need not be kept from one phase to the next.
    Stmt *body = thread_fold_definitions(builder.code, builder.code->draft->body,
                                         destination == FOR_CPU ? FOLD_ALL : FOLD_COPIES);
    body = without_unread_variables(body);
    Routine *routine = ARENA_NEW(Routine);
    routine->body = destination == FOR_CPU ? cpu_body(&builder, body) : gpu_body(&builder, body);
    routine->launch_bounds =
        destination == FOR_CUDA ? builder.code->draft->function->launch_bounds : NULL;
    routine->helpers = builder.speller.helpers->str;
    routine->comment = arena_printf("The kernel of line %d, as written.", kernel->location.line);
    routine->stored_through = list_new();
    FOR_EACH (const Root, root, memory->roots)
        if (root->array && root->is_written)
            list_add(routine->stored_through, root->array);
    return routine;
}
