// Walks a tree and records each access with the iterations at which it may happen.
#include "model/access.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

enum {
    MAX_DOMAIN_PIECES = 16,
    NEAR_ELEMENTS = 4
};

typedef struct {
    Reader reader;
    List *accesses;
    List *declared;
    List *ancestors, *counters;
    const Update *winning; // The update whose `on_win` is being walked
    List *already_read;    // Loads of this statement that hold wherever the walk now is
    bool wants_requirements;
} Walk;

// The iterations that reach a place. The set is borrowed from the caller.
typedef struct {
    isl_set *points;
    bool is_exact;
} Domain;

static Domain give_narrowed(Domain domain, isl_set *constraint)
{
    isl_set *points = isl_set_intersect(isl_set_copy(domain.points), constraint);
    if (isl_set_n_basic_set(points) > 1)
        points = isl_set_coalesce(points);
    if (isl_set_n_basic_set(points) <= MAX_DOMAIN_PIECES)
        return (Domain){points, domain.is_exact};
    isl_set_free(points);
    return (Domain){isl_set_copy(domain.points), false};
}

// Takes the subscript. The pieces of several subscripts multiply, so those that only tell unknowns
// apart are merged first.
static isl_set *give_values(isl_pw_aff *subscript, isl_set *points, bool *is_exact)
{
    enum {
        FEW_PIECES = 3
    };
    bool is_plain = isl_pw_aff_n_piece(subscript) <= FEW_PIECES;
    isl_set *values = isl_set_from_pw_aff(subscript);
    if (is_plain)
        return values;
    values = isl_set_intersect_params(values, isl_set_copy(points));
    return isl_set_coalesce(set_forget_unknowns(values, is_exact));
}

static isl_set *give_elements(Walk *walk, const Expr *place, isl_set *points, bool *is_exact)
{
    isl_set *elements = isl_set_from_params(isl_set_copy(points));
    for (int dimension = 0; dimension < place->count; dimension++) {
        Expr *index = place->operands[dimension];
        const Stmt *stmt = list_last(walk->ancestors);
        walk->reader.counts_turns = stmt->kind == STMT_ASSIGN && stmt->assign.target == place &&
                                    expr_is_operation(index, OP_REMAINDER) &&
                                    list_count(expr_find(index, EXPR_LOAD)) == 0;
        isl_pw_aff *subscript = reader_give_value(&walk->reader, index);
        walk->reader.counts_turns = false;
        elements = isl_set_flat_product(elements, give_values(subscript, points, is_exact));
    }
    return elements;
}

static Access *record(Walk *walk, Expr *place, Domain domain)
{
    Access *access = ARENA_NEW(Access);
    *access = (Access){.object = place_object(place),
                       .place = place,
                       .stmt = list_last(walk->ancestors),
                       .ancestors = list_copy(walk->ancestors),
                       .counters = list_copy(walk->counters),
                       .is_exact = domain.is_exact};
    isl_set *elements = give_elements(walk, place, domain.points, &access->is_exact);
    elements = set_forget_unknowns(elements, &access->is_exact);
    if (isl_set_n_basic_set(elements) > 1)
        elements = isl_set_coalesce(elements);
    access->elements = model_keep(walk->reader.model, elements);
    list_add(walk->accesses, access);
    return access;
}

static bool is_tracked(const Walk *walk, const Expr *expr)
{
    if (walk->wants_requirements || (expr->kind != EXPR_LOAD && expr->kind != EXPR_VARIABLE))
        return false;
    if (list_has(walk->declared, place_object(expr)))
        return false;
    return expr->kind == EXPR_LOAD || list_has(walk->reader.mutable_variables, expr->variable);
}

static bool is_new_read(const Walk *walk, const Expr *expr)
{
    return is_tracked(walk, expr) && !exprs_have(walk->already_read, expr);
}

static bool has_new_read(const Walk *walk, const Expr *expr)
{
    for (int index = 0; index < expr->count; index++)
        if (has_new_read(walk, expr->operands[index]))
            return true;
    return is_new_read(walk, expr);
}

static void walk_expr(Walk *walk, Expr *expr, Domain domain);

// Takes `constraint`.
static void walk_expr_where(Walk *walk, Expr *expr, Domain domain, isl_set *constraint)
{
    int read_before = list_count(walk->already_read);
    Domain narrowed = give_narrowed(domain, constraint);
    if (expr)
        walk_expr(walk, expr, narrowed);
    isl_set_free(narrowed.points);
    g_ptr_array_set_size(walk->already_read, read_before);
}

static void walk_choice(Walk *walk, Expr *condition, Expr *if_true, Expr *if_false, Domain domain)
{
    walk_expr(walk, condition, domain);
    if (!(if_true && has_new_read(walk, if_true)) && !(if_false && has_new_read(walk, if_false)))
        return;
    Truth truth = reader_give_truth(&walk->reader, condition);
    walk_expr_where(walk, if_true, domain, truth.when_true);
    walk_expr_where(walk, if_false, domain, truth.when_false);
}

static void walk_expr(Walk *walk, Expr *expr, Domain domain)
{
    Expr **operands = expr->operands;
    if (expr->kind == EXPR_SELECT) {
        walk_choice(walk, operands[0], operands[1], operands[2], domain);
    } else if (expr_is_operation(expr, OP_AND)) {
        walk_choice(walk, operands[0], operands[1], NULL, domain);
    } else if (expr_is_operation(expr, OP_OR)) {
        walk_choice(walk, operands[0], NULL, operands[1], domain);
    } else {
        for (int index = 0; index < expr->count; index++)
            walk_expr(walk, operands[index], domain);
        if (is_new_read(walk, expr)) {
            record(walk, expr, domain)->reads = true;
            list_add(walk->already_read, expr);
        }
    }
}

static void walk_store(Walk *walk, const Stmt *stmt, Domain domain)
{
    Expr *target = stmt_target(stmt);
    bool is_update = stmt->kind == STMT_UPDATE;
    walk_expr(walk, is_update ? stmt->update.value : stmt->assign.value, domain);
    for (int index = 0; index < target->count; index++)
        walk_expr(walk, target->operands[index], domain);
    if (!is_tracked(walk, target))
        return;
    Access *access = record(walk, target, domain);
    access->writes = true;
    access->reads = is_update;
    access->update = is_update ? &stmt->update : walk->winning;
}

static void walk_stmt(Walk *walk, Stmt *stmt, Domain domain);

// Takes `constraint`.
static void walk_stmt_where(Walk *walk, Stmt *stmt, Domain domain, isl_set *constraint)
{
    Domain narrowed = give_narrowed(domain, constraint);
    walk_stmt(walk, stmt, narrowed);
    isl_set_free(narrowed.points);
}

// Takes a condition a part at a time, since the domain often rules out most of its pieces: a point
// that is on no side of a grid has sixteen, and one within the grid.
static Domain give_where(Walk *walk, Domain domain, Expr *condition, bool wanted)
{
    Expr **parts = condition->operands;
    if (condition->kind == EXPR_UNARY && condition->op == OP_NOT)
        return give_where(walk, domain, parts[0], !wanted);
    if (condition->kind != EXPR_BINARY || (condition->op != OP_AND && condition->op != OP_OR)) {
        Truth truth = reader_give_truth(&walk->reader, condition);
        isl_set_free(wanted ? truth.when_false : truth.when_true);
        return give_narrowed(domain, wanted ? truth.when_true : truth.when_false);
    }
    bool needs_both = (condition->op == OP_AND) == wanted;
    Domain first = give_where(walk, domain, parts[0], wanted);
    Domain second = give_where(walk, needs_both ? first : domain, parts[1], wanted);
    if (needs_both) {
        isl_set_free(first.points);
        return second;
    }
    domain.is_exact = first.is_exact && second.is_exact;
    return give_narrowed(domain, isl_set_union(first.points, second.points));
}

static void walk_if(Walk *walk, const Stmt *stmt, Domain domain)
{
    Stmt *arms[] = {stmt->branch.then, stmt->branch.otherwise};
    for (int side = 0; side < 2 && arms[side]; side++) {
        Domain narrowed = give_where(walk, domain, stmt->branch.condition, side == 0);
        walk_stmt(walk, arms[side], narrowed);
        isl_set_free(narrowed.points);
    }
}

static void walk_parts(Walk *walk, Stmt *stmt, Domain domain)
{
    if (stmt->kind == STMT_IF) {
        walk_if(walk, stmt, domain);
    } else if (stmt->kind == STMT_FOR) {
        list_add(walk->counters, stmt->loop.counter);
        isl_set *iterations = reader_give_iterations(&walk->reader, &stmt->loop);
        walk_stmt_where(walk, stmt->loop.body, domain, iterations);
        g_ptr_array_set_size(walk->counters, list_count(walk->counters) - 1);
    } else if (stmt->kind == STMT_UPDATE) {
        walk->winning = &stmt->update;
        walk_stmt(walk, stmt->update.on_win, (Domain){domain.points, false});
        walk->winning = NULL;
    } else if (stmt->kind == STMT_WHILE) {
        walk_stmt(walk, stmt->repeat.body, (Domain){domain.points, false});
    } else if (stmt->kind == STMT_BLOCK) {
        FOR_EACH (Stmt, child, stmt->children)
            walk_stmt(walk, child, domain);
    }
}

static void walk_stmt(Walk *walk, Stmt *stmt, Domain domain)
{
    if (!stmt)
        return;
    list_add(walk->ancestors, stmt);
    g_ptr_array_set_size(walk->already_read, 0);
    if (stmt_declared(stmt))
        list_add(walk->declared, stmt_declared(stmt));
    if (stmt_target(stmt))
        walk_store(walk, stmt, domain);
    else if (stmt->kind == STMT_REQUIRE && walk->wants_requirements)
        record(walk, stmt->require.value, domain)->reads = true;
    else
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            walk_expr(walk, expr, domain);
    walk_parts(walk, stmt, domain);
    g_ptr_array_set_size(walk->ancestors, list_count(walk->ancestors) - 1);
}

static List *walk_tree(Scope scope, Stmt *tree, bool wants_requirements)
{
    Walk walk = {.reader = reader_open(scope.model, tree),
                 .accesses = list_new(),
                 .declared = list_new(),
                 .ancestors = list_new(),
                 .counters = list_new(),
                 .already_read = list_new(),
                 .wants_requirements = wants_requirements};
    walk_stmt(&walk, tree, (Domain){scope.holds, true});
    reader_close(&walk.reader);
    return walk.accesses;
}

List *model_accesses(Scope scope, Stmt *tree)
{
    return walk_tree(scope, tree, false);
}

List *model_requirement_accesses(Scope scope, Stmt *tree)
{
    return walk_tree(scope, tree, true);
}

List *accesses_to(const List *accesses, const void *object)
{
    List *own = list_new();
    FOR_EACH (const Access, access, accesses)
        if (access->object == object)
            list_add(own, access);
    return own;
}

const char *access_name(const Access *access)
{
    return place_name(access->place);
}

static bool moves_along_memory(const Expr *load, const Variable *counter)
{
    const Expr *slope = load_slope(load, counter);
    if (!slope)
        return expr_mentions(load->operands[load->count - 1], counter);
    return slope->kind == EXPR_INTEGER && slope->integer != 0 &&
           ABS(slope->integer) <= NEAR_ELEMENTS;
}

int accesses_contiguity(const List *accesses, const Variable *counter)
{
    int score = 0;
    FOR_EACH (const Access, access, accesses)
        if (access->place->count > 0 && moves_along_memory(access->place, counter))
            score += (access->writes ? 5 : 2)
                     << (2 * MIN(access->place->count, 3)); // Matrices outweigh vectors.
    return score;
}
