// Needs a region; says whether it could never repay the call, the guard and its time to compile,
// and whether its plan would be slower than the source's own threads.
//
// Systems code is full of byte copies and checksums, often on its hottest paths. A pragma overrides
// this.
#include "plan/worth.h"

#include "ir/walk.h"

static bool is_plain_value(const Expr *value)
{
    while (value->kind == EXPR_CAST)
        value = value->operands[0];
    return value->kind == EXPR_LOAD || value->kind == EXPR_VARIABLE || value->kind == EXPR_INTEGER;
}

static bool moves_bytes(const Stmt *stmt)
{
    if (stmt->kind == STMT_ASSIGN)
        return stmt->assign.target->type->size == 1 && is_plain_value(stmt->assign.value);
    if (stmt->kind == STMT_DECLARE)
        return !stmt->declare.value || stmt->declare.value->type == type_index ||
               is_plain_value(stmt->declare.value);
    if (stmt->kind == STMT_UPDATE || stmt->kind == STMT_WHILE ||
        (stmt->kind == STMT_IF && list_count(expr_find(stmt->branch.condition, EXPR_LOAD))))
        return false;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        if (!moves_bytes(part))
            return false;
    return true;
}

// Such as `while (n--) *to++ = *from++;`, which is written out because it is short or may overlap.
static bool is_byte_copy(const Region *region)
{
    int count = 0;
    FOR_EACH (Stmt, stmt, region->statements)
        FOR_EACH (const Stmt, loop, stmt_find(stmt, STMT_SOURCE_LOOP)) {
            if (loop->repeat.start && loop->repeat.next)
                return false;
            count++;
        }
    return count > 0 && moves_bytes(region->body);
}

static bool is_same_cell(const Expr *load, const Expr *cell)
{
    return load->kind == EXPR_LOAD && load->array == cell->array;
}

// An outer scalar that a loop adds to and then adds into another, as a checksum does; or NULL.
static const Expr *running_total(Stmt *loop)
{
    List *updates = stmt_find(loop, STMT_UPDATE);
    FOR_EACH (const Stmt, first, updates) {
        const Expr *cell = first->update.target;
        if (first->update.op != OP_ADD || cell->kind != EXPR_LOAD || cell->array->rank > 0)
            continue;
        FOR_EACH (const Stmt, second, updates)
            if (is_same_cell(second->update.value, cell))
                return cell;
    }
    return NULL;
}

// Checksums are unrolled by hand, which makes the planner slow to find that they are sequential.
static const Expr *checksum_total(const Region *region)
{
    FOR_EACH (const Array, array, stmt_uses(region->body).arrays_written)
        if (array->rank > 0)
            return NULL;
    const Expr *total = NULL;
    FOR_EACH (Stmt, loop, stmt_find(region->body, STMT_FOR)) {
        total = running_total(loop);
        if (!total)
            return NULL;
    }
    return total;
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
    if (!options_enable(options, "skip-trivial") || is_marked(region))
        return false;
    const Expr *total = checksum_total(region);
    if (total)
        reason->text = arena_printf(
            "it only sums the running total '%s', which each iteration takes from the one before",
            total->array->name);
    else if (is_byte_copy(region))
        reason->text = "it only copies bytes, which is as fast where it stands";
    else
        return false;
    if (!total)
        reason->advice =
            "put it between '#pragma scop' and '#pragma endscop' to have it taken anyway";
    return true;
}

static bool is_run_by_host(const Plan *plan, const SourceLoop *source)
{
    FOR_EACH (const Stmt, loop, stmt_find(plan->host, STMT_FOR))
        if (loop->origin == source)
            return true;
    return false;
}

bool plan_loses_threads(const Program *program, Remark *reason)
{
    FOR_EACH (const SourceLoop, loop, program->region->threaded_loops) {
        if (list_has(program->cpu->covers, loop) && !is_run_by_host(program->cpu, loop))
            continue;
        reason->location = loop->location;
        reason->text = "what it does under 'atomic' or 'critical' is no plain sum, minimum or "
                       "maximum, so OpenMP runs it";
        return true;
    }
    return false;
}
