// Reads the top level of a PTX text: places its variables and notes where its functions are.
#include "ptx/reader.h"

#include <stdio.h>
#include <string.h>

Declaration declaration_read(Cursor *cursor)
{
    Declaration declaration = {0};
    bool is_pointer = false; // Then an alignment is that of what it points to
    while (cursor->next->text[0] == '.') {
        const char *word = cursor_take(cursor) + 1;
        if (strcmp(word, "align") == 0) {
            size_t alignment = cursor_number(cursor);
            if (!is_pointer)
                declaration.alignment = alignment;
        } else if (type_named(word).kind != KIND_NONE) {
            declaration.type = type_named(word);
        }
        is_pointer |= strcmp(word, "ptr") == 0;
    }
    declaration.name = cursor_take(cursor);
    if (declaration.type.kind == KIND_NONE)
        cursor_fail(cursor, "cannot read the type of", declaration.name);
    declaration.size = declaration.type.bits / 8;
    declaration.alignment = MAX(declaration.alignment, declaration.size);
    while (cursor_accept(cursor, "[")) {
        declaration.size *= cursor_is_at(cursor, "]") ? 0 : cursor_number(cursor);
        cursor_expect(cursor, "]");
    }
    return declaration;
}

GArray *declarations_read(Cursor *cursor)
{
    GArray *declarations = g_array_new(false, false, sizeof(Declaration));
    if (!cursor_accept(cursor, "("))
        return declarations;
    while (!cursor_accept(cursor, ")")) {
        Declaration declaration = declaration_read(cursor);
        g_array_append_val(declarations, declaration);
        cursor_accept(cursor, ",");
    }
    return declarations;
}

static void skip_block(Cursor *cursor)
{
    while (!cursor_accept(cursor, "}"))
        if (strcmp(cursor_take(cursor), "{") == 0)
            skip_block(cursor);
}

static int read_product(Cursor *cursor)
{
    int product = (int)cursor_number(cursor);
    return cursor_accept(cursor, ",") ? product * read_product(cursor) : product;
}

static void read_function(PtxModule *module, Cursor *cursor)
{
    Function function = {0};
    function.is_entry = strcmp(cursor_take(cursor), ".entry") == 0;
    function.results = declarations_read(cursor);
    const char *name = cursor_take(cursor);
    function.parameters = declarations_read(cursor);
    while (!cursor_accept(cursor, "{")) {
        if (cursor_accept(cursor, ";"))
            return;
        if (cursor_accept(cursor, ".maxntid") || cursor_accept(cursor, ".reqntid"))
            function.most_threads = read_product(cursor);
        else
            cursor_take(cursor);
    }
    function.body = *cursor;
    skip_block(cursor);
    g_hash_table_insert(module->functions, (char *)name, g_memdup2(&function, sizeof function));
}

static void read_variable(PtxModule *module, Cursor *cursor, PlaceVariable *place)
{
    Declaration declaration = declaration_read(cursor);
    g_autofree char *bytes = g_malloc0(declaration.size);
    size_t width = declaration.type.bits / 8, filled = 0;
    while (!cursor_accept(cursor, ";")) {
        if (strchr("={},", cursor->next->text[0])) {
            cursor_take(cursor);
            continue;
        }
        uint64_t value = cursor_number(cursor);
        if (filled >= declaration.size)
            cursor_fail(cursor, "too many values for", declaration.name);
        memcpy(bytes + filled, &value, width);
        filled += width;
    }
    Span span = {place(bytes, declaration.size), declaration.size};
    g_hash_table_insert(module->variables, (char *)declaration.name, g_memdup2(&span, sizeof span));
}

static void read_item(PtxModule *module, Cursor *cursor, PlaceVariable *place)
{
    if (cursor_skip_line_directive(cursor) || cursor_accept(cursor, ".visible") ||
        cursor_accept(cursor, ".extern") || cursor_accept(cursor, ".weak"))
        return;
    if (cursor_accept(cursor, ".target")) {
        sscanf(cursor_take(cursor), "sm_%d", &module->architecture);
    } else if (cursor_accept(cursor, ".section")) {
        cursor_skip_past(cursor, "}");
    } else if (cursor_is_at(cursor, ".entry") || cursor_is_at(cursor, ".func")) {
        read_function(module, cursor);
    } else if (cursor_is_at(cursor, ".global") || cursor_is_at(cursor, ".const")) {
        read_variable(module, cursor, place);
    } else if (cursor_is_at(cursor, ".shared")) {
        Declaration array = declaration_read(cursor);
        cursor_expect(cursor, ";");
        g_hash_table_insert(module->shared_arrays, (char *)array.name,
                            g_memdup2(&array, sizeof array));
    } else {
        cursor_fail(cursor, "cannot read", cursor->next->text);
    }
}

PtxModule *ptx_read(const char *text, PlaceVariable *place)
{
    Cursor cursor = tokens_split(text);
    if (!cursor_is_at(&cursor, ".version"))
        return NULL;
    PtxModule *module = g_new0(PtxModule, 1);
    module->functions = g_hash_table_new(g_str_hash, g_str_equal);
    module->variables = g_hash_table_new(g_str_hash, g_str_equal);
    module->shared_arrays = g_hash_table_new(g_str_hash, g_str_equal);
    while (!cursor_is_at(&cursor, ""))
        read_item(module, &cursor, place);
    return module;
}

int ptx_architecture(const PtxModule *module)
{
    return module->architecture;
}

const Kernel *ptx_kernel(PtxModule *module, const char *name)
{
    Function *function = g_hash_table_lookup(module->functions, name);
    if (!function || !function->is_entry)
        return NULL;
    if (!function->kernel)
        function->kernel = kernel_translate(module, g_strdup(name), function);
    return function->kernel;
}

const Span *ptx_variable(const PtxModule *module, const char *name)
{
    return g_hash_table_lookup(module->variables, name);
}
