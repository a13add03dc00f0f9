// Needs a loop; finds the updates a[i][j] += f(i) * g(j) in its steps, and shows that they can
// wait.
//
// They can if every other access to the matrix is to the step's own row or column, is to an element
// that no update waits for, or is part of a swap of two lines that wait for the same steps.
#include "plan/delay.h"

#include "ir/polynomial.h"
#include "model/dependence.h"

typedef struct {
    Scope scope; // Of one step
    Stmt *steps;
    List *varying; // Variable: all that the steps declare or assign
    List *results; // The arrays that they write, and the variables that depend on those
    List *products;
    bool has_failed;
} Search;

static bool is_fixed(const Search *search, Expr *expr)
{
    expr = expr_simplify(expr);
    return host_can_evaluate(expr) && !expr_mentions_any(expr, search->varying);
}

static Expr *minus(Expr *left, Variable *counter)
{
    return expr_simplify(expr_subtract(left, expr_variable(counter)));
}

static bool follows(const Search *search, Expr *subscript, Variable *counter)
{
    return is_fixed(search, minus(subscript, counter));
}

// Whether a subscript rises by one with the counter of a loop in the step.
static bool runs_along(const Search *search, Expr *subscript, Variable *counter)
{
    Expr *offset = minus(subscript, counter);
    return is_fixed(search, expr_replace(offset, search->steps->loop.counter, expr_index(0)));
}

static Expr *at_most(Expr *left, Expr *right)
{
    return expr_binary(OP_LESS_EQUAL, left, right);
}

static bool is_product(const Stmt *stmt)
{
    if (stmt->kind != STMT_UPDATE || stmt->update.op != OP_ADD)
        return false;
    const Expr *target = stmt->update.target, *value = stmt->update.value;
    value = expr_is_operation(value, OP_NEGATE) ? value->operands[0] : value;
    return target->kind == EXPR_LOAD && target->count == 2 && type_is_float(target->type) &&
           expr_is_operation(value, OP_MULTIPLY);
}

static bool are_products(const Stmt *block)
{
    FOR_EACH (const Stmt, child, stmt_children(block))
        if (!is_product(child))
            return false;
    return block != NULL;
}

// The products of an innermost loop that has nothing else, or that has them in one arm of an `if`.
static List *products_of_loop(Side *inner)
{
    Stmt *body = inner->loop->loop.body;
    const Stmt *only = list_count(body->children) == 1 ? list_at(body->children, 0) : NULL;
    if (only && only->kind == STMT_IF) {
        bool is_first = are_products(only->branch.then);
        inner->condition = is_first ? only->branch.condition : expr_not(only->branch.condition);
        inner->instead = is_first ? only->branch.otherwise : only->branch.then;
        body = is_first ? only->branch.then : only->branch.otherwise;
    }
    return are_products(body) ? stmt_children(body) : NULL;
}

static Expr *find_line(const Search *search, const Array *matrix, int dimension)
{
    FOR_EACH (const Expr, load, stmt_find_exprs(search->steps, EXPR_LOAD))
        if (load->array == matrix &&
            follows(search, load->operands[dimension], search->steps->loop.counter))
            return load->operands[dimension];
    return NULL;
}

static bool leaves_out_line(const Search *search, const Side *side, Expr *subscript)
{
    if (!side->line || !host_can_evaluate(side->condition))
        return false;
    Scope scope = scope_enter_loop(search->scope, &side->loop->loop);
    Expr *differs = expr_binary(OP_NOT_EQUAL, subscript, side->line);
    return scope_implies(scope, expr_or(expr_not(differs), side->condition)) &&
           scope_implies(scope, expr_or(expr_not(side->condition), differs));
}

static bool match_side(const Search *search, Product *product, int dimension)
{
    Side *side = &product->sides[dimension];
    const Loop *loop = &side->loop->loop;
    Expr *subscript = product->update->update.target->operands[dimension];
    if (!runs_along(search, subscript, loop->counter))
        return false;
    side->lower = expr_simplify(expr_replace(subscript, loop->counter, loop->lower));
    side->upper = expr_simplify(expr_replace(subscript, loop->counter, loop->upper));
    side->line = find_line(search, product->matrix, dimension);
    side->shrinks = !is_fixed(search, side->lower);
    int64_t gap = 0;
    if (!is_fixed(search, side->upper) ||
        (side->shrinks && !(side->line && expr_constant_difference(side->lower, side->line, &gap) &&
                            (gap == 0 || gap == 1))))
        return false;
    if (!expr_is_integer(side->condition, true))
        return leaves_out_line(search, side, subscript);
    return dimension != product->outer || !side->line || gap == 1;
}

// Whether the factor has one value throughout a loop.
static bool is_steady(Scope scope, const Product *product, Expr *factor, Stmt *loop)
{
    if (expr_mentions_any(factor, stmt_assigned(loop)))
        return false;
    const List *accesses = model_accesses(scope, loop), *loads = expr_find(factor, EXPR_LOAD);
    FOR_EACH (const Access, read, accesses) {
        bool is_own = false;
        FOR_EACH (const Expr, load, read->stmt == product->update && !read->writes ? loads : NULL)
            is_own |= expr_equal(load, read->place);
        FOR_EACH (const Access, write, is_own ? accesses : NULL)
            if (accesses_conflict(scope.model, write, read) &&
                accesses_meet(scope.model, write, read, NULL, NULL))
                return false;
    }
    return true;
}

// The outer factor is saved in place of the inner loop, and the inner one before the outer loop.
static bool match_factors(const Search *search, Product *product)
{
    Side *outer = &product->sides[product->outer], *inner = &product->sides[!product->outer];
    Expr *value = product->update->update.value;
    bool is_negated = expr_is_operation(value, OP_NEGATE);
    Expr **factors = (is_negated ? value->operands[0] : value)->operands;
    int along_inner = expr_mentions(factors[1], inner->loop->loop.counter);
    inner->factor = factors[along_inner];
    outer->factor = factors[!along_inner];
    if (is_negated)
        outer->factor = expr_unary(OP_NEGATE, outer->factor);
    List *locals = declared_variables(outer->loop);
    g_ptr_array_remove(locals, inner->loop->loop.counter);
    FOR_EACH (const Expr, load, expr_find(inner->factor, EXPR_LOAD))
        if (load->array->storage == STORAGE_PRIVATE)
            return false;
    return !expr_mentions(outer->factor, inner->loop->loop.counter) &&
           !expr_mentions_any(inner->factor, locals) &&
           is_steady(search->scope, product, inner->factor, outer->loop) &&
           is_steady(scope_enter_loop(search->scope, &outer->loop->loop), product, outer->factor,
                     inner->loop);
}

static void add_product(Search *search, Stmt *update, Side outer, Side inner, const List *ancestors)
{
    Product *product = ARENA_NEW(Product);
    const Expr *target = update->update.target;
    *product = (Product){.update = update,
                         .matrix = target->array,
                         .outer = !expr_mentions(target->operands[0], outer.loop->loop.counter),
                         .ancestors = list_copy(ancestors),
                         .swaps = list_new()};
    product->sides[product->outer] = outer;
    product->sides[!product->outer] = inner;
    search->has_failed |= search->has_failed || target->array->may_coincide ||
                          !match_side(search, product, 0) || !match_side(search, product, 1) ||
                          !match_factors(search, product);
    list_add(search->products, product);
}

static void search_outer_loop(Search *search, Stmt *stmt, Side outer, const List *ancestors)
{
    FOR_EACH (Stmt, child, stmt_children(stmt)) {
        Side inner = {.loop = child, .condition = expr_bool(true)};
        FOR_EACH (Stmt, update, child->kind == STMT_FOR ? products_of_loop(&inner) : NULL)
            add_product(search, update, outer, inner, ancestors);
        for (int arm = 0; child->kind == STMT_IF && arm < 2; arm++) {
            Side within = outer;
            Expr *condition = child->branch.condition;
            within.condition = expr_and(outer.condition, arm ? expr_not(condition) : condition);
            search_outer_loop(search, arm ? child->branch.otherwise : child->branch.then, within,
                              ancestors);
        }
    }
}

static bool reads_results(const Search *search, Expr *expr)
{
    FOR_EACH (const Array, array, expr_uses(expr).arrays_read)
        if (list_has(search->results, array))
            return true;
    FOR_EACH (const Variable, variable, expr_uses(expr).variables_read)
        if (list_has(search->results, variable))
            return true;
    return false;
}

static bool note_results(Stmt *stmt, void *context)
{
    Search *search = context;
    FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
        if (stmt->kind != STMT_FOR && reads_results(search, expr))
            list_add_all(search->results, stmt->kind == STMT_DECLARE
                                              ? list_of(stmt->declare.variable)
                                              : stmt_assigned(stmt));
    return true;
}

// Neither the model nor an inspector can follow a test of the steps' own results, so the guard's
// boxes cover both of its arms.
static bool tests_results(const Search *search, Expr *condition)
{
    if (expr_is_operation(condition, OP_NOT))
        return tests_results(search, condition->operands[0]);
    if (expr_is_operation(condition, OP_AND) || expr_is_operation(condition, OP_OR))
        return tests_results(search, condition->operands[0]) &&
               tests_results(search, condition->operands[1]);
    return reads_results(search, condition);
}

static void search_step(Search *search, Stmt *stmt, const List *around)
{
    List *ancestors = list_copy(around);
    list_add(ancestors, stmt);
    if (stmt->kind == STMT_FOR)
        search_outer_loop(search, stmt->loop.body,
                          (Side){.loop = stmt, .condition = expr_bool(true)}, ancestors);
    else if (stmt->kind == STMT_BLOCK ||
             (stmt->kind == STMT_IF && tests_results(search, stmt->branch.condition)))
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            search_step(search, part, ancestors);
}

static bool touches(Stmt *stmt, const Array *matrix)
{
    FOR_EACH (const Expr, load, stmt_find_exprs(stmt, EXPR_LOAD))
        if (load->array == matrix)
            return true;
    return false;
}

// Reads `t = x; x = y; y = t`, which must be all that the body does with the matrix or with t.
static bool read_exchange(const Stmt *body, const Array *matrix, Expr *places[2])
{
    List *moves = list_new();
    Variable *held = NULL;
    FOR_EACH (Stmt, child, body->children) {
        bool is_held = list_count(moves) < 3 && held && stmt_mentions(child, held);
        if (!touches(child, matrix) && !is_held)
            continue;
        if (!held && child->kind == STMT_DECLARE && child->declare.value)
            held = child->declare.variable;
        else if (!held || child->kind != STMT_ASSIGN)
            return false;
        list_add(moves, child);
    }
    if (list_count(moves) != 3)
        return false;
    const Stmt *first = list_at(moves, 0), *second = list_at(moves, 1), *third = list_at(moves, 2);
    places[0] = first->declare.value;
    places[1] = second->assign.value;
    for (int side = 0; side < 2; side++)
        if (places[side]->kind != EXPR_LOAD || places[side]->array != matrix)
            return false;
    // Afterwards t holds an element without its updates, so nothing may read it.
    for (int index = list_find(body->children, third) + 1; index < list_count(body->children);
         index++) {
        Stmt *later = list_at(body->children, index);
        if (later->kind == STMT_ASSIGN && expr_equal(later->assign.target, expr_variable(held)) &&
            !expr_mentions(later->assign.value, held))
            break;
        if (stmt_mentions(later, held))
            return false;
    }
    return expr_equal(second->assign.target, places[0]) &&
           expr_equal(third->assign.target, places[1]) &&
           expr_equal(third->assign.value, expr_variable(held));
}

static Expr *first_waiting(const Side *side)
{
    return side->shrinks ? expr_offset(side->line, 1) : side->lower;
}

// Whether the loop swaps all the waiting elements of two lines along this dimension.
static bool swaps_lines(const Search *search, Scope scope, const Product *product, Stmt *loop,
                        Expr *const places[2], int dimension)
{
    const Side *side = &product->sides[dimension], *along = &product->sides[!dimension];
    Variable *counter = loop->loop.counter;
    Expr *subscript = places[0]->operands[!dimension];
    if (!side->line || !runs_along(search, subscript, counter) ||
        !index_equal(subscript, places[1]->operands[!dimension]))
        return false;
    Expr *covers =
        expr_and(at_most(expr_replace(subscript, counter, loop->loop.lower), first_waiting(along)),
                 at_most(along->upper, expr_replace(subscript, counter, loop->loop.upper)));
    Expr *both_wait = expr_bool(true);
    for (int index = 0; index < 2; index++) {
        Expr *line = places[index]->operands[dimension];
        if (!host_can_evaluate(line) || expr_mentions_any(line, declared_variables(loop)) ||
            expr_mentions_any(line, stmt_assigned(loop)))
            return false;
        Expr *first = side->shrinks ? side->line : expr_maximum(side->line, side->lower);
        both_wait =
            expr_and(both_wait, expr_and(at_most(first, line), expr_less(line, side->upper)));
    }
    Expr *are_one =
        expr_binary(OP_EQUAL, places[0]->operands[dimension], places[1]->operands[dimension]);
    return scope_implies(scope, expr_and(covers, expr_or(both_wait, are_one)));
}

static Scope scope_in_part(const Search *search, Scope scope, const Stmt *stmt, const Stmt *part)
{
    if (stmt->kind == STMT_FOR)
        return scope_enter_loop(scope, &stmt->loop);
    Expr *condition = stmt->kind == STMT_IF ? stmt->branch.condition : NULL;
    if (!condition || !host_can_evaluate(condition) ||
        expr_mentions_any(condition, stmt_assigned(search->steps)))
        return scope;
    return scope_assume(scope, part == stmt->branch.then ? condition : expr_not(condition));
}

static bool skips_product(const Product *product, const Stmt *stmt, const Stmt *part)
{
    return stmt->kind == STMT_IF && list_has(product->ancestors, stmt) &&
           !list_has(product->ancestors, part);
}

// It stops at the product's outer loop, and then gives false.
static bool find_swaps(const Search *search, Scope scope, Product *product, Stmt *stmt)
{
    if (stmt == list_last(product->ancestors))
        return false;
    int known = list_count(product->swaps);
    Expr *places[2];
    bool exchanges =
        stmt->kind == STMT_FOR && read_exchange(stmt->loop.body, product->matrix, places);
    for (int dimension = 0; exchanges && dimension < 2; dimension++)
        if ((known == 0 || dimension == product->late) &&
            swaps_lines(search, scope, product, stmt, places, dimension)) {
            LineSwap swap = {stmt,
                             {places[0]->operands[dimension], places[1]->operands[dimension]}};
            list_add(product->swaps, arena_copy(&swap, sizeof swap));
            product->late = dimension;
            break;
        }
    FOR_EACH (Stmt, part, stmt->kind != STMT_UPDATE ? stmt_parts(stmt) : NULL)
        if (!skips_product(product, stmt, part) &&
            !find_swaps(search, scope_in_part(search, scope, stmt, part), product, part))
            return false;
    if (list_count(product->swaps) > known)
        product->anchor = stmt;
    return true;
}

static bool is_up_to_date(Scope scope, const Product *product, const Expr *load,
                          bool has_both_lines)
{
    Expr *holds = expr_bool(false);
    for (int dimension = 0; dimension < 2; dimension++) {
        const Side *side = &product->sides[dimension];
        Expr *subscript = load->operands[dimension];
        if (side->line && (has_both_lines || dimension != product->late)) {
            if (index_equal(subscript, side->line))
                return true;
            holds = expr_or(holds, expr_binary(OP_EQUAL, subscript, side->line));
        }
        holds = expr_or(holds, expr_less(subscript, side->shrinks ? side->line : side->lower));
        holds = expr_or(holds, at_most(side->upper, subscript));
    }
    return scope_implies(scope, holds);
}

static bool sees_no_delay(const Search *search, Scope scope, const Product *product, Stmt *stmt,
                          bool *has_both_lines)
{
    bool is_swap = false;
    FOR_EACH (const LineSwap, swap, product->swaps)
        is_swap |= swap->loop == stmt;
    List *exprs = stmt == product->update ? list_of(stmt->update.value) : stmt_own_exprs(stmt);
    FOR_EACH (Expr, expr, exprs)
        FOR_EACH (const Expr, load, expr_find(expr, EXPR_LOAD))
            if (load->array == product->matrix &&
                !is_up_to_date(scope, product, load, *has_both_lines))
                return false;
    FOR_EACH (Stmt, part, is_swap ? NULL : stmt_parts(stmt))
        if (!sees_no_delay(search, scope_in_part(search, scope, stmt, part), product, part,
                           has_both_lines))
            return false;
    *has_both_lines |= stmt == product->anchor;
    return true;
}

bool products_may_be_in(Stmt *steps)
{
    if (loop_depth(steps) != 3 || !loop_has_host_bounds(steps))
        return false;
    const List *loads = stmt_find_exprs(steps, EXPR_LOAD);
    FOR_EACH (const Stmt, update, stmt_find(steps, STMT_UPDATE)) {
        if (!is_product(update))
            continue;
        bool has_line[2] = {false, false};
        FOR_EACH (const Expr, load, loads)
            for (int side = 0; side < 2 && load->array == update->update.target->array; side++)
                has_line[side] |= expr_mentions(load->operands[side], steps->loop.counter);
        if (has_line[0] && has_line[1])
            return true;
    }
    return false;
}

List *products_find(Scope scope, Stmt *steps)
{
    Search search = {scope_enter_loop(scope, &steps->loop), steps,      declared_variables(steps),
                     stmt_uses(steps).arrays_written,       list_new(), false};
    stmt_visit(steps, note_results, &search);
    list_add_all(search.varying, stmt_uses(steps).variables_written);
    search_step(&search, steps->loop.body, NULL);
    if (search.has_failed || list_count(search.products) == 0)
        return NULL;
    FOR_EACH (Product, product, search.products) {
        find_swaps(&search, search.scope, product, steps->loop.body);
        bool has_both_lines = !product->anchor;
        if (!sees_no_delay(&search, search.scope, product, steps->loop.body, &has_both_lines))
            return NULL;
    }
    return search.products;
}
