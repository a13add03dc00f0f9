// Needs a kernel's source tree; gives what one of its threads does, with every call inlined and
// each argument taken apart into scalars.
#include "cuda/thread.h"

#include "normal/lower.h"
#include "support/words.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_ARGUMENT_SCALARS = 200,
};

static const char PRIMITIVE_PREFIX[] = "heddle_device_";
static const char PURE_PRIMITIVES[] = "ones leading_zeros bits volatile address";
static const char ACTING_PRIMITIVES[] =
    "barrier warp_barrier fence count ballot active_lanes shuffle print stop";
static const char AXIS_NAMES[3][2] = {"x", "y", "z"};

ThreadCode *thread_new(const Unit *unit, const Function *kernel, const Options *options)
{
    Setting setting = {options, unit, kernel, table_new(), NULL, NULL, NULL};
    ThreadCode *code = ARENA_NEW(ThreadCode);
    Draft *draft = code->draft = draft_new(&setting, list_of(kernel->body));
    code->origin = arena_copy(&(SourceLoop){kernel->location, NULL}, sizeof(SourceLoop));
    code->shared = list_new();
    code->pointers = list_new();
    code->arguments = list_new();
    code->restricted = list_new();
    code->constants = list_new();
    draft->region->location = kernel->location;
    list_add(draft->region->loops, code->origin);
    for (int axis = 0; axis < 3; axis++) {
        const char *name = AXIS_NAMES[axis];
        code->thread[axis] = variable_new(arena_printf("thread_%s", name), type_unsigned);
        code->block[axis] = variable_new(arena_printf("block_%s", name), type_unsigned);
        const char *threads = arena_printf("shape->grid[%d] * shape->block[%d]", axis, axis);
        code->extent[axis] =
            draft_capture(draft, arena_printf("threads_%s", name), type_int, threads)->variable;
        code->block_size[axis] =
            draft_capture(draft, arena_printf("block_size_%s", name), type_unsigned,
                          arena_printf("shape->block[%d]", axis))
                ->variable;
        code->grid_size[axis] = draft_capture(draft, arena_printf("grid_size_%s", name),
                                              type_unsigned, arena_printf("shape->grid[%d]", axis))
                                    ->variable;
    }
    return code;
}

static void add_key(void *key, void *value, void *table)
{
    g_hash_table_insert(table, key, value);
}

static GHashTable *table_copy(GHashTable *table)
{
    GHashTable *copy = table_new();
    g_hash_table_foreach(table, add_key, copy);
    return copy;
}

ThreadCode *thread_with_body(const ThreadCode *code, Stmt *body)
{
    ThreadCode *copy = arena_copy(code, sizeof *code);
    Draft *draft = copy->draft = arena_copy(code->draft, sizeof *draft);
    Region *region = draft->region = arena_copy(draft->region, sizeof *region);
    draft->body = body;
    draft->entry_values = table_copy(draft->entry_values);
    draft->definitions = stmt_block(NULL);
    draft->promised_loops = list_new();
    region->loops = list_copy(region->loops);
    region->captures = list_copy(region->captures);
    region->clauses = list_new();
    return copy;
}

Expr *thread_in_launch(const ThreadCode *code, int axis)
{
    Expr *first =
        expr_multiply(expr_variable(code->block[axis]), expr_variable(code->block_size[axis]));
    return expr_cast(type_int, expr_add(first, expr_variable(code->thread[axis])));
}

// They are declared in heddle_naive.h.
bool thread_is_dialect_name(const Variable *variable)
{
    return variable->declaration->kind == DECLARED_GLOBAL &&
           g_str_has_suffix(variable->declaration->location.file, "heddle_naive.h");
}

// NULL for a constant.
static Expr *dialect_value(const ThreadCode *code, const char *name)
{
    int axis = g_ascii_tolower(name[strlen(name) - 1]) == 'y';
    if (word_is_among(name, "idx idy coalesced_idy"))
        return thread_in_launch(code, axis);
    Variable *value = word_is_among(name, "tidx tidy")               ? code->thread[axis]
                      : word_is_among(name, "bidx bidy")             ? code->block[axis]
                      : word_is_among(name, "blockDimX blockDimY")   ? code->block_size[axis]
                      : word_is_among(name, "gridDimX gridDimY")     ? code->grid_size[axis]
                      : word_is_among(name, "globalDimX globalDimY") ? code->extent[axis]
                                                                     : NULL;
    return value ? expr_cast(type_int, expr_variable(value)) : NULL;
}

Expr *thread_reach(ThreadCode *code, const Capture *pointer, bool is_forward)
{
    const char *side = is_forward ? "after" : "before";
    const char *text = arena_printf("heddle_cuda_bytes_%s(%s)", side, pointer->text);
    FOR_EACH (const Capture, known, code->draft->region->captures)
        if (g_str_equal(known->text, text))
            return expr_variable(known->variable);
    const char *name = arena_printf("bytes_%s_%s", side, pointer->variable->name);
    Capture *capture = draft_capture(code->draft, name, type_index, text);
    capture->is_read = true;
    return expr_variable(capture->variable);
}

bool thread_value_is_on_host(const ThreadCode *code, Expr *value)
{
    FOR_EACH (const Variable, variable, expr_uses(value).variables_read)
        if (!draft_find_capture(code->draft, variable))
            return false;
    return list_count(expr_find(value, EXPR_DEREFERENCE)) == 0 &&
           list_count(expr_find(value, EXPR_INTRINSIC)) == 0;
}

void thread_disable(ThreadCode *code, const char *optimisation)
{
    Options *options = arena_copy(code->draft->options, sizeof *options);
    options->disabled = list_copy(options->disabled);
    list_add(options->disabled, optimisation);
    code->draft->options = options;
}

static Expr *string_of(Expr *argument)
{
    argument = expr_without_casts(argument);
    return argument->kind == EXPR_OPAQUE && argument->name[0] == '"' ? argument : NULL;
}

// printf("%s", c ? "a" : "b") becomes two calls, each with its own literal.
static void lower_print_of_choice(Lowering *lowering, const Expr *call, int index, Expr *choice)
{
    Expr *operands[] = {choice->operands[0], NULL, NULL};
    for (int side = 1; side <= 2; side++) {
        operands[side] = expr_new(EXPR_CALL, call->type, call->count, call->operands);
        operands[side]->function = call->function;
        operands[side]->operands[index] = choice->operands[side];
    }
    lower_effects(lowering, expr_new(EXPR_SELECT, call->type, 3, operands));
}

static void lower_print(Lowering *lowering, Expr *call)
{
    Expr **values = ARENA_ARRAY(Expr *, call->count);
    for (int index = 0; index < call->count; index++) {
        Expr *choice = expr_without_casts(call->operands[index]);
        if (choice->kind == EXPR_SELECT && !type_is_integral(choice->type) &&
            !type_is_float(choice->type)) {
            lower_print_of_choice(lowering, call, index, choice);
            return;
        }
    }
    for (int index = 0; index < call->count; index++) {
        values[index] = string_of(call->operands[index]);
        if (!values[index] && call->operands[index]->type->kind == TYPE_POINTER)
            draft_refuse(lowering->draft, NULL, "line %d prints a string that is not a literal",
                         lowering->location.line);
        if (!values[index])
            values[index] =
                lower_temporary(lowering, "printed", lower_value(lowering, call->operands[index]));
    }
    lower_emit(lowering, stmt_marker("print", call->count, values));
}

static void lower_failed_assertion(Lowering *lowering, Expr *call)
{
    Expr *format = expr_new(EXPR_OPAQUE, type_void, 0, NULL);
    format->name = "\"%s:%d: a kernel's assertion `%s' failed\\n\"";
    Expr *values[] = {format, string_of(call->operands[1]),
                      expr_integer(type_int, lowering->location.line),
                      string_of(call->operands[0])};
    if (!values[1] || !values[3])
        draft_refuse(lowering->draft, NULL, "line %d has an unusual assertion",
                     lowering->location.line);
    lower_emit(lowering, stmt_marker("stop", 4, values));
}

static bool lower_primitive(void *context, Expr *call, Expr **value)
{
    Lowering *lowering = context;
    const Function *function = call->function;
    if (call_is_among(call, "printf")) {
        lower_print(lowering, call);
        *value = expr_integer(type_int, call->count - 1);
        return true;
    }
    if (call_is_among(call, "__assert_fail")) {
        lower_failed_assertion(lowering, call);
        return true;
    }
    if (!function->is_from_system || !g_str_has_prefix(function->name, PRIMITIVE_PREFIX))
        return lower_library_call(lowering, call, value);
    const char *name = function->name + strlen(PRIMITIVE_PREFIX);
    Expr **operands = ARENA_ARRAY(Expr *, call->count + 1);
    lower_values(lowering, call->count, call->operands, operands);
    *value = expr_intrinsic(name, call->type, call->count, operands);
    if (call->type == type_void)
        lower_emit(lowering, stmt_evaluate(*value));
    else if (!word_is_among(name, PURE_PRIMITIVES))
        *value = lower_temporary(lowering, expr_is_atomic(*value) ? "old" : name, *value);
    return true;
}

bool expr_is_atomic(const Expr *expr)
{
    return expr && expr->kind == EXPR_INTRINSIC && g_str_has_prefix(expr->name, "atomic_");
}

Expr *stmt_primitive(const Stmt *stmt)
{
    Expr *expr = stmt->kind == STMT_EVALUATE ? stmt->expr
                 : stmt->kind == STMT_ASSIGN ? stmt->assign.value
                                             : NULL;
    if (!expr || expr->kind != EXPR_INTRINSIC)
        return NULL;
    return expr_is_atomic(expr) || word_is_among(expr->name, ACTING_PRIMITIVES) ? expr : NULL;
}

Stmt *leave_if(Expr *condition)
{
    return stmt_if(condition, stmt_block(list_of(stmt_new(STMT_BREAK))), NULL);
}

List *functions_reached(const Function *kernel)
{
    List *functions = list_of(kernel);
    FOR_EACH (const Function, function, functions)
        FOR_EACH (const Expr, call, stmt_find_exprs(function->body, EXPR_CALL))
            list_add_once(functions, call->function);
    return functions;
}

List *outer_variables(const Function *kernel)
{
    List *variables = list_new();
    FOR_EACH (const Function, function, functions_reached(kernel))
        FOR_EACH (const Expr, use, stmt_find_exprs(function->body, EXPR_VARIABLE))
            if (!variable_is_automatic(use->variable))
                list_add_once(variables, use->variable);
    return variables;
}

Capture *capture_of_global(const Region *region, const Variable *variable)
{
    FOR_EACH (Capture, capture, region->captures)
        if (g_strcmp0(capture->text + (capture->text[0] == '&'), variable->declaration->spelling) ==
            0)
            return capture;
    return NULL;
}

static Variable *const *built_in_values(const ThreadCode *code, const Variable *variable)
{
    const char *spelling = variable->declaration->spelling;
    return g_strcmp0(spelling, "::threadIdx") == 0  ? code->thread
           : g_strcmp0(spelling, "::blockIdx") == 0 ? code->block
           : g_strcmp0(spelling, "::blockDim") == 0 ? code->block_size
           : g_strcmp0(spelling, "::gridDim") == 0  ? code->grid_size
                                                    : NULL;
}

// Gives NULL for a variable that is the host's like any other global.
static Expr *place_outer_variable(ThreadCode *code, Lowering *lowering, const Variable *variable)
{
    if (thread_is_dialect_name(variable)) {
        Expr *value = dialect_value(code, variable->name);
        code->is_in_dialect = true;
        return value ? lower_temporary(lowering, variable->name, value) : NULL;
    }
    Variable *const *values = built_in_values(code, variable);
    if (values) {
        Expr *place = lower_new_object(lowering, variable->name, variable->type);
        for (int axis = 0; axis < 3; axis++) {
            Field field = {AXIS_NAMES[axis], type_unsigned, axis * type_unsigned->size};
            lower_copy(lowering, lower_field(lowering, place, field), expr_variable(values[axis]));
        }
        return place;
    }
    if (!variable->declaration->is_shared)
        return NULL;
    SharedObject shared = {variable_new(variable->name, type_pointer(type_void)),
                           variable->type->size};
    if (shared.bytes < 0 && (variable->type->kind != TYPE_ARRAY || variable->type->count >= 0))
        draft_refuse(code->draft, NULL, "the shared variable '%s' has an unusual type",
                     variable->name);
    list_add(code->shared, arena_copy(&shared, sizeof shared));
    g_hash_table_add(code->draft->entry_values, shared.address);
    return place_at(variable->type, expr_variable(shared.address));
}

static const char *scalar_spelling(const Type *type)
{
    if (type->kind == TYPE_POINTER)
        return "void *";
    if (type->kind != TYPE_INTEGER)
        return type == type_bool ? "bool" : type == type_float ? "float" : "double";
    const char *name = type->size == 1   ? "char"
                       : type->size == 2 ? "short"
                       : type->size == 4 ? "int"
                                         : "long";
    return arena_printf("%ssigned %s", type->is_signed ? "" : "un", name);
}

static void take_scalar(ThreadCode *code, Lowering *lowering, Expr *place, const char *name,
                        const char *text)
{
    const Type *type = place->type;
    bool is_pointer = type->kind == TYPE_POINTER;
    bool is_typed = !is_pointer || type_is_integral(type->element) || type_is_float(type->element);
    Capture *capture =
        draft_capture(code->draft, name, is_typed ? type : type_pointer(type_void), text);
    list_add(code->arguments, capture);
    if (is_pointer)
        list_add(code->pointers, capture);
    lower_copy(lowering, place, expr_variable(capture->variable));
}

// Compilers lay out a lambda's captures differently.
static bool has_known_layout(const Type *type)
{
    return type->fields && !g_str_has_prefix(type->spelling, "(lambda");
}

// Copies the part of an argument that starts `offset` bytes into it.
static void take_argument(ThreadCode *code, Lowering *lowering, Expr *place, const char *name,
                          const char *address, int64_t offset)
{
    const Type *type = place->type;
    if (list_count(code->draft->region->captures) > MOST_ARGUMENT_SCALARS)
        draft_refuse(code->draft, "pass the large ones in device memory",
                     "its arguments hold more than %d numbers", MOST_ARGUMENT_SCALARS);
    if (type_is_scalar(type)) {
        take_scalar(code, lowering, place, name,
                    arena_printf("*(%s const *)((const char *)%s + %" PRId64 ")",
                                 scalar_spelling(type), address, offset));
    } else if (type->kind == TYPE_ARRAY && type->size >= 0) {
        for (int64_t at = 0; at < type->size; at += type->element->size)
            take_argument(
                code, lowering,
                place_at(type->element, pointer_advanced(place->operands[0], expr_index(at))),
                arena_printf("%s_%" PRId64, name, at / type->element->size), address, offset + at);
    } else if (has_known_layout(type)) {
        FOR_EACH (const Field, field, type->fields)
            take_argument(code, lowering, lower_field(lowering, place, *field),
                          arena_printf("%s_%s", name, field->name), address,
                          offset + field->offset);
    } else if (!type->is_empty) {
        draft_refuse(code->draft, "pass plain structs", "its argument '%s' is a '%s'", name,
                     type->spelling);
    }
}

static void take_parameter(ThreadCode *code, Lowering *lowering, Variable *parameter,
                           const char *address)
{
    Expr *place = lower_declare(lowering, parameter);
    if (parameter->declaration->is_reference)
        take_scalar(code, lowering, place, parameter->name, arena_printf("(void *)%s", address));
    else
        take_argument(code, lowering, place, parameter->name, address, 0);
    if (parameter->declaration->is_restricted)
        list_add(code->restricted, ((const Capture *)list_last(code->pointers))->variable);
}

static Stmt *drop_promise(Stmt *stmt, void *context)
{
    (void)context;
    return stmt_is_marker(stmt, "assume") || stmt_is_marker(stmt, "extent") ? NULL : stmt;
}

void thread_lower(ThreadCode *code)
{
    Draft *draft = code->draft;
    const Function *kernel = draft->function;
    if (draft->body)
        return;
    Frame root = {.function = kernel, .facts = draft->facts, .places = table_new()};
    Frame frame = {
        .function = kernel, .facts = draft->facts, .caller = &root, .places = table_new()};
    Lowering lowering = {.draft = draft,
                         .frame = &frame,
                         .root = &root,
                         .block = stmt_block(NULL),
                         .opening = stmt_block(NULL),
                         .loop = code->origin,
                         .location = kernel->location,
                         .line = kernel->location.line,
                         .outer_scalars = list_new(),
                         .mentioned = list_new(),
                         .landmarks = list_new(),
                         .allocations = list_new()};
    draft->lower_special = lower_primitive;
    // The captures are spelled at the end of the file, where every global can be seen.
    draft->region->location.line = G_MAXINT;
    FOR_EACH (Variable, variable, outer_variables(kernel))
        g_hash_table_insert(root.places, variable, place_outer_variable(code, &lowering, variable));
    int argument = 0;
    FOR_EACH (Variable, parameter, kernel->parameters)
        if (*parameter->name)
            take_parameter(code, &lowering, parameter, arena_printf("arguments[%d]", argument++));
    lower_function_body(&lowering);
    if (list_count(lowering.allocations) > 0)
        draft_refuse(draft, NULL, "it allocates memory");
    draft->region->location = kernel->location;
    stmt_splice(lowering.opening, lowering.block);
    draft->body = stmt_rewrite(lowering.opening, drop_promise, NULL);
    promote_objects(draft);
    FOR_EACH (const Variable, variable, outer_variables(kernel))
        if (variable->declaration->is_constant_memory && capture_of_global(draft->region, variable))
            list_add(code->constants, capture_of_global(draft->region, variable)->variable);
}
