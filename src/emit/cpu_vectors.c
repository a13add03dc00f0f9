// Where GCC and Clang have no common spelling for an x86 instruction, a function wraps it in inline
// assembly. That is what <immintrin.h> would give, but reading it takes longer than compiling most
// kernels does. Every function also has a portable form, for the baseline.
#include "emit/cpu_vectors.h"

#include "emit/cpu.h"
#include "ir/walk.h"

#include <string.h>

static const char *type_name(const Type *type)
{
    return printer_type(printer_new(&DIALECT_C, NULL), type);
}

static bool is_new(VectorLibrary *library, const char *name)
{
    return g_hash_table_add(library->written, (void *)name);
}

static const char *declare_type(VectorLibrary *library, const Type *type)
{
    const char *name = type_name(type);
    if (type->kind == TYPE_VECTOR && is_new(library, name))
        g_string_append_printf(library->output,
                               "typedef %s %s __attribute__((vector_size(%d)));\n"
                               "typedef %s %s_unaligned __attribute__((aligned(1)));\n\n",
                               type_name(type->element), name, (int)type->size, name, name);
    return name;
}

static const Type *mask_type(const Type *vector)
{
    return type_vector(type_integer(vector->element->size, true), (int)vector->count);
}

// Whether x86 instructions of this level may be used on such a vector.
static bool has_level(const VectorLibrary *library, int level, const Type *type)
{
    return library->routine->cpu_level >= level && type->size >= 16;
}

// The end of an instruction's name: "ps" for floats, "d" for ints.
static const char *suffix(const Type *vector)
{
    if (type_is_float(vector->element))
        return vector->element == type_float ? "ps" : "pd";
    return (const char *[]){"b", "w", "d", "q"}[g_bit_nth_lsf((gulong)vector->element->size, -1)];
}

// A function in the making. In its text $T stands for its vector type, $E for the element, $N for
// the lanes, $M for the type of their masks and $S for the suffix.
typedef struct {
    const char *operation;
    const Type *type;
    const char *result, *parameters, *body;
    bool is_large;
} Helper;

static const char *define(VectorLibrary *library, Helper helper)
{
    const Type *type = helper.type;
    int level = library->routine->cpu_level;
    const char *name = arena_printf("%s_%s%s", helper.operation, declare_type(library, type),
                                    level == 4   ? "_avx512"
                                    : level == 3 ? "_avx2"
                                                 : "");
    if (!is_new(library, name))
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
        g_string_replace(text, "$M", declare_type(library, mask_type(type)), 0);
    g_string_replace(text, "$T", type_name(type), 0);
    g_string_replace(text, "$E", type_name(type->element), 0);
    g_string_replace(text, "$N", arena_printf("%d", (int)type->count), 0);
    g_string_replace(text, "$S", suffix(type), 0);
    g_string_append(library->output, text->str);
    return name;
}

static Expr *call(const char *name, const Expr *expr)
{
    return expr_intrinsic(name, expr->type, expr->count, expr->operands);
}

// `result` from one instruction.
static const char *instruction(const char *text, const char *inputs)
{
    return arena_printf("$T result;\n__asm__(\"%s\" : \"=v\"(result) : %s);\nreturn result;", text,
                        inputs);
}

// `result` from an expression of `lane`.
static const char *lane_by_lane(const char *value)
{
    return arena_printf(
        "$T result;\nfor (int lane = 0; lane < $N; lane++)\n    result[lane] = %s;\n"
        "return result;",
        value);
}

// `count` numbers for a shuffle, from a function of the lane.
static const char *lane_list(int count, int first, int step)
{
    GString *text = arena_string();
    for (int lane = 0; lane < count; lane++)
        g_string_append_printf(text, "%s%d", lane ? ", " : "", first + lane * step);
    return text->str;
}

static const char *define_select(VectorLibrary *library, const Type *type)
{
    return define(library, (Helper){"select", type, "$T", "$M mask, $T yes, $T no",
                                    "return ($T)((mask & ($M)yes) | (~mask & ($M)no));", false});
}

// With its operands in this order, the instruction skips a NaN on the right as OP_MINIMUM does.
static const char *define_extreme(VectorLibrary *library, const Type *type, bool is_minimum)
{
    const char *operation = is_minimum ? "min" : "max", *body;
    bool is_float = type_is_float(type->element);
    if (has_level(library, !is_float && type->element->size == 8 ? 4 : 3, type)) {
        const char *sign = is_float ? "" : type->element->is_signed ? "s" : "u";
        body = instruction(
            arena_printf("v%s%s%s$S %%1, %%2, %%0", is_float ? "" : "p", operation, sign),
            "\"v\"(left), \"v\"(right)");
    } else {
        body = arena_printf("return heddle_%s(($M)(right %s left), right, left);",
                            define_select(library, type), is_minimum ? "<" : ">");
    }
    return define(library, (Helper){operation, type, "$T", "$T left, $T right", body, false});
}

static const char *define_bits(VectorLibrary *library, const Type *mask)
{
    const char *result = mask->count > 32 ? "uint64_t" : "unsigned";
    const char *body = "__asm__(\"vpmov$S2m %1, %0\" : \"=k\"(bits) : \"v\"(mask));";
    if (library->routine->cpu_level < 4)
        body = "__asm__(\"vpmovmskb %1, %0\" : \"=r\"(bits) : \"x\"(mask));";
    return define(library,
                  (Helper){"bits", mask, result, "$T mask",
                           arena_printf("%s bits;\n%s\nreturn bits;", result, body), false});
}

static const char *define_any(VectorLibrary *library, const Type *mask)
{
    const char *body =
        "$E any = 0;\nfor (int lane = 0; lane < $N; lane++)\n    any |= mask[lane];\n"
        "return any != 0;";
    if (has_level(library, 3, mask))
        body = arena_printf("return heddle_%s(mask) != 0;", define_bits(library, mask));
    return define(library, (Helper){"any", mask, "_Bool", "$T mask", body, false});
}

static const char *define_load_where(VectorLibrary *library, const Type *type)
{
    const char *place = "\"m\"(*(const $T_unaligned *)from)", *body;
    if (has_level(library, 4, type))
        body = instruction(
            arena_printf("vmovdqu%d %%1, %%0%%{%%2%%}%%{z%%}", 8 * (int)type->element->size),
            arena_printf("%s,\n        \"Yk\"(heddle_%s(mask))", place,
                         define_bits(library, mask_type(type))));
    else
        body = instruction(type->element->size == 4 ? "vmaskmovps %1, %2, %0"
                                                    : "vmaskmovpd %1, %2, %0",
                           arena_printf("%s, \"x\"(mask)", place));
    return define(library,
                  (Helper){"load_where", type, "$T", "const $E *from, $M mask", body, false});
}

static const char *define_store_where(VectorLibrary *library, const Type *type)
{
    const char *text = type->element->size == 4 ? "vmaskmovps %1, %2, %0" : "vmaskmovpd %1, %2, %0";
    const char *mask = "\"x\"(mask)";
    if (has_level(library, 4, type)) {
        text = arena_printf("vmovdqu%d %%1, %%0%%{%%2%%}", 8 * (int)type->element->size);
        mask = arena_printf("\"Yk\"(heddle_%s(mask))", define_bits(library, mask_type(type)));
    }
    const char *body = arena_printf(
        "__asm__(\"%s\" : \"+m\"(*($T_unaligned *)to)\n        : \"v\"(value), %s);", text, mask);
    return define(library,
                  (Helper){"store_where", type, "void", "$E *to, $T value, $M mask", body, false});
}

// The one instruction that converts between two vectors, or NULL.
static const char *conversion(const VectorLibrary *library, const Type *to, const Type *from)
{
    const Type *source = from->element, *target = to->element;
    if (!has_level(library, 3, to) || from->size < 16 || source->size == target->size)
        return NULL;
    if (source->kind == TYPE_INTEGER && target->kind == TYPE_INTEGER) {
        if (source->size < target->size)
            return arena_printf("vpmov%sx%s%s", source->is_signed ? "s" : "z", suffix(from),
                                suffix(to));
        return has_level(library, 4, to) ? arena_printf("vpmov%s%s", suffix(from), suffix(to))
                                         : NULL;
    }
    if (target == type_double)
        return source == type_float ? "vcvtps2pd" : source == type_int ? "vcvtdq2pd" : NULL;
    if (source == type_double)
        return target == type_float ? "vcvtpd2ps" : target == type_int ? "vcvttpd2dq" : NULL;
    return NULL;
}

static Expr *lower_cast(VectorLibrary *library, const Type *to, Expr *operand)
{
    const Type *from = operand->type;
    const char *mnemonic = conversion(library, to, from);
    if (mnemonic) {
        const char *source = declare_type(library, from);
        const char *body = instruction(arena_printf("%s %%1, %%0", mnemonic), "\"v\"(value)");
        const char *name = define(library, (Helper){arena_printf("from_%s_to", source), to, "$T",
                                                    arena_printf("%s value", source), body, false});
        return expr_intrinsic(name, to, 1, &operand);
    }
    // GCC converts lane by lane unless the size only doubles or halves.
    int64_t size = from->element->size, wanted = to->element->size;
    if (from->element->kind == TYPE_INTEGER && to->element->kind == TYPE_INTEGER &&
        (wanted > 2 * size || size > 2 * wanted)) {
        const Type *step =
            type_integer(wanted > size ? 2 * size : size / 2, from->element->is_signed);
        const Type *halfway = type_vector(step, (int)to->count);
        declare_type(library, halfway);
        return lower_cast(library, to, lower_cast(library, halfway, operand));
    }
    return expr_cast(to, operand);
}

static const char *rounding_body(const VectorLibrary *library, const char *function)
{
    int mode = strcmp(function, "floor") == 0   ? 9
               : strcmp(function, "ceil") == 0  ? 10
               : strcmp(function, "trunc") == 0 ? 11
                                                : 12;
    const char *mnemonic = library->routine->cpu_level == 4 ? "vrndscale" : "vround";
    return instruction(arena_printf("%s$S $%d, %%1, %%0", mnemonic, mode), "\"v\"(x)");
}

// The GNU C library has vector functions from version 2.35 on, under the names of the vector ABI.
static const char *library_body(const Expr *expr, const char *scalar_call)
{
    const Type *type = expr->type;
    bool is_binary = expr->count == 2;
    const char *symbol =
        arena_printf("_ZGV%cN$N%s_%s%s",
                     type->size == 64   ? 'e'
                     : type->size == 32 ? 'd'
                                        : 'b',
                     is_binary ? "vv" : "v", expr->name, type->element == type_float ? "f" : "");
    return arena_printf("#if HEDDLE_HAS_VECTOR_MATH\nextern $T %s(%s) __attribute__((const));\n"
                        "return %s(%s);\n#else\n%s\n#endif",
                        symbol, is_binary ? "$T, $T" : "$T", symbol, is_binary ? "x, y" : "x",
                        lane_by_lane(scalar_call));
}

static const char *math_body(VectorLibrary *library, const Expr *expr)
{
    static const char *const ROUNDINGS[] = {"floor", "ceil", "trunc", "rint", "nearbyint", NULL};
    const char *function = expr->name;
    const char *scalar_call =
        arena_printf("%s%s(x[lane]%s)", function, expr->type->element == type_float ? "f" : "",
                     expr->count == 2 ? ", y[lane]" : "");
    if (strcmp(function, "fabs") == 0)
        return "return ($T)(($M)x & ~($M)-($T){0});";
    if (strcmp(function, "copysign") == 0)
        return "$M sign = ($M)-($T){0};\nreturn ($T)((($M)x & ~sign) | (($M)y & sign));";
    if (strcmp(function, "fmin") == 0 || strcmp(function, "fmax") == 0)
        return arena_printf("return heddle_%s(($M)(x != x), y, heddle_%s(x, y));",
                            define_select(library, expr->type),
                            define_extreme(library, expr->type, function[2] == 'i'));
    if (strcmp(function, "fma") == 0)
        return "__asm__(\"vfmadd231$S %2, %1, %0\" : \"+v\"(z) : \"v\"(x), \"v\"(y));\nreturn z;";
    if (strcmp(function, "sqrt") == 0)
        return has_level(library, 3, expr->type) ? instruction("vsqrt$S %1, %0", "\"v\"(x)")
                                                 : lane_by_lane(scalar_call);
    return g_strv_contains(ROUNDINGS, function) ? rounding_body(library, function)
                                                : library_body(expr, scalar_call);
}

static const char *define_math(VectorLibrary *library, const Expr *expr)
{
    static const char *const PARAMETERS[] = {"", "$T x", "$T x, $T y", "$T x, $T y, $T z"};
    return define(library, (Helper){expr->name, expr->type, "$T", PARAMETERS[expr->count],
                                    math_body(library, expr), false});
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

static const char *define_transpose(VectorLibrary *library, const Type *type)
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
    if (has_level(library, 3, type))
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
    return define(library,
                  (Helper){"transpose", type, "void",
                           "$E *to, $E *to_next,\n    const $E *from, const $E *from_next, "
                           "int64_t rows, int64_t columns, int bypasses",
                           body->str, true});
}

static const char *define_half(VectorLibrary *library, const Expr *expr, bool is_high)
{
    const char *half = declare_type(library, expr->type);
    const char *body =
        arena_printf("union {\n    $T whole;\n    %s halves[2];\n} both = {vector};\n"
                     "return both.halves[%d];",
                     half, is_high);
    return define(library,
                  (Helper){expr->name, expr->operands[0]->type, half, "$T vector", body, false});
}

static const char *define_make(VectorLibrary *library, const Type *type)
{
    GString *parameters = arena_string(), *values = arena_string();
    for (int lane = 0; lane < type->count; lane++) {
        g_string_append_printf(parameters, "%s$E x%d", lane ? ", " : "", lane);
        g_string_append_printf(values, "%sx%d", lane ? ", " : "", lane);
    }
    return define(library, (Helper){"make", type, "$T", parameters->str,
                                    arena_printf("return ($T){%s};", values->str), false});
}

// A macro, because the lanes to pick must be constants. It shuffles them as integers, since GCC 12
// makes a wrong vpermilpd of some shuffles of eight doubles.
static const char *define_pick(VectorLibrary *library, const Type *type)
{
    const char *vector = declare_type(library, type),
               *bits = declare_type(library, mask_type(type));
    const char *name = arena_printf("pick_%s", vector);
    if (is_new(library, name))
        g_string_append_printf(library->output,
                               "#define heddle_%s(a, b, ...) \\\n"
                               "    ((%s)HEDDLE_SHUFFLE(%s, (%s)(a), (%s)(b), __VA_ARGS__))\n\n",
                               name, vector, bits, bits, bits);
    return name;
}

static const char *define_gather(VectorLibrary *library, const Type *type)
{
    const char *body = "__asm__(\"vgatherdps %1, (%2, %3, 4), %0\"\n"
                       "        : \"+&x\"(result), \"+&x\"(mask) : \"r\"(table), \"x\"(places));";
    if (has_level(library, 4, type))
        body =
            arena_printf("unsigned bits = heddle_%s(mask);\n"
                         "__asm__(\"vgatherdps (%%2, %%3, 4), %%0%%{%%1%%}\"\n"
                         "        : \"+&v\"(result), \"+Yk\"(bits) : \"r\"(table), \"v\"(places));",
                         define_bits(library, mask_type(type)));
    // Zeroing a register in this way is free, and cannot be mistaken for the places.
    const char *start = "$T result;\n__asm__ volatile(\"vxorps %x0, %x0, %x0\" : \"=v\"(result));";
    return define(library, (Helper){"gather", type, "$T", "const $E *table, $M places, $M mask",
                                    arena_printf("%s\n%s\nreturn result;", start, body), false});
}

// Each shuffle serves 32 of the table's 256 entries, and the upper bits of a place choose among
// them.
static const char *define_look_up(VectorLibrary *library, const Type *type)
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
    return define(library,
                  (Helper){"look_up", type, "$T", "const $E *table, $M places", body, false});
}

// Its operands are an element, how far past that the vector starts, and perhaps a mask.
static Expr *lower_load_beside(VectorLibrary *library, const Expr *expr)
{
    Expr *address = expr_add(printer_address(expr->operands[0]), expr->operands[1]);
    if (expr->count == 3)
        return expr_intrinsic(define_load_where(library, expr->type), expr->type, 2,
                              (Expr *[]){address, expr->operands[2]});
    Helper load = {
        "load", expr->type, "$T", "const $E *from", "return *(const $T_unaligned *)from;", false};
    return expr_intrinsic(define(library, load), expr->type, 1, &address);
}

static Stmt *lower_store_beside(VectorLibrary *library, const Expr *target, const Expr *value)
{
    Helper store = {
        "store", value->type, "void", "$E *to, $T value", "*($T_unaligned *)to = value;", false};
    bool is_masked = value->count == 3;
    Expr *operands[] = {expr_add(printer_address(target), value->operands[1]), value->operands[0],
                        is_masked ? value->operands[2] : NULL};
    const char *name =
        is_masked ? define_store_where(library, value->type) : define(library, store);
    return stmt_evaluate(expr_intrinsic(name, type_void, value->count, operands));
}

static Expr *lower_intrinsic(VectorLibrary *library, Expr *expr)
{
    const Type *type = expr->type;
    const char *name = expr->name;
    int lanes = (int)type->count;
    if (strcmp(name, "any") == 0)
        return call(define_any(library, expr->operands[0]->type), expr);
    if (strcmp(name, "low_half") == 0 || strcmp(name, "high_half") == 0)
        return call(define_half(library, expr, name[0] == 'h'), expr);
    if (strcmp(name, "make") == 0)
        return call(define_make(library, type), expr);
    if (strcmp(name, "load_where") == 0)
        return expr_intrinsic(define_load_where(library, type), type, 2,
                              (Expr *[]){printer_address(expr->operands[0]), expr->operands[1]});
    if (strcmp(name, "load_beside") == 0)
        return lower_load_beside(library, expr);
    if (strcmp(name, "pick") == 0)
        return call(define_pick(library, type), expr);
    if (strcmp(name, "look_up") == 0)
        return expr_intrinsic(define_look_up(library, type), type, 2,
                              (Expr *[]){printer_address(expr->operands[0]), expr->operands[1]});
    if (strcmp(name, "gather") == 0)
        return expr_intrinsic(
            define_gather(library, type), type, 3,
            (Expr *[]){printer_address(expr->operands[0]), expr->operands[1], expr->operands[2]});
    if (strcmp(name, "lane_numbers") == 0) {
        const char *body = arena_printf("return ($T){%s};", lane_list(lanes, 0, 1));
        return call(define(library, (Helper){name, type, "$T", "void", body, false}), expr);
    }
    if (strcmp(name, "slide") == 0) {
        int count = (int)expr->operands[2]->integer;
        const char *body =
            arena_printf("return HEDDLE_SHUFFLE($M, low, high, %s);", lane_list(lanes, count, 1));
        Helper helper = {
            arena_printf("slide_%d", count), type, "$T", "$T low, $T high", body, false};
        return expr_intrinsic(define(library, helper), type, 2, expr->operands);
    }
    if (strcmp(name, "reverse") == 0) {
        const char *body = arena_printf("return HEDDLE_SHUFFLE($M, vector, vector, %s);",
                                        lane_list(lanes, lanes - 1, -1));
        return call(define(library, (Helper){name, type, "$T", "$T vector", body, false}), expr);
    }
    return expr;
}

static Expr *lower_expr(Expr *expr, void *context)
{
    VectorLibrary *library = context;
    if (expr->kind == EXPR_INTRINSIC) {
        declare_type(library, expr->type);
        return lower_intrinsic(library, expr);
    }
    if (expr->type->kind != TYPE_VECTOR)
        return expr;
    declare_type(library, expr->type);
    bool has_vector_first = expr->count > 0 && expr->operands[0]->type->kind == TYPE_VECTOR;
    if (expr->kind == EXPR_MATH)
        return call(define_math(library, expr), expr);
    if (expr->kind == EXPR_SELECT && has_vector_first)
        return call(define_select(library, expr->type), expr);
    if (expr->kind == EXPR_CAST && has_vector_first)
        return lower_cast(library, expr->type, expr->operands[0]);
    if (expr->kind == EXPR_BINARY && (expr->op == OP_MINIMUM || expr->op == OP_MAXIMUM))
        return call(define_extreme(library, expr->type, expr->op == OP_MINIMUM), expr);
    return expr;
}

static Stmt *lower_transposition(VectorLibrary *library, Expr *target, const Expr *value)
{
    // One side of the tile is as long as the routine's vectors have lanes.
    Expr *rows = value->operands[3], *columns = value->operands[4];
    int64_t widest = (library->routine->cpu_level == 4   ? 64
                      : library->routine->cpu_level == 3 ? 32
                                                         : 16) /
                     target->type->size;
    int64_t lanes = MAX(rows->kind == EXPR_INTEGER ? rows->integer : 0,
                        columns->kind == EXPR_INTEGER ? columns->integer : 0);
    const Type *type =
        type_vector(target->type, (int)(lanes >= widest ? widest : MAX(widest / 2, 2)));
    Expr *operands[] = {printer_address(target),
                        printer_address(value->operands[0]),
                        printer_address(value->operands[1]),
                        printer_address(value->operands[2]),
                        rows,
                        columns,
                        value->operands[5]};
    return stmt_evaluate(expr_intrinsic(define_transpose(library, type), type_void, 7, operands));
}

static Stmt *lower_stmt(Stmt *stmt, void *context)
{
    VectorLibrary *library = context;
    if (stmt->kind == STMT_DECLARE)
        declare_type(library, stmt->declare.variable->type);
    if (stmt->kind != STMT_ASSIGN || stmt->assign.value->kind != EXPR_INTRINSIC)
        return stmt;
    Expr *target = stmt->assign.target, *value = stmt->assign.value;
    if (strcmp(value->name, "transposed") == 0)
        return lower_transposition(library, target, value);
    if (strcmp(value->name, "store_beside") == 0)
        return lower_store_beside(library, target, value);
    if (strcmp(value->name, "store_where") != 0)
        return stmt;
    Expr *operands[] = {printer_address(target), value->operands[0], value->operands[1]};
    return stmt_evaluate(
        expr_intrinsic(define_store_where(library, value->type), type_void, 3, operands));
}

Stmt *vector_library_lower(VectorLibrary *library, Stmt *body)
{
    return stmt_rewrite(stmt_rewrite_exprs(body, lower_expr, library), lower_stmt, library);
}
