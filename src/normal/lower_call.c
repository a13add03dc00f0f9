// Needs a source call; inlines it, or spells out what a function of the C library does.
#include "normal/lower.h"

#include "normal/kept.h"
#include "support/words.h"

#include <math.h>
#include <string.h>

// Those that C, OpenCL and CUDA all have, with one meaning.
static const char MATH_FUNCTIONS[] =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 exp10 "
    "expm1 fabs fdim floor fma fmax fmin fmod hypot ldexp log log10 log1p log2 logb nextafter pow "
    "remainder rint round sin sinh sqrt tan tanh tgamma trunc";

// The function that a source expression surely names or points to, or NULL.
static Function *function_named(const Frame *frame, const Expr *pointer)
{
    while (pointer->kind == EXPR_CAST || pointer->kind == EXPR_ADDRESS)
        pointer = pointer->operands[0];
    if (pointer->kind != EXPR_VARIABLE)
        return pointer->kind == EXPR_OPAQUE ? (Function *)pointer->type->function : NULL;
    if (!facts_is_unchanged(frame->facts, pointer->variable))
        return NULL;
    const Stmt *declaration = facts_usage(frame->facts, pointer->variable)->declaration;
    if (declaration && declaration->declare.value &&
        !expr_mentions(declaration->declare.value, pointer->variable))
        return function_named(frame, declaration->declare.value);
    return frame->pointees ? g_hash_table_lookup(frame->pointees, pointer->variable) : NULL;
}

static Expr *as_direct_call(Lowering *lowering, const Expr *call)
{
    Expr *direct = expr_new(EXPR_CALL, call->type, call->count - 1, call->operands + 1);
    direct->function = function_named(lowering->frame, call->operands[0]);
    if (!direct->function)
        draft_refuse(lowering->draft,
                     "call the function by name, or pass it by name from this file",
                     "line %d has a call through a pointer", lowering->line);
    return direct;
}

// `self` is the address of the object that a constructor is called for, or NULL.
static Expr *inline_call(Lowering *lowering, Expr *call, Expr *self)
{
    const Function *function = call->function;
    int depth = 1;
    bool is_recursive = lowering->frame->function == function;
    for (const Frame *frame = lowering->frame->caller; frame; frame = frame->caller, depth++)
        is_recursive |= frame->function == function;
    // A recursion that constants steer, as over the levels of a pyramid, may come to an end.
    if (is_recursive && (depth > MAX_INLINE_DEPTH || !lowering->frame->has_constants))
        draft_refuse(lowering->draft, "write it as a loop", "it calls '%s', which is recursive",
                     function->name);
    if (depth > MAX_INLINE_DEPTH)
        draft_refuse(lowering->draft, NULL, "its calls are nested more than %d deep",
                     MAX_INLINE_DEPTH);
    int first = self != NULL;
    if (first + call->count != list_count(function->parameters))
        draft_refuse(lowering->draft, "give it a prototype",
                     "line %d calls '%s' with the wrong number of arguments", lowering->line,
                     function->name);
    Frame *caller = lowering->frame;
    Frame frame = {.function = function,
                   .facts = facts_of(lowering->draft->known_facts, function),
                   .caller = caller,
                   .places = table_new(),
                   .pointees = table_new()};
    for (int index = 0; index < first + call->count; index++) {
        Variable *parameter = list_at(function->parameters, index);
        Function *pointee =
            index < first ? NULL : function_named(caller, call->operands[index - first]);
        if (pointee && facts_is_unchanged(frame.facts, parameter)) {
            g_hash_table_insert(frame.pointees, parameter, pointee);
            continue;
        }
        Expr *argument =
            index < first ? self : lower_value(lowering, call->operands[index - first]);
        if ((argument->type->kind == TYPE_POINTER) != (parameter->type->kind == TYPE_POINTER))
            draft_refuse(lowering->draft, "give it a prototype",
                         "line %d calls '%s' with an argument of the wrong type", lowering->line,
                         function->name);
        if (argument->kind == EXPR_INTEGER && type_is_integral(parameter->type) &&
            facts_is_unchanged(frame.facts, parameter) &&
            !facts_usage(frame.facts, parameter)->is_addressed) {
            g_hash_table_insert(frame.places, parameter, expr_cast(parameter->type, argument));
            frame.has_constants = true;
            continue;
        }
        lowering->frame = &frame;
        lower_copy(lowering, lower_declare(lowering, parameter), argument);
        lowering->frame = caller;
    }
    if (type_is_scalar(function->result))
        frame.result = expr_variable(variable_new(function->name, function->result));
    else if (function->result->kind != TYPE_VOID)
        frame.result = lower_new_object(lowering, function->name, function->result);
    lowering->frame = &frame;
    lower_function_body(lowering);
    lowering->frame = caller;

    // A body that ends by setting the result, and has no other way out, gives it as an expression.
    List *statements = lowering->block->children;
    const Stmt *last = list_last(statements);
    if (last->kind != STMT_ASSIGN || last->assign.target != frame.result)
        return frame.result;
    g_ptr_array_set_size(statements, list_count(statements) - 1);
    return last->assign.value;
}

// The double name of a function of floats or doubles, which has this result.
static const char *math_name(const char *name, const Type *type, const char *names)
{
    if (type == type_float && g_str_has_suffix(name, "f"))
        name = arena_printf("%.*s", (int)strlen(name) - 1, name);
    return word_is_among(name, names) ? name : NULL;
}

static Expr *classify(const char *name, Expr *value)
{
    Expr *magnitude = expr_math("fabs", value->type, 1, &value);
    Expr *infinity = expr_real(value->type, INFINITY);
    if (word_is_among(name, "isnan isnanf"))
        return expr_binary(OP_NOT_EQUAL, value, value);
    if (word_is_among(name, "isfinite finite finitef"))
        return expr_less(magnitude, infinity);
    if (word_is_among(name, "isinf"))
        return expr_binary(OP_EQUAL, magnitude, infinity);
    Expr *is_highest = expr_binary(OP_EQUAL, value, infinity);
    Expr *is_lowest = expr_binary(OP_EQUAL, value, expr_unary(OP_NEGATE, infinity));
    return expr_subtract(expr_cast(type_int, is_highest), expr_cast(type_int, is_lowest));
}

// The powers that one operation gives exactly, as they do under any C compiler; else NULL.
static Expr *small_power(Lowering *lowering, Expr *base, const Expr *exponent)
{
    if (exponent->kind != EXPR_REAL || (exponent->real != 2 && fabs(exponent->real) != 1))
        return NULL;
    if (exponent->real != 2)
        return exponent->real > 0 ? base : expr_binary(OP_DIVIDE, expr_number(base->type, 1), base);
    Expr *narrow =
        base->kind == EXPR_CAST && base->operands[0]->type == type_float ? base->operands[0] : base;
    base = expr_cast(base->type, lower_temporary(lowering, "base", narrow));
    return expr_multiply(base, base);
}

static Expr *lower_math(Lowering *lowering, Expr *call)
{
    const char *name = call->function->name;
    if (call->count < 1 || call->count > 3)
        return NULL;
    const Type *type = call->operands[0]->type;
    const char *function = math_name(name, type, MATH_FUNCTIONS);
    const char *rounding = math_name(name, type, "lround llround lrint llrint nearbyint");
    bool is_test = word_is_among(name, "isnan isnanf isfinite finite finitef isinf isinf_sign");
    bool is_magnitude = word_is_among(name, "abs labs llabs") && type_is_integral(type);
    if (!is_magnitude && !(type_is_float(type) && (function || rounding || is_test)))
        return NULL;
    Expr *values[3];
    lower_values(lowering, call->count, call->operands, values);
    Expr *power = function && g_str_equal(function, "pow")
                      ? small_power(lowering, values[0], values[1])
                      : NULL;
    if (function)
        return power ? power : expr_math(function, call->type, call->count, values);
    if (rounding)
        return expr_cast(
            call->type,
            expr_math(g_str_has_suffix(rounding, "round") ? "round" : "rint", type, 1, values));
    Expr *value = lower_temporary(lowering, "value", values[0]);
    if (is_magnitude)
        return expr_maximum(value, expr_unary(OP_NEGATE, value));
    return expr_cast(call->type, classify(name, value));
}

// What an argument points to before it is converted to void *, down to the innermost element.
static const Type *pointee_of(const Expr *argument)
{
    while (argument->kind == EXPR_CAST && argument->type == type_pointer(type_void))
        argument = argument->operands[0];
    const Type *type = argument->type->element ? argument->type->element : type_void;
    while (type->kind == TYPE_ARRAY)
        type = type->element;
    return type == type_void ? type_integer(1, false) : type;
}

// Sets `bytes` at `to` from `from`, or to copies of `byte`, one element at a time.
static void emit_fill(Lowering *lowering, const Type *type, Expr *to, Expr *from, Expr *byte,
                      Expr *bytes)
{
    Expr *size = lower_size(lowering, type);
    bool is_zero = byte && expr_is_integer(byte, 0);
    if (byte && !is_zero && (type->kind != TYPE_INTEGER))
        draft_refuse(lowering->draft, "fill it with a loop",
                     "line %d fills memory with a byte other than 0", lowering->line);
    to = lower_temporary(lowering, "to", to);
    from = from ? lower_temporary(lowering, "from", from) : NULL;
    byte = byte ? lower_temporary(lowering, "byte", expr_cast(type_integer(1, false), byte)) : NULL;
    Expr *operands[] = {expr_cast(type_index, bytes), size};
    HiddenLoop loop =
        lower_open_loop(lowering, expr_intrinsic("quotient", type_index, 2, operands));
    Expr *offset = expr_multiply(loop.counter, size);
    Expr *element = place_at(type, pointer_advanced(to, offset));
    if (from) {
        lower_copy(lowering, element, place_at(type, pointer_advanced(from, offset)));
    } else if (is_zero) {
        lower_zero(lowering, element);
    } else {
        const Type *bits = type_integer(8, false);
        Expr *ones = expr_integer(bits, 0x0101010101010101);
        lower_copy(lowering, element, expr_multiply(expr_cast(bits, byte), ones));
    }
    lower_close_loop(lowering, loop);
}

static Expr *lower_fill(Lowering *lowering, Expr *call)
{
    Expr *values[3];
    lower_values(lowering, 3, call->operands, values);
    const Type *type = pointee_of(call->operands[0]);
    bool copies = call_is_among(call, "memcpy");
    if (copies && expr_is_integer(values[2], type->size) &&
        types_share_bits(type, pointee_of(call->operands[1]))) {
        values[0] = lower_temporary(lowering, "to", values[0]);
        lower_copy(lowering, place_at(type, values[0]),
                   expr_reinterpreted(type, place_at(pointee_of(call->operands[1]), values[1])));
        return values[0];
    }
    if (copies && type != pointee_of(call->operands[1]))
        draft_refuse(lowering->draft, NULL, "line %d copies bytes from one type to another",
                     lowering->line);
    values[0] = lower_temporary(lowering, "to", values[0]);
    lowering->fills_padding = true;
    emit_fill(lowering, type, values[0], copies ? values[1] : NULL, copies ? NULL : values[1],
              values[2]);
    lowering->fills_padding = false;
    return values[0];
}

bool lower_is_kept(const Lowering *lowering, const Variable *pointer)
{
    FOR_EACH (const Stmt, stmt, lowering->draft->region->kept)
        if (stmt_managed_pointer(lowering->draft->facts, stmt) == pointer &&
            (stmt->kind == STMT_DECLARE || stmt->expr->kind == EXPR_ASSIGN))
            return true;
    return false;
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
    Type type = {.kind = TYPE_ARRAY, .size = -1, .count = -1, .element = pointer->type->element};
    Expr *address =
        lower_new_object(lowering, pointer->name, arena_copy(&type, sizeof type))->operands[0];
    if (call_is_among(call, "calloc"))
        emit_fill(lowering, pointee_of(expr_variable(pointer)), address, NULL, expr_index(0),
                  expr_multiply(sizes[0], sizes[1]));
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
    Type type = {.kind = TYPE_ARRAY, .size = -1, .count = -1, .element = start->type};
    Expr *first = lower_new_object(lowering, name, arena_copy(&type, sizeof type))->operands[0];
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

static bool frees_own_allocation(Lowering *lowering, Expr *call)
{
    const Expr *pointer =
        call_is_among(call, "free") ? expr_without_casts(call->operands[0]) : NULL;
    return pointer && pointer->kind == EXPR_VARIABLE &&
           (g_ptr_array_remove(lowering->allocations, pointer->variable) ||
            is_kept_call(lowering, call));
}

static void lower_assumption(Lowering *lowering, Expr *promise)
{
    if (list_count(expr_find(promise, EXPR_CALL)) || list_count(expr_find(promise, EXPR_ASSIGN)) ||
        list_count(expr_find(promise, EXPR_OPAQUE)) || !type_is_integral(promise->type))
        return;
    if (promise->kind == EXPR_CAST && promise->operands[0]->type == type_bool)
        promise = promise->operands[0];
    Expr *condition = lower_value(lowering, promise);
    if (condition->type == type_bool)
        lower_emit(lowering, stmt_marker("assume", 1, &condition));
}

bool lower_construction(Lowering *lowering, Expr *place, Expr *value)
{
    if (value->kind != EXPR_CALL || !value->function->constructs || !value->function->body)
        return false;
    inline_call(lowering, value, place->operands[0]);
    return true;
}

Expr *lower_call(Lowering *lowering, Expr *call)
{
    const Function *function = call->function;
    if (function->is_pointed_to)
        return lower_call(lowering, as_direct_call(lowering, call));
    if (function->rounds_otherwise && lowering->draft->options->is_strict)
        draft_refuse(lowering->draft, NULL, "--fp=strict asks for the very bits of '%s' on line %d",
                     function->name, lowering->line);
    if (function->constructs && function->body && call->type != type_void) {
        Expr *object = lower_new_object(lowering, "object", call->type);
        lower_construction(lowering, object, call);
        return object;
    }
    Expr *special = NULL;
    if (lowering->draft->lower_special && lowering->draft->lower_special(lowering, call, &special))
        return special;
    if (call_is_assumption(call)) {
        lower_assumption(lowering, call->operands[0]);
        return expr_bool(true);
    }
    if (call_is_among(call, "expect expect_with_probability assume_aligned"))
        return lower_value(lowering, call->operands[0]);
    if (call_is_among(call, "std::move std::forward") && call->count == 1)
        return lower_value(lowering, call->operands[0]);
    if (call_is_among(call, "prefetch")) {
        lower_effects(lowering, call->operands[0]);
        return NULL;
    }
    if (frees_own_allocation(lowering, call))
        return NULL;
    if (call_is_among(call, "memset memcpy") && call->count == 3)
        return lower_fill(lowering, call);
    Expr *value = function->is_from_system ? lower_math(lowering, call) : NULL;
    if (value || (value = lower_bit_function(lowering, call)))
        return value;
    if (function->body)
        return inline_call(lowering, call, NULL);
    if (function->is_from_system)
        draft_refuse(lowering->draft, "move the call out of the nest",
                     "line %d calls '%s', which cannot run in a kernel", lowering->line,
                     function->name);
    draft_refuse(lowering->draft, "define it in this file or in a header, as static inline",
                 "line %d calls '%s', whose body is not known", lowering->line, function->name);
}
