// Needs a nest that sweeps a table in place, each point after its neighbours, perhaps in a loop
// over time; gives a GPU's host loop over wavefronts of tiles.
//
//     for (wave) for each tile with row + column + lag * step == wave
//         for (diagonal) for each point of the tile on that diagonal
//
// Columns are first sheared until no point needs one to its right in an earlier row.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    ROWS,
    COLUMNS,
};

enum {
    TILE_COLUMNS = 64,
    FEWEST_ROWS = 16,
    TILE_BYTES = 24 * 1024, // With halos and padding, that fits any device's shared memory
    LONGEST_DISTANCE = 8,
    LARGEST_SHEAR = 2,
};

// From a point to a later one that touches the same element in the same step.
typedef struct {
    int64_t along[2];
} Distance;

typedef struct {
    const Loop *time; // Or NULL
    const Loop *loops[2];
    Stmt *body;
    List *moving; // Every variable that changes within the nest
    List *distances;
    bool ties_columns; // It writes an array that has no rows, so columns cannot be sheared
} Table;

// Which loop moves a subscript, by one element a step. Gives false if anything else moves it.
static bool find_mover(const Table *table, Expr *subscript, int *side, int64_t *slope)
{
    *side = -1;
    for (int each = ROWS; each <= COLUMNS; each++) {
        Variable *counter = table->loops[each]->counter;
        if (!expr_mentions(subscript, counter))
            continue;
        const Expr *found = expr_slope(subscript, counter);
        if (*side >= 0 || !found || found->kind != EXPR_INTEGER || ABS(found->integer) != 1)
            return false;
        *side = each;
        *slope = found->integer;
        subscript = expr_replace(subscript, counter, expr_index(0));
    }
    return host_can_evaluate(subscript) && !expr_mentions_any(subscript, table->moving);
}

static bool add_distance(Table *table, const Expr *store, const Expr *other)
{
    Distance distance = {{0, 0}};
    int movers[2] = {0, 0};
    for (int dimension = 0; dimension < store->count; dimension++) {
        int side;
        int64_t slope, difference;
        if (!find_mover(table, store->operands[dimension], &side, &slope) ||
            !expr_constant_difference(store->operands[dimension], other->operands[dimension],
                                      &difference) ||
            (side >= 0 && ABS(difference) > LONGEST_DISTANCE))
            return false;
        if (side >= 0) {
            distance.along[side] = difference * slope;
            movers[side]++;
        }
    }
    // An array with one element for each row or column only chains the points along it.
    bool is_still = distance.along[ROWS] == 0 && distance.along[COLUMNS] == 0;
    bool is_chain = movers[ROWS] + movers[COLUMNS] == 1 && is_still && !table->time;
    if (!is_chain && (movers[ROWS] != 1 || movers[COLUMNS] != 1))
        return false;
    table->ties_columns |= movers[ROWS] == 0;
    if (is_chain)
        distance = (Distance){{1 - movers[ROWS], 1 - movers[COLUMNS]}};
    if (distance.along[distance.along[ROWS] == 0] < 0)
        distance = (Distance){{-distance.along[ROWS], -distance.along[COLUMNS]}};
    list_add(table->distances, arena_copy(&distance, sizeof distance));
    return true;
}

static bool find_distances(Table *table, Stmt *nest)
{
    Uses uses = stmt_uses(nest);
    const List *loads = stmt_find_exprs(table->body, EXPR_LOAD);
    FOR_EACH (const Expr, store, stmt_targets(table->body)) {
        if (store->kind != EXPR_LOAD || !list_has(uses.arrays_written, store->array))
            continue;
        FOR_EACH (const Expr, load, loads)
            if (load->array == store->array &&
                (store->array->may_coincide || !add_distance(table, store, load)))
                return false;
    }
    return list_count(uses.variables_written) == 0;
}

// Whether points need both their own row and earlier ones; else a loop is parallel as it stands.
static bool needs_wavefronts(const Table *table)
{
    bool within_rows = false, between_rows = false;
    FOR_EACH (const Distance, distance, table->distances) {
        between_rows |= distance->along[ROWS] > 0;
        within_rows |= distance->along[ROWS] == 0 && distance->along[COLUMNS] > 0;
    }
    return within_rows && between_rows;
}

// The band's first `depth` loops are the time loop, if there are three, and the table's.
static bool read_table(Table *table, Stmt *nest, int depth)
{
    List *band = perfect_band(nest);
    if (list_count(band) < depth)
        return false;
    g_ptr_array_set_size(band, depth);
    *table = (Table){
        .time = depth > 2 ? &nest->loop : NULL,
        .loops = {&((Stmt *)list_at(band, depth - 2))->loop, &((Stmt *)list_last(band))->loop},
        .body = band_body(band),
        .moving = declared_variables(nest),
        .distances = list_new()};
    FOR_EACH (const Stmt, loop, band)
        FOR_EACH (Expr, bound, stmt_own_exprs(loop))
            if (!host_can_evaluate(bound) || expr_mentions_any(bound, table->moving) ||
                expr_without_traps(bound) != bound)
                return false;
    return find_distances(table, nest) && needs_wavefronts(table);
}

static int64_t sheared(const Distance *distance, int64_t shear)
{
    return distance->along[COLUMNS] + shear * distance->along[ROWS];
}

static int64_t least_shear(const Table *table)
{
    int64_t shear = 0;
    FOR_EACH (const Distance, distance, table->distances)
        while (sheared(distance, shear) < 0)
            shear++;
    return shear;
}

// A step may start on a tile one wave after the last that it needs: the next along either side, or
// along both.
static int64_t step_lag(const Table *table, int64_t shear)
{
    FOR_EACH (const Distance, distance, table->distances)
        if (distance->along[ROWS] != 0 && sheared(distance, shear) != 0)
            return 3;
    return 2;
}

static int64_t tile_rows(const Table *table)
{
    List *arrays = list_new();
    FOR_EACH (Expr, load, stmt_find_exprs(table->body, EXPR_LOAD))
        if (expr_mentions(load, table->loops[ROWS]->counter) &&
            expr_mentions(load, table->loops[COLUMNS]->counter))
            list_add_once(arrays, load->array);
    int64_t row_bytes = 0, rows = TILE_COLUMNS;
    FOR_EACH (const Array, array, arrays)
        row_bytes += TILE_COLUMNS * array->element->size;
    while (rows > FEWEST_ROWS && rows * row_bytes > TILE_BYTES)
        rows /= 2;
    return rows;
}

typedef struct {
    const Table *table;
    int64_t shear, sides[2];
    Expr *first[2], *counts[2]; // Of the grid of tiles, in sheared coordinates
} Tiles;

static Expr *floor_divide(Expr *value, int64_t divisor)
{
    return expr_binary(OP_FLOOR_DIVIDE, expr_simplify(value), expr_index(divisor));
}

// Where it can, a tile's rows start at a multiple of their length.
static Tiles lay_tiles(const Table *table, int64_t shear)
{
    const Loop *rows = table->loops[ROWS], *columns = table->loops[COLUMNS];
    Tiles tiles = {table, shear, {tile_rows(table), TILE_COLUMNS}, {rows->lower}, {NULL}};
    Expr *first = expr_simplify(expr_add(columns->lower, expr_scale(rows->lower, shear)));
    tiles.first[COLUMNS] =
        first->kind == EXPR_INTEGER ? expr_index(first->integer & -(int64_t)TILE_COLUMNS) : first;
    Expr *ends[] = {rows->upper,
                    expr_add(columns->upper, expr_scale(expr_offset(rows->upper, -1), shear))};
    for (int side = ROWS; side <= COLUMNS; side++)
        tiles.counts[side] = expr_divide_up(
            expr_simplify(expr_subtract(ends[side], tiles.first[side])), tiles.sides[side]);
    return tiles;
}

static Stmt *run_tile(const Tiles *tiles, Expr *const *numbers)
{
    const Loop *rows = tiles->table->loops[ROWS], *columns = tiles->table->loops[COLUMNS];
    Expr *diagonal = expr_variable(variable_new("diagonal", type_index));
    Expr *down = expr_variable(variable_new("down", type_index)), *place[2];
    Expr *offsets[] = {down, expr_subtract(diagonal, down)};
    for (int side = ROWS; side <= COLUMNS; side++)
        place[side] =
            expr_add(expr_add(tiles->first[side], expr_scale(numbers[side], tiles->sides[side])),
                     offsets[side]);
    place[COLUMNS] = expr_subtract(place[COLUMNS], expr_scale(place[ROWS], tiles->shear));
    Expr *is_point = expr_and(expr_less(place[ROWS], rows->upper),
                              expr_and(expr_binary(OP_LESS_EQUAL, columns->lower, place[COLUMNS]),
                                       expr_less(place[COLUMNS], columns->upper)));
    Stmt *point = stmt_replace(stmt_replace(tiles->table->body, rows->counter, place[ROWS]),
                               columns->counter, place[COLUMNS]);
    return tile_by_diagonals(diagonal, down, tiles->sides[ROWS], tiles->sides[COLUMNS],
                             stmt_if(is_point, point, NULL));
}

Stmt *tile_by_diagonals(Expr *diagonal, Expr *row, int64_t rows, int64_t columns, Stmt *point)
{
    point = stmt_simplify(point);
    Stmt *points = stmt_for(
        row->variable, expr_maximum(expr_index(0), expr_offset(diagonal, 1 - columns)),
        expr_minimum(expr_index(rows), expr_offset(diagonal, 1)), stmt_block(list_of(point)));
    Stmt *diagonals = stmt_for(diagonal->variable, expr_index(0), expr_index(rows + columns - 1),
                               stmt_block(list_of(points)));
    points->loop.is_independent = diagonals->loop.is_sequential = true;
    return stmt_block(list_of(diagonals));
}

// The loop over the tiles of one step whose row and column add up to `sum`.
static Stmt *tiles_of_step(const Tiles *tiles, Expr *sum)
{
    const char *name = arena_printf("%s_tile", tiles->table->loops[ROWS]->counter->name);
    Expr *row = expr_variable(variable_new(name, type_index)), *next = expr_offset(sum, 1);
    Expr *lower = expr_maximum(expr_index(0), expr_subtract(next, tiles->counts[COLUMNS]));
    return stmt_for(row->variable, expr_simplify(lower),
                    expr_simplify(expr_minimum(tiles->counts[ROWS], next)),
                    run_tile(tiles, (Expr *[]){row, expr_subtract(sum, row)}));
}

Stmt *tile_wavefronts(Scope scope, Stmt *loop)
{
    Table table;
    if (!read_table(&table, loop, 2) && !read_table(&table, loop, 3))
        return NULL;
    int64_t shear = least_shear(&table), lag = step_lag(&table, shear);
    if (shear > (table.ties_columns ? 0 : LARGEST_SHEAR))
        return NULL;
    Tiles tiles = lay_tiles(&table, shear);
    Expr *wave = expr_variable(variable_new("wave", type_index));
    Expr *span = expr_offset(expr_add(tiles.counts[ROWS], tiles.counts[COLUMNS]), -1);
    Stmt *nest, *waves = stmt_for(wave->variable, expr_index(0), span, stmt_block(NULL));
    if (table.time) {
        const Loop *time = table.time;
        Expr *done = expr_subtract(expr_variable(time->counter), time->lower);
        Expr *first = expr_offset(floor_divide(expr_subtract(wave, span), lag), 1);
        Expr *end = expr_offset(floor_divide(wave, lag), 1);
        Stmt *step = tiles_of_step(&tiles, expr_subtract(wave, expr_scale(done, lag)));
        nest = stmt_for(time->counter, expr_maximum(time->lower, expr_add(time->lower, first)),
                        expr_minimum(time->upper, expr_add(time->lower, end)),
                        stmt_block(list_of(step)));
        Expr *later = expr_offset(expr_subtract(time->upper, time->lower), -1);
        waves->loop.upper = expr_add(span, expr_scale(later, lag));
    } else {
        nest = tiles_of_step(&tiles, wave);
    }
    waves->loop.upper = expr_simplify(waves->loop.upper);
    List *band = perfect_band(stmt_clone(nest));
    g_ptr_array_set_size(band, table.time ? 2 : 1);
    Piece *piece = piece_from_tiles(scope_enter_loop(scope, &waves->loop), band);
    if (!piece)
        return NULL;
    piece->kernel->optimisation = "gpu-wave-tile";
    stmt_splice(waves->loop.body, pieces_as_host(list_of(piece)));
    return waves;
}
