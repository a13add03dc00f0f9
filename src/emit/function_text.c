// Pieces of generated functions that C, CUDA and OpenCL C have in common.
#include "emit/function_text.h"

#include "ir/walk.h"

const char *dialect_type_name(const Dialect *dialect, const Type *type)
{
    Dialect types_only = *dialect;
    types_only.reserved = NULL;
    return printer_type(printer_new(&types_only, NULL), type);
}

const char *typed_helper_name(const Dialect *dialect, const char *stem, const Type *type)
{
    return g_strdelimit(arena_printf("%s_%s", stem, dialect_type_name(dialect, type)), " ", '_');
}

GString *helper_text(const char *name, const char *text, const char *const *fields)
{
    GString *helper = g_string_append(arena_string(), text);
    for (; fields && *fields; fields += 2)
        g_string_replace(helper, fields[0], fields[1], 0);
    g_string_replace(helper, "$N", arena_printf("heddle_%s", name), 1);
    return helper;
}

void reserve_called_names(Printer *printer, Stmt *body)
{
    GHashTable *seen = table_new_by_name();
    FOR_EACH (const Expr, call, stmt_find_exprs(body, EXPR_MATH)) {
        const char *names[] = {call->name, arena_printf("%sf", call->name)};
        if (g_hash_table_add(seen, (void *)call->name))
            for (size_t index = 0; index < G_N_ELEMENTS(names); index++)
                printer_name(printer, variable_new(names[index], type_void), names[index]);
    }
}

void print_list(Printer *printer, const char *head, const List *items, const char *tail)
{
    GString *text = arena_string();
    FOR_EACH (const char, item, items)
        g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "", item);
    printer_line(printer, "%s(%s)%s", head, text->str, tail);
}
