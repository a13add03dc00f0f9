// Needs a body and a tile; gives the windows that its loads stay in, the code that copies them to
// shared memory, and the body over the copies. Only the kernel's read box is ever loaded.
#include "gpu/window.h"

#include "gpu/access.h"

enum {
    NARROW_FILL_LANES = 4, // For rows of bytes that are not aligned to a whole vector
    SHORT_ROW_BYTES = 64,
    MAX_SPREAD = 256, // Loads further apart than this have windows of their own
    BANK_BYTES = 4,
    BATCH_BYTES = 64, // Of the loads that one thread has in flight
};

// A subscript as base + (terms in constant loops' counters) + constant.
typedef struct {
    Expr *base, *rest;
    int64_t lowest, highest;
} Split;

static bool split_subscript(Expr *subscript, const List *loops, const List *counters,
                            const List *locals, Split *split)
{
    if (!is_affine(subscript, counters) || !is_affine(subscript, side_counters(loops)))
        return false;
    Polynomial *base = list_new(), *rest = list_new();
    FOR_EACH (const Term, term, polynomial_from_expr(subscript)) {
        bool is_rest = list_count(term->factors) == 0 ||
                       expr_mentions_any(term_product(term), side_counters(loops));
        list_add(is_rest ? rest : base, term);
    }
    split->base = polynomial_to_expr(base);
    split->rest = polynomial_to_expr(rest);
    split->lowest = lowest_in(split->rest, loops)->integer;
    split->highest = highest_in(split->rest, loops)->integer;
    return !expr_mentions_any(split->base, locals) && ABS(split->lowest) < INT32_MAX / 2;
}

static bool split_load(Expr *load, const List *loops, const List *counters, const List *locals,
                       Split *splits)
{
    for (int dimension = 0; dimension < load->count; dimension++)
        if (!split_subscript(load->operands[dimension], loops, counters, locals,
                             &splits[dimension]))
            return false;
    return true;
}

// Whether the load lies within `slack` of the window.
static bool is_near(const Window *window, const Expr *load, const Split *splits, int slack)
{
    int64_t difference;
    for (int dimension = 0; window->array == load->array && dimension < load->count; dimension++)
        if (!expr_constant_difference(splits[dimension].base, window->base[dimension],
                                      &difference) ||
            splits[dimension].lowest < window->lowest[dimension] - slack ||
            splits[dimension].highest > window->highest[dimension] + slack)
            return false;
    return window->array == load->array;
}

static const Box *readable_box(const Lowering *lowering, Array *array)
{
    const Footprint *footprint = copyable_footprint(lowering, array);
    if (!footprint)
        return NULL;
    return footprint->read ? footprint->read : footprint->written;
}

static Window *window_for(List *windows, Expr *load, const Split *splits, const Box *readable)
{
    FOR_EACH (Window, window, windows)
        if (is_near(window, load, splits, MAX_SPREAD))
            return window;
    Window *window = ARENA_NEW(Window);
    *window = (Window){.array = load->array, .readable = readable};
    for (int dimension = 0; dimension < load->count; dimension++) {
        window->base[dimension] = splits[dimension].base;
        window->lowest[dimension] = splits[dimension].lowest;
        window->highest[dimension] = splits[dimension].highest;
    }
    list_add(windows, window);
    return window;
}

List *windows_with_outputs(const Lowering *lowering, Stmt *body, const List *ranges)
{
    List *windows = list_new(), *loads = list_new(), *loops = constant_loops(body);
    List *written = stmt_uses(body).arrays_written, *locals = declared_variables(body);
    FOR_EACH (const Access, access, accesses_of(body))
        add_distinct(loads, access->load);
    FOR_EACH (Expr, load, loads) {
        const Box *readable = readable_box(lowering, load->array);
        Split splits[MAX_RANK];
        if (!readable || !split_load(load, loops, range_counters(ranges), locals, splits))
            continue;
        Window *window = window_for(windows, load, splits, readable);
        for (int dimension = 0; dimension < load->count; dimension++) {
            window->lowest[dimension] = MIN(window->lowest[dimension], splits[dimension].lowest);
            window->highest[dimension] = MAX(window->highest[dimension], splits[dimension].highest);
        }
        int64_t reads = 1;
        FOR_EACH (const Side, loop, loops)
            if (expr_mentions(load, loop->counter))
                reads = MIN(reads * loop->size, INT16_MAX);
        window->reads += (int)reads;
        window->is_written = arrays_may_meet(list_of(load->array), written);
    }
    return windows;
}

List *windows_find(const Lowering *lowering, Stmt *body, const List *ranges)
{
    List *windows = list_new();
    FOR_EACH (Window, window, windows_with_outputs(lowering, body, ranges))
        if (!window->is_written)
            list_add(windows, window);
    return windows;
}

bool window_has_halo(const Window *window, const Variable *counter)
{
    for (int dimension = 0; dimension < window->array->rank; dimension++) {
        int slope = ABS(slope_in(window->base[dimension], counter));
        if (slope > 0 && window->highest[dimension] - window->lowest[dimension] >= slope)
            return true;
    }
    return false;
}

bool window_is_crossed(const Window *window, const Variable *counter)
{
    return is_strided(expr_load(window->array, window->base), counter) &&
           !expr_mentions(window->base[window->array->rank - 1], counter);
}

int64_t window_cells(const Window *window)
{
    int64_t cells = 1;
    for (int dimension = 0; dimension < window->array->rank; dimension++)
        cells = MIN(cells * window->extents[dimension], INT32_MAX);
    return cells;
}

// The least that the tile's offsets add to a subscript; not 0 if it runs backwards.
static int64_t least_shift(Expr *base, const List *sides)
{
    int64_t shift = 0;
    FOR_EACH (const Side, side, sides)
        shift += MIN(slope_in(base, side->counter), 0) * (side->size - 1);
    return shift;
}

int64_t window_fit(Lowering *lowering, Window *window, const List *sides)
{
    const Array *array = window->array;
    int last = array->rank - 1, size = (int)array->element->size;
    for (int dimension = 0; dimension <= last; dimension++) {
        window->extents[dimension] = window->highest[dimension] - window->lowest[dimension] + 1;
        FOR_EACH (const Side, side, sides)
            window->extents[dimension] +=
                ABS(slope_in(window->base[dimension], side->counter)) * (side->size - 1);
    }
    bool is_crossed = window_is_crossed(window, ((Side *)list_last(sides))->counter);
    bool has_vectors = may(lowering, "gpu-vectorise") && allows_vectors(array) && !is_crossed &&
                       !window->is_written && window->extents[last] >= SECTOR_ELEMENTS;
    // Whole vectors at both ends would nearly double a short row of bytes.
    bool is_short = size == 1 && window->extents[last] < SHORT_ROW_BYTES;
    int widest = is_short ? NARROW_FILL_LANES : VECTOR_BYTES / size;
    int lanes = window->lanes = has_vectors ? widest : 1;
    window->margin = (window->lowest[last] + least_shift(window->base[last], sides)) & (lanes - 1);
    window->extents[last] = (window->extents[last] + window->margin + lanes - 1) / lanes * lanes;
    window->pitch = (int)MIN(window->extents[last], INT16_MAX);
    // With an odd number of words in a row, a column has an element in every bank.
    int per_word = MAX(BANK_BYTES / size, 1);
    if (is_crossed)
        window->pitch = (((window->pitch + per_word - 1) / per_word) | 1) * per_word;
    return MAX(window_cells(window) / window->extents[last], 1) *
           MAX(window->pitch, window->extents[last]) * size;
}

// How far past the window's origin the tile's first point has its base.
static int64_t base_offset(const Window *window, const List *sides, int dimension)
{
    int64_t margin = dimension == window->array->rank - 1 ? window->margin : 0;
    return margin - window->lowest[dimension] - least_shift(window->base[dimension], sides);
}

// How threads copy a window: each keeps to one column of runs if the rows are short enough.
typedef struct {
    const Window *window;
    Expr *thread;
    int threads, lanes;
    int rows, runs; // Of the window, and of each row
    int rows_per_turn, turns_per_row;
    Expr *own_row, *own_run; // Of the thread, if a turn takes whole rows
} Copy;

// Adds the test of whether a thread has a run in this turn, and gives the block that it guards.
static Stmt *find_run(const Copy *copy, Stmt *block, Expr *turn, Expr **offsets)
{
    const Window *window = copy->window;
    int last = window->array->rank - 1;
    Expr *runs = small(copy->runs), *turns = small(copy->turns_per_row);
    Expr *row, *run, *has_run = expr_bool(true);
    if (copy->turns_per_row > 1) {
        row = divide(turn, turns);
        run = expr_add(copy->thread, expr_scale(modulo(turn, turns), copy->threads));
        has_run = expr_less(run, runs);
    } else {
        row = expr_add(copy->own_row, expr_scale(turn, copy->rows_per_turn));
        run = copy->own_run;
        if (copy->threads % copy->runs != 0)
            has_run = expr_less(copy->thread, small(copy->rows_per_turn * copy->runs));
    }
    Stmt *body = when(block, expr_and(has_run, expr_less(row, small(copy->rows))));
    offsets[last] = expr_scale(run, copy->lanes);
    for (int dimension = last - 1; dimension >= 0; dimension--) {
        Expr *extent = small(window->extents[dimension]);
        offsets[dimension] = dimension > 0 ? modulo(row, extent) : row;
        row = divide(row, extent);
    }
    return body;
}

// Copies the window in runs of `lanes`, and only what `mask` allows if it is given. A thread makes
// a batch of loads before it stores the first.
static Stmt *copy_window(const Window *window, Expr *thread, int threads, int lanes,
                         const Mask *mask)
{
    int last = window->array->rank - 1, runs = (int)window->extents[last] / lanes;
    Copy copy = {.window = window,
                 .thread = thread,
                 .threads = threads,
                 .lanes = lanes,
                 .rows = (int)(window_cells(window) / window->extents[last]),
                 .runs = runs,
                 .rows_per_turn = MAX(threads / runs, 1),
                 .turns_per_row = (runs + threads - 1) / threads};
    int turns = (copy.rows + copy.rows_per_turn - 1) / copy.rows_per_turn * copy.turns_per_row;
    int most = BATCH_BYTES / MAX(lanes * (int)window->array->element->size, BANK_BYTES);
    int batches = (turns + most - 1) / most, per_batch = (turns + batches - 1) / batches;
    Stmt *block = stmt_block(NULL);
    const char *unit = lanes > 1 ? arena_printf("aligned runs of %d", lanes) : "elements";
    stmt_append(block,
                stmt_comment(arena_printf("By %s; loads go first, so that they overlap.", unit)));
    if (copy.turns_per_row == 1) {
        copy.own_row = stmt_let(block, "own_row", divide(thread, small(runs)));
        copy.own_run = stmt_let(block, "own_run", modulo(thread, small(runs)));
    }
    Repeat batch = repeat(block, "batch", batches, "unroll 1");
    Array *values = declare_array(batch.body, "values", window->array->element, STORAGE_PRIVATE, 1,
                                  (int64_t[]){per_batch * lanes});
    values->alignment = VECTOR_BYTES;
    for (int is_store = 0; is_store <= 1; is_store++) {
        Expr *offsets[MAX_RANK], *subscripts[MAX_RANK];
        Repeat turn = unrolled(batch.body, "turn", per_batch);
        Stmt *body =
            find_run(&copy, turn.body, expr_add(expr_scale(batch.counter, per_batch), turn.counter),
                     offsets);
        for (int dimension = 0; dimension <= last; dimension++)
            subscripts[dimension] =
                expr_add(window->origin[dimension], widen_terms(offsets[dimension]));
        for (int dimension = 0; dimension <= last; dimension++)
            offsets[dimension] =
                named(body, dimension_name(window->array, dimension), offsets[dimension]);
        Expr *own = as_vector(element(values, expr_scale(turn.counter, lanes)), lanes);
        Expr *value = expr_load_vector(window->array, subscripts, lanes);
        if (mask && lanes > 1)
            body = when(body, mask_holds(mask, offsets));
        else if (mask)
            value = expr_select(mask_holds(mask, offsets), value, expr_number(value->type, 0));
        stmt_append(body, is_store
                              ? stmt_assign(expr_load_vector(window->tile, offsets, lanes), own)
                              : stmt_assign(own, value));
    }
    return block;
}

static Expr *rows_are_aligned(const Window *window, int lanes)
{
    int bytes = lanes * (int)window->array->element->size;
    Expr *all = is_aligned(expr_load(window->array, window->origin), bytes);
    for (int dimension = 0; dimension < window->array->rank - 1; dimension++) {
        Expr **next = arena_copy(window->origin, sizeof window->origin);
        next[dimension] = expr_offset(next[dimension], 1);
        if (window->extents[dimension] > 1)
            all = expr_and(all, is_aligned(expr_load(window->array, next), bytes));
    }
    return all;
}

// Whether each run of a row lies wholly inside the box or outside. The mask's last two constraints
// are the ends of the rows.
static Expr *ends_between_runs(const Window *window, const Mask *mask)
{
    int count = list_count(mask->slacks);
    Expr *ends = expr_binary(OP_BIT_OR, list_at(mask->slacks, count - 2),
                             expr_offset(list_at(mask->slacks, count - 1), 1));
    return equals(expr_binary(OP_BIT_AND, ends, small(window->lanes - 1)), small(0));
}

void window_declare(Window *window, Stmt *declarations)
{
    const Array *array = window->array;
    int64_t *extents = arena_copy(window->extents, sizeof window->extents);
    extents[array->rank - 1] = window->pitch;
    window->tile = declare_array(declarations, arena_printf("%s_tile", array->name), array->element,
                                 STORAGE_SHARED, array->rank, extents);
    window->tile->alignment = VECTOR_BYTES;
}

void window_fill(Lowering *lowering, Window *window, const List *sides, Stmt *declarations,
                 Stmt *block, Expr *thread, int threads)
{
    const Array *array = window->array;
    Expr *place[MAX_RANK];
    window_declare(window, declarations);
    List *cells = list_new(), *readable = list_new();
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Expr *origin = expr_offset(window->base[dimension], -base_offset(window, sides, dimension));
        FOR_EACH (const Side, side, sides)
            origin = expr_replace(origin, side->counter, side->origin);
        const char *name = arena_printf("%s_%s", array->name, dimension_name(array, dimension));
        window->origin[dimension] = stmt_let(block, name, expr_simplify(origin));
        Variable *cell = variable_new(name, type_index);
        list_add(cells, side_new(cell, window->origin[dimension], (int)window->extents[dimension]));
        place[dimension] = expr_variable(cell);
    }
    constraints_add_box(readable, lowering, expr_load(window->array, place), window->readable,
                        array->name);
    Stmt *whole = copy_window(window, thread, threads, 1, NULL), *masked = stmt_block(NULL);
    Mask mask = mask_new(masked, readable, cells);
    Stmt *part = copy_window(window, thread, threads, 1, &mask);
    if (window->lanes > NARROW_FILL_LANES)
        whole = stmt_if(rows_are_aligned(window, NARROW_FILL_LANES),
                        copy_window(window, thread, threads, NARROW_FILL_LANES, NULL), whole);
    if (window->lanes > 1) {
        Expr *is_aligned = stmt_let(block, arena_printf("%s_is_aligned", array->name),
                                    rows_are_aligned(window, window->lanes));
        whole =
            stmt_if(is_aligned, copy_window(window, thread, threads, window->lanes, NULL), whole);
        part = stmt_if(expr_and(is_aligned, ends_between_runs(window, &mask)),
                       copy_window(window, thread, threads, window->lanes, &mask), part);
        decide(lowering, "gpu-vectorise",
               "tiles of %s are filled %d elements at a time, if aligned", array->name,
               window->lanes);
    }
    stmt_splice(masked, part);
    stmt_append(block, stmt_comment(arena_printf(
                           "Fill %s: whole if it lies inside %s, or else the part that does.",
                           window->tile->name, array->name)));
    stmt_append(block, stmt_if(constraints_hold_throughout(readable, cells), whole, masked));
}

typedef struct {
    const List *windows, *sides;
    Expr *const *offsets;
    List *loops, *counters, *locals;
} Reader;

static Expr *read_inside(const Reader *reader, const Window *window, const Split *splits)
{
    Expr *places[MAX_RANK];
    for (int dimension = 0; dimension < window->array->rank; dimension++) {
        Expr *place = small(0);
        for (int index = 0; index < list_count(reader->sides); index++) {
            const Side *side = list_at(reader->sides, index);
            int slope = slope_in(window->base[dimension], side->counter);
            place = expr_add(place, expr_scale(reader->offsets[index], slope));
        }
        Expr *rest =
            expr_offset(splits[dimension].rest, base_offset(window, reader->sides, dimension));
        places[dimension] = expr_add(place, narrow(expr_simplify(rest)));
    }
    return expr_load(window->tile, places);
}

// A clamped subscript nearly always stays in the window; a wrapped one does not.
static Expr *read_if_inside(const Window *window, Expr *load)
{
    Expr *places[MAX_RANK], *is_inside = expr_bool(true);
    const Type *unsigned_index = type_integer(8, false);
    for (int dimension = 0; dimension < load->count; dimension++) {
        Expr *offset = expr_subtract(load->operands[dimension], window->origin[dimension]);
        Expr *extent = expr_integer(unsigned_index, window->extents[dimension]);
        is_inside = expr_and(is_inside, expr_less(expr_cast(unsigned_index, offset), extent));
        places[dimension] = narrow(offset);
    }
    return expr_select(is_inside, expr_load(window->tile, places), load);
}

static Expr *read_window(Expr *expr, void *context)
{
    const Reader *reader = context;
    Split splits[MAX_RANK] = {0};
    if (expr->kind != EXPR_LOAD || !is_global(expr->array))
        return expr;
    bool is_split = split_load(expr, reader->loops, reader->counters, reader->locals, splits);
    FOR_EACH (const Window, window, reader->windows)
        if (is_split && is_near(window, expr, splits, 0))
            return read_inside(reader, window, splits);
    FOR_EACH (const Window, window, reader->windows)
        if (!is_split && window->origin[0] && window->array == expr->array &&
            list_count(expr_find(expr, EXPR_LOAD)) == 1)
            return read_if_inside(window, expr);
    return expr;
}

Stmt *windows_read(const List *windows, Stmt *body, const List *sides, Expr *const *offsets)
{
    Reader reader = {windows,
                     sides,
                     offsets,
                     constant_loops(body),
                     side_counters(sides),
                     declared_variables(body)};
    return stmt_rewrite_exprs(body, read_window, &reader);
}
