// Needs affine constraints and a tile; gives tests for the whole tile and for its elements.
#include "gpu/constraint.h"

#include "gpu/access.h"

// Slopes times sides stay far below heddle_slack's limit, so cutting a slack never changes a test.
enum {
    SLOPE_LIMIT = 64,
};

Side *side_new(Variable *counter, Expr *origin, int size)
{
    return arena_copy(&(Side){counter, origin, size}, sizeof(Side));
}

List *side_counters(const List *sides)
{
    List *counters = list_new();
    FOR_EACH (const Side, side, sides)
        list_add(counters, side->counter);
    return counters;
}

bool is_affine(Expr *expr, const List *counters)
{
    if (expr->type != type_index || has_loads(expr))
        return false;
    FOR_EACH (const Variable, counter, counters) {
        Expr *slope = expr_slope(expr, counter);
        if (!slope || slope->kind != EXPR_INTEGER || ABS(slope->integer) > SLOPE_LIMIT)
            return false;
    }
    return true;
}

int slope_in(Expr *affine, const Variable *counter)
{
    return (int)expr_slope(affine, counter)->integer;
}

Expr *constraint_at_most(Expr *left, Expr *right)
{
    return expr_simplify(expr_subtract(right, left));
}

static bool add_bound(List *constraints, Expr *counter, Expr *bound, bool is_upper,
                      const List *counters)
{
    if (!bound)
        return true;
    if (bound->kind == EXPR_BINARY && bound->op == (is_upper ? OP_MINIMUM : OP_MAXIMUM))
        return add_bound(constraints, counter, bound->operands[0], is_upper, counters) &&
               add_bound(constraints, counter, bound->operands[1], is_upper, counters);
    Expr *constraint = is_upper ? constraint_at_most(expr_offset(counter, 1), bound)
                                : constraint_at_most(bound, counter);
    add_distinct(constraints, constraint);
    return is_affine(constraint, counters);
}

bool constraints_add_range(List *constraints, const Range *range, const List *counters)
{
    Expr *counter = expr_variable(range->counter);
    return !range->is_irregular && add_bound(constraints, counter, range->end, true, counters) &&
           add_bound(constraints, counter, range->lower, false, counters) &&
           add_bound(constraints, counter, range->upper, true, counters);
}

// `bound` names the intrinsic that gives the other box.
static Box *box_within(const Box *box, Array *array, const char *bound)
{
    if (!box)
        return NULL;
    Box *cut = arena_copy(box, sizeof *box);
    Expr *zeros[MAX_RANK];
    for (int dimension = 0; dimension < array->rank; dimension++)
        zeros[dimension] = expr_index(0);
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Expr *operands[] = {expr_load(array, zeros), expr_index(dimension), expr_bool(false)};
        cut->lower[dimension] =
            expr_maximum(box->lower[dimension], expr_intrinsic(bound, type_index, 3, operands));
        operands[2] = expr_bool(true);
        cut->upper[dimension] =
            expr_minimum(box->upper[dimension], expr_intrinsic(bound, type_index, 3, operands));
    }
    return cut;
}

// A device may hold less of an uncertain box than its bounds say.
const Footprint *copyable_footprint(const Lowering *lowering, Array *array)
{
    const Footprint *footprint = kernel_footprint(lowering->kernel, array);
    if (!footprint || footprint->is_unbounded || array->rank == 0 || array->element == type_bool)
        return NULL;
    if (!footprint->is_uncertain)
        return footprint;
    if (!may(lowering, "gpu-stage-loose"))
        return NULL;
    Footprint *held = arena_copy(footprint, sizeof *footprint);
    held->read = box_within(footprint->read, array, "held_bound");
    held->written = box_within(footprint->written, array, "held_bound");
    if (array->storage == STORAGE_USER)
        held->written = box_within(held->written, array, "written_bound");
    return held;
}

void constraints_add_box(List *constraints, Lowering *lowering, const Expr *load, const Box *box,
                         const char *stem)
{
    if (kernel_footprint(lowering->kernel, load->array)->is_uncertain)
        decide(lowering, "gpu-stage-loose", "copies of %s stop where the device's part of it does",
               load->array->name);
    for (int dimension = 0; dimension < load->count; dimension++) {
        const char *name = arena_printf("%s_%s", stem, dimension_name(load->array, dimension));
        Expr *lower =
            host_value(lowering, arena_printf("%s_begin", name),
                       expr_select(box->is_touched, box->lower[dimension], expr_index(0)));
        Expr *upper =
            host_value(lowering, arena_printf("%s_end", name),
                       expr_select(box->is_touched, box->upper[dimension], expr_index(0)));
        list_add(constraints, constraint_at_most(lower, load->operands[dimension]));
        list_add(constraints, constraint_at_most(expr_offset(load->operands[dimension], 1), upper));
    }
}

// Fourier and Motzkin's step is exact over the integers if one slope of each pair is 1 or -1.
List *constraints_eliminate(const List *constraints, Variable *counter)
{
    List *rest = list_new();
    FOR_EACH (Expr, lower, constraints) {
        int rise = slope_in(lower, counter);
        if (rise == 0)
            add_distinct(rest, lower);
        FOR_EACH (Expr, upper, constraints) {
            int fall = -slope_in(upper, counter);
            if (rise <= 0 || fall <= 0)
                continue;
            if (rise > 1 && fall > 1)
                return NULL;
            Expr *sum = expr_simplify(expr_add(expr_scale(lower, fall), expr_scale(upper, rise)));
            if (sum->kind != EXPR_INTEGER || sum->integer < 0)
                add_distinct(rest, sum);
        }
    }
    return rest;
}

// `direction` is 1 for the highest corner, -1 for the lowest and 0 for the origin.
static Expr *at_corner(Expr *affine, const List *sides, int direction)
{
    GHashTable *corner = table_new();
    FOR_EACH (const Side, side, sides) {
        bool is_far = slope_in(affine, side->counter) * direction > 0;
        g_hash_table_insert(corner, side->counter,
                            expr_offset(side->origin, is_far ? side->size - 1 : 0));
    }
    return expr_simplify(expr_substitute(affine, corner));
}

Expr *lowest_in(Expr *affine, const List *sides)
{
    return at_corner(affine, sides, -1);
}

Expr *highest_in(Expr *affine, const List *sides)
{
    return at_corner(affine, sides, 1);
}

// As a reader would write it: i + 128 <= n.
static Expr *is_not_negative(Expr *value)
{
    Polynomial *gains = list_new(), *losses = list_new();
    FOR_EACH (Term, term, polynomial_from_expr(value)) {
        list_add(term->coefficient > 0 ? gains : losses, term);
        term->coefficient = ABS(term->coefficient);
    }
    return expr_binary(OP_LESS_EQUAL, polynomial_to_expr(losses), polynomial_to_expr(gains));
}

static Expr *hold_at_corner(const List *constraints, const List *sides, int direction)
{
    List *values = list_new();
    FOR_EACH (Expr, constraint, constraints)
        add_distinct(values, at_corner(constraint, sides, direction));
    Expr *all = expr_bool(true);
    FOR_EACH (Expr, value, values) {
        bool is_implied = false;
        int64_t excess;
        FOR_EACH (Expr, other, values)
            is_implied |= expr_constant_difference(value, other, &excess) &&
                          (excess > 0 ||
                           (excess == 0 && list_find(values, other) < list_find(values, value)));
        if (!is_implied)
            all = expr_and(all, is_not_negative(value));
    }
    return all;
}

Expr *constraints_hold_throughout(const List *constraints, const List *sides)
{
    return hold_at_corner(constraints, sides, -1);
}

Expr *constraints_may_hold(const List *constraints, const List *sides)
{
    return hold_at_corner(constraints, sides, 1);
}

static const char *slack_name(Expr *constraint, const List *sides)
{
    FOR_EACH (const Side, side, sides) {
        int slope = slope_in(constraint, side->counter);
        if (slope != 0)
            return arena_printf("%s_%s", side->counter->name, slope > 0 ? "passed" : "left");
    }
    return "slack";
}

Mask mask_new(Stmt *block, const List *constraints, const List *sides)
{
    Mask mask = {constraints, sides, list_new()};
    FOR_EACH (Expr, constraint, constraints) {
        Expr *value = at_corner(constraint, sides, 0);
        list_add(mask.slacks, stmt_let(block, slack_name(constraint, sides),
                                       expr_intrinsic("slack", type_int, 1, &value)));
    }
    return mask;
}

Expr *mask_holds(const Mask *mask, Expr *const *offsets)
{
    Expr *all = expr_bool(true);
    for (int index = 0; index < list_count(mask->constraints); index++) {
        Expr *gained = list_at(mask->slacks, index), *lost = small(0);
        for (int place = 0; place < list_count(mask->sides); place++) {
            const Side *side = list_at(mask->sides, place);
            int slope = slope_in(list_at(mask->constraints, index), side->counter);
            if (slope > 0)
                gained = expr_add(gained, expr_scale(offsets[place], slope));
            else if (slope < 0)
                lost = expr_add(lost, expr_scale(offsets[place], -slope));
        }
        all = expr_and(all, expr_binary(OP_LESS_EQUAL, lost, gained));
    }
    return all;
}
