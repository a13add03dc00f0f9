// Boxes around the elements that accesses touch.
//
// One box for a union of parametric sets can have very many cases. So accesses that happen under
// the same condition form a group with its own box, and the host joins those.
#include "model/footprint.h"

#include <isl/ilp.h>

#include "ir/polynomial.h"
#include "model/access.h"

// Beyond every subscript, and far from overflow.
static const int64_t FAR = INT64_C(1) << 60;

typedef struct {
    isl_set *touched;
    isl_pw_aff *lowest[MAX_RANK], *highest[MAX_RANK];
} Group;

static isl_set *give_touched(Scope scope, const Access *access)
{
    return set_forget_counters(scope.model, isl_set_copy(access->elements), access->counters);
}

static bool is_bounded(isl_set *elements, int rank)
{
    for (int dimension = 0; dimension < rank; dimension++)
        if (isl_set_dim_is_bounded(elements, isl_dim_set, (unsigned)dimension) != isl_bool_true)
            return false;
    return true;
}

// Takes `touched`.
static Group *find_group(List *groups, isl_set *touched)
{
    FOR_EACH (Group, group, groups)
        if (isl_set_is_equal(group->touched, touched) == isl_bool_true) {
            isl_set_free(touched);
            return group;
        }
    list_add(groups, arena_copy(&(Group){.touched = touched}, sizeof(Group)));
    return list_last(groups);
}

// Takes `elements`.
static void add_to_groups(List *groups, isl_set *elements, int rank)
{
    Group *group = find_group(groups, isl_set_coalesce(isl_set_params(isl_set_copy(elements))));
    for (int dimension = 0; dimension < rank; dimension++) {
        isl_pw_aff *lowest = isl_set_dim_min(isl_set_copy(elements), dimension);
        isl_pw_aff *highest = isl_set_dim_max(isl_set_copy(elements), dimension);
        if (group->lowest[dimension]) {
            lowest = isl_pw_aff_union_min(group->lowest[dimension], lowest);
            highest = isl_pw_aff_union_max(group->highest[dimension], highest);
        }
        group->lowest[dimension] = isl_pw_aff_coalesce(lowest);
        group->highest[dimension] = isl_pw_aff_coalesce(highest);
    }
    isl_set_free(elements);
}

// Takes the group's sets and functions.
static Box group_box(Scope scope, Group *group, int rank)
{
    Box box = {.is_touched = expr_from_set(scope.holds, isl_set_copy(group->touched))};
    isl_set *known = isl_set_from_basic_set(isl_set_simple_hull(group->touched));
    for (int dimension = 0; dimension < rank; dimension++) {
        box.lower[dimension] = expr_from_value(known, group->lowest[dimension]);
        Expr *highest = expr_from_value(known, group->highest[dimension]);
        box.upper[dimension] = expr_simplify(expr_offset(highest, 1));
    }
    isl_set_free(known);
    return box;
}

static Expr *join_bound(const List *boxes, int dimension, bool is_lower)
{
    const Box *first = list_at(boxes, 0);
    Expr *common = is_lower ? first->lower[dimension] : first->upper[dimension];
    Expr *joined = NULL;
    FOR_EACH (const Box, box, boxes) {
        Expr *bound = is_lower ? box->lower[dimension] : box->upper[dimension];
        if (!expr_equal(bound, common))
            common = NULL;
        bound = expr_select(box->is_touched, bound, expr_index(is_lower ? FAR : -FAR));
        joined = joined ? expr_binary(is_lower ? OP_MINIMUM : OP_MAXIMUM, joined, bound) : bound;
    }
    return common ? common : joined;
}

static Box *join_boxes(const List *boxes, int rank)
{
    Box *joined = ARENA_NEW(Box);
    joined->is_touched = expr_bool(false);
    FOR_EACH (const Box, box, boxes)
        joined->is_touched = expr_or(joined->is_touched, box->is_touched);
    for (int dimension = 0; dimension < rank; dimension++) {
        bool is_empty = list_count(boxes) == 0;
        joined->lower[dimension] = is_empty ? expr_index(0) : join_bound(boxes, dimension, true);
        joined->upper[dimension] = is_empty ? expr_index(0) : join_bound(boxes, dimension, false);
    }
    return joined;
}

static bool is_repeated(const List *seen, isl_set *elements)
{
    FOR_EACH (isl_set, earlier, seen)
        if (isl_set_plain_is_equal(earlier, elements) == isl_bool_true)
            return true;
    return false;
}

// The distinct sets of elements, which the model keeps; or NULL if one has no bounds.
static List *touched_sets(Scope scope, const List *accesses, int rank)
{
    List *sets = list_new();
    FOR_EACH (const Access, access, accesses) {
        isl_set *elements = give_touched(scope, access);
        if (!access->is_exact)
            elements = isl_set_remove_unknown_divs(elements);
        elements = model_keep(scope.model, isl_set_coalesce(elements));
        if (isl_set_is_empty(elements) == isl_bool_true || is_repeated(sets, elements))
            continue;
        if (!elements || !is_bounded(elements, rank))
            return NULL;
        list_add(sets, elements);
    }
    return sets;
}

Box *accesses_box(Scope scope, const List *accesses)
{
    const Access *first = list_at(accesses, 0);
    int rank = first->place->count;
    List *sets = touched_sets(scope, accesses, rank);
    if (!sets)
        return NULL;
    List *groups = list_new(), *boxes = list_new();
    FOR_EACH (isl_set, elements, sets)
        add_to_groups(groups, isl_set_copy(elements), rank);
    FOR_EACH (Group, group, groups) {
        Box box = group_box(scope, group, rank);
        list_add(boxes, arena_copy(&box, sizeof box));
    }
    return join_boxes(boxes, rank);
}

// Takes `elements`.
static bool is_box(isl_set *elements)
{
    elements = isl_set_remove_redundancies(isl_set_coalesce(elements));
    isl_set *without_holes = isl_set_remove_divs(isl_set_copy(elements));
    bool fills = isl_set_is_box(without_holes) == isl_bool_true &&
                 isl_set_is_subset(without_holes, elements) == isl_bool_true;
    isl_set_free(without_holes);
    isl_set_free(elements);
    return fills;
}

static bool fill_their_box(Scope scope, const List *writes)
{
    const Access *first = list_at(writes, 0);
    isl_set *sure = isl_set_empty(isl_set_get_space(first->elements));
    isl_set *possible = isl_set_copy(sure);
    FOR_EACH (const Access, write, writes)
        if (write->is_exact)
            sure = isl_set_coalesce(isl_set_union(sure, give_touched(scope, write)));
        else
            possible = isl_set_union(possible, give_touched(scope, write));
    bool is_sure = isl_set_is_subset(possible, sure) == isl_bool_true;
    isl_set_free(possible);
    return is_box(sure) && is_sure;
}

// `#pragma heddle extent` bounds a flat array whose subscripts nothing else does.
static Box *declared_box(const Array *array)
{
    if (!array->declared_extent || array->rank != 1 || !expr_is_integer(array->strides[0], 1))
        return NULL;
    Expr *extent = expr_cast(type_index, array->declared_extent);
    Box box = {expr_less(expr_index(0), extent), {expr_index(0)}, {extent}};
    return arena_copy(&box, sizeof box);
}

static Box *footprint_box(Scope scope, Footprint *footprint, const List *accesses)
{
    if (list_count(accesses) == 0)
        return NULL;
    Box *box = accesses_box(scope, accesses);
    if (!box)
        box = declared_box(footprint->array);
    if (box)
        return box;
    footprint->is_unbounded = true;
    box = join_boxes(NULL, footprint->array->rank);
    box->is_touched = expr_bool(true);
    return box;
}

// Whether the accesses that data decides stay within those that surely happen.
static bool is_certain(Scope scope, const List *accesses)
{
    List *doubtful = list_new();
    FOR_EACH (const Access, access, accesses)
        if (!access->is_exact)
            list_add(doubtful, access);
    FOR_EACH (const Access, access, doubtful) {
        isl_set *rest = give_touched(scope, access);
        bool is_covered = false;
        FOR_EACH (const Access, sure, accesses)
            if (sure->is_exact && !is_covered) {
                isl_set *elements = give_touched(scope, sure);
                is_covered = isl_set_is_subset(rest, elements) == isl_bool_true;
                isl_set_free(elements);
            }
        isl_set_free(rest);
        if (!is_covered)
            return false;
    }
    return true;
}

static Footprint *array_footprint(Scope scope, Array *array, const List *accesses)
{
    Footprint *footprint = ARENA_NEW(Footprint);
    List *reads = list_new(), *writes = list_new(), *all = list_new();
    FOR_EACH (const Access, access, accesses) {
        if (access->object != array)
            continue;
        list_add(all, access);
        if (access->reads)
            list_add(reads, access);
        if (access->writes)
            list_add(writes, access);
    }
    footprint->array = array;
    footprint->read = footprint_box(scope, footprint, reads);
    footprint->written = footprint_box(scope, footprint, writes);
    footprint->fills_written = expr_bool(list_count(writes) > 0 && fill_their_box(scope, writes));
    footprint->is_uncertain = !is_certain(scope, all);
    return footprint;
}

List *model_footprints(Scope scope, const List *accesses)
{
    List *arrays = list_new(), *footprints = list_new();
    FOR_EACH (const Access, access, accesses)
        if (access->place->kind == EXPR_LOAD)
            list_add_once(arrays, access->place->array);
    FOR_EACH (Array, array, arrays)
        list_add(footprints, array_footprint(scope, array, accesses));
    return footprints;
}

// Takes the value.
static bool read_small_integer(isl_val *value, int64_t *result)
{
    bool is_small = isl_val_is_int(value) == isl_bool_true &&
                    isl_val_cmp_si(value, INT32_MIN) > 0 && isl_val_cmp_si(value, INT32_MAX) < 0;
    *result = is_small ? isl_val_get_num_si(value) : 0;
    isl_val_free(value);
    return is_small;
}

bool accesses_distance(Model *model, const Access *access, int dimension, Variable *counter,
                     int64_t *lowest, int64_t *highest)
{
    isl_set *points =
        set_lift_counters(model, isl_set_copy(access->elements), counter ? list_of(counter) : NULL);
    isl_local_space *space = isl_local_space_from_space(isl_set_get_space(points));
    isl_aff *distance =
        isl_aff_var_on_domain(space, isl_dim_set, (unsigned)dimension + (counter != NULL));
    if (counter)
        distance = isl_aff_set_coefficient_si(distance, isl_dim_in, 0, -1);
    bool is_bounded = read_small_integer(isl_set_min_val(points, distance), lowest) &&
                      read_small_integer(isl_set_max_val(points, distance), highest);
    isl_aff_free(distance);
    isl_set_free(points);
    return is_bounded;
}
