// Needs the body of a loop whose iterations are independent; gives vector code for several.
//
//     float t = a[i];                  float_x16 t = load(&a[i]);
//     if (t > 0)                =>     int_x16 active = t > 0;
//         b[i] = t * scale;            store_where(&b[i], t * fill(scale), active);
#include "cpu/widener.h"

#include "cpu/access.h"
#include "cpu/loops.h"

#include <string.h>

static void widen_stmt(Widener *widener, Stmt *stmt);

static Stmt *widen_block(Widener *widener, Stmt *body, Mask *mask)
{
    Stmt *outer_block = widener->block, *block = stmt_block(NULL);
    Mask *outer_mask = widener->mask;
    int known = list_count(widener->known_loads);
    widener->block = block;
    widener->mask = mask;
    int sure = list_count(widener->sure_loads);
    note_sure_loads(stmt_children(body), widener->sure_loads);
    const List *children = widener_join_field_stores(widener, stmt_children(body));
    FOR_EACH (Stmt, child, children) {
        widen_stmt(widener, child);
        bool may_empty = mask->value && child->kind != STMT_WHILE &&
                         list_count(stmt_find(child, STMT_BREAK)) > 0;
        if (may_empty && child != list_last(children)) {
            Stmt *rest = stmt_block(NULL);
            stmt_append(widener->block, stmt_if(mask_any(mask->value), rest, NULL));
            widener->block = rest;
        }
    }
    widener->block = outer_block;
    widener->mask = outer_mask;
    g_ptr_array_set_size(widener->known_loads, known);
    g_ptr_array_set_size(widener->sure_loads, sure);
    return block;
}

static void widen_declare(Widener *widener, Stmt *stmt)
{
    void *declared = stmt_declared(stmt);
    void *wide = g_hash_table_lookup(widener->varying, declared);
    g_hash_table_insert(widener->homes, declared, widener->mask);
    if (!wide) {
        stmt_append(widener->block, stmt_copy(stmt));
    } else if (stmt->kind == STMT_DECLARE_ARRAY) {
        stmt_append(widener->block, stmt_declare_array(wide));
    } else {
        Variable *vector = ((Expr *)wide)->variable;
        Expr *value = stmt->declare.value ? widen_expr(widener, stmt->declare.value)
                                          : expr_number(vector->type, 0);
        stmt_append(widener->block, stmt_declare(vector, value));
    }
}

// Whether the body declares what a target names.
static bool is_own(const Widener *widener, const Expr *target)
{
    return g_hash_table_contains(widener->homes, place_object(target));
}

// Moves a stretch of each lane's row into that lane's column of a tile, or back.
static void widen_stage(Widener *widener, Expr *target, const Expr *stage)
{
    bool is_inward = is_own(widener, target);
    Expr *slot = is_inward ? target : stage->operands[0];
    Expr *element = is_inward ? stage->operands[0] : target;
    Expr *next = expr_offset(slot->operands[0], 1), *zero = expr_index(0);
    Expr *tile[] = {widener_in_lane(widener, slot, zero),
                    widener_in_lane(widener, expr_load(slot->array, &next), zero)};
    Expr *rows[] = {widener_in_lane(widener, element, zero),
                    widener_in_lane(widener, element, expr_index(1))};
    Expr *lanes = expr_index(widener->lanes->lanes), *count = stage->operands[1];
    widener->has_failed |=
        widener->mask->value || widener_varies(widener, count) || !widener_varies(widener, slot);
    stmt_append(widener->block, is_inward
                                    ? transpose_tile(widener->lowering, tile, rows, lanes, count)
                                    : transpose_tile(widener->lowering, rows, tile, count, lanes));
}

static void widen_assign(Widener *widener, Expr *target, Expr *value)
{
    if (value->kind == EXPR_INTRINSIC && strcmp(value->name, "stage") == 0) {
        widen_stage(widener, target, value);
        return;
    }
    if (expr_is_record(value)) {
        widen_record_store(widener, target, value);
        return;
    }
    if (!widener_varies(widener, target)) {
        widener->has_failed |= !is_own(widener, target);
        stmt_append(widener->block, stmt_assign(target, value));
        return;
    }
    Expr *vector = widen_expr(widener, value);
    if (target->kind == EXPR_LOAD) {
        widen_store(widener, target, vector);
        return;
    }
    Expr *variable = widen_expr(widener, target);
    if (widener->mask->value &&
        g_hash_table_lookup(widener->homes, target->variable) != widener->mask)
        vector = vector_blend(widener->mask->value, vector, variable);
    stmt_append(widener->block, stmt_assign(variable, vector));
}

// Lanes may hit the same element, so they take turns.
static void update_by_lanes(Widener *widener, const Update *update)
{
    widener->result.goes_by_lanes = true;
    Expr *values = stmt_let(widener->block, "values", widen_expr(widener, update->value));
    for (int index = 0; index < widener->lanes->lanes; index++) {
        Expr *lane = expr_index(index), *is_active = expr_bool(true);
        if (widener->mask->value)
            is_active = expr_cast(type_bool, vector_lane(widener->mask->value, lane));
        Stmt *one = stmt_update(widener_in_lane(widener, update->target, lane), update->op,
                                expr_cast(update->target->type, vector_lane(values, lane)));
        stmt_append(widener->block, stmt_if(is_active, one, NULL));
    }
}

static void update_shared(Widener *widener, const Update *update)
{
    Expr *values = widen_expr(widener, update->value);
    const Type *type = update->target->type;
    Expr *identity = expr_cast(values->type, operator_identity(update->op, type));
    widener->has_failed |= type == type_bool || update->is_ordered;
    if (widener->mask->value)
        values = vector_blend(widener->mask->value, values, identity);
    // A minimum keeps a NaN on its left, so none may get there.
    if (update->op == OP_MINIMUM || update->op == OP_MAXIMUM)
        values = expr_binary(update->op, identity, values);
    Expr *folded = vector_fold(widener->block, update->op, values);
    Stmt *fold = stmt_update(update->target, update->op, folded);
    Expr *runs = widener->mask->value ? mask_any(widener->mask->value) : expr_bool(true);
    stmt_append(widener->block, stmt_if(runs, fold, NULL));
}

static void widen_update(Widener *widener, const Update *update)
{
    Expr *target = update->target;
    bool is_outer = !is_own(widener, target);
    if (is_outer && !widener_varies(widener, target))
        update_shared(widener, update);
    else if (is_outer && target->kind == EXPR_LOAD && !widener_is_contiguous(widener, target))
        update_by_lanes(widener, update);
    else
        widen_assign(widener, target, expr_binary(update->op, target, update->value));
}

static void widen_side(Widener *widener, Stmt *side, Mask *mask)
{
    mask->may_be_empty = !widener_needs_a_lane(widener, side);
    Stmt *code = widen_block(widener, side, mask);
    stmt_append(widener->block,
                mask->may_be_empty ? code : stmt_if(mask_any(mask->value), code, NULL));
}

static void widen_if(Widener *widener, const Stmt *stmt)
{
    Expr *condition = stmt->branch.condition;
    Stmt *otherwise = stmt_is_empty(stmt->branch.otherwise) ? NULL : stmt->branch.otherwise;
    if (!widener_varies(widener, condition)) {
        Stmt *then = widen_block(widener, stmt->branch.then, widener->mask);
        otherwise = otherwise ? widen_block(widener, otherwise, widener->mask) : NULL;
        stmt_append(widener->block, stmt_if(condition, then, otherwise));
        return;
    }
    Expr *holds = widen_expr(widener, condition);
    if (otherwise)
        holds = stmt_let(widener->block, "holds", holds);
    widen_side(widener, stmt->branch.then, widener_narrow(widener, holds));
    if (otherwise)
        widen_side(widener, otherwise, widener_narrow(widener, expr_unary(OP_COMPLEMENT, holds)));
}

static void widen_for(Widener *widener, const Loop *loop)
{
    widener->has_failed |=
        widener_varies(widener, loop->lower) || widener_varies(widener, loop->upper);
    Stmt *body = widen_block(widener, loop->body, widener->mask);
    Stmt *wide = stmt_for_step(loop->counter, loop->lower, loop->upper, loop->step, body);
    wide->loop.most_trips = loop->most_trips;
    stmt_append(widener->block, wide);
}

static void widen_while(Widener *widener, Stmt *stmt)
{
    Mask *outer = widener->mask;
    if (!g_hash_table_contains(widener->divergent, stmt)) {
        // Its breaks are taken by all lanes or none.
        Stmt *outer_loop = widener->loop;
        widener->loop = stmt;
        Stmt *body = widen_block(widener, stmt->repeat.body, outer);
        widener->loop = outer_loop;
        stmt_append(widener->block, stmt_while(stmt->repeat.condition, body));
        return;
    }
    Stmt *outer_block = widener->block, *outer_loop = widener->loop, *turn = stmt_block(NULL);
    Mask *running = widener_narrow(widener, expr_number(widener->mask_type, -1));
    running->value->variable->name = "running";
    running->may_be_empty = false;
    running->is_of_loop = true;
    int known = list_count(widener->known_loads);
    Stmt *leave = stmt_if(expr_not(mask_any(running->value)), stmt_new(STMT_BREAK), NULL);
    if (list_count(stmt_find(stmt->repeat.body, STMT_BREAK)) > 0)
        stmt_append(turn, stmt_clone(leave));
    widener->block = turn;
    widener->mask = running;
    widener->loop = stmt;
    if (!expr_is_integer(stmt->repeat.condition, 1)) {
        Expr *holds = widen_expr(widener, stmt->repeat.condition);
        stmt_append(turn,
                    stmt_assign(running->value, expr_binary(OP_BIT_AND, running->value, holds)));
        stmt_append(turn, leave);
    }
    stmt_splice(turn, widen_block(widener, stmt->repeat.body, running));
    g_ptr_array_set_size(widener->known_loads, known);
    widener->block = outer_block;
    widener->mask = outer;
    widener->loop = outer_loop;
    stmt_append(widener->block, stmt_while(expr_bool(true), turn));
}

// The active lanes leave every mask up to that of the loop.
static void widen_break(Widener *widener)
{
    if (!g_hash_table_contains(widener->divergent, widener->loop)) {
        stmt_append(widener->block, stmt_new(STMT_BREAK));
        return;
    }
    Expr *staying =
        stmt_let(widener->block, "staying", expr_unary(OP_COMPLEMENT, widener->mask->value));
    for (const Mask *mask = widener->mask;; mask = mask->outer) {
        stmt_append(widener->block,
                    stmt_assign(mask->value, expr_binary(OP_BIT_AND, mask->value, staying)));
        if (mask->is_of_loop)
            return;
    }
}

static void widen_stmt(Widener *widener, Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_BLOCK:
        stmt_append(widener->block, widen_block(widener, stmt, widener->mask));
        break;
    case STMT_DECLARE:
    case STMT_DECLARE_ARRAY:
        widen_declare(widener, stmt);
        break;
    case STMT_ASSIGN:
        widen_assign(widener, stmt->assign.target, stmt->assign.value);
        break;
    case STMT_UPDATE:
        widen_update(widener, &stmt->update);
        break;
    case STMT_IF:
        widen_if(widener, stmt);
        break;
    case STMT_FOR:
        widen_for(widener, &stmt->loop);
        break;
    case STMT_WHILE:
        widen_while(widener, stmt);
        break;
    case STMT_BREAK:
        widen_break(widener);
        break;
    case STMT_COMMENT:
        stmt_append(widener->block, stmt_copy(stmt));
        break;
    case STMT_EVALUATE: // A prefetch, which serves all lanes
        stmt_append(widener->block,
                    stmt_evaluate(widener_in_lane(widener, stmt->expr, expr_index(0))));
        break;
    default:
        widener->has_failed = true;
        break;
    }
}

// Drops the masks that nothing came to need.
static Stmt *drop_unused(Stmt *stmt, void *whole)
{
    bool is_unused = stmt->kind == STMT_DECLARE &&
                     stmt->declare.variable->type->kind == TYPE_VECTOR &&
                     !stmt_mentions(whole, stmt->declare.variable);
    return is_unused ? NULL : stmt;
}

Widened widen_body(Lowering *lowering, Stmt *body, const Lanes *lanes)
{
    const Type *mask_lane = type_integer(lowering->machine->vector_bytes / lanes->lanes, true);
    Widener widener = {.lowering = lowering,
                       .lanes = lanes,
                       .mask_type = type_vector(mask_lane, lanes->lanes),
                       .varying = table_new(),
                       .divergent = table_new(),
                       .homes = table_new(),
                       .assigned = list_new(),
                       .known_loads = list_new(),
                       .sure_loads = list_new(),
                       .block = stmt_block(NULL),
                       .mask = ARENA_NEW(Mask)};
    if (lanes->outers) {
        GHashTableIter outers;
        g_hash_table_iter_init(&outers, lanes->outers);
        for (void *variable, *vector; g_hash_table_iter_next(&outers, &variable, &vector);)
            g_hash_table_insert(widener.varying, variable, vector);
    }
    body = stmt_spell_out_winners(body);
    widener_analyse(&widener, body);
    if (widener.has_failed || widener.result.is_too_wide)
        return widener.result;
    if (lanes->active) {
        Expr *active = widener_first_lanes(&widener, lanes->active->upper);
        if (!expr_is_integer(lanes->active->lower, 0)) {
            Expr *skipped = widener_first_lanes(&widener, lanes->active->lower);
            active = expr_binary(OP_BIT_AND, active, expr_unary(OP_COMPLEMENT, skipped));
        }
        widener.mask = widener_narrow(&widener, active);
        widener.mask->may_be_empty = false;
    }
    stmt_splice(widener.block, widen_block(&widener, body, widener.mask));
    if (!widener.has_failed && !widener.result.is_too_wide)
        widener.result.code = stmt_rewrite(widener.block, drop_unused, widener.block);
    return widener.result;
}

Stmt *widen_or_loop(Lowering *lowering, Stmt *body, Variable *counter, Expr *first, int lanes)
{
    if (lanes > 1 && lowering_allows(lowering, TACTIC_VECTORISE)) {
        Stmt *code = widen_body(lowering, body, &(Lanes){counter, first, lanes, NULL, NULL}).code;
        if (code) {
            lowering_note(lowering, TACTIC_VECTORISE);
            return code;
        }
    }
    return stmt_clone(stmt_for(counter, first, expr_offset(first, lanes), body));
}
