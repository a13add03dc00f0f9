// The register tile of a contraction, built around the user's own term.
//
// A whole tile has no tests in it. At the edges of the output a tile is one vector wide, and masks
// its totals. Where the bounds of the sum cross a tile, the terms near them are masked too, so that
// no term the source lacks is ever folded in, not even as a zero.
#include "cpu/product.h"

#include "cpu/loops.h"
#include "cpu/widen.h"

enum {
    PREFETCHED_LINES = 3,
    STEPS_AHEAD = 8,
};

typedef enum {
    TILE_WHOLE,
    TILE_EDGE,
    TILE_FRINGE,
} TileKind;

// Where a tile lies.
typedef struct {
    Expr *strip, *first_row;
    Expr *panel, *first_column;
    Expr *depth_share; // How much of the depth it prefetches for, or NULL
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

static void add_prefetch(const Product *product, Stmt *block, Expr *load, Expr *row, Expr *column)
{
    Expr *element = at(product, load, row, column);
    stmt_append(block, stmt_evaluate(expr_intrinsic("prefetch_far", type_void, 1, &element)));
}

// Each turn of each tile in a strip asks for its share of what the next group of rows will pack.
static void prefetch_operand(const Product *product, Stmt *block, const Place *place, Expr *load,
                             Expr *turn)
{
    int64_t slope;
    bool is_along = load_constant_slope(load, product->depth, &slope) && slope == 1;
    bool is_across = load_constant_slope(load, product->row, &slope) && slope == 1;
    if (load->array->table_depth || list_count(expr_find(load, EXPR_LOAD)) > 1 ||
        !load_slope(load, product->depth) || !load_slope(load, product->row) ||
        !expr_mentions(load, product->row) || !expr_mentions(load, product->depth) ||
        (!is_along && !is_across))
        return;
    Expr *row = expr_offset(place->first_row, product->group_rows);
    Expr *depth = expr_add(product->depths.lower, expr_multiply(place->panel, place->depth_share));
    for (int line = 0; line < PREFETCHED_LINES; line++) {
        Expr *step = is_along ? expr_index(line * CACHE_LINE_BYTES / load->type->size)
                              : expr_offset(expr_scale(turn, PREFETCHED_LINES), line);
        add_prefetch(product, block, expr_replace(load, product->depth, expr_add(depth, step)),
                     is_along ? expr_add(row, turn) : row, place->first_column);
    }
}

// The loop over the depth, in one turn for each row of the tile. Each turn first asks for a few
// lines that are needed soon, since asking for all at once would stall the tile's own loads.
static Stmt *steps_with_prefetches(const Product *product, const Place *place, Range depths,
                                   Stmt *step)
{
    Variable *number = variable_new("turn", type_index);
    Expr *turn = expr_variable(number);
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    int line = CACHE_LINE_BYTES / (int)product->total->type->size;
    for (int offset = 0; offset < product->tile_columns && !product->total->array->table_depth;
         offset += line)
        add_prefetch(product, body, product->total, expr_add(place->first_row, turn),
                     expr_offset(place->first_column, product->tile_columns + offset + line - 1));
    FOR_EACH (const Packed, packed, product->row_operands)
        FOR_EACH (Expr, load, expr_find(packed->value, EXPR_LOAD))
            prefetch_operand(product, body, place, load, turn);
    // A strip that was packed with others has left the first-level cache.
    FOR_EACH (const Packed, packed, product->row_operands)
        if (!packed->is_along_depth) {
            Expr *ahead = expr_replace(
                product_row_value(product, packed, place->strip, expr_index(0)), product->depth,
                expr_offset(expr_variable(product->depth), STEPS_AHEAD));
            stmt_append(step, stmt_evaluate(expr_intrinsic("prefetch", type_void, 1, &ahead)));
        }
    Expr *size =
        stmt_let(block, "turn_depth", expr_divide_up(range_extent(depths), product->tile_rows));
    Range piece =
        range_piece(expr_add(depths.lower, expr_multiply(turn, size)), size, depths.upper);
    stmt_append(body, range_loop(product->depth, range_let(body, "turn", piece), 1, step));
    stmt_append(block, stmt_for(number, expr_index(0), expr_index(product->tile_rows), body));
    return block;
}

// For each vector of the tile, a table from the column operands' names to their values in one step.
static GHashTable **load_columns(const Product *product, const Place *place, int vectors,
                                 Stmt *step)
{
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
    return values;
}

// The code of one lane, as a function of the column. Rows past the task's end stand on its last
// row, whose own totals are stored after theirs.
static Stmt *tile_lane(const Product *product, const Place *place, Range depths, TileKind kind)
{
    int vectors = kind == TILE_WHOLE ? product->tile_vectors : 1;
    Stmt *block = stmt_block(NULL), *step = stmt_block(NULL), *stores = stmt_block(NULL);
    GHashTable **values = load_columns(product, place, vectors, step);
    for (int index = 0; index < product->tile_rows; index++) {
        Expr *row = expr_offset(place->first_row, index);
        if (kind != TILE_WHOLE && index > 0)
            row = stmt_let(block, product->row->name,
                           expr_minimum(row, expr_offset(product->rows.upper, -1)));
        FOR_EACH (const Packed, packed, product->row_operands) {
            Variable *name = packed->operand->name;
            Expr *value = product_row_value(product, packed, place->strip, expr_index(index));
            value = stmt_let(step, name->name, value);
            for (int vector = 0; vector < vectors; vector++)
                g_hash_table_insert(values[vector], name, value);
        }
        for (int vector = 0; vector < vectors; vector++) {
            Expr *column = expr_offset(expr_variable(product->column), vector * product->lanes);
            Expr *exists = expr_bool(true), *counts = expr_bool(true);
            if (kind != TILE_WHOLE && !expr_is_integer(product->is_output, 1))
                exists = stmt_let(block, "exists", at(product, product->is_output, row, column));
            if (kind == TILE_FRINGE)
                counts = at(product, product->is_term, row, column);
            Expr *rest = at(product, product->total, row, column);
            Expr *total = stmt_let(
                block, arena_printf("%s_%d_%d", product->accumulator->total->name, index, vector),
                expr_select(exists, rest, expr_number(rest->type, 0)));
            Stmt *terms = stmt_block(NULL);
            add_terms(product, terms, total,
                      expr_substitute(product->kernel->contraction->term, values[vector]));
            stmt_splice(step, stmt_if(counts, terms, NULL));
            g_ptr_array_insert(stores->children, kind == TILE_WHOLE ? -1 : 0,
                               stmt_if(exists, stmt_assign(rest, total), NULL));
        }
    }
    stmt_splice(block, kind == TILE_WHOLE && place->depth_share
                           ? steps_with_prefetches(product, place, depths, step)
                           : range_loop(product->depth, depths, 1, step));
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
    if (kind == TILE_WHOLE) {
        // The host compiler would keep constants of the packing in registers, and spill the tile's.
        Stmt *block = stmt_block(NULL);
        if (lowering->machine->level >= 3)
            stmt_append(block, stmt_evaluate(expr_intrinsic(
                                   arena_printf("release_registers_%d", lowering->machine->level),
                                   type_void, 0, NULL)));
        stmt_splice(block, widen_or_loop(lowering, tile_lane(product, place, depths, kind),
                                         product->column, place->first_column, product->lanes));
        return block;
    }
    Range columns =
        range_piece(place->first_column, expr_index(product->tile_columns), product->columns.upper);
    Variable *first = variable_new(product->column->name, type_index);
    Expr *count = expr_minimum(expr_subtract(columns.upper, expr_variable(first)),
                               expr_index(product->lanes));
    Lanes lanes = {product->column, expr_variable(first), product->lanes,
                   &(Range){expr_index(0), count}, NULL};
    Stmt *vector = NULL;
    if (machine_can_mask(lowering->machine, product->total->type, product->lanes) &&
        lowering_allows(lowering, TACTIC_VECTORISE))
        vector = widen_body(lowering, tile_lane(product, place, depths, kind), &lanes).code;
    return vector ? range_loop(first, columns, product->lanes, vector)
                  : plain_tile(product, place, columns, depths, kind);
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

Stmt *product_run_strip(const Product *product, Expr *strip, Expr *first_row)
{
    Variable *panel = variable_new("panel", type_index);
    Stmt *block = stmt_block(NULL), *body = stmt_block(NULL);
    Expr *panels = stmt_let(block, "panels",
                            expr_divide_up(range_extent(product->columns), product->tile_columns));
    Expr *offset = expr_scale(expr_variable(panel), product->tile_columns);
    Place place = {.strip = strip, .first_row = first_row, .panel = expr_variable(panel)};
    place.first_column = stmt_let(body, arena_printf("%s_tile", product->column->name),
                                  expr_add(product->columns.lower, offset));
    if (!product->lowering->is_compact && lowering_allows(product->lowering, TACTIC_PREFETCH)) {
        lowering_note(product->lowering, TACTIC_PREFETCH);
        place.depth_share =
            stmt_let(block, "depth_share", quotient_up(range_extent(product->depths), panels));
    }
    Range rows = {first_row, expr_offset(first_row, product->tile_rows)};
    Range columns = {place.first_column, expr_offset(place.first_column, product->tile_columns)};
    Expr *has_output = condition_for_some(
        condition_for_some(product->is_output, product->row, rows), product->column, columns);
    stmt_splice(body, stmt_if(has_output, run_tile(product, &place), NULL));
    stmt_append(block, stmt_for(panel, expr_index(0), panels, body));
    return block;
}
