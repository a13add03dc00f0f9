// Needs a sum over an array of structs; gives one that loads whole each struct that it only reads,
// and stores neighbouring fields of its results in pairs.
//
//     f(body_x[j], body_y[j], body_z[j])    =>    fields[0..3] = body_x[j..];  f(fields[0], ...)
#include "gpu/records.h"

#include "gpu/access.h"

enum {
    MOST_FIELDS = 4
};

// The fields of a struct that fills a vector, in their order in memory.
typedef struct {
    Array *fields[MOST_FIELDS];
    int count;
} Record;

// How many bytes its base lies past a pointer.
static Expr *offset_of(const Array *array)
{
    Expr *base = expr_without_casts(array->base);
    return expr_is_operation(base, OP_ADD) ? base->operands[1] : expr_index(0);
}

static bool is_field(const Array *array)
{
    return array->family && array->storage == STORAGE_USER && array->rank == 1 &&
           array->table_depth == 0 && array->element != type_bool && !array->may_coincide &&
           array->strides[0]->kind == EXPR_INTEGER && offset_of(array)->type == type_index;
}

// The field so many places after another, if the kernel only reads it, or else only writes it.
static Array *field_at(const Kernel *kernel, const Array *first, int place, bool is_written)
{
    FOR_EACH (const Footprint, footprint, kernel->footprints) {
        Array *array = footprint->array;
        int64_t distance;
        if (is_field(array) && array->family == first->family && array->element == first->element &&
            expr_equal(array->strides[0], first->strides[0]) &&
            !(is_written ? footprint->read : footprint->written) &&
            expr_constant_difference(offset_of(array), offset_of(first), &distance) &&
            distance == place * first->element->size)
            return array;
    }
    return NULL;
}

// Gives false unless the kernel reads every field of a struct that starts with this one.
static bool find_record(const Kernel *kernel, const Array *first, Record *record)
{
    if (!is_field(first))
        return false;
    int64_t count = first->strides[0]->integer;
    if ((count != 2 && count != MOST_FIELDS) || count * first->element->size > VECTOR_BYTES)
        return false;
    record->count = (int)count;
    for (int place = 0; place < count; place++)
        if (!(record->fields[place] = field_at(kernel, first, place, false)))
            return false;
    return true;
}

static Expr *lies_whole(const Record *record)
{
    Expr *first = element(record->fields[0], expr_index(0));
    int64_t size = first->type->size;
    Expr *holds = expr_intrinsic("is_aligned", type_bool, 2,
                                 (Expr *[]){first, expr_index(record->count * size)});
    for (int place = 1; place < record->count; place++) {
        Expr *operands[] = {first, element(record->fields[place], expr_index(0)),
                            expr_index(place * size)};
        holds = expr_and(holds, expr_intrinsic("has_field", type_bool, 3, operands));
    }
    return holds;
}

// The subscripts at which the body surely reads more than one field.
static List *shared_subscripts(const Record *record, Stmt *body)
{
    List *subscripts = list_new();
    const List *assigned = stmt_uses(body).variables_written, *locals = declared_variables(body);
    FOR_EACH (const Access, access, accesses_of(body)) {
        Expr *subscript = access->load->count == 1 ? access->load->operands[0] : NULL;
        if (!subscript || has_loads(subscript) || expr_mentions_any(subscript, locals) ||
            expr_mentions_any(subscript, assigned))
            continue;
        int reads = 0;
        for (int place = 0; place < record->count; place++)
            reads += surely_reads(body, element(record->fields[place], subscript));
        if (reads > 1)
            add_distinct(subscripts, subscript);
    }
    return subscripts;
}

// The first field's name, less the field.
static const char *record_name(const Record *record)
{
    const char *name = record->fields[0]->name, *end = g_strrstr(name, "_");
    return arena_printf("%.*s_fields", end ? (int)(end - name) : INT16_MAX, name);
}

static Array *declare_fields(Stmt *block, const Record *record)
{
    const Array *first = record->fields[0];
    Array *copy = declare_array(block, record_name(record), first->element, STORAGE_PRIVATE, 1,
                                (int64_t[]){record->count});
    copy->alignment = record->count * (int)first->element->size;
    return copy;
}

static Stmt *with_record(const Record *record, Expr *subscript, Stmt *body)
{
    Stmt *block = stmt_block(NULL);
    Array *first = record->fields[0], *copy = declare_fields(block, record);
    stmt_append(block, stmt_assign(as_vector(element(copy, small(0)), record->count),
                                   as_vector(element(first, subscript), record->count)));
    for (int place = 0; place < record->count; place++)
        body = stmt_replace_expr(body, element(record->fields[place], subscript),
                                 element(copy, small(place)));
    stmt_splice(block, body);
    return block;
}

// Whether two statements are the only stores to two fields that make an aligned pair.
static bool find_pair(const Kernel *kernel, const Stmt *first, const Stmt *second, Record *pair)
{
    if (first->kind != STMT_ASSIGN || second->kind != STMT_ASSIGN)
        return false;
    const Expr *target = first->assign.target;
    if (target->kind != EXPR_LOAD || !is_field(target->array))
        return false;
    const Expr *offset = offset_of(target->array);
    int64_t bytes = 2 * target->type->size;
    *pair = (Record){
        {field_at(kernel, target->array, 0, true), field_at(kernel, target->array, 1, true)}, 2};
    int stores = 0;
    FOR_EACH (const Access, access, accesses_of(kernel_point(kernel)))
        stores += access->load->array == pair->fields[0] || access->load->array == pair->fields[1];
    return pair->fields[0] && pair->fields[1] && stores == 2 && offset->kind == EXPR_INTEGER &&
           offset->integer % bytes == 0 && target->array->strides[0]->integer % 2 == 0 &&
           expr_equal(second->assign.target, element(pair->fields[1], target->operands[0]));
}

static Stmt *with_pairs(const Kernel *kernel, Expr **requirement)
{
    const List *children = stmt_children(kernel->after);
    Stmt *block = stmt_block(NULL);
    for (int index = 0; index < list_count(children); index++) {
        Stmt *first = list_at(children, index);
        Record pair;
        if (index + 1 == list_count(children) ||
            !find_pair(kernel, first, list_at(children, index + 1), &pair)) {
            stmt_append(block, first);
            continue;
        }
        const Stmt *second = list_at(children, ++index);
        Array *copy = declare_fields(block, &pair);
        stmt_append(block, stmt_assign(element(copy, small(0)), first->assign.value));
        stmt_append(block, stmt_assign(element(copy, small(1)), second->assign.value));
        stmt_append(block, stmt_assign(as_vector(first->assign.target, 2),
                                       as_vector(element(copy, small(0)), 2)));
        *requirement = expr_and(*requirement, lies_whole(&pair));
    }
    return block;
}

Kernel *kernel_with_records(Lowering *lowering, Expr **requirement)
{
    const Kernel *kernel = lowering->kernel;
    if (list_count(kernel->sum_axes) == 0 || !may(lowering, "gpu-fields") ||
        !may(lowering, "gpu-vectorise"))
        return NULL;
    Kernel *copy = arena_copy(kernel, sizeof *kernel);
    *requirement = expr_bool(true);
    FOR_EACH (const Footprint, footprint, kernel->footprints) {
        Record record;
        if (!find_record(kernel, footprint->array, &record))
            continue;
        const List *subscripts = shared_subscripts(&record, kernel->body);
        FOR_EACH (Expr, subscript, subscripts)
            copy->body = with_record(&record, subscript, copy->body);
        if (list_count(subscripts) > 0)
            *requirement = expr_and(*requirement, lies_whole(&record));
    }
    if (copy->body == kernel->body)
        return NULL;
    copy->after = with_pairs(kernel, requirement);
    return copy;
}
