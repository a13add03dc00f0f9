// Needs accumulators; gives the code that combines their parts across a warp, a block and a grid.
#include "gpu/fold.h"

#include "gpu/recipes.h"
#include "gpu/traffic.h"

// The lanes that a shuffle reaches.
enum {
    SHUFFLE_WIDTH = 32
};

Fold fold_new(List *accumulators, Stmt *combine)
{
    Fold fold = {accumulators, combine, NULL};
    if (!stmt_is_empty(combine))
        return fold;
    fold.combine = stmt_block(NULL);
    FOR_EACH (const Accumulator, accumulator, accumulators)
        stmt_append(fold.combine, stmt_update(expr_variable(accumulator->total), accumulator->op,
                                              expr_variable(accumulator->other)));
    return fold;
}

int fold_bytes(const Fold *fold)
{
    int bytes = 0;
    FOR_EACH (const Accumulator, accumulator, fold->accumulators)
        bytes += (int)accumulator->total->type->size;
    return bytes;
}

void fold_start(const Fold *fold, Stmt *block)
{
    FOR_EACH (const Accumulator, accumulator, fold->accumulators)
        stmt_append(block, stmt_declare(accumulator->total, accumulator->identity));
}

void fold_declare_slots(Fold *fold, Stmt *block, int threads)
{
    fold->slots = list_new();
    FOR_EACH (const Accumulator, accumulator, fold->accumulators) {
        const Variable *total = accumulator->total;
        list_add(fold->slots, declare_array(block, arena_printf("%s_slots", total->name),
                                            total->type, STORAGE_SHARED, 1, (int64_t[]){threads}));
    }
}

// Takes the other part's values first, and runs `between` before it folds them in.
static Stmt *fold_values(const Fold *fold, const List *values, Stmt *between)
{
    Stmt *block = stmt_block(NULL);
    stmt_splice(block, between);
    stmt_splice(block, fold->combine);
    return accumulators_fold(fold->accumulators, values, block);
}

Stmt *fold_in(const Fold *fold, const List *arrays, Expr *const *subscripts)
{
    List *values = list_new();
    FOR_EACH (Array, array, arrays)
        list_add(values, expr_load(array, subscripts));
    return fold_values(fold, values, NULL);
}

Stmt *fold_store(const Fold *fold, const List *arrays, Expr *const *subscripts)
{
    Stmt *block = stmt_block(NULL);
    for (int index = 0; index < list_count(arrays); index++) {
        const Accumulator *accumulator = list_at(fold->accumulators, index);
        stmt_append(block, stmt_assign(expr_load(list_at(arrays, index), subscripts),
                                       expr_variable(accumulator->total)));
    }
    return block;
}

static Stmt *fold_by_shuffles(const Fold *fold, int lanes)
{
    Stmt *block = stmt_block(NULL);
    Repeat round = unrolled(block, "turn", log2_of(lanes));
    Expr *distance = expr_binary(OP_SHIFT_RIGHT, small(lanes / 2), round.counter);
    List *values = list_new();
    FOR_EACH (const Accumulator, accumulator, fold->accumulators) {
        const Type *type = accumulator->total->type, *moved = type_promoted(type);
        Expr *operands[] = {expr_cast(moved, expr_variable(accumulator->total)), distance};
        list_add(values, expr_cast(type, expr_intrinsic("shuffle_xor", moved, 2, operands)));
    }
    stmt_splice(round.body, fold_values(fold, values, NULL));
    return block;
}

// The first of each `count` threads that stand `spacing` apart folds in the others.
static Stmt *fold_by_slots(const Fold *fold, Expr *thread, int count, int spacing)
{
    Stmt *block = stmt_block(NULL);
    Expr *takes_part = equals(modulo(thread, small(spacing)), small(0));
    Expr *is_first = equals(modulo(thread, small(count * spacing)), small(0));
    Stmt *stores = when(block, expr_and(takes_part, expr_not(is_first)));
    stmt_splice(stores, fold_store(fold, fold->slots, &thread));
    stmt_append(block, barrier());
    Repeat next = loop_between(when(block, is_first), "next", small(1), small(count), small(1));
    Expr *slot = expr_add(thread, expr_scale(next.counter, spacing));
    stmt_splice(next.body, fold_in(fold, fold->slots, &slot));
    return block;
}

void fold_group(Lowering *lowering, const Fold *fold, Stmt *block, Expr *thread, int group)
{
    int lanes = MIN(group, SHUFFLE_WIDTH);
    if (list_count(fold->accumulators) == 0 || group == 1)
        return;
    Expr *has_shuffles = expr_bool(false);
    if (may(lowering, "gpu-shuffle")) {
        has_shuffles = expr_less(expr_index(0), device_value("compute_capability"));
        decide(lowering, "gpu-shuffle", "on CUDA, a warp combines its parts by shuffles");
    }
    stmt_append(block, stmt_if(has_shuffles, fold_by_shuffles(fold, lanes),
                               fold_by_slots(fold, thread, lanes, 1)));
    if (group > lanes)
        stmt_splice(block, fold_by_slots(fold, thread, group / lanes, lanes));
}

Stmt *fold_columns(const Fold *fold, Stmt *block, Expr *thread, Expr *width, int threads,
                   Expr *is_wanted)
{
    stmt_splice(block, fold_store(fold, fold->slots, &thread));
    stmt_append(block, barrier());
    Stmt *leader = when(block, expr_and(is_wanted, expr_less(thread, width)));
    Repeat slot = loop_between(leader, "slot", expr_add(thread, width), small(threads), width);
    stmt_splice(slot.body, fold_in(fold, fold->slots, &slot.counter));
    return leader;
}

Expr *has_several(Expr *parts)
{
    return expr_binary(OP_GREATER, parts, expr_index(1));
}

List *fold_add_scratch(Lowering *lowering, const Fold *fold, Variant *variant, Expr *parts,
                       Expr *points)
{
    List *arrays = list_new();
    Expr *rows = expr_select(has_several(parts), parts, expr_index(0));
    FOR_EACH (const Accumulator, accumulator, fold->accumulators) {
        const Variable *total = accumulator->total;
        list_add(arrays,
                 variant_add_scratch(lowering, variant, arena_printf("%s_parts", total->name),
                                     total->type, rows, points));
    }
    Expr *stored = expr_multiply(rows, traffic_tile_count(lowering->kernel->axes, NULL, 1));
    variant_request(variant, expr_scale(stored, 2 * fold_bytes(fold)));
    return arrays;
}

static bool has_only_operators(const Fold *fold)
{
    FOR_EACH (const Accumulator, accumulator, fold->accumulators)
        if (accumulator->op == OP_NONE)
            return false;
    return true;
}

// Puts the initial values before sums that began at the identities.
static Stmt *fold_after_initials(const Fold *fold)
{
    Stmt *block = stmt_block(NULL), *restart = stmt_block(NULL);
    List *sums = list_new();
    bool are_neutral = true;
    FOR_EACH (const Accumulator, accumulator, fold->accumulators) {
        Expr *total = expr_variable(accumulator->total), *initial = accumulator->initial;
        bool is_neutral = expr_equal(initial, accumulator->identity);
        if (!is_neutral && accumulator->op != OP_NONE)
            stmt_append(block, stmt_assign(total, expr_binary(accumulator->op, initial, total)));
        are_neutral &= is_neutral;
        list_add(sums, total);
        stmt_append(restart, stmt_assign(total, initial));
    }
    return are_neutral || has_only_operators(fold) ? block : fold_values(fold, sums, restart);
}

Stmt *fold_finish_point(const Kernel *kernel, const Fold *fold)
{
    Stmt *block = stmt_block(NULL);
    stmt_splice(block, kernel->before);
    stmt_splice(block, fold_after_initials(fold));
    stmt_splice(block, kernel->after);
    return stmt_clone(block);
}

void fold_add_finishing_step(Lowering *lowering, const Fold *fold, Variant *variant,
                             const List *scratch, Expr *parts)
{
    Stmt *body = stmt_block(NULL);
    fold_start(fold, body);
    Expr *point =
        stmt_let(body, "point", ranges_position(ranges_of(lowering, lowering->kernel->axes)));
    Repeat part = loop_between(body, "part", expr_index(0), parts, expr_index(1));
    stmt_splice(part.body, fold_in(fold, scratch, (Expr *[]){part.counter, point}));
    stmt_splice(body, fold_finish_point(lowering->kernel, fold));
    map_add_step(lowering, variant, "finish", "Adds up the parts of each sum, in order.", body,
                 has_several(parts));
}
