// Prints statements.
#include "ir/printer.h"

#include <inttypes.h>

#include "ir/kernel.h"

static void print_one(Printer *printer, const Stmt *stmt);

static const char *declare_name(Printer *printer, const void *object, const char *wanted)
{
    if (!g_hash_table_contains(printer->names, object))
        list_add(printer->in_scope, object);
    return printer_name(printer, object, wanted);
}

// Frees the names declared since the scope opened, so that sibling loops can all count with `i`.
static void close_scope(Printer *printer, int opened_at)
{
    while (list_count(printer->in_scope) > opened_at) {
        void *object = g_ptr_array_steal_index(printer->in_scope, printer->in_scope->len - 1);
        g_hash_table_remove(printer->taken, g_hash_table_lookup(printer->names, object));
        g_hash_table_remove(printer->names, object);
    }
}

static void print_nested(Printer *printer, const Stmt *body)
{
    int scope = list_count(printer->in_scope);
    printer_indent(printer, 1);
    printer_stmt(printer, body);
    printer_indent(printer, -1);
    close_scope(printer, scope);
}

static void print_headed(Printer *printer, const char *head, const Stmt *body)
{
    printer_line(printer, "%s%s{", head, *head ? " " : "");
    print_nested(printer, body);
    printer_line(printer, "}");
}

static const char *typed_name(const Printer *printer, const Type *type, const char *name)
{
    const char *spelling = printer_type(printer, type);
    return arena_printf("%s%s%s", spelling, type->kind == TYPE_POINTER ? "" : " ", name);
}

static void print_declare(Printer *printer, const Stmt *stmt)
{
    const Variable *variable = stmt->declare.variable;
    const char *value = "";
    if (stmt->declare.value)
        value = arena_printf(" = %s", printer_converted_expr(printer, stmt->declare.value));
    const char *name = declare_name(printer, variable, variable->name);
    printer_line(printer, "%s%s;", typed_name(printer, variable->type, name), value);
}

static void print_declare_array(Printer *printer, const Array *array)
{
    GString *text = arena_string();
    if (array->storage == STORAGE_SHARED)
        g_string_append_printf(text, "%s ", printer->dialect->shared_keyword);
    const char *name = declare_name(printer, array, array->name);
    g_string_append(text, typed_name(printer, array->element, name));
    for (int dimension = 0; dimension < MAX(array->rank, 1); dimension++)
        g_string_append_printf(text, "[%" PRId64 "]", MAX(array->extents[dimension], 1));
    if (array->alignment)
        g_string_append_printf(text, " __attribute__((aligned(%d)))", array->alignment);
    printer_line(printer, "%s;", text->str);
}

static bool is_vector_access(const Expr *target)
{
    return target->kind == EXPR_LOAD && target->type != target->array->element;
}

static void print_assign(Printer *printer, const Expr *target, Expr *value)
{
    if (is_vector_access(target)) {
        Expr *operands[] = {printer_address(target), value};
        printer_line(printer, "%s;",
                     printer_spell(printer, "vector_store", target->type, "", 2, operands));
        return;
    }
    const char *place = printer_expr(printer, target);
    printer_line(printer, "%s = %s;", place, printer_converted_expr(printer, value));
}

static const char *atomic_name(Operator op)
{
    static const char *const NAMES[] = {
        [OP_ADD] = "add",     [OP_MULTIPLY] = "multiply", [OP_MINIMUM] = "min",
        [OP_MAXIMUM] = "max", [OP_BIT_AND] = "and",       [OP_BIT_OR] = "or",
        [OP_BIT_XOR] = "xor",
    };
    return NAMES[op];
}

static void print_update(Printer *printer, const Stmt *stmt)
{
    const Update *update = &stmt->update;
    Expr *target = update->target, *value = update->value;
    bool is_negated = value->kind == EXPR_UNARY && value->op == OP_NEGATE;
    if (update->is_atomic) {
        Expr *operands[] = {printer_address(target), value};
        printer_line(printer, "%s;",
                     printer_spell(printer, "atomic_update", target->type, atomic_name(update->op),
                                   2, operands));
    } else if (operator_is_extreme(update->op) || is_vector_access(target) ||
               target->type->size < type_int->size) {
        print_one(printer, update_spelled_out(stmt));
    } else if (update->op == OP_ADD && is_negated) {
        const char *place = printer_expr(printer, target);
        printer_line(printer, "%s -= %s;", place, printer_expr(printer, value->operands[0]));
    } else {
        const char *place = printer_expr(printer, target);
        printer_line(printer, "%s %s= %s;", place, operator_spelling(update->op),
                     printer_converted_expr(printer, value));
    }
}

static const Stmt *only_child(const Stmt *stmt)
{
    while (stmt && stmt->kind == STMT_BLOCK && list_count(stmt->children) == 1)
        stmt = list_at(stmt->children, 0);
    return stmt;
}

static void print_if(Printer *printer, const Stmt *stmt)
{
    const char *keyword = "if";
    for (; stmt && stmt->kind == STMT_IF; stmt = only_child(stmt->branch.otherwise)) {
        printer_line(printer, "%s (%s) {", keyword, printer_expr(printer, stmt->branch.condition));
        print_nested(printer, stmt->branch.then);
        keyword = "} else if";
    }
    if (!stmt_is_empty(stmt)) {
        printer_line(printer, "} else {");
        print_nested(printer, stmt);
    }
    printer_line(printer, "}");
}

static void print_for(Printer *printer, const Loop *loop)
{
    int scope = list_count(printer->in_scope);
    const char *lower = printer_converted_expr(printer, loop->lower);
    const char *counter = declare_name(printer, loop->counter, loop->counter->name);
    Expr *test = expr_raw_binary(OP_LESS, type_bool, expr_variable(loop->counter), loop->upper);
    const char *next = arena_printf("%s++", counter);
    if (!expr_is_integer(loop->step, 1))
        next = arena_printf("%s += %s", counter, printer_converted_expr(printer, loop->step));
    if (loop->pragma)
        printer_line(printer, "#pragma %s", loop->pragma);
    if (printer->dialect == &DIALECT_PLAIN && (loop->is_independent || loop->is_reorderable))
        printer_line(printer, "// %s", loop->is_independent ? "independent" : "reorderable");
    const char *start = typed_name(printer, loop->counter->type, counter);
    print_headed(
        printer,
        arena_printf("for (%s = %s; %s; %s)", start, lower, printer_expr(printer, test), next),
        loop->body);
    close_scope(printer, scope);
}

static const char *optional_expr(Printer *printer, const Expr *expr)
{
    return expr ? printer_expr(printer, expr) : "";
}

static void print_source_loop(Printer *printer, const Stmt *stmt)
{
    printer_stmt(printer, stmt->repeat.start);
    const char *head = arena_printf("%s (; %s; %s)", stmt->repeat.tests_last ? "do" : "for",
                                    optional_expr(printer, stmt->repeat.condition),
                                    optional_expr(printer, stmt->repeat.next));
    print_headed(printer, head, stmt->repeat.body);
}

static void print_launch(Printer *printer, const Stmt *stmt)
{
    const Kernel *kernel = stmt->kernel;
    if (printer->print_launch) {
        printer->print_launch(printer, stmt, printer->launch_context);
        return;
    }
    const char *head =
        arena_printf("launch %s: %s, %d axes, %d sum axes", kernel->name, shape_name(kernel->shape),
                     list_count(kernel->axes), list_count(kernel->sum_axes));
    print_headed(printer, head, kernel_as_loops(kernel));
}

// A nested block needs braces only to end the life of what it declares.
static void print_block(Printer *printer, const Stmt *block)
{
    FOR_EACH (const Stmt, child, block->children)
        if (child->kind == STMT_DECLARE || child->kind == STMT_DECLARE_ARRAY) {
            print_headed(printer, "", block);
            return;
        }
    printer_stmt(printer, block);
}

static void print_tested(Printer *printer, const char *keyword, const Expr *test, const Stmt *body)
{
    print_headed(printer, arena_printf("%s (%s)", keyword, printer_expr(printer, test)), body);
}

static void print_one(Printer *printer, const Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_BLOCK:
        print_block(printer, stmt);
        break;
    case STMT_DECLARE:
        print_declare(printer, stmt);
        break;
    case STMT_DECLARE_ARRAY:
        print_declare_array(printer, stmt->array);
        break;
    case STMT_ASSIGN:
        print_assign(printer, stmt->assign.target, stmt->assign.value);
        break;
    case STMT_UPDATE:
        print_update(printer, stmt);
        break;
    case STMT_IF:
        print_if(printer, stmt);
        break;
    case STMT_FOR:
        print_for(printer, &stmt->loop);
        break;
    case STMT_WHILE:
        if (stmt->repeat.pragma)
            printer_line(printer, "#pragma %s", stmt->repeat.pragma);
        print_tested(printer, "while", stmt->repeat.condition, stmt->repeat.body);
        break;
    case STMT_BREAK:
        printer_line(printer, "break;");
        break;
    case STMT_EVALUATE:
        printer_line(printer, "%s;", optional_expr(printer, stmt->expr));
        break;
    case STMT_REQUIRE:
        printer_line(printer, "// require %" PRId64 " <= %s <= %" PRId64, stmt->require.lowest,
                     printer_expr(printer, stmt->require.value), stmt->require.highest);
        break;
    case STMT_LAUNCH:
        print_launch(printer, stmt);
        break;
    case STMT_COMMENT:
        printer_line(printer, "// %s", stmt->text);
        break;
    case STMT_RETURN:
        printer_line(printer, "return%s%s;", stmt->expr ? " " : "",
                     optional_expr(printer, stmt->expr));
        break;
    case STMT_SOURCE_LOOP:
        print_source_loop(printer, stmt);
        break;
    case STMT_CONTINUE:
        printer_line(printer, "continue;");
        break;
    case STMT_SWITCH:
        print_tested(printer, "switch", stmt->branch.condition, stmt->branch.then);
        break;
    case STMT_CASE:
        printer_line(printer, "%s%s:", stmt->expr ? "case " : "default",
                     optional_expr(printer, stmt->expr));
        break;
    case STMT_LABEL:
        printer_line(printer, "%s:;", stmt->text);
        break;
    case STMT_GOTO:
        printer_line(printer, "goto %s;", stmt->text ? stmt->text : "*");
        break;
    case STMT_OPAQUE:
        print_headed(printer, arena_printf("<%s>", stmt->opaque.what),
                     stmt_block(stmt->opaque.children));
        break;
    }
}

void printer_stmt(Printer *printer, const Stmt *stmt)
{
    stmt = only_child(stmt);
    if (stmt && stmt->kind != STMT_BLOCK)
        print_one(printer, stmt);
    else if (stmt)
        FOR_EACH (const Stmt, child, stmt->children)
            print_one(printer, child);
}
