// Needs memory that a region allocates and frees, by malloc or as a std::vector; gives local
// objects.
#include "normal/lower.h"

#include "normal/kept.h"

bool lower_is_kept(const Lowering *lowering, const Variable *pointer)
{
    FOR_EACH (const Stmt, stmt, lowering->draft->region->kept)
        if (stmt_managed_pointer(lowering->draft->facts, stmt) == pointer &&
            (stmt->kind == STMT_DECLARE || stmt->expr->kind == EXPR_ASSIGN))
            return true;
    return false;
}

// The address of a local array whose length is left open.
static Expr *new_elements(Lowering *lowering, const char *name, const Type *element)
{
    Type type = {.kind = TYPE_ARRAY, .size = -1, .count = -1, .element = element};
    return lower_new_object(lowering, name, arena_copy(&type, sizeof type))->operands[0];
}

// Memory that is allocated and freed within the region is a local object. Only a pointer that is
// given nothing else qualifies, so that its `free` is known to free this.
bool lower_allocation(Lowering *lowering, Variable *pointer, Expr *value)
{
    Expr *call = expr_without_casts(value);
    if (!call_is_among(call, "malloc calloc aligned_alloc") || !variable_is_automatic(pointer) ||
        pointer->type->kind != TYPE_POINTER)
        return false;
    const Facts *facts = lowering->frame->facts;
    const Usage *usage = facts_usage(facts, pointer);
    bool is_kept = lower_is_kept(lowering, pointer);
    if (!is_kept && (list_count(usage->values) != 1 || usage->is_addressed || !usage->declaration ||
                     !facts_holders(facts, &usage->value) ||
                     (!lowering->frame->caller &&
                      usage->last_mention > lowering->draft->stretch.after->number)))
        return false;
    Expr *sizes[2];
    lower_values(lowering, call->count, call->operands, sizes);
    Expr *address = new_elements(lowering, pointer->name, pointer->type->element);
    if (call_is_among(call, "calloc"))
        lower_clear(lowering, pointer, address, expr_multiply(sizes[0], sizes[1]));
    lower_copy(lowering, lower_variable(lowering, pointer), address);
    if (!is_kept)
        list_add(lowering->allocations, pointer);
    return true;
}

// Its elements are a local object. The library's own functions then find them through its two ends.
bool lower_vector(Lowering *lowering, Expr *place, const char *name, const Expr *value)
{
    const Expr *vector =
        value->kind == EXPR_OPAQUE && value->count == 2 ? value->operands[1] : value;
    if (vector->kind != EXPR_OPAQUE || !g_str_equal(vector->name, "a std::vector") ||
        (!lowering->loop && !lowering->frame->caller))
        return false;
    Expr *values[2];
    lower_values(lowering, 2, vector->operands, values);
    Expr *count = lower_temporary(lowering, "count", expr_cast(type_index, values[0]));
    Expr *start = lower_temporary(lowering, "start", values[1]),
         *size = expr_index(start->type->size);
    Expr *first = new_elements(lowering, name, start->type);
    HiddenLoop loop = lower_open_loop(lowering, count);
    lower_copy(lowering,
               place_at(start->type, pointer_advanced(first, expr_multiply(loop.counter, size))),
               start);
    lower_close_loop(lowering, loop);
    for (int end = 0; end < 3; end++)
        lower_copy(lowering,
                   place_at(type_pointer(start->type),
                            pointer_advanced(place->operands[0],
                                             expr_index(end * (int64_t)sizeof(void *)))),
                   end ? pointer_advanced(first, expr_multiply(count, size)) : first);
    return true;
}

static bool is_kept_call(const Lowering *lowering, const Expr *call)
{
    FOR_EACH (const Stmt, stmt, lowering->draft->region->kept)
        if (stmt->kind == STMT_EVALUATE && stmt->expr == call)
            return true;
    return false;
}

bool lower_free(Lowering *lowering, Expr *call)
{
    const Expr *pointer =
        call_is_among(call, "free") ? expr_without_casts(call->operands[0]) : NULL;
    return pointer && pointer->kind == EXPR_VARIABLE &&
           (g_ptr_array_remove(lowering->allocations, pointer->variable) ||
            is_kept_call(lowering, call));
}
