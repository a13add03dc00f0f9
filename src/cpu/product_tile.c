// The register tile of a contraction, built around the user's own term.
//
// A whole tile has no tests in it. At the edges of the output a tile is one vector wide, and masks
// its totals. Where the bounds of the sum cross a tile, the terms near them are masked too, so that
// no term the source lacks is ever folded in, not even as a zero.
#include "cpu/product.h"

#include "cpu/loops.h"
#include "cpu/widen.h"

typedef enum {
    TILE_WHOLE,
    TILE_EDGE,
    TILE_FRINGE,
} TileKind;

// Where a tile lies.
typedef struct {
    Expr *strip, *first_row;
    Expr *panel, *first_column;
} Place;

static Expr *at(const Product *product, Expr *expr, Expr *row, Expr *column)
{
    GHashTable *counters = table_new();
    g_hash_table_insert(counters, product->row, row);
    g_hash_table_insert(counters, product->column, column);
    return expr_simplify(expr_substitute(expr, counters));
}

static Expr *is_in_task(const Product *product)
{
    Expr *is_in = expr_and(expr_less(expr_variable(product->row), product->rows.upper),
                           expr_less(expr_variable(product->column), product->columns.upper));
    return expr_and(is_in, product->is_output);
}

// Terms that are sums are added one by one, since each product then fuses with its addition.
static void add_terms(const Product *product, Stmt *block, Expr *total, Expr *term)
{
    Operator op = product->accumulator->op;
    bool may_split = op == OP_ADD && !product->kernel->is_ordered && !product->lowering->is_exact;
    if (may_split && term->kind == EXPR_BINARY && (term->op == OP_ADD || term->op == OP_SUBTRACT)) {
        Expr *second = term->operands[1];
        add_terms(product, block, total, term->operands[0]);
        add_terms(product, block, total,
                  term->op == OP_ADD ? second : expr_unary(OP_NEGATE, second));
        return;
    }
    stmt_append(block, stmt_update(total, op, term));
}

// The code of one lane, as a function of the column.
static Stmt *tile_lane(const Product *product, const Place *place, Range depths, TileKind kind)
{
    int vectors = kind == TILE_WHOLE ? product->tile_vectors : 1;
    Stmt *block = stmt_block(NULL), *step = stmt_block(NULL), *stores = stmt_block(NULL);
    GHashTable **values = ARENA_ARRAY(GHashTable *, vectors);
    for (int vector = 0; vector < vectors; vector++) {
        Expr *column = expr_offset(expr_variable(product->column), vector * product->lanes);
        values[vector] = table_new();
        FOR_EACH (const Packed, packed, product->column_operands) {
            Expr *value = product_column_value(product, packed, place->panel,
                                               expr_subtract(column, place->first_column));
            Variable *name = packed->operand->name;
            g_hash_table_insert(values[vector], name, stmt_let(step, name->name, value));
        }
    }
    for (int index = 0; index < product->tile_rows; index++) {
        Expr *row = expr_offset(place->first_row, index);
        FOR_EACH (const Packed, packed, product->row_operands) {
            Variable *name = packed->operand->name;
            Expr *value = product_row_value(product, packed, place->strip, expr_index(index));
            value = stmt_let(step, name->name, value);
            for (int vector = 0; vector < vectors; vector++)
                g_hash_table_insert(values[vector], name, value);
        }
        for (int vector = 0; vector < vectors; vector++) {
            Expr *column = expr_offset(expr_variable(product->column), vector * product->lanes);
            Expr *exists = kind == TILE_WHOLE ? expr_bool(true)
                                              : at(product, is_in_task(product), row, column);
            Expr *rest = at(product, product->total, row, column);
            const char *name =
                arena_printf("%s_%d_%d", product->accumulator->total->name, index, vector);
            Expr *total =
                stmt_let(block, name, expr_select(exists, rest, expr_number(rest->type, 0)));
            Stmt *terms = stmt_block(NULL);
            add_terms(product, terms, total,
                      expr_substitute(product->kernel->contraction->term, values[vector]));
            Expr *counts =
                kind == TILE_FRINGE ? at(product, product->is_term, row, column) : expr_bool(true);
            stmt_splice(step, stmt_if(counts, terms, NULL));
            stmt_append(stores, stmt_if(exists, stmt_assign(rest, total), NULL));
        }
    }
    stmt_append(block, range_loop(product->depth, depths, 1, step));
    stmt_splice(block, stores);
    return block;
}

// Without masks, an edge is quicker to compile as plain loops.
static Stmt *plain_tile(const Product *product, const Place *place, Range columns, Range depths,
                        TileKind kind)
{
    GHashTable *values = table_new();
    FOR_EACH (const Packed, packed, product->row_operands)
        g_hash_table_insert(
            values, packed->operand->name,
            product_row_value(product, packed, place->strip,
                              expr_subtract(expr_variable(product->row), place->first_row)));
    FOR_EACH (const Packed, packed, product->column_operands)
        g_hash_table_insert(values, packed->operand->name,
                            product_column_value(product, packed, place->panel,
                                                 expr_subtract(expr_variable(product->column),
                                                               place->first_column)));
    Stmt *terms = stmt_block(NULL);
    add_terms(product, terms, product->total,
              expr_substitute(product->kernel->contraction->term, values));
    Expr *counts =
        expr_and(product->is_output, kind == TILE_FRINGE ? product->is_term : expr_bool(true));
    Range rows = range_piece(place->first_row, expr_index(product->tile_rows), product->rows.upper);
    Stmt *loops = range_loop(product->column, columns, 1, stmt_if(counts, terms, NULL));
    return stmt_clone(
        range_loop(product->depth, depths, 1, range_loop(product->row, rows, 1, loops)));
}

static Stmt *tile(const Product *product, const Place *place, Range depths, TileKind kind)
{
    Lowering *lowering = product->lowering;
    if (kind == TILE_WHOLE)
        return widen_or_loop(lowering, tile_lane(product, place, depths, kind), product->column,
                             place->first_column, product->lanes);
    Range columns =
        range_piece(place->first_column, expr_index(product->tile_columns), product->columns.upper);
    if (!machine_can_mask(lowering->machine, product->total->type, product->lanes))
        return plain_tile(product, place, columns, depths, kind);
    Variable *first = variable_new(product->column->name, type_index);
    Stmt *vector = widen_or_loop(lowering, tile_lane(product, place, depths, kind), product->column,
                                 expr_variable(first), product->lanes);
    return range_loop(first, columns, product->lanes, vector);
}

// The depths at which a condition holds, within those of the block.
static Range depths_where(const Product *product, Expr *condition)
{
    Range range = product->depths;
    Expr *rest;
    bool is_solved = range_narrow(&range, condition, product->depth, &rest);
    g_assert(is_solved);
    return (Range){range.lower, expr_select(rest, range.upper, range.lower)};
}

static Stmt *run_tile(const Product *product, const Place *place)
{
    Range rows = {place->first_row, expr_offset(place->first_row, product->tile_rows)};
    Range columns = {place->first_column, expr_offset(place->first_column, product->tile_columns)};
    Expr *is_whole = condition_for_all(condition_for_all(is_in_task(product), product->row, rows),
                                       product->column, columns);
    Stmt *block = stmt_block(NULL);
    Range all = product->depths, some = all;
    bool has_fringes = !expr_is_integer(product->is_term, 1);
    if (has_fringes) {
        Expr *for_some = condition_for_some(
            condition_for_some(product->is_term, product->row, rows), product->column, columns);
        Expr *for_all = condition_for_all(condition_for_all(product->is_term, product->row, rows),
                                          product->column, columns);
        some = range_let(block, "some", depths_where(product, for_some));
        all = depths_where(product, for_all);
        all.lower = stmt_let(block, "all_first", expr_minimum(all.lower, some.upper));
        all.upper = stmt_let(block, "all_end", expr_maximum(all.upper, all.lower));
    }
    Stmt *middle = stmt_if(is_whole, tile(product, place, all, TILE_WHOLE),
                           tile(product, place, all, TILE_EDGE));
    if (!has_fringes)
        return middle;
    Variable *side = variable_new("side", type_index);
    Expr *is_before = expr_binary(OP_EQUAL, expr_variable(side), expr_index(0));
    Stmt *turn = stmt_block(NULL);
    Range fringe = range_let(turn, "fringe",
                             (Range){expr_select(is_before, some.lower, all.upper),
                                     expr_select(is_before, all.lower, some.upper)});
    stmt_append(turn, stmt_if(expr_less(fringe.lower, fringe.upper),
                              tile(product, place, fringe, TILE_FRINGE), NULL));
    stmt_append(turn, stmt_if(expr_and(is_before, expr_less(all.lower, all.upper)), middle, NULL));
    stmt_append(block, stmt_for(side, expr_index(0), expr_index(2), turn));
    return block;
}

// Asks for the totals of the next tile, which then arrive while this one computes.
static Stmt *prefetch_totals(const Product *product, const Place *place)
{
    Variable *row = variable_new(product->row->name, type_index);
    Stmt *lines = stmt_block(NULL);
    int line = CACHE_LINE_BYTES / (int)product->total->type->size;
    for (int offset = 0; offset < product->tile_columns; offset += line) {
        Expr *column = expr_offset(place->first_column, product->tile_columns + offset + line - 1);
        Expr *element = at(product, product->total, expr_variable(row), column);
        stmt_append(lines, stmt_evaluate(expr_intrinsic("prefetch", type_void, 1, &element)));
    }
    Range rows = range_piece(place->first_row, expr_index(product->tile_rows), product->rows.upper);
    return range_loop(row, rows, 1, lines);
}

Stmt *product_run_strip(const Product *product, Expr *strip, Expr *first_row)
{
    Variable *panel = variable_new("panel", type_index);
    Stmt *body = stmt_block(NULL);
    Expr *offset = expr_scale(expr_variable(panel), product->tile_columns);
    Place place = {strip, first_row, expr_variable(panel),
                   stmt_let(body, arena_printf("%s_tile", product->column->name),
                            expr_add(product->columns.lower, offset))};
    Range rows = {first_row, expr_offset(first_row, product->tile_rows)};
    Range columns = {place.first_column, expr_offset(place.first_column, product->tile_columns)};
    Expr *has_output = condition_for_some(
        condition_for_some(product->is_output, product->row, rows), product->column, columns);
    Stmt *work = stmt_block(NULL);
    if (!product->lowering->is_compact && !product->total->array->has_row_table)
        stmt_append(work, prefetch_totals(product, &place));
    stmt_splice(work, run_tile(product, &place));
    stmt_splice(body, stmt_if(has_output, work, NULL));
    Expr *panels = expr_divide_up(range_extent(product->columns), product->tile_columns);
    return stmt_for(panel, expr_index(0), panels, body);
}
