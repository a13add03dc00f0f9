// Blocks the steps of a factorisation, as LAPACK does by hand.
//
// The nest's main statement updates a[i][j] once for each step k. Within a block of steps, each
// unit is cut by where its element lies: before the block's rows and columns, in them, or after
// them. The parts away from the block need only finished operands, so they are plain contractions.
#include "model/schedule.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/unit.h"

enum {
    LARGEST_SAVED_BLOCK = 64
};

typedef struct {
    Scope scope;
    const ScheduleUnit *main;
    const Access *target; // The main unit's update
    int step_counter;     // The place of the counter that the target misses
    isl_union_pw_aff *step;
    bool is_cut[MAX_RANK];
    bool needs_snapshots;
    isl_pw_aff *first, *last; // The subscripts that the block's steps make
} Blocking;

static const Access *widest_write(const ScheduleUnit *unit)
{
    const Access *widest = NULL;
    FOR_EACH (const Access, access, unit->accesses)
        if (access->writes && (!widest || access->place->count > widest->place->count))
            widest = access;
    return widest;
}

static bool reads_place(const ScheduleUnit *unit, const Expr *place)
{
    FOR_EACH (const Access, access, unit->accesses)
        if (access->reads && expr_equal(access->place, place))
            return true;
    return false;
}

static bool is_plain_update(const Blocking *blocking)
{
    return blocking->target->reads &&
           list_has(stmt_children(blocking->main->body), blocking->target->stmt);
}

// Only updates make a contraction, but any step gains by having its own row and column set apart.
static bool find_step_counter(Blocking *blocking, int size)
{
    const List *counters = blocking->main->counters;
    blocking->target = widest_write(blocking->main);
    if (list_count(counters) < 3 || !blocking->target ||
        !(size > 1 ? is_plain_update(blocking)
                   : reads_place(blocking->main, blocking->target->place)))
        return false;
    int missing = 0;
    for (int index = 0; index < list_count(counters); index++)
        if (!expr_mentions(blocking->target->place, list_at(counters, index))) {
            blocking->step_counter = index;
            missing++;
        }
    return missing == 1;
}

static bool is_written(const List *units, const void *object)
{
    FOR_EACH (const ScheduleUnit, unit, units)
        FOR_EACH (const Access, access, unit->accesses)
            if (access->writes && access->object == object)
                return true;
    return false;
}

static bool follows_inner_loop(const ScheduleUnit *unit, Expr *subscript)
{
    const List *loops = stmt_find(unit->body, STMT_FOR);
    FOR_EACH (const Stmt, loop, loops)
        if (expr_mentions(subscript, loop->loop.counter))
            return true;
    FOR_EACH (const Stmt, local, list_count(loops) > 0 ? stmt_find(unit->body, STMT_DECLARE) : NULL)
        if (expr_mentions(subscript, local->declare.variable))
            return true;
    return false;
}

// NULL unless it is affine in the unit's counters.
static isl_pw_aff *give_subscript(Model *model, const ScheduleUnit *unit, Expr *subscript)
{
    if (follows_inner_loop(unit, subscript))
        return NULL;
    Reader reader = reader_open(model, unit_as_loops(unit));
    isl_pw_aff *value = reader_give_value(&reader, subscript);
    reader_close(&reader);
    bool is_exact = true;
    isl_set_free(set_forget_unknowns(isl_set_from_pw_aff(isl_pw_aff_copy(value)), &is_exact));
    return is_exact ? value : isl_pw_aff_free(value);
}

static bool is_affine(const Blocking *blocking, Expr *subscript)
{
    isl_pw_aff *value = give_subscript(blocking->scope.model, blocking->main, subscript);
    bool is_found = value != NULL;
    isl_pw_aff_free(value);
    return is_found;
}

// A subscript that follows the step alone, in an operand that the nest itself produces.
static Expr *find_step_subscript(const Blocking *blocking, const List *units)
{
    List *others = list_copy(blocking->main->counters);
    const Variable *counter = g_ptr_array_steal_index(others, (guint)blocking->step_counter);
    FOR_EACH (const Access, access, blocking->main->accesses)
        for (int dimension = 0; dimension < access->place->count; dimension++) {
            Expr *subscript = access->place->operands[dimension];
            if (is_written(units, access->object) && is_affine(blocking, subscript) &&
                expr_mentions(subscript, counter) && !expr_mentions_any(subscript, others))
                return subscript;
        }
    return NULL;
}

static isl_union_pw_aff *give_step_function(const Blocking *blocking, isl_schedule_node *node)
{
    if (isl_schedule_node_get_type(node) != isl_schedule_node_band)
        return NULL;
    isl_multi_union_pw_aff *band = isl_schedule_node_band_get_partial_schedule(node);
    bool may_permute = isl_schedule_node_band_get_permutable(node) == isl_bool_true;
    isl_union_pw_aff *found = NULL;
    for (int member = 0;
         !found && member < (may_permute ? isl_schedule_node_band_n_member(node) : 1); member++) {
        found = isl_multi_union_pw_aff_get_at(band, member);
        for (int index = 0; found && index < list_count(blocking->main->counters); index++)
            if (function_follows(found, blocking->main, index) != (index == blocking->step_counter))
                found = isl_union_pw_aff_free(found);
    }
    isl_multi_union_pw_aff_free(band);
    return found;
}

// A subscript is worth cutting if some unit takes an operand from elsewhere along it.
static void choose_cuts(Blocking *blocking, const List *units)
{
    int rank = blocking->target->place->count;
    FOR_EACH (const ScheduleUnit, unit, units) {
        const Access *write = widest_write(unit);
        FOR_EACH (const Access, access,
                  write && write->place->count == rank ? unit->accesses : NULL) {
            if (!is_written(units, access->object) || access->place->count != rank)
                continue;
            for (int dimension = 0; dimension < rank; dimension++)
                blocking->is_cut[dimension] |= !expr_equal(access->place->operands[dimension],
                                                           write->place->operands[dimension]);
        }
    }
}

// Takes `instances`, and gives the unit's among them that belong to the block, over parameters.
static isl_set *give_in_block(const Blocking *blocking, const ScheduleUnit *unit,
                              isl_set *instances, Variable *block, int size)
{
    Model *model = blocking->scope.model;
    isl_pw_aff *number = affine_give_symbol(model, symbol_of_counter(model, block));
    isl_union_set *inside =
        instances_in_tile(model, isl_union_set_from_set(instances), blocking->step, number, size);
    isl_set *own = isl_union_set_extract_set(inside, isl_set_get_space(unit->instances));
    isl_union_set_free(inside);
    return set_lower_counters(model, own, unit->counters);
}

static void find_block_subscripts(Blocking *blocking, Expr *subscript, Variable *block, int size)
{
    const ScheduleUnit *main = blocking->main;
    Model *model = blocking->scope.model;
    isl_set *steps = give_in_block(
        blocking, main, isl_set_universe(isl_set_get_space(main->instances)), block, size);
    isl_set *values = isl_set_intersect_params(
        isl_set_from_pw_aff(give_subscript(model, main, subscript)), steps);
    values = set_forget_counters(model, values, main->counters);
    blocking->first = isl_set_dim_min(isl_set_copy(values), 0);
    blocking->last = isl_set_dim_max(values, 0);
}

static List *cut_unit(const Blocking *blocking, const ScheduleUnit *unit, int dimension)
{
    const Access *write = widest_write(unit);
    // A vector that is summed step by step, such as a diagonal, is cut like the matrix.
    bool is_summed_vector =
        write && write->place->count == 1 && write->reads && list_count(unit->loops) > 1;
    if (is_summed_vector)
        dimension = 0;
    else if (!write || write->place->count != blocking->target->place->count)
        return list_of(unit);
    isl_pw_aff *subscript =
        give_subscript(blocking->scope.model, unit, write->place->operands[dimension]);
    if (!subscript)
        return list_of(unit);
    isl_set *before =
        isl_pw_aff_lt_set(isl_pw_aff_copy(subscript), isl_pw_aff_copy(blocking->first));
    isl_set *after = isl_pw_aff_gt_set(subscript, isl_pw_aff_copy(blocking->last));
    // The three cover everything, whatever the two bounds are.
    after = isl_set_subtract(after, isl_set_copy(before));
    isl_set *sides[] = {
        before, isl_set_complement(isl_set_union(isl_set_copy(before), isl_set_copy(after))),
        after};
    List *parts = list_new();
    for (size_t side = 0; side < G_N_ELEMENTS(sides); side++) {
        const ScheduleUnit *part = unit_derive(blocking->scope, unit, unit->body, sides[side]);
        if (part)
            list_add(parts, part);
    }
    return parts;
}

static List *cut_units(const Blocking *blocking, List *units)
{
    for (int dimension = 0; dimension < blocking->target->place->count; dimension++) {
        if (!blocking->is_cut[dimension])
            continue;
        List *parts = list_new();
        FOR_EACH (const ScheduleUnit, unit, units)
            list_add_all(parts, cut_unit(blocking, unit, dimension));
        units = parts;
    }
    return units;
}

static List *add_snapshots(const Blocking *blocking, const List *parts, Expr *subscript)
{
    Expr *first = expr_from_value(blocking->scope.holds, isl_pw_aff_copy(blocking->first));
    Steps steps = {blocking->step_counter, expr_simplify(expr_subtract(subscript, first))};
    List *units = list_new();
    FOR_EACH (const ScheduleUnit, part, parts)
        list_add_all(units, part->body == blocking->main->body
                                ? unit_with_snapshots(blocking->scope, parts, part, steps)
                                : list_of(part));
    return units;
}

static Stmt *generate_blocks(Blocking *blocking, const List *units, Expr *subscript, int size)
{
    const Variable *counter = list_at(blocking->main->counters, blocking->step_counter);
    Variable *block = variable_new(
        size > 1 ? arena_printf("%s_block", counter->name) : counter->name, type_index);
    List *inside = list_new();
    FOR_EACH (const ScheduleUnit, unit, units) {
        isl_set *own = give_in_block(blocking, unit, isl_set_copy(unit->instances), block, size);
        const ScheduleUnit *part = unit_derive(blocking->scope, unit, unit->body, own);
        if (part)
            list_add(inside, part);
    }
    isl_union_set *instances = units_give_instances(blocking->scope, inside);
    Stmt *loop = loop_over_instances(blocking->scope, instances, block, NULL);
    isl_union_set_free(instances);
    if (!loop)
        return NULL;
    blocking->scope = scope_enter_loop(blocking->scope, &loop->loop);
    find_block_subscripts(blocking, subscript, block, size);
    List *parts = cut_units(blocking, inside);
    if (blocking->needs_snapshots)
        parts = add_snapshots(blocking, parts, subscript);
    Stmt *body = units_generate(blocking->scope, parts, NULL, ORDER_PARALLEL_OUTSIDE);
    isl_pw_aff_free(blocking->first);
    isl_pw_aff_free(blocking->last);
    loop->loop.body = stmt_block(list_copy(stmt_children(body)));
    return body ? loop : NULL;
}

Stmt *model_block(Scope scope, Stmt *loop, int *size)
{
    const List *units = units_of_nest(scope, loop);
    Blocking blocking = {.scope = scope, .main = units_deepest(units)};
    Expr *subscript =
        units && find_step_counter(&blocking, *size) ? find_step_subscript(&blocking, units) : NULL;
    if (!subscript)
        return NULL;
    isl_schedule_node *node = units_give_schedule(scope, units, true);
    blocking.step = give_step_function(&blocking, node);
    choose_cuts(&blocking, units);
    isl_schedule_node_free(node);
    blocking.needs_snapshots =
        blocking.step && *size > 1 && unit_has_passing_operand(scope.model, units, blocking.main);
    if (blocking.needs_snapshots)
        *size = MIN(*size, LARGEST_SAVED_BLOCK);
    Stmt *code = blocking.step ? generate_blocks(&blocking, units, subscript, *size) : NULL;
    isl_union_pw_aff_free(blocking.step);
    return code;
}
