// Needs all the pieces of a region; finds what each temporary holds apart from what its one
// producer writes: nothing, or a constant background, as calloc or a loop of zeros leaves.
#include "plan/planner.h"

// The constant that a piece stores to the array, if it does nothing but store constants; or NULL.
static Expr *filled_constant(const Piece *piece, const Array *array)
{
    Expr *constant = NULL;
    FOR_EACH (const Stmt, store, piece_is_map(piece) ? stmt_children(piece->kernel->body) : NULL) {
        if (store->kind != STMT_ASSIGN || store->assign.target->kind != EXPR_LOAD)
            return NULL;
        Expr *value = store->assign.value;
        if (value->kind != EXPR_INTEGER && value->kind != EXPR_REAL)
            return NULL;
        if (store->assign.target->array != array)
            continue;
        if (constant && !expr_equal(constant, value))
            return NULL;
        constant = value;
    }
    return constant;
}

static void set_background(Piece *producer, const Array *array, Expr *constant)
{
    if (!producer->backgrounds)
        producer->backgrounds = table_new();
    g_hash_table_insert(producer->backgrounds, (void *)array, constant);
}

static void describe(const Array *array, const List *writers)
{
    Piece *first = list_at(writers, 0);
    if (list_count(writers) == 1 && array->starts_undefined) {
        first->sole_arrays = list_copy(first->sole_arrays);
        list_add(first->sole_arrays, array);
    } else if (list_count(writers) == 1 && array->starts_zero) {
        set_background(first, array, expr_number(array->element, 0));
    } else if (list_count(writers) == 2 && array->starts_undefined &&
               filled_constant(first, array)) {
        first->is_background = true;
        set_background(list_last(writers), array, filled_constant(first, array));
    }
}

// A background is stored as early as it can be, so that it does not part a run of stages.
static void advance_backgrounds(List *pieces)
{
    for (int index = 1; index < list_count(pieces); index++) {
        Piece *piece = list_at(pieces, index);
        for (int at = index;
             piece->is_background && at > 0 && pieces_can_swap(list_at(pieces, at - 1), piece);
             at--) {
            pieces->pdata[at] = list_at(pieces, at - 1);
            pieces->pdata[at - 1] = piece;
        }
    }
}

void find_contents(List *pieces)
{
    List *arrays = list_new();
    GHashTable *writers = table_new();
    FOR_EACH (const Piece, piece, pieces)
        FOR_EACH (Array, array, stmt_uses(piece->source).arrays_written) {
            if (!g_hash_table_contains(writers, array))
                g_hash_table_insert(writers, array, list_new());
            list_add(g_hash_table_lookup(writers, array), piece);
            list_add_once(arrays, array);
        }
    FOR_EACH (const Array, array, arrays)
        describe(array, g_hash_table_lookup(writers, array));
    advance_backgrounds(pieces);
}
