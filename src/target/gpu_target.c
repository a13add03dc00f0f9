// The table of GPU architectures, and the occupancy model over it.
#include "target/gpu_target.h"

#include <string.h>

enum {
    KIB = 1024,
    // A processor's registers are divided among its schedulers, and handed to warps in units.
    SCHEDULERS = 4,
    REGISTERS_PER_UNIT = 8,
    THREAD_REGISTER_LIMIT = 256,
};

const GpuTarget GPU_TARGETS[] = {
    {"sm_75", 75, 32, 1024, 16, 64 * KIB, 64 * KIB, 256, 0},
    {"sm_80", 80, 32, 2048, 32, 64 * KIB, 164 * KIB, 128, KIB},
    {"sm_86", 86, 32, 1536, 16, 64 * KIB, 100 * KIB, 128, KIB},
    {"sm_87", 87, 32, 1536, 16, 64 * KIB, 164 * KIB, 128, KIB},
    {"sm_88", 88, 32, 1536, 16, 64 * KIB, 100 * KIB, 128, KIB},
    {"sm_89", 89, 32, 1536, 24, 64 * KIB, 100 * KIB, 128, KIB},
    {"sm_90", 90, 32, 2048, 32, 64 * KIB, 228 * KIB, 128, KIB},
    {"sm_100", 100, 32, 2048, 32, 64 * KIB, 228 * KIB, 128, KIB},
    {"sm_103", 103, 32, 2048, 32, 64 * KIB, 228 * KIB, 128, KIB},
    {"sm_110", 110, 32, 1536, 24, 64 * KIB, 228 * KIB, 128, KIB},
    {"sm_120", 120, 32, 1536, 24, 64 * KIB, 100 * KIB, 128, KIB},
    {"sm_121", 121, 32, 1536, 24, 64 * KIB, 100 * KIB, 128, KIB},
    // AMD's wide parts, which OpenCL reaches.
    {"gfx90a", 0, 64, 2048, 32, 128 * KIB, 64 * KIB, 512, 0},
    {"gfx942", 0, 64, 2048, 32, 128 * KIB, 64 * KIB, 512, 0},
    {NULL, 0, 0, 0, 0, 0, 0, 0, 0},
};

const GpuTarget *gpu_target_find(const char *name)
{
    size_t length = strlen(name);
    if (g_str_has_prefix(name, "sm_") && g_ascii_isalpha(name[length - 1]))
        length--;
    for (const GpuTarget *target = GPU_TARGETS; target->name; target++)
        if (strlen(target->name) == length && strncmp(target->name, name, length) == 0)
            return target;
    return NULL;
}

const GpuTarget *gpu_target_chosen(const Options *options)
{
    FOR_EACH (const char, name, options->gpu_architectures)
        if (gpu_target_find(name))
            return gpu_target_find(name);
    return gpu_target_find("sm_90");
}

static int round_up(int value, int unit)
{
    return (value + unit - 1) / unit * unit;
}

static int blocks_by_registers(const GpuTarget *target, int warps, int registers_per_thread)
{
    if (registers_per_thread == 0)
        return target->blocks;
    if (registers_per_thread > THREAD_REGISTER_LIMIT)
        return 0;
    int per_warp = round_up(registers_per_thread, REGISTERS_PER_UNIT) * target->warp_width;
    return target->registers / SCHEDULERS / per_warp * SCHEDULERS / warps;
}

static int blocks_by_shared_memory(const GpuTarget *target, int bytes)
{
    if (bytes > GPU_STATIC_SHARED_LIMIT)
        return 0;
    int taken = round_up(bytes + target->shared_reserved, target->shared_unit);
    return taken > 0 ? target->shared_bytes / taken : target->blocks;
}

static void limit_to(Occupancy *occupancy, int blocks, const char *limit)
{
    if (blocks < occupancy->blocks)
        *occupancy = (Occupancy){.blocks = blocks, .limit = limit};
}

Occupancy gpu_occupancy(const GpuTarget *target, BlockNeeds needs)
{
    int rounded_threads = round_up(needs.threads, target->warp_width);
    int warps = rounded_threads / target->warp_width;
    bool is_too_large = needs.threads > GPU_BLOCK_THREAD_LIMIT;
    Occupancy occupancy = {.blocks = target->blocks, .limit = "blocks"};
    limit_to(&occupancy, is_too_large ? 0 : target->threads / rounded_threads, "threads");
    limit_to(&occupancy, blocks_by_registers(target, warps, needs.registers_per_thread),
             "registers");
    limit_to(&occupancy, blocks_by_shared_memory(target, needs.shared_bytes), "shared memory");
    occupancy.percent = 100 * occupancy.blocks * rounded_threads / target->threads;
    return occupancy;
}
