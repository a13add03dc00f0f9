// Needs the body of one point; gives code for several neighbouring points that loads their inputs
// as vectors, runs the body on private copies and stores the outputs as vectors.
//
//     y[i] += a * x[i];    =>    x_values[0..3] = x[i..i+3]; y_values[0..3] = y[i..i+3];
//                                for (lane < 4) y_values[lane] += a * x_values[lane];
//                                y[i..i+3] = y_values[0..3];
#include "gpu/vectorise.h"

#include "gpu/access.h"

enum {
    MAX_LANES = 8,
    MAX_SLOPE = 4,
    // A larger body hides the time of its accesses, and costs too much to repeat.
    MAX_UNROLLED_SIZE = 1200,
    MAX_PRIVATE_BYTES = 192,
};

// Accesses that together cover `slope` consecutive elements for each point.
typedef struct {
    int slope;
    Expr *members[MAX_SLOPE];
    bool is_loaded, is_stored;
} Stream;

static Expr *access_at_distance(const List *accesses, Expr *base, int wanted)
{
    int64_t distance;
    FOR_EACH (const Access, access, accesses)
        if (access_distance(access->load, base, &distance) && distance == wanted)
            return access->load;
    return NULL;
}

static bool is_member(const Stream *stream, const Expr *load)
{
    for (int index = 0; index < stream->slope; index++)
        if (expr_equal(stream->members[index], load))
            return true;
    return false;
}

static Stream *stream_of(const List *streams, const Expr *load)
{
    FOR_EACH (Stream, stream, streams)
        if (is_member(stream, load))
            return stream;
    return NULL;
}

// The stream that holds `load`, or NULL if its neighbours leave gaps.
static Stream *stream_around(const List *accesses, Expr *load, int slope)
{
    Stream *stream = ARENA_NEW(Stream);
    stream->slope = slope;
    for (int back = 1; back < slope && access_at_distance(accesses, load, -1); back++)
        load = access_at_distance(accesses, load, -1);
    for (int index = 0; index < slope; index++)
        if (!(stream->members[index] = access_at_distance(accesses, load, index)))
            return NULL;
    return stream;
}

// A vector touches all its elements, so the body must too.
static bool settle_directions(Stream *stream, const List *accesses, Stmt *body)
{
    const Array *array = stream->members[0]->array;
    stream->is_stored = list_has(stmt_uses(body).arrays_written, array);
    FOR_EACH (const Access, access, accesses) {
        if (is_member(stream, access->load))
            stream->is_loaded |= !access->is_write;
        else if (stream->is_stored && access->load->array == array)
            return false;
    }
    for (int index = 0; index < stream->slope; index++)
        if (!(stream->is_stored ? surely_writes : surely_reads)(body, stream->members[index]))
            return false;
    return true;
}

// Two streams of one array that are not whole vectors apart are never both aligned.
static bool can_all_align(const Vectors *vectors)
{
    int64_t distance;
    FOR_EACH (const Stream, one, vectors->streams)
        FOR_EACH (const Stream, other, vectors->streams)
            if (access_distance(one->members[0], other->members[0], &distance) &&
                distance % vectors->lanes != 0)
                return false;
    return true;
}

static List *find_streams(const Kernel *kernel, Stmt *body, const Variable *counter)
{
    List *accesses = accesses_of(body), *locals = declared_variables(body), *streams = list_new();
    if (order_matters(accesses))
        return NULL;
    FOR_EACH (const Access, access, accesses) {
        Expr *load = access->load;
        int slope = access_slope(load, counter);
        bool is_indirect =
            expr_mentions_any(load, locals) || list_count(expr_find(load, EXPR_LOAD)) > 1;
        bool is_unsteady = slope == 0 || (slope == SLOPE_IRREGULAR && is_indirect);
        if (is_unsteady || stream_of(streams, load) || list_has(kernel->scattered, load->array))
            continue;
        if (is_indirect || slope < 1 || slope > MAX_SLOPE || !allows_vectors(load->array))
            return NULL;
        Stream *stream = stream_around(accesses, load, slope);
        if (!stream || !is_member(stream, load) || !settle_directions(stream, accesses, body))
            return NULL;
        list_add(streams, stream);
    }
    return streams;
}

Vectors *vectors_find(Lowering *lowering, Stmt *body, Variable *counter)
{
    if (!may(lowering, "gpu-vectorise") || stmt_has_loops(body))
        return NULL;
    Vectors *vectors = ARENA_NEW(Vectors);
    *vectors = (Vectors){body, counter, MAX_LANES, find_streams(lowering->kernel, body, counter)};
    int bytes_per_point = 0;
    List *arrays = list_new();
    FOR_EACH (const Stream, stream, vectors->streams) {
        const Array *array = stream->members[0]->array;
        vectors->lanes = MIN(vectors->lanes, VECTOR_BYTES / (int)array->element->size);
        bytes_per_point += stream->slope * (int)MAX(array->element->size, type_int->size);
        list_add(arrays, array);
    }
    while (vectors->lanes > 1 && (vectors->lanes * bytes_per_point > MAX_PRIVATE_BYTES ||
                                  vectors->lanes * code_size(body) > MAX_UNROLLED_SIZE))
        vectors->lanes /= 2;
    if (list_count(vectors->streams) == 0 || vectors->lanes == 1 || !can_all_align(vectors))
        return NULL;
    decide(lowering, "gpu-vectorise", "each thread moves %d elements of %s at once, if aligned",
           vectors->lanes, array_names(arrays));
    return vectors;
}

static Expr *stream_at(const Vectors *vectors, const Stream *stream, Expr *first)
{
    return expr_replace(stream->members[0], vectors->counter, first);
}

Expr *vectors_are_aligned(const Vectors *vectors, Expr *first)
{
    Expr *all = expr_bool(true);
    FOR_EACH (const Stream, stream, vectors->streams) {
        Expr *load = stream_at(vectors, stream, first);
        all = expr_and(all, is_aligned(load, vectors->lanes * (int)load->type->size));
    }
    return all;
}

static void copy_stream(Stmt *block, const Vectors *vectors, const Stream *stream, Array *values,
                        Expr *group, Expr *first, bool is_store)
{
    int lanes = vectors->lanes;
    for (int part = 0; part < stream->slope; part++) {
        Expr *global = as_vector(shifted(stream_at(vectors, stream, first), part * lanes), lanes);
        Expr *place = expr_offset(expr_scale(group, stream->slope * lanes), part * lanes);
        Expr *copy = as_vector(element(values, place), lanes);
        stmt_append(block, is_store ? stmt_assign(global, copy) : stmt_assign(copy, global));
    }
}

static void copy_streams(Stmt *block, const Vectors *vectors, const List *copies, Expr *first,
                         int groups, Expr *spacing, bool is_store)
{
    Repeat group = {0};
    for (int index = 0; index < list_count(vectors->streams); index++) {
        const Stream *stream = list_at(vectors->streams, index);
        if (!(is_store ? stream->is_stored : stream->is_loaded))
            continue;
        if (!group.body)
            group = unrolled(block, "group", groups);
        Expr *start = expr_add(first, widen(expr_multiply(group.counter, spacing)));
        copy_stream(group.body, vectors, stream, list_at(copies, index), group.counter, start,
                    is_store);
    }
}

Stmt *vectors_run(const Vectors *vectors, Expr *first, int groups, Expr *spacing)
{
    Stmt *block = stmt_block(NULL);
    List *copies = list_new();
    FOR_EACH (const Stream, stream, vectors->streams) {
        const Array *array = stream->members[0]->array;
        Array *values =
            declare_array(block, arena_printf("%s_values", array->name), array->element,
                          STORAGE_PRIVATE, 1, (int64_t[]){groups * vectors->lanes * stream->slope});
        if (vectors->lanes > 1)
            values->alignment = vectors->lanes * (int)array->element->size;
        list_add(copies, values);
    }
    copy_streams(block, vectors, copies, first, groups, spacing, false);

    Repeat group = unrolled(block, "group", groups);
    Repeat lane = unrolled(group.body, "item", vectors->lanes);
    Expr *point = expr_add(expr_scale(group.counter, vectors->lanes), lane.counter);
    Stmt *body = vectors->body;
    for (int index = 0; index < list_count(copies); index++) {
        const Stream *stream = list_at(vectors->streams, index);
        for (int member = 0; member < stream->slope; member++) {
            Expr *place = expr_offset(expr_scale(point, stream->slope), member);
            body = stmt_replace_expr(body, stream->members[member],
                                     element(list_at(copies, index), place));
        }
    }
    Expr *offset = expr_add(expr_multiply(group.counter, spacing), lane.counter);
    stmt_splice(lane.body, at_counter(vectors->counter, expr_add(first, widen(offset)), body));

    copy_streams(block, vectors, copies, first, groups, spacing, true);
    return block;
}
