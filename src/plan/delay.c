// Blocks an elimination whose steps depend on its data, by delaying their updates.
//
//     for (k) {                          for (block) {
//         p = pivot of column k;             for (k of the block) {
//         swap rows k and p;                     bring column k up to date;  p = its pivot;
//         for (i) for (j)                        swap rows k and p, and their saved f;
//             a[i][j] += f(i) * g(j);            bring row k up to date;  save f and g;
//     }                                      }
//                                            for (i) for (j) for (k) a[i][j] += f[k][i] * g[k][j];
//                                        }
//
// Each element takes the source's updates in the source's order. One that has been in the line of a
// step of this block waits only for the steps after that one.
#include "plan/delay.h"

#include "ir/polynomial.h"
#include "plan/transposed.h"

enum {
    CPU_BLOCK = 48,
    GPU_BLOCK = 32
};

typedef struct {
    Variable *step;
    Expr *first, *end; // The block's steps
    List *products;
    bool is_gpu;
    int size; // Of a full block
} Delay;

// Some lines along one dimension, which all wait for the steps from `since` on.
typedef struct {
    Variable *counter; // NULL for the step's own line
    Expr *subscript;
    Expr *lower, *upper;
    Expr *since; // Counted within the block
} Span;

static Expr *slot_of(const Delay *delay, Expr *step)
{
    return expr_simplify(expr_subtract(step, delay->first));
}

static Expr *line_at(const Delay *delay, const Side *side, Expr *step)
{
    return expr_simplify(expr_replace(side->line, delay->step, step));
}

static Expr *saved_factor(const Side *side, Expr *slot, Expr *subscript)
{
    return expr_load(side->saved, (Expr *[]){slot, subscript});
}

static Span *span_new(const Side *side, Expr *lower, Expr *upper)
{
    Variable *counter = variable_new(side->loop->loop.counter->name, type_index);
    Span span = {counter, expr_variable(counter), lower, upper, expr_index(0)};
    return arena_copy(&span, sizeof span);
}

// The lines that wait when `step` starts. The first `skipped` from its own on are left out.
static List *waiting_spans(const Delay *delay, const Side *side, Expr *step, int skipped)
{
    if (!side->line)
        return list_of(span_new(side, side->lower, side->upper));
    Expr *line = line_at(delay, side, step), *next = expr_simplify(expr_offset(line, skipped));
    if (side->shrinks)
        return list_of(span_new(side, next, side->upper));
    Span *passed = span_new(side, side->lower, expr_minimum(line, side->upper));
    passed->since = expr_simplify(
        expr_subtract(expr_offset(passed->subscript, 1), line_at(delay, side, delay->first)));
    List *spans = list_of(passed);
    list_add(spans, span_new(side, expr_maximum(next, side->lower), side->upper));
    return spans;
}

static Stmt *loop_like(const Stmt *model, Variable *counter, Expr *lower, Expr *upper, Stmt *body)
{
    Stmt *loop = stmt_for(counter, lower, upper, stmt_block(list_copy(stmt_children(body))));
    loop->origin = model->origin;
    return loop;
}

static Stmt *stored_like(const Product *product, Expr *target, Expr *value)
{
    Stmt *store = stmt_assign(target, value);
    store->origin = product->update->origin;
    return store;
}

// Gives some elements the block's steps before `end`.
static Stmt *apply_steps(const Delay *delay, const Product *product, const Span *spans[2],
                         Expr *end)
{
    Variable *slot = variable_new(delay->step->name, type_index);
    Expr *subscripts[2], *factors[2], *since = expr_index(0);
    for (int dimension = 0; dimension < 2; dimension++) {
        subscripts[dimension] = spans[dimension]->subscript;
        factors[dimension] =
            saved_factor(&product->sides[dimension], expr_variable(slot), subscripts[dimension]);
        if (!expr_is_integer(spans[dimension]->since, 0))
            since = expr_maximum(since, spans[dimension]->since);
    }
    Stmt *point = stmt_block(NULL), *code = stmt_copy(product->update);
    Expr *element = expr_load(product->matrix, subscripts);
    // A contraction keeps its own totals.
    bool is_line = !spans[0]->counter || !spans[1]->counter;
    code->update.target =
        is_line ? stmt_let(point, arena_printf("%s_total", product->matrix->name), element)
                : element;
    code->update.value = expr_multiply(factors[product->outer], factors[!product->outer]);
    // Equal rows must stay equal, so that a singular matrix shows itself by an exact zero.
    code->update.is_ordered = true;
    stmt_append(point, loop_like(product->update, slot, since, slot_of(delay, end), code));
    if (is_line)
        stmt_append(point, stored_like(product, element, code->update.target));
    code = point;
    for (int depth = 1; depth >= 0; depth--) {
        int dimension = product->outer ^ depth;
        const Span *span = spans[dimension];
        if (span->counter)
            code = loop_like(product->sides[dimension].loop, span->counter, span->lower,
                             span->upper, code);
    }
    return stmt_clone(code);
}

static Expr *holds_own_line(const Side *side)
{
    Expr *is_below = expr_less(side->line, side->upper);
    return side->shrinks ? is_below
                         : expr_and(expr_binary(OP_LESS_EQUAL, side->lower, side->line), is_below);
}

// The first of the two lines takes the element that they share.
static Stmt *update_line(const Delay *delay, const Product *product, int dimension)
{
    const Side *side = &product->sides[dimension], *along = &product->sides[!dimension];
    if (!side->line)
        return NULL;
    Expr *step = expr_variable(delay->step);
    // Nothing waits at the first step, whose line the source may not touch at all.
    Expr *waits = expr_and(expr_less(delay->first, step), holds_own_line(side));
    const List *waiting = waiting_spans(delay, along, step, dimension == product->late);
    Span *passed = list_at(waiting, 0), *ahead = list_last(waiting);
    const Span *spans[2];
    spans[dimension] = &(Span){.subscript = side->line, .since = expr_index(0)};
    spans[!dimension] = ahead;
    if (passed == ahead || delay->is_gpu) {
        Stmt *loops = stmt_block(NULL);
        FOR_EACH (const Span, span, waiting) {
            spans[!dimension] = span;
            stmt_append(loops, apply_steps(delay, product, spans, step));
        }
        return stmt_if(waits, loops, NULL);
    }
    // What lies before the block waits for every step too, so it runs in the same vector loop.
    Variable *part = variable_new("part", type_index);
    Expr *is_before = expr_binary(OP_EQUAL, expr_variable(part), expr_index(0));
    Expr *edge = line_at(delay, along, delay->first);
    ahead->lower = expr_select(is_before, along->lower, ahead->lower);
    ahead->upper = expr_select(is_before, expr_minimum(edge, along->upper), ahead->upper);
    Stmt *code = stmt_block(list_of(loop_like(along->loop, part, expr_index(0), expr_index(2),
                                              apply_steps(delay, product, spans, step))));
    passed->lower = expr_maximum(edge, along->lower);
    spans[!dimension] = passed;
    stmt_append(code, apply_steps(delay, product, spans, step));
    return stmt_if(waits, code, NULL);
}

static Stmt *save_factor(const Delay *delay, const Product *product, int dimension, Expr *value)
{
    Expr *place =
        saved_factor(&product->sides[dimension], slot_of(delay, expr_variable(delay->step)),
                     product->update->update.target->operands[dimension]);
    return stored_like(product, place, value);
}

static Stmt *save_factors(const Delay *delay, const Product *product, int dimension, Expr *value)
{
    const Side *side = &product->sides[dimension];
    const Loop *loop = &side->loop->loop;
    Stmt *store = stmt_block(list_of(save_factor(delay, product, dimension, value)));
    return stmt_clone(loop_like(side->loop, loop->counter, loop->lower, loop->upper,
                                stmt_if(side->condition, store, NULL)));
}

// Whether the update runs at all along this side, so that the source evaluates the other's factor.
static Expr *has_lines(const Side *side)
{
    Expr *has_any = expr_less(side->lower, side->upper);
    if (expr_is_integer(side->condition, true))
        return has_any;
    Expr *has_other = expr_or(expr_binary(OP_NOT_EQUAL, side->lower, side->line),
                              expr_less(expr_offset(side->lower, 1), side->upper));
    return expr_and(has_any, has_other);
}

// The code, with the counter of the side's loop at the step's own line, if the loop comes to that.
static Stmt *at_own_line(const Side *side, Stmt *code)
{
    if (!code || !side->line || (side->shrinks && !index_equal(side->lower, side->line)))
        return NULL;
    const Loop *loop = &side->loop->loop;
    Expr *at = expr_simplify(expr_add(loop->lower, expr_subtract(side->line, side->lower)));
    return stmt_if(holds_own_line(side),
                   stmt_block(stmt_children(stmt_replace(code, loop->counter, at))), NULL);
}

// What is left of the inner loop. The step's own line is up to date, and stays so.
static Stmt *replace_inner_loop(const Delay *delay, const Product *product)
{
    const Side *outer = &product->sides[product->outer], *inner = &product->sides[!product->outer];
    Stmt *save = stmt_block(list_of(save_factor(delay, product, product->outer, outer->factor)));
    Stmt *code = stmt_block(list_of(stmt_if(has_lines(inner), save, NULL)));
    if (expr_is_integer(inner->condition, true))
        stmt_append(code, at_own_line(inner, product->update));
    return code;
}

// A step that skips its update saves factors whose product, -0, changes no number.
static Stmt *skip_step(const Delay *delay, const Product *product)
{
    Stmt *code = stmt_block(NULL);
    for (int dimension = 0; dimension < 2; dimension++)
        stmt_append(code,
                    save_factors(delay, product, dimension,
                                 expr_real(product->matrix->element, dimension ? 0.0 : -0.0)));
    return code;
}

static Stmt *swap_factors(const Delay *delay, const Product *product, const LineSwap *swap)
{
    Variable *slot = variable_new(delay->step->name, type_index);
    Expr *places[2];
    for (int index = 0; index < 2; index++)
        places[index] =
            saved_factor(&product->sides[product->late], expr_variable(slot), swap->lines[index]);
    Stmt *body = stmt_block(NULL);
    Expr *held = stmt_let(body, "held", places[0]);
    stmt_append(body, stored_like(product, places[0], places[1]));
    stmt_append(body, stored_like(product, places[1], held));
    Stmt *loop = loop_like(swap->loop, slot, expr_index(0),
                           slot_of(delay, expr_variable(delay->step)), body);
    // A line that is swapped with itself may have no factors.
    return stmt_if(expr_binary(OP_NOT_EQUAL, swap->lines[0], swap->lines[1]),
                   stmt_block(list_of(loop)), NULL);
}

static Stmt *rewrite_stmt(Stmt *stmt, void *context);

static bool holds(Stmt *tree, const Stmt *stmt)
{
    return stmt && list_has(stmt_find(tree, stmt->kind), stmt);
}

static Stmt *rewrite_arm(const Delay *delay, Stmt *branch, Stmt *arm)
{
    Stmt *code = stmt_block(NULL);
    FOR_EACH (const Product, product, delay->products) {
        if (!list_has(product->ancestors, branch) || list_has(product->ancestors, arm))
            continue;
        if (holds(branch, product->anchor))
            stmt_append(code, update_line(delay, product, product->late));
        stmt_splice(code, skip_step(delay, product));
    }
    if (arm)
        stmt_splice(code, rewrite_stmt(arm, (void *)delay));
    return code;
}

static void add_rewritten(const Delay *delay, Stmt *block, Stmt *stmt)
{
    const Side *replaced = NULL;
    FOR_EACH (const Product, product, delay->products) {
        const Side *outer = &product->sides[product->outer],
                   *inner = &product->sides[!product->outer];
        if (stmt == outer->loop) {
            Stmt *save = save_factors(delay, product, !product->outer, inner->factor);
            stmt_append(block, stmt_if(has_lines(outer), stmt_block(list_of(save)), NULL));
        }
        if (stmt == inner->loop)
            stmt_splice(block, replace_inner_loop(delay, product));
        replaced = stmt == inner->loop ? inner : replaced;
    }
    stmt_append(block, replaced ? at_own_line(replaced, replaced->instead)
                                : rewrite_stmt(stmt, (void *)delay));
    FOR_EACH (const Product, product, delay->products) {
        FOR_EACH (const LineSwap, swap, product->swaps)
            if (swap->loop == stmt)
                stmt_append(block, swap_factors(delay, product, swap));
        if (stmt == product->anchor)
            stmt_append(block, update_line(delay, product, product->late));
    }
}

static Stmt *rewrite_stmt(Stmt *stmt, void *context)
{
    const Delay *delay = context;
    if (stmt->kind == STMT_IF) {
        Stmt *branch = stmt_copy(stmt);
        branch->branch.then = rewrite_arm(delay, stmt, stmt->branch.then);
        branch->branch.otherwise = rewrite_arm(delay, stmt, stmt->branch.otherwise);
        return branch;
    }
    if (stmt->kind != STMT_BLOCK)
        return stmt_map_parts(stmt, rewrite_stmt, context);
    Stmt *block = stmt_block(NULL);
    FOR_EACH (Stmt, child, stmt->children)
        add_rewritten(delay, block, child);
    return block;
}

static Stmt *delayed_step(const Delay *delay, Stmt *body)
{
    Stmt *step = stmt_block(NULL);
    FOR_EACH (const Product, product, delay->products) {
        stmt_append(step, update_line(delay, product, !product->late));
        if (!product->anchor)
            stmt_append(step, update_line(delay, product, product->late));
    }
    stmt_splice(step, rewrite_stmt(body, (void *)delay));
    return step;
}

// Has the host take two spans in turn, so that one kernel serves both. Gives the body of its loop.
static Stmt *take_in_turn(Stmt *host, const Side *side, const List *spans, const Span **result)
{
    const Span *passed = list_at(spans, 0), *ahead = list_last(spans);
    *result = ahead;
    if (passed == ahead)
        return host;
    Variable *part = variable_new("part", type_index);
    Expr *is_passed = expr_binary(OP_EQUAL, expr_variable(part), expr_index(0));
    Stmt *turns = loop_like(side->loop, part, expr_index(0), expr_index(2), NULL);
    Stmt *body = turns->loop.body;
    stmt_append(host, turns);
    Expr *lower = stmt_let(body, "first_line", expr_select(is_passed, passed->lower, ahead->lower));
    Expr *upper = stmt_let(body, "end_line", expr_select(is_passed, passed->upper, ahead->upper));
    Span *span = span_new(side, lower, upper);
    Expr *fresh = expr_simplify(expr_subtract(passed->subscript, passed->since));
    fresh = stmt_let(body, "last_waiting_for_all", expr_select(is_passed, fresh, ahead->upper));
    span->since = expr_subtract(span->subscript, fresh);
    *result = span;
    return body;
}

static bool add_nest(const Planner *planner, Scope scope, Stmt *nest, Stmt *host)
{
    Piece *piece = piece_from_nest(planner, scope, nest);
    if (piece)
        stmt_splice(host, pieces_as_host(list_of(piece)));
    return piece != NULL;
}

static bool add_contraction(const Planner *planner, Scope scope, const Delay *delay,
                            const Product *product, Stmt *host)
{
    const Span *spans[2];
    for (int dimension = 0; dimension < 2; dimension++) {
        const Side *side = &product->sides[dimension];
        host =
            take_in_turn(host, side, waiting_spans(delay, side, delay->end, 0), &spans[dimension]);
    }
    return add_nest(planner, scope, apply_steps(delay, product, spans, delay->end), host);
}

// A plain LU is left to model_block, whose panels are parallel too.
static bool is_irregular(const List *products)
{
    FOR_EACH (const Product, product, products)
        for (int dimension = 0; dimension < 2; dimension++)
            if (product->anchor || list_count(product->ancestors) > 2 ||
                (dimension == product->outer && !product->sides[dimension].shrinks))
                return true;
    return false;
}

bool planner_may_delay(const Planner *planner, Stmt *loop)
{
    return !planner->is_modest && !planner->is_rescheduled && planner_allows(planner, "delay") &&
           planner_allows(planner, "contract") && products_may_be_in(loop);
}

// An array with a row for each step of a block, from `lower` up to the side's end. Its bounds are
// stated, since the model takes seconds to find them.
static Array *new_rows(const Planner *planner, const Delay *delay, const Product *product,
                       const char *role, Expr *lower, Expr *upper)
{
    Array *rows = array_new_temporary(arena_printf("%s_%s", product->matrix->name, role),
                                      product->matrix->element, 2);
    Box box = {expr_less(lower, upper), {expr_index(0), lower}, {expr_index(delay->size), upper}};
    if (!expr_mentions_any(box.is_touched, planner->locals) &&
        expr_without_traps(box.is_touched) == box.is_touched)
        rows->bounds = arena_copy(&box, sizeof box);
    return rows;
}

static Expr *lower_at(const Side *side, const Loop *steps, Expr *step)
{
    return expr_simplify(expr_replace(side->lower, steps->counter, step));
}

static void add_factor_arrays(const Planner *planner, const Delay *delay, const Loop *steps)
{
    FOR_EACH (Product, product, delay->products)
        for (int dimension = 0; dimension < 2; dimension++) {
            Side *side = &product->sides[dimension];
            Expr *lower = lower_at(side, steps, steps->lower);
            side->saved =
                new_rows(planner, delay, product, dimension ? "column_factors" : "row_factors",
                         lower, side->upper);
        }
}

// The part of the block's own columns that its first step updates.
static Transposed *own_columns(const Planner *planner, const Delay *delay, const Product *product,
                               const Loop *steps)
{
    const Side *rows = &product->sides[0], *columns = &product->sides[1];
    Expr *origin = line_at(delay, columns, delay->first);
    Expr *left = lower_at(columns, steps, delay->first);
    Transposed part = {
        .matrix = product->matrix,
        .copy = new_rows(planner, delay, product, "columns", lower_at(rows, steps, steps->lower),
                         rows->upper),
        .origin = origin,
        .lower = {lower_at(rows, steps, delay->first),
                  columns->shrinks ? left : expr_maximum(origin, left)},
        .upper = {rows->upper, expr_minimum(line_at(delay, columns, delay->end), columns->upper)}};
    return arena_copy(&part, sizeof part);
}

static Stmt *loop_over_blocks(Stmt *loop, Delay *delay)
{
    int size = delay->size;
    const Loop *steps = &loop->loop;
    Variable *block = variable_new(arena_printf("%s_block", steps->counter->name), type_index);
    delay->first = expr_simplify(expr_add(steps->lower, expr_scale(expr_variable(block), size)));
    delay->end = expr_minimum(expr_simplify(expr_offset(delay->first, size)), steps->upper);
    Expr *padded = expr_simplify(expr_subtract(expr_offset(steps->upper, size - 1), steps->lower));
    Stmt *blocks = loop_like(loop, block, expr_index(0),
                             expr_binary(OP_FLOOR_DIVIDE, padded, expr_index(size)), NULL);
    blocks->loop.stands_for = loop;
    return blocks;
}

// One serial kernel, whose inner loops run in vectors or are shared by a block of threads.
static Stmt *launch_steps(const Planner *planner, Scope scope, const Delay *delay, Stmt *loop,
                          const List *parts)
{
    Stmt *steps = loop_like(loop, delay->step, delay->first, delay->end,
                            delayed_step(delay, loop->loop.body));
    steps = tidy_body(scope, planner->is_gpu ? with_shared_searches(steps) : steps);
    FOR_EACH (const Transposed, part, parts)
        steps = transposed_use(scope, part, steps);
    Stmt *launch = launch_in_one_thread(steps);
    kernel_note(
        launch->kernel, "delay", stmt_location(loop),
        arena_printf("the updates of %d steps wait, and run as one contraction", delay->size));
    if (list_count(parts) > 0)
        kernel_note(launch->kernel, "gpu-coalesce", stmt_location(loop),
                    "the steps work on a transposed copy of their columns");
    launch->kernel->block_steps = planner->is_gpu ? delay->size : 0;
    return launch;
}

// Each step walks its column several times, so a GPU's threads get the block's columns transposed.
static bool add_steps(const Planner *planner, Scope scope, const Delay *delay, Stmt *loop,
                      Stmt *host)
{
    List *parts = list_new();
    FOR_EACH (const Product, product, delay->products)
        if (planner->is_gpu && product->sides[1].line && planner_allows(planner, "gpu-coalesce"))
            list_add(parts, own_columns(planner, delay, product, &loop->loop));
    bool is_planned = true;
    FOR_EACH (const Transposed, part, parts)
        is_planned &= add_nest(planner, scope, transposed_move(part, loop, false), host);
    stmt_append(host, launch_steps(planner, scope, delay, loop, parts));
    FOR_EACH (const Transposed, part, parts)
        is_planned &= add_nest(planner, scope, transposed_move(part, loop, true), host);
    return is_planned;
}

List *plan_delayed(const Planner *planner, Scope scope, Stmt *loop, bool only_irregular)
{
    List *products = planner_may_delay(planner, loop) ? products_find(scope, loop) : NULL;
    if (!products || (only_irregular && !planner->has_exits && !is_irregular(products)))
        return NULL;
    Delay delay = {.step = loop->loop.counter,
                   .products = products,
                   .is_gpu = planner->is_gpu,
                   .size = planner->is_gpu ? GPU_BLOCK : CPU_BLOCK};
    add_factor_arrays(planner, &delay, &loop->loop);
    Piece *piece = piece_on_host(loop, loop_over_blocks(loop, &delay));
    scope = scope_enter_loop(scope, &piece->host->loop);
    Stmt *body = piece->host->loop.body;
    if (!add_steps(planner, scope, &delay, loop, body))
        return NULL;
    FOR_EACH (const Product, product, products)
        if (!add_contraction(planner, scope, &delay, product, body))
            return NULL;
    FOR_EACH (const Stmt, launch, stmt_find(body, STMT_LAUNCH))
        launch->kernel->optimisation = "delay";
    return list_of(piece);
}
