// Needs accesses whose lanes lie a few elements apart, as the channels of pixels or the fields of
// records do; gives whole vectors of memory, and shuffles between those and the lanes.
//
//     a[3 * i] + a[3 * i + 1]    =>    pick(v0, v1, v2; 0, 3, 6, ...) + pick(v0, v1, v2; 1, 4, ...)
//
// A load also reads the gaps between elements that the source reads. A store never writes a gap.
#include "cpu/widener.h"

#include "cpu/access.h"

#include <string.h>

enum {
    SHORT_STRIDE = 4,
    LONGEST_STRIDE = 8,
    FARTHEST_NEIGHBOUR = 32,
    MOST_LANES = 64,
    ANY_LANE = -1
};

int widener_field_stride(const Widener *widener, Expr *place)
{
    const Lowering *lowering = widener->lowering;
    int lanes = widener->lanes->lanes;
    int64_t stride = widener_lane_distance(widener, place);
    if (stride < 2 || stride > CLAMP(lanes / 2, SHORT_STRIDE, LONGEST_STRIDE) ||
        place->type == type_bool || lanes < 4 || lowering->machine->level < 3 ||
        !lowering_allows(lowering, TACTIC_SHUFFLE))
        return 0;
    bool is_possible =
        !widener->mask->value || machine_can_mask(lowering->machine, place->type, lanes);
    return is_possible && place->array->table_depth == 0 ? (int)stride : 0;
}

// Small integers are shuffled at the width of the lanes, where one instruction can do it.
static const Type *shuffled_type(const Widener *widener, const Type *element)
{
    int64_t size = MIN(widener->mask_type->element->size, type_int->size);
    return element->size < size ? type_integer(size, true) : element;
}

static Expr *pick_from_two(Expr *first, Expr *second, const int *places)
{
    int lanes = (int)first->type->count;
    Expr *operands[2 + MOST_LANES] = {first, second};
    for (int lane = 0; lane < lanes; lane++)
        operands[2 + lane] = expr_index(places[lane]);
    return expr_intrinsic("pick", first->type, 2 + lanes, operands);
}

// Each lane's place counts through all the sources, one after another.
static Expr *pick(Expr *const *sources, int count, const int *places)
{
    g_assert(count > 1 && sources[0]);
    int lanes = (int)sources[0]->type->count, picks[MOST_LANES] = {0};
    Expr *result = sources[0];
    for (int source = 1; source < count; source++) {
        for (int lane = 0; lane < lanes; lane++) {
            int place = places[lane];
            if (place != ANY_LANE && place / lanes == source)
                picks[lane] = lanes + place % lanes;
            else
                picks[lane] = source == 1 && place != ANY_LANE && place < lanes ? place : lane;
        }
        result = pick_from_two(result, sources[source], picks);
    }
    return result;
}

// The lanes' values where they lie in the vector of memory that starts at `start`, and `gap`
// between. Where any value will do there, a neighbour's is taken: gcc 12 miscompiles a shuffle of
// eight doubles that leaves all in place but lane 2 or 3.
static Expr *spread(Expr *values, Expr *gap, int stride, int start)
{
    int lanes = (int)values->type->count, places[MOST_LANES] = {0};
    for (int lane = 0; lane < lanes; lane++)
        places[lane] =
            (start + lane) % stride == 0 || gap == values ? (start + lane) / stride : lanes + lane;
    return pick_from_two(values, gap, places);
}

static Expr *spread_mask(const Widener *widener, const Type *vector, int stride, int start)
{
    const Type *type = widener->mask_type;
    Expr *active = widener->mask->value ? widener->mask->value : expr_number(type, -1);
    return mask_for(vector, spread(active, expr_number(type, 0), stride, start));
}

// How many elements `other` lies past `place`, if that is a constant.
static bool offset_between(const Expr *place, const Expr *other, int64_t *offset)
{
    const Array *array = place->array;
    bool is_dense = array->rank > 0 && (array->storage == STORAGE_PRIVATE ||
                                        expr_is_integer(array->strides[array->rank - 1], 1));
    return is_dense && loads_share_row(place, other, FARTHEST_NEIGHBOUR, offset);
}

// The offsets of the farthest neighbours that are read too. Loads that agree on these agree on
// their vectors of memory, which the host compiler then shares.
static void find_neighbours(const Widener *widener, Expr *load, int *least, int *most)
{
    *least = *most = 0;
    if (widener->mask->value || expr_mentions_any(load, widener->assigned))
        return;
    FOR_EACH (const Expr, other, widener->sure_loads) {
        int64_t offset;
        if (offset_between(load, other, &offset)) {
            *least = MIN(*least, (int)offset);
            *most = MAX(*most, (int)offset);
        }
    }
}

Expr *widen_field_load(Widener *widener, Expr *load, int stride)
{
    lowering_note(widener->lowering, TACTIC_SHUFFLE);
    int lanes = widener->lanes->lanes, least, most, places[MOST_LANES] = {0};
    find_neighbours(widener, load, &least, &most);
    const Type *type = widener_type(widener, load->type);
    const Type *shuffled = widener_type(widener, shuffled_type(widener, load->type));
    Expr *element = widener_in_lane(widener, load, expr_index(0)), *sources[LONGEST_STRIDE] = {0};
    int origin = least % stride, last_start = most + (lanes - 1) * stride + 1 - lanes;
    for (int source = 0; source < stride; source++) {
        int start = MIN(origin + source * lanes, last_start);
        Expr *operands[] = {element, expr_index(start), NULL};
        if (widener->mask->value)
            operands[2] = spread_mask(widener, type, stride, start);
        sources[source] =
            expr_cast(shuffled, expr_intrinsic("load_beside", type, operands[2] ? 3 : 2, operands));
        for (int lane = 0; lane < lanes; lane++)
            if (lane * stride >= origin + source * lanes)
                places[lane] = source * lanes + lane * stride - start;
    }
    return pick(sources, stride, places);
}

// The value in the type in which it is shuffled. Bits that the store will drop may be anything.
static Expr *to_shuffled(const Widener *widener, Expr *value)
{
    const Type *type = shuffled_type(widener, value->type);
    bool narrows = type != value->type && value->kind == EXPR_CAST &&
                   value->operands[0]->type->size >= type->size;
    return expr_cast(type, narrows ? value->operands[0] : value);
}

// `active` may be NULL.
static void store_beside(Widener *widener, Expr *target, int start, Expr *vector, Expr *active)
{
    const Type *type = widener_type(widener, target->type);
    Expr *operands[] = {expr_cast(type, vector), expr_index(start), active};
    stmt_append(widener->block,
                stmt_assign(widener_in_lane(widener, target, expr_index(0)),
                            expr_intrinsic("store_beside", type, active ? 3 : 2, operands)));
}

bool widen_field_store(Widener *widener, Expr *target, Expr *vector)
{
    int stride = widener_field_stride(widener, target), lanes = widener->lanes->lanes;
    if (stride == 0 || !machine_can_mask(widener->lowering->machine, target->type, lanes))
        return false;
    // Without AVX-512, masked stores are far slower than this on AMD's processors.
    if (widener->lowering->machine->level < 4 && !widener->mask->value) {
        widen_store_by_lanes(widener, target, vector);
        return true;
    }
    lowering_note(widener->lowering, TACTIC_SHUFFLE);
    const Type *shuffled = widener_type(widener, shuffled_type(widener, target->type));
    Expr *values = stmt_let(widener->block, "values", expr_cast(shuffled, vector));
    // The last ends with the last lane, since a load would wait even for the masked part of a
    // store.
    for (int part = 0; part < stride; part++) {
        int start = MIN(part * lanes, (lanes - 1) * stride + 1 - lanes);
        store_beside(widener, target, start, spread(values, values, stride, start),
                     spread_mask(widener, vector->type, stride, start));
    }
    return true;
}

void widen_record_store(Widener *widener, Expr *target, const Expr *record)
{
    lowering_note(widener->lowering, TACTIC_SHUFFLE);
    int stride = record->count, lanes = widener->lanes->lanes, places[MOST_LANES] = {0};
    Expr *fields[LONGEST_STRIDE] = {0};
    for (int field = 0; field < stride; field++)
        fields[field] = widen_expr(widener, record->operands[field]);
    for (int start = 0; start < stride * lanes; start += lanes) {
        for (int lane = 0; lane < lanes; lane++)
            places[lane] = (start + lane) % stride * lanes + (start + lane) / stride;
        store_beside(widener, target, start, pick(fields, stride, places), NULL);
    }
}

bool expr_is_record(const Expr *expr)
{
    return expr->kind == EXPR_INTRINSIC && strcmp(expr->name, "record") == 0;
}

// Whether a statement may touch one of the fields below `field`, whose stores are being held back.
static bool needs_earlier_fields(Stmt *stmt, Expr *first, int field)
{
    // What is only evaluated is a prefetch.
    FOR_EACH (const Expr, load,
              stmt->kind == STMT_EVALUATE ? NULL : stmt_find_exprs(stmt, EXPR_LOAD)) {
        int64_t offset;
        if (arrays_may_meet(list_of(first->array), list_of(load->array)) &&
            (!offset_between(first, load, &offset) || (offset >= 0 && offset < field)))
            return true;
    }
    return list_count(stmt_find(stmt, STMT_BREAK)) > 0;
}

// Finds the children that store to each field of a record in turn, from the one at `places[0]`.
static bool find_field_stores(const List *children, int *places, int stride)
{
    Expr *first = ((const Stmt *)list_at(children, places[0]))->assign.target;
    int field = 1;
    for (int index = places[0] + 1; index < list_count(children) && field < stride; index++) {
        Stmt *child = list_at(children, index);
        if (needs_earlier_fields(child, first, field))
            return false;
        const Expr *target = child->kind == STMT_ASSIGN ? child->assign.target : NULL;
        int64_t offset;
        if (target && offset_between(first, target, &offset) && offset == field)
            places[field++] = index;
    }
    return field == stride;
}

static void join_stores(Widener *widener, List *children, const int *places, int stride)
{
    Expr *first = ((const Stmt *)list_at(children, places[0]))->assign.target;
    Expr *fields[LONGEST_STRIDE];
    for (int field = 0; field < stride; field++) {
        const Stmt *store = list_at(children, places[field]);
        Expr *value = to_shuffled(widener, store->assign.value);
        Variable *kept = variable_new(arena_printf("%s_field", first->array->name), value->type);
        g_hash_table_insert(
            widener->varying, kept,
            expr_variable(variable_new(kept->name, widener_type(widener, kept->type))));
        children->pdata[places[field]] = stmt_declare(kept, value);
        fields[field] = expr_variable(kept);
    }
    g_ptr_array_insert(children, places[stride - 1] + 1,
                       stmt_assign(first, expr_intrinsic("record", first->type, stride, fields)));
}

static Stmt *spell_out_field_update(const Widener *widener, Stmt *stmt)
{
    Expr *target = stmt->kind == STMT_UPDATE ? stmt->update.target : NULL;
    bool is_field = target && target->kind == EXPR_LOAD && widener_field_stride(widener, target) &&
                    !list_has(widener->lowering->colliding, target->array);
    return is_field ? update_spelled_out(stmt) : stmt;
}

List *widener_join_field_stores(Widener *widener, const List *statements)
{
    List *children = list_new();
    FOR_EACH (Stmt, child, statements)
        list_add(children, spell_out_field_update(widener, child));
    for (int index = 0; index < list_count(children) && !widener->mask->value; index++) {
        const Stmt *child = list_at(children, index);
        Expr *target = child->kind == STMT_ASSIGN ? child->assign.target : NULL;
        if (!target || target->kind != EXPR_LOAD || child->assign.value->kind == EXPR_INTRINSIC ||
            expr_mentions_any(target, widener->assigned))
            continue;
        int stride = widener_field_stride(widener, target), places[LONGEST_STRIDE] = {index};
        if (stride > 0 && find_field_stores(children, places, stride))
            join_stores(widener, children, places, stride);
    }
    return children;
}
