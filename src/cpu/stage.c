// Needs the body of a loop over rows; makes its inner loops work on transposed tiles of those rows.
//
//     for (j = 1; j < n; j++)               for (block = 1; block < n; block += STEPS) {
//         p[i][j] = f(p[i][j - 1]);    =>       tile[0] = stage(p[i][block - 1], 1);
//                                               for (j in block)
//                                                   tile[j - block + 1] = f(tile[j - block]);
//                                               p[i][block] = stage(tile[1], STEPS);
//                                           }
//
// Widening gives the tile a column for each lane, and turns each "stage" into a transposition.
#include "cpu/loops.h"

#include "cpu/access.h"
#include "cpu/cost.h"

enum {
    STEPS = 64,
    LONGEST_REACH = 4,
    FEWEST_STEPS = 16,
    MOST_TILES = 12,
};

// Accesses of one row of an array, at small distances from each other. A distance counts in the
// direction of the walk, from the first of them.
typedef struct {
    Expr *first;
    int64_t direction; // 1 or -1
    int64_t least, most;
    int64_t least_read, most_read;
    int64_t written;
    int sure_accesses; // How many of the tree's nodes are made in every step
    bool is_read, is_written, is_spoilt;
    Array *tile;
} Window;

typedef struct {
    const Lowering *lowering;
    Variable *row;
    int lanes;
    const Loop *loop; // The inner one in hand
    List *locals;
    List *windows;
    Range block;
    bool has_staged;
} Staging;

static Expr *last_subscript(const Expr *load)
{
    return load->operands[load->count - 1];
}

static bool distance_in(const Window *window, const Expr *load, int64_t *distance)
{
    if (!loads_share_row(window->first, load, LONGEST_REACH, distance))
        return false;
    *distance *= window->direction;
    return true;
}

static Window *find_window(const Staging *staging, const Expr *load, int64_t *distance)
{
    FOR_EACH (Window, window, staging->windows)
        if (distance_in(window, load, distance))
            return window;
    return NULL;
}

static Window *open_window(Staging *staging, Expr *load)
{
    const Array *array = load->array;
    int64_t along, last, across;
    if (array->storage == STORAGE_PRIVATE || array->rank == 0 || array->element->size < 4 ||
        array->element->size * staging->lanes < 16 || expr_mentions_any(load, staging->locals) ||
        list_count(expr_find(load, EXPR_LOAD)) > 1 || !load_slope(load, staging->row) ||
        !expr_is_integer(array->strides[array->rank - 1], 1) ||
        (load_constant_slope(load, staging->row, &across) && ABS(across) <= LONGEST_REACH) ||
        !load_constant_slope(load, staging->loop->counter, &along) || ABS(along) != 1 ||
        !expr_constant_slope(last_subscript(load), staging->loop->counter, &last) || last != along)
        return NULL;
    Window *window = ARENA_NEW(Window);
    *window = (Window){.first = load, .direction = along};
    list_add(staging->windows, window);
    return window;
}

static void note_access(Staging *staging, Expr *load, bool is_store)
{
    int64_t distance = 0;
    Window *window = find_window(staging, load, &distance);
    if (!window) {
        distance = 0;
        window = open_window(staging, load);
    }
    if (!window)
        return;
    window->sure_accesses++;
    window->least = MIN(window->least, distance);
    window->most = MAX(window->most, distance);
    if (is_store) {
        window->is_spoilt |= window->is_written && window->written != distance;
        window->is_written = true;
        window->written = distance;
    } else if (!window->is_written || window->written != distance) {
        window->least_read = window->is_read ? MIN(window->least_read, distance) : distance;
        window->most_read = window->is_read ? MAX(window->most_read, distance) : distance;
        window->is_read = true;
    }
}

// Only what every step surely reads may be fetched ahead.
static void note_sure_accesses(Staging *staging, Stmt *stmt)
{
    bool assigns = stmt->kind == STMT_ASSIGN;
    FOR_EACH (Expr, expr, assigns ? list_of(stmt->assign.value) : stmt_own_exprs(stmt))
        FOR_EACH (Expr, load, expr_sure_loads(expr))
            note_access(staging, load, false);
    if (assigns && stmt->assign.target->kind == EXPR_LOAD)
        note_access(staging, stmt->assign.target, true);
}

static Stmt *spell_out_store(Stmt *stmt, void *context)
{
    bool is_store = stmt->kind == STMT_UPDATE && stmt->update.target->kind == EXPR_LOAD;
    return is_store && expr_mentions(stmt->update.target, ((Staging *)context)->row)
               ? update_spelled_out(stmt)
               : stmt;
}

// Whether an access, sure or not, finds in the tile what it would in the array.
static bool is_covered(const Window *window, const Expr *load)
{
    int64_t distance;
    if (!distance_in(window, load, &distance))
        return false;
    return (window->is_read && distance >= window->least_read && distance <= window->most_read) ||
           (window->is_written && distance == window->written);
}

// If the loop writes an array, its tile must be the only way to it.
static bool is_sound(const Staging *staging, const Window *window)
{
    const Array *array = window->first->array;
    Stmt *body = staging->loop->body;
    List *written = stmt_uses(body).arrays_written;
    FOR_EACH (const Expr, load, stmt_find_exprs(body, EXPR_LOAD)) {
        bool may_be_same = arrays_may_meet(list_of(load->array), list_of(array));
        if (may_be_same && (list_has(written, array) || list_has(written, load->array)) &&
            !is_covered(window, load))
            return false;
    }
    int accesses = 0;
    FOR_EACH (const Expr, load, stmt_find_exprs(body, EXPR_LOAD))
        accesses += load->array == array;
    if (list_has(written, array) && accesses > window->sure_accesses)
        return false;
    return !window->is_spoilt;
}

// The element at a distance from the window's first, in one step of the loop.
static Expr *element_at(const Staging *staging, const Window *window, Expr *step, int64_t distance)
{
    return expr_simplify(
        expr_replace(window->first, staging->loop->counter, expr_offset(step, distance)));
}

// The tile keeps the order of memory, so a downward walk starts at its end.
static Expr *tile_at(const Staging *staging, const Window *window, Expr *step, int64_t distance)
{
    Expr *place = expr_offset(expr_subtract(step, staging->block.lower), distance - window->least);
    if (window->direction < 0)
        place = expr_subtract(expr_index(window->tile->extents[0] - 1), place);
    place = expr_simplify(place);
    return expr_load(window->tile, &place);
}

// Moves the elements that the steps of `steps` have at distance 0.
static Stmt *move(const Staging *staging, const Window *window, Range steps, bool is_inward)
{
    Expr *lowest = window->direction > 0 ? steps.lower : expr_offset(steps.upper, -1);
    Expr *element = element_at(staging, window, lowest, 0);
    Expr *slot = tile_at(staging, window, lowest, 0);
    Expr *operands[] = {is_inward ? element : slot, range_extent(steps)};
    return stmt_assign(is_inward ? slot : element,
                       expr_intrinsic("stage", slot->type, 2, operands));
}

// What lies behind the place of the store comes from earlier steps, but for the first few.
static Stmt *fetch(const Staging *staging, const Window *window)
{
    Range steps = {expr_offset(staging->block.lower, window->least_read),
                   expr_offset(staging->block.upper, window->most_read)};
    if (window->is_written && window->most_read == window->written - 1)
        steps.upper = expr_offset(staging->block.lower, window->written);
    return move(staging, window, steps, true);
}

// The steps of a block take turns to ask for the cache lines of the next block, in every lane's
// row.
static Stmt *prefetch(const Staging *staging, const Window *window)
{
    Expr *step = expr_subtract(expr_variable(staging->loop->counter), staging->block.lower);
    step = expr_cast(type_unsigned, step);
    Expr *lanes = expr_integer(type_unsigned, staging->lanes);
    Expr *lane = expr_cast(type_index, expr_binary(OP_REMAINDER, step, lanes));
    Expr *line = expr_cast(type_index, expr_binary(OP_DIVIDE, step, lanes));
    Expr *ahead = expr_add(staging->block.lower, expr_scale(line, staging->lanes));
    Expr *element = expr_replace(element_at(staging, window, ahead, STEPS + staging->lanes - 1),
                                 staging->row, expr_add(expr_variable(staging->row), lane));
    return stmt_if(expr_not(lowering_bypasses(staging->lowering, element->array)),
                   stmt_evaluate(expr_intrinsic("prefetch", type_void, 1, &element)), NULL);
}

static Expr *use_tile(Expr *expr, void *context)
{
    const Staging *staging = context;
    if (expr->kind != EXPR_LOAD)
        return expr;
    FOR_EACH (const Window, window, staging->windows) {
        int64_t distance;
        if (window->tile && is_covered(window, expr) && distance_in(window, expr, &distance))
            return tile_at(staging, window, expr_variable(staging->loop->counter), distance);
    }
    return expr;
}

static Stmt *stage_loop(Stmt *stmt, void *context)
{
    Staging *staging = context;
    const Loop *loop = staging->loop = &stmt_rewrite(stmt, spell_out_store, staging)->loop;
    if (loop_trips(loop) < FEWEST_STEPS ||
        expr_mentions(expr_add(loop->lower, loop->upper), staging->row))
        return stmt;
    staging->windows = list_new();
    FOR_EACH (Stmt, child, stmt_children(loop->body))
        note_sure_accesses(staging, child);
    Variable *start = variable_new(arena_printf("%s_block", loop->counter->name), type_index);
    Stmt *block = stmt_block(NULL), *stores = stmt_block(NULL), *step = stmt_block(NULL);
    staging->block = range_let(block, start->name,
                               range_piece(expr_variable(start), expr_index(STEPS), loop->upper));
    int tiles = 0;
    FOR_EACH (Window, window, staging->windows) {
        if (!is_sound(staging, window) || tiles == MOST_TILES)
            continue;
        tiles++;
        const Array *array = window->first->array;
        window->tile =
            array_new_local(arena_printf("%s_tile", array->name), array->element, STORAGE_PRIVATE,
                            1, (int64_t[]){STEPS + window->most - window->least});
        stmt_append(block, stmt_declare_array(window->tile));
        if (lowering_allows(staging->lowering, TACTIC_PREFETCH))
            stmt_append(step, prefetch(staging, window));
        if (window->is_read)
            stmt_append(block, fetch(staging, window));
        Range written = {expr_offset(staging->block.lower, window->written),
                         expr_offset(staging->block.upper, window->written)};
        if (window->is_written)
            stmt_append(stores, move(staging, window, written, false));
    }
    if (tiles == 0)
        return stmt;
    staging->has_staged = true;
    stmt_splice(step, stmt_rewrite_exprs(loop->body, use_tile, staging));
    stmt_append(block, loop_remade(loop, staging->block, step));
    stmt_splice(block, stores);
    return range_loop(start, (Range){loop->lower, loop->upper}, STEPS, block);
}

// Lanes must agree on reaching a loop, so those under a condition are left alone.
static Stmt *stage_loops(Stmt *stmt, void *staging)
{
    if (stmt->kind == STMT_FOR && !stmt_has_loops(stmt->loop.body))
        return stage_loop(stmt, staging);
    return stmt->kind == STMT_BLOCK || stmt->kind == STMT_FOR
               ? stmt_map_parts(stmt, stage_loops, staging)
               : stmt;
}

Stmt *body_stage_rows(const Lowering *lowering, Stmt *body, Variable *counter, int lanes)
{
    Staging staging = {
        .lowering = lowering, .row = counter, .lanes = lanes, .locals = declared_scalars(body)};
    body = stage_loops(body, &staging);
    return staging.has_staged ? body : NULL;
}

Stmt *transpose_tile(const Lowering *lowering, Expr *const to[2], Expr *const from[2], Expr *rows,
                     Expr *columns)
{
    Expr *operands[] = {to[1], from[0], from[1],
                        rows,  columns, lowering_bypasses(lowering, to[0]->array)};
    return stmt_assign(to[0], expr_intrinsic("transposed", to[0]->type, 6, operands));
}
