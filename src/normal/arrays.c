// Needs accesses by base and offset; gives loads of arrays. All the accesses through one base to
// one field are one array, unless it is only read and they see it in different shapes.
#include "normal/algebra.h"
#include "normal/layout.h"
#include "normal/scratch.h"
#include "normal/symbolic.h"
#include "normal/tables.h"

#include <string.h>

typedef struct {
    Expr *expr;
    bool is_store;
    const SourceLoop *loop;
} Access;

typedef struct {
    Expr *base; // Of the outermost table, if there is one
    Tables tables;
    const Type *element;
    List *fields;
    List *accesses;
    bool is_written;
    bool keeps_landmarks;
    Layout layout;
    const List *rows; // Subscripts that come before the rest; see scratch.h
    Array *array;
} Group;

typedef struct {
    Draft *draft;
    List *loops;
    List *groups;
    GHashTable *by_access; // Expr to Group
    GHashTable *rows;      // From scratch_rows
    List *in_loops;        // Object: declared inside a loop
    const SourceLoop *loop;
    Expr *condition;    // Inside the statement being rewritten
    Stmt *requirements; // To go before it
} Recovery;

static const char *base_name(const Draft *draft, const Expr *base)
{
    const Object *object = draft_object(draft, base);
    return object ? object->name : base->variable->name;
}

static const char *access_name(const Draft *draft, const Expr *access)
{
    const Expr *base = access->operands[0];
    const char *name =
        base->kind == EXPR_DEREFERENCE ? access_name(draft, base) : base_name(draft, base);
    FOR_EACH (const Landmark, field, draft_fields(draft, access->operands[1]))
        if (!landmark_is_internal(field))
            name = arena_printf("%s_%s", name, field->name);
    return name;
}

static bool has_same_items(const List *first, const List *second)
{
    FOR_EACH (const void, item, first)
        if (!list_has(second, item))
            return false;
    return list_count(first) == list_count(second);
}

static bool is_same_memory(const Group *first, const Group *second)
{
    return expr_equal(first->base, second->base) &&
           memcmp(&first->tables, &second->tables, sizeof first->tables) == 0;
}

static Group *group_for(Recovery *recovery, const Expr *access)
{
    Draft *draft = recovery->draft;
    Group wanted = {.element = access->type, .fields = draft_fields(draft, access->operands[1])};
    wanted.base = follow_tables(draft, access->operands[0], &wanted.tables);
    const Object *object = draft_object(draft, wanted.base);
    if (wanted.base->kind != EXPR_VARIABLE ||
        (wanted.tables.depth > 0 && object && object->is_local && !object->is_captured))
        draft_refuse(draft, "use indices into one array",
                     "it follows pointers that it chooses itself");
    FOR_EACH (Group, group, recovery->groups)
        if (is_same_memory(group, &wanted) && group->element == wanted.element &&
            has_same_items(group->fields, wanted.fields))
            return group;
    wanted.accesses = list_new();
    wanted.keeps_landmarks = true;
    list_add(recovery->groups, arena_copy(&wanted, sizeof wanted));
    return list_last(recovery->groups);
}

static void note_accesses(Recovery *recovery, Expr *expr, bool is_store)
{
    if (expr->kind == EXPR_DEREFERENCE && expr->type->kind != TYPE_POINTER) {
        Group *group = group_for(recovery, expr);
        list_add(group->accesses,
                 arena_copy(&(Access){expr, is_store, recovery->loop}, sizeof(Access)));
        group->is_written |= is_store;
    }
    for (int index = 0; index < expr->count; index++)
        note_accesses(recovery, expr->operands[index], false);
}

static void collect(Recovery *recovery, const Stmt *stmt)
{
    const SourceLoop *outer = recovery->loop;
    if (stmt_is_marker(stmt, "declare") && outer)
        list_add(recovery->in_loops, draft_object(recovery->draft, stmt->expr->operands[0]));
    if (stmt->kind == STMT_ASSIGN) {
        note_accesses(recovery, stmt->assign.value, false);
        note_accesses(recovery, stmt->assign.target, true);
    } else {
        FOR_EACH (Expr, expr, stmt_own_exprs(stmt))
            note_accesses(recovery, expr, false);
    }
    recovery->loop = stmt->origin ? stmt->origin : outer;
    FOR_EACH (const Stmt, part, stmt_parts(stmt))
        collect(recovery, part);
    recovery->loop = outer;
}

// A pitch in bytes must be a whole number of elements, which the guard then checks.
static Expr *term_in_elements(Draft *draft, const Group *group, const Term *term)
{
    Expr *size = expr_index(group->element->size);
    if (term->coefficient % size->integer == 0)
        return expr_scale(term_product(term), term->coefficient / size->integer);
    Expr *pitch = expr_index(1), *rest = expr_index(term->coefficient);
    FOR_EACH (Expr, factor, term->factors) {
        Expr **product = draft_is_invariant(draft, factor) ? &pitch : &rest;
        *product = expr_multiply(*product, draft_without_landmarks(draft, factor));
    }
    const char *name = base_name(draft, group->base);
    if (pitch->kind == EXPR_INTEGER && pitch->integer % size->integer != 0)
        draft_refuse(draft, NULL, "it reaches '%s' at places that are not aligned", name);
    Expr *is_whole = expr_binary(OP_EQUAL, expr_binary(OP_REMAINDER, pitch, size), expr_index(0));
    list_add(draft->region->clauses,
             clause_new(is_whole, arena_printf("the rows of '%s' are not aligned", name)));
    return expr_multiply(expr_binary(OP_DIVIDE, pitch, size), rest);
}

static Expr *position_of(Draft *draft, const Group *group, Expr *offset)
{
    offset = index_difference(offset, fields_offset(group->fields, true));
    // The rows of a table have no base that could take in the place of a field.
    if (group->tables.depth > 0)
        offset = index_sum(offset, fields_offset(group->fields, false));
    if (!group->keeps_landmarks)
        offset = draft_without_landmarks(draft, offset);
    Expr *position = expr_index(0);
    FOR_EACH (const Term, term, polynomial_from_expr(offset))
        position = expr_add(position, term_in_elements(draft, group, term));
    return index_sum(position, expr_index(0));
}

// Gives the first access that does not fit the layout, or NULL.
static const Access *lay_out(const Recovery *recovery, Group *group, Storage storage)
{
    List *positions = list_new();
    FOR_EACH (const Access, access, group->accesses)
        list_add(positions, position_of(recovery->draft, group, access->expr->operands[1]));
    int64_t record_size = 0;
    FOR_EACH (const Landmark, field, group->fields)
        record_size = MAX(record_size, field->record->size);
    group->layout =
        layout_find(recovery->draft, recovery->loops, positions, record_size / group->element->size,
                    storage == STORAGE_USER && !group->tables.depth);
    int conflict = layout_find_conflict(&group->layout, positions, group->is_written);
    return conflict < 0 ? NULL : list_at(group->accesses, conflict);
}

static Storage storage_of(const Recovery *recovery, const Group *group)
{
    const Object *object = group->tables.depth ? NULL : draft_object(recovery->draft, group->base);
    if (!object || object->is_captured)
        return STORAGE_USER;
    return object_is_small(object) && list_has(recovery->in_loops, object) ? STORAGE_PRIVATE
                                                                           : STORAGE_TEMPORARY;
}

// Settles the layout. Accesses that do not fit an array which is only read go to another.
static void settle_layout(Recovery *recovery, Group *group, Storage storage)
{
    Draft *draft = recovery->draft;
    const Access *misfit = lay_out(recovery, group, storage);
    if (misfit) {
        group->keeps_landmarks = false;
        misfit = lay_out(recovery, group, storage);
    }
    Group *other = NULL;
    for (; misfit; misfit = lay_out(recovery, group, storage)) {
        if (group->is_written || storage != STORAGE_USER || list_count(group->accesses) == 1) {
            if (misfit->loop)
                draft->refusal->location = misfit->loop->location;
            draft_refuse(draft, "index it with the same row length everywhere",
                         "it writes '%s' and sees it in more than one shape",
                         base_name(draft, group->base));
        }
        if (!other) {
            other = arena_copy(group, sizeof *group);
            other->accesses = list_new();
            list_add(recovery->groups, other);
        }
        list_add(other->accesses, misfit);
        g_ptr_array_remove(group->accesses, (void *)misfit);
    }
}

// Walking from one member to the next, as (&v.x)[k] does, would reach another array.
static bool stays_in_field(const Draft *draft, const Group *group)
{
    FOR_EACH (const Access, access, group->accesses) {
        Expr *offset = expr_subtract(access->expr->operands[1], fields_offset(group->fields, true));
        FOR_EACH (const Term, term, polynomial_from_expr(draft_without_landmarks(draft, offset))) {
            bool is_whole_step = false;
            FOR_EACH (const Landmark, field, group->fields)
                is_whole_step |=
                    field->type->kind == TYPE_ARRAY || term->coefficient % field->record->size == 0;
            if (!is_whole_step)
                return false;
        }
    }
    return true;
}

static const Group *first_of_memory(const Recovery *recovery, const Group *group)
{
    FOR_EACH (const Group, other, recovery->groups)
        if (is_same_memory(other, group))
            return other;
    return group;
}

static void find_family(const Recovery *recovery, Group *group)
{
    Draft *draft = recovery->draft;
    FOR_EACH (const Group, other, recovery->groups) {
        if (other == group || !is_same_memory(other, group))
            continue;
        if (fields_are_apart(group->fields, other->fields) && stays_in_field(draft, group) &&
            stays_in_field(draft, other))
            group->array->family = first_of_memory(recovery, group);
        else if (group->is_written || other->is_written)
            draft_refuse(draft, NULL, "it writes '%s' and sees it as more than one type",
                         base_name(draft, group->base));
    }
}

static void place_user_array(Draft *draft, Group *group)
{
    Array *array = group->array;
    Expr *size = expr_index(group->element->size);
    Expr *shift = draft_without_landmarks(draft, group->layout.shift);
    Expr *bytes = index_sum(fields_offset(group->fields, false), expr_multiply(shift, size));
    const Type *pointer = type_pointer(group->element);
    if (group->tables.depth > 0) {
        array->base = expr_cast(type_pointer(pointer), group->base);
        return;
    }
    array->base = pointer_at(pointer, group->base, bytes);
    const Object *object = draft_object(draft, group->base);
    array->starts_undefined = object && object->lifetime.starts_undefined;
    array->starts_zero = object && object->lifetime.starts_zero;
    array->is_dead_after = object && object->lifetime.is_dead_after;
    Expr *extent = g_hash_table_lookup(draft->extents, group->base->variable);
    if (extent && expr_is_integer(bytes, 0))
        array->declared_extent = index_exact_quotient(extent, size);
}

static void make_array(Recovery *recovery, Group *group)
{
    Draft *draft = recovery->draft;
    const char *name = access_name(draft, ((const Access *)list_at(group->accesses, 0))->expr);
    Storage storage = storage_of(recovery, group);
    if (storage == STORAGE_PRIVATE) {
        int64_t length = draft_object(draft, group->base)->type->size / group->element->size;
        group->keeps_landmarks = false;
        group->array = array_new_local(name, group->element, storage, 1, &length);
    } else {
        settle_layout(recovery, group, storage);
        Array *array = group->array = array_new_local(name, group->element, storage, 0, NULL);
        array->table_depth = group->tables.depth;
        for (; array->rank < array->table_depth; array->rank++) {
            array->table_steps[array->rank] = group->tables.steps[array->rank];
            array->table_offsets[array->rank] = group->tables.offsets[array->rank];
            array->strides[array->rank] = expr_index(0);
        }
        if (storage == STORAGE_TEMPORARY)
            group->rows = g_hash_table_lookup(recovery->rows, draft_object(draft, group->base));
        int rank =
            array->rank + list_count(group->rows) + list_count(layout_strides(&group->layout));
        if (rank > MAX_RANK)
            draft_refuse(draft, NULL, "'%s' has too many dimensions", name);
        for (; array->rank < list_count(group->rows); array->rank++)
            array->strides[array->rank] =
                array_new_temporary(name, array->element, rank)->strides[array->rank];
        FOR_EACH (Expr, stride, layout_strides(&group->layout))
            array->strides[array->rank++] = stride;
        array->starts_undefined = array->is_dead_after = true;
        if (storage == STORAGE_USER) {
            array->starts_undefined = array->is_dead_after = false;
            place_user_array(draft, group);
        }
    }
    FOR_EACH (const Access, access, group->accesses)
        g_hash_table_insert(recovery->by_access, access->expr, group);
}

static bool is_counted(const Recovery *recovery, const Expr *expr)
{
    if (expr->kind == EXPR_VARIABLE)
        FOR_EACH (const Stmt, loop, recovery->loops)
            if (loop->loop.counter == expr->variable)
                return true;
    for (int index = 0; index < expr->count; index++)
        if (!is_counted(recovery, expr->operands[index]))
            return false;
    return expr->count > 0 ? expr->kind != EXPR_LOAD : draft_is_invariant(recovery->draft, expr);
}

// A temporary is packed anew, so a subscript that runs over into the next row would go astray.
static void keep_within_rows(Recovery *recovery, const Expr *load, int first)
{
    const Array *array = load->array;
    for (int dimension = first + 1; dimension < array->rank; dimension++) {
        Expr *subscript = load->operands[dimension];
        Expr *length =
            index_exact_quotient(array->strides[dimension - 1], array->strides[dimension]);
        if (!length || !is_counted(recovery, subscript))
            draft_refuse(recovery->draft, "allocate it before the nest",
                         "the rows of the temporary array '%s' cannot be told apart", array->name);
        const char *reason = arena_printf("a subscript of '%s' runs past its row", array->name);
        Stmt *both = stmt_block(list_of(stmt_requirement(subscript, 0, INT64_MAX, reason)));
        stmt_append(both,
                    stmt_requirement(index_difference(length, subscript), 1, INT64_MAX, reason));
        stmt_splice(recovery->requirements, stmt_if(recovery->condition, both, NULL));
    }
}

static Expr *replace_accesses(Expr *expr, void *context);

static Expr *load_for(Recovery *recovery, const Group *group, const Expr *access)
{
    Draft *draft = recovery->draft;
    List *subscripts = list_copy(group->rows);
    const Expr *pointer = access->operands[0];
    for (int level = group->tables.depth - 1; level >= 0; level--, pointer = pointer->operands[0]) {
        Expr *offset = replace_accesses(pointer->operands[1], recovery);
        g_ptr_array_insert(subscripts, 0,
                           table_subscript(draft, offset, group->tables.steps[level]));
    }
    Expr *position = position_of(draft, group, replace_accesses(access->operands[1], recovery));
    if (group->array->storage == STORAGE_PRIVATE)
        list_add(subscripts, position);
    else
        list_add_all(subscripts, layout_subscripts(&group->layout, position));
    Expr *load = expr_load(group->array, (Expr **)subscripts->pdata);
    if (group->array->storage == STORAGE_TEMPORARY)
        keep_within_rows(recovery, load, list_count(group->rows));
    return load;
}

static Expr *replace_under(Recovery *recovery, Expr *condition, Expr *expr)
{
    Expr *outer = recovery->condition;
    FOR_EACH (Expr, conjunct, expr_conjuncts(condition))
        if (is_counted(recovery, conjunct))
            recovery->condition = expr_and(recovery->condition, conjunct);
    expr = replace_accesses(expr, recovery);
    recovery->condition = outer;
    return expr;
}

static Expr *replace_accesses(Expr *expr, void *context)
{
    Recovery *recovery = context;
    if (expr->kind == EXPR_DEREFERENCE) {
        const Group *group = g_hash_table_lookup(recovery->by_access, expr);
        if (!group)
            draft_refuse(recovery->draft, NULL, "it uses the value of a pointer that it loads");
        return load_for(recovery, group, expr);
    }
    bool is_logic = expr_is_operation(expr, OP_AND) || expr_is_operation(expr, OP_OR);
    if (expr->kind != EXPR_SELECT && !is_logic)
        return expr_map(expr, replace_accesses, recovery);
    Expr *operands[3] = {replace_accesses(expr->operands[0], recovery)};
    for (int index = 1; index < expr->count; index++) {
        bool holds = is_logic ? expr->op == OP_AND : index == 1;
        operands[index] = replace_under(recovery, holds ? operands[0] : expr_not(operands[0]),
                                        expr->operands[index]);
    }
    return expr_with_operands(expr, operands);
}

static Expr *replace_in_expr(Expr *expr, void *context)
{
    Recovery *recovery = context;
    return draft_without_landmarks(recovery->draft, replace_accesses(expr, recovery));
}

// Memory that the source gives each iteration anew, and that they now share, breaks a promise.
static bool declares_shared_array(const Recovery *recovery, Stmt *loop)
{
    FOR_EACH (const Stmt, marker, stmt_find(loop, STMT_EVALUATE)) {
        const Object *object = draft_declared_object(recovery->draft, marker);
        bool is_own = !object || object_is_small(object);
        FOR_EACH (Expr, row, g_hash_table_lookup(recovery->rows, object))
            is_own |= row->variable == loop->loop.counter;
        if (!is_own)
            return true;
    }
    return false;
}

static Stmt *replace_in_stmt(Stmt *stmt, void *context)
{
    Recovery *recovery = context;
    Stmt *block = recovery->requirements = stmt_block(NULL);
    if (stmt_is_marker(stmt, "declare")) {
        FOR_EACH (const Group, group, recovery->groups)
            if (group->array->storage == STORAGE_PRIVATE &&
                expr_equal(group->base, stmt->expr->operands[0]))
                stmt_append(block, stmt_declare_array(group->array));
        return block;
    }
    Stmt *result = stmt_map_exprs(stmt, replace_in_expr, recovery);
    if (result->kind == STMT_FOR && result->loop.is_promised)
        result->loop.is_promised = !declares_shared_array(recovery, stmt);
    stmt_append(block, stmt_map_parts(result, replace_in_stmt, recovery));
    return block;
}

// A result may carry a pointer past the region, and with it what seemed to die there.
static void keep_results_alive(Draft *draft)
{
    FOR_EACH (const Stmt, stmt, draft->body->children)
        FOR_EACH (const Expr, name,
                  stmt_is_marker(stmt, "result") ? expr_find(stmt->expr, EXPR_VARIABLE) : NULL)
            if (draft_object(draft, name) && stmt->expr->operands[0]->type->kind == TYPE_POINTER)
                draft_object(draft, name)->lifetime.is_dead_after = false;
}

void recover_arrays(Draft *draft)
{
    Recovery recovery = {.draft = draft,
                         .loops = stmt_find(draft->body, STMT_FOR),
                         .groups = list_new(),
                         .by_access = table_new(),
                         .rows = scratch_rows(draft),
                         .in_loops = list_new(),
                         .condition = expr_bool(true)};
    keep_results_alive(draft);
    collect(&recovery, draft->body);
    FOR_EACH (Group, group, recovery.groups)
        make_array(&recovery, group);
    FOR_EACH (Group, group, recovery.groups)
        find_family(&recovery, group);
    draft->body = stmt_flattened(replace_in_stmt(draft->body, &recovery));
}
