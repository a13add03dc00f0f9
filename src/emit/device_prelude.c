// Needs a routine's body; gives one that means in CUDA or OpenCL C what it means in C, and the few
// helper functions that this takes. OpenCL C has no overloading, so each helper serves one type.
#include "emit/device.h"

#include "emit/function_text.h"
#include "ir/walk.h"

#include <string.h>

// In these texts $F stands before a function, $N is its name and $T its type. $S is an address
// space, $W the word that holds a $T, $C compare-and-swap, and $O the update of `old` by `value`.
static const char MINIMUM[] = "$F $T $N($T a, $T b)\n{\n    return b < a ? b : a;\n}\n";
static const char MAXIMUM[] = "$F $T $N($T a, $T b)\n{\n    return b > a ? b : a;\n}\n";
static const char FLOOR_DIVIDE[] = "$F $T $N($T a, $T b)\n{\n    return a / b - (a % b < 0);\n}\n";
static const char ROUNDED_PRODUCT[] =
    "$F $T $N($T a, $T b)\n{\n#pragma OPENCL FP_CONTRACT OFF\n    return a * b;\n}\n";
static const char SLACK[] = "// How far a tile's corner is from a bound, cut to fit an int.\n"
                            "$F int $N(long distance)\n"
                            "{\n"
                            "    return (int)max(min(distance, 1L << 28), -(1L << 28));\n"
                            "}\n";
static const char IS_ALIGNED[] = "$F bool $N($Sconst void *address, int bytes)\n"
                                 "{\n"
                                 "    return ((size_t)address & (bytes - 1)) == 0;\n"
                                 "}\n";
static const char NATIVE_ATOMIC[] = "$F void $N($S$T *address, $T value)\n"
                                    "{\n"
                                    "    $O(($S$W *)address, ($W)value);\n"
                                    "}\n";
static const char SWAPPING_ATOMIC[] =
    "$F void $N($S$T *address, $T value)\n"
    "{\n"
    "    int part = (size_t)address % sizeof($W) / sizeof($T);\n"
    "    union { $W bits; $T parts[sizeof($W) / sizeof($T)]; } next;\n"
    "    $W expected, seen = 0;\n"
    "    do {\n"
    "        next.bits = expected = seen;\n"
    "        $T old = next.parts[part];\n"
    "        next.parts[part] = $O;\n"
    "        seen = $C(($S$W *)(address - part), expected, next.bits);\n"
    "    } while (seen != expected);\n"
    "}\n";

static const char STORE_WHOLE[] =
    "// One instruction; a plain store may be split, to merge it with those of other branches.\n"
    "template <class Words, class Vector>\n$F void $N(void *address, Vector value)\n"
    "{\n"
    "    Words words;\n"
    "    memcpy(&words, &value, sizeof words);\n"
    "    __stwb((Words *)address, words);\n"
    "}\n";

// The CUDA helpers below also work when they are built for a card without the instruction.
static const char COPY_ASYNC[] =
    "template <int bytes> $F void $N(void *shared, const void *global)\n"
    "{\n"
    "#if __CUDA_ARCH__ >= 800\n"
    "    unsigned target = (unsigned)__cvta_generic_to_shared(shared);\n"
    "    asm volatile(\"cp.async.ca.shared.global [%0], [%1], %2;\"\n"
    "                 :: \"r\"(target), \"l\"(__cvta_generic_to_global(global)), \"n\"(bytes)\n"
    "                 : \"memory\");\n"
    "#else\n"
    "    struct __align__(bytes) Piece { unsigned words[bytes / 4]; };\n"
    "    *(Piece *)shared = *(const Piece *)global;\n"
    "#endif\n"
    "}\n";
static const char WAIT_FOR_COPIES[] = "$F void $N()\n"
                                      "{\n"
                                      "#if __CUDA_ARCH__ >= 800\n"
                                      "    asm volatile(\"cp.async.wait_all;\" ::: \"memory\");\n"
                                      "#endif\n"
                                      "}\n";
static const char MMA[] =
    "// A warp adds a 16 x 4 by 4 x 8 product. Lane 4 * g + t holds a[g][t], a[g + 8][t], "
    "b[t][g],\n"
    "// and columns 2 * t and 2 * t + 1 of rows g and g + 8 of the sums.\n"
    "$F void $N(double &c0, double &c1, double &c2, double &c3, double a0, double a1, double b)\n"
    "{\n"
    "#if __CUDA_ARCH__ >= 900\n"
    "    asm(\"mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 \"\n"
    "        \"{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};\"\n"
    "        : \"+d\"(c0), \"+d\"(c1), \"+d\"(c2), \"+d\"(c3) : \"d\"(a0), \"d\"(a1), \"d\"(b));\n"
    "#elif __CUDA_ARCH__ >= 800\n"
    "    asm(\"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};\"\n"
    "        : \"+d\"(c0), \"+d\"(c1) : \"d\"(a0), \"d\"(b));\n"
    "    asm(\"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};\"\n"
    "        : \"+d\"(c2), \"+d\"(c3) : \"d\"(a1), \"d\"(b));\n"
    "#else\n"
    "    int lane = threadIdx.x % 32;\n"
    "#pragma unroll 1\n"
    "    for (int k = 0; k < 4; k++) {\n"
    "        double upper = __shfl_sync(0xffffffff, a0, lane / 4 * 4 + k);\n"
    "        double lower = __shfl_sync(0xffffffff, a1, lane / 4 * 4 + k);\n"
    "        double left = __shfl_sync(0xffffffff, b, lane % 4 * 8 + k);\n"
    "        double right = __shfl_sync(0xffffffff, b, lane % 4 * 8 + 4 + k);\n"
    "        c0 += upper * left, c1 += upper * right, c2 += lower * left, c3 += lower * right;\n"
    "    }\n"
    "#endif\n"
    "}\n";

Prelude prelude_new(Language language)
{
    return (Prelude){language, device_dialect(language), arena_string(), table_new_by_name()};
}

static void define(Prelude *prelude, const char *name, const char *text, const char *const *fields)
{
    if (!g_hash_table_add(prelude->defined, (void *)name))
        return;
    GString *helper = helper_text(name, text, fields);
    bool is_cuda = prelude->language == LANGUAGE_CUDA;
    g_string_replace(helper, "$F", is_cuda ? "static __device__ __forceinline__" : "static inline",
                     0);
    g_string_append_printf(prelude->text, "\n%s", helper->str);
}

static Expr *call_typed(Prelude *prelude, const char *stem, const char *text, const Expr *expr)
{
    const char *name = typed_helper_name(prelude->dialect, stem, expr->type);
    if (text)
        define(prelude, name, text,
               (const char *[]){"$T", dialect_type_name(prelude->dialect, expr->type), NULL});
    return expr_intrinsic(name, expr->type, expr->count, expr->operands);
}

static Expr *adapt_binary(Prelude *prelude, Expr *expr)
{
    bool is_built_in = expr->type->kind == TYPE_INTEGER && expr->type->size >= type_int->size;
    if (expr->op == OP_FLOOR_DIVIDE)
        return call_typed(prelude, "floor_divide", FLOOR_DIVIDE, expr);
    if (expr->op == OP_MINIMUM && !is_built_in)
        return call_typed(prelude, "min", MINIMUM, expr);
    if (expr->op == OP_MAXIMUM && !is_built_in)
        return call_typed(prelude, "max", MAXIMUM, expr);
    return expr;
}

// A GPU saturates a float that does not fit; hosts convert to a wider integer and cut that. Host
// addresses are only ever compared, as integers.
static Expr *adapt_cast(Expr *expr)
{
    const Type *type = expr->type;
    Expr *operand = expr->operands[0];
    if (type->kind == TYPE_POINTER)
        return expr_cast(type_integer(8, false), operand);
    if (type->kind != TYPE_INTEGER || !type_is_float(operand->type) || type->size == 8 ||
        type == type_int)
        return expr;
    Expr *wide = expr_cast(type == type_unsigned ? type_index : type_int, operand);
    return expr_new(EXPR_CAST, type, 1, &wide);
}

static Expr *adapt_vector(Prelude *prelude, Expr *load)
{
    // vload assumes no alignment, so it is left to private arrays, which end up in registers.
    if (prelude->language == LANGUAGE_OPENCL) {
        Storage storage = load->array->storage;
        const char *name = storage == STORAGE_SHARED ? "local_vector" : "global_vector";
        Expr *address = printer_address(load);
        return storage == STORAGE_PRIVATE ? load : expr_intrinsic(name, load->type, 1, &address);
    }
    const Type *lane = load->type->element;
    bool is_built_in =
        load->type->count <= 4 && (type_is_float(lane) || (lane->is_signed && lane->size > 1));
    const char *name = dialect_type_name(prelude->dialect, load->type);
    if (!is_built_in)
        define(prelude, name,
               arena_printf("struct __align__(%d) %s {\n    %s lanes[%d];\n};\n",
                            (int)load->type->size, name, dialect_type_name(prelude->dialect, lane),
                            (int)load->type->count),
               NULL);
    return load;
}

static Expr *adapt_intrinsic(Prelude *prelude, Expr *expr)
{
    const char *space = device_address_space(prelude->language, STORAGE_USER);
    if (strcmp(expr->name, "rounded_product") == 0)
        return call_typed(prelude, expr->name,
                          prelude->language == LANGUAGE_OPENCL ? ROUNDED_PRODUCT : NULL, expr);
    if (strcmp(expr->name, "address_is_aligned") == 0)
        define(prelude, "is_aligned", IS_ALIGNED, (const char *[]){"$S", space, NULL});
    else if (strcmp(expr->name, "slack") == 0)
        define(prelude, expr->name, SLACK, NULL);
    else if (strcmp(expr->name, "copy_async") == 0)
        define(prelude, expr->name, COPY_ASYNC, NULL);
    else if (strcmp(expr->name, "wait_for_copies") == 0)
        define(prelude, expr->name, WAIT_FOR_COPIES, NULL);
    else if (strcmp(expr->name, "mma") == 0)
        define(prelude, expr->name, MMA, NULL);
    return expr;
}

static Expr *adapt_expr(Expr *expr, void *prelude)
{
    if (expr->kind == EXPR_BINARY)
        return adapt_binary(prelude, expr);
    if (expr->kind == EXPR_CAST)
        return adapt_cast(expr);
    if (expr->kind == EXPR_INTEGER && expr->type->kind == TYPE_POINTER)
        return expr_integer(type_integer(8, false), expr->integer);
    if (expr->kind == EXPR_LOAD && expr->type->kind == TYPE_VECTOR)
        return adapt_vector(prelude, expr);
    return expr->kind == EXPR_INTRINSIC ? adapt_intrinsic(prelude, expr) : expr;
}

static const struct {
    const char *name, *update, *cuda, *opencl;
} ATOMICS[] = {
    [OP_ADD] = {"add", "old + value", "atomicAdd", "atomic_add"},
    [OP_MULTIPLY] = {"multiply", "old * value", NULL, NULL},
    [OP_MINIMUM] = {"min", "value < old ? value : old", "atomicMin", "atomic_min"},
    [OP_MAXIMUM] = {"max", "value > old ? value : old", "atomicMax", "atomic_max"},
    [OP_BIT_AND] = {"and", "old & value", "atomicAnd", "atomic_and"},
    [OP_BIT_OR] = {"or", "old | value", "atomicOr", "atomic_or"},
    [OP_BIT_XOR] = {"xor", "old ^ value", "atomicXor", "atomic_xor"},
};

static const char *native_atomic(Language language, Operator op, const Type *type)
{
    bool is_integer = type->kind == TYPE_INTEGER && type->size >= type_int->size;
    if (language == LANGUAGE_CUDA)
        return is_integer || (type_is_float(type) && op == OP_ADD) ? ATOMICS[op].cuda : NULL;
    if (is_integer && type->size == 8)
        return op == OP_ADD ? "atom_add" : NULL;
    return is_integer ? ATOMICS[op].opencl : NULL;
}

// The type that the atomic instruction works on.
static const char *atomic_word(const Prelude *prelude, Operator op, const Type *type,
                               bool is_native)
{
    if (!is_native)
        type = type_integer(MAX(type->size, type_int->size), false);
    if (prelude->language == LANGUAGE_OPENCL || type->size < 8 || type_is_float(type))
        return dialect_type_name(prelude->dialect, type);
    return type->is_signed && (op == OP_MINIMUM || op == OP_MAXIMUM) ? "long long"
                                                                     : "unsigned long long";
}

static Stmt *adapt_atomic(Prelude *prelude, const Update *update)
{
    bool is_cuda = prelude->language == LANGUAGE_CUDA;
    Storage storage = update->target->array->storage;
    const Type *type = update->target->type;
    if (type == type_bool && !is_cuda)
        type = type_integer(1, false);
    const char *native = native_atomic(prelude->language, update->op, type);
    const char *place = !is_cuda && storage == STORAGE_SHARED ? "local_" : "";
    const char *name = typed_helper_name(
        prelude->dialect, arena_printf("atomic_%s%s", place, ATOMICS[update->op].name), type);
    const char *swap = type->size == 8 ? "atom_cmpxchg" : "atomic_cmpxchg";
    const char *fields[] = {"$T", dialect_type_name(prelude->dialect, type),
                            "$S", device_address_space(prelude->language, storage),
                            "$W", atomic_word(prelude, update->op, type, native != NULL),
                            "$C", is_cuda ? "atomicCAS" : swap,
                            "$O", native ? native : ATOMICS[update->op].update,
                            NULL};
    define(prelude, name, native ? NATIVE_ATOMIC : SWAPPING_ATOMIC, fields);
    Expr *operands[] = {printer_address(update->target), update->value};
    return stmt_evaluate(expr_intrinsic(name, type_void, 2, operands));
}

static Stmt *adapt_update(Stmt *stmt, void *prelude)
{
    if (stmt->kind != STMT_UPDATE)
        return stmt;
    if (stmt->update.is_atomic)
        return adapt_atomic(prelude, &stmt->update);
    return operator_is_extreme(stmt->update.op) ? update_spelled_out(stmt) : stmt;
}

static Stmt *adapt_stmt(Stmt *stmt, void *context)
{
    Prelude *prelude = context;
    Expr *target = stmt->kind == STMT_ASSIGN ? stmt->assign.target : NULL;
    if (prelude->language != LANGUAGE_CUDA || !target || target->type->kind != TYPE_VECTOR ||
        target->array->storage == STORAGE_PRIVATE || target->array->storage == STORAGE_SHARED)
        return adapt_update(stmt, prelude);
    static const char *const WORDS[] = {[2] = "short", [4] = "int", [8] = "int2", [16] = "int4"};
    define(prelude, "store", STORE_WHOLE, NULL);
    Expr *operands[] = {printer_address(target), stmt->assign.value};
    const char *name = arena_printf("store<%s>", WORDS[target->type->size]);
    return stmt_evaluate(expr_intrinsic(name, type_void, 2, operands));
}

Stmt *prelude_adapt(Prelude *prelude, Stmt *body)
{
    return stmt_rewrite_exprs(stmt_rewrite(body, adapt_stmt, prelude), adapt_expr, prelude);
}

const char *prelude_text(const Prelude *prelude, const char *code, bool is_strict)
{
    GString *text = arena_string();
    const char *helpers = prelude->text->str;
    if (prelude->language == LANGUAGE_CUDA) {
        if (strstr(code, "INFINITY"))
            g_string_append(text, "#ifndef INFINITY\n"
                                  "#define INFINITY __int_as_float(0x7f800000)\n#endif\n");
        if (strstr(code, "NAN"))
            g_string_append(text, "#ifndef NAN\n#define NAN __int_as_float(0x7fc00000)\n#endif\n");
    } else {
        // Constants are doubles unless they end in f, so a double may be used and never named.
        g_string_append(text, "#ifdef cl_khr_fp64\n"
                              "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n");
        if (strstr(helpers, "atom_"))
            g_string_append(text, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n");
        if (is_strict)
            g_string_append(text, "#pragma OPENCL FP_CONTRACT OFF\n");
    }
    return g_string_append(text, helpers)->str;
}
