// Needs a thread's code; gives it cut at barriers, shuffles, votes and volatile stores, so that
// every thread reaches every cut. A branch or loop that threads may take differently becomes a
// flag.
//
//     if (t < 32) {                       active = t < 32;
//         v = shuffle(v, t + 16);         if (active) exchange[t] = v;        barrier
//     }                                   if (active) v = exchange[t + 16];   barrier
#include "cuda/written.h"

#include "normal/lower.h"
#include "support/words.h"

typedef struct {
    Memory *memory;
    Phased result;
    GHashTable *varying; // The variables and loops that may differ between threads
    bool has_grown;
    Stmt *block, *phase; // Where the block's own statements go, and the open phase or NULL
    List *flags;         // Expr: those that a break clears
    Expr *exchange, *tally;
} Cutter;

Expr *thread_number(const ThreadCode *code)
{
    Expr *number = expr_variable(code->thread[2]);
    for (int axis = 1; axis >= 0; axis--)
        number = expr_add(expr_multiply(number, expr_variable(code->block_size[axis])),
                          expr_variable(code->thread[axis]));
    return expr_cast(type_int, number);
}

static bool is_varying(const Cutter *cutter, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return g_hash_table_contains(cutter->varying, expr->variable);
    if (expr->kind == EXPR_DEREFERENCE)
        FOR_EACH (const Root, root, memory_roots(cutter->memory, expr->operands[0]))
            if (root->is_written)
                return true;
    for (int index = 0; index < expr->count; index++)
        if (is_varying(cutter, expr->operands[index]))
            return true;
    return false;
}

static void find_varying(Cutter *cutter, Stmt *stmt, bool is_divergent, Stmt *loop)
{
    const void *marked = NULL;
    if (stmt->kind == STMT_ASSIGN) {
        const Expr *primitive = stmt_primitive(stmt);
        bool differs = primitive ? !expr_is_intrinsic(primitive, "count")
                                 : is_varying(cutter, stmt->assign.value);
        marked = is_divergent || differs ? stmt_variable_set(stmt) : NULL;
    } else if (stmt->kind == STMT_BREAK) {
        marked = is_divergent ? loop : NULL;
    } else if (stmt->kind == STMT_IF) {
        is_divergent |= is_varying(cutter, stmt->branch.condition);
    } else if (stmt->kind == STMT_WHILE) {
        loop = stmt;
        is_divergent |= g_hash_table_contains(cutter->varying, loop);
    }
    if (marked)
        cutter->has_grown |= g_hash_table_add(cutter->varying, (void *)marked);
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        find_varying(cutter, part, is_divergent, loop);
}

// Old kernels count on a warp's threads making each of these stores together.
static bool is_lockstep_store(const Cutter *cutter, const Stmt *stmt)
{
    const Expr *target = stmt->kind == STMT_ASSIGN ? stmt->assign.target : NULL;
    return target && target->kind == EXPR_DEREFERENCE &&
           expr_is_intrinsic(target->operands[0], "volatile") &&
           memory_space(cutter->memory, target->operands[0]) != SPACE_PRIVATE;
}

static bool waits(const Cutter *cutter, const Stmt *stmt)
{
    const Expr *primitive = stmt_primitive(stmt);
    if (primitive)
        return word_is_among(primitive->name,
                             "barrier warp_barrier count ballot active_lanes shuffle");
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        if (waits(cutter, part))
            return true;
    return is_lockstep_store(cutter, stmt);
}

// `active` is NULL where every thread is.
static void add_to_phase(Cutter *cutter, Expr *active, Stmt *stmt)
{
    if (!cutter->phase) {
        cutter->phase = stmt_block(NULL);
        list_add(cutter->result.phases, cutter->phase);
        list_add(cutter->block->children, cutter->phase);
    }
    stmt_splice(cutter->phase, active ? stmt_if(active, stmt, NULL) : stmt);
}

static void add_to_block(Cutter *cutter, Stmt *stmt)
{
    cutter->phase = NULL;
    list_add(cutter->block->children, stmt);
}

static void add_barrier(Cutter *cutter)
{
    add_to_block(cutter, stmt_marker("barrier", 0, NULL));
}

static Expr *add_variable(Cutter *cutter, const char *name, Expr *value)
{
    Expr *variable = expr_variable(variable_new(name, value->type));
    add_to_phase(cutter, NULL, stmt_assign(variable, value));
    return variable;
}

static Expr *and_active(Expr *active, Expr *condition)
{
    return active ? expr_and(active, condition) : condition;
}

static Expr *is_nonzero(Expr *value)
{
    return expr_binary(OP_NOT_EQUAL, value, expr_number(value->type, 0));
}

// How many threads the condition holds for. It must be read before the next barrier.
static Expr *count_threads(Cutter *cutter, Expr *condition)
{
    if (!cutter->tally)
        cutter->tally = memory_add(cutter->memory, "tally", SPACE_SHARED, type_int->size);
    Expr *tally = place_at(type_int, cutter->tally);
    Expr *votes = add_variable(cutter, "votes", condition);
    add_barrier(cutter);
    add_to_phase(cutter, expr_not(is_nonzero(thread_number(cutter->memory->code))),
                 stmt_assign(tally, expr_integer(type_int, 0)));
    add_barrier(cutter);
    Expr *operands[] = {cutter->tally, expr_integer(type_int, 1)};
    add_to_phase(cutter, votes, stmt_evaluate(expr_intrinsic("atomic_add", type_int, 2, operands)));
    add_barrier(cutter);
    return tally;
}

static Expr *exchange_slot(Cutter *cutter, const Type *type, Expr *thread)
{
    if (!cutter->exchange)
        cutter->exchange = memory_add(cutter->memory, "exchange", SPACE_SHARED, 0);
    Root *root = list_at(memory_roots(cutter->memory, cutter->exchange), 0);
    root->bytes = MAX(root->bytes, MOST_BLOCK_THREADS * type->size);
    return place_at(type, pointer_advanced(cutter->exchange,
                                           expr_scale(expr_cast(type_index, thread), type->size)));
}

static Expr *first_of_warp(const Cutter *cutter)
{
    return expr_binary(OP_BIT_AND, thread_number(cutter->memory->code),
                       expr_integer(type_int, -WARP_THREADS));
}

static void cut_shuffle(Cutter *cutter, Expr *result, const Expr *shuffle, Expr *active)
{
    Expr *own = exchange_slot(cutter, shuffle->type, thread_number(cutter->memory->code));
    add_to_phase(cutter, active, stmt_assign(own, shuffle->operands[1]));
    add_barrier(cutter);
    Expr *source = expr_add(first_of_warp(cutter), shuffle->operands[2]);
    add_to_phase(cutter, active, stmt_assign(result, exchange_slot(cutter, shuffle->type, source)));
    add_barrier(cutter);
}

static void cut_ballot(Cutter *cutter, Expr *result, const Expr *ballot, Expr *active)
{
    const ThreadCode *code = cutter->memory->code;
    Expr *vote = expr_cast(type_unsigned, and_active(active, is_nonzero(ballot->operands[1])));
    add_to_phase(cutter, NULL,
                 stmt_assign(exchange_slot(cutter, type_unsigned, thread_number(code)), vote));
    add_barrier(cutter);
    Expr *threads = expr_variable(code->block_size[0]);
    for (int axis = 1; axis < 3; axis++)
        threads = expr_multiply(threads, expr_variable(code->block_size[axis]));
    Expr *lanes = expr_minimum(expr_subtract(expr_cast(type_int, threads), first_of_warp(cutter)),
                               expr_integer(type_int, WARP_THREADS));
    Expr *lane = expr_variable(variable_new("lane", type_int));
    Expr *bit = expr_binary(
        OP_SHIFT_LEFT, exchange_slot(cutter, type_unsigned, expr_add(first_of_warp(cutter), lane)),
        expr_cast(type_unsigned, lane));
    bit = expr_binary(OP_BIT_AND, bit, ballot->operands[0]);
    Stmt *gathering = stmt_block(list_of(stmt_assign(result, expr_integer(type_unsigned, 0))));
    stmt_append(gathering, stmt_for(lane->variable, expr_integer(type_int, 0), lanes,
                                    stmt_assign(result, expr_binary(OP_BIT_OR, result, bit))));
    add_to_phase(cutter, active, gathering);
    add_barrier(cutter);
}

static void cut_primitive(Cutter *cutter, Stmt *stmt, Expr *active)
{
    const Expr *primitive = stmt_primitive(stmt);
    if (stmt->kind == STMT_EVALUATE) {
        add_barrier(cutter);
    } else if (!primitive) {
        Expr *stored = expr_variable(variable_new("stored", stmt->assign.target->type));
        add_to_phase(cutter, active, stmt_assign(stored, stmt->assign.value));
        add_barrier(cutter);
        add_to_phase(cutter, active, stmt_assign(stmt->assign.target, stored));
        add_barrier(cutter);
    } else if (expr_is_intrinsic(primitive, "count")) {
        Expr *count = count_threads(cutter, and_active(active, is_nonzero(primitive->operands[0])));
        add_to_phase(cutter, active, stmt_assign(stmt->assign.target, count));
    } else if (expr_is_intrinsic(primitive, "active_lanes")) {
        Expr *operands[] = {expr_integer(type_unsigned, UINT32_MAX), expr_integer(type_int, 1)};
        cut_ballot(cutter, stmt->assign.target,
                   expr_intrinsic("ballot", type_unsigned, 2, operands), active);
    } else {
        (expr_is_intrinsic(primitive, "shuffle") ? cut_shuffle : cut_ballot)(
            cutter, stmt->assign.target, primitive, active);
    }
}

static void cut(Cutter *cutter, Stmt *stmt, Expr *active);

static Stmt *cut_apart(Cutter *cutter, Stmt *stmt)
{
    Stmt *outer = cutter->block, *inner = cutter->block = stmt_block(NULL);
    cutter->phase = NULL;
    cut(cutter, stmt, NULL);
    cutter->block = outer;
    return inner;
}

static Expr *add_uniform(Cutter *cutter, Expr *condition)
{
    Expr *variable = add_variable(cutter, "is_taken", condition);
    list_add(cutter->result.uniform, variable->variable);
    return variable;
}

static void cut_branch(Cutter *cutter, const Stmt *stmt, Expr *active)
{
    Stmt *arms[] = {stmt->branch.then, stmt->branch.otherwise};
    if (!active && !is_varying(cutter, stmt->branch.condition)) {
        Expr *condition = add_uniform(cutter, stmt->branch.condition);
        Stmt *then = cut_apart(cutter, arms[0]);
        add_to_block(cutter, stmt_if(condition, then, arms[1] ? cut_apart(cutter, arms[1]) : NULL));
        return;
    }
    Expr *flags[2] = {
        add_variable(cutter, "is_active", and_active(active, stmt->branch.condition))};
    if (arms[1])
        flags[1] = add_variable(cutter, "is_active", and_active(active, expr_not(flags[0])));
    for (int side = 0; side < 2 && arms[side]; side++) {
        list_add(cutter->flags, flags[side]);
        cut(cutter, arms[side], flags[side]);
        g_ptr_array_remove(cutter->flags, flags[side]);
    }
}

// A loop that threads leave at different times goes on for as long as any is in it.
static void cut_loop(Cutter *cutter, const Stmt *loop, Expr *active)
{
    if (!active && !g_hash_table_contains(cutter->varying, loop)) {
        add_to_block(cutter, stmt_while(expr_bool(true), cut_apart(cutter, loop->repeat.body)));
        return;
    }
    Expr *running = add_variable(cutter, "is_running", active ? active : expr_bool(true));
    Stmt *outer = cutter->block, *pass = cutter->block = stmt_block(NULL);
    List *outer_flags = cutter->flags;
    cutter->phase = NULL;
    cutter->flags = list_of(running);
    cut(cutter, loop->repeat.body, running);
    Expr *is_over = add_uniform(cutter, expr_not(is_nonzero(count_threads(cutter, running))));
    add_to_block(cutter, stmt_if(is_over, stmt_new(STMT_BREAK), NULL));
    cutter->flags = outer_flags;
    cutter->block = outer;
    add_to_block(cutter, stmt_while(expr_bool(true), pass));
}

static bool needs_cut(const Cutter *cutter, Stmt *stmt)
{
    return waits(cutter, stmt) || list_count(stmt_own_breaks(stmt)) > 0;
}

static void cut_block(Cutter *cutter, const Stmt *block, Expr *active)
{
    Stmt *run = NULL;
    FOR_EACH (Stmt, child, block->children) {
        if (needs_cut(cutter, child)) {
            cut(cutter, child, active);
            run = NULL;
        } else if (run) {
            list_add(run->children, child);
        } else {
            run = active ? stmt_block(list_of(child)) : NULL;
            add_to_phase(cutter, active, run ? run : child);
        }
    }
}

static void cut(Cutter *cutter, Stmt *stmt, Expr *active)
{
    if (!needs_cut(cutter, stmt)) {
        add_to_phase(cutter, active, stmt);
    } else if (stmt->kind == STMT_BLOCK) {
        cut_block(cutter, stmt, active);
    } else if (stmt->kind == STMT_IF) {
        cut_branch(cutter, stmt, active);
    } else if (stmt->kind == STMT_WHILE) {
        cut_loop(cutter, stmt, active);
    } else if (stmt->kind != STMT_BREAK) {
        cut_primitive(cutter, stmt, active);
    } else if (active) {
        Stmt *clearing = stmt_block(NULL);
        FOR_EACH (Expr, flag, cutter->flags)
            stmt_append(clearing, stmt_assign(flag, expr_bool(false)));
        add_to_phase(cutter, active, clearing);
    } else {
        add_to_block(cutter, stmt_new(STMT_BREAK));
    }
}

Phased cut_into_phases(Memory *memory, Stmt *body)
{
    Cutter cutter = {.memory = memory,
                     .result = {NULL, list_new(), list_new()},
                     .varying = table_new(),
                     .flags = list_new()};
    for (int axis = 0; axis < 3; axis++)
        g_hash_table_add(cutter.varying, memory->code->thread[axis]);
    do {
        cutter.has_grown = false;
        find_varying(&cutter, body, false, NULL);
    } while (cutter.has_grown);
    cutter.result.body = cut_apart(&cutter, body);
    return cutter.result;
}
