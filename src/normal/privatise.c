// Needs local objects and counted loops; moves the "declare" of a small scratch array into each
// loop whose iterations read only what they themselves have stored in it.
#include <string.h>

#include "normal/algebra.h"
#include "normal/draft.h"

enum {
    MAX_STEPS = 20000
};

// Bytes from `start` up to `end`, where those are not constants.
typedef struct {
    Expr *start, *end;
} Span;

// What is surely stored so far.
typedef struct {
    bool *bytes;
    List *spans;
} Stored;

// Runs a loop's body, stepping through inner loops whose bounds are constants.
typedef struct {
    const Draft *draft;
    const Object *object;
    GHashTable *counters; // Those that have a constant value now
    List *open_loops;     // The other inner loops around the statement
    Stored stored;
    int steps;
    bool has_failed;
} Run;

static Stored stored_copy(const Run *run)
{
    return (Stored){arena_copy(run->stored.bytes, (size_t)run->object->type->size),
                    list_copy(run->stored.spans)};
}

static Expr *evaluated(const Run *run, Expr *expr)
{
    return expr_simplify(expr_substitute(draft_without_landmarks(run->draft, expr), run->counters));
}

static bool is_at_most(Expr *first, Expr *second)
{
    int64_t difference;
    return expr_constant_difference(first, second, &difference) && difference <= 0;
}

static bool is_stored(const Run *run, Expr *offset, int64_t size)
{
    Expr *first = index_extreme(offset, run->open_loops, false);
    Expr *last = index_extreme(offset, run->open_loops, true);
    FOR_EACH (const Span, span, run->stored.spans)
        if ((is_at_most(span->start, offset) && is_at_most(expr_offset(offset, size), span->end)) ||
            (first && last && is_at_most(span->start, first) &&
             is_at_most(expr_offset(last, size), span->end)))
            return true;
    int64_t start = first && first->kind == EXPR_INTEGER ? MAX(first->integer, 0) : 0;
    int64_t end = run->object->type->size;
    if (last && last->kind == EXPR_INTEGER)
        end = MIN(last->integer + size, end);
    return start >= end || !memchr(run->stored.bytes + start, false, (size_t)(end - start));
}

static bool is_access(const Run *run, const Expr *expr)
{
    return expr->kind == EXPR_DEREFERENCE &&
           draft_object(run->draft, expr->operands[0]) == run->object;
}

static bool check_load(Expr *expr, void *context)
{
    Run *run = context;
    if (is_access(run, expr))
        run->has_failed |= !is_stored(run, evaluated(run, expr->operands[1]), expr->type->size);
    return true;
}

// Whether the value stays the same for the rest of the iteration.
static bool is_steady(const Run *run, Expr *expr)
{
    return list_count(expr_find(expr, EXPR_DEREFERENCE)) == 0 &&
           !expr_mentions_any(expr, stmt_variables_set(run->draft->body));
}

static void note_store(Run *run, Expr *start, Expr *end)
{
    if (start->kind == EXPR_INTEGER && end->kind == EXPR_INTEGER) {
        for (int64_t at = MAX(start->integer, 0); at < MIN(end->integer, run->object->type->size);
             at++)
            run->stored.bytes[at] = true;
    } else if (is_steady(run, start) && is_steady(run, end)) {
        list_add(run->stored.spans, arena_copy(&(Span){start, end}, sizeof(Span)));
    }
}

static void run_statement(Run *run, Stmt *stmt);

static void run_open_loop(Run *run, const Stmt *stmt, Expr *lower, Expr *upper)
{
    Variable *counter = stmt->loop.counter;
    Stored before = stored_copy(run);
    list_add(run->open_loops, stmt_for(counter, lower, upper, NULL));
    run_statement(run, stmt->loop.body);
    g_ptr_array_set_size(run->open_loops, list_count(run->open_loops) - 1);
    const List *spans = run->stored.spans;
    run->stored = before;
    FOR_EACH (const Span, span, spans) {
        Expr *slope = expr_slope(span->start, counter);
        if (slope && slope->kind == EXPR_INTEGER && slope->integer > 0 &&
            index_equal(slope, expr_subtract(span->end, span->start)))
            note_store(run, expr_simplify(expr_replace(span->start, counter, lower)),
                       expr_simplify(expr_replace(span->start, counter, upper)));
    }
}

static void run_loop(Run *run, const Stmt *stmt)
{
    Expr *lower = evaluated(run, stmt->loop.lower), *upper = evaluated(run, stmt->loop.upper);
    if (lower->kind != EXPR_INTEGER || upper->kind != EXPR_INTEGER ||
        upper->integer - lower->integer > run->object->type->size) {
        run_open_loop(run, stmt, lower, upper);
        return;
    }
    for (int64_t value = lower->integer; value < upper->integer && !run->has_failed; value++) {
        g_hash_table_insert(run->counters, stmt->loop.counter, expr_index(value));
        run_statement(run, stmt->loop.body);
    }
    g_hash_table_remove(run->counters, stmt->loop.counter);
}

// Either part may run, or neither if there is no second.
static void run_parts(Run *run, Stmt *first, Stmt *second)
{
    Stored before = stored_copy(run);
    run_statement(run, first);
    const bool *first_bytes = run->stored.bytes;
    const List *first_spans = run->stored.spans;
    run->stored = before;
    run_statement(run, second);
    for (int64_t at = 0; at < run->object->type->size; at++)
        run->stored.bytes[at] &= first_bytes[at];
    List *common = list_new();
    FOR_EACH (const Span, one, first_spans) {
        bool is_shared = false;
        FOR_EACH (const Span, other, run->stored.spans)
            is_shared |= index_equal(one->start, other->start) && index_equal(one->end, other->end);
        if (is_shared)
            list_add(common, one);
    }
    run->stored.spans = common;
}

static void run_statement(Run *run, Stmt *stmt)
{
    run->has_failed |= ++run->steps > MAX_STEPS;
    if (run->has_failed || !stmt || !stmt_mentions(stmt, run->object->address))
        return;
    Expr *target = stmt->kind == STMT_ASSIGN && is_access(run, stmt->assign.target)
                       ? stmt->assign.target
                       : NULL;
    FOR_EACH (Expr, expr, target ? list_of(stmt->assign.value) : stmt_own_exprs(stmt))
        expr_visit(expr, check_load, run);
    if (target) {
        expr_visit(target->operands[1], check_load, run);
        Expr *offset = evaluated(run, target->operands[1]);
        note_store(run, offset, index_sum(offset, expr_index(target->type->size)));
    } else if (stmt->kind == STMT_BLOCK) {
        FOR_EACH (Stmt, child, stmt->children)
            run_statement(run, child);
    } else if (stmt->kind == STMT_FOR) {
        run_loop(run, stmt);
    } else if (stmt->kind == STMT_WHILE) {
        run_parts(run, stmt->repeat.body, NULL);
    } else if (stmt->kind == STMT_IF) {
        const Expr *condition = evaluated(run, stmt->branch.condition);
        if (condition->kind == EXPR_INTEGER)
            run_statement(run, condition->integer ? stmt->branch.then : stmt->branch.otherwise);
        else
            run_parts(run, stmt->branch.then, stmt->branch.otherwise);
    }
}

static bool is_self_contained(const Draft *draft, const Object *object, Stmt *body)
{
    Run run = {draft, object, table_new(), list_new(),
               .stored = {ARENA_ARRAY(bool, object->type->size), list_new()}};
    run_statement(&run, body);
    return !run.has_failed;
}

// Whether every statement of the block that names the object is a loop that can have its own.
static bool can_sink(const Draft *draft, const Object *object, const Stmt *block)
{
    FOR_EACH (Stmt, child, block->children) {
        if (stmt_is_marker(child, "declare") || !stmt_mentions(child, object->address))
            continue;
        if (child->kind != STMT_FOR || expr_mentions(child->loop.lower, object->address) ||
            expr_mentions(child->loop.upper, object->address) ||
            !is_self_contained(draft, object, child->loop.body))
            return false;
    }
    return true;
}

static void give_own_copy(Draft *draft, const Object *object, Stmt *loop)
{
    Object *own = arena_copy(object, sizeof *object);
    own->address = variable_new(object->name, object->address->type);
    own->is_captured = false;
    g_hash_table_insert(draft->objects, own->address, own);
    g_hash_table_add(draft->entry_values, own->address);
    Expr *address = expr_variable(own->address);
    Stmt *body = stmt_block(list_of(stmt_marker("declare", 1, &address)));
    stmt_splice(body, stmt_replace(loop->loop.body, object->address, address));
    loop->loop.body = body;
}

// The tree is this pass's own copy.
static bool sink_declarations(Stmt *block, void *context)
{
    Draft *draft = context;
    FOR_EACH (Stmt, marker, block->kind == STMT_BLOCK ? list_copy(block->children) : NULL) {
        const Object *object = draft_declared_object(draft, marker);
        if (!object || !object_is_small(object) || !can_sink(draft, object, block))
            continue;
        g_ptr_array_remove(block->children, marker);
        FOR_EACH (Stmt, child, block->children)
            if (child->kind == STMT_FOR && stmt_mentions(child, object->address))
                give_own_copy(draft, object, child);
    }
    return true;
}

void privatise_arrays(Draft *draft)
{
    if (!options_enable(draft->options, "privatise"))
        return;
    draft->body = stmt_flattened(draft->body);
    stmt_visit(draft->body, sink_declarations, draft);
}
