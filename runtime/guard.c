// The guard: different subscripts of a written array name different elements, nothing that is
// written overlaps anything else, and what will be copied is there to be read.
#define _GNU_SOURCE
#include "call.h"

#include "residency.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    FEW_CLAIMS = 64,
    PAGE = 4096,
    PROBES_AT_ONCE = 512,
    POPULATE_READ = 22, // MADV_POPULATE_READ, which older C libraries do not name
};

bool heddle_refuse(Call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->reason, sizeof call->reason, format, arguments);
    va_end(arguments);
    return false;
}

static const char *name_of(const Call *call, int array)
{
    return call->region->arrays[array].name;
}

void heddle_tidy_footprints(const HeddleRegion *region, HeddleFootprint *footprints)
{
    for (int i = 0; i < region->array_count; i++) {
        HeddleFootprint *footprint = &footprints[i];
        if (!footprint->is_unbounded) {
            heddle_box_tidy(&footprint->read, region->arrays[i].rank);
            heddle_box_tidy(&footprint->written, region->arrays[i].rank);
        }
        if (!footprint->read.is_touched && !footprint->written.is_touched)
            footprint->is_unbounded = footprint->is_uncertain = false;
        if (footprint->is_unbounded || footprint->is_uncertain)
            footprint->fills_written = false;
    }
}

// Where data decides a subscript, the extent that the user declared bounds it.
static void apply_extent(HeddleFootprint *footprint, const HeddleLayout *layout)
{
    if (layout->declared_extent <= 0 || layout->strides[0] <= 0 ||
        !(footprint->is_unbounded || footprint->is_uncertain))
        return;
    HeddleBox whole = {true, {{0, (layout->declared_extent - 1) / layout->strides[0] + 1}}};
    if (footprint->is_unbounded)
        footprint->read.ranges[0] = footprint->written.ranges[0] = whole.ranges[0];
    heddle_box_clip(&footprint->read, &whole, 1);
    heddle_box_clip(&footprint->written, &whole, 1);
    footprint->is_unbounded = footprint->is_uncertain = false;
}

bool heddle_describe(Call *call)
{
    const HeddleRegion *region = call->region;
    const char *reason = region->describe(call->values, call->layouts, call->footprints);
    if (reason != NULL)
        return heddle_refuse(call, "%s", reason);
    heddle_tidy_footprints(region, call->footprints);
    for (int i = 0; i < region->array_count; i++) {
        const HeddleArray *info = &region->arrays[i];
        Grid *grid = &call->arrays[i].grid;
        *grid = (Grid){(intptr_t)call->layouts[i].base, info->size, info->rank, {0}};
        memcpy(grid->strides, call->layouts[i].strides, sizeof grid->strides);
        if (info->rank == 1 && !info->table_depth)
            apply_extent(&call->footprints[i], &call->layouts[i]);
    }
    return true;
}

bool heddle_uses_doubles(const HeddleRegion *region)
{
    for (int i = 0; i < region->array_count; i++)
        if (region->arrays[i].size == 8 && !region->arrays[i].is_cell)
            return true;
    return false;
}

bool heddle_has_unbounded_array(const Call *call)
{
    for (int i = 0; i < call->region->array_count; i++)
        if (call->footprints[i].is_unbounded)
            return true;
    return false;
}

// Defined under AddressSanitizer, which would report a copy that strays out of its allocation.
extern void *__asan_region_is_poisoned(void *begin, size_t bytes) __attribute__((weak));

// Has the system read a byte of each page.
bool heddle_is_readable(intptr_t begin, intptr_t end, bool is_uncertain)
{
    if (is_uncertain && __asan_region_is_poisoned != NULL &&
        __asan_region_is_poisoned((void *)begin, end - begin) != NULL)
        return false;
    intptr_t next = begin & -(intptr_t)PAGE;
    // This is several times faster, but it also fails on older kernels and on a driver's memory.
    if (madvise((void *)next, end - next, POPULATE_READ) == 0)
        return true;
    while (next < end) {
        char bytes[PROBES_AT_ONCE];
        struct iovec probes[PROBES_AT_ONCE], into = {bytes, sizeof bytes};
        int count = 0;
        for (; count < PROBES_AT_ONCE && next < end; next += PAGE)
            probes[count++] = (struct iovec){(void *)next, 1};
        ssize_t got = process_vm_readv(getpid(), &into, 1, probes, count, 0);
        if (got != count)
            return got < 0 && errno != EFAULT && !is_uncertain;
    }
    return true;
}

static bool is_same_memory(const Call *call, int first, int second)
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
            return is_same_memory(call, first, second);
    }
    return false;
}

// Arrays that are the same memory share a hull.
static bool locate_arrays(Call *call)
{
    const HeddleRegion *region = call->region;
    for (int i = 0; i < region->array_count; i++) {
        if (call->footprints[i].is_unbounded)
            return heddle_refuse(call, "the range of '%s' depends on data", name_of(call, i));
        call->arrays[i].hull = heddle_footprint_hull(&call->footprints[i], region->arrays[i].rank);
    }
    for (int i = 0; i < region->coinciding_count; i++) {
        const int *pair = region->coinciding[i];
        CallArray *first = &call->arrays[pair[0]], *second = &call->arrays[pair[1]];
        if (is_same_memory(call, pair[0], pair[1])) {
            heddle_box_join(&first->hull, &second->hull, first->grid.rank);
            second->hull = first->hull;
        }
    }
    for (int i = 0; i < region->array_count; i++) {
        CallArray *array = &call->arrays[i];
        if (!heddle_grid_holds(&array->grid, &array->hull))
            return heddle_refuse(call, "the range of '%s' is too large", name_of(call, i));
        if (array->hull.is_touched && region->arrays[i].table_depth && !heddle_locate_rows(call, i))
            return false;
    }
    return true;
}

static bool check_injective(Call *call, int index)
{
    const CallArray *array = &call->arrays[index];
    HeddleBox box = array->hull;
    for (int level = 0; array->has_uneven_rows && level < array->table_depth; level++)
        box.ranges[level].upper = box.ranges[level].lower + 1;
    if (heddle_grid_is_injective(&array->grid, &box))
        return true;
    return heddle_refuse(call, "the rows of '%s' overlap each other", name_of(call, index));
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
    int64_t count = heddle_piece_count(array, box);
    for (int64_t piece = 0; piece < count; piece++) {
        View view = heddle_piece(array, box, piece);
        claims[piece] =
            (Claim){view.begin, heddle_view_end(&view), index, is_written, 0, box, piece};
    }
    return (int)count;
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
    const char *name = name_of(call, written->array);
    if (other->box == NULL)
        return heddle_refuse(call, "'%s' overlaps a value that the loops read", name);
    if (other->array == written->array)
        return heddle_refuse(call, "the rows of '%s' overlap each other", name);
    return heddle_refuse(call, "'%s' overlaps '%s'", name, name_of(call, other->array));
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
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all are set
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

static bool check_overlaps(Call *call)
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

// Even a certain box may join several accesses, and so have corners that the source never touches.
static bool check_readable(Call *call, int index)
{
    const CallArray *array = &call->arrays[index];
    bool is_uncertain =
        call->footprints[index].is_uncertain || call->region->arrays[index].is_read_ahead;
    if (array->is_on_device || (!is_uncertain && array->grid.rank <= 1))
        return true;
    for (int64_t piece = 0; piece < heddle_piece_count(array, &array->hull); piece++) {
        View view = heddle_piece(array, &array->hull, piece);
        intptr_t end = heddle_view_end(&view);
        const Buffer *resident = heddle_buffer_find(call->thread->buffers, view.begin, end);
        if (resident != NULL && resident->begin <= view.begin && end <= resident->end)
            continue;
        if (!heddle_is_readable(view.begin, end, is_uncertain))
            return heddle_refuse(call, "the range of '%s' reaches past the program's memory",
                                 name_of(call, index));
    }
    return true;
}

static bool holds_nan(const View *view, int size)
{
    bool is_found = false;
    for (int64_t run = 0; run < heddle_view_run_count(view); run++) {
        const void *first = (const void *)heddle_view_run_at(view, run);
        for (int64_t i = 0; i < view->run / size; i++)
            is_found |= size == sizeof(float) ? isnan(((const float *)first)[i]) != 0
                                              : isnan(((const double *)first)[i]) != 0;
    }
    return is_found;
}

static bool check_numbers(Call *call, int index)
{
    const CallArray *array = &call->arrays[index];
    const HeddleBox *box = &call->footprints[index].written;
    if (array->is_on_device)
        return heddle_refuse(call, "'%s' may hold a NaN", name_of(call, index));
    if (!check_readable(call, index))
        return false;
    for (int64_t piece = 0; piece < heddle_piece_count(array, box); piece++) {
        View view = heddle_piece(array, box, piece);
        heddle_acquire((const void *)view.begin, heddle_view_end(&view) - view.begin, false);
        if (holds_nan(&view, array->grid.size))
            return heddle_refuse(call, "'%s' starts with a NaN", name_of(call, index));
    }
    return true;
}

static bool examine(Call *call, bool will_copy)
{
    if (!locate_arrays(call))
        return false;
    for (int i = 0; i < call->region->array_count; i++)
        if (call->footprints[i].written.is_touched && !check_injective(call, i))
            return false;
    if (!check_overlaps(call))
        return false;
    for (int i = 0; i < call->region->array_count; i++)
        if ((will_copy || call->region->arrays[i].is_read_ahead) && !check_readable(call, i))
            return false;
    for (int i = 0; i < call->region->array_count; i++)
        if (call->region->arrays[i].must_hold_numbers && !check_numbers(call, i))
            return false;
    return true;
}

static bool can_inspect(const Call *call)
{
    bool has_doubt = false;
    for (int i = 0; i < call->region->array_count; i++)
        has_doubt |= call->footprints[i].is_unbounded || call->footprints[i].is_uncertain;
    return has_doubt && call->region->inspect != NULL && !call->is_inspected &&
           call->cuda_owner < 0;
}

bool heddle_guard(Call *call, bool will_copy)
{
    call->is_guarded = examine(call, will_copy);
    if (call->is_guarded || !can_inspect(call))
        return call->is_guarded;
    heddle_acquire(NULL, 0, false);
    call->region->inspect(call->values, call->layouts, call->footprints);
    call->is_inspected = true;
    call->is_guarded = examine(call, will_copy);
    return call->is_guarded;
}
