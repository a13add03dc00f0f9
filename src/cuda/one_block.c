// Needs a kernel that is split at its barriers across the grid; gives each loop around them a
// second way to run. While few threads have work, one block takes all those turns in one launch,
// and its own barriers are enough.
//
//     while (n > 0) {                     while (n > 0) {
//         launch { if (i < n) ... }           count the turns for which n is small;
//         n /= 2;                             launch one block for them;
//     }                                       the usual turn;
//                                         }
#include "cuda/bare.h"

#include "support/words.h"

enum {
    BLOCK_THREADS = 256,
    // One block takes about as long over this many as the next launch would to start.
    MOST_THREADS = 2048,
};

// How many threads along x may have work in a piece: fewer if all of it is under `if (idx < n)`.
static Expr *busy_width(const Piece *piece)
{
    const ThreadCode *code = piece->code;
    Expr *width = expr_variable(code->extent[0]);
    List *work = list_new();
    FOR_EACH (const Stmt, child, stmt_children(code->draft->body))
        if (child->kind != STMT_DECLARE)
            list_add(work, child);
    const Stmt *only = list_count(work) == 1 ? list_at(work, 0) : NULL;
    if (!only || only->kind != STMT_IF || only->branch.otherwise)
        return list_count(work) > 0 ? width : expr_integer(type_int, 0);
    FOR_EACH (const Expr, test, expr_conjuncts(only->branch.condition))
        if (expr_is_operation(test, OP_LESS) &&
            expr_equal(test->operands[0], thread_in_launch(code, 0)) &&
            thread_value_is_on_host(code, test->operands[1]))
            width = expr_minimum(width, expr_without_traps(test->operands[1]));
    return width;
}

static Expr *busy_threads(const Piece *piece)
{
    return expr_multiply(expr_cast(type_index, busy_width(piece)),
                         expr_cast(type_index, expr_variable(piece->code->extent[1])));
}

// The piece's code for the thread that has this place along an axis of the whole launch.
static Stmt *as_thread(const ThreadCode *code, Stmt *body, int axis, Expr *place)
{
    Expr *size = expr_variable(code->block_size[axis]), *number = expr_cast(type_unsigned, place);
    body = stmt_replace_expr(body, thread_in_launch(code, axis), place);
    body = stmt_replace(body, code->thread[axis], expr_binary(OP_REMAINDER, number, size));
    return stmt_replace(body, code->block[axis], expr_binary(OP_DIVIDE, number, size));
}

// The block's threads stand in for the launch's in turn, and then wait for each other.
static Stmt *shared_out(const Piece *piece, const ThreadCode *block)
{
    Expr *number = expr_variable(variable_new("number", type_int)), *width = busy_width(piece);
    Expr *x = expr_variable(variable_new("x", type_int)),
         *y = expr_variable(variable_new("y", type_int));
    Stmt *turn = stmt_block(NULL), *result = stmt_block(NULL);
    stmt_append(turn,
                leave_if(expr_not(expr_less(expr_cast(type_index, number), busy_threads(piece)))));
    stmt_append(turn, stmt_assign(y, expr_binary(OP_DIVIDE, number, width)));
    stmt_append(turn, stmt_assign(x, expr_subtract(number, expr_multiply(y, width))));
    stmt_splice(
        turn, as_thread(piece->code, as_thread(piece->code, piece->code->draft->body, 0, x), 1, y));
    stmt_append(turn, stmt_assign(number, expr_offset(number, BLOCK_THREADS)));
    stmt_append(result, stmt_assign(number, expr_cast(type_int, expr_variable(block->thread[0]))));
    stmt_append(result, stmt_while(expr_bool(true), turn));
    stmt_append(result, stmt_marker("barrier", 0, NULL));
    return result;
}

typedef struct {
    BareKernel *kernel;
    ThreadCode *block; // The code of the one block
} Gatherer;

static Stmt *on_device(Stmt *stmt, void *context)
{
    const Gatherer *gatherer = context;
    const Piece *piece = piece_at(gatherer->kernel, stmt);
    return piece ? shared_out(piece, gatherer->block) : stmt_map_parts(stmt, on_device, context);
}

static Stmt *drop_place(Stmt *stmt, void *context)
{
    (void)context;
    return stmt->kind == STMT_COMMENT ? NULL : stmt;
}

// Declares a value in the launcher that the block's code may read.
static Expr *passed_value(ThreadCode *block, Stmt *host, const char *name, Expr *value)
{
    Variable *variable = draft_capture(block->draft, name, value->type, name)->variable;
    stmt_append(host, stmt_declare(variable, value));
    return expr_variable(variable);
}

// It has a launch of its own, and sees that of the kernel as plain values.
static ThreadCode *block_code(const ThreadCode *code, Stmt *host)
{
    ThreadCode *block = thread_with_body(code, NULL);
    for (int axis = 0; axis < 3; axis++) {
        Expr *size = expr_integer(type_unsigned, axis == 0 ? BLOCK_THREADS : 1);
        block->thread[axis] = variable_new(code->thread[axis]->name, type_unsigned);
        block->block[axis] = variable_new(code->block[axis]->name, type_unsigned);
        block->block_size[axis] = passed_value(block, host, "own_threads", size)->variable;
        block->grid_size[axis] =
            passed_value(block, host, "own_blocks", expr_integer(type_unsigned, 1))->variable;
    }
    return block;
}

// The block takes the loop's variables as they were before its turns, and steps its own copies.
static Stmt *block_body(Gatherer *gatherer, const Stmt *loop, Stmt *host, Expr *turns)
{
    Stmt *body = stmt_block(NULL), *turn = stmt_block(NULL);
    GHashTable *copies = table_new();
    FOR_EACH (Variable, variable, stmt_variables_set(loop->repeat.body)) {
        Expr *copy = expr_variable(variable_new(variable->name, variable->type));
        const char *name = arena_printf("first_%s", variable->name);
        stmt_append(body, stmt_assign(copy, passed_value(gatherer->block, host, name,
                                                         expr_variable(variable))));
        g_hash_table_insert(copies, variable, copy);
    }
    Expr *left = expr_variable(variable_new("turns_left", type_index));
    stmt_append(body, stmt_assign(left, turns));
    stmt_append(turn, leave_if(expr_less(left, expr_index(1))));
    stmt_append(turn, stmt_assign(left, expr_offset(left, -1)));
    stmt_splice(turn, stmt_substitute(on_device(loop->repeat.body, gatherer), copies));
    stmt_append(body, stmt_while(expr_bool(true), turn));
    return stmt_flattened(body);
}

static Stmt *with_small_turns_gathered(BareKernel *kernel, const Stmt *loop, Expr *is_small)
{
    Stmt *host = stmt_block(NULL), *counting = stmt_block(NULL);
    Gatherer gatherer = {kernel, block_code(kernel->code, host)};
    Expr *turns = passed_value(gatherer.block, host, "turns", expr_index(0));
    Expr *is_over = stmt_let(host, "is_over", expr_bool(true));
    gatherer.block->draft->body = block_body(&gatherer, loop, host, turns);
    Piece piece = {stmt_comment("A piece."), gatherer.block, .is_one_block = true};
    list_add(kernel->pieces, arena_copy(&piece, sizeof piece));

    stmt_append(counting, stmt_assign(is_over, is_small));
    stmt_append(counting, leave_if(expr_not(is_over)));
    stmt_append(counting, stmt_assign(turns, expr_offset(turns, 1)));
    stmt_splice(counting, stmt_rewrite(loop->repeat.body, drop_place, NULL));
    stmt_append(host, stmt_while(expr_bool(true), counting));
    stmt_append(host,
                stmt_if(expr_less(expr_index(0), turns), stmt_block(list_of(piece.place)), NULL));
    stmt_append(host, leave_if(is_over));
    stmt_splice(host, loop->repeat.body);
    return stmt_while(expr_bool(true), host);
}

// Which threads share a warp would change.
static bool works_with_warp(Stmt *body)
{
    FOR_EACH (const Expr, use, stmt_find_exprs(body, EXPR_INTRINSIC))
        if (word_is_among(use->name, "warp_barrier count ballot active_lanes shuffle volatile"))
            return true;
    return false;
}

// NULL for a loop whose pieces have loops of their own, since those may be long; or which has a
// barrier under a condition, which some OpenCL compilers get wrong.
static Expr *smallness(const BareKernel *kernel, Stmt *loop)
{
    Expr *is_small = NULL;
    FOR_EACH (Stmt, branch, stmt_find(loop, STMT_IF))
        if (list_count(stmt_find(branch, STMT_COMMENT)) > 0)
            return NULL;
    FOR_EACH (const Stmt, place, stmt_find(loop, STMT_COMMENT)) {
        const Piece *piece = piece_at(kernel, place);
        if (stmt_has_loops(piece->code->draft->body) || works_with_warp(piece->code->draft->body))
            return NULL;
        Expr *fits = expr_binary(OP_LESS_EQUAL, busy_threads(piece), expr_index(MOST_THREADS));
        is_small = is_small && !expr_equal(is_small, fits) ? expr_and(is_small, fits) : fits;
    }
    return is_small;
}

static Stmt *gather(Stmt *stmt, void *kernel)
{
    Expr *is_small = stmt->kind == STMT_WHILE ? smallness(kernel, stmt) : NULL;
    if (is_small)
        return with_small_turns_gathered(kernel, stmt, is_small);
    return stmt->kind == STMT_COMMENT ? stmt : stmt_map_parts(stmt, gather, kernel);
}

void gather_small_turns(BareKernel *kernel)
{
    kernel->host = gather(kernel->host, kernel);
}
