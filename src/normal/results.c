// Keeps the values that are read after a nest from forcing its iterations into order.
//
// move_results_to_host gives the epilogue every result that depends on no data, such as a counter's
// last value. isolate_last_values rewrites two kinds of variable that each iteration overwrites:
//
//     for (i...) { t = a[i]; ... }         for (i...) { own = a[i]; ...; if (i == n - 1) t = own; }
//     for (i...) if (c) done = 1;          hit = 0; for (i...) if (c) hit |= 1; if (hit) done = 1;
#include "normal/reaching.h"

Capture *draft_result_capture(Draft *draft, const Stmt *result)
{
    const Capture *read = draft_find_capture(draft, result->expr->operands[0]->variable);
    Capture *written = draft_capture(draft, read->variable->name, read->variable->type, read->text);
    written->is_written = true;
    written->veto = read->veto;
    return written;
}

// Whether the host can run the slice in much less time than the kernels take.
static bool is_cheap(const Draft *draft, Stmt *slice)
{
    if (list_count(stmt_find_exprs(slice, EXPR_LOAD)) || list_count(stmt_find(slice, STMT_WHILE)))
        return false;
    FOR_EACH (Stmt, loop, stmt_find(slice, STMT_FOR)) {
        FOR_EACH (const Variable, variable, stmt_variables_set(loop))
            if (stmt_first_effect(loop, variable) == EFFECT_READS)
                return false;
        bool is_outer = false;
        FOR_EACH (const Stmt, whole, stmt_find(draft->body, STMT_FOR))
            is_outer |= whole->origin->parent == loop->origin;
        if (!is_outer)
            return false;
    }
    return true;
}

void move_results_to_host(Draft *draft)
{
    Stmt *body = stmt_block(NULL);
    FOR_EACH (Stmt, stmt, draft->body->children) {
        Stmt *slice =
            stmt_is_marker(stmt, "result") ? stmt_slice(draft->body, list_of(stmt)) : NULL;
        if (slice && is_cheap(draft, slice)) {
            g_ptr_array_set_size(slice->children, list_count(slice->children) - 1);
            Variable *variable = draft_result_capture(draft, stmt)->variable;
            stmt_append(slice, stmt_set(variable, stmt->expr->operands[1]));
            stmt_splice(draft->region->epilogue, stmt_clone(slice));
        } else if (slice && stmt->expr->operands[0]->type->kind == TYPE_POINTER) {
            draft_refuse(draft, "use an index in its place",
                         "data decides where '%s' points after it",
                         stmt->expr->operands[0]->variable->name);
        } else {
            stmt_append(body, stmt);
        }
    }
    draft->body = body;
    remove_dead_code(draft);
}

static bool sets(Stmt *stmt, const Variable *variable)
{
    return list_has(stmt_variables_set(stmt), variable);
}

// The loop with `copy` run in the last iteration that sets `own`; or NULL if that is not known.
static Stmt *with_last_copy(const Draft *draft, const Stmt *loop, const Variable *own, Stmt *copy,
                            Expr *is_last)
{
    if (loop->kind != STMT_FOR || !draft_is_invariant(draft, loop->loop.lower) ||
        !draft_is_invariant(draft, loop->loop.upper))
        return NULL;
    Expr *last = expr_simplify(expr_offset(loop->loop.upper, -1));
    is_last = expr_and(is_last, expr_binary(OP_EQUAL, expr_variable(loop->loop.counter), last));
    Stmt *result = stmt_copy(loop);
    List *children = list_copy(stmt_children(loop->loop.body));
    result->loop.body = stmt_block(children);
    if (stmt_first_effect(loop->loop.body, own) == EFFECT_REPLACES) {
        list_add(children, stmt_if(is_last, copy, NULL));
        return result;
    }
    int setters = 0;
    for (int index = 0; index < list_count(children); index++) {
        if (!sets(list_at(children, index), own))
            continue;
        children->pdata[index] =
            with_last_copy(draft, list_at(children, index), own, copy, is_last);
        if (!children->pdata[index] || ++setters > 1)
            return NULL;
    }
    return result;
}

static Stmt *isolate_last_value(const Draft *draft, Stmt *loop, Variable *variable)
{
    Variable *own = variable_new(variable->name, variable->type);
    FOR_EACH (const Stmt, declaration, stmt_find(loop, STMT_DECLARE))
        if (declaration->declare.variable == variable)
            return loop;
    Stmt *isolated = with_last_copy(draft, stmt_replace(loop, variable, expr_variable(own)), own,
                                    stmt_set(variable, expr_variable(own)), expr_bool(true));
    return isolated ? isolated : loop;
}

typedef struct {
    const Expr *target;
    Expr *hit;
} Flag;

static bool is_same_place(const Expr *first, const Expr *second)
{
    return first->kind == EXPR_LOAD ? second->kind == EXPR_LOAD && first->array == second->array
                                    : expr_equal(first, second);
}

// Whether the loop touches the target's variable or array only by this very assignment.
static bool is_only_flagged(const Draft *draft, Stmt *loop, const Stmt *assignment)
{
    const Expr *target = assignment->assign.target;
    for (int index = 0; index < target->count; index++)
        if (!draft_is_invariant(draft, target->operands[index]))
            return false;
    if (!draft_is_invariant(draft, assignment->assign.value) ||
        (target->kind == EXPR_LOAD && target->array->storage != STORAGE_USER))
        return false;
    int balance = 0;
    FOR_EACH (const Expr, mention, stmt_find_exprs(loop, target->kind))
        balance += is_same_place(target, mention);
    FOR_EACH (const Stmt, other, stmt_find(loop, STMT_ASSIGN))
        balance -= expr_equal(other->assign.target, target) &&
                   expr_equal(other->assign.value, assignment->assign.value);
    return balance == 0;
}

static Stmt *raise_flag(Stmt *stmt, void *context)
{
    const Flag *flag = context;
    if (stmt->kind != STMT_ASSIGN || !expr_equal(stmt->assign.target, flag->target))
        return stmt;
    return stmt_update(flag->hit, OP_BIT_OR, expr_integer(type_int, 1));
}

// Every variable that is still set here is read somewhere, since dead code is gone.
static void isolate_in_nest(const Draft *draft, Stmt *loop, Stmt *block, const List *read_after)
{
    Stmt *after = stmt_block(NULL);
    FOR_EACH (Stmt, assignment, stmt_find(loop, STMT_ASSIGN)) {
        Expr *target = assignment->assign.target;
        // A store may not move past others, since the guard can let two arrays be one.
        bool is_flag = target->kind == EXPR_VARIABLE || target->count == 0;
        if (!is_flag || !is_only_flagged(draft, loop, assignment) ||
            (target->kind == EXPR_VARIABLE && !sets(loop, target->variable)))
            continue;
        Flag flag = {target, expr_variable(variable_new("is_hit", type_int))};
        stmt_append(block, stmt_assign(flag.hit, expr_integer(type_int, 0)));
        loop = stmt_rewrite(loop, raise_flag, &flag);
        stmt_append(after, stmt_if(expr_binary(OP_NOT_EQUAL, flag.hit, expr_integer(type_int, 0)),
                                   stmt_copy(assignment), NULL));
    }
    FOR_EACH (Variable, variable, read_after)
        if (sets(loop, variable) && stmt_first_effect(loop, variable) != EFFECT_READS)
            loop = isolate_last_value(draft, loop, variable);
    stmt_append(block, loop);
    stmt_splice(block, after);
}

static void mark_reached(Definition *definition)
{
    if (definition->is_marked)
        return;
    definition->is_marked = true;
    FOR_EACH (Definition, source, definition->sources)
        mark_reached(source);
}

void isolate_last_values(Draft *draft)
{
    Reaching reaching = reaching_find(draft->body);
    FOR_EACH (const Site, site, reaching.sites)
        FOR_EACH (Definition, definition, site->used)
            mark_reached(definition);
    Stmt *body = stmt_block(NULL);
    FOR_EACH (Stmt, stmt, draft->body->children) {
        if (stmt->kind != STMT_FOR) {
            stmt_append(body, stmt);
            continue;
        }
        List *read_after = list_new();
        FOR_EACH (const Definition, join, reaching_site(&reaching, stmt)->joins)
            if (join->is_marked)
                list_add(read_after, join->variable);
        isolate_in_nest(draft, stmt, body, read_after);
    }
    draft->body = body;
}
