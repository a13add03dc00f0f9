// Replaces the loads of a temporary by the expression that computed it, where that is cheaper than
// storing it. This needs no halo, so it also reaches consumers that resample, sum or contract.
#include "plan/planner.h"

#include "ir/polynomial.h"
#include "model/dependence.h"

// The operations that storing and loading an element are worth.
static const double MOST_EXTRA_OPERATIONS = 4;

// array[counters + constants] = value, and nothing else.
typedef struct {
    Expr *target, *value;
    List *counters; // By subscript
} Definition;

static bool find_definition(const Piece *piece, Definition *definition)
{
    const Kernel *kernel = piece->kernel;
    if (!piece_is_map(piece))
        return false;
    const Stmt *store = stmt_only_child(inline_block_scalars(kernel->body));
    if (!store || store->kind != STMT_ASSIGN || !store->assign.target->array->is_dead_after)
        return false;
    *definition = (Definition){store->assign.target, store->assign.value, list_new()};
    for (int dimension = 0; dimension < definition->target->count; dimension++)
        FOR_EACH (Variable, counter, band_counters(piece->band)) {
            int64_t shift;
            if (expr_constant_difference(definition->target->operands[dimension],
                                         expr_variable(counter), &shift))
                list_add_once(definition->counters, counter);
        }
    return list_count(definition->counters) == list_count(piece->band) &&
           list_count(piece->band) == definition->target->count &&
           !list_has(expr_uses(definition->value).arrays_read, definition->target->array);
}

static Expr *recompute_load(Expr *expr, void *context)
{
    const Definition *definition = context;
    if (expr->kind != EXPR_LOAD || expr->array != definition->target->array)
        return expr;
    GHashTable *values = table_new();
    for (int dimension = 0; dimension < expr->count; dimension++) {
        Variable *counter = list_at(definition->counters, dimension);
        Expr *shift =
            expr_subtract(definition->target->operands[dimension], expr_variable(counter));
        g_hash_table_insert(values, counter,
                            expr_subtract(expr->operands[dimension], expr_simplify(shift)));
    }
    return expr_simplify(expr_substitute(definition->value, values));
}

// How often each point of the consumer loads the array; a load in a long loop counts for many.
static double loads_per_point(const Piece *consumer, const List *reads)
{
    // A contraction works an operand out once for a whole tile of outputs.
    if (consumer->kernel->shape == SHAPE_CONTRACT)
        return 2 * list_count(reads);
    double loads = 0;
    List *seen = list_new();
    FOR_EACH (const Access, read, reads) {
        double repeats = exprs_have(seen, read->place) ? 0 : 1;
        list_add(seen, read->place);
        FOR_EACH (const Stmt, loop, read->ancestors) {
            bool is_own = loop->kind != STMT_FOR ||
                          (expr_mentions(read->place, loop->loop.counter) &&
                           (list_has(band_counters(consumer->band), loop->loop.counter) ||
                            consumer->kernel->shape == SHAPE_REDUCE));
            int64_t trips = is_own ? 1 : band_constant_size(list_of(loop));
            repeats *= trips < 0 ? 100 : (double)trips;
        }
        loads += repeats;
    }
    return loads;
}

// The later pieces that read the array, or NULL unless all of them can recompute it.
static List *find_consumers(Scope scope, const List *pieces, int at, const Definition *definition)
{
    const Array *array = definition->target->array;
    List *inputs = expr_uses(definition->value).arrays_read, *consumers = list_new();
    list_add(inputs, array);
    List *accesses =
        accesses_to(model_accesses(scope, ((Piece *)list_at(pieces, at))->source), array);
    bool is_stale = false;
    double loads = 0;
    for (int index = 0; index < list_count(pieces); index++) {
        Piece *piece = list_at(pieces, index);
        is_stale |= index > at && arrays_may_meet(stmt_uses(piece->source).arrays_written, inputs);
        if (index == at || !list_has(stmt_uses(piece->source).arrays_read, array))
            continue;
        if (index < at || is_stale || !piece->kernel || piece->source->kind != STMT_FOR)
            return NULL;
        const List *reads = accesses_to(model_accesses(scope, piece->source), array);
        loads += loads_per_point(piece, reads);
        list_add_all(accesses, reads);
        list_add(consumers, piece);
    }
    // Even a plain copy costs its loads again.
    double work = estimate_point_operations(stmt_assign(definition->target, definition->value)) +
                  list_count(expr_find(definition->value, EXPR_LOAD)) - 1;
    bool pays = list_count(consumers) > 0 && (loads - 1) * work <= MOST_EXTRA_OPERATIONS;
    return pays && accesses_write_first(scope.model, accesses) ? consumers : NULL;
}

// The pieces without the one at this place, or NULL if it must stay.
static List *recompute_piece(const Planner *planner, Scope scope, const List *pieces, int at)
{
    const Piece *producer = list_at(pieces, at);
    Definition definition;
    List *consumers = find_definition(producer, &definition)
                          ? find_consumers(scope, pieces, at, &definition)
                          : NULL;
    if (!consumers)
        return NULL;
    List *result = list_copy(pieces);
    FOR_EACH (const Piece, consumer, consumers) {
        Piece *fused = piece_from_nest(
            planner, scope, stmt_rewrite_exprs(consumer->source, recompute_load, &definition));
        if (!fused)
            return NULL;
        fused->kernel->notes = list_copy(producer->kernel->notes);
        list_add_all(fused->kernel->notes, consumer->kernel->notes);
        kernel_note(fused->kernel, "recompute", stmt_location(producer->source),
                    arena_printf("'%s' is computed again where it is needed, and never stored",
                                 definition.target->array->name));
        result->pdata[list_find(result, consumer)] = fused;
    }
    g_ptr_array_remove_index(result, (guint)at);
    return result;
}

List *recompute_temporaries(const Planner *planner, Scope scope, List *pieces)
{
    if (planner->is_modest || !planner_allows(planner, "fuse") ||
        !planner_allows(planner, "recompute"))
        return pieces;
    for (int at = 0; at < list_count(pieces); at++) {
        List *fewer = recompute_piece(planner, scope, pieces, at);
        if (fewer) {
            pieces = fewer;
            at--;
        }
    }
    return pieces;
}
