// Needs lowered loads and stores; gives accesses by base and offset. A load from a fixed place that
// the region does not store to becomes a value of the entry, where the prologue can safely make it.
#include "normal/symbolic.h"

static Expr *access_new(const Type *type, Expr *base, Expr *offset)
{
    return expr_new(EXPR_DEREFERENCE, type, 2, (Expr *[]){base, offset});
}

Expr *pointer_at(const Type *type, Expr *base, Expr *offset)
{
    if (expr_is_integer(offset, 0))
        return expr_cast(type, base);
    Expr *bytes = expr_cast(type_pointer(type_integer(1, false)), base);
    return expr_cast(type, expr_add(bytes, offset));
}

// All the rows of a table count as one base, which is not the table's own.
static bool is_same_memory(const Draft *draft, const Expr *first, const Expr *second)
{
    if (first->kind == EXPR_DEREFERENCE && second->kind == EXPR_DEREFERENCE)
        return is_same_memory(draft, first->operands[0], second->operands[0]) &&
               !fields_are_apart(draft_fields(draft, first->operands[1]),
                                 draft_fields(draft, second->operands[1]));
    return expr_equal(first, second);
}

// Accesses through different bases are taken to be apart, which the guard checks.
static bool may_meet(const Draft *draft, const Expr *first, const Expr *second)
{
    if (!is_same_memory(draft, first->operands[0], second->operands[0]) ||
        fields_are_apart(draft_fields(draft, first->operands[1]),
                         draft_fields(draft, second->operands[1])))
        return false;
    const Expr *here = draft_without_landmarks(draft, first->operands[1]);
    const Expr *there = draft_without_landmarks(draft, second->operands[1]);
    return here->kind != EXPR_INTEGER || there->kind != EXPR_INTEGER ||
           (here->integer < there->integer + second->type->size &&
            there->integer < here->integer + first->type->size);
}

bool symbolic_is_written(const Symbolic *symbolic, const Expr *access)
{
    const Object *object = draft_object(symbolic->draft, access->operands[0]);
    if (object && object->is_local)
        return true;
    FOR_EACH (const Expr, store, symbolic->stores)
        if (may_meet(symbolic->draft, access, store))
            return true;
    return false;
}

static bool is_row_of_table(const Symbolic *symbolic, const Expr *access)
{
    if (access->type->kind == TYPE_POINTER)
        FOR_EACH (const Expr, table, symbolic->row_tables)
            if (expr_equal(table, access->operands[0]))
                return true;
    return false;
}

bool symbolic_was_misled(const Symbolic *symbolic)
{
    FOR_EACH (const Expr, load, symbolic->stable_loads)
        if (symbolic_is_written(symbolic, load) || is_row_of_table(symbolic, load))
            return true;
    return false;
}

static Expr *table_element(const Expr *table, const Type *type, int64_t offset, const Type *wanted)
{
    if (offset < 0 || offset >= type->size)
        return NULL;
    if (type_is_scalar(type)) {
        if (type != wanted || offset != 0 || (table && table->kind == EXPR_LIST))
            return NULL;
        return table ? expr_cast(type, (Expr *)table) : expr_number(type, 0);
    }
    int index = 0;
    const Type *part = type->element;
    if (type->kind == TYPE_ARRAY) {
        index = (int)(offset / part->size);
        offset %= part->size;
    } else {
        const Field *found = NULL;
        FOR_EACH (const Field, field, type->fields)
            found = field->offset <= offset ? field : found;
        if (!found)
            return NULL;
        index = list_find(type->fields, found);
        part = found->type;
        offset -= found->offset;
    }
    return table_element(table && index < table->count ? table->operands[index] : NULL, part,
                         offset, wanted);
}

static Expr *expand_definition(Expr *expr, void *context)
{
    const Draft *draft = context;
    if (expr->kind == EXPR_VARIABLE)
        FOR_EACH (const Stmt, definition, draft->definitions->children)
            if (definition->declare.variable == expr->variable)
                return expr_rewrite(definition->declare.value, expand_definition, context);
    return expr;
}

// In terms of captures and earlier peeks alone.
static Expr *expanded(Draft *draft, Expr *expr)
{
    return expr_rewrite(draft_without_landmarks(draft, expr), expand_definition, draft);
}

static Expr *is_not_null(Expr *base)
{
    return expr_binary(OP_NOT_EQUAL, expr_cast(type_index, base), expr_index(0));
}

static bool has_all(const List *conditions, const List *wanted)
{
    FOR_EACH (const Expr, one, wanted) {
        bool is_found = false;
        FOR_EACH (const Expr, other, conditions)
            is_found |= expr_equal(one, other);
        if (!is_found)
            return false;
    }
    return true;
}

static bool is_peek_of(const Peek *known, const Expr *access, const Peek *peek)
{
    const Type *type = known->variable->type;
    return (type == access->type ||
            (type->kind == TYPE_POINTER && access->type->kind == TYPE_POINTER)) &&
           expr_equal(known->base, peek->base) && index_equal(known->offset, peek->offset);
}

// The conditions of an earlier peek of the same place, which is made whenever these hold; or NULL.
static List *earlier_conditions(const Symbolic *symbolic, const Expr *access, const Peek *peek,
                                const List *conditions)
{
    FOR_EACH (const Peek, known, symbolic->is_trial ? symbolic->peeked : symbolic->draft->peeks) {
        bool is_made = is_peek_of(known, access, peek);
        FOR_EACH (Expr, condition, known->conditions)
            is_made &= symbolic->is_trial || has_all(conditions, list_of(condition)) ||
                       expr_equal(condition, is_not_null(peek->base));
        if (is_made)
            return known->conditions;
    }
    return NULL;
}

// The fixed conditions on the path, outermost first; or NULL if the rest may be what keeps the
// access from a bad address. What a pointer or a member names is there if the pointer is not NULL.
static List *peek_conditions(Symbolic *symbolic, const Expr *access, const Peek *peek)
{
    Draft *draft = symbolic->draft;
    const Object *object = draft_object(draft, access->operands[0]);
    const Expr *offset = draft_without_landmarks(draft, access->operands[1]);
    bool is_within_object = object && !object->is_pointee && offset->kind == EXPR_INTEGER &&
                            offset->integer >= 0 &&
                            offset->integer + access->type->size <= object->type->size;
    if (is_within_object)
        return list_new();
    bool is_member =
        offset->kind == EXPR_INTEGER && list_count(draft_fields(draft, access->operands[1]));
    List *conditions = list_new();
    bool is_sure = true, is_safe = true;
    for (const Path *path = symbolic->path; path; path = path->outer) {
        int place = 0;
        bool is_fixed = path->condition != NULL;
        FOR_EACH (Expr, conjunct, is_fixed ? expr_conjuncts(path->condition) : NULL) {
            if (draft_is_invariant(draft, conjunct))
                g_ptr_array_insert(conditions, place++, expanded(draft, conjunct));
            else
                is_fixed = false;
        }
        is_safe &= is_fixed || is_member || (path->is_loop && expr_is_integer(offset, 0));
        is_sure &= is_fixed;
    }
    if (!is_safe)
        return earlier_conditions(symbolic, access, peek, conditions);
    if (!is_sure)
        list_add(conditions, is_not_null(peek->base));
    return conditions;
}

static Variable *peeked_variable(Symbolic *symbolic, const Expr *access, const Peek *peek)
{
    Draft *draft = symbolic->draft;
    const Type *type = access->type->kind == TYPE_POINTER ? type_pointer(type_void) : access->type;
    FOR_EACH (const Peek, known, symbolic->peeked)
        if (is_peek_of(known, access, peek))
            return known->variable;
    const List *fields = draft_fields(draft, access->operands[1]);
    const Object *object = draft_object(draft, peek->base);
    const char *name = object ? object->name : peek->base->variable->name;
    if (list_count(fields) == 0 && (!object || object->is_pointee || !type_is_scalar(object->type)))
        name = arena_printf("%s_value", name);
    FOR_EACH (const Landmark, field, fields)
        name = landmark_is_internal(field) ? name : field->name;
    Peek *known = arena_copy(peek, sizeof *peek);
    known->variable = variable_new(name, type);
    list_add(symbolic->peeked, known);
    g_hash_table_add(draft->entry_values, known->variable);
    return known->variable;
}

static Expr *try_peek(Symbolic *symbolic, Expr *access)
{
    Draft *draft = symbolic->draft;
    Peek peek = {.base = access->operands[0]};
    if (peek.base->kind != EXPR_VARIABLE || !draft_is_invariant(draft, access->operands[1]) ||
        is_row_of_table(symbolic, access))
        return NULL;
    peek.offset = expanded(draft, access->operands[1]);
    peek.conditions = peek_conditions(symbolic, access, &peek);
    if (!peek.conditions)
        return NULL;
    peek.variable = peeked_variable(symbolic, access, &peek);
    bool is_needed = !symbolic->is_trial;
    FOR_EACH (const Peek, earlier, draft->peeks)
        is_needed &=
            earlier->variable != peek.variable || !has_all(peek.conditions, earlier->conditions);
    if (is_needed)
        list_add(draft->peeks, arena_copy(&peek, sizeof peek));
    return expr_variable(peek.variable);
}

static Expr *load_from(Symbolic *symbolic, Expr *access)
{
    Expr *base = access->operands[0];
    const Object *object = draft_object(symbolic->draft, base);
    if (object && object->table) {
        const Expr *offset = draft_without_landmarks(symbolic->draft, access->operands[1]);
        Expr *element = offset->kind == EXPR_INTEGER ? table_element(object->table, object->type,
                                                                     offset->integer, access->type)
                                                     : NULL;
        if (element)
            return element;
        symbolic->reads_table = true;
    }
    if (symbolic_is_written(symbolic, access))
        return access;
    Expr *peeked = try_peek(symbolic, access);
    if (symbolic->is_trial)
        return peeked ? peeked : access;
    if (peeked || type_is_integral(access->type))
        list_add(symbolic->stable_loads, access);
    if (!peeked && access->type->kind == TYPE_POINTER && !is_row_of_table(symbolic, access))
        list_add(symbolic->row_tables, base);
    return peeked ? peeked : access;
}

typedef struct {
    const Expr *condition;
    int side;
} Decision;

static Expr *apply_decision(Expr *expr, void *context)
{
    const Decision *decision = context;
    bool is_decided =
        expr->kind == EXPR_SELECT && expr_equal(expr->operands[0], decision->condition);
    return is_decided ? expr->operands[1 + decision->side] : expr;
}

// For an access whose base is a select, the access on one side of it.
static Expr *access_side(const Expr *access, int side)
{
    const Expr *base = access->operands[0];
    Decision decision = {base->operands[0], side};
    return access_new(access->type, base->operands[1 + side],
                      expr_simplify(expr_rewrite(access->operands[1], apply_decision, &decision)));
}

// No program goes through a null pointer, so any value will do for that.
static Expr *load_access(Symbolic *symbolic, Expr *access)
{
    const Expr *base = access->operands[0];
    if (base->kind == EXPR_CAST)
        return access->type->kind == TYPE_POINTER ? (Expr *)base : expr_number(access->type, 0);
    if (base->kind != EXPR_SELECT)
        return load_from(symbolic, access);
    Expr *condition = base->operands[0], *values[2];
    for (int side = 0; side < 2; side++) {
        const Path *path = symbolic_enter(symbolic, side ? expr_not(condition) : condition, false);
        values[side] = load_access(symbolic, access_side(access, side));
        symbolic->path = path;
    }
    return expr_select(condition, values[0], values[1]);
}

static Expr *resolve(Symbolic *symbolic, const Expr *place)
{
    Whole address = symbolic_whole(symbolic, place->operands[0]);
    symbolic_require(symbolic, address.needs);
    Expr *base = address.base ? address.base : expr_lost(type_pointer(type_void));
    Expr *access = access_new(place->type, base, address.index);
    if (symbolic->is_trial)
        list_add(symbolic->accesses,
                 arena_copy(&(TrialAccess){access, symbolic->path}, sizeof(TrialAccess)));
    return access;
}

Expr *symbolic_load(Symbolic *symbolic, Expr *load)
{
    return load_access(symbolic, resolve(symbolic, load));
}

Expr *symbolic_address(Symbolic *symbolic, Expr *base)
{
    if (base->kind == EXPR_DEREFERENCE)
        return load_from(symbolic, access_new(type_index, base->operands[0], base->operands[1]));
    const Object *object = draft_object(symbolic->draft, base);
    bool has_address = base->kind == EXPR_VARIABLE && !(object && object->is_local);
    return has_address ? expr_cast(type_index, base) : expr_lost(type_index);
}

static Stmt *store_access(Symbolic *symbolic, Expr *access, Expr *value)
{
    const Expr *base = access->operands[0];
    if (base->kind == EXPR_CAST)
        return stmt_block(NULL);
    if (base->kind == EXPR_SELECT)
        return stmt_if(base->operands[0], store_access(symbolic, access_side(access, 0), value),
                       store_access(symbolic, access_side(access, 1), value));
    bool is_known = false;
    FOR_EACH (const Expr, store, symbolic->stores)
        is_known |= is_same_memory(symbolic->draft, store->operands[0], base) &&
                    (index_equal(store->operands[1], access->operands[1]) ||
                     (!draft_is_invariant(symbolic->draft, store->operands[1]) &&
                      list_count(draft_fields(symbolic->draft, store->operands[1])) == 0));
    if (!is_known)
        list_add(symbolic->stores, access);
    return stmt_assign(access, value);
}

void symbolic_store(Symbolic *symbolic, Expr *target, Expr *value)
{
    if (target->type->kind == TYPE_POINTER)
        draft_refuse(symbolic->draft, "keep the pointers in local variables",
                     "it stores a pointer to memory");
    value = symbolic_value(symbolic, value);
    Expr *access = resolve(symbolic, target);
    if (!symbolic->is_trial)
        stmt_append(symbolic->block, store_access(symbolic, access, value));
}
