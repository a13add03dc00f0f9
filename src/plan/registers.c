// Needs the body of a kernel; turns a small private array that data moves about in, as the window
// that a median sorts, into scalars and choices without branches.
//
//     while (j > 0 && a[j - 1] > v)    =>    moves = a0 > v;
//         a[j] = a[j - 1], j--;              new_a1 = moves ? a0 : v;
//     a[j] = v;                              new_a0 = moves ? v : a0;
//
// The block is run at compile time. Where data decides, both ways are run and their results joined.
#include "plan/planner.h"

#include "ir/polynomial.h"

enum {
    MOST_ELEMENTS = 64,
    MOST_STEPS = 8000,
    MOST_SCALARS = 1000
};

typedef struct {
    Stmt *block; // What has been made so far
    List *locals;
    GHashTable *cells;  // A local array to the Variables that stand for its elements
    GHashTable *values; // A local or a cell to what it now holds
    int doubts;         // How many branches that data decides are open
    int steps;
    bool has_failed;
} Run;

static void run_statements(Run *run, const List *statements, const List *after_loop);
static Expr *evaluate(Expr *expr, void *context);

static Expr *fail(Run *run, const Expr *expr)
{
    run->has_failed = true;
    return expr_variable(variable_new("unknown", expr->type));
}

// The local variable or cell that a place names, or NULL.
static Variable *local_at(Run *run, Expr *place)
{
    if (place->kind == EXPR_VARIABLE)
        return list_has(run->locals, place->variable) ? place->variable : NULL;
    const List *cells = g_hash_table_lookup(run->cells, place->array);
    if (!cells)
        return NULL;
    const Expr *subscript = expr_simplify(evaluate(place->operands[0], run));
    bool is_known = subscript->kind == EXPR_INTEGER && subscript->integer >= 0 &&
                    subscript->integer < list_count(cells);
    run->has_failed |= !is_known;
    return list_at(cells, is_known ? (int)subscript->integer : 0);
}

static Expr *evaluate(Expr *expr, void *context)
{
    Run *run = context;
    bool is_place = expr->kind == EXPR_VARIABLE || expr->kind == EXPR_LOAD;
    const Variable *local = is_place ? local_at(run, expr) : NULL;
    if (local) {
        Expr *value = g_hash_table_lookup(run->values, local);
        return value ? value : fail(run, expr);
    }
    // What stands under a branch will now run in any case.
    if (run->doubts > 0 && (expr->kind == EXPR_LOAD || expr_without_traps(expr) != expr))
        return fail(run, expr);
    bool is_logic = expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR);
    Expr *first = is_logic || expr->kind == EXPR_SELECT ? evaluate(expr->operands[0], run) : NULL;
    if (!first)
        return expr_map(expr, evaluate, run);
    if (first->kind != EXPR_INTEGER) {
        Expr *second = evaluate(expr->operands[1], run);
        return is_logic ? expr_binary(expr->op, first, second)
                        : expr_select(first, second, evaluate(expr->operands[2], run));
    }
    if (!is_logic)
        return evaluate(expr->operands[first->integer ? 1 : 2], run);
    return first->integer == (expr->op == OP_OR) ? first : evaluate(expr->operands[1], run);
}

static void set_value(Run *run, Variable *local, Expr *value)
{
    if (value->count > 0 || value->kind == EXPR_LOAD)
        value = stmt_let(run->block, local->name, value);
    g_hash_table_insert(run->values, local, value);
}

static void run_declaration(Run *run, const Stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE) {
        list_add_once(run->locals, stmt->declare.variable);
        g_hash_table_remove(run->values, stmt->declare.variable);
        if (stmt->declare.value)
            set_value(run, stmt->declare.variable,
                      expr_simplify(evaluate(stmt->declare.value, run)));
        return;
    }
    const Array *array = stmt->array;
    List *cells = list_new();
    run->has_failed |=
        array->rank != 1 || array->extents[0] < 1 || array->extents[0] > MOST_ELEMENTS;
    for (int index = 0; !run->has_failed && index < array->extents[0]; index++)
        list_add(cells, variable_new(array->name, array->element));
    list_add_all(run->locals, cells);
    g_hash_table_insert(run->cells, (void *)array, cells);
}

static void run_store(Run *run, Stmt *stmt)
{
    Variable *local = local_at(run, stmt_target(stmt));
    run->has_failed |= stmt->kind == STMT_UPDATE && stmt->update.on_win;
    if (local) {
        stmt = stmt->kind == STMT_UPDATE && !run->has_failed ? update_spelled_out(stmt) : stmt;
        if (!run->has_failed)
            set_value(run, local, expr_simplify(evaluate(stmt->assign.value, run)));
        return;
    }
    run->has_failed |= run->doubts > 0 || stmt_target(stmt)->kind == EXPR_VARIABLE;
    stmt_append(run->block, stmt_map_exprs(stmt, evaluate, run));
}

static void run_loop(Run *run, const Loop *loop)
{
    const Expr *lower = expr_simplify(evaluate(loop->lower, run));
    const Expr *upper = expr_simplify(evaluate(loop->upper, run));
    run->has_failed |= lower->kind != EXPR_INTEGER || upper->kind != EXPR_INTEGER;
    list_add_once(run->locals, loop->counter);
    for (int64_t trip = lower->integer; !run->has_failed && trip < upper->integer; trip++) {
        g_hash_table_insert(run->values, loop->counter, expr_index(trip));
        run_statements(run, stmt_children(loop->body), NULL);
    }
}

static GHashTable *copy_values(const Run *run)
{
    GHashTable *copy = table_new();
    FOR_EACH (Variable, local, run->locals)
        g_hash_table_insert(copy, local, g_hash_table_lookup(run->values, local));
    return copy;
}

static void run_both(Run *run, Expr *condition, const List *const ways[2], const List *after_loop)
{
    GHashTable *before = copy_values(run);
    run->doubts++;
    run_statements(run, ways[0], after_loop);
    GHashTable *if_true = run->values;
    run->values = before;
    run_statements(run, ways[1], after_loop);
    run->doubts--;
    FOR_EACH (Variable, local, run->has_failed ? NULL : run->locals) {
        Expr *first = g_hash_table_lookup(if_true, local);
        Expr *second = g_hash_table_lookup(run->values, local);
        if (first && !expr_equal(first, second))
            set_value(run, local, second ? expr_select(condition, first, second) : first);
    }
}

static List *followed_by(Stmt *first, const List *statements, int from)
{
    List *joined = list_copy(stmt_children(first));
    for (int index = from; index < list_count(statements); index++)
        list_add(joined, list_at(statements, index));
    return joined;
}

// A while loop is a branch that holds the loop again. So that its counter stays known, each way out
// of it runs the rest of its block by itself.
static void run_while(Run *run, const List *statements, int at)
{
    const Stmt *loop = list_at(statements, at);
    run->has_failed |= list_count(stmt_find(loop->repeat.body, STMT_WHILE)) > 0;
    const List *ways[] = {followed_by(loop->repeat.body, statements, at),
                          followed_by(NULL, statements, at + 1)};
    Expr *condition = expr_simplify(evaluate(loop->repeat.condition, run));
    if (condition->kind == EXPR_INTEGER)
        run_statements(run, ways[!condition->integer], ways[1]);
    else
        run_both(run, condition, ways, ways[1]);
}

// Says whether it ran the statements after the branch too, as it must if that may break.
static bool run_branch(Run *run, const List *statements, int at, const List *after_loop)
{
    Stmt *branch = list_at(statements, at);
    bool may_break = list_count(stmt_find(branch, STMT_BREAK)) > 0;
    int rest = may_break ? at + 1 : list_count(statements);
    const List *ways[] = {followed_by(branch->branch.then, statements, rest),
                          followed_by(branch->branch.otherwise, statements, rest)};
    Expr *condition = expr_simplify(evaluate(branch->branch.condition, run));
    if (condition->kind == EXPR_INTEGER)
        run_statements(run, ways[!condition->integer], after_loop);
    else
        run_both(run, condition, ways, after_loop);
    return may_break;
}

// `after_loop` is what follows a break.
static void run_statements(Run *run, const List *statements, const List *after_loop)
{
    run->has_failed |= ++run->steps > MOST_STEPS || run->doubts > MOST_ELEMENTS;
    for (int at = 0; at < list_count(statements) && !run->has_failed; at++) {
        Stmt *stmt = list_at(statements, at);
        if (stmt->kind == STMT_DECLARE || stmt->kind == STMT_DECLARE_ARRAY) {
            run_declaration(run, stmt);
        } else if (stmt_target(stmt)) {
            run_store(run, stmt);
        } else if (stmt->kind == STMT_FOR) {
            run_loop(run, &stmt->loop);
        } else if (stmt->kind == STMT_IF) {
            if (run_branch(run, statements, at, after_loop))
                return;
        } else if (stmt->kind == STMT_WHILE) {
            run_while(run, statements, at);
            return;
        } else if (stmt->kind == STMT_BLOCK) {
            run_statements(run, followed_by(stmt, statements, at + 1), after_loop);
            return;
        } else {
            run->has_failed |= stmt->kind != STMT_BREAK || !after_loop;
            run_statements(run, after_loop, NULL);
            return;
        }
    }
}

// Whether the block declares a small array, and data decides which of its stores to that are made.
static bool moves_data_about(Stmt *block)
{
    FOR_EACH (const Stmt, child, block->children) {
        if (child->kind != STMT_DECLARE_ARRAY || child->array->extents[0] > MOST_ELEMENTS)
            continue;
        List *choices = stmt_find(block, STMT_IF);
        list_add_all(choices, stmt_find(block, STMT_WHILE));
        FOR_EACH (Stmt, choice, choices)
            if (list_has(stmt_uses(choice).arrays_written, child->array))
                return true;
    }
    return false;
}

static Stmt *flatten_block(Stmt *stmt, void *has_changed)
{
    if (stmt->kind != STMT_BLOCK || !moves_data_about(stmt))
        return stmt;
    Run run = {.block = stmt_block(NULL),
               .locals = list_new(),
               .cells = table_new(),
               .values = table_new()};
    run_statements(&run, stmt->children, NULL);
    if (run.has_failed || list_count(run.block->children) > 4 * MOST_SCALARS)
        return stmt;
    Stmt *flat = without_unused_scalars(run.block);
    if (list_count(flat->children) > MOST_SCALARS)
        return stmt;
    *(bool *)has_changed = true;
    return flat;
}

void kernel_sort_in_registers(const Planner *planner, Kernel *kernel)
{
    bool has_changed = false;
    if (!planner_allows(planner, "registers") || list_count(kernel->sum_axes) > 0 ||
        list_count(stmt_find(kernel->body, STMT_DECLARE_ARRAY)) == 0)
        return;
    Stmt *body = stmt_rewrite(kernel->body, flatten_block, &has_changed);
    if (!has_changed)
        return;
    kernel->body = body;
    kernel_note(kernel, "registers", kernel->location,
                "a small array that data moves about in becomes scalars, without branches");
}
