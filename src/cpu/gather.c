// Needs a load from a table, at a place that each lane works out; gives one gather, or for
// a short table a few shuffles of the whole of it, which are twice as quick.
#include "cpu/widener.h"

enum {
    SHUFFLED_ENTRIES = 256
};

// The same value as an int, if it surely is one; or NULL.
static Expr *as_int(Expr *index)
{
    if (index->kind == EXPR_INTEGER)
        return index->integer == (int32_t)index->integer ? expr_cast(type_int, index) : NULL;
    if (index->kind == EXPR_CAST) {
        const Type *from = index->operands[0]->type;
        bool fits = type_is_integral(from) && (from == type_int || from->size < type_int->size);
        return fits ? expr_cast(type_int, index->operands[0]) : NULL;
    }
    bool is_extreme =
        index->kind == EXPR_BINARY && (index->op == OP_MINIMUM || index->op == OP_MAXIMUM);
    Expr *left = is_extreme ? as_int(index->operands[0]) : NULL;
    Expr *right = left ? as_int(index->operands[1]) : NULL;
    return right ? expr_binary(index->op, left, right) : NULL;
}

// The part of a subscript that differs from lane to lane, if it is only added; or NULL.
static Expr *varying_part(const Widener *widener, Expr *subscript)
{
    Expr *part = NULL;
    FOR_EACH (const Term, term, polynomial_from_expr(subscript)) {
        if (!widener_varies(widener, term_product(term)))
            continue;
        if (part || term->coefficient != 1)
            return NULL;
        part = term_product(term);
    }
    return part;
}

// The instruction hides from the host compiler what it reads, so the kernel must not change that.
static bool is_fixed_table(const Widener *widener, const Array *array)
{
    return (array->storage == STORAGE_USER || array->storage == STORAGE_TEMPORARY) &&
           array->table_depth == 0 && array->rank > 0 &&
           expr_is_integer(array->strides[array->rank - 1], 1) &&
           !arrays_may_meet(list_of(array),
                            stmt_uses(kernel_point(widener->lowering->kernel)).arrays_written);
}

Expr *widen_gather(Widener *widener, Expr *load)
{
    Lowering *lowering = widener->lowering;
    if (lowering->machine->level < 3 || load->type->size != type_int->size ||
        load->type->size != widener->mask_type->element->size ||
        !lowering_allows(lowering, TACTIC_GATHER) || !is_fixed_table(widener, load->array))
        return NULL;
    int last = load->count - 1;
    Expr *part = varying_part(widener, load->operands[last]), *places = part ? as_int(part) : NULL;
    if (!places)
        return NULL;
    Expr **subscripts = arena_copy(load->operands, (size_t)load->count * sizeof(Expr *));
    subscripts[last] = expr_simplify(expr_subtract(subscripts[last], part));
    for (int dimension = 0; dimension <= last; dimension++) {
        if (widener_varies(widener, subscripts[dimension]))
            return NULL;
    }
    lowering_note(lowering, TACTIC_GATHER);
    const Type *type = widener_type(widener, load->type);
    if (load->array->table_row == SHUFFLED_ENTRIES && lowering->machine->level >= 4)
        return expr_intrinsic(
            "look_up", type, 2,
            (Expr *[]){expr_load(load->array, subscripts), widen_expr(widener, places)});
    Expr *active = widener->mask->value;
    Expr *operands[] = {expr_load(load->array, subscripts), widen_expr(widener, places),
                        active ? active : expr_number(widener->mask_type, -1)};
    return expr_intrinsic("gather", type, 3, operands);
}
