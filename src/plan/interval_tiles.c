// Needs a recurrence over intervals; gives a host loop over the diagonals of its square tiles.
//
// Most splits of a tile's intervals fall between its rows and its columns. Both their parts lie in
// finished tiles, so they are one contraction. The tile then takes the rest: on a CPU row by row,
// upwards, and on a GPU by its own diagonals. A CPU takes all splits that way if they must keep
// their order.
#include "plan/intervals.h"

#include "ir/polynomial.h"

enum {
    // A side of this many bytes is a whole number of register tiles.
    SIDE_BYTES = 384,
    // A tile and the two that its near splits reach fit in shared memory.
    GPU_SIDE = 32,
};

typedef struct {
    const Intervals *intervals;
    int64_t side;
    int64_t near_rows; // Splits before the tile's first row plus this are not far
    Expr *origin;      // The first row of the first tile
    Variable *diagonal, *tile;
    Expr *first_row, *first_column; // Of the tile in hand
} Tiles;

static Stmt *fold_at(const Intervals *intervals, Expr *row, Expr *column, Expr *split)
{
    GHashTable *values = table_new();
    g_hash_table_insert(values, intervals->row, row);
    g_hash_table_insert(values, intervals->column, column);
    g_hash_table_insert(values, intervals->split, split);
    return stmt_clone(stmt_substitute(intervals->fold, values));
}

static Stmt *loop_around(Variable *counter, Expr *lower, Expr *upper, Stmt *body)
{
    return band_around(list_of(stmt_for(counter, expr_simplify(lower), expr_simplify(upper), NULL)),
                       body);
}

static Expr *tiles_per_side(const Tiles *tiles)
{
    Expr *extent = expr_subtract(tiles->intervals->column_end, tiles->origin);
    return expr_divide_up(expr_simplify(extent), tiles->side);
}

static Stmt *for_each_tile(const Tiles *tiles, Stmt *body)
{
    return loop_around(tiles->tile, expr_index(0),
                       expr_subtract(tiles_per_side(tiles), expr_variable(tiles->diagonal)), body);
}

static Expr *first_far_split(const Tiles *tiles)
{
    return expr_offset(tiles->first_row, tiles->near_rows);
}

static Stmt *far_splits(const Tiles *tiles)
{
    const Intervals *intervals = tiles->intervals;
    Variable *row = variable_new("row", type_index), *column = variable_new("column", type_index);
    Variable *split = variable_new(intervals->split->name, type_index);
    Expr *first = first_far_split(tiles), *zero = expr_index(0), *side = expr_index(tiles->side);
    Stmt *nest = fold_at(intervals, expr_add(tiles->first_row, expr_variable(row)),
                         expr_add(tiles->first_column, expr_variable(column)),
                         expr_add(first, expr_variable(split)));
    nest = loop_around(split, zero,
                       expr_subtract(expr_offset(tiles->first_column, intervals->split_to), first),
                       nest);
    nest = loop_around(
        column, zero, expr_minimum(side, expr_subtract(intervals->column_end, tiles->first_column)),
        nest);
    Expr *top = tiles->origin == intervals->first_row
                    ? zero
                    : expr_maximum(zero, expr_subtract(intervals->first_row, tiles->first_row));
    return for_each_tile(tiles, loop_around(row, top, side, nest));
}

// One split of all the intervals of a row that end in these columns.
static Stmt *fold_along_row(const Intervals *intervals, Expr *split, Expr *first, Expr *end)
{
    Variable *column = variable_new("column", type_index);
    Stmt *loop = loop_around(
        column, first, end,
        fold_at(intervals, expr_variable(intervals->row), expr_variable(column), split));
    loop->loop.is_independent = true;
    return loop;
}

// Each element, once finished, is folded into the rest of its row.
static Stmt *near_splits(const Tiles *tiles, Expr *has_far_splits)
{
    const Intervals *intervals = tiles->intervals;
    Stmt *line = stmt_block(NULL), *block = stmt_block(NULL);
    Variable *height = variable_new("height", type_index),
             *early = variable_new(intervals->split->name, type_index);
    Expr *row = expr_variable(intervals->row), *column = expr_variable(intervals->column);
    Expr *end = stmt_let(
        block, "column_end",
        expr_minimum(expr_offset(tiles->first_column, tiles->side), intervals->column_end));
    stmt_append(line, stmt_declare(intervals->row,
                                   expr_subtract(expr_offset(tiles->first_row, tiles->side - 1),
                                                 expr_variable(height))));
    Expr *first =
        stmt_let(line, "column_first",
                 expr_maximum(tiles->first_column, expr_offset(row, intervals->diagonal)));
    Expr *first_split = expr_offset(row, intervals->split_from);
    Expr *early_end = expr_select(has_far_splits, first_far_split(tiles),
                                  expr_offset(first, intervals->split_to));
    stmt_append(line, loop_around(early, first_split, early_end,
                                  fold_along_row(intervals, expr_variable(early), first, end)));
    Stmt *step = stmt_block(list_copy(intervals->finish->children));
    Expr *split = expr_offset(column, intervals->split_to);
    stmt_append(
        step,
        stmt_if(expr_binary(OP_GREATER_EQUAL, split, first_split),
                stmt_block(list_of(fold_along_row(intervals, split, expr_offset(column, 1), end))),
                NULL));
    stmt_append(line, loop_around(intervals->column, first, end, step));
    stmt_append(block, loop_around(height, expr_index(0), expr_index(tiles->side), line));
    return stmt_clone(for_each_tile(tiles, block));
}

// Each element takes its near splits itself. A tile on the table's diagonal has no late ones.
static Stmt *near_splits_by_diagonals(const Tiles *tiles, bool has_late_splits)
{
    const Intervals *intervals = tiles->intervals;
    Expr *wave = expr_variable(variable_new("wave", type_index));
    Expr *height = expr_variable(variable_new("height", type_index));
    Expr *first_column = has_late_splits ? tiles->first_column : tiles->first_row;
    Expr *row = expr_subtract(expr_offset(tiles->first_row, tiles->side - 1), height);
    Expr *column = expr_add(first_column, expr_subtract(wave, height));
    Expr *end = expr_offset(column, intervals->split_to), *far = first_far_split(tiles);
    Expr *bounds[][2] = {
        {expr_offset(row, intervals->split_from), has_late_splits ? expr_minimum(far, end) : end},
        {expr_maximum(far, expr_offset(first_column, intervals->split_to)), end}};
    Stmt *point = stmt_block(NULL);
    for (int part = 0; part <= has_late_splits; part++) {
        Variable *split = variable_new(intervals->split->name, type_index);
        stmt_append(point, loop_around(split, bounds[part][0], bounds[part][1],
                                       fold_at(intervals, row, column, expr_variable(split))));
    }
    stmt_splice(point, stmt_replace(stmt_replace(intervals->finish, intervals->row, row),
                                    intervals->column, column));
    Expr *is_point = expr_and(expr_binary(OP_LESS_EQUAL, intervals->first_row, row),
                              expr_less(column, intervals->column_end));
    is_point = expr_and(is_point,
                        expr_binary(OP_LESS_EQUAL, expr_offset(row, intervals->diagonal), column));
    return stmt_clone(for_each_tile(tiles, tile_by_diagonals(wave, height, tiles->side, tiles->side,
                                                             stmt_if(is_point, point, NULL))));
}

// On a GPU, the rows of a tile and of its far operands start at a sector's edge where they can.
static Tiles lay_tiles(const Intervals *intervals, bool is_gpu)
{
    Tiles tiles = {.intervals = intervals,
                   .side = is_gpu ? GPU_SIDE : SIDE_BYTES / MAX(intervals->table->element->size, 4),
                   .origin = intervals->first_row,
                   .diagonal = variable_new("diagonal", type_index),
                   .tile = variable_new("tile", type_index)};
    tiles.near_rows = tiles.side - 1 + intervals->split_from;
    if (is_gpu)
        tiles.near_rows = MAX(tiles.near_rows, tiles.side + intervals->split_to);
    if (is_gpu && tiles.origin->kind == EXPR_INTEGER && tiles.origin->integer % tiles.side != 0)
        tiles.origin = expr_index(tiles.origin->integer & -tiles.side);
    tiles.first_row = expr_add(tiles.origin, expr_scale(expr_variable(tiles.tile), tiles.side));
    tiles.first_column =
        expr_add(tiles.first_row, expr_scale(expr_variable(tiles.diagonal), tiles.side));
    return tiles;
}

static bool add_launch(Stmt *block, Expr *condition, Piece *piece)
{
    if (!piece)
        return false;
    piece->kernel->optimisation = "tile-intervals";
    stmt_splice(block, stmt_if(condition, pieces_as_host(list_of(piece)), NULL));
    return true;
}

static bool add_tiles(Stmt *block, Scope scope, Expr *condition, Stmt *tiles)
{
    return add_launch(block, condition,
                      piece_from_tiles(scope_assume(scope, condition), list_of(tiles)));
}

Stmt *tile_intervals(const Planner *planner, Scope scope, Stmt *loop)
{
    const Intervals *intervals = intervals_of_loop(scope, loop);
    if (!intervals || (intervals->is_ordered && planner->is_gpu))
        return NULL;
    Tiles tiles = lay_tiles(intervals, planner->is_gpu);
    Stmt *block = stmt_block(NULL);
    Stmt *diagonals = stmt_for(tiles.diagonal, expr_index(0), tiles_per_side(&tiles), block);
    scope = scope_enter_loop(scope, &diagonals->loop);
    Expr *diagonal = expr_variable(tiles.diagonal), *one = expr_index(1);
    Expr *has_far_splits = intervals->is_ordered ? expr_bool(false) : expr_less(one, diagonal);
    if (!intervals->is_ordered &&
        !add_launch(block, has_far_splits,
                    piece_from_nest(planner, scope_assume(scope, has_far_splits),
                                    stmt_clone(far_splits(&tiles)))))
        return NULL;
    bool is_planned =
        planner->is_gpu
            ? add_tiles(block, scope, expr_less(diagonal, one),
                        near_splits_by_diagonals(&tiles, false)) &&
                  add_tiles(block, scope, expr_binary(OP_LESS_EQUAL, one, diagonal),
                            near_splits_by_diagonals(&tiles, true))
            : add_tiles(block, scope, expr_bool(true), near_splits(&tiles, has_far_splits));
    return is_planned ? diagonals : NULL;
}
