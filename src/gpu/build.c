// Shorthand for the pieces that GPU routines are made of.
#include "gpu/build.h"

enum {
    MATH_CALL_SIZE = 12
};

Expr *small(int64_t value)
{
    return expr_integer(type_int, value);
}

Expr *narrow(Expr *value)
{
    return expr_cast(type_int, value);
}

Expr *widen(Expr *value)
{
    return expr_cast(type_index, value);
}

Expr *widen_terms(Expr *value)
{
    if (!expr_is_operation(value, OP_ADD))
        return widen(value);
    return expr_add(widen_terms(value->operands[0]), widen_terms(value->operands[1]));
}

Expr *divide(Expr *value, Expr *divisor)
{
    return expr_binary(OP_DIVIDE, value, divisor);
}

Expr *modulo(Expr *value, Expr *divisor)
{
    return expr_binary(OP_REMAINDER, value, divisor);
}

Expr *divide_up(Expr *value, Expr *divisor)
{
    return divide(expr_offset(expr_add(value, divisor), -1), divisor);
}

Expr *round_down(Expr *value, int multiple)
{
    if (multiple == 1)
        return value;
    return expr_binary(OP_BIT_AND, value, expr_integer(value->type, -multiple));
}

Expr *at_least(Expr *left, Expr *right)
{
    return expr_binary(OP_GREATER_EQUAL, left, right);
}

Expr *equals(Expr *left, Expr *right)
{
    return expr_binary(OP_EQUAL, left, right);
}

Expr *within(Expr *value, Expr *lower, Expr *upper)
{
    return expr_and(at_least(value, lower), expr_less(value, upper));
}

Expr *ceiling_log2(Expr *value, int most)
{
    Expr *result = small(most);
    for (int power = most - 1; power >= 0; power--) {
        Expr *fits = expr_binary(OP_LESS_EQUAL, value, expr_integer(value->type, 1 << power));
        result = expr_select(fits, small(power), result);
    }
    return result;
}

int log2_of(int power_of_two)
{
    return g_bit_nth_msf((gulong)power_of_two, -1);
}

Expr *device_value(const char *name)
{
    return expr_intrinsic(name, type_index, 0, NULL);
}

Expr *grid_value(const char *name)
{
    return widen(expr_intrinsic(name, type_unsigned, 0, NULL));
}

Expr *declare_thread(Stmt *block)
{
    return stmt_let(block, "thread", expr_intrinsic("thread", type_int, 0, NULL));
}

Expr *named(Stmt *block, const char *name, Expr *value)
{
    bool is_simple = value->kind == EXPR_VARIABLE || value->kind == EXPR_INTEGER;
    return is_simple ? value : stmt_let(block, name, value);
}

Stmt *barrier(void)
{
    return stmt_evaluate(expr_intrinsic("barrier", type_void, 0, NULL));
}

bool stmt_is_barrier(const Stmt *stmt)
{
    return stmt->kind == STMT_EVALUATE && expr_is_intrinsic(stmt->expr, "barrier");
}

Expr *is_aligned(Expr *load, int bytes)
{
    return expr_intrinsic("address_is_aligned", type_bool, 2, (Expr *[]){load, small(bytes)});
}

Array *declare_array(Stmt *block, const char *name, const Type *element, Storage storage, int rank,
                     const int64_t *extents)
{
    Array *array = array_new_local(name, element, storage, rank, extents);
    stmt_append(block, stmt_declare_array(array));
    return array;
}

Expr *element(Array *array, Expr *subscript)
{
    return expr_load(array, &subscript);
}

Expr *element2(Array *array, Expr *row, Expr *column)
{
    return expr_load(array, (Expr *[]){row, column});
}

Expr *as_vector(Expr *load, int lanes)
{
    return expr_load_vector(load->array, load->operands, lanes);
}

Expr *shifted(Expr *load, int amount)
{
    Expr **subscripts = arena_copy(load->operands, sizeof(Expr *) * (size_t)load->count);
    subscripts[load->count - 1] = expr_offset(subscripts[load->count - 1], amount);
    return expr_load(load->array, subscripts);
}

Repeat loop_between(Stmt *block, const char *name, Expr *lower, Expr *upper, Expr *step)
{
    Variable *counter = variable_new(name, lower->type);
    Stmt *body = stmt_block(NULL), *loop = stmt_for_step(counter, lower, upper, step, body);
    // To unroll it, a compiler would divide by the step.
    if (step->kind != EXPR_INTEGER)
        loop->loop.pragma = "unroll 1";
    stmt_append(block, loop);
    return (Repeat){expr_variable(counter), body};
}

Repeat repeat(Stmt *block, const char *name, int count, const char *pragma)
{
    if (count == 1)
        return (Repeat){small(0), block};
    Repeat loop = loop_between(block, name, small(0), small(count), small(1));
    ((Stmt *)list_last(block->children))->loop.pragma = pragma;
    return loop;
}

Repeat unrolled(Stmt *block, const char *name, int count)
{
    return repeat(block, name, count, "unroll");
}

Stmt *when(Stmt *block, Expr *condition)
{
    if (expr_is_integer(condition, 1))
        return block;
    Stmt *then = stmt_block(NULL);
    if (expr_is_integer(condition, 0))
        return then;
    Stmt *branch = stmt_new(STMT_IF);
    branch->branch.condition = condition;
    branch->branch.then = then;
    stmt_append(block, branch);
    return then;
}

Stmt *declaration_if(Expr *condition, Stmt *declaration)
{
    if (declaration->kind != STMT_DECLARE || !declaration->declare.value)
        return declaration;
    Variable *variable = declaration->declare.variable;
    return stmt_declare(variable, expr_select(condition, declaration->declare.value,
                                              expr_number(variable->type, 0)));
}

Stmt *at_counter(Variable *counter, Expr *value, Stmt *body)
{
    Stmt *block = stmt_block(NULL);
    if (stmt_mentions(body, counter))
        stmt_append(block, stmt_declare(counter, value));
    stmt_splice(block, body);
    return stmt_clone(block);
}

const char *array_names(const List *arrays)
{
    GString *names = arena_string();
    FOR_EACH (const Array, array, arrays)
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", array->name);
    return names->str;
}

void add_distinct(List *exprs, Expr *expr)
{
    FOR_EACH (const Expr, other, exprs)
        if (expr_equal(other, expr))
            return;
    list_add(exprs, expr);
}

bool has_loads(Expr *expr)
{
    return list_count(expr_find(expr, EXPR_LOAD)) > 0;
}

static bool count_node(Expr *expr, void *size)
{
    *(int *)size += expr->kind == EXPR_MATH ? MATH_CALL_SIZE : 1;
    return true;
}

int code_size(Stmt *stmt)
{
    int size = 0;
    stmt_visit_exprs(stmt, count_node, &size);
    return size;
}
