// Needs two loops whose points each depend on neighbours above and to the left, as in an alignment
// or a Gauss-Seidel sweep; gives vector loops along the diagonals of a skewed, transposed copy.
//
//     for (i) for (j)                   copy in;
//         a[i][j] = f(a[i - 1][j],  =>  for (wave) for (i)    // independent, contiguous
//                     a[i][j - 1]);         t[wave][i] = f(t[wave - 1][i - 1], t[wave - 1][i]);
//                                       copy out;
#include "cpu/loops.h"

#include "cpu/access.h"
#include "cpu/cost.h"
#include "cpu/team.h"
#include "ir/polynomial.h"
#include "ir/walk.h"

enum {
    BLOCK_COLUMNS = 512,
    DIAGONAL_BYTES = 256,
    LONGEST_REACH = 4,
    MARGIN = 16, // Of a copy: more than any reach, and a whole number of vectors
    MOST_GRIDS = 5,
    FEWEST_TRIPS = 16,
};

typedef struct {
    int64_t down, across;
} Offset;

// An array that is accessed at small offsets from one element for each point.
typedef struct {
    Expr *centre;
    bool is_written;
    bool needs_old_values;
    List *offsets; // Of its loads, but for the centre
    Array *copy;
} Grid;

typedef struct {
    Lowering *lowering;
    Variable *row, *column;
    Stmt *body;
    List *sure_loads, *grids;
    int64_t border;      // Rows and columns that must run as written first, or 0
    Range rows, columns; // Of the block in hand
} Sweep;

static bool is_sure(const Sweep *sweep, const Expr *load)
{
    return exprs_have(sweep->sure_loads, load);
}

static bool surely_stores(const Stmt *code, const Expr *place)
{
    FOR_EACH (const Stmt, child, stmt_children(code))
        if (child->kind == STMT_IF ? surely_stores(child->branch.then, place) &&
                                         surely_stores(child->branch.otherwise, place)
                                   : stmt_target(child) && expr_equal(stmt_target(child), place))
            return true;
    return false;
}

static bool moves_with(Expr *subscript, Variable *counter)
{
    int64_t distance;
    return expr_constant_difference(subscript, expr_variable(counter), &distance);
}

static bool is_on_grid(const Sweep *sweep, const Expr *place)
{
    return place->kind == EXPR_LOAD && place->count == 2 && place->type != type_bool &&
           place->array->storage != STORAGE_PRIVATE && moves_with(place->operands[0], sweep->row) &&
           moves_with(place->operands[1], sweep->column);
}

static bool offset_in(const Grid *grid, const Expr *load, Offset *offset)
{
    return load->kind == EXPR_LOAD && load->array == grid->centre->array &&
           expr_constant_difference(load->operands[0], grid->centre->operands[0], &offset->down) &&
           expr_constant_difference(load->operands[1], grid->centre->operands[1],
                                    &offset->across) &&
           MAX(ABS(offset->down), ABS(offset->across)) <= (grid->is_written ? LONGEST_REACH : 0);
}

static Grid *find_grid(const Sweep *sweep, const Expr *load, Offset *offset)
{
    FOR_EACH (Grid, grid, sweep->grids)
        if (offset_in(grid, load, offset))
            return grid;
    return NULL;
}

static void add_grid(Sweep *sweep, Expr *centre, bool is_written)
{
    Grid grid = {centre, is_written, !is_written, list_new(), NULL};
    list_add(sweep->grids, arena_copy(&grid, sizeof grid));
}

// Whether every access to an array names one and the same element of the row's own.
static bool belongs_to_row(const Sweep *sweep, const Expr *target)
{
    FOR_EACH (const Expr, load, stmt_find_exprs(sweep->body, EXPR_LOAD))
        if (load->array == target->array && !expr_equal(load, target))
            return false;
    return target->count == 1 && moves_with(target->operands[0], sweep->row);
}

static bool add_written_grids(Sweep *sweep)
{
    Uses uses = stmt_uses(sweep->body);
    List *targets = stmt_targets(sweep->body);
    FOR_EACH (Expr, target, targets) {
        Offset offset;
        if (target->kind != EXPR_LOAD || belongs_to_row(sweep, target))
            continue;
        if (!is_on_grid(sweep, target) || target->array->may_coincide ||
            !surely_stores(sweep->body, target))
            return false;
        if (!find_grid(sweep, target, &offset))
            add_grid(sweep, target, true);
    }
    // Each grid has one place that is stored to.
    FOR_EACH (const Expr, target, targets)
        FOR_EACH (const Grid, grid, sweep->grids)
            if (place_object(target) == grid->centre->array && !expr_equal(target, grid->centre))
                return false;
    return list_count(uses.variables_written) == 0 && list_count(sweep->grids) > 0;
}

static bool note_own_read(Stmt *stmt, void *context)
{
    Grid *grid = context;
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        FOR_EACH (const Expr, load, expr_find(expr, EXPR_LOAD))
            grid->needs_old_values |=
                expr_equal(load, grid->centre) &&
                !(stmt->kind == STMT_ASSIGN && load == expr && expr != stmt->assign.value);
    return true;
}

static void add_offset(Grid *grid, Offset offset)
{
    FOR_EACH (const Offset, known, grid->offsets)
        if (known->down == offset.down && known->across == offset.across)
            return;
    if (offset.down != 0 || offset.across != 0)
        list_add(grid->offsets, arena_copy(&offset, sizeof offset));
}

// Neighbours must lie up and to the left, or down and to the right. A load under a condition may be
// outside the array for the first rows and columns, so those cannot go through the copy.
static bool add_reads(Sweep *sweep)
{
    const List *written = stmt_uses(sweep->body).arrays_written;
    FOR_EACH (Expr, load, stmt_find_exprs(sweep->body, EXPR_LOAD)) {
        Offset offset = {0, 0};
        Grid *grid = find_grid(sweep, load, &offset);
        if (!grid && list_has(written, load->array) && !belongs_to_row(sweep, load))
            return false;
        if (!grid && is_on_grid(sweep, load) && is_sure(sweep, load) &&
            list_count(sweep->grids) < MOST_GRIDS)
            add_grid(sweep, load, false);
        if (!grid)
            continue;
        bool is_ahead = offset.down > 0 || offset.across > 0;
        if (offset.down * offset.across < 0 || (is_ahead && !is_sure(sweep, load)))
            return false;
        grid->needs_old_values |= is_ahead;
        if (!is_sure(sweep, load))
            sweep->border = MAX(sweep->border, MAX(-offset.down, -offset.across));
        add_offset(grid, offset);
    }
    FOR_EACH (Grid, grid, sweep->grids)
        stmt_visit(sweep->body, note_own_read, grid);
    return list_count(sweep->grids) <= MOST_GRIDS;
}

// The centre of the point in this row and column of the block, in the array and in its copy.
static Expr *in_array(const Sweep *sweep, const Grid *grid, Expr *row, Expr *column)
{
    Expr *element = expr_replace(grid->centre, sweep->row, expr_add(sweep->rows.lower, row));
    return expr_simplify(
        expr_replace(element, sweep->column, expr_add(sweep->columns.lower, column)));
}

static Expr *in_copy(const Grid *grid, Expr *row, Expr *column)
{
    Expr *subscripts[] = {team_thread(), expr_offset(expr_add(row, column), MARGIN),
                          expr_offset(row, MARGIN)};
    return expr_simplify(expr_load(grid->copy, subscripts));
}

static Stmt *copy_elements(const Sweep *sweep, const Grid *grid, Variable *row, Range rows,
                           Range columns, bool is_inward)
{
    Variable *column = variable_new("column", type_index);
    Expr *element = in_array(sweep, grid, expr_variable(row), expr_variable(column));
    Expr *slot = in_copy(grid, expr_variable(row), expr_variable(column));
    Stmt *copy = is_inward ? stmt_assign(slot, element) : stmt_assign(element, slot);
    return stmt_clone(range_loop(row, rows, 1, range_loop(column, columns, 1, copy)));
}

// A group of rows shares most of its diagonals, and those are transposed in registers. The last
// group overlaps the one before it.
static Stmt *copy_block(const Sweep *sweep, const Grid *grid, bool is_inward)
{
    const Array *array = grid->centre->array;
    int64_t lanes = sweep->lowering->machine->vector_bytes / array->element->size;
    Variable *row = variable_new("row", type_index), *group = variable_new("group", type_index);
    Expr *zero = expr_index(0), *height = range_extent(sweep->rows),
         *width = range_extent(sweep->columns);
    Stmt *plain =
        copy_elements(sweep, grid, row, (Range){zero, height}, (Range){zero, width}, is_inward);
    if (array->element->size < 4 || array->table_depth > 0 ||
        !expr_is_integer(array->strides[1], 1))
        return plain;
    Stmt *body = stmt_block(NULL);
    Expr *first = stmt_let(body, "first_row",
                           expr_minimum(expr_variable(group), expr_offset(height, -lanes)));
    Expr *start = expr_index(lanes - 1), *count = expr_offset(width, 1 - lanes),
         *side = expr_index(lanes);
    Expr *elements[] = {in_array(sweep, grid, first, start),
                        in_array(sweep, grid, expr_offset(first, 1), expr_offset(start, -1))};
    Expr *slots[] = {in_copy(grid, first, start), in_copy(grid, first, expr_offset(start, 1))};
    stmt_append(body, is_inward ? transpose_tile(sweep->lowering, slots, elements, side, count)
                                : transpose_tile(sweep->lowering, elements, slots, count, side));
    Range rows = {first, expr_offset(first, lanes)};
    Expr *lane = expr_subtract(expr_variable(row), first);
    stmt_append(body, copy_elements(sweep, grid, row, rows,
                                    (Range){zero, expr_subtract(start, lane)}, is_inward));
    stmt_append(body, copy_elements(sweep, grid, row, rows,
                                    (Range){expr_subtract(width, lane), width}, is_inward));
    return stmt_if(expr_binary(OP_GREATER_EQUAL, expr_minimum(height, width), side),
                   range_loop(group, (Range){zero, height}, lanes, body), plain);
}

// The part of a shifted range that lies outside the range itself, which starts at 0.
static Range overhang(Expr *extent, int64_t shift)
{
    Expr *first = expr_index(shift), *end = expr_offset(extent, shift);
    return shift < 0 ? (Range){first, expr_minimum(end, expr_index(0))}
                     : (Range){expr_maximum(first, extent), end};
}

static void copy_in(const Sweep *sweep, const Grid *grid, Stmt *block)
{
    Variable *row = variable_new("row", type_index);
    Expr *height = range_extent(sweep->rows), *width = range_extent(sweep->columns);
    if (grid->needs_old_values)
        stmt_append(block, copy_block(sweep, grid, true));
    FOR_EACH (const Offset, offset, grid->offsets) {
        Range rows = {expr_index(offset->down), expr_offset(height, offset->down)};
        Range columns = {expr_index(offset->across), expr_offset(width, offset->across)};
        if (offset->down != 0)
            stmt_append(block, copy_elements(sweep, grid, row, overhang(height, offset->down),
                                             columns, true));
        if (offset->across != 0)
            stmt_append(block, copy_elements(sweep, grid, row, rows,
                                             overhang(width, offset->across), true));
    }
}

static Expr *use_copy(Expr *expr, void *context)
{
    const Sweep *sweep = context;
    Offset offset;
    const Grid *grid = find_grid(sweep, expr, &offset);
    if (!grid)
        return expr;
    return in_copy(
        grid, expr_offset(expr_subtract(expr_variable(sweep->row), sweep->rows.lower), offset.down),
        expr_offset(expr_subtract(expr_variable(sweep->column), sweep->columns.lower),
                    offset.across));
}

// NULL if a diagonal does not run in vectors.
static Stmt *run_block(Sweep *sweep, double *cost)
{
    Variable *wave = variable_new("wave", type_index);
    Range rows = sweep->rows, columns = sweep->columns;
    Expr *column = expr_subtract(expr_variable(wave), expr_variable(sweep->row));
    Stmt *point =
        stmt_replace(stmt_rewrite_exprs(sweep->body, use_copy, sweep), sweep->column, column);
    Range along = {
        expr_maximum(rows.lower, expr_offset(expr_subtract(expr_variable(wave), columns.upper), 1)),
        expr_minimum(rows.upper,
                     expr_offset(expr_subtract(expr_variable(wave), columns.lower), 1))};
    Stmt *diagonal = stmt_clone(independent_loop(sweep->row, along, stmt_simplify(point)));
    Choice vectors = loop_vectorise(sweep->lowering, &diagonal->loop, false);
    if (!vectors.code)
        return NULL;
    *cost = vectors.cost / loop_trips(&diagonal->loop) + list_count(sweep->grids);
    Stmt *block = stmt_block(NULL);
    FOR_EACH (const Grid, grid, sweep->grids)
        copy_in(sweep, grid, block);
    stmt_append(block,
                stmt_for(wave, expr_add(rows.lower, columns.lower),
                         expr_offset(expr_add(rows.upper, columns.upper), -1), vectors.code));
    FOR_EACH (const Grid, grid, sweep->grids)
        if (grid->is_written)
            stmt_append(block, copy_block(sweep, grid, false));
    return block;
}

// Gives the rows of a block.
static int64_t make_copies(const Sweep *sweep)
{
    int64_t widest = 4;
    FOR_EACH (const Grid, grid, sweep->grids)
        widest = MAX(widest, grid->centre->type->size);
    int64_t rows = DIAGONAL_BYTES / widest;
    Expr *extents[] = {expr_index(rows + BLOCK_COLUMNS + 2 * MARGIN),
                       expr_index(rows + 2 * MARGIN)};
    FOR_EACH (Grid, grid, sweep->grids)
        grid->copy = lowering_scratch(sweep->lowering,
                                      arena_printf("%s_diagonals", grid->centre->array->name),
                                      grid->centre->type, 2, extents);
    return rows;
}

// Runs the first rows and columns as they were written, and narrows the ranges to the rest.
static void run_border(const Sweep *sweep, Stmt *block, Range *rows, Range *columns)
{
    Expr *top = stmt_let(block, "top_end",
                         expr_minimum(expr_offset(rows->lower, sweep->border), rows->upper));
    Expr *left = stmt_let(block, "left_end",
                          expr_minimum(expr_offset(columns->lower, sweep->border), columns->upper));
    Expr *end = expr_select(expr_less(expr_variable(sweep->row), top), columns->upper, left);
    stmt_append(block,
                stmt_clone(range_loop(sweep->row, *rows, 1,
                                      stmt_for(sweep->column, columns->lower, end, sweep->body))));
    rows->lower = top;
    columns->lower = left;
}

static bool is_plain_nest(const Loop *outer, const Loop *inner)
{
    Expr *bounds = expr_add(inner->lower, inner->upper);
    return !outer->is_independent && !inner->is_independent && !stmt_has_loops(inner->body) &&
           expr_is_integer(outer->step, 1) && expr_is_integer(inner->step, 1) &&
           MIN(loop_trips(outer), loop_trips(inner)) >= FEWEST_TRIPS &&
           !expr_mentions(bounds, outer->counter) &&
           list_count(expr_find(bounds, EXPR_LOAD)) == 0 && expr_without_traps(bounds) == bounds;
}

Choice loops_by_diagonals(Lowering *lowering, const Loop *outer, const Loop *inner)
{
    Sweep sweep = {lowering,   outer->counter, inner->counter, inner->body,
                   list_new(), list_new(),     .border = 0};
    if (lowering->is_compact || lowering->machine->level < 3 ||
        !lowering_allows(lowering, TACTIC_DIAGONALS) ||
        !lowering_allows(lowering, TACTIC_VECTORISE) || !is_plain_nest(outer, inner))
        return (Choice){0};
    note_sure_loads(stmt_children(inner->body), sweep.sure_loads);
    if (!add_written_grids(&sweep) || !add_reads(&sweep))
        return (Choice){0};
    Stmt *code = stmt_block(NULL), *strip = stmt_block(NULL), *block = stmt_block(NULL);
    Range rows = range_let(code, outer->counter->name, (Range){outer->lower, outer->upper});
    Range columns = range_let(code, inner->counter->name, (Range){inner->lower, inner->upper});
    if (sweep.border > 0)
        run_border(&sweep, code, &rows, &columns);
    int64_t height = make_copies(&sweep);
    Variable *top = variable_new(arena_printf("%s_block", outer->counter->name), type_index);
    Variable *left = variable_new(arena_printf("%s_block", inner->counter->name), type_index);
    sweep.rows = range_let(strip, top->name,
                           range_piece(expr_variable(top), expr_index(height), rows.upper));
    sweep.columns =
        range_let(block, left->name,
                  range_piece(expr_variable(left), expr_index(BLOCK_COLUMNS), columns.upper));
    double point_cost = 0;
    Stmt *work = run_block(&sweep, &point_cost);
    if (!work)
        return (Choice){0};
    stmt_splice(block, work);
    stmt_append(strip, range_loop(left, columns, BLOCK_COLUMNS, block));
    stmt_append(code, range_loop(top, rows, height, strip));
    return (Choice){code, loop_trips(outer) * loop_trips(inner) * point_cost, false};
}
