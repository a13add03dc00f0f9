// Needs the text of --sizes, which is an isl map; gives one kernel's tile, block and grid.
#include "gpu/sizes.h"

#include "target/gpu_target.h"

#include <isl/ctx.h>
#include <isl/map.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/union_map.h>
#include <isl/val.h>

enum {
    SIZE_LIMIT = 1 << 22,
    OPERATION_LIMIT = 100000,
};

typedef struct {
    int number;
    Sizes *sizes;
    const char *error;
} Reader;

static SizeList *list_named(Sizes *sizes, const char *name)
{
    if (g_strcmp0(name, "tile") == 0)
        return &sizes->tile;
    if (g_strcmp0(name, "block") == 0)
        return &sizes->block;
    return g_strcmp0(name, "grid") == 0 ? &sizes->grid : NULL;
}

static const char *read_values(isl_set *set, SizeList *list, const char *name, int number)
{
    if (isl_set_is_empty(set) == isl_bool_true)
        return NULL;
    list->count = isl_set_dim(set, isl_dim_set);
    if (isl_set_is_singleton(set) != isl_bool_true || list->count < 1 || list->count > MAX_SIZES)
        return arena_printf("--sizes must give kernel %d one %s, of 1 to %d numbers", number, name,
                            MAX_SIZES);
    const char *error = NULL;
    isl_point *point = isl_set_sample_point(isl_set_copy(set));
    for (int index = 0; index < list->count; index++) {
        isl_val *value = isl_point_get_coordinate_val(point, isl_dim_set, index);
        if (!value || isl_val_cmp_si(value, 1) < 0 || isl_val_cmp_si(value, SIZE_LIMIT) > 0)
            error = arena_printf("--sizes: each %s size of kernel %d must be from 1 to %d", name,
                                 number, SIZE_LIMIT);
        else
            list->values[index] = (int)isl_val_get_num_si(value);
        isl_val_free(value);
    }
    isl_point_free(point);
    return error;
}

static isl_stat read_map(isl_map *map, void *context)
{
    Reader *reader = context;
    const char *name = isl_map_get_tuple_name(map, isl_dim_out);
    SizeList *list = list_named(reader->sizes, name);
    if (!list || g_strcmp0(isl_map_get_tuple_name(map, isl_dim_in), "kernel") != 0 ||
        isl_map_dim(map, isl_dim_in) != 1 || isl_map_dim(map, isl_dim_param) != 0) {
        reader->error = "--sizes maps kernel[NUMBER] to tile[...], block[...] or grid[...] only";
    } else {
        isl_set *set =
            isl_map_range(isl_map_fix_si(isl_map_copy(map), isl_dim_in, 0, reader->number));
        reader->error = read_values(set, list, name, reader->number);
        isl_set_free(set);
    }
    isl_map_free(map);
    return reader->error ? isl_stat_error : isl_stat_ok;
}

static const char *check_limits(const Sizes *sizes, int number)
{
    double threads = 1;
    for (int index = 0; index < sizes->block.count; index++)
        threads *= sizes->block.values[index];
    if (threads > GPU_BLOCK_THREAD_LIMIT)
        return arena_printf("--sizes gives kernel %d a block of %.0f threads, but the limit is %d "
                            "threads per block",
                            number, threads, GPU_BLOCK_THREAD_LIMIT);
    if (sizes_from_last(&sizes->grid, 1, 1) > GPU_GRID_Y_LIMIT)
        return arena_printf("--sizes gives kernel %d a grid %d blocks high, but the limit is %d",
                            number, sizes_from_last(&sizes->grid, 1, 1), GPU_GRID_Y_LIMIT);
    return NULL;
}

const char *sizes_read(const char *text, int kernel_number, Sizes *sizes)
{
    *sizes = (Sizes){0};
    if (!text)
        return NULL;
    Reader reader = {kernel_number, sizes, NULL};
    isl_ctx *context = isl_ctx_alloc();
    isl_options_set_on_error(context, ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(context, OPERATION_LIMIT);
    isl_union_map *maps = isl_union_map_read_from_str(context, text);
    if (maps)
        isl_union_map_foreach_map(maps, read_map, &reader);
    else
        reader.error = "cannot read --sizes; write it like "
                       "'{ kernel[0] -> tile[64,64,16]; kernel[i] -> block[16,16] }'";
    isl_union_map_free(maps);
    isl_ctx_free(context);
    return reader.error ? reader.error : check_limits(sizes, kernel_number);
}

int sizes_from_last(const SizeList *sizes, int back, int otherwise)
{
    return back < sizes->count ? sizes->values[sizes->count - 1 - back] : otherwise;
}

int sizes_product(const SizeList *sizes)
{
    int product = sizes->count > 0;
    for (int index = 0; index < sizes->count; index++)
        product *= sizes->values[index];
    return product;
}

bool sizes_set_shape(const Sizes *sizes)
{
    return sizes->tile.count > 0 || sizes->block.count > 0;
}
