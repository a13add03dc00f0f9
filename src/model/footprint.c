// Boxes around the elements that accesses touch.
//
// One box for a union of parametric sets can have very many cases. So accesses that happen under
// the same condition form a group with its own box, and the host joins those.
#include "model/footprint.h"

#include <isl/constraint.h>

#include "ir/polynomial.h"
#include "model/access.h"

// Beyond every subscript, and far from overflow.
static const int64_t FAR = INT64_C(1) << 60;

enum {
    MOST_PLAIN_CONSTRAINTS = 12,
    MOST_TRIMMED_PIECES = 2,
};

typedef struct {
    isl_set *touched;
    isl_pw_aff *lowest[MAX_RANK], *highest[MAX_RANK];
} Group;

// The elements that an access touches over all its iterations.
typedef struct {
    isl_set *elements; // Kept by the model
    bool is_exact;
    bool is_rough; // Its exact bounds would take too long to find
    bool reads, writes;
} Touch;

static isl_stat check_coefficients(isl_constraint *constraint, void *context)
{
    (void)context;
    bool is_plain = true;
    for (int dimension = 0; dimension < isl_constraint_dim(constraint, isl_dim_set); dimension++) {
        isl_val *size =
            isl_val_abs(isl_constraint_get_coefficient_val(constraint, isl_dim_set, dimension));
        is_plain &= isl_val_cmp_si(size, 1) <= 0;
        isl_val_free(size);
    }
    isl_constraint_free(constraint);
    return is_plain ? isl_stat_ok : isl_stat_error;
}

static isl_stat check_piece(isl_basic_set *piece, void *is_alone)
{
    int divisions = isl_basic_set_dim(piece, isl_dim_div);
    bool is_small = *(bool *)is_alone && divisions <= 1 &&
                    isl_basic_set_n_constraint(piece) <= MOST_PLAIN_CONSTRAINTS;
    bool is_plain =
        is_small || (divisions == 0 && isl_basic_set_foreach_constraint(piece, check_coefficients,
                                                                        NULL) == isl_stat_ok);
    isl_basic_set_free(piece);
    return is_plain ? isl_stat_ok : isl_stat_error;
}

typedef struct {
    isl_set *exact, *rough;
} Trimming;

static isl_stat trim_side(isl_constraint *side, void *context)
{
    Trimming *trimming = context;
    int rank = isl_set_dim(trimming->rough, isl_dim_set);
    bool is_last =
        isl_constraint_involves_dims(side, isl_dim_set, (unsigned)rank - 1, 1) == isl_bool_true;
    isl_set *edge = isl_set_from_basic_set(isl_aff_zero_basic_set(isl_constraint_get_aff(side)));
    if (is_last && isl_set_is_disjoint(edge, trimming->exact) == isl_bool_true) {
        isl_aff *inner = isl_aff_add_constant_si(isl_constraint_get_aff(side), -1);
        trimming->rough = isl_set_add_constraint(trimming->rough, isl_inequality_from_aff(inner));
    }
    isl_set_free(edge);
    isl_constraint_free(side);
    return isl_stat_ok;
}

// Takes the set. Dropping a stride can add an element to each row, and rows that then seem to
// overlap fail the guard.
static isl_set *give_without_divisions(isl_set *elements)
{
    Trimming trimming = {elements, isl_set_remove_divs(isl_set_copy(elements))};
    if (isl_set_dim(elements, isl_dim_set) > 1 &&
        isl_set_n_basic_set(elements) <= MOST_TRIMMED_PIECES &&
        isl_set_involves_locals(elements) == isl_bool_true) {
        isl_basic_set *hull = isl_set_simple_hull(isl_set_copy(trimming.rough));
        isl_basic_set_foreach_constraint(hull, trim_side, &trimming);
        isl_basic_set_free(hull);
    }
    isl_set_free(elements);
    return trimming.rough;
}

// Exact bounds are quick to find where nothing is divided, or in one small piece with a stride.
static Touch *touch_of(Scope scope, const Access *access)
{
    isl_set *elements =
        set_forget_counters(scope.model, isl_set_copy(access->elements), access->counters);
    bool is_alone = isl_set_n_basic_set(elements) == 1;
    bool is_rough = isl_set_foreach_basic_set(elements, check_piece, &is_alone) != isl_stat_ok;
    elements = isl_set_coalesce(is_rough ? give_without_divisions(elements) : elements);
    Touch touch = {model_keep(scope.model, elements), access->is_exact && !is_rough, is_rough,
                   access->reads, access->writes};
    return arena_copy(&touch, sizeof touch);
}

// A box read off the constraints of a set without divisions, which is kept; or NULL.
static Box *rough_box(Scope scope, isl_set *elements, int rank)
{
    isl_set *touched = isl_set_remove_divs(isl_set_params(isl_set_copy(elements)));
    Box box = {.is_touched = expr_from_set(scope.holds,
                                           isl_set_from_basic_set(isl_set_simple_hull(touched)))};
    for (int dimension = 0; dimension < rank; dimension++) {
        isl_set *line =
            isl_set_remove_dims(isl_set_copy(elements), isl_dim_set, (unsigned)dimension + 1,
                                (unsigned)(rank - dimension - 1));
        line = isl_set_remove_dims(line, isl_dim_set, 0, (unsigned)dimension);
        Variable *subscript = variable_new("subscript", type_index);
        const Stmt *range = loop_over_set(
            scope, set_lower_counters(scope.model, line, list_of(subscript)), subscript);
        if (!range)
            return NULL;
        box.lower[dimension] = range->loop.lower;
        box.upper[dimension] = range->loop.upper;
        box.is_touched = expr_and(box.is_touched, expr_less(range->loop.lower, range->loop.upper));
    }
    return arena_copy(&box, sizeof box);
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

static bool is_within_any(const List *sets, isl_set *elements)
{
    FOR_EACH (isl_set, other, sets)
        if (isl_set_is_subset(elements, other) == isl_bool_true)
            return true;
    return false;
}

// The sets that add something to the box, or NULL if one has no bounds.
static List *touched_sets(const List *touches, int rank)
{
    List *sets = list_new();
    FOR_EACH (const Touch, touch, touches) {
        if (touch->is_rough || isl_set_is_empty(touch->elements) == isl_bool_true ||
            is_within_any(sets, touch->elements))
            continue;
        if (!touch->elements || !is_bounded(touch->elements, rank))
            return NULL;
        list_add(sets, touch->elements);
    }
    return sets;
}

static Box *touches_box(Scope scope, const List *touches, int rank)
{
    List *sets = touched_sets(touches, rank);
    if (!sets)
        return NULL;
    List *groups = list_new(), *boxes = list_new();
    FOR_EACH (isl_set, elements, sets)
        add_to_groups(groups, isl_set_copy(elements), rank);
    FOR_EACH (Group, group, groups) {
        Box box = group_box(scope, group, rank);
        list_add(boxes, arena_copy(&box, sizeof box));
    }
    isl_set *rough = NULL;
    FOR_EACH (const Touch, touch, touches)
        if (touch->is_rough && !is_within_any(sets, touch->elements))
            rough = rough ? isl_set_union(rough, isl_set_copy(touch->elements))
                          : isl_set_copy(touch->elements);
    Box *around = rough ? rough_box(scope, model_keep(scope.model, rough), rank) : NULL;
    if (around)
        list_add(boxes, around);
    return rough && !around ? NULL : join_boxes(boxes, rank);
}

Box *access_box(Scope scope, const Access *access)
{
    return touches_box(scope, list_of(touch_of(scope, access)), access->place->count);
}

// Keeps a set of single subscripts, whose pieces may meet or not as the sizes have it.
static bool has_no_gap(isl_set *line)
{
    isl_space *space = isl_set_get_space(line);
    isl_set *above = isl_set_apply(isl_set_copy(line), isl_map_lex_le(isl_space_copy(space)));
    isl_set *between =
        isl_set_intersect(above, isl_set_apply(isl_set_copy(line), isl_map_lex_ge(space)));
    bool is_whole = isl_set_is_subset(between, line) == isl_bool_true;
    isl_set_free(between);
    return is_whole;
}

// Takes `elements`.
static bool is_box(isl_set *elements)
{
    elements = isl_set_remove_redundancies(isl_set_coalesce(elements));
    isl_set *without_holes = isl_set_remove_divs(isl_set_copy(elements));
    bool fills = isl_set_is_box(without_holes) == isl_bool_true &&
                 isl_set_is_subset(without_holes, elements) == isl_bool_true;
    if (!fills && isl_set_dim(elements, isl_dim_set) == 1 && isl_set_n_basic_set(elements) == 2 &&
        isl_set_involves_locals(elements) == isl_bool_false)
        fills = has_no_gap(elements);
    isl_set_free(without_holes);
    isl_set_free(elements);
    return fills;
}

// Whether the elements that data decides on lie among those that are surely touched.
static bool is_certain(const List *touches)
{
    List *sure = list_new();
    FOR_EACH (const Touch, touch, touches)
        if (touch->is_exact)
            list_add(sure, touch->elements);
    FOR_EACH (const Touch, touch, touches)
        if (!touch->is_exact && !is_within_any(sure, touch->elements))
            return false;
    return true;
}

static bool fill_their_box(const List *writes)
{
    if (list_count(writes) == 0 || !is_certain(writes))
        return false;
    isl_set *sure = NULL;
    FOR_EACH (const Touch, write, writes)
        if (write->is_exact)
            sure = sure ? isl_set_coalesce(isl_set_union(sure, isl_set_copy(write->elements)))
                        : isl_set_copy(write->elements);
    return is_box(sure);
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

static Box *footprint_box(Scope scope, Footprint *footprint, const List *touches)
{
    if (list_count(touches) == 0)
        return NULL;
    Box *box = touches_box(scope, touches, footprint->array->rank);
    if (!box)
        box = declared_box(footprint->array);
    if (box)
        return box;
    footprint->is_unbounded = true;
    box = join_boxes(NULL, footprint->array->rank);
    box->is_touched = expr_bool(true);
    return box;
}

static Footprint *known_footprint(Array *array, const List *accesses)
{
    Footprint footprint = {.array = array, .fills_written = expr_bool(false)};
    FOR_EACH (const Access, access, accesses) {
        if (access->reads)
            footprint.read = arena_copy(array->bounds, sizeof(Box));
        if (access->writes)
            footprint.written = arena_copy(array->bounds, sizeof(Box));
    }
    return arena_copy(&footprint, sizeof footprint);
}

// The accesses are all to this array.
static Footprint *array_footprint(Scope scope, Array *array, const List *accesses)
{
    if (array->bounds)
        return known_footprint(array, accesses);
    Footprint *footprint = ARENA_NEW(Footprint);
    List *reads = list_new(), *writes = list_new(), *all = list_new();
    FOR_EACH (const Access, access, accesses) {
        const Touch *touch = touch_of(scope, access);
        list_add(all, touch);
        if (touch->reads)
            list_add(reads, touch);
        if (touch->writes)
            list_add(writes, touch);
    }
    footprint->array = array;
    footprint->read = footprint_box(scope, footprint, reads);
    footprint->written = footprint_box(scope, footprint, writes);
    footprint->fills_written = expr_bool(fill_their_box(writes));
    footprint->is_uncertain = !is_certain(all);
    return footprint;
}

List *model_footprints(Scope scope, const List *accesses)
{
    List *arrays = list_new(), *footprints = list_new();
    FOR_EACH (const Access, access, accesses)
        if (access->place->kind == EXPR_LOAD)
            list_add_once(arrays, access->place->array);
    FOR_EACH (Array, array, arrays)
        list_add(footprints, array_footprint(scope, array, accesses_to(accesses, array)));
    return footprints;
}
