// The helpers that compute in vectors: choices, conversions and the functions of the C library.
#include "emit/vector_helpers.h"

#include <string.h>

// `result` from an expression of `lane`.
static const char *lane_by_lane(const char *value)
{
    return arena_printf(
        "$T result;\nfor (int lane = 0; lane < $N; lane++)\n    result[lane] = %s;\n"
        "return result;",
        value);
}

const char *define_select(VectorLibrary *library, const Type *type)
{
    return vector_define(library,
                         (Helper){"select", type, "$T", "$M mask, $T yes, $T no",
                                  "return ($T)((mask & ($M)yes) | (~mask & ($M)no));", false});
}

// With its operands in this order, the instruction skips a NaN on the right as OP_MINIMUM does.
const char *define_extreme(VectorLibrary *library, const Type *type, bool is_minimum)
{
    const char *operation = is_minimum ? "min" : "max", *body;
    bool is_float = type_is_float(type->element);
    if (vector_has_level(library, !is_float && type->element->size == 8 ? 4 : 3, type)) {
        const char *sign = is_float ? "" : type->element->is_signed ? "s" : "u";
        body = vector_instruction(
            arena_printf("v%s%s%s$S %%1, %%2, %%0", is_float ? "" : "p", operation, sign),
            "\"v\"(left), \"v\"(right)");
    } else {
        body = arena_printf("return heddle_%s(($M)(right %s left), right, left);",
                            define_select(library, type), is_minimum ? "<" : ">");
    }
    return vector_define(library,
                         (Helper){operation, type, "$T", "$T left, $T right", body, false});
}

// The one instruction that converts between two vectors, or NULL.
static const char *conversion(const VectorLibrary *library, const Type *to, const Type *from)
{
    const Type *source = from->element, *target = to->element;
    if (!vector_has_level(library, 3, to) || from->size < 16 || source->size == target->size)
        return NULL;
    if (source->kind == TYPE_INTEGER && target->kind == TYPE_INTEGER) {
        if (source->size < target->size)
            return arena_printf("vpmov%sx%s%s", source->is_signed ? "s" : "z", vector_suffix(from),
                                vector_suffix(to));
        return vector_has_level(library, 4, to)
                   ? arena_printf("vpmov%s%s", vector_suffix(from), vector_suffix(to))
                   : NULL;
    }
    if (target == type_double)
        return source == type_float ? "vcvtps2pd" : source == type_int ? "vcvtdq2pd" : NULL;
    if (source == type_double)
        return target == type_float ? "vcvtpd2ps" : target == type_int ? "vcvttpd2dq" : NULL;
    return NULL;
}

Expr *vector_cast(VectorLibrary *library, const Type *to, Expr *operand)
{
    const Type *from = operand->type;
    const char *mnemonic = conversion(library, to, from);
    if (mnemonic) {
        const char *source = vector_declare_type(library, from);
        const char *body =
            vector_instruction(arena_printf("%s %%1, %%0", mnemonic), "\"v\"(value)");
        const char *name =
            vector_define(library, (Helper){arena_printf("from_%s_to", source), to, "$T",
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
        vector_declare_type(library, halfway);
        return vector_cast(library, to, vector_cast(library, halfway, operand));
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
    return vector_instruction(arena_printf("%s$S $%d, %%1, %%0", mnemonic, mode), "\"v\"(x)");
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
        return vector_has_level(library, 3, expr->type)
                   ? vector_instruction("vsqrt$S %1, %0", "\"v\"(x)")
                   : lane_by_lane(scalar_call);
    return g_strv_contains(ROUNDINGS, function) ? rounding_body(library, function)
                                                : library_body(expr, scalar_call);
}

const char *define_math(VectorLibrary *library, const Expr *expr)
{
    static const char *const PARAMETERS[] = {"", "$T x", "$T x, $T y", "$T x, $T y, $T z"};
    return vector_define(library, (Helper){expr->name, expr->type, "$T", PARAMETERS[expr->count],
                                           math_body(library, expr), false});
}
