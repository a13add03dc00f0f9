// Builds loops for a set of instances, one level at a time.
//
// At each level isl's scheduler either separates the units or offers a band of functions that may
// run in any order. One of them becomes a loop, its counter becomes a parameter, and the next level
// is scheduled afresh. So units share a loop only where they must, and inner loops stay plain.
#include "model/unit.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/schedule.h"

enum {
    MAX_LEVELS = 14,
    HARMLESS_DEPTH = 3,
    LARGEST_COEFFICIENT = 4,
    LARGEST_SHIFT = 16
};

typedef struct {
    Scope scope;
    isl_union_set *instances;
    isl_union_set *window; // Only those of the instances that are in it are run
    isl_union_map *dependences;
    LoopOrder order;
    int depth, loops; // How far the recursion is, and how many loops it has made
} Level;

static Stmt *generate(Level level);

// The first node of isl's schedule. It keeps both arguments.
static isl_schedule_node *schedule_give_root(isl_union_set *instances, isl_union_map *dependences)
{
    isl_ctx *context = isl_union_set_get_ctx(instances);
    isl_options_set_schedule_serialize_sccs(context, 1);
    isl_options_set_schedule_max_coefficient(context, LARGEST_COEFFICIENT);
    isl_options_set_schedule_max_constant_term(context, LARGEST_SHIFT);
    isl_options_set_schedule_treat_coalescing(context, 0);
    isl_schedule_constraints *constraints = isl_schedule_constraints_set_validity(
        isl_schedule_constraints_on_domain(isl_union_set_copy(instances)),
        isl_union_map_copy(dependences));
    isl_schedule *schedule = isl_schedule_constraints_compute_schedule(constraints);
    isl_schedule_node *root = isl_schedule_node_child(isl_schedule_get_root(schedule), 0);
    isl_schedule_free(schedule);
    return root;
}

isl_schedule_node *units_give_schedule(Scope scope, const List *units, bool relaxed)
{
    isl_union_set *instances = units_give_instances(scope, units);
    isl_union_map *dependences = units_give_dependences(scope, units, relaxed);
    isl_schedule_node *root = schedule_give_root(instances, dependences);
    isl_union_map_free(dependences);
    isl_union_set_free(instances);
    return root;
}

// Those of the dependences, which are kept, whose ends have the same value of a function.
static isl_union_map *dependences_give_level(isl_union_map *dependences, isl_union_pw_aff *function)
{
    return isl_union_map_eq_at_multi_union_pw_aff(
        isl_union_map_copy(dependences),
        isl_multi_union_pw_aff_from_union_pw_aff(isl_union_pw_aff_copy(function)));
}

// Whether no instance of the unit depends on another one at the same value of the function.
static bool function_frees_unit(isl_union_pw_aff *function, isl_union_map *dependences,
                                const ScheduleUnit *unit)
{
    isl_union_map *level = dependences_give_level(dependences, function);
    isl_map *own = isl_union_map_extract_map(
        level, isl_space_map_from_set(isl_set_get_space(unit->instances)));
    bool is_free = isl_map_is_empty(own) == isl_bool_true;
    isl_map_free(own);
    isl_union_map_free(level);
    return is_free;
}

bool function_follows(isl_union_pw_aff *function, const ScheduleUnit *unit, int counter)
{
    isl_space *space = isl_space_add_dims(isl_space_from_domain(isl_set_get_space(unit->instances)),
                                          isl_dim_out, 1);
    isl_pw_aff *own = isl_union_pw_aff_extract_pw_aff(function, space);
    isl_aff *formula = isl_pw_aff_n_piece(own) == 1
                           ? isl_pw_aff_as_aff(isl_pw_aff_gist(
                                 isl_pw_aff_copy(own), isl_pw_aff_domain(isl_pw_aff_copy(own))))
                           : NULL;
    bool follows = formula && isl_aff_involves_dims(formula, isl_dim_in, (unsigned)counter, 1) ==
                                  isl_bool_true;
    isl_aff_free(formula);
    isl_pw_aff_free(own);
    return follows;
}

// Takes the instances and the two bounds.
static isl_union_set *instances_between(isl_union_set *instances, isl_union_pw_aff *function,
                                        isl_pw_aff *lowest, isl_pw_aff *highest)
{
    isl_space *line = isl_space_set_alloc(isl_union_set_get_ctx(instances), 0, 1);
    isl_set *above =
        isl_set_apply(isl_set_from_pw_aff(lowest), isl_map_lex_le(isl_space_copy(line)));
    isl_set *range =
        isl_set_intersect(above, isl_set_apply(isl_set_from_pw_aff(highest), isl_map_lex_ge(line)));
    isl_union_map *values = isl_union_map_from_union_pw_aff(isl_union_pw_aff_copy(function));
    values = isl_union_map_intersect_range(values, isl_union_set_from_set(range));
    return isl_union_set_intersect(instances, isl_union_map_domain(values));
}

isl_union_set *instances_in_tile(Model *model, isl_union_set *instances, isl_union_pw_aff *function,
                                 isl_pw_aff *coordinate, int size)
{
    isl_pw_aff *first = isl_pw_aff_mul(coordinate, affine_give_constant(model, size));
    isl_pw_aff *last =
        isl_pw_aff_add(isl_pw_aff_copy(first), affine_give_constant(model, size - 1));
    return instances_between(instances, function, first, last);
}

static isl_stat add_existence(isl_set *instances, void *context)
{
    isl_set **exists = context;
    *exists = isl_set_union(*exists, isl_set_remove_divs(isl_set_params(instances)));
    return isl_stat_ok;
}

Stmt *loop_over_instances(Scope scope, isl_union_set *instances, Variable *counter,
                          const List *inner)
{
    isl_set *exists = isl_set_empty(isl_set_get_space(scope.holds));
    isl_union_set_foreach_set(instances, add_existence, &exists);
    return loop_over_set(scope, set_forget_counters(scope.model, exists, inner), counter);
}

static ScheduleUnit *unit_of(isl_set *instances)
{
    isl_id *tuple = isl_set_get_tuple_id(instances);
    ScheduleUnit *unit = isl_id_get_user(tuple);
    isl_id_free(tuple);
    return unit;
}

static isl_stat add_unit(isl_set *instances, void *units)
{
    if (isl_set_is_empty(instances) == isl_bool_false)
        list_add(units, unit_of(instances));
    isl_set_free(instances);
    return isl_stat_ok;
}

// isl lists a union in the order of its hashes, and builds must repeat.
static int compare_places(const void *left, const void *right)
{
    const ScheduleUnit *first = *(ScheduleUnit *const *)left,
                       *second = *(ScheduleUnit *const *)right;
    return first->number - second->number;
}

static List *units_in(isl_union_set *instances)
{
    List *units = list_new();
    isl_union_set_foreach_set(instances, add_unit, units);
    g_ptr_array_sort(units, compare_places);
    return units;
}

// The unit has at most one instance left.
static Stmt *generate_instance(Level level, const ScheduleUnit *unit)
{
    isl_set *instance =
        isl_union_set_extract_set(level.instances, isl_set_get_space(unit->instances));
    isl_set *window = isl_union_set_extract_set(level.window, isl_set_get_space(unit->instances));
    isl_set *exists = isl_set_params(isl_set_intersect(window, isl_set_copy(instance)));
    isl_pw_multi_aff *point = isl_set_lexmin_pw_multi_aff(instance);
    if (isl_set_is_empty(exists) != isl_bool_false) {
        isl_set_free(exists);
        isl_pw_multi_aff_free(point);
        return NULL;
    }
    GHashTable *values = table_new();
    for (int index = 0; index < list_count(unit->counters); index++) {
        Expr *value = expr_from_value(exists, isl_pw_multi_aff_get_at(point, index));
        g_hash_table_insert(values, list_at(unit->counters, index), value);
    }
    isl_pw_multi_aff_free(point);
    Stmt *body = stmt_substitute(stmt_clone(unit->body), values);
    body = stmt_simplify(body);
    return stmt_if(expr_from_set(level.scope.holds, exists), body, NULL);
}

static Stmt *generate_leaf(Level level)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const ScheduleUnit, unit, units_in(level.instances))
        stmt_splice(block, generate_instance(level, unit));
    return block;
}

// Takes `instances`.
static Stmt *generate_within(Level level, isl_union_set *instances)
{
    level.instances = isl_union_set_coalesce(instances);
    level.dependences = isl_union_map_intersect_range(
        isl_union_map_intersect_domain(isl_union_map_copy(level.dependences),
                                       isl_union_set_copy(level.instances)),
        isl_union_set_copy(level.instances));
    level.depth++;
    Stmt *code = generate(level);
    isl_union_map_free(level.dependences);
    isl_union_set_free(level.instances);
    return code;
}

static Stmt *generate_sequence(Level level, isl_schedule_node *node)
{
    Stmt *block = stmt_block(NULL);
    for (int index = 0; index < isl_schedule_node_n_children(node); index++) {
        isl_schedule_node *child = isl_schedule_node_get_child(node, index);
        isl_union_set *filter = isl_schedule_node_filter_get_filter(child);
        isl_schedule_node_free(child);
        Stmt *code = generate_within(
            level, isl_union_set_intersect(isl_union_set_copy(level.instances), filter));
        if (!code)
            return NULL;
        stmt_splice(block, code);
    }
    return block;
}

static bool carries_nothing(isl_union_pw_aff *function, isl_union_map *dependences)
{
    isl_union_map *level = dependences_give_level(dependences, function);
    bool is_parallel = isl_union_map_is_subset(dependences, level) == isl_bool_true;
    isl_union_map_free(level);
    return is_parallel;
}

// What one member of a band would be as the next loop.
typedef struct {
    bool is_parallel, frees_rest, is_contiguous;
    bool has_slow_chain; // The main unit computes in floating point
} Merit;

static Merit judge_member(Level level, isl_multi_union_pw_aff *band, int member)
{
    const ScheduleUnit *main = units_deepest(units_in(level.instances));
    isl_union_pw_aff *function = isl_multi_union_pw_aff_get_at(band, member);
    Merit merit = {carries_nothing(function, level.dependences),
                   function_frees_unit(function, level.dependences, main),
                   function_follows(function, main, unit_contiguous_counter(main)), false};
    FOR_EACH (const Access, access, main->accesses)
        merit.has_slow_chain |= access->writes && type_is_float(access->place->type);
    isl_union_pw_aff_free(function);
    return merit;
}

// Whether the unit surely stores to matrices, walking each forwards, and else only to vectors.
static bool fills_a_plane(const ScheduleUnit *unit)
{
    int count = list_count(unit->counters);
    FOR_EACH (const Access, access, unit->accesses) {
        if (!access->writes || access->place->count == 1)
            continue;
        if (access->place->count != 2 || !access->is_exact || count < 2)
            return false;
        for (int side = 0; side < 2; side++) {
            int64_t distance;
            if (!expr_constant_difference(access->place->operands[side],
                                          expr_variable(list_at(unit->counters, count - 2 + side)),
                                          &distance))
                return false;
        }
    }
    return true;
}

// Whether each function of the band follows one counter, so that its loops sweep a rectangle.
static bool is_upright(Level level, isl_multi_union_pw_aff *band, int members)
{
    const List *units = units_in(level.instances);
    const ScheduleUnit *main = units_deepest(units);
    int followed = 0;
    for (int member = 0; member < members; member++) {
        isl_union_pw_aff *function = isl_multi_union_pw_aff_get_at(band, member);
        for (int index = 0; index < list_count(main->counters); index++)
            followed += function_follows(function, main, index);
        isl_union_pw_aff_free(function);
    }
    return followed == members && list_count(units) == 1 && fills_a_plane(main);
}

// Negative where a wavefront across the whole band does better.
static int score(LoopOrder order, Merit merit, int loops_left)
{
    if (order == ORDER_PARALLEL_OUTSIDE)
        return merit.is_parallel ? 4 - merit.is_contiguous : merit.frees_rest ? 1 : -1;
    if (loops_left > 2)
        return !merit.is_contiguous;
    if (merit.frees_rest)
        return 3 - 2 * merit.is_contiguous;
    // A wavefront walks across rows, which costs more than a chain of integer operations does.
    return merit.is_parallel || (!merit.has_slow_chain && !merit.is_contiguous) ? 0 : -1;
}

static isl_union_pw_aff *give_next_function(Level level, isl_schedule_node *node)
{
    isl_multi_union_pw_aff *band = isl_schedule_node_band_get_partial_schedule(node);
    bool may_permute = isl_schedule_node_band_get_permutable(node) == isl_bool_true;
    int members = may_permute ? isl_schedule_node_band_n_member(node) : 1;
    int loops_left = list_count(units_deepest(units_in(level.instances))->loops) - level.loops;
    int best = 0, best_score = members > 1 ? -1 : 0;
    for (int member = 0; member < members && members > 1; member++) {
        Merit merit = judge_member(level, band, member);
        // The CPU's lowering takes a rectangle by diagonals itself, and does so in a copy.
        merit.has_slow_chain &=
            level.order != ORDER_VECTOR_INSIDE || !is_upright(level, band, members);
        int own = score(level.order, merit, loops_left);
        if (own > best_score) {
            best = member;
            best_score = own;
        }
    }
    isl_union_pw_aff *function = isl_multi_union_pw_aff_get_at(band, best);
    for (int member = 1; member < members && best_score < 0; member++)
        function = isl_union_pw_aff_add(function, isl_multi_union_pw_aff_get_at(band, member));
    isl_multi_union_pw_aff_free(band);
    return function;
}

static const char *counter_name(Level level, isl_union_pw_aff *function)
{
    const ScheduleUnit *main = units_deepest(units_in(level.instances));
    const char *name = NULL;
    for (int index = 0; index < list_count(main->counters); index++)
        if (function_follows(function, main, index))
            name = name ? "wave" : ((const Variable *)list_at(main->counters, index))->name;
    return name ? name : "step";
}

// A condition that does not depend on the counter moves out of its loop.
static Stmt *with_body(Stmt *loop, Stmt *body)
{
    const Stmt *only = stmt_only_child(body);
    Expr *condition =
        only && only->kind == STMT_IF && !only->branch.otherwise ? only->branch.condition : NULL;
    bool moves = condition && !expr_mentions(condition, loop->loop.counter) &&
                 list_count(expr_find(condition, EXPR_LOAD)) == 0 &&
                 expr_without_traps(condition) == condition;
    loop->loop.body = stmt_block(list_copy(stmt_children(moves ? only->branch.then : body)));
    return moves ? stmt_if(condition, stmt_block(list_of(loop)), NULL) : loop;
}

static Stmt *generate_loop(Level level, isl_schedule_node *node)
{
    Model *model = level.scope.model;
    isl_union_pw_aff *function = give_next_function(level, node);
    Variable *counter = variable_new(counter_name(level, function), type_index);
    isl_pw_aff *value = affine_give_symbol(model, symbol_of_counter(model, counter));
    isl_union_set *instances = instances_between(isl_union_set_copy(level.instances), function,
                                                 isl_pw_aff_copy(value), value);
    isl_union_pw_aff_free(function);
    isl_union_set *visible =
        isl_union_set_intersect(isl_union_set_copy(instances), isl_union_set_copy(level.window));
    bool is_empty = isl_union_set_is_empty(visible) == isl_bool_true;
    Stmt *loop = is_empty ? NULL : loop_over_instances(level.scope, visible, counter, NULL);
    isl_union_set_free(visible);
    if (!loop) {
        isl_union_set_free(instances);
        return is_empty ? stmt_block(NULL) : NULL;
    }
    level.scope = scope_enter_loop(level.scope, &loop->loop);
    level.loops++;
    Stmt *body = generate_within(level, instances);
    return body ? with_body(loop, body) : NULL;
}

// A nest deeper than its units would spend its time on iterations that run nothing.
static bool has_loops_to_spare(Level level)
{
    int deepest = list_count(units_deepest(units_in(level.instances))->loops);
    return level.loops < MAX(deepest, HARMLESS_DEPTH);
}

static Stmt *generate(Level level)
{
    if (level.depth > MAX_LEVELS || model_is_over_budget(level.scope.model))
        return NULL;
    if (list_count(units_in(level.instances)) == 0)
        return stmt_block(NULL);
    isl_schedule_node *node = schedule_give_root(level.instances, level.dependences);
    enum isl_schedule_node_type type = isl_schedule_node_get_type(node);
    Stmt *code = NULL;
    if (type == isl_schedule_node_band)
        code = has_loops_to_spare(level) ? generate_loop(level, node) : NULL;
    else if (type == isl_schedule_node_sequence || type == isl_schedule_node_set)
        code = generate_sequence(level, node);
    else if (type == isl_schedule_node_leaf)
        code = generate_leaf(level);
    isl_schedule_node_free(node);
    return code;
}

Stmt *units_generate(Scope scope, const List *units, isl_union_set *window, LoopOrder order)
{
    isl_union_set *instances = units_give_instances(scope, units);
    Level level = {.scope = scope,
                   .window = isl_union_set_copy(window ? window : instances),
                   .dependences = units_give_dependences(scope, units, true),
                   .order = order};
    Stmt *code = generate_within(level, instances);
    isl_union_map_free(level.dependences);
    isl_union_set_free(level.window);
    return code;
}

Stmt *model_skew(Scope scope, Stmt *loop)
{
    const List *units = units_of_nest(scope, loop);
    return units ? units_generate(scope, units, NULL, ORDER_PARALLEL_OUTSIDE) : NULL;
}
