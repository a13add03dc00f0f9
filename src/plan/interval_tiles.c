// Needs a recurrence over intervals; gives a host loop over the diagonals of its square CPU tiles.
//
// Most splits of a tile's intervals fall between its rows and its columns. Both their parts lie in
// finished tiles, so they are one contraction. The tile then takes the rest row by row, upwards.
// Splits that must keep their order are all taken that way.
#include "plan/intervals.h"

#include "ir/polynomial.h"

enum {
    // A side of this many bytes is a whole number of register tiles.
    SIDE_BYTES = 384
};

typedef struct {
    const Intervals *intervals;
    int64_t side;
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
    Expr *extent = expr_subtract(tiles->intervals->column_end, tiles->intervals->first_row);
    return expr_divide_up(expr_simplify(extent), tiles->side);
}

static Stmt *for_each_tile(const Tiles *tiles, Stmt *body)
{
    return loop_around(tiles->tile, expr_index(0),
                       expr_subtract(tiles_per_side(tiles), expr_variable(tiles->diagonal)), body);
}

// The first split that every row of the tile has.
static Expr *first_far_split(const Tiles *tiles)
{
    return expr_offset(tiles->first_row, tiles->side - 1 + tiles->intervals->split_from);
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
    return for_each_tile(tiles, loop_around(row, zero, side, nest));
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

Stmt *tile_intervals(const Planner *planner, Scope scope, Stmt *loop)
{
    const Intervals *intervals = intervals_of_loop(scope, loop);
    if (!intervals)
        return NULL;
    Tiles tiles = {.intervals = intervals,
                   .side = SIDE_BYTES / MAX(intervals->table->element->size, 4),
                   .diagonal = variable_new("diagonal", type_index),
                   .tile = variable_new("tile", type_index)};
    tiles.first_row =
        expr_add(intervals->first_row, expr_scale(expr_variable(tiles.tile), tiles.side));
    tiles.first_column =
        expr_add(tiles.first_row, expr_scale(expr_variable(tiles.diagonal), tiles.side));
    Stmt *diagonals =
        stmt_for(tiles.diagonal, expr_index(0), tiles_per_side(&tiles), stmt_block(NULL));
    scope = scope_enter_loop(scope, &diagonals->loop);
    Expr *has_far_splits = intervals->is_ordered
                               ? expr_bool(false)
                               : expr_less(expr_index(1), expr_variable(tiles.diagonal));
    if (!intervals->is_ordered) {
        Piece *far = piece_from_nest(planner, scope_assume(scope, has_far_splits),
                                     stmt_clone(far_splits(&tiles)));
        if (!far)
            return NULL;
        far->kernel->optimisation = "tile-intervals";
        stmt_append(diagonals->loop.body,
                    stmt_if(has_far_splits, pieces_as_host(list_of(far)), NULL));
    }
    Piece *near = piece_from_tiles(scope, list_of(near_splits(&tiles, has_far_splits)));
    if (!near)
        return NULL;
    near->kernel->optimisation = "tile-intervals";
    stmt_splice(diagonals->loop.body, pieces_as_host(list_of(near)));
    return diagonals;
}
