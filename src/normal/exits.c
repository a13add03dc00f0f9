// Lets a factorisation that stops at a bad pivot be a region. Its way out becomes a mark,
//
//     for (k...) {                            for (k...) {
//         if (d <= 0) { ...; return k; }          if (d <= 0) exits[k] = 1;
//
// and it runs to its end. If there is a mark then, plan/undo.c has the original run after all.
#include "normal/lower.h"

enum {
    FACTORISATION_DEPTH = 3,
    FOLLOWED_CALLS = 2
};

// The loops of called functions count too, down to so many calls.
static int nest_depth(const Stmt *stmt, int calls)
{
    int depth = 0;
    FOR_EACH (const Stmt, part, stmt_parts(stmt)) {
        int inner = nest_depth(part, calls);
        depth = MAX(depth, inner);
    }
    FOR_EACH (Expr, expr, calls > 0 ? stmt_own_exprs(stmt) : NULL)
        FOR_EACH (const Expr, call, expr_find(expr, EXPR_CALL)) {
            const Stmt *body = call->function ? call->function->body : NULL;
            int inner = body ? nest_depth(body, calls - 1) : 0;
            depth = MAX(depth, inner);
        }
    return depth + (stmt->kind == STMT_SOURCE_LOOP);
}

bool draft_may_factorise(const Draft *draft)
{
    const List *statements = draft->region->statements;
    const Stmt *only = list_count(statements) == 1 ? list_at(statements, 0) : NULL;
    return only && only->kind == STMT_SOURCE_LOOP && !draft->lower_special &&
           nest_depth(only, 0) <= FACTORISATION_DEPTH &&
           nest_depth(only, FOLLOWED_CALLS) >= FACTORISATION_DEPTH;
}

void draft_fall_back_with(Draft *draft, const char *advice, const char *reason)
{
    Region *region = draft->region;
    if (!region->fallback.text)
        region->fallback = (Remark){REMARK_LEFT_ALONE, region->location, NULL, reason, advice};
}

void draft_fall_back(Draft *draft)
{
    const Remark *refusal = &draft->region->fallback;
    draft->refusal->location = refusal->location;
    draft_refuse(draft, refusal->advice, "%s", refusal->text);
}

Stmt *draft_exit(Draft *draft, const char *advice, const char *reason)
{
    if (!draft_may_factorise(draft) || !options_enable(draft->options, "run-on"))
        return NULL;
    draft_fall_back_with(draft, advice, reason);
    if (!draft->region->exits)
        draft->region->exits = array_new_temporary("exits", type_int, 1);
    return stmt_marker("exit", 0, NULL);
}

// The jump that ends an arm, if it leaves the region's outer loop; else NULL.
static const char *leaving_word(const Lowering *lowering, Stmt *stmt)
{
    if (stmt->kind == STMT_BLOCK)
        return list_count(stmt->children) > 0 ? leaving_word(lowering, list_last(stmt->children))
                                              : NULL;
    const Frame *frame = lowering->frame;
    if (stmt->kind == STMT_BREAK && frame->loop_depth == 1 && !frame->break_ends_case)
        return "break";
    if (stmt->kind == STMT_GOTO)
        return g_strcmp0(stmt->text, frame->label) == 0 ? NULL : "goto";
    return stmt->kind == STMT_RETURN ? "return" : NULL;
}

Stmt *lower_exit(Lowering *lowering, Stmt *arm)
{
    const char *word =
        arm && lowering->frame == lowering->root ? leaving_word(lowering, arm) : NULL;
    if (!word || lowering->is_threaded || stmt_has_way_in(arm))
        return NULL;
    return draft_exit(
        lowering->draft, "let the loop run to its end, and test a flag after it",
        arena_printf("the '%s' on line %d leaves it early", word, arm->source->location.line));
}

typedef struct {
    Draft *draft;
    Stmt *steps;
    bool is_rare; // Only some data lead to this place
} Exits;

// Whether only some data give the condition this value. One that counters decide would be met in
// every call.
static bool needs_data(const Exits *exits, Expr *condition, bool wanted)
{
    if (expr_is_operation(condition, OP_NOT))
        return needs_data(exits, condition->operands[0], !wanted);
    if (!expr_is_operation(condition, OP_AND) && !expr_is_operation(condition, OP_OR))
        return arrays_may_meet(expr_uses(condition).arrays_read,
                               stmt_uses(exits->steps).arrays_written) ||
               expr_mentions_any(condition, stmt_variables_set(exits->steps));
    bool first = needs_data(exits, condition->operands[0], wanted);
    bool second = needs_data(exits, condition->operands[1], wanted);
    return (condition->op == OP_AND) == wanted ? first || second : first && second;
}

static Stmt *mark_exits(Stmt *stmt, void *context)
{
    Exits exits = *(const Exits *)context;
    if (stmt_is_marker(stmt, "exit")) {
        if (!exits.is_rare)
            draft_fall_back(exits.draft);
        Expr *step = expr_variable(exits.steps->loop.counter);
        return stmt_assign(expr_load(exits.draft->region->exits, &step), expr_integer(type_int, 1));
    }
    if (stmt->kind != STMT_IF)
        return stmt_map_parts(stmt, mark_exits, &exits);
    Stmt *branch = stmt_copy(stmt), **arms[] = {&branch->branch.then, &branch->branch.otherwise};
    for (int side = 0; side < 2 && *arms[side]; side++) {
        Exits inside = exits;
        inside.is_rare |= needs_data(&exits, stmt->branch.condition, side == 0);
        *arms[side] = mark_exits(*arms[side], &inside);
    }
    return branch;
}

// A loop that goes on until it converges means to leave early, and a factorisation does not.
static bool walks_a_matrix(Stmt *steps)
{
    const List *written = stmt_uses(steps).arrays_written;
    FOR_EACH (const Expr, load, stmt_find_exprs(steps, EXPR_LOAD))
        if (load->count == 2 && type_is_float(load->type) && list_has(written, load->array) &&
            (expr_mentions(load->operands[0], steps->loop.counter) ||
             expr_mentions(load->operands[1], steps->loop.counter)))
            return true;
    return false;
}

void record_exits(Draft *draft)
{
    if (!draft->region->exits)
        return;
    Exits exits = {draft, NULL, false};
    Stmt *body = stmt_block(NULL);
    FOR_EACH (Stmt, stmt, draft->body->children) {
        if (!stmt_has_loops(stmt)) {
            FOR_EACH (const Stmt, marker, stmt_find(stmt, STMT_EVALUATE))
                if (stmt_is_marker(marker, "exit"))
                    draft_fall_back(draft);
            stmt_append(body, stmt);
            continue;
        }
        if (exits.steps || stmt->kind != STMT_FOR || !walks_a_matrix(stmt))
            draft_fall_back(draft);
        exits.steps = stmt;
        stmt_append(body, mark_exits(stmt, &exits));
    }
    draft->body = body;
}
