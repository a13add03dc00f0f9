// The printer's names, types and lines.
#include "ir/printer.h"

#include <inttypes.h>
#include <string.h>

const Dialect DIALECT_PLAIN = {
    .name = "plain",
    .integer_names = {{"uint8_t", "uint16_t", "unsigned", "uint64_t"},
                      {"int8_t", "int16_t", "int", "long"}},
    .bool_name = "bool",
    .vector_name = "$E$N",
    .shared_keyword = "shared",
    .suffixes_float_math = true,
};

Printer *printer_new(const Dialect *dialect, GString *output)
{
    Printer *printer = ARENA_NEW(Printer);
    *printer = (Printer){.dialect = dialect,
                         .output = output,
                         .names = table_new(),
                         .taken = table_new_by_name(),
                         .in_scope = list_new()};
    for (const char *const *word = dialect->reserved; word && *word; word++)
        g_hash_table_add(printer->taken, (void *)*word);
    return printer;
}

// Names in capitals or with a leading underscore may be macros of a device compiler, and those
// that start with heddle_ are the runtime's.
static const char *legal_name(const char *wanted)
{
    GString *name = arena_string();
    for (const char *next = wanted; *next; next++)
        if (g_ascii_isalnum(*next))
            g_string_append_c(name, *next);
        else if (name->len > 0 && name->str[name->len - 1] != '_')
            g_string_append_c(name, '_');
    if (name->len == 0 || g_ascii_isdigit(name->str[0]) || g_str_has_prefix(name->str, "heddle_"))
        g_string_prepend(name, "value_");
    bool has_lower_case = strpbrk(name->str, "abcdefghijklmnopqrstuvwxyz") != NULL;
    if (!has_lower_case && name->len > 2)
        g_string_append_c(name, '_');
    return name->str;
}

const char *printer_name(Printer *printer, const void *object, const char *wanted)
{
    const char *name = g_hash_table_lookup(printer->names, object);
    if (name)
        return name;
    if (printer->keeps_names)
        return wanted;
    const char *stem = printer->dialect == &DIALECT_PLAIN ? wanted : legal_name(wanted);
    name = stem;
    for (int suffix = 2; g_hash_table_contains(printer->taken, name); suffix++)
        name = arena_printf("%s_%d", stem, suffix);
    g_hash_table_add(printer->taken, (void *)name);
    g_hash_table_insert(printer->names, (void *)object, (void *)name);
    return name;
}

static const char *vector_name(const Printer *printer, const Type *type)
{
    GString *name = g_string_append(arena_string(), printer->dialect->vector_name);
    GString *element = g_string_append(arena_string(), printer_type(printer, type->element));
    g_string_replace(element, " ", "_", 0);
    g_string_replace(name, "$E", element->str, 0);
    g_string_replace(name, "$N", arena_printf("%d", (int)type->count), 0);
    return name->str;
}

const char *printer_type(const Printer *printer, const Type *type)
{
    bool is_plain = printer->dialect == &DIALECT_PLAIN;
    switch (type->kind) {
    case TYPE_VOID:
        return "void";
    case TYPE_BOOL:
        return printer->dialect->bool_name;
    case TYPE_INTEGER:
        return printer->dialect
            ->integer_names[type->is_signed][g_bit_nth_lsf((gulong)type->size, -1)];
    case TYPE_FLOAT:
        return type == type_float ? "float" : "double";
    case TYPE_VECTOR:
        return vector_name(printer, type);
    case TYPE_POINTER:
        if (type->spelling)
            return type->spelling;
        return arena_printf("%s *", printer_type(printer, type->element));
    case TYPE_ARRAY:
        if (!is_plain)
            break;
        return arena_printf("%s[%s]", printer_type(printer, type->element),
                            type->count < 0 ? "*" : arena_printf("%" PRId64, type->count));
    case TYPE_RECORD:
    case TYPE_OTHER:
        if (is_plain && type->spelling)
            return type->spelling;
        break;
    }
    return "char"; // Generated code sees these only behind pointers, as bytes.
}

void printer_line(Printer *printer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    // Plain text is hashed and searched, so it keeps its lines.
    if (printer->dialect != &DIALECT_PLAIN)
        append_wrapped(printer->output, 4 * printer->depth, line);
    else if (*line)
        g_string_append_printf(printer->output, "%*s%s", 4 * printer->depth, "", line);
    g_string_append_c(printer->output, '\n');
    g_free(line);
}

void printer_indent(Printer *printer, int levels)
{
    printer->depth += levels;
}

void printer_set_launch(Printer *printer, LaunchPrinter *print, void *context)
{
    printer->print_launch = print;
    printer->launch_context = context;
}

const char *expr_text(const Expr *expr)
{
    Printer *printer = printer_new(&DIALECT_PLAIN, NULL);
    printer->keeps_names = true;
    return printer_converted_expr(printer, expr);
}

const char *stmt_text(const Stmt *stmt)
{
    GString *text = arena_string();
    printer_stmt(printer_new(&DIALECT_PLAIN, text), stmt);
    return text->str;
}

const char *array_table_stars(const Array *array)
{
    GString *stars = arena_string();
    for (int level = 0; level < array->table_depth; level++)
        g_string_append(stars, "*const ");
    return stars->str;
}
