// The guard: different subscripts of a written array name different elements, nothing that is
// written overlaps anything else, and what will be copied is there to be read.
#define _GNU_SOURCE
#include "call.h"

#include "residency.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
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
        if (heddle_is_same_memory(call, pair[0], pair[1])) {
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
    if (!heddle_check_overlaps(call))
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
