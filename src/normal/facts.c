// Needs a source function; gives its control flow graph and the usage of each variable.
#include "normal/facts.h"

#include <string.h>

#include "ir/walk.h"
#include "support/words.h"

// These keep no pointer that they are given, though some return the first.
static const char FORGETFUL_FUNCTIONS[] =
    "memset memcpy memmove memcmp fread fwrite read write printf fprintf snprintf scanf fscanf "
    "sscanf qsort modf modff frexp frexpf sincos sincosf assume_aligned prefetch std::forward";

typedef struct {
    GHashTable *known;
    Facts *facts;
    int count;
    Point *current; // NULL after a jump
    Point *break_to, *continue_to, *switch_from;
    Point *handler; // Inside an opaque statement, control may go here from any point
    int loop_depth, condition_depth;
    GHashTable *labels;
    List *wild_jumps; // Point: may go to any label
} Scan;

// Where the value of an expression goes: to a variable, to this one for anywhere, or to NULL.
static const Variable ANYWHERE;

bool call_is_among(const Expr *call, const char *names)
{
    return call->kind == EXPR_CALL && call->function->is_from_system &&
           word_is_among(call->function->name, names);
}

bool call_is_assumption(const Expr *call)
{
    return call->kind == EXPR_CALL && call->count == 1 &&
           (call_is_among(call, "assume") ||
            word_is_among(call->function->name, "__pencil_assume __builtin_assume"));
}

const Usage *facts_usage(const Facts *facts, const Variable *variable)
{
    static const Usage UNUSED;
    const Usage *usage = g_hash_table_lookup(facts->usages, variable);
    return usage ? usage : &UNUSED;
}

Stretch facts_stretch(const Facts *facts, const List *statements)
{
    const Stretch *first = g_hash_table_lookup(facts->stretches, list_at(statements, 0));
    const Stretch *last = g_hash_table_lookup(facts->stretches, list_last(statements));
    return (Stretch){first->before, last->after};
}

static void add_lazily(List **list, const void *item)
{
    if (!*list)
        *list = list_new();
    list_add(*list, item);
}

static void note_name(Scan *scan, const Variable *variable)
{
    List *namesakes = g_hash_table_lookup(scan->facts->names, variable->name);
    add_lazily(&namesakes, variable);
    g_hash_table_insert(scan->facts->names, (void *)variable->name, namesakes);
}

static Usage *mention(Scan *scan, const Variable *variable)
{
    Usage *usage = g_hash_table_lookup(scan->facts->usages, variable);
    if (!usage) {
        usage = ARENA_NEW(Usage);
        usage->first_mention = scan->count;
        g_hash_table_insert(scan->facts->usages, (void *)variable, usage);
        note_name(scan, variable);
    }
    usage->last_mention = scan->count;
    return usage;
}

static Usage *touch(Scan *scan, const Variable *variable)
{
    Usage *usage = mention(scan, variable);
    if (!usage->first_touch)
        usage->first_touch = scan->count;
    add_lazily(&scan->current->read, variable);
    add_lazily(&scan->current->touched, variable);
    return usage;
}

static void flow_to(Flow *flow, const Variable *sink)
{
    if (sink == &ANYWHERE)
        flow->escapes = true;
    else if (sink && !list_has(flow->holders, sink))
        add_lazily(&flow->holders, sink);
}

static const Variable *sink_for(const Variable *variable)
{
    bool is_tracked = variable_is_automatic(variable) && variable->type->kind == TYPE_POINTER;
    return is_tracked ? variable : &ANYWHERE;
}

static void scan_value(Scan *scan, Expr *expr, const Variable *sink);

static void scan_address(Scan *scan, Expr *place, const Variable *sink)
{
    if (place->kind == EXPR_VARIABLE) {
        Usage *usage = touch(scan, place->variable);
        usage->is_addressed = true;
        flow_to(&usage->address, sink);
    } else if (place->kind == EXPR_MEMBER) {
        scan_address(scan, place->operands[0], sink);
    } else if (place->kind == EXPR_DEREFERENCE) {
        scan_value(scan, place->operands[0], sink);
    } else {
        FOR_EACH (const Expr, name, expr_find(place, EXPR_VARIABLE))
            if (place->kind != EXPR_CAST && place->kind != EXPR_CALL && place->kind != EXPR_BINARY)
                scan_address(scan, (Expr *)name, &ANYWHERE);
        scan_value(scan, place, &ANYWHERE);
    }
}

// Comparing a pointer or freeing it does not touch what it points to.
static void scan_inspected(Scan *scan, Expr *expr)
{
    const Expr *name = expr_without_casts(expr);
    if (name->kind != EXPR_VARIABLE || name->type->kind != TYPE_POINTER) {
        scan_value(scan, expr, NULL);
        return;
    }
    mention(scan, name->variable);
    add_lazily(&scan->current->read, name->variable);
}

static void scan_assignment(Scan *scan, Expr *assignment, const Variable *sink)
{
    Expr *target = assignment->operands[0], *value = assignment->operands[1];
    bool is_plain = assignment->assign.op == OP_NONE;
    if (target->kind != EXPR_VARIABLE) {
        scan_value(scan, value, &ANYWHERE);
        scan_address(scan, target, NULL);
        return;
    }
    scan_value(scan, value, sink_for(target->variable));
    Usage *usage = (is_plain ? mention : touch)(scan, target->variable);
    usage->writes++;
    add_lazily(&usage->values, is_plain ? value : assignment);
    flow_to(&usage->value, sink);
    if (is_plain && scan->condition_depth == 0)
        add_lazily(&scan->current->killed, target->variable);
}

static bool forgets_parameter(Scan *scan, const Function *function, int index)
{
    if (!function->body || function->body->source->doubt ||
        index >= list_count(function->parameters))
        return false;
    const Facts *facts = facts_of(scan->known, function);
    const Usage *usage = facts_usage(facts, list_at(function->parameters, index));
    return facts->is_complete && !usage->is_addressed && facts_holders(facts, &usage->value);
}

// What a function hands to itself goes as far as that parameter does.
static const Variable *sink_of_argument(const Scan *scan, const Function *function, int index)
{
    bool is_own = g_hash_table_lookup(scan->known, function) == scan->facts;
    return is_own && index < list_count(function->parameters)
               ? sink_for(list_at(function->parameters, index))
               : &ANYWHERE;
}

static void scan_call(Scan *scan, Expr *call, const Variable *sink)
{
    for (int index = 0; index < call->count; index++) {
        Expr *argument = call->operands[index];
        if (call_is_among(call, "free"))
            scan_inspected(scan, argument);
        else if (call_is_among(call, FORGETFUL_FUNCTIONS) ||
                 (call_is_among(call, "std::move") && call->count == 1))
            scan_value(scan, argument, index == 0 ? sink : NULL);
        else if (argument->type->kind == TYPE_POINTER &&
                 forgets_parameter(scan, call->function,
                                   index + (call->function->constructs && call->type != type_void)))
            scan_value(scan, argument, NULL);
        else
            scan_value(scan, argument, sink_of_argument(scan, call->function, index));
    }
}

static void scan_operands(Scan *scan, Expr *expr, const Variable *sink)
{
    bool is_lazy = expr->kind == EXPR_SELECT ||
                   (expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR));
    for (int index = 0; index < expr->count; index++) {
        scan->condition_depth += is_lazy && index > 0;
        if (expr->kind == EXPR_BINARY && operator_is_comparison(expr->op))
            scan_inspected(scan, expr->operands[index]);
        else
            scan_value(scan, expr->operands[index], sink);
        scan->condition_depth -= is_lazy && index > 0;
    }
}

static void scan_lengths(Scan *scan, const Type *type)
{
    for (; type; type = type->element)
        if (type->length)
            scan_value(scan, type->length, NULL);
}

static void scan_cast(Scan *scan, Expr *cast, const Variable *sink)
{
    Expr *operand = cast->operands[0];
    if (cast->type->kind != TYPE_POINTER)
        sink = cast->type->kind == TYPE_VOID ? NULL : &ANYWHERE;
    if (operand->type->kind == TYPE_ARRAY) {
        scan_address(scan, operand, sink);
        return;
    }
    scan_lengths(scan, cast->type);
    scan_value(scan, operand, sink);
}

static void scan_value(Scan *scan, Expr *expr, const Variable *sink)
{
    bool is_pointer = expr->type->kind == TYPE_POINTER;
    switch (expr->kind) {
    case EXPR_VARIABLE:
        flow_to(&touch(scan, expr->variable)->value, is_pointer ? sink : NULL);
        break;
    case EXPR_CAST:
        scan_cast(scan, expr, sink);
        break;
    case EXPR_ADDRESS:
        scan_address(scan, expr->operands[0], sink);
        break;
    case EXPR_ASSIGN:
        scan_assignment(scan, expr, is_pointer ? sink : NULL);
        break;
    case EXPR_CALL:
        scan_call(scan, expr, sink);
        break;
    case EXPR_DEREFERENCE:
    case EXPR_MEMBER:
        scan_operands(scan, expr, NULL);
        break;
    case EXPR_LIST:
    case EXPR_OPAQUE:
        scan_operands(scan, expr, &ANYWHERE);
        break;
    default:
        scan_operands(scan, expr, is_pointer ? sink : NULL);
        break;
    }
}

static void link_points(Point *from, Point *to)
{
    if (from && to)
        add_lazily(&from->next, to);
}

// Makes `point`, which others may already lead to, the next one in the text.
static Point *enter(Scan *scan, Point *point)
{
    point->number = ++scan->count;
    point->is_in_loop = scan->loop_depth > 0;
    link_points(scan->current, point);
    link_points(point, scan->handler);
    return scan->current = point;
}

static Point *advance(Scan *scan)
{
    return enter(scan, ARENA_NEW(Point));
}

static Point *evaluate(Scan *scan, Expr *expr, const Variable *sink)
{
    advance(scan);
    if (expr)
        scan_value(scan, expr, sink);
    return scan->current;
}

static void jump(Scan *scan, Point *target)
{
    link_points(scan->current, target);
    scan->current = NULL;
}

static Point *label_point(Scan *scan, const char *name)
{
    if (!g_hash_table_contains(scan->labels, name))
        g_hash_table_insert(scan->labels, (void *)name, ARENA_NEW(Point));
    scan->facts->has_goto = true;
    return g_hash_table_lookup(scan->labels, name);
}

static void scan_statement(Scan *scan, Stmt *stmt);

static void scan_declaration(Scan *scan, Stmt *stmt)
{
    Variable *variable = stmt->declare.variable;
    evaluate(scan, stmt->declare.value, sink_for(variable));
    bool is_object = variable->type->kind == TYPE_RECORD || variable->type->kind == TYPE_ARRAY;
    FOR_EACH (const Expr, call, is_object ? expr_find(stmt->declare.value, EXPR_CALL) : NULL)
        if (call->function->constructs && !forgets_parameter(scan, call->function, 0))
            scan_address(scan, expr_variable(variable), &ANYWHERE);
    scan_lengths(scan, variable->type);
    advance(scan)->declared = variable;
    Usage *usage = mention(scan, variable);
    usage->declaration = stmt;
    if (stmt->declare.value)
        add_lazily(&usage->values, stmt->declare.value);
}

static void scan_branch(Scan *scan, Stmt *stmt)
{
    Point *test = evaluate(scan, stmt->branch.condition, NULL), *end = ARENA_NEW(Point);
    Point *break_to = scan->break_to, *switch_from = scan->switch_from;
    if (stmt->kind == STMT_SWITCH) {
        scan->break_to = end;
        scan->switch_from = test;
    }
    scan_statement(scan, stmt->branch.then);
    jump(scan, end);
    scan->break_to = break_to;
    scan->switch_from = switch_from;
    scan->current = test;
    scan_statement(scan, stmt->branch.otherwise);
    enter(scan, end);
}

static void scan_loop(Scan *scan, Stmt *stmt)
{
    Point *break_to = scan->break_to, *continue_to = scan->continue_to;
    scan_statement(scan, stmt->repeat.start);
    scan->break_to = ARENA_NEW(Point);
    scan->continue_to = ARENA_NEW(Point);
    scan->loop_depth++;
    Point *head = advance(scan);
    if (!stmt->repeat.tests_last)
        link_points(evaluate(scan, stmt->repeat.condition, NULL), scan->break_to);
    scan_statement(scan, stmt->repeat.body);
    enter(scan, scan->continue_to);
    evaluate(scan, stmt->repeat.next, NULL);
    if (stmt->repeat.tests_last)
        link_points(evaluate(scan, stmt->repeat.condition, NULL), scan->break_to);
    jump(scan, head);
    scan->loop_depth--;
    enter(scan, scan->break_to);
    scan->break_to = break_to;
    scan->continue_to = continue_to;
}

// Its parts may run in any order, stop anywhere, and leave in any way.
static void scan_opaque(Scan *scan, Stmt *stmt)
{
    if (list_count(stmt->opaque.children) == 0)
        return;
    Point *handler = scan->handler;
    scan->loop_depth++;
    Point *hub = scan->handler = advance(scan);
    list_add(scan->wild_jumps, hub);
    FOR_EACH (Stmt, child, stmt->opaque.children) {
        scan->current = hub;
        scan_statement(scan, child);
    }
    scan->loop_depth--;
    scan->handler = handler;
    scan->current = hub;
}

static void scan_statement_kind(Scan *scan, Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_DECLARE:
        scan_declaration(scan, stmt);
        break;
    case STMT_IF:
    case STMT_SWITCH:
        scan_branch(scan, stmt);
        break;
    case STMT_SOURCE_LOOP:
        scan_loop(scan, stmt);
        break;
    case STMT_OPAQUE:
        scan_opaque(scan, stmt);
        break;
    case STMT_EVALUATE:
        evaluate(scan, stmt->expr, NULL);
        break;
    case STMT_RETURN:
        evaluate(scan, stmt->expr, &ANYWHERE);
        jump(scan, NULL);
        break;
    case STMT_BREAK:
        jump(scan, scan->break_to);
        break;
    case STMT_CONTINUE:
        jump(scan, scan->continue_to);
        break;
    case STMT_GOTO:
        jump(scan, label_point(scan, stmt->text));
        break;
    case STMT_LABEL:
        enter(scan, label_point(scan, stmt->text));
        break;
    case STMT_CASE:
        link_points(scan->switch_from, advance(scan));
        break;
    default:
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            scan_statement(scan, part);
        break;
    }
}

// A pragma's clauses may read any variable that they name, in ways that no tree shows.
static void scan_pragmas(Scan *scan, const Stmt *stmt)
{
    FOR_EACH (const Pragma, pragma, stmt->source ? stmt->source->pragmas : NULL) {
        FOR_EACH (const PragmaRange, range, pragma->ranges)
            evaluate(scan, range->count, NULL);
        FOR_EACH (const Variable, variable, pragma->first_privates)
            touch(scan, variable);
        FOR_EACH (const Variable, variable, pragma->consulted)
            touch(scan, variable);
    }
}

static void scan_statement(Scan *scan, Stmt *stmt)
{
    if (!stmt)
        return;
    Stretch *stretch = ARENA_NEW(Stretch);
    stretch->before = advance(scan);
    scan_pragmas(scan, stmt);
    scan_statement_kind(scan, stmt);
    stretch->after = advance(scan);
    g_hash_table_insert(scan->facts->stretches, stmt, stretch);
}

static void link_wild_jumps(void *name, void *label, void *context)
{
    (void)name;
    FOR_EACH (Point, hub, ((Scan *)context)->wild_jumps)
        link_points(hub, label);
}

const Facts *facts_of(GHashTable *known, const Function *function)
{
    Facts *facts = g_hash_table_lookup(known, function);
    if (facts)
        return facts;
    facts = ARENA_NEW(Facts);
    *facts = (Facts){.usages = table_new(),
                     .stretches = table_new(),
                     .names = table_new_by_name(),
                     .value_verdicts = table_new(),
                     .memory_verdicts = table_new()};
    g_hash_table_insert(known, (void *)function, facts);
    Scan scan = {
        .known = known, .facts = facts, .labels = table_new_by_name(), .wild_jumps = list_new()};
    advance(&scan);
    FOR_EACH (Variable, parameter, function->parameters)
        mention(&scan, parameter);
    scan_statement(&scan, function->body);
    g_hash_table_foreach(scan.labels, link_wild_jumps, &scan);
    facts->is_complete = true;
    return facts;
}
