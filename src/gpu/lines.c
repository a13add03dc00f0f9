// Needs a kernel whose points each walk along a row in order, as a recursive filter's or a
// tridiagonal solve's do; gives a variant in which the rows pass through shared memory, so that
// neighbouring threads touch neighbouring elements.
//
//     for each piece of the walk {
//         all threads load the piece of every row; barrier; a thread walks each row; barrier;
//         all threads store the piece; barrier;
//     }
#include "gpu/recipes.h"

#include "gpu/access.h"
#include "gpu/partials.h"
#include "gpu/traffic.h"
#include "gpu/window.h"

enum {
    LONGEST_PIECE = 64,
    USUAL_PIECE = 32, // Shorter ones waste sectors at their ends
    SHORTEST_PIECE = 8,
    LINE_THREADS = 128,
    MIN_USEFUL_LINES = 8,
    MIN_USEFUL_LENGTH = 16,
    UNROLLED_STEP_SIZE = 200,
};

// A loop at the top of the point, and the windows that it goes through.
typedef struct {
    Stmt *loop;
    Uses uses;
    List *windows;
} Walk;

typedef struct {
    Lowering *lowering;
    List *batch; // The other ranges
    Range *line;
    Stmt *point;
    List *walks;
    int lines, piece; // Of a block
} Lines;

// A routine under construction.
typedef struct {
    const Lines *lines;
    Stmt *declarations;
    Expr *thread, *origin, *has_line;
} Block;

// NULL unless every step surely stores to one element of the array.
static Expr *only_store(Stmt *body, const Array *array)
{
    List *stores = list_new();
    FOR_EACH (const Access, access, accesses_of(body))
        if (access->is_write && access->load->array == array)
            add_distinct(stores, access->load);
    return list_count(stores) == 1 && surely_writes(body, list_at(stores, 0)) ? list_at(stores, 0)
                                                                              : NULL;
}

// One subscript must follow the line and another the walk, each a step at a time.
static bool follows_both(const Lines *lines, const Window *window, Variable *step)
{
    List *others = declared_variables(lines->point);
    g_ptr_array_remove(others, step);
    int by_line = 0, by_step = 0;
    for (int dimension = 0; dimension < window->array->rank; dimension++) {
        Expr *base = window->base[dimension];
        int across = ABS(slope_in(base, lines->line->counter)), along = ABS(slope_in(base, step));
        if ((across && along) || has_loads(base) || expr_mentions_any(base, others))
            return false;
        by_line += across;
        by_step += along;
    }
    return by_line == 1 && by_step == 1;
}

static List *sides_of(const Lines *lines, const Walk *walk, Expr *step_origin, Expr *line_origin)
{
    List *sides = list_of(side_new(walk->loop->loop.counter, step_origin, lines->piece));
    list_add(sides, side_new(lines->line->counter, line_origin, lines->lines));
    return sides;
}

// Arrays that may be the same memory must all be touched at one place, and read before the store.
static bool coincides_harmlessly(const Window *window, Stmt *body)
{
    const List *accesses = accesses_of(body);
    FOR_EACH (const Access, access, accesses) {
        const Expr *load = access->load;
        if (!load->array->may_coincide)
            continue;
        if (load->count != window->array->rank)
            return false;
        for (int dimension = 0; dimension < load->count; dimension++)
            if (!index_equal(load->operands[dimension],
                             expr_offset(window->base[dimension], window->lowest[dimension])))
                return false;
    }
    return !order_matters(accesses);
}

// What the walk changes may live in a window only if nothing goes past that window.
static bool can_stage(const Lines *lines, const Window *window, const Walk *walk)
{
    const Stmt *loop = walk->loop;
    if (!follows_both(lines, window, loop->loop.counter) ||
        (window->array->may_coincide && !coincides_harmlessly(window, loop->loop.body)))
        return false;
    if (!window->is_written)
        return true;
    FOR_EACH (const Access, access, accesses_of(loop->loop.body))
        for (int dimension = 0;
             access->load->array == window->array && dimension < window->array->rank; dimension++) {
            int64_t distance;
            if (!expr_constant_difference(access->load->operands[dimension],
                                          window->base[dimension], &distance) ||
                distance < window->lowest[dimension] || distance > window->highest[dimension])
                return false;
        }
    return (!list_has(walk->uses.arrays_written, window->array) ||
            only_store(loop->loop.body, window->array)) &&
           !window_has_halo(window, lines->line->counter);
}

static void add_walk(Lines *lines, Stmt *loop)
{
    Expr *bounds = expr_less(loop->loop.lower, loop->loop.upper);
    if (stmt_has_loops(loop->loop.body) || has_loads(bounds) ||
        expr_mentions(bounds, lines->line->counter) ||
        expr_mentions_any(bounds, declared_variables(lines->point)))
        return;
    List *ranges = list_of(&(Range){.counter = loop->loop.counter});
    list_add(ranges, lines->line);
    Walk walk = {loop, stmt_uses(loop), list_new()};
    FOR_EACH (Window, window, windows_with_outputs(lines->lowering, loop->loop.body, ranges))
        if (can_stage(lines, window, &walk))
            list_add(walk.windows, window);
    if (list_count(walk.windows) > 0)
        list_add(lines->walks, arena_copy(&walk, sizeof walk));
}

// Whether some walk that threads cannot share has neighbouring lines far apart, as far as the host
// can tell.
static Expr *is_worthwhile(const Lines *lines)
{
    Expr *any = expr_bool(false);
    FOR_EACH (const Walk, walk, lines->walks) {
        Expr *length = expr_simplify(expr_subtract(walk->loop->loop.upper, walk->loop->loop.lower));
        bool is_known = !expr_mentions_any(length, range_counters(lines->batch));
        FOR_EACH (const Window, window, partials_of(walk->loop) ? NULL : walk->windows)
            if (window_is_crossed(window, lines->line->counter))
                any = expr_or(any, is_known ? at_least(length, expr_index(MIN_USEFUL_LENGTH))
                                            : expr_bool(true));
    }
    return expr_and(any, at_least(lines->line->extent, expr_index(MIN_USEFUL_LINES)));
}

static bool fit_pieces(Lines *lines)
{
    for (lines->piece = LONGEST_PIECE; lines->piece >= SHORTEST_PIECE; lines->piece /= 2) {
        int64_t bytes = 0;
        FOR_EACH (const Walk, walk, lines->walks)
            FOR_EACH (Window, window, walk->windows)
                bytes += window_fit(lines->lowering, window, sides_of(lines, walk, NULL, NULL)) +
                         VECTOR_BYTES;
        if (bytes <= (lines->piece > USUAL_PIECE ? SMALL_SHARED_BYTES : GPU_STATIC_SHARED_LIMIT))
            return true;
    }
    return false;
}

static Expr *is_line(const Lines *lines)
{
    List *ranges = list_copy(lines->batch);
    list_add(ranges, lines->line);
    return expr_and(expr_less(expr_variable(lines->line->counter), lines->line->end),
                    ranges_hold(ranges));
}

static void store_piece(const Block *team, const Walk *walk, const Window *window,
                        const List *sides, Stmt *block)
{
    const Lines *lines = team->lines;
    const Loop *loop = &walk->loop->loop;
    Stmt *turns = stmt_block(NULL);
    Repeat turn = repeat(turns, "turn", lines->lines * lines->piece / LINE_THREADS, "unroll 4");
    bool is_crossed = window_is_crossed(window, lines->line->counter);
    int width = is_crossed ? lines->piece : lines->lines;
    Expr *offsets[2];
    offsets[!is_crossed] = modulo(team->thread, small(width));
    offsets[is_crossed] = expr_add(divide(team->thread, small(width)),
                                   expr_scale(turn.counter, LINE_THREADS / width));
    for (int index = 0; index < 2; index++) {
        const Side *side = list_at(sides, index);
        stmt_append(turn.body, stmt_declare(side->counter,
                                            expr_add(side->origin, widen_terms(offsets[index]))));
    }
    Expr *place = only_store(loop->body, window->array);
    Expr *cell = windows_read(list_of(window), stmt_evaluate(place), sides, offsets)->expr;
    Expr *is_step = expr_less(expr_variable(loop->counter), loop->upper);
    stmt_append(when(turn.body, expr_and(is_step, is_line(lines))), stmt_assign(place, cell));
    stmt_splice(block, stmt_clone(turns));
}

static void run_walk(const Block *team, const Walk *walk, Stmt *block)
{
    const Lines *lines = team->lines;
    const Loop *loop = &walk->loop->loop;
    stmt_append(block, barrier());
    Repeat piece = loop_between(block, arena_printf("%s_origin", loop->counter->name), loop->lower,
                                loop->upper, expr_index(lines->piece));
    List *sides = sides_of(lines, walk, piece.counter, team->origin);
    FOR_EACH (Window, window, walk->windows) {
        if (list_has(walk->uses.arrays_read, window->array))
            window_fill(lines->lowering, window, sides, team->declarations, piece.body,
                        team->thread, LINE_THREADS);
        else
            window_declare(window, team->declarations);
    }
    stmt_append(piece.body, barrier());
    Expr *left = expr_minimum(expr_subtract(loop->upper, piece.counter), expr_index(lines->piece));
    Stmt *own = when(piece.body, team->has_line);
    Repeat step = loop_between(own, "step", small(0), narrow(left), small(1));
    ((Stmt *)list_last(own->children))->loop.pragma =
        code_size(loop->body) <= UNROLLED_STEP_SIZE ? "unroll 8" : "unroll 1";
    Stmt *body =
        windows_read(walk->windows, loop->body, sides, (Expr *[]){step.counter, team->thread});
    stmt_splice(step.body,
                at_counter(loop->counter, expr_add(piece.counter, widen(step.counter)), body));
    stmt_append(piece.body, barrier());
    FOR_EACH (const Window, window, walk->windows)
        if (list_has(walk->uses.arrays_written, window->array))
            store_piece(team, walk, window, sides, piece.body);
    stmt_append(piece.body, barrier());
}

// Every thread declares the point's variables, so that they outlive the barriers.
static void run_statement(const Block *team, Stmt *stmt, Stmt *block)
{
    FOR_EACH (const Walk, walk, team->lines->walks)
        if (walk->loop == stmt) {
            run_walk(team, walk, block);
            return;
        }
    if (stmt->kind == STMT_DECLARE || stmt->kind == STMT_DECLARE_ARRAY)
        stmt_append(block, declaration_if(team->has_line, stmt));
    else
        stmt_append(when(block, team->has_line), stmt);
}

// The point as it would be if each window were read once, and written once.
static Expr *requested_bytes(const Lines *lines)
{
    Stmt *point = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt_children(lines->point)) {
        FOR_EACH (const Walk, walk, lines->walks) {
            if (walk->loop != child)
                continue;
            const Loop *loop = &walk->loop->loop;
            Stmt *body = stmt_block(
                list_of(windows_read(walk->windows, loop->body, sides_of(lines, walk, NULL, NULL),
                                     (Expr *[]){small(0), small(0)})));
            FOR_EACH (const Window, window, walk->windows) {
                Expr *place = expr_load(window->array, window->base);
                if (list_has(walk->uses.arrays_read, window->array))
                    stmt_append(body, stmt_evaluate(place));
                if (list_has(walk->uses.arrays_written, window->array))
                    stmt_append(body, stmt_assign(place, expr_number(place->type, 0)));
            }
            child = stmt_for(loop->counter, loop->lower, loop->upper, body);
        }
        stmt_append(point, child);
    }
    return traffic_of_points(lines->lowering->kernel->axes, point);
}

static void add_variant(const Lines *lines, Expr *preference)
{
    Lowering *lowering = lines->lowering;
    const Range *line = lines->line;
    const char *name = arena_printf("lines%dx%d", lines->lines, lines->piece);
    Variant *variant = variant_add(lowering, name, preference);
    Routine *routine = routine_new(
        lowering, name,
        "A thread walks each line, in pieces that the whole block loads and stores.", LINE_THREADS);
    Stmt *block = stmt_block(NULL);
    Block team = {lines, routine->body, declare_thread(block), NULL, NULL};
    Expr *groups = host_value(lowering, "line_groups", expr_divide_up(line->extent, lines->lines));
    Expr *blocks = expr_multiply(groups, ranges_volume(lowering, lines->batch, "batch"));
    ranges_decode(block, lines->batch, divide(grid_value("block_x"), groups));
    team.origin = stmt_let(
        block, arena_printf("%s_origin", line->counter->name),
        expr_add(line->start, expr_scale(modulo(grid_value("block_x"), groups), lines->lines)));
    stmt_append(block, stmt_declare(line->counter, expr_add(team.origin, widen(team.thread))));
    team.has_line = stmt_let(block, "has_line",
                             expr_and(expr_less(team.thread, small(lines->lines)), is_line(lines)));
    FOR_EACH (Stmt, child, stmt_children(lines->point))
        run_statement(&team, child, block);
    stmt_splice(routine->body, block);
    routine->body = stmt_clone(routine->body);
    variant_require(variant, at_least(expr_index(GRID_X_LIMIT), blocks));
    variant_add_step(lowering, variant, routine, blocks, expr_index(1));
    variant_request(variant, requested_bytes(lines));
    decide(lowering, "gpu-coalesce",
           "%d lines at a time pass through shared memory, in pieces of %d", lines->lines,
           lines->piece);
}

bool lines_lower(Lowering *lowering)
{
    const Kernel *kernel = lowering->kernel;
    List *ranges = ranges_of(lowering, kernel->axes);
    if (list_count(ranges) == 0 || list_count(kernel->scattered) > 0 ||
        sizes_set_shape(&lowering->sizes) || !may(lowering, "gpu-coalesce") ||
        !may(lowering, "gpu-stage"))
        return false;
    FOR_EACH (const Range, range, ranges)
        if (range->is_irregular)
            return false;
    Lines lines = {.lowering = lowering,
                   .batch = ranges_between(ranges, 0, list_count(ranges) - 1),
                   .line = list_last(ranges),
                   .point = boxed_point(lowering),
                   .walks = list_new(),
                   .lines = lowering->target->warp_width};
    FOR_EACH (Stmt, child, stmt_children(lines.point))
        if (child->kind == STMT_FOR)
            add_walk(&lines, child);
    Expr *preference = is_worthwhile(&lines);
    if (expr_is_integer(preference, 0) || !fit_pieces(&lines))
        return false;
    add_variant(&lines, preference);
    return true;
}
