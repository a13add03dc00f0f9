// Slices a tree down to the control and scalars that decide where some arrays are accessed.
//
//     for (i) y[i] += weight[i] * x[column[i]];    becomes    for (i) note_read(x[column[i]]);
//
// A test of the tree's own results is taken to go both ways, so the boxes may be too large.
#include "model/footprint.h"

#include "ir/walk.h"

typedef struct {
    const List *arrays;   // Those to report on
    List *needed;         // Variables and private arrays that the slice reads
    List *written;        // Memory that the tree changes, which the slice cannot read
    const List *doubtful; // Arrays that only the source's own tests make safe to read
    bool is_loose;        // It leaves out tests that read `written`
    bool has_failed;
} Slice;

static Stmt *note(const char *name, Expr *load)
{
    return stmt_evaluate(expr_intrinsic(name, type_void, 1, &load));
}

static Stmt *notes_of_reads(Slice *slice, Expr *expr);

static bool reads_any(Expr *expr, const List *arrays)
{
    FOR_EACH (const Expr, load, expr_find(expr, EXPR_LOAD))
        if (list_has(arrays, load->array))
            return true;
    return false;
}

static bool note_need(Expr *expr, void *needed);

// Whether it only takes notes, and can do so where the source would not have come.
static bool can_run_anyway(const Slice *slice, Stmt *notes)
{
    List *needed = list_new();
    stmt_visit_exprs(notes, note_need, needed);
    FOR_EACH (const Array, array, slice->doubtful)
        if (list_has(needed, array))
            return false;
    FOR_EACH (Expr, operation, stmt_find_exprs(notes, EXPR_BINARY))
        if (expr_without_traps(operation) != operation)
            return false;
    static const StmtKind EFFECTS[] = {STMT_ASSIGN, STMT_UPDATE, STMT_BREAK, STMT_WHILE};
    for (size_t index = 0; index < G_N_ELEMENTS(EFFECTS); index++)
        if (list_count(stmt_find(notes, EFFECTS[index])) > 0)
            return false;
    return true;
}

static Stmt *if_any(Slice *slice, Expr *condition, Stmt *then, Stmt *otherwise)
{
    if (stmt_is_empty(then) && stmt_is_empty(otherwise))
        return NULL;
    if (!slice->is_loose || !reads_any(condition, slice->written))
        return stmt_if(condition, then ? then : stmt_block(NULL), otherwise);
    if (condition->kind == EXPR_BINARY && condition->op == OP_AND)
        return if_any(slice, condition->operands[0],
                      if_any(slice, condition->operands[1], then, otherwise),
                      otherwise ? stmt_clone(otherwise) : NULL);
    if (condition->kind == EXPR_BINARY && condition->op == OP_OR)
        return if_any(slice, condition->operands[0], then ? stmt_clone(then) : NULL,
                      if_any(slice, condition->operands[1], then, otherwise));
    if (condition->kind == EXPR_UNARY && condition->op == OP_NOT)
        return if_any(slice, condition->operands[0], otherwise, then);
    slice->has_failed |= condition->kind == EXPR_SELECT;
    Stmt *both = stmt_block(NULL);
    stmt_append(both, then);
    stmt_append(both, otherwise);
    slice->has_failed |= !can_run_anyway(slice, both);
    return both;
}

static Stmt *notes_of_operands(Slice *slice, Expr *expr)
{
    Stmt *notes = stmt_block(NULL);
    bool is_logic = expr->kind == EXPR_BINARY && (expr->op == OP_AND || expr->op == OP_OR);
    if (!is_logic && expr->kind != EXPR_SELECT) {
        for (int index = 0; index < expr->count; index++)
            stmt_splice(notes, notes_of_reads(slice, expr->operands[index]));
        return notes;
    }
    Expr *condition = expr->operands[0];
    stmt_splice(notes, notes_of_reads(slice, condition));
    Stmt *otherwise = is_logic ? NULL : notes_of_reads(slice, expr->operands[2]);
    condition = is_logic && expr->op == OP_OR ? expr_not(condition) : condition;
    stmt_append(notes,
                if_any(slice, condition, notes_of_reads(slice, expr->operands[1]), otherwise));
    return notes;
}

static Stmt *notes_of_reads(Slice *slice, Expr *expr)
{
    Stmt *notes = notes_of_operands(slice, expr);
    if (expr->kind == EXPR_LOAD && list_has(slice->arrays, expr->array))
        stmt_append(notes, note("note_read", expr));
    return notes;
}

static Stmt *notes_of_stmt(Slice *slice, const Stmt *stmt)
{
    Stmt *notes = stmt_block(NULL);
    Expr *target = stmt_target(stmt);
    if (stmt->kind == STMT_ASSIGN) {
        stmt_splice(notes, notes_of_reads(slice, stmt->assign.value));
        stmt_splice(notes, notes_of_operands(slice, target));
    } else {
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            stmt_splice(notes, notes_of_reads(slice, expr));
    }
    if (target && target->kind == EXPR_LOAD && list_has(slice->arrays, target->array))
        stmt_append(notes, note("note_write", target));
    return notes;
}

static bool is_needed(Slice *slice, const Stmt *stmt)
{
    const Expr *target = stmt_target(stmt);
    if (!target)
        return list_has(slice->needed, stmt_declared(stmt));
    if (target->kind == EXPR_VARIABLE)
        return list_has(slice->needed, target->variable);
    return target->array->storage == STORAGE_PRIVATE && list_has(slice->needed, target->array);
}

static bool has_only_breaks(Stmt *stmt)
{
    if (stmt->kind == STMT_BLOCK || stmt->kind == STMT_IF) {
        FOR_EACH (Stmt, part, stmt_parts(stmt))
            if (!has_only_breaks(part))
                return false;
        return true;
    }
    return stmt->kind == STMT_BREAK;
}

// The condition is evaluated before each pass, and once more at the end.
static Stmt *slice_while(const Stmt *stmt, Stmt *notes)
{
    if (stmt_is_empty(notes) && has_only_breaks(stmt->repeat.body))
        return NULL;
    stmt_append(notes, stmt_if(expr_not(stmt->repeat.condition), stmt_new(STMT_BREAK), NULL));
    stmt_splice(notes, stmt->repeat.body);
    return stmt_while(expr_bool(true), notes);
}

// Whether the notes at the end of a block already hold this one.
static bool repeats_note(const Stmt *block, const Stmt *stmt)
{
    for (int index = list_count(block->children) - 1; index >= 0; index--) {
        const Stmt *earlier = list_at(block->children, index);
        if (stmt->kind != STMT_EVALUATE || earlier->kind != STMT_EVALUATE)
            return false;
        if (expr_equal(earlier->expr, stmt->expr))
            return true;
    }
    return false;
}

// Its parts are already sliced.
static Stmt *slice_stmt(Stmt *stmt, void *context)
{
    Slice *slice = context;
    if (stmt->kind == STMT_BLOCK) {
        Stmt *flat = stmt_block(NULL);
        FOR_EACH (Stmt, child, stmt->children)
            FOR_EACH (Stmt, part, stmt_children(child))
                if (!repeats_note(flat, part))
                    stmt_append(flat, part);
        return flat;
    }
    Stmt *sliced = notes_of_stmt(slice, stmt);
    if (stmt->kind == STMT_WHILE)
        return slice_while(stmt, sliced);
    if (stmt->kind == STMT_IF)
        stmt_append(sliced, if_any(slice, stmt->branch.condition, stmt->branch.then,
                                   stmt->branch.otherwise));
    else if (stmt->kind == STMT_FOR ? !stmt_is_empty(stmt->loop.body)
                                    : stmt->kind == STMT_BREAK || is_needed(slice, stmt))
        stmt_append(sliced, stmt);
    return sliced;
}

static bool note_need(Expr *expr, void *needed)
{
    if (expr->kind == EXPR_INTRINSIC) {
        const Expr *reported = expr->operands[0];
        for (int index = 0; index < reported->count; index++)
            expr_visit(reported->operands[index], note_need, needed);
        return false;
    }
    if (expr->kind == EXPR_VARIABLE)
        list_add_once(needed, expr->variable);
    if (expr->kind == EXPR_LOAD)
        list_add_once(needed, expr->array);
    return true;
}

static Stmt *try_slice(Stmt *tree, Slice slice)
{
    slice.needed = list_new();
    Stmt *sliced;
    int needed_before;
    do {
        needed_before = list_count(slice.needed);
        sliced = stmt_rewrite(tree, slice_stmt, &slice);
        stmt_visit_exprs(sliced, note_need, slice.needed);
    } while (list_count(slice.needed) > needed_before);
    FOR_EACH (const Array, array, slice.written)
        if (list_has(slice.needed, array))
            return NULL;
    return slice.has_failed ? NULL : inspector_visit_only_ends(sliced);
}

Stmt *model_inspector(Stmt *tree, const List *arrays)
{
    return try_slice(stmt_spell_out_winners(tree),
                     (Slice){.arrays = arrays, .written = stmt_uses(tree).arrays_written});
}

Stmt *model_loose_inspector(Stmt *tree, const List *arrays, const List *doubtful)
{
    Slice slice = {.arrays = arrays,
                   .written = stmt_uses(tree).arrays_written,
                   .doubtful = doubtful,
                   .is_loose = true};
    return try_slice(stmt_spell_out_winners(tree), slice);
}
