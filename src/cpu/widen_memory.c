// Loads and stores of vectors. No lane writes memory that its own iteration would not, nor reads
// beyond what the source does.
#include "cpu/widener.h"

#include "cpu/range.h"

enum {
    SMALL_GAP = 4
};

// A load that was made in all the lanes of a mask.
typedef struct {
    Expr *load;
    Mask *mask;
} KnownLoad;

bool machine_can_mask(const Machine *machine, const Type *element, int lanes)
{
    return element->size * lanes >= 16 &&
           (machine->level >= 4 || (machine->level == 3 && element->size >= 4));
}

int64_t widener_lane_distance(const Widener *widener, Expr *load)
{
    Variable *counter = widener->lanes->counter;
    bool is_wide = g_hash_table_contains(widener->varying, load->array);
    for (int dimension = 0; dimension < load->count; dimension++) {
        Expr *subscript = load->operands[dimension];
        if (!is_wide)
            subscript = expr_replace(subscript, counter, expr_index(0));
        if (widener_varies(widener, subscript))
            return 0;
    }
    int64_t slope = 1;
    return is_wide || load_constant_slope(load, counter, &slope) ? slope : 0;
}

bool widener_is_contiguous(const Widener *widener, Expr *load)
{
    return load->type != type_bool && ABS(widener_lane_distance(widener, load)) == 1;
}

static void note_gaps(Widener *widener, Expr *load)
{
    int64_t distance = widener_lane_distance(widener, load);
    widener->result.has_small_gaps |= distance > 1 && distance <= SMALL_GAP;
}

static Expr *reversed(Expr *vector)
{
    return expr_intrinsic("reverse", vector->type, 1, &vector);
}

// The elements of all lanes, from the lowest address on.
static Expr *vector_place(Widener *widener, Expr *load, bool is_reversed)
{
    int lanes = widener->lanes->lanes;
    Expr *lowest = widener_in_lane(widener, load, expr_index(is_reversed ? lanes - 1 : 0));
    widener_type(widener, load->type);
    return expr_load_vector(lowest->array, lowest->operands, lanes);
}

// Repeating a load under the wider mask of its first making lets the compiler reuse the value.
static Mask *mask_of_load(Widener *widener, Expr *load)
{
    FOR_EACH (KnownLoad, known, widener->known_loads)
        if (expr_equal(known->load, load))
            return known->mask;
    bool is_steady = !expr_mentions_any(load, widener->assigned);
    if (is_steady && list_count(expr_find(load, EXPR_LOAD)) == 1)
        list_add(widener->known_loads,
                 arena_copy(&(KnownLoad){load, widener->mask}, sizeof(KnownLoad)));
    return widener->mask;
}

static Expr *load_contiguous(Widener *widener, Expr *load)
{
    const Mask *mask = widener->mask;
    bool is_reversed = widener_lane_distance(widener, load) < 0;
    Expr *vector = vector_place(widener, load, is_reversed);
    if (mask->value && !g_hash_table_contains(widener->varying, load->array)) {
        if (!machine_can_mask(widener->lowering->machine, load->type, widener->lanes->lanes))
            return widen_by_lanes(widener, load);
        Expr *active = mask_for(vector->type, mask->value);
        Expr *operands[] = {vector, is_reversed ? reversed(active) : active};
        vector = expr_intrinsic("load_where", vector->type, 2, operands);
    }
    if (mask->may_be_empty && widener_needs_a_lane(widener, stmt_evaluate(load)))
        vector = expr_select(mask_any(mask->value), vector, expr_number(vector->type, 0));
    return is_reversed ? reversed(vector) : vector;
}

static Expr *load_scattered(Widener *widener, Expr *load)
{
    int stride = widener_field_stride(widener, load);
    Expr *vector = NULL;
    if (!widener->mask->may_be_empty || !widener_needs_a_lane(widener, stmt_evaluate(load)))
        vector = stride > 0 ? widen_field_load(widener, load, stride) : widen_gather(widener, load);
    if (vector)
        return vector;
    note_gaps(widener, load);
    return widen_by_lanes(widener, load);
}

Expr *widen_load_promoted(Widener *widener, Expr *load)
{
    Mask *mask = widener->mask;
    widener->mask = mask_of_load(widener, load);
    Expr *vector = widener_is_contiguous(widener, load) ? load_contiguous(widener, load)
                                                        : load_scattered(widener, load);
    widener->mask = mask;
    return vector;
}

Expr *widen_load(Widener *widener, Expr *load)
{
    return expr_cast(widener_type(widener, load->type), widen_load_promoted(widener, load));
}

void widen_store_by_lanes(Widener *widener, Expr *target, Expr *vector)
{
    if (vector->kind != EXPR_VARIABLE)
        vector = stmt_let(widener->block, "values", vector);
    for (int index = 0; index < widener->lanes->lanes; index++) {
        Expr *lane = expr_index(index), *is_active = expr_bool(true);
        if (widener->mask->value)
            is_active = expr_cast(type_bool, vector_lane(widener->mask->value, lane));
        Stmt *store = stmt_assign(widener_in_lane(widener, target, lane),
                                  expr_cast(target->type, vector_lane(vector, lane)));
        stmt_append(widener->block, stmt_if(is_active, store, NULL));
    }
}

void widen_store(Widener *widener, Expr *target, Expr *vector)
{
    if (widen_field_store(widener, target, vector))
        return;
    Expr *active = widener->mask->value;
    bool is_wide = g_hash_table_contains(widener->varying, target->array);
    bool can_mask = is_wide || machine_can_mask(widener->lowering->machine, target->type,
                                                widener->lanes->lanes);
    if (!widener_is_contiguous(widener, target) || (active && !can_mask)) {
        widener->result.goes_by_lanes = true;
        note_gaps(widener, target);
        widen_store_by_lanes(widener, target, vector);
        return;
    }
    bool is_reversed = widener_lane_distance(widener, target) < 0;
    Expr *place = vector_place(widener, target, is_reversed);
    if (is_reversed)
        vector = reversed(vector);
    if (is_wide && g_hash_table_lookup(widener->homes, target->array) != widener->mask) {
        vector = vector_blend(active, vector, place);
    } else if (!is_wide && active) {
        active = mask_for(vector->type, active);
        Expr *operands[] = {vector, is_reversed ? reversed(active) : active};
        vector = expr_intrinsic("store_where", vector->type, 2, operands);
    }
    stmt_append(widener->block, stmt_assign(place, vector));
}
