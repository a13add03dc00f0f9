// Needs a unit and its accepted regions; gives the text that keeps data on a device between them.
//
// A loop that enters a region on every pass gets a scope. The code inside it, and in the callees
// that lead to regions, is made safe statement by statement:
//
//     for (...) {                      { open a scope; for (...) {
//         step(a, b);                      step(a, b);
//         printf("%f", b[k]);      ->      { acquire b[k]; printf("%f", b[k]); }
//         if (t == 9) save(b);             if (t == 9) { open an opaque scope; save(b); }
//     }                                } }
//
// Where text cannot be put, the trouble passes to the statement around it, which is made opaque.
#include "normal/scope.h"

#include "ir/walk.h"
#include "normal/scope_effects.h"

#include <string.h>

enum {
    MOST_INSERTIONS = 100, // In one loop's own text; more would cost more than they save
    SCOPE_AUTOMATIC = 0,
    SCOPE_OPAQUE = 1
};

// What makes some code safe inside a scope.
typedef struct {
    List *insertions;
    List *callees;      // Cover: of the functions that it calls
    bool always_enters; // Unless it is left early, it enters a region with the data kept
    bool is_committed;
} Cover;

typedef struct {
    EffectCache cache;
    GHashTable *covers; // By function; NULL for one that cannot be covered
    GHashTable *locals; // By function
    List *insertions;
    List *remarks;
    int name_count;
} Placer;

typedef struct {
    Placer *placer;
    const Locals *locals;
} Place;

static bool cover_statements(Place place, const List *statements, Cover *cover);

void insertions_wrap(List *insertions, int begin, int end, Layer layer, const char *before,
                     const char *after)
{
    Insertion insertion = {begin, end, layer, before, after};
    list_add(insertions, arena_copy(&insertion, sizeof insertion));
}

static Cover *cover_new(void)
{
    Cover cover = {list_new(), list_new(), false, false};
    return arena_copy(&cover, sizeof cover);
}

static void cover_add(Cover *cover, const Cover *part)
{
    list_add_all(cover->insertions, part->insertions);
    list_add_all(cover->callees, part->callees);
    cover->always_enters |= part->always_enters;
}

static const char *new_name(Placer *placer)
{
    return arena_printf("heddle_scope_%d", ++placer->name_count);
}

// Calls are made in an initialiser, which may stand among declarations and statements alike.
static const char *calls_as_declaration(Placer *placer, const char *calls)
{
    return arena_printf("int %s __attribute__((__unused__)) = (%s0); ", new_name(placer), calls);
}

static const char *scope_opening(Placer *placer, int kind)
{
    return arena_printf("{ int %s __attribute__((__cleanup__(heddle_scope_close), __unused__)) = "
                        "heddle_scope_open(%d); ",
                        new_name(placer), kind);
}

static bool is_jump_target(const Stmt *stmt, bool is_in_switch)
{
    if (stmt->kind == STMT_LABEL || (stmt->kind == STMT_CASE && !is_in_switch))
        return true;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        if (is_jump_target(part, is_in_switch || stmt->kind == STMT_SWITCH))
            return true;
    return false;
}

static bool declares(const Stmt *stmt)
{
    return stmt->kind == STMT_DECLARE ||
           (stmt->kind == STMT_OPAQUE && strstr(stmt->opaque.what, "declaration"));
}

static bool can_wrap(const Stmt *stmt)
{
    return stmt->source->begin >= 0 && !stmt->source->doubt && !declares(stmt) &&
           !is_jump_target(stmt, false);
}

static bool acquire_before(Place place, const Stmt *stmt, const char *calls, Cover *cover)
{
    const Source *source = stmt->source;
    if (!*calls)
        return true;
    if (stmt->kind == STMT_DECLARE ? source->whole_begin < 0 : !can_wrap(stmt))
        return false;
    const char *text = calls_as_declaration(place.placer, calls);
    insertions_wrap(cover->insertions, source->whole_begin, source->whole_end, LAYER_ACQUIRE,
                    declares(stmt) ? text : arena_printf("{ %s", text), declares(stmt) ? "" : " }");
    return true;
}

static bool make_opaque(Place place, const Stmt *stmt, Cover *cover)
{
    const Source *source = stmt->source;
    if (can_wrap(stmt)) {
        insertions_wrap(cover->insertions, source->begin, source->end, LAYER_OPAQUE,
                        scope_opening(place.placer, SCOPE_OPAQUE), " }");
        return true;
    }
    // An object's destructor would run after the scope below has closed.
    if (stmt->kind != STMT_DECLARE || source->whole_begin < 0 ||
        (stmt->declare.value && stmt->declare.value->kind == EXPR_OPAQUE))
        return false;
    const char *token = new_name(place.placer);
    const char *closing = arena_printf("heddle_scope_close(&%s), ", token);
    insertions_wrap(cover->insertions, source->whole_begin, source->whole_end, LAYER_OPAQUE,
                    arena_printf("int %s = heddle_scope_open(%d); ", token, SCOPE_OPAQUE),
                    arena_printf(" %s", calls_as_declaration(place.placer, closing)));
    return true;
}

static Place place_in(Placer *placer, const Function *function)
{
    Locals *locals = g_hash_table_lookup(placer->locals, function);
    if (!locals) {
        Locals found = locals_of(function);
        locals = arena_copy(&found, sizeof found);
        g_hash_table_insert(placer->locals, (void *)function, locals);
    }
    return (Place){placer, locals};
}

// What is acquired would differ between the instances of a template.
static bool can_hold_scope(const Function *function)
{
    return function->can_hold_region && !function->instance_test;
}

static Cover *cover_function(Placer *placer, const Function *function)
{
    if (g_hash_table_contains(placer->covers, function))
        return g_hash_table_lookup(placer->covers, function);
    g_hash_table_insert(placer->covers, (void *)function, NULL);
    Cover *cover = cover_new();
    if (!can_hold_scope(function) ||
        !cover_statements(place_in(placer, function), list_of(function->body), cover) ||
        list_count(cover->insertions) > MOST_INSERTIONS)
        return NULL;
    g_hash_table_insert(placer->covers, (void *)function, cover);
    return cover;
}

// What is acquired beforehand must be touched before any region can take it to the device again.
static bool cover_calls(Place place, const Effects *effects, bool is_certain, Cover *cover)
{
    int count = list_count(effects->region_calls);
    int early_accesses = count == 1 ? effects->accesses_before_call : 0;
    if (effects->unknown || (count > 0 && list_count(effects->accesses) != early_accesses))
        return false;
    FOR_EACH (const Expr, call, effects->region_calls) {
        Cover *callee = cover_function(place.placer, call->function);
        if (!callee)
            return false;
        list_add(cover->callees, callee);
        cover->always_enters |= is_certain && callee->always_enters;
    }
    return true;
}

static bool cover_branches(Place place, const Stmt *stmt, Cover *cover)
{
    int entering = 0;
    FOR_EACH (const Stmt, part, stmt_parts(stmt)) {
        Cover *branch = cover_new();
        if (!cover_statements(place, list_of(part), branch))
            return false;
        entering += branch->always_enters;
        branch->always_enters = false;
        cover_add(cover, branch);
    }
    cover->always_enters |= entering == 2;
    return true;
}

// A loop's header runs again after each pass, so its memory is acquired there as well.
static bool cover_loop(Place place, const Stmt *loop, const Effects *whole, Cover *cover)
{
    Effects *header = effects_new();
    if (loop->repeat.start)
        effects_add_stmt(&place.placer->cache, header, loop->repeat.start, false);
    effects_add_expr(&place.placer->cache, header, loop->repeat.condition, false);
    effects_add_expr(&place.placer->cache, header, loop->repeat.next, false);
    const char *calls = acquire_text(header, whole, place.locals);
    Stmt *body = loop->repeat.body;
    if (!cover_calls(place, header, true, cover) || !acquire_before(place, loop, calls, cover))
        return false;
    if (*calls) {
        if (!can_wrap(body) || list_count(stmt_find(body, STMT_CONTINUE)) ||
            list_count(header->region_calls))
            return false;
        insertions_wrap(cover->insertions, body->source->begin, body->source->end, LAYER_PASS, "{ ",
                        arena_printf(" { %s} }", calls_as_declaration(place.placer, calls)));
    }
    return cover_statements(place, list_of(body), cover);
}

static bool needs_whole_statement(const Stmt *stmt)
{
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->kind == PRAGMA_FOREIGN || pragma->starts_threads)
            return true;
    return stmt->source->doubt != NULL;
}

// residual[t] = step(...), where the store comes after the regions.
static bool cover_late_store(Place place, const Stmt *stmt, const Effects *whole, Cover *cover)
{
    if (stmt->kind != STMT_EVALUATE || stmt->expr->kind != EXPR_ASSIGN ||
        stmt->expr->assign.op != OP_NONE || !can_wrap(stmt))
        return false;
    Expr *target = stmt->expr->operands[0];
    Effects *value = effects_new(), *store = effects_new();
    effects_add_expr(&place.placer->cache, value, stmt->expr->operands[1], true);
    effects_add_expr(&place.placer->cache, store, target, true);
    const char *after = reacquire_text(target, whole, place.locals);
    if (!after || store->unknown || store->enters_region || !list_count(store->accesses) ||
        !cover_calls(place, value, true, cover))
        return false;
    // Besides the target, only the pointers that lead to it may be read; no region computes those.
    g_ptr_array_set_size(store->accesses, list_count(store->accesses) - 1);
    FOR_EACH (const HostAccess, access, store->accesses)
        if (!access->address || access->address->type->element->kind != TYPE_POINTER)
            return false;
    list_add_all(value->accesses, store->accesses);
    insertions_wrap(cover->insertions, stmt->source->begin, stmt->source->end, LAYER_ACQUIRE, "{ ",
                    arena_printf(" %s }", after));
    return acquire_before(place, stmt, acquire_text(value, whole, place.locals), cover);
}

// `group` is one statement, or the declarators of one declaration.
static bool cover_closely(Place place, const List *group, const Effects *effects, Cover *cover)
{
    const Stmt *stmt = list_at(group, 0);
    bool is_simple = !effects->enters_region && !effects->unknown;
    if (!is_simple && needs_whole_statement(stmt))
        return false;
    if (stmt->kind == STMT_BLOCK && !needs_whole_statement(stmt))
        return cover_statements(place, stmt->children, cover);
    if ((stmt->kind == STMT_IF || stmt->kind == STMT_SWITCH) && !needs_whole_statement(stmt)) {
        Effects *test = effects_new();
        effects_add_expr(&place.placer->cache, test, stmt->branch.condition, true);
        return cover_calls(place, test, true, cover) &&
               acquire_before(place, stmt, acquire_text(test, test, place.locals), cover) &&
               cover_branches(place, stmt, cover);
    }
    if (stmt->kind == STMT_SOURCE_LOOP && effects->enters_region)
        return cover_loop(place, stmt, effects, cover);
    Cover *late = cover_new();
    if (list_count(effects->region_calls) && cover_late_store(place, stmt, effects, late)) {
        cover_add(cover, late);
        return true;
    }
    return cover_calls(place, effects, true, cover) &&
           acquire_before(place, stmt, acquire_text(effects, effects, place.locals), cover);
}

static bool cover_group(Place place, const List *group, Cover *cover)
{
    Effects *effects = effects_new();
    FOR_EACH (Stmt, stmt, group)
        effects_add_stmt(&place.placer->cache, effects, stmt, true);
    if (!effects->enters_region && !effects->unknown && !list_count(effects->accesses))
        return true;
    Cover *close = cover_new();
    if (!cover_closely(place, group, effects, close))
        return make_opaque(place, list_at(group, 0), cover);
    cover_add(cover, close);
    return true;
}

static bool cover_statements(Place place, const List *statements, Cover *cover)
{
    for (int index = 0; index < list_count(statements);) {
        const Stmt *first = list_at(statements, index);
        List *group = list_new();
        while (index < list_count(statements) &&
               ((const Stmt *)list_at(statements, index))->source == first->source)
            list_add(group, list_at(statements, index++));
        if (g_hash_table_contains(place.placer->cache.region_statements, first))
            cover->always_enters = true;
        else if (!cover_group(place, group, cover))
            return false;
    }
    return true;
}

static void commit(Placer *placer, Cover *cover)
{
    if (cover->is_committed)
        return;
    cover->is_committed = true;
    list_add_all(placer->insertions, cover->insertions);
    FOR_EACH (Cover, callee, cover->callees)
        commit(placer, callee);
}

static void keep_resident(Place place, const Stmt *stmt, const Pragma *pragma)
{
    if (!can_wrap(stmt)) {
        remark_add(place.placer->remarks, REMARK_LEFT_ALONE, pragma->location,
                   "'#pragma heddle resident' needs a whole statement without labels after it");
        return;
    }
    GString *promises = arena_string();
    FOR_EACH (const PragmaRange, range, pragma->ranges)
        g_string_append_printf(
            promises,
            "heddle_scope_promise(%s, (%s) > 0 ? (unsigned long)(%s) * sizeof *(%s) : 0), ",
            range->pointer_text, range->count_text, range->count_text, range->pointer_text);
    const char *opening = scope_opening(place.placer, SCOPE_OPAQUE);
    insertions_wrap(
        place.placer->insertions, stmt->source->begin, stmt->source->end, LAYER_RESIDENT,
        arena_printf("%s%s", opening, calls_as_declaration(place.placer, promises->str)), " }");
}

static bool try_scope(Place place, Stmt *loop)
{
    Effects *effects = effects_new();
    effects_add_stmt(&place.placer->cache, effects, loop, true);
    Cover *cover = cover_new();
    if (!effects->enters_region || !can_wrap(loop) || needs_whole_statement(loop) ||
        !cover_loop(place, loop, effects, cover) || !cover->always_enters ||
        list_count(cover->insertions) > MOST_INSERTIONS)
        return false;
    insertions_wrap(cover->insertions, loop->source->begin, loop->source->end, LAYER_AUTOMATIC,
                    scope_opening(place.placer, SCOPE_AUTOMATIC), " }");
    commit(place.placer, cover);
    remark_add(place.placer->remarks, REMARK_DECISION, loop->source->location,
               "data stays on the device from one pass of this loop to the next")
        ->optimisation = "residency";
    return true;
}

static void place_scopes_in(Place place, Stmt *stmt, bool seeks_loops)
{
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->kind == PRAGMA_RESIDENT)
            keep_resident(place, stmt, pragma);
    if (g_hash_table_contains(place.placer->cache.region_statements, stmt) ||
        stmt_pragma(stmt, PRAGMA_OFF))
        return;
    if (seeks_loops && stmt->kind == STMT_SOURCE_LOOP && try_scope(place, stmt))
        seeks_loops = false;
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        place_scopes_in(place, part, seeks_loops);
}

List *normal_place_scopes(const Unit *unit, const List *programs, const Options *options,
                          List *remarks)
{
    Placer placer = {{table_new(), table_new()}, table_new(), table_new(), list_new(), remarks, 0};
    FOR_EACH (const Program, program, programs)
        FOR_EACH (Stmt, stmt, program->region->general ? NULL : program->region->statements)
            if (!list_has(program->region->kept, stmt))
                g_hash_table_add(placer.cache.region_statements, stmt);
    bool seeks_loops = list_count(programs) > 0 && options_enable(options, "residency");
    FOR_EACH (const Function, function, unit->functions)
        if (can_hold_scope(function))
            place_scopes_in(place_in(&placer, function), function->body, seeks_loops);
    if (list_count(placer.insertions))
        insertions_wrap(placer.insertions, 0, (int)unit->length, LAYER_PASS, ACQUIRE_DECLARATIONS,
                        "");
    return placer.insertions;
}
