// Needs an independent loop around loops that walk down columns; gives loops that walk along rows.
//
//     for (j = 0; j < m; j++) {           for (strip = 0; strip < m; strip += WIDTH) {
//         s = 0;                              for (j in strip) s[j - strip] = 0;
//         for (i = 0; i < n; i++)     =>      for (i = 0; i < n; i++)
//             s += a[i][j];                       for (j in strip) s[j - strip] += a[i][j];
//         b[j] = s;                           for (j in strip) b[j] = s[j - strip];
//     }                                   }
#include "cpu/loops.h"

#include "cpu/access.h"
#include "cpu/cost.h"

enum {
    STRIP_WIDTH = 1024,
    // Rows this close together are fetched ahead whichever way they are walked.
    NEAR_ROW_BYTES = 256,
    FEWEST_ROWS = 24,
    ROWS_AT_ONCE = 4,
    LARGEST_JAMMED = 30,
    MOST_EXPANDED = 16,
};

typedef struct {
    Lowering *lowering;
    Variable *counter;
    Range strip;
    List *varying;        // Variables that may differ between iterations, and the counter
    GHashTable *expanded; // Those that became arrays, to the element of an iteration
    Stmt *arrays;         // Their declarations
    bool has_failed;
} Strips;

// Whether an inner loop takes a load from row to row, and the outer counter along a row.
static bool walks_down(Expr *load, const Loop *inner, const Variable *counter)
{
    int64_t across, down;
    if (stmt_has_loops(inner->body) || loop_trips(inner) < FEWEST_ROWS ||
        load->array->storage == STORAGE_PRIVATE || !load_constant_slope(load, counter, &across) ||
        across != 1)
        return false;
    if (load->array->table_depth)
        return expr_mentions(load->operands[load->array->table_depth - 1], inner->counter);
    return load_slope(load, inner->counter) && (!load_constant_slope(load, inner->counter, &down) ||
                                                ABS(down) * load->type->size > NEAR_ROW_BYTES);
}

static bool walks_down_rows(const Loop *loop)
{
    FOR_EACH (const Stmt, inner, stmt_find(loop->body, STMT_FOR))
        FOR_EACH (Expr, load, stmt_find_exprs(inner->loop.body, EXPR_LOAD))
            if (walks_down(load, &inner->loop, loop->counter))
                return true;
    return false;
}

typedef struct {
    Lowering *lowering;
    Variable *counter;
    int distance;
} Prefetching;

static Stmt *add_prefetches(Stmt *stmt, void *context)
{
    const Prefetching *prefetching = context;
    if (stmt->kind != STMT_FOR)
        return stmt;
    Stmt *body = stmt_block(NULL);
    List *arrays = list_new(), *outer = stmt_uses(stmt->loop.body).variables_read;
    FOR_EACH (Expr, load, stmt_find_exprs(stmt->loop.body, EXPR_LOAD)) {
        if (!load_has_plain_address(load, outer) || list_has(arrays, load->array) ||
            !walks_down(load, &stmt->loop, prefetching->counter))
            continue;
        list_add(arrays, load->array);
        Expr *ahead = expr_offset(expr_variable(prefetching->counter), prefetching->distance);
        ahead = expr_replace(load, prefetching->counter, ahead);
        stmt_append(body, stmt_evaluate(expr_intrinsic("prefetch_far", type_void, 1, &ahead)));
        lowering_note(prefetching->lowering, TACTIC_PREFETCH);
    }
    stmt_splice(body, stmt->loop.body);
    stmt->loop.body = body;
    return stmt;
}

Stmt *body_prefetch_columns(Lowering *lowering, Stmt *body, Variable *counter, int distance)
{
    if (lowering->is_compact || !lowering_allows(lowering, TACTIC_PREFETCH))
        return body;
    return stmt_rewrite(body, add_prefetches, &(Prefetching){lowering, counter, distance});
}

static bool is_uniform(const Strips *strips, Expr *expr)
{
    return !expr_mentions_any(expr, strips->varying);
}

// Whether a statement holds loops, and runs them alike in every iteration.
static bool is_shared(const Strips *strips, Stmt *stmt)
{
    if (stmt->kind == STMT_FOR)
        return is_uniform(strips, stmt->loop.lower) && is_uniform(strips, stmt->loop.upper);
    return stmt->kind == STMT_IF && is_uniform(strips, stmt->branch.condition) &&
           list_count(stmt_find(stmt, STMT_FOR)) > 0;
}

static Stmt *loop_over_strip(const Strips *strips, Stmt *body)
{
    if (stmt_is_empty(body))
        return NULL;
    body = stmt_substitute(body, strips->expanded);
    return stmt_clone(independent_loop(strips->counter, strips->strip, body));
}

static Stmt *expand(Strips *strips, const Stmt *declaration)
{
    Variable *variable = declaration->declare.variable;
    strips->has_failed |=
        variable->type == type_bool || g_hash_table_size(strips->expanded) >= MOST_EXPANDED;
    Array *array = array_new_local(variable->name, variable->type, STORAGE_PRIVATE, 1,
                                   (int64_t[]){STRIP_WIDTH});
    array->alignment = CACHE_LINE_BYTES;
    stmt_append(strips->arrays, stmt_declare_array(array));
    Expr *place = expr_subtract(expr_variable(strips->counter), strips->strip.lower);
    Expr *element = expr_load(array, &place);
    g_hash_table_insert(strips->expanded, variable, element);
    return declaration->declare.value ? stmt_assign(element, declaration->declare.value) : NULL;
}

// Whether something beyond the next shared statement, or that statement, needs a variable.
static bool outlives_run(const Strips *strips, const List *siblings, int place, Variable *variable)
{
    bool is_beyond = false;
    for (int index = place + 1; index < list_count(siblings); index++) {
        Stmt *sibling = list_at(siblings, index);
        is_beyond |= is_shared(strips, sibling);
        if (is_beyond && stmt_mentions(sibling, variable))
            return true;
    }
    return false;
}

// Several rows in one pass save loading and storing what they add to.
static Stmt *share_innermost(Strips *strips, const Loop *loop)
{
    Range range = {loop->lower, loop->upper};
    Stmt *first = list_count(stmt_children(loop->body)) == 1 ? list_at(stmt_children(loop->body), 0)
                                                             : loop->body;
    if (strips->lowering->is_compact || first->kind == STMT_IF ||
        stmt_size(loop->body) > LARGEST_JAMMED || !lowering_allows(strips->lowering, TACTIC_JAM))
        return range_loop(loop->counter, range, 1, loop_over_strip(strips, loop->body));
    lowering_note(strips->lowering, TACTIC_JAM);
    Stmt *rows = stmt_block(NULL), *block = stmt_block(NULL);
    for (int row = 0; row < ROWS_AT_ONCE; row++)
        stmt_splice(rows, body_at_offset(loop->body, loop->counter, row));
    Expr *left_over = expr_binary(OP_REMAINDER, range_extent(range), expr_index(ROWS_AT_ONCE));
    Expr *rest = stmt_let(block, arena_printf("%s_rest", loop->counter->name),
                          expr_subtract(range.upper, left_over));
    stmt_append(block, range_loop(loop->counter, (Range){range.lower, rest}, ROWS_AT_ONCE,
                                  loop_over_strip(strips, rows)));
    stmt_append(block, range_loop(loop->counter, (Range){rest, range.upper}, 1,
                                  loop_over_strip(strips, loop->body)));
    return block;
}

static Stmt *distribute(Stmt *body, void *context);

static Stmt *share(Strips *strips, Stmt *stmt)
{
    if (stmt->kind == STMT_FOR && !stmt_has_loops(stmt->loop.body) &&
        !stmt_is_empty(stmt->loop.body))
        return share_innermost(strips, &stmt->loop);
    Stmt *shared = stmt_map_parts(stmt, distribute, strips);
    if (shared->kind == STMT_FOR)
        shared->loop.is_independent = shared->loop.is_reorderable = shared->loop.is_lockstep =
            false;
    return shared;
}

static Stmt *distribute(Stmt *body, void *context)
{
    Strips *strips = context;
    Stmt *block = stmt_block(NULL), *run = stmt_block(NULL);
    List *children = stmt_children(body);
    for (int place = 0; place < list_count(children); place++) {
        Stmt *child = list_at(children, place);
        if (is_shared(strips, child)) {
            stmt_append(block, loop_over_strip(strips, run));
            stmt_append(block, share(strips, child));
            run = stmt_block(NULL);
        } else if (child->kind == STMT_DECLARE &&
                   outlives_run(strips, children, place, child->declare.variable)) {
            stmt_append(run, expand(strips, child));
        } else {
            strips->has_failed |= child->kind == STMT_DECLARE_ARRAY || stmt_has_loops(child);
            stmt_append(run, child);
        }
    }
    stmt_append(block, loop_over_strip(strips, run));
    return block;
}

Stmt *loop_in_strips(Lowering *lowering, const Loop *loop)
{
    if (!loop->is_independent || !lowering_allows(lowering, TACTIC_STRIPS) ||
        !walks_down_rows(loop))
        return NULL;
    Strips strips = {.lowering = lowering,
                     .counter = loop->counter,
                     .varying = list_of(loop->counter),
                     .expanded = table_new(),
                     .arrays = stmt_block(NULL)};
    list_add_all(strips.varying, declared_scalars(loop->body));
    Variable *strip = variable_new(arena_printf("%s_strip", loop->counter->name), type_index);
    strips.strip =
        range_let(strips.arrays, strip->name,
                  range_piece(expr_variable(strip), expr_index(STRIP_WIDTH), loop->upper));
    Stmt *walk = distribute(loops_level(loop->body, loop->counter, strips.strip), &strips);
    if (strips.has_failed)
        return NULL;
    stmt_splice(strips.arrays, walk);
    return range_loop(strip, (Range){loop->lower, loop->upper}, STRIP_WIDTH, strips.arrays);
}
