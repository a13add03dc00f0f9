// Records which optimisations a routine uses, and lays out its scratch memory.
#include "cpu/lowering.h"

#include "cpu/team.h"

static const struct {
    const char *name;
    const char *remark;
} TACTICS[TACTIC_COUNT] = {
    [TACTIC_THREADS] = {"cpu-threads", "shared among threads"},
    [TACTIC_SMALL_LAUNCH] = {"cpu-small-launch", "a launch with little work stays on one thread"},
    [TACTIC_VECTORISE] = {"cpu-vectorise", "runs in vector instructions"},
    [TACTIC_VECTORISE_OUTER] = {"cpu-vectorise-outer",
                                "vector lanes take iterations of an outer loop"},
    [TACTIC_VECTOR_MATH] = {"cpu-vector-math", "calls the C library's vector functions"},
    [TACTIC_ACCUMULATORS] = {"cpu-accumulators", "sums into several vectors at once"},
    [TACTIC_JAM] = {"cpu-jam", "takes several rows at once"},
    [TACTIC_STRIPS] = {"cpu-strips", "walks columns in wide strips, row by row"},
    [TACTIC_UNROLL] = {"cpu-unroll", "short inner loops are unrolled"},
    [TACTIC_CHANNELS] = {"cpu-channels", "interleaved channels run as one long row"},
    [TACTIC_NARROW] = {"cpu-narrow", "integers are computed in 8- or 16-bit lanes"},
    [TACTIC_SHUFFLE] = {"cpu-shuffle", "interleaved fields are sorted into vectors by shuffles"},
    [TACTIC_GATHER] = {"cpu-gather", "tables are read by vector gathers"},
    [TACTIC_PHASES] = {"cpu-phases", "a loop that divides its counter runs a whole period at once"},
    [TACTIC_INTERIOR] = {"cpu-interior", "the interior runs without the tests for the border"},
    [TACTIC_ALIGN] = {"cpu-align", "stores start on a vector boundary"},
    [TACTIC_SLIDE] = {"cpu-slide", "neighbours in a row are shifted in registers"},
    [TACTIC_TRANSPOSE] = {"cpu-transpose", "tiles are transposed in registers"},
    [TACTIC_CACHE_BLOCKS] = {"cpu-cache-blocks", "planes are walked in blocks that fit the cache"},
    [TACTIC_SPLIT_SUM] = {"cpu-split-sum", "threads take parts of the sum, joined in order"},
    [TACTIC_COPIES] = {"cpu-copies", "each thread updates its own copy of the scattered arrays"},
    [TACTIC_DIAGONALS] = {"cpu-diagonals",
                          "a recurrence runs along the diagonals of a skewed copy"},
    [TACTIC_PREFETCH] = {"cpu-prefetch", "rows are fetched before they are needed"},
    [TACTIC_BYPASS] = {"cpu-bypass", "a large transposed output is stored past the cache"},
    [TACTIC_PANELS] = {"cpu-panels", "operands are packed in panels for a register tile"},
};

bool lowering_allows(const Lowering *lowering, Tactic tactic)
{
    return !(lowering->withheld >> tactic & 1U) &&
           options_enable(lowering->options, TACTICS[tactic].name);
}

Expr *lowering_bypasses(const Lowering *lowering, const Array *array)
{
    return array == lowering->bypassed ? lowering->bypasses : expr_bool(false);
}

const char *tactic_name(Tactic tactic)
{
    return TACTICS[tactic].name;
}

void lowering_note(Lowering *lowering, Tactic tactic)
{
    lowering->tactics |= 1U << tactic;
}

void tactics_remark(unsigned tactics, Location location, List *remarks)
{
    for (int tactic = 0; tactic < TACTIC_COUNT; tactic++) {
        if (!((tactics >> tactic) & 1U))
            continue;
        Remark *remark = remark_add(remarks, REMARK_DECISION, location, "on the CPU: %s",
                                    TACTICS[tactic].remark);
        remark->optimisation = TACTICS[tactic].name;
    }
}

Array *lowering_scratch(Lowering *lowering, const char *name, const Type *element, int rank,
                        Expr *const *extents)
{
    Array *array = ARENA_NEW(Array);
    *array = (Array){.name = name,
                     .element = element,
                     .storage = STORAGE_SCRATCH,
                     .rank = rank + 1,
                     .base = lowering->scratch_bytes};
    Expr *size = expr_index(1);
    for (int dimension = rank; dimension > 0; dimension--) {
        array->strides[dimension] = size;
        size = expr_multiply(size, extents[dimension - 1]);
    }
    // No two threads write to one cache line.
    int64_t line = CACHE_LINE_BYTES / element->size;
    array->strides[0] = expr_scale(expr_divide_up(size, line), line);
    Expr *bytes = expr_multiply(team_limit(), expr_scale(array->strides[0], element->size));
    lowering->scratch_bytes = expr_simplify(expr_add(lowering->scratch_bytes, bytes));
    return array;
}
