// Needs a stencil's interior; gives it with each small run-time mask read from the routine's
// parameters. Those lie in constant memory, so a weight costs no load and no register.
#include "gpu/masks.h"

#include "gpu/strips.h"

enum {
    FEWEST_WEIGHTS = 3,
    MOST_WEIGHT_BYTES = 400, // OpenCL promises 1 KB for all parameters
};

static Expr **cell_offsets(const Window *window, int cell)
{
    Expr **offsets = ARENA_ARRAY(Expr *, MAX_RANK);
    for (int dimension = window->array->rank - 1; dimension >= 0; dimension--) {
        offsets[dimension] = small(cell % window->extents[dimension]);
        cell /= (int)window->extents[dimension];
    }
    return offsets;
}

// A mask whose size is known only at run time may be smaller than its window.
static Expr *is_read(const Window *window, Expr *const *subscripts)
{
    const Box *box = window->readable;
    Expr *holds = box->is_touched;
    for (int dimension = 0; dimension < window->array->rank; dimension++)
        holds = expr_and(
            holds, within(subscripts[dimension], box->lower[dimension], box->upper[dimension]));
    return holds;
}

static void pass_weights(Lowering *lowering, Masks *masks, Window *window)
{
    Array *array = window->array;
    Expr *first = expr_load(array, window->base);
    Expr *is_there = host_value(lowering, arena_printf("%s_is_on_host", array->name),
                                expr_intrinsic("is_on_host", type_bool, 1, &first));
    masks->requirement = expr_and(masks->requirement, is_there);
    window->tile = declare_array(masks->declarations, arena_printf("%s_weights", array->name),
                                 array->element, STORAGE_PRIVATE, array->rank, window->extents);
    for (int cell = 0; cell < window_cells(window); cell++) {
        Expr **offsets = cell_offsets(window, cell), *subscripts[MAX_RANK];
        for (int dimension = 0; dimension < array->rank; dimension++)
            subscripts[dimension] = expr_offset(
                window->base[dimension], window->lowest[dimension] + offsets[dimension]->integer);
        Expr *load = expr_load(array, subscripts);
        Expr *weight = expr_select(expr_and(is_there, is_read(window, subscripts)),
                                   expr_intrinsic("host_element", array->element, 1, &load),
                                   expr_number(array->element, 0));
        stmt_append(
            masks->declarations,
            stmt_assign(expr_load(window->tile, offsets),
                        host_value(lowering, arena_printf("%s_%d", array->name, cell), weight)));
    }
    decide(lowering, "gpu-constant",
           "the weights of %s go to constant memory, if the host has them", array->name);
}

static bool is_fixed(const Window *window, const List *moving)
{
    Expr *first = expr_load(window->array, window->base);
    return window->array->storage == STORAGE_USER && !expr_mentions_any(first, moving) &&
           list_count(expr_find(first, EXPR_LOAD)) == 1;
}

Masks masks_new(void)
{
    return (Masks){stmt_block(NULL), expr_bool(true), 0};
}

Stmt *masks_take(Lowering *lowering, Masks *masks, Stmt *body, const List *ranges,
                 const List *moving)
{
    if (!may(lowering, "gpu-constant") || !strips_unroll_interior(body))
        return body;
    List *taken = list_new();
    FOR_EACH (Window, window, windows_find(lowering, body, ranges)) {
        if (!is_fixed(window, moving) || !is_fixed(window, range_counters(ranges)) ||
            kernel_footprint(lowering->kernel, window->array)->is_uncertain)
            continue;
        for (int dimension = 0; dimension < window->array->rank; dimension++)
            window->extents[dimension] = window->highest[dimension] - window->lowest[dimension] + 1;
        int64_t bytes = window_cells(window) * MAX(window->array->element->size, type_int->size);
        if (window_cells(window) < FEWEST_WEIGHTS || masks->bytes + bytes > MOST_WEIGHT_BYTES)
            continue;
        masks->bytes += (int)bytes;
        pass_weights(lowering, masks, window);
        list_add(taken, window);
    }
    return windows_read(taken, body, list_new(), NULL);
}
