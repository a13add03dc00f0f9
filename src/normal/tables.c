// Needs a pointer that is loaded from tables of pointers; gives the steps by which they are walked.
#include "normal/tables.h"

#include "normal/algebra.h"

enum {
    POINTER_SIZE = sizeof(void *)
};

Expr *fields_offset(const List *fields, bool as_landmarks)
{
    Expr *sum = expr_index(0);
    FOR_EACH (const Landmark, field, fields)
        sum =
            expr_add(sum, as_landmarks ? expr_variable(field->variable) : expr_index(field->value));
    return sum;
}

Expr *table_subscript(const Draft *draft, Expr *offset, int64_t step)
{
    offset = index_difference(offset, fields_offset(draft_fields(draft, offset), true));
    return index_exact_quotient(draft_without_landmarks(draft, offset),
                                expr_index(step * POINTER_SIZE));
}

Expr *follow_tables(Draft *draft, Expr *pointer, Tables *tables)
{
    if (pointer->kind != EXPR_DEREFERENCE)
        return pointer;
    Expr *base = follow_tables(draft, pointer->operands[0], tables), *offset = pointer->operands[1];
    if (tables->depth == MAX_TABLE_DEPTH)
        draft_refuse(draft, "use one flat array", "it goes through more than %d tables of pointers",
                     MAX_TABLE_DEPTH);
    const List *fields = draft_fields(draft, offset);
    int64_t step = 1, bytes = fields_offset(fields, false)->integer;
    FOR_EACH (const Landmark, field, fields) {
        int64_t length = field->record->size / POINTER_SIZE;
        if (field->type->kind != TYPE_ARRAY && length > step &&
            table_subscript(draft, offset, length))
            step = length;
    }
    if (bytes % POINTER_SIZE != 0 || MAX(bytes, step) > INT32_MAX ||
        !table_subscript(draft, offset, step))
        draft_refuse(draft, NULL, "it loads pointers from places that are not aligned");
    tables->steps[tables->depth] = (int)step;
    tables->offsets[tables->depth++] = (int)(bytes / POINTER_SIZE);
    return base;
}
