// Needs a routine with scattered updates; has each block collect them in shared memory and add
// them to the array once. An update that falls outside the block's bins goes to the array at once,
// so the number of bins need not be known.
#include "gpu/recipes.h"

enum {
    BIN_BYTES = 12 * 1024
};

typedef struct {
    Array *array, *copy;
    Operator op;
    Expr *lower[MAX_RANK], *extent[MAX_RANK]; // The box that the bins stand for, in order
    Expr *count;                              // How many are in use
} Bins;

static Operator operator_of(const Kernel *kernel, const Array *array)
{
    FOR_EACH (const Stmt, stmt, stmt_find(kernel_point(kernel), STMT_UPDATE))
        if (stmt->update.target->kind == EXPR_LOAD && stmt->update.target->array == array)
            return stmt->update.op;
    return OP_NONE;
}

static const Box *known_box(const Kernel *kernel, const Array *array)
{
    const Footprint *footprint = kernel_footprint(kernel, array);
    return footprint && !footprint->is_unbounded ? footprint->written : NULL;
}

// Where the counters alone decide the element, few points share it.
static bool is_crowded(const Kernel *kernel, const Array *array)
{
    List *counters = list_new();
    FOR_EACH (const Axis, axis, kernel_all_axes(kernel))
        list_add(counters, axis->counter);
    FOR_EACH (Expr, load, stmt_find_exprs(kernel_point(kernel), EXPR_LOAD)) {
        if (load->array != array)
            continue;
        FOR_EACH (const Variable, counter, counters) {
            Expr *slope = load_slope(load, counter);
            if (!slope || expr_is_integer(slope, 0))
                return true;
        }
    }
    return false;
}

List *binned_arrays(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    List *arrays = list_new();
    if (may(lowering, "gpu-bins"))
        FOR_EACH (Array, array, kernel->scattered)
            if ((array->rank <= 1 || known_box(kernel, array)) && array->element != type_bool &&
                operator_of(kernel, array) != OP_NONE && is_crowded(kernel, array))
                list_add(arrays, array);
    return arrays;
}

bool bins_suit(Lowering *lowering)
{
    return list_count(binned_arrays(lowering)) > 0;
}

static Bins *bins_new(Lowering *lowering, Stmt *block, Array *array, int bytes)
{
    const Type *type = type_promoted(array->element);
    int64_t capacity = array->rank == 0 ? 1 : MAX(bytes / type->size, 1);
    const Box *box = known_box(lowering->kernel, array);
    Bins *bins = ARENA_NEW(Bins);
    *bins = (Bins){.array = array, .op = operator_of(lowering->kernel, array)};
    const char *name = arena_printf("%s_bins", array->name);
    bins->copy = declare_array(block, name, type, STORAGE_SHARED, 1, &capacity);
    Expr *count = expr_index(1);
    for (int dimension = 0; dimension < array->rank; dimension++) {
        bins->lower[dimension] = expr_index(0);
        bins->extent[dimension] = expr_index(capacity);
        if (box) {
            Expr *extent = expr_subtract(box->upper[dimension], box->lower[dimension]);
            bins->lower[dimension] =
                host_value(lowering, arena_printf("%s_first", array->name), box->lower[dimension]);
            bins->extent[dimension] = host_value(lowering, arena_printf("%s_extent", array->name),
                                                 expr_maximum(extent, expr_index(1)));
        }
        count = expr_minimum(expr_multiply(count, bins->extent[dimension]), expr_index(capacity));
    }
    bins->count = host_value(lowering, arena_printf("%s_bin_count", array->name), narrow(count));
    decide(lowering, "gpu-bins", "each block collects up to %d bins of %s in shared memory",
           (int)capacity, array->name);
    return bins;
}

static Expr *empty_bin(const Bins *bins)
{
    return expr_cast(bins->copy->element, operator_identity(bins->op, bins->array->element));
}

static Stmt *update_bin(Stmt *stmt, void *context)
{
    const Bins *bins = context;
    if (stmt->kind != STMT_UPDATE || stmt->update.target->kind != EXPR_LOAD ||
        stmt->update.target->array != bins->array)
        return stmt;
    Stmt *block = stmt_block(NULL);
    Expr *subscripts[MAX_RANK], *position = expr_index(0);
    for (int dimension = 0; dimension < bins->array->rank; dimension++) {
        subscripts[dimension] = stmt_let(block, "bin", stmt->update.target->operands[dimension]);
        position = expr_add(expr_multiply(position, bins->extent[dimension]),
                            expr_subtract(subscripts[dimension], bins->lower[dimension]));
    }
    Expr *amount = stmt_let(block, "amount", stmt->update.value);
    Stmt *local = stmt_update(element(bins->copy, narrow(position)), bins->op,
                              expr_cast(bins->copy->element, amount));
    local->update.is_atomic = true;
    Stmt *direct = stmt_update(expr_load(bins->array, subscripts), bins->op, amount);
    stmt_append(block, stmt_if(within(position, expr_index(0), widen(bins->count)), local, direct));
    return block;
}

static void flush(Stmt *block, const Bins *bins, Expr *bin)
{
    Expr *subscripts[MAX_RANK], *rest = widen(bin), *value = element(bins->copy, bin);
    for (int dimension = bins->array->rank - 1; dimension >= 0; dimension--) {
        Expr *offset = dimension > 0 ? modulo(rest, bins->extent[dimension]) : rest;
        subscripts[dimension] = expr_add(bins->lower[dimension], offset);
        rest = divide(rest, bins->extent[dimension]);
    }
    stmt_append(when(block, expr_binary(OP_NOT_EQUAL, value, empty_bin(bins))),
                stmt_update(expr_load(bins->array, subscripts), bins->op,
                            expr_cast(bins->array->element, value)));
}

Expr *bins_keep_per_block(Lowering *lowering, Routine *routine)
{
    List *arrays = binned_arrays(lowering), *all = list_new();
    Expr *bytes = expr_index(0);
    if (list_count(arrays) == 0)
        return bytes;
    Stmt *block = stmt_block(NULL), *work = routine->body;
    Expr *thread = expr_intrinsic("thread", type_int, 0, NULL), *threads = small(routine->block[0]);
    FOR_EACH (Array, array, arrays) {
        Bins *bins = bins_new(lowering, block, array, BIN_BYTES / list_count(arrays));
        Repeat bin = loop_between(block, "bin", thread, bins->count, threads);
        stmt_append(bin.body, stmt_assign(element(bins->copy, bin.counter), empty_bin(bins)));
        work = stmt_rewrite(work, update_bin, bins);
        list_add(all, bins);
    }
    stmt_append(block, barrier());
    stmt_splice(block, work);
    stmt_append(block, barrier());
    FOR_EACH (const Bins, bins, all) {
        Repeat bin = loop_between(block, "bin", thread, bins->count, threads);
        flush(bin.body, bins, bin.counter);
        bytes = expr_add(bytes, expr_scale(widen(bins->count), bins->array->element->size));
    }
    routine->body = block;
    return bytes;
}
