// The helpers that move lanes: masked loads and stores, shuffles, gathers and transpositions.
#include "emit/vector_helpers.h"

static const char *define_bits(VectorLibrary *library, const Type *mask)
{
    const char *result = mask->count > 32 ? "uint64_t" : "unsigned";
    const char *body = "__asm__(\"vpmov$S2m %1, %0\" : \"=k\"(bits) : \"v\"(mask));";
    if (library->routine->cpu_level < 4)
        body = "__asm__(\"vpmovmskb %1, %0\" : \"=r\"(bits) : \"x\"(mask));";
    return vector_define(library,
                         (Helper){"bits", mask, result, "$T mask",
                                  arena_printf("%s bits;\n%s\nreturn bits;", result, body), false});
}

const char *define_any(VectorLibrary *library, const Type *mask)
{
    const char *body =
        "$E any = 0;\nfor (int lane = 0; lane < $N; lane++)\n    any |= mask[lane];\n"
        "return any != 0;";
    if (vector_has_level(library, 3, mask))
        body = arena_printf("return heddle_%s(mask) != 0;", define_bits(library, mask));
    return vector_define(library, (Helper){"any", mask, "_Bool", "$T mask", body, false});
}

const char *define_load_where(VectorLibrary *library, const Type *type)
{
    const char *place = "\"m\"(*(const $T_unaligned *)from)", *body;
    if (vector_has_level(library, 4, type))
        body = vector_instruction(
            arena_printf("vmovdqu%d %%1, %%0%%{%%2%%}%%{z%%}", 8 * (int)type->element->size),
            arena_printf("%s,\n        \"Yk\"(heddle_%s(mask))", place,
                         define_bits(library, vector_mask_type(type))));
    else
        body = vector_instruction(type->element->size == 4 ? "vmaskmovps %1, %2, %0"
                                                           : "vmaskmovpd %1, %2, %0",
                                  arena_printf("%s, \"x\"(mask)", place));
    return vector_define(
        library, (Helper){"load_where", type, "$T", "const $E *from, $M mask", body, false});
}

// Up to Zen 3, AMD's masked stores take as long as a dozen plain ones, whatever the mask.
static const char *store_without_mask_registers(VectorLibrary *library, const Type *type)
{
    return arena_printf("unsigned bits = heddle_%s(mask);\n"
                        "if (bits == (unsigned)((1ULL << sizeof mask) - 1))\n"
                        "    *($T_unaligned *)to = value;\n"
                        "else if (bits)\n"
                        "    __asm__(\"vmaskmovp%c %%1, %%2, %%0\" : \"+m\"(*($T_unaligned *)to)\n"
                        "            : \"v\"(value), \"x\"(mask));",
                        define_bits(library, vector_mask_type(type)),
                        type->element->size == 4 ? 's' : 'd');
}

static const char *store_with_mask_registers(VectorLibrary *library, const Type *type)
{
    return arena_printf("__asm__(\"vmovdqu%d %%1, %%0%%{%%2%%}\" : \"+m\"(*($T_unaligned *)to)\n"
                        "        : \"v\"(value), \"Yk\"(heddle_%s(mask)));",
                        8 * (int)type->element->size, define_bits(library, vector_mask_type(type)));
}

const char *define_store_where(VectorLibrary *library, const Type *type)
{
    const char *body = vector_has_level(library, 4, type)
                           ? store_with_mask_registers(library, type)
                           : store_without_mask_registers(library, type);
    return vector_define(
        library, (Helper){"store_where", type, "void", "$E *to, $T value, $M mask", body, false});
}

// One round swaps the off-diagonal blocks of a size between pairs of rows.
static void add_transposition_round(GString *body, int lanes, int size)
{
    GString *picks[2] = {arena_string(), arena_string()};
    for (int lane = 0; lane < lanes; lane++) {
        int low = lane & size ? lanes + lane - size : lane;
        g_string_append_printf(picks[0], ", %d", low);
        g_string_append_printf(picks[1], ", %d", low + size);
    }
    g_string_append_printf(
        body,
        "        HEDDLE_UNROLL for (int line = 0; line < $N; line++)\n"
        "            if (!(line & %d)) {\n"
        "                $T upper = lines[line], lower = lines[line | %d];\n"
        "                lines[line] = HEDDLE_SHUFFLE($M, upper, lower%s);\n"
        "                lines[line | %d] = HEDDLE_SHUFFLE($M, upper, lower%s);\n"
        "            }\n",
        size, size, picks[0]->str, size, picks[1]->str);
}

const char *define_transpose(VectorLibrary *library, const Type *type)
{
    GString *body = g_string_append(
        arena_string(),
        "int64_t to_stride = to_next - to, from_stride = from_next - from;\n"
        "int64_t whole_rows = rows - rows % $N, whole_columns = columns - columns % $N;\n"
        "for (int64_t row = 0; row < whole_rows; row += $N)\n"
        "    for (int64_t column = 0; column < whole_columns; column += $N) {\n"
        "        $T lines[$N];\n"
        "        HEDDLE_UNROLL for (int line = 0; line < $N; line++)\n"
        "            lines[line] = *(const $T_unaligned *)&from[(row + line) * from_stride + "
        "column];\n");
    for (int size = 1; size < type->count; size *= 2)
        add_transposition_round(body, (int)type->count, size);
    if (vector_has_level(library, 3, type))
        g_string_append(body, "        if (bypasses && ((uintptr_t)to | to_stride * sizeof *to) % "
                              "sizeof($T) == 0) {\n"
                              "            HEDDLE_UNROLL for (int line = 0; line < $N; line++)\n"
                              "                __asm__(\"vmovntps %1, %0\"\n"
                              "                        : \"=m\"(*($T_unaligned *)&to[(column + "
                              "line) * to_stride + row])\n"
                              "                        : \"v\"(lines[line]));\n"
                              "            continue;\n"
                              "        }\n");
    else
        g_string_append(body, "        (void)bypasses;\n");
    g_string_append(
        body, "        HEDDLE_UNROLL for (int line = 0; line < $N; line++)\n"
              "            *($T_unaligned *)&to[(column + line) * to_stride + row] = lines[line];\n"
              "    }\n"
              "for (int64_t row = whole_columns < columns ? 0 : whole_rows; row < rows; row++)\n"
              "    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; "
              "column++)\n"
              "        to[column * to_stride + row] = from[row * from_stride + column];");
    return vector_define(library,
                         (Helper){"transpose", type, "void",
                                  "$E *to, $E *to_next,\n    const $E *from, const $E *from_next, "
                                  "int64_t rows, int64_t columns, int bypasses",
                                  body->str, true});
}

const char *define_half(VectorLibrary *library, const Expr *expr, bool is_high)
{
    const char *half = vector_declare_type(library, expr->type);
    const char *body =
        arena_printf("union {\n    $T whole;\n    %s halves[2];\n} both = {vector};\n"
                     "return both.halves[%d];",
                     half, is_high);
    return vector_define(
        library, (Helper){expr->name, expr->operands[0]->type, half, "$T vector", body, false});
}

const char *define_make(VectorLibrary *library, const Type *type)
{
    GString *parameters = arena_string(), *values = arena_string();
    for (int lane = 0; lane < type->count; lane++) {
        g_string_append_printf(parameters, "%s$E x%d", lane ? ", " : "", lane);
        g_string_append_printf(values, "%sx%d", lane ? ", " : "", lane);
    }
    return vector_define(library, (Helper){"make", type, "$T", parameters->str,
                                           arena_printf("return ($T){%s};", values->str), false});
}

// A macro, because the lanes to pick must be constants. It shuffles them as integers, since GCC 12
// makes a wrong vpermilpd of some shuffles of eight doubles.
const char *define_pick(VectorLibrary *library, const Type *type)
{
    const char *vector = vector_declare_type(library, type),
               *bits = vector_declare_type(library, vector_mask_type(type));
    const char *name = arena_printf("pick_%s", vector);
    if (vector_library_is_new(library, name))
        g_string_append_printf(library->output,
                               "#define heddle_%s(a, b, ...) \\\n"
                               "    ((%s)HEDDLE_SHUFFLE(%s, (%s)(a), (%s)(b), __VA_ARGS__))\n\n",
                               name, vector, bits, bits, bits);
    return name;
}

const char *define_gather(VectorLibrary *library, const Type *type)
{
    const char *body = "__asm__(\"vgatherdps %1, (%2, %3, 4), %0\"\n"
                       "        : \"+&x\"(result), \"+&x\"(mask) : \"r\"(table), \"x\"(places));";
    if (vector_has_level(library, 4, type))
        body =
            arena_printf("unsigned bits = heddle_%s(mask);\n"
                         "__asm__(\"vgatherdps (%%2, %%3, 4), %%0%%{%%1%%}\"\n"
                         "        : \"+&v\"(result), \"+Yk\"(bits) : \"r\"(table), \"v\"(places));",
                         define_bits(library, vector_mask_type(type)));
    // Zeroing a register in this way is free, and cannot be mistaken for the places.
    const char *start = "$T result;\n__asm__ volatile(\"vxorps %x0, %x0, %x0\" : \"=v\"(result));";
    return vector_define(library,
                         (Helper){"gather", type, "$T", "const $E *table, $M places, $M mask",
                                  arena_printf("%s\n%s\nreturn result;", start, body), false});
}

// Each shuffle serves 32 of the table's 256 entries, and the upper bits of a place choose among
// them.
const char *define_look_up(VectorLibrary *library, const Type *type)
{
    const char *body = "const $T_unaligned *rows = (const $T_unaligned *)table;\n"
                       "$T parts[8];\n"
                       "HEDDLE_UNROLL for (int part = 0; part < 8; part++) {\n"
                       "    parts[part] = rows[2 * part];\n"
                       "    __asm__(\"vpermt2ps %2, %1, %0\" : \"+v\"(parts[part]) : "
                       "\"v\"(places), \"vm\"(rows[2 * part + 1]));\n"
                       "}\n"
                       "HEDDLE_UNROLL for (int bit = 0, step = 1; bit < 3; bit++, step *= 2) {\n"
                       "    unsigned short upper;\n"
                       "    __asm__(\"vptestmd %2, %1, %0\" : \"=k\"(upper) : \"v\"(places), "
                       "\"v\"(32 * step + ($M){0}));\n"
                       "    HEDDLE_UNROLL for (int part = 0; part < 8; part += 2 * step)\n"
                       "        __asm__(\"vmovaps %1, %0%{%2%}\" : \"+v\"(parts[part]) : "
                       "\"v\"(parts[part + step]), \"Yk\"(upper));\n"
                       "}\n"
                       "return parts[0];";
    return vector_define(
        library, (Helper){"look_up", type, "$T", "const $E *table, $M places", body, false});
}
