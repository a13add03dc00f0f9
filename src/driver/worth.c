// Needs a region; says whether it could never repay the call, the guard and its time to compile.
//
// Systems code is full of such loops, often on its hottest paths. A pragma overrides this.
#include "driver/translation.h"

#include "ir/walk.h"

static bool is_plain_value(const Expr *value)
{
    while (value->kind == EXPR_CAST)
        value = value->operands[0];
    return value->kind == EXPR_LOAD || value->kind == EXPR_VARIABLE || value->kind == EXPR_INTEGER;
}

static bool moves_bytes(const Stmt *stmt, int depth)
{
    if (stmt->kind == STMT_ASSIGN)
        return stmt->assign.target->type->size == 1 && is_plain_value(stmt->assign.value);
    if (stmt->kind == STMT_DECLARE)
        return !stmt->declare.value || stmt->declare.value->type == type_index ||
               is_plain_value(stmt->declare.value);
    if (stmt->kind == STMT_UPDATE || stmt->kind == STMT_WHILE ||
        (depth > 0 && stmt->kind == STMT_IF))
        return false;
    depth += stmt->kind == STMT_FOR;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        if (depth > 1 || !moves_bytes(part, depth))
            return false;
    return true;
}

// Such as `while (n--) *to++ = *from++;`, which is written out because it is short or may overlap.
static bool is_byte_copy(const Region *region)
{
    FOR_EACH (Stmt, stmt, region->statements)
        FOR_EACH (const Stmt, loop, stmt_find(stmt, STMT_SOURCE_LOOP))
            if (loop->repeat.start && loop->repeat.next)
                return false;
    return moves_bytes(region->body, 0);
}

static bool is_marked(const Region *region)
{
    FOR_EACH (const Stmt, stmt, region->statements)
        FOR_EACH (const Pragma, pragma, stmt->source->pragmas)
            if (pragma->kind == PRAGMA_SCOP || pragma->kind == PRAGMA_INDEPENDENT)
                return true;
    return false;
}

bool region_is_trivial(const Region *region, const Options *options, Remark *reason)
{
    if (!options_enable(options, "skip-trivial") || is_marked(region) || !is_byte_copy(region))
        return false;
    reason->text = "it only copies bytes, which is as fast where it stands";
    reason->advice = "put it between '#pragma scop' and '#pragma endscop' to have it taken anyway";
    return true;
}
