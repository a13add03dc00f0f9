// Needs a thread's code; gives the tree that the printer takes, and the helpers that it calls. In
// their texts $N is the helper's name, $T its type and $S its address space.
#include "cuda/written.h"

#include "emit/cpu.h"
#include "emit/device.h"
#include "emit/function_text.h"
#include "support/words.h"

#include <string.h>

static const char *const SPACE_NAMES[] = {"global", "shared", "private"};

// By destination. $O is the operation on `old`, and $W an unsigned word as large as $T.
static const char *const SWAPPING_ATOMICS[] = {
    "static inline $T $N(void *address, $T expected, $T value)\n"
    "{\n"
    "    $T old = *(volatile $T *)address, next;\n"
    "    do\n"
    "        next = $O;\n"
    "    while (!__atomic_compare_exchange(($T *)address, &old, &next, 1, __ATOMIC_SEQ_CST,\n"
    "                                      __ATOMIC_SEQ_CST));\n"
    "    return old;\n"
    "}\n",
    "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
    "static inline $T $N($Suchar *address, $T expected, $T value)\n"
    "{\n"
    "    for ($W seen = 0;;) {\n"
    "        $T old = as_$T(seen), next = $O;\n"
    "        seen = $C(($S$W *)address, seen, as_$W(next));\n"
    "        if (seen == as_$W(old))\n"
    "            return old;\n"
    "    }\n"
    "}\n",
};
// The CPU runs a block's threads one after another.
static const char UNCONTESTED_ATOMIC[] =
    "static inline $T $N(void *address, $T expected, $T value)\n"
    "{\n"
    "    $T old = *($T *)address;\n"
    "    *($T *)address = $O;\n"
    "    return old;\n"
    "}\n";

typedef struct {
    const char *name, *operation, *opencl, *cuda;
} Atomic;

static const Atomic ATOMICS[] = {
    {"add", "old + value", "atomic_add", "atomicAdd"},
    {"min", "value < old ? value : old", "atomic_min", "atomicMin"},
    {"max", "value > old ? value : old", "atomic_max", "atomicMax"},
    {"and", "old & value", "atomic_and", "atomicAnd"},
    {"or", "old | value", "atomic_or", "atomicOr"},
    {"xor", "old ^ value", "atomic_xor", "atomicXor"},
    {"exchange", "value", "atomic_xchg", "atomicExch"},
    {"swap", "old == expected ? value : old", "atomic_cmpxchg", "atomicCAS"},
    {"increment", "old >= value ? 0 : old + 1", NULL, "atomicInc"},
    {"decrement", "old == 0 || old > value ? value : old - 1", NULL, "atomicDec"},
};

// The other primitives: each one's parameters, and its meaning by destination.
static const struct {
    const char *name, *parameters, *texts[3];
} PRIMITIVES[] = {
    {"fence",
     "",
     {"__atomic_thread_fence(__ATOMIC_SEQ_CST)",
      "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)", "__threadfence()"}},
    {"ones", "bits", {"__builtin_popcount(bits)", "(int)popcount(bits)", "__popc(bits)"}},
    {"leading_zeros",
     "bits",
     {"(__builtin_clzl(2UL * (bits) + 1) - 31)", "(int)clz(bits)", "__clz(bits)"}},
    {"address",
     "pointer",
     {"(unsigned long)(pointer)", "(ulong)(pointer)", "(unsigned long)(pointer)"}},
    {"warp_barrier", "lanes", {[FOR_CUDA] = "__syncwarp(lanes)"}},
    {"count", "vote", {[FOR_CUDA] = "__syncthreads_count(vote)"}},
    {"ballot", "lanes, vote", {[FOR_CUDA] = "__ballot_sync(lanes, vote)"}},
    {"active_lanes", "", {[FOR_CUDA] = "__activemask()"}},
    {"shuffle", "lanes, value, lane", {[FOR_CUDA] = "__shfl_sync(lanes, value, lane)"}},
    {"aligned",
     "address, bytes",
     {"(address)", "(address)", "((unsigned char *)__builtin_assume_aligned(address, bytes))"}},
};

static const Dialect *dialect_of(const Speller *speller)
{
    if (speller->destination == FOR_CPU)
        return &DIALECT_C;
    return device_dialect(speller->destination == FOR_OPENCL ? LANGUAGE_OPENCL : LANGUAGE_CUDA);
}

// OpenCL keeps no bool in memory.
static const Type *stored_type(const Speller *speller, const Type *type)
{
    return type == type_bool && speller->destination == FOR_OPENCL ? type_integer(1, false) : type;
}

static const char *type_text(const Speller *speller, const Type *type)
{
    return dialect_type_name(dialect_of(speller), stored_type(speller, type));
}

static const char *space_keyword(const Speller *speller, Space space)
{
    static const char *const KEYWORDS[] = {"__global ", "__local ", "__private "};
    return speller->destination == FOR_OPENCL ? KEYWORDS[space] : "";
}

static const Type *pointer_type(const Speller *speller, Space space)
{
    Type type = *type_pointer(type_integer(1, false));
    type.spelling = arena_printf("%sunsigned char *", space_keyword(speller, space));
    return arena_copy(&type, sizeof type);
}

static const char *typed_name(const Speller *speller, const char *stem, const Type *type)
{
    return typed_helper_name(dialect_of(speller), stem, stored_type(speller, type));
}

static void define(Speller *speller, const char *name, const char *text, const char *const *fields)
{
    if (g_hash_table_add(speller->defined, (void *)name))
        g_string_append(speller->helpers, helper_text(name, text, fields)->str);
}

static Expr *call_macro(Speller *speller, const char *name, const char *parameters,
                        const char *text, const Type *type, int count, Expr *const *operands)
{
    define(speller, name, arena_printf("#define $N(%s) %s\n", parameters, text), NULL);
    return expr_intrinsic(name, type, count, operands);
}

Expr *spell_constant(Speller *speller, const char *name, const Type *type, const char *text)
{
    return call_macro(speller, name, "", text, type, 0, NULL);
}

Expr *spell_start(Speller *speller, Array *array, Space space)
{
    const Type *type = pointer_type(speller, space);
    Expr *first = expr_load(array, (Expr *[]){expr_index(0)});
    return call_macro(speller, arena_printf("%s_start", SPACE_NAMES[space]), "first",
                      arena_printf("((%s)&(first))", type->spelling), type, 1, &first);
}

Variable *spell_variable(Speller *speller, Variable *variable)
{
    if (variable->type->kind != TYPE_POINTER)
        return variable;
    Variable *spelled = g_hash_table_lookup(speller->variables, variable);
    if (!spelled) {
        Space space = memory_space(speller->memory, expr_variable(variable));
        spelled = variable_new(variable->name, pointer_type(speller, space));
        g_hash_table_insert(speller->variables, variable, spelled);
    }
    return spelled;
}

static Expr *spell_expr(Expr *expr, void *context);

static Expr *spell_access(Speller *speller, const Expr *access)
{
    Space space = memory_space(speller->memory, access->operands[0]);
    bool is_volatile = expr_is_intrinsic(access->operands[0], "volatile");
    const char *stem = arena_printf("%s%s", is_volatile ? "volatile_" : "", SPACE_NAMES[space]);
    const Type *type = access->type;
    const char *name = typed_name(speller, stem, type), *element = type_text(speller, type);
    if (type->kind == TYPE_POINTER) {
        Space reached = memory_space(speller->memory, access);
        type = pointer_type(speller, reached);
        name = arena_printf("%s_%s_pointer", stem, SPACE_NAMES[reached]);
        element = type->spelling;
    } else if (space == SPACE_PRIVATE && speller->destination == FOR_OPENCL) {
        // A union's members share their bytes.
        const char *alias = typed_name(speller, "any", type);
        define(speller, alias, "typedef $T __attribute__((may_alias)) $N;\n",
               (const char *[]){"$T", element, NULL});
        element = arena_printf("heddle_%s", alias);
    }
    const char *text = arena_printf("(*(%s %s%s*)(address))", element,
                                    space_keyword(speller, space), is_volatile ? "volatile " : "");
    Expr *address = spell_expr(access->operands[0], speller);
    return call_macro(speller, name, "address", text, type, 1, &address);
}

static Expr *spell_atomic(Speller *speller, const Expr *call, Expr *const *operands)
{
    const Atomic *atomic = ATOMICS;
    while (!g_str_equal(atomic->name, call->name + strlen("atomic_")))
        atomic++;
    const Type *type = call->type;
    Space space = memory_space(speller->memory, call->operands[0]);
    const char *name =
        typed_name(speller, arena_printf("%s_fetch_%s", SPACE_NAMES[space], atomic->name), type);
    const char *keyword = space_keyword(speller, space), *word = type_text(speller, type);
    bool is_cuda = speller->destination == FOR_CUDA;
    if (is_cuda || (speller->destination == FOR_OPENCL && atomic->opencl &&
                    type->kind == TYPE_INTEGER && type->size == 4)) {
        if (type->kind == TYPE_INTEGER && type->size == 8)
            word = type->is_signed ? "long long" : "unsigned long long";
        const char *text = arena_printf("%s((%s%s *)(address), %s(%s)(value))",
                                        is_cuda ? atomic->cuda : atomic->opencl, keyword, word,
                                        call->count == 3 ? "expected, " : "", word);
        return call_macro(speller, name,
                          call->count == 3 ? "address, expected, value" : "address, value", text,
                          type, call->count, operands);
    }
    bool is_contested = speller->destination != FOR_CPU || space == SPACE_GLOBAL;
    define(speller, name,
           is_contested ? SWAPPING_ATOMICS[speller->destination] : UNCONTESTED_ATOMIC,
           (const char *[]){"$O", atomic->operation, "$T", word, "$S", keyword, "$W",
                            type->size == 8 ? "ulong" : "uint", "$C",
                            type->size == 8 ? "atom_cmpxchg" : "atomic_cmpxchg", NULL});
    Expr *expected = call->count == 3 ? operands[1] : expr_number(type, 0);
    return expr_intrinsic(name, type, 3,
                          (Expr *[]){operands[0], expected, operands[call->count - 1]});
}

static Expr *spell_bits(Speller *speller, const Type *type, Expr *value)
{
    const char *name = typed_name(speller, typed_name(speller, "bits", value->type), type);
    define(speller, name,
           "static $Finline $T $N($W value)\n{\n"
           "    union { $W from; $T to; } both = {value};\n    return both.to;\n}\n",
           (const char *[]){"$F", speller->destination == FOR_CUDA ? "__device__ " : "", "$T",
                            type_text(speller, type), "$W", type_text(speller, value->type), NULL});
    return expr_intrinsic(name, type, 1, &value);
}

// OpenCL spells every 64-bit integer's size as l.
static const char *format_for_opencl(const char *format)
{
    GRegex *wide = arena_adopt(g_regex_new("%%(*SKIP)(*F)|(%[-+ #0-9.]*)(?:ll|z|j|t)", 0, 0, NULL),
                               (GDestroyNotify)g_regex_unref);
    return arena_adopt(g_regex_replace(wide, format, -1, 0, "\\1l", 0, NULL), g_free);
}

// The strings go into a macro of the call's own.
static Expr *spell_print(Speller *speller, const Expr *call)
{
    static const char *const STOPS[] = {"(__builtin_printf(%s), heddle_stop())", "printf(%s)",
                                        "(printf(%s), __trap())"};
    const char *format = call->operands[0]->name;
    GString *parameters = arena_string(), *arguments = arena_string();
    g_string_append(arguments,
                    speller->destination == FOR_OPENCL ? format_for_opencl(format) : format);
    List *values = list_new();
    for (int index = 1; index < call->count; index++) {
        Expr *value = call->operands[index];
        const char *name =
            value->kind == EXPR_OPAQUE ? value->name : arena_printf("value%d", index);
        g_string_append_printf(arguments, ", %s", name);
        if (value->kind == EXPR_OPAQUE)
            continue;
        g_string_append_printf(parameters, "%s%s", parameters->len > 0 ? ", " : "", name);
        list_add(values, spell_expr(value, speller));
    }
    bool stops = expr_is_intrinsic(call, "stop");
    if (stops && speller->destination == FOR_CPU)
        define(speller, "stop",
               "#include <stdio.h>\n#define $N() (fflush(stdout), __builtin_abort())\n", NULL);
    GString *text =
        g_string_append(arena_string(), stops ? STOPS[speller->destination]
                                        : speller->destination == FOR_CPU ? "__builtin_printf(%s)"
                                                                          : "printf(%s)");
    g_string_replace(text, "%s", arguments->str, 1);
    return call_macro(speller, arena_printf("print_%u", g_hash_table_size(speller->defined)),
                      parameters->str, text->str, type_void, list_count(values),
                      (Expr **)values->pdata);
}

static Expr *spell_primitive(Speller *speller, const char *name, const Type *type, int count,
                             Expr *const *operands)
{
    for (size_t index = 0; index < G_N_ELEMENTS(PRIMITIVES); index++)
        if (g_str_equal(PRIMITIVES[index].name, name))
            return call_macro(speller, name, PRIMITIVES[index].parameters,
                              PRIMITIVES[index].texts[speller->destination], type, count, operands);
    return expr_intrinsic(name, type, count, operands);
}

Expr *spell_aligned(Speller *speller, Expr *pointer, int64_t bytes)
{
    return spell_primitive(speller, "aligned", pointer->type, 2,
                           (Expr *[]){pointer, expr_index(bytes)});
}

// NVRTC joins the accesses to a struct's members only if it is told that the struct is aligned.
static Expr *spell_advance(Speller *speller, const Expr *advance, Expr *pointer, Expr *bytes)
{
    const Landmark *field = draft_landmark(speller->memory->code->draft, advance->operands[1]);
    if (speller->destination == FOR_CUDA &&
        memory_space(speller->memory, advance) != SPACE_PRIVATE && is_member_of_wide_record(field))
        pointer = spell_aligned(speller, pointer, MIN(field->record->alignment, 16));
    return expr_is_integer(bytes, 0) ? pointer
                                     : expr_raw_binary(OP_ADD, pointer->type, pointer, bytes);
}

static Expr *spell_intrinsic(Speller *speller, Expr *call)
{
    if (word_is_among(call->name, "print stop"))
        return spell_print(speller, call);
    Expr **operands = ARENA_ARRAY(Expr *, call->count + 1);
    for (int index = 0; index < call->count; index++)
        operands[index] = spell_expr(call->operands[index], speller);
    if (expr_is_intrinsic(call, "advance"))
        return spell_advance(speller, call, operands[0], operands[1]);
    if (expr_is_intrinsic(call, "volatile"))
        return operands[0];
    if (expr_is_intrinsic(call, "quotient"))
        return expr_binary(OP_DIVIDE, operands[0], operands[1]);
    if (expr_is_intrinsic(call, "distance"))
        return expr_binary(OP_DIVIDE,
                           expr_raw_binary(OP_SUBTRACT, type_index, operands[0], operands[1]),
                           operands[2]);
    if (expr_is_intrinsic(call, "bits"))
        return spell_bits(speller, call->type, operands[0]);
    if (expr_is_atomic(call))
        return spell_atomic(speller, call, operands);
    return spell_primitive(speller, call->name, call->type, call->count, operands);
}

static Expr *spell_expr(Expr *expr, void *context)
{
    Speller *speller = context;
    const Landmark *landmark = draft_landmark(speller->memory->code->draft, expr);
    if (landmark)
        return expr_index(landmark->value);
    if (expr->kind == EXPR_VARIABLE)
        return expr_variable(spell_variable(speller, expr->variable));
    if (expr->kind == EXPR_DEREFERENCE)
        return spell_access(speller, expr);
    if (expr->kind == EXPR_INTRINSIC)
        return spell_intrinsic(speller, expr);
    if (expr->type->kind == TYPE_POINTER && (expr->kind == EXPR_CAST || expr->kind == EXPR_INTEGER))
        return spell_constant(speller, "null", expr->type, "0");
    return expr_map(expr, spell_expr, speller);
}

static Stmt *spell_own(Stmt *stmt, void *speller)
{
    if (stmt->kind == STMT_DECLARE || stmt_is_marker(stmt, "declare"))
        return NULL;
    return stmt_map_exprs(stmt, spell_expr, speller);
}

Stmt *spell_stmt(Speller *speller, Stmt *stmt)
{
    Stmt *spelled = stmt_rewrite(stmt, spell_own, speller);
    return spelled ? spelled : stmt_block(NULL);
}
