// The guard's test that nothing written overlaps anything else. Each box, row, table and value that
// the call touches makes a claim on its bytes, and one sweep in order of address compares those.
#include "call.h"

#include <stdlib.h>
#include <string.h>

enum {
    FEW_CLAIMS = 64
};

bool heddle_is_same_memory(const Call *call, int first, int second)
{
    const HeddleLayout *a = &call->layouts[first], *b = &call->layouts[second];
    const HeddleArray *info = call->region->arrays;
    return a->base == b->base && memcmp(a->strides, b->strides, sizeof a->strides) == 0 &&
           info[first].size == info[second].size && info[first].rank == info[second].rank &&
           info[first].table_depth == info[second].table_depth;
}

// Whether the plans allow for what the two arrays share.
static bool may_share(const Call *call, int first, int second)
{
    const HeddleRegion *region = call->region;
    int family = region->arrays[first].family;
    if (family != 0 && family == region->arrays[second].family)
        return true;
    for (int i = 0; i < region->coinciding_count; i++) {
        const int *pair = region->coinciding[i];
        if ((pair[0] == first && pair[1] == second) || (pair[0] == second && pair[1] == first))
            return heddle_is_same_memory(call, first, second);
    }
    return false;
}

// Bytes that the region touches.
typedef struct {
    intptr_t begin, end;
    int array; // Or -1 for a value loaded ahead of the region
    bool is_written;
    int8_t level;         // Of a table
    const HeddleBox *box; // NULL for such a value, and for a table
    int64_t piece;
} Claim;

static int add_claims(const Call *call, int index, const HeddleBox *box, bool is_written,
                      Claim *claims)
{
    const CallArray *array = &call->arrays[index];
    int piece = 0;
    for (int64_t count = heddle_piece_count(array, box); piece < count; piece++) {
        View view = heddle_piece(array, box, piece);
        claims[piece] =
            (Claim){view.begin, heddle_view_end(&view), index, is_written, 0, box, piece};
    }
    return piece;
}

static int add_table_claims(const Call *call, int index, Claim *claims)
{
    const CallArray *array = &call->arrays[index];
    int count = 0;
    for (int level = 0; level < array->table_depth; level++) {
        for (int64_t table = 0; table < heddle_table_count(array, level); table++) {
            View view = heddle_table_view(array, level, table);
            claims[count++] = (Claim){view.begin,    heddle_view_end(&view),
                                      index,         heddle_swaps_rows(call->region, index),
                                      (int8_t)level, NULL,
                                      table};
        }
    }
    return count;
}

static int list_claims(const Call *call, Claim *claims)
{
    int count = 0;
    for (int i = 0; i < call->region->peek_count; i++) {
        intptr_t address = (intptr_t)call->peeks[i].address;
        if (address != 0)
            claims[count++] =
                (Claim){address, address + (intptr_t)call->peeks[i].size, .array = -1};
    }
    for (int i = 0; i < call->region->array_count; i++) {
        count += add_claims(call, i, &call->footprints[i].read, false, claims + count);
        count += add_claims(call, i, &call->footprints[i].written, true, claims + count);
        count += add_table_claims(call, i, claims + count);
    }
    return count;
}

static View claim_view(const Call *call, const Claim *claim)
{
    if (claim->array < 0)
        return heddle_view_of_range(claim->begin, claim->end);
    if (claim->box == NULL)
        return heddle_table_view(&call->arrays[claim->array], claim->level, claim->piece);
    return heddle_piece(&call->arrays[claim->array], claim->box, claim->piece);
}

static bool is_same_row(const Call *call, const Claim *first, const Claim *second)
{
    int64_t subscripts[2][HEDDLE_MAX_TABLE_DEPTH] = {{0}};
    heddle_piece_subscripts(&call->arrays[first->array], first->box, first->piece, subscripts[0]);
    heddle_piece_subscripts(&call->arrays[second->array], second->box, second->piece,
                            subscripts[1]);
    return memcmp(subscripts[0], subscripts[1], sizeof subscripts[0]) == 0;
}

static bool check_claims(Call *call, const Claim *written, const Claim *other)
{
    if (other->box != NULL &&
        (written->array == other->array || may_share(call, written->array, other->array))) {
        // Only different rows of a table can still clash.
        const CallArray *mine = &call->arrays[written->array],
                        *theirs = &call->arrays[other->array];
        if (mine->has_uneven_rows && theirs->has_uneven_rows
                ? is_same_row(call, written, other)
                : mine == theirs || mine->table_depth == 0)
            return true;
    }
    View first = claim_view(call, written), second = claim_view(call, other);
    if (!heddle_views_overlap(&first, &second))
        return true;
    const char *name = call->region->arrays[written->array].name;
    if (other->box == NULL)
        return heddle_refuse(call, "'%s' overlaps a value that the loops read", name);
    if (other->array == written->array)
        return heddle_refuse(call, "the rows of '%s' overlap each other", name);
    return heddle_refuse(call, "'%s' overlaps '%s'", name, call->region->arrays[other->array].name);
}

static int compare_claims(const void *first, const void *second)
{
    const Claim *a = first, *b = second;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

// Most calls have a handful, which qsort takes several times as long over.
static void sort_claims(Claim *claims, int count)
{
    if (count > FEW_CLAIMS) {
        qsort(claims, count, sizeof *claims, compare_claims);
        return;
    }
    for (int i = 1; i < count; i++) {
        Claim claim = claims[i];
        int at = i;
        for (; at > 0 && claims[at - 1].begin > claim.begin; at--)
            claims[at] = claims[at - 1];
        claims[at] = claim;
    }
}

// Each written claim is tested against those that start within it, and each other claim against the
// written ones that do.
static bool sweep_claims(Call *call, Claim *claims, int count)
{
    sort_claims(claims, count);
    for (int i = 0, next_written = 0; i < count; i++) {
        while (next_written < count && (next_written <= i || !claims[next_written].is_written))
            next_written++;
        const Claim *claim = &claims[i];
        int j = claim->is_written ? i + 1 : next_written;
        for (; j < count && claims[j].begin < claim->end; j++) {
            if (claim->is_written && !check_claims(call, claim, &claims[j]))
                return false;
            if (!claim->is_written && claims[j].is_written &&
                !check_claims(call, &claims[j], claim))
                return false;
        }
    }
    return true;
}

bool heddle_check_overlaps(Call *call)
{
    Claim few[FEW_CLAIMS];
    int64_t most = call->region->peek_count;
    for (int i = 0; i < call->region->array_count; i++) {
        most += 2 * heddle_piece_count(&call->arrays[i], &call->arrays[i].hull);
        for (int level = 0; level < call->arrays[i].table_depth; level++)
            most += heddle_table_count(&call->arrays[i], level);
    }
    Claim *claims = most <= FEW_CLAIMS ? few
                    : most < INT32_MAX ? malloc(most * sizeof *claims)
                                       : NULL;
    if (claims == NULL)
        return heddle_refuse(call, "there are too many rows to check");
    bool holds = sweep_claims(call, claims, list_claims(call, claims));
    if (claims != few)
        free(claims);
    return holds;
}
