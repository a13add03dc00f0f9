// Needs an `omp parallel` block; gives what a team of one thread would do.
//
// That is what any team does, unless threads count or tell each other apart. For that they need
// `critical`, `atomic`, the library's functions or a reduction outside the shared loops.
#include "normal/lower.h"

bool team_allows(const Lowering *lowering, const Stmt *stmt, const Pragma *pragma)
{
    if (pragma->role == TEAM_EXCLUSION)
        return true;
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
