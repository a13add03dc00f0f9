// Needs a program; gives the test, for the user's own function, of whether a call is too small to
// be worth entering. The user's compiler can then fold it, or schedule it among its own code.
#include "emit/host.h"

#include "heddle_runtime.h"
#include "ir/printer.h"
#include "ir/walk.h"

#include <string.h>

enum {
    LONGEST_TEST = 2000 // In characters
};

typedef struct {
    const Module *module;
    const Region *region;
    int length;
    bool has_failed;
    bool is_hint; // The guard tests it again, so a value's first peek will do
} Speller;

static const char *spell(Speller *speller, const Expr *expr);

static const char *fail(Speller *speller)
{
    speller->has_failed = true;
    return "";
}

// Addresses are worked out as integers.
static const char *converted(const Speller *speller, const Type *type, const char *value)
{
    const char *name = type->kind == TYPE_POINTER ? "long" : host_passed_type(type);
    return glue_cast(speller->module, name, value);
}

static const char *reinterpreted(const Speller *speller, const char *type, const char *value)
{
    return arena_printf(speller->module->is_cxx ? "reinterpret_cast< %s >(%s)" : "(%s)(%s)", type,
                        value);
}

static const char *spell_variable(Speller *speller, const Variable *variable)
{
    FOR_EACH (const Capture, capture, speller->region->captures) {
        if (capture->variable != variable || !capture->is_read)
            continue;
        if (variable->type->kind == TYPE_POINTER)
            return reinterpreted(speller, "long", capture->text);
        return converted(speller, variable->type, capture->text);
    }
    const Stmt *prologue = speller->region->prologue;
    FOR_EACH (const Stmt, assignment, stmt_find((Stmt *)prologue, STMT_ASSIGN))
        if (assignment->assign.target->variable == variable && !speller->is_hint)
            return fail(speller);
    FOR_EACH (const Stmt, stmt, stmt_children(prologue))
        if (stmt->kind == STMT_DECLARE && stmt->declare.variable == variable)
            return spell(speller, stmt->declare.value);
    return fail(speller);
}

// An atomic load is an ordinary one that may alias any type.
static const char *spell_peek(Speller *speller, const Expr *peek)
{
    if (type_is_float(peek->type) || peek->type->size < type_int->size)
        return fail(speller);
    const char *type = peek->type->kind == TYPE_POINTER ? "long" : host_passed_type(peek->type);
    const char *address = spell(speller, peek->operands[0]);
    return arena_printf("__atomic_load_n(%s, 0)",
                        reinterpreted(speller, arena_printf("const %s *", type), address));
}

static const char *spell_binary(Speller *speller, const Expr *expr)
{
    const char *left = spell(speller, expr->operands[0]);
    const char *right = spell(speller, expr->operands[1]);
    if (expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM) {
        speller->length += (int)(strlen(left) + strlen(right));
        return arena_printf("(%s %s %s ? %s : %s)", right, expr->op == OP_MINIMUM ? "<" : ">", left,
                            right, left);
    }
    // How a quotient is rounded does not matter to an estimate.
    bool divides = expr->op == OP_FLOOR_DIVIDE;
    if (divides && expr->operands[1]->kind != EXPR_INTEGER)
        return fail(speller);
    return arena_printf("(%s %s %s)", left, divides ? "/" : operator_spelling(expr->op), right);
}

static const char *spell(Speller *speller, const Expr *expr)
{
    enum {
        NODE_LENGTH = 12
    };
    if ((speller->length += NODE_LENGTH) > LONGEST_TEST || speller->has_failed)
        return fail(speller);
    if (expr->kind == EXPR_VARIABLE)
        return spell_variable(speller, expr->variable);
    if (expr->kind == EXPR_INTEGER && expr->integer > INT32_MIN && expr->integer <= INT32_MAX)
        return converted(speller, expr->type, arena_printf("%d", (int)expr->integer));
    if (expr->kind == EXPR_REAL && expr->real >= 0 && expr->real <= INT32_MAX &&
        expr->real == (int)expr->real)
        return converted(speller, expr->type, arena_printf("%d", (int)expr->real));
    if (expr->kind == EXPR_CAST && expr->type->size >= type_int->size)
        return converted(speller, expr->type, spell(speller, expr->operands[0]));
    if (expr->kind == EXPR_UNARY)
        return arena_printf("(%s%s)", operator_spelling(expr->op),
                            spell(speller, expr->operands[0]));
    if (expr->kind == EXPR_BINARY)
        return spell_binary(speller, expr);
    if (expr->kind == EXPR_SELECT)
        return arena_printf("(%s ? %s : %s)", spell(speller, expr->operands[0]),
                            spell(speller, expr->operands[1]), spell(speller, expr->operands[2]));
    if (expr_is_intrinsic(expr, "peek"))
        return spell_peek(speller, expr);
    return fail(speller);
}

const char *glue_size_test(const Module *module, const Program *program)
{
    Speller speller = {.module = module, .region = program->region};
    // One loop's count needs no conversion to a double.
    Expr *size = program->iterations;
    if (size->kind == EXPR_CAST && size->operands[0]->type == type_index)
        size = size->operands[0];
    const char *text = spell(&speller, size);
    // While the runtime is quiet, no value that the test loads can be on a device.
    return speller.has_failed ? NULL
                              : arena_printf("__atomic_load_n(%s, 0) > 0 && %s <= %d",
                                             HEDDLE_STATE_NAME, text, HEDDLE_SMALL_ITERATIONS);
}

const char *glue_version_test(const Module *module, const Program *version)
{
    Speller speller = {.module = module, .region = version->region, .is_hint = true};
    const char *text = spell(&speller, version->region->version_test);
    return speller.has_failed ? NULL : text;
}
