// Cuts a nest into units, and works out the dependences between their instances.
#include "model/unit.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/dependence.h"
#include "model/schedule.h"

enum {
    MAX_UNITS = 16,
    MAX_DEPTH = 5,
    LONGEST_SHORT_LOOP = 11
};

bool loop_is_short(const Stmt *loop)
{
    FOR_EACH (const Stmt, inner, stmt_find((Stmt *)loop, STMT_FOR)) {
        int64_t trips;
        if (!expr_constant_difference(inner->loop.upper, inner->loop.lower, &trips) ||
            trips > LONGEST_SHORT_LOOP)
            return false;
    }
    return true;
}

// Over parameters; NULL unless the bounds are affine.
static isl_set *give_exact_iterations(Model *model, const ScheduleUnit *place, Stmt *body)
{
    isl_set *points = loops_give_iterations(model, place->loops, place->condition, body);
    bool is_exact = true;
    points = set_forget_unknowns(points, &is_exact);
    return is_exact ? points : isl_set_free(points);
}

static isl_set *as_instances(Model *model, const ScheduleUnit *unit, isl_set *points)
{
    isl_id *tuple =
        isl_id_alloc(model->context, arena_printf("unit%d", unit->number), (void *)unit);
    return isl_set_set_tuple_id(set_lift_counters(model, points, unit->counters), tuple);
}

// Takes `points`.
static ScheduleUnit *unit_new(Scope scope, const ScheduleUnit *place, Stmt *body, isl_set *points)
{
    ScheduleUnit *unit = arena_copy(place, sizeof *place);
    unit->body = body;
    unit->number = list_count(scope.model->kept_sets);
    points = isl_set_coalesce(isl_set_intersect(points, isl_set_copy(scope.holds)));
    unit->instances = model_keep(scope.model, as_instances(scope.model, unit, points));
    if (isl_set_is_empty(unit->instances) != isl_bool_false)
        return NULL;
    if (body != place->body)
        unit->accesses = model_accesses(scope, loops_around(unit->loops, body));
    return unit;
}

Stmt *unit_as_loops(const ScheduleUnit *unit)
{
    return loops_around(unit->loops, unit->body);
}

ScheduleUnit *unit_derive(Scope scope, const ScheduleUnit *unit, Stmt *body, isl_set *keep)
{
    isl_set *points =
        set_lower_counters(scope.model, isl_set_copy(unit->instances), unit->counters);
    return unit_new(scope, unit, body, isl_set_intersect(points, keep));
}

static void add_unit(Scope scope, const ScheduleUnit *place, Stmt *body, List *units)
{
    if (stmt_is_empty(body))
        return;
    ScheduleUnit *unit =
        unit_new(scope, place, body, give_exact_iterations(scope.model, place, body));
    if (unit)
        list_add(units, unit);
}

// The part of a long loop, or of a branch around such loops, that may be cut into units; or NULL.
static Stmt *enter(Scope scope, ScheduleUnit *place, Stmt *stmt)
{
    Stmt *inside = NULL;
    if (list_count(place->loops) > 0 && loop_is_short(stmt))
        return NULL;
    if (stmt->kind == STMT_IF && !stmt->branch.otherwise) {
        place->condition = expr_and(place->condition, stmt->branch.condition);
        inside = stmt->branch.then;
    } else if (stmt->kind == STMT_FOR && list_count(place->loops) < MAX_DEPTH) {
        place->loops = list_copy(place->loops);
        place->counters = list_copy(place->counters);
        list_add(place->loops, stmt);
        list_add(place->counters, stmt->loop.counter);
        inside = stmt->loop.body;
    }
    isl_set *points = inside ? give_exact_iterations(scope.model, place, inside) : NULL;
    bool is_affine = points != NULL;
    isl_set_free(points);
    return is_affine ? inside : NULL;
}

static bool declares_anything(const Stmt *block)
{
    FOR_EACH (const Stmt, child, stmt_children(block))
        if (child->kind == STMT_DECLARE || child->kind == STMT_DECLARE_ARRAY)
            return true;
    return false;
}

// Gives the next free position at this depth.
static int collect_units(Scope scope, ScheduleUnit place, Stmt *block, List *units)
{
    int depth = list_count(place.loops);
    bool is_whole = declares_anything(block);
    Stmt *run = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(block)) {
        ScheduleUnit inner = place;
        Stmt *inside = is_whole ? NULL : enter(scope, &inner, child);
        if (!inside) {
            stmt_append(run, child);
            continue;
        }
        add_unit(scope, &place, run, units);
        run = stmt_block(NULL);
        inner.position[depth]++;
        int next = collect_units(scope, inner, inside, units);
        place.position[depth] = child->kind == STMT_IF ? next : inner.position[depth] + 1;
    }
    add_unit(scope, &place, run, units);
    return place.position[depth] + 1;
}

List *units_of_nest(Scope scope, Stmt *loop)
{
    List *units = list_new();
    collect_units(
        scope,
        (ScheduleUnit){.loops = list_new(), .counters = list_new(), .condition = expr_bool(true)},
        loop, units);
    if (list_count(units) == 0 || list_count(units) > MAX_UNITS)
        return NULL;
    return list_count(units_deepest(units)->loops) >= 2 ? units : NULL;
}

ScheduleUnit *units_deepest(const List *units)
{
    ScheduleUnit *deepest = NULL;
    FOR_EACH (ScheduleUnit, unit, units)
        if (!deepest || list_count(unit->loops) > list_count(deepest->loops))
            deepest = unit;
    return deepest;
}

int unit_contiguous_counter(const ScheduleUnit *unit)
{
    int best = 0, best_score = 0;
    for (int index = 0; index < list_count(unit->counters); index++) {
        int score = accesses_contiguity(unit->accesses, list_at(unit->counters, index));
        if (score >= best_score) {
            best = index;
            best_score = score;
        }
    }
    return best;
}

isl_union_set *units_give_instances(Scope scope, const List *units)
{
    isl_union_set *instances = isl_union_set_empty(isl_set_get_space(scope.holds));
    FOR_EACH (const ScheduleUnit, unit, units)
        instances = isl_union_set_add_set(instances, isl_set_copy(unit->instances));
    return instances;
}

// To [place, counter, place, counter, ..., rank], whose lexicographic order is the source's.
static isl_map *give_timing(const ScheduleUnit *unit)
{
    isl_map *timing = isl_map_from_domain(isl_set_copy(unit->instances));
    timing = isl_map_add_dims(timing, isl_dim_out, 2 * MAX_DEPTH + 2);
    for (int depth = 0; depth <= MAX_DEPTH; depth++) {
        timing = isl_map_fix_si(timing, isl_dim_out, 2U * (unsigned)depth, unit->position[depth]);
        if (depth < list_count(unit->loops))
            timing = isl_map_equate(timing, isl_dim_in, depth, isl_dim_out, 2 * depth + 1);
        else
            timing = isl_map_fix_si(timing, isl_dim_out, 2U * (unsigned)depth + 1,
                                    depth == MAX_DEPTH ? unit->rank : 0);
    }
    return timing;
}

isl_map *units_give_order(const ScheduleUnit *first, const ScheduleUnit *second)
{
    return isl_map_lex_lt_map(give_timing(first), give_timing(second));
}

// From the instances to the elements that one of their accesses touches.
static isl_map *unit_give_elements(Model *model, const ScheduleUnit *unit, const Access *access)
{
    List *inner = list_copy(access->counters);
    g_ptr_array_remove_range(inner, 0, unit->counters->len);
    isl_set *pairs = set_forget_counters(model, isl_set_copy(access->elements), inner);
    isl_map *elements = isl_map_from_range(set_lift_counters(model, pairs, unit->counters));
    elements = isl_map_move_dims(elements, isl_dim_in, 0, isl_dim_out, 0, unit->counters->len);
    return isl_map_set_tuple_id(elements, isl_dim_in, isl_set_get_tuple_id(unit->instances));
}

static isl_map *give_shared(Model *model, const ScheduleUnit *from, const Access *first,
                            const ScheduleUnit *to, const Access *second)
{
    return isl_map_apply_range(unit_give_elements(model, from, first),
                               isl_map_reverse(unit_give_elements(model, to, second)));
}

isl_map *units_give_conflicts(Model *model, const ScheduleUnit *from, const Access *first,
                              const ScheduleUnit *to, const Access *second)
{
    isl_map *shared = isl_map_intersect_domain(give_shared(model, from, first, to, second),
                                               isl_set_copy(from->instances));
    shared = isl_map_intersect_range(shared, isl_set_copy(to->instances));
    return isl_map_is_empty(shared) == isl_bool_true
               ? shared
               : isl_map_intersect(shared, units_give_order(from, to));
}

static bool must_keep_order(const Model *model, const Access *first, const Access *second,
                            bool relaxed)
{
    if (!accesses_conflict(model, first, second))
        return false;
    return !relaxed || !accesses_commute(first, second) || first->update->is_ordered ||
           second->update->is_ordered || first->update->on_win;
}

// NULL if there are none.
static isl_map *give_dependences(Model *model, const ScheduleUnit *from, const ScheduleUnit *to,
                                 bool relaxed)
{
    isl_map *conflicts = NULL;
    FOR_EACH (const Access, first, from->accesses)
        FOR_EACH (const Access, second, to->accesses) {
            if (!must_keep_order(model, first, second, relaxed))
                continue;
            isl_map *shared = give_shared(model, from, first, to, second);
            conflicts = conflicts ? isl_map_union(conflicts, shared) : shared;
        }
    if (!conflicts)
        return NULL;
    conflicts =
        isl_map_intersect_range(isl_map_intersect_domain(conflicts, isl_set_copy(from->instances)),
                                isl_set_copy(to->instances));
    if (isl_map_is_empty(conflicts) == isl_bool_true)
        return isl_map_free(conflicts);
    return isl_map_coalesce(
        isl_map_intersect(isl_map_coalesce(conflicts), units_give_order(from, to)));
}

isl_union_map *units_give_dependences(Scope scope, const List *units, bool relaxed)
{
    isl_union_map *dependences = isl_union_map_empty(isl_set_get_space(scope.holds));
    FOR_EACH (const ScheduleUnit, from, units)
        FOR_EACH (const ScheduleUnit, to, units) {
            isl_map *between = give_dependences(scope.model, from, to, relaxed);
            if (between)
                dependences = isl_union_map_add_map(dependences, between);
        }
    return dependences;
}
