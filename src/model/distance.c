// How far an access lies from the point that makes it.
//
// The sets of accesses treat (w + 1) / 2 as a value of its own and x % w as any below w, which
// keeps other questions quick. A close look reads both for what they are, for one subscript.
#include "model/distance.h"

#include <isl/ilp.h>

#include "model/affine.h"

// Takes the value.
static bool read_small_integer(isl_val *value, int64_t *result)
{
    bool is_small = isl_val_is_int(value) == isl_bool_true &&
                    isl_val_cmp_si(value, INT32_MIN) > 0 && isl_val_cmp_si(value, INT32_MAX) < 0;
    *result = is_small ? isl_val_get_num_si(value) : 0;
    isl_val_free(value);
    return is_small;
}

// Takes the set, one of whose dimensions is the subscript.
static bool find_bounds(Model *model, isl_set *elements, int dimension, Pace pace, Span *span)
{
    bool has_counter = pace.counter != NULL;
    isl_set *points =
        set_lift_counters(model, elements, has_counter ? list_of(pace.counter) : NULL);
    isl_aff *distance =
        isl_aff_zero_on_domain(isl_local_space_from_space(isl_set_get_space(points)));
    distance =
        isl_aff_set_coefficient_si(distance, isl_dim_in, dimension + has_counter, (int)pace.steps);
    if (has_counter)
        distance = isl_aff_set_coefficient_si(distance, isl_dim_in, 0, (int)-pace.elements);
    bool is_bounded = read_small_integer(isl_set_min_val(points, distance), &span->lowest) &&
                      read_small_integer(isl_set_max_val(points, distance), &span->highest);
    isl_aff_free(distance);
    isl_set_free(points);
    return is_bounded;
}

bool subscript_distance(Model *model, const Access *access, int dimension, Pace pace, Span *span)
{
    return find_bounds(model, isl_set_copy(access->elements), dimension, pace, span);
}

// Takes the set, and ties each of its symbols to the value that it stands for.
static isl_set *define_symbols(Reader *reader, isl_set *points)
{
    for (int position = isl_set_dim(points, isl_dim_param) - 1; position >= 0 && points;
         position--) {
        isl_id *id = isl_set_get_dim_id(points, isl_dim_param, (unsigned)position);
        const Symbol *symbol = isl_id_get_user(id);
        isl_id_free(id);
        if (!symbol->value ||
            isl_set_involves_dims(points, isl_dim_param, (unsigned)position, 1) != isl_bool_true)
            continue;
        isl_pw_aff *own = affine_give_symbol(reader->model, symbol);
        isl_set *defined = isl_pw_aff_eq_set(own, reader_give_value(reader, symbol->value));
        defined = isl_set_align_params(defined, isl_set_get_space(points));
        points = isl_set_intersect(points, defined);
    }
    return points;
}

bool subscript_distance_closely(Model *model, const Access *access, Expr *subscript,
                                Expr *assumption, Pace pace, Span *span)
{
    Stmt *tree = stmt_block(list_copy(stmt_children(model->prologue)));
    stmt_append(tree, list_at(access->ancestors, 0));
    Reader reader = reader_open(model, tree);
    reader.is_close = true;
    isl_set *points = isl_set_coalesce(isl_set_params(isl_set_copy(access->elements)));
    Truth truth = reader_give_truth(&reader, assumption);
    isl_set_free(truth.when_false);
    points = isl_set_intersect(define_symbols(&reader, points), truth.when_true);
    isl_set *elements = isl_set_from_pw_aff(reader_give_value(&reader, subscript));
    reader_close(&reader);
    return find_bounds(model, isl_set_intersect_params(elements, points), 0, pace, span);
}
