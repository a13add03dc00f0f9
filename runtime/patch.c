// Cuts rectangles into patches, and works on those in host memory with all threads.
#define _GNU_SOURCE
#include "patch.h"

#include "state.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    THREAD_PATCH_BYTES = 64 << 10,
    WORTH_THREADS_BYTES = 1 << 20,
    MAPPED_AT_ONCE = 2 << 20,
    POPULATE_FOR_WRITING = 23, // MADV_POPULATE_WRITE, which older headers lack
};

char *heddle_spot_address(Spot spot)
{
    return (char *)((intptr_t)spot.memory + spot.offset);
}

static int64_t divide_up(int64_t whole, int64_t part)
{
    return (whole + part - 1) / part;
}

int64_t heddle_patch_count(int64_t width, int64_t rows, int64_t most_bytes)
{
    if (width > most_bytes)
        return rows * divide_up(width, most_bytes);
    return width > 0 ? divide_up(rows, most_bytes / width) : 0;
}

Patch heddle_patch(int64_t width, int64_t rows, int64_t most_bytes, int64_t index)
{
    if (width > most_bytes) {
        int64_t per_row = divide_up(width, most_bytes), column = index % per_row * most_bytes;
        return (Patch){index / per_row, column, 1, LEAST(width - column, most_bytes)};
    }
    int64_t rows_at_once = most_bytes / width, row = index * rows_at_once;
    return (Patch){row, 0, LEAST(rows - row, rows_at_once), width};
}

Spot heddle_patch_spot(Spot whole, const Patch *patch)
{
    whole.offset += patch->row * whole.pitch + patch->column;
    return whole;
}

// Inlined, so that `unit` is a constant.
__attribute__((always_inline)) static inline void
merge_units(char *target, const char *now, const char *before, int64_t bytes, int unit)
{
    for (int64_t at = 0; at < bytes; at += unit)
        if (memcmp(now + at, before + at, unit) != 0)
            memcpy(target + at, now + at, unit);
}

static void merge_row(char *target, const char *now, const char *before, int64_t bytes, int granule)
{
    if (granule >= 8 && ((intptr_t)target | bytes) % 8 == 0)
        merge_units(target, now, before, bytes, 8);
    else if (granule >= 4 && ((intptr_t)target | bytes) % 4 == 0)
        merge_units(target, now, before, bytes, 4);
    else
        merge_units(target, now, before, bytes, 1);
}

// Two rectangles of one shape, and a third if only what differs from that is stored.
typedef struct {
    Spot to, from;
    const Spot *before;
    int granule;
} Store;

static char *row_of(Spot whole, const Patch *patch, int64_t row)
{
    return heddle_spot_address(heddle_patch_spot(whole, patch)) + row * whole.pitch;
}

static void store_patch(const Store *store, Patch patch)
{
    for (int64_t row = 0; row < patch.rows; row++) {
        char *to = row_of(store->to, &patch, row), *from = row_of(store->from, &patch, row);
        if (store->before != NULL)
            merge_row(to, from, row_of(*store->before, &patch, row), patch.width, store->granule);
        else
            memcpy(to, from, patch.width);
    }
}

static void store_all(const Store *store, int64_t width, int64_t rows)
{
    if (width * rows < WORTH_THREADS_BYTES || heddle_thread_limit() == 1) {
        store_patch(store, (Patch){0, 0, rows, width});
        return;
    }
    int64_t count = heddle_patch_count(width, rows, THREAD_PATCH_BYTES);
#pragma omp parallel for schedule(static)
    for (int64_t index = 0; index < count; index++)
        store_patch(store, heddle_patch(width, rows, THREAD_PATCH_BYTES, index));
}

void heddle_copy_on_host(Spot to, Spot from, int64_t width, int64_t rows)
{
    store_all(&(Store){to, from, NULL, 1}, width, rows);
}

void heddle_merge_on_host(Spot to, Spot now, Spot before, int64_t width, int64_t rows, int granule)
{
    store_all(&(Store){to, now, &before, granule}, width, rows);
}

// The middle page stands for the rest. This is only advice, so failures do not matter.
void heddle_map_pages(const Area *area)
{
    intptr_t page = sysconf(_SC_PAGESIZE), begin = area->begin & -page;
    int64_t bytes = heddle_area_end(area) - begin;
    unsigned char is_mapped = 1;
    if (bytes >= WORTH_THREADS_BYTES && area->pitch - area->width < page)
        mincore((void *)((begin + bytes / 2) & -page), page, &is_mapped);
    if (is_mapped & 1)
        return;
#pragma omp parallel for schedule(static) num_threads(heddle_thread_limit())
    for (int64_t at = 0; at < bytes; at += MAPPED_AT_ONCE)
        madvise((void *)(begin + at), LEAST(bytes - at, MAPPED_AT_ONCE), POPULATE_FOR_WRITING);
}
