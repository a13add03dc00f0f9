// Needs a region's body; gives one whose stencils read a rebuilt copy of an array. A new first
// stage loads every other row and predicts those between, and fusion then keeps its result on chip.
//
//     out[y] = in[y - 1] + ...    =>    in_predicted[r] = r is even ? in_kept[r / 2] : a guess
//                                       out[y] = in_predicted[y - 1] + ...
#include "plan/approximate.h"

#include "ir/polynomial.h"
#include "ir/walk.h"
#include "model/footprint.h"

#include "heddle_runtime.h"

enum {
    LOADED_ROWS = 4 // Two on each side of a skipped one
};

static List *loads_of(Stmt *nest, const Array *array)
{
    List *loads = list_new();
    FOR_EACH (Expr, load, stmt_find_exprs(nest, EXPR_LOAD))
        if (load->array == array)
            list_add(loads, load);
    return loads;
}

// The outermost counter that moves this subscript of all the loads, or NULL.
static Variable *leading_counter(Stmt *nest, const List *loads, int dimension)
{
    FOR_EACH (const Stmt, loop, list_count(loads) > 0 ? stmt_find(nest, STMT_FOR) : NULL) {
        bool moves_all = true;
        FOR_EACH (const Expr, load, loads)
            moves_all &= expr_mentions(load->operands[dimension], loop->loop.counter);
        if (moves_all)
            return loop->loop.counter;
    }
    return NULL;
}

// Whether one point of a nest reads neighbouring elements along a dimension.
static bool has_window(Stmt *nest, const Array *array, int dimension)
{
    const List *loads = loads_of(nest, array);
    const Variable *leader = leading_counter(nest, loads, dimension);
    FOR_EACH (const Expr, load, leader ? loads : NULL) {
        Expr *subscript = load->operands[dimension];
        if (!expr_equal(subscript, ((const Expr *)list_at(loads, 0))->operands[dimension]))
            return true;
        FOR_EACH (const Stmt, loop, stmt_find(nest, STMT_FOR))
            if (loop->loop.counter != leader && expr_mentions(subscript, loop->loop.counter))
                return true;
    }
    return false;
}

// The same, or a later nest does so with what this one makes, as in a separable blur.
static bool mixes_along(const List *nests, int index, const Array *array, int dimension)
{
    Stmt *nest = list_at(nests, index);
    if (has_window(nest, array, dimension))
        return true;
    const Variable *leader = leading_counter(nest, loads_of(nest, array), dimension);
    FOR_EACH (const Array, made, leader ? stmt_uses(nest).arrays_written : NULL)
        for (int along = 0; along < made->rank; along++)
            for (int later = index + 1; later < list_count(nests); later++)
                if (leading_counter(nest, loads_of(nest, made), along) == leader &&
                    has_window(list_at(nests, later), made, along))
                    return true;
    return false;
}

// Finds the outermost dimension that some nests mix, since skipping along it saves whole rows.
static bool find_stencils(Prediction *prediction, const List *nests)
{
    for (int dimension = 0; dimension < prediction->source->rank; dimension++) {
        prediction->dimension = dimension;
        for (int index = 0; index < list_count(nests); index++)
            if (mixes_along(nests, index, prediction->source, dimension))
                list_add(prediction->stencils, list_at(nests, index));
        if (list_count(prediction->stencils) > 0)
            return true;
    }
    return false;
}

// What the stencils read of the array, or NULL if data decides that.
static const Box *box_read(Scope scope, const Prediction *prediction, Stmt *body)
{
    List *accesses = list_new();
    FOR_EACH (const Access, access, model_accesses(scope, body))
        FOR_EACH (const Stmt, stencil, prediction->stencils)
            if (access->object == prediction->source && list_has(access->ancestors, stencil))
                list_add(accesses, access);
    const Footprint *footprint = list_last(model_footprints(scope, accesses));
    return footprint && !footprint->is_uncertain && !footprint->is_unbounded ? footprint->read
                                                                             : NULL;
}

// The same memory, of which it sees the rows from `first` on in steps of two.
static Array *kept_rows(const Array *source, int dimension, Expr *first)
{
    Array *kept = arena_copy(source, sizeof *source);
    Expr *skipped = expr_multiply(first, source->strides[dimension]);
    kept->name = arena_printf("%s_kept", source->name);
    kept->base =
        expr_cast(source->base->type, expr_add(expr_cast(type_index, source->base),
                                               expr_scale(skipped, source->element->size)));
    kept->strides[dimension] = expr_scale(source->strides[dimension], 2);
    kept->declared_extent = NULL;
    return kept;
}

static Array *table_array(const Array *source, int number)
{
    Array *table = ARENA_NEW(Array);
    Expr *operand = expr_index(number);
    *table =
        (Array){.name = arena_printf("%s_table", source->name),
                .element = type_float,
                .storage = STORAGE_USER,
                .rank = 1,
                .strides = {expr_index(1)},
                .base = expr_intrinsic("prediction_table", type_pointer(type_float), 1, &operand)};
    return table;
}

// A NaN gives the lowest.
static Expr *bounded(Expr *value, Expr *lowest, Expr *highest)
{
    return expr_select(expr_less(lowest, value),
                       expr_select(expr_less(value, highest), value, highest), lowest);
}

// The table's entry for a bend, as heddle_runtime.h describes.
static Expr *correction(Stmt *block, Array *table, Expr *bend)
{
    const Type *type = bend->type;
    Expr *last = expr_index(HEDDLE_CORRECTIONS - 1), *scale_place = expr_index(HEDDLE_CORRECTIONS);

    Expr *scaled = expr_multiply(bend, expr_cast(type, expr_load(table, &scale_place)));
    Expr *place =
        stmt_let(block, "bend", expr_add(scaled, expr_number(type, HEDDLE_CORRECTIONS / 2)));
    Expr *whole = expr_cast(type_int, bounded(place, expr_number(type, 0), expr_cast(type, last)));
    Expr *entry = expr_minimum(expr_maximum(expr_cast(type_index, whole), expr_index(0)), last);
    return expr_cast(type, expr_load(table, &entry));
}

// The guess lies between its neighbours, so it is a value that the program could have met.
static Expr *guess(Stmt *block, const Prediction *prediction, Expr *const loaded[LOADED_ROWS])
{
    const Type *element = prediction->source->element;
    const Type *type = element == type_float || element->size <= 2 ? type_float : type_double;
    Expr *earlier = stmt_let(block, "earlier", expr_cast(type, loaded[0]));
    Expr *before = stmt_let(block, "before", expr_cast(type, loaded[1]));
    Expr *after = stmt_let(block, "after", expr_cast(type, loaded[2]));
    Expr *later = stmt_let(block, "later", expr_cast(type, loaded[3]));
    Expr *bend = expr_add(expr_subtract(earlier, before), expr_subtract(later, after));
    Expr *half = expr_real(type, 0.5), *rises = expr_less(before, after);
    Expr *middle = expr_add(expr_multiply(half, before), expr_multiply(half, after));
    Expr *corrected = expr_add(middle, correction(block, prediction->table, bend));
    Expr *value = stmt_let(block, "guess", corrected);
    Expr *lowest = expr_select(rises, before, after), *highest = expr_select(rises, after, before);
    value = expr_select(expr_less(value, lowest), lowest,
                        expr_select(expr_less(highest, value), highest, value));
    return expr_cast(element, type_is_float(element) ? value : expr_math("rint", type, 1, &value));
}

static Expr *halved(Expr *value)
{
    return expr_binary(OP_FLOOR_DIVIDE, expr_simplify(value), expr_index(2));
}

static Stmt *rebuild_point(const Prediction *prediction, const Box *box, Expr *const *point)
{
    int dimension = prediction->dimension;
    Expr *first = box->lower[dimension], *distance = expr_subtract(point[dimension], first);
    Expr *row = halved(distance);
    Expr *last_row = halved(expr_subtract(expr_offset(box->upper[dimension], -1), first));
    Expr *rows[] = {expr_maximum(expr_offset(row, -1), expr_index(0)), row,
                    expr_minimum(expr_offset(row, 1), last_row),
                    expr_minimum(expr_offset(row, 2), last_row)};
    Expr **subscripts = arena_copy(point, sizeof(Expr *) * MAX_RANK), *loaded[LOADED_ROWS];
    for (int index = 0; index < LOADED_ROWS; index++) {
        subscripts[dimension] = rows[index];
        loaded[index] = expr_load(prediction->kept, subscripts);
    }
    Stmt *block = stmt_block(NULL), *skipped = stmt_block(NULL);
    Expr *value = stmt_let(block, "value", loaded[1]);
    loaded[1] = value;
    stmt_append(skipped, stmt_assign(value, guess(skipped, prediction, loaded)));
    stmt_append(block, stmt_if(expr_less(expr_scale(row, 2), distance), skipped, NULL));
    stmt_append(block, stmt_assign(expr_load(prediction->rebuilt, point), value));
    return block;
}

static Stmt *set_origin(Stmt *stmt, void *origin)
{
    stmt->origin = origin;
    return stmt;
}

static Stmt *rebuild_nest(const Prediction *prediction, const Box *box)
{
    int rank = prediction->source->rank;
    Expr *point[MAX_RANK] = {0};
    for (int dimension = 0; dimension < rank; dimension++) {
        const char *name = dimension == prediction->dimension ? "row" : "place";
        point[dimension] = expr_variable(variable_new(name, type_index));
    }
    Stmt *nest = rebuild_point(prediction, box, point);
    for (int dimension = rank - 1; dimension >= 0; dimension--) {
        Expr *lower = box->lower[dimension], *upper = box->upper[dimension];
        nest = stmt_for(point[dimension]->variable, lower,
                        dimension == 0 ? expr_select(box->is_touched, upper, lower) : upper, nest);
    }
    const Stmt *first_loop = list_at(stmt_find(list_at(prediction->stencils, 0), STMT_FOR), 0);
    return stmt_rewrite(nest, set_origin, (void *)first_loop->origin);
}

// Doubles hold every value of the other types exactly.
static bool can_be_predicted(const Array *array, const List *written)
{
    return array->storage == STORAGE_USER && !array->table_depth && !list_has(written, array) &&
           (type_is_float(array->element) ||
            (array->element->kind == TYPE_INTEGER && array->element->size < 8));
}

static Stmt *predict_array(Scope scope, Program *program, Stmt *body, Array *array)
{
    Prediction *prediction = ARENA_NEW(Prediction);
    *prediction = (Prediction){.source = array, .stencils = list_new()};
    const List *nests = stmt_children(body);
    const Box *box = find_stencils(prediction, nests) ? box_read(scope, prediction, body) : NULL;
    if (!box)
        return body;
    prediction->kept = kept_rows(array, prediction->dimension, box->lower[prediction->dimension]);
    prediction->table = table_array(array, list_count(program->predictions));
    prediction->rebuilt =
        array_new_temporary(arena_printf("%s_predicted", array->name), array->element, array->rank);
    list_add(program->predictions, prediction);

    GHashTable *replacements = table_new();
    g_hash_table_insert(replacements, array, prediction->rebuilt);
    Stmt *result = stmt_block(NULL);
    FOR_EACH (Stmt, nest, nests) {
        if (nest == list_at(prediction->stencils, 0))
            stmt_append(result, rebuild_nest(prediction, box));
        stmt_append(result, list_has(prediction->stencils, nest)
                                ? stmt_substitute(nest, replacements)
                                : nest);
    }
    return result;
}

// Whatever a nest writes is approximate if anything that it reads is. A scalar that crosses from
// one nest to another is not followed, and makes all later results so.
static List *approximate_arrays(const Program *program, Stmt *body)
{
    List *arrays = list_new();
    FOR_EACH (const Prediction, prediction, program->predictions)
        list_add(arrays, prediction->rebuilt);
    bool reaches_all = false;
    FOR_EACH (Stmt, nest, stmt_children(body)) {
        Uses uses = stmt_uses(nest);
        if (!reaches_all && !arrays_may_meet(uses.arrays_read, arrays))
            continue;
        list_add_all(arrays, uses.arrays_written);
        reaches_all |= nest->kind == STMT_DECLARE || list_count(uses.variables_written) > 0;
    }
    return arrays;
}

Stmt *approximate_body(Scope scope, Program *program, Stmt *body, const List *names)
{
    program->predictions = list_new();
    Uses uses = stmt_uses(body);
    FOR_EACH (Array, array, uses.arrays_read)
        if (names &&
            g_ptr_array_find_with_equal_func((List *)names, array->name, g_str_equal, NULL) &&
            can_be_predicted(array, uses.arrays_written))
            body = predict_array(scope, program, body, array);
    if (list_count(program->predictions) > 0)
        program->approximate_arrays = approximate_arrays(program, body);
    return body;
}

void approximate_explain(const Program *program, List *remarks)
{
    FOR_EACH (const Prediction, prediction, program->predictions) {
        const Stmt *loop = list_at(stmt_find(list_at(prediction->stencils, 0), STMT_FOR), 0);
        remark_add(remarks, REMARK_DECISION,
                   loop->origin ? loop->origin->location : program->region->location,
                   "--approximate: along subscript %d of '%s', every other element is predicted",
                   prediction->dimension + 1, prediction->source->name);
    }
}
