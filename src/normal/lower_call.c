// Needs a source call; inlines it, unless its name already tells what it does.
#include "normal/lower.h"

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
    const Function *function = function_named(lowering->frame, call->operands[0]);
    if (!function)
        draft_refuse(lowering->draft,
                     "call the function by name, or pass it by name from this file",
                     "line %d has a call through a pointer", lowering->line);
    return expr_call(function, call->type, call->count - 1, call->operands + 1);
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
    if (lower_free(lowering, call))
        return NULL;
    Expr *value = lower_standard_call(lowering, call);
    if (value)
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
