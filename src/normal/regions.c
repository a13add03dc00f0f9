// Needs a source file; offers the runs of statements that could be regions, largest first.
//
// A run starts and ends with a nest, with a call that hands a temporary array to another, or with a
// call of loops that can be in no region where they stand. It takes in whatever lies between that a
// region may hold.
#include "normal/normal.h"

#include <string.h>

#include "normal/kept.h"

typedef struct {
    Setting setting;
    const Facts *facts;
    RegionJudge *judge;
    void *context;
    List *remarks;
    List *shared;             // Region: those so far in the instances of templates
    bool is_marked;           // By a pragma on a statement around this place
    const char *outer_reason; // Why the loop around this place was left alone
    bool has_tried_calls; // They were turned down together, and their functions have regions anyway
    int scope_end;        // The last byte of the block, if that is known
} Search;

// Statements first to last of a list.
typedef struct {
    const List *statements;
    int first, last;
} Run;

static void search_statements(Search search, const List *statements);

static Stmt *run_at(Run run, int index)
{
    return list_at(run.statements, index);
}

static bool is_marked(const Search *search, const Stmt *stmt)
{
    return search->is_marked || stmt_pragma(stmt, PRAGMA_SCOP) ||
           stmt_pragma(stmt, PRAGMA_INDEPENDENT);
}

static bool holds_loop(Stmt *stmt)
{
    if (stmt->kind == STMT_SOURCE_LOOP)
        return true;
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        if (holds_loop(part))
            return true;
    return false;
}

// The function with loops that a statement is a call of, or whose result it assigns; or NULL.
static const Function *called_nest(const Stmt *stmt)
{
    Expr *call = stmt->kind == STMT_EVALUATE ? stmt->expr : NULL;
    if (call && call->kind == EXPR_ASSIGN)
        call = expr_without_casts(call->operands[1]);
    const Function *callee = call && call->kind == EXPR_CALL ? call->function : NULL;
    return callee && callee->body && !callee->is_from_system && holds_loop(callee->body) ? callee
                                                                                         : NULL;
}

static bool passes_function(Expr *expr)
{
    FOR_EACH (const Expr, name, expr_find(expr, EXPR_OPAQUE))
        if (name->type->function)
            return true;
    return false;
}

// A loop that calls through a parameter can be in a region only where that is known.
static bool calls_homeless_nest(const Stmt *stmt)
{
    return called_nest(stmt) &&
           (!called_nest(stmt)->can_hold_region || passes_function(stmt->expr));
}

static bool holds_work(Stmt *stmt)
{
    if (stmt->kind == STMT_SOURCE_LOOP || called_nest(stmt))
        return true;
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        if (holds_work(part))
            return true;
    return false;
}

static void add_remark(const Search *search, const Stmt *loop, const Remark *reason)
{
    if (g_strcmp0(reason->text, search->outer_reason) == 0)
        return;
    Remark *remark =
        remark_add(search->remarks, REMARK_LEFT_ALONE, loop->source->location, "%s", reason->text);
    remark->advice = reason->advice;
    remark->optimisation = reason->optimisation;
}

static void remark_on_nests(const Search *search, Stmt *stmt, const Remark *reason)
{
    if (stmt->kind == STMT_SOURCE_LOOP)
        add_remark(search, stmt, reason);
    else
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            remark_on_nests(search, part, reason);
}

// Why nothing inside the statement may be touched, or NULL.
static const char *reason_to_keep_out(const Stmt *stmt)
{
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas) {
        if (pragma->kind == PRAGMA_OFF)
            return arena_printf("'#pragma heddle off' on line %d asks for that",
                                pragma->location.line);
        if (pragma->starts_threads || g_str_has_prefix(pragma->text, "omp target") ||
            g_str_has_prefix(pragma->text, "omp simd") ||
            (pragma->kind == PRAGMA_FOREIGN && g_str_has_prefix(pragma->text, "acc")))
            return arena_printf("it is under '#pragma %s' on line %d", pragma->text,
                                pragma->location.line);
    }
    return NULL;
}

// For a statement that is in no region. `reason` is why, if it is a loop.
static void search_inside(Search search, Stmt *stmt, const Remark *reason)
{
    bool is_loop = stmt->kind == STMT_SOURCE_LOOP;
    if (is_loop) {
        add_remark(&search, stmt, reason);
        search.outer_reason = reason->text;
    } else if (calls_homeless_nest(stmt) && called_nest(stmt)->is_in_main_file &&
               !called_nest(stmt)->can_hold_region && stmt->source->begin >= 0) {
        remark_on_nests(&search, called_nest(stmt)->body, reason);
    } else if (stmt->kind == STMT_OPAQUE && strstr(stmt->opaque.what, " loop")) {
        add_remark(&search, stmt,
                   &(Remark){.text = arena_printf("it is %s", stmt->opaque.what),
                             .advice = "write it as a counted for loop"});
    }
    const char *barrier = reason_to_keep_out(stmt);
    if (barrier) {
        if (stmt_team_pragma(stmt, TEAM_START) && reason->text && stmt->source->begin >= 0)
            barrier = arena_printf("%s, where %s", barrier, reason->text);
        if (!is_loop)
            remark_on_nests(&search, stmt, &(Remark){.text = barrier});
        return;
    }
    search.is_marked = is_marked(&search, stmt);
    search.has_tried_calls = false;
    if (stmt->source->end >= 0)
        search.scope_end = stmt->source->end;
    if (stmt->kind == STMT_BLOCK)
        search_statements(search, stmt->children);
    else
        FOR_EACH (Stmt, part, is_loop ? list_of(stmt->repeat.body) : stmt_parts(stmt))
            search_statements(search, list_of(part));
}

static bool is_before(Location first, Location second)
{
    return first.line < second.line || (first.line == second.line && first.column <= second.column);
}

// The statement that holds a location, or -1.
static int find_fault(Run run, const Region *region, Location location)
{
    FOR_EACH (const SourceLoop, loop, region ? region->loops : NULL) {
        if (loop->location.line != location.line || loop->location.column != location.column)
            continue;
        while (loop->parent)
            loop = loop->parent;
        location = loop->location;
        break;
    }
    for (int index = run.last; index >= run.first; index--) {
        Stmt *stmt = run_at(run, index);
        if (g_strcmp0(stmt->source->location.file, location.file) == 0 &&
            is_before(stmt->source->location, location))
            return index;
    }
    return -1;
}

static bool is_fill(const Stmt *stmt)
{
    return stmt->kind == STMT_EVALUATE && call_is_among(stmt->expr, "memset memcpy");
}

// Calls are worth joining only where fusion can remove an array that they hand on.
static bool passes_temporary(const Search *search, Run run, Stmt *stmt)
{
    List *ends = list_of(run_at(run, run.first));
    list_add(ends, run_at(run, run.last));
    bool is_call = (called_nest(stmt) && stmt->expr->kind == EXPR_CALL) || is_fill(stmt);
    FOR_EACH (const Expr, name, is_call ? expr_find(stmt->expr, EXPR_VARIABLE) : NULL)
        if (name->type->element && variable_is_automatic(name->variable) &&
            facts_lifetime(search->facts, name->variable, facts_stretch(search->facts, ends))
                .starts_undefined)
            return true;
    return false;
}

static bool can_end_run(const Search *search, Run run, int index)
{
    Stmt *stmt = run_at(run, index);
    return stmt->source->begin >= 0 &&
           (holds_loop(stmt) || calls_homeless_nest(stmt) ||
            (!search->has_tried_calls && passes_temporary(search, run, stmt)));
}

// Of any other statement, the nests inside make better regions.
static bool can_be_alone(const Stmt *stmt)
{
    return stmt->kind == STMT_SOURCE_LOOP || calls_homeless_nest(stmt) ||
           stmt_team_pragma(stmt, TEAM_START);
}

static void offer(const Search *search, Run run);

static void offer_around(const Search *search, Run run, int index)
{
    offer(search, (Run){run.statements, run.first, index - 1});
    offer(search, (Run){run.statements, index, index});
    offer(search, (Run){run.statements, index + 1, run.last});
}

static void offer_halves(const Search *search, Run run)
{
    int middle = run.first + (run.last - run.first) / 2;
    offer(search, (Run){run.statements, run.first, middle});
    offer(search, (Run){run.statements, middle + 1, run.last});
}

// Text can be put around two runs only if one holds the other.
static bool cuts_shared_region(const Search *search, Run run)
{
    int begin = run_at(run, run.first)->source->begin, end = run_at(run, run.last)->source->end;
    FOR_EACH (const Region, other, search->setting.function->instance_test ? search->shared : NULL)
        if ((other->begin < begin && begin < other->end && other->end < end) ||
            (begin < other->begin && other->begin < end && end < other->end))
            return true;
    return false;
}

static bool gives_scalars_back(const Region *region)
{
    FOR_EACH (const Capture, capture, region->captures)
        if (capture->is_written)
            return true;
    return false;
}

// Each costs as much to compile as the region did, so a long pipeline gets only the commonest.
static void offer_versions(const Search *search, Setting setting, const Region *general)
{
    enum {
        FEW_LOOPS = 30,
        MOST_LOOPS = 100
    };
    static const int CHANNELS[] = {3, 4, 1};
    int loops = list_count(general->loops),
        count = loops <= FEW_LOOPS ? G_N_ELEMENTS(CHANNELS) : loops <= MOST_LOOPS;
    for (int index = 0; index < count && general->channel_slot && !gives_scalars_back(general);
         index++) {
        setting.version = &(Version){general, CHANNELS[index]};
        Remark reason = {.kind = REMARK_LEFT_ALONE};
        Region *version = normalise(&setting, general->statements, &reason);
        if (version && !gives_scalars_back(version))
            search->judge(version, &reason, search->context);
    }
}

static void offer_trimmed(const Search *search, Run run)
{
    List *statements = list_new();
    int nests = 0;
    for (int index = run.first; index <= run.last; index++) {
        list_add(statements, run_at(run, index));
        nests += holds_loop(run_at(run, index));
    }
    Setting setting = search->setting;
    setting.kept = list_new();
    int fault = find_kept(&setting, statements, search->scope_end, setting.kept);
    fault += fault < 0 ? 0 : run.first;
    Remark reason = {.kind = REMARK_LEFT_ALONE};
    if (fault < 0 && nests <= MAX_NESTS && !cuts_shared_region(search, run)) {
        Region *region = normalise(&setting, statements, &reason);
        if (region && search->judge(region, &reason, search->context)) {
            if (region->instance_test)
                list_add(search->shared, region);
            offer_versions(search, setting, region);
            return;
        }
        fault = find_fault(run, region, reason.location);
    }
    Search parts = *search;
    parts.has_tried_calls |= reason.text != NULL;
    if (run.first == run.last)
        search_inside(*search, run_at(run, run.first), &reason);
    else if (fault >= 0)
        offer_around(&parts, run, fault);
    else
        offer_halves(&parts, run);
}

static void leave_out(const Search *search, Stmt *stmt)
{
    Remark reason = {.text = "it is part of a macro, or is bound to the loop around it",
                     .advice = "write the loop out, or put it in a function"};
    if (holds_work(stmt))
        search_inside(*search, stmt, &reason);
}

static void offer(const Search *search, Run run)
{
    for (; run.first <= run.last && !can_end_run(search, run, run.first); run.first++)
        leave_out(search, run_at(run, run.first));
    int last = run.last;
    while (run.first <= run.last && !can_end_run(search, run, run.last))
        run.last--;
    if (run.first == run.last && !can_be_alone(run_at(run, run.first)))
        leave_out(search, run_at(run, run.first));
    else if (run.first <= run.last)
        offer_trimmed(search, run);
    for (int index = run.last + 1; index <= last; index++)
        leave_out(search, run_at(run, index));
}

// Whether an expression from earlier in the function still has its value, and can be spelled.
static bool is_lasting(const Search *search, const Expr *expr)
{
    if (!expr)
        return false;
    if (expr->kind == EXPR_VARIABLE)
        return type_is_scalar(expr->type) && facts_is_unchanged(search->facts, expr->variable) &&
               list_count(g_hash_table_lookup(search->facts->names, expr->variable->name)) == 1;
    for (int index = 0; index < expr->count; index++)
        if (!is_lasting(search, expr->operands[index]))
            return false;
    return expr->kind == EXPR_INTEGER || expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY ||
           expr->kind == EXPR_CAST;
}

static bool is_lasting_promise(const Search *search, const Stmt *stmt)
{
    bool is_assumption = stmt->kind == STMT_EVALUATE && call_is_assumption(stmt->expr);
    if (is_assumption && !is_lasting(search, stmt->expr->operands[0]))
        return false;
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        FOR_EACH (const PragmaRange, range, pragma->kind == PRAGMA_EXTENT ? pragma->ranges : NULL)
            if (!is_lasting(search, range->pointer) || !is_lasting(search, range->count))
                return false;
    return (is_assumption && !search->facts->has_goto) || stmt_pragma(stmt, PRAGMA_EXTENT);
}

static void search_statements(Search search, const List *statements)
{
    int last_nest = list_count(statements) - 1;
    while (last_nest >= 0 && !holds_work(list_at(statements, last_nest)) &&
           ((const Stmt *)list_at(statements, last_nest))->kind != STMT_OPAQUE)
        last_nest--;
    Run run = {statements, 0, -1};
    for (int index = 0; index <= last_nest; index++) {
        Stmt *stmt = list_at(statements, index);
        Remark reason = {.text = "it is not marked, and --only-marked was given",
                         .advice = "put '#pragma scop' before it and '#pragma endscop' after it"};
        bool is_wanted = (run.first <= run.last || holds_work(stmt) || is_fill(stmt)) &&
                         (!search.setting.options->only_marked || is_marked(&search, stmt));
        if (is_wanted && (stmt_managed_pointer(search.facts, stmt) ||
                          can_be_in_region(&search.setting, stmt, &reason))) {
            run.last = index;
            continue;
        }
        offer(&search, run);
        run = (Run){statements, index + 1, index};
        if (stmt->kind == STMT_CASE)
            search.setting.promises = NULL;
        if (is_lasting_promise(&search, stmt)) {
            search.setting.promises = list_copy(search.setting.promises);
            list_add(search.setting.promises, stmt);
        }
        if (holds_work(stmt) || stmt->kind == STMT_OPAQUE)
            search_inside(search, stmt, &reason);
    }
    offer(&search, run);
}

// A loop that has no remark from any call or instance.
static void remark_on_homeless(List *remarks, Stmt *stmt)
{
    if (stmt->kind != STMT_SOURCE_LOOP) {
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            remark_on_homeless(remarks, part);
        return;
    }
    Location place = stmt->source->location;
    FOR_EACH (const Remark, remark, remarks)
        if (remark->location.line == place.line &&
            g_strcmp0(remark->location.file, place.file) == 0)
            return;
    remark_add(remarks, REMARK_LEFT_ALONE, place,
               "it is in a template, a constexpr function or an inline definition, and no "
               "statement of this file is just a call of that")
        ->advice = "call it by itself, or move the loop to an ordinary or static function";
}

void normal_find_regions(const Unit *unit, const Options *options, RegionJudge *judge,
                         void *context, List *remarks)
{
    GHashTable *known_facts = table_new();
    List *shared = list_new();
    FOR_EACH (const Function, function, unit->functions) {
        if (!function->can_hold_region || !holds_work(function->body))
            continue;
        Search search = {.setting = {options, unit, function, known_facts, NULL, NULL, NULL},
                         .facts = facts_of(known_facts, function),
                         .judge = judge,
                         .context = context,
                         .remarks = remarks,
                         .shared = shared,
                         .scope_end = (int)unit->length};
        search_statements(search, list_of(function->body));
    }
    FOR_EACH (const Function, function, unit->functions)
        if (!function->can_hold_region)
            remark_on_homeless(remarks, function->body);
}
