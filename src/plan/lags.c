// Needs a loop over time; gives its passes and their lags. See lags.h.
#include "plan/lags.h"

#include "ir/polynomial.h"
#include "model/dependence.h"
#include "model/distance.h"

enum {
    MOST_PASSES = 24,
    MOST_COLOURS = 4,
    LONGEST_REACH = 16,
};

// How far from its pass's position an access may be.
typedef struct {
    const Access *access;
    bool is_on_grid;
    int64_t lowest[MAX_GRID_AXES], highest[MAX_GRID_AXES];
} Reach;

typedef struct {
    Scope scope; // Within the loop over time
    Variable *time;
    List *written;
    int rank;                      // Of the arrays that span the grid
    int dimensions[MAX_GRID_AXES]; // Their subscript for each axis
    Lags *lags;
} Survey;

static List *long_counters(Stmt *tree)
{
    List *counters = list_new();
    FOR_EACH (const Stmt, loop, stmt_find(tree, STMT_FOR))
        if (!axis_is_short(loop))
            list_add(counters, loop->loop.counter);
    return counters;
}

// Then each pass walks down a column, as a recurrence by length does, and other tiles suit it
// better.
static bool steps_along_rows(const Survey *survey, const List *loads)
{
    FOR_EACH (const Expr, load, loads) {
        const Expr *slope = load->count > 1 && list_has(survey->written, load->array)
                                ? load_slope(load, survey->time)
                                : NULL;
        if (slope && expr_is_integer(slope, 1) && !expr_mentions(load->operands[0], survey->time))
            return true;
    }
    return false;
}

// The grid's axes are the subscripts that long loops move in the written arrays of most rank.
static bool find_axes(Survey *survey, Stmt *step)
{
    const List *counters = long_counters(step), *loads = stmt_find_exprs(step, EXPR_LOAD);
    FOR_EACH (const Array, array, survey->written)
        survey->rank = MAX(survey->rank, array->rank);
    Lags *lags = survey->lags;
    for (int dimension = 0; dimension < survey->rank; dimension++) {
        bool moves = false;
        FOR_EACH (const Expr, load, loads)
            moves |= load->count == survey->rank && list_has(survey->written, load->array) &&
                     expr_mentions_any(load->operands[dimension], counters);
        if (moves && lags->axis_count == MAX_GRID_AXES)
            return false;
        if (moves)
            survey->dimensions[lags->axis_count++] = dimension;
    }
    if (steps_along_rows(survey, loads))
        return false;
    List *arrays = list_new();
    FOR_EACH (const Expr, load, loads)
        if (load->count >= lags->axis_count && expr_mentions_any((Expr *)load, counters))
            list_add_once(arrays, load->array);
    FOR_EACH (const Array, array, arrays)
        lags->point_bytes += array->element->size;
    return lags->axis_count > 0;
}

static bool is_on_grid(const Survey *survey, const Access *access)
{
    return access->place->count == survey->rank && list_has(survey->written, access->object);
}

// The element that gives a pass its position.
static Expr *find_anchor(const Survey *survey, const List *accesses)
{
    const Access *anchor = NULL;
    FOR_EACH (const Access, access, accesses)
        if (is_on_grid(survey, access) && (!anchor || (access->writes && !anchor->writes)))
            anchor = access;
    return anchor ? anchor->place : NULL;
}

static bool is_plain(Expr *expr, const List *unfixed)
{
    return host_can_evaluate(expr) && expr_without_traps(expr) == expr &&
           !expr_mentions_any(expr, unfixed);
}

// `unfixed` holds the variables that a tile does not know when it comes to this axis.
static bool find_course(Course *course, Expr *position, const List *band, const List *unfixed)
{
    *course = (Course){.offset = position, .slope = 1};
    FOR_EACH (const Stmt, loop, band)
        if (list_has(unfixed, loop->loop.counter) && expr_mentions(position, loop->loop.counter))
            course->loop = loop;
    if (!course->loop)
        return is_plain(position, unfixed);
    const Loop *loop = &course->loop->loop;
    const Expr *slope = expr_slope(position, loop->counter);
    if (!slope || slope->kind != EXPR_INTEGER || slope->integer <= 0)
        return false;
    course->slope = slope->integer;
    course->offset = expr_simplify(expr_replace(position, loop->counter, expr_index(0)));
    return is_plain(course->offset, unfixed) && is_plain(loop->lower, unfixed) &&
           is_plain(loop->upper, unfixed);
}

static bool find_courses(const Survey *survey, GridPass *pass, Stmt *nest, const Expr *anchor)
{
    List *band = perfect_band(nest), *unfixed = band_counters(stmt_find(nest, STMT_FOR));
    List *others = long_counters(nest);
    FOR_EACH (const Stmt, declaration, stmt_find(nest, STMT_DECLARE))
        list_add(unfixed, declaration->declare.variable);
    int last = survey->lags->axis_count - 1;
    for (int axis = 0; axis <= last; axis++) {
        // Only along a row may the course depend on the row, as in a red-black sweep.
        for (int outer = 0; outer < last && axis == last; outer++)
            if (pass->courses[outer].loop)
                g_ptr_array_remove(unfixed, pass->courses[outer].loop->loop.counter);
        Course *course = &pass->courses[axis];
        if (!find_course(course, anchor->operands[survey->dimensions[axis]], band, unfixed) ||
            (axis < last && course->slope != 1))
            return false;
        for (int outer = 0; outer < axis && course->loop; outer++)
            if (pass->courses[outer].loop == course->loop)
                return false;
        if (course->loop)
            g_ptr_array_remove(others, course->loop->loop.counter);
    }
    return list_count(others) == 0;
}

// Takes the outer loops that are parallel, which must include those of the courses.
static bool find_band(const Survey *survey, GridPass *pass, Stmt *nest, const List *accesses)
{
    pass->band = list_new();
    FOR_EACH (const Stmt, loop, perfect_band(nest)) {
        if (!carried_is_nothing(
                model_carried(survey->scope.model, accesses, loop, band_counters(pass->band))))
            break;
        list_add(pass->band, loop);
    }
    pass->body = list_count(pass->band) > 0 ? band_body(pass->band) : nest;
    for (int axis = 0; axis < survey->lags->axis_count; axis++)
        if (pass->courses[axis].loop && !list_has(pass->band, pass->courses[axis].loop))
            return false;
    return true;
}

static bool measure_reach(const Survey *survey, const GridPass *pass, const Expr *anchor,
                          Reach *reach, int axis)
{
    int dimension = survey->dimensions[axis];
    int64_t *lowest = &reach->lowest[axis], *highest = &reach->highest[axis];
    const Course *course = &pass->courses[axis];
    Pace pace = {course->loop ? course->loop->loop.counter : NULL, course->slope, 1};
    Span span;
    if (expr_constant_difference(reach->access->place->operands[dimension],
                                 anchor->operands[dimension], lowest)) {
        *highest = *lowest;
    } else if (course->offset->kind == EXPR_INTEGER &&
               subscript_distance(survey->scope.model, reach->access, dimension, pace, &span)) {
        *lowest = span.lowest - course->offset->integer;
        *highest = span.highest - course->offset->integer;
    } else {
        return false;
    }
    return *lowest >= -LONGEST_REACH && *highest <= LONGEST_REACH;
}

static bool find_reaches(const Survey *survey, GridPass *pass, const Expr *anchor,
                         const List *accesses)
{
    pass->reaches = list_new();
    FOR_EACH (const Access, access, accesses) {
        Reach reach = {.access = access, .is_on_grid = is_on_grid(survey, access)};
        for (int axis = 0; axis < survey->lags->axis_count && reach.is_on_grid; axis++)
            if (!measure_reach(survey, pass, anchor, &reach, axis))
                return false;
        list_add(pass->reaches, arena_copy(&reach, sizeof reach));
    }
    return true;
}

static bool add_pass(const Survey *survey, Stmt *nest, Expr *condition)
{
    GridPass pass = {.condition = condition};
    const List *accesses = model_accesses(survey->scope, nest);
    const Expr *anchor = find_anchor(survey, accesses);
    if (!anchor || list_count(survey->lags->passes) == MOST_PASSES ||
        !find_courses(survey, &pass, nest, anchor) ||
        !find_reaches(survey, &pass, anchor, accesses) || !find_band(survey, &pass, nest, accesses))
        return false;
    list_add(survey->lags->passes, arena_copy(&pass, sizeof pass));
    return true;
}

static bool add_passes(const Survey *survey, Stmt *block, Expr *condition);

// A short loop around whole sweeps counts colours or stages. A loop that treats both edges of the
// grid is two passes.
static bool add_passes_of_loop(const Survey *survey, Stmt *loop, Expr *condition)
{
    if (add_pass(survey, loop, condition))
        return true;
    int64_t trips = band_constant_size(list_of(loop));
    bool is_added = true;
    if (trips >= 0 && trips <= MOST_COLOURS) {
        for (int64_t trip = 0; trip < trips && is_added; trip++) {
            Expr *value = expr_offset(loop->loop.lower, trip);
            Stmt *copy = stmt_clone(stmt_replace(loop->loop.body, loop->loop.counter, value));
            is_added = add_passes(survey, copy, condition);
        }
        return is_added;
    }
    const List *parts = distribute_loop(survey->scope, loop);
    FOR_EACH (Stmt, part, parts)
        is_added = is_added && list_count(parts) > 1 && add_pass(survey, part, condition);
    return is_added;
}

static bool add_passes(const Survey *survey, Stmt *block, Expr *condition)
{
    FOR_EACH (Stmt, child, inline_block_scalars(block)->children) {
        bool is_added = false;
        if (child->kind == STMT_IF && is_plain(child->branch.condition, NULL)) {
            Expr *test = child->branch.condition;
            is_added =
                add_passes(survey, child->branch.then, expr_and(condition, test)) &&
                (!child->branch.otherwise ||
                 add_passes(survey, child->branch.otherwise, expr_and(condition, expr_not(test))));
        } else if (child->kind == STMT_FOR) {
            is_added = add_passes_of_loop(survey, child, condition);
        } else if (!stmt_declared(child)) {
            is_added = add_pass(survey, child, condition);
        }
        if (!is_added)
            return false;
    }
    return true;
}

// A statement that stays at one place keeps its own order, so it may record what it finds there.
static bool stands_still(const Survey *survey, const GridPass *pass)
{
    for (int axis = 0; axis < survey->lags->axis_count; axis++)
        if (pass->courses[axis].loop || expr_mentions(pass->courses[axis].offset, survey->time))
            return false;
    return true;
}

// How far `later` must be behind `earlier` on each axis, or INT32_MIN where they share nothing.
// False if no distance will do.
static bool find_gaps(const Survey *survey, const GridPass *earlier, const GridPass *later,
                      int64_t *gaps)
{
    Model *model = survey->scope.model;
    for (int axis = 0; axis < MAX_GRID_AXES; axis++)
        gaps[axis] = INT32_MIN;
    FOR_EACH (const Reach, first, earlier->reaches)
        FOR_EACH (const Reach, second, later->reaches) {
            if (!accesses_conflict(model, first->access, second->access))
                continue;
            if (!first->is_on_grid || !second->is_on_grid) {
                if (earlier != later || !stands_still(survey, later))
                    return false;
                continue;
            }
            for (int axis = 0; axis < survey->lags->axis_count; axis++)
                gaps[axis] = MAX(gaps[axis], second->highest[axis] - first->lowest[axis]);
        }
    return true;
}

static bool set_lags(const Survey *survey)
{
    Lags *lags = survey->lags;
    int count = list_count(lags->passes);
    int64_t gaps[MOST_PASSES][MOST_PASSES][MAX_GRID_AXES];
    GridPass **passes = (GridPass **)lags->passes->pdata;
    for (int first = 0; first < count; first++)
        for (int second = 0; second < count; second++)
            if (!find_gaps(survey, passes[first], passes[second], gaps[first][second]))
                return false;
    for (int axis = 0; axis < lags->axis_count; axis++) {
        int64_t lag[MOST_PASSES] = {0};
        for (int second = 0; second < count; second++) {
            for (int first = 0; first < second; first++)
                lag[second] = MAX(lag[second], lag[first] + gaps[first][second][axis]);
            passes[second]->courses[axis].lag = lag[second];
        }
        for (int first = 0; first < count; first++)
            for (int second = 0; second < count; second++)
                lags->step_lags[axis] = MAX(lags->step_lags[axis],
                                            lag[first] + gaps[first][second][axis] - lag[second]);
    }
    return true;
}

static bool covers_grid(const Lags *lags, const GridPass *pass)
{
    for (int axis = 0; axis < lags->axis_count; axis++)
        if (!pass->courses[axis].loop)
            return false;
    return true;
}

Lags *lags_of_loop(Scope scope, Stmt *loop)
{
    Uses uses = stmt_uses(loop);
    if (list_count(uses.variables_written) > 0 || list_count(stmt_find(loop, STMT_WHILE)) > 0 ||
        !is_plain(loop->loop.lower, NULL) || !is_plain(loop->loop.upper, NULL))
        return NULL;
    Lags *lags = ARENA_NEW(Lags);
    lags->passes = list_new();
    Survey survey = {.scope = scope_enter_loop(scope, &loop->loop),
                     .time = loop->loop.counter,
                     .written = uses.arrays_written,
                     .lags = lags};
    // An array that may be a written one under another name must be kept track of too.
    FOR_EACH (Array, array, uses.arrays_read)
        if (array->may_coincide)
            list_add_once(survey.written, array);
    if (!find_axes(&survey, loop->loop.body) ||
        !add_passes(&survey, loop->loop.body, expr_bool(true)))
        return NULL;
    FOR_EACH (const GridPass, pass, lags->passes)
        if (!lags->main && covers_grid(lags, pass))
            lags->main = pass;
    return lags->main && set_lags(&survey) ? lags : NULL;
}
