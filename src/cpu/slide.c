// Needs one vector step of a stencil; keeps the vectors of each row in registers from step to step,
// and shifts the neighbours out of them. A 64-byte load that is off by an element always crosses a
// cache line, and costs more than the shift.
//
//     b[i] = a[i - 1] + a[i + 1];    =>    ahead = a[i + 8];
//                                          b[i] = slide(behind, here, 7) + slide(here, ahead, 1);
//                                          behind = here; here = ahead;
#include "cpu/loops.h"

#include "cpu/access.h"

enum {
    SLID_VECTOR_BYTES = 64,
    MOST_ROWS = 6,
    MOST_SLIDES = 12,
};

typedef struct {
    Expr *centre; // One of its loads, from which offsets count
    int64_t least, most;
    Expr *behind, *here, *ahead;
} Row;

typedef struct {
    Variable *counter;
    Uses uses;
    List *loads; // Each once
    List *rows;
} Sliding;

static bool offset_from(const Expr *centre, const Expr *load, int64_t *offset)
{
    return load->type == centre->type &&
           loads_share_row(centre, load, load->type->count / 2 - 1, offset);
}

static bool can_slide(const Sliding *sliding, Expr *load)
{
    int64_t slope;
    if (load->type->size != SLID_VECTOR_BYTES || load->array->element->size < 4 ||
        load->count == 0 ||
        !expr_constant_slope(load->operands[load->count - 1], sliding->counter, &slope) ||
        slope != 1 || list_count(expr_find(load, EXPR_LOAD)) > 1)
        return false;
    FOR_EACH (const Variable, variable, expr_uses(load).variables_read)
        if (!list_has(sliding->uses.variables_read, variable))
            return false;
    return list_has(sliding->uses.arrays_read, load->array) &&
           !arrays_may_meet(list_of(load->array), sliding->uses.arrays_written);
}

// Finds the loads that every step makes in all lanes.
static bool note_load(Expr *expr, void *context)
{
    Sliding *sliding = context;
    if (expr->kind != EXPR_LOAD)
        return expr->kind != EXPR_INTRINSIC &&
               (expr->kind != EXPR_SELECT || expr->operands[0]->type->kind == TYPE_VECTOR);
    FOR_EACH (const Expr, known, sliding->loads)
        if (expr_equal(known, expr))
            return false;
    if (can_slide(sliding, expr))
        list_add(sliding->loads, expr);
    return false;
}

static Expr *moved(const Sliding *sliding, Expr *load, int64_t steps)
{
    return expr_simplify(
        expr_replace(load, sliding->counter, expr_offset(expr_variable(sliding->counter), steps)));
}

// Rows are centred under the store where they reach it, since that is the place that is aligned.
static void find_rows(Sliding *sliding, const Expr *store)
{
    List *taken = list_new();
    int slides = 0;
    FOR_EACH (Expr, first, sliding->loads) {
        Row row = {.centre = first};
        int count = 0;
        int64_t offset, to_store = 0;
        FOR_EACH (Expr, load, list_has(taken, first) ? NULL : sliding->loads)
            if (!list_has(taken, load) && offset_from(first, load, &offset)) {
                list_add(taken, load);
                row.least = MIN(row.least, offset);
                row.most = MAX(row.most, offset);
                count++;
            }
        if (count < 2 || (slides += count - 1) > MOST_SLIDES ||
            list_count(sliding->rows) == MOST_ROWS)
            continue;
        if (!expr_constant_difference(store->operands[store->count - 1],
                                      first->operands[first->count - 1], &to_store))
            to_store = (row.least + row.most) / 2;
        to_store = CLAMP(to_store, row.least, row.most);
        row = (Row){.centre = moved(sliding, first, to_store),
                    .least = row.least - to_store,
                    .most = row.most - to_store};
        list_add(sliding->rows, arena_copy(&row, sizeof row));
    }
}

static Expr *slide(Expr *low, Expr *high, int64_t lanes)
{
    return expr_intrinsic("slide", low->type, 3, (Expr *[]){low, high, expr_index(lanes)});
}

static Expr *use_row(Expr *expr, void *context)
{
    const Sliding *sliding = context;
    if (expr->kind == EXPR_INTRINSIC)
        return expr;
    FOR_EACH (const Row, row, sliding->rows) {
        int64_t offset;
        if (!offset_from(row->centre, expr, &offset) || offset < row->least || offset > row->most)
            continue;
        if (offset == 0)
            return row->here;
        return offset > 0 ? slide(row->here, row->ahead, offset)
                          : slide(row->behind, row->here, expr->type->count + offset);
    }
    return expr_map(expr, use_row, context);
}

static Stmt *use_rows(Stmt *stmt, void *sliding)
{
    return stmt_map_exprs(stmt, use_row, sliding);
}

Slid step_slide_rows(Stmt *step, Variable *counter, const Expr *store)
{
    Sliding sliding = {counter, stmt_uses(step), list_new(), list_new()};
    FOR_EACH (const Stmt, child, step->children)
        FOR_EACH (Expr, expr, stmt_own_exprs(child))
            expr_visit(expr, note_load, &sliding);
    find_rows(&sliding, store);
    Slid slid = {stmt_block(NULL), stmt_block(NULL), false};
    Stmt *shifts = stmt_block(NULL);
    FOR_EACH (Row, row, sliding.rows) {
        const char *name = row->centre->array->name;
        row->here = stmt_let(row->most > 0 ? slid.start : slid.step, arena_printf("%s_here", name),
                             row->centre);
        if (row->least < 0) {
            Expr *lowest = moved(&sliding, row->centre, row->least);
            row->behind = stmt_let(slid.start, arena_printf("%s_behind", name),
                                   slide(lowest, lowest, -row->least));
            stmt_append(shifts, stmt_assign(row->behind, row->here));
        }
        if (row->most > 0) {
            row->ahead = stmt_let(slid.step, arena_printf("%s_ahead", name),
                                  moved(&sliding, row->centre, row->centre->type->count));
            stmt_append(shifts, stmt_assign(row->here, row->ahead));
            slid.reads_ahead = true;
        }
    }
    stmt_splice(slid.step, stmt_rewrite(step, use_rows, &sliding));
    stmt_splice(slid.step, shifts);
    return slid;
}
