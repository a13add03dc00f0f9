// Needs a function's facts; says which variables and which memory matter after some statements.
#include "normal/facts.h"

bool variable_is_automatic(const Variable *variable)
{
    DeclarationKind kind = variable->declaration->kind;
    return kind == DECLARED_LOCAL || kind == DECLARED_PARAMETER;
}

bool facts_is_unchanged(const Facts *facts, const Variable *variable)
{
    const Usage *usage = facts_usage(facts, variable);
    return variable_is_automatic(variable) &&
           (variable->declaration->is_const || (usage->writes == 0 && !usage->is_addressed));
}

List *facts_holders(const Facts *facts, const Flow *flow)
{
    if (flow->escapes)
        return NULL;
    List *holders = list_copy(flow->holders);
    FOR_EACH (const Variable, holder, holders) {
        const Usage *usage = facts_usage(facts, holder);
        if (usage->value.escapes || usage->is_addressed)
            return NULL;
        FOR_EACH (const Variable, further, usage->value.holders)
            list_add_once(holders, further);
    }
    return holders;
}

bool facts_is_contained(const Facts *facts, const Variable *variable, Stretch stretch)
{
    List *holders = facts_holders(facts, &facts_usage(facts, variable)->address);
    FOR_EACH (const Variable, holder, holders) {
        const Usage *usage = facts_usage(facts, holder);
        if (usage->first_mention < stretch.before->number ||
            usage->last_mention > stretch.after->number)
            return false;
    }
    return holders != NULL;
}

// A variable's memory is reached by any touch of `names`, and its value by a read that comes before
// an assignment.
typedef struct {
    const Facts *facts;
    const Variable *variable;
    const List *names;
    int last_mention;
    GHashTable *verdicts; // Point to whether a use is reached from it, kept from search to search
} Question;

static bool is_use(const Question *question, const Point *point)
{
    FOR_EACH (const Variable, name, question->names)
        if (list_has(point->touched, name))
            return true;
    return g_hash_table_lookup(question->verdicts, point) ||
           (!question->names && list_has(point->read, question->variable));
}

static bool is_dead_end(const Question *question, const Point *point)
{
    bool is_past_all =
        point->number > question->last_mention && !point->is_in_loop && !question->facts->has_goto;
    return is_past_all || point->declared == question->variable ||
           g_hash_table_contains(question->verdicts, point) ||
           (!question->names && list_has(point->killed, question->variable));
}

static bool search_from(const Question *question, Point *start)
{
    g_autoptr(GHashTable) came_from = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    list_add(pending, start);
    g_hash_table_insert(came_from, start, NULL);
    FOR_EACH (Point, point, pending) {
        if (is_use(question, point)) {
            for (Point *step = point; step; step = g_hash_table_lookup(came_from, step))
                g_hash_table_insert(question->verdicts, step, step);
            return true;
        }
        FOR_EACH (Point, next, is_dead_end(question, point) ? NULL : point->next)
            if (!g_hash_table_contains(came_from, next)) {
                g_hash_table_insert(came_from, next, point);
                list_add(pending, next);
            }
    }
    FOR_EACH (Point, point, pending)
        g_hash_table_insert(question->verdicts, point, NULL);
    return false;
}

static bool is_reached(const Facts *facts, const Variable *variable, const List *names,
                       Stretch stretch)
{
    GHashTable *known = names ? facts->memory_verdicts : facts->value_verdicts;
    if (!g_hash_table_contains(known, variable))
        g_hash_table_insert(known, (void *)variable, table_new());
    Question question = {facts, variable, names, facts_usage(facts, variable)->last_mention,
                         g_hash_table_lookup(known, variable)};
    FOR_EACH (const Variable, name, names)
        question.last_mention = MAX(question.last_mention, facts_usage(facts, name)->last_mention);
    return search_from(&question, stretch.after);
}

bool facts_is_live_after(const Facts *facts, const Variable *variable, Stretch stretch)
{
    return is_reached(facts, variable, NULL, stretch);
}

// The one allocation that a pointer is given, apart from NULL.
static const Expr *only_allocation(const Usage *usage)
{
    const Expr *allocation = NULL;
    FOR_EACH (Expr, value, usage->values) {
        const Expr *source = expr_without_casts(value);
        if (expr_is_integer(source, 0))
            continue;
        if (allocation || !call_is_among(source, "malloc calloc aligned_alloc alloca"))
            return NULL;
        allocation = source;
    }
    return allocation;
}

Lifetime facts_lifetime(const Facts *facts, const Variable *variable, Stretch stretch)
{
    const Usage *usage = facts_usage(facts, variable);
    bool is_pointer = variable->type->kind == TYPE_POINTER;
    const Expr *allocation = is_pointer && !usage->is_addressed ? only_allocation(usage) : NULL;
    List *names = facts_holders(facts, is_pointer ? &usage->value : &usage->address);
    if (!usage->declaration || !names || (is_pointer && !allocation))
        return (Lifetime){0};
    // A holder may keep the memory of an earlier pass, or show it to the stretch by another name.
    FOR_EACH (const Variable, holder, names) {
        const Usage *held = facts_usage(facts, holder);
        bool enters = held->first_mention < stretch.before->number &&
                      held->last_mention >= stretch.before->number;
        if (held->first_mention < usage->first_mention || (enters && holder != variable))
            return (Lifetime){0};
    }
    list_add_once(names, variable);
    if (is_reached(facts, variable, names, stretch))
        return (Lifetime){0};
    bool is_initialised = is_pointer ? call_is_among(allocation, "calloc") : usage->values != NULL;
    bool is_touched_before = usage->first_touch < stretch.before->number || facts->has_goto;
    return (Lifetime){!is_initialised && !is_touched_before, true,
                      is_pointer && is_initialised && !is_touched_before};
}
