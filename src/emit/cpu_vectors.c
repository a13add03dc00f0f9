// Needs a CPU routine; gives calls of helpers for the vector operations that C has no operator for.
#include "emit/vector_helpers.h"

#include "emit/cpu.h"
#include "ir/walk.h"

#include <string.h>

static Expr *call(const char *name, const Expr *expr)
{
    return expr_intrinsic(name, expr->type, expr->count, expr->operands);
}

// `count` numbers for a shuffle, `step` apart.
static const char *lane_list(int count, int first, int step)
{
    GString *text = arena_string();
    for (int lane = 0; lane < count; lane++)
        g_string_append_printf(text, "%s%d", lane ? ", " : "", first + lane * step);
    return text->str;
}

// Its operands are an element, how far past that the vector starts, and perhaps a mask.
static Expr *lower_load_beside(VectorLibrary *library, const Expr *expr)
{
    Expr *address = expr_add(printer_address(expr->operands[0]), expr->operands[1]);
    if (expr->count == 3)
        return expr_intrinsic(define_load_where(library, expr->type), expr->type, 2,
                              (Expr *[]){address, expr->operands[2]});
    Helper load = {
        "load", expr->type, "$T", "const $E *from", "return *(const $T_unaligned *)from;", false};
    return expr_intrinsic(vector_define(library, load), expr->type, 1, &address);
}

static Stmt *lower_store_beside(VectorLibrary *library, const Expr *target, const Expr *value)
{
    Helper store = {
        "store", value->type, "void", "$E *to, $T value", "*($T_unaligned *)to = value;", false};
    bool is_masked = value->count == 3;
    Expr *operands[] = {expr_add(printer_address(target), value->operands[1]), value->operands[0],
                        is_masked ? value->operands[2] : NULL};
    const char *name =
        is_masked ? define_store_where(library, value->type) : vector_define(library, store);
    return stmt_evaluate(expr_intrinsic(name, type_void, value->count, operands));
}

static Expr *lower_intrinsic(VectorLibrary *library, Expr *expr)
{
    const Type *type = expr->type;
    const char *name = expr->name;
    int lanes = (int)type->count;
    if (strcmp(name, "any") == 0)
        return call(define_any(library, expr->operands[0]->type), expr);
    if (strcmp(name, "low_half") == 0 || strcmp(name, "high_half") == 0)
        return call(define_half(library, expr, name[0] == 'h'), expr);
    if (strcmp(name, "make") == 0)
        return call(define_make(library, type), expr);
    if (strcmp(name, "load_where") == 0)
        return expr_intrinsic(define_load_where(library, type), type, 2,
                              (Expr *[]){printer_address(expr->operands[0]), expr->operands[1]});
    if (strcmp(name, "load_beside") == 0)
        return lower_load_beside(library, expr);
    if (strcmp(name, "pick") == 0)
        return call(define_pick(library, type), expr);
    if (strcmp(name, "look_up") == 0)
        return expr_intrinsic(define_look_up(library, type), type, 2,
                              (Expr *[]){printer_address(expr->operands[0]), expr->operands[1]});
    if (strcmp(name, "gather") == 0)
        return expr_intrinsic(
            define_gather(library, type), type, 3,
            (Expr *[]){printer_address(expr->operands[0]), expr->operands[1], expr->operands[2]});
    if (strcmp(name, "lane_numbers") == 0) {
        const char *body = arena_printf("return ($T){%s};", lane_list(lanes, 0, 1));
        return call(vector_define(library, (Helper){name, type, "$T", "void", body, false}), expr);
    }
    if (strcmp(name, "slide") == 0) {
        int count = (int)expr->operands[2]->integer;
        const char *body =
            arena_printf("return HEDDLE_SHUFFLE($M, low, high, %s);", lane_list(lanes, count, 1));
        Helper helper = {
            arena_printf("slide_%d", count), type, "$T", "$T low, $T high", body, false};
        return expr_intrinsic(vector_define(library, helper), type, 2, expr->operands);
    }
    if (strcmp(name, "reverse") == 0) {
        const char *body = arena_printf("return HEDDLE_SHUFFLE($M, vector, vector, %s);",
                                        lane_list(lanes, lanes - 1, -1));
        return call(vector_define(library, (Helper){name, type, "$T", "$T vector", body, false}),
                    expr);
    }
    return expr;
}

static Expr *lower_expr(Expr *expr, void *context)
{
    VectorLibrary *library = context;
    if (expr->kind == EXPR_INTRINSIC) {
        vector_declare_type(library, expr->type);
        return lower_intrinsic(library, expr);
    }
    if (expr->type->kind != TYPE_VECTOR)
        return expr;
    vector_declare_type(library, expr->type);
    bool has_vector_first = expr->count > 0 && expr->operands[0]->type->kind == TYPE_VECTOR;
    if (expr->kind == EXPR_MATH)
        return call(define_math(library, expr), expr);
    if (expr->kind == EXPR_SELECT && has_vector_first)
        return call(define_select(library, expr->type), expr);
    if (expr->kind == EXPR_CAST && has_vector_first)
        return vector_cast(library, expr->type, expr->operands[0]);
    if (expr->kind == EXPR_BINARY && (expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM))
        return call(define_extreme(library, expr->type, expr->op == OP_MINIMUM), expr);
    return expr;
}

static Stmt *lower_transposition(VectorLibrary *library, Expr *target, const Expr *value)
{
    // One side of the tile is as long as the routine's vectors have lanes.
    Expr *rows = value->operands[3], *columns = value->operands[4];
    int64_t widest = (library->routine->cpu_level == 4   ? 64
                      : library->routine->cpu_level == 3 ? 32
                                                         : 16) /
                     target->type->size;
    int64_t lanes = MAX(rows->kind == EXPR_INTEGER ? rows->integer : 0,
                        columns->kind == EXPR_INTEGER ? columns->integer : 0);
    const Type *type =
        type_vector(target->type, (int)(lanes >= widest ? widest : MAX(widest / 2, 2)));
    Expr *operands[] = {printer_address(target),
                        printer_address(value->operands[0]),
                        printer_address(value->operands[1]),
                        printer_address(value->operands[2]),
                        rows,
                        columns,
                        value->operands[5]};
    return stmt_evaluate(expr_intrinsic(define_transpose(library, type), type_void, 7, operands));
}

static Stmt *lower_stmt(Stmt *stmt, void *context)
{
    VectorLibrary *library = context;
    if (stmt->kind == STMT_DECLARE)
        vector_declare_type(library, stmt->declare.variable->type);
    if (stmt->kind != STMT_ASSIGN || stmt->assign.value->kind != EXPR_INTRINSIC)
        return stmt;
    Expr *target = stmt->assign.target, *value = stmt->assign.value;
    if (strcmp(value->name, "transposed") == 0)
        return lower_transposition(library, target, value);
    if (strcmp(value->name, "store_beside") == 0)
        return lower_store_beside(library, target, value);
    if (strcmp(value->name, "store_where") != 0)
        return stmt;
    Expr *operands[] = {printer_address(target), value->operands[0], value->operands[1]};
    return stmt_evaluate(
        expr_intrinsic(define_store_where(library, value->type), type_void, 3, operands));
}

Stmt *vector_library_lower(VectorLibrary *library, Stmt *body)
{
    return stmt_rewrite(stmt_rewrite_exprs(body, lower_expr, library), lower_stmt, library);
}
