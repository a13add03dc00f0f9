// Evaluates a contraction's operands once, into buffers that the register tile reads in sequence.
// An operand is evaluated only where some term of the source uses it.
#include "cpu/product.h"

#include "cpu/loops.h"
#include "cpu/team.h"
#include "cpu/widen.h"

// When an operand of one side is used, as a condition on that side's counter and the depth.
static Expr *is_used(const Product *product, bool is_row)
{
    Expr *is_inside = expr_and(product->is_output, product->is_term);
    return is_row ? condition_for_some(is_inside, product->column, product->columns)
                  : condition_for_some(is_inside, product->row, product->rows);
}

bool product_can_pack(const Product *product)
{
    for (int is_row = 0; is_row < 2; is_row++) {
        Expr *condition = is_used(product, is_row);
        if (!condition_for_some(condition, product->depth, product->sum) ||
            !condition_for_some(condition, is_row ? product->row : product->column, product->rows))
            return false;
    }
    return true;
}

// Rows of a buffer that are a power of two apart would compete for the same few cache sets.
static int padded_depth(const Product *product, const Type *type)
{
    return product->most_depth + CACHE_LINE_BYTES / (int)type->size;
}

// Across a strip, vectors may be wider than the strip is.
static int strip_width(const Product *product)
{
    return (product->tile_rows + product->lanes - 1) / product->lanes * product->lanes;
}

static Array *make_buffer(Product *product, const Packed *packed, int blocks, int outer, int inner)
{
    const Variable *name = packed->operand->name;
    Expr *extents[] = {expr_index(blocks), expr_index(outer), expr_index(inner)};
    return lowering_scratch(product->lowering, arena_printf("%s_packed", name->name), name->type, 3,
                            extents);
}

// One spare step of depth keeps the starts of strips and panels in different cache sets too.
void product_make_buffers(Product *product)
{
    int strips = product->group_rows / product->tile_rows;
    FOR_EACH (Packed, packed, product->column_operands)
        packed->buffer = make_buffer(product, packed, product->most_columns / product->tile_columns,
                                     product->most_depth + 1, product->tile_columns);
    FOR_EACH (Packed, packed, product->row_operands)
        packed->buffer = packed->is_along_depth
                             ? make_buffer(product, packed, strips, product->tile_rows,
                                           padded_depth(product, packed->value->type))
                             : make_buffer(product, packed, strips, product->most_depth + 1,
                                           strip_width(product));
}

static Expr *buffer_element(const Product *product, const Packed *packed, Expr *block, Expr *across,
                            bool is_depth_last)
{
    Expr *step = expr_subtract(expr_variable(product->depth), product->depths.lower);
    Expr *subscripts[] = {team_thread(), block, is_depth_last ? across : step,
                          is_depth_last ? step : across};
    return expr_load(packed->buffer, subscripts);
}

Expr *product_row_value(const Product *product, const Packed *packed, Expr *strip, Expr *row)
{
    return buffer_element(product, packed, strip, row, packed->is_along_depth);
}

Expr *product_column_value(const Product *product, const Packed *packed, Expr *panel, Expr *column)
{
    return buffer_element(product, packed, panel, column, false);
}

// Declares the part of `range` in which an operand is used, for the other counter in hand.
static Range used_range(Stmt *block, Expr *is_used, Variable *counter, Range range)
{
    Expr *rest;
    bool is_solved = range_narrow(&range, is_used, counter, &rest);
    g_assert(is_solved);
    range.upper = expr_select(rest, range.upper, range.lower);
    return range_let(block, "used", range);
}

// Fills one vector of a buffer, with zeros where the operand is not used. The tile computes on
// those lanes too, and drops what it gets; stale bits there could be slow to compute on.
static Stmt *pack_vector(const Product *product, Expr *target, Expr *value, Variable *counter,
                         Expr *first, Range range, Range used)
{
    Lowering *lowering = product->lowering;
    Expr *is_in = expr_less(expr_variable(counter), used.upper);
    Expr *is_whole = expr_binary(OP_LESS_EQUAL, expr_offset(first, product->lanes), used.upper);
    if (used.lower != range.lower) {
        is_in = range_holds(used, expr_variable(counter));
        is_whole = expr_and(expr_binary(OP_GREATER_EQUAL, first, used.lower), is_whole);
    }
    Stmt *some = stmt_assign(target, expr_select(is_in, value, expr_number(value->type, 0)));
    Stmt *whole =
        widen_or_loop(lowering, stmt_assign(target, value), counter, first, product->lanes);
    if (machine_can_mask(lowering->machine, value->type, product->lanes))
        some = widen_or_loop(lowering, some, counter, first, product->lanes);
    else
        some = stmt_clone(stmt_for(counter, first, expr_offset(first, product->lanes), some));
    return stmt_if(is_whole, whole, some);
}

// Packs the depth of one row or column, the one in hand, into consecutive elements.
static Stmt *pack_line(const Product *product, const Packed *packed, Expr *target, bool is_row)
{
    Variable *side = is_row ? product->row : product->column;
    Expr *exists =
        expr_less(expr_variable(side), (is_row ? product->rows : product->columns).upper);
    Stmt *block = stmt_block(NULL);
    Range used = used_range(block, expr_and(exists, is_used(product, is_row)), product->depth,
                            product->depths);
    Variable *step = variable_new(product->depth->name, type_index);
    stmt_append(block, range_loop(step, product->depths, product->lanes,
                                  pack_vector(product, target, packed->value, product->depth,
                                              expr_variable(step), product->depths, used)));
    return block;
}

// Packs blocks of `width` rows or columns, one step of the depth at a time.
static Stmt *pack_across(const Product *product, const Packed *packed, Range range, int width,
                         bool is_row)
{
    Variable *side = is_row ? product->row : product->column;
    Variable *number = variable_new(is_row ? "strip" : "panel", type_index);
    Stmt *step = stmt_block(NULL), *one = stmt_block(NULL);
    Range used = used_range(step, is_used(product, is_row), side, range);
    Expr *start = stmt_let(one, arena_printf("%s_start", side->name),
                           expr_add(range.lower, expr_scale(expr_variable(number), width)));
    Expr *target = buffer_element(product, packed, expr_variable(number),
                                  expr_subtract(expr_variable(side), start), false);
    Variable *offset = variable_new("offset", type_index);
    Stmt *vector = pack_vector(product, target, packed->value, side,
                               expr_add(start, expr_variable(offset)), range, used);
    stmt_append(
        one, range_loop(offset, (Range){expr_index(0), expr_index(width)}, product->lanes, vector));
    stmt_append(step,
                stmt_for(number, expr_index(0), expr_divide_up(range_extent(range), width), one));
    return stmt_clone(range_loop(product->depth, product->depths, 1, step));
}

// Packs as many columns as a vector has lanes along the depth, and transposes them into the panel.
static Stmt *pack_transposed(const Product *product, const Packed *packed)
{
    const Type *type = packed->value->type;
    Array *lines = array_new_local("lines", type, STORAGE_PRIVATE, 2,
                                   (int64_t[]){product->lanes, padded_depth(product, type)});
    lines->alignment = CACHE_LINE_BYTES;
    Variable *offset = variable_new("offset", type_index);
    Stmt *body = stmt_block(list_of(stmt_declare_array(lines)));
    Expr *first = stmt_let(body, arena_printf("%s_start", product->column->name),
                           expr_add(product->columns.lower, expr_variable(offset)));
    Expr *place[] = {expr_subtract(expr_variable(product->column), first),
                     expr_subtract(expr_variable(product->depth), product->depths.lower)};
    stmt_append(body, stmt_for(product->column, first, expr_offset(first, product->lanes),
                               pack_line(product, packed, expr_load(lines, place), false)));
    Expr *width = expr_index(product->tile_columns), *to[2], *from[2];
    for (int line = 0; line < 2; line++) {
        Expr *subscripts[] = {team_thread(), expr_binary(OP_DIVIDE, expr_variable(offset), width),
                              expr_index(line),
                              expr_binary(OP_REMAINDER, expr_variable(offset), width)};
        to[line] = expr_load(packed->buffer, subscripts);
        from[line] = expr_load(lines, (Expr *[]){expr_index(line), expr_index(0)});
    }
    Expr *steps =
        expr_scale(expr_divide_up(range_extent(product->depths), product->lanes), product->lanes);
    stmt_append(body,
                transpose_tile(product->lowering, to, from, expr_index(product->lanes), steps));
    Range offsets = {expr_index(0), range_extent(product->columns)};
    return stmt_clone(range_loop(offset, offsets, product->lanes, body));
}

Stmt *product_pack_columns(const Product *product)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const Packed, packed, product->column_operands) {
        const Type *type = packed->value->type;
        bool transposes = packed->is_along_depth && type->size >= 4 &&
                          type->size * product->lanes >= 16 &&
                          lowering_allows(product->lowering, TACTIC_TRANSPOSE);
        if (transposes)
            lowering_note(product->lowering, TACTIC_TRANSPOSE);
        stmt_append(block, transposes ? pack_transposed(product, packed)
                                      : pack_across(product, packed, product->columns,
                                                    product->tile_columns, false));
    }
    return block;
}

static Stmt *pack_rows_along(const Product *product, const Packed *packed, Range group)
{
    Expr *place = expr_subtract(expr_variable(product->row), group.lower);
    Expr *height = expr_index(product->tile_rows);
    // The rows of all strips follow each other, so the first strip's subscript reaches them all.
    Expr *target = product_row_value(product, packed, expr_index(0), place);
    Expr *count = expr_multiply(height, quotient_up(range_extent(group), height));
    return stmt_clone(stmt_for(product->row, group.lower, expr_add(group.lower, count),
                               pack_line(product, packed, target, true)));
}

Stmt *product_pack_rows(const Product *product, Range group)
{
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const Packed, packed, product->row_operands)
        stmt_append(block, packed->is_along_depth
                               ? pack_rows_along(product, packed, group)
                               : pack_across(product, packed, group, product->tile_rows, true));
    return block;
}
