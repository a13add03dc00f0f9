// Needs a planned kernel; gives it a version for each family of processors that gains from one.
#include "cpu/cpu.h"

#include "cpu/lowering.h"

// Best first. The last runs anywhere.
static const Machine MACHINES[] = {
    {4, "avx512", "avx512f,avx512vl,avx512bw,avx512dq,avx2,fma", 64, 32, 768 << 10},
    {3, "avx2", "avx2,fma", 32, 16, 256 << 10},
    {1, "baseline", NULL, 16, 16, 192 << 10},
};
static const Machine *const AVX512 = &MACHINES[0], *const AVX2 = &MACHINES[1];
static const Machine *const BASELINE = &MACHINES[2];

#ifdef __x86_64__
static const bool HAS_VERSIONS = true;
#else
static const bool HAS_VERSIONS = false;
#endif

// The variants of one kernel for one machine.
typedef struct {
    List *variants;
    unsigned tactics;
} Version;

// What a kernel's arithmetic asks of its versions.
typedef struct {
    bool computes; // It does more than move data
    bool computes_floats;
} Arithmetic;

static bool note_arithmetic(Expr *expr, void *context)
{
    Arithmetic *arithmetic = context;
    if ((expr->kind == EXPR_BINARY && expr->operands[0]->type != type_index) ||
        expr->kind == EXPR_MATH) {
        arithmetic->computes = true;
        arithmetic->computes_floats |= type_is_float(expr->type);
    }
    return true;
}

static Arithmetic find_arithmetic(const Kernel *kernel)
{
    Stmt *loops = kernel_as_loops(kernel);
    Arithmetic arithmetic = {.computes = list_count(stmt_find(loops, STMT_UPDATE)) > 0};
    stmt_visit_exprs(loops, note_arithmetic, &arithmetic);
    return arithmetic;
}

static void add_variant(Version *version, const Lowering *lowering, const char *recipe, Stmt *body,
                        Expr *condition)
{
    const Machine *machine = lowering->machine;
    bool is_tested = machine->instruction_set && !lowering->options->is_host_tuned;
    const char *name = recipe ? arena_printf("%s_%s", machine->name, recipe) : machine->name;
    Routine *routine = ARENA_NEW(Routine);
    *routine = (Routine){
        .name = arena_printf("%s_%s", lowering->kernel->name, name),
        .comment = arena_printf("The %s kernel of line %d.", shape_name(lowering->kernel->shape),
                                lowering->kernel->location.line),
        .body = body,
        .instruction_set = is_tested ? machine->instruction_set : NULL,
        .cpu_level = machine->level,
        .is_exact = lowering->is_exact && !lowering->options->is_strict,
    };
    Step *step = ARENA_NEW(Step);
    step->routine = routine;
    Variant *variant = ARENA_NEW(Variant);
    *variant = (Variant){.name = name,
                         .requirement = condition,
                         .preference = expr_bool(true),
                         .steps = list_of(step)};
    if (is_tested) {
        Expr *level = expr_intrinsic("cpu_level", type_index, 0, NULL);
        Expr *has_level = expr_binary(OP_GREATER_EQUAL, level, expr_index(machine->level));
        variant->requirement = expr_and(has_level, condition);
    }
    if (!expr_is_integer(lowering->scratch_bytes, 0))
        variant->scratch_bytes = lowering->scratch_bytes;
    list_add(version->variants, variant);
    version->tactics |= lowering->tactics;
}

// Each recipe starts afresh from `start`.
static Version lower_recipes(Lowering start, const Machine *machine)
{
    start.machine = machine;
    Version version = {list_new(), 0};
    Lowering lowering = start;
    Expr *condition = NULL;
    Stmt *body = lower_with_copies(&lowering, &condition);
    if (body)
        add_variant(&version, &lowering, "copies", body, condition);
    lowering = start;
    body = lower_contraction(&lowering);
    if (!body) {
        lowering = start;
        body = lower_nest(&lowering);
    }
    add_variant(&version, &lowering, NULL, body, expr_bool(true));
    return version;
}

// Adds variants that only tuning will choose.
static void add_candidate(Version *version, Lowering start, Machine machine, const char *change)
{
    machine.name = g_strdelimit(arena_printf("%s_%s", machine.name, change), "-", '_');
    FOR_EACH (Variant, variant, lower_recipes(start, &machine).variants) {
        variant->preference = expr_bool(false);
        list_add(version->variants, variant);
    }
}

static void add_candidates(Version *version, Lowering start, const Machine *machine)
{
    static const Tactic DOUBTFUL[] = {TACTIC_THREADS, TACTIC_JAM,   TACTIC_STRIPS,
                                      TACTIC_ALIGN,   TACTIC_SLIDE, TACTIC_TRANSPOSE,
                                      TACTIC_PREFETCH};
    for (size_t index = 0; index < G_N_ELEMENTS(DOUBTFUL); index++) {
        Lowering without = start;
        without.withheld = 1U << DOUBTFUL[index];
        if (version->tactics & without.withheld)
            add_candidate(version, without, *machine,
                          arena_printf("no_%s", tactic_name(DOUBTFUL[index])));
    }
    if (!(version->tactics & (1U << TACTIC_PANELS | 1U << TACTIC_CACHE_BLOCKS)))
        return;
    Machine smaller = *machine, larger = *machine, fewer = *machine;
    smaller.cache_bytes /= 2;
    larger.cache_bytes *= 2;
    fewer.vector_registers = BASELINE->vector_registers;
    add_candidate(version, start, smaller, "small_blocks");
    add_candidate(version, start, larger, "large_blocks");
    if ((version->tactics & 1U << TACTIC_PANELS) &&
        fewer.vector_registers < machine->vector_registers)
        add_candidate(version, start, fewer, "small_tile");
}

static Version lower_version(Lowering start, const Machine *machine)
{
    Version version = lower_recipes(start, machine);
    if (start.options->explores && !start.is_compact)
        add_candidates(&version, start, machine);
    return version;
}

static const Machine *host_machine(const Options *options)
{
    const Machine *machine = MACHINES;
    while (machine != BASELINE && (!HAS_VERSIONS || machine->level > options->cpu_level))
        machine++;
    return machine;
}

// Its baseline would add a quarter to a long compilation, for processors that are rare by now.
static bool is_long_pipeline(const Kernel *kernel)
{
    enum {
        MANY_STAGES = 6
    };
    return kernel->shape == SHAPE_PIPELINE &&
           list_count(stmt_children(kernel->stands_for)) >= MANY_STAGES;
}

// Wide vectors gain only where they compute, and scalar code gains only by fused multiply-adds.
static Version lower_all_versions(Lowering start, Arithmetic arithmetic)
{
    Version all = lower_version(start, arithmetic.computes ? AVX512 : AVX2);
    bool has_vectors = (all.tactics >> TACTIC_VECTORISE) & 1U;
    if (!has_vectors && !arithmetic.computes_floats)
        return lower_version(start, BASELINE);
    if (!has_vectors)
        all.variants = list_new();
    if (arithmetic.computes)
        list_add_all(all.variants, lower_version(start, AVX2).variants);
    start.is_compact = true;
    if (is_long_pipeline(start.kernel))
        start.withheld |= 1U << TACTIC_VECTORISE;
    list_add_all(all.variants, lower_version(start, BASELINE).variants);
    return all;
}

void cpu_lower_kernel(Kernel *kernel, const Options *options, List *remarks)
{
    Arithmetic arithmetic = find_arithmetic(kernel);
    Lowering start = {.kernel = kernel,
                      .options = options,
                      .is_exact = options->is_strict || kernel->feeds_rounding ||
                                  kernel_rounds_to_integer(kernel),
                      .colliding = kernel->scattered,
                      .scratch_bytes = expr_index(0)};
    Version version = options->is_host_tuned || !HAS_VERSIONS
                          ? lower_version(start, host_machine(options))
                          : lower_all_versions(start, arithmetic);
    kernel->variants = version.variants;
    tactics_remark(version.tactics, kernel->location, remarks);
}
