// Needs source statements; gives assignments, ifs and endless loops with breaks. Calls are inlined,
// expressions have no effects, and every other jump is a flag or the other arm of an if:
//
//     for (i = 0; i < n; i++) {         i = 0;
//         if (a[i] < 0) continue;       while (true) {
//         b[k++] = a[i];                    if (i >= n) break;
//     }                                     if (!(a[i] < 0)) { t = k; k = k + 1; b[t] = a[i]; }
//                                           i = i + 1;
//                                       }
#include "normal/lower.h"

void lower_emit(Lowering *lowering, Stmt *stmt)
{
    if (++lowering->statement_count > MAX_STATEMENTS)
        draft_refuse(lowering->draft, "split it into smaller nests",
                     "it has more than %d statements once its calls are inlined", MAX_STATEMENTS);
    stmt_splice(lowering->block, stmt);
}

Stmt *lower_open(Lowering *lowering)
{
    Stmt *outer = lowering->block;
    lowering->block = stmt_block(NULL);
    return outer;
}

Stmt *lower_close(Lowering *lowering, Stmt *outer)
{
    Stmt *inner = lowering->block;
    lowering->block = outer;
    return inner;
}

static const Stmt *only_assignment(const Stmt *block)
{
    const Stmt *only = stmt_only_child(block);
    return only && only->kind == STMT_ASSIGN && stmt_variable_set(only) ? only : NULL;
}

void lower_emit_branch(Lowering *lowering, Expr *condition, Stmt *then, Stmt *otherwise)
{
    const Stmt *first = only_assignment(then), *second = only_assignment(otherwise);
    if (first && second && stmt_variable_set(first) == stmt_variable_set(second))
        lower_emit(lowering,
                   stmt_assign(first->assign.target,
                               expr_select(condition, first->assign.value, second->assign.value)));
    else if (stmt_is_empty(then))
        lower_emit(lowering, stmt_if(expr_not(condition), otherwise, NULL));
    else
        lower_emit(lowering, stmt_if(condition, then, stmt_is_empty(otherwise) ? NULL : otherwise));
}

Variable *lower_flag(Lowering *lowering, const char *name)
{
    return lower_temporary(lowering, name, expr_bool(false))->variable;
}

Jumps frame_leaving_loop(const Frame *frame, Jumps jumps)
{
    return jumps & ((frame->loop_depth > 0 ? 1U << JUMP_RETURN : 0) |
                    (frame->loop_depth > frame->label_depth ? 1U << JUMP_GOTO : 0));
}

static Jumps lower_jump(Lowering *lowering, Jump jump, Jumps free_jumps)
{
    static const char *const WORDS[] = {"return", "continue", "break", "goto"};
    Frame *frame = lowering->frame;
    if (!frame->jumped[jump])
        draft_refuse(lowering->draft, "let the loop run to its end, and test a flag after it",
                     "the '%s' on line %d leaves it early", WORDS[jump], lowering->line);
    if (free_jumps & (1U << jump))
        return 0;
    lower_emit(lowering, stmt_set(frame->jumped[jump], expr_bool(true)));
    if (frame_leaving_loop(frame, 1U << jump))
        lower_emit(lowering, stmt_new(STMT_BREAK));
    return 1U << jump;
}

static bool always_jumps(const Lowering *lowering, const Stmt *stmt)
{
    if (!stmt)
        return false;
    if (stmt->kind == STMT_BLOCK)
        return list_count(stmt->children) && always_jumps(lowering, list_last(stmt->children));
    if (stmt->kind == STMT_IF)
        return always_jumps(lowering, stmt->branch.then) &&
               always_jumps(lowering, stmt->branch.otherwise);
    return stmt->kind == STMT_CONTINUE ||
           (stmt->kind == STMT_GOTO &&
            lowering->frame->loop_depth == lowering->frame->label_depth) ||
           (stmt->kind == STMT_RETURN && lowering->frame->loop_depth == 0) ||
           (stmt->kind == STMT_BREAK && lowering->frame->break_ends_case);
}

// `rest` follows whichever arm does not jump.
static Jumps lower_branch(Lowering *lowering, const Stmt *stmt, const List *rest, Jumps free_jumps)
{
    Expr *condition = lower_value(lowering, stmt->branch.condition);
    Stmt *arms[] = {stmt->branch.then, stmt->branch.otherwise};
    Jumps jumps = 0;
    for (int side = 0; side < 2; side++) {
        List *statements = arms[side] ? list_of(arms[side]) : list_new();
        if (!always_jumps(lowering, arms[side]))
            list_add_all(statements, rest);
        bool stops = lower_stmt_stops(lowering, arms[side]);
        if (stops)
            lower_check(lowering, side ? condition : expr_not(condition));
        Stmt *outer = lower_open(lowering);
        // Dead code may hold anything, such as output under `if (DEBUG)`, but no way in.
        bool is_dead = expr_is_integer(condition, side) && !lowering->frame->facts->has_goto &&
                       !list_count(stmt_find(arms[side], STMT_CASE));
        Stmt *exit = is_dead || stops ? NULL : lower_exit(lowering, arms[side]);
        if (exit)
            lower_emit(lowering, exit);
        else if (!is_dead && !stops)
            jumps |= lower_sequence(lowering, statements, free_jumps);
        arms[side] = lower_close(lowering, outer);
    }
    lower_emit_branch(lowering, condition, arms[0], arms[1]);
    return jumps;
}

Expr *frame_has_jumped(const Frame *frame, Jumps jumps)
{
    Expr *any = expr_bool(false);
    for (int jump = 0; jump < JUMP_COUNT; jump++)
        if (jumps & (1U << jump))
            any = expr_or(any, expr_variable(frame->jumped[jump]));
    return any;
}

static List *statements_from(const List *statements, int first)
{
    List *rest = list_new();
    for (int index = first; index < list_count(statements); index++)
        list_add(rest, list_at(statements, index));
    return rest;
}

static void lower_pragmas(Lowering *lowering, const Stmt *stmt);

Jumps lower_sequence(Lowering *lowering, const List *statements, Jumps free_jumps)
{
    int count = list_count(statements);
    for (int index = 0; index < count; index++) {
        Stmt *stmt = list_at(statements, index);
        int label = find_label(lowering->frame, statements, index);
        if (label < 0 && stmt->kind == STMT_IF &&
            (always_jumps(lowering, stmt->branch.then) ||
             always_jumps(lowering, stmt->branch.otherwise))) {
            lower_pragmas(lowering, stmt);
            return lower_branch(lowering, stmt, statements_from(statements, index + 1), free_jumps);
        }
        Jumps jumps = label >= 0
                          ? lower_up_to_label(lowering, statements, index, label)
                          : lower_statement(lowering, stmt, index + 1 == count ? free_jumps : 0);
        index = MAX(index, label);
        if (!jumps)
            continue;
        Stmt *outer = lower_open(lowering);
        Jumps later = lower_sequence(lowering, statements_from(statements, index + 1), free_jumps);
        Stmt *rest = lower_close(lowering, outer);
        if (!stmt_is_empty(rest))
            lower_emit(lowering,
                       stmt_if(expr_not(frame_has_jumped(lowering->frame, jumps)), rest, NULL));
        return jumps | later;
    }
    return 0;
}

// What runs from one label of a switch, as far as the first jump that is sure.
static Stmt *lower_case(Lowering *lowering, const List *statements, int label, Jumps *jumps,
                        Jumps free_jumps)
{
    List *run = list_new();
    for (int index = label; index < list_count(statements); index++) {
        Stmt *stmt = list_at(statements, index);
        if (stmt->kind != STMT_CASE)
            list_add(run, stmt);
        if (always_jumps(lowering, stmt))
            break;
    }
    Stmt *outer = lower_open(lowering);
    *jumps |= lower_sequence(lowering, run, free_jumps | (1U << JUMP_END_CASE));
    return lower_close(lowering, outer);
}

static Jumps lower_switch(Lowering *lowering, const Stmt *stmt, Jumps free_jumps)
{
    Frame *frame = lowering->frame, saved = *frame;
    Expr *choice =
        lower_temporary(lowering, "choice", lower_value(lowering, stmt->branch.condition));
    frame->jumped[JUMP_END_CASE] = lower_flag(lowering, "is_case_over");
    frame->break_ends_case = true;
    const List *statements = stmt_children(stmt->branch.then);
    FOR_EACH (const Stmt, child, statements)
        if (child->kind == STMT_DECLARE)
            draft_refuse(lowering->draft, "put each case in braces",
                         "the switch on line %d declares a variable for several cases",
                         stmt->source->location.line);
    Jumps jumps = 0;
    Stmt *chain = stmt_block(NULL);
    for (int index = 0; index < list_count(statements); index++) {
        const Stmt *label = list_at(statements, index);
        if (label->kind == STMT_CASE && !label->expr)
            chain = lower_case(lowering, statements, index, &jumps, free_jumps);
    }
    for (int index = list_count(statements) - 1; index >= 0; index--) {
        const Stmt *label = list_at(statements, index);
        if (label->kind != STMT_CASE || !label->expr)
            continue;
        Stmt *outer = lower_open(lowering);
        Expr *value = expr_cast(choice->type, lower_value(lowering, label->expr));
        lower_emit_branch(lowering, expr_binary(OP_EQUAL, choice, value),
                          lower_case(lowering, statements, index, &jumps, free_jumps), chain);
        chain = lower_close(lowering, outer);
    }
    lower_emit(lowering, chain);
    frame->jumped[JUMP_END_CASE] = saved.jumped[JUMP_END_CASE];
    frame->break_ends_case = saved.break_ends_case;
    return jumps & ~(1U << JUMP_END_CASE);
}

static void lower_extents(Lowering *lowering, const Pragma *pragma)
{
    FOR_EACH (const PragmaRange, range, pragma->ranges) {
        if (!range->pointer || !range->count || range->pointer->type->kind != TYPE_POINTER)
            continue;
        Expr *count = expr_cast(type_index, lower_value(lowering, range->count));
        Expr *bytes = expr_multiply(count, lower_size(lowering, range->pointer->type->element));
        lower_emit(lowering, stmt_marker("extent", 2,
                                         (Expr *[]){lower_value(lowering, range->pointer), bytes}));
    }
}

static void lower_pragmas(Lowering *lowering, const Stmt *stmt)
{
    Draft *draft = lowering->draft;
    lowering->location = stmt->source->location;
    if (g_strcmp0(lowering->location.file, draft->region->location.file) == 0)
        lowering->line = lowering->location.line;
    if (stmt->source->doubt)
        draft_refuse(draft, NULL, "%s", stmt->source->doubt);
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas) {
        if (pragma->kind == PRAGMA_OFF)
            draft_refuse(draft, NULL, "'#pragma heddle off' on line %d asks for that",
                         pragma->location.line);
        if (!team_allows(lowering, stmt, pragma) &&
            (pragma->kind == PRAGMA_FOREIGN ||
             (pragma->starts_threads && stmt->kind != STMT_SOURCE_LOOP)))
            draft_refuse(draft, NULL, "Heddle cannot keep the meaning of '#pragma %s' on line %d",
                         pragma->text, pragma->location.line);
        lowering->exclusion_count += pragma->role == TEAM_EXCLUSION || pragma->role == TEAM_LOCK;
        if (pragma->role == TEAM_LOCK)
            lower_lock(lowering, (Stmt *)stmt, pragma);
        if (pragma->kind == PRAGMA_EXTENT)
            lower_extents(lowering, pragma);
    }
}
static void lower_declaration(Lowering *lowering, const Stmt *stmt)
{
    Variable *variable = stmt->declare.variable;
    Expr *place = lower_declare(lowering, variable), *value = stmt->declare.value;
    if (!value || lower_allocation(lowering, variable, value) ||
        lower_vector(lowering, place, variable->name, value))
        return;
    if (value->kind == EXPR_LIST && variable->declaration->is_const &&
        !type_is_scalar(place->type) && expr_is_constant_table(value))
        draft_object(lowering->draft, place->operands[0])->table = value;
    lower_initialise(lowering, place, value);
}

static Jumps lower_return(Lowering *lowering, const Stmt *stmt, Jumps free_jumps)
{
    const Frame *frame = lowering->frame;
    if (stmt->expr && frame->result)
        lower_initialise(lowering, frame->result, stmt->expr);
    else if (stmt->expr && frame->caller)
        lower_effects(lowering, stmt->expr);
    return lower_jump(lowering, JUMP_RETURN, free_jumps);
}

// Inside braces, a declaration of a type or of a static variable does nothing that a region must.
static void lower_opaque(Lowering *lowering, const Stmt *stmt)
{
    bool is_scoped = lowering->frame->caller || lowering->loop;
    if (!is_scoped || !stmt->opaque.is_inert)
        draft_refuse(lowering->draft, NULL, "line %d has %s", lowering->line, stmt->opaque.what);
}

Jumps lower_statement(Lowering *lowering, Stmt *stmt, Jumps free_jumps)
{
    if (stmt != lowering->team && stmt_team_pragma(stmt, TEAM_START))
        return lower_team(lowering, stmt, free_jumps);
    lower_pragmas(lowering, stmt);
    switch (stmt->kind) {
    case STMT_BLOCK:
        return lower_sequence(lowering, stmt->children, free_jumps);
    case STMT_DECLARE:
        lower_declaration(lowering, stmt);
        return 0;
    case STMT_EVALUATE:
        lower_effects(lowering, stmt->expr);
        return 0;
    case STMT_IF:
        return lower_branch(lowering, stmt, NULL, free_jumps);
    case STMT_SWITCH:
        return lower_switch(lowering, stmt, free_jumps);
    case STMT_SOURCE_LOOP:
        return lower_loop(lowering, stmt);
    case STMT_RETURN:
        return lower_return(lowering, stmt, free_jumps);
    case STMT_CONTINUE:
        return lower_jump(lowering, JUMP_CONTINUE, free_jumps);
    case STMT_BREAK:
        if (lowering->frame->break_ends_case || lowering->frame->loop_depth == 0)
            return lower_jump(lowering, JUMP_END_CASE, free_jumps);
        lower_emit(lowering, stmt_new(STMT_BREAK));
        return 0;
    case STMT_OPAQUE:
        lower_opaque(lowering, stmt);
        return 0;
    default:
        if (stmt->kind == STMT_GOTO && g_strcmp0(stmt->text, lowering->frame->label) == 0)
            return lower_jump(lowering, JUMP_GOTO, free_jumps);
        draft_refuse(lowering->draft, "use if, break and continue", "line %d has a %s",
                     lowering->line, stmt->kind == STMT_GOTO ? "goto" : "label");
    }
}

void lower_function_body(Lowering *lowering)
{
    Location location = lowering->location;
    int line = lowering->line;
    lowering->frame->jumped[JUMP_RETURN] = lower_flag(lowering, "has_returned");
    lower_statement(lowering, lowering->frame->function->body, 1U << JUMP_RETURN);
    lowering->location = location;
    lowering->line = line;
}

static void lower_promise(Lowering *lowering, Stmt *stmt)
{
    FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
        if (pragma->kind == PRAGMA_EXTENT)
            lower_extents(lowering, pragma);
    if (stmt->kind == STMT_EVALUATE && call_is_assumption(stmt->expr))
        lower_effects(lowering, stmt->expr);
}

static void emit_results(Lowering *lowering)
{
    const Draft *draft = lowering->draft;
    List *changed = stmt_variables_set(lowering->block);
    FOR_EACH (const OuterScalar, outer, lowering->outer_scalars) {
        bool may_change =
            outer->place->kind != EXPR_VARIABLE || list_has(changed, outer->place->variable);
        if (may_change && !outer->source->declaration->is_const &&
            !lower_is_kept(lowering, outer->source) &&
            facts_is_live_after(draft->facts, outer->source, draft->stretch))
            lower_emit(lowering, stmt_marker("result", 2,
                                             (Expr *[]){expr_variable(outer->capture->variable),
                                                        outer->place}));
    }
}

void lower_statements(Draft *draft)
{
    Frame root = {.function = draft->function, .facts = draft->facts, .places = table_new()};
    Lowering lowering = {.draft = draft,
                         .frame = &root,
                         .root = &root,
                         .block = stmt_block(NULL),
                         .opening = stmt_block(NULL),
                         .location = draft->region->location,
                         .outer_scalars = list_new(),
                         .mentioned = list_new(),
                         .landmarks = list_new(),
                         .allocations = list_new()};
    FOR_EACH (Stmt, promise, draft->promises)
        lower_promise(&lowering, promise);
    lower_sequence(&lowering, draft->region->statements, 0);
    FOR_EACH (const Variable, pointer, lowering.allocations)
        draft_refuse(draft, "allocate it before the loop", "it allocates '%s' and does not free it",
                     pointer->name);
    emit_results(&lowering);
    draft->body = lowering.opening;
    stmt_splice(draft->body, lowering.block);
}
