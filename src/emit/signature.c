// Needs a routine; gives its parameters, and its body with each array replaced by a window.
#include "emit/signature.h"

#include "ir/walk.h"

#include <string.h>

bool window_stride_is_passed(const Array *array, int dimension, RoutineTarget target)
{
    if (dimension < array->table_depth)
        return target == ROUTINE_GPU;
    // The CPU works on the user's arrays in place, so even a large constant holds there.
    if (target == ROUTINE_CPU && array->storage == STORAGE_USER &&
        array->strides[dimension]->kind == EXPR_INTEGER)
        return false;
    return !array_stride_is_fixed(array, dimension);
}

static Parameter *add_parameter(Signature *signature, ParameterKind kind)
{
    Parameter *parameter = ARENA_NEW(Parameter);
    parameter->kind = kind;
    list_add(signature->parameters, parameter);
    return parameter;
}

static Array *add_window(Signature *signature, Array *array, bool is_written, RoutineTarget target)
{
    Array *window = arena_copy(array, sizeof *array);
    window->table_depth = target == ROUTINE_CPU ? array->table_depth : 0;
    Parameter *pointer = add_parameter(signature, PARAMETER_WINDOW);
    pointer->array = array;
    pointer->window = window;
    pointer->is_written = is_written;
    for (int dimension = 0; dimension < array->rank; dimension++) {
        if (!window_stride_is_passed(array, dimension, target))
            continue;
        const char *name = dimension == 0 && array->rank <= 2
                               ? arena_printf("%s_stride", array->name)
                               : arena_printf("%s_stride%d", array->name, dimension);
        Parameter *stride = add_parameter(signature, PARAMETER_STRIDE);
        stride->variable = variable_new(name, type_index);
        stride->array = array;
        stride->window = window;
        stride->dimension = dimension;
        window->strides[dimension] = expr_variable(stride->variable);
    }
    return window;
}

static void add_value(Signature *signature, Variable *variable, Expr *value)
{
    Parameter *parameter = add_parameter(signature, PARAMETER_VALUE);
    parameter->variable = variable;
    parameter->value = value;
}

// OpenCL takes neither a bool nor a host pointer as an argument, so they travel as integers.
static void add_variable(Signature *signature, Variable *variable, RoutineTarget target,
                         GHashTable *replacements)
{
    TypeKind kind = variable->type->kind;
    if (target == ROUTINE_CPU || (kind != TYPE_BOOL && kind != TYPE_POINTER)) {
        add_value(signature, variable, expr_variable(variable));
        return;
    }
    const Type *type = kind == TYPE_BOOL ? type_int : type_integer(8, false);
    Variable *integer = variable_new(variable->name, type);
    add_value(signature, integer, expr_cast(type, expr_variable(variable)));
    g_hash_table_insert(replacements, variable, expr_cast(variable->type, expr_variable(integer)));
}

static void add_variables_of(List *variables, Expr *expr)
{
    FOR_EACH (Variable, variable, expr_uses(expr).variables_read)
        list_add_once(variables, variable);
}

static Expr *read_thread_limit(Expr *expr, void *thread_limit)
{
    if (!expr_is_intrinsic(expr, "thread_limit"))
        return expr;
    return expr_cast(expr->type, expr_variable(thread_limit));
}

// Adds the windows and notes the scratch arrays, with the variables that place them.
static void add_arrays(Signature *signature, const Uses *uses, RoutineTarget target,
                       GHashTable *replacements, List *variables)
{
    List *arrays = list_copy(uses->arrays_read);
    FOR_EACH (Array, array, uses->arrays_written)
        list_add_once(arrays, array);
    FOR_EACH (Array, array, arrays) {
        if (array->storage == STORAGE_USER || array->storage == STORAGE_TEMPORARY) {
            bool is_written = list_has(uses->arrays_written, array);
            Array *window = add_window(signature, array, is_written, target);
            g_hash_table_insert(replacements, array, window);
        } else if (array->storage == STORAGE_SCRATCH) {
            list_add(signature->scratch_arrays, array);
            add_variables_of(variables, array->base);
            for (int dimension = 0; dimension < array->rank; dimension++)
                add_variables_of(variables, array->strides[dimension]);
        }
    }
}

// The same scratch array, placed by the parameter `thread_limit`.
static Array *place_scratch_array(const Array *array, Variable *thread_limit)
{
    Array *placed = arena_copy(array, sizeof *array);
    placed->base = expr_rewrite(array->base, read_thread_limit, thread_limit);
    for (int dimension = 0; dimension < array->rank; dimension++)
        placed->strides[dimension] =
            expr_rewrite(array->strides[dimension], read_thread_limit, thread_limit);
    return placed;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(Variable *const *)left)->name, (*(Variable *const *)right)->name);
}

Signature routine_signature(const Routine *routine, RoutineTarget target)
{
    Signature signature = {list_new(), list_new(), routine->body};
    GHashTable *replacements = table_new();
    Uses uses = stmt_uses(routine->body);
    list_add_all(uses.arrays_written, routine->stored_through);
    List *variables = list_copy(uses.variables_read);
    add_arrays(&signature, &uses, target, replacements, variables);
    g_ptr_array_sort(variables, compare_names);
    FOR_EACH (Variable, variable, variables)
        add_variable(&signature, variable, target, replacements);
    if (list_count(signature.scratch_arrays) > 0)
        add_parameter(&signature, PARAMETER_SCRATCH);
    if (target == ROUTINE_CPU) {
        Variable *thread_limit = variable_new("thread_limit", type_int);
        add_value(&signature, thread_limit, expr_intrinsic("thread_limit", type_int, 0, NULL));
        signature.body = stmt_rewrite_exprs(signature.body, read_thread_limit, thread_limit);
        List *placed = list_new();
        FOR_EACH (Array, array, signature.scratch_arrays) {
            list_add(placed, place_scratch_array(array, thread_limit));
            g_hash_table_insert(replacements, array, list_last(placed));
        }
        signature.scratch_arrays = placed;
    }
    signature.body = stmt_substitute(signature.body, replacements);
    return signature;
}
