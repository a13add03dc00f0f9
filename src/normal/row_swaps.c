// Lets an elimination that swaps the pointers of a row table be a region.
//
//     t = a[k]; a[k] = a[p]; a[p] = t;        t = order[k]; order[k] = order[p]; order[p] = t;
//
// The plan swaps the rows' contents along with `order`. Afterwards the runtime moves each row's
// contents back, and puts the pointers in that order.
#include "normal/draft.h"

static bool is_assignment(const Stmt *stmt, const Expr *target, const Expr *value)
{
    return stmt->kind == STMT_ASSIGN && expr_equal(stmt->assign.target, target) &&
           expr_equal(stmt->assign.value, value);
}

static bool is_row_pointer(const Type *type)
{
    return type->kind == TYPE_POINTER && type_is_float(type->element);
}

// The marker for three statements that swap two pointers in memory; or NULL.
static Stmt *match_swap(const Stmt *first, const Stmt *second, const Stmt *third)
{
    Variable *held = first->kind == STMT_ASSIGN ? stmt_variable_set(first) : NULL;
    if (!held || !is_row_pointer(held->type) || second->kind != STMT_ASSIGN)
        return NULL;
    Expr *places[] = {first->assign.value, second->assign.value}, *elements[2];
    for (int side = 0; side < 2; side++) {
        if (places[side]->kind != EXPR_DEREFERENCE || expr_mentions(places[side], held))
            return NULL;
        elements[side] = expr_new(EXPR_DEREFERENCE, held->type->element, 1, &places[side]);
    }
    bool swaps = is_assignment(second, places[0], places[1]) &&
                 is_assignment(third, places[1], expr_variable(held));
    return swaps ? stmt_marker("swap_rows", 2, elements) : NULL;
}

// A pointer that was taken from the table would go on with its row, and in kernels it cannot.
static void forget_rows(Stmt *nest, Stmt *block)
{
    FOR_EACH (Variable, variable, stmt_variables_set(nest))
        if (variable->type->kind == TYPE_POINTER && variable->type->element->kind != TYPE_POINTER)
            stmt_append(block, stmt_declare(variable, NULL));
}

static Stmt *mark_swaps(Stmt *block, void *context)
{
    Draft *draft = context;
    if (block->kind != STMT_BLOCK)
        return block;
    const List *children = block->children;
    Stmt *result = stmt_block(NULL);
    for (int at = 0; at < list_count(children); at++) {
        Stmt *marker = at + 2 < list_count(children)
                           ? match_swap(list_at(children, at), list_at(children, at + 1),
                                        list_at(children, at + 2))
                           : NULL;
        stmt_append(result, marker ? marker : list_at(children, at));
        if (!marker)
            continue;
        at += 2;
        draft_fall_back_with(draft, "keep the pointers in local variables",
                             "it stores a pointer to memory");
        FOR_EACH (Stmt, loop, stmt_find(draft->body, STMT_WHILE))
            if (!loop->origin->parent)
                forget_rows(loop, result);
    }
    return result;
}

void find_row_swaps(Draft *draft)
{
    if (!draft_may_factorise(draft) || !options_enable(draft->options, "row-pointers"))
        return;
    Stmt *marked = stmt_rewrite(draft->body, mark_swaps, draft);
    FOR_EACH (const Stmt, marker, stmt_find(marked, STMT_EVALUATE))
        if (stmt_is_marker(marker, "swap_rows"))
            draft->body = marked;
}

static Array *order_of(Draft *draft, Array *rows)
{
    Array *order = draft->region->row_order;
    if (rows->rank != 2 || rows->table_depth != 1 || rows->family || rows->table_steps[0] != 1 ||
        (order && order->ordered != rows))
        draft_fall_back(draft);
    if (order)
        return order;
    order =
        array_new_local(arena_printf("%s_order", rows->name), type_index, STORAGE_USER, 0, NULL);
    order->rank = 1;
    order->strides[0] = expr_index(1);
    order->base = expr_cast(type_pointer(type_index), expr_index(0));
    order->ordered = rows;
    return draft->region->row_order = order;
}

static Stmt *swap_in_order(Stmt *stmt, void *draft)
{
    if (!stmt_is_marker(stmt, "swap_rows"))
        return stmt;
    Expr *places[2];
    for (int side = 0; side < 2; side++) {
        Expr *element = stmt->expr->operands[side];
        if (element->kind != EXPR_LOAD)
            draft_fall_back(draft);
        places[side] = expr_load(order_of(draft, element->array), element->operands);
    }
    Expr *held = expr_variable(variable_new("held", type_index));
    Stmt *swap = stmt_block(list_of(stmt_assign(held, places[0])));
    stmt_append(swap, stmt_assign(places[0], places[1]));
    stmt_append(swap, stmt_assign(places[1], held));
    return swap;
}

void record_row_swaps(Draft *draft)
{
    if (draft->region->fallback.text)
        draft->body = stmt_flattened(stmt_rewrite(draft->body, swap_in_order, draft));
}
