// Splits a loop between the statements of its body, inner loops first.
//
//     for (i) { for (j) c[i][j] *= beta;          for (i) for (j) c[i][j] *= beta;
//               for (k) for (j) c[i][j] += ... }  for (i) for (k) for (j) c[i][j] += ...
//
// Statements on a cycle of dependences stay together, as do those that share a scalar.
#include "plan/planner.h"

#include "model/dependence.h"

enum {
    MAX_CHILDREN = 64
};

// Bit `later` of precedes[earlier] says that the one child must not move behind the other.
typedef struct {
    List *children;
    uint64_t precedes[MAX_CHILDREN];
} Graph;

static bool precedes(const Graph *graph, int earlier, int later)
{
    return (graph->precedes[earlier] >> later & 1U) != 0;
}

static void add_edge(Graph *graph, int earlier, int later)
{
    graph->precedes[earlier] |= UINT64_C(1) << later;
}

static bool uses_object(Uses uses, const void *object)
{
    return list_has(uses.variables_read, object) || list_has(uses.variables_written, object) ||
           list_has(uses.arrays_read, object) || list_has(uses.arrays_written, object);
}

static void tie_to_declarations(Graph *graph)
{
    for (int user = 1; user < list_count(graph->children); user++) {
        Uses uses = stmt_uses(list_at(graph->children, user));
        for (int earlier = 0; earlier < user; earlier++) {
            const Stmt *child = list_at(graph->children, earlier);
            if (child->kind != STMT_FOR && stmt_declared(child) &&
                uses_object(uses, stmt_declared(child))) {
                add_edge(graph, earlier, user);
                add_edge(graph, user, earlier);
            }
        }
    }
}

// The ancestors are the loop, its body, and then the child.
static int child_of(const Graph *graph, const Access *access)
{
    return list_count(access->ancestors) > 2
               ? list_find(graph->children, list_at(access->ancestors, 2))
               : -1;
}

static bool must_precede(Model *model, const Access *first, const Access *second, Variable *counter,
                         bool is_earlier_in_text)
{
    if (accesses_commute(first, second) && !first->update->is_ordered)
        return false;
    return accesses_meet(model, first, second, NULL, counter) ||
           (is_earlier_in_text && accesses_meet(model, first, second, list_of(counter), NULL));
}

static void add_dependences(Scope scope, Graph *graph, Stmt *loop)
{
    const List *accesses = model_accesses(scope, loop);
    FOR_EACH (const Access, first, accesses)
        FOR_EACH (const Access, second, accesses) {
            if (!accesses_conflict(scope.model, first, second))
                continue;
            int from = child_of(graph, first), to = child_of(graph, second);
            if (from >= 0 && to >= 0 && from != to && !precedes(graph, from, to) &&
                must_precede(scope.model, first, second, loop->loop.counter, from < to))
                add_edge(graph, from, to);
        }
}

static void close_transitively(Graph *graph)
{
    int count = list_count(graph->children);
    for (int middle = 0; middle < count; middle++)
        for (int earlier = 0; earlier < count; earlier++)
            if (precedes(graph, earlier, middle))
                graph->precedes[earlier] |= graph->precedes[middle];
}

static bool is_ready(const Graph *graph, int child, uint64_t placed)
{
    for (int other = 0; other < list_count(graph->children); other++)
        if (!(placed >> other & 1U) && precedes(graph, other, child) &&
            !precedes(graph, child, other))
            return false;
    return !(placed >> child & 1U);
}

// The blocks of children that must stay together, as near to their first order as is legal.
static List *ordered_groups(const Graph *graph)
{
    List *groups = list_new();
    uint64_t placed = 0;
    int count = list_count(graph->children);
    for (int child = 0; child < count; child++) {
        if (!is_ready(graph, child, placed))
            continue;
        Stmt *group = stmt_block(NULL);
        for (int other = 0; other < count; other++)
            if (other == child ||
                (precedes(graph, child, other) && precedes(graph, other, child))) {
                stmt_append(group, list_at(graph->children, other));
                placed |= UINT64_C(1) << other;
            }
        list_add(groups, group);
        child = -1;
    }
    return groups;
}

List *distribute_loop(Scope scope, Stmt *loop)
{
    Graph graph = {.children = list_new()};
    Scope inside = scope_enter_loop(scope, &loop->loop);
    FOR_EACH (Stmt, child, stmt_children(loop->loop.body))
        list_add_all(graph.children,
                     child->kind == STMT_FOR ? distribute_loop(inside, child) : list_of(child));
    int count = list_count(graph.children);
    // Each copy of the loop reads its bounds afresh, so they must not change.
    if (count < 2 || count > MAX_CHILDREN || !loop_has_host_bounds(loop))
        return list_of(loop);
    tie_to_declarations(&graph);
    add_dependences(scope, &graph, band_around(list_of(loop), stmt_block(graph.children)));
    close_transitively(&graph);
    List *groups = ordered_groups(&graph), *loops = list_new();
    if (list_count(groups) == 1)
        return list_of(loop);
    FOR_EACH (Stmt, group, groups)
        list_add(loops, stmt_clone(band_around(list_of(loop), group)));
    return loops;
}
