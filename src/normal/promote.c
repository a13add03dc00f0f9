// Needs lowered statements; turns each local object that is only reached at fixed offsets into
// scalars. That covers out-parameters, references, struct values and short vectors.
//
//     sum_pointer = &sum; *sum_pointer = *sum_pointer + x;     sum = sum + x;
#include "normal/draft.h"

typedef struct {
    int64_t offset;
    Variable *variable;
} Piece;

typedef struct {
    Draft *draft;
    GHashTable *definitions; // Pointer variable to its one value, or to NULL if it has several
    GHashTable *pieces;      // Object to a List of Piece
    GHashTable *spoiled;     // The set of objects that must stay in memory
} Promotion;

typedef struct {
    Object *object;
    int64_t offset;
    const char *field;
} Spot;

static bool note_definition(Stmt *stmt, void *context)
{
    Promotion *promotion = context;
    Variable *variable = stmt->kind == STMT_ASSIGN ? stmt_variable_set(stmt) : NULL;
    if (variable && variable->type->kind == TYPE_POINTER) {
        bool is_first = !g_hash_table_contains(promotion->definitions, variable) &&
                        !expr_mentions(stmt->assign.value, variable);
        g_hash_table_insert(promotion->definitions, variable, is_first ? stmt->assign.value : NULL);
    }
    return true;
}

// Where a pointer surely points within a local object; else a spot without one.
static Spot locate(const Promotion *promotion, const Expr *pointer, int depth)
{
    Object *object = draft_object(promotion->draft, pointer);
    if (object || depth > 4 * MAX_INLINE_DEPTH)
        return (Spot){object && object->is_local ? object : NULL, 0, NULL};
    if (pointer->kind == EXPR_VARIABLE) {
        const Expr *value = g_hash_table_lookup(promotion->definitions, pointer->variable);
        return value ? locate(promotion, value, depth + 1) : (Spot){0};
    }
    if (!expr_is_intrinsic(pointer, "advance"))
        return (Spot){0};
    Spot spot = locate(promotion, pointer->operands[0], depth + 1);
    if (!spot.object)
        return spot;
    const Expr *bytes = draft_without_landmarks(promotion->draft, pointer->operands[1]);
    const Landmark *field = draft_landmark(promotion->draft, pointer->operands[1]);
    if (bytes->kind != EXPR_INTEGER)
        return (Spot){0};
    return (Spot){spot.object, spot.offset + bytes->integer, field ? field->name : NULL};
}

static bool is_same_kind(const Type *first, const Type *second)
{
    return first == second || types_share_bits(first, second) ||
           (first->kind == TYPE_POINTER && second->kind == TYPE_POINTER);
}

static Variable *find_piece(Promotion *promotion, Spot spot, const Type *type)
{
    List *pieces = g_hash_table_lookup(promotion->pieces, spot.object);
    if (!pieces) {
        pieces = list_new();
        g_hash_table_insert(promotion->pieces, spot.object, pieces);
    }
    FOR_EACH (const Piece, piece, pieces) {
        if (piece->offset == spot.offset && is_same_kind(piece->variable->type, type))
            return piece->variable;
        if (piece->offset < spot.offset + type->size &&
            spot.offset < piece->offset + piece->variable->type->size)
            g_hash_table_add(promotion->spoiled, spot.object);
    }
    const char *name = spot.object->name;
    if (spot.field)
        name = arena_printf("%s_%s", name, spot.field);
    else if (!type_is_scalar(spot.object->type))
        name = arena_printf("%s_%d", name, (int)(spot.offset / type->size));
    Piece piece = {spot.offset, variable_new(name, type)};
    list_add(pieces, arena_copy(&piece, sizeof piece));
    return piece.variable;
}

static bool note_use(Expr *expr, void *context)
{
    Promotion *promotion = context;
    bool is_access = expr->kind == EXPR_DEREFERENCE;
    Spot spot = is_access ? locate(promotion, expr->operands[0], 0) : (Spot){0};
    if (spot.object) {
        find_piece(promotion, spot, expr->type);
        return false;
    }
    spot = expr->type->kind == TYPE_POINTER ? locate(promotion, expr, 0) : (Spot){0};
    if (spot.object)
        g_hash_table_add(promotion->spoiled, spot.object);
    return true;
}

// The spot that a statement only gives a name to.
static Spot spot_named(const Promotion *promotion, const Stmt *stmt)
{
    if (stmt_is_marker(stmt, "declare"))
        return locate(promotion, stmt->expr->operands[0], 0);
    bool sets_pointer = stmt->kind == STMT_ASSIGN && stmt_variable_set(stmt);
    return sets_pointer ? locate(promotion, stmt->assign.target, 0) : (Spot){0};
}

static bool note_uses(Stmt *stmt, void *promotion)
{
    if (!spot_named(promotion, stmt).object)
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            expr_visit(expr, note_use, promotion);
    return true;
}

static bool is_promoted(const Promotion *promotion, Spot spot)
{
    return spot.object && !g_hash_table_contains(promotion->spoiled, spot.object);
}

static Expr *replace_access(Expr *expr, void *promotion)
{
    Spot spot =
        expr->kind == EXPR_DEREFERENCE ? locate(promotion, expr->operands[0], 0) : (Spot){0};
    if (!is_promoted(promotion, spot))
        return expr_map(expr, replace_access, promotion);
    Expr *piece = expr_variable(find_piece(promotion, spot, expr->type));
    return types_share_bits(piece->type, expr->type) ? expr_reinterpreted(expr->type, piece)
                                                     : piece;
}

// A piece keeps the type in which it was first met, whatever a union or a cast later sees in it.
static Stmt *replace_in_stmt(Promotion *promotion, Stmt *stmt)
{
    Expr *target = stmt->kind == STMT_ASSIGN ? stmt->assign.target : NULL;
    Spot spot = target && target->kind == EXPR_DEREFERENCE
                    ? locate(promotion, target->operands[0], 0)
                    : (Spot){0};
    Variable *piece =
        is_promoted(promotion, spot) ? find_piece(promotion, spot, target->type) : NULL;
    if (!piece || !types_share_bits(piece->type, target->type))
        return stmt_map_exprs(stmt, replace_access, promotion);
    return stmt_set(piece,
                    expr_reinterpreted(piece->type, replace_access(stmt->assign.value, promotion)));
}

static Stmt *replace_accesses(Stmt *stmt, void *context)
{
    Promotion *promotion = context;
    Spot spot = spot_named(promotion, stmt);
    if (!is_promoted(promotion, spot))
        return replace_in_stmt(promotion, stmt);
    Stmt *declarations = stmt_block(NULL);
    if (stmt->kind == STMT_EVALUATE)
        FOR_EACH (const Piece, piece, g_hash_table_lookup(promotion->pieces, spot.object))
            stmt_append(declarations, stmt_declare(piece->variable, NULL));
    return declarations;
}

// A pointer that was kept in an object may lead to another, so this repeats.
void promote_objects(Draft *draft)
{
    for (bool freed_pointer = true; freed_pointer;) {
        Promotion promotion = {draft, table_new(), table_new(), table_new()};
        stmt_visit(draft->body, note_definition, &promotion);
        stmt_visit(draft->body, note_uses, &promotion);
        freed_pointer = false;
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, promotion.pieces);
        for (void *object, *pieces; g_hash_table_iter_next(&iterator, &object, &pieces);)
            FOR_EACH (const Piece, piece, pieces)
                freed_pointer |= piece->variable->type->kind == TYPE_POINTER &&
                                 !g_hash_table_contains(promotion.spoiled, object);
        draft->body = stmt_flattened(stmt_rewrite(draft->body, replace_accesses, &promotion));
    }
}
