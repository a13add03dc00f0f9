// Needs a thread's code whose barriers wait for the whole grid; gives host code around pieces that
// have none. Scalars that all threads share move to the host, with the loops that they control.
//
//     for (n = 8; n > 0; n /= 2) {              for (n = 8; n > 0; n /= 2)
//         if (i < n) a[i] += a[i + n];              launch { if (i < n) a[i] += a[i + n]; }
//         barrier;
//     }
#include "cuda/bare.h"

#include "normal/lower.h"

typedef struct {
    BareKernel *kernel;
    List *host_variables;
    List *bodies; // Of the pieces
    bool is_flat; // It has one row of threads
    Stmt *open;   // The body of the piece under way, or NULL
} Splitter;

static bool holds_barrier(Stmt *stmt)
{
    FOR_EACH (const Stmt, effect, stmt_find(stmt, STMT_EVALUATE))
        if (stmt_is_marker(effect, "barrier"))
            return true;
    return false;
}

static bool is_host_control(Stmt *stmt)
{
    return holds_barrier(stmt) || list_count(stmt_own_breaks(stmt)) > 0;
}

static bool host_can_compute(const Splitter *splitter, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        return expr->type->kind != TYPE_POINTER &&
               (list_has(splitter->host_variables, expr->variable) ||
                draft_find_capture(splitter->kernel->code->draft, expr->variable));
    for (int index = 0; index < expr->count; index++)
        if (!host_can_compute(splitter, expr->operands[index]))
            return false;
    return expr->kind != EXPR_DEREFERENCE && expr->kind != EXPR_INTRINSIC;
}

static void keep_thread_variables_off_host(Splitter *splitter, Stmt *stmt, bool is_in_piece)
{
    if (stmt->kind == STMT_ASSIGN &&
        (is_in_piece || !host_can_compute(splitter, stmt->assign.value)))
        g_ptr_array_remove(splitter->host_variables, stmt_variable_set(stmt));
    is_in_piece |= stmt->kind != STMT_BLOCK && !is_host_control(stmt);
    FOR_EACH (Stmt, part, stmt_parts(stmt))
        keep_thread_variables_off_host(splitter, part, is_in_piece);
}

static void add_to_piece(Splitter *splitter, Stmt *host, Stmt *stmt)
{
    if (!splitter->open) {
        Piece *piece = ARENA_NEW(Piece);
        piece->place = stmt_comment("A piece.");
        list_add(host->children, piece->place);
        list_add(splitter->kernel->pieces, piece);
        list_add(splitter->bodies, splitter->open = stmt_block(NULL));
    }
    stmt_append(splitter->open, stmt);
}

static Stmt *split_apart(Splitter *splitter, Stmt *stmt);

static void split(Splitter *splitter, Stmt *host, Stmt *stmt)
{
    Variable *variable = stmt_variable_set(stmt);
    if (stmt->kind == STMT_BLOCK) {
        FOR_EACH (Stmt, child, stmt->children)
            split(splitter, host, child);
    } else if (list_has(splitter->host_variables, variable)) {
        if (stmt->kind == STMT_ASSIGN && stmt_mentions(splitter->open, variable))
            splitter->open = NULL;
        // A piece that is under way may yet read it, so it goes before that one's launch.
        if (stmt->kind == STMT_ASSIGN)
            g_ptr_array_insert(host->children,
                               list_count(host->children) - (splitter->open != NULL), stmt);
    } else if (!is_host_control(stmt)) {
        add_to_piece(splitter, host, stmt);
    } else if (stmt->kind == STMT_IF && !host_can_compute(splitter, stmt->branch.condition)) {
        draft_refuse(splitter->kernel->code->draft, "let only arguments and counters decide",
                     "a thread's own values decide whether it reaches a barrier across the grid");
    } else if (stmt->kind == STMT_IF) {
        Stmt *then = split_apart(splitter, stmt->branch.then);
        Stmt *otherwise =
            stmt->branch.otherwise ? split_apart(splitter, stmt->branch.otherwise) : NULL;
        stmt_append(host, stmt_if(stmt->branch.condition, then, otherwise));
    } else if (stmt->kind == STMT_WHILE) {
        stmt_append(host, stmt_while(expr_bool(true), split_apart(splitter, stmt->repeat.body)));
    } else {
        splitter->open = NULL;
        stmt_append(host, stmt->kind == STMT_BREAK ? stmt : NULL);
    }
}

static Stmt *split_apart(Splitter *splitter, Stmt *stmt)
{
    Stmt *host = stmt_block(NULL);
    splitter->open = NULL;
    split(splitter, host, stmt);
    splitter->open = NULL;
    return host;
}

static bool touches(Stmt *body, const Variable *variable)
{
    return stmt_mentions(body, variable) || list_has(stmt_variables_set(body), variable);
}

static int count_touching(const Splitter *splitter, const Variable *variable)
{
    int count = 0;
    FOR_EACH (Stmt, body, splitter->bodies)
        count += touches(body, variable);
    return count;
}

static bool declares(const Stmt *body, const Variable *variable)
{
    FOR_EACH (const Stmt, child, stmt_children(body))
        if (stmt_declared(child) == variable)
            return true;
    return false;
}

static void spill(Splitter *splitter, Variable *variable)
{
    ThreadCode *code = splitter->kernel->code;
    if (variable->type->kind == TYPE_POINTER)
        draft_refuse(code->draft, "keep an index instead",
                     "the pointer '%s' is kept across a barrier across the grid", variable->name);
    Capture *capture = draft_capture(code->draft, arena_printf("%s_kept", variable->name),
                                     type_pointer(variable->type), variable->name);
    list_add(code->pointers, capture);
    Expr *width = expr_cast(type_index, expr_variable(code->extent[0]));
    Expr *row = splitter->is_flat
                    ? expr_index(0)
                    : expr_multiply(expr_cast(type_index, thread_in_launch(code, 1)), width);
    Expr *number = expr_add(row, expr_cast(type_index, thread_in_launch(code, 0)));
    Expr *kept =
        place_at(variable->type, pointer_advanced(expr_variable(capture->variable),
                                                  expr_scale(number, variable->type->size)));
    Expr *threads = expr_multiply(width, expr_cast(type_index, expr_variable(code->extent[1])));
    Spill made = {variable, capture->variable, expr_scale(threads, variable->type->size)};
    list_add(splitter->kernel->spills, arena_copy(&made, sizeof made));
    FOR_EACH (Stmt, body, splitter->bodies) {
        bool is_assigned = list_count(assignments_of(body, variable)) > 0;
        if (!declares(body, variable) && touches(body, variable))
            g_ptr_array_insert(body->children, 0, stmt_set(variable, kept));
        if (is_assigned)
            stmt_append(body, stmt_assign(kept, expr_variable(variable)));
    }
}

void split_at_barriers(BareKernel *kernel)
{
    ThreadCode *code = kernel->code;
    Draft *draft = code->draft;
    Stmt *body = thread_fold_definitions(code, draft->body, FOLD_ALL);
    Splitter splitter = {
        kernel, stmt_variables_set(body), list_new(),
        !stmt_mentions(body, code->thread[1]) && !stmt_mentions(body, code->block[1]), NULL};
    for (int before = -1; before != list_count(splitter.host_variables);) {
        before = list_count(splitter.host_variables);
        keep_thread_variables_off_host(&splitter, body, false);
    }
    kernel->host = stmt_block(NULL);
    FOR_EACH (Variable, variable, splitter.host_variables)
        if (stmt_mentions(body, variable))
            stmt_append(kernel->host, stmt_declare(variable, expr_number(variable->type, 0)));
    stmt_splice(kernel->host, split_apart(&splitter, body));
    FOR_EACH (Variable, variable, stmt_variables_set(body))
        if (!list_has(splitter.host_variables, variable) && count_touching(&splitter, variable) > 1)
            spill(&splitter, variable);
    FOR_EACH (Expr, use, stmt_find_exprs(body, EXPR_VARIABLE))
        if (draft_object(draft, use) && count_touching(&splitter, use->variable) > 1)
            draft_refuse(draft, "keep it in global memory",
                         "the array '%s' is kept across a barrier across the grid",
                         use->variable->name);
    FOR_EACH (Variable, variable, splitter.host_variables) {
        list_add(draft->region->captures,
                 arena_copy(&(Capture){variable, .text = variable->name}, sizeof(Capture)));
        g_hash_table_add(draft->entry_values, variable);
    }
    for (int index = 0; index < list_count(kernel->pieces); index++)
        ((Piece *)list_at(kernel->pieces, index))->code =
            thread_with_body(code, list_at(splitter.bodies, index));
}

Piece *piece_at(const BareKernel *kernel, const Stmt *place)
{
    FOR_EACH (Piece, piece, kernel->pieces)
        if (piece->place == place)
            return piece;
    return NULL;
}

// The one block has its own values of a turn, which no other piece sees.
static bool stays_within(const BareKernel *kernel, const Spill *spill, const List *run)
{
    bool is_declared = false;
    FOR_EACH (const Piece, piece, kernel->pieces) {
        is_declared |= list_has(run, piece) && declares(piece->code->draft->body, spill->variable);
        if (!list_has(run, piece) && !piece->is_one_block &&
            stmt_mentions(piece->code->draft->body, spill->pointer))
            return false;
    }
    return is_declared;
}

// Memory that only this code uses is a temporary, which fusion may do away with.
static Stmt *with_temporary(Draft *draft, Stmt *body, const Spill *spill)
{
    Type type = {.kind = TYPE_ARRAY, .size = -1, .count = -1, .element = spill->variable->type};
    Object object = {.name = spill->pointer->name,
                     .type = arena_copy(&type, sizeof type),
                     .address = variable_new(spill->pointer->name, type_pointer(type_void)),
                     .is_local = true};
    g_hash_table_insert(draft->objects, object.address, arena_copy(&object, sizeof object));
    g_hash_table_add(draft->entry_values, object.address);
    Expr *address = expr_variable(object.address);
    Stmt *result = stmt_block(list_of(stmt_marker("declare", 1, &address)));
    stmt_splice(result, stmt_replace(body, spill->pointer, address));
    return result;
}

ThreadCode *join_pieces(const BareKernel *kernel, const List *run)
{
    ThreadCode *code = thread_with_body(kernel->code, NULL);
    Stmt *body = stmt_block(NULL);
    FOR_EACH (const Piece, piece, run) {
        stmt_append(body, stmt_marker("grid_barrier", 0, NULL));
        stmt_splice(body, piece->code->draft->body);
    }
    FOR_EACH (const Spill, spill, kernel->spills)
        if (stays_within(kernel, spill, run))
            body = with_temporary(code->draft, body, spill);
    // Tiles read their neighbours' input, so that must not be an output too.
    thread_disable(code, "in-place");
    code->draft->body = body;
    return code;
}
