// Needs the text of a small function over vectors; writes it once for each type and level.
#include "emit/vector_helpers.h"

#include "emit/cpu.h"
#include "emit/function_text.h"

#include <string.h>

static const char *vector_type_name(const Type *type)
{
    return dialect_type_name(&DIALECT_C, type);
}

bool vector_library_is_new(VectorLibrary *library, const char *name)
{
    return g_hash_table_add(library->written, (void *)name);
}

const char *vector_declare_type(VectorLibrary *library, const Type *type)
{
    const char *name = vector_type_name(type);
    if (type->kind == TYPE_VECTOR && vector_library_is_new(library, name))
        g_string_append_printf(library->output,
                               "typedef %s %s __attribute__((vector_size(%d)));\n"
                               "typedef %s %s_unaligned __attribute__((aligned(1)));\n\n",
                               vector_type_name(type->element), name, (int)type->size, name, name);
    return name;
}

const Type *vector_mask_type(const Type *vector)
{
    return type_vector(type_integer(vector->element->size, true), (int)vector->count);
}

bool vector_has_level(const VectorLibrary *library, int level, const Type *type)
{
    return library->routine->cpu_level >= level && type->size >= 16;
}

const char *vector_suffix(const Type *vector)
{
    if (type_is_float(vector->element))
        return vector->element == type_float ? "ps" : "pd";
    return (const char *[]){"b", "w", "d", "q"}[g_bit_nth_lsf((gulong)vector->element->size, -1)];
}

const char *vector_define(VectorLibrary *library, Helper helper)
{
    const Type *type = helper.type;
    int level = library->routine->cpu_level;
    const char *name = arena_printf("%s_%s%s", helper.operation, vector_declare_type(library, type),
                                    level == 4   ? "_avx512"
                                    : level == 3 ? "_avx2"
                                                 : "");
    if (!vector_library_is_new(library, name))
        return name;
    GString *text = arena_string();
    g_string_append(text, helper.is_large ? "static" : "HEDDLE_INLINE");
    if (library->routine->instruction_set)
        g_string_append_printf(text, " HEDDLE_LEVEL_%d", level);
    g_string_append_printf(text, " %s heddle_%s(%s)\n{\n    ", helper.result, name,
                           helper.parameters);
    GString *body = g_string_append(arena_string(), helper.body);
    g_string_replace(body, "\n", "\n    ", 0);
    g_string_append_printf(text, "%s\n}\n\n", body->str);
    if (strstr(text->str, "$M"))
        g_string_replace(text, "$M", vector_declare_type(library, vector_mask_type(type)), 0);
    g_string_replace(text, "$T", vector_type_name(type), 0);
    g_string_replace(text, "$E", vector_type_name(type->element), 0);
    g_string_replace(text, "$N", arena_printf("%d", (int)type->count), 0);
    g_string_replace(text, "$S", vector_suffix(type), 0);
    g_string_append(library->output, text->str);
    return name;
}

const char *vector_instruction(const char *text, const char *inputs)
{
    return arena_printf("$T result;\n__asm__(\"%s\" : \"=v\"(result) : %s);\nreturn result;", text,
                        inputs);
}
