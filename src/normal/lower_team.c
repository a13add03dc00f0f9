// Needs an `omp parallel` block; gives what a team of one thread would do.
//
// That is what any team does, unless threads count or tell each other apart. For that they need the
// library's functions, or `critical`, `atomic` or a reduction outside the shared loops.
#include "normal/lower.h"

bool team_allows(const Lowering *lowering, const Stmt *stmt, const Pragma *pragma)
{
    if (pragma->role == TEAM_EXCLUSION)
        return true;
    if (pragma->role == TEAM_LOCK)
        return lowering->is_threaded;
    if (!lowering->team || pragma->role == TEAM_NONE)
        return false;
    // What stands before the team's own pragma belongs to another team.
    const Pragma *start = stmt_team_pragma(stmt, TEAM_START);
    if (start && (stmt != lowering->team || list_find(stmt->source->pragmas, pragma) <
                                                list_find(stmt->source->pragmas, start)))
        return false;
    return pragma->role != TEAM_LOOP || stmt->kind == STMT_SOURCE_LOOP;
}

static bool is_mentioned_by_all(const Stmt *stmt, const Variable *variable)
{
    if (stmt->source && stmt_team_pragma(stmt, TEAM_LOOP))
        return false;
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        if (expr_mentions(expr, variable))
            return true;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        if (is_mentioned_by_all(part, variable))
            return true;
    return false;
}

// Whether it is a variable that each thread has to itself, and that a shared loop works on.
static bool is_part_of_work(const Stmt *team, const Variable *variable)
{
    if (!list_has(declared_variables((Stmt *)team), variable) &&
        !list_has(stmt_team_pragma(team, TEAM_START)->privates, variable))
        return false;
    FOR_EACH (Stmt, loop, stmt_find((Stmt *)team, STMT_SOURCE_LOOP))
        if (stmt_team_pragma(loop, TEAM_LOOP) && stmt_mentions(loop->repeat.body, variable) &&
            !stmt_mentions(loop->repeat.start, variable))
            return true;
    return false;
}

// Whether each thread only hands in its part of the work, so that their number does not matter.
static bool only_hands_in(const Stmt *team, Stmt *stmt)
{
    FOR_EACH (const Expr, call, stmt_find_exprs(stmt, EXPR_CALL))
        if (!call->function->is_from_system)
            return false;
    FOR_EACH (const Expr, assignment, stmt_find_exprs(stmt, EXPR_ASSIGN)) {
        const Expr *target = assignment->operands[0];
        bool is_harmless = target->kind == EXPR_VARIABLE &&
                           list_has(declared_variables((Stmt *)team), target->variable);
        FOR_EACH (const Expr, name, expr_find(assignment->operands[1], EXPR_VARIABLE))
            is_harmless |= is_part_of_work(team, name->variable);
        if (!is_harmless)
            return false;
    }
    return true;
}

// Kernels take no locks, so no thread of a team around the caller may be at the same memory.
static void require_no_outer_team(Draft *draft)
{
    const char *text = "heddle_is_in_team()";
    FOR_EACH (const Capture, capture, draft->region->captures)
        if (g_str_equal(capture->text, text))
            return;
    Expr *is_in_team = expr_variable(draft_capture(draft, "is_in_team", type_int, text)->variable);
    list_add(draft->region->clauses,
             clause_new(expr_binary(OP_EQUAL, is_in_team, expr_integer(type_int, 0)),
                        "it takes locks, and is called from within a team of threads"));
}

void lower_lock(Lowering *lowering, Stmt *stmt, const Pragma *pragma)
{
    if (lowering->shared_loop)
        list_add_once(lowering->draft->region->threaded_loops, lowering->shared_loop);
    else if (!lowering->team || !only_hands_in(lowering->team, stmt))
        draft_refuse(lowering->draft, NULL, "'#pragma %s' on line %d runs once for each thread",
                     pragma->text, pragma->location.line);
    require_no_outer_team(lowering->draft);
}

static void give_own_copies(Lowering *lowering, const Pragma *pragma, GHashTable *usual_places)
{
    List *variables = list_copy(pragma->privates);
    list_add_all(variables, pragma->first_privates);
    FOR_EACH (Variable, variable, variables) {
        if (!variable_is_automatic(variable) || variable->declaration->is_reference)
            draft_refuse(lowering->draft, NULL, "each thread has its own copy of '%s'",
                         variable->name);
        Expr *usual = lower_variable(lowering, variable), *own = lower_declare(lowering, variable);
        g_hash_table_insert(usual_places, variable, usual);
        if (list_has(pragma->first_privates, variable))
            lower_copy(lowering, own, usual);
    }
}

Jumps lower_team(Lowering *lowering, Stmt *stmt, Jumps free_jumps)
{
    const Pragma *pragma = stmt_team_pragma(stmt, TEAM_START);
    if (lowering->team)
        draft_refuse(lowering->draft, NULL, "line %d starts threads within threads",
                     pragma->location.line);
    FOR_EACH (const Variable, variable, pragma->reductions)
        if (is_mentioned_by_all(stmt, variable))
            draft_refuse(lowering->draft, "put the reduction on the 'omp for'",
                         "every thread uses its part of '%s'", variable->name);
    bool was_threaded = lowering->is_threaded;
    GHashTable *usual_places = table_new();
    lowering->team = stmt;
    lowering->is_threaded = true;
    lowering->team_has_memory = false;
    give_own_copies(lowering, pragma, usual_places);
    Jumps jumps = lower_statement(lowering, stmt, free_jumps);
    g_hash_table_foreach(usual_places, frame_restore_place, lowering->frame);
    lowering->team = NULL;
    lowering->is_threaded = was_threaded;
    return jumps;
}
